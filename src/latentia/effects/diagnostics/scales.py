"""What a choice of scale needs, and the E-value (VanderWeele and Ding 2017)."""

from math import exp, inf, sqrt

import numpy as np

from latentia.effects.comparison import Compared
from latentia.effects.frame import Frame
from latentia.runtime.errors import InputError

# The logarithm of the risk ratio that is taken to match one standard deviation of an outcome.
_PER_DEVIATION = 0.91


def measure(bare: Frame) -> str:
    if bare.options.scale == "odds_ratio":
        return "odds ratio"
    if bare.is_risk:
        return f"risk {bare.options.scale}"
    return f"{bare.options.scale} of means" if bare.arms else "slope"


def check_scale(bare: Frame) -> None:
    scale, x, y = bare.options.scale, bare.treatment, bare.outcome
    if scale == "difference":
        return
    if not bare.arms:
        raise InputError(
            f'scale="{scale}" compares arms, but {x!r} is continuous. Cut it into levels, or pass '
            "`doses` for the mean outcome at each dose."
        )
    if scale == "odds_ratio" and not bare.is_risk:
        raise InputError(
            f"An odds ratio needs an outcome that happens or does not, but {y!r} is an amount. For "
            'the ratio of its means, pass scale="ratio".'
        )
    if not bare.is_risk and bare.outcome_values.min() < 0:
        raise InputError(
            f"{y!r} is negative in some rows, so a ratio of its means has no meaning. Leave out "
            "`scale`."
        )


def e_values(bare: Frame, compared: Compared) -> tuple[float, float]:
    """For the estimate, and for the end of its interval that is nearer to no effect.

    A dose counts by one standard deviation, so that its unit does not matter.
    """
    if bare.is_risk and compared.means:
        found = compared.on("ratio", "")
        ratio, low, high = found.estimate, *found.interval
    else:
        found = compared.on("difference", "")
        if bare.is_risk:
            rate = 1 / float(bare.shares @ bare.outcome_values[:, 0])
        else:
            rate = _PER_DEVIATION / _deviation(bare, bare.responses[:, 0])
        rate *= 1 if bare.arms else _deviation(bare, bare.treatments[:, 0])
        ratio, low, high = (exp(min(rate * v, 300)) for v in (found.estimate, *found.interval))
    return _e_value(ratio), _e_value(min(max(low, 1), high))


def _deviation(frame: Frame, centred: np.ndarray) -> float:
    if (weights := frame.structure.weights) is not None:
        centred = frame.structure.centred(centred) * np.sqrt(weights)
    return float(np.linalg.norm(centred)) / sqrt(frame.rows - 1)


def _e_value(ratio: float) -> float:
    ratio = max(ratio, 1 / ratio) if ratio else inf
    return ratio + sqrt(ratio * (ratio - 1))
