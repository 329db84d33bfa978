"""Which of a table's first rows names its columns. Rows are lists of unpadded text."""

import re
from collections import Counter
from collections.abc import Sequence

from latentia.data.literals import GAP_WORDS, is_value

Row = Sequence[str]


def find_header(rows: Sequence[Row], places: Sequence[int]) -> int | None:
    """The fullest row above the first row of data, and the earliest of several such.

    No row is blank; `places` are their line numbers, and so show where blank ones were.
    """
    is_data, width = data_rows(rows), _usual_width(rows)
    first = is_data.index(True) if True in is_data else len(rows)

    def fitness(i: int) -> tuple[int, bool]:
        remark = rows[i][0].endswith(":") or rows[i][0].startswith(("#", "//"))
        # A title stands apart from a later row that is like nothing below it.
        set_apart = i + 1 < first < len(rows) and places[i + 1] > places[i] + 1
        set_apart = set_apart and _starts_with_heading(rows[first - 1 :])
        # The first cell does not count, since it is empty over row labels.
        return sum(map(bool, rows[i][1:width])), not (remark or set_apart)

    return max(range(first), key=fitness, default=None)


def data_rows(rows: Sequence[Row]) -> list[bool]:
    """For each row, whether most of its cells are values, or words that their column repeats."""
    width, columns, copies = _usual_width(rows), _columns(rows), Counter(map(tuple, rows))
    verdicts, fullest = [], 0
    for row in rows:
        cells = [(cell, column) for cell, column in zip(row, columns, strict=False) if cell]
        # A header that stands twice, as in files joined end to end, does not repeat its words.
        own = copies[tuple(row)] if copies[tuple(row)] <= max(2, len(rows) / 20) else 1
        values = sum(is_value(cell) or column[cell] > own for cell, column in cells)
        is_data = values > len(cells) / 2 and (len(cells) > 1 or width == 1)
        is_data |= values == len(cells) / 2 >= width / 2 and any(map(_is_fraction, row))
        # Numbers can be names only where no row above could be the header.
        verdicts.append(is_data and (2 * fullest > len(cells) or not _are_names(cells)))
        fullest = max(fullest, len(cells))
    return verdicts


def has_second_header(rows: Sequence[Row], places: Sequence[int]) -> bool:
    """Whether the row after the header, which is `rows[0]`, could as well be a heading."""
    if _starts_with_heading(rows[1:]):
        return True
    set_apart = len(rows) > 2 and places[1] > places[0] + 1 and places[2] == places[1] + 1
    return set_apart and all(rows[1]) and not any(map(is_value, rows[1])) and not data_rows(rows)[1]


def _starts_with_heading(body: Sequence[Row]) -> bool:
    """Whether the first row below a header holds units or more names, unlike all rows after it."""
    if len(body) < 10:
        return False
    cells = [(cell, column) for cell, column in zip(body[0], _columns(body), strict=False) if cell]
    return len(cells) > 1 and all(
        column[cell] == 1
        and not (is_value(cell) or cell.lower() in GAP_WORDS)
        and (len(column) < len(body) / 3 or sum(map(is_value, column)) > len(column) / 2)
        for cell, column in cells
    )


def _columns(rows: Sequence[Row]) -> list[Counter[str]]:
    width = max(map(len, rows), default=0)
    return [Counter(row[j] for row in rows if j < len(row)) for j in range(width)]


def _are_names(cells: list[tuple[str, Counter[str]]]) -> bool:
    """Whether a row of mostly numbers is a header all the same: 0, 1, 2 or a row of years."""
    if len({cell for cell, _ in cells}) < len(cells):
        return False
    numbers = [cell for cell, _ in cells if is_value(cell)]
    if not numbers or not all(re.fullmatch(r"-?\d{1,18}", cell) for cell in numbers):
        return False
    first = int(numbers[0])
    if len(numbers) > 1 and [*map(int, numbers)] == [*range(first, first + len(numbers))]:
        return True
    return sum(_is_foreign(cell, column) for cell, column in cells) > len(cells) / 2


def _is_foreign(cell: str, column: Counter[str]) -> bool:
    """Whether a whole number or a word is unlike the cells below it."""
    half = column.total() / 2
    unlike = not is_value(cell) or len(column) < half / 2 or sum(map(_is_fraction, column)) > half
    return column[cell] == 1 and unlike


def _is_fraction(cell: str) -> bool:
    return re.fullmatch(r"[-+]?\d*[.,]\d+([eE][-+]?\d+)?", cell) is not None


def _usual_width(rows: Sequence[Row]) -> int:
    widths = sorted(max((j + 1 for j, cell in enumerate(row) if cell), default=0) for row in rows)
    return widths[(len(widths) - 1) * 3 // 4] if widths else 0
