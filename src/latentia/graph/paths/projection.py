"""The MAG that a graph leaves over its measured nodes (Richardson and Spirtes 2002)."""

from collections.abc import Collection, Sequence

from latentia.graph.edges import ARROW, TAIL, Links
from latentia.graph.paths.reachability import connected, reach


def anterior(links: Links, nodes: Collection[int]) -> set[int]:
    """The nodes that reach `nodes` along directed or undirected edges."""
    return reach(links, nodes, lambda node, arrival, near, far: far == TAIL)


def project(links: Links, kept: Sequence[int], selected: set[int]) -> Links:
    """The MAG over `kept`, numbered by position in it, of a DAG, ADMG or MAG.

    Two nodes are adjacent if their measured ancestors do not separate them, for then nothing does.
    """
    measured = set(kept)
    above = [anterior(links, {node} | selected) for node in kept]
    position = {node: i for i, node in enumerate(kept)}
    rows: list[list[tuple[int, int, int]]] = [[] for _ in kept]
    for i, a in enumerate(kept):
        neighbours = {other for other, _, _ in links[a]}
        # An inducing path is open when all measured nodes are given, so only its ends need a look.
        for b in sorted(connected(links, [a], (measured - {a}) | selected) & measured):
            j = position[b]
            if j <= i:
                continue
            given = ((above[i] | above[j]) & measured) - {a, b} | selected
            if b in neighbours or b in connected(links, [a], given):
                at_a = TAIL if a in above[j] else ARROW
                at_b = TAIL if b in above[i] else ARROW
                rows[i].append((j, at_a, at_b))
                rows[j].append((i, at_b, at_a))
    return rows
