"""The randomised conditional correlation test (RCoT; Strobl, Zhang and Visweswaran 2019).

A few Fourier features of x and of y are regressed on many random ones of the given columns, and
the test asks whether the residuals covary. Its cost is nearly linear in the rows. Unlike KCI it
misses a dependence whose sign changes with the given columns so as to cancel out.
"""

import math

import numpy as np

from latentia.evidence.independence.kernel import hsic
from latentia.evidence.independence.kernel.base import Given, KernelTest
from latentia.evidence.independence.kernel.chi_square_mixture import power_sums, three_moment_p
from latentia.evidence.independence.kernel.regression import residuals
from latentia.runtime.arrays import Floats

# Of a tested column. More levels than this are mixed at random into so many features.
WIDTH = 1.0
FREQUENCIES = 3
MAX_LEVEL_FEATURES = 10
# In standard deviations, to be multiplied by the root of the number of given columns.
REGRESSION_WIDTH = 0.8
# Random frequencies for each given column, in a table of up to 2,000 rows, and at most in all.
FREQUENCIES_PER_GIVEN = 15
MAX_FREQUENCIES = 120


class RCoT(KernelTest):
    """Finds most kinds of conditional dependence. P-values vary a little with the seed."""

    name = "rcot"
    # Two copies of a few hundred features for each row then take some gigabytes.
    max_rows = 1_000_000
    way_on = 'Use a random sample of the rows, or test="auto".'

    def cost(self, size: int) -> float:
        return 2e-3 + 5e-6 * self.rows

    def _features(self, points: Floats, column: int) -> Floats:
        if len(points) == 1:
            return hsic.fourier_features(points[0], WIDTH, FREQUENCIES)
        if len(points) <= MAX_LEVEL_FEATURES:
            return points
        random = np.random.default_rng([self.seed, column])
        return random.normal(size=(MAX_LEVEL_FEATURES, len(points))) @ points

    def _conditional(
        self, x: hsic.Embedding, y: hsic.Embedding, z: list[Given], given: tuple[int, ...]
    ) -> float:
        x_left, y_left, inflation = residuals(x, y, self._regressors(z, given))
        products = (x_left[:, None] * y_left).reshape(-1, x_left.shape[1])
        statistic = np.square(np.dot(x_left, y_left.T)).sum()
        mean, squares, cubes = power_sums(covariance := np.dot(products, products.T))
        # Given the residuals' sizes, a row's product with itself adds nothing to the spread.
        own = np.einsum("ki,ki->i", products, products)
        squares -= own @ own
        cubes -= (3 * np.einsum("ki,ki->i", covariance @ products, products) - 2 * own**2) @ own
        return three_moment_p(statistic / inflation, mean, squares, cubes)

    def _regressors(self, z: list[Given], given: tuple[int, ...]) -> list[Floats]:
        """Random features of the given columns together, and each column's own."""
        points = np.concatenate([column.points for column in z])
        # A longer table notices a finer misfit.
        growth = max(1.0, points.shape[1] / 2_000) ** 0.25
        count = min(int(FREQUENCIES_PER_GIVEN * len(z) * growth), MAX_FREQUENCIES)
        frequencies = np.random.default_rng([self.seed, *given]).normal(size=(count, len(points)))
        frequencies /= REGRESSION_WIDTH * math.sqrt(len(z))
        angles = np.dot(frequencies, points).astype(np.float32)
        waves = np.cos(angles), np.sin(angles, out=angles)
        for wave in waves:
            wave /= math.sqrt(count)
        return [*waves, *(column.curves for column in z), points]
