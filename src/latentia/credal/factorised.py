"""Exact bounds for a DAG, with an unknown for each table entry."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from latentia.credal.circuit import Circuit, Entry, Term, ratio
from latentia.credal.credal_set import Conditional, CredalSet, Extreme, Question, Witness
from latentia.credal.formula import TRUE
from latentia.credal.programme import Deadline, Floats, Linear, Programme, added, total
from latentia.credal.solvers import minimise

# Corners times nodes: this many values fit in memory and take a fraction of a second.
MAX_CORNER_VALUES = 10_000_000


class FactorisedProgramme:
    """The bounds of one question. Where tables are all that is known, a bound lies at a corner
    of their intervals. Other sentences tie the tables together, and become constraints."""

    def __init__(self, beliefs: CredalSet, question: Question) -> None:
        self._beliefs, self._question = beliefs, question
        self._circuit = circuit = Circuit(beliefs)
        self._answer = circuit.split(question)
        self._ties = [(s, circuit.split(Question(s.formula, s.given))) for s in beliefs.ties]
        self._needed = circuit.needed([*self._answer, *(t for _, ts in self._ties for t in ts)])
        leaves = (circuit.nodes[number] for number in self._needed)
        self._entries = sorted({node.entry for node in leaves if node.kind in ("true", "false")})
        self._ends = np.array([circuit.interval(entry) for entry in self._entries]).reshape(-1, 2)

    def least(self, question: Question, deadline: Deadline) -> Extreme:
        """The lower bound of the question, or of its negation."""
        yes, no = self._answer if question == self._question else self._answer[::-1]
        if self._ties:
            return self._solve(yes, no, deadline)
        if len(self._needed) << len(self._entries) <= MAX_CORNER_VALUES:
            count = len(self._entries)
            corners = (np.arange(2**count) >> np.arange(count)[:, None]) & 1
            value, corner = self._best(yes, no, corners)
            return self._extreme(value, value, self._at(corner[:, None])[:, 0])
        value, corner = self._descend(yes, no, deadline.share(0.3))
        solved = self._solve(yes, no, deadline)
        if solved.value is not None and solved.value < value:
            return solved
        return self._extreme(
            min(solved.bound, value) if value < math.inf else solved.bound,
            value,
            self._at(corner[:, None])[:, 0],
        )

    def _at(self, corners: Any) -> Floats:
        return np.where(corners, self._ends[:, 1:], self._ends[:, :1])

    def _values(self, yes: Term, no: Term, points: Floats) -> Floats:
        """The answer at each column of entries; infinite where the evidence is impossible."""
        values = self._circuit.evaluate(self._needed, dict(zip(self._entries, points, strict=True)))
        a, b = ratio(yes, no)
        part = a * values[yes.node] + np.zeros(points.shape[1])
        whole = part + b * values[no.node]
        return np.divide(part, whole, out=np.full(len(part), math.inf), where=whole > 0)

    def _best(self, yes: Term, no: Term, corners: Any) -> tuple[float, Any]:
        values = self._values(yes, no, self._at(corners))
        return float(values.min()), corners[:, values.argmin()]

    def _descend(self, yes: Term, no: Term, deadline: Deadline) -> tuple[float, Any]:
        """A corner that no single change improves. It is a witness, and never taken as a bound."""
        count = len(self._entries)
        corner, value = np.zeros(count, bool), math.inf
        if len(self._needed) * count > MAX_CORNER_VALUES:
            return self._best(yes, no, corner[:, None])
        while True:
            flipped = corner[:, None] ^ np.eye(count, dtype=bool)
            values = self._values(yes, no, self._at(flipped))
            # Try the best k changes together, for each k from none to all.
            place = np.argsort(np.argsort(values))
            better, moved = self._best(
                yes, no, corner[:, None] ^ (place[:, None] < np.arange(count + 1))
            )
            if better >= value or not deadline.left:
                return better, moved
            value, corner = better, moved

    def _extreme(self, bound: float, value: float, point: Floats) -> Extreme:
        if value == math.inf:
            return Extreme(bound)
        tables = {
            atom: Conditional(table.parents, np.array((table.lower + table.upper) / 2))
            for atom, table in self._beliefs.tables.items()
        }
        for (atom, row), probability in zip(self._entries, point, strict=True):
            tables[atom].probability.flat[row] = probability
        return Extreme(bound, value, Witness(tables=tables))

    def _solve(self, yes: Term, no: Term, deadline: Deadline) -> Extreme:
        """The unit scales the polynomials so that the evidence has probability 1."""
        programme = Programme()
        entries = {
            entry: programme.variable(*ends)
            for entry, ends in zip(self._entries, self._ends.tolist(), strict=True)
        }
        most = 1.0 if self._question.given == TRUE else math.inf
        forms = _write_out(self._circuit, self._needed, entries, programme, most)

        def shares(yes: Term, no: Term) -> tuple[Linear, Linear]:
            a, b = ratio(yes, no)
            return forms[yes.node].times(a), added(
                [forms[yes.node].times(a), forms[no.node].times(b)]
            )

        for sentence, terms in self._ties:
            programme.constrain_share(*shares(*terms), sentence.lower, sentence.upper)
        objective, evidence = shares(yes, no)
        if self._question.given == TRUE:
            objective = forms[yes.node].times(math.exp(yes.log_scale))
        else:
            programme.constrain(evidence, 1.0, 1.0)
        bound, point = minimise(programme, objective, deadline)
        if point is None:
            return Extreme(bound)
        chosen = np.clip(point[list(entries.values())], *self._ends.T)
        return self._extreme(bound, float(self._values(yes, no, chosen[:, None])[0]), chosen)


def _write_out(
    circuit: Circuit,
    needed: list[int],
    entries: Mapping[Entry, int],
    programme: Programme,
    most: float,
) -> dict[int, Linear]:
    """Each node as a linear form in the programme's variables. The unit lies in [1, `most`]."""
    one = programme.variable(1.0, 1.0)
    forms = {0: total(one), 1: total(one if most == 1 else programme.variable(0.0, most))}
    ceiling = {0: 1.0, 1: most}
    variables: dict[int, int] = {}
    products: dict[tuple[int, int], int] = {}

    def variable(number: int) -> int:
        if number not in variables:
            variables[number] = programme.define(forms[number], upper=ceiling[number])
        return variables[number]

    def product(x: int, y: int) -> Linear:
        if (x, y) not in products:
            products[x, y] = programme.product(x, y)
        return total(products[x, y])

    for number in needed:
        kind, parts, weights, entry = circuit.nodes[number]
        if kind in ("true", "false"):
            form = (
                total(entries[entry]) if kind == "true" else total([one, entries[entry]], [1, -1])
            )
            forms[number], ceiling[number] = form.times(weights[0]), 1.0
        elif kind == "sum":
            form = added(forms[p].times(w) for p, w in zip(parts, weights, strict=True))
            forms[number], ceiling[number] = form, max(ceiling[p] for p in parts)
            forms[number] = total(variable(number))
        elif kind == "product":
            a, b = sorted(parts, key=lambda p: circuit.nodes[p].kind not in ("true", "false"))
            ceiling[number] = ceiling[a] * ceiling[b]
            leaf = circuit.nodes[a]
            if b == 1 and most == 1:
                forms[number] = forms[a]
            elif a == 1 and most == 1:
                forms[number] = forms[b]
            elif leaf.kind in ("true", "false"):
                form = product(entries[leaf.entry], variable(b))
                if leaf.kind == "false":
                    form = added([total(variable(b)), form.times(-1)])
                forms[number] = form.times(leaf.weights[0])
            else:
                forms[number] = product(variable(a), variable(b))
    return forms
