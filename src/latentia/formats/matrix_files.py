"""Matrices in files: R's table layout, or comma-separated for a spreadsheet."""

import csv
from itertools import compress, dropwhile, zip_longest

from latentia.data.literals import shield, tidy, with_doubled_quotes
from latentia.formats.diagram import Diagram, require_names
from latentia.formats.matrices import from_matrix, to_matrix
from latentia.graph.graph import Kind
from latentia.runtime.errors import InputError, unknown_name
from latentia.runtime.wording import counted


def read(text: str, kind: Kind | None = None, *, convention: str) -> Diagram:
    """A line of names, then a row for each, which may be led by its name or number."""
    header, *body = _rows(text)
    names = header[1:] if len(header) == len(body) + 1 else header
    if len(body) != len(names) or not body or not all(names):
        raise InputError(
            f"The matrix has {counted(len(body), 'row')} under a line of "
            f"{counted(len(header), 'cell')}. It must be square, under one line of names."
        )
    for number, row in enumerate(body, 1):
        if len(row) != len(body[0]) or len(row) - len(names) not in (0, 1):
            raise InputError(f"Row {number} of the matrix has {len(row)} cells. Check that row.")
    if len(body[0]) > len(names):
        body = _in_column_order(body, names)
    for name, row in zip(names, body, strict=True):
        for column, cell in zip(names, row, strict=True):
            if not _is_number(cell):
                raise InputError(
                    f"Row {name}, column {column} holds {cell!r}. Write 0 for no edge."
                )
    return Diagram(from_matrix(body, convention, nodes=names, kind=kind))


def write(diagram: Diagram, *, convention: str, spreadsheet: bool = False) -> str:
    graph = diagram.graph
    matrix = to_matrix(graph, convention)
    require_names(graph.nodes, r"\S([^\n\r]*\S)?", "A matrix file", "it is padded or has two lines")
    names = [shield(node) if spreadsheet or tidy(node) != node else node for node in graph.nodes]
    quote, separator = ('""', ",") if spreadsheet else ('\\"', " ")
    cells = ['"' + name.replace('"', quote) + '"' for name in names]
    rows = ([name, *map(str, row)] for name, row in zip(cells, matrix.values, strict=True))
    lines = [['""', *cells] if spreadsheet else cells, *rows]
    return "".join(separator.join(line) + "\n" for line in lines)


def is_square(text: str) -> bool:
    """Whether the text is a matrix whose rows carry the names of its columns."""
    header, *body = _rows(text) or [[]]
    return bool(body) and header[1:] == [row[0] for row in body]


def _rows(text: str) -> list[list[str]]:
    """The cells, without empty rows and columns, or any title above the names."""
    lines = [
        with_doubled_quotes(line.strip(" ")) for line in text.split("\n") if line.strip(' \t,;"')
    ]
    if not lines:
        raise InputError("The matrix is empty.")

    def split(some: list[str], separator: str) -> list[list[str]]:
        rows = csv.reader(some, delimiter=separator, skipinitialspace=True)
        return [[tidy(cell) for cell in row] for row in rows]

    def numbers(separator: str) -> int:
        return sum(map(_is_number, split(lines[-1:], separator)[0]))

    try:
        separator = max(",;\t ", key=numbers)
        size, rows = numbers(separator) - 1, split(lines, separator)
    except csv.Error as error:
        raise InputError(f"The matrix cannot be split into cells: {error}.") from None
    rows = list(dropwhile(lambda row: sum(map(bool, row)) < size, rows))
    used = [any(column) for column in zip_longest(*rows)]
    return [list(compress(row, used)) for row in rows]


def _is_number(cell: str) -> bool:
    return cell.removeprefix("-").replace(".", "", 1).isdecimal()


def _in_column_order(body: list[list[str]], names: list[str]) -> list[list[str]]:
    """The rows without their labels, which are the names in any order, or row numbers."""
    by_label = {label: cells for label, *cells in body}
    if by_label.keys() == set(names):
        return [by_label[name] for name in names]
    if all(label.isdecimal() for label in by_label):
        return [cells for _, *cells in body]
    missing = next((name for name in names if name not in by_label), names[0])
    cause = unknown_name("row", missing, by_label)
    raise InputError(f"The matrix's rows and columns must have the same names. {cause}")
