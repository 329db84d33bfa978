"""P-values of chi-square statistics, worked out only where they can matter."""

import math

import numpy as np

from latentia.runtime.arrays import Floats


def upper_tail(statistics: Floats, freedom: Floats, floor: float) -> Floats:
    """P(chi-square > statistic); NaN stays NaN, and what is surely below `floor` becomes 0."""
    from scipy.special import chdtrc

    if floor <= 0:
        return chdtrc(freedom, statistics)
    # Laurent and Massart (2000): the tail beyond df + 2 sqrt(df t) + 2 t is at most exp(-t).
    t = -math.log(floor)
    near = np.flatnonzero(~(statistics > freedom + 2 * np.sqrt(freedom * t) + 2 * t))
    p_values = np.zeros(len(statistics))
    p_values[near] = chdtrc(freedom[near], statistics[near])
    return p_values
