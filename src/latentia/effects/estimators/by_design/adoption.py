"""When each group of a panel takes up a treatment."""

import numpy as np

from latentia.runtime.arrays import Flags, Floats, Positions
from latentia.stats.sampling import Sampling


def first_treated(rows: Sampling, arm: Positions) -> Floats:
    """Each group's first period with `arm` above 0; infinite if it has none."""
    assert rows.groups is not None
    starts = np.full(rows.unit_count, np.inf)
    np.minimum.at(starts, rows.groups[arm > 0], rows.periods[arm > 0])
    return starts


def switched_off(rows: Sampling, arm: Positions) -> Flags:
    """The untreated rows of groups that were treated before. An unknown arm is -1."""
    return (arm == 0) & (rows.periods > first_treated(rows, arm)[rows.groups])


def adoption_periods(rows: Sampling, arm: Positions) -> Floats | None:
    """None unless every group that takes the treatment up keeps it."""
    return None if switched_off(rows, arm).any() else first_treated(rows, arm)
