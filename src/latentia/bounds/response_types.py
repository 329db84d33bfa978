"""Sharp bounds by response types (Balke and Pearl 1994).

A node's response type is the function from its parents' states to its own. Each group of nodes
has one unknown distribution over its members' types, and the groups are independent.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from latentia.bounds.districts import Demands, Districts, Event, Group
from latentia.bounds.frequencies import Shares
from latentia.optimize.program import (
    TOLERANCE,
    Deadline,
    Indices,
    Interval,
    Linear,
    Programme,
    added,
    total,
)
from latentia.optimize.solvers import minimise, minimise_linear
from latentia.runtime.errors import LimitError
from latentia.runtime.wording import listed

MAX_TYPES = 70_000

Mechanism = tuple[str, tuple[int, ...]]
# One variable for each group that has types, or None where the group is asked nothing.
Monomial = tuple[int | None, ...]


@dataclass(frozen=True)
class Quantity:
    """(P(event) - P(minus)) / P(given), where `event` and `minus` each imply `given`."""

    event: Event
    minus: Event | None = None
    given: Event | None = None


class Fact(NamedTuple):
    """Outside knowledge that the probability of an event lies in an interval."""

    event: Event
    lower: float
    upper: float

    def towards(self, wider: "Fact", part: float) -> "Fact":
        """This interval, moved `part` of the way to the wider one."""
        lower = self.lower + part * (wider.lower - self.lower)
        return Fact(self.event, lower, self.upper + part * (wider.upper - self.upper))


class Extremes(NamedTuple):
    """Guaranteed bounds. `attained` says that models are known which reach both ends."""

    lower: float
    upper: float
    attained: bool


class ResponseProgramme:
    """All structural models that fit the shares and the facts, ready to bound one quantity."""

    def __init__(
        self,
        diagram: Districts,
        sizes: Mapping[str, int],
        shares: Sequence[Shares],
        quantity: Quantity,
        facts: Sequence[Fact] = (),
    ) -> None:
        self._diagram, self._sizes, self._programme = diagram, sizes, Programme()
        self._tables = {table.members[0]: table for table in shares}
        self._quantity = quantity
        self._one = self._programme.variable(1.0, 1.0)
        self._types: dict[Group, Indices] = {}
        self._responses: dict[Mechanism, Indices] = {}
        self._sums: dict[frozenset[tuple[Mechanism, int]], int] = {}
        self._has_ranges = False

        events = [quantity.event, quantity.minus, quantity.given, *(fact.event for fact in facts)]
        ways = [[] if event is None else diagram.ways(event, sizes) for event in events]
        for group, mechanisms in self._typed([way for some in ways for way in some]).items():
            self._add_types(group, mechanisms)
            for table in shares:
                if table.members[0] in group:
                    self._fit(group, table)
        self._event, self._minus, self._given, *known = map(self._probability, ways)
        for (least, most), fact in zip(known, facts, strict=True):
            self._programme.constrain(least, upper=fact.upper)
            self._programme.constrain(most, lower=fact.lower)

    def is_contradicted(self, deadline: Deadline) -> bool:
        """Whether the linear constraints alone rule out every model."""
        return minimise_linear(self._programme, total([]), deadline).infeasible

    def bounds(self, deadline: Deadline) -> Extremes | None:
        """The bounds on the quantity; None if no model fits, or none makes `given` possible."""
        least = added([self._event[0], self._minus[1].times(-1)])
        most = added([self._event[1], self._minus[0].times(-1)])
        floor = 0.0 if self._quantity.minus is None else -1.0
        given = Extremes(1.0, 1.0, True)
        if self._quantity.given is not None:
            given = self._range(*self._given, (0.0, 1.0), 1.0, deadline.share(0.3))
        if given.lower > given.upper + TOLERANCE or given.upper <= 0:
            return None
        found = self._range(least, most, (floor, 1.0), given.upper, deadline)
        if found.lower > found.upper + TOLERANCE:
            return None
        ends = [found.lower, found.upper]
        ratios = [end * given.upper / max(p, 1e-300) for end in ends for p in given[:2]]
        pinned = given.upper - given.lower <= TOLERANCE * given.upper
        attained = found.attained and pinned and not self._has_ranges
        lower, upper = np.clip([min(ratios), max(ratios)], floor, 1.0).tolist()
        return Extremes(lower, upper, attained)

    def _range(
        self, least: Linear, most: Linear, limits: Interval, unit: float, deadline: Deadline
    ) -> Extremes:
        """From the minimum of `least` to the maximum of `most`, in multiples of `unit`."""
        ends, attained = [], True
        for objective, part in ((least.times(1 / unit), 0.5), (most.times(-1 / unit), 1.0)):
            bound, point = minimise(self._programme, objective, deadline.share(part))
            attained &= point is not None and objective.at(point) - bound <= TOLERANCE
            ends.append(bound)
        return Extremes(max(ends[0], limits[0]), min(-ends[1], limits[1]), attained)

    def _typed(self, ways: list[Demands]) -> dict[Group, list[Mechanism]]:
        """The groups that need types. A lone node that is never asked about two states of its
        parents at once needs none, as its shares answer directly."""
        asked: dict[str, set[Mechanism]] = defaultdict(set)
        twice: set[str] = set()
        for way in ways:
            nodes = [node for node, _ in way]
            for mechanism in way:
                asked[mechanism[0]].add(mechanism)
            twice.update(node for node in set(nodes) if nodes.count(node) > 1)
        typed = {}
        for group in self._diagram.groups:
            if len(group) > 1:
                parents = self._diagram.parents
                typed[group] = [(n, states) for n in group for states in self._states(parents[n])]
            elif group[0] in twice:
                typed[group] = sorted(asked[group[0]])
        return typed

    def _states(self, nodes: Iterable[str]) -> Iterable[tuple[int, ...]]:
        return product(*(range(self._sizes[node]) for node in nodes))

    def _add_types(self, group: Group, mechanisms: list[Mechanism]) -> None:
        shape = [self._sizes[node] for node, _ in mechanisms]
        if sum(map(math.log, shape)) > math.log(MAX_TYPES):
            raise LimitError(
                f"The response types of {listed(group)} number more than {MAX_TYPES:,}, the "
                "limit. Merge states, or use a graph that gives them fewer measured parents."
            )
        self._types[group] = types = self._programme.variables(math.prod(shape))
        self._programme.constrain(total(types), 1.0, 1.0)
        digits = np.arange(len(types))
        for mechanism, size in zip(mechanisms, shape, strict=True):
            digits, self._responses[mechanism] = np.divmod(digits, size)

    def _fit(self, group: Group, table: Shares) -> None:
        """Make the types reproduce the shares, in each context."""
        types, parents = self._types[group], self._diagram.parents
        for context in self._states(table.context):
            if len(group) == 1 and (group[0], context) not in self._responses:
                continue
            cells = []
            for states in self._states(table.members):
                values = dict(zip(table.context + table.members, context + states, strict=True))
                demands = {
                    (node, tuple(values[parent] for parent in parents[node])): values[node]
                    for node in group
                    if node in values
                }
                cells.append(self._sum_of(types, demands))
            whole = total(cells)
            sides = zip(table.events, table.lower[context], table.upper[context], strict=True)
            for event, lower, upper in sides:
                self._programme.constrain_share(total(whole.columns[event]), whole, lower, upper)

    def _sum_of(self, types: Indices, demands: Demands) -> int:
        """The variable for the probability of the types that meet the demands."""
        key = frozenset(demands.items())
        if key not in self._sums:
            meets = np.all([self._responses[m] == state for m, state in demands.items()], axis=0)
            self._sums[key] = self._programme.define(total(types[meets]))
        return self._sums[key]

    def _probability(self, ways: list[Demands]) -> tuple[Linear, Linear]:
        """Forms below and above an event's probability. They differ where a lone node's shares
        are intervals: taking each at its end keeps the programme linear, and errs outwards."""
        least: dict[Monomial, float] = defaultdict(float)
        most: dict[Monomial, float] = defaultdict(float)
        for way in ways:
            lower = upper = 1.0
            for (node, context), state in way.items():
                if (node, context) not in self._responses:
                    lower *= self._tables[node].lower[context][state]
                    upper *= self._tables[node].upper[context][state]
            if upper > 0:
                monomial = tuple(self._asked_of(group, way) for group in self._types)
                least[monomial] += lower
                most[monomial] += upper
        if least == most:
            return (self._polynomial(least),) * 2
        self._has_ranges = True
        return self._polynomial(least), self._polynomial(most)

    def _asked_of(self, group: Group, way: Demands) -> int | None:
        demands = {mechanism: state for mechanism, state in way.items() if mechanism[0] in group}
        return self._sum_of(self._types[group], demands) if demands else None

    def _polynomial(self, terms: Mapping[Monomial, float]) -> Linear:
        """The sum of the terms by Horner's rule, which needs the fewest products."""
        by_head: dict[int | None, dict[Monomial, float]] = defaultdict(dict)
        for monomial, weight in terms.items():
            if not monomial:
                return total(self._one, weight)
            by_head[monomial[0]][monomial[1:]] = weight
        forms = []
        for head, tails in by_head.items():
            rest = self._polynomial(tails)
            scale = float(rest.weights.sum())
            if head is None:
                forms.append(rest)
            elif not scale or np.all(rest.columns == self._one):
                forms.append(total(head, scale))
            else:
                factor = self._programme.define(rest.times(1 / scale))
                forms.append(total(self._programme.product(head, factor), scale))
        return added(forms)
