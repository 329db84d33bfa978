"""The default search: the order search's DAG, thinned and reoriented by tests into a PAG.

A score is good at finding adjacencies, but explains a hidden cause by extra edges. As in GFCI
(Ogarrio, Spirtes and Ramsey 2016), tests remove those, and the DAG's other colliders are kept.
"""

from collections.abc import Iterator

import numpy as np

from latentia.discovery.colliders import Colliders, by_stored_sets, decide
from latentia.discovery.orientation import arrowheads
from latentia.discovery.search import Search
from latentia.graph.edges import ARROW, TAIL, Links
from latentia.graph.reachability import topological_order

# A collider of the order search outweighs one that rests on a single pair of tests.
SCORE_SUPPORT = 3.0


def dag_links(parents: list[set[int]]) -> Links:
    links: list[list[tuple[int, int, int]]] = [[] for _ in parents]
    for child, own in enumerate(parents):
        for parent in sorted(own):
            links[child].append((parent, ARROW, TAIL))
            links[parent].append((child, TAIL, ARROW))
    return links


class _ParentsOfLater:
    """The set that separates two non-adjacent nodes of a DAG."""

    def __init__(self, parents: list[set[int]]) -> None:
        self._parents = parents
        self._place = {node: i for i, node in enumerate(topological_order(dag_links(parents)))}

    def __call__(self, a: int, b: int) -> list[int]:
        return sorted(self._parents[max(a, b, key=self._place.__getitem__)])


def start_from(search: Search, parents: list[set[int]]) -> None:
    edges = sorted((min(a, b), max(a, b)) for b, own in enumerate(parents) for a in own)
    search.skeleton.pairs = np.array(edges, np.int32).reshape(-1, 2)
    search.skeleton.implied = _ParentsOfLater(parents)
    search.skeleton.order = 0


def rounds(search: Search, parents: list[set[int]]) -> Iterator[int]:
    """ICD's rounds, on the edges that a hidden cause could have added: those in a triangle."""
    skeleton = search.skeleton
    size, oriented = 0, None
    while True:
        if oriented != len(skeleton.pairs):
            oriented = len(skeleton.pairs)
            marks, _ = arrowheads(search, colliders(search, parents, "standard"))
            graph = search.neighbourhoods(marks)
            if not size:
                shielding = marks.adjacent
        suspect = [not shielding[a].isdisjoint(shielding[b]) for a, b in skeleton.pairs.tolist()]
        if not search.thin(size, graph, skeleton.pairs[np.array(suspect, bool)]):
            return
        skeleton.order = size
        yield size
        size += 1


def colliders(search: Search, parents: list[set[int]], policy: str) -> Colliders:
    """Triples that tests unshielded are decided by tests, and the others as in the DAG."""
    stored = by_stored_sets(search)
    scored = stored.ambiguous
    support, ambiguous = np.empty(len(scored)), np.zeros(len(scored), bool)
    support[scored] = [
        SCORE_SUPPORT if a in parents[b] and c in parents[b] else -SCORE_SUPPORT
        for a, b, c in stored.triples[scored].tolist()
    ]
    tested = decide(search, policy, stored.triples[~scored])
    support[~scored], ambiguous[~scored] = tested.support, tested.ambiguous
    return Colliders(stored.triples, support, ambiguous)
