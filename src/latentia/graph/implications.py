"""The independences that a graph implies among its measured nodes."""

from collections.abc import Iterator
from itertools import combinations

from latentia.graph.edges import ARROW
from latentia.graph.graph import Graph
from latentia.graph.paths.projection import anterior
from latentia.graph.paths.reachability import START, reach
from latentia.runtime.errors import LimitError
from latentia.runtime.progress import Task

MAX_NODES = 1_000


def implied_independences(graph: Graph) -> Iterator[tuple[str, str, tuple[str, ...]]]:
    """(a, b, given) for each pair that can be separated, with a small set that does it.

    In a DAG the set is the parents of a node that is no ancestor of the other. With hidden causes
    it is D-SEP: the ancestors of the pair that this node reaches through colliders.
    """
    if len(graph.measured) > MAX_NODES:
        raise LimitError(
            f"Listing the independences of {len(graph.measured):,} nodes is past the limit of "
            f"{MAX_NODES:,}. Check the part of the graph that matters."
        )
    graph.require_legal()
    mag = graph.member()
    if mag.kind == "admg" or mag.hidden or mag.selected:
        mag = mag.to_mag()
    links, names = mag.links, mag.nodes
    above = [anterior(links, [node]) for node in range(len(names))]
    adjacent = [{other for other, _, _ in row} for row in links]

    def d_sep(a: int, b: int) -> list[str]:
        def through_colliders(node: int, arrival: int, near: int, far: int) -> bool:
            inside = node in above[a] or node in above[b]
            return arrival == START or (inside and arrival == near == ARROW)

        found = reach(links, [a], through_colliders) - {a, b}
        return sorted(names[node] for node in found if node in above[a] or node in above[b])

    with Task("Listing independences") as task:
        for a, b in combinations(sorted(range(len(names)), key=names.__getitem__), 2):
            if b not in adjacent[a]:
                ends = [(x, y) for x, y in ((a, b), (b, a)) if x not in above[y]] or [(a, b)]
                sets = sorted((d_sep(*end) for end in ends), key=len)
                # Where neither node lies above the other, their order must not depend on names.
                tied = len(sets[0]) == len(sets[-1])
                yield names[a], names[b], tuple(sorted({*sets[0], *sets[-1]}) if tied else sets[0])
                task.advance()
