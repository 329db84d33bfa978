"""Skewed columns that are bent views of their latents, such as times and concentrations.

Like skewed answers, they correlate most with columns that bend the same way, which passes for a
factor. But skew alone does not show a bend: linear columns with skewed noise are skewed too, and
only they can tell directions.
"""

import numpy as np

from latentia.latent.constraints.sample import SampledConditions
from latentia.latent.measurement.pure_clusters import related_columns
from latentia.runtime.arrays import Floats
from latentia.stats.linalg import standardised
from latentia.stats.ranks import normal_scores, rank_polynomials

# A lognormal column of this skew keeps 97% of its squared correlations.
_LEAST_SKEW = 0.5
_MOST_TESTED = 12
_LEAST_ROWS = 50


def bent_columns(conditions: SampledConditions) -> frozenset[int]:
    """The skewed columns, if relations are clearly straighter between their normal scores."""
    indicators = conditions.indicators
    if (values := indicators.values) is None:
        return frozenset()
    plain = np.flatnonzero(~indicators.is_ordinal)
    skew = np.abs(np.nanmean(values[:, plain] ** 3, axis=0))
    least = max(_LEAST_SKEW, 3 * np.sqrt(6 / indicators.sample.moments.rows))
    skewed = plain[np.argsort(-skew.round(9), kind="stable")[: (skew > least).sum()]].tolist()
    related = set(related_columns(conditions)) if skewed else set()
    if len(related) < 3 or not (tested := [c for c in skewed if c in related][:_MOST_TESTED]):
        return frozenset()
    scores = np.array(values)
    scores[:, skewed] = standardised(np.transpose([normal_scores(values[:, c]) for c in skewed]))
    filled = np.nan_to_num(scores)
    as_read = ranked = 0.0
    for column in tested:
        closeness = np.abs(filled.T @ filled[:, column]).round(6)
        closeness[column] = np.inf
        three = np.argsort(-closeness, kind="stable")[:3]
        rows = ~np.isnan(values[:, three]).any(axis=1)
        if rows.sum() >= _LEAST_ROWS:
            as_read += _dependence(values[rows][:, three])
            ranked += _dependence(scores[rows][:, three])
    return frozenset(skewed if as_read > 2 * ranked else ())


def _dependence(three: Floats) -> float:
    """Among three linear children of one cause, what one leaves of another, with the third as
    the instrument, is independent of the third. This is the mean chi-square of its dependence."""
    three, total = standardised(three), 0.0
    for turn in range(3):
        x, y, z = np.roll(three, turn, axis=1).T
        residual = x * (y @ z) - y * (x @ z)
        one, other = (standardised(rank_polynomials(column)) for column in (residual, z))
        total += np.square(one.T @ other).mean() / len(z)
    return total / 3
