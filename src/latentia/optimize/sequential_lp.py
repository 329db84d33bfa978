"""Good points of a programme, by successive linear ones. They are witnesses, never bounds."""

import math
from collections.abc import Iterator

import numpy as np

from latentia.optimize.program import (
    RESOLUTION,
    TOLERANCE,
    Deadline,
    Linear,
    Optimum,
    Programme,
    added,
    total,
)
from latentia.optimize.solvers import GAP, minimise, minimise_linear
from latentia.runtime.arrays import Floats

_STARTS = 6
_STEPS = 25
_PENALTY = 20.0
_FEASIBLE = 1e-7


def minimise_from_relaxation(
    programme: Programme, objective: Linear, deadline: Deadline
) -> Optimum:
    """Like `minimise`, but first without SCIP: leaving the products out gives a bound, and
    descent from there often finds a point that meets it.

    The first factor of each product must be a share in [0, 1] that appears in no row.
    """
    relaxed = minimise_linear(programme, objective, deadline)
    if not programme.products or relaxed.point is None:
        return relaxed
    points = []
    for point in _Descent(programme, objective, deadline.share(0.5)).points(relaxed.point):
        if objective.at(point) - relaxed.bound <= GAP:
            return Optimum(relaxed.bound, point)
        points.append(point)
    known = min(points, key=objective.at, default=None)
    bound, found = minimise(programme, objective, deadline, start=known)
    best = min((p for p in (known, found) if p is not None), key=objective.at, default=None)
    # A point below SCIP's bound shows that rounding has spoilt that bound.
    spoilt = best is not None and objective.at(best) < bound - TOLERANCE
    return Optimum(relaxed.bound if spoilt else max(relaxed.bound, bound), best)


class _Descent:
    """With the shares fixed, the programme is linear. Products may be missed at a penalty, and a
    tangent programme within a trust region proposes the next shares."""

    def __init__(self, programme: Programme, objective: Linear, deadline: Deadline) -> None:
        self._programme, self._objective, self._deadline = programme, objective, deadline
        self._z, self._x, self._y = np.array(programme.products).T
        self._size = len(programme.lower)

    def points(self, relaxed: Floats) -> Iterator[Floats]:
        """Feasible points, from the shares that the relaxation suggests and from random corners."""
        rng = np.random.default_rng(0)
        lower, upper = np.array(self._programme.lower), np.minimum(self._programme.upper, 1.0)
        part, whole = (np.bincount(self._x, relaxed[v], self._size) for v in (self._z, self._y))
        for start in range(_STARTS):
            shares = np.where(rng.random(self._size) < 0.5, lower, upper)
            shares = shares if start else (lower + upper) / 2
            if start % 2 == 0:
                np.divide(part, whole, out=shares, where=whole > RESOLUTION)
            yield from self._descend(np.clip(shares, lower, upper))

    def _descend(self, shares: Floats) -> Iterator[Floats]:
        merit, point = self._solve(shares, 0.0)
        radius = 0.5
        for _ in range(_STEPS):
            if point is None:
                return
            if np.abs(point[self._z] - point[self._x] * point[self._y]).sum() < _FEASIBLE:
                yield point
            promised, proposal = self._solve(point, radius)
            if proposal is None or merit - promised < GAP / 10:
                return
            reached, moved = self._solve(proposal, 0.0)
            gain = (merit - reached) / (merit - promised)
            radius *= 0.3 if gain < 0.25 else 2 if gain > 0.75 else 1
            if moved is not None and gain > 0:
                merit, point = reached, moved

    def _solve(self, at: Floats, radius: float) -> Optimum:
        """The least penalised objective, with the products linearised at a point."""
        base, shares = self._programme, np.where(at < RESOLUTION, 0.0, at)
        lower, upper = np.array(base.lower), np.array(base.upper)
        ends = (np.clip(shares + step, lower, upper)[self._x] for step in (-radius, radius))
        lower[self._x], upper[self._x] = list(ends)
        tangent = Programme(lower.tolist(), upper.tolist(), list(base.rows))
        slacks = tangent.variables(2 * len(self._z), upper=math.inf).reshape(2, -1)
        x, y = np.clip(shares, lower, upper)[self._x], at[self._y] * bool(radius)
        columns = np.c_[self._z, self._y, self._x, slacks.T]
        weights = np.c_[np.ones(len(x)), -x, -y, np.ones(len(x)), -np.ones(len(x))]
        tangent.rows += [
            (Linear(c, w), s, s) for c, w, s in zip(columns, weights, -x * y, strict=True)
        ]
        goal = added([self._objective, total(slacks, _PENALTY)])
        value, point = minimise_linear(tangent, goal, self._deadline)
        return Optimum(value, None if point is None else point[: self._size])
