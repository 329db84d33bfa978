"""Whether rows depend on their neighbours along some order.

In a sorted table each column is a smooth curve plus independent noise, so neighbours are alike too.
But a step is then as large over one row as over two, whereas a series drifts further in two.
"""

import re
from itertools import permutations

import numpy as np

from latentia.runtime.arrays import Flags, Floats

TIME_NAME = re.compile(
    r"(?i:(.*[\W_])?(t|time|date|day|week|month|quarter|qtr|year|yr|period|wave|visit|round|hour|"
    r"step|tick|timestamp)s?([\W_]?(id|no|num|nr|index))?)"
)
# Normal deviates. Two columns must pass, so each may be mild where a date vouches for the order.
ALONG_DATES, ALONG_ANY_ORDER = 3.0, 4.5
MIN_ROWS = 20
# Columns with more ties are sorted by, or set by design, more often than they are series.
MIN_DISTINCT = 0.8


def is_regular(times: Floats) -> bool:
    """Whether these sorted times tick like a clock, weekends and holidays aside."""
    steps = np.diff(times)
    usual = np.median(steps)
    return bool(steps.min() > 0 and np.mean(np.abs(steps - usual) < 0.12 * usual) > 0.7)


def _ranks(columns: Floats) -> Floats:
    """From -1 to 1. Equal values share one."""
    ranks = np.empty(columns.shape)
    for at, column in enumerate(columns.T):
        _, inverse, counts = np.unique(column, return_inverse=True, return_counts=True)
        ranks[:, at] = (2 * counts.cumsum() - counts)[inverse] / len(column) - 1
    return ranks


def centred_filled(values: Floats) -> Floats:
    """With 0 in the gaps."""
    with np.errstate(all="ignore"):
        means = values.sum(axis=0) / max(len(values), 1)
        if np.isfinite(means).all():
            return values - means
        filled = np.isfinite(values)
        means = np.where(filled, values, 0).sum(axis=0) / np.maximum(filled.sum(axis=0), 1)
        return np.nan_to_num(np.where(filled, values - means, 0), posinf=0, neginf=0)


def autocorrelations(columns: Floats) -> Floats:
    """Of centred columns, at lag one."""
    squares = np.einsum("ij,ij->j", columns, columns)
    return np.einsum("ij,ij->j", columns[1:], columns[:-1]) / (squares + 1e-300)


def memory(columns: Floats) -> Floats:
    """For each column, the normal deviate of its autocorrelation or its trend."""
    ranks = _ranks(columns)
    clock = np.linspace(-1, 1, len(ranks))
    trend = clock @ ranks / np.sqrt(clock @ clock * np.square(ranks).sum(axis=0) + 1e-300)
    return np.sqrt(len(ranks)) * np.maximum(autocorrelations(ranks), np.abs(trend))


def drift(columns: Floats) -> Floats:
    """For each column, the normal deviate of how much further it moves in two rows than in one."""
    ranks = _ranks(columns)
    steps = np.diff(ranks, axis=0)
    first, second = steps[:-1], steps[1:]
    excess = first * second + (first * first + second * second) / 4
    # Under independence, the mean of the excess has half the variance of a product of two steps.
    doubt = np.sqrt(np.square(first * second).sum(axis=0) / 3 + 1e-300)
    return excess.sum(axis=0) / doubt


def _is_sawtooth(columns: Floats) -> Flags:
    """Whether each column mostly moves one way and yet gets nowhere, as if sorted within parts."""
    steps = np.diff(columns, axis=0)
    lean = np.abs(np.sign(steps).sum(axis=0)) / np.sqrt(np.count_nonzero(steps, axis=0) + 1)
    stuck = np.abs(steps.sum(axis=0)) < 0.1 * np.abs(steps).sum(axis=0)
    return (lean > ALONG_ANY_ORDER) & stuck


def unexplained(column: Floats, by: Floats) -> Floats:
    """What a line in one centred column leaves of another."""
    return column - by * (by @ column) / (by @ by + 1e-300)


def are_series(targets: Floats, pair: bool, dated: bool) -> bool:
    """Whether two of these columns, in their order, depend on their pasts.

    The key of a sorted table, and its near copies, look like series; what one leaves of another
    does not.
    """
    rows, count = targets.shape
    if rows < MIN_ROWS or count < 2:
        return False
    targets = centred_filled(targets)
    if dated:
        deviates = memory(targets)
        return bool(np.sort(deviates)[-2] > ALONG_DATES + (0 if pair else np.log10(count) - 0.3))
    with np.errstate(all="ignore"):
        likely = np.flatnonzero(autocorrelations(targets) * np.sqrt(rows) > ALONG_DATES)
    ordered = np.sort(targets[:, likely], axis=0)
    likely = likely[(ordered[1:] > ordered[:-1]).mean(axis=0) >= MIN_DISTINCT]
    if len(likely) < 2 or _is_sawtooth(targets[:, likely]).any():
        return False
    deviates = drift(targets[:, likely])
    clear = likely[np.argsort(-deviates)[: min(np.count_nonzero(deviates > ALONG_ANY_ORDER), 4)]]
    rests = [unexplained(targets[:, b], targets[:, a]) for a, b in permutations(clear, 2)]
    rests = [rest for rest in rests if rest.std() > 1e-3]
    return bool(rests) and bool(np.median(drift(np.column_stack(rests))) > ALONG_ANY_ORDER)
