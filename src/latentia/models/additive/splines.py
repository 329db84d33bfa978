"""Natural cubic splines, as what they add to a straight line."""

from functools import lru_cache

import numpy as np
from scipy.special import ndtr, ndtri

from latentia.runtime.arrays import Floats

Knots = tuple[float, ...]

# The outer knots have about this many rows beyond them, where a spline is straight.
_ROWS_OUTSIDE = 2.5
# In standard units. Nearer knots are one, and the rounding keeps a knot from being a cell.
_DECIMALS = 4


def knots_for(ordered: Floats, count: int) -> Knots:
    """Quantiles of sorted values at evenly spaced normal scores, so a long tail gets its share."""
    reach = -ndtri(min(_ROWS_OUTSIDE / len(ordered), 0.1))
    places = ndtr(np.linspace(-reach, reach, count)) * (len(ordered) - 1)
    below = places.astype(np.intp)
    between = (ordered[below] + ordered[np.minimum(below + 1, len(ordered) - 1)]) / 2
    knots = np.unique(between.round(_DECIMALS))
    if len(knots) < count / 2:  # Most rows share a value, so the others place the knots.
        distinct = ordered[np.append(True, np.diff(ordered) > 0)]
        if len(distinct) < len(ordered):
            return knots_for(distinct, min(count, len(distinct)))
    return tuple(knots.tolist())


@lru_cache(maxsize=4096)
def pieces(knots: Knots) -> Floats:
    """The cubic of each bend on each piece, as (power, bend, piece); there is a bend for each
    inner knot. A piece is measured from its left knot, and the two outer ones are straight.

    A bend's second derivative is a hat over its knot, of one unit for the square of the local
    spacing. A ridge on the bends then smooths alike wherever the rows are dense or sparse.
    """
    at = np.array(knots)
    steps = np.diff(at)
    second = np.eye(len(at))[1:-1] * (4 / (steps[:-1] + steps[1:]) ** 2)[:, None]
    left, right, zero = second[:, :-1], second[:, 1:], np.zeros((len(second), 1))
    slope = np.hstack([zero, (steps * (left + right) / 2).cumsum(axis=1)])
    rise = steps * slope[:, :-1] + steps**2 * (2 * left + right) / 6
    value = np.hstack([zero, rise.cumsum(axis=1)])
    # Each bend is freed of the line that fits it where most rows lie.
    weights = np.exp(-(np.linspace(-2.5, 2.5, len(at)) ** 2) / 2)
    weights /= weights.sum()
    off = at - weights @ at
    tilt = (value @ (weights * off) / (weights @ off**2))[:, None]
    value, slope = value - (value @ weights)[:, None] - tilt * off, slope - tilt
    inner = np.array([value, slope, second / 2, np.hstack([(right - left) / (6 * steps), zero])])
    return np.concatenate([inner[..., :1] * np.array([1, 1, 0, 0])[:, None, None], inner], axis=2)


def evaluate(knots: Knots, cubics: Floats, values: Floats) -> Floats:
    """`pieces`, or a weighted sum of its bends, at these values, which become the last axis."""
    edges = np.array((knots[0], *knots))
    piece = np.searchsorted(edges[1:], values)
    offset = values - edges[piece]
    total = cubics[3].take(piece, axis=-1)
    for power in (2, 1, 0):
        total *= offset
        total += cubics[power].take(piece, axis=-1)
    return np.asarray(total)
