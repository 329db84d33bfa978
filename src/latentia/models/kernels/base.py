"""The kernel of a node, P(node | parents), and the ways in which one is fitted."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from latentia.models.kernels.variable import Values, Variable
from latentia.runtime.arrays import Floats, Rows
from latentia.runtime.errors import InputError

# One array of values for each parent, in the kernel's order of parents.
Columns = Sequence[Values]

# Stands for the log-density of a value that has no noise, and so outweighs any that has some.
LOG_OF_POINT_MASS = 40.0


class Affine(NamedTuple):
    """node = intercept + slopes · continuous parents + spread · N(0, 1), in standard units."""

    intercept: Floats  # (rows,)
    slopes: Floats  # (rows, continuous parents)
    spread: Floats  # (rows,)


@dataclass(frozen=True, eq=False, repr=False)
class Kernel(ABC):
    """The distribution of one node given its parents.

    A subclass is a frozen dataclass with its own `kind`. It is saved as its fields, which may be
    text, numbers, NumPy arrays, and lists, tuples or dicts of these, and it is loaded by its
    constructor, with tuples for all sequences.
    """

    kind: ClassVar[str]

    node: Variable
    parents: tuple[Variable, ...]

    @abstractmethod
    def sample(self, parents: Columns, rows: int, rng: Generator) -> Values:
        """One value for each row of `parents`."""

    @abstractmethod
    def log_prob(self, values: Values, parents: Columns) -> Floats:
        """The log of each row's probability or density."""

    @abstractmethod
    def __str__(self) -> str: ...

    def __repr__(self) -> str:
        return str(self)

    @property
    def caveat(self) -> str | None:
        """A sentence for every answer that uses this kernel, such as that it is approximate."""
        return None

    @property
    def has_density(self) -> bool:
        """Whether `log_prob` can be computed."""
        return True

    @property
    def is_affine(self) -> bool:
        """Whether the node is linear-Gaussian once its discrete parents are known."""
        return False

    def affine(self, parents: Columns, rows: int) -> Affine:
        """The linear-Gaussian form for each row. Only discrete parents' columns are read."""
        raise NotImplementedError

    @property
    def is_linear(self) -> bool:
        """Whether `affine` gives the mean and spread, though the noise may not be normal."""
        return self.is_affine

    @property
    def has_moments(self) -> bool:
        """Whether a query should use `moments` in place of draws of the node."""
        return False

    def moments(self, parents: Columns, rows: int) -> tuple[Floats, Floats]:
        """A number's mean and variance in each row, in standard units."""
        raise NotImplementedError

    @property
    def is_whole(self) -> bool:
        """Whether a number takes whole values only."""
        return False

    @property
    def has_posterior(self) -> bool:
        """Whether `redrawn` carries the doubt that the fitted rows leave."""
        return False

    def redrawn(self, rng: Generator) -> Self:
        """A draw from the posterior of the parameters, given complete rows."""
        return self

    def without_posterior(self) -> Self:
        """The same distribution, less what only `redrawn` needs."""
        return self

    @property
    def has_unseen(self) -> bool:
        """Whether there are values of the parents about which the data said nothing."""
        return False

    @property
    def has_prior(self) -> bool:
        """Whether a prior that the user chose fills in for them."""
        return False

    def unseen(self, parents: Columns, rows: int) -> NDArray[np.bool_]:
        """Which rows hold unseen values. Only discrete parents' columns are read."""
        raise NotImplementedError

    def stored(self) -> dict[str, Any]:
        """The constructor's arguments after `node` and `parents`."""
        return {field.name: getattr(self, field.name) for field in fields(self)[2:]}

    def heading(self) -> str:
        given = ", ".join(parent.name for parent in self.parents)
        return f"P({self.node.name}{' | ' if given else ''}{given})"


class Mechanism(Kernel):
    """A kernel with a structural equation, node = apply(noise, parents), for counterfactuals."""

    @abstractmethod
    def noise(self, rows: int, rng: Generator) -> Values:
        """Noise from its own distribution, rows first."""

    @abstractmethod
    def apply(self, noise: Values, parents: Columns) -> Values: ...

    @abstractmethod
    def abduct(self, values: Values, parents: Columns, rng: Generator) -> Values:
        """For each row, noise drawn given the node's value. Needs `has_density`."""

    @property
    def assumption(self) -> str | None:
        """What a counterfactual assumes of this node, if the user did not write its equation."""
        return None

    @property
    def noise_size(self) -> int:
        """How many numbers of noise a row takes."""
        return 1

    def cuts(self, parents: Columns, rows: int) -> list[Floats] | None:
        """If the noise is uniform and the value a step function of it: where the steps are.

        There is a (rows, steps) array for each column of the noise. It makes counterfactuals exact.
        """
        return None

    def sample(self, parents: Columns, rows: int, rng: Generator) -> Values:
        return self.apply(self.noise(rows, rng), parents)


class Family(NamedTuple):
    """The rows that a kernel is fitted to. No cell is missing; `weights` of None means all 1."""

    node: Variable
    parents: tuple[Variable, ...]
    values: Values
    parent_values: Columns
    weights: Floats | None = None
    # Where EM has filled in numbers: each row's covariance of the continuous parents and the
    # node, in this order and in standard units.
    doubt: Floats | None = None

    def row_weights(self) -> Floats:
        return np.ones(len(self.values)) if self.weights is None else self.weights

    def take(self, rows: Rows) -> "Family":
        return Family(
            self.node,
            self.parents,
            self.values[rows],
            [column[rows] for column in self.parent_values],
            None if self.weights is None else self.weights[rows],
        )


class Fitter(Protocol):
    """A choice of kernel and its settings: what `kernels=` takes for a node."""

    def fit(self, family: Family, seed: int) -> Kernel: ...


class Refittable(Kernel):
    """A kernel whose form can be fitted to other rows, as filling gaps and resampling need."""

    @property
    def has_posterior(self) -> bool:
        return True

    @abstractmethod
    def refitted(self, family: Family) -> Self:
        """The same form of kernel, fitted to other rows."""


class Parametric(Refittable):
    """A kernel with a fixed list of parameters, as exact EM and the rank test need."""

    @property
    @abstractmethod
    def free_parameters(self) -> int: ...

    @abstractmethod
    def parameters(self) -> Floats:
        """A vector of about unit scale, in which any change gives another valid kernel."""

    @abstractmethod
    def with_parameters(self, vector: Floats) -> Self: ...

    @abstractmethod
    def randomised(self, rng: Generator) -> Self:
        """The same form of kernel, with arbitrary parameters far from any boundary."""


def state_logs(kernel: Kernel, parents: Columns, rows: int) -> Floats:
    """The log-probability of each state of a discrete node, as a column."""
    if own := getattr(kernel, "state_logs", None):
        return np.asarray(own(parents, rows))
    states = range(len(kernel.node.states))
    return np.column_stack([kernel.log_prob(np.full(rows, k), parents) for k in states])


def check_array(kernel: Kernel, field: str, shape: tuple[int, ...]) -> None:
    """Refuse a field that is not a finite array of this shape."""
    array = getattr(kernel, field)
    if not isinstance(array, np.ndarray) or array.shape != shape or not np.isfinite(array).all():
        raise InputError(
            f"The {field} of {kernel.node.name!r} must be finite numbers in an array of "
            f"shape {shape}."
        )
