"""A search's line to its test: batches are spread over workers, counted, cached and budgeted."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from latentia.evidence.independence.batch import SKIPPED, Batch, IndependenceTest, OneAtATime
from latentia.runtime.arrays import Floats
from latentia.runtime.executor import Executor, stop_if_abandoned
from latentia.runtime.progress import Task

PIECE_SECONDS = 0.05
# Small enough for a batch to stay in the processor's cache.
MAX_PIECE = 32_768
# A short batch of costly tests is cut this finely, so that no worker waits long at its end. It is
# not set by the workers, as a budget must end at the same piece with any number of them.
MIN_COSTLY_PIECES = 32
# The default budget is about this much work. It is reckoned from the tests' costs and not from the
# clock, so that it cuts every run at the same place.
DEFAULT_WORK_SECONDS = 15.0

_Key = tuple[int, int, tuple[int, ...]]


class OutOfBudget(Exception):
    """The search must stop. `args[0]` names the option that ended it."""


def _tests_always_allowed(test: IndependenceTest) -> float:
    return math.inf if test.exact else max(100_000, 100 * math.comb(len(test.names), 2))


class Scheduler:
    """`tests_run` counts distinct tests where they are costly, and every evaluation otherwise."""

    def __init__(self, test: IndependenceTest, alpha: float) -> None:
        self.alpha = alpha
        self.executor = Executor()
        self.task = Task("")
        self.tests_run = 0
        self.deadline: float | None = None
        self._last_test, self._spare_seconds = math.inf, 0.0
        self.use(test)

    def use(self, test: IndependenceTest) -> None:
        """Ask this test from now on. The count and the budget carry over."""
        self.test = test
        self._cache: dict[_Key, float] | None = {} if isinstance(test, OneAtATime) else None

    def batch_size(self, size: int) -> int:
        """How many sets of this size to ask about at once. Costly tests are split up later."""
        return self._piece(size) if self._cache is None else MAX_PIECE

    def _piece(self, size: int) -> int:
        return int(min(max(PIECE_SECONDS / self.test.cost(size), 1), MAX_PIECE))

    @contextmanager
    def budget(
        self, max_tests: float | None, deadline: float | None, share: float = 1
    ) -> Iterator[None]:
        """Within the block, raise OutOfBudget instead of going past either limit.

        Without `max_tests`, this `share` of the default work is allowed.
        """
        self._spare_seconds = share * DEFAULT_WORK_SECONDS if max_tests is None else 0.0
        allowed = _tests_always_allowed(self.test) if max_tests is None else max_tests
        self._last_test, self.deadline = self.tests_run + allowed, deadline
        try:
            yield
        finally:
            self._last_test, self.deadline = math.inf, None

    def answers(self, batches: Iterable[Batch], floor: float) -> Iterator[tuple[Batch, Floats]]:
        """Each batch with its p-values. An exact test leaves a question at its first separator."""
        if self._cache is not None:
            return ((batch, self._recall(batch, self._cache)) for batch in batches)
        # A cheap test is done sooner than a cluster could be told about it.
        executor = Executor() if self.executor.remote else self.executor
        return executor.map(_evaluate, self.test, self._paid(batches, floor))

    def p_values(self, batch: Batch, floor: float = 0.0) -> Floats:
        answers = self.answers(_pieces(batch, self.batch_size(batch.sets.shape[1])), floor)
        return np.concatenate([np.empty(0), *(p_values for _, p_values in answers)])

    def p_value(self, x: int, y: int, given: Sequence[int]) -> float:
        return float(self.p_values(Batch.of([(x, y, given)]))[0])

    def separates(self, x: int, y: int, given: Sequence[int]) -> bool:
        return self.p_value(x, y, given) > self.alpha

    def _paid(self, batches: Iterable[Batch], floor: float) -> Iterator[tuple[Batch, float]]:
        for batch in batches:
            self._spend(*batch.sets.shape)
            yield batch, floor

    def _spend(self, tests: int, size: int) -> None:
        stop_if_abandoned()
        self._spare_seconds -= tests * self.test.cost(size)
        if self.tests_run + tests > self._last_test and self._spare_seconds < 0:
            raise OutOfBudget("max_tests")
        if self.deadline is not None and time.monotonic() > self.deadline:
            raise OutOfBudget("time_limit")
        self.tests_run += tests
        self.task.advance(tests)

    def _recall(self, batch: Batch, cache: dict[_Key, float]) -> Floats:
        keys = [
            [(min(x, y), max(x, y), tuple(sorted(batch.given(row)))) for row in rows]
            for x, y, rows in batch.questions()
        ]
        if self.test.exact:
            return np.array([p for question in keys for p in self._until_separated(question)])
        new = list(dict.fromkeys(key for question in keys for key in question if key not in cache))
        size = min(self._piece(1), max(len(new) // MIN_COSTLY_PIECES, 1))
        pieces = self._paid(_pieces(Batch.of(new), size), 0.0)
        remaining = iter(new)
        for _, p_values in self.executor.map(_evaluate, self.test, pieces):
            cache.update((key, p) for p, key in zip(p_values.tolist(), remaining, strict=False))
        return np.array([cache[key] for question in keys for key in question])

    def _until_separated(self, keys: list[_Key]) -> Iterator[float]:
        assert self._cache is not None and isinstance(self.test, OneAtATime)
        separated = False
        for key in keys:
            if not separated and key not in self._cache:
                self._spend(1, len(key[2]))
                self._cache[key] = self.test.compute(*key)
            yield SKIPPED if separated else self._cache[key]
            separated = separated or self._cache[key] > self.alpha


def _pieces(batch: Batch, size: int) -> Iterator[Batch]:
    rows = len(batch.sets)
    return (batch.rows(start, min(start + size, rows)) for start in range(0, rows, size))


def _evaluate(test: IndependenceTest, work: tuple[Batch, float]) -> tuple[Batch, Floats]:
    return work[0], test.p_values(*work)
