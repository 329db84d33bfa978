"""Where the table is in a text file or a sheet: its header, its columns and its rows."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from latentia.data.source import ROW_LABELS, are_row_labels, refuse_matrix
from latentia.data.spelling import is_date, read_number, tidy
from latentia.runtime.errors import InputError
from latentia.runtime.wording import counted

# The header is looked for in this many rows, by what this many of their columns hold.
HEAD_ROWS = 200
_TELLING_COLUMNS = 40
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average|gesamt|summe):?", re.IGNORECASE)

# The number of a line or row, and its cells.
Record = tuple[int, Sequence[Any]]


@dataclass(frozen=True)
class Layout:
    names: tuple[str, ...]
    # For each name, its place among the cells of a row.
    positions: tuple[int, ...]
    # The cells of the header as they stand in the file, and the number of its last line.
    header: Sequence[Any]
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
            lone = seen[filled[0]] == 1 and not _is_value(filled[0])
            if not (lone and (remark or _SUMMARY.fullmatch(filled[0]))):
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
    at = _find_header([_texts(cells[:_TELLING_COLUMNS]) for _, cells in records])
    if at is None:
        return _without_header(records, place_word)
    start, header = records[at]
    body = [cells for _, cells in records[at + 1 :]]
    notes = []
    if at:
        notes.append(f"The header is {place_word} {start}; what stands above it is not read.")
    names = _texts(header[: _extent(header)])
    if names[0].startswith("# "):  # As numpy's savetxt writes a header.
        names[0] = names[0][2:]
    # R's write.table puts no field, not even an empty one, over the row labels.
    longer = len(body) > 2 and all(_extent(row) <= len(names) + 1 <= len(row) for row in body)
    unnamed_last = longer and any(_extent(row) > len(names) for row in body)
    labels = _texts([row[0] for row in body])
    if unnamed_last and are_row_labels("", labels) and _look_like_labels(labels):
        names.insert(0, "")
    kept, left_out = {}, {}
    for j, name in enumerate(names):
        cells = [] if name and j else _texts([row[j] for row in body if j < len(row)])
        if j == 0 and len(names) > 1 and are_row_labels(name, cells):
            left_out[name or "column 1"] = ROW_LABELS
        elif name or any(cells):
            kept[j] = name or f"column {j + 1}"
    refuse_matrix(names[1:], labels)
    return Layout((*kept.values(),), (*kept,), header, start, left_out, (*notes,), place_word)


def holds_data(head: Sequence[Record]) -> bool:
    """Whether these records look like a table of cases rather than a page of notes."""
    return sum(_data_rows([_texts(cells[:_TELLING_COLUMNS]) for _, cells in head])) >= 3


def _without_header(records: Sequence[Record], place_word: str) -> Layout:
    start, first = records[0]
    if not all(_is_value(cell) for cell in _filled(_texts(first))):
        raise InputError(
            f"{place_word.capitalize()} {start} holds values, so the table has no header. Add a "
            "first row with the name of each column."
        )
    width = min(len(first), max(_extent(cells) for _, cells in records))
    names = tuple(f"X{j + 1}" for j in range(width))
    note = "The file has no header, so its columns are called X1, X2 and so on."
    return Layout(names, tuple(range(width)), (), start - 1, {}, (note,), place_word)


def _find_header(rows: list[list[str]]) -> int | None:
    """The fullest row above the first row of data, and the earliest of several such."""
    is_data = _data_rows(rows)
    first = is_data.index(True) if True in is_data else len(rows)
    width = _usual_extent(rows)
    # The first cell does not count, since it is empty over row labels.
    return max(
        range(first),
        key=lambda i: (len(_filled(rows[i][1:width])), not _is_remark(rows[i])),
        default=None,
    )


def _is_remark(row: list[str]) -> bool:
    return row[0].endswith(":") or row[0].startswith(("#", "//"))


def _data_rows(rows: list[list[str]]) -> list[bool]:
    """For each row, whether most of its cells are values, or words that their column repeats."""
    width = _usual_extent(rows)
    columns = [Counter(row[j] for row in rows if j < len(row)) for j in range(_TELLING_COLUMNS)]
    copies = Counter(map(tuple, rows))
    verdicts = []
    for row in rows:
        cells = [(cell, columns[j]) for j, cell in enumerate(row) if cell]
        # A header that stands twice, as in files joined end to end, does not repeat its words.
        own = copies[tuple(row)] if width > 2 else 1
        values = sum(_is_value(cell) or column[cell] > own for cell, column in cells)
        is_data = values > len(cells) / 2 and (len(cells) > 1 or width == 1)
        is_data |= values == len(cells) / 2 >= width / 2 and any(_is_fraction(c) for c in row)
        verdicts.append(is_data and (True in verdicts or not _are_names(cells)))
    return verdicts


def _are_names(cells: list[tuple[str, Counter[str]]]) -> bool:
    """Whether a row of mostly numbers is a header all the same: 0, 1, 2 or a row of years."""
    if len({cell for cell, _ in cells}) < len(cells):
        return False
    numbers = [cell for cell, _ in cells if _is_value(cell)]
    if not numbers or not all(re.fullmatch(r"-?\d{1,18}", cell) for cell in numbers):
        return False
    first = int(numbers[0])
    if len(numbers) > 1 and [*map(int, numbers)] == [*range(first, first + len(numbers))]:
        return True
    return sum(_is_foreign(cell, column) for cell, column in cells) > len(cells) / 2


def _is_foreign(cell: str, column: Counter[str]) -> bool:
    """Whether a whole number or a word is unlike the cells below it."""
    half = column.total() / 2
    unlike = not _is_value(cell) or len(column) < half / 2 or sum(map(_is_fraction, column)) > half
    return column[cell] == 1 and unlike


def _look_like_labels(cells: list[str]) -> bool:
    """Words or rising whole numbers, as against a first column of measurements."""
    if all(re.fullmatch(r"\d{1,18}", cell) for cell in cells):
        return [*map(int, cells)] == sorted(map(int, cells))
    return not any(map(_is_value, cells))


def _is_value(cell: str) -> bool:
    return bool(read_number(cell, ".") or read_number(cell, ",")) or is_date(cell)


def _is_fraction(cell: str) -> bool:
    return re.fullmatch(r"[-+]?\d*[.,]\d+([eE][-+]?\d+)?", cell) is not None


def _is_filled(cell: Any) -> bool:
    return not isinstance(cell, str) or bool(cell.strip())


def _filled(cells: Sequence[str]) -> list[str]:
    return [cell for cell in cells if cell]


def _extent(cells: Sequence[Any]) -> int:
    """The number of cells up to the last filled one."""
    return next((j + 1 for j in reversed(range(len(cells))) if _is_filled(cells[j])), 0)


def _usual_extent(rows: list[list[str]]) -> int:
    extents = sorted(map(_extent, rows))
    return extents[len(extents) * 9 // 10] if extents else 0


def _texts(cells: Sequence[Any]) -> list[str]:
    """Cells as text. A sheet holds the name 2020 as the number 2020.0."""
    return [
        tidy(str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell))
        for cell in cells
    ]
