"""Tests of partial correlation for weighted, grouped or serial rows.

Each test counts the rows that its own two residuals are worth, from how their variances spread over
the bands of `stats/bands.py`. For two columns that describe whole groups, it is Fisher's z on the
groups; for two that vary from row to row, it is Fisher's z on the rows.
"""

import math

import numpy as np
from numpy.typing import NDArray

from latentia.data.moments.banded import banded
from latentia.data.moments.encoding import packed
from latentia.evidence.independence.batch import PADDING, Batch, IndependenceTest, Indices
from latentia.evidence.independence.fisher_z import TOLERANCE
from latentia.evidence.independence.tails import upper_tail
from latentia.evidence.sample import Sample
from latentia.runtime.arrays import Floats, Positions
from latentia.runtime.compiled import compiled, count_bits

# Past this many products of columns in all bands (400 MB), each test works out its own.
MAX_STORED = 50_000_000


class DesignBasedTest(IndependenceTest):
    """Levels count as indicators, as in the mixed test."""

    name = "mixed"

    def __init__(self, sample: Sample) -> None:
        table = sample.coded
        assert table is not None
        self.names, self.max_order, self._rows = sample.names, sample.rows - 4, sample.rows
        self._levels, self._filled = sample.level_counts, packed(~np.isnan(table.values.T))
        found = banded(table, curved=1 < int(np.count_nonzero(self._levels)) < len(self.names))
        self._starts, self._edges, self._dimensions = found.starts, found.edges, found.dimensions
        self._products: Floats | None = None
        self._columns: Floats | None = None
        if len(found.dimensions) * found.parts.shape[1] ** 2 > MAX_STORED:
            self._columns = np.ascontiguousarray(found.parts.T)
        else:
            by_band = np.split(found.parts, found.edges[1:-1])
            self._products = np.stack([part.T @ part for part in by_band], axis=2)

    def cost(self, size: int) -> float:
        width = (size + 2) * int(self._starts[-1]) / len(self.names)
        from_rows = 0 if self._columns is None else 2e-10 * self._rows * width**2
        return 3e-7 + 1e-9 * len(self._dimensions) * width**3 + from_rows

    def p_values(self, batch: Batch, floor: float = 0.0) -> Floats:
        statistics, freedom = _statistics(
            batch.pairs,
            batch.starts,
            batch.sets,
            self._starts,
            self._levels,
            self._filled,
            self._rows,
            self._products,
            self._columns,
            self._edges,
            self._dimensions,
            int(np.diff(self._starts).max()) * (batch.sets.shape[1] + 2),
        )
        return upper_tail(statistics, freedom, floor)


@compiled
def _statistics(
    pairs: Indices,
    starts: NDArray[np.int64],
    sets: Indices,
    blocks: Indices,
    levels: NDArray[np.int64],
    filled: NDArray[np.uint64],
    rows: int,
    products: Floats | None,
    columns: Floats | None,
    edges: Positions,
    dimensions: Floats,
    widest: int,
) -> tuple[Floats, Floats]:
    statistics, freedom = np.empty(len(sets)), np.empty(len(sets))
    bands = len(dimensions)
    # Each chosen column, and its role: 0 for a given one, 1 for x's and 2 for y's.
    chosen, roles = np.empty(widest, np.int64), np.empty(widest, np.int64)
    own, scratch = np.empty((widest, widest, bands)), np.empty((3, widest, widest))
    shares = np.empty((3, bands))
    complete = np.empty(filled.shape[1], np.uint64)
    for question in range(len(pairs)):
        x, y = pairs[question, 0], pairs[question, 1]
        curved = levels[x] > 0 and levels[y] > 0
        for row in range(starts[question], starts[question + 1]):
            for word in range(len(complete)):
                complete[word] = ~np.uint64(0)
            size = count = 0
            for k in range(sets.shape[1] + 2):
                role = max(k - sets.shape[1] + 1, 0)
                node = pairs[question, role - 1] if role else sets[row, k]
                if node != PADDING:
                    whole = levels[node] > 0 or (curved and not role)
                    for column in range(
                        blocks[node], blocks[node + 1] if whole else blocks[node] + 1
                    ):
                        chosen[size], roles[size] = column, role
                        size += 1
                    for word in range(len(complete)):
                        complete[word] &= filled[node, word]
            for word in range(len(complete)):
                count += count_bits(complete[word])
            for i in range(size):
                for j in range(i + 1):
                    for band in range(bands):
                        product = 0.0
                        if products is not None:
                            product = products[chosen[i], chosen[j], band]
                        if columns is not None:
                            for part in range(edges[band], edges[band + 1]):
                                product += columns[chosen[i], part] * columns[chosen[j], part]
                        own[i, j, band] = own[j, i, band] = product
            a, b, squares = _residuals(own, roles, size, scratch, shares)
            statistics[row] = _statistic(a, b, squares, shares, dimensions, count / rows)
            freedom[row] = a * b
    return statistics, freedom


@compiled
def _residuals(
    own: Floats, roles: NDArray[np.int64], size: int, scratch: Floats, shares: Floats
) -> tuple[int, int, float]:
    """Gram and Schmidt's process, in which y's columns stay as they are towards x's.

    It sums each role's `shares`, and gives the ranks of x and y and their squared correlations.
    """
    total, axes, images = scratch[0], scratch[1], scratch[2]
    for i in range(size):
        for j in range(size):
            total[i, j] = axes[i, j] = 0.0
            for band in range(own.shape[2]):
                total[i, j] += own[i, j, band]
    for role in range(3):
        for band in range(own.shape[2]):
            shares[role, band] = 0.0
    a = b = 0
    squares = 0.0
    for i in range(size):
        axes[i, i], variance = 1.0, total[i, i]
        for j in range(i):
            if roles[j] == 0 or roles[j] == roles[i]:
                variance -= images[j, i] * images[j, i]
                for k in range(j + 1):
                    axes[i, k] -= images[j, i] * axes[j, k]
        scale = 1 / math.sqrt(variance) if variance > TOLERANCE else 0.0
        for k in range(i + 1):
            axes[i, k] *= scale
        for j in range(size):
            images[i, j] = 0.0
            for k in range(i + 1):
                images[i, j] += total[j, k] * axes[i, k]
        for j in range(i + 1):
            for k in range(i + 1):
                for band in range(own.shape[2]):
                    shares[roles[i], band] += axes[i, j] * own[j, k, band] * axes[i, k]
            if roles[j] == 1 and roles[i] == 2:
                correlation = 0.0
                for k in range(j + 1):
                    correlation += axes[j, k] * images[i, k]
                squares += correlation * correlation
        a, b = a + (roles[i] == 1 and scale > 0), b + (roles[i] == 2 and scale > 0)
    return a, b, squares


@compiled
def _statistic(
    a: int, b: int, squares: float, shares: Floats, dimensions: Floats, complete: float
) -> float:
    """Columns that vary in different bands can correlate only so far. The correlation is taken as a
    share of that reach, over the rows for which its variance is the usual one."""
    if a * b == 0:
        return np.nan
    variance = reach = spent = 0.0
    for band in range(len(dimensions)):
        both = max(shares[1, band] * shares[2, band], 0.0) / (a * b)
        variance += both / dimensions[band]
        reach += math.sqrt(both)
        spent += both * shares[0, band] / dimensions[band] ** 2
    if reach < 1e-6:
        return 0.0
    rows = reach * reach / variance
    left = rows * complete - rows * spent / variance
    share = min(squares / (min(a, b) * reach * reach), 1 - 1e-16)
    if left - a - b < 1.5:
        return np.nan
    if a * b == 1:
        return (left - 3) * math.atanh(math.sqrt(share)) ** 2
    return -(left - 1 - (a + b + 1) / 2) * min(a, b) * math.log(1 - share)
