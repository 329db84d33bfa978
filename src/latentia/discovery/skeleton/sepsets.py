"""The edges that are left, and for each removed edge the set that removed it."""

import copy
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from latentia.discovery.skeleton.stationarity import Stationarity
from latentia.evidence.independence.batch import PADDING, Indices
from latentia.runtime.arrays import Floats


class Skeleton:
    """`pairs` lists the edges as (a, b) with a < b; the square arrays use that half too."""

    def __init__(self, size: int, stationarity: Stationarity | None = None) -> None:
        self.size, self._stationarity = size, stationarity
        self.pairs: Indices = np.empty((0, 2), np.int32)
        # The largest set size that has been tried on every edge; -1 before any test.
        self.order = -1
        self.p_values = np.zeros((size, size), np.float32)
        # Each removed edge's row in `_sets`. Row 0 is the empty set.
        self._rows = np.zeros((size, size), np.int32)
        self._sets: Indices = np.empty((1, 0), np.int32)
        # Where a score, not a test, removed edges: the set that its graph gives for a pair.
        self.implied: Callable[[int, int], Sequence[int]] | None = None

    def copy(self) -> "Skeleton":
        twin = copy.copy(self)
        twin.p_values, twin._rows = self.p_values.copy(), self._rows.copy()
        return twin

    def tested(self, pairs: Indices) -> NDArray[np.bool_]:
        """The pairs that are decided for themselves, and not as copies of a later one."""
        return self._stationarity.newest(pairs) if self._stationarity else np.ones(len(pairs), bool)

    def repeat_marginal_tests(self) -> None:
        """Give the copies of each pair what the first round found for it."""
        if window := self._stationarity:
            gone = self.separated_pairs()
            gone, _, p_values = window.repeated(gone, gone[:, :0], self.p_values[tuple(gone.T)])
            self.p_values[tuple(gone.T)] = p_values
            self.pairs = np.argwhere(np.triu(self.p_values == 0, 1)).astype(np.int32)

    def remove(self, pairs: Indices, sets: Indices, p_values: Floats) -> None:
        """Delete edges, keeping the set that separates each."""
        if not len(pairs):
            return
        if self._stationarity:
            pairs, sets, p_values = self._stationarity.repeated(pairs, sets, p_values)
        a, b = pairs.min(axis=1), pairs.max(axis=1)
        stored = len(self._sets)
        grown = np.full((stored + len(sets), max(self._sets.shape[1], sets.shape[1])), PADDING)
        grown[:stored, : self._sets.shape[1]] = self._sets
        grown[stored:, : sets.shape[1]] = sets
        self._sets = grown.astype(np.int32)
        self._rows[a, b] = np.arange(stored, len(grown))
        self.p_values[a, b] = p_values
        # Last, so that Ctrl-C leaves either all of these edges or none.
        self.pairs = self.pairs[self._rows[self.pairs[:, 0], self.pairs[:, 1]] < stored]

    def remove_one(self, a: int, b: int, given: Sequence[int], p_value: float) -> None:
        sets = np.array(given, np.int32).reshape(1, len(given))
        self.remove(np.array([[a, b]], np.int32), sets, np.array([p_value]))

    def p_value(self, a: int, b: int) -> float | None:
        """The p-value of the test that separated the pair; None if no test did."""
        return float(self.p_values[min(a, b), max(a, b)]) or None

    def separator(self, a: int, b: int) -> tuple[int, ...] | None:
        if self.p_value(a, b) is None:
            return tuple(self.implied(a, b)) if self.implied else None
        return tuple(z for z in self._sets[self._rows[min(a, b), max(a, b)]].tolist() if z >= 0)

    def separators(self, pairs: Indices) -> Indices:
        """The stored set of each pair (a < b), padded. A pair without one gets the empty set."""
        return self._sets[self._rows[pairs[:, 0], pairs[:, 1]]]

    def separated_pairs(self, conditional_only: bool = False) -> Indices:
        return np.argwhere(self._rows if conditional_only else self.p_values).astype(np.int32)

    def matrix(self) -> NDArray[np.int8]:
        """1 where an edge is."""
        adjacent = np.zeros((self.size, self.size), np.int8)
        adjacent[self.pairs[:, 0], self.pairs[:, 1]] = 1
        adjacent[self.pairs[:, 1], self.pairs[:, 0]] = 1
        return adjacent

    def neighbours(self) -> list[list[int]]:
        starts, nodes = neighbour_lists(self.pairs, self.size)
        flat, bounds = nodes.tolist(), starts.tolist()
        return [flat[bounds[node] : bounds[node + 1]] for node in range(self.size)]

    def count_triples(self) -> int:
        """The number of paths of two edges."""
        degrees = np.bincount(self.pairs.ravel())
        return int((degrees * (degrees - 1) // 2).sum())

    def unshielded_triples(self) -> Indices:
        """Each (a, b, c) with a < c where only a and c are not adjacent, sorted by (a, c)."""
        starts, nodes = neighbour_lists(self.pairs, self.size)
        middles = np.repeat(np.arange(self.size, dtype=np.int32), np.diff(starts))
        later = starts[middles + 1] - np.arange(len(nodes)) - 1
        one = np.repeat(np.arange(len(nodes)), later)
        other = one + 1 + np.arange(len(one)) - np.repeat(np.cumsum(later) - later, later)
        triples = np.column_stack([nodes[one], middles[one], nodes[other]])
        triples = triples[self.matrix()[triples[:, 0], triples[:, 2]] == 0]
        if self._stationarity:
            triples = triples[self.tested(triples[:, ::2])]
        key = triples[:, 0].astype(np.int64) * self.size + triples[:, 2]
        return triples[np.argsort(key, kind="stable")]


def neighbour_lists(pairs: Indices, size: int) -> tuple[NDArray[np.int64], Indices]:
    """Node v's neighbours, rising, are `nodes[starts[v]:starts[v + 1]]`."""
    steps = np.sort(pairs @ np.array([[2**32, 1], [1, 2**32]]), axis=None)
    # The cast keeps the low half of each step, which is the neighbour.
    return steps.searchsorted(np.arange(size + 1) << 32), steps.astype(np.int32)


def all_pairs(nodes: Indices, batch_size: int) -> Iterator[Indices]:
    """Every pair of these rising nodes, about `batch_size` at a time."""
    first = 0
    while first < len(nodes) - 1:
        stop = min(len(nodes), first + max(1, batch_size // (len(nodes) - first)))
        roots = nodes[first:stop]
        later = np.concatenate([nodes[at + 1 :] for at in range(first, stop)])
        yield np.column_stack([roots.repeat(len(nodes) - 1 - np.arange(first, stop)), later])
        first = stop
