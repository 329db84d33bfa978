"""lavaan's model syntax, for writing only."""

from collections.abc import Iterator
from itertools import combinations

from latentia.formats.diagram import Diagram, require_edges, require_names, require_unmarked
from latentia.graph.graph import Graph
from latentia.graph.text import edge_text
from latentia.runtime.errors import InputError

_RESERVED = "if|else|repeat|while|function|for|in|next|break|TRUE|FALSE|NULL|Inf|NaN|NA"
_R_NAME = rf"(?!(?:{_RESERVED})$)(?:[^\W\d_]|\.(?!\d))[\w.]*"


def write(diagram: Diagram) -> str:
    """A model for `lavaan::sem`. Hidden nodes of unknown order covary freely."""
    graph = diagram.graph
    _require_fit(graph)
    lines = []
    if not _unordered_groups_are_complete(graph):
        lines.append(
            "# Some directions among the factors are unknown; any other choice fits alike."
        )
        graph = graph.member()
    indicators = {node: _indicators(graph, node) for node in graph.nodes if node in graph.hidden}
    lines += [f"{factor} =~ {' + '.join(items)}" for factor, items in indicators.items()]
    for node in graph.nodes:
        if causes := [p for p in graph.parents(node) if node not in indicators.get(p, ())]:
            lines.append(f"{node} ~ {' + '.join(causes)}")
    lines += [f"{node} ~~ {node}" for node in graph.measured if not graph.neighbours(node)]
    lines += [f"{a} ~~ {b}" for a, glyph, b in graph.edges if glyph != "-->"]
    lines += [f"{a} ~~ {b}" for a, b in diagram.covaried]
    lines += [f"{a} ~~ 0*{b}" for a, b in _freed_by_default(graph, indicators)]
    return "\n".join([*lines, ""])


def _require_fit(graph: Graph) -> None:
    way_on = "It needs directions; graph.member() chooses one set that fits the same data."
    require_edges(graph, {"-->", "<->", "---"}, "lavaan", way_on)
    require_unmarked(graph.selected, "selected on", "lavaan")
    rule = "its names are R's, of letters, digits, dots and underscores, led by a letter"
    require_names(graph.nodes, _R_NAME, "lavaan", rule)
    for edge in graph.edges:
        if edge[1] == "---" and not graph.hidden.issuperset(edge[::2]):
            raise InputError(f"lavaan cannot hold the edge {edge_text(edge)}. {way_on}")


def _unordered_groups_are_complete(graph: Graph) -> bool:
    """Whether free covariances say the same as the undirected edges do."""
    for node in graph.hidden:
        peers = [other for other in graph.neighbours(node) if graph.edge(node, other) == "---"]
        if any(graph.edge(a, b) is None for a, b in combinations(peers, 2)):
            return False
    return True


def _indicators(graph: Graph, factor: str) -> list[str]:
    """The measured children or, for a factor of factors, the hidden ones."""
    children = graph.children(factor)
    if not children:
        raise InputError(f"lavaan cannot hold the hidden node {factor}, which causes nothing.")
    return [child for child in children if child not in graph.hidden] or list(children)


def _freed_by_default(graph: Graph, indicators: dict[str, list[str]]) -> Iterator[tuple[str, str]]:
    """Pairs without an edge that `sem` would let covary: roots, and final outcomes."""
    items = {item for own in indicators.values() for item in own}
    roots = [node for node in graph.nodes if not graph.parents(node)]
    finals = [
        node
        for node in graph.nodes
        if node not in items
        and graph.parents(node)
        and set(graph.children(node)) <= set(indicators.get(node, ()))
    ]
    for group in (roots, finals):
        yield from (pair for pair in combinations(group, 2) if graph.edge(*pair) is None)
