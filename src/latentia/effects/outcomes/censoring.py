"""Censored times, as stand-ins for each row's state over time (Rubin and van der Laan 2007).

A stand-in follows the row's fitted hazards, and is corrected at each step by what was seen, over
the chance of still being followed. It is right if either the model of events or that of censoring
is. With no covariates, its mean in an arm is Kaplan and Meier's, or Aalen and Johansen's.
"""

from collections.abc import Sequence

import numpy as np

from latentia.data.rows.follow_up import CAUSE, CENSORED, COMPETING, FollowUp
from latentia.effects.diagnostics.overlap import MAX_POOR_SHARE, RARE
from latentia.effects.fit import UnsupportedError
from latentia.effects.frame import Frame
from latentia.effects.outcomes.predictors import Predictors
from latentia.effects.stand_ins import StandIns
from latentia.runtime.arrays import Flags, Floats, Positions
from latentia.runtime.progress import Task
from latentia.runtime.wording import listed
from latentia.stats.hazards import Hazard, Spells, fit_hazard

RESTRICTED_MEAN, COMPETING_RISK = "the restricted mean time", "the risk of a competing event"
SURVIVAL, RISK = "survival", "risk"
# Censoring is rounded to the nearest step, so the error falls with the square of their number.
MAX_STEPS = 100
# Curves have fewer points in a long table, as each takes a column of stand-ins.
MAX_POINTS, MIN_POINTS, MOST_CELLS = 20, 4, 2_000_000


class Timeline:
    """Follow-up on a grid of times from 0 to the horizon. Step k ends at `grid[k]`."""

    def __init__(self, times: Floats, status: Floats, horizon: float, points: Floats) -> None:
        # A row without a time or a status was lost at the start.
        times, status = np.nan_to_num(times), np.nan_to_num(status, nan=CENSORED)
        early = times[times < horizon]
        marks = np.unique(early)
        if len(marks) > MAX_STEPS:
            marks = np.quantile(early, np.linspace(0, 1, MAX_STEPS), method="higher")
        self.grid = grid = np.unique(np.concatenate([[0, horizon], marks, points]))
        self.status = np.where(times <= horizon, status, CENSORED)
        self.ended = self.status != CENSORED
        nearest = np.searchsorted((grid[1:] + grid[:-1]) / 2, times)
        self.last = np.where(self.ended, np.searchsorted(grid, times), nearest)
        self.lost = ~self.ended & (self.last < len(grid) - 1)
        counts = np.bincount(self.last[self.ended], minlength=len(grid))
        sums = np.bincount(self.last[self.ended], times[self.ended], len(grid))
        # Where in each step its events fall, on average.
        self.moments = np.where(counts > 0, sums / np.maximum(counts, 1), grid)

    def spells(self, kind: int, strata: Positions, weights: Floats) -> Spells:
        # Within a step, events come before censoring.
        last = self.last - self.ended if kind == CENSORED else self.last
        ended = self.lost if kind == CENSORED else self.status == kind
        return Spells(last, ended, strata, weights, len(self.grid))


class ArmFollowUp:
    """Stand-ins for being free of any event and for having had the one asked about.

    `survivals` and `risks` hold them at the `points`, and `time` is that free of events.
    """

    def __init__(self, line: Timeline, hazards: Sequence[Hazard], points: Floats) -> None:
        censoring, cause, competing = hazards
        rows, grid = len(line.last), line.grid
        self.survivals, self.risks = np.empty((2, len(points), rows))
        self.survival, self.risk, self.time = np.ones(rows), np.zeros(rows), np.zeros(rows)
        self.followed, self.inverse = np.ones(rows), np.zeros(rows)
        with Task("Following the rows through time", len(grid)) as task:
            for step, end in enumerate(grid):
                own = cause.at(step)
                other = np.minimum(competing.at(step), 1 - own)
                weight = (line.last >= step) / np.maximum(self.followed, RARE)
                ends = line.last == step
                errors = (ends & (line.status == CAUSE)) - own, (ends & line.ended) - own - other
                self.risk += self.survival * own + weight * errors[0]
                lost = self.survival * (own + other) + weight * errors[1]
                start = grid[max(step - 1, 0)]
                self.time += self.survival * (end - start) - lost * (end - line.moments[step])
                self.survival -= lost
                self.inverse += weight * (ends & ~line.lost)
                self.followed *= 1 - censoring.at(step)
                for at in np.flatnonzero(points == end):
                    self.survivals[at], self.risks[at] = self.survival, self.risk
                task.advance()


def crude_risks(
    times: Floats, status: Floats, horizon: float, arms: Positions, weights: Floats
) -> Floats:
    """Stand-ins for the event by the horizon, if censoring depends only on the arm."""
    line = Timeline(times, status, horizon, np.empty(0))
    kinds = CENSORED, CAUSE, COMPETING
    hazards = [fit_hazard(line.spells(kind, arms, weights), None, None) for kind in kinds]
    return ArmFollowUp(line, hazards, np.empty(0)).risk.round(9)


def for_censored_times(
    frame: Frame, names: Sequence[str], follow_up: FollowUp, horizon: float, curves: bool
) -> StandIns:
    """The frame holds the times as its outcome, and the status in the column of the event."""
    count = int(np.clip(MOST_CELLS // frame.rows, MIN_POINTS, MAX_POINTS)) if curves else 0
    points = horizon * (np.arange(1, count + 1) / max(count, 1))
    line = Timeline(frame.column(frame.outcome), frame.column(follow_up.event), horizon, points)
    course = ArmFollowUp(line, _hazards(frame, names, line), points)
    columns = listed([frame.treatment, *names])
    if (poor := frame.shares @ (course.followed < RARE)) > MAX_POOR_SHARE and names:
        raise UnsupportedError(
            f"Given {columns}, {poor:.0%} of the rows have a chance below {RARE:.0%} of being "
            f"followed up to {horizon:g}, so no rows can speak for them. Choose an earlier "
            "`horizon` (--horizon)."
        )
    # As a share of the horizon, the time is on the scale of the other responses.
    values, beside = [course.risk, course.time / horizon], [RESTRICTED_MEAN]
    drawn = {SURVIVAL: course.survivals}
    if follow_up.competing:
        values.append(1 - course.survival - course.risk)
        beside.append(COMPETING_RISK)
        drawn[RISK] = course.risks
    return StandIns(
        np.column_stack([*values, *(each.T for each in drawn.values())]),
        (line.status == CAUSE)[:, None].astype(np.float64),
        course.inverse,
        beside,
        [(kind, float(point)) for kind in drawn for point in points],
        f"the risk of {follow_up.phrase} by {frame.outcome} = {horizon:g}",
        "weighted for censoring",
        (f"When a row is censored depends only on {columns}, and not on its prospects.",),
    )


def _hazards(frame: Frame, names: Sequence[str], line: Timeline) -> list[Hazard]:
    modelled = bool(names or not frame.arms) and line.lost.any()
    predictors = Predictors(frame, names, line.lost) if modelled else None

    def hazard(kind: int, ended: Flags) -> Hazard:
        weights = frame.learning_weights(ended[:, None].astype(np.float64))
        spells = line.spells(kind, frame.arm, weights)
        if predictors is None:
            return fit_hazard(spells, None, None)
        penalties = predictors.penalties(int(ended.sum()), intercept=False)
        return fit_hazard(spells, predictors.design, penalties)

    events = (hazard(kind, line.status == kind) for kind in (CAUSE, COMPETING))
    return [hazard(CENSORED, line.lost), *events]
