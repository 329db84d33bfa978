"""Exact bounds for a DAG, with an unknown for each table entry."""

import math
from collections.abc import Mapping

import numpy as np

from latentia.credal.inference.circuit import UNIT, Circuit, CircuitNode, Entry, Odds
from latentia.credal.inference.vertices import Corners
from latentia.credal.logic.formula import TRUE
from latentia.credal.semantics.credal_set import (
    Conditional,
    CredalQuery,
    CredalSet,
    Extreme,
    ExtremePoint,
)
from latentia.optimize.program import TOLERANCE, Deadline, Linear, Programme, added, total
from latentia.optimize.solvers import minimise
from latentia.runtime.arrays import Floats


class FactorisedProgramme:
    """The bounds of one question. Sentences that are not table entries tie the tables together,
    and become constraints."""

    def __init__(self, beliefs: CredalSet, question: CredalQuery) -> None:
        self._beliefs, self._question = beliefs, question
        self._circuit = circuit = Circuit(beliefs)
        self._odds = circuit.split(question)
        self._ties = [(s, circuit.split(CredalQuery(s.formula, s.given))) for s in beliefs.ties]
        self._needed = circuit.needed([*self._odds, *(t for _, odds in self._ties for t in odds)])
        self._entries = sorted({leaf.entry for leaf in circuit.leaves(self._needed)})

    def least(self, question: CredalQuery, deadline: Deadline) -> Extreme:
        """The lower bound of the question, or of its negation."""
        odds = self._odds if question == self._question else Odds(*reversed(self._odds))
        corners = Corners(self._circuit, odds, self._entries)
        if self._ties:
            count = len(self._entries)
            bound, point = self._solve(odds, np.zeros(count), np.ones(count), deadline)
            if point is None:
                return Extreme(bound)
            return self._extreme(bound, *corners.best(point[:, None]))
        if corners.are_few:
            value, point = corners.enumerate()
            return self._extreme(value, value, point)
        found = corners.descend(deadline.share(0.3))
        if found[0] <= TOLERANCE:
            return self._extreme(0.0, *found)
        bound, point = self._solve(odds, corners.least, corners.most, deadline)
        return self._extreme(
            bound, *found if point is None else corners.best(np.c_[found[1], point])
        )

    def _extreme(self, bound: float, value: float, point: Floats) -> Extreme:
        if value == math.inf:
            return Extreme(bound)
        tables, intervals = dict[str, Conditional](), self._beliefs.tables
        for (atom, row), position in zip(self._entries, point, strict=True):
            parents, lower, upper = intervals[atom]
            table = tables.setdefault(atom, Conditional(parents, np.array(lower)))
            table.probability.flat[row] += position * (upper.flat[row] - lower.flat[row])
        # The witness is evaluated without the solver, so it exposes a bound spoilt by rounding.
        return Extreme(
            bound if bound <= value + TOLERANCE else 0.0, value, ExtremePoint(tables=tables)
        )

    def _solve(
        self, odds: Odds, least: Floats, most: Floats, deadline: Deadline
    ) -> tuple[float, Floats | None]:
        """With evidence, the unit scales the polynomials so that it has probability 1."""
        if not deadline.left:
            return 0.0, None
        programme, conditional = Programme(), self._question.given != TRUE
        ranges = zip(self._entries, least.tolist(), most.tolist(), strict=True)
        positions = {entry: programme.variable(low, high) for entry, low, high in ranges}
        forms = _Forms(programme, positions, scaled=conditional)
        for number in self._needed:
            forms.add(number, self._circuit.nodes[number])
        for sentence, tie in self._ties:
            programme.constrain_share(*forms.share(tie), sentence.lower, sentence.upper)
        objective, evidence = forms.share(odds)
        if conditional:
            programme.constrain(evidence, 1.0, 1.0)
        else:
            objective = objective.times(math.exp(max(term.log_scale for term in odds)))
        bound, point = minimise(programme, objective, deadline)
        if point is None or (programme.loosened and conditional):
            return bound, None
        return bound, np.clip(point[list(positions.values())], 0, 1)


class _Forms:
    """A circuit's nodes as linear forms in a programme's variables."""

    def __init__(self, programme: Programme, positions: Mapping[Entry, int], scaled: bool) -> None:
        self._programme, self._positions = programme, positions
        self._one = programme.variable(1.0, 1.0)
        unit = programme.variable(0.0, math.inf) if scaled else self._one
        self._variables = {0: self._one, UNIT.node: unit}
        self._forms = {number: total(name) for number, name in self._variables.items()}
        self._ceilings = {number: programme.upper[name] for number, name in self._variables.items()}
        self._leaves: dict[int, CircuitNode] = {}
        self._products: dict[tuple[int, int], int] = {}

    def share(self, odds: Odds) -> tuple[Linear, Linear]:
        """The formula with the evidence, and the evidence, up to one common scale."""
        yes, no = (self._forms[t.node].times(s) for t, s in zip(odds, odds.scales, strict=True))
        return yes, added([yes, no])

    def add(self, number: int, node: CircuitNode) -> None:
        self._ceilings.setdefault(number, max([1.0, *(self._ceilings[p] for p in node.parts)]))
        if node.kind == "entry":
            self._leaves[number] = node
            self._forms[number] = total([self._one, self._positions[node.entry]], node.weights)
        elif node.kind == "product":
            self._forms[number] = self._product(*node.parts)
        elif node.kind == "sum":
            parts = zip(node.parts, node.weights, strict=True)
            self._forms[number] = added(self._forms[part].times(weight) for part, weight in parts)
            # Named at once, so that forms do not grow along a chain.
            self._forms[number] = total(self._variable(number))

    def _product(self, a: int, b: int) -> Linear:
        a, b = (b, a) if b in self._leaves else (a, b)
        other = self._variable(b)
        if a not in self._leaves:
            return total(self._times(self._variable(a), other))
        # An entry and its complement share this product, so they add up in every relaxation.
        leaf = self._leaves[a]
        return total([other, self._times(self._positions[leaf.entry], other)], leaf.weights)

    def _times(self, x: int, y: int) -> int:
        if self._one in (x, y):
            return y if x == self._one else x
        if (x, y) not in self._products:
            self._products[x, y] = self._programme.product(x, y)
        return self._products[x, y]

    def _variable(self, number: int) -> int:
        if number not in self._variables:
            form, ceiling = self._forms[number], self._ceilings[number]
            self._variables[number] = self._programme.define(form, upper=ceiling)
        return self._variables[number]
