"""The default search: the order search's DAG, thinned and reoriented by tests into a PAG.

A score is good at finding adjacencies, but explains a hidden cause by extra edges. As in GFCI
(Ogarrio, Spirtes and Ramsey 2016), tests remove those, and the DAG's other colliders are kept.
"""

import numpy as np

from latentia.data.moments.correlation import Moments
from latentia.discovery.hybrid.mag_pruning import MagPruning
from latentia.discovery.orientation.colliders import Colliders, by_stored_sets, decide
from latentia.discovery.orientation.orient import arrowheads
from latentia.discovery.skeleton.scheduler import OutOfBudget
from latentia.discovery.skeleton.sepsets import Skeleton
from latentia.discovery.skeleton.state import SearchState
from latentia.evidence.scores.mag import MagScore
from latentia.graph.edges import ARROW, TAIL, Links
from latentia.graph.paths.reachability import topological_order

# A collider of the order search outweighs one that rests on a single pair of tests.
SCORE_SUPPORT = 3.0
# Tests only refine a graph that is already good, so they get this share of the default budget.
WORK_SHARE = 0.2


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


def start_from(search: SearchState, parents: list[set[int]]) -> None:
    if stationarity := search.constraints.stationarity:
        parents = stationarity.repeated_parents(parents)
    edges = sorted((min(a, b), max(a, b)) for b, own in enumerate(parents) for a in own)
    search.skeleton.pairs = np.array(edges, np.int32).reshape(-1, 2)
    search.skeleton.implied = _ParentsOfLater(parents)
    search.skeleton.order, search.parents = 0, parents


def refine(search: SearchState) -> tuple[()]:
    """Tests propose edges to remove, and the score of the resulting MAG decides."""
    start, parents, moments = search.skeleton.copy(), search.parents, search.moments
    assert parents is not None and moments is not None
    try:
        _propose(search, parents)
    except OutOfBudget as stop:
        if stop.args[0] != "time_limit":
            _vet(search, start, parents, moments)
        raise
    else:
        _vet(search, start, parents, moments)
    finally:
        search.skeleton = start
    return ()


def _vet(search: SearchState, start: Skeleton, parents: list[set[int]], moments: Moments) -> None:
    proposed, search.skeleton = search.skeleton, start
    start.order = proposed.order
    search.scheduler.task.name = "Weighing removals"
    MagPruning(search, parents, MagScore(moments)).adopt(proposed)


def _propose(search: SearchState, parents: list[set[int]]) -> None:
    """ICD's rounds, on the edges that a hidden cause could have added: those in a triangle.

    The score also takes a coincidence of rare values for an edge, so the first round tests those.
    """
    skeleton = search.skeleton
    adjacent = [set(row) for row in skeleton.neighbours()]
    size, oriented = 0, None
    while True:
        suspect = [not adjacent[a].isdisjoint(adjacent[b]) for a, b in skeleton.pairs.tolist()]
        if not size:
            suspect = (
                search.scheduler.test.prone_to_coincidence(skeleton.pairs) | np.array(suspect, bool)
            ).tolist()
        if size < 2:
            graph = search.neighbourhoods()
        elif oriented != len(skeleton.pairs):
            oriented = len(skeleton.pairs)
            marks, _ = arrowheads(search, colliders(search, parents, "standard"))
            graph = search.neighbourhoods(marks)
        if not search.thin(size, graph, skeleton.pairs[np.array(suspect, bool)]):
            return
        skeleton.order = size
        size += 1


def check_required(search: SearchState) -> None:
    """The order search never questions a required edge, so tests note where the data lack one."""
    pairs = np.sort(np.array(sorted(search.constraints.required), np.int32).reshape(-1, 2))
    graph, size = search.neighbourhoods(), 0
    while search.thin(size, graph, pairs):
        size += 1


def colliders(search: SearchState, parents: list[set[int]], policy: str) -> Colliders:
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
