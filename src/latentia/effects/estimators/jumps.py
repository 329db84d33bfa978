"""Where residuals jump along a column, which no smooth curve can follow."""

import numpy as np
from scipy.special import fdtrc

from latentia.runtime.arrays import Floats
from latentia.stats.linalg import scaled_whitener

# By simulation, the largest deviate over all cuts of a column passes this in 1 of 1,000 tables.
CLEAR_JUMP = 4.5
MIN_ROWS_BEYOND = 10
# Residuals that differ between the values of a column more than this chance allows.
LEVELS_ALPHA = 1e-4
MIN_ROWS_PER_VALUE = 5


def sharpest_jump(values: Floats, terms: Floats, residuals: Floats) -> tuple[float, float]:
    """The normal deviate of the best step function, and its threshold.

    `terms` are the functions of `values` that the residuals are already free of.
    """
    order = np.argsort(values)
    # A stable sort takes five times as long, and differs only among ties.
    order = order if np.diff(values[order]).all() else np.argsort(values, kind="stable")
    values, residuals, rows = values[order], residuals.take(order, axis=0), len(values)
    below = np.flatnonzero(np.diff(values) > 0) + 1
    below = below[(below >= MIN_ROWS_BEYOND) & (below <= rows - MIN_ROWS_BEYOND)]
    if not len(below):
        return 0.0, 0.0
    basis = terms.take(order, axis=0) @ scaled_whitener(terms.T @ terms)
    # The squared length of each step, once the terms have followed what they can of it.
    lengths = below - np.square(basis.cumsum(axis=0)[below - 1]).sum(axis=1)
    squares = np.vstack([np.zeros(residuals.shape[1]), np.square(residuals).cumsum(axis=0)])
    start, stop = (np.clip(below + side * max(rows // 10, 20), 0, rows) for side in (-1, 1))
    variances = np.maximum(
        (squares[stop] - squares[start]) / (stop - start)[:, None], squares[-1] / rows
    )
    scores = np.square(residuals.cumsum(axis=0)[below - 1]) / (variances + 1e-12)
    scores /= np.where(lengths > 1e-3, lengths, np.inf)[:, None]
    best = scores.sum(axis=1).argmax()
    return float(np.sqrt(scores[best].max())), float(
        values[below[best] - 1 : below[best] + 1].mean()
    )


def share_between_values(values: Floats, columns: Floats) -> tuple[Floats, Floats]:
    """For each centred column, the share of its variance that the distinct `values` explain, and
    the p-value of that."""
    at, sizes = np.unique(values, return_inverse=True, return_counts=True)[1:]
    between = np.array([np.square(np.bincount(at, column)) @ (1 / sizes) for column in columns.T])
    shares = np.minimum(between / (np.square(columns).sum(axis=0) + 1e-12), 1 - 1e-12)
    used, left = len(sizes) - 1, len(values) - len(sizes)
    return shares, fdtrc(used, left, shares / (1 - shares) * left / used)
