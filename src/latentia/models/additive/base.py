"""What the additive kernels share."""

from abc import abstractmethod
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from scipy.special import log_ndtr, ndtr, ndtri

from latentia.models.additive.penalised import Regressors
from latentia.models.additive.terms import Menu, standard_inputs
from latentia.models.kernels import design_matrix
from latentia.models.kernels.base import Columns, Family, Mechanism, Refittable
from latentia.models.kernels.variable import Values, combination
from latentia.runtime.arrays import Flags, Floats

# The normal score of the smallest share that 1 - share can still show.
LARGEST_SCORE = 8.2


@dataclass(frozen=True, eq=False, repr=False)
class AdditiveKernel(Refittable):
    """A kernel made of predictors. Its parts are its fields that can be `redrawn`.

    `absent` are the parents' states that no row had, and `empty` such combinations of them, where
    the rows were enough to show each combination by itself.
    """

    absent: design_matrix.Absent = field(default=(), kw_only=True)
    empty: tuple[int, ...] = field(default=(), kw_only=True)

    def inputs(self, parents: Columns) -> Columns:
        return standard_inputs(self.parents, parents)

    @cached_property
    def has_unseen(self) -> bool:
        return any(self.absent) or bool(self.empty)

    def unseen(self, parents: Columns, rows: int) -> Flags:
        found = design_matrix.holds_absent(self.absent, parents, rows)
        if self.empty:
            at = [i for i, parent in enumerate(self.parents) if parent.discrete]
            cells = combination([self.parents[i] for i in at], [parents[i] for i in at], rows)
            found |= np.isin(cells, self.empty)
        return found

    def _each_part(self, method: str, *arguments: object) -> Self:
        def changed(value: Any) -> Any:
            if isinstance(value, tuple) and value and hasattr(value[0], method):
                return tuple(map(changed, value))
            return getattr(value, method)(*arguments) if hasattr(value, method) else value

        return replace(self, **{f.name: changed(getattr(self, f.name)) for f in fields(self)[2:]})

    def redrawn(self, rng: Generator) -> Self:
        return self._each_part("redrawn", rng)

    def without_posterior(self) -> Self:
        return self._each_part("without_posterior")


class RankKernel(AdditiveKernel, Mechanism):
    """A number whose noise is its rank among cases with the same parents, as a normal score."""

    @abstractmethod
    def scores(self, values: Values, parents: Columns) -> tuple[Floats, Floats]:
        """The least and the greatest noise that give each value."""

    def noise(self, rows: int, rng: Generator) -> Values:
        return rng.standard_normal(rows)

    def abduct(self, values: Values, parents: Columns, rng: Generator) -> Values:
        low, high = self.scores(values, parents)
        return low if low is high else drawn_between(low, high, rng)

    @property
    def has_moments(self) -> bool:
        return True

    @property
    def assumption(self) -> str:
        return f"A case keeps its rank in {self.node.name} among those with the same parents."


def _mirrored(low: Floats, high: Floats) -> tuple[Flags, Floats, Floats]:
    """Each range in the lower half, where the normal's shares keep their digits."""
    upper = low > 0
    return upper, np.where(upper, -high, low), np.where(upper, -low, high)


def drawn_between(low: Floats, high: Floats, rng: Generator) -> Floats:
    """Standard normal numbers within these ranges."""
    upper, start, end = _mirrored(low, high)
    below = ndtr(start)
    drawn = ndtri(below + (ndtr(end) - below) * rng.random(len(low)))
    drawn = np.where(np.isfinite(drawn), drawn.clip(start, end), np.maximum(start, end - 1e-6))
    return np.where(upper, -drawn, drawn)


def log_share_between(low: Floats, high: Floats) -> Floats:
    _, start, end = _mirrored(low, high)
    top = log_ndtr(end)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(start < end, top + np.log(-np.expm1(log_ndtr(start) - top)), -np.inf)


def regressors_of(family: Family, menu: Menu | None = None) -> Regressors:
    menu = menu or Menu(family)
    states = 0 if menu.grouping is None else len(family.parents[menu.grouping].states)
    return Regressors(menu.inputs, menu.rows, menu.grouping, states)
