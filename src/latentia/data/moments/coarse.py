"""Moments of the normal responses behind coarse columns.

Holding a five-point scale fixed does not hold fixed what it measures, so its neighbours stay
related and a search joins them. Between the responses no such link is left. By Mehler's formula the
correlation of two step functions is a power series in that of their responses, which is solved for
all pairs at once: a moment estimate of the polychoric and polyserial correlations.
"""

import math

import numpy as np
from numpy.typing import NDArray

from latentia.runtime.arrays import Floats, Positions

# At a correlation of 0.95 between five-point scales, later terms add under 0.001.
_TERMS = 40
_MAX_CORRELATION = 0.995
_NEWTON_STEPS = 6
# Errors of measurement may take all but this share of the variance in any direction.
_LEAST_LEFT = 0.05


def response_means(counts: NDArray[np.integer]) -> Floats:
    """For each level with so many rows, the mean of a standard normal response cut to match."""
    _, density = _thresholds(counts)
    return -np.diff(density, prepend=0, append=0) * counts.sum() / counts


def behind_steps(correlation: Floats, at: Positions, columns: Floats) -> tuple[Floats, Floats]:
    """The correlations with responses in the place of the coarse `columns`, which stand `at` these
    places; and for each place, the variance of its error of measurement."""
    series = np.zeros((len(correlation), _TERMS))
    series[:, 0] = 1
    series[at] = _hermite_weights(columns)
    found = correlation / np.outer(series[:, 0], series[:, 0])
    a, b = (at[side] for side in np.triu_indices(len(at), 1))
    found[a, b] = found[b, a] = _solved(series, a, b, correlation[a, b])
    np.fill_diagonal(found, 1)
    return _attainable(found, correlation), 1 / series[:, 0] ** 2 - 1


def inflation(correlation: Floats, errors: Floats) -> Floats:
    """For each column, by how much errors add to the variance of what all others leave of it."""
    precision = np.linalg.inv(correlation + 1e-9 * np.eye(len(correlation)))
    return 1 + np.square(precision) @ errors / precision.diagonal()


def _thresholds(counts: NDArray[np.integer]) -> tuple[Floats, Floats]:
    from scipy.special import ndtri

    cuts = ndtri(counts.cumsum()[:-1] / counts.sum())
    return cuts, np.exp(-(cuts**2) / 2) / math.sqrt(2 * math.pi)


def _hermite_weights(columns: Floats) -> Floats:
    """Each column's correlation with each Hermite polynomial of its response."""
    owner, cuts, jumps = [], [], []
    for at, column in enumerate(columns):
        values, counts = np.unique(column, return_counts=True)
        values, counts = values[~np.isnan(values)], counts[~np.isnan(values)]
        own, density = _thresholds(counts)
        variance = counts @ (values - counts @ values / counts.sum()) ** 2 / counts.sum()
        owner += [at] * len(own)
        cuts += own.tolist()
        jumps += (np.diff(values) * density / math.sqrt(variance)).tolist()
    weights = np.zeros((len(columns), _TERMS))
    terms = np.polynomial.hermite_e.hermevander(cuts, _TERMS - 1) * np.array(jumps)[:, None]
    np.add.at(weights, np.array(owner, np.intp), terms)
    # A part of the rows may leave a column constant.
    weights[weights[:, 0] == 0, 0] = 1
    return weights / np.sqrt(np.arange(1.0, _TERMS + 1).cumprod())


def _solved(series: Floats, a: Positions, b: Positions, seen: Floats) -> Floats:
    rho = (seen / series[a, 0] / series[b, 0]).clip(-_MAX_CORRELATION, _MAX_CORRELATION)
    # Elsewhere the first term is right to about 1e-5.
    far = np.flatnonzero(np.abs(rho) > 0.01)
    terms = np.ascontiguousarray((series[a[far]] * series[b[far]]).T)
    for _ in range(_NEWTON_STEPS):
        guess, value, slope = rho[far], np.zeros(len(far)), np.zeros(len(far))
        for term in terms[::-1]:
            slope = slope * guess + value + term
            value = (value + term) * guess
        step = (value - seen[far]) / np.maximum(slope, 0.1)
        rho[far] = (guess - step).clip(-_MAX_CORRELATION, _MAX_CORRELATION)
        moving = np.abs(step) > 1e-4
        far, terms = far[moving], terms[:, moving]
    return rho


def _attainable(found: Floats, seen: Floats) -> Floats:
    """Pairs solved one by one need not make a correlation matrix."""
    from scipy.linalg import eigh

    ridged = seen + 1e-9 * np.eye(len(seen))
    shares, axes = eigh(found, ridged, subset_by_value=(-np.inf, _LEAST_LEFT))
    lifted = ridged @ axes
    found = found + (lifted * (_LEAST_LEFT - shares)) @ lifted.T
    scale = found.diagonal() ** -0.5
    return found * np.outer(scale, scale)
