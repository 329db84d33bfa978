"""What groups and times ask of a fit, before any estimator sees the rows."""

from dataclasses import replace

import numpy as np

from latentia.data.table import Table
from latentia.effects.fit import EstimationOptions, UnsupportedError
from latentia.effects.frame import Frame
from latentia.effects.strategy import Strategy
from latentia.runtime.arrays import Floats
from latentia.stats.design_matrix import DesignMatrix
from latentia.stats.levels import MAX_DENSE_LEVELS, level_sums
from latentia.stats.linalg import standardised
from latentia.stats.ols import Projection

# Residuals are differenced while periods × (1 - autocorrelation) is below this, and 5 more for each
# further regressor. Unrelated random walks pass 35 in 1 of 100 series, and below 50 the intervals
# of a fit in levels covered under 92% in simulation.
UNIT_ROOT, UNIT_ROOT_PER_REGRESSOR = 50.0, 5.0
# Noise on top of a random walk hides it from one period to the next, but not between stretches. Of
# 64, a walk's have an autocorrelation above 0.6, and white noise's stay below 0.2.
STRETCHES, WALKING, STILL = 64, 0.6, 0.2
MAX_DIFFERENCES, MIN_CHANGES, PLAIN_WALK = 2, 10, 30.0
# Each group gets a propensity of its own only if it is this large, and they are this few.
ROWS_PER_CELL, MAX_MODELLED_GROUPS = 5, 500


def with_time(table: Table, strategy: Strategy) -> tuple[Table, Strategy]:
    """Time is adjusted for: it may drive treatment and outcome, and neither can change it."""
    structure = table.structure
    if structure.times is None or not np.ptp(structure.times):
        return table, strategy
    name = structure.columns["time"]
    if structure.has_shared_periods:
        levels = tuple(range(structure.periods.max() + 1))
        table = table.with_column(name, structure.periods.astype(np.float64), levels)
    else:
        table = table.with_column(name, structure.times)
    return table, replace(strategy, given=tuple(dict.fromkeys([*strategy.given, name])))


def has_full_cells(frame: Frame, name: str) -> bool:
    """Whether nearly all rows lie in levels of this column that hold enough of every arm."""
    codes, arms = frame.column(name).astype(np.intp), len(frame.arms)
    counts = np.bincount(codes * arms + frame.arm, minlength=arms * (codes.max() + 1))
    full = counts.reshape(-1, arms).min(axis=1) >= ROWS_PER_CELL
    return bool(full[codes].mean() > 0.95)


def fitted_rows(
    table: Table, strategy: Strategy, pair: tuple[str, str], options: EstimationOptions
) -> tuple[Table, Strategy]:
    """Groups that are adjusted for are compared within, and series that wander are differenced."""
    structure = table.structure
    frame = Frame(table, *pair, options)
    if structure.columns.get("group") in getattr(strategy, "instruments", ()):
        # Rows get their judge one by one, so all that those of one judge share is the instrument.
        columns = dict(structure.columns)
        columns["instrument"] = columns.pop("group")
        structure = replace(structure, groups=None, times=None, columns=columns)
        return replace(table, structure=structure), strategy
    if strategy.within:
        return replace(table, structure=replace(structure, within=True)), strategy
    if (group := structure.columns.get("group")) in strategy.given:
        few = structure.unit_count <= MAX_MODELLED_GROUPS
        if frame.arms and few and has_full_cells(frame, group):
            return table, strategy
        table = table.select(name for name in table.names if name != group)
        given = tuple(name for name in strategy.given if name != group)
        return replace(table, structure=replace(structure, within=True)), replace(
            strategy, given=given
        )
    if structure.serial and not options.follow_up:
        order = _differences(Frame(table.complete_rows(), *pair, options), strategy)
        table = replace(table, structure=replace(structure, differences=order))
    return table, strategy


def _differences(frame: Frame, strategy: Strategy) -> int:
    """How often to difference, until the outcome's residuals or the treatment stop wandering."""
    structure = frame.structure
    names = [name for name in strategy.given if len(frame.levels(name)) <= MAX_DENSE_LEVELS]
    controls = DesignMatrix.of(frame.join([frame.intercept, frame.straight(names)]))
    both = standardised(frame.join([frame.treatments, frame.responses[:, :1]]))
    for order in range(MAX_DIFFERENCES + 1):
        left = Projection(controls, replace(structure, differences=order)).residuals(both)
        own, outcome = left[:, :-1], left[:, -1]
        outcome = outcome - own @ np.linalg.lstsq(own, outcome)[0]
        series = level_sums(
            structure.periods, np.column_stack([own[:, 0], outcome]), structure.unit_count
        )
        cause, rest = (series / np.bincount(structure.periods)[:, None]).T
        drifts = _wanders(rest, len(names) - 1) and _memory(cause) > 0.5
        both_slow = sorted(map(_slow_memory, (cause, rest)))
        if not (drifts or (both_slow[0] > STILL and both_slow[1] > WALKING)):
            return order
        if not _has_changes(frame):
            # Levels are all there is, so only a plain walk is refused.
            if min(_memory(cause), _memory(rest)) < 1 - PLAIN_WALK / structure.unit_count:
                return order
            break
    raise UnsupportedError(
        f"{frame.treatment!r} and {frame.outcome!r} both wander over {structure.columns['time']}, "
        "like random walks, so any two such series would seem related. Ask about their changes or "
        "growth rates, with one row for each period, or add series to compare with as a `group`."
    )


def _has_changes(frame: Frame) -> bool:
    """Whether there is one row a period, and the treatment changes often enough to learn from."""
    if frame.structure.unit_count < frame.rows:
        return False
    given = frame.column(frame.treatment)
    return bool(np.count_nonzero(given != given[frame.structure.previous]) >= MIN_CHANGES)


def _memory(series: Floats) -> float:
    if (squares := series[:-1] @ series[:-1]) < 1e-18 * len(series):
        return 0.0
    return float(series[1:] @ series[:-1] / squares)


def _wanders(series: Floats, regressors: int) -> bool:
    """Whether it has a memory, and a unit root cannot be ruled out."""
    periods, memory = len(series), _memory(series)
    limit = UNIT_ROOT + UNIT_ROOT_PER_REGRESSOR * min(max(regressors, 0), 10)
    return memory > (0.5 if periods > 30 else 2 / periods**0.5) and periods * (1 - memory) < limit


def _slow_memory(series: Floats) -> float:
    if len(series) < STRETCHES:
        return 0.0
    stretches = np.arange(len(series)) * STRETCHES // len(series)
    return _memory(np.bincount(stretches, series) / np.bincount(stretches))
