"""Tests of what a design assumes."""

from collections.abc import Sequence

import numpy as np
from scipy.special import fdtrc, stdtr

from latentia.effects.fit import UnsupportedError
from latentia.effects.frame import Frame
from latentia.effects.record import DesignCheck, Point
from latentia.stats.influence import LinearEstimate
from latentia.stats.intervals import infer
from latentia.stats.sampling import Sampling

# A sound design has up to three checks, and so fails one in about 3% of studies.
LEVEL = 0.01
# Staiger and Stock's (1997) rule of thumb for a first stage.
STRONG = 10.0
_MANY = 1e6


def tested(name: str, p_value: float, holds: str, fails: str) -> DesignCheck:
    passed = bool(p_value >= LEVEL)
    shown = "p < 0.0001" if p_value < 1e-4 else f"p = {p_value:.2g}"
    return DesignCheck(name, passed, f"{holds if passed else fails} ({shown}).", p_value)


def deviate(estimate: LinearEstimate, rows: Sampling) -> float:
    error = rows.covariance(estimate.influence, estimate.influence) ** 0.5
    return float(estimate.value / error) if error else 0.0


def strength(statistic: float, what: str) -> DesignCheck:
    passed = bool(statistic >= STRONG)
    needed = "" if passed else f", and at least {STRONG:.0f} is needed"
    said = f"{what} is {'strong' if passed else 'too weak'}: F is {statistic:,.1f}{needed}."
    return DesignCheck("strength", passed, said)


def any_differs(estimates: Sequence[LinearEstimate], rows: Sampling, sides: int = 2) -> float:
    """Bonferroni's p-value for all being zero, or with one side, for none being below it."""
    tails = (
        stdtr(_freedom([each], rows), -abs(z) if sides == 2 else z)
        for each in estimates
        for z in [deviate(each, rows)]
    )
    return min(float(sides * len(estimates) * min(tails)), 1.0)


def jointly_zero(estimates: Sequence[LinearEstimate], rows: Sampling, fitted: int = 0) -> float:
    """Hotelling's p-value, less the degrees of freedom that were `fitted` to make them small."""
    freedom = _freedom(estimates, rows)
    if freedom < 2 * len(estimates):
        return any_differs(estimates, rows)
    totals = rows.totals(np.column_stack([each.influence for each in estimates]))
    scale = np.linalg.norm(totals, axis=0) + 1e-300
    values, totals = [each.value for each in estimates] / scale, totals / scale
    solved, _, rank, _ = np.linalg.lstsq(totals.T @ totals, values, rcond=1e-9)
    if (count := int(rank) - fitted) < 1:
        return 1.0
    rest = freedom - count + 1
    return float(fdtrc(count, rest, values @ solved * rest / (freedom * count)))


def _freedom(estimates: Sequence[LinearEstimate], rows: Sampling) -> float:
    return max(min(rows.freedom, _MANY, *(each.freedom for each in estimates)), 1)


def point(at: float, estimate: LinearEstimate, rows: Sampling, label: str = "") -> Point:
    found = infer(estimate, rows)
    return Point(float(at), found.value, found.interval, label)


def require_one_contrast(frame: Frame, design: str) -> None:
    if frame.treatments.shape[1] > 1:
        raise UnsupportedError(
            f"{design} cannot tell the {len(frame.arms)} levels of {frame.treatment!r} apart. Keep "
            "two, or if it is an amount, declare it continuous in `types`."
        )
