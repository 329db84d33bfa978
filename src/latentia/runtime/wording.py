"""Small pieces of English that results and errors share."""

from collections.abc import Iterable, Mapping
from math import floor, isfinite, log10
from textwrap import fill
from typing import Any

WIDTH = 100


def listed(names: Iterable[object], *, most: int = 12, last: str = "and") -> str:
    """Names as in a sentence: "a, b and c", or "nothing"."""
    words = [str(name) for name in names]
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    if len(words) <= 1:
        return words[0] if words else "nothing"
    return f"{', '.join(words[:-1])} {last} {words[-1]}"


def by_reason(reasons: Mapping[str, str]) -> dict[str, list[str]]:
    """The names that share each reason, so that it is said once."""
    groups: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        groups.setdefault(reason, []).append(name)
    return groups


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """A count with its noun: "1 row", "2,000 rows"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def figure(value: float, digits: int = 3) -> str:
    """A number to `digits` significant digits, with an exponent only where it is extreme."""
    if value == 0 or not isfinite(value) or not 1e-4 <= abs(value) < 1e12:
        return f"{value:.{digits}g}"
    return f"{value:,.{max(0, digits - 1 - floor(log10(abs(value))))}f}"


def digits_for(low: float, high: float) -> int:
    """Three, or more where an interval is so narrow that three would blur it."""
    if not (isfinite(high - low) and high > low):
        return 3
    return min(max(3, floor(log10(max(abs(low), abs(high)) / (high - low) / 4)) + 3), 7)


def wrapped(text: str, first: str = "") -> str:
    """A paragraph that fits a terminal, led by `first` and indented as far. Names stay whole."""
    indents: dict[str, Any] = {"initial_indent": first, "subsequent_indent": " " * len(first)}
    return fill(text, WIDTH, break_long_words=False, break_on_hyphens=False, **indents)


def bulleted(title: str, sentences: Iterable[str]) -> str:
    """A title over a list; empty if there is nothing to list."""
    items = [wrapped(sentence, "  - ") for sentence in sentences]
    return "\n".join([wrapped(title), *items]) if items else ""


def rounded_outward(low: float, high: float) -> tuple[float, float]:
    """Round ends strictly outside a range, so that it discloses neither of its extreme values."""
    digits = 1 - floor(log10((high - low) or abs(high) or 1.0))
    step = 10.0**-digits
    below, above = round(low, digits), round(high, digits)
    return (
        below if below < low else round(below - step, digits),
        above if above > high else round(above + step, digits),
    )


def span(lower: float, upper: float) -> str:
    return f"[{round(lower, 4) + 0.0:.4f}, {round(upper, 4) + 0.0:.4f}]"


def paragraphs(*sentences: str) -> str:
    """Each wrapped on lines of its own; empty ones are skipped."""
    return "\n".join(wrapped(text) for text in sentences if text)
