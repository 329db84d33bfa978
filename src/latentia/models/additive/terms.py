"""The terms of an additive predictor: functions of one parent, and products of two."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from math import prod
from typing import Literal

import numpy as np

from latentia.models.additive import splines
from latentia.models.kernels.base import Columns, Family
from latentia.models.kernels.variable import Variable
from latentia.runtime.arrays import Floats

# A parent with more states than this gets an effect for each, outside the dense terms.
MANY_STATES = 30
# The position of a weighted sum of the numeric parents.
INDEX = -1
_INTERACTION_KNOTS = 6
_LINE_AND_CURVE = 5
# In mean distances from the median. A normal column of 10,000 rows reaches about 5.
_LONG_TAIL, _TAMED_SCALE = 6.0, 1.5


@dataclass(frozen=True)
class Margin:
    """Functions of one parent: its "line", the bends of a "curve", an indicator for each of its
    "states", or for all "others" than the first. A discrete parent's line runs through `scores`.
    """

    parent: int
    kind: Literal["line", "curve", "states", "others"]
    width: int = 1
    knots: tuple[float, ...] = ()
    scores: tuple[float, ...] = ()
    # For the INDEX: the weight of each parent.
    direction: tuple[float, ...] = ()
    # A centre and a scale, past which a long tail is drawn in as by a logarithm.
    taming: tuple[float, float] | None = None

    def numbers(self, inputs: Columns) -> Floats:
        if self.parent == INDEX:
            return np.asarray(sum(w * inputs[at] for at, w in enumerate(self.direction) if w))
        column = inputs[self.parent]
        if self.taming:
            return np.asarray(np.arcsinh((column - self.taming[0]) / self.taming[1]) * _TAMED_SCALE)
        return np.array(self.scores)[column] if self.scores else column

    def matrix(self, inputs: Columns) -> Floats:
        """A row for each function."""
        if self.kind == "line":
            return self.numbers(inputs)[None]
        if self.kind == "curve":
            return splines.evaluate(self.knots, splines.pieces(self.knots), self.numbers(inputs))
        first = int(self.kind == "others")
        return (inputs[self.parent] == np.arange(first, first + self.width)[:, None]) * 1.0

    def times(self, coefficients: Floats, inputs: Columns) -> Floats:
        """`coefficients @ matrix(inputs)`, without making the matrix."""
        if self.kind == "line":
            return coefficients * self.numbers(inputs)
        if self.kind == "curve":
            cubics = coefficients @ splines.pieces(self.knots)
            return splines.evaluate(self.knots, cubics, self.numbers(inputs))
        if self.kind == "others":
            coefficients = np.insert(coefficients, 0, 0.0, axis=-1)
        return coefficients.take(inputs[self.parent], axis=-1)


@dataclass(frozen=True)
class AdditiveTerm:
    """One margin, or the products of two. The data say how far a `shrunk` term is shrunk to 0."""

    margins: tuple[Margin, ...]
    shrunk: bool = False

    @cached_property
    def width(self) -> int:
        return prod(margin.width for margin in self.margins)

    def matrix(self, inputs: Columns) -> Floats:
        first, *others = (margin.matrix(inputs) for margin in self.margins)
        return (first[:, None] * others[0]).reshape(self.width, -1) if others else first

    def times(self, coefficients: Floats, inputs: Columns) -> Floats:
        first, *others = self.margins
        if not others:
            return first.times(coefficients, inputs)
        inner = others[0].times(coefficients.reshape(first.width, -1), inputs)
        return np.asarray(np.einsum("ij,ij->j", first.matrix(inputs), inner))


def standard_inputs(parents: Sequence[Variable], columns: Columns) -> Columns:
    """What terms read: numbers in standard units, and the positions of states."""
    return [c if p.discrete else p.standard(c) for p, c in zip(parents, columns, strict=True)]


def state_scores(variable: Variable) -> Floats:
    """Ordered states as numbers: their own if they are numbers, and otherwise their places."""
    numeric = not any(isinstance(state, str) for state in variable.states)
    return np.array(variable.states if numeric else range(len(variable.states)), np.float64)


def _taming(ordered: Floats) -> tuple[float, float] | None:
    centre = float(ordered[len(ordered) * 9 // 20 : len(ordered) * 11 // 20 + 1].mean())
    distance = float(abs(ordered - centre).mean())
    reach = max(ordered[-1] - centre, centre - ordered[0])
    return (centre, distance) if reach > _LONG_TAIL * distance > 0 else None


class Menu:
    """The terms that a family's parents offer. `grouping` is the parent with many states.

    With `free_last`, the last parent's states each get their own effect even if they are ordered.
    `tamed` terms are for an exponent, where a line in a long-tailed parent would explode.
    """

    def __init__(self, family: Family, free_last: bool = False, tamed: bool = False) -> None:
        self.parents = family.parents
        self._free = len(family.parents) - 1 if free_last else None
        self.inputs = standard_inputs(family.parents, family.parent_values)
        self.rows = len(family.values)
        counts = [len(parent.states) for parent in self.parents]
        self.grouping = counts.index(max(counts)) if max(counts, default=0) > MANY_STATES else None
        self.dense = [at for at, count in enumerate(counts) if at != self.grouping and count != 1]
        self._sorted = {at: np.sort(self.inputs[at]) for at in self.dense if not counts[at]}
        self._tamings = {at: _taming(own) if tamed else None for at, own in self._sorted.items()}

    def line(self, at: int) -> Margin:
        parent = self.parents[at]
        if not parent.discrete:
            return Margin(at, "line", taming=self._tamings[at])
        if not self._is_graded(at):
            return self._others(at)
        scores = state_scores(parent)
        seen = scores[self.inputs[at]]
        return Margin(
            at, "line", scores=tuple(((scores - seen.mean()) / (seen.std() or 1)).tolist())
        )

    def _is_graded(self, at: int) -> bool:
        return self.parents[at].ordered and len(self.parents[at].states) > 2

    def _bends(self, at: int, count: int) -> list[Margin]:
        if self.parents[at].discrete:
            return [Margin(at, "states", len(self.parents[at].states))] * self._is_graded(at)
        line = self.line(at)
        knots = splines.knots_for(replace(line, parent=0).numbers([self._sorted[at]]), count)
        return [replace(line, kind="curve", width=len(knots) - 2, knots=knots)] * (len(knots) > 2)

    @property
    def has_long_tail(self) -> bool:
        return any(self._tamings.values())

    @property
    def _knots(self) -> int:
        """Enough for the penalty, not their number, to set the smoothness: 9 for 100 rows, 16 for
        2,000, 24 from 20,000. Many parents share them."""
        count = min(3.8 * self.rows**0.19, 24, 4 + min(self.rows / 4, 160) / len(self.parents))
        return round(count)

    def lines(self) -> list[AdditiveTerm]:
        return [
            AdditiveTerm((self._others(at) if at == self._free else self.line(at),))
            for at in self.dense
        ]

    def _others(self, at: int) -> Margin:
        return Margin(at, "others", len(self.parents[at].states) - 1)

    def curves(self, fine: bool = True) -> list[AdditiveTerm]:
        return [
            AdditiveTerm((margin,), shrunk=True)
            for at in self.dense
            if at != self._free
            for margin in self._bends(at, self._knots if fine else _LINE_AND_CURVE)
        ]

    def shrunk_lines(self) -> list[AdditiveTerm]:
        return [AdditiveTerm((self._centred(at),), shrunk=True) for at in self.dense]

    def _centred(self, at: int) -> Margin:
        """A line in which no state is special, as a penalty needs."""
        line = self.line(at)
        if line.kind == "line":
            return line
        if line.width == 1:
            return Margin(at, "line", scores=(-1.0, 1.0))
        return Margin(at, "states", line.width + 1)

    def interaction(self, a: int, b: int) -> list[AdditiveTerm]:
        sides = ([self._centred(at), *self._bends(at, _INTERACTION_KNOTS)] for at in (a, b))
        return [AdditiveTerm(pair, shrunk=True) for pair in product(*sides)]

    def index_curve(self, direction: Floats) -> list[AdditiveTerm]:
        """A curve in a weighted sum of the numeric parents, as where their joint push saturates."""
        line = Margin(INDEX, "line", direction=tuple(direction.tolist()))
        spread = line.numbers(self.inputs).std()
        weights = tuple((direction / spread).tolist())
        knots = splines.knots_for(np.sort(line.numbers(self.inputs)) / spread, self._knots)
        curve = Margin(INDEX, "curve", len(knots) - 2, knots, direction=weights)
        return [AdditiveTerm((curve,), shrunk=True)] * (len(knots) > 2)
