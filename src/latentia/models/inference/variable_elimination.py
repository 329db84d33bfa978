"""Variable elimination, planned once and then run for any tables and any rows of evidence.

All arithmetic is in logs, so no evidence is too unlikely. Running a plan backwards gives the
posterior of every cell of every factor (Darwiche 2003), which is the E step of EM.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from math import exp, inf, log, prod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from latentia.graph.paths.undirected import elimination_order
from latentia.runtime.arrays import Floats
from latentia.runtime.compiled import compiled
from latentia.runtime.errors import InputError, LimitError
from latentia.runtime.wording import listed

MAX_CELLS = 2**25
UNKNOWN = -1

Ints = NDArray[np.int64]
Scope = tuple[int, ...]

# Counting the missing edges around a hub would cost more than it could save.
_HUB = 30
# Compiled code does not see Ctrl-C, so rows go to it in batches of about this many cells.
_BATCH_CELLS = 20_000_000
_NO_WEIGHTS = np.zeros(0)


class _Step(NamedTuple):
    variable: int
    operands: list[int]


class EliminationPlan:
    """The steps that sum a product of factors over all variables but `kept`.

    Variables are positions in `sizes`. A factor is a flat array of logs, laid out in the order
    of its scope. Each row of evidence has a state or UNKNOWN for every variable: always a state
    for those in `known`, and never for those in `kept`.
    """

    def __init__(
        self,
        names: Sequence[str],
        sizes: Sequence[int],
        scopes: Sequence[Scope],
        known: Collection[int],
        kept: Scope = (),
    ) -> None:
        self._inputs = len(scopes)
        # The last step sums nothing out, so it gets a variable of its own with a single state.
        self._sizes = np.array([*sizes, 1], np.int64)
        self._scopes = list(scopes)
        self._steps = list(self._eliminations(sizes, set(known), kept))
        cells = [prod(sizes[v] for v in scope) for scope in self._scopes]
        self._work = sum(cells[self._inputs :])
        if self._work > MAX_CELLS:
            widest = max(self._scopes[self._inputs :], key=lambda s: prod(sizes[v] for v in s))
            raise LimitError(
                f"Exact inference needs a factor over {listed((names[v] for v in widest), most=8)}"
                f", and {self._work:,} cells in all, past the limit of {MAX_CELLS:,}."
            )
        self.starts = np.cumsum([0, *cells], dtype=np.int64)
        self._program = self._encoded()

    def _eliminations(self, sizes: Sequence[int], known: set[int], kept: Scope) -> Iterator[_Step]:
        free = [set(scope) - known for scope in self._scopes]
        holding: dict[int, set[int]] = {}
        for factor, scope in enumerate(free):
            for variable in scope:
                holding.setdefault(variable, set()).add(factor)
        unused = set(range(len(free)))
        for variable in _min_fill_order(list(free), sizes, set(kept)):
            operands = sorted(holding.pop(variable) & unused)
            joined = set().union(*(free[factor] for factor in operands)) - {variable}
            for other in joined:
                holding[other].add(len(free))
            unused.difference_update(operands)
            unused.add(len(free))
            free.append(joined)
            self._scopes.append(tuple(sorted(joined)))
            yield _Step(variable, operands)
        self._scopes.append(kept)
        yield _Step(len(sizes), sorted(unused))

    def _encoded(self) -> tuple[Ints, Ints, Ints, Ints, Ints]:
        sizes = self._sizes.tolist()
        strides = [
            {v: prod(sizes[w] for w in scope[i + 1 :]) for i, v in enumerate(scope)}
            for scope in self._scopes
        ]
        axes = [pair for factor in strides for pair in factor.items()]
        operands = [(f, strides[f].get(s.variable, 0)) for s in self._steps for f in s.operands]
        factors = np.column_stack([self.starts, np.cumsum([0, *map(len, strides)])])
        bounds = np.cumsum([0, *(len(step.operands) for step in self._steps)])
        steps = np.column_stack([[*(step.variable for step in self._steps), 0], bounds])
        return self._sizes, _pairs(factors), _pairs(axes), _pairs(steps), _pairs(operands)

    def _run(
        self, factors: Sequence[Floats], evidence: Ints, weights: Floats, maximise: bool = False
    ) -> tuple[Floats, Floats, Floats]:
        logs = np.concatenate([*factors, np.empty(self._work)])
        if len(logs) != self.starts[-1]:  # The compiled code checks no index.
            raise InputError("A kernel's log_prob must give one number for each row.")
        flows = np.zeros(len(logs) if len(weights) else 0)
        totals = np.empty(len(evidence))
        batch = 1 + _BATCH_CELLS // self._work
        for start in range(0, len(evidence), batch):
            at = slice(start, start + batch)
            _sweep(*self._program, evidence[at], weights[at], maximise, logs, flows, totals[at])
        return logs, flows, totals

    def joint(self, factors: Sequence[Floats], evidence: Ints) -> Floats:
        """The log of the sum, for one row of evidence and each combination of `kept`."""
        return self._run(factors, evidence[None], _NO_WEIGHTS)[0][self.starts[-2] :]

    def totals(self, factors: Sequence[Floats], evidence: Ints) -> Floats:
        """The log of the sum for each row of evidence."""
        return self._run(factors, evidence, _NO_WEIGHTS)[2]

    def posteriors(
        self, factors: Sequence[Floats], evidence: Ints, weights: Floats
    ) -> tuple[Floats, list[Floats]]:
        """`totals`, and for each cell of each factor its posterior, summed over weighted rows."""
        _, flows, totals = self._run(factors, evidence, weights)
        return totals, np.split(flows, self.starts[1 : self._inputs + 1])[:-1]

    def best(self, factors: Sequence[Floats], evidence: Ints) -> tuple[float, Ints]:
        """The log of the largest product, and the states that give it."""
        logs, _, totals = self._run(factors, evidence[None], _NO_WEIGHTS, maximise=True)
        states = evidence.copy()
        for variable, operands in reversed(self._steps[:-1]):
            merits = np.zeros(self._sizes[variable])
            for factor in operands:
                scope = self._scopes[factor]
                table = logs[self.starts[factor] : self.starts[factor + 1]]
                at = tuple(slice(None) if v == variable else states[v] for v in scope)
                merits += table.reshape(self._sizes[list(scope)])[at]
            states[variable] = merits.argmax()
        return float(totals[0]), states


def _pairs(pairs: ArrayLike) -> Ints:
    return np.array(pairs, np.int64).reshape(-1, 2)


def _min_fill_order(scopes: list[set[int]], sizes: Sequence[int], kept: set[int]) -> Iterator[int]:
    """Next comes the variable whose removal joins the fewest pairs, then the smallest factor."""

    def cost(variable: int, around: Mapping[int, set[int]]) -> tuple[int, int, int]:
        near = around[variable]
        if len(near) > _HUB:
            return len(near) ** 2, 0, variable
        missing = sum(len(near - around[other]) - 1 for other in near)
        return missing, prod(sizes[other] for other in near), variable

    order = elimination_order(scopes, kept, cost, reach=lambda price: 0 < price[0] < _HUB**2)
    return (variable for variable, _ in order)


@compiled
def _sweep(
    sizes: Ints,
    factors: Ints,
    axes: Ints,
    steps: Ints,
    operands: Ints,
    evidence: Ints,
    weights: Floats,
    maximise: bool,
    logs: Floats,
    flows: Floats,
    totals: Floats,
) -> None:
    """Run all steps for each row, and back again if there are weights.

    `factors` holds (first cell, first axis), `axes` (variable, stride), `steps` (variable, first
    operand) and `operands` (factor, stride of the step's variable). Only the cells that agree
    with a row's evidence are visited.
    """
    count = len(steps) - 1
    first_output = len(factors) - 1 - count
    states = np.zeros(len(sizes), np.int64)
    ranges = np.ones(len(sizes), np.int64)
    cells = np.zeros(len(operands), np.int64)
    for row in range(len(evidence)):
        for v in range(len(sizes) - 1):
            states[v] = max(evidence[row, v], 0)
            ranges[v] = sizes[v] if evidence[row, v] < 0 else 1
        for turn in range(2 * count if len(weights) else count):
            backwards = turn >= count
            step = 2 * count - 1 - turn if backwards else turn
            output, first, last = first_output + step, steps[step, 1], steps[step + 1, 1]
            more = True
            while more:
                for o in range(first, last):
                    factor = operands[o, 0]
                    cell = factors[factor, 0]
                    for axis in range(factors[factor, 1], factors[factor + 1, 1]):
                        cell += states[axes[axis, 0]] * axes[axis, 1]
                    cells[o] = cell
                cell = factors[output, 0]
                for axis in range(factors[output, 1], factors[output + 1, 1]):
                    cell += states[axes[axis, 0]] * axes[axis, 1]
                if turn == count:
                    flows[cell] = weights[row]
                top, mass = -inf, 1.0
                for k in range(ranges[steps[step, 0]]):
                    term = 0.0
                    for o in range(first, last):
                        term += logs[cells[o] + k * operands[o, 1]]
                    if term == -inf:
                        continue
                    if backwards:
                        flow = flows[cell] * (1.0 if term == logs[cell] else exp(term - logs[cell]))
                        for o in range(first, last):
                            flows[cells[o] + k * operands[o, 1]] += flow
                    elif top == -inf or maximise:
                        top = max(top, term)
                    elif term > top:
                        top, mass = term, mass * exp(top - term) + 1
                    else:
                        mass += exp(term - top)
                if backwards:
                    flows[cell] = 0.0
                else:
                    logs[cell] = top if mass == 1 else top + log(mass)
                more = False
                for axis in range(factors[output, 1], factors[output + 1, 1]):
                    v = axes[axis, 0]
                    if ranges[v] > 1:
                        more = states[v] + 1 < ranges[v]
                        states[v] = states[v] + 1 if more else 0
                        if more:
                            break
        totals[row] = logs[len(logs) - 1]
