"""The state that all constraint-based searches share, and the step that they all take."""

import copy
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from latentia.data.moments.correlation import Moments
from latentia.discovery.skeleton.background import Constraints
from latentia.discovery.skeleton.conditioning_sets import Neighbourhoods
from latentia.discovery.skeleton.scheduler import OutOfBudget, Scheduler
from latentia.discovery.skeleton.sepsets import Skeleton, all_pairs, neighbour_lists
from latentia.evidence.independence.batch import Batch, Indices
from latentia.graph.edges import ARROW
from latentia.graph.orientation.marks import Marks
from latentia.runtime.arrays import Floats
from latentia.runtime.compiled import compiled

Pair = tuple[int, int]


class SearchState:
    """A skeleton in the making, over the columns of one test."""

    def __init__(
        self, scheduler: Scheduler, constraints: Constraints, max_order: int | None = None
    ) -> None:
        self.scheduler, self.constraints, self.max_order = scheduler, constraints, max_order
        self.names = scheduler.test.names
        self.exact = scheduler.test.exact
        self.skeleton = Skeleton(len(self.names), constraints.stationarity)
        self.active = np.ones(len(self.names), bool)
        # Why each inactive node was pruned.
        self.pruned: dict[int, str] = {}
        # Required edges that a test separated, with the set; and edges that some set left untested.
        self.contradicted: dict[Pair, tuple[int, ...]] = {}
        self.untested: set[Pair] = set()
        # Edges that no test removed, but that knowledge allows in neither direction.
        self.impossible: list[Pair] = []
        self.out_of_rows = self.clustered = False
        # The DAG that a score gave to start from, and the moments that it was scored on.
        self.parents: list[set[int]] | None = None
        self.moments: Moments | None = None

    def copy(self) -> "SearchState":
        twin = copy.copy(self)
        twin.scheduler, twin.skeleton = copy.copy(self.scheduler), self.skeleton.copy()
        twin.active, twin.pruned = self.active.copy(), dict(self.pruned)
        twin.contradicted, twin.untested = dict(self.contradicted), set(self.untested)
        return twin

    def prune(self, reasons: dict[int, str]) -> None:
        self.pruned |= reasons
        self.active[list(reasons)] = False
        self.skeleton.pairs = self.skeleton.pairs[self.active[self.skeleton.pairs].all(axis=1)]

    def neighbourhoods(
        self, marks: Marks | None = None, pairs: Indices | None = None
    ) -> Neighbourhoods:
        """All edges or just `pairs`, for listing sets. With `marks`, paths are followed."""
        ends = self.skeleton.matrix()
        for b, into in enumerate(marks.arrows if marks else ()):
            ends[list(into), b] = ARROW
        lists = neighbour_lists(self.skeleton.pairs if pairs is None else pairs, len(ends))
        oriented = marks is not None
        return Neighbourhoods(
            *lists, ends, self.constraints.tier, oriented, oriented and self.exact
        )

    def thin_marginally(self) -> None:
        """Order 0: start from all pairs of active nodes, and keep the dependent ones."""
        scheduler, skeleton = self.scheduler, self.skeleton
        scheduler.task.name = "Testing pairs"
        nodes = np.flatnonzero(self.active).astype(np.int32)
        every = all_pairs(nodes, scheduler.batch_size(0))
        if self.constraints.stationarity:
            every = (pairs[skeleton.tested(pairs)] for pairs in every)
        batches = (Batch.marginal(pairs) for pairs in every if len(pairs))
        kept = [skeleton.pairs]
        for batch, p_values in scheduler.answers(batches, scheduler.alpha):
            separated = self._heeding_knowledge(batch.pairs, batch.sets, p_values)
            skeleton.p_values[batch.pairs[:, 0], batch.pairs[:, 1]] = np.where(
                separated, p_values, 0
            )
            kept.append(batch.pairs.compress(~separated, axis=0))
            self.untested.update(map(tuple, batch.pairs[np.isnan(p_values)].tolist()))
        skeleton.pairs, skeleton.order = np.concatenate(kept), 0
        skeleton.repeat_marginal_tests()

    def thin(self, size: int, graph: Neighbourhoods, pairs: Indices | None = None) -> bool:
        """Remove each edge that a candidate set of this size separates; False if none had any.

        `graph` stays as it is meanwhile, and the set with the largest p-value is stored, so the
        order of the edges does not matter.
        """
        scheduler = self.scheduler
        pairs = self.skeleton.pairs if pairs is None else pairs
        if self.constraints.stationarity:
            pairs = pairs[self.skeleton.tested(pairs)]
        if self.max_order is not None and size > self.max_order:
            if next(graph.subsets(pairs, size, 1), None):
                raise OutOfBudget("max_order")
            return False
        if scheduler.test.max_order is not None and size > scheduler.test.max_order:
            self.out_of_rows |= next(graph.subsets(pairs, size, 1), None) is not None
            return False
        scheduler.task.name = f"Testing with {size} given"
        best, sets = np.full(len(pairs), -np.inf), np.empty((len(pairs), size), np.int32)
        batches = graph.subsets(pairs, size, scheduler.batch_size(size), largest_only=True)
        for batch, p_values in scheduler.answers(batches, scheduler.alpha):
            at = slice(batch.first, batch.first + len(batch.pairs))
            _keep_largest(batch.starts, batch.sets, p_values, best[at], sets[at])
        self.untested.update(map(tuple, pairs[best == _UNTESTABLE].tolist()))
        separated = self._heeding_knowledge(pairs, sets, best)
        self.skeleton.remove(pairs[separated], sets[separated], best[separated])
        if (best > -np.inf).any() and not (best >= 0).any():
            self.out_of_rows = True
        return bool((best >= 0).any())

    def levels(self) -> Iterator[int]:
        """PC-stable from the next order on, yielding each finished one."""
        if self.skeleton.order < 0:
            self.thin_marginally()
            yield 0
        graph = self.neighbourhoods()
        while self.thin(self.skeleton.order + 1, graph):
            self.skeleton.order += 1
            yield self.skeleton.order
            if 2 * len(self.skeleton.pairs) < len(graph.nodes):
                graph = self.neighbourhoods()

    def remove(self, a: int, b: int, given: Iterable[int]) -> bool:
        """Remove one edge by a minimal subset of a set that separates it, unless it is required."""
        minimal = self.shrunk(a, b, given)
        if self.constraints.requires_edge(a, b):
            self.contradicted.setdefault((min(a, b), max(a, b)), minimal)
            return False
        self.skeleton.remove_one(a, b, minimal, self.scheduler.p_value(a, b, minimal))
        return True

    def remove_impossible_edges(self) -> None:
        """Without hidden causes, a pair cannot be adjacent if both directions are ruled out."""
        if self.constraints.forbidden:
            pairs, rules_out = self.skeleton.pairs, self.constraints.rules_out
            gone = np.array([rules_out(a, b) and rules_out(b, a) for a, b in pairs.tolist()], bool)
            self.impossible = [*self.impossible, *map(tuple, pairs[gone].tolist())]
            self.skeleton.pairs = pairs[~gone]

    def keep_all_pairs(self) -> None:
        nodes = np.flatnonzero(self.active).astype(np.int32)
        self.skeleton.pairs = np.concatenate([self.skeleton.pairs, *all_pairs(nodes, len(nodes))])

    def shrink_separators(self) -> None:
        for a, b in self.skeleton.separated_pairs(conditional_only=True).tolist():
            given = self.skeleton.separator(a, b) or ()
            if (minimal := self.shrunk(a, b, given)) != given:
                self.skeleton.remove_one(a, b, minimal, self.scheduler.p_value(a, b, minimal))

    def shrunk(self, a: int, b: int, given: Iterable[int]) -> tuple[int, ...]:
        """Drop members of a separating set, the most dispensable first, while it separates."""
        kept = tuple(given)
        while kept:
            smaller = [kept[:i] + kept[i + 1 :] for i in range(len(kept))]
            p_values = np.nan_to_num(self.scheduler.p_values(Batch.of((a, b, s) for s in smaller)))
            if p_values.max() <= self.scheduler.alpha:
                break
            kept = smaller[p_values.argmax()]
        return kept

    def _heeding_knowledge(
        self, pairs: Indices, sets: Indices, p_values: Floats
    ) -> NDArray[np.bool_]:
        """Which pairs lose their edge. A required one stays, and the disagreement is noted."""
        separated = p_values > self.scheduler.alpha
        for cause, effect in self.constraints.required:
            a, b = min(cause, effect), max(cause, effect)
            for row in np.flatnonzero(separated & (pairs[:, 0] == a) & (pairs[:, 1] == b)):
                separated[row] = False
                self.contradicted.setdefault((a, b), tuple(sets[row].tolist()))
        return separated


_UNTESTABLE = -0.5


@compiled
def _keep_largest(
    starts: NDArray[np.int64], sets: Indices, p_values: Floats, best: Floats, best_sets: Indices
) -> None:
    for question in range(len(best)):
        for row in range(starts[question], starts[question + 1]):
            p_value = _UNTESTABLE if np.isnan(p_values[row]) else p_values[row]
            if p_value > best[question]:
                best[question] = p_value
                for k in range(sets.shape[1]):
                    best_sets[question, k] = sets[row, k]
