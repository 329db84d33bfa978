"""Sets that separate two nodes: the nearest one, and all minimal ones."""

from collections.abc import Collection, Iterator, Mapping

from latentia.graph.edges import ARROW, TAIL, Links
from latentia.graph.paths.reachability import ancestors, connected

Neighbours = Mapping[int, set[int]]


def without_edges(links: Links, parent: int, children: Collection[int]) -> Links:
    """The graph less the directed edges from `parent` to these children."""
    rows = list(links)
    for child in children:
        rows[parent] = [edge for edge in rows[parent] if edge != (child, TAIL, ARROW)]
        rows[child] = [edge for edge in rows[child] if edge != (parent, ARROW, TAIL)]
    return rows


def nearest_separator(
    links: Links, near: int, far: int, allowed: Collection[int], held: set[int]
) -> set[int] | None:
    """The allowed nodes closest to `near` that separate it from `far`, given `held`, if any do."""
    candidates = ancestors(links, {near, far} | held).intersection(allowed) - held - {near, far}
    reached = connected(links, [near], candidates | held)
    return None if far in reached else candidates & reached


def minimal_separators(
    links: Links, x: int, y: int, allowed: Collection[int], held: set[int]
) -> Iterator[set[int]]:
    """Each minimal set of allowed nodes that separates x from y, given `held`.

    This is Takata's (2010) enumeration on the moral graph, as by van der Zander et al. (2019).
    Every branch that passes its test holds a separator, so the delay is polynomial.
    """
    nodes = (ancestors(links, {x, y} | held).intersection(allowed) - held) | {x, y}
    moral = {v: (connected(links, [v], nodes | held) & nodes) - {v} for v in nodes}
    # A branch holds the nodes known to lie on x's side, and those known to be in the separator.
    branches: list[tuple[set[int], set[int]]] = [({x}, set())]
    while branches:
        side, cut = branches.pop()
        border = _border(moral, side)
        if y in border:
            continue
        separator = _border(moral, _component(moral, y, border))
        side = _component(moral, x, separator)
        if not cut <= separator:
            continue
        if separator == cut:
            yield separator
            continue
        node = min(separator - cut)
        branches += [(side | {node}, cut), (side, cut | {node})]


def _border(graph: Neighbours, nodes: set[int]) -> set[int]:
    return set().union(*(graph[node] for node in nodes)) - nodes


def _component(graph: Neighbours, start: int, removed: set[int]) -> set[int]:
    found, frontier = {start}, {start}
    while frontier := _border(graph, frontier) - found - removed:
        found |= frontier
    return found
