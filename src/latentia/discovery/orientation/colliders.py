"""Deciding, for each unshielded triple a - b - c, whether b is a collider."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from latentia.discovery.skeleton.state import SearchState
from latentia.evidence.independence.batch import PADDING, Batch, Indices
from latentia.runtime.arrays import Floats
from latentia.runtime.compiled import compiled

POLICIES = ("auto", "majority", "max_p", "conservative", "standard")

# Votes use sets of up to this many neighbours. Larger ones help a little on continuous data,
# and hurt on categorical data, where their tests are weak.
MAX_VOTING_SIZE = 3
# The most support that an ambiguous triple has, either way.
LEANING = 0.1

_WITHOUT, _WITH = 0, 1


@dataclass(frozen=True)
class Colliders:
    """`support` is above 0 for a collider and below for a non-collider, more so the surer.

    A triple is `ambiguous` if the policy could not decide it. It places no arrowhead by itself,
    but beside one from elsewhere a legal graph must take a side, and then its leaning counts.
    """

    triples: Indices
    support: Floats
    ambiguous: NDArray[np.bool_]

    def among(self, active: NDArray[np.bool_]) -> "Colliders":
        kept = active[self.triples].all(axis=1)
        return Colliders(self.triples[kept], self.support[kept], self.ambiguous[kept])


def by_stored_sets(search: SearchState, triples: Indices | None = None) -> Colliders:
    """The standard rule: b is a collider unless it is in the set that separated a and c."""
    skeleton = search.skeleton
    triples = skeleton.unshielded_triples() if triples is None else triples
    inside = (skeleton.separators(triples[:, ::2]) == triples[:, 1:2]).any(axis=1)
    unknown = skeleton.p_values[triples[:, 0], triples[:, 2]] == 0
    return Colliders(triples, np.where(inside | unknown, -1.0, 1.0), unknown)


def decide(search: SearchState, policy: str, triples: Indices | None = None) -> Colliders:
    stored = by_stored_sets(search, triples)
    if policy == "standard" or search.exact or not len(stored.triples):
        return stored
    triples = stored.triples
    best, votes = _compare_stored_set(search, stored)
    _poll_neighbours(search, triples, best, votes)
    unanimous = (votes[:, _WITH] == 0) * 1.0 - (votes[:, _WITHOUT] == 0)
    if policy == "majority":
        lead = (votes[:, _WITHOUT] - votes[:, _WITH]) / np.maximum(votes.sum(axis=1), 1)
    elif policy == "conservative":
        lead = unanimous * best.max(axis=1)
    else:
        lead = best[:, _WITHOUT] - best[:, _WITH]
    leaning = LEANING * (best[:, _WITHOUT] - best[:, _WITH])
    return Colliders(triples, np.where(lead == 0, leaning, lead + unanimous), lead == 0)


def toggled(search: SearchState, triples: Indices) -> Batch:
    """For each triple, its ends given their stored set, with b added or taken out."""
    sets = search.skeleton.separators(triples[:, ::2])
    is_middle = sets == triples[:, 1:2]
    added = np.where(is_middle.any(axis=1), PADDING, triples[:, 1])
    changed = np.column_stack([np.where(is_middle, PADDING, sets), added])
    return Batch.one_each(triples[:, 0], triples[:, 2], changed)


def _compare_stored_set(search: SearchState, stored: Colliders) -> tuple[Floats, Floats]:
    """The largest p-value and the number of separating sets, without and with b."""
    triples, alpha = stored.triples, search.scheduler.alpha
    own = search.skeleton.p_values[triples[:, 0], triples[:, 2]]
    other = search.scheduler.p_values(toggled(search, triples), alpha)
    other = np.where((other > alpha) & ~stored.ambiguous, other, 0)
    outside = stored.support > 0
    best = np.column_stack([np.where(outside, own, other), np.where(outside, other, own)])
    return best, (best > 0).astype(np.float64)


def _poll_neighbours(search: SearchState, triples: Indices, best: Floats, votes: Floats) -> None:
    scheduler, graph = search.scheduler, search.neighbourhoods()
    scheduler.task.name = "Deciding colliders"
    is_first = np.concatenate([[True], np.diff(triples[:, ::2], axis=0).any(axis=1)])
    pairs = np.ascontiguousarray(triples[is_first, ::2])
    groups = np.append(np.flatnonzero(is_first), len(triples))
    middles = np.ascontiguousarray(triples[:, 1])
    for size in range(1, min(MAX_VOTING_SIZE, search.max_order or MAX_VOTING_SIZE) + 1):
        batches = graph.subsets(pairs, size, scheduler.batch_size(size))
        for batch, p_values in scheduler.answers(batches, scheduler.alpha):
            answer = batch.starts, batch.sets, p_values, scheduler.alpha
            _tally(*answer, groups[batch.first :], middles, best, votes)


@compiled
def _tally(
    starts: NDArray[np.int64],
    sets: Indices,
    p_values: Floats,
    alpha: float,
    groups: NDArray[np.int64],
    middles: Indices,
    best: Floats,
    votes: Floats,
) -> None:
    for question in range(len(starts) - 1):
        for row in range(starts[question], starts[question + 1]):
            if p_values[row] > alpha:
                for triple in range(groups[question], groups[question + 1]):
                    side = _WITHOUT
                    for k in range(sets.shape[1]):
                        side |= sets[row, k] == middles[triple]
                    votes[triple, side] += 1
                    best[triple, side] = max(best[triple, side], p_values[row])
