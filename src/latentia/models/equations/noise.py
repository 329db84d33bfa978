"""The noise that an equation can draw. Each draw is a function of one standard variable."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from math import inf, log, pi
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from latentia.runtime.arrays import Floats


class Noise(NamedTuple):
    """`value(standard, *arguments)` is NaN where the arguments are not allowed.

    Continuous noise has `defaults` for its arguments and the `log_density` of its standard
    variable. Discrete noise has a uniform one, and `cuts(*arguments)` where its value changes.
    """

    draw: Callable[[Generator, int], Floats]
    value: Callable[..., Any]
    defaults: tuple[float, ...] = ()
    log_density: Callable[[Floats], Floats] | None = None
    cuts: Callable[..., list[Any]] | None = None


def _uniform(rng: Generator, rows: int) -> Floats:
    return rng.random(rows)


def _shifted(standard: Floats, location: Any, scale: Any) -> Any:
    return location + np.where(scale >= 0, scale, np.nan) * standard


def _steps(*probabilities: Any) -> list[Any]:
    return list(np.cumsum(np.broadcast_arrays(*probabilities), axis=0)[:-1])


def _categorical(level: Floats, *probabilities: Any) -> Any:
    table = np.array(np.broadcast_arrays(*probabilities))
    allowed = (table.min(axis=0) >= 0) & (abs(table.sum(axis=0) - 1) < 1e-6)
    return np.where(allowed, sum(level >= step for step in _steps(*probabilities)), np.nan)


def _choice(level: Floats, *options: Any) -> Any:
    return np.select([level < (k + 1) / len(options) for k in range(len(options))], options)


NOISES = {
    "normal": Noise(
        lambda rng, rows: rng.standard_normal(rows),
        _shifted,
        (0.0, 1.0),
        lambda u: -(u**2 + log(2 * pi)) / 2,
    ),
    "uniform": Noise(
        _uniform,
        lambda u, low, high: _shifted(u, low, high - low),
        (0.0, 1.0),
        lambda u: np.where((u >= 0) & (u <= 1), 0.0, -inf),
    ),
    "laplace": Noise(
        lambda rng, rows: rng.laplace(size=rows), _shifted, (0.0, 1.0), lambda u: -abs(u) - log(2)
    ),
    "logistic": Noise(
        lambda rng, rows: rng.logistic(size=rows),
        _shifted,
        (0.0, 1.0),
        lambda u: -u - 2 * np.logaddexp(0, -u),
    ),
    "gumbel": Noise(
        lambda rng, rows: rng.gumbel(size=rows), _shifted, (0.0, 1.0), lambda u: -u - np.exp(-u)
    ),
    "exponential": Noise(
        lambda rng, rows: rng.standard_exponential(rows),
        lambda u, mean: _shifted(u, 0, mean),
        (1.0,),
        lambda u: np.where(u >= 0, -u, -inf),
    ),
    "bernoulli": Noise(
        _uniform,
        lambda u, p: _categorical(u, 1 - p, p),
        (0.5,),
        cuts=lambda p: [1 - p],
    ),
    "categorical": Noise(_uniform, _categorical, cuts=_steps),
    "choice": Noise(
        _uniform, _choice, cuts=lambda *options: [k / len(options) for k in range(1, len(options))]
    ),
}


def cells(cuts: Sequence[Floats], rows: int) -> Iterator[tuple[Floats, Floats]]:
    """The boxes into which cuts divide uniform noise: each row's lowest corner and its sides.

    `cuts` holds a (rows, cuts) array for each dimension of the noise.
    """
    edges = [
        np.column_stack(
            [np.zeros(rows), np.sort(np.nan_to_num(c), axis=1).clip(0, 1), np.ones(rows)]
        )
        for c in cuts
    ]
    for box in product(*(range(edge.shape[1] - 1) for edge in edges)):
        low, high = (
            np.array([edge[:, k + end] for edge, k in zip(edges, box, strict=True)])
            .reshape(-1, rows)
            .T
            for end in (0, 1)
        )
        yield low, high - low
