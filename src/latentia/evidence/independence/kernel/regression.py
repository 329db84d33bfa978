"""Kernel features regressed on those of the given columns.

Workers are threads, and each NumPy call takes the GIL to start and to end. So the work is done in
few large calls, and long products use `np.dot`: `@` keeps the GIL where its result is small.
"""

import math
from collections.abc import Sequence

import numpy as np

from latentia.evidence.independence.kernel import hsic
from latentia.runtime.arrays import Floats
from latentia.runtime.executor import stop_if_abandoned

RIDGE = 1e-2
# The ridge grows until the regression takes no more than this share of the degrees of freedom.
MAX_FITTED_SHARE = 0.6
# A column of which the given ones leave less than this share is taken to be fixed by them.
MIN_RESIDUAL_SHARE = 1e-6
# Features of one number, fine enough to follow any smooth curve of it.
CURVE_WIDTH = 0.5
CURVE_FREQUENCIES = 6


def curves(points: Floats) -> Floats:
    """Such features for each row of standardised numbers."""
    return hsic.waves(points, CURVE_WIDTH, CURVE_FREQUENCIES).reshape(-1, points.shape[1])


def residuals(
    x: hsic.Embedding, y: hsic.Embedding, blocks: Sequence[Floats]
) -> tuple[Floats, Floats, float]:
    """What the regressors in `blocks` leave of x and y, and the factor for their null law.

    Whatever the fit misses in both looks like dependence. Often the given columns act through one
    number, the expected x, so we fit again with curves of each side's fitted values.

    The factor is NaN if nothing is left of x or of y.
    """
    sides, split = np.concatenate([x.matrix, y.matrix]), len(x.matrix)
    count, rows = sum(map(len, blocks)), sides.shape[1]
    regressors = np.empty((count + 4 * CURVE_FREQUENCIES, rows))
    own, added = regressors[:count], regressors[count:]
    np.concatenate(blocks, out=own)
    own -= own.mean(axis=1, keepdims=True)
    gram, cross = np.empty((len(regressors),) * 2), np.empty((len(sides), len(regressors)))
    gram[:count, :count], cross[:, :count] = np.dot(own, own.T), np.dot(sides, own.T)
    slopes = _Ridge(gram[:count, :count], rows).slopes(cross[:, :count])
    indices = [
        _index(side, gram[:count, :count] / rows) for side in (slopes[:split], slopes[split:])
    ]
    added[:] = curves(np.dot(indices, own))
    gram[count:], cross[:, count:] = np.dot(added, regressors.T), np.dot(sides, added.T)
    ridge = _Ridge(gram, rows)
    sides -= np.dot(ridge.slopes(cross), regressors)
    left = np.einsum("ki,ki->k", sides, sides) / rows
    share = min(left[:split].sum() / x.sums[0], left[split:].sum() / y.sums[0])
    inflation = ridge.inflation(regressors) if share > MIN_RESIDUAL_SHARE else math.nan
    return sides[:split], sides[split:], inflation


def _index(slopes: Floats, covariance: Floats) -> Floats:
    """The regressors' weights in the fitted values' leading component, at variance 1."""
    variances, directions = np.linalg.eigh(slopes @ covariance @ slopes.T)
    scale = variances[-1] ** -0.5 if variances[-1] > 0 else 0.0
    return scale * directions[:, -1] @ slopes


class _Ridge:
    """Ridge regression on centred features, from the lower triangle of their products."""

    ROWS_AT_ONCE = 10_000

    def __init__(self, gram: Floats, rows: int) -> None:
        stop_if_abandoned()
        spectrum, directions = np.linalg.eigh(gram, UPLO="L")
        spectrum, ridge = np.maximum(spectrum, 0), RIDGE
        while (spectrum / (spectrum + ridge)).sum() > MAX_FITTED_SHARE * rows:
            ridge *= 1.5
        self._whitener = (directions / np.sqrt(spectrum + ridge)).T
        # The share of each direction that stays in the residuals.
        self._left = ridge / (spectrum + ridge)

    def slopes(self, cross: Floats) -> Floats:
        return cross @ self._whitener.T @ self._whitener

    def inflation(self, regressors: Floats) -> float:
        """The variance of a sum of products of residuals, over the sum of its terms' variances.

        Residuals are correlated across rows; ignoring that rejects too often in short tables.
        """
        rows, apart = regressors.shape[1], 0.0
        weights = np.sqrt(1 + self._left)[:, None] * self._whitener
        for start in range(0, rows, self.ROWS_AT_ONCE):
            basis = weights @ regressors[:, start : start + self.ROWS_AT_ONCE]
            kept = 1 - 1 / rows - np.einsum("ki,ki->i", basis, basis)
            apart += kept @ kept
        return (rows - 1 - (1 - self._left**4).sum()) / apart
