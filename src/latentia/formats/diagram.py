"""A graph as a file holds it, and the checks that every format's reader and writer share."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from latentia.graph.edges import Edge
from latentia.graph.graph import Graph, Kind
from latentia.graph.text import Drawing, edge_text
from latentia.runtime.errors import InputError, LimitError
from latentia.runtime.wording import listed

# Groups multiply: a line of text can stand for millions of edges.
MAX_EDGES = 500_000

# An attribute without a value, such as dagitty's `exposure`, maps to None.
Attributes = dict[str, str | None]


@dataclass(frozen=True)
class Diagram:
    """A graph with the question and the layout that its file states.

    `attributes` keeps what Latentia does not use, such as positions, so that it survives a
    rewrite. Its keys are node names, edges, and None for the graph as a whole. `covaried` holds
    pairs of columns with correlated residuals, which only lavaan's syntax states.
    """

    graph: Graph
    exposure: tuple[str, ...] = ()
    outcome: tuple[str, ...] = ()
    adjusted: tuple[str, ...] = ()
    attributes: Mapping[str | Edge | None, Attributes] = field(default_factory=dict)
    covaried: tuple[tuple[str, str], ...] = ()


def check_edge_count(count: int) -> None:
    if count > MAX_EDGES:
        raise LimitError(
            f"It stands for over {MAX_EDGES:,} edges, which is the limit. Keep the part of the "
            "graph that bears on your question."
        )


def graph_of(drawing: Drawing, kind: Kind | None, *, ancestral: bool = False) -> Graph:
    """The graph that another tool's drawing states, claiming no more than its marks show.

    Other tools do not tell a whole equivalence class from one narrowed by knowledge or
    left unfinished, so the marks decide that. Tools that draw `ancestral` graphs use the same
    edges for a DAG and a MAG, so without a `kind` theirs stays in doubt.
    """
    graph = Graph(
        drawing.edges,
        nodes=drawing.nodes,
        kind=kind,
        hidden=drawing.hidden,
        selected=drawing.selected,
        leanings=drawing.leanings,
    )
    if graph.kind == "pag" and not graph.is_legal():
        return graph.replace(partial=True)
    if graph.kind == "mpdag" and kind is None and (whole := graph.replace(kind="cpdag")).is_legal():
        return whole
    if ancestral and kind is None and graph.kind in ("dag", "admg") and not graph.hidden:
        pairs = {frozenset(edge[::2]) for edge in graph.edges}
        may_be_mag = len(pairs) == len(graph.edges) and graph.replace(kind="mag").is_legal()
        return graph.replace(kind_in_doubt=may_be_mag)
    return graph


def require_edges(graph: Graph, glyphs: Collection[str], target: str, way_on: str) -> None:
    for edge in graph.edges:
        if edge[1] not in glyphs:
            raise InputError(f"{target} cannot hold the edge {edge_text(edge)}. {way_on}")


def require_names(names: Iterable[str], pattern: str, target: str, rule: str) -> None:
    for name in names:
        if not re.fullmatch(pattern, name, re.DOTALL):
            raise InputError(
                f"{target} cannot hold the name {name!r}: {rule}. Rename it, or write JSON, "
                "which holds any name."
            )


def require_unmarked(nodes: Collection[str], role: str, target: str) -> None:
    """Refuse hidden or selection nodes, which `target` would turn into measured ones."""
    if nodes:
        raise InputError(
            f"{target} cannot mark {listed(sorted(nodes))} as {role}. Write Tetrad text, dagitty "
            "or JSON, or convert graph.to_mag(), which has the measured nodes alone."
        )
