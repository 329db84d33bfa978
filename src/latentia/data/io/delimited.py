"""Text files of separated values. `csv` checks their shape, and pandas reads their cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from latentia.data.io.layout import HEAD_ROWS, Layout, Record, find_layout
from latentia.data.literals import decimal_mark, may_be_thousands, with_doubled_quotes
from latentia.data.source import Source
from latentia.runtime.errors import InputError
from latentia.runtime.progress import Task

# In order of preference: a comma may be a decimal mark, and a space part of a word.
_SEPARATORS = "\t;|, "
_FOOTER_LINES = 50
# From 3.1 on, pandas reads floats exactly unasked, and warns if asked.
_EXACT = (
    {}
    if [*map(int, pd.__version__.split(".")[:2])] >= [3, 1]
    else {"float_precision": "round_trip"}
)
# Code fences, Excel's "sep=;" and the end-of-file mark of DOS.
_WRAPPING = re.compile(r'\s*(```\w*|"?sep=."?|\x1a)\s*')
_DECIMAL_POINT = re.compile(r"(?<![\w.])(0?\.\d+|\d{4,}\.\d+|\d+\.(\d\d?|\d{4,}))(?![\d.])")
_QUOTED = re.compile(r'"[^"]*"')
_QUOTED_OR_NA = re.compile(r'("[^"]*")|\bNA\b')


@dataclass(frozen=True)
class Delimited:
    """How one file is written."""

    separator: str
    layout: Layout
    decimal: str | None
    # R quotes all text, so that a bare NA is a gap even among words.
    bare_na_is_gap: bool

    def read(self, lines: Sequence[str], first: int, ends_file: bool = True) -> Source:
        """The cells of these lines from below the header, of which the first is line `first`."""
        notes = self.layout.notes
        if ends_file:
            lines, footnotes = self._without_footer(lines, first)
            notes += footnotes
        # A record runs from its own line to that of the next one.
        starts: list[int] = []
        places = []
        with Task("Reading lines", len(lines)) as task:
            for place, _ in self.layout.rows(self._records(lines, first, starts)):
                places.append(place)
                if len(places) % 64 == 0:
                    task.advance(place - first - task.done)
        ends = dict(zip(starts, [*starts[1:], first + len(lines)], strict=False))
        text = "".join(["".join(lines[at - first : ends[at] - first]) for at in places])
        try:
            decimal = None if places and self._points_may_group(text) else self.decimal
            cells = (
                self._parse(text, decimal)
                if places
                else pd.DataFrame(columns=self.layout.positions)
            )
        except pd.errors.ParserError as error:
            raise InputError(
                f"Line {places[-1]} has a double quote that is never closed. Close it."
            ) from error
        names, left_out = self.layout.names, self.layout.left_out
        return Source(names, cells, left_out, notes, places, "line", decimal, from_text=True)

    def _without_footer(
        self, lines: Sequence[str], first: int
    ) -> tuple[Sequence[str], tuple[str, ...]]:
        skipped = max(0, len(lines) - _FOOTER_LINES)
        if any(line.count('"') % 2 for line in lines[skipped:]):
            return lines, ()
        last = list(_records(lines[skipped:], self.separator, first + skipped))
        count, notes = self.layout.footer(last)
        return lines[: len(lines) - count], notes

    def _records(self, lines: Sequence[str], first: int, starts: list[int]) -> Iterator[Record]:
        fields = self.layout.positions[-1]
        for place, cells in _records(lines, self.separator, first):
            starts.append(place)
            if lines[place - first].count('"') % 2 and any(
                "\n" in cell and cell.count(self.separator) >= fields for cell in cells
            ):
                raise InputError(
                    f"Line {place} opens a double quote that swallows the lines below it. Close "
                    "the quote or remove it."
                )
            yield place, cells

    def _points_may_group(self, text: str) -> bool:
        """Only commas as separators, or a number such as 0.25, prove that points are decimal."""
        if self.separator == "," or self.decimal != "." or "." not in text:
            return False
        if _DECIMAL_POINT.search(text):
            return False
        columns = self._parse(text, None).items()
        return any(may_be_thousands(column.dropna().unique()) for _, column in columns)

    def _parse(self, text: str, decimal: str | None) -> pd.DataFrame:
        if self.bare_na_is_gap:
            text = _QUOTED_OR_NA.sub(lambda match: match[1] or '""', text)
        return pd.read_csv(
            io.BytesIO(text.encode()),
            sep=self.separator,
            header=None,
            usecols=self.layout.positions,
            index_col=False,
            skipinitialspace=True,
            dtype=None if decimal == "." else object,
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
            **_EXACT,
        )


def split_lines(text: str) -> list[str]:
    """The lines of a text, each with its end. What only wraps a table becomes a blank line."""
    lines = [f"{line}\n" for line in text.replace("\0", "").removesuffix("\n").split("\n")]
    if '\\"' in text:
        lines = list(map(with_doubled_quotes, lines))
    for i in {*range(min(3, len(lines))), *range(max(0, len(lines) - 3), len(lines))}:
        if _WRAPPING.fullmatch(lines[i]):
            lines[i] = "\n"
    return lines


def is_blank(line: str) -> bool:
    return not line.strip(f'{_SEPARATORS}"\n')


def sniff(lines: Sequence[str]) -> Delimited:
    """How a file is written, from its first lines, of which at least one is not blank."""
    blank = next(i for i, line in enumerate(lines) if not is_blank(line))
    head = lines[: blank + max(20, min(HEAD_ROWS, 2**20 // max(map(len, lines[: blank + 20]))))]
    separator = _find_separator(head)
    records = list(_records(head, separator, 1))
    layout = find_layout(records, "line")
    below = [cells for place, cells in records if place > layout.start]
    cells = [cell for row in below for cell in row[:200]]
    decimal = decimal_mark(dict.fromkeys(cells))
    if decimal is None and separator != ";" and not any("," in cell for cell in cells):
        decimal = "."
    return Delimited(separator, layout, decimal, _quotes_all_text(head[layout.start - 1 :]))


def _records(lines: Sequence[str], separator: str, first: int) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    place = first
    try:
        for cells in reader:
            yield place, cells
            place = first + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"Line {place} cannot be read ({error}). Check that its double quotes pair up."
        ) from error


def _find_separator(head: Sequence[str]) -> str:
    """The separator that cuts most lines into the same number of fields."""
    shares: dict[str, float] = {}
    for separator in _SEPARATORS:
        lines = head
        if separator == " ":
            lines = ["" if line.startswith("#") else line.strip(" \n") for line in head]
        try:
            records = _records(lines, separator, 0)
            widths = {at: len(cells) for at, cells in records if "".join(cells).strip()}
        except InputError:
            continue
        for width, times in Counter(w for w in widths.values() if w > 1).most_common(1):
            header = _QUOTED.sub("", next(head[at] for at in widths if widths[at] == width))
            # Spaces also stand between words, so they need better evidence.
            clear = len(widths) - times <= max(2, 0.15 * len(widths)) and not {*header} & {*shares}
            if separator != " " or clear:
                shares[separator] = times / len(widths)
    # Where no separator fits, the file has one column.
    return max(shares, key=shares.__getitem__, default="\t")


def _quotes_all_text(lines: Sequence[str]) -> bool:
    if not lines or not lines[0].startswith('"'):
        return False
    bare = _QUOTED.sub("", "".join(lines[:50]))
    return {*re.findall(r"[^\W\d]+", bare)} <= {"NA", "NaN", "Inf", "TRUE", "FALSE", "e", "E"}
