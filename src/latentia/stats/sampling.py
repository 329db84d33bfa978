"""How the rows came to be, as far as that bears on a variance.

A variance is the sum of squared `totals` of influence values. The totals are those of each row, of
each group (Liang and Zeger 1986), or of a series' slowest cosine waves (Lazarus, Lewis, Stock and
Watson 2018).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from latentia.runtime.arrays import Floats, Positions, Rows
from latentia.stats.design_matrix import KEPT_CELLS, DesignMatrix
from latentia.stats.levels import level_sums, renumbered

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# The columns `design @ root` are orthonormal. Those of all parts together span what a fit takes up.
Span = Sequence[tuple[DesignMatrix, Floats]]

# One row or group alone would make the correction for leverage infinite.
LARGEST_LEVERAGE = 0.99
# A longer step than this many usual ones breaks a series. A weekend is a step of three days.
_LONGEST_STEP = 4.5


@dataclass(frozen=True, eq=False)
class Sampling:
    """With no field set, independent rows of equal weight.

    `groups` and `strata` number each row's from 0 up, and `weights` have mean 1. Rows with `times`
    and no groups are a series. A fit may use only the contrasts `within` groups, or a series'
    `differences` of that order.
    """

    groups: Positions | None = None
    times: Floats | None = None
    weights: Floats | None = None
    strata: Positions | None = None
    within: bool = False
    differences: int = 0

    @property
    def serial(self) -> bool:
        return self.times is not None and self.groups is None

    @property
    def dependent(self) -> bool:
        return self.groups is not None or self.times is not None

    @property
    def plain(self) -> bool:
        return not self.dependent and self.weights is None and self.strata is None

    @cached_property
    def periods(self) -> Positions:
        """The rank of each row's time among the distinct ones."""
        assert self.times is not None
        return np.unique(self.times, return_inverse=True)[1]

    @property
    def units(self) -> Positions | None:
        """Each row's group, or else its period."""
        return self.periods if self.serial else self.groups

    @cached_property
    def unit_count(self) -> int:
        return 0 if self.units is None else int(self.units.max(initial=-1)) + 1

    def take(self, rows: Rows) -> Self:
        if self.plain:
            return self
        weights = None if self.weights is None else self.weights[rows]
        return replace(
            self,
            groups=None if self.groups is None else renumbered(self.groups[rows]),
            times=None if self.times is None else self.times[rows],
            weights=weights if weights is None or not len(weights) else weights / weights.mean(),
            strata=None if self.strata is None else renumbered(self.strata[rows]),
        )

    def shares(self, rows: int) -> Floats:
        """Each row's share of the population."""
        return np.full(rows, 1 / rows) if self.weights is None else self.weights / rows

    def centred(self, values: Floats) -> Floats:
        return values - self.shares(len(values)) @ values

    def covariance(self, first: Floats, second: Floats) -> float:
        """That of two estimates, from their influence values."""
        totals = self.totals(first)
        return float(totals @ (totals if second is first else self.totals(second)))

    def totals(self, influence: Floats) -> Floats:
        """Uncorrelated parts of an estimate's error. Several estimates may be given as columns."""
        if self.units is not None:
            influence = level_sums(self.units, influence, self.unit_count)
        if self.serial:
            return _slow_waves(influence)
        return influence if self.strata is None else self._within_strata(influence)

    @cached_property
    def _unit_strata(self) -> Positions:
        assert self.strata is not None
        if self.groups is None:
            return self.strata
        strata = np.empty(self.unit_count, np.intp)
        strata[self.groups] = self.strata
        return strata

    def _within_strata(self, totals: Floats) -> Floats:
        """A stratum of one unit shows no spread, so its whole total counts, which errs wide."""
        strata = self._unit_strata
        sizes = np.bincount(strata)
        means = level_sums(strata, totals, len(sizes)).T * ((sizes > 1) / sizes)
        scale = np.sqrt(sizes / np.maximum(sizes - 1, 1))
        return ((totals.T - means[..., strata]) * scale[strata]).T

    @cached_property
    def freedom(self) -> float:
        """The most degrees of freedom that a variance can have."""
        if self.serial:
            return _wave_count(self.unit_count)
        if self.strata is not None:
            return float(np.maximum(np.bincount(self._unit_strata) - 1, 1).sum())
        return inf if self.groups is None else self.unit_count - 1

    def hidden_shares(self, weights: Floats, span: Span) -> Floats:
        """For each group or period, the share of its error that a fit hides from its residuals.

        `weights` are the rows' in one estimate. Dividing by the rest makes the variance unbiased if
        errors are independent and alike, as CR2 does (Bell and McCaffrey 2002), in one pass.
        """
        units, count = self.units, self.unit_count
        assert units is not None
        # Centring within strata corrects for itself, and among very many units none has leverage.
        if self.strata is not None or count * sum(d.width for d, _ in span) > 3 * KEPT_CELLS:
            return np.zeros(count)
        taken = np.hstack([design.level_sums(units, weights) @ root for design, root in span])
        lengths = np.bincount(units, np.square(weights), count)
        if self.serial:
            mean = np.square(_cosines(taken)).sum(axis=1).mean()
            return np.full(count, min(mean / (lengths.mean() or 1.0), LARGEST_LEVERAGE))
        return np.minimum(np.square(taken).sum(axis=1) / (lengths + 1e-300), LARGEST_LEVERAGE)

    def effective_freedom(self, weights: Floats, residuals: Floats, hidden: Floats) -> float:
        """Satterthwaite's, where a few groups or a short stretch of time may carry an estimate.

        Rows of a group are taken to be equally correlated, as in Imbens and Kolesár (2016).
        """
        units = self.units
        assert units is not None
        parts: Any = np.bincount(units, np.square(weights))
        if self.serial:
            parts = np.bincount(np.arange(len(parts)) * int(self.freedom) // len(parts), parts)
            hidden = hidden[: len(parts)]
        else:
            alike = _intraclass_correlation(units, residuals)
            parts = (1 - alike) * parts + alike * np.square(np.bincount(units, weights))
        if not parts.any():
            return self.freedom
        parts /= parts.sum()
        return min(float((1 - parts @ hidden) / (parts @ parts)), self.freedom)

    @cached_property
    def previous(self) -> Positions:
        """In a series with a row for each period, the row before each. A first row is its own."""
        assert self.times is not None
        order = np.argsort(self.times)
        steps = np.diff(self.times[order])
        previous = np.arange(len(order))
        joined = steps <= _LONGEST_STEP * np.median(steps)
        previous[order[1:][joined]] = order[:-1][joined]
        return previous

    def filter(self, slopes: Sequence[float]) -> "csr_array":
        """The matrix that takes from each row, once for each slope, that share of the row before.

        Rows that lack so many predecessors become zero.
        """
        from scipy.sparse import csr_array, diags_array, eye_array

        rows = np.arange(len(self.previous))
        lag = csr_array((np.ones(len(rows)), (rows, self.previous)), shape=(len(rows),) * 2)
        matrix, whole = eye_array(len(rows), format="csr"), np.ones(len(rows), bool)
        for slope in slopes:
            matrix, whole = matrix - slope * (lag @ matrix), whole[self.previous]
            whole &= self.previous != rows
        return csr_array(diags_array(whole.astype(np.float64)) @ matrix)


def _wave_count(periods: int) -> int:
    """Lazarus and others' rule, which balances false rejections against lost power."""
    return max(int(0.4 * periods ** (2 / 3)), 1)


def _cosines(series: Floats) -> Floats:
    from scipy.fft import dct

    return dct(series, axis=0, norm="ortho")[1 : _wave_count(len(series)) + 1]


def _slow_waves(series: Floats) -> Floats:
    """Each wave is scaled up to what an autoregression says it would be at frequency zero."""
    periods, waves = len(series), _cosines(series)
    slope = (series[1:] * series[:-1]).sum(axis=0) / (np.square(series).sum(axis=0) + 1e-300)
    # Kendall's (1954) bias of the slope. The limit keeps the memory shorter than the series.
    slope = np.clip(slope + (1 + 3 * slope) / periods, 0, max(1 - 4 / periods, 0))
    bend = 2 - 2 * np.cos(np.pi * np.arange(1, len(waves) + 1) / periods)
    colour = 1 + np.multiply.outer(bend, slope / (1 - slope) ** 2)
    return waves * np.sqrt(colour * periods / len(waves))


def _intraclass_correlation(groups: Positions, residuals: Floats) -> float:
    sizes, squares = np.bincount(groups), float(residuals @ residuals)
    if not (pairs := sizes @ (sizes - 1)) or not squares:
        return 0.0
    shared = (np.square(np.bincount(groups, residuals)).sum() - squares) / pairs
    return float(np.clip(shared * len(groups) / squares, 0, 1))
