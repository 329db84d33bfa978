"""Columns by their ranks."""

import numpy as np

from latentia.runtime.arrays import Floats

CURVE_TERMS = 4
# The correlation of a column with its normal scores; 0.977 for a uniform one.
_NEARLY_NORMAL = 0.96


def rank_polynomials(column: Floats) -> Floats:
    """CURVE_TERMS columns: smooth, bounded and nearly uncorrelated functions of the ranks."""
    return quantile_polynomials(quantiles(column))


def quantile_polynomials(shares: Floats) -> Floats:
    terms = np.polynomial.legendre.legvander(2 * shares - 1, CURVE_TERMS)
    return np.asarray(terms[:, 1:], np.float64)


def quantiles(column: Floats) -> Floats:
    """Mid-ranks over (n + 1), among the filled cells."""
    filled = ~np.isnan(column)
    _, inverse, counts = np.unique(column[filled], return_inverse=True, return_counts=True)
    result = np.full(len(column), np.nan)
    result[filled] = (np.cumsum(counts) - (counts - 1) / 2)[inverse] / (len(inverse) + 1)
    return result


def normal_scores(column: Floats) -> Floats:
    """The standard normal values that have the column's ranks."""
    from scipy.special import ndtri

    return ndtri(quantiles(column))


def scores_if_skewed(values: Floats) -> Floats | None:
    """The normal scores of a column that is far from normal."""
    scores = normal_scores(values)
    return scores if np.ptp(values) and np.corrcoef(values, scores)[0, 1] < _NEARLY_NORMAL else None
