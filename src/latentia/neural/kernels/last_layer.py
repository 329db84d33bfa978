"""The doubt about a network, from Laplace's approximation to the posterior of its last layer.

It costs one pass over the rows, where a bootstrap would train the network dozens of times.
"""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.random import Generator

from latentia.neural.layers import Array, Tree, last_inputs

# As a standard deviation. Trained weights are about a fifth of this, and the slack stands for the
# doubt about the earlier layers.
_PRIOR = 1.0
# A larger posterior would not fit in a saved file.
_MOST_CELLS = 4_000_000
_CHUNK_ROWS = 10_000


def posterior_roots(
    layers: Tree, given: Array, cases: Array, information: Callable[[Array], Array]
) -> Array | None:
    """For each output, the matrix that turns normal draws into errors of its weights and bias.

    `information` gives, from the outputs, what one case tells of each.
    """
    width, outputs = layers[-1]["matrix"].shape
    if outputs * (width + 1) ** 2 > _MOST_CELLS:
        return None
    precision = np.tile(np.eye(width + 1) / _PRIOR**2, (outputs, 1, 1))
    for at in _chunks(len(given)):
        hidden = last_inputs(layers, given[at]).astype(np.float64)
        told = information(hidden @ layers[-1]["matrix"] + layers[-1]["bias"]) * cases[at, None]
        terms = np.column_stack([hidden, np.ones(len(hidden))])
        precision += [(terms.T * weights) @ terms for weights in told.T]
    return np.linalg.inv(np.linalg.cholesky(precision)).mT.copy()


def _chunks(rows: int) -> Iterable[slice]:
    return (slice(start, start + _CHUNK_ROWS) for start in range(0, rows, _CHUNK_ROWS))


def with_errors(layers: Tree, roots: Array, rng: Generator) -> Tree:
    errors = (roots @ rng.standard_normal((*roots.shape[:2], 1)))[..., 0].T.astype(np.float32)
    last = {"matrix": layers[-1]["matrix"] + errors[:-1], "bias": layers[-1]["bias"] + errors[-1]}
    return [*layers[:-1], last]
