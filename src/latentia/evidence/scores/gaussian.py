"""BIC from a correlation matrix, for continuous and mixed columns.

A discrete column is a block of indicator columns, treated as jointly Gaussian with the rest: the
degenerate Gaussian score (Andrews, Ramsey and Cooper 2019). The parents are kept as a Cholesky
factor, extended over all columns, so that one pass prices every change of one parent.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from latentia.evidence.scores.base import (
    Appeals,
    Flags,
    Integers,
    embedded,
    pair_price,
    parameter_price,
    whole,
)
from latentia.runtime.arrays import Floats

# Added to each variance, so that a column fixed by others has a finite score.
RIDGE = 1e-10
# Bounds the memory of the factor. Families this large are far past what a table can support.
MAX_FAMILY_COLUMNS = 2_000


class GaussianScore(NamedTuple):
    correlation: Floats
    # Variable v owns the columns starts[v]:starts[v + 1].
    starts: Integers
    owner: Integers
    rows: float
    # The penalty, per row, of a complete graph on so many columns.
    prices: Floats
    # What is taken off that for an edge between blocks of these two widths.
    rebates: Floats
    # What is added for an edge of which the rows tell less than of others; empty if there is none.
    surcharges: NDArray[np.float32]
    # The columns in the factor; the last two entries are their number and whose parents they are.
    held: Integers
    # Row j belongs to the j-th orthonormal combination of the held columns. `factor` has its
    # covariance with every column, and `inverse` its weight on each held column.
    factor: Floats
    inverse: Floats
    # Scratch space.
    listed: Flags
    scratch: Floats
    block: Floats

    def appraise(self, child: int, parents: Flags, appeals: Appeals) -> float:
        held, width = self.held, _width(self, child)
        # Starting anew for each child keeps rounding errors from piling up.
        ready = held[-2] if held[-1] == child else 0
        for at in range(ready - 1, -1, -1):
            if not parents[self.owner[held[at]]]:
                _drop(self, ready, at)
                ready -= 1
        size = _list_family(self, child, parents, ready)
        if not _price(self, size, width) < math.inf:
            # A family that is too large from the start, as by required parents, is left as it is.
            held[-1] = -1
            for u in range(len(appeals)):
                appeals[u] = 0
            return 0.0
        held[-2], held[-1] = size, child
        log_residual = 0.0
        for at in range(ready, size + width):
            variance = _extend(self, at)
            log_residual += math.log(variance) if at >= size else 0.0
        _price_additions(self, size, width, appeals)
        rebate = _price_removals(self, size, width, appeals)
        for u in range(len(self.surcharges)):
            surcharge = np.float64(self.surcharges[child, u])
            appeals[u] = 1 - (1 - appeals[u]) * math.exp(-surcharge if parents[u] else surcharge)
            rebate -= surcharge * parents[u]
        return self.rows * (log_residual + _price(self, size, width) - rebate)


def gaussian_score(
    correlation: Floats,
    starts: NDArray[np.integer],
    rows: float,
    penalty: float,
    pair_rows: NDArray[np.float32] | None = None,
) -> GaussianScore:
    """The score rows × log det(residual covariance) + price × coefficients, with two changes.

    The price of a coefficient rises as a family uses up the rows, and an edge of several
    coefficients gets a rebate. Both keep the chance of a false parent about level, and under both
    equivalent DAGs still score the same. So they do if `pair_rows` replace `rows`, with a price for
    each pair.
    """
    rows = rows if pair_rows is None else float(pair_rows.max())
    columns, widths = len(correlation), np.diff(starts)
    price = parameter_price(penalty, rows, len(widths))
    room = min(columns, MAX_FAMILY_COLUMNS, int(rows))
    widest = min(int(widths.max()), room)
    # Bartlett's correction for the test of a coefficient that has 0, 1, ... others beside it.
    freedom = rows - 2.5 - np.arange(room - 1)
    prices = np.concatenate([[0, 0], (price / freedom[freedom > 1]).cumsum().cumsum(), [np.inf]])
    return GaussianScore(
        np.require(correlation, np.float64, ["C", "W"]),
        np.array(starts, np.int64),
        np.repeat(np.arange(len(widths)), widths),
        float(rows),
        prices,
        _rebates(np.unique(widths[widths <= widest]), widest, price) / rows,
        _surcharges(pair_rows, widths, rows, penalty),
        np.zeros(columns + 2, np.int64),
        np.empty((room, columns)),
        np.empty((room, room)),
        np.zeros(columns, np.bool_),
        np.empty((2, columns)),
        np.empty((widest, widest)),
    )


def _surcharges(
    pair_rows: NDArray[np.float32] | None, widths: NDArray[np.integer], rows: float, penalty: float
) -> NDArray[np.float32]:
    if pair_rows is None:
        return np.empty((0, 0), np.float32)
    prices = pair_price(penalty, pair_rows, rows, len(widths))
    usual = parameter_price(penalty, rows, len(widths))
    if widths.max() > 1:
        # Each further coefficient adds about 2 to the χ² that chance exceeds as rarely.
        prices += 2 * (np.outer(widths, widths) - 1) * (rows / pair_rows - 1)
    return np.ascontiguousarray(np.maximum(prices - usual, 0) / (rows - 2.5), np.float32)


def _rebates(widths: NDArray[np.integer], widest: int, price: float) -> Floats:
    """Bring an edge's price down to the χ² that chance exceeds as rarely as it does `price`.

    At full price, a cause with 20 levels would have to explain a quarter of the variance to be
    seen in 1,000 rows.
    """
    rebates = np.zeros((widest + 1, widest + 1))
    if widest > 1:
        from scipy.special import chdtrc, chdtri

        freedom = np.outer(widths, widths)
        fair = chdtri(freedom, chdtrc(1, price))
        rebates[np.ix_(widths, widths)] = np.maximum(freedom * price - fair, 0)
    return rebates


@embedded
def _width(score: GaussianScore, v: int) -> int:
    return score.starts[v + 1] - score.starts[v]


@embedded
def _price(score: GaussianScore, size: int, width: int) -> float:
    """The penalty, per row, of regressing `width` columns on `size` others."""
    if size + width >= len(score.prices) - 1:
        return math.inf
    return score.prices[size + width] - score.prices[size] - score.prices[width]


@embedded
def _list_family(score: GaussianScore, child: int, parents: Flags, size: int) -> int:
    """After the first `size` held columns, list the other parents' and then the child's.

    Returns the number of the parents' columns.
    """
    held, owner, listed = score.held, score.owner, score.listed
    for at in range(size):
        listed[held[at]] = True
    for column in range(len(owner)):
        if parents[owner[column]]:
            if not listed[column]:
                held[size] = column
                size += 1
            listed[column] = False
    for at in range(_width(score, child)):
        held[size + at] = score.starts[child] + at
    return size


@embedded
def _extend(score: GaussianScore, size: int) -> float:
    """Add the next held column to a factor of `size`; returns its variance given those before."""
    factor, inverse, column = score.factor, score.inverse, score.held[size]
    row, weights, source = factor[size], inverse[size], score.correlation[column]
    variance = source[column] + RIDGE
    for j in range(size):
        variance -= factor[j, column] * factor[j, column]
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
    markup = math.exp(_price(score, size + 1, width) - price - score.rebates[width, 1])
    for c in range(len(left)):
        kept = 1 + taken[c] / left[c]
        taken[c] = 1 - markup * kept if (left[c] > 0) & (kept > 0) else 0.0
    for u in range(len(appeals)):
        appeals[u] = taken[starts[u]]
    for u in range(len(appeals) if len(left) > len(appeals) else 0):
        span = _width(score, u)
        change = _price(score, size + span, width) - price
        if span > 1 and change < math.inf:
            change += _log_det(score, np.bool_(True), starts[u], span, size + width)
            change -= _log_det(score, np.bool_(True), starts[u], span, size)
            appeals[u] = 1 - math.exp(change - score.rebates[width, span])


@embedded
def _price_removals(score: GaussianScore, size: int, width: int, appeals: Appeals) -> float:
    """The same for each parent, from its precision with and without the child.

    Returns the sum of the parents' rebates.
    """
    inverse, price = score.inverse, _price(score, size, width)
    markdown = math.exp(_price(score, size - (size > 0), width) - price + score.rebates[width, 1])
    at, rebate = whole(0), 0.0
    while at < size:
        u = score.owner[score.held[at]]
        span = _width(score, u)
        if span == 1:
            total = without = 0.0
            for j in range(at, size + width):
                total += inverse[j, at] * inverse[j, at]
                without = total if j < size else without
            appeals[u] = 1 - markdown * total / without
        else:
            change = _price(score, size - span, width) - price
            change += _log_det(score, np.bool_(False), at, span, size + width)
            change -= _log_det(score, np.bool_(False), at, span, size)
            appeals[u] = 1 - math.exp(change + score.rebates[width, span])
        at, rebate = at + span, rebate + score.rebates[width, span]
    return rebate


@embedded
def _log_det(score: GaussianScore, outside: np.bool_, first: int, span: int, size: int) -> float:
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
