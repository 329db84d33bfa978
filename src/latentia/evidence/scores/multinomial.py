"""BIC for discrete columns, each with a free probability table given its parents.

Plain BIC charges every cell of a table in full, however few rows reach it, and so misses edges.
A table is charged its minimax regret instead, which tends to BIC's price as the cells fill (the
quotient normalised maximum likelihood of Silander, Leppä-aho, Jääsaari and Roos 2018).

The log likelihood of a family is a difference of two sums of n log n over cells, with and without
the child. Cells are counted on bit sets of rows, one set for each level of each column.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from latentia.data.moments.encoding import packed
from latentia.evidence.scores.base import Appeals, Flags, Integers, embedded, parameter_price, whole
from latentia.runtime.arrays import Floats
from latentia.runtime.compiled import count_bits

Words = NDArray[np.uint64]

# No family may have more cells than this for each row, so memory follows the rows.
MAX_CELLS_PER_ROW = 16


class MultinomialScore(NamedTuple):
    # The levels of all columns are numbered in one run; column v owns starts[v]:starts[v + 1].
    levels: Integers
    starts: Integers
    # Each row's levels, and each level's rows.
    codes: NDArray[np.uint32]
    bits: Words
    rows: float
    edge_price: float
    n_log_n: Floats
    # Scratch: the parents, the family's counts, and the log likelihood after each change.
    members: Integers
    table: Integers
    fits: Floats
    # Scratch: the rows of one stratum and of one of its cells, and how many have each level.
    masks: Words
    tallies: Integers

    def appraise(self, child: int, parents: Flags, appeals: Appeals) -> float:
        levels, fits = self.levels, self.fits
        size, strata = whole(0), 1.0
        for u in range(len(parents)):
            appeals[u] = fits[u] = 0.0
            if parents[u]:
                self.members[size] = u
                size, strata = size + 1, strata * levels[u]
        price = _price(self, strata, levels[child])
        if price == math.inf:
            return 0.0  # A family that is too large from the start is left as it is.
        fit = _count(self, child, size, int(strata))
        stride = whole(1)
        for u in self.members[:size]:
            fits[u] = _fit_without(self, int(strata), levels[child], stride, levels[u])
            stride *= levels[u]
        for u in range(len(parents)):
            changed = strata / levels[u] if parents[u] else strata * levels[u]
            gain = 2 * (fits[u] - fit) + price - _price(self, changed, levels[child])
            gain += self.edge_price if parents[u] else -self.edge_price
            appeals[u] = gain
        return price + size * self.edge_price - 2 * fit


def multinomial_score(columns: NDArray[np.number], penalty: float) -> MultinomialScore:
    """The score of level numbers, a column a row. Levels that do not occur cost nothing.

    What `penalty` asks beyond plain BIC is charged once for each edge, so that an edge between two
    binary columns costs about as much as one between two continuous ones.
    """
    count, rows = columns.shape
    codes = np.empty((rows, count), np.uint32)
    starts, bits = [0], []
    for v, column in enumerate(columns):
        numbers = column.astype(np.intp)
        present = np.bincount(numbers) > 0
        codes[:, v] = (present.cumsum() - 1 + starts[-1])[numbers]
        bits += [packed(numbers[None] == level) for level in np.flatnonzero(present)]
        starts.append(len(bits))
    counts = np.arange(rows + 1.0)
    return MultinomialScore(
        np.diff(starts),
        np.array(starts),
        codes,
        np.concatenate(bits),
        float(rows),
        parameter_price(penalty, rows, count) - math.log(rows),
        counts * np.log(np.maximum(counts, 1)),
        np.empty(count, np.int64),
        np.empty(MAX_CELLS_PER_ROW * rows, np.int64),
        np.empty(count),
        np.empty((2, bits[0].size), np.uint64),
        np.empty((2, len(bits)), np.int64),
    )


@embedded
def _price(score: MultinomialScore, strata: float, states: int) -> float:
    if strata * states > len(score.table):
        return math.inf
    return 2 * (_regret(score.rows, strata * states) - _regret(score.rows, strata))


@embedded
def _regret(rows: float, cells: float) -> float:
    """The regret of a multinomial, as Szpankowski and Weinberger (2012) approximate it."""
    ratio = cells / rows
    c = 0.5 + 0.5 * math.sqrt(1 + 4 / ratio)
    per_row = math.log(ratio) + (ratio + 2) * math.log(c) - 1 / c
    return rows * per_row - 0.5 * math.log(c + 2 / ratio)


@embedded
def _count(score: MultinomialScore, child: int, size: int, strata: int) -> float:
    """Fill `table`, and `fits` for each added parent; returns the family's own log likelihood."""
    stratum_rows, cell_rows, bits = score.masks[0], score.masks[1], score.bits
    in_stratum, in_cell, states = score.tallies[0], score.tallies[1], score.levels[child]
    fit = 0.0
    for stratum in range(strata):
        for word in range(len(stratum_rows)):
            stratum_rows[word] = ~np.uint64(0)
        rest = stratum
        for u in score.members[:size]:
            level_rows = bits[score.starts[u] + rest % score.levels[u]]
            rest //= score.levels[u]
            for word in range(len(stratum_rows)):
                stratum_rows[word] &= level_rows[word]
        total = 0
        for state in range(states):
            count, level_rows = whole(0), bits[score.starts[child] + state]
            for word in range(len(cell_rows)):
                cell_rows[word] = stratum_rows[word] & level_rows[word]
                count += count_bits(cell_rows[word])
            score.table[stratum * states + state] = count
            if count:
                _tally(score, count)
                _add_fits(score, in_cell, 1.0)
                for level in range(len(in_cell)):
                    in_stratum[level] = in_cell[level] + (in_stratum[level] if total else 0)
                fit += score.n_log_n[count]
                total += count
        if total:
            _add_fits(score, in_stratum, -1.0)
            fit -= score.n_log_n[total]
    return fit


@embedded
def _tally(score: MultinomialScore, count: int) -> None:
    """Count each level of each column among the `count` rows of the present cell."""
    cell_rows, tallies = score.masks[1], score.tallies[1]
    if 4 * count * len(score.levels) < len(cell_rows) * len(tallies):
        # A small cell is quicker to read row by row.
        for level in range(len(tallies)):
            tallies[level] = 0
        for at in range(len(cell_rows)):
            word = cell_rows[at]
            while word:
                lowered = word - np.uint64(1)
                row = (64 * at + count_bits(~word & lowered)) ^ 7  # Bytes fill from the top.
                for level in score.codes[row]:
                    tallies[level] += 1
                word &= lowered
        return
    for u in range(len(score.levels)):
        last, left = score.starts[u + 1] - 1, count
        for level in range(score.starts[u], last):
            shared, level_rows = 0, score.bits[level]
            for at in range(len(cell_rows)):
                shared += count_bits(cell_rows[at] & level_rows[at])
            tallies[level] = shared
            left -= shared
        tallies[last] = left


@embedded
def _add_fits(score: MultinomialScore, tallies: Integers, sign: float) -> None:
    for u in range(len(score.levels)):
        for level in range(score.starts[u], score.starts[u + 1]):
            score.fits[u] += sign * score.n_log_n[tallies[level]]


@embedded
def _fit_without(
    score: MultinomialScore, strata: int, states: int, stride: int, levels: int
) -> float:
    """The log likelihood of `table` summed over a parent whose levels are `stride` strata apart."""
    fit = 0.0
    for merged in range(strata // levels):
        first, total = merged // stride * stride * levels + merged % stride, 0
        for state in range(states):
            count = 0
            for level in range(levels):
                count += score.table[(first + level * stride) * states + state]
            fit += score.n_log_n[count]
            total += count
        fit -= score.n_log_n[total]
    return fit
