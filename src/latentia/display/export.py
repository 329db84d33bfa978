"""`lt.export`: a result's table as CSV, Markdown or LaTeX, in which every name stays text."""

import re
from collections.abc import Callable
from dataclasses import astuple, dataclass
from itertools import repeat
from math import isinf, isnan
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from latentia.data.literals import shield
from latentia.display.legend import printable
from latentia.runtime.errors import InputError, check_choice
from latentia.runtime.files import PathLike, check_writable, has_content, was_read, write_text
from latentia.runtime.results import Result
from latentia.runtime.wording import digits_for, figure

if TYPE_CHECKING:
    import pandas as pd

TableFormat = Literal["csv", "markdown", "latex"]

_SUFFIXES: dict[str, TableFormat] = {".csv": "csv", ".md": "markdown", ".tex": "latex"}
_TITLES = {
    "low": "95% interval",
    "simultaneous_low": "for all at once",
    "standard_error": "SE",
    "p_value": "p",
    "p_equal": "p, equal effects",
    "p_corrected": "p, corrected",
    "effective_rows": "effective rows",
}
_MARKUP = re.compile(r"[\\`*_{}\[\]<>|#&~$!^@:]")
_LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # After the end of a row, these two would be read as its options.
        "[": "{[}",
        "*": "{*}",
    }
)


def export(
    result: Result,
    path: PathLike | None = None,
    *,
    show: str | None = None,
    format: TableFormat | None = None,
) -> str:
    """A result's table for a spreadsheet or a paper.

    Args:
        result: Any result that has `to_frame()`.
        path: A .csv, .md or .tex file to write.
        show: Which of an effect's tables, as in `to_frame`.
        format: "csv", "markdown" or "latex" (which needs booktabs). By default the path's suffix
            tells, and without a path it is Markdown.

    Returns:
        The text. CSV has every digit, and the others are rounded for a paper.

    Examples:
        >>> answer = lt.effect(lt.simulate("x --> y", 500).data, "x", "y", before=[])
        >>> lt.export(answer, "effect.tex").splitlines()[1]
        '\\\\toprule'
    """
    if not isinstance(result, Result):
        raise InputError(f"Cannot export a {type(result).__name__}. Pass a result.")
    if path is not None:
        check_target(path, format)
    kind = format or ("markdown" if path is None else _SUFFIXES[Path(path).suffix.lower()])
    check_choice("format", kind, _WRITERS)
    text = _WRITERS[kind](_frame(result, show))
    if path is not None:
        write_text(path, text, data=True)
    return text


def _frame(result: Any, show: str | None) -> "pd.DataFrame":
    if show is not None and (name := type(result).__name__) not in ("Effect", "EffectTable"):
        raise InputError(f"`show` chooses among the tables of an effect, and this is a {name}.")
    frame = result.to_frame() if show is None else result.to_frame(show)
    return frame if frame.index.dtype.kind == "i" else frame.reset_index(names="name")


def check_target(path: PathLike, format: str | None = None) -> None:
    """Refuse a table that could not be written, so that a command can say so before its work."""
    if format is None and Path(path).suffix.lower() not in _SUFFIXES:
        raise InputError(f"Cannot export to {path}. End the name in .csv, .md or .tex.")
    # An earlier export may be replaced, and any other table may not.
    check_writable(path, data=has_content(path) and not was_read(path) and _is_export(path))


def _is_export(path: PathLike) -> bool:
    with Path(path).open(encoding="utf-8", errors="replace") as file:
        header = set(file.readline(10_000).strip().split(","))
    return any(header >= names for names in _EXPORTED)


_EXPORTED = (
    {"estimate", "low", "high"},
    {"covariate", "before", "after"},
    {"measure", "estimate", "interval"},
    {"a", "edge", "b", "p_value"},
    {"bin_low", "bin_high"},
    {"a", "b", "given", "p_value"},
)


def _text(value: Any, column: str, digits: int = 3) -> str:
    """A cell as a paper shows it; empty for none."""
    if value is None or (isinstance(value, float) and isnan(value)):
        return ""
    if isinstance(value, bool) or not isinstance(value, Real):
        return printable(str(value))
    number = float(value)
    if isinf(number):
        return "infinity" if number > 0 else "-infinity"
    if column.startswith("p_"):
        return "<0.001" if number < 0.001 else f"{number:.3f}"
    if isinstance(value, Integral) or column.endswith("rows"):
        return f"{number:,.0f}"
    if column in ("before", "after"):
        return f"{round(number, 2) + 0.0:.2f}"
    if column in ("dose", "time", "bin_low", "bin_high"):
        return f"{number:g}"
    return figure(number, digits if column.endswith(("estimate", "low", "high")) else 3)


@dataclass(frozen=True)
class PaperTable:
    """Cells as text, and which columns hold `numbers`. What all rows share is in the `note`."""

    header: list[str]
    numbers: list[bool]
    rows: list[list[str]]
    note: str

    @classmethod
    def of(cls, frame: "pd.DataFrame") -> "PaperTable":
        frame = frame.dropna(axis=1, how="all") if len(frame) else frame
        shared = [n for n in ("measure", "verdict") if n in frame and frame[n].nunique() == 1]
        note = " ".join(f"{name.capitalize()}: {frame[name].iloc[0]}." for name in shared)
        frame = frame.drop(columns=shared)
        ends = frame.reindex(columns=["low", "high"]).astype(float).to_numpy().tolist()
        digits = [digits_for(*pair) for pair in ends]
        cells = {
            str(name): [_text(*cell) for cell in zip(column.tolist(), repeat(str(name)), digits)]
            for name, column in frame.items()
        }
        numbers = {str(name) for name, kind in frame.dtypes.items() if kind.kind in "fiu"}
        for low in [name for name in ("low", "simultaneous_low") if name in cells]:
            both = zip(cells[low], cells.pop(low.replace("low", "high")), strict=True)
            cells[low] = [a and f"{a} to {b}" for a, b in both]
        titles = _TITLES | ({"low": "95% band"} if "dose" in cells else {})
        header = [printable(titles.get(name, name)) for name in cells]
        rows = [list(row) for row in zip(*cells.values(), strict=True)]
        return cls(header, [name in numbers for name in cells], rows, note)


def _csv(frame: "pd.DataFrame") -> str:
    from latentia.data.io.export import csv_text

    return csv_text(frame)


def _markdown(frame: "pd.DataFrame") -> str:
    header, numeric, rows, note = astuple(PaperTable.of(frame))

    def line(cells: list[str], numbers: list[bool]) -> str:
        # A table that is pasted into a spreadsheet must not become formulas either.
        texts = (
            cell if number else _MARKUP.sub(r"\\\g<0>", shield(cell))
            for cell, number in zip(cells, numbers, strict=True)
        )
        return f"| {' | '.join(texts)} |"

    rule = "|" + "".join("---:|" if number else "---|" for number in numeric)
    lines = [line(header, [False] * len(header)), rule, *(line(row, numeric) for row in rows)]
    return "\n".join([*lines, *["", note] * bool(note)]) + "\n"


def _latex(frame: "pd.DataFrame") -> str:
    header, numeric, rows, note = astuple(PaperTable.of(frame))

    def line(cells: list[str], numbers: list[bool]) -> str:
        texts = (
            cell.translate(_LATEX).replace("-", "$-$" if number else "{-}")
            for cell, number in zip(cells, numbers, strict=True)
        )
        return " & ".join(texts) + r" \\"

    layout = "".join("r" if number else "l" for number in numeric)
    lines = [rf"\begin{{tabular}}{{{layout}}}", r"\toprule", line(header, [False] * len(header))]
    lines += [r"\midrule", *(line(row, numeric) for row in rows), r"\bottomrule"]
    lines += [rf"\multicolumn{{{len(header)}}}{{l}}{{{note.translate(_LATEX)}}} \\"] * bool(note)
    return "\n".join([*lines, r"\end{tabular}"]) + "\n"


_WRITERS: dict[str, Callable[["pd.DataFrame"], str]] = {
    "csv": _csv,
    "markdown": _markdown,
    "latex": _latex,
}
