"""What the rows can say against a random assignment."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from latentia.data.table import Table
from latentia.effects.estimators.by_design import checks
from latentia.effects.fit import EstimationOptions, UnsupportedError
from latentia.effects.frame import Frame
from latentia.effects.record import DesignCheck
from latentia.runtime.arrays import Flags, Floats
from latentia.stats.design_matrix import DesignMatrix
from latentia.stats.levels import MAX_DENSE_LEVELS

# A level with fewer rows cannot show an imbalance.
_LEAST_ROWS = 20
# The What Works Clearinghouse's cautious bound allows about this gap in dropout between arms.
_TOLERATED = 0.05


def trial_checks(table: Table, x: str, y: str, given: tuple[str, ...]) -> tuple[DesignCheck, ...]:
    return tuple(_checks(table.take(~np.isnan(table.column(x))), x, y, given))


def _checks(table: Table, x: str, y: str, given: tuple[str, ...]) -> Iterator[DesignCheck]:
    p_values = {}
    for name in set(given) - set(table.structure.columns.values()):
        known = table.select([x, name]).complete_rows()
        levels, column = known.levels[1], known.column(name)
        if len(levels) > MAX_DENSE_LEVELS or known.rows < 2 * _LEAST_ROWS:
            continue
        values = column[:, None] == np.arange(len(levels)) if levels else column[:, None]
        if levels:
            sizes = values.sum(axis=0)
            values = values[:, np.minimum(sizes, known.rows - sizes) >= _LEAST_ROWS]
            values = values[:, : 1 if len(levels) == 2 else None]
        if values.size and np.ptp(column) and np.ptp(known.column(x)):
            with suppress(UnsupportedError):
                p_values[name] = _differs(known, x, values.astype(np.float64))
    if p_values:
        worst = min(sorted(p_values), key=p_values.__getitem__)
        yield checks.tested(
            "balance",
            min(p_values[worst] * len(p_values), 1.0),
            "The arms differ in their covariates by no more than chance",
            f"The arms differ in {worst} by more than chance",
        )
    if (lost := np.isnan(table.column(y))).sum() >= _LEAST_ROWS:
        yield _dropout(table, x, y, lost)


def _dropout(table: Table, x: str, y: str, lost: Flags) -> DesignCheck:
    arms = Frame(table, x, x, EstimationOptions()).arm
    gap = float(np.ptp(np.bincount(arms, lost) / np.bincount(arms)))
    points = f"the share without {y} differs by {100 * gap:.1f} points between the arms"
    found = checks.tested(
        "dropout",
        _differs(table.select([x]), x, lost[:, None].astype(np.float64)),
        f"{y} is missing about as often in each arm",
        f"Dropout is unequal: {points}, so those who remain may differ",
    )
    if found.passed or gap > _TOLERATED:
        return found
    return replace(found, passed=True, finding=f"Dropout is nearly equal: {points}.")


def _differs(table: Table, x: str, values: Floats) -> float:
    frame = Frame(table, x, x, EstimationOptions())
    controls = frame.projection(DesignMatrix.of(frame.intercept))
    fit = frame.regress(frame.treatments, controls, values - values.mean(axis=0))
    units = np.eye(frame.treatments.shape[1])
    gaps = [fit.estimate(unit, at) for unit in units for at in range(values.shape[1])]
    return checks.any_differs(gaps, frame.structure)
