"""Widening an interval by the doubt about the graph behind it."""

from dataclasses import replace
from math import hypot

from latentia.effects.record import Contrast

# A 95% interval must reach the answer that holds if the graph is wrong, once that is this likely.
_MISSED = 0.05
_NORMAL_LIMIT = 1.96


def reach(confidence: float, distance: float) -> float:
    """How much of the `distance` to a rival answer the interval must span."""
    return min((1 - confidence) / _MISSED, 1) * distance


def widened(contrast: Contrast, spanned: float, bias: float) -> Contrast:
    """With the distance to be `spanned`, and a bias of so many standard errors, in quadrature."""
    extra = hypot(spanned, _NORMAL_LIMIT * bias * contrast.standard_error)
    (low, high), centre = contrast.interval, contrast.estimate
    return replace(
        contrast,
        interval=(centre - hypot(centre - low, extra), centre + hypot(high - centre, extra)),
        standard_error=hypot(contrast.standard_error, extra / _NORMAL_LIMIT),
    )
