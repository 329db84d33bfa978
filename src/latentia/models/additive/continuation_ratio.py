"""The kernel of a discrete node as a row of choices: stop at this state, or go on."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.special import log_expit

from latentia.models.additive.base import AdditiveKernel, regressors_of
from latentia.models.additive.penalised import Response, regress
from latentia.models.additive.predictor import Predictor
from latentia.models.additive.terms import standard_inputs
from latentia.models.kernels import design_matrix
from latentia.models.kernels.base import Columns, Family
from latentia.models.kernels.cpt import quantile
from latentia.models.kernels.variable import Values, Variable
from latentia.runtime.arrays import Floats

_STOP = Variable("stop", (False, True))


@dataclass(frozen=True, eq=False, repr=False)
class ContinuationRatioKernel(AdditiveKernel):
    """The states come in `order`, and `steps` give the log-odds of going on past each but the last.

    Where there is one predictor for several steps, as for an ordinal node, they share their
    effects. It then reads the step as one more parent.
    """

    kind = "continuation-ratio"

    order: tuple[int, ...]
    steps: tuple[Predictor, ...]

    @property
    def is_shared(self) -> bool:
        return len(self.steps) < len(self.order) - 1

    def state_logs(self, parents: Columns, rows: int) -> Floats:
        inputs = standard_inputs(self.parents, parents)
        if self.is_shared:
            odds = self.steps[0].along_last(inputs, rows, len(self.order) - 1)
        else:
            odds = np.array([step.at(inputs, rows) for step in self.steps])
        # Declared states that no row had are not in the order, and never occur.
        logs, reached = np.full((len(self.node.states), rows), -np.inf), np.zeros(rows)
        for state, step in zip(self.order, odds, strict=False):
            onward = log_expit(step)
            logs[state], reached = reached + onward - step, reached + onward
        logs[self.order[-1]] = reached
        return logs.T

    def sample(self, parents: Columns, rows: int, rng: Generator) -> Values:
        return quantile(np.exp(self.state_logs(parents, rows)), rng.random(rows))

    def log_prob(self, values: Values, parents: Columns) -> Floats:
        return self.state_logs(parents, len(values))[np.arange(len(values)), values]

    def refitted(self, family: Family) -> Self:
        steps = []
        for step, rows in zip(self.steps, choices(family, self.order, self.is_shared), strict=True):
            response = Response("binary", rows.values * 1.0, rows.row_weights())
            fit = regress(regressors_of(rows), step.terms, response, step, tuned=False)
            steps.append(fit.predictor)
        return replace(self, steps=tuple(steps))

    def __str__(self) -> str:
        name, states = self.node.name, [self.node.states[k] for k in self.order]
        if self.is_shared:
            parents = (*self.parents, _step_variable(self.node, self.order))
            lines = [f"log-odds({name} above a level, having reached it) = "]
            lines[0] += self.steps[0].written(parents)
        elif len(states) == 2:
            lines = [f"log-odds({name} = {states[1]} against {states[0]}) = "]
            lines[0] += self.steps[0].written(self.parents)
        else:
            lines = [
                f"log-odds({name} = {state} against the states below) = "
                + step.written(self.parents, scale=-1)
                for state, step in zip(states, self.steps, strict=False)
            ]
            lines.append(f"Otherwise {name} = {states[-1]}")
        return "\n".join(map(design_matrix.in_lines, lines))


def _step_variable(node: Variable, order: tuple[int, ...]) -> Variable:
    return Variable("level", tuple(node.states[k] for k in order[:-1]), ordered=True)


def choices(family: Family, order: tuple[int, ...], shared: bool) -> list[Family]:
    """For each step, the rows that reach it and whether they go on; if `shared`, in one stack."""
    places = np.zeros(len(family.node.states), np.intp)
    places[list(order)] = range(len(order))
    place, steps = places[family.values], range(len(order) - 1)
    if not shared:
        return [family._replace(node=_STOP, values=place > k).take(place >= k) for k in steps]
    step, row = np.nonzero(place >= np.array(steps)[:, None])
    stack = family.take(row)
    return [
        stack._replace(
            node=_STOP,
            parents=(*family.parents, _step_variable(family.node, order)),
            values=place[row] > step,
            parent_values=[*stack.parent_values, step],
        )
    ]
