"""Covariates as regressors: straight terms, spline bends and interactions.

Each block is fixed up to a rotation by the data alone, so a ridge fit on it does not depend on
units, signs or the labels of levels.
"""

from collections.abc import Sequence
from itertools import combinations
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from latentia.data.design import normal_scores
from latentia.runtime.arrays import Floats

# The outer knots lie near the 0.5% and 99.5% quantiles; beyond them a spline is straight.
_OUTER_KNOT = 2.6
_RANK_TOLERANCE = 1e-10
_LARGEST_FACTOR = 4.0
# The correlation of a column with its normal scores; 0.977 for a uniform one.
_NEARLY_NORMAL = 0.96


def joined(blocks: Sequence[Floats], rows: int) -> Floats:
    return np.concatenate([np.empty((rows, 0)), *blocks], axis=1)


def centred(values: Floats) -> Floats:
    return values - values.mean(axis=0)


def whitener(block: Floats) -> Floats:
    """The matrix that turns `block` into orthonormal columns, less the redundant ones."""
    values, vectors = np.linalg.eigh(block.T @ block)
    kept = values > _RANK_TOLERANCE * values.max(initial=0.0)
    return vectors[:, kept] / np.sqrt(values[kept])


def level_terms(codes: NDArray[np.intp] | Floats) -> Floats:
    """Centred contrasts under which all levels that occur are equally far apart."""
    levels, at = np.unique(codes, return_inverse=True)
    contrasts = np.linalg.qr(np.ones((len(levels), 1)), "complete").Q[:, 1:]
    return centred(contrasts[at])


class Bends:
    """The part of a natural cubic spline in `values` that a straight line cannot give."""

    def __init__(self, values: Floats) -> None:
        count = int(np.clip(np.log2(len(values) / 10), 3, 8))
        shares = map(NormalDist().cdf, np.linspace(-_OUTER_KNOT, _OUTER_KNOT, count))
        self._knots = np.unique(np.quantile(values, list(shares)).round(9))
        raw, line = self._raw(values), self._line(values)
        self._straight = np.linalg.lstsq(line, raw, rcond=None)[0]
        left = raw - line @ self._straight
        curved = np.square(left).sum() > _RANK_TOLERANCE * np.square(raw).sum()
        self._whitener = whitener(left)[:, : None if curved else 0] * np.sqrt(len(values))
        self.terms = left @ self._whitener

    def at(self, values: Floats) -> Floats:
        return (self._raw(values) - self._line(values) @ self._straight) @ self._whitener

    @staticmethod
    def _line(values: Floats) -> Floats:
        return np.stack([np.ones_like(values), values], axis=1)

    def _raw(self, values: Floats) -> Floats:
        past = np.maximum(values[:, None] - self._knots, 0)
        cubes = past * past * past
        steps = (cubes[:, :-1] - cubes[:, -1:]) / (self._knots[-1] - self._knots[:-1])
        return steps[:, :-1] - steps[:, -1:]


def scores_if_skewed(values: Floats) -> Floats | None:
    """The normal scores of a column that is far from normal."""
    scores = normal_scores(values)
    return scores if np.ptp(values) and np.corrcoef(values, scores)[0, 1] < _NEARLY_NORMAL else None


def curves(values: Floats) -> Floats:
    """The terms that follow any smooth function of a standardised column, beside its line.

    A cubic cannot follow the logarithm of a skewed column such as income, and what it missed would
    confound. So such a column also gets a spline in its ranks.
    """
    bends = Bends(values).terms
    if (scores := scores_if_skewed(values)) is None:
        return bends
    ranked = centred(np.column_stack([scores, Bends(scores).terms]))
    ranked -= np.outer(values, values @ ranked) / len(values)
    return np.hstack([bends, ranked @ whitener(ranked) * np.sqrt(len(values))])


def products(a: Floats, b: Floats) -> Floats:
    """Each column of `a` times each column of `b`."""
    return (a[:, :, None] * b[:, None, :]).reshape(len(a), -1)


def interactions(blocks: Sequence[Floats], rows: int, room: int) -> Floats:
    """The products of each two blocks, or none if they would take more than `room` columns."""
    widths = np.array([block.shape[1] for block in blocks])
    if (widths.sum() ** 2 - np.square(widths).sum()) / 2 > room:
        return joined([], rows)
    # Two outliers multiplied would be a column that only one row uses.
    tame = [np.clip(block, -_LARGEST_FACTOR, _LARGEST_FACTOR) for block in blocks]
    return centred(joined([products(a, b) for a, b in combinations(tame, 2)], rows))
