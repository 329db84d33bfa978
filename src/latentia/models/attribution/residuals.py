"""How rows stand against a kernel, in terms that any kernel can give."""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr, ndtri

from latentia.models.additive.base import RankKernel
from latentia.models.kernels.base import Family, Kernel, state_logs
from latentia.models.kernels.linear_gaussian import GaussianKernel
from latentia.runtime.arrays import Floats

_DRAWS, _DRAWS_FOR_ONE = 39, 20_000
_BATCH_ROWS = 10_000


class Standing(NamedTuple):
    """Each row's normal score, which is standard normal whatever the parents are if the kernel is
    right; and how far its value is from its mean, in standard units."""

    scores: Floats
    misses: Floats


def standing(kernel: Kernel, family: Family, rng: Generator) -> Standing:
    """For a number."""
    values, parents, rows = family.values, family.parent_values, len(family.values)
    if isinstance(kernel, RankKernel | GaussianKernel):
        misses = kernel.node.standard(values) - kernel.moments(parents, rows)[0]
        return Standing(kernel.abduct(values, parents, rng).clip(-8, 8), misses)
    # A value's place among draws from its own distribution is equally likely to be any.
    scores, misses = np.empty((2, rows))
    for start in range(0, rows, _BATCH_ROWS):
        own = values[at := slice(start, start + _BATCH_ROWS), None]
        repeated = [column[at].repeat(_DRAWS, axis=0) for column in parents]
        drawn = kernel.sample(repeated, own.size * _DRAWS, rng).reshape(-1, _DRAWS)
        places = (drawn < own).sum(axis=1) + rng.random(len(own)) * (1 + (drawn == own).sum(axis=1))
        scores[at] = ndtri(places / (_DRAWS + 1))
        misses[at] = (own[:, 0] - drawn.mean(axis=1)) / kernel.node.scale / np.sqrt(1 + 1 / _DRAWS)
    return Standing(scores, misses)


def surprise(kernel: Kernel, value: Any, parents: list[Any]) -> float:
    """How unusual one value is, as a normal score. For a state, by the chance of one as rare."""
    own, columns = np.array([value]), [np.array([parent]) for parent in parents]
    if kernel.node.discrete:
        chances = np.exp(state_logs(kernel, columns, 1))[0]
        return float(-ndtri(np.clip(chances[chances <= chances[value]].sum(), 1e-15, 1) / 2)) + 0.0
    if isinstance(kernel, GaussianKernel):
        return float(kernel.residuals(own, columns)[0])
    if isinstance(kernel, RankKernel):
        low, high = (float(score[0]) for score in kernel.scores(own, columns))
        middle = float(ndtri((ndtr(low) + ndtr(high)) / 2))
        return float(np.clip(middle if np.isfinite(middle) else 0, low, high))
    repeated = [column.repeat(_DRAWS_FOR_ONE) for column in columns]
    drawn = kernel.sample(repeated, _DRAWS_FOR_ONE, np.random.default_rng(0))
    if not drawn.min() <= value <= drawn.max() and drawn.std():
        return float((value - drawn.mean()) / drawn.std())
    return float(
        ndtri(((drawn < value).sum() + (1 + (drawn == value).sum()) / 2) / (len(drawn) + 1))
    )


def holm(p_values: dict[str, float]) -> dict[str, float]:
    adjusted, floor = {}, 0.0
    for rank, name in enumerate(sorted(p_values, key=p_values.__getitem__)):
        adjusted[name] = floor = max(floor, min(1.0, (len(p_values) - rank) * p_values[name]))
    return adjusted
