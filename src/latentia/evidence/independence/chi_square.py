"""The chi-square and G² tests of discrete columns. A row with a gap sits out that one test."""

import math

import numpy as np
from numpy.typing import NDArray

from latentia.data.moments.encoding import packed
from latentia.data.table import Table
from latentia.evidence.independence.batch import PADDING, Batch, IndependenceTest, Indices
from latentia.evidence.independence.tails import upper_tail
from latentia.runtime.arrays import Flags, Floats
from latentia.runtime.compiled import compiled, count_bits

Bits = NDArray[np.uint64]
Counts = NDArray[np.int64]

# Up to this many cells, AND and popcount over bit sets beat a pass over the rows.
MAX_CELLS_BY_BITS = 768
# Cochran's rule: below this expected count, the chi-square law is no longer a safe guide.
SMALL_EXPECTED = 5.0
# Below this, one row in a cell adds over 2 to Pearson's statistic, and two moments do not describe
# its tail. Where one such cell makes up the statistic, it adds only what it would to G².
TINY_EXPECTED = 0.5
_LINE_WORDS = 8


class CountTest(IndependenceTest):
    """`name` is "g2", or "chi2" for Pearson's statistic corrected for sparse tables.

    The correction gives each stratum its exact null mean and, where counts are small, its exact
    variance (Haldane 1940; Dawson 1954). Continuous columns of `table` must not be asked about.
    Dependent rows are worth `pair_rows`, and the statistic shrinks with that (Rao and Scott 1984).
    """

    def __init__(
        self, table: Table, name: str, pair_rows: NDArray[np.float32] | None = None
    ) -> None:
        self._worth = None if pair_rows is None else np.minimum(pair_rows / table.rows, 1)
        self.name, self.names = name, table.names
        # Every member at least doubles the strata, and a test needs more rows than strata.
        self.max_order = int(math.log2(max(table.rows, 2)))
        levels = np.array([len(levels) for levels in table.levels])
        self._firsts = np.concatenate([[0], np.cumsum(levels)])
        with np.errstate(invalid="ignore"):
            self._codes = np.ascontiguousarray(table.values.T, np.int32)
        for v in np.flatnonzero(table.missing):
            self._codes[v, np.isnan(table.values[:, v])] = -1
        self._bits = _aligned(self._firsts[-1], table.rows)
        for codes, first, count in zip(self._codes, self._firsts, levels, strict=False):
            own = packed(codes == np.arange(count, dtype=np.int32)[:, None])
            self._bits[first : first + count, : own.shape[1]] = own
        self._complete = np.asarray(table.missing) == 0
        counts = np.arange(table.rows + 1.0 if name == "g2" else 0)
        self._n_log_n = counts * np.log(np.maximum(counts, 1))

    def cost(self, size: int) -> float:
        # Bit sets cost more with every cell, until counting row by row takes over.
        return 3e-7 + 1e-10 * self._codes.shape[1] * 3 ** min(size, 4)

    def p_values(self, batch: Batch, floor: float = 0.0) -> Floats:
        rows, width = self._codes.shape[1], batch.sets.shape[1]
        scratch = _aligned(1 + (MAX_CELLS_BY_BITS // 4 if width else 1), rows)
        arrays = self._firsts, self._codes, self._bits, self._complete, scratch, self._n_log_n
        statistics, freedom = _statistics(batch.pairs, batch.starts, batch.sets, *arrays)
        if self._worth is not None:
            statistics *= np.repeat(self._worth[tuple(batch.pairs.T)], np.diff(batch.starts))
        return upper_tail(statistics, freedom, floor)


def _aligned(count: int, rows: int) -> Bits:
    """Empty bit sets that each begin at a line of the cache, so that no load straddles two."""
    words = -(-rows // 64 // _LINE_WORDS) * _LINE_WORDS
    memory = np.zeros(count * words + _LINE_WORDS, np.uint64)
    first = -(memory.ctypes.data // 8) % _LINE_WORDS
    return memory[first : first + count * words].reshape(count, words)


@compiled
def _statistics(
    pairs: Indices,
    starts: Counts,
    sets: Indices,
    firsts: Counts,
    codes: Indices,
    bits: Bits,
    complete: Flags,
    scratch: Bits,
    n_log_n: Floats,
) -> tuple[Floats, Floats]:
    """G² if there is a table of `n_log_n`, and else Pearson's."""
    rows = codes.shape[1]
    statistics, freedom = np.empty(len(sets)), np.empty(len(sets))
    # A table that is worth testing has at most four cells a row.
    counts = np.empty(max(4 * rows, MAX_CELLS_BY_BITS), np.int64)
    margins = np.empty(len(bits) * 2, np.int64)
    for question in range(len(pairs)):
        x, y = pairs[question, 0], pairs[question, 1]
        a, b = firsts[x + 1] - firsts[x], firsts[y + 1] - firsts[y]
        most_strata = rows // max((a - 1) * (b - 1), 1) if min(a, b) > 1 else 0
        for row in range(starts[question], starts[question + 1]):
            given = sets[row]
            cells = float(max(a * b, 4))
            for z in given:
                cells *= 1 if z == PADDING else firsts[z + 1] - firsts[z]
            if cells <= MAX_CELLS_BY_BITS:
                strata = _count_by_bits(x, y, given, firsts, bits, complete, scratch, counts)
            else:
                strata = _count_by_rows(x, y, given, firsts, codes, most_strata, counts)
            if len(n_log_n):
                found = _likelihood_ratio(counts, strata, a, b, margins, n_log_n)
            else:
                found = _pearson(counts, strata, a, b, margins)
            statistics[row], freedom[row], occupied = found
            if not freedom[row] or occupied > most_strata:
                statistics[row], freedom[row] = np.nan, 1.0
    return statistics, freedom


@compiled
def _count_by_bits(
    x: int, y: int, given: Indices, firsts: Counts, bits: Bits, complete: Flags, scratch: Bits,
    counts: Counts,
) -> int:  # fmt: skip
    """Fill counts[stratum, x, y], and give the number of strata."""
    words, found, both, strata = bits.shape[1], 1, scratch[0], scratch[1:]
    for word in range(words):
        strata[0, word] = ~np.uint64(0)
    for z in given:
        if z != PADDING:
            # Level 0 comes last, as it overwrites the strata that the others are made from.
            for level in range(firsts[z + 1] - firsts[z] - 1, -1, -1):
                rows_of_level = bits[firsts[z] + level]
                for stratum in range(found):
                    old, new = strata[stratum], strata[level * found + stratum]
                    if level:
                        for word in range(words):
                            new[word] = old[word] & rows_of_level[word]
                    else:
                        for word in range(words):
                            old[word] &= rows_of_level[word]
            found *= firsts[z + 1] - firsts[z]
    cell = 0
    for stratum in range(found):
        for i in range(firsts[x], firsts[x + 1]):
            left = 0
            for word in range(words):
                shared = strata[stratum, word] & bits[i, word]
                both[word], left = shared, left + count_bits(shared)
            # Without gaps, the last level has the rows that the others leave.
            for j in range(firsts[y], firsts[y + 1] - complete[y]):
                total = 0
                for word in range(words):
                    total += count_bits(both[word] & bits[j, word])
                counts[cell], left = total, left - total
                cell += 1
            if complete[y]:
                counts[cell] = left
                cell += 1
    return found


@compiled
def _count_by_rows(
    x: int, y: int, given: Indices, firsts: Counts, codes: Indices, most: int, counts: Counts
) -> int:
    """As `_count_by_bits`, for the strata that occur. Gives 0 if they are more than `most`."""
    rows, found = codes.shape[1], 1
    stratum = np.zeros(rows, np.int32)
    for z in given:
        if z != PADDING:
            levels = firsts[z + 1] - firsts[z]
            renumbered = np.zeros(found * levels, np.int32)
            found = 0
            for row in range(rows):
                if stratum[row] < 0 or codes[z, row] < 0:
                    stratum[row] = -1
                    continue
                key = stratum[row] * levels + codes[z, row]
                if not renumbered[key]:
                    found += 1
                    renumbered[key] = found
                stratum[row] = renumbered[key] - 1
    if found > most:
        return 0
    a, b = firsts[x + 1] - firsts[x], firsts[y + 1] - firsts[y]
    for cell in range(found * a * b):
        counts[cell] = 0
    for row in range(rows):
        if stratum[row] >= 0 and codes[x, row] >= 0 and codes[y, row] >= 0:
            counts[(stratum[row] * a + codes[x, row]) * b + codes[y, row]] += 1
    return found


@compiled
def _fill_margins(counts: Counts, first: int, a: int, b: int, margins: Counts) -> int:
    """The totals of one stratum's rows and then of its columns. Gives their sum."""
    for j in range(b):
        margins[a + j] = 0
    n = 0
    for i in range(a):
        total = 0
        for j in range(b):
            total += counts[first + i * b + j]
            margins[a + j] += counts[first + i * b + j]
        margins[i] = total
        n += total
    return n


@compiled
def _likelihood_ratio(
    counts: Counts, strata: int, a: int, b: int, margins: Counts, n_log_n: Floats
) -> tuple[float, float, int]:
    """The statistic, its degrees of freedom, and the number of strata that hold rows."""
    half, freedom, occupied = 0.0, 0.0, 0
    for stratum in range(strata):
        n = _fill_margins(counts, stratum * a * b, a, b, margins)
        own, r, c = n_log_n[n], 0, 0
        for i in range(a):
            own, r = own - n_log_n[margins[i]], r + (margins[i] > 0)
        for j in range(a, a + b):
            own, c = own - n_log_n[margins[j]], c + (margins[j] > 0)
        for cell in range(stratum * a * b, (stratum + 1) * a * b):
            own += n_log_n[counts[cell]]
        if n:
            half, freedom, occupied = half + own, freedom + (r - 1) * (c - 1), occupied + 1
    return max(2 * half, 0.0), freedom, occupied


@compiled
def _pearson(
    counts: Counts, strata: int, a: int, b: int, margins: Counts
) -> tuple[float, float, int]:
    """Likewise. A sparse table whose statistic cannot vary has no degrees of freedom."""
    statistic = freedom = variance = excess = 0.0
    occupied, sparse = 0, False
    for stratum in range(strata):
        first = stratum * a * b
        n = float(_fill_margins(counts, first, a, b, margins))
        occupied += n > 0
        r = c = row_rarity = column_rarity = 0.0
        for i in range(a + b):
            if margins[i] and i < a:
                r, row_rarity = r + 1, row_rarity + n / margins[i]
            elif margins[i]:
                c, column_rarity = c + 1, column_rarity + n / margins[i]
        if r < 2 or c < 2:
            continue
        for i in range(a):
            for j in range(b):
                observed, expected = counts[first + i * b + j], margins[i] * margins[a + j] / n
                if expected:
                    term = (observed - expected) ** 2 / expected * (n - 1) / n
                    statistic += term
                    if observed and expected < TINY_EXPECTED:
                        deviance = 2 * (
                            observed * math.log(observed / expected) - observed + expected
                        )
                        excess = max(excess, term - deviance)
                    sparse |= expected < SMALL_EXPECTED
        freedom += (r - 1) * (c - 1)
        if n > 3:
            sigma, tau = (row_rarity - r * r) / (n - 2), (column_rarity - c * c) / (n - 2)
            nu, mu = (r - 1) * (n - r) / (n - 1), (c - 1) * (n - c) / (n - 1)
            exact = 2 * n / (n - 3) * (nu - sigma) * (mu - tau) + n * n / (n - 1) * sigma * tau
            variance += exact * ((n - 1) / n) ** 2
        else:
            variance += (r - 1) * (c - 1)
    if sparse and variance < 1e-9:
        return np.nan, 0.0, occupied
    if excess > statistic / 2:
        return max(statistic - excess, 0.0), freedom, occupied
    scale = 2 * freedom / variance if sparse else 1.0
    return max(statistic, 0.0) * scale, freedom * scale, occupied
