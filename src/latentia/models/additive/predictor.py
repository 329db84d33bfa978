"""A fitted sum of terms, with the doubt about it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.random import Generator

from latentia.models.additive.terms import INDEX, AdditiveTerm, state_scores
from latentia.models.kernels import design_matrix
from latentia.models.kernels.base import Columns
from latentia.models.kernels.variable import Variable
from latentia.runtime.arrays import Floats
from latentia.runtime.wording import figure, listed

# The posterior takes the form and the penalties as given, though the same rows chose them. Without
# this factor, 95% intervals held the truth in 92% of 300 random models, as if 13% too narrow.
_AFTER_SELECTION = 1.15


@dataclass(frozen=True, eq=False)
class StateEffects:
    """An effect for each state of the parent with many, and its standard error."""

    parent: int
    effects: Floats
    errors: Floats


@dataclass(frozen=True, eq=False)
class Predictor:
    """constant + terms + an effect by state. `coefficients` start with the constant.

    A draw from the posterior adds `root` times a t-distributed vector with `freedom` degrees.
    """

    terms: tuple[AdditiveTerm, ...]
    coefficients: Floats
    # The ridge on each term, as a number of rows.
    penalties: tuple[float, ...]
    # The least and greatest value in the fitted rows, rounded outward.
    span: tuple[float, float]
    root: Floats | None = None
    freedom: float | None = None
    by_state: StateEffects | None = None

    def __post_init__(self) -> None:
        if self.coefficients.shape != (1 + sum(term.width for term in self.terms),):
            raise ValueError("a predictor's coefficients do not fit its terms")

    def parts(self) -> Iterator[tuple[AdditiveTerm, Floats]]:
        start = 1
        for term in self.terms:
            yield term, self.coefficients[start : start + term.width]
            start += term.width

    def at(self, inputs: Columns, rows: int) -> Floats:
        total = np.full(rows, self.coefficients[0])
        for term, coefficients in self.parts():
            total += term.times(coefficients, inputs)
        if self.by_state:
            total += self.by_state.effects[inputs[self.by_state.parent]]
        return total

    def along_last(self, inputs: Columns, rows: int, states: int) -> Floats:
        """`at` for each state of one more parent, reading only once the terms that ignore it."""
        own = [(t, c) for t, c in self.parts() if any(m.parent == len(inputs) for m in t.margins)]
        values = np.tile(self.at([*inputs, np.zeros(rows, np.intp)], rows), (states, 1))
        for term, coefficients in own:
            first = term.times(coefficients, [*inputs, np.zeros(rows, np.intp)])
            for state in range(1, states):
                values[state] += term.times(coefficients, [*inputs, np.full(rows, state)]) - first
        return values

    def redrawn(self, rng: Generator) -> Self:
        if self.root is None:
            return self
        stretch = np.sqrt(self.freedom / rng.chisquare(self.freedom)) if self.freedom else 1.0
        stretch *= _AFTER_SELECTION if self.terms else 1.0
        error = self.root @ rng.standard_normal(self.root.shape[1])
        if states := self.by_state:
            errors = stretch * states.errors * rng.standard_normal(len(states.errors))
            states = replace(states, effects=states.effects + errors)
        return replace(self, coefficients=self.coefficients + stretch * error, by_state=states)

    def without_posterior(self) -> Self:
        return replace(self, root=None)

    def reads(self, parents: Sequence[Variable]) -> list[str]:
        """The names of the parents that it depends on."""
        used = {margin.parent for term in self.terms for margin in term.margins}
        used |= {self.by_state.parent} if self.by_state else set()
        return [parent.name for at, parent in enumerate(parents) if at in used]

    def is_straight(self, parents: Sequence[Variable]) -> bool:
        """Whether it is linear in the numbers, once the states are known."""

        def degree(term: AdditiveTerm) -> int:
            numeric = [m for m in term.margins if m.parent == INDEX or parents[m.parent].continuous]
            return sum(1 if margin.kind == "line" else 2 for margin in numeric)

        return all(degree(term) <= 1 for term in self.terms)

    def written(self, parents: Sequence[Variable], scale: float = 1.0, shift: float = 0.0) -> str:
        """`shift + scale *` the predictor, with a number for each term that has a plain meaning."""
        named: dict[str, None] = {}
        labelled = {"": shift + scale * self.coefficients[0]}
        for term, coefficients in self.parts():
            margin = term.margins[0]
            if margin.parent == INDEX:
                summed = [parents[at].name for at, weight in enumerate(margin.direction) if weight]
                named[f"curve(a weighted sum of {listed(summed)})"] = None
            elif margin.scores and not term.shrunk:
                parent = parents[margin.parent]
                (a, b, *_), (low, high, *_) = state_scores(parent), margin.scores
                slope = scale * coefficients[0] * (high - low) / (b - a)
                numeric = not any(isinstance(state, str) for state in parent.states)
                labelled[parent.name if numeric else f"[steps of {parent.name}]"] = slope
                labelled[""] += scale * coefficients[0] * low - slope * a
            elif term.shrunk or margin.taming:
                names = ", ".join(parents[each.parent].name for each in term.margins)
                named[f"{'interaction' if term.margins[1:] else 'curve'}({names})"] = None
            else:
                own = np.append(0, scale * coefficients)
                natural = design_matrix.natural_terms([parents[margin.parent]], own)
                labelled |= natural | {"": labelled[""] + natural[""]}
        if states := self.by_state:
            spread = figure(float(scale * states.effects.std()), 2)
            named[f"effect({parents[states.parent].name}, spread {spread})"] = None
        return " + ".join([design_matrix.written(labelled), *named])
