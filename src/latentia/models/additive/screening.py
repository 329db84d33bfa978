"""Score tests of what a regression has missed. One pass over the rows serves all of them."""

from collections.abc import Sequence
from functools import lru_cache
from math import erfc, pi, sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from latentia.runtime.arrays import Floats, Positions

# Polynomials up to this degree, in a parent whose tails are drawn in, can follow a few waves.
_DEGREE = 7
_BENDS = _DEGREE - 1
# Each parent is tested for its first 1, 2 and all of its bends.
_NESTED = np.array([1, 2, _BENDS])
_MOST_PAIRED = 10
_BLOCK_ROWS = 4096


class Misfit(NamedTuple):
    """The p-value that the mean is right, and the share of the noise's variance that it misses;
    and the same for the spread's being even."""

    mean: float
    mean_share: float
    spread: float
    spread_share: float


def misfit(
    terms: Floats, numeric: Sequence[int], residuals: Floats, weights: Floats | None = None
) -> Misfit:
    """`terms` has a row for each regressor, the constant first. The `numeric` ones are standard.

    Each test is of what a new term adds to the regressors, so that a bend in one parent shows even
    where another parent has taken most of it up.
    """
    count, bends = len(terms), len(numeric) * _BENDS
    if count == 1:
        return Misfit(1.0, 0.0, 1.0, 0.0)
    first, second = _pairs(count) if count <= _MOST_PAIRED + 1 else _likely_pairs(terms, residuals)
    gram = _products(terms, list(numeric), first, second, residuals, weights)
    cases = gram[0, 0] if weights is not None else len(residuals)
    own = gram[:count, :count] + np.diag(1e-9 * gram.diagonal()[:count] + 1e-12)
    left = gram[count:, count:] - gram[count:, :count] @ np.linalg.solve(own, gram[:count, count:])
    sizes = left.diagonal() + 1e-7 * gram.diagonal()[count:] + 1e-12
    # By parent, the share of the residuals and of their sizes that each further bend explains.
    at = np.arange(bends).reshape(-1, _BENDS)
    blocks = left[at[:, :, None], at[:, None, :]]
    blocks[:, range(_BENDS), range(_BENDS)] = sizes[at]
    shares = np.linalg.solve(np.linalg.cholesky(blocks), left[at, -2:]) ** 2 / sizes[-2:]
    nested = shares.cumsum(axis=1)[:, _NESTED - 1]
    paired = left[bends:-2, -2] ** 2 / (sizes[bends:-2] * sizes[-2])
    freedoms = _NESTED.tolist() * len(numeric) + [1] * len(paired)
    mean = _smallest(np.append(nested[..., 0], paired), freedoms, cases - count)
    along = 1 - sizes[-1] / max(gram[-1, -1] - gram[0, -1] ** 2 / gram[0, 0], 1e-12)
    freedoms = [count - 1] + [2] * len(numeric)
    return Misfit(*mean, *_smallest(np.append(along, nested[:, 1, 1]), freedoms, cases - count))


def _smallest(shares: Floats, freedoms: list[int], cases: float) -> tuple[float, float]:
    """The least p-value, with Bonferroni's correction, and the largest share beyond chance."""
    if not len(shares) or cases < 1:
        return 1.0, 0.0
    least = chdtrc(freedoms, cases * shares.clip(0)).min()
    return min(1.0, least * len(shares)), max(0.0, (shares - np.divide(freedoms, cases)).max())


@lru_cache
def _pairs(count: int) -> tuple[Positions, Positions]:
    first, second = np.triu_indices(count - 1, 1)
    return first + 1, second + 1


def _likely_pairs(terms: Floats, residuals: Floats) -> tuple[Positions, Positions]:
    """Of many pairs, those whose products go most with the residuals."""
    rest = terms[1:] - terms[1:].mean(axis=1, keepdims=True)
    sizes = (rest * rest) @ (rest * rest).T + 1e-12
    first, second = np.triu_indices(len(rest), 1)
    leads = (((rest * residuals) @ rest.T) ** 2 / sizes)[first, second]
    # The later correction counts only the chosen, so they must stand out among all.
    chosen = np.argsort(-leads)[: len(_pairs(_MOST_PAIRED + 1)[0])]
    chosen = chosen[leads[chosen] > 2 * np.log(len(leads) / 1e-3) * residuals.var()]
    return first[chosen] + 1, second[chosen] + 1


def _products(
    terms: Floats,
    numeric: list[int],
    first: Positions,
    second: Positions,
    residuals: Floats,
    weights: Floats | None,
) -> Floats:
    """Those of the terms, each parent's bends, the pairs, the residuals and their sizes."""
    count, bends = len(terms), len(numeric) * _BENDS
    width = count + bends + len(first) + 2
    gram = np.zeros((width, width))
    for start in range(0, len(residuals), _BLOCK_ROWS):
        at = slice(start, start + _BLOCK_ROWS)
        block = np.empty((width, len(residuals[at])))
        block[:count] = terms[:, at]
        x = block[numeric]
        powers = block[count : count + bends].reshape(len(numeric), _BENDS, block.shape[1])
        squares = np.multiply(x, x, out=powers[:, 0])
        tame = x / np.sqrt(1 + squares / 6)
        power = tame * tame
        for k in range(1, _BENDS):
            power = np.multiply(power, tame, out=powers[:, k])
        np.multiply(block[first], block[second], out=block[count + bends : -2])
        block[-2] = residuals[at]
        np.abs(block[-2], out=block[-1])
        if weights is not None:
            block *= np.sqrt(weights[at])
        gram += block @ block.T
    return gram


def normality(residuals: Floats, weights: Floats | None = None) -> float:
    """The p-value that residuals of mean 0 are normal: by their skewness, by Geary's ratio of
    their mean size to their standard deviation, and by the farthest one."""
    shares = np.full(len(residuals), 1.0) if weights is None else weights
    cases, sizes, squares = shares.sum(), abs(residuals), residuals * residuals
    sd = sqrt(shares @ squares / cases)
    if cases < 8 or not sd:
        return 1.0
    skew = shares @ (squares * residuals) / cases / sd**3
    skew /= sqrt(6 * (cases - 2) / ((cases + 1) * (cases + 3)))
    ratio = shares @ sizes / cases / sd - sqrt(2 / pi) * (1 + 1 / (4 * cases))
    ratio /= sqrt((1 - 3 / pi) / cases)
    farthest = cases * erfc(sizes.max() / sd / sqrt(2))
    return min(1.0, 3 * min(erfc(abs(skew) / sqrt(2)), erfc(abs(ratio) / sqrt(2)), farthest))
