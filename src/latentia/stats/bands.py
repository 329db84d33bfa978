"""The variance of columns, split into bands within which the rows tell alike.

Bands are the contrasts within and between groups, classes of weight, or octaves of frequency. If
two unrelated columns have the shares s and t of their variances in bands of d dimensions, their
correlation has the variance sum(s t / d). That is Moulton's formula for groups, Kish's for weights
and Bartlett's for series, in one.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from latentia.runtime.arrays import Floats, Positions
from latentia.stats.levels import level_sums
from latentia.stats.sampling import Sampling

# A narrower band shows too little of a column's variance there.
MIN_DIMENSIONS = 6


@dataclass(frozen=True, eq=False)
class Bands:
    """`of_part` gives the band of each of `parts`, and `dimensions` each band's size."""

    sampling: Sampling
    of_part: Positions
    dimensions: Floats

    @classmethod
    def of(cls, sampling: Sampling, rows: int) -> Self:
        weights = np.ones(rows) if sampling.weights is None else sampling.weights
        if (units := sampling.units) is None:
            return cls(sampling, *by_octave(weights, weights))
        totals = level_sums(units, weights, sampling.unit_count)
        if sampling.serial:
            bands, sizes = by_octave(np.arange(1.0, len(totals) + 1), np.ones(len(totals)))
            sizes *= totals.sum() ** 2 / (totals @ totals) / len(totals)
        else:
            bands, sizes = by_octave(totals, totals)
        if len(totals) == rows:
            return cls(sampling, bands, sizes)
        inner, inner_sizes = by_octave(weights, weights)
        inner_sizes *= 1 - len(totals) / rows
        return cls(sampling, np.append(bands, inner + len(sizes)), np.append(sizes, inner_sizes))

    def parts(self, centred: Floats) -> Floats:
        """Rows whose products sum as the weighted ones of these columns do."""
        sampling, rows = self.sampling, len(centred)
        weights = np.ones((rows, 1)) if sampling.weights is None else sampling.weights[:, None]
        if (units := sampling.units) is None:
            return centred * np.sqrt(weights)
        totals = level_sums(units, weights, sampling.unit_count)
        means = level_sums(units, centred * weights, len(totals)) / totals
        between = means * np.sqrt(totals)
        if sampling.serial:
            from scipy.fft import dct

            between = dct(between, axis=0, norm="ortho")
        if len(totals) == rows:
            return between
        return np.concatenate([between, (centred - means[units]) * np.sqrt(weights)])

    def squares(self, parts: Floats) -> Floats:
        """Each column's sum of squares in each band, indexed (band, column)."""
        return level_sums(self.of_part, np.square(parts), len(self.dimensions))

    def shares(self, centred: Floats) -> Floats:
        """Each band's share of the variance of these columns together."""
        squares = self.squares(self.parts(centred)).sum(axis=1)
        return squares / (squares.sum() or 1.0)


def by_octave(keys: Floats, weights: Floats) -> tuple[Positions, Floats]:
    """Each key's band, and Kish's effective count of each band's weights."""
    # Rounding keeps the last bit of a sum from deciding a band.
    octaves = np.log2(keys / keys.min()).round(9).astype(np.intp)
    band_of, held, band = [], 0, 0
    for count in np.bincount(octaves).tolist():
        band_of.append(band)
        held += count
        if held >= MIN_DIMENSIONS:
            held, band = 0, band + 1
    bands = np.minimum(band_of, max(band - 1, 0))[octaves]
    return bands, np.square(np.bincount(bands, weights)) / np.bincount(bands, np.square(weights))
