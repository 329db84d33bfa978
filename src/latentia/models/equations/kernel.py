"""Structural equations as kernels."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import inf, prod
from typing import Any

import numpy as np
from numpy.random import Generator

from latentia.models.equations.expression import Expression
from latentia.models.equations.noise import NOISES, cells
from latentia.models.equations.parser import ParsedEquation, quoted
from latentia.models.kernels.base import LOG_OF_POINT_MASS, Affine, Columns, Mechanism
from latentia.models.kernels.variable import Values, Variable
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError

MAX_NOISE_OUTCOMES = 256

read_formula = lru_cache(maxsize=64)(ParsedEquation)


@dataclass(frozen=True, eq=False, repr=False)
class Equation(Mechanism):
    """node = formula. The parents are the nodes that the formula names, in that order."""

    kind = "equation"

    formula: str

    def __post_init__(self) -> None:
        with about(self.node.name):
            named_states = any(isinstance(state, str) for state in self.node.states)
            if self._expression.gives_text != named_states or self.node.shape:
                raise InputError("it gives another type of value than the node has.")

    @cached_property
    def _expression(self) -> Expression:
        formula = read_formula(self.formula)
        if len(formula.names) != len(self.parents):
            raise InputError("it names other nodes than its parents.")
        return Expression(formula, self.parents)

    @cached_property
    def _is_countable(self) -> bool:
        draws = self._expression.draws
        outcomes = prod(max(2, len(draw.arguments)) for draw in draws)
        return outcomes <= MAX_NOISE_OUTCOMES and all(NOISES[draw.noise].cuts for draw in draws)

    @cached_property
    def _is_normal(self) -> bool:
        return all(draw.noise == "normal" for draw in self._expression.draws)

    @cached_property
    def _is_shifted_noise(self) -> bool:
        """Whether the node is location + scale * noise, with both set by the parents."""
        single = self._is_normal or len(self._expression.draws) == 1
        return single and self.node.continuous and self._expression.degree(False) == 1

    @property
    def has_density(self) -> bool:
        return self._is_countable or self._is_shifted_noise

    @cached_property
    def is_affine(self) -> bool:
        return self.node.continuous and self._is_normal and self._expression.degree(True) <= 1

    @property
    def noise_size(self) -> int:
        return len(self._expression.draws)

    def noise(self, rows: int, rng: Generator) -> Values:
        columns = [NOISES[draw.noise].draw(rng, rows) for draw in self._expression.draws]
        return np.reshape(columns, (len(columns), rows)).T

    def apply(self, noise: Values, parents: Columns) -> Values:
        numbers = self._numbers(noise, self._expression.inputs(parents))
        if not self.node.discrete:
            return numbers
        states = self._expression.numbers(self.node)
        order = states.argsort()
        middles = (states[order][1:] + states[order][:-1]) / 2
        codes = order[np.searchsorted(middles, numbers)]
        for row in np.flatnonzero(~same(states[codes], numbers))[:1]:
            value, texts = float(numbers[row]), list(self._expression.texts)
            with about(self.node.name):
                self.node.check_state(texts[int(value)] if self._expression.gives_text else value)
        return codes

    def _numbers(self, noise: Values, inputs: list[Any]) -> Floats:
        numbers = self._expression.value(noise, inputs)
        if not np.isfinite(numbers).all():
            with about(self.node.name):
                raise InputError(
                    f"{self.formula} is infinite or undefined for some values of its parents. "
                    "Look for a division by 0, the log or root of a negative number, a negative "
                    "spread, or probabilities that are not between 0 and 1 or do not sum to 1."
                )
        return numbers

    def cuts(self, parents: Columns, rows: int) -> list[Floats] | None:
        if not self._is_countable:
            return None
        return self._expression.cuts(self._expression.inputs(parents), rows)

    def _boxes(self, values: Values, parents: Columns) -> Iterator[tuple[Floats, Floats, Floats]]:
        """Each box of discrete noise, with its volume in the rows where it gives the value."""
        for corner, sides in cells(self.cuts(parents, len(values)) or [], len(values)):
            matches = same(self.apply(corner + sides / 2, parents), values)
            yield corner, sides, sides.prod(axis=1) * matches

    def _location_and_scales(self, parents: Columns, rows: int) -> tuple[Floats, Floats]:
        inputs, size = self._expression.inputs(parents), self.noise_size
        location, *moved = (
            self._numbers(np.broadcast_to(noise, (rows, size)), inputs)
            for noise in np.eye(size + 1, size, -1)
        )
        return location, np.reshape(moved, (size, rows)).T - location[:, None]

    def _require_density(self) -> None:
        if not self.has_density:
            raise InputError(
                f"An observed {self.node.name!r} does not tell its noise. That needs an equation "
                "of the form f(parents) + g(parents) * noise, or only discrete noise."
            )

    def log_prob(self, values: Values, parents: Columns) -> Floats:
        self._require_density()
        with np.errstate(all="ignore"):
            if self._is_countable:
                return np.log(sum(volume for _, _, volume in self._boxes(values, parents)))
            location, scales = self._location_and_scales(parents, len(values))
            scale, density = _combined(scales), NOISES[self._expression.draws[0].noise].log_density
            assert density
            spread_out = density((values - location) / scale) - np.log(abs(scale))
        point = np.where(same(values, location), LOG_OF_POINT_MASS, -inf)
        return np.where(scale == 0, point, spread_out)

    def abduct(self, values: Values, parents: Columns, rng: Generator) -> Values:
        self._require_density()
        noise = self.noise(len(values), rng)
        if self._is_countable:
            within, passed = noise.copy(), np.zeros(len(values))
            for corner, sides, volume in self._boxes(values, parents):
                passed += volume
                taken = rng.random(len(values)) * passed < volume
                noise[taken] = (corner + sides * within)[taken]
            return noise
        # Move a free draw the shortest way to where it gives the value.
        location, scales = self._location_and_scales(parents, len(values))
        miss, squares = values - location - (scales * noise).sum(axis=1), (scales**2).sum(axis=1)
        return noise + scales * (miss / np.where(squares > 0, squares, inf))[:, None]

    def affine(self, parents: Columns, rows: int) -> Affine:
        def moved(which: Variable | None) -> tuple[Floats, Floats]:
            columns = [
                column if p.discrete else p.repeated(p.natural(float(p is which)), rows)
                for p, column in zip(self.parents, parents, strict=True)
            ]
            return self._location_and_scales(columns, rows)

        location, scales = moved(None)
        slopes = [moved(p)[0] - location for p in self.parents if p.continuous]
        return Affine(
            self.node.standard(location),
            np.reshape(slopes, (len(slopes), rows)).T / self.node.scale,
            _combined(scales) / self.node.scale,
        )

    def __str__(self) -> str:
        return f"{quoted(self.node.name)} = {self.formula}"


def same(a: Values, b: Values) -> Values:
    return np.isclose(a, b, rtol=1e-12, atol=1e-12)


def _combined(scales: Floats) -> Floats:
    """The scale of a sum of normal noises. A single noise keeps its sign."""
    return scales[:, 0] if scales.shape[1] == 1 else np.linalg.norm(scales, axis=1)


@contextmanager
def about(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(f"In the equation of {name!r}: {error}") from None
