"""Covariates that behave as noisy measures of one hidden confounder (after Kummerfeld, Lim and
Shi 2024)."""

from contextlib import suppress
from itertools import combinations

import numpy as np

from latentia.data.table import Table
from latentia.effects.estimators.by_design import checks
from latentia.effects.estimators.by_design.proxies import Measures
from latentia.effects.fit import EstimationOptions, UnsupportedError
from latentia.effects.frame import Frame
from latentia.effects.strategy import Proximal
from latentia.effects.studies import MAX_PROXIES
from latentia.stats.levels import MAX_DENSE_LEVELS
from latentia.stats.linalg import standardised

# Two would pass the tests too easily, and with fewer rows so would any.
LEAST_PROXIES, LEAST_ROWS = 3, 300
# Measures of one thing correlate at least so much: Cohen's bound for a moderate correlation.
ALIKE = 0.3
# The proxies must be tied to the treatment and to the outcome by so many standard errors.
_CLEAR = 3.0
# More rows add little to the choice, and cost time.
_MOST_ROWS = 50_000


def proxies_among(table: Table, x: str, y: str, given: tuple[str, ...]) -> tuple[str, ...]:
    def is_number(name: str) -> bool:
        at = table.index(name)
        return table.types[at] != "categorical" and len(table.levels[at]) != 2

    numbers = sorted(filter(is_number, given))
    wide = any(len(table.levels[table.index(name)]) > MAX_DENSE_LEVELS for name in given)
    arms = len(table.levels[table.index(x)])
    if len(numbers) < LEAST_PROXIES or arms > 2 or wide or table.structure.serial:
        return ()
    step = -(-table.rows // _MOST_ROWS)
    table = table.take(np.arange(0, table.rows, step)) if step > 1 else table
    table = table.select([x, y, *given]).complete_rows()
    if table.rows < LEAST_ROWS or not np.ptp(table.values[:, :2], axis=0).all():
        return ()
    block, frame = _block(table, numbers, x), Frame(table, x, y, EstimationOptions())
    # One of them may be impure.
    smaller = combinations(block, len(block) - 1) if len(block) > LEAST_PROXIES else ()
    for names in (block, *smaller) if len(block) >= LEAST_PROXIES else ():
        with suppress(UnsupportedError):
            rest = tuple(name for name in given if name not in names)
            if _confound(Measures(frame, Proximal(rest, names))):
                return tuple(sorted(names, key=table.index))
    return ()


def _block(table: Table, numbers: list[str], x: str) -> tuple[str, ...]:
    """The largest set that a greedy choice finds, in which all are alike."""
    values = standardised(np.column_stack([table.numbers(name) for name in (*numbers, x)]))
    sizes = np.abs(values.T @ values) / table.rows
    order = np.argsort(-sizes[-1, :-1], kind="stable")[: 3 * MAX_PROXIES].tolist()
    blocks = [[first] for first in order]
    for block in blocks:
        for other in order:
            if other not in block and sizes[other, block].min() >= ALIKE:
                block.append(other)
    return tuple(numbers[at] for at in max(blocks, key=len)[:MAX_PROXIES])


def _confound(measures: Measures) -> bool:
    rows, proxies = measures.frame.structure, slice(measures.count)
    if np.abs(measures.correlations).min() < ALIKE:
        return False
    # The partial correlations of their sum with the treatment and with the outcome.
    pooled = measures.values[:, proxies].sum(axis=1)
    ends = np.column_stack([pooled, measures.values[:, [measures.x, measures.y]]])
    precision = np.linalg.pinv(np.corrcoef(ends.T))
    ties = np.abs(precision[0, 1:]) / np.sqrt(precision[0, 0] * precision.diagonal()[1:])
    return bool(
        ties.min() * len(pooled) ** 0.5 > _CLEAR
        and checks.deviate(measures.effect().denominator, rows) > checks.STRONG**0.5
        and measures.one_cause() >= checks.LEVEL
    )
