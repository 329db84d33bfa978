"""BIC from a correlation matrix, for continuous and mixed columns.

A discrete column is a block of indicator columns, treated as jointly Gaussian with the rest: the
degenerate Gaussian score (Andrews, Ramsey and Cooper 2019). The parents are kept as a Cholesky
factor, extended over all columns, so that one pass prices every change of one parent.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from latentia.evidence.batch import Floats
from latentia.evidence.scores import Appeals, Flags, embedded, parameter_price

# Added to each variance, so that a column fixed by others has a finite score.
RIDGE = 1e-10
# Bounds the memory of the factor. Families this large are far past what a table can support.
MAX_FAMILY_COLUMNS = 2_000


def _appraise(score: "GaussianScore", child: int, parents: Flags, appeals: Appeals) -> float:
    size = _hold(score, child, parents)
    first, width = score.starts[child], score.starts[child + 1] - score.starts[child]
    if not math.isfinite(score.prices[min(size + width, len(score.prices) - 1)]):
        for u in range(len(appeals)):
            appeals[u] = 0
        return 0.0  # Only required parents can use up the rows; such a family cannot change.
    log_residual = 0.0
    for i in range(width):
        log_residual += math.log(_append(score, size + i, first + i))
    _price_additions(score, size, width, appeals)
    _price_removals(score, size, width, appeals)
    return score.rows * (log_residual + _price(score, size, width))


class GaussianScore(NamedTuple):
    correlation: Floats
    # Variable v owns the columns starts[v]:starts[v + 1].
    starts: NDArray[np.int64]
    owner: NDArray[np.int64]
    rows: float
    # The penalty, per row, of a complete graph on so many columns.
    prices: Floats
    # The columns in the factor; the last two entries are their number and whose parents they are.
    held: NDArray[np.int64]
    # Row j belongs to the j-th orthonormal combination of the held columns. `factor` has its
    # covariance with every column, and `inverse` its weight on each held column.
    factor: Floats
    inverse: Floats
    scratch: Floats
    block: Floats

    appraise = staticmethod(_appraise)


def gaussian_score(
    correlation: Floats, starts: NDArray[np.integer], rows: float, penalty: float
) -> GaussianScore:
    """The score rows × log det(residual covariance) + price × coefficients.

    The price of a coefficient rises as a family uses up the rows, which keeps the chance of a
    false parent level and leaves each fit some degrees of freedom. It depends on the family's
    size alone, so equivalent DAGs still score the same.
    """
    columns, widths = len(correlation), np.diff(starts)
    room, widest = min(columns, MAX_FAMILY_COLUMNS, int(rows)), int(widths.max())
    # Bartlett's correction for the test of a coefficient that has 0, 1, ... others beside it.
    freedom = rows - 2.5 - np.arange(room - 1)
    steps = parameter_price(penalty, rows, len(widths)) / freedom[freedom > 1]
    prices = np.concatenate([[0, 0], steps.cumsum().cumsum(), [np.inf]])
    return GaussianScore(
        np.require(correlation, np.float64, "CW"),
        np.array(starts, np.int64),
        np.repeat(np.arange(len(widths)), widths),
        float(rows),
        prices,
        np.zeros(columns + 2, np.int64),
        np.empty((room + 1, columns)),
        np.empty((room + 1, room + 1)),
        np.empty((2, columns)),
        np.empty((widest, widest)),
    )


@embedded
def _price(score: GaussianScore, size: int, width: int) -> float:
    """The penalty, per row, of regressing `width` columns on `size` others."""
    if size + width >= len(score.prices) - 1:
        return math.inf
    return score.prices[size + width] - score.prices[size] - score.prices[width]


@embedded
def _hold(score: GaussianScore, child: int, parents: Flags) -> int:
    """Make the factor that of `parents`, reusing what it has; returns its number of columns."""
    held, fresh = score.held, score.scratch[0]
    # Starting anew for each child keeps rounding errors from piling up.
    size = held[-2] if held[-1] == child else 0
    for at in range(size - 1, -1, -1):
        if not parents[score.owner[held[at]]]:
            _drop(score, size, at)
            size -= 1
    for u in range(len(parents)):
        fresh[u] = parents[u]
    for at in range(size):
        fresh[score.owner[held[at]]] = 0
    for u in range(len(parents)):
        if fresh[u]:
            for column in range(score.starts[u], score.starts[u + 1]):
                if size < len(score.factor):
                    _append(score, size, column)
                    size += 1
    held[-2], held[-1] = size, child
    return size


@embedded
def _append(score: GaussianScore, size: int, column: int) -> float:
    """Put `column` after the first `size` of the factor; returns its variance given those."""
    factor, inverse = score.factor, score.inverse
    row, weights, source = factor[size], inverse[size], score.correlation[column]
    variance = source[column] + RIDGE
    for j in range(size):
        variance -= factor[j, column] ** 2
        weights[j] = inverse[j, size] = 0.0
    variance = variance if variance > RIDGE else RIDGE
    scale = 1 / math.sqrt(variance)
    for c in range(len(row)):
        row[c] = source[c] * scale
    row[column] += RIDGE * scale
    for j in range(size):
        share, earlier, earlier_weights = factor[j, column] * scale, factor[j], inverse[j]
        for c in range(len(row)):
            row[c] -= share * earlier[c]
        for i in range(j + 1):
            weights[i] -= share * earlier_weights[i]
    weights[size] = scale
    score.held[size] = column
    return variance


@embedded
def _drop(score: GaussianScore, size: int, at: int) -> None:
    """Take a column out of the factor, by Givens rotations that carry it to the last row."""
    factor, inverse, held = score.factor, score.inverse, score.held
    for j in range(at, size - 1):
        held[j] = held[j + 1]
        cos, sin = factor[j, held[j]], factor[j + 1, held[j]]
        scale = 1 / math.sqrt(cos * cos + sin * sin)
        _rotate(factor[j], factor[j + 1], factor.shape[1], cos * scale, sin * scale)
        _rotate(inverse[j], inverse[j + 1], size, cos * scale, sin * scale)
        for i in range(at, size - 1):
            inverse[j, i] = inverse[j, i + 1]


@embedded
def _rotate(upper: Floats, lower: Floats, length: int, cos: float, sin: float) -> None:
    for c in range(length):
        upper[c], lower[c] = cos * upper[c] + sin * lower[c], cos * lower[c] - sin * upper[c]


@embedded
def _price_additions(score: GaussianScore, size: int, width: int, appeals: Appeals) -> None:
    """Appeal is 1 - exp(change of score / rows), which needs no logarithm for a single column.

    The change follows from how much of a candidate's variance, given the parents, the child
    leaves. The child's rows come after the parents' in the factor.
    """
    left, taken, starts = score.scratch[0], score.scratch[1], score.starts
    for c in range(len(left)):
        left[c], taken[c] = 1 + RIDGE, 0.0
    for j in range(size + width):
        row, sums = score.factor[j], left if j < size else taken
        for c in range(len(row)):
            sums[c] -= row[c] * row[c]
    price = _price(score, size, width)
    markup = math.exp(_price(score, size + 1, width) - price)
    for c in range(len(left)):
        kept = 1 + taken[c] / left[c]
        taken[c] = 1 - markup * kept if (left[c] > 0) & (kept > 0) else 0.0
    for u in range(len(appeals)):
        appeals[u] = taken[starts[u]]
    if len(left) == len(appeals):
        return
    for u in range(len(appeals)):
        span = starts[u + 1] - starts[u]
        if span != 1:
            change = _price(score, size + span, width) - price
            change += _log_det(score, True, starts[u], span, size + width)
            change -= _log_det(score, True, starts[u], span, size)
            appeals[u] = 1 - math.exp(change)


@embedded
def _price_removals(score: GaussianScore, size: int, width: int, appeals: Appeals) -> None:
    """The same for each parent, from its precision with and without the child."""
    price = _price(score, size, width)
    markdown = math.exp(_price(score, size - 1, width) - price) if size else 0.0
    at = 0
    while at < size:
        u = score.owner[score.held[at]]
        span = score.starts[u + 1] - score.starts[u]
        if span == 1:
            without = added = 0.0
            for j in range(at, size):
                without += score.inverse[j, at] ** 2
            for j in range(size, size + width):
                added += score.inverse[j, at] ** 2
            appeals[u] = 1 - markdown * (1 + added / without)
        else:
            change = _price(score, size - span, width) - price
            change += _log_det(score, False, at, span, size + width)
            change -= _log_det(score, False, at, span, size)
            appeals[u] = 1 - math.exp(change)
        at += span


@embedded
def _log_det(score: GaussianScore, outside: bool, first: int, span: int, size: int) -> float:
    """Of a block's covariance given the first `size` held columns, or its precision among them."""
    block, rows = score.block, score.factor if outside else score.inverse
    total = 0.0
    for a in range(span):
        for b in range(a + 1):
            entry = 0.0
            for j in range(size):
                entry += rows[j, first + a] * rows[j, first + b]
            if outside:
                entry = score.correlation[first + a, first + b] + RIDGE * (a == b) - entry
            for j in range(b):
                entry -= block[a, j] * block[b, j]
            if b < a:
                block[a, b] = entry / block[b, b]
            else:
                entry = entry if entry > RIDGE else RIDGE
                block[a, a] = math.sqrt(entry)
                total += math.log(entry)
    return total
