"""Probabilities as polynomials in a network's table entries, built by variable elimination."""

import heapq
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from latentia.credal.credal_set import CredalSet, Question
from latentia.credal.structure import reachable
from latentia.runtime.errors import LimitError

MAX_FACTOR_ATOMS = 15
MAX_OPERATIONS = 300_000

# An atom, and a row of its table in the flat order.
Entry = tuple[str, int]
_ANSWER = "\0answer"


class Node(NamedTuple):
    """A value in [0, 1]. A "sum" or "product" has two earlier nodes as `parts`; "true" and "false"
    stand for an entry and one minus it; "unit" is a factor common to whole polynomials."""

    kind: str
    parts: tuple[int, ...] = ()
    weights: tuple[float, ...] = ()
    entry: Entry = ("", 0)


class Term(NamedTuple):
    """exp(`log_scale`) times a node. Scales keep tiny probabilities clear of solvers' tolerances."""

    log_scale: float
    node: int


ONE = Term(0.0, 0)
ZERO = Term(-math.inf, 0)
UNIT = Term(0.0, 1)
Factor = tuple[tuple[str, ...], Any]


class Circuit:
    """Sums and products, each built once."""

    def __init__(self, beliefs: CredalSet) -> None:
        self._beliefs = beliefs
        self.nodes = [Node("one"), Node("unit")]
        self._numbers: dict[Node, int] = {}
        self._factors: dict[str, Factor] = {}
        self._operations = 0
        self._rank = {node: at for at, node in enumerate(beliefs.structure.order)}

    def split(self, question: Question) -> tuple[Term, Term]:
        """P(formula and given) and P(not formula and given), each times the unit."""
        atoms = sorted(
            reachable(self._beliefs.structure.boundary, question.atoms), key=self._rank.__getitem__
        )
        asked = _narrow(question.formula.atoms)
        holds = question.formula.table(asked)
        factors = [self._table(atom) for atom in atoms]
        factors.append(((*asked, _ANSWER), _indicator(np.stack([holds, ~holds], axis=-1))))
        for conjunct in question.given.conjuncts:
            scope = _narrow(conjunct.atoms)
            factors.append((scope, _indicator(conjunct.table(scope))))
        yes, no = self._eliminate(factors, _elimination_order(factors, atoms))
        return yes, no

    def interval(self, entry: Entry) -> tuple[float, float]:
        table = self._beliefs.tables[entry[0]]
        return float(table.lower.flat[entry[1]]), float(table.upper.flat[entry[1]])

    def needed(self, terms: Iterable[Term]) -> list[int]:
        """The nodes on which these terms rest, each after its parts."""
        needed = {term.node for term in terms}
        for number in range(max(needed), 0, -1):
            if number in needed:
                needed.update(self.nodes[number].parts)
        return sorted(needed)

    def evaluate(self, needed: Sequence[int], entries: Mapping[Entry, Any]) -> dict[int, Any]:
        """The nodes' values, for numbers or equally long arrays as entries."""
        values: dict[int, Any] = {}
        for number in needed:
            kind, parts, weights, entry = self.nodes[number]
            if kind == "sum":
                values[number] = weights[0] * values[parts[0]] + weights[1] * values[parts[1]]
            elif kind == "product":
                values[number] = values[parts[0]] * values[parts[1]]
            elif kind in ("true", "false"):
                values[number] = (
                    entries[entry] if kind == "true" else 1 - entries[entry]
                ) * weights[0]
            else:
                values[number] = 1.0
        return values

    def _node(self, node: Node) -> int:
        number = self._numbers.setdefault(node, len(self.nodes))
        if number == len(self.nodes):
            self.nodes.append(node)
        return number

    def _leaf(self, kind: str, entry: Entry) -> Term:
        lower, upper = self.interval(entry)
        most = upper if kind == "true" else 1 - lower
        if most == 0:
            return ZERO
        node = 0 if lower == upper else self._node(Node(kind, (), (1 / most,), entry))
        return Term(math.log(most), node)

    def _times(self, a: Term, b: Term) -> Term:
        scale = a.log_scale + b.log_scale
        if scale == -math.inf:
            return ZERO
        if not a.node or not b.node:
            return Term(scale, a.node or b.node)
        return Term(scale, self._node(Node("product", tuple(sorted((a.node, b.node))))))

    def _plus(self, a: Term, b: Term) -> Term:
        if ZERO in (a, b):
            return b if a == ZERO else a
        scale = float(np.logaddexp(a.log_scale, b.log_scale))
        if a.node == b.node:
            return Term(scale, a.node)
        # What elimination sums up is a probability, so no scale need exceed 1.
        scale = min(scale, 0.0)
        weights = math.exp(a.log_scale - scale), math.exp(b.log_scale - scale)
        return Term(scale, self._node(Node("sum", (a.node, b.node), weights)))

    def _table(self, atom: str) -> Factor:
        if atom not in self._factors:
            _narrow({atom, *self._beliefs.structure.boundary[atom]})
            parents = self._beliefs.tables[atom].parents
            rows = range(2 ** len(parents))
            leaves = (self._leaf(kind, (atom, row)) for row in rows for kind in ("false", "true"))
            terms = np.fromiter(leaves, object).reshape((2,) * (len(parents) + 1))
            self._factors[atom] = (*parents, atom), terms
        return self._factors[atom]

    def _eliminate(self, factors: list[Factor], order: list[tuple[str, tuple[str, ...]]]) -> Any:
        self._operations += sum(2 ** len(scope) for _, scope in order)
        if self._operations > MAX_OPERATIONS:
            raise _too_dense(f"{MAX_OPERATIONS:,} operations")
        turn = {atom: at for at, (atom, _) in enumerate(order)}
        buckets: list[list[Factor]] = [[] for _ in range(len(order) + 1)]

        def bucket(scope: tuple[str, ...]) -> list[Factor]:
            return buckets[min((turn[a] for a in scope if a in turn), default=len(order))]

        buckets[0].append(((), _indicator(np.True_, UNIT)))
        for factor in factors:
            bucket(factor[0]).append(factor)
        for (_, scope), members in zip(order, buckets, strict=False):
            product = self._product(members, scope)
            message = np.frompyfunc(self._plus, 2, 1)(product[:1], product[1:])
            bucket(scope[1:]).insert(0, (scope[1:], message.reshape(product.shape[1:])))
        return self._product(buckets[-1], (_ANSWER,))

    def _product(self, factors: list[Factor], scope: tuple[str, ...]) -> Any:
        product = _indicator(np.ones((1,) * len(scope), bool))
        for atoms, terms in factors:
            aligned = terms.transpose(np.argsort([scope.index(a) for a in atoms]).tolist())
            aligned = aligned.reshape([2 if atom in atoms else 1 for atom in scope])
            product = np.frompyfunc(self._times, 2, 1)(product, aligned)
        return product


def ratio(yes: Term, no: Term) -> tuple[float, float]:
    """The two scales as numbers, the larger one being 1."""
    top = max(yes.log_scale, no.log_scale)
    if top == -math.inf:
        return 0.0, 0.0
    return math.exp(yes.log_scale - top), math.exp(no.log_scale - top)


def _indicator(truth: Any, true: Term = ONE) -> Any:
    terms = np.fromiter((true if holds else ZERO for holds in np.ravel(truth)), object)
    return terms.reshape(np.shape(truth))


def _narrow(atoms: Iterable[str]) -> tuple[str, ...]:
    scope = tuple(sorted(atoms))
    if len(scope) > MAX_FACTOR_ATOMS:
        raise _too_dense(f"{MAX_FACTOR_ATOMS} atoms in one factor")
    return scope


def _too_dense(limit: str) -> LimitError:
    return LimitError(
        f"This question needs more than {limit}, the limit of the factorised programme. "
        'Use method="propagation" for outer bounds.'
    )


def _elimination_order(
    factors: list[Factor], atoms: list[str]
) -> list[tuple[str, tuple[str, ...]]]:
    """Each atom with the scope of its bucket, which it heads. The fewest neighbours go first, and
    among those the earliest: summing from the roots down gives the tightest relaxations."""
    joined: dict[str, set[str]] = {atom: set() for atom in [*atoms, _ANSWER]}
    for scope, _ in factors:
        for atom in scope:
            joined[atom].update(scope)
    rank = {atom: at for at, atom in enumerate(atoms)}
    queue = sorted((len(joined[atom]), at) for atom, at in rank.items())
    order = []
    while queue:
        size, at = heapq.heappop(queue)
        atom = atoms[at]
        if len(joined.get(atom, ())) == size:
            others = _narrow(joined.pop(atom) - {atom})
            order.append((atom, (atom, *others)))
            for other in others:
                joined[other] = (joined[other] | set(others)) - {atom}
                if other in rank:
                    heapq.heappush(queue, (len(joined[other]), rank[other]))
    return order
