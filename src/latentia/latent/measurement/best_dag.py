"""The DAG with the best BIC over a dozen columns, exactly (Silander and Myllymäki 2006)."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from latentia.latent.sem.model import Pair
from latentia.runtime.arrays import Floats
from latentia.runtime.compiled import compiled


def best_edges(
    covariance: Floats, rows: float, price: float, required: Iterable[Pair] = ()
) -> list[Pair]:
    """`price` is what an edge costs, on the scale of a chi-square."""
    size = len(covariance)
    volumes, parents = np.zeros(2**size), np.zeros(size, np.int64)
    for cause, effect in required:
        parents[effect] |= 1 << cause
    _volumes(np.ascontiguousarray(covariance), np.empty((size, size)), volumes)
    scores, choices = np.empty((size + 1, 2**size)), np.empty((size + 1, 2**size), np.int64)
    _search(volumes * rows, price, scores, choices, parents)
    return [(a, b) for b in range(size) for a in range(size) if parents[b] >> a & 1]


@compiled
def _volumes(covariance: Floats, root: Floats, volumes: Floats) -> None:
    """The log determinant of each set of columns, a set being the bits of its number.

    Counting up, a set extends the Cholesky factor that its higher columns left in `root`.
    """
    size = len(covariance)
    for chosen in range(1, len(volumes)):
        new = 0
        while not chosen >> new & 1:
            new += 1
        variance = covariance[new, new]
        for old in range(size - 1, new, -1):
            root[new, old] = 0.0
            if chosen >> old & 1:
                entry = covariance[new, old]
                for earlier in range(old + 1, size):
                    entry -= root[new, earlier] * root[old, earlier]
                root[new, old] = entry / root[old, old]
                variance -= root[new, old] * root[new, old]
        variance = max(variance, 1e-12)
        root[new, new] = math.sqrt(variance)
        volumes[chosen] = volumes[chosen ^ 1 << new] + math.log(variance)


@compiled
def _search(
    volumes: Floats,
    price: float,
    scores: Floats,
    choices: NDArray[np.int64],
    parents: NDArray[np.int64],
) -> None:
    """Row v of `scores` and `choices` gets v's best parents within each set, and the last row
    each set's best DAG and the last node of its order. `parents` come as the required ones."""
    size = len(parents)
    for chosen in range(len(volumes)):
        count = 0
        for u in range(size):
            count += chosen >> u & 1
        scores[size, chosen] = math.inf if chosen else 0.0
        for v in range(size):
            if chosen >> v & 1:
                total = scores[size, chosen ^ 1 << v] + scores[v, chosen ^ 1 << v]
                # Equivalent DAGs tie, and rounding must not choose among them.
                if total < scores[size, chosen] - 1e-6:
                    scores[size, chosen], choices[size, chosen] = total, v
                continue
            best, kept = volumes[chosen | 1 << v] - volumes[chosen] + price * count, chosen
            best = math.inf if parents[v] & ~chosen else best
            for u in range(size):
                if chosen >> u & 1 and scores[v, chosen ^ 1 << u] < best:
                    best, kept = scores[v, chosen ^ 1 << u], choices[v, chosen ^ 1 << u]
            scores[v, chosen], choices[v, chosen] = best, kept
    left = len(volumes) - 1
    while left:
        last = choices[size, left]
        left ^= 1 << last
        parents[last] = choices[last, left]
