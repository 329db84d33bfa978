"""Clusters by exploratory factor analysis, for items that are never perfectly pure."""

import math
from collections.abc import Sequence

import numpy as np

from latentia.latent.measurement.pure_clusters import Cluster
from latentia.latent.sem.modification_indices import NOTABLE
from latentia.runtime.arrays import Floats
from latentia.runtime.compiled import compiled

# The usual least loading for an item to count towards a factor.
SALIENT = 0.3
_COLUMNS_DRAWN = 2_500
_MAX_ROUNDS = 200


def parallel_analysis(correlation: Floats, rows: int, seed: int) -> int:
    """How many leading eigenvalues exceed the 95th percentile of those of noise (Horn 1965)."""
    size = len(correlation)
    rng = np.random.default_rng(seed)
    draws = []
    # The eigenvalues of a larger matrix vary less.
    for _ in range(int(np.clip(_COLUMNS_DRAWN / size, 10, 100))):
        # Bartlett's factor of a Wishart matrix, so that the cost does not grow with the rows.
        root = np.tril(rng.standard_normal((size, size)), -1)
        root += np.diag(np.sqrt(rng.chisquare(rows - 1 - np.arange(size))))
        root /= np.linalg.norm(root, axis=1, keepdims=True)
        draws.append(np.linalg.eigvalsh(root @ root.T))
    limits = np.mean(draws, axis=0) + 1.645 * np.std(draws, axis=0)
    return int(np.cumprod((np.linalg.eigvalsh(correlation) > limits)[::-1]).sum())


def dimensions(correlation: Floats, rows: int) -> int:
    """How many factors stand out once each column is scaled by its own noise, however highly they
    are correlated. On real items this counts minor ones too."""
    scale = np.sqrt(np.linalg.inv(correlation).diagonal())
    values = np.linalg.eigvalsh(correlation * scale * scale[:, None])
    # The upper edge of Marchenko and Pastur's law.
    return int((values > np.median(values) * (1 + np.sqrt(len(values) / rows)) ** 2).sum())


def factor_clusters(correlation: Floats, among: Sequence[int], count: int) -> list[Cluster]:
    """Each column goes to the factor on which it loads most, and crosses to any other on which
    it loads notably. Factors that keep fewer than two columns are dropped."""
    pattern = np.abs(_promax(_principal_axes(correlation[np.ix_(among, among)], count)))
    home = np.where(pattern.max(axis=1) >= SALIENT, pattern.argmax(axis=1), -1)
    columns, clusters = np.array(among), []
    placed = np.isin(home, np.flatnonzero(np.bincount(home + 1)[1:] >= 2))
    for factor in np.unique(home[placed]):
        crosses = placed & (home != factor) & (pattern[:, factor] >= NOTABLE)
        members, crossers = (tuple(columns[at].tolist()) for at in (home == factor, crosses))
        clusters.append(Cluster(members, crossers=crossers))
    return sorted(clusters, key=lambda cluster: cluster.members)


def _principal_axes(correlation: Floats, count: int) -> Floats:
    reduced = correlation.copy()
    shared = 1 - 1 / np.linalg.inv(correlation).diagonal()
    for _ in range(_MAX_ROUNDS):
        np.fill_diagonal(reduced, shared)
        values, vectors = np.linalg.eigh(reduced)
        loadings = vectors[:, -count:] * np.sqrt(values[-count:].clip(1e-6))
        previous, shared = shared, np.square(loadings).sum(axis=1).clip(max=1)
        if np.abs(shared - previous).max() < 1e-3:
            break
    return loadings


def _varimax(loadings: Floats) -> Floats:
    """Kaiser's (1958) rotation, by turning pairs of factors; unlike the iteration on all at once,
    this leaves the saddle on which equally strong factors start."""
    lengths = np.linalg.norm(loadings, axis=1).clip(1e-12)
    rotated = np.ascontiguousarray(loadings.T / lengths)
    for _ in range(_MAX_ROUNDS):
        if _turn_pairs(rotated) < 1e-5:
            break
    return (rotated * lengths).T


@compiled
def _turn_pairs(factors: Floats) -> float:
    """One sweep over the pairs of rows. Returns the largest angle."""
    largest, size = 0.0, factors.shape[1]
    for i in range(len(factors)):
        for j in range(i):
            x, y = factors[j], factors[i]
            sum_u = sum_v = real = imaginary = 0.0
            for k in range(size):
                u, v = x[k] * x[k] - y[k] * y[k], 2 * x[k] * y[k]
                sum_u, sum_v = sum_u + u, sum_v + v
                real, imaginary = real + u * u - v * v, imaginary + 2 * u * v
            real -= (sum_u * sum_u - sum_v * sum_v) / size
            angle = math.atan2(imaginary - 2 * sum_u * sum_v / size, real) / 4
            cos, sin, largest = math.cos(angle), math.sin(angle), max(largest, abs(angle))
            for k in range(size):
                x[k], y[k] = cos * x[k] + sin * y[k], cos * y[k] - sin * x[k]
    return largest


def _promax(loadings: Floats) -> Floats:
    """The pattern of factors that may be correlated (Hendrickson and White 1964)."""
    rotated = _varimax(loadings)
    transform = np.linalg.lstsq(rotated, rotated * np.abs(rotated) ** 3)[0]
    return rotated @ transform * np.linalg.norm(np.linalg.pinv(transform), axis=1)
