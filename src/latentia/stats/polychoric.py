"""Correlations of the normal responses behind ordered answers, with their influence values.

An ordinal column is taken to be a standard normal response cut at thresholds. Two such columns
have a polychoric correlation (Olsson 1979), one with a continuous column a polyserial one (Olsson,
Drasgow and Dorans 1982), and two continuous columns Pearson's. Thresholds come from each column
alone, and then each correlation from the rows in which both columns are filled. The influence
values allow for both steps, as in Muthén (1984).
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from latentia.runtime.arrays import Floats
from latentia.runtime.compiled import compiled
from latentia.runtime.progress import Task
from latentia.stats.linalg import standardised
from latentia.stats.ranks import normal_scores

Positions = NDArray[np.intp]

# With more levels, coarseness hides under 1% of the variance, and normal scores serve as well.
MAX_LEVELS = 24
# Where no two rows disagree, the likelihood rises all the way to 1.
MAX_CORRELATION = 0.999
# Stands for an infinite threshold: the normal density there is below 1e-21.
_FAR = 10.0
_LEAST_CHANCE = 1e-15
# Cells in one call of a kernel: a few hundredths of a second, between which Ctrl-C is heard.
_CELLS_AT_ONCE = 2_000_000
_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(8)


class _Margins(NamedTuple):
    """A column is a row of each array. A continuous one has no `levels`, and its gaps are NaN in
    `scores`. An ordinal one's `codes` count its levels from 0, and the next number marks a gap."""

    levels: Positions
    codes: NDArray[np.uint8]
    # Standardised values, or the mean response of each cell's level.
    scores: Floats
    # The thresholds, from -_FAR to _FAR, and the share of the cells below each.
    cuts: Floats
    below: Floats
    filled: Floats


@dataclass(frozen=True, eq=False)
class ResponseCorrelations:
    """`correlation` need not be positive definite. `variance` is each entry's sampling variance,
    and is infinite where two columns do not vary in the rows that they share."""

    correlation: Floats
    variance: Floats
    _margins: _Margins

    @property
    def rows(self) -> int:
        return self._margins.codes.shape[1]

    @property
    def is_ordinal(self) -> NDArray[np.bool_]:
        return self._margins.levels > 0

    def thresholds(self, column: int) -> Floats:
        return self._margins.cuts[column, 1 : self._margins.levels[column]]

    @property
    def scores(self) -> Floats:
        """For each cell, the mean of its standardised response given that cell alone."""
        return self._margins.scores.T

    def bounds(self, column: int) -> tuple[Floats, Floats]:
        """The thresholds below and above each cell of an ordinal column; both far for a gap."""
        cuts, codes = self._margins.cuts[column], self._margins.codes[column]
        is_gap = codes == self._margins.levels[column]
        return np.where(is_gap, -_FAR, cuts[codes]), np.where(is_gap, _FAR, cuts[codes + ~is_gap])

    @cached_property
    def efficiency(self) -> Floats:
        """The share of each response's variance that its levels reveal."""
        return np.where(self.is_ordinal, np.nanmean(np.square(self.scores), axis=0), 1.0)

    @cached_property
    def is_bound(self) -> NDArray[np.bool_]:
        """The pairs with so few rows against their correlation that the data give it no limit.
        Their entry is either `MAX_CORRELATION`, or for a two-by-two table about the least it is."""
        binary = np.flatnonzero(self._margins.levels == 2)
        no, yes = ((self._margins.codes[binary] == code).astype(np.float32) for code in (0, 1))
        fewest = np.minimum.reduce([no @ no.T, no @ yes.T, yes @ no.T, yes @ yes.T])
        bound = np.isinf(self.variance) & (self.correlation != 0)
        bound[np.ix_(binary, binary)] = fewest == 0
        np.fill_diagonal(bound, False)
        return bound

    def select(self, columns: Positions) -> "ResponseCorrelations":
        block = np.ix_(columns, columns)
        margins = _Margins._make(part[columns] for part in self._margins)
        return ResponseCorrelations(self.correlation[block], self.variance[block], margins)

    def influence(self, first: Positions, second: Positions, rows: Positions) -> Floats:
        """For each pair of columns and each of these rows, the row's part in the pair's error."""
        parts = np.empty((len(first), len(rows)))
        for at in _chunks(len(first), self.rows):
            known = self.correlation[first[at], second[at]]
            _solve(self._margins, first[at], second[at], known, rows, parts[at])
        return parts

    def influence_of(
        self, first: Positions, second: Positions, slopes: Any, rows: Positions
    ) -> Floats:
        """The same for functions of the pairs' correlations, as (functions, rows). `slopes` has a
        row for each pair, and may be sparse."""
        total = np.zeros((slopes.shape[1], len(rows)))
        for at in _chunks(len(first), self.rows // 4):
            total += slopes[at].T @ self.influence(first[at], second[at], rows)
        return total


def response_correlations(values: Floats, ordinal: NDArray[np.bool_]) -> ResponseCorrelations:
    """Of the columns of `values`, with NaN for a gap. Only the order of an `ordinal` column's
    values counts."""
    margins, size = _margins(values, ordinal), values.shape[1]
    first, second = (np.ascontiguousarray(side) for side in np.triu_indices(size, 1))
    found = ResponseCorrelations(np.eye(size), np.zeros((size, size)), margins)
    none = np.empty(0, np.intp)
    with Task("Polychoric correlations", len(first)) as task:
        for at in _chunks(len(first), len(values)):
            a, b = first[at], second[at]
            rho = np.full(len(a), np.nan)
            variance = _solve(margins, a, b, rho, none, np.empty((len(a), 0)))
            found.correlation[a, b] = found.correlation[b, a] = rho
            found.variance[a, b] = found.variance[b, a] = variance
            task.advance(len(a))
    return found


def _chunks(pairs: int, rows: int) -> Iterator[slice]:
    step = max(1, _CELLS_AT_ONCE // max(rows, 1))
    return (slice(start, start + step) for start in range(0, pairs, step))


def _margins(values: Floats, ordinal: NDArray[np.bool_]) -> _Margins:
    rows, size = values.shape
    margins = _Margins(
        np.zeros(size, np.intp),
        np.zeros((size, rows), np.uint8),
        np.full((size, rows), np.nan),
        np.full((size, MAX_LEVELS + 1), _FAR),
        np.ones((size, MAX_LEVELS + 1)),
        np.empty(size),
    )
    for j, column in enumerate(values.T):
        filled = ~np.isnan(column)
        margins.filled[j] = filled.sum()
        _, codes, counts = np.unique(column[filled], return_inverse=True, return_counts=True)
        if not ordinal[j] or (levels := len(counts)) > MAX_LEVELS:
            margins.scores[j] = standardised(normal_scores(column) if ordinal[j] else column)
            continue
        below = np.append(0, counts.cumsum()) / len(codes)
        cuts = ndtri(below).clip(-_FAR, _FAR)
        means = -np.diff(np.exp(-(cuts**2) / 2)) / math.sqrt(2 * math.pi) / np.diff(below)
        margins.levels[j] = margins.codes[j] = levels
        margins.codes[j, filled], margins.scores[j, filled] = codes, means[codes]
        margins.cuts[j, : levels + 1], margins.below[j, : levels + 1] = cuts, below
    return margins


@compiled
def _solve(
    margins: _Margins,
    first: Positions,
    second: Positions,
    rho: Floats,
    rows: Positions,
    parts: Floats,
) -> Floats:
    """Estimate each `rho` that is NaN, and fill `parts` for `rows`. Returns the variances."""
    variance = np.empty(len(first))
    tables = np.empty((5, MAX_LEVELS + 1, MAX_LEVELS + 1))
    pulls = np.empty((3, MAX_LEVELS + 1))
    cells = np.empty(margins.codes.shape[1])
    for k in range(len(first)):
        x, y = first[k], second[k]
        if margins.levels[x] < margins.levels[y]:
            x, y = y, x
        if margins.levels[y]:
            rho[k], variance[k] = _polychoric(margins, x, y, rho[k], tables, pulls)
            for at in range(len(rows)):
                parts[k, at] = tables[4, margins.codes[x, rows[at]], margins.codes[y, rows[at]]]
            continue
        if margins.levels[x]:
            rho[k], variance[k] = _polyserial(margins, x, y, rho[k], cells, pulls)
        else:
            rho[k], variance[k] = _pearson(margins.scores[x], margins.scores[y], cells)
        for at in range(len(rows)):
            parts[k, at] = cells[rows[at]]
    return variance


@compiled
def _density(z: float) -> float:
    return math.exp(-z * z / 2) / math.sqrt(2 * math.pi)


@compiled
def _cdf(z: float) -> float:
    return math.erfc(-z / math.sqrt(2)) / 2


@compiled
def _stepped(rho: float, step: float, low: float, high: float, turn: int) -> float:
    """A scoring step, of at most half the way across the bracket. Where a few rows lie far from
    the rest such steps crawl, so after the first few every other one is that half."""
    half = ((high if step > 0 else low) - rho) / 2
    crawls = turn > 7 and turn % 2 == 1
    return rho + (step if abs(step) < abs(half) and not crawls else half)


@compiled
def _pearson(x: Floats, y: Floats, cells: Floats) -> tuple[float, float]:
    count = sum_x = sum_y = xx = yy = xy = 0.0
    for row in range(len(x)):
        cells[row] = 0.0
        if not math.isnan(x[row] + y[row]):
            count, sum_x, sum_y = count + 1, sum_x + x[row], sum_y + y[row]
            xx, yy, xy = xx + x[row] * x[row], yy + y[row] * y[row], xy + x[row] * y[row]
    xx, yy = xx - sum_x * sum_x / count, yy - sum_y * sum_y / count
    if not (xx > 1e-9 and yy > 1e-9):
        return 0.0, math.inf
    rho, variance = (xy - sum_x * sum_y / count) / math.sqrt(xx * yy), 0.0
    for row in range(len(x)):
        u, v = (x[row] - sum_x / count) / math.sqrt(xx), (y[row] - sum_y / count) / math.sqrt(yy)
        if not math.isnan(u + v):
            cells[row] = u * v - rho * (u * u + v * v) / 2
            variance += cells[row] * cells[row]
    return rho, variance


@compiled
def _polychoric(
    margins: _Margins, x: int, y: int, rho: float, tables: Floats, pulls: Floats
) -> tuple[float, float]:
    """Leaves in `tables[4]` the influence of a row with each two codes."""
    counts, chances, slopes, parts = tables[0], tables[2], tables[3], tables[4]
    size_x, size_y = margins.levels[x], margins.levels[y]
    for a in range(size_x + 1):
        for b in range(size_y + 1):
            counts[a, b] = parts[a, b] = 0.0
    codes_x, codes_y = margins.codes[x], margins.codes[y]
    for row in range(len(codes_x)):
        counts[codes_x[row], codes_y[row]] += 1
    start = _start(counts, size_x, size_y)
    if math.isnan(start):
        return 0.0, math.inf
    if size_x == 2 and size_y == 2:
        _fill_empty_cell(counts)
    is_known = not math.isnan(rho)
    rho, low, high = rho if is_known else start, -MAX_CORRELATION, MAX_CORRELATION
    information = 0.0
    for turn in range(100):
        _cell_chances(margins, x, y, rho, tables)
        slope = information = 0.0
        for a in range(size_x):
            for b in range(size_y):
                score = slopes[a, b] / chances[a, b]
                slope += counts[a, b] * score
                information += counts[a, b] * score * score
        low, high = (rho, high) if slope > 0 else (low, rho)
        moved = _stepped(rho, slope / information, low, high, turn)
        if is_known or abs(moved - rho) < 1e-7:
            break
        rho = moved
    _cell_pulls(margins, x, y, rho, counts, chances, slopes, pulls[0], pulls[2])
    _cell_pulls(margins, y, x, rho, counts.T, chances.T, slopes.T, pulls[1], pulls[2])
    variance = 0.0
    for a in range(size_x + 1):
        for b in range(size_y + 1):
            own = slopes[a, b] / chances[a, b] if a < size_x and b < size_y else 0.0
            if counts[a, b] > 0 and abs(rho) < MAX_CORRELATION - 1e-4:
                parts[a, b] = (own - pulls[0, a] - pulls[1, b]) / information
                variance += counts[a, b] * parts[a, b] ** 2
    # At the limit, the data say only that the correlation is large.
    return rho, variance if variance > 0 else math.inf


@compiled
def _start(counts: Floats, size_x: int, size_y: int) -> float:
    """The correlation of the codes; NaN if either is constant."""
    total = sum_x = sum_y = xx = yy = xy = 0.0
    for a in range(size_x):
        for b in range(size_y):
            count = counts[a, b]
            total, sum_x, sum_y = total + count, sum_x + count * a, sum_y + count * b
            xx, yy, xy = xx + count * a * a, yy + count * b * b, xy + count * a * b
    spread = (total * xx - sum_x * sum_x) * (total * yy - sum_y * sum_y)
    return 0.99 * (total * xy - sum_x * sum_y) / math.sqrt(spread) if spread > 0 else math.nan


@compiled
def _fill_empty_cell(counts: Floats) -> None:
    """Move half a row into an empty cell of a two-by-two table, and keep its margins. Any empty
    cell would otherwise give a correlation of 1 or -1. lavaan does the same."""
    agrees, differs = min(counts[0, 0], counts[1, 1]), min(counts[0, 1], counts[1, 0])
    shift = 0.5 if agrees == 0 else -0.5 if differs == 0 else 0.0
    for a in range(2):
        for b in range(2):
            counts[a, b] += shift if a == b else -shift


@compiled
def _cell_chances(margins: _Margins, x: int, y: int, rho: float, tables: Floats) -> None:
    """Each cell's chance into `tables[2]`, and its derivative by `rho` into `tables[3]`.

    The bivariate normal distribution function is its value under independence plus an integral
    over the angle asin(rho) (Sheppard 1900), taken in panels that halve towards a right angle.
    """
    corners, chances, slopes = tables[1], tables[2], tables[3]
    size_x, size_y, h, k = margins.levels[x], margins.levels[y], margins.cuts[x], margins.cuts[y]
    for a in range(size_x + 1):
        for b in range(size_y + 1):
            corners[a, b], slopes[a, b] = margins.below[x, a] * margins.below[y, b], 0.0
    start, angle = 0.0, math.asin(abs(rho))
    while start < angle:
        end = min(angle, (start + math.pi / 2) / 2)
        for node in range(len(_NODES)):
            sine = math.copysign(math.sin(start + (end - start) * (1 + _NODES[node]) / 2), rho)
            weight = math.copysign(_NODE_WEIGHTS[node] * (end - start) / (4 * math.pi), rho)
            for a in range(1, size_x):
                for b in range(1, size_y):
                    corners[a, b] += weight * _bell(h[a], k[b], sine)
        start = end
    scale = 1 / (2 * math.pi * math.sqrt(1 - rho * rho))
    for a in range(1, size_x):
        for b in range(1, size_y):
            density = scale * _bell(h[a], k[b], rho)
            slopes[a, b] += density
            slopes[a - 1, b - 1] += density
            slopes[a - 1, b] -= density
            slopes[a, b - 1] -= density
    for a in range(size_x):
        for b in range(size_y):
            chance = corners[a + 1, b + 1] - corners[a, b + 1] - corners[a + 1, b] + corners[a, b]
            if chance < _LEAST_CHANCE:
                # Rounding has taken over. A row here calls for a weaker correlation.
                chance, slopes[a, b] = _LEAST_CHANCE, -_LEAST_CHANCE * 60 * rho / (1 - rho * rho)
            chances[a, b] = chance


@compiled
def _bell(h: float, k: float, rho: float) -> float:
    return math.exp((2 * rho * h * k - h * h - k * k) / (2 * (1 - rho * rho)))


@compiled
def _cell_pulls(
    margins: _Margins,
    x: int,
    y: int,
    rho: float,
    counts: Floats,
    chances: Floats,
    slopes: Floats,
    pulls: Floats,
    links: Floats,
) -> None:
    """For each code of x, how far a row moves the correlation's score by way of x's thresholds."""
    h, k, root = margins.cuts[x], margins.cuts[y], math.sqrt(1 - rho * rho)
    for a in range(1, margins.levels[x]):
        links[a] = lower = 0.0
        for b in range(margins.levels[y]):
            upper = _cdf((k[b + 1] - rho * h[a]) / root)
            under = counts[a - 1, b] * slopes[a - 1, b] / chances[a - 1, b] ** 2
            over = counts[a, b] * slopes[a, b] / chances[a, b] ** 2
            links[a] += (under - over) * (upper - lower)
            lower = upper
    _pulls(margins, x, links, pulls)


@compiled
def _pulls(margins: _Margins, x: int, links: Floats, pulls: Floats) -> None:
    """`links` say how the score falls with the share of the cells below each threshold."""
    size = margins.levels[x]
    for code in range(size + 1):
        pulls[code] = 0.0
        for a in range(1, size if code < size else 1):
            pulls[code] += links[a] * ((code < a) - margins.below[x, a]) / margins.filled[x]


@compiled
def _polyserial(
    margins: _Margins, x: int, y: int, rho: float, cells: Floats, pulls: Floats
) -> tuple[float, float]:
    """Of ordinal x and continuous y. Leaves each row's influence in `cells`."""
    codes, z, h, size = margins.codes[x], margins.scores[y], margins.cuts[x], margins.levels[x]
    start, spread = _pearson(margins.scores[x], z, cells)
    if spread == math.inf:
        return 0.0, math.inf
    is_known, links = not math.isnan(rho), pulls[2]
    rho, low, high = rho if is_known else 0.99 * start, -MAX_CORRELATION, MAX_CORRELATION
    information = by_mean = by_spread = 0.0
    for turn in range(100):
        root = math.sqrt(1 - rho * rho)
        slope = information = by_mean = by_spread = 0.0
        for a in range(size + 1):
            links[a] = 0.0
        for row in range(len(z)):
            a = codes[row]
            if a == size or math.isnan(z[row]):
                continue
            lower, upper = (h[a] - rho * z[row]) / root, (h[a + 1] - rho * z[row]) / root
            at_lower, at_upper = _edges(
                lower if a else -math.inf, upper if a + 1 < size else math.inf
            )
            score = (at_upper * (rho * h[a + 1] - z[row]) - at_lower * (rho * h[a] - z[row])) / (
                root * root * root
            )
            cells[row] = score
            slope, information = slope + score, information + score * score
            links[a] -= score * at_lower / root
            links[a + 1] += score * at_upper / root
            by_mean += score * (at_upper - at_lower) * rho / root
            by_spread += score * (at_upper - at_lower) * rho / root * z[row]
        low, high = (rho, high) if slope > 0 else (low, rho)
        moved = _stepped(rho, slope / information, low, high, turn)
        if is_known or abs(moved - rho) < 1e-6:
            break
        rho = moved
    for a in range(1, size):
        links[a] /= _density(h[a])
    _pulls(margins, x, links, pulls[0])
    variance, at_limit = 0.0, abs(rho) > MAX_CORRELATION - 1e-4
    for row in range(len(z)):
        part = cells[row] - pulls[0, codes[row]]
        if not math.isnan(z[row]):
            part -= (by_mean * z[row] + by_spread * (z[row] * z[row] - 1) / 2) / margins.filled[y]
        cells[row] = 0.0 if at_limit else part / information
        variance += cells[row] * cells[row]
    return rho, variance if variance > 0 else math.inf


@compiled
def _edges(lower: float, upper: float) -> tuple[float, float]:
    """The normal density at each end of an interval, over the interval's chance."""
    chance = _cdf(-lower) - _cdf(-upper) if lower > 0 else _cdf(upper) - _cdf(lower)
    if chance < 1e-200:
        # Mills's ratio, far out in a tail.
        return (lower, 0.0) if lower > 0 else (0.0, -upper)
    return _density(lower) / chance, _density(upper) / chance
