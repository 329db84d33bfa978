"""Clusters by exploratory factor analysis, for items that are never perfectly pure."""

from collections.abc import Sequence

import numpy as np

from latentia.latent.measurement.pure_clusters import Cluster
from latentia.runtime.arrays import Floats

# The usual least loading for an item to count towards a factor.
SALIENT = 0.3
_DRAWS = 100
_MAX_ROUNDS = 200


def parallel_analysis(correlation: Floats, rows: int, seed: int) -> int:
    """How many leading eigenvalues exceed the 95th percentile of those of noise (Horn 1965)."""
    size = len(correlation)
    rng = np.random.default_rng(seed)
    draws = []
    for _ in range(_DRAWS):
        # Bartlett's factor of a Wishart matrix, so that the cost does not grow with the rows.
        root = np.tril(rng.standard_normal((size, size)), -1)
        root += np.diag(np.sqrt(rng.chisquare(rows - 1 - np.arange(size))))
        root /= np.linalg.norm(root, axis=1, keepdims=True)
        draws.append(np.linalg.eigvalsh(root @ root.T))
    above = np.linalg.eigvalsh(correlation) > np.quantile(draws, 0.95, axis=0)
    return int(np.cumprod(above[::-1]).sum())


def factor_clusters(correlation: Floats, among: Sequence[int], count: int) -> list[Cluster]:
    """Each column goes to the factor on which it loads most. Factors that keep fewer than two
    columns are dropped."""
    pattern = np.abs(_promax(_principal_axes(correlation[np.ix_(among, among)], count)))
    home = np.where(pattern.max(axis=1) >= SALIENT, pattern.argmax(axis=1), -1)
    groups = sorted(tuple(np.array(among)[home == factor].tolist()) for factor in range(count))
    return [Cluster(members) for members in groups if len(members) >= 2]


def _principal_axes(correlation: Floats, count: int) -> Floats:
    reduced = correlation.copy()
    shared = 1 - 1 / np.linalg.inv(correlation).diagonal()
    for _ in range(_MAX_ROUNDS):
        np.fill_diagonal(reduced, shared)
        values, vectors = np.linalg.eigh(reduced)
        loadings = vectors[:, -count:] * np.sqrt(values[-count:].clip(1e-6))
        previous, shared = shared, np.square(loadings).sum(axis=1).clip(max=1)
        if np.abs(shared - previous).max() < 1e-4:
            break
    return loadings


def _varimax(loadings: Floats) -> Floats:
    """Kaiser's (1958) rotation, by turning pairs of factors; unlike the iteration on all at once,
    this leaves the saddle on which equally strong factors start."""
    lengths = np.linalg.norm(loadings, axis=1, keepdims=True)
    rotated = loadings / lengths
    for _ in range(_MAX_ROUNDS):
        largest = 0.0
        for i, j in zip(*np.triu_indices(rotated.shape[1], 1), strict=True):
            plane = rotated[:, i] + 1j * rotated[:, j]
            squares = plane**2
            angle = np.angle((squares**2).sum() - squares.sum() ** 2 / len(plane)) / 4
            plane *= np.exp(-1j * angle)
            rotated[:, i], rotated[:, j] = plane.real, plane.imag
            largest = max(largest, abs(angle))
        if largest < 1e-5:
            break
    return rotated * lengths


def _promax(loadings: Floats) -> Floats:
    """The pattern of factors that may be correlated (Hendrickson and White 1964)."""
    rotated = _varimax(loadings)
    transform = np.linalg.lstsq(rotated, rotated * np.abs(rotated) ** 3)[0]
    return rotated @ transform * np.linalg.norm(np.linalg.pinv(transform), axis=1)
