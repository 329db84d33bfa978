"""Whether skewed columns are better read by their ranks.

Skew alone does not say. Linear relations with skewed noise are linear as they stand and bent by
ranks; monotone transforms of Gaussian variables are the other way round. So both are tried.
"""

import numpy as np
from numpy.typing import NDArray

from latentia.data.table import Table
from latentia.runtime.arrays import Floats
from latentia.runtime.compiled import compiled
from latentia.stats.linalg import standardised
from latentia.stats.ranks import CURVE_TERMS, normal_scores, rank_polynomials

MILD_SKEW, STRONG_SKEW = 0.3, 1.0
HEAVY_KURTOSIS = 7.0
MAX_PAIRS = 16


def prefers_ranks(table: Table) -> bool:
    continuous = np.flatnonzero([not levels for levels in table.levels])
    if not len(continuous):
        return False
    # Names break ties, such as that of a column and its logarithm.
    continuous = continuous[np.argsort(np.array(table.names)[continuous])]
    excess = _departure_from_normal(table.values)[continuous]
    if not (excess > 1).any():
        return False
    # Filled in place, since a wide table leaves room for few copies.
    scores = np.empty((len(continuous), table.rows))
    for at, v in enumerate(continuous):
        scores[at] = np.nan_to_num(normal_scores(table.values[:, v]))
    misfit_of_values = misfit_of_scores = 0.0
    for v in np.argsort(-excess)[: min(MAX_PAIRS, int((excess > 1).sum()))]:
        strength = np.abs(scores @ scores[v])
        strength[v] = 0
        pair = table.values[:, continuous[[v, strength.argmax()]]]
        pair = pair[~np.isnan(pair).any(axis=1)]
        if strength.max() > 3 * np.sqrt(table.rows) and len(pair) > 5 * CURVE_TERMS:
            misfit_of_values += _misfit(*standardised(pair).T)
            misfit_of_scores += _misfit(*map(normal_scores, pair.T))
    # Ranks also tame outliers, so they win unless the values are a clearly better fit.
    return misfit_of_values >= 0.8 * misfit_of_scores


def _departure_from_normal(values: Floats) -> Floats:
    """Each column's skew or kurtosis as a multiple of its threshold, whichever is larger."""
    count, skew, kurtosis = _shape(values)
    # In a small table, normal columns reach the plain thresholds by chance.
    return np.maximum(
        np.abs(skew) / np.maximum(STRONG_SKEW, 4 * np.sqrt(6 / count)),
        kurtosis / np.maximum(HEAVY_KURTOSIS, 3 + 8 * np.sqrt(24 / count)),
    )


def irregular_columns(table: Table) -> NDArray[np.bool_]:
    """The columns that are discrete, or whose skew or kurtosis is clearly not a normal one's."""
    count, skew, kurtosis = _shape(table.values)
    skewed = np.abs(skew) > np.maximum(MILD_SKEW, 4 * np.sqrt(6 / count))
    peaked = np.abs(kurtosis - 3) > np.maximum(2 * MILD_SKEW, 6 * np.sqrt(24 / count))
    return skewed | peaked | [bool(levels) for levels in table.levels]


def kurtoses(table: Table) -> Floats:
    """For a discrete column, that of the indicator of its rarest level."""
    count, _, kurtosis = _shape(table.values)
    for j in np.flatnonzero([len(levels) for levels in table.levels]):
        sizes = np.bincount(table.values[~np.isnan(table.values[:, j]), j].astype(np.intp))
        share = min(sizes[sizes > 0].min(initial=table.rows) / count[j], 0.5)
        kurtosis[j] = 1 / (share * (1 - share)) - 3
    return kurtosis


def _shape(values: Floats) -> tuple[Floats, Floats, Floats]:
    """The number of filled cells, the skew and the kurtosis of each column."""
    by_column = not values.flags.c_contiguous
    count, *sums = _power_sums(np.ascontiguousarray(values.T if by_column else values), by_column)
    with np.errstate(all="ignore"):
        mean, second, third, fourth = sums / count
        variance = second - mean**2
        skew = (third - 3 * mean * second + 2 * mean**3) / variance**1.5
        kurtosis = (fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4) / variance**2
    return np.maximum(count, 1), np.nan_to_num(skew), np.nan_to_num(kurtosis, nan=3.0)


@compiled
def _power_sums(values: Floats, by_column: bool) -> Floats:
    """The sums of powers 0 to 4 of each column, measured from its first filled cell."""
    rows, columns = values.shape[::-1] if by_column else values.shape
    origins = np.zeros(columns)
    for column in range(columns):
        for row in range(rows):
            origins[column] = values[column, row] if by_column else values[row, column]
            if not np.isnan(origins[column]):
                break
    sums = np.zeros((5, columns))
    # Both loops walk memory in order, so that they vectorise.
    if by_column:
        for column in range(columns):
            count = first = second = third = fourth = 0.0
            for row in range(rows):
                x = values[column, row] - origins[column]
                count += x == x
                x = x if x == x else 0.0
                first, second = first + x, second + x * x
                third, fourth = third + x * x * x, fourth + x * x * x * x
            sums[0, column], sums[1, column], sums[2, column] = count, first, second
            sums[3, column], sums[4, column] = third, fourth
        return sums
    for row in range(rows):
        for column in range(columns):
            x = values[row, column] - origins[column]
            sums[0, column] += x == x
            x = x if x == x else 0.0
            sums[1, column] += x
            sums[2, column] += x * x
            sums[3, column] += x * x * x
            sums[4, column] += x * x * x * x
    return sums


def _misfit(a: Floats, b: Floats) -> float:
    """How much a straight line's residuals depend on its regressor, in the better direction."""

    def dependence(cause: Floats, effect: Floats) -> float:
        residuals = effect - cause * float(cause @ effect) / max(float(cause @ cause), 1e-12)
        one, other = (standardised(rank_polynomials(column)) for column in (cause, residuals))
        return float(np.sum((one.T @ other / len(cause)) ** 2))

    return min(dependence(a, b), dependence(b, a))
