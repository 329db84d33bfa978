"""A second look at rejections between two columns that are both far from normal.

A test of partial correlation holds its level if either column is linear in the given ones, with
constant, light-tailed noise. If neither is, shared curvature, variances that rise together or one
coincidence of rare values pass for dependence. Such a rejection must also survive the generalised
covariance measure (Shah and Peters 2020) of the residuals from curved fits.
"""

import math

import numpy as np
from scipy.special import chdtrc, chdtri, gammainc, gammaincc, ndtri

from latentia.evidence.independence.batch import Batch, IndependenceTest
from latentia.evidence.independence.fisher_z import TOLERANCE
from latentia.evidence.independence.mixed import MixedTest
from latentia.evidence.sample import Sample
from latentia.evidence.skew import HEAVY_KURTOSIS, kurtoses
from latentia.runtime.arrays import Floats, Rows
from latentia.stats.linalg import scaled_whitener, standardised
from latentia.stats.ranks import CURVE_TERMS, rank_polynomials

# With nothing given, only heavy tails matter. The statistic's excess kurtosis is about the product
# of the columns' kurtoses over the rows; below this, a test at 0.01 rejects at most 1.3%.
MAX_EXCESS_KURTOSIS = 0.25
# A dependence that is this clear in a few rows is clear in all, and most are.
SCREENED_ROWS, SCREEN_LEVEL = 600, 1e-6
ROWS_PER_TERM = 15
MAX_TERMS = 200
# Past this size, evenly spaced rows of the canonical order stand for the table.
_MOST_CELLS = 10_000_000
_CURVE_ROWS = 2 + CURVE_TERMS


class Rechecked(IndependenceTest):
    """`inner`, with the closest call of each rejected question checked on the rows."""

    def __init__(self, inner: IndependenceTest, sample: Sample) -> None:
        assert sample.coded
        self.names, self.max_order, self._inner = inner.names, inner.max_order, inner
        self._sample, self._table = sample, sample.coded
        self._kurtoses = kurtoses(sample.coded)
        # The rows do not show a response, so they can only vouch against a coincidence.
        tame = np.isin(sample.names, sample.coarse) & (self._kurtoses < HEAVY_KURTOSIS)
        self._irregular = sample.irregular & ~tame
        self._widths = np.maximum(sample.level_counts - 1, 1)
        self._step = max(1, sample.rows // SCREENED_ROWS)
        self._structured = sample.structure.bears_on_moments
        self._blocks: dict[tuple[int, int], Floats] = {}

    def cost(self, size: int) -> float:
        return self._inner.cost(size)

    @property
    def unchecked(self) -> IndependenceTest:
        return self._inner.unchecked

    def prone_to_coincidence(self, pairs: np.ndarray) -> np.ndarray:
        excess = self._kurtoses[pairs].prod(axis=1) / self._table.rows
        return self._irregular[pairs].all(axis=1) & (excess > MAX_EXCESS_KURTOSIS)

    def p_values(self, batch: Batch, floor: float = 0.0) -> Floats:
        if batch.sets.shape[1]:
            doubtful = self._irregular[batch.pairs].all(axis=1)
        else:
            doubtful = self.prone_to_coincidence(batch.pairs)
        p_values = self._inner.p_values(batch, floor)
        separating = np.concatenate([[0], np.cumsum(p_values > (floor or 1))])
        doubtful &= (np.diff(batch.starts) > 0) & (np.diff(separating[batch.starts]) == 0)
        if not doubtful.any():
            return p_values
        in_doubt = np.repeat(doubtful, np.diff(batch.starts))
        if isinstance(self._inner, MixedTest):
            in_doubt &= ~self._inner.counted(batch)
        rows, asked = np.flatnonzero(in_doubt), batch.where(in_doubt)
        exact = np.nan_to_num(self._inner.p_values(asked) if floor else p_values[rows], nan=-1)
        for x, y, own in asked.questions():
            if own and exact[at := own[exact[own.start : own.stop].argmax()]] >= 0:
                robust = self._recheck(x, y, asked.given(at), floor)
                # The second look takes rows to be independent, so it cannot overrule the first.
                kept = math.isnan(robust) or (self._structured and robust < exact[at])
                p_values[rows[at]] = exact[at] if kept else robust
        return p_values

    def overstatement(self, x: int, y: int, given: tuple[int, ...], p_value: float) -> float:
        if not self._irregular[[x, y]].all():
            return 0.0
        moments = self._sample.moments
        worth = moments.rows if moments.pair_rows is None else float(moments.pair_rows[x, y])

        def volume(*nodes: int) -> float:
            block = moments.select([*nodes, *given]).correlation
            return float(np.linalg.slogdet(block + TOLERANCE * np.eye(len(block)))[1])

        deviance = worth * (volume(x) + volume(y) - volume() - volume(x, y))
        excess = max(deviance - float(chdtri(self._widths[x] * self._widths[y], p_value)), 0.0)
        return excess * moments.most_rows / worth

    def _recheck(self, x: int, y: int, given: tuple[int, ...], floor: float) -> float:
        if self._widths[x] * self._widths[y] + self._widths[list(given)].sum() > MAX_TERMS:
            return math.nan
        screened = floor and self._step > 1
        if screened and (p := self._on_rows(x, y, given, self._step)) < SCREEN_LEVEL * floor:
            return p
        cells = self._table.rows * 2 ** (len(given) + 1).bit_length() * _CURVE_ROWS
        return self._on_rows(x, y, given, -(-cells // _MOST_CELLS))

    def _on_rows(self, x: int, y: int, given: tuple[int, ...], step: int) -> float:
        a, b = (self._block(end, step)[: self._terms(end)] for end in (x, y))
        held = [self._block(node, step) for node in given]
        if sum(map(len, held)) * ROWS_PER_TERM > a.shape[1]:
            held = [block[: self._terms(node)] for block, node in zip(held, given, strict=True)]
        stacked = np.concatenate([a, b, np.ones((1, a.shape[1])), *held])
        if (weights := self._sample.structure.weights) is not None:
            stacked = stacked * np.sqrt(weights[self._rows(step)])
        if self._sample.has_gaps:
            stacked = stacked[:, ~np.isnan(stacked.sum(axis=0))]
        ends, design = np.split(stacked, [len(a) + len(b)])
        if design.shape[1] < 2 * len(design) + len(a) * len(b):
            return math.nan
        basis = _orthonormal(design)
        if given[1:] and len(ends) == 2:
            # Columns that act through a sum, as on a rate, bend the fit as a whole.
            u, v = np.tanh(standardised((ends @ basis.T @ basis).T).T / 3)
            basis = _orthonormal(np.concatenate([basis, [u * u, u**3, v * v, v**3]]))
        left = ends - ends @ basis.T @ basis
        z = _product_deviates(left[: len(a)], left[len(a) :], basis)
        # Pearson's statistic is this weighted sum of the squared deviates of a table's cells.
        shares = (
            1 - m if len(m) > 1 else np.ones(1) for m in np.split(ends.mean(axis=1), [len(a)])
        )
        weights = np.outer(*shares)[~np.isnan(z)]
        return (
            float(chdtrc(weights.sum(), weights @ z[~np.isnan(z)] ** 2))
            if len(weights)
            else math.nan
        )

    def _rows(self, step: int) -> Rows:
        return (
            slice(None, None, step) if step in (1, self._step) else self._sample.row_order[::step]
        )

    def _terms(self, node: int) -> int:
        levels = len(self._table.levels[node])
        return levels if levels > 2 else 1

    def _block(self, node: int, step: int) -> Floats:
        """A node's rows of the design: its indicators, or its values and then curves in them."""
        if (block := self._blocks.get((node, step))) is None:
            column, levels = (
                self._table.values[self._rows(step), node],
                len(self._table.levels[node]),
            )
            if levels:
                block = np.where(
                    np.isnan(column), np.nan, column == np.arange(self._terms(node))[:, None]
                )
            else:
                line = standardised(column[:, None])[:, 0]
                block = np.vstack([line, np.square(line), rank_polynomials(column).T])
            if sum(each.size for each in list(self._blocks.values())) > _MOST_CELLS:
                self._blocks = {}
            self._blocks[node, step] = block
        return block


def _orthonormal(rows: Floats) -> Floats:
    return scaled_whitener(rows @ rows.T).T @ rows


def _product_deviates(a: Floats, b: Floats, basis: Floats) -> Floats:
    """For each row of `a` and of `b`, the normal deviate of their product's sum.

    Its variance and skew are those that the fitted moments of each imply. The tails are the mid-p
    of a Poisson count with this skew, which is exact for coincidences of two rare events.
    """
    rows = basis.shape[1]
    (a2, a3), (b2, b3) = (((r * r) @ basis.T, (r * r * r) @ basis.T) for r in (a, b))
    plain = np.outer(np.square(a).sum(axis=1), np.square(b).sum(axis=1)) / rows
    variance = np.maximum(a2 @ b2.T, plain / 4) * rows / (rows - len(basis))
    variance[plain < 1e-20] = np.nan
    z = a @ b.T / np.sqrt(variance)
    skew = np.abs(a3 @ b3.T) / variance**1.5
    skewed = (skew > 0.01) & (np.abs(z) < 1e3)
    rate = 1 / skew[skewed] ** 2
    reach = np.abs(z[skewed]) * np.sqrt(rate)
    above, below = rate + reach, np.maximum(rate - reach, 1e-9)
    tails = (
        sum(gammainc(above + k, rate) + gammaincc(below + k, rate) * (rate > reach) for k in (0, 1))
        / 2
    )
    z[skewed] = -ndtri(np.clip(tails, 1e-300, 1) / 2)
    return z
