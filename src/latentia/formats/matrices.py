"""Adjacency matrices, in a convention that the caller must name."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from latentia.formats.diagram import graph_of, require_edges, require_unmarked
from latentia.graph.edges import MARKS
from latentia.graph.graph import Graph, Kind
from latentia.graph.text import Drawing
from latentia.runtime.errors import InputError, check_choice
from latentia.runtime.names import Names, as_names

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class _Convention:
    """`codes` gives (M[a, b], M[b, a]) for the edges from a to b that it can hold."""

    title: str
    codes: dict[tuple[str, ...], tuple[int, int]]


CONVENTIONS = {
    "pcalg-pag": _Convention(
        "pcalg's amat.pag",
        {
            ("-->",): (2, 3),
            ("---",): (3, 3),
            ("<->",): (2, 2),
            ("o->",): (2, 1),
            ("o-o",): (1, 1),
            ("--o",): (1, 3),
        },
    ),
    "pcalg-cpdag": _Convention("pcalg's amat.cpdag", {("-->",): (0, 1), ("---",): (1, 1)}),
    "causal-learn": _Convention(
        "causal-learn's matrix",
        {
            ("-->",): (-1, 1),
            ("---",): (-1, -1),
            ("<->",): (1, 1),
            ("o->",): (2, 1),
            ("o-o",): (2, 2),
            ("--o",): (-1, 2),
            ("-->", "<->"): (4, 5),
        },
    ),
    "adjacency": _Convention("An adjacency matrix", {("-->",): (1, 0), ("---",): (1, 1)}),
}


def to_matrix(graph: Graph, convention: str) -> "pd.DataFrame":
    """A graph as another tool's adjacency matrix.

    Args:
        graph: The graph.
        convention: For `a --> b`, `(M[a, b], M[b, a])` is (2, 3) in "pcalg-pag", (0, 1) in
            "pcalg-cpdag", (-1, 1) in "causal-learn" and (1, 0) in "adjacency".

    Returns:
        A square frame, with the nodes on both axes.

    Examples:
        >>> formats.to_matrix(lt.Graph.parse("a --> b"), "causal-learn").values.tolist()
        [[0, -1], [1, 0]]
    """
    import pandas as pd

    check_choice("matrix convention", convention, CONVENTIONS)
    _require_fit(graph, convention)
    codes = CONVENTIONS[convention].codes
    matrix = np.zeros((len(graph.nodes),) * 2, dtype=int)
    # An ADMG's --> comes last, so that it can upgrade the <-> on the same pair.
    for a, glyph, b in sorted(graph.edges, key=lambda edge: edge[1] != "<->"):
        i, j = graph.index(a), graph.index(b)
        glyphs = (glyph, "<->") if matrix[i, j] else (glyph,)
        if glyphs not in codes:
            raise InputError(
                f"{CONVENTIONS[convention].title} cannot hold both {a} --> {b} and {a} <-> {b}. "
                'Use the convention "causal-learn".'
            )
        matrix[i, j], matrix[j, i] = codes[glyphs]
    return pd.DataFrame(matrix, index=list(graph.nodes), columns=list(graph.nodes))


def from_matrix(
    matrix: ArrayLike, convention: str, *, nodes: Names | None = None, kind: Kind | None = None
) -> Graph:
    """The graph in another tool's adjacency matrix.

    Args:
        matrix: A frame, which names its nodes, or an array.
        convention: As in `to_matrix`.
        nodes: The names, for an array.
        kind: Read the graph as a dag, admg, cpdag, mpdag, mag or pag, whatever its source says.

    Returns:
        The graph.

    Examples:
        >>> formats.from_matrix([[0, 1], [0, 0]], "adjacency", nodes=["a", "b"]).edges
        (('a', '-->', 'b'),)
    """
    check_choice("matrix convention", convention, CONVENTIONS)
    drawing = matrix_drawing(matrix, convention, nodes)
    if kind is None and convention == "pcalg-pag":
        circles = any("o" in glyph for _, glyph, _ in drawing.edges)
        kind = "pag" if circles else "mag"
    return graph_of(drawing, kind, ancestral=convention == "causal-learn")


def matrix_drawing(matrix: Any, convention: str, nodes: Names | None) -> Drawing:
    names, cells = _named_cells(matrix, nodes)
    glyphs_of = {code: glyphs for glyphs, code in CONVENTIONS[convention].codes.items()}
    drawing = Drawing(dict.fromkeys(names))
    for i, j in zip(*np.nonzero(np.triu((cells != 0) | (cells.T != 0))), strict=True):
        if (cells[i, j], cells[j, i]) not in glyphs_of:
            i, j = j, i
        glyphs = glyphs_of.get((cells[i, j], cells[j, i]))
        if i == j or glyphs is None:
            raise InputError(
                f"Row {names[i]}, column {names[j]} holds {cells[i, j]:g} and its mirror holds "
                f"{cells[j, i]:g}, which is no edge in the convention {convention!r}. Check that "
                "this is the matrix's convention."
            )
        drawing.edges += [(names[i], glyph, names[j]) for glyph in glyphs]
    return drawing


def _require_fit(graph: Graph, convention: str) -> None:
    title, codes = CONVENTIONS[convention].title, CONVENTIONS[convention].codes
    require_unmarked(graph.hidden, "hidden", title)
    require_unmarked(graph.selected, "selected on", title)
    held = {glyph for glyph in MARKS if (glyph,) in codes}
    require_edges(graph, held, title, 'Use the convention "pcalg-pag" or "causal-learn".')
    if "<->" not in held and graph.kind in ("mag", "pag"):
        raise InputError(
            f"{title} stands for a graph without hidden causes, but a {graph.kind.upper()} allows "
            'them. Use the convention "pcalg-pag".'
        )
    if convention == "pcalg-pag" and graph.kind in ("cpdag", "mpdag"):
        way_on = 'There it would mean selection bias. Use the convention "pcalg-cpdag".'
        require_edges(graph, {"-->"}, title, way_on)


def _named_cells(matrix: Any, nodes: Names | None) -> tuple[tuple[str, ...], np.ndarray]:
    try:
        cells = np.asarray(matrix, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"A graph's matrix must be a square of numbers: {error}.") from None
    columns = as_names(getattr(matrix, "columns", None))
    names = as_names(nodes) or columns
    if cells.shape != (len(names),) * 2 or len(set(names)) < len(names):
        raise InputError(
            f"The matrix has the shape {cells.shape} and {len(set(names))} different node names. "
            "It must be square, with a name for each row (nodes=[...] for an array)."
        )
    rows = as_names(getattr(matrix, "index", None)) if columns else ()
    if set(rows) == set(columns) and rows:
        position = {name: row for row, name in enumerate(rows)}
        cells = cells[[position[name] for name in columns]]
    return names, cells
