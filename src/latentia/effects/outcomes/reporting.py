"""What is estimated beside an effect on an incomplete outcome, as parts of the answer."""

from collections.abc import Iterator, Mapping

import numpy as np
from scipy.special import expit, logit

from latentia.data.rows.follow_up import FollowUp
from latentia.effects.comparison import Compared
from latentia.effects.outcomes.censoring import COMPETING_RISK, RESTRICTED_MEAN, RISK, SURVIVAL
from latentia.effects.outcomes.missing import BEST, WORST
from latentia.effects.record import Contrast, Range, Survival, SurvivalCurve
from latentia.stats.intervals import Inference, critical_value

# What was estimated, and the comparison that it is for.
Beside = Mapping[tuple[str, str], Inference]
# An arm, what is drawn, and the time.
Points = Mapping[tuple[str, str, float], Inference]


def worst_cases(beside: Beside, label: str) -> Range | None:
    """For the first comparison."""
    low, high = (
        next((f for (kind, _), f in beside.items() if kind == k), None) for k in (WORST, BEST)
    )
    if low is None or high is None:
        return None
    interval = low.interval[0], high.interval[1]
    return Range(label, low.value, high.value, interval, "the worst and best cases")


def survival(follow_up: FollowUp, horizon: float, beside: Beside, points: Points) -> Survival:
    def contrasts(wanted: str, unit: float) -> Iterator[Contrast]:
        for (kind, label), f in beside.items():
            if kind == wanted:
                interval = unit * f.interval[0], unit * f.interval[1]
                scaled = Inference(unit * f.value, interval, unit**2 * f.variance, f.freedom)
                yield Compared(scaled).on("difference", label)

    arms = dict.fromkeys(arm for arm, _, _ in points)
    curves = tuple(_curve(points, arm, SURVIVAL) for arm in arms)
    return Survival(
        event=follow_up.phrase,
        horizon=horizon,
        restricted_mean=tuple(contrasts(RESTRICTED_MEAN, horizon)),
        curves=curves,
        incidence=tuple(
            _curve(points, curve.arm, RISK) if follow_up.competing else _complement(curve)
            for curve in curves
        ),
        competing=tuple(contrasts(COMPETING_RISK, 1.0)),
    )


def _curve(points: Points, arm: str, kind: str) -> SurvivalCurve:
    """Made to run one way, with each interval taken on the scale of log odds."""
    from scipy.optimize import isotonic_regression

    found = {time: f for (own, drawn, time), f in points.items() if (own, drawn) == (arm, kind)}
    values = isotonic_regression([f.value for f in found.values()], increasing=kind == RISK).x
    values = values.clip(0, 1).round(12)
    margins = np.array([critical_value(f.freedom) * f.variance**0.5 for f in found.values()])
    inside = values.clip(1e-12, 1 - 1e-12)
    # Nearer to a bound than its margin, an estimate says little about the odds.
    clear = np.minimum(values, 1 - values) > margins / 2
    low, high = (
        np.where(
            clear,
            expit(logit(inside) + side * margins / (inside * (1 - inside))),
            (values + side * margins).clip(0, 1),
        )
        for side in (-1, 1)
    )
    return SurvivalCurve(arm, tuple(found), *(tuple(each.tolist()) for each in (values, low, high)))


def _complement(curve: SurvivalCurve) -> SurvivalCurve:
    flipped = (tuple(1 - value for value in each) for each in (curve.values, curve.high, curve.low))
    return SurvivalCurve(curve.arm, curve.times, *flipped)
