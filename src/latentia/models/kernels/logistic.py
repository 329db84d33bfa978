"""The kernel of a discrete node whose parents include numbers, or are too many for a table."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from latentia.models.kernels import design_matrix
from latentia.models.kernels.base import Columns, Family, Kernel, Parametric, check_array
from latentia.models.kernels.cpt import quantile
from latentia.models.kernels.variable import Values
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError
from latentia.stats.design_matrix import DesignMatrix
from latentia.stats.logistic import fit_logistic, log_probabilities

# A normal prior with a standard deviation of 30 keeps perfectly separated states finite.
_RIDGE = 1e-3


@dataclass(frozen=True, eq=False, repr=False)
class LogisticKernel(Parametric):
    """The log-odds of each state against the first is `coefficients` · terms."""

    kind = "logistic"

    coefficients: Floats  # (states - 1, terms)
    covariance: Floats  # Of the flattened coefficients.
    absent: design_matrix.Absent = ()

    def __post_init__(self) -> None:
        shape = len(self.node.states) - 1, len(design_matrix.owners(self.parents))
        check_array(self, "coefficients", shape)
        check_array(self, "covariance", (self.coefficients.size,) * 2)

    def state_logs(self, parents: Columns, rows: int) -> Floats:
        odds = design_matrix.terms(self.parents, parents, rows) @ self.coefficients.T
        return log_probabilities(np.column_stack([np.zeros(rows), odds]))

    def sample(self, parents: Columns, rows: int, rng: Generator) -> Values:
        return quantile(np.exp(self.state_logs(parents, rows)), rng.random(rows))

    def log_prob(self, values: Values, parents: Columns) -> Floats:
        return self.state_logs(parents, len(values))[np.arange(len(values)), values]

    @property
    def has_unseen(self) -> bool:
        return any(self.absent)

    def unseen(self, parents: Columns, rows: int) -> NDArray[np.bool_]:
        return design_matrix.holds_absent(self.absent, parents, rows)

    @property
    def free_parameters(self) -> int:
        return self.coefficients.size

    def parameters(self) -> Floats:
        return self.coefficients.ravel()

    def with_parameters(self, vector: Floats) -> Self:
        return replace(self, coefficients=vector.reshape(self.coefficients.shape))

    def refitted(self, family: Family) -> Self:
        return replace(self, **_newton(family, self.coefficients))

    def randomised(self, rng: Generator) -> Self:
        spread = 1 / np.sqrt(self.coefficients.shape[1])
        return self.with_parameters(rng.normal(0, spread, self.coefficients.size))

    def redrawn(self, rng: Generator) -> Self:
        if not self.coefficients.size:
            return self
        error = self._root @ rng.standard_normal(len(self._root))
        return self.with_parameters(self.parameters() + error)

    @cached_property
    def _root(self) -> Floats:
        return design_matrix.square_root(self.covariance)

    def __str__(self) -> str:
        name, (first, *others) = self.node.name, self.node.states
        lines = [
            f"log-odds({name} = {state} against {first}) = "
            + design_matrix.written(design_matrix.natural_terms(self.parents, row))
            for state, row in zip(others, self.coefficients, strict=True)
        ]
        return "\n".join(map(design_matrix.in_lines, lines)) or f"{name} = {first}"


@dataclass(frozen=True)
class Logistic:
    """Fit a multinomial logistic regression."""

    def fit(self, family: Family, seed: int) -> Kernel:
        if not family.node.discrete:
            raise InputError(
                f"A logistic kernel needs states, but {family.node.name!r} is a number. "
                'Declare it "categorical" in `types`, or choose another kernel.'
            )
        shape = len(family.node.states) - 1, len(design_matrix.owners(family.parents))
        design_matrix.check_size(family, shape[0] * shape[1])
        design_matrix.check_distinct(family)
        return LogisticKernel(family.node, family.parents, **_newton(family, np.zeros(shape)))


def _newton(family: Family, start: Floats) -> dict[str, Any]:
    """A kernel's fields. Each state is set against the first."""
    matrix = design_matrix.terms(family.parents, family.parent_values, len(family.values))
    states = np.eye(len(family.node.states))
    counts, penalties = (
        states[family.values] * family.row_weights()[:, None],
        np.full(matrix.shape[1], _RIDGE),
    )
    fields: dict[str, Any] = {"coefficients": start, "covariance": np.empty((0, 0))}
    if start.size:
        fit = fit_logistic(
            DesignMatrix.of(matrix), counts, states[:, 1:], penalties, start.T, 1e-10
        )
        fields = {
            "coefficients": fit.coefficients.T.copy(),
            "covariance": np.linalg.inv(fit.hessian),
        }
    return {**fields, "absent": design_matrix.absent_states(family)}
