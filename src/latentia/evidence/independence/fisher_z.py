"""Fisher's z test of a vanishing partial correlation, for linear relations."""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from latentia.data.moments.correlation import Moments
from latentia.evidence.independence.batch import PADDING, Batch, IndependenceTest, Indices
from latentia.runtime.arrays import Floats
from latentia.runtime.compiled import compiled, count_bits

# A variance below this share of the original one is rounding noise.
TOLERANCE = 1e-10

_STEPS = 256
_GRID = np.arange(4 * _STEPS) / _STEPS
_TAILS = np.array([math.erfc(z / math.sqrt(2)) for z in _GRID])
_DENSITIES = np.exp(-(_GRID**2) / 2) * math.sqrt(2 / math.pi)


class FisherZ(IndependenceTest):
    """With gaps, a test counts only the rows that are complete on its own columns."""

    name = "fisher_z"

    def __init__(self, names: tuple[str, ...], moments: Moments) -> None:
        self.names = names
        self.max_order = moments.rows - 4
        self._moments = moments

    def cost(self, size: int) -> float:
        return 1e-8 * (1 + size)

    def p_values(self, batch: Batch, floor: float = 0.0) -> Floats:
        moments = self._moments
        cutoff = NormalDist().inv_cdf(floor / 2) ** 2 if floor > 0 else math.inf
        filled = np.empty((0, 0), np.uint64) if moments.filled is None else moments.filled
        return _p_values(
            batch.pairs,
            batch.starts,
            batch.sets,
            moments.correlation,
            moments.rows,
            filled,
            cutoff,
            batch.largest_only,
        )


@compiled
def _p_values(
    pairs: Indices,
    starts: NDArray[np.int64],
    sets: Indices,
    correlation: Floats,
    rows: int,
    filled: NDArray[np.uint64],
    cutoff: float,
    largest_only: bool,
) -> Floats:
    """Condition on one member after another, keeping the steps shared with the previous set."""
    width = sets.shape[1]
    p_values = np.empty(len(sets))
    # An LDL factor of the set's correlations, and each member's covariance with x and y in it.
    factor = np.empty((width, width))
    inverse, with_x, with_y = np.empty(width), np.empty(width), np.empty(width)
    # What is left of var(x), var(y) and cov(x, y) after k members, and the rank of those.
    left = np.empty((width + 1, 4))
    complete = np.empty(filled.shape[1], np.uint64)
    for question in range(len(pairs)):
        x, y = np.uint32(pairs[question, 0]), np.uint32(pairs[question, 1])
        left[0, 0], left[0, 1], left[0, 2], left[0, 3] = 1.0, 1.0, correlation[x, y], 0.0
        largest_square = cutoff
        for row in range(starts[question], starts[question + 1]):
            if width == 1 and not len(complete) and sets[row, 0] != PADDING:
                # Most tests of a search are these, and nearly all end here, without a division.
                z = np.uint32(sets[row, 0])
                zx, zy = correlation[x, z], correlation[y, z]
                shared, spread = (correlation[x, y] - zx * zy) ** 2, (1 - zx * zx) * (1 - zy * zy)
                if spread > TOLERANCE and shared * (rows - 4) > largest_square * spread:
                    p_values[row] = 0.0
                    continue
            k = 0
            if row > starts[question]:
                while k < width and sets[row, k] == sets[row - 1, k] != PADDING:
                    k += 1
            while k < width and sets[row, k] != PADDING:
                z = sets[row, k]
                variance, zx, zy = 1.0, correlation[x, z], correlation[y, z]
                for j in range(k):
                    covariance = correlation[sets[row, j], z]
                    for i in range(j):
                        covariance -= factor[k, i] * factor[j, i] * inverse[i]
                    factor[k, j] = covariance
                    slope = covariance * inverse[j]
                    variance -= slope * covariance
                    zx -= slope * with_x[j]
                    zy -= slope * with_y[j]
                scale = 1.0 / variance if variance > TOLERANCE else 0.0
                inverse[k], with_x[k], with_y[k] = scale, zx, zy
                left[k + 1, 0] = left[k, 0] - zx * zx * scale
                left[k + 1, 1] = left[k, 1] - zy * zy * scale
                left[k + 1, 2] = left[k, 2] - zx * zy * scale
                left[k + 1, 3] = left[k, 3] + (variance > TOLERANCE)
                k += 1
            count = rows
            if len(complete):
                for word in range(len(complete)):
                    complete[word] = filled[x, word] & filled[y, word]
                for j in range(k):
                    z = sets[row, j]
                    for word in range(len(complete)):
                        complete[word] &= filled[z, word]
                count = 0
                for word in range(len(complete)):
                    count += count_bits(complete[word])
            freedom = count - left[k, 3] - 3
            shared, spread = left[k, 2] * left[k, 2], left[k, 0] * left[k, 1]
            if freedom < 1 or left[k, 0] < TOLERANCE or left[k, 1] < TOLERANCE:
                p_values[row] = np.nan
            elif shared >= spread or shared * freedom > largest_square * spread:
                p_values[row] = 0.0  # As atanh(r) >= r, no logarithm is needed to see that.
            else:
                z_value = _fisher_z(shared / spread, freedom)
                p_values[row] = _two_sided_p(z_value)
                if largest_only:
                    largest_square = min(largest_square, z_value * z_value)
    return p_values


@compiled
def _fisher_z(square: float, freedom: float) -> float:
    """The root of `freedom` times atanh(r), from r². For a small r the series is exact."""
    if square > 0.01:
        return math.sqrt(freedom) * math.atanh(math.sqrt(square))
    s = square
    series = 1 + s * (1 / 3 + s * (1 / 5 + s * (1 / 7 + s * (1 / 9 + s * (1 / 11 + s * (1 / 13))))))
    return math.sqrt(freedom * square) * series


@compiled
def _two_sided_p(z: float) -> float:
    """Near the centre, a Taylor step from a table: as exact as erfc, in a third of the time."""
    nearest = int(z * _STEPS + 0.5)
    if nearest >= len(_TAILS):
        return math.erfc(z / math.sqrt(2))
    at = nearest * (1 / _STEPS)
    h = z - at
    step = h * (24 - h * (12 * at - h * (4 * at * at - 4 - h * at * (at * at - 3)))) * (1 / 24)
    return _TAILS[nearest] - _DENSITIES[nearest] * step
