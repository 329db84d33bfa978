"""The kernel conditional independence test (KCI; Zhang, Peters, Janzing and Schölkopf 2011).

Features of x and of y are regressed on the given columns z, and the test asks whether the
residuals covary in any region of z. The paper puts z into the kernel of x; since a product kernel's
z factor passes through the regression, we apply it afterwards. That tests the same hypothesis, and
is symmetric in x and y. Each Gram matrix is replaced by a pivoted Cholesky factor.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from latentia.evidence.independence.kernel import hsic
from latentia.evidence.independence.kernel.base import Given, KernelTest
from latentia.evidence.independence.kernel.chi_square_mixture import power_sums, three_moment_p
from latentia.evidence.independence.kernel.regression import residuals
from latentia.runtime.arrays import Floats
from latentia.runtime.executor import stop_if_abandoned
from latentia.stats.linalg import standardised

# Widths in standard deviations: of the tested columns' kernels, and, to be multiplied by the root
# of the number of given columns, of the regression's kernel and of the regions.
WIDTH = 1.0
REGRESSION_WIDTH = 0.8
REGION_WIDTH = 1.5
# A factor is complete once no entry of the Gram matrix is off by more than this.
TOLERANCE = 1e-6
MAX_RANK = 800


class KCI(KernelTest):
    """Finds any kind of conditional dependence. It draws no random numbers."""

    name = "kci"
    # The null law takes two matrices of rows × rows, here 100 MB each, and a product of them.
    max_rows = 5_000
    way_on = 'Use test="rcot", whose cost is linear in the rows.'
    # Halves the time of that product, and moves p-values by less than 1e-5.
    _precision: type = np.float32

    def cost(self, size: int) -> float:
        return 5e-3 + 3e-8 * self.rows**2 + 1e-11 * self.rows**3

    def _factor(self, points: Floats) -> Floats:
        return pivoted_cholesky(points)

    def _features(self, points: Floats, column: int) -> Floats:
        return self._factor(points / WIDTH)

    def _conditional(
        self, x: hsic.Embedding, y: hsic.Embedding, z: list[Given], given: tuple[int, ...]
    ) -> float:
        points = np.concatenate([column.points for column in z]) / math.sqrt(len(z))
        x_left, y_left, inflation = residuals(x, y, [self._factor(points / REGRESSION_WIDTH)])
        weights = hsic.gram((points / REGION_WIDTH).astype(self._precision))
        for side in (x_left, y_left):
            # Of unit size, so that no power of the weights leaves the range of single precision.
            scaled = (side / np.sqrt(np.square(side).sum(axis=0).mean())).astype(self._precision)
            weights *= scaled.T @ scaled
        statistic, mean = weights.sum(dtype=np.float64), weights.trace(dtype=np.float64)
        # Given the residuals' sizes, the diagonal adds to the statistic but not to its spread.
        np.fill_diagonal(weights, 0)
        stop_if_abandoned()
        _, squares, cubes = power_sums(weights).tolist()
        return three_moment_p(statistic / inflation, mean, squares, cubes)


def marginal_kci(x: ArrayLike, y: ArrayLike) -> float:
    """The p-value for two arrays without gaps; NaN if either is constant.

    With nothing given, KCI is HSIC. This is `hsic.exact_hsic` in time linear in the rows.
    """
    sides = [standardised(values)[None] / hsic.WIDTH for values in (x, y)]
    return hsic.p_value(*(hsic.embed_features(pivoted_cholesky(side)) for side in sides))


def pivoted_cholesky(points: Floats) -> Floats:
    """Features, one a row, whose products are the Gram matrix to within TOLERANCE or MAX_RANK."""
    rows = points.shape[1]
    halved_norms = np.square(points).sum(axis=0) / 2
    factor, errors = np.empty((min(rows, MAX_RANK), rows)), np.ones(rows)
    for rank, feature in enumerate(factor):
        # The first of the rows that are about worst, so that rounding does not choose.
        worst = errors.max()
        if worst < TOLERANCE:
            return factor[:rank]
        pivot = np.argmax(errors > 0.99 * worst)
        np.exp(points[:, pivot] @ points - halved_norms - halved_norms[pivot], out=feature)
        feature -= factor[:rank, pivot] @ factor[:rank]
        feature /= math.sqrt(errors[pivot])
        errors -= np.square(feature)
    return factor
