"""DirectLiNGAM (Shimizu and others 2011), for linear relations with noise that is not Gaussian.

The first cause is the column that is most independent of what it leaves of each other one, by the
likelihood ratios of Hyvärinen and Smith (2013). It is regressed out of the rest, and so on. Edges
are then chosen along that order by BIC. No common cause may be hidden.
"""

import math
import time

import numpy as np
from numpy.typing import NDArray

from latentia.discovery.skeleton.background import Constraints
from latentia.evidence.sample import Sample
from latentia.evidence.scores.base import PENALTY
from latentia.runtime.arrays import Floats
from latentia.runtime.compiled import compiled
from latentia.runtime.errors import InputError, LimitError
from latentia.runtime.executor import stop_if_abandoned
from latentia.runtime.progress import Task
from latentia.runtime.wording import counted, listed
from latentia.stats.linalg import standardised

# Time grows with the cube of the columns.
MAX_COLUMNS = 500
# Noise counts as Gaussian unless the Jarque-Bera test rejects that at this level.
NORMALITY_LEVEL = 0.001


def _complete_columns(sample: Sample) -> Floats:
    """One standardised row for each column, over the complete rows."""
    table = sample.rows_as_read
    if discrete := [name for name, kind in sample.types.items() if kind != "continuous"]:
        raise InputError(
            f"LiNGAM needs continuous columns, unlike {listed(discrete, most=8)}. Leave those out, "
            "declare them continuous with `types`, or use the default method."
        )
    if len(table.names) > MAX_COLUMNS:
        raise LimitError(f"LiNGAM takes at most {MAX_COLUMNS} columns. Choose `columns`.")
    values = table.values[~np.isnan(table.values).any(axis=1)]
    if len(values) < 2 * len(table.names) + 10:
        raise InputError(
            f"LiNGAM needs over twice as many complete rows as columns, but has "
            f"{counted(len(values), 'row')}. Leave out columns, those with gaps first."
        )
    return np.ascontiguousarray(standardised(values).T)


def lingam_dag(
    sample: Sample, constraints: Constraints, deadline: float | None = None
) -> tuple[list[set[int]], bool]:
    """Each node's parents, and whether the order was finished before the deadline or Ctrl-C."""
    columns = _complete_columns(sample)
    correlation = np.atleast_2d(np.corrcoef(columns))
    later, rest, order = constraints.later(), list(range(len(columns))), list[int]()
    residuals, finished = columns.copy(), True
    with Task("Ordering the columns", len(rest)) as task:
        while rest:
            waiting = set().union(*(later[node] for node in rest))
            free = np.array([at for at, node in enumerate(rest) if node not in waiting], np.int64)
            finished &= deadline is None or time.monotonic() < deadline
            try:
                stop_if_abandoned()
                at = _most_exogenous(residuals, free) if finished else int(free[0])
                task.advance()
            except KeyboardInterrupt:
                at, finished = int(free[0]), False
            order.append(rest.pop(at))
            cause, residuals = residuals[at], np.delete(residuals, at, axis=0)
            residuals -= np.outer(residuals @ cause / (cause @ cause), cause)
            residuals /= np.maximum(residuals.std(axis=1, keepdims=True), 1e-12)
    parents: list[set[int]] = [set() for _ in order]
    for place, node in enumerate(order):
        allowed = [other for other in order[:place] if not constraints.rules_out(other, node)]
        kept = {other for other in allowed if (other, node) in constraints.required}
        parents[node] = _pruned(correlation, columns.shape[1], node, allowed, kept)
    return parents, finished


def _pruned(
    correlation: Floats, rows: int, node: int, causes: list[int], kept: set[int]
) -> set[int]:
    """Drop the weakest cause while that lowers the BIC."""
    precision = np.linalg.pinv(
        correlation[np.ix_([*causes, node], [*causes, node])], hermitian=True
    )
    while set(causes) - kept:
        shares = precision[-1, :-1] ** 2 / (precision[-1, -1] * precision.diagonal()[:-1])
        at = int(np.where(np.isin(causes, list(kept)), np.inf, shares).argmin())
        if -rows * math.log1p(-min(shares[at], 1 - 1e-12)) > PENALTY * math.log(rows):
            break
        precision -= np.outer(precision[at], precision[at]) / precision[at, at]
        precision = np.delete(np.delete(precision, at, axis=0), at, axis=1)
        causes = causes[:at] + causes[at + 1 :]
    return set(causes)


def shown_by_noise(sample: Sample, parents: list[set[int]]) -> list[tuple[int, int]]:
    """The edges with non-Gaussian noise at an end; no other can be told from its reverse.

    See Hoyer and others (2008).
    """
    from scipy.stats import jarque_bera  # Half a second, which no other search should pay.

    columns, skewed = _complete_columns(sample), set()
    for node, own in enumerate(parents):
        causes = columns[sorted(own)].T
        noise = columns[node] - causes @ np.linalg.lstsq(causes, columns[node])[0]
        if jarque_bera(noise).pvalue < NORMALITY_LEVEL:
            skewed.add(node)
    return [(a, b) for b, own in enumerate(parents) for a in sorted(own) if {a, b} & skewed]


@compiled
def _negentropy(a: Floats, b: Floats, weight: float) -> float:
    """Hyvärinen's (1998) approximation, for a - weight * b brought to unit variance."""
    scale = 1 / math.sqrt(max(1 - weight * weight, 1e-12))
    even = odd = 0.0
    for row in range(len(a)):
        u = (a[row] - weight * b[row]) * scale
        even += abs(u) + math.log(0.5 + 0.5 * math.exp(-2 * abs(u)))
        odd += u * math.exp(-u * u / 2)
    return 79.047 * (even / len(a) - 0.37457) ** 2 + 7.4129 * (odd / len(a)) ** 2


@compiled
def _most_exogenous(columns: Floats, candidates: NDArray[np.int64]) -> int:
    """The one with the least evidence of being an effect. Each is dropped once it cannot win."""
    size, rows = columns.shape
    own, ratios = np.empty(size), np.full((size, size), np.nan)
    for i in range(size):
        own[i] = _negentropy(columns[i], columns[i], 0.0)
    best, least = candidates[0], np.inf
    for i in candidates:
        against = 0.0
        for j in range(size):
            if against >= least:
                break
            if j != i and np.isnan(ratios[i, j]):
                r = 0.0
                for row in range(rows):
                    r += columns[i, row] * columns[j, row] / rows
                forward = own[i] + _negentropy(columns[j], columns[i], r)
                ratios[i, j] = forward - own[j] - _negentropy(columns[i], columns[j], r)
                ratios[j, i] = -ratios[i, j]
            if j != i:
                against += min(ratios[i, j], 0.0) ** 2
        if against < least:
            best, least = i, against
    return int(best)
