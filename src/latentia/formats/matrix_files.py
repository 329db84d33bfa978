"""Matrices in files: R's table layout, or comma-separated for a spreadsheet."""

import csv
import io

from latentia.data.spelling import shield, unshield
from latentia.formats.diagram import Diagram, require_names
from latentia.formats.matrices import from_matrix, to_matrix
from latentia.graph.graph import Kind
from latentia.runtime.errors import InputError


def read(text: str, kind: Kind | None = None, *, convention: str) -> Diagram:
    """A line of names, then a row for each, which may be led by its name."""
    header, *body = _rows(text)
    names = header[-len(body) :] if body and len(header) == len(body) + 1 else header
    if len(body) != len(names):
        raise InputError(
            f"The matrix has {len(names)} names in its first line and {len(body)} rows below. "
            "It must be square, under one line of names."
        )
    for number, row in enumerate(body, 1):
        if len(row) != len(body[0]) or len(row) - len(names) not in (0, 1):
            raise InputError(f"Row {number} of the matrix has {len(row)} cells. Check that row.")
    if len(body[0]) > len(names):
        body = _in_column_order(body, names)
    return Diagram(from_matrix(body, convention, nodes=names, kind=kind))


def write(diagram: Diagram, *, convention: str, spreadsheet: bool = False) -> str:
    graph = diagram.graph
    matrix = to_matrix(graph, convention)
    require_names(graph.nodes, r"\S([^\n\r]*\S)?", "A matrix file", "it is padded or has two lines")
    names = [shield(node) if spreadsheet else node for node in graph.nodes]
    out = io.StringIO()
    separator = "," if spreadsheet else " "
    writer = csv.writer(out, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(["", *names] if spreadsheet else names)
    writer.writerows([name, *row] for name, row in zip(names, matrix.values.tolist(), strict=True))
    return out.getvalue()


def _rows(text: str) -> list[list[str]]:
    lines = [line.strip(" ") for line in text.split("\n") if line.strip(" \t,;")]
    if not lines:
        raise InputError("The matrix is empty.")
    # The last row is numbers, so its commonest sign is the separator.
    separator = max(",;\t", key=lines[-1].rpartition('"')[2].count)
    if separator not in lines[-1].rpartition('"')[2]:
        separator = " "
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [[unshield(cell.strip()) for cell in row] for row in rows]


def _in_column_order(body: list[list[str]], names: list[str]) -> list[list[str]]:
    """The rows without their labels, which are the names in any order, or row numbers."""
    by_label = {label: cells for label, *cells in body}
    if by_label.keys() == set(names):
        return [by_label[name] for name in names]
    if all(label.isdecimal() for label in by_label):
        return [cells for _, *cells in body]
    odd = next((label for label in by_label if label not in names), None)
    cause = f"The row {odd!r} has no column" if odd is not None else "Two rows share a name"
    raise InputError(f"{cause}. Rows and columns must have the same names.")
