"""Whole numbers that only label categories, such as regions 1 to 40, as the other columns show.

Along an amount, the mean of another column moves gradually. Along labels it jumps, so that
neighbouring values are no more alike than distant ones (von Neumann's ratio, 1941).
"""

import numpy as np

from latentia.data.schema.numeric_columns import MAX_ORDINAL_LEVELS
from latentia.runtime.arrays import Floats, Positions
from latentia.stats.linalg import standardised

MIN_ROWS_PER_CODE = 5
# Each column is set against all others, so wider tables are taken as they look.
MAX_COLUMNS = 300
# The ratio is 1 for labels in random order, and 0.25 for a wave of only nine values.
MIN_ROUGHNESS = 0.4
# Jumps must be this share of a column's variance, and this unlikely to be chance in any column.
MIN_SHARE = 0.03
LEVEL = 1e-6
# The outer eighths of a bell's values have under this share of the rows that its average one has.
TAPER = 0.35


def labels_categories(values: Floats, at: int) -> bool:
    """Whether the column `at`, which looks continuous, acts on another one as a category does."""
    column = values[:, at]
    filled = ~np.isnan(column)
    if values.shape[1] > MAX_COLUMNS or (column[filled] != np.floor(column[filled])).any():
        return False
    codes, level, sizes = np.unique(column[filled], return_inverse=True, return_counts=True)
    count = len(codes)
    if count <= MAX_ORDINAL_LEVELS or np.median(sizes) < MIN_ROWS_PER_CODE:
        return False
    # Labels are handed out in runs: 1 to 40, or 101 to 112 and 201 to 215.
    if codes[0] < 0 or np.mean(np.diff(codes) == 1) < 0.5 or tapers(sizes, codes):
        return False
    others = (other[filled] for j, other in enumerate(values.T) if j != at)
    courses = {_course(level, other, LEVEL / values.shape[1]) for other in others}
    return "jumps" in courses and "glides" not in courses


def tapers(sizes: Positions, values: Floats) -> bool:
    """Whether the highest values are rare, and either spaced out or the lowest are rare too.

    That marks an amount: how large a group is has nothing to do with its label.
    """
    if len(sizes) <= MAX_ORDINAL_LEVELS:
        return False
    end = max(len(sizes) // 8, 2)
    bottom, top = (np.sort(part)[end // 2] for part in (sizes[:end], sizes[-end:]))
    steps = np.diff(values)
    # Where few values repeat, the tail can thin out only by its spacing.
    if top == 1 and TAPER * np.median(steps[-end:]) >= np.median(steps[end:-end]):
        return True
    low, high = (size < TAPER * sizes.mean() for size in (bottom, top))
    return bool(high and (low or steps[-end:].mean() > 1.2 * steps[: len(steps) // 2].mean()))


def _course(level: np.ndarray, other: Floats, alpha: float) -> str | None:
    """Whether the mean of `other` clearly "jumps" or "glides" along the levels."""
    from scipy.special import chdtri

    seen = ~np.isnan(other)
    if seen.sum() < 100:
        return None
    # Clipping keeps one outlier from passing for a jump.
    level, other = level[seen], np.clip(other[seen], *np.quantile(other[seen], [0.01, 0.99]))
    other = standardised(other)
    sizes, sums = np.bincount(level), np.bincount(level, other)
    means = sums / np.maximum(sizes, 1)
    squares = np.bincount(level, np.square(other - means[level]))
    kept = sizes >= MIN_ROWS_PER_CODE
    if kept.sum() <= MAX_ORDINAL_LEVELS or not (total := other.var()) > 0:
        return None
    means, sizes, squares = means[kept], sizes[kept], squares[kept]
    within = np.maximum(squares / (sizes - 1), squares.sum() / (sizes - 1).sum())
    noise = (within + 1e-9 * total) / sizes
    steps, step_noise = np.square(np.diff(means)), noise[1:] + noise[:-1]
    # The largest step is left out, since one threshold does not make a category.
    usual = np.delete(np.arange(len(steps)), np.argmax(steps / step_noise))
    rough = np.average((steps - step_noise)[usual], weights=1 / step_noise[usual]) / 2
    between = np.average(np.square(means) - noise, weights=sizes)
    if between > 3 * MIN_SHARE * total and rough < MIN_ROUGHNESS / 2 * between:
        return "glides" if np.square(means) @ (1 / noise) > chdtri(len(steps), alpha) else None
    # Neighbouring steps share a mean, which leaves them two thirds of their degrees of freedom.
    freedom = 2 * len(steps) / 3
    clear = np.mean(steps / step_noise) * freedom > chdtri(freedom, alpha)
    return "jumps" if clear and rough > max(MIN_ROUGHNESS * between, MIN_SHARE * total) else None
