"""One comparison of two arms, as a difference, a ratio or an odds ratio.

A ratio's interval holds every quotient that the two arms' own intervals allow (Donner and Zou
2012). So it needs no logarithm, and has a limit even where one arm has no event.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import hypot, inf, log, sqrt
from typing import Self

import numpy as np
from scipy.special import stdtr, stdtrit

from latentia.effects.fit import Fit, UnsupportedError
from latentia.effects.frame import Frame
from latentia.effects.record import Contrast, Scale
from latentia.runtime.arrays import Floats
from latentia.stats.influence import LinearEstimate, Ratio
from latentia.stats.intervals import Inference, UnboundedRatio, critical_value, infer, pooled

LEVEL = 0.05
# Two groups in an arm leave about one degree of freedom, and a single group next to none.
MIN_FREEDOM = 0.25
# A mean this small beside the other's is rounding noise, as is a risk this near to 1.
_TINY = 1e-12


@dataclass(frozen=True)
class Compared:
    """The `difference`, and the treated and control `means` with their `correlation`.

    `doubt` is a further margin for the difference, which does not come from sampling.
    """

    difference: Inference
    means: tuple[Inference, Inference] | None = None
    correlation: float = 0.0
    doubt: float = 0.0

    @classmethod
    def pooled(cls, runs: Sequence[Self]) -> Self:
        both = [run.means for run in runs if run.means]
        means = (pooled([m[0] for m in both]), pooled([m[1] for m in both])) if both else None
        correlation = float(np.mean([run.correlation for run in runs]))
        return cls(pooled([run.difference for run in runs]), means, correlation)

    def on(self, scale: Scale, label: str, level: float = LEVEL) -> Contrast:
        """With an interval that misses at this `level`."""
        found = self.difference
        critical = critical_value(found.freedom)
        stretch = -float(stdtrit(max(found.freedom, 1), level / 2)) / critical
        if scale == "difference":
            below, above = (hypot(end - found.value, self.doubt) for end in found.interval)
            return Contrast(
                label,
                found.value,
                (found.value - stretch * below, found.value + stretch * above),
                hypot(found.variance**0.5, self.doubt / critical),
                self._p_value(found.value, below if found.value > 0 else above),
            )
        assert self.means
        top, bottom = (_Side.of(mean, critical, scale) for mean in self.means)
        larger, smaller = sorted((top, bottom), key=lambda side: -side.value)
        doubt = self.doubt * larger.slope
        own, other = larger.below, smaller.above
        margin = sqrt(max(own**2 + other**2 - 2 * self.correlation * own * other, 0) + doubt**2)
        low, inverse = (
            _lower_limit(a, b, self.correlation, stretch, doubt)
            for a, b in ((top, bottom), (bottom, top))
        )
        error = inf
        if top.value and bottom.value:
            a, b = top.error / top.value, bottom.error / bottom.value
            more = (doubt / critical / top.value) ** 2
            error = sqrt(max(a * a + b * b - 2 * self.correlation * a * b, 0) + more)
        return Contrast(
            label,
            top.value / bottom.value if bottom.value else inf if top.value else 1.0,
            (low, 1 / inverse if inverse else inf),
            error,
            self._p_value(larger.value - smaller.value, margin),
        )

    def _p_value(self, gap: float, margin: float) -> float:
        """From the interval's margin towards no effect, so that the two agree at 0.05."""
        if not margin:
            return float(not gap)
        freedom = max(self.difference.freedom, 1)
        return float(2 * stdtr(freedom, -abs(gap) / margin * critical_value(freedom)))

    def linear(self, scale: Scale) -> tuple[float, float]:
        """The estimate where it is nearest to normal, and the error that its interval implies."""
        found = self.on(scale, "")
        value, low, high = (
            each if scale == "difference" else log(each) if each else -inf
            for each in (found.estimate, *found.interval)
        )
        spread = (high - low) / 2 / critical_value(self.difference.freedom)
        return value, spread if spread < inf else found.standard_error


@dataclass(frozen=True)
class _Side:
    """An arm's mean, or its odds. `slope` is how fast that moves with the mean."""

    value: float
    below: float
    above: float
    error: float
    slope: float

    @classmethod
    def of(cls, mean: Inference, critical: float, scale: Scale) -> "_Side":
        # The two arms' errors are pooled, so the comparison's degrees of freedom apply.
        factor = critical / critical_value(mean.freedom)
        values = np.array([mean.interval[0], mean.value, mean.interval[1]])
        values, slope = np.maximum(mean.value + factor * (values - mean.value), 0), 1.0
        if scale == "odds_ratio":
            values = np.minimum(values, 1 - _TINY)
            values, slope = values / (1 - values), float(1 - values[1]) ** -2
        low, value, high = values.tolist()
        return cls(value, value - low, high - value, slope * mean.variance**0.5, slope)


def _lower_limit(top: _Side, bottom: _Side, shared: float, stretch: float, doubt: float) -> float:
    """The least quotient q for which `top - q bottom` is within its margin of zero."""
    a, b = stretch * top.below, stretch * bottom.above
    if (constant := top.value**2 - a * a - (stretch * doubt) ** 2) <= 0:
        return 0.0
    middle = top.value * bottom.value - shared * a * b
    root = sqrt(max(middle**2 - (bottom.value**2 - b * b) * constant, 0))
    return constant / (middle + root) if middle + root > 0 else 0.0


@dataclass(frozen=True, eq=False)
class RawComparison:
    """A comparison while it still has its influence values."""

    frame: Frame
    difference: LinearEstimate | Ratio
    means: tuple[LinearEstimate, LinearEstimate] | None = None

    @classmethod
    def of(cls, frame: Frame, fit: Fit, arm: int = 0, response: int = 0) -> Self:
        """That of the treatment's column `arm`."""
        difference = _as_seen(frame, fit.estimates[frame.label(arm, response)], response)
        if not fit.mean or frame.structure.differences:
            return cls(frame, difference)
        treated, control = (_arm_mean(frame, fit, own, response, arm + 1) for own in (arm + 1, 0))
        return cls(frame, difference, (treated, control))

    def inferred(self) -> Compared:
        difference, structure = inference(self.frame, self.difference), self.frame.structure
        if not self.means:
            return Compared(difference)
        treated, control = (self._within_range(infer(mean, structure)) for mean in self.means)
        shared = structure.covariance(*(mean.influence for mean in self.means))
        spread = sqrt(treated.variance * control.variance)
        return Compared(difference, (treated, control), shared / spread if spread else 0.0)

    def _within_range(self, mean: Inference) -> Inference:
        if not self.frame.is_risk:
            return mean
        value, low, high = np.clip([mean.value, *mean.interval], 0, 1).tolist()
        return replace(mean, value=value, interval=(low, high))

    def influence(self, scale: Scale) -> Floats:
        """That of the difference, or of the logarithm of a ratio, up to a factor."""
        if isinstance(self.difference, Ratio):
            top, bottom = self.difference.numerator, self.difference.denominator
            return (top.influence - top.value / bottom.value * bottom.influence) / bottom.value
        if scale == "difference" or not self.means:
            return self.difference.influence
        treated, control = self.means
        a, b = (m.value * (1 - m.value if scale == "odds_ratio" else 1) for m in self.means)
        return treated.influence * b - control.influence * a


def _as_seen(
    frame: Frame, estimate: LinearEstimate | Ratio, response: int
) -> LinearEstimate | Ratio:
    return frame.stand_ins.as_seen(estimate, response) if frame.stand_ins else estimate


def _arm_mean(frame: Frame, fit: Fit, arm: int, response: int, among: int) -> LinearEstimate:
    """An arm in which all rows have one outcome has that mean, whatever a model makes of it."""
    assert fit.mean
    mean = _as_seen(frame, fit.mean(arm, response, among), response)
    assert isinstance(mean, LinearEstimate)
    rows, seen = frame.arm == arm, frame.outcome_values
    if frame.stand_ins:
        rows, seen = rows & (frame.stand_ins.inverse > 0), frame.stand_ins.seen
    own = seen[rows, response]
    return replace(mean, value=float(own[0])) if len(own) and not np.ptp(own) else mean


def inference(frame: Frame, estimate: LinearEstimate | Ratio) -> Inference:
    structure = frame.structure
    freedom = (estimate.numerator if isinstance(estimate, Ratio) else estimate).freedom
    if structure.groups is not None and freedom < MIN_FREEDOM:
        raise UnsupportedError(
            f"The comparison of {frame.treatment!r} rests on a single group of "
            f"{structure.columns['group']!r}, whose own luck cannot be told from an effect. It "
            "takes at least two groups on each side."
        )
    try:
        return infer(estimate, structure)
    except UnboundedRatio:
        assert isinstance(estimate, Ratio)
        value = estimate.numerator.value / estimate.denominator.value
        return Inference(value, (-inf, inf), inf, freedom)
