"""Probabilities as polynomials in a network's table entries, built by variable elimination."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from latentia.credal.inference.elimination_order import ANSWER, Scope, plan
from latentia.credal.semantics.credal_set import CredalQuery, CredalSet

# An atom, and a row of its table in the flat order.
Entry = tuple[str, int]


class CircuitNode(NamedTuple):
    """A value in [0, 1]. A "sum" (with `weights`) or "product" has two earlier nodes as `parts`.
    An "entry" is `weights[0] + weights[1] * position`, where the position runs from 0 to 1 over
    the entry's interval. The "unit" is a factor common to whole polynomials."""

    kind: str
    parts: tuple[int, ...] = ()
    weights: tuple[float, ...] = ()
    entry: Entry = ("", 0)


class CircuitTerm(NamedTuple):
    """exp(`log_scale`) times a node. Scales keep tiny probabilities above solvers' tolerances."""

    log_scale: float
    node: int


ONE = CircuitTerm(0.0, 0)
ZERO = CircuitTerm(-math.inf, 0)
UNIT = CircuitTerm(0.0, 1)
Factor = tuple[Scope, Any]


class Odds(NamedTuple):
    """The probabilities of a formula and of its negation, each together with the evidence."""

    yes: CircuitTerm
    no: CircuitTerm

    @property
    def scales(self) -> tuple[float, float]:
        """The two scales as numbers, the larger one being 1."""
        top = max(self.yes.log_scale, self.no.log_scale)
        if top == -math.inf:
            return 0.0, 0.0
        return math.exp(self.yes.log_scale - top), math.exp(self.no.log_scale - top)


class Circuit:
    """Sums and products, each built once."""

    def __init__(self, beliefs: CredalSet) -> None:
        self._beliefs = beliefs
        self.nodes = [CircuitNode("one"), CircuitNode("unit")]
        self._numbers: dict[CircuitNode, int] = {}
        self._factors: dict[str, Factor] = {}
        self._operations = 0

    def split(self, question: CredalQuery) -> Odds:
        """P(formula and given) and P(not formula and given), each times the unit."""
        steps = plan(self._beliefs.structure, question, self._operations)
        self._operations += steps.operations
        asked = sorted(question.formula.atoms)
        holds = question.formula.table(asked)
        factors = [self._table(atom) for atom in steps.atoms]
        factors.append(((*asked, ANSWER), _indicator(np.stack([holds, ~holds], axis=-1))))
        for conjunct in question.given.conjuncts:
            scope = tuple(sorted(conjunct.atoms))
            factors.append((scope, _indicator(conjunct.table(scope))))
        return Odds(*self._eliminate(factors, steps.buckets))

    def needed(self, terms: Iterable[CircuitTerm]) -> list[int]:
        """The nodes on which these terms rest, each after its parts."""
        needed = {term.node for term in terms}
        for number in range(max(needed), 0, -1):
            if number in needed:
                needed.update(self.nodes[number].parts)
        return sorted(needed)

    def evaluate(self, needed: Sequence[int], positions: Mapping[Entry, Any]) -> dict[int, Any]:
        """The nodes' values, for numbers or equally long arrays as positions."""
        values: dict[int, Any] = {}
        for number in needed:
            kind, parts, weights, entry = self.nodes[number]
            if kind == "sum":
                values[number] = weights[0] * values[parts[0]] + weights[1] * values[parts[1]]
            elif kind == "product":
                values[number] = values[parts[0]] * values[parts[1]]
            elif kind == "entry":
                values[number] = weights[0] + weights[1] * positions[entry]
            else:
                values[number] = 1.0
        return values

    def leaves(self, needed: Iterable[int]) -> list[CircuitNode]:
        return [self.nodes[number] for number in needed if self.nodes[number].kind == "entry"]

    def _node(self, node: CircuitNode) -> int:
        number = self._numbers.setdefault(node, len(self.nodes))
        if number == len(self.nodes):
            self.nodes.append(node)
        return number

    def _leaf(self, entry: Entry, true: bool) -> CircuitTerm:
        table = self._beliefs.tables[entry[0]]
        first, last = float(table.lower.flat[entry[1]]), float(table.upper.flat[entry[1]])
        if not true:
            first, last = 1 - first, 1 - last
        most = max(first, last)
        if most == 0:
            return ZERO
        leaf = CircuitNode("entry", (), (first / most, (last - first) / most), entry)
        return CircuitTerm(math.log(most), 0 if first == last else self._node(leaf))

    def _times(self, a: CircuitTerm, b: CircuitTerm) -> CircuitTerm:
        scale = a.log_scale + b.log_scale
        if scale == -math.inf:
            return ZERO
        if not a.node or not b.node:
            return CircuitTerm(scale, a.node or b.node)
        return CircuitTerm(
            scale, self._node(CircuitNode("product", tuple(sorted((a.node, b.node)))))
        )

    def _plus(self, a: CircuitTerm, b: CircuitTerm) -> CircuitTerm:
        if ZERO in (a, b):
            return b if a == ZERO else a
        scale = float(np.logaddexp(a.log_scale, b.log_scale))
        if a.node == b.node:
            return CircuitTerm(scale, a.node)
        # What elimination sums up is a probability, so no scale need exceed 1.
        scale = min(scale, 0.0)
        weights = math.exp(a.log_scale - scale), math.exp(b.log_scale - scale)
        return CircuitTerm(scale, self._node(CircuitNode("sum", (a.node, b.node), weights)))

    def _table(self, atom: str) -> Factor:
        if atom not in self._factors:
            parents = self._beliefs.tables[atom].parents
            rows = range(2 ** len(parents))
            leaves = (self._leaf((atom, row), true) for row in rows for true in (False, True))
            terms = np.fromiter(leaves, object).reshape((2,) * (len(parents) + 1))
            self._factors[atom] = (*parents, atom), terms
        return self._factors[atom]

    def _eliminate(self, factors: list[Factor], order: list[Scope]) -> Any:
        turn = {scope[0]: at for at, scope in enumerate(order)}
        buckets: list[list[Factor]] = [[] for _ in range(len(order) + 1)]

        def home(scope: Scope) -> int:
            return min((turn[atom] for atom in scope if atom in turn), default=len(order))

        # The unit heads each product, and messages come before tables. Each entry then multiplies
        # a running total, which is the form that linear relaxations follow best.
        carrier = 0
        buckets[0].append(((), _indicator(np.True_, UNIT)))
        for factor in factors:
            buckets[home(factor[0])].append(factor)
        for at, scope in enumerate(order):
            product = self._product(buckets[at], scope)
            message = np.frompyfunc(self._plus, 2, 1)(product[:1], product[1:])
            target = home(scope[1:])
            carrier, behind = (target, False) if carrier == at else (carrier, carrier == target)
            buckets[target].insert(behind, (scope[1:], message.reshape(product.shape[1:])))
        return self._product(buckets[-1], (ANSWER,))

    def _product(self, factors: list[Factor], scope: Scope) -> Any:
        product = _indicator(np.ones((1,) * len(scope), bool))
        for atoms, terms in factors:
            aligned = terms.transpose(np.argsort([scope.index(a) for a in atoms]).tolist())
            aligned = aligned.reshape([2 if atom in atoms else 1 for atom in scope])
            product = np.frompyfunc(self._times, 2, 1)(product, aligned)
        return product


def _indicator(truth: Any, true: CircuitTerm = ONE) -> Any:
    terms = np.fromiter((true if holds else ZERO for holds in np.ravel(truth)), object)
    return terms.reshape(np.shape(truth))
