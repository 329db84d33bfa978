"""P-values of chi-square statistics, worked out only where they can matter."""

import math

import numpy as np

from latentia.runtime.arrays import Floats


def upper_tail(statistics: Floats, freedom: Floats, floor: float) -> Floats:
    """P(chi-square > statistic); NaN stays NaN, and what is surely below `floor` becomes 0."""
    if floor <= 0:
        return _tail(statistics, freedom)
    # Laurent and Massart (2000): the tail beyond df + 2 sqrt(df t) + 2 t is at most exp(-t).
    t = -math.log(floor)
    near = np.flatnonzero(~(statistics > freedom + 2 * np.sqrt(freedom * t) + 2 * t))
    p_values = np.zeros(len(statistics))
    p_values[near] = _tail(statistics[near], freedom[near])
    return p_values


def _tail(statistics: Floats, freedom: Floats) -> Floats:
    from scipy.special import chdtrc, erfc

    if (freedom == 1).all():  # The same value, many times sooner.
        return erfc(np.sqrt(np.maximum(statistics, 0) / 2))
    return chdtrc(freedom, statistics)
