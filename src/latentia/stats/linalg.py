"""Centring, standardising and whitening."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from latentia.runtime.arrays import Floats

# A direction with less than this share of the largest variance is rounding noise.
RANK_TOLERANCE = 1e-10


def joined(blocks: Sequence[Floats], rows: int) -> Floats:
    return np.concatenate([np.empty((rows, 0)), *blocks], axis=1)


def centred(values: Floats) -> Floats:
    return values - values.mean(axis=0)


def standardised(values: ArrayLike) -> Floats:
    """Columns of mean 0 and variance 1 over their filled cells. A constant one becomes 0."""
    matrix = np.asarray(values, np.float64)
    mean = np.nanmean if np.isnan(matrix.sum()) else np.mean
    # Measuring from the least value makes a constant column exactly zero, which its mean may not.
    scaled = matrix - np.fmin.reduce(matrix)
    scaled /= np.fmax(np.fmax.reduce(scaled), np.finfo(np.float64).tiny)
    scaled -= mean(scaled, axis=0)
    spread = np.sqrt(mean(np.square(scaled), axis=0))
    scaled /= np.where(spread > 0, spread, np.inf)
    return scaled


def whitener(gram: Floats) -> Floats:
    """W with W' gram W = I: it turns columns into orthonormal ones, less the redundant."""
    values, vectors = np.linalg.eigh(gram)
    kept = values > RANK_TOLERANCE * values.max(initial=0.0)
    return vectors[:, kept] / np.sqrt(values[kept])


def scaled_whitener(gram: Floats) -> Floats:
    """As `whitener`, for columns of very different sizes."""
    scale = 1 / np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), np.inf))[:, None]
    return whitener(gram * scale * scale.T) * scale


def rows_with_scatter(scatter: Floats) -> Floats:
    """R with R'R = scatter, less any negative part that rounding gave it."""
    sizes, axes = np.linalg.eigh(scatter)
    return (axes * np.sqrt(np.maximum(sizes, 0))).T
