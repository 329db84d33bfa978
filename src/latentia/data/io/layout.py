"""Where the table is in a text file or a sheet: its header, its columns and its rows."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from latentia.data.io.header import data_rows, find_header, has_second_header
from latentia.data.literals import SUMMARY_LABEL, is_value, tidy
from latentia.data.source import ROW_LABELS, are_row_labels, refuse_matrix
from latentia.runtime.errors import InputError
from latentia.runtime.wording import counted

# The header is looked for in this many rows, by what this many of their columns hold.
HEAD_ROWS = 200
_TELLING_COLUMNS = 40

# The number of a line or row, and its cells.
Record = tuple[int, Sequence[Any]]


@dataclass(frozen=True)
class Layout:
    names: tuple[str, ...]
    # For each name, its place among the cells of a row.
    positions: tuple[int, ...]
    # The header as it may stand again in joined files; empty if a row of data could equal it.
    header: Sequence[Any]
    # The number of the header's last line.
    start: int
    left_out: dict[str, str]
    notes: tuple[str, ...]
    place_word: str

    def rows(self, records: Iterable[Record]) -> Iterator[Record]:
        """The records that hold data. One whose cells do not line up with the names is an error."""
        width = self.positions[-1] + 1
        for place, cells in records:
            if cells == self.header or not any(map(_is_filled, cells)):
                continue
            if len(cells) < width or any(map(_is_filled, cells[width:])):
                count = len(cells) if len(cells) < width else _extent(cells)
                raise InputError(
                    f"{self.place_word.capitalize()} {place} has {counted(count, 'field')}, but "
                    f"the header has {width}. Give each column a name and each row one cell for "
                    "each column; a cell that holds the separator goes in double quotes."
                )
            yield place, cells

    def footer(self, last: Sequence[Record]) -> tuple[int, tuple[str, ...]]:
        """How many of a table's last records are remarks or totals below it, and a note on them."""
        rows = [_texts(cells) for _, cells in last]
        seen = Counter(row[0] for row in map(_filled, rows) if row)
        end = len(rows)
        for i in reversed(range(1, len(rows))):
            if not (filled := _filled(rows[i])):
                continue
            remark = len(filled) == 1 < len(self.names) - 1 and " " in filled[0]
            lone = seen[filled[0]] == 1 and not is_value(filled[0])
            if not (lone and (remark or SUMMARY_LABEL.fullmatch(filled[0]))):
                break
            end = i
        if end == len(rows):
            return 0, ()
        note = (
            f"The table ends before {self.place_word} {last[end][0]}, which starts with "
            f"{_filled(rows[end])[0][:40]!r} and is taken for a remark or a total."
        )
        return len(rows) - end, (note,)


def find_layout(head: Sequence[Record], place_word: str) -> Layout:
    """The layout of a table, from its first records, of which at least one is not blank."""
    records = [record for record in head if any(map(_is_filled, record[1]))]
    rows = _telling(records)
    at = find_header(rows, [place for place, _ in records])
    if at is None:
        return _without_header(records, place_word)
    start, header = records[at]
    if has_second_header(rows[at:], [place for place, _ in records[at:]]):
        raise InputError(
            f"{place_word.capitalize()}s {start} and {records[at + 1][0]} both look like headings. "
            "Keep one row of names, right above the data, and delete a title or a row of units."
        )
    body = [cells for _, cells in records[at + 1 :]]
    labels = [row[0] for row in rows[at + 1 :]]
    names = _aligned_names(header, body, labels)
    refuse_matrix(names[1:], labels)
    kept, left_out = {}, {}
    for j, name in enumerate(names):
        if j == 0 and len(names) > 1 and are_row_labels(name, labels):
            left_out[name or "column 1"] = ROW_LABELS
        elif name or any(_is_filled(row[j]) for row in body if j < len(row)):
            kept[j] = name or f"column {j + 1}"
    notes = [f"The header is {place_word} {start}; what stands above it is not read."] if at else []
    header = () if all(map(is_value, _filled(names))) else header
    return Layout((*kept.values(),), (*kept,), header, start, left_out, (*notes,), place_word)


def holds_data(head: Sequence[Record]) -> bool:
    """Whether these records look like a table of cases rather than a page of notes."""
    return sum(data_rows(_telling(head))) >= 3


def _telling(records: Sequence[Record]) -> list[list[str]]:
    return [_texts(cells[:_TELLING_COLUMNS]) for _, cells in records]


def _aligned_names(
    header: Sequence[Any], body: list[Sequence[Any]], labels: list[str]
) -> list[str]:
    """A name, perhaps empty, for each cell of a row."""
    names, extents = _texts(header[: _extent(header)]), [*map(_extent, body)]
    # NumPy's savetxt writes its header as a comment.
    if names[0] == "#" and body and max(extents) < len(names):
        return names[1:]
    # R's write.table puts no field, not even an empty one, over the row labels.
    longer = len(body) > 2 and {*map(len, body)} == {len(header) + 1} == {max(extents)}
    if longer and are_row_labels("", labels) and _look_like_labels(labels):
        return ["", *names]
    return names


def _without_header(records: Sequence[Record], place_word: str) -> Layout:
    start, first = records[0]
    if not all(is_value(cell) for cell in _filled(_texts(first))):
        raise InputError(
            f"{place_word.capitalize()} {start} holds values, so the table has no header. Add a "
            "first row of names, which differ from the values below them."
        )
    width = min(len(first), max(_extent(cells) for _, cells in records))
    names = tuple(f"X{j + 1}" for j in range(width))
    note = "The file has no header, so its columns are called X1, X2 and so on."
    return Layout(names, tuple(range(width)), (), start - 1, {}, (note,), place_word)


def _look_like_labels(cells: list[str]) -> bool:
    """Words or rising whole numbers, as against a first column of measurements."""
    if all(re.fullmatch(r"\d{1,18}", cell) for cell in cells):
        return [*map(int, cells)] == sorted(map(int, cells))
    return not any(map(is_value, cells))


def _is_filled(cell: Any) -> bool:
    return not isinstance(cell, str) or bool(cell.strip())


def _filled(cells: Sequence[str]) -> list[str]:
    return [cell for cell in cells if cell]


def _extent(cells: Sequence[Any]) -> int:
    """The number of cells up to the last filled one."""
    return next((j + 1 for j in reversed(range(len(cells))) if _is_filled(cells[j])), 0)


def _texts(cells: Sequence[Any]) -> list[str]:
    """Cells as text. A sheet holds the name 2020 as the number 2020.0."""
    return [
        tidy(str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell))
        for cell in cells
    ]
