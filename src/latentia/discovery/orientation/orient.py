"""From a skeleton and its colliders to a legal graph, however the tests contradict each other."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from latentia.discovery.orientation.colliders import Colliders
from latentia.discovery.orientation.conflicts import reopen_contradictions
from latentia.discovery.skeleton.background import Constraints
from latentia.discovery.skeleton.state import Pair, SearchState
from latentia.discovery.skeleton.stationarity import RepeatingMarks
from latentia.evidence.independence.batch import Indices
from latentia.graph.edges import ARROW, Links
from latentia.graph.graph import Kind
from latentia.graph.orientation import zhang
from latentia.graph.orientation.equivalence import class_marks, complete, place_collider_end
from latentia.graph.orientation.extension import extend
from latentia.graph.orientation.marks import Marks, Reason
from latentia.graph.paths.reachability import possible_descendants
from latentia.runtime.arrays import Floats

KNOWN = Reason("knowledge")
BY_TIME = Reason("time")
BY_EXPERIMENT = Reason("experiment")

AMBIGUOUS = "the tests disagree on whether the middle one is a common effect"
LOST_COLLIDER = "the tests make the middle one a common effect, but that clashes with other marks"
FORCED_COLLIDER = "other marks make the middle one a common effect, but the tests do not"
REOPENED = "a mark was left open, as it clashed with others"


@dataclass
class Oriented:
    marks: Marks
    kind: Kind
    partial: bool = False
    # The nodes of each edge or triple in dispute, with the cause.
    disputed: dict[tuple[int, ...], str] = field(default_factory=dict)


def orient_dag_class(search: SearchState, colliders: Colliders) -> Oriented:
    """The CPDAG, or with knowledge the MPDAG, of the DAG that overrules the least evidence."""
    constraints = search.constraints
    marks = Marks(search.skeleton.neighbours(), sufficient=True)
    later = constraints.later() if constraints else None
    for a, b in _known_directions(marks, constraints):
        assert later is not None
        later[a].add(b)
        marks.direct(a, b, KNOWN)
    strengths = _mark_colliders(marks, colliders)
    oriented = class_of_dag(extend(marks, strengths, later), constraints)
    oriented.disputed = _disputed_triples(oriented.marks, colliders)
    return oriented


def class_of_dag(dag: Links, constraints: Constraints, shown: Iterable[Pair] = ()) -> Oriented:
    """`shown` are directions that the shape of the noise gives."""
    marks = class_marks(dag, "cpdag")
    added = [
        marks.direct(a, b, BY_EXPERIMENT if (a, b) in constraints.causes else KNOWN)
        for a, b in _known_directions(marks, constraints)
    ]
    added += [marks.direct(a, b, Reason("noise")) for a, b in shown]
    if any(added):
        complete(marks, dag)
    return Oriented(marks, "mpdag" if any(added) else "cpdag")


def _known_directions(marks: Marks, constraints: Constraints) -> list[Pair]:
    edges = ((a, b) for a in marks.nodes for b in marks.adjacent[a]) if constraints else ()
    return [(a, b) for a, b in edges if constraints.rules_out(b, a)]


def collider_marks(search: SearchState, colliders: Colliders) -> tuple[Marks, dict[Pair, float]]:
    """Knowledge and colliders on the skeleton, with the strength of each collider's arrowheads."""
    constraints = search.constraints
    neighbours, window = search.skeleton.neighbours(), constraints.stationarity
    marks = RepeatingMarks(neighbours, window) if window else Marks(neighbours)
    for a in marks.nodes if constraints else ():
        for b in marks.adjacent[a]:
            from_context = a in constraints.context and b not in constraints.context
            if from_context or (a, b) in constraints.required:
                marks.direct(a, b, KNOWN)
            elif constraints.precedes(a, b):
                by_time = window and window.lag[a] > window.lag[b]
                marks.put(a, b, ARROW, BY_TIME if by_time else KNOWN)
    for a, b in sorted(constraints.causes):
        marks.direct(a, b, BY_EXPERIMENT)
    for a, b in sorted(constraints.no_causes):
        marks.put(b, a, ARROW, BY_EXPERIMENT)
    return marks, _mark_colliders(marks, colliders)


def arrowheads(
    search: SearchState, colliders: Colliders, is_collider: zhang.Discriminator | None = None
) -> tuple[Marks, dict[Pair, float]]:
    """As `collider_marks`, closed under R1-R4."""
    constraints = search.constraints
    marks, strengths = collider_marks(search, colliders)
    while True:
        _mark_forbidden(marks, constraints)
        placed = len(marks.reasons)
        zhang.close_arrowheads(marks, is_collider or by_separator(search))
        if not constraints.forbidden or len(marks.reasons) == placed:
            return marks, strengths


def by_separator(search: SearchState) -> zhang.Discriminator:
    """R4 asks whether b lies outside the set that separates the ends of the path."""

    def is_collider(path: tuple[int, ...]) -> bool | None:
        given = search.skeleton.separator(path[0], path[-1])
        return None if given is None else path[-2] not in given

    return is_collider


def orient_pag(
    search: SearchState,
    colliders: Colliders,
    selection_bias: bool,
    *,
    partial: bool = False,
    tails: bool = True,
    is_collider: zhang.Discriminator | None = None,
) -> Oriented:
    """The PAG of the MAG that overrules the least evidence.

    With knowledge, or if `partial`, the marks need not be those of one class. Then they are kept
    as the rules leave them, and those that contradict each other are opened.
    """
    marks, strengths = arrowheads(search, colliders, is_collider)
    if selection_bias and tails:
        zhang.close_selection(marks)
    if partial or search.constraints:
        if tails:
            zhang.close_tails(marks)
        opened = reopen_contradictions(marks, search.constraints)
        disputed = _disputed_triples(marks, colliders) | dict.fromkeys(opened, REOPENED)
        return Oriented(marks, "pag", True, disputed)
    final = class_marks(extend(marks, strengths), "pag")
    return Oriented(final, "pag", False, _disputed_triples(final, colliders))


def _mark_colliders(marks: Marks, colliders: Colliders) -> dict[Pair, float]:
    """R0, the surest first. A collider that is contradicted at one end is no evidence at the other.

    Knowledge can contradict one and, without hidden causes, so can a surer collider.
    """
    chosen = np.argsort(-colliders.support, kind="stable")[: (colliders.support > 0).sum()]
    if not (marks.sufficient or any(marks.tails) or colliders.ambiguous[chosen].any()):
        return _mark_all(marks, colliders.triples[chosen], colliders.support[chosen])
    strengths: dict[Pair, float] = {}
    parts = (colliders.triples, colliders.support, colliders.ambiguous)
    for (a, b, c), support, ambiguous in zip(*(p[chosen].tolist() for p in parts), strict=True):
        if a in marks.tails[b] or c in marks.tails[b]:
            continue
        if ambiguous and a not in marks.arrows[b] and c not in marks.arrows[b]:
            continue
        for end in (a, c):
            if end in marks.circles[b]:
                place_collider_end(marks, end, b, Reason("collider", (end, b, a + c - end)))
            strengths[end, b] = strengths.get((end, b), 0.0) + support
    return strengths


def _mark_all(marks: Marks, triples: Indices, support: Floats) -> dict[Pair, float]:
    """Colliders that cannot contradict each other. An early round has many for each arrowhead."""
    ends = np.stack([triples, triples[:, ::-1]], axis=1).reshape(-1, 3)
    keys = ends[:, 0].astype(np.int64) * len(marks.nodes) + ends[:, 1]
    _, firsts, which = np.unique(keys, return_index=True, return_inverse=True)
    order, totals = firsts.argsort(), np.bincount(which, support.repeat(2))
    strengths = {}
    for (a, b, c), total in zip(ends[firsts[order]].tolist(), totals[order].tolist(), strict=True):
        marks.put(a, b, ARROW, Reason("collider", (a, b, c)))
        strengths[a, b] = total
    return strengths


def _mark_forbidden(marks: Marks, constraints: Constraints) -> None:
    """If a is no direct cause of b and no other path can lead there, it is no ancestor."""
    pending = [(a, b) for a, b in constraints.forbidden if b in marks.adjacent[a] - marks.arrows[a]]
    links = [list(row) for row in marks.links()] if pending else []
    for a, b in sorted(pending):
        own, links[a] = links[a], [link for link in links[a] if link[0] != b]
        if b not in possible_descendants(links, [a]):
            marks.reopen(b, a)
            marks.put(b, a, ARROW, KNOWN)
        links[a] = own


def _disputed_triples(marks: Marks, colliders: Colliders) -> dict[tuple[int, ...], str]:
    size, triples = len(marks.nodes), colliders.triples
    heads = np.zeros((size, size), bool)
    heads.flat[[a * size + b for b in marks.nodes for a in marks.arrows[b]]] = True
    drawn = heads[triples[:, 0], triples[:, 1]] & heads[triples[:, 2], triples[:, 1]]
    causes = {
        FORCED_COLLIDER: drawn & (colliders.support <= 0),
        LOST_COLLIDER: ~drawn & (colliders.support > 0),
        AMBIGUOUS: colliders.ambiguous,
    }
    return {tuple(t): cause for cause, which in causes.items() for t in triples[which].tolist()}
