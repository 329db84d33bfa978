"""From influence values to a 95% interval.

The usual interval takes the variance that the rows show. That fails where a small group has a rare
or skewed outcome: with no event in it, it shows none. So each limit takes the variance that would
hold if it were the truth, as Wilson's does, and groups combine as in Newcombe (1998).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import hypot, inf, sqrt

import numpy as np
from scipy.special import stdtrit

from latentia.runtime.arrays import Floats
from latentia.stats.influence import LinearEstimate, OutcomeSum, Ratio
from latentia.stats.sampling import Sampling

# Less skew than this moves a limit by under 8% of its margin, even in a group of 40.
_SLIGHT_SKEW = 0.5
# That of a lognormal variable with sigma 1. More is mostly one outlier, which the variance shows.
_LARGEST_SKEW = 6.0
# The short side of an interval keeps this share of its variance. Without it, a mostly zero outcome
# covered 87%, and a lognormal one 92%. Only for plain proportions is the variance known.
_LEAST_VARIANCE = 0.65


@dataclass(frozen=True)
class Inference:
    value: float
    interval: tuple[float, float]
    variance: float
    freedom: float


class UnboundedRatio(ArithmeticError):
    """The denominator could be zero, so the interval has no ends."""


def critical_value(freedom: float) -> float:
    """The half-width of a 95% interval, in standard errors."""
    return float(stdtrit(max(freedom, 1), 0.975))


def infer(estimate: LinearEstimate | Ratio, rows: Sampling) -> Inference:
    if isinstance(estimate, Ratio):
        return _fieller(estimate, rows)
    variance = rows.covariance(estimate.influence, estimate.influence)
    groups = [g for each in estimate.sums for sign in (1, -1) if (g := _Group.of(each, sign))]
    # Welch's rule: a variance that rests on few rows is itself in doubt.
    apart = variance if rows.plain else float(estimate.influence @ estimate.influence)
    doubt = sum((group.variance / apart) ** 2 / group.freedom for group in groups if apart)
    freedom = min(estimate.freedom, rows.freedom, 1 / doubt if doubt else inf)
    # A proportion has no variance to estimate apart from its mean.
    exact = groups and all(group.freedom == inf and not group.least_share for group in groups)
    if exact and not rows.dependent:
        freedom = rows.freedom
    if rows.dependent and apart:
        # So many rows tell no more than one, as in Korn and Graubard (1998).
        groups = [group.inflated(variance / apart) for group in groups]
    critical = critical_value(freedom)
    below, above = (
        critical * sqrt(max(variance + sum(g.extra_variance(side, critical) for g in groups), 0))
        for side in (-1, 1)
    )
    value = float(estimate.value)
    return Inference(value, (value - below, value + above), variance, freedom)


@dataclass(frozen=True)
class _Group:
    """The rows whose weights have one sign. If their part of the estimate were larger by d, its
    variance would be `variance + slope d - curvature d²`."""

    variance: float
    slope: float
    curvature: float
    freedom: float
    least_share: float = 0.0

    @classmethod
    def of(cls, part: OutcomeSum, sign: int) -> "_Group | None":
        rows = sign * part.weights > 0
        if not rows.any() or not (span := np.ptp(part.outcome)):
            return None
        weights, outcome = sign * part.weights[rows], part.outcome[rows]
        squares = np.square(weights)
        terms = squares * np.square(part.residuals[rows])
        variance = float(terms.sum())
        reach = float(squares.sum() / weights.sum())
        low = part.outcome.min()
        binary = bool((np.abs(np.abs(part.outcome - low - span / 2) / span - 0.5) < 1e-9).all())
        plain = binary and len(np.unique((part.residuals[rows] / span).round(9))) <= 2
        for end, inward in ((low, 1), (part.outcome.max(), -1)):
            if binary or np.mean(np.abs(outcome - end) < 1e-9 * span) > 0.5:
                # Most rows sit at a bound, and the mean moves as more of them leave it.
                distances = np.abs(part.outcome - end)
                jump = distances @ distances / distances.sum()
                slope = inward * (jump - 2 * np.average(np.abs(outcome - end), weights=squares))
                if not binary:
                    slope = inward * max(inward * slope, inward * _tilt(part.residuals))
                return cls(
                    variance,
                    sign * slope * reach,
                    reach / weights.sum(),
                    inf,
                    0.0 if plain else _LEAST_VARIANCE,
                )
        slope = sign * _tilt(part.residuals) * reach
        return cls(variance, slope, 0.0, _freedom(terms, squares), _LEAST_VARIANCE)

    def inflated(self, factor: float) -> "_Group":
        scaled = (factor * each for each in (self.variance, self.slope, self.curvature))
        return _Group(next(scaled), next(scaled), next(scaled), self.freedom, self.least_share)

    def extra_variance(self, side: int, critical: float) -> float:
        """What to add to the variance, for the limit on this side."""
        a, b = 1 / critical**2 + self.curvature, side * self.slope / 2
        margin = (b + sqrt(b * b + a * self.variance)) / a
        return max((margin / critical) ** 2, self.least_share * self.variance) - self.variance


def _freedom(terms: Floats, squares: Floats) -> float:
    """Satterthwaite's, for a variance that sums `terms` over rows of these squared weights.

    A heavy row lowers it only if its residual is large too: else it has not moved the estimate.
    """
    by_weights = squares.sum() ** 2 / (squares @ squares) - 1
    unevenness = len(terms) * np.var(terms / (terms.sum() or 1.0))
    return float(max(by_weights, min(2 / (unevenness + 1e-300), len(terms) - 1), 1))


def _tilt(residuals: Floats) -> float:
    """How fast the variance grows with the mean, in the exponential family through these values."""
    squares = np.square(residuals)
    if not (variance := squares.mean()):
        return 0.0
    skew = float(squares @ residuals / len(residuals) / variance**1.5)
    if abs(skew) < max(_SLIGHT_SKEW, 2 * sqrt(6 / len(residuals))):
        return 0.0
    return float(np.clip(skew, -_LARGEST_SKEW, _LARGEST_SKEW)) * sqrt(variance)


def _with_error(found: Inference, error: float) -> Inference:
    margin = critical_value(found.freedom) * error
    below, above = (hypot(end - found.value, margin) for end in found.interval)
    ends = found.value - below, found.value + above
    return Inference(found.value, ends, found.variance + error**2, found.freedom)


def _fieller(ratio: Ratio, rows: Sampling) -> Inference:
    """Every quotient that the data allow: with an instrument, Anderson and Rubin's (1949)."""
    top = _with_error(infer(ratio.numerator, rows), ratio.shared[0])
    bottom = _with_error(infer(ratio.denominator, rows), ratio.shared[1])
    shared = rows.covariance(ratio.numerator.influence, ratio.denominator.influence)
    shared += ratio.shared[0] * ratio.shared[1]
    freedom, value = min(top.freedom, bottom.freedom), top.value / bottom.value
    limit = critical_value(freedom) ** 2
    a, b = bottom.value**2 - limit * bottom.variance, top.value * bottom.value - limit * shared
    if a <= 0:
        raise UnboundedRatio
    # Each end takes the numerator's margin on its own side.
    sides = top.interval if bottom.value > 0 else top.interval[::-1]
    low, high = (sqrt(max(b * b - a * (top.value**2 - (end - top.value) ** 2), 0)) for end in sides)
    variance = (top.variance - 2 * value * shared + value**2 * bottom.variance) / bottom.value**2
    ends = min((b - low) / a, value), max((b + high) / a, value)
    return Inference(value, ends, max(variance, 0), freedom)


def pooled(runs: Sequence[Inference]) -> Inference:
    """Rubin's rules for multiple imputation, for each limit by itself."""
    if len(runs) == 1:
        return runs[0]
    values = np.array([run.value for run in runs])
    between = values.var(ddof=1) * (1 + 1 / len(runs))
    variance = float(np.mean([run.variance for run in runs]) + between)
    own = float(np.median([run.freedom for run in runs]))
    freedom = 1 / ((between / variance) ** 2 / (len(runs) - 1) + 1 / own) if between else own
    within = [np.square((np.array(r.interval) - r.value) / critical_value(r.freedom)) for r in runs]
    below, above = (critical_value(freedom) * np.sqrt(np.mean(within, axis=0) + between)).tolist()
    value = float(values.mean())
    return Inference(value, (value - below, value + above), variance, freedom)
