"""The degenerate Gaussian test for any mix of continuous and discrete columns.

Levels become indicators, and the likelihood ratio asks whether the two blocks are still correlated
once the given columns are regressed out (Andrews, Ramsey and Cooper 2019). Between two continuous
columns it is Fisher's z.
"""

import math

import numpy as np
from numpy.typing import NDArray

from latentia.data.moments.encoding import encode, packed
from latentia.evidence.independence.batch import PADDING, Batch, IndependenceTest, Indices
from latentia.evidence.independence.chi_square import CountTest
from latentia.evidence.independence.fisher_z import TOLERANCE
from latentia.evidence.independence.tails import upper_tail
from latentia.evidence.sample import Sample
from latentia.runtime.arrays import Floats
from latentia.runtime.compiled import compiled, count_bits
from latentia.stats.linalg import standardised

# A question on discrete columns alone goes to the chi-square test if its table is this full.
ROWS_PER_CELL = 5


class MixedTest(IndependenceTest):
    """Works from stored moments, or from the rows if the table is wide or has many gaps."""

    name = "mixed"

    def __init__(self, sample: Sample, curves: bool = True) -> None:
        table = sample.coded
        assert table is not None
        self.names = sample.names
        self.max_order = sample.rows - 4
        self._levels = sample.level_counts
        self._rows = sample.rows
        discrete = int(np.count_nonzero(self._levels))
        self._counts = CountTest(table, "chi2") if discrete > 1 else None
        # The chance of a level is never linear in a continuous cause. One straight relation of the
        # two is enough for a valid test, so curves are needed only between two discrete columns.
        curved = curves and 1 < discrete < len(self.names) and not sample.coarse
        # Correlations of responses vary more than those of measured columns would.
        pair_rows = sample.moments.pair_rows if sample.coarse else None
        self._worth = None if pair_rows is None else pair_rows / sample.moments.rows
        self._filled = packed(~np.isnan(table.values.T))
        self._correlation: Floats | None = None
        self._columns: Floats | None = None
        if sample.wide or sample.heavy_gaps:
            design = encode(table, curved)
            self._columns = np.ascontiguousarray(standardised(design.matrix).T)
            self._starts = design.starts
        else:
            moments = sample.curved_moments if curved else sample.moments
            self._correlation, self._starts = moments.correlation, moments.starts

    def cost(self, size: int) -> float:
        width = (size + 2) * int(self._starts[-1]) / len(self.names)
        from_rows = 0 if self._columns is None else 2e-10 * self._rows * width**2
        return 2e-7 + 3e-10 * width**3 + from_rows

    def counted(self, batch: Batch) -> NDArray[np.bool_]:
        """The sets that the chi-square test answers."""
        levels = np.append(self._levels, 1).astype(np.float64)  # PADDING indexes the 1.
        cells = np.repeat(levels[batch.pairs].prod(axis=1), np.diff(batch.starts))
        cells *= levels[batch.sets].prod(axis=1)
        return (cells > 0) & (cells * ROWS_PER_CELL <= self._rows)

    def p_values(self, batch: Batch, floor: float = 0.0) -> Floats:
        if self._counts is None:
            return self._likelihood_ratio(batch, floor)
        counted = self.counted(batch)
        p_values = np.empty(len(counted))
        p_values[counted] = self._counts.p_values(batch.where(counted), floor)
        p_values[~counted] = self._likelihood_ratio(batch.where(~counted), floor)
        return p_values

    def _likelihood_ratio(self, batch: Batch, floor: float) -> Floats:
        widest = int(np.diff(self._starts).max()) * (batch.sets.shape[1] + 2)
        statistics, freedom = _statistics(
            batch.pairs,
            batch.starts,
            batch.sets,
            self._starts,
            self._levels,
            self._filled,
            self._correlation,
            self._columns,
            widest,
        )
        if self._worth is not None:
            statistics *= np.repeat(self._worth[tuple(batch.pairs.T)], np.diff(batch.starts))
        return upper_tail(statistics, freedom, floor)


@compiled
def _statistics(
    pairs: Indices,
    starts: NDArray[np.int64],
    sets: Indices,
    blocks: Indices,
    levels: NDArray[np.int64],
    filled: NDArray[np.uint64],
    correlation: Floats | None,
    columns: Floats | None,
    widest: int,
) -> tuple[Floats, Floats]:
    statistics, freedom = np.empty(len(sets)), np.empty(len(sets))
    chosen = np.empty(widest, np.int64)
    matrix, y_alone = np.empty((widest, widest)), np.empty((widest, widest))
    complete = np.empty(filled.shape[1], np.uint64)
    start = len(chosen) - widest  # A literal 0 would compile the helpers twice.
    for question in range(len(pairs)):
        x, y = pairs[question, 0], pairs[question, 1]
        curved = levels[x] > 0 and levels[y] > 0
        for row in range(starts[question], starts[question + 1]):
            for word in range(len(complete)):
                complete[word] = filled[x, word] & filled[y, word]
            x_at = start
            for k in range(sets.shape[1]):
                z = sets[row, k]
                if z != PADDING:
                    x_at = _choose(chosen, x_at, blocks, z, curved or levels[z] > 0)
                    for word in range(len(complete)):
                        complete[word] &= filled[z, word]
            y_at = _choose(chosen, x_at, blocks, x, levels[x] > 0)
            size = _choose(chosen, y_at, blocks, y, levels[y] > 0)
            count = 0
            for word in range(len(complete)):
                count += count_bits(complete[word])
            if correlation is not None:
                for i in range(size):
                    for j in range(i + 1):
                        matrix[i, j] = correlation[chosen[i], chosen[j]]
            if columns is not None:
                _covariance_of_complete_rows(columns, chosen, size, count, matrix)
            given, _ = _eliminate(matrix, start, x_at, size)
            for i in range(y_at, size):
                for j in range(y_at, i + 1):
                    y_alone[i, j] = matrix[i, j]
            b, volume = _eliminate(y_alone, y_at, size, size)
            a, _ = _eliminate(matrix, x_at, y_at, size)
            b_given_x, volume_given_x = _eliminate(matrix, y_at, size, size)
            wilks = min(volume_given_x / volume, 1.0) if b_given_x == b else 0.0
            freedom[row] = a * b
            if a * b == 0 or count - given - a - b < 2:
                statistics[row] = np.nan
            elif a * b == 1:
                statistics[row] = (count - given - 3) * math.atanh(math.sqrt(1 - wilks)) ** 2
            else:
                statistics[row] = -(count - 1 - given - (a + b + 1) / 2) * math.log(wilks)
    return statistics, freedom


@compiled
def _choose(chosen: NDArray[np.int64], at: int, blocks: Indices, node: int, whole: bool) -> int:
    """Append the node's design columns, or only the first of them."""
    for column in range(blocks[node], blocks[node + 1] if whole else blocks[node] + 1):
        chosen[at] = column
        at += 1
    return at


@compiled
def _eliminate(matrix: Floats, start: int, stop: int, size: int) -> tuple[int, float]:
    """Regress columns start:stop out of the later ones; give their rank and pseudo-determinant."""
    rank, volume = 0, 1.0
    for k in range(start, stop):
        if matrix[k, k] > TOLERANCE:
            rank += 1
            volume *= matrix[k, k]
            scale = 1.0 / matrix[k, k]
            for i in range(k + 1, size):
                # Mirrored into the unused upper triangle, the column can be read in order.
                slope, matrix[k, i] = matrix[i, k] * scale, matrix[i, k]
                row, pivot = np.uint64(i), np.uint64(k)
                for j in range(np.uint64(k + 1), np.uint64(i + 1)):
                    matrix[row, j] -= slope * matrix[pivot, j]
    return rank, volume


@compiled
def _covariance_of_complete_rows(
    columns: Floats, chosen: NDArray[np.int64], size: int, count: int, matrix: Floats
) -> None:
    rows = columns.shape[1]
    # A sum over the columns is NaN in just the rows that have a gap.
    probe = np.zeros(rows)
    for i in range(size):
        column = columns[chosen[i]]
        for row in range(rows):
            probe[row] += column[row]
    means = np.empty(size)
    for i in range(size):
        column, total = columns[chosen[i]], 0.0
        for row in range(rows):
            value = column[row]
            total += value if probe[row] == probe[row] else 0.0
        means[i] = total / count
        for j in range(i + 1):
            other, total = columns[chosen[j]], 0.0
            for row in range(rows):
                value = column[row] * other[row]
                total += value if probe[row] == probe[row] else 0.0
            matrix[i, j] = total / count - means[i] * means[j]
