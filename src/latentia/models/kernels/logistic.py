"""The kernel of a discrete node whose parents include numbers, or are too many for a table."""

from dataclasses import dataclass, replace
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

# A normal prior with a standard deviation of 30 keeps perfectly separated states finite.
_RIDGE = 1e-3
_NEWTON_STEPS = 100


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

    def _logs(self, parents: Columns, rows: int) -> Floats:
        return _log_shares(design_matrix.terms(self.parents, parents, rows), self.coefficients)

    def sample(self, parents: Columns, rows: int, rng: Generator) -> Values:
        return quantile(np.exp(self._logs(parents, rows)), rng.random(rows))

    def log_prob(self, values: Values, parents: Columns) -> Floats:
        return self._logs(parents, len(values))[np.arange(len(values)), values]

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
        return self.with_parameters(
            design_matrix.drawn_around(self.parameters(), self.covariance, rng)
        )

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


def _log_shares(matrix: Floats, coefficients: Floats) -> Floats:
    logits = np.vstack([np.zeros(len(matrix)), coefficients @ matrix.T])
    logits -= logits.max(axis=0)
    return (logits - np.log(np.exp(logits).sum(axis=0))).T


def _newton(family: Family, coefficients: Floats) -> dict[str, Any]:
    """The fields of a fitted kernel, by Newton's method with halved steps."""
    matrix = design_matrix.terms(family.parents, family.parent_values, len(family.values))
    weights = family.row_weights()
    taken = family.values[:, None] == np.arange(len(family.node.states))

    def merit(candidate: Floats) -> float:
        fit = weights @ _log_shares(matrix, candidate)[taken]
        return float(fit - _RIDGE / 2 * (candidate**2).sum())

    for _ in range(_NEWTON_STEPS):
        expected = np.exp(_log_shares(matrix, coefficients))[:, 1:]
        slope = ((taken[:, 1:] - expected).T * weights) @ matrix - _RIDGE * coefficients
        covariance = np.linalg.inv(_information(matrix, expected, weights))
        step = (covariance @ slope.ravel()).reshape(slope.shape)
        if (step * slope).sum() < 1e-10:
            break
        reached = merit(coefficients)
        while merit(coefficients + step) < reached and abs(step).max() > 1e-12:
            step /= 2
        coefficients = coefficients + step
    absent = design_matrix.absent_states(family)
    return {"coefficients": coefficients, "covariance": covariance, "absent": absent}


def _information(matrix: Floats, expected: Floats, weights: Floats) -> Floats:
    states, width = expected.shape[1], matrix.shape[1]
    blocks = np.empty((states, width, states, width))
    for a in range(states):
        for b in range(a + 1):
            curvature = weights * expected[:, a] * ((a == b) - expected[:, b])
            blocks[a, :, b] = blocks[b, :, a] = (matrix.T * curvature) @ matrix
    return blocks.reshape(states * width, states * width) + _RIDGE * np.eye(states * width)
