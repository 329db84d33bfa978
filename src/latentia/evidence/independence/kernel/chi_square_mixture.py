"""Tail probabilities of Σ λ χ²₁, the null law of the kernel tests, from its power sums Σ λʳ."""

import math

import numpy as np
from scipy.special import chdtrc

from latentia.runtime.arrays import Floats


def power_sums(matrix: Floats) -> Floats:
    """Σ λ, Σ λ² and Σ λ³ over the eigenvalues of a symmetric matrix, without finding them."""
    return np.array([matrix.trace(), np.vdot(matrix, matrix), np.vdot(matrix @ matrix, matrix)])


def three_moment_p(statistic: float, c1: float, c2: float, c3: float) -> float:
    """The p-value under the shifted chi-square that has the law's first three moments.

    This is the Hall-Buckley-Eagleson approximation. It is NaN if all weights are zero.
    """
    if not (c2 > 0 and c3 > 0):
        return math.nan
    freedom = (c2 / c3 ** (2 / 3)) ** 3
    return float(chdtrc(freedom, max(0.0, freedom + (statistic - c1) * math.sqrt(freedom / c2))))
