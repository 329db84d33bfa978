"""What KCI and RCoT share: columns as points, and kernel features regressed on the given ones."""

import math
from abc import abstractmethod
from collections.abc import Iterator

import numpy as np

from latentia.data.canonical_order import canonical_rows
from latentia.data.table import Table
from latentia.evidence.independence.batch import OneAtATime
from latentia.evidence.independence.kernel import hsic
from latentia.evidence.independence.kernel.chi_square_mixture import power_sums
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import LimitError
from latentia.runtime.executor import stop_if_abandoned
from latentia.stats.linalg import standardised
from latentia.stats.ranks import normal_scores

MIN_ROWS = 10
ROWS_PER_GIVEN = 10
RIDGE = 1e-2
# The ridge grows until the regression takes no more than this share of the degrees of freedom.
MAX_FITTED_SHARE = 0.6
# A column of which the given ones leave less than this share is taken to be fixed by them.
MIN_RESIDUAL_SHARE = 1e-6


class KernelTest(OneAtATime):
    """A test of any kind of dependence, on the rows in which all of its columns are filled.

    Numbers and ordered levels enter as normal scores, so outliers and increasing transformations
    have no effect. Unordered levels are all equally far apart.
    """

    max_rows: int
    # What to do with a longer table.
    way_on: str

    def __init__(self, table: Table, seed: int = 0) -> None:
        if table.rows > self.max_rows:
            raise LimitError(
                f"The {self.name} test takes at most {self.max_rows:,} rows, "
                f"but there are {table.rows:,}. {self.way_on}"
            )
        self.max_order = max(0, (table.rows - MIN_ROWS) // ROWS_PER_GIVEN)
        self.names, self.rows, self.seed = table.names, table.rows, seed
        self._nominal = [kind == "categorical" for kind in table.types]
        # In this order pivots, signs and the numbering of levels follow from the data alone.
        self._columns = table.values[canonical_rows(table)].T.copy()
        for column, nominal in zip(self._columns, self._nominal, strict=True):
            if not nominal:
                column[:] = normal_scores(column)
        if table.missing.any():
            self.notes = ("Each test uses the rows in which all of its columns are filled.",)

    @abstractmethod
    def _features(self, points: Floats, column: int) -> Floats:
        """Kernel features of a tested column, one a row."""

    @abstractmethod
    def _conditional(self, x: Floats, y: Floats, z: list[Floats], given: tuple[int, ...]) -> float:
        """The p-value from the features of x and y, and the points of given columns that vary."""

    def compute(self, x: int, y: int, given: tuple[int, ...]) -> float:
        columns = self._columns[[x, y, *given]]
        columns = columns[:, ~np.isnan(columns).any(axis=0)]
        if columns.shape[1] < MIN_ROWS + ROWS_PER_GIVEN * len(given):
            return math.nan
        first, second, *rest = self._points(columns, (x, y, *given))
        if not (len(first) and len(second)):
            return math.nan
        sides = self._features(first, x), self._features(second, y)
        if varying := [points for points in rest if len(points)]:
            return self._conditional(*sides, varying, given)
        return marginal_p_value(*sides)

    def _points(self, columns: Floats, positions: tuple[int, ...]) -> Iterator[Floats]:
        """Each column's coordinates, one a row; a constant column has none."""
        for column, position in zip(columns, positions, strict=True):
            if column.min() == column.max():
                yield np.empty((0, len(column)))
            elif self._nominal[position]:
                firsts = np.sort(np.unique(column, return_index=True)[1])
                yield math.sqrt(2) * (column == column[firsts, None])
            else:
                scores = standardised(column)
                yield scores[None] * np.sign(scores[np.argmax(np.abs(scores) > 0.5)])


def _centred(features: Floats) -> Floats:
    return features - features.mean(axis=1, keepdims=True)


def marginal_p_value(x: Floats, y: Floats) -> float:
    """HSIC between two sets of features, one a row."""
    sides = [
        hsic.Embedding(side, power_sums(side @ side.T / side.shape[1]), exact=False)
        for side in map(_centred, (x, y))
    ]
    return hsic.p_value(*sides)


def index_features(values: Floats) -> Floats:
    """Features of one number, fine enough to follow any smooth curve of it."""
    return hsic.fourier_features(values, width=0.5, count=6)


def residuals(x: Floats, y: Floats, regressors: Floats) -> tuple[Floats, Floats, float]:
    """What the regressors leave of the features x and y, and the factor for their null law.

    Whatever the fit misses in both looks like dependence. Often the given columns act through one
    number, the expected x, so we fit again with curves of each side's fitted values.

    The factor is NaN if nothing is left of x or of y.
    """
    x, y = _centred(x), _centred(y)
    first = _Ridge(regressors)
    curves = [index_features(_leading_component(first.fitted(side))) for side in (x, y)]
    second = _Ridge(np.concatenate([regressors, *curves]))
    x_left, y_left = x - second.fitted(x), y - second.fitted(y)
    shares = np.vdot(x_left, x_left) / np.vdot(x, x), np.vdot(y_left, y_left) / np.vdot(y, y)
    return x_left, y_left, second.inflation() if min(shares) > MIN_RESIDUAL_SHARE else math.nan


def _leading_component(features: Floats) -> Floats:
    return np.linalg.eigh(features @ features.T)[1][:, -1] @ features


class _Ridge:
    """Ridge regression on these features, one a row. It centres them in place."""

    ROWS_AT_ONCE = 10_000

    def __init__(self, regressors: Floats) -> None:
        stop_if_abandoned()
        regressors -= regressors.mean(axis=1, keepdims=True)
        spectrum, directions = np.linalg.eigh(regressors @ regressors.T)
        spectrum, ridge = np.maximum(spectrum, 0), RIDGE
        while (spectrum / (spectrum + ridge)).sum() > MAX_FITTED_SHARE * regressors.shape[1]:
            ridge *= 1.5
        self._regressors = regressors
        self._whitener = (directions / np.sqrt(spectrum + ridge)).T
        # The share of each direction that stays in the residuals.
        self._left = ridge / (spectrum + ridge)

    def fitted(self, features: Floats) -> Floats:
        return features @ self._regressors.T @ self._whitener.T @ self._whitener @ self._regressors

    def inflation(self) -> float:
        """The variance of a sum of products of residuals, over the sum of its terms' variances.

        Residuals are correlated across rows; ignoring that rejects too often in short tables.
        """
        rows, apart = self._regressors.shape[1], 0.0
        for start in range(0, rows, self.ROWS_AT_ONCE):
            basis = self._whitener @ self._regressors[:, start : start + self.ROWS_AT_ONCE]
            apart += np.square(1 - 1 / rows - (1 + self._left) @ np.square(basis)).sum()
        return (rows - 1 - (1 - self._left**4).sum()) / apart
