"""Indicators that a fitted measurement model does not explain, found by score tests."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy.special import chdtri

from latentia.latent.sem.model import LinearModel, Pair
from latentia.runtime.arrays import Floats

# On large samples every item is impure in the strict sense. A second loading is worth a mark from
# this standardised size, and a correlation of two noises from the next. Under loadings of 0.6 and
# 0.7, both move the correlation of two items by 0.14.
NOTABLE, NOTABLE_NOISE = 0.2, 0.25
# In a short scale, one item's second loading looks much like noise that the others share. In a
# near tie the loading is taken, which explains by a cause that is already there.
_NOISE_APPEAL = 0.85
_SHORTLIST = 300


def threshold(model: LinearModel, alpha: float) -> float:
    """The chi-square that one of all the possible omissions reaches by chance."""
    hidden = len(model.layout.nodes) - model.size
    omitted = model.size * (hidden - 1) + model.size * (model.size - 1) // 2
    return float(chdtri(1, alpha / max(omitted, 1)))


def impurities(
    model: LinearModel, alpha: float, trust: Callable[[int, int], float]
) -> Iterator[Pair]:
    """(latent, column) for each further loading, and (column, column) for each shared noise.

    One omission disturbs many score tests, so each find is freed, to first order, before the next.
    `trust` gives the share of the rows that speaks for the noise that two columns share.
    """
    least, nodes = threshold(model, alpha), model.layout.nodes
    pairs = _shortlist(model, least)
    if not pairs or not model.df:
        return
    u, v = _directions(model, pairs)
    shared = _curvature(model, (u, v), [side[: model.size] for side in model.directions])
    own = _curvature(model, (u, v), (u, v))
    follow = model.solve(shared.T)
    curvature = own - shared @ follow
    # The model's own slope is not zero where a noise variance is held at its bound.
    slope = 2 * (u * (model.misfit @ v)).sum(axis=0) - model.slope @ follow
    misfit = model.chi_square
    is_noise = np.array([a < model.size for a, _ in pairs])
    notable = np.where(is_noise, NOTABLE_NOISE, NOTABLE)
    worth = model.rows * np.array(
        [trust(nodes[a], nodes[b]) if a < model.size else 1 for a, b in pairs]
    )
    for _ in pairs:
        left = curvature.diagonal()
        left = np.where(left > 1e-6 * own.diagonal(), left, np.inf)
        statistics = worth / 2 * slope**2 / left
        statistics[np.abs(slope / left) < notable] = 0
        # Equivalent omissions tie exactly, and rounding noise must not choose between them.
        appeal = statistics * np.where(is_noise, _NOISE_APPEAL, 1)
        best = int(np.argmax(appeal >= appeal.max() * (1 - 1e-3)))
        if min(statistics[best], misfit) < least:
            return
        misfit -= statistics[best]
        a, b = pairs[best]
        yield nodes[a], nodes[b]
        share = curvature[best] / left[best]
        slope, curvature = slope - share * slope[best], curvature - np.outer(share, curvature[best])


def _curvature(model: LinearModel, left: Sequence[Floats], right: Sequence[Floats]) -> Floats:
    u, v = (side.T @ model.precision for side in left)
    s, t = right
    return 2 * ((u @ s) * (v @ t) + (u @ t) * (v @ s))


def _shortlist(model: LinearModel, least: float) -> list[Pair]:
    """The omissions with the largest score statistics while all else is held fixed, loadings
    first. There are none if the whole misfit is less than one of them would have to be."""
    if model.chi_square < least:
        return []
    size, layout = model.size, model.layout
    sources = np.hstack([np.eye(size), model.covariance[:size, size:]])
    weighted = model.precision @ sources
    lengths = np.outer((sources * weighted).sum(axis=0), model.precision.diagonal())
    statistics = (sources.T @ model.misfit) ** 2 / (lengths + weighted.T**2)
    statistics[np.tril_indices(size)] = -1
    for left, right in (layout.ends, layout.covaried_ends, layout.covaried_ends[::-1]):
        statistics[left[right < size], right[right < size]] = -1
    order = np.argsort(-statistics, axis=None)[:_SHORTLIST]
    pairs = [divmod(at, size) for at in order[statistics.flat[order] >= 0].tolist()]
    return sorted(pairs, key=lambda pair: (pair[0] < size, pair))


def _directions(model: LinearModel, pairs: Sequence[Pair]) -> tuple[Floats, Floats]:
    """Scaled so that a step of 1 is a standardised loading, or a correlation of noises, of 1."""
    size, covariance = model.size, model.covariance
    # A noise that is next to nothing would make any covariance with it look notable.
    noise = np.maximum(model.noise, 0.01 * covariance.diagonal())
    u, v = np.zeros((2, size, len(pairs)))
    for k, (source, column) in enumerate(pairs):
        if source < size:
            u[column, k], v[source, k] = 1, np.sqrt(noise[source] * noise[column])
        else:
            u[column, k] = np.sqrt(covariance[column, column] / covariance[source, source])
            v[:, k] = covariance[:size, source]
    return u, v
