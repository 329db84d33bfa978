"""Manski's (1990) bounds on a risk difference, for rows that are weighted or dependent."""

import numpy as np

from latentia.effects.frame import Frame
from latentia.effects.record import Range
from latentia.stats.influence import LinearEstimate
from latentia.stats.intervals import infer


def natural_bounds(frame: Frame) -> Range:
    """Each row's unseen outcome is put at its least, and then at its greatest."""
    outcome, target = frame.outcome_values[:, 0], frame.target(1)
    treated, control = (
        [np.where(frame.arm == arm, outcome, end) for end in (0, 1)] for arm in (1, 0)
    )
    low, high = (
        infer(LinearEstimate(value := target @ gaps, target * (gaps - value)), frame.structure)
        for gaps in (treated[0] - control[1], treated[1] - control[0])
    )
    interval = max(low.interval[0], -1.0), min(high.interval[1], 1.0)
    return Range(frame.label(0, 0), low.value, high.value, interval, "Manski's bounds")
