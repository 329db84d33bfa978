"""RFCI (Colombo, Maathuis, Kalisch and Richardson 2012), FCI with local checks alone."""

from collections.abc import Iterator
from itertools import combinations, pairwise

import numpy as np

from latentia.discovery.orientation.colliders import by_stored_sets
from latentia.discovery.orientation.orient import arrowheads, by_separator
from latentia.discovery.skeleton.state import SearchState
from latentia.evidence.independence.batch import PADDING, Batch, Indices


def stages(search: SearchState) -> Iterator[int]:
    yield from search.levels()
    check_paths(search)


def check_colliders(search: SearchState) -> None:
    """Remove each edge of a would-be collider a - b - c that the set of a and c separates too.

    Afterwards every collider's arrowheads are true, even on edges that a full search would remove.
    """
    search.scheduler.task.name = "Checking colliders"
    while True:
        found = by_stored_sets(search)
        legs = collider_legs(search, found.triples[found.support > 0])
        p_values = search.scheduler.p_values(legs, search.scheduler.alpha)
        removed: set[frozenset[int]] = set()
        for row in np.argsort(-p_values, kind="stable")[
            : (p_values > search.scheduler.alpha).sum()
        ]:
            a, b = legs.pairs[row].tolist()
            if frozenset((a, b)) not in removed and search.remove(a, b, legs.given(row)):
                removed.add(frozenset((a, b)))
        if not removed:
            return


def collider_legs(search: SearchState, triples: Indices) -> Batch:
    """All edges a - b, then all edges c - b, each given the set of a and c."""
    sets = search.skeleton.separators(triples[:, ::2])
    sets = np.where(sets == triples[:, 1:2], PADDING, sets)
    return Batch.one_each(
        triples[:, ::2].T.ravel(), np.tile(triples[:, 1], 2), np.tile(sets, (2, 1))
    )


class _EdgeRemoved(Exception):
    pass


def check_paths(search: SearchState) -> None:
    """Do likewise for every discriminating path that R4 would use."""
    decide = by_separator(search)

    def checked(path: tuple[int, ...]) -> bool | None:
        separator = search.skeleton.separator(path[0], path[-1]) or ()
        for a, b in pairwise(path):
            others = [z for z in separator if z not in (a, b)]
            sets = [s for size in range(len(others) + 1) for s in combinations(others, size)]
            p_values = np.nan_to_num(search.scheduler.p_values(Batch.of((a, b, s) for s in sets)))
            if p_values.max() > search.scheduler.alpha and search.remove(
                a, b, sets[p_values.argmax()]
            ):
                raise _EdgeRemoved
        return decide(path)

    while True:
        check_colliders(search)
        try:
            arrowheads(search, by_stored_sets(search), checked)
        except _EdgeRemoved:
            continue
        return
