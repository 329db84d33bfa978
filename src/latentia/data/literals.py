"""How numbers, gaps, truth values and dates are spelled in text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

# Gaps among numbers. In a column of words these are levels like any other.
GAP_WORDS = frozenset({"na", "n/a", "n.a.", "nan", "null", "none", "nil", ".", "*", "\\n"})
# Gaps in any column of a file: no one names a level so.
GAP_SIGNS = frozenset({"*", "#N/A", "<NA>", "\\N"})
_USUAL_GAPS = dict.fromkeys(["", "NA", "*"], "nan")
# What labels a row of statistics: "Mean", "Std. dev.", "Total (n=400)".
SUMMARY_LABEL = re.compile(
    r"((grand|overall|column|sample|sub)[ -]?)?(totals?|sums?|means?|averages?|avg|median|mode|sd|"
    r"s\.d|sem?|st(andar)?d\.? ?(dev(iation)?|err(or)?)?|stdev|var(iance)?|min(imum)?|max(imum)?|"
    r"range|count|n|iqr|(25|50|75)%|all|overall|gesamt|summe|insgesamt|mittelwert|moyenne|somme|"
    r"promedio|totale|totaal)\.?( (all|of all|rows|cases|patients|subjects|participants))*"
    r" ?(\(.*\)|,? ?n ?= ?[\d,.]+)?:?",
    re.IGNORECASE,
)
IDENTIFIER_NAME = re.compile(r"(?i:(.*[\W_])?(id|identifier)|seqn|rownames)|.*[a-z](Id|ID)")
TRUTH = {"true": True, "false": False}

_SPACES = " \u00a0\u202f\u2009'’"
_LONGEST_NUMBER = 400
# "1-" is a grade and "(2)" a code, unless the column has plain amounts in that dress.
_GRADE = re.compile(r"\d\d?-|\(\d\d?\)")
_DEBIT = re.compile(r".*\d.*-|\(.*\d.*\)")
_UNIT = r"[$€£¥₹%]"
_DRESSED = re.compile(rf"([+-]?)\s*({_UNIT}?)\s*([+-]?[\d.,].*?)\s*({_UNIT}?)")


def _number_pattern(decimal: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{group}{_SPACES}]\d{{3}})+)"
    return re.compile(rf"[+-]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?")


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_PLAIN = {
    ".": str.maketrans("", "", "," + _SPACES),
    ",": str.maketrans(",", ".", "." + _SPACES),
}
_GROUPED = re.compile(r"[+-]?(0|[1-9]\d{0,2}(\.\d{3})*)")
_INFINITY = re.compile(r"[+-]?inf(inity)?", re.IGNORECASE)

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?\s*(?:[ap]m)?\s*(?:z|utc|gmt|[+-]\d\d:?(?:\d\d)?)?"
_DAY = "|".join(
    [
        r"\d{1,4}(?P<mark>[-/.]) ?\d{1,2}(?P=mark) ?\d{1,4}",
        r"(?:1[89]|2[01])\d\d[-/](?:0[1-9]|1[0-2])|(?:0?[1-9]|1[0-2])/(?:1[89]|2[01])\d\d",
        rf"\d{{1,4}}(?:st|nd|rd|th|\.)?[- /]?{_MONTH}[- /,]*\d{{0,4}}",
        rf"{_MONTH}[- /]\d{{1,4}}(?:st|nd|rd|th)?(?:[-, /]+\d{{2,4}})?",
        r"\d{4}年\d{1,2}月(?:\d{1,2}日)?",
    ]
)
_DATE = re.compile(rf"(?:[a-z]{{3,9}},? )?(?:{_DAY})(?:[T ,]+{_CLOCK})?|{_CLOCK}", re.IGNORECASE)


def read_number(text: str, decimal: str) -> tuple[float, str] | None:
    """The number that `text` spells, with its currency or percent sign; None if it is no number."""
    if len(text) > _LONGEST_NUMBER:
        return None
    text = text.replace("−", "-")
    if _INFINITY.fullmatch(text):
        return float(text), ""
    if text.startswith("(") and text.endswith(")"):  # Accountants' minus.
        text = "-" + text[1:-1]
    elif text.endswith("-"):
        text = "-" + text[:-1]
    if not (parts := _DRESSED.fullmatch(text)):
        return None
    sign, before, digits, after = parts.groups()
    if not _NUMBER[decimal].fullmatch(sign + digits):
        return None
    return float((sign + digits).translate(_PLAIN[decimal])), before + after


class AmbiguousNumber(Exception):
    """The text in the argument, such as "1,234", can be read as two different numbers."""


def plain_numbers(texts: Sequence[str], decimal: str | None) -> list[float] | None:
    """The numbers in cells that are all undressed numbers or the usual gaps: the quick way."""
    joined = "".join(texts)
    if "_" in joined or any(mark in joined for mark in ".," if mark != decimal):
        return None
    try:
        return [float(_USUAL_GAPS.get(text) or text.replace(",", ".")) for text in texts]
    except ValueError:
        return None


def read_numbers(texts: Sequence[str], decimal: str | None) -> list[float | None]:
    """The numbers in the distinct cells of one column; None for a cell unlike the others.

    `decimal` is the mark that the rest of the file uses, if it tells.
    """
    texts = [text.strip() for text in texts]
    # One odd cell does not overrule the file, but most of a column does.
    decimal = decimal_mark(texts[:2000], least=len(texts[:2000]) / 2 if decimal else 0) or decimal
    read = [read_number(text, decimal or ".") for text in texts]
    debits = [text for text, n in zip(texts, read, strict=True) if n and _DEBIT.fullmatch(text)]
    if all(map(_GRADE.fullmatch, debits)):
        read = [None if text in debits else n for text, n in zip(texts, read, strict=True)]
    numbers = {text: number for text, number in zip(texts, read, strict=True) if number}
    if doubtful := _two_ways(numbers, decimal):
        raise AmbiguousNumber(doubtful)
    units = Counter(unit for _, unit in numbers.values())
    usual = max(units, key=units.__getitem__, default="")
    alike = {usual} if usual in ("", "%") else {usual, ""}
    return [number[0] if number and number[1] in alike else None for number in read]


def _two_ways(numbers: Mapping[str, tuple[float, str]], decimal: str | None) -> str | None:
    """A cell whose mark may as well be the other kind, if there is one."""
    other = "." if decimal == "," else ","
    marked = [text for text in numbers if other in text or (decimal is None and "." in text)]
    both = [text for text in marked if read_number(text, other)]
    if decimal is None or not both:
        return next(iter(both), None)
    # Among numbers with decimals, a true thousands mark would have decimals after it too.
    with_decimals = sum(decimal in text for text in numbers)
    return both[0] if len(both) == len(marked) and with_decimals > len(numbers) / 2 else None


def decimal_mark(texts: Iterable[str], least: float = 0) -> str | None:
    """The mark under which over `least` more of these cells are numbers, if there is one."""
    lead = 0
    for text in texts:
        if "." in text or "," in text:
            text = text.strip()
            lead += (read_number(text, ".") is not None) - (read_number(text, ",") is not None)
    return None if abs(lead) <= least else "." if lead > 0 else ","


def may_be_thousands(texts: Iterable[str]) -> bool:
    """Whether the points in a column read as well as thousands marks: 1.213 beside 482."""
    cells = [text.strip() for text in texts if any(map(str.isdigit, text))]
    plain = sum("." not in cell for cell in cells)
    return 0 < plain < len(cells) and all(map(_GROUPED.fullmatch, cells))


def is_date(text: str) -> bool:
    """Whether `text` is a day, a month of a year or a time of day."""
    return len(text) < 64 and _DATE.fullmatch(text) is not None


def is_value(text: str) -> bool:
    """Whether `text` is a number or a date in any spelling, as against a word."""
    return bool(read_number(text, ".") or read_number(text, ",")) or is_date(text)


_FORMULA = re.compile(r"'*\s*[=+\-@]")


def shield(text: str) -> str:
    """`text` as a cell that no spreadsheet takes for a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unshield(text: str) -> str:
    """The inverse of `shield`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def tidy(text: str) -> str:
    """A cell of a file as its writer meant it: unpadded, in one Unicode form, and unshielded."""
    text = unicodedata.normalize("NFC", text).replace("\u00a0", " ").replace("\ufeff", "")
    return unshield(text.strip())


def _quoted_cells(inner_quote: str) -> re.Pattern[str]:
    return re.compile(rf'(?<![^\s,;|])"(?:{inner_quote}|[^"])*+"(?![^\s,;|])')


_DOUBLED, _ESCAPED = _quoted_cells('""'), _quoted_cells(r'\\"')


def with_doubled_quotes(line: str) -> str:
    """A line of R's write.table, which has \\" for a quote inside a cell, as CSV would have it."""
    if '\\"' in line and '"' in _DOUBLED.sub("", line) and '"' not in _ESCAPED.sub("", line):
        return line.replace('\\"', '""')
    return line
