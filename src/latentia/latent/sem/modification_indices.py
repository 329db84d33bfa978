"""Indicators that a fitted measurement model does not explain, found by score tests."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from scipy.special import chdtri

from latentia.latent.sem.fit import LinearModel, Pair
from latentia.runtime.arrays import Floats

# On large samples every item is impure in the strict sense. A second loading, or a correlation of
# two noises, is worth a mark from this standardised size.
NOTABLE = 0.2
_SHORTLIST = 300


def impurities(model: LinearModel, alpha: float) -> Iterator[Pair]:
    """(latent, column) for each further loading, and (column, column) for each shared noise.

    One omission disturbs many score tests, so each find is freed, to first order, before the next.
    """
    pairs = _omitted(model)
    if not pairs or not model.fit.df:
        return
    threshold = chdtri(1, alpha / len(pairs))
    pairs = _shortlist(model, pairs)
    extra = _directions(model, pairs)
    shared = model.curvature(extra, model.directions)
    own = model.curvature(extra, extra)
    curvature = own - shared @ model.inverse_curvature @ shared.T
    slope = model.slope(*extra)
    for _ in pairs:
        left = curvature.diagonal()
        left = np.where(left > 1e-6 * own.diagonal(), left, np.inf)
        statistics = model.rows / 2 * slope**2 / left
        statistics[np.abs(slope / left) < NOTABLE] = 0
        # Equivalent omissions tie exactly, and rounding noise must not choose between them.
        best = int(np.argmax(statistics >= statistics.max() * (1 - 1e-4)))
        if statistics[best] < threshold:
            return
        a, b = pairs[best]
        yield model.nodes[a], model.nodes[b]
        share = curvature[best] / left[best]
        slope, curvature = slope - share * slope[best], curvature - np.outer(share, curvature[best])


def _omitted(model: LinearModel) -> list[Pair]:
    measured = range(len(model.observed))
    present = set(zip(*model.ends, strict=True))
    loadings = [(h, x) for h in range(len(measured), len(model.nodes)) for x in measured]
    return [pair for pair in (*loadings, *combinations(measured, 2)) if pair not in present]


def _shortlist(model: LinearModel, pairs: list[Pair]) -> list[Pair]:
    """The omissions with the largest score statistics while all else is held fixed."""
    size = len(model.observed)
    sources = np.hstack([np.eye(size), model.covariance[:size, size:]])
    weighted = model.precision @ sources
    slopes = weighted.T @ (model.implied - model.observed) @ model.precision
    lengths = np.outer((sources * weighted).sum(axis=0), model.precision.diagonal())
    statistics = (slopes**2 / (lengths + weighted.T**2))[tuple(np.transpose(pairs))]
    return [pairs[i] for i in np.sort(np.argsort(-statistics)[:_SHORTLIST])]


def _directions(model: LinearModel, pairs: Sequence[Pair]) -> tuple[Floats, Floats]:
    """Scaled so that a step of 1 is a standardised loading, or a correlation of noises, of 1."""
    size = len(model.observed)
    u, v = np.zeros((2, size, len(pairs)))
    for k, (source, column) in enumerate(pairs):
        u[column, k] = 1
        if source < size:
            v[source, k] = np.sqrt(model.noise[source] * model.noise[column])
        else:
            v[:, k] = model.covariance[:size, source] / np.sqrt(model.covariance[source, source])
    return u, v
