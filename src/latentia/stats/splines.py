"""Spline and interaction terms.

Each block is fixed up to a rotation by the data alone, so a ridge fit on it does not depend on
units, signs or the labels of levels.
"""

from collections.abc import Sequence
from itertools import combinations
from statistics import NormalDist

import numpy as np

from latentia.runtime.arrays import Floats, Rows
from latentia.stats.coding import Coded
from latentia.stats.linalg import RANK_TOLERANCE, joined, whitener
from latentia.stats.ranks import scores_if_skewed

# The outer knots lie near the 0.5% and 99.5% quantiles; beyond them a spline is straight.
_OUTER_KNOT = 2.6
_LARGEST_FACTOR = 4.0


class Whitened:
    """A map to the part of some terms that other terms cannot give, with unit variances."""

    def __init__(self, terms: Floats, others: Floats) -> None:
        self._slopes = np.linalg.lstsq(others, terms, rcond=None)[0]
        left = others @ self._slopes
        left -= terms
        gram = left.T @ left
        distinct = gram.trace() > RANK_TOLERANCE * np.einsum("ij,ij->", terms, terms)
        self._axes = whitener(gram)[:, : None if distinct else 0] * np.sqrt(len(terms))
        self.width = self._axes.shape[1]

    def __call__(self, terms: Floats, others: Floats) -> Floats:
        return (terms - others @ self._slopes) @ self._axes


def line(values: Floats) -> Floats:
    return np.stack([np.ones_like(values), values], axis=1)


class NaturalSpline:
    """The part of a natural cubic spline in `values` that a straight line cannot give."""

    def __init__(self, values: Floats) -> None:
        count = int(np.clip(np.log2(len(values) / 10), 3, 8))
        shares = map(NormalDist().cdf, np.linspace(-_OUTER_KNOT, _OUTER_KNOT, count))
        self._knots = np.unique(np.quantile(values, list(shares)).round(9))
        self._curved = Whitened(self._raw(values), line(values))
        self.width = self._curved.width

    def at(self, values: Floats) -> Floats:
        return self._curved(self._raw(values), line(values))

    def _raw(self, values: Floats) -> Floats:
        # A row for each knot, since numpy is slow along a short last axis.
        cubes = values - self._knots[:, None]
        for past in np.maximum(cubes, 0, out=cubes):
            past *= past * past
        steps = cubes[:-1]
        steps -= cubes[-1:]
        steps /= (self._knots[-1] - self._knots[:-1])[:, None]
        steps[:-1] -= steps[-1:]
        return steps[:-1].T


class SmoothTerms:
    """The terms that follow any smooth function of a standardised column, beside its line.

    A cubic cannot follow the logarithm of a skewed column such as income, and what it missed would
    confound. So such a column also gets a spline in its normal scores.
    """

    def __init__(self, column: Coded) -> None:
        values = column[:].ravel()
        self._column, self._spline = column, NaturalSpline(values)
        self.width = self._spline.width
        self._scores = scores_if_skewed(values)
        if self._scores is not None:
            self._of_scores = NaturalSpline(self._scores)
            self._ranked = Whitened(self._score_terms(slice(None)), line(values))
            self.width += self._ranked.width

    def _score_terms(self, rows: Rows) -> Floats:
        assert self._scores is not None
        return np.column_stack([self._scores[rows], self._of_scores.at(self._scores[rows])])

    def of(self, rows: Rows) -> Floats:
        values = self._column[rows].ravel()
        if self._scores is None:
            return self._spline.at(values)
        ranked = self._ranked(self._score_terms(rows), line(values))
        return np.hstack([self._spline.at(values), ranked])


def products(a: Floats, b: Floats) -> Floats:
    """Each column of `a` times each column of `b`."""
    return (a[:, :, None] * b[:, None, :]).reshape(len(a), -1)


def interaction_count(blocks: Sequence[Coded]) -> int:
    widths = np.array([block.shape[1] for block in blocks], int)
    return int(widths.sum() ** 2 - np.square(widths).sum()) // 2


def interactions(blocks: Sequence[Floats]) -> Floats:
    """The products of each two of at least two blocks."""
    # Two outliers multiplied would be a column that only one row uses.
    tame = [np.clip(block, -_LARGEST_FACTOR, _LARGEST_FACTOR) for block in blocks]
    return joined([products(a, b) for a, b in combinations(tame, 2)], len(blocks[0]))
