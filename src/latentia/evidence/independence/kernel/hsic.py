"""HSIC (Gretton et al. 2008): a test of any kind of dependence between two arrays.

Both versions standardise their input and use a Gaussian kernel. Neither draws random numbers,
and neither depends on the order of the rows or on the units and signs of the columns.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri

from latentia.evidence.independence.kernel.chi_square_mixture import power_sums, three_moment_p
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import LimitError
from latentia.stats.linalg import standardised

# In standard deviations.
WIDTH = 0.5
FREQUENCIES = 10
# A Gram matrix of this many rows takes 200 MB.
MAX_EXACT_ROWS = 5_000


@dataclass(frozen=True, eq=False)
class Embedding:
    """One side of a test, worth keeping if it is tested often.

    `matrix` holds centred features, one a row, or the centred Gram matrix if `exact`. `sums` are
    the power sums of the eigenvalues of the features' covariance.
    """

    matrix: Floats
    sums: Floats
    exact: bool


def fourier_features(column: ArrayLike, width: float = WIDTH, count: int = FREQUENCIES) -> Floats:
    """Centred features of one column, (2 * count, rows), whose products approximate the kernel."""
    return waves(standardised(column), width, count)


def waves(points: Floats, width: float, count: int) -> Floats:
    """The `fourier_features` of standardised values, or of each row of them."""
    angles = _angles(points, width, count)
    features = np.concatenate([np.cos(angles), np.sin(angles)], axis=-2, dtype=np.float64)
    features -= features.mean(axis=-1, keepdims=True)
    features *= count**-0.5
    return features


def feature_slopes(column: ArrayLike) -> Floats:
    """The mean derivative of each of the default `fourier_features` in the standardised column."""
    frequencies = _frequencies(WIDTH, FREQUENCIES)
    angles = _angles(standardised(column), WIDTH, FREQUENCIES)
    sines, cosines = (wave(angles).mean(axis=1, dtype=np.float64) for wave in (np.sin, np.cos))
    return np.concatenate([-frequencies * sines, frequencies * cosines]) * FREQUENCIES**-0.5


@cache
def _frequencies(width: float, count: int) -> Floats:
    """Quantiles of the kernel's spectrum rather than draws from it."""
    return ndtri(0.5 + (np.arange(count) + 0.5) / (2 * count)) / width


def _angles(points: Floats, width: float, count: int) -> NDArray[np.float32]:
    # Single-precision sines are several times faster, and any fixed features give a valid test.
    frequencies = _frequencies(width, count).astype(np.float32)
    return frequencies[:, None] * points.astype(np.float32)[..., None, :]


def gram(points: Floats) -> Floats:
    """The Gaussian kernel of unit width between the columns of `points`."""
    products = points.T @ points
    halved_norms = products.diagonal() / 2
    products -= halved_norms
    products -= halved_norms[:, None]
    return np.exp(products, out=products)


def embed_features(features: Floats) -> Embedding:
    """Any features, one a row."""
    return _embedding(features - features.mean(axis=1, keepdims=True))


def _embedding(centred: Floats) -> Embedding:
    return Embedding(centred, power_sums(np.dot(centred, centred.T) / centred.shape[1]), False)


def embed(values: ArrayLike, *, exact: bool = False) -> Embedding:
    """One column, or with `exact` also a (rows, columns) block, without missing cells."""
    if not exact:
        return _embedding(fourier_features(values))
    points = standardised(values)
    rows = len(points)
    if rows > MAX_EXACT_ROWS:
        raise LimitError(
            f"The exact HSIC test takes at most {MAX_EXACT_ROWS:,} rows, but there are {rows:,}. "
            "Use the feature HSIC, whose cost is linear in the rows."
        )
    points = points.reshape(rows, -1)
    centred = gram(points.T / (WIDTH * np.sqrt(points.shape[1])))
    centred -= centred.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    return Embedding(centred, power_sums(centred) / float(rows) ** np.arange(1, 4), exact)


def statistic(x: Embedding, y: Embedding) -> float:
    """Rows times the squared norm of the cross-covariance of the two sides' features."""
    rows = x.matrix.shape[1]
    if x.exact:
        return float(np.vdot(x.matrix, y.matrix)) / rows
    return float(np.square(np.dot(x.matrix, y.matrix.T)).sum()) / rows


def p_value(x: Embedding, y: Embedding) -> float:
    """The p-value of independence; NaN if either side is constant."""
    return three_moment_p(statistic(x, y), *(x.sums * y.sums))


def exact_hsic(x: ArrayLike, y: ArrayLike) -> float:
    """The p-value for two columns or blocks of columns, from their full Gram matrices."""
    return p_value(embed(x, exact=True), embed(y, exact=True))
