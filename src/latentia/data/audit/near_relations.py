"""Totals that are their parts' sum but for a little noise.

Such a total is sound in itself. It does harm where the rows cannot tell whether another column
follows the total or its parts, for then each makes the other look unrelated to that column.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from latentia.runtime.arrays import Floats

# The share of a total's variance that its parts may leave. At 2,000 rows, PC loses edges below 4%.
NEAR_RELATION = 0.025
MAX_PARTS = 12
# Squared z statistics: too small for a test at 0.001 to see, and far too large to be chance.
_UNSEEN, _PLAIN = 11.0, 100.0


def harmful_near_relations(
    correlation: Floats, precision: Floats, single: NDArray[np.bool_], rows: int
) -> Iterator[NDArray[np.intp]]:
    """Groups of columns. `single` marks whole variables."""
    freedom = rows - len(precision)
    if freedom < rows / 2:
        return
    for total in np.flatnonzero(single & (precision.diagonal() > 1 / NEAR_RELATION)).tolist():
        parts = _parts(correlation, precision, total)
        if len(parts) > 1 and _confusable(precision, total, parts, freedom):
            yield np.array([*parts, total])


def _parts(correlation: Floats, precision: Floats, total: int) -> list[int]:
    """The fewest columns that explain the total nearly as well as all do; none if no few do."""
    strengths = np.square(precision[total]) / precision.diagonal()
    strengths[total] = 0
    ranked = np.argsort(-strengths, kind="stable")[: min(MAX_PARTS, len(strengths) - 1)]
    columns = [*ranked, total]
    explained = np.square(np.linalg.cholesky(correlation[np.ix_(columns, columns)])[-1, :-1])
    enough = 1 - explained.cumsum() < min(2 / precision[total, total], NEAR_RELATION)
    return ranked[: enough.argmax() + 1].tolist() if enough.any() else []


def _confusable(precision: Floats, total: int, parts: list[int], freedom: int) -> bool:
    """Whether some column plainly depends on the group, yet on no member given a few others."""
    group = [*parts, total]
    others = np.setdiff1d(np.arange(len(precision)), group).tolist()
    within, cross = precision[np.ix_(group, group)], precision[np.ix_(others, group)]
    own = precision.diagonal()[others]
    each_given_all = np.square(cross) / own[:, None] / within.diagonal() * freedom
    inverse = np.linalg.inv(within)
    shared = cross @ inverse
    explained = (shared * cross).sum(axis=1) / own
    related = explained / (1 - explained) * freedom > _PLAIN
    related &= each_given_all[:, -1] < _UNSEEN
    for at in np.flatnonzero(related):
        if (each_given_all[at] < _UNSEEN).all():
            return True
        members = [*group, others[at]]
        covariance = np.linalg.inv(precision[np.ix_(members, members)])
        left = covariance - np.outer(covariance[-2], covariance[-2]) / covariance[-2, -2]
        each_given_total = np.square(left[-1, :-2]) / left.diagonal()[:-2] / left[-1, -1]
        by_total = 1 - left[-1, -1] / covariance[-1, -1]
        if (each_given_total * freedom < _UNSEEN).all() and by_total * freedom > _PLAIN:
            return True
    return False
