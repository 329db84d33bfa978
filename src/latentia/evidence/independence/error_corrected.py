"""Tests that involve a factor, which is known only through its items.

Its column has the right covariances, but they vary more than those of a measured column would. Let
the residuals of the two ends hold errors of measurement with variances e and f and covariance g,
each relative to the true residuals. Then the variance of their partial correlation is larger by
the factor (1 + e)(1 + f) + c g², and the statistic is divided by that.
"""

from copy import copy
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.special import chdtrc, chdtri

from latentia.evidence.independence.batch import Batch, IndependenceTest
from latentia.evidence.independence.fisher_z import TOLERANCE
from latentia.evidence.sample import Sample
from latentia.runtime.arrays import Floats

# The c above is 1 for known errors, and 2 / (k - 1) more for those estimated from k equal items.
# Unequal ones tell less, so this is the value for two.
_SHARED_ERROR = 3.0


class ErrorCorrected(IndependenceTest):
    """`inner`, for a sample some of whose columns have `errors`."""

    def __init__(self, inner: IndependenceTest, sample: Sample) -> None:
        self.names, self.max_order, self._inner = inner.names, inner.max_order, inner
        moments, errors = sample.moments, sample.rows_as_read.errors
        starts = moments.starts.tolist()
        self._columns = [list(range(a, b)) for a, b in pairwise(starts)]
        self._correlation = moments.correlation + TOLERANCE * np.eye(starts[-1])
        self._errors = np.zeros(self._correlation.shape)
        factors = {node: name for node, name in enumerate(self.names) if name in errors}
        at = [starts[node] for node in factors]
        block = [[errors[a][b] for b in factors.values()] for a in factors.values()]
        self._errors[np.ix_(at, at)] = np.reshape(block, (len(at), len(at)))
        self._factors = frozenset(factors)

    def cost(self, size: int) -> float:
        return self._inner.cost(size) + 5e-5

    @property
    def unchecked(self) -> IndependenceTest:
        twin = copy(self)
        twin._inner = self._inner.unchecked
        return twin

    def prone_to_coincidence(self, pairs: np.ndarray) -> np.ndarray:
        return self._inner.prone_to_coincidence(pairs)

    def p_values(self, batch: Batch, floor: float = 0.0) -> Floats:
        p_values = self._inner.p_values(replace(batch, largest_only=False))
        for x, y, rows in batch.questions():
            freedom = self._freedom(x, y)
            for row in rows:
                if p_values[row] > 0 and (inflation := self._inflation(x, y, batch.given(row))) > 1:
                    p_values[row] = chdtrc(freedom, chdtri(freedom, p_values[row]) / inflation)
        return p_values

    def overstatement(self, x: int, y: int, given: tuple[int, ...], p_value: float) -> float:
        freedom = self._freedom(x, y)
        statistic = float(chdtri(freedom, max(p_value, 1e-300)))
        excess = statistic * (self._inflation(x, y, given) - 1)
        return excess + self._inner.overstatement(x, y, given, chdtrc(freedom, statistic + excess))

    def _freedom(self, x: int, y: int) -> int:
        return len(self._columns[x]) * len(self._columns[y])

    def _inflation(self, x: int, y: int, given: tuple[int, ...]) -> float:
        """For an end with levels, the mean over its contrasts."""
        if self._factors.isdisjoint((x, y, *given)):
            return 1.0
        at = np.array([column for node in (x, y, *given) for column in self._columns[node]])
        first, ends = len(self._columns[x]), len(self._columns[x]) + len(self._columns[y])
        true, errors = self._correlation[at[:, None], at], self._errors[at[:, None], at]
        left = np.eye(len(at), ends)
        left[ends:] = -np.linalg.solve(true[ends:, ends:], true[ends:, :ends])
        true = left.T @ true @ left
        true[:first, first:] = true[first:, :first] = 0
        shares = np.linalg.solve(true, left.T @ errors @ left)
        own = shares.diagonal()
        shared = np.vdot(shares[:first, first:], shares[first:, :first].T) / self._freedom(x, y)
        return float((1 + own[:first].mean()) * (1 + own[first:].mean()) + _SHARED_ERROR * shared)
