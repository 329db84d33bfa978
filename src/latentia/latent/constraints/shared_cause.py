"""How much of the slope of an effect on its cause may come from a cause that they share.

If a causes b and nothing else joins them, any function of a is an instrument for the same slope.
If the two share a cause, a's parts act on b with different slopes, and a function that picks out
the non-Gaussian part gives another. Stein's identity, E[e g(z)] = var(e) E[g'(z)] for Gaussian e,
gives the function that does so best, and how far its slope moves. HSIC looks for any dependence,
and so misses much of this one. The test is our own.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from latentia.runtime.arrays import Floats

# Smooth steps sit at the inner ones of these quantiles. Fewer miss a sharp peak; more add noise.
_QUANTILES = (0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98)


@dataclass(frozen=True)
class SlopeGap:
    """By what share the slope along the cause's non-Gaussian part exceeds the plain slope.

    It is 0 under a direct effect. If instead both follow from a hidden cause, which leaves a share
    d of the supposed cause to Gaussian noise, it is d / (1 - d). If it is the hidden cause that is
    Gaussian, the gap is -1.
    """

    estimate: float
    error: float

    @property
    def p_value(self) -> float:
        return float(2 * ndtr(-abs(self.estimate) / self.error))

    def is_within(self, low: float, high: float, level: float) -> bool:
        """The two one-sided tests of equivalence."""
        margin = -ndtri(level) * self.error
        return bool(low < self.estimate - margin and self.estimate + margin < high)


def slope_gap(views: Sequence[Floats]) -> SlopeGap:
    """Each view has three centred columns: two stand-ins for the cause, and one for the effect.
    The second shares no noise of measurement with the others, unless the cause is measured."""
    parts, leverage = np.zeros(len(views[0])), 0.0
    for y, z, effect in map(np.transpose, views):
        y, z = y / y.std(), z / z.std()
        slope = effect @ z / (y @ z)
        residual = effect - slope * y
        instrument, reach = _instrument(y, z)
        weight = slope / max(residual.var(), 1e-12)
        parts += weight * residual * instrument
        leverage += weight * slope * reach
    if not leverage > 0:
        return SlopeGap(0.0, np.inf)
    return SlopeGap(parts.mean() / leverage, parts.std() / np.sqrt(len(parts)) / leverage)


def _instrument(y: Floats, z: Floats) -> tuple[Floats, float]:
    """The best function of z that is uncorrelated with y, and how much a gap moves with it."""
    rows, knots = len(z), np.quantile(z, _QUANTILES)
    widths = np.maximum(knots[2:] - knots[:-2], 1e-6)[:, None] / 2
    steps = np.tanh((z - knots[1:-1, None]) / widths)
    slopes = (1 - steps * steps) / widths
    linear = (steps @ z / rows)[:, None]
    steps -= steps.mean(axis=1, keepdims=True) + linear * z
    signals = steps * y - (y @ z / rows) * (slopes - linear)
    gram = steps @ steps.T / rows + 1e-6 * np.eye(len(steps))
    # Each row's weights come from the other rows, or its own noise would pass for a gap.
    weights = np.linalg.inv(gram) @ (signals.sum(axis=1, keepdims=True) - signals) / (rows - 1)
    instrument = (steps * weights).sum(axis=0)
    instrument -= instrument.mean() + z * (instrument @ y) / (z @ y)
    return instrument, float(np.vdot(signals, weights) / rows)
