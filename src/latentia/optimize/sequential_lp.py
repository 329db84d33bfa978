"""Good points of a programme, by successive linear ones. They are witnesses, never bounds.

The first factor of each product must be a share in [0, 1] that appears in no row. With the shares
fixed, the programme is linear. Products may be missed at a penalty, and a tangent programme within
a trust region proposes the next shares.
"""

import math
from collections.abc import Iterator

import numpy as np

from latentia.optimize.program import RESOLUTION, Deadline, Linear, Optimum, Programme, added, total
from latentia.optimize.solvers import GAP, minimise_linear
from latentia.runtime.arrays import Floats

_STEPS = 25
_PENALTY = 20.0
_FEASIBLE = 1e-7


def descend(
    programme: Programme, objective: Linear, near: Floats, attempt: int, deadline: Deadline
) -> Iterator[Floats]:
    """Feasible points, each better than the last. `near` need meet only the rows.

    The first attempt starts from its shares; later ones put some or all at random ends.
    """
    if not programme.products:
        yield near
        return
    lower, upper = np.array(programme.lower), np.minimum(programme.upper, 1.0)
    ends = np.where(np.random.default_rng(attempt).random(len(near)) < 0.5, lower, upper)
    at = ends if attempt else (lower + upper) / 2
    if attempt % 2 == 0:
        at = with_shares(programme, near, at)
    z, x, y = np.array(programme.products).T
    merit, point = _tangent_minimum(programme, objective, at, 0.0, deadline)
    radius, moved = 0.5, True
    for _ in range(_STEPS):
        if point is None:
            return
        if moved and np.abs(point[z] - point[x] * point[y]).sum() < _FEASIBLE:
            yield point
        promised, proposal = _tangent_minimum(programme, objective, point, radius, deadline)
        if proposal is None or merit - promised < GAP / 10:
            return
        reached, there = _tangent_minimum(programme, objective, proposal, 0.0, deadline)
        gain = (merit - reached) / (merit - promised)
        radius *= 0.3 if gain < 0.25 else 2 if gain > 0.75 else 1
        if moved := there is not None and gain > 0:
            merit, point = reached, there


def with_shares(programme: Programme, point: Floats, otherwise: Floats) -> Floats:
    """The point with the shares that its products suggest, where they suggest any."""
    z, x, y = np.array(programme.products).T
    part, whole = (np.bincount(x, point[v], len(point)) for v in (z, y))
    shares = np.divide(part, whole, out=otherwise.copy(), where=whole > RESOLUTION)
    found = point.copy()
    found[x] = np.clip(shares, programme.lower, programme.upper)[x]
    return found


def _tangent_minimum(
    base: Programme, objective: Linear, at: Floats, radius: float, deadline: Deadline
) -> Optimum:
    """The least penalised objective, with the products linearised at a point."""
    z, share, whole = np.array(base.products).T
    shares = np.where(at < RESOLUTION, 0.0, at)
    lower, upper = np.array(base.lower), np.array(base.upper)
    ends = (np.clip(shares + step, lower, upper)[share] for step in (-radius, radius))
    lower[share], upper[share] = list(ends)
    tangent = Programme(lower.tolist(), upper.tolist(), list(base.rows))
    slacks = tangent.variables(2 * len(z), upper=math.inf).reshape(2, -1)
    x, y = np.clip(shares, lower, upper)[share], at[whole] * bool(radius)
    columns = np.c_[z, whole, share, slacks.T]
    weights = np.c_[np.ones(len(x)), -x, -y, np.ones(len(x)), -np.ones(len(x))]
    tangent.rows += [(Linear(c, w), s, s) for c, w, s in zip(columns, weights, -x * y, strict=True)]
    value, point = minimise_linear(tangent, added([objective, total(slacks, _PENALTY)]), deadline)
    return Optimum(value, None if point is None else point[: len(base.lower)])
