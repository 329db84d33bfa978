"""The kernels of a twin network, in which a node and its copy in another world share noise."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from latentia.models.equations.noise import cells
from latentia.models.kernels.base import Affine, Columns, Kernel, Mechanism
from latentia.models.kernels.variable import Values, Variable
from latentia.runtime.arrays import Floats


@dataclass(frozen=True, eq=False, repr=False)
class _Borrowed(Kernel):
    mechanism: Mechanism

    def __str__(self) -> str:
        return str(self.mechanism)


@dataclass(frozen=True, eq=False, repr=False)
class Twin(_Borrowed):
    """The copy, given the real node: infer the noise, then apply it to the copy's parents.

    The parents are the real node, its real parents, and the copies of those that have one.
    `other` holds, for each parent in the other world, its position among these. `original` is
    the kernel that the mechanism stands for.
    """

    other: tuple[int, ...]
    original: Kernel

    def _worlds(self, parents: Columns) -> tuple[Values, Columns, Columns]:
        return parents[0], parents[1 : 1 + len(self.other)], [parents[i] for i in self.other]

    def sample(self, parents: Columns, rows: int, rng: Generator) -> Values:
        value, real, other = self._worlds(parents)
        return self.mechanism.apply(self.mechanism.abduct(value, real, rng), other)

    @cached_property
    def has_density(self) -> bool:
        empty = [
            np.zeros((0, *p.shape), int if p.discrete else float) for p in self.original.parents
        ]
        return self.node.discrete and self.mechanism.cuts(empty, 0) is not None

    def log_prob(self, values: Values, parents: Columns) -> Floats:
        rows, (value, real, other) = len(values), self._worlds(parents)
        pairs = zip(
            *(self.mechanism.cuts(world, rows) or [] for world in (real, other)), strict=True
        )
        both, first = np.zeros(rows), np.zeros(rows)
        for corner, sides in cells([np.hstack(pair) for pair in pairs], rows):
            noise = corner + sides / 2
            # Rounding parts cuts that are one, and such slivers must not become possible worlds.
            volume = (sides * (sides > 1e-15)).prod(axis=1) * (
                self.mechanism.apply(noise, real) == value
            )
            first += volume
            both += volume * (self.mechanism.apply(noise, other) == values)
        anything = np.full(rows, 1 / len(self.node.states))
        with np.errstate(divide="ignore"):
            return np.log(np.divide(both, first, out=anything, where=first > 0))

    @property
    def is_affine(self) -> bool:
        return self.mechanism.is_affine and self.is_linear

    @property
    def is_linear(self) -> bool:
        return self.mechanism.is_linear and self.mechanism.noise_size == 1

    def affine(self, parents: Columns, rows: int) -> Affine:
        _, real_columns, other_columns = self._worlds(parents)
        real, other = (
            self.mechanism.affine(world, rows) for world in (real_columns, other_columns)
        )
        told = real.spread != 0
        ratio = np.divide(other.spread, real.spread, out=np.zeros(rows), where=told)
        numbers = np.flatnonzero([parent.continuous for parent in self.mechanism.parents])
        slopes = np.zeros((rows, len(self.parents)))
        slopes[:, 0] = ratio
        slopes[:, 1 + numbers] -= ratio[:, None] * real.slopes
        slopes[:, np.array(self.other, int)[numbers]] += other.slopes
        return Affine(
            other.intercept - ratio * real.intercept,
            slopes[:, [parent.continuous for parent in self.parents]],
            np.where(told, 0.0, other.spread),
        )

    @property
    def has_unseen(self) -> bool:
        return self.original.has_unseen

    @property
    def has_prior(self) -> bool:
        return self.original.has_prior

    def unseen(self, parents: Columns, rows: int) -> NDArray[np.bool_]:
        _, real, other = self._worlds(parents)
        return self.original.unseen(real, rows) | self.original.unseen(other, rows)


def twin(
    original: Kernel, mechanism: Mechanism, copy: Variable, parents: tuple[Variable, ...]
) -> Kernel:
    """The kernel of `copy`, whose own parents are `parents`."""
    members = list(dict.fromkeys([mechanism.node, *mechanism.parents, *parents]))
    return Twin(copy, tuple(members), mechanism, tuple(map(members.index, parents)), original)


class _Noise(_Borrowed):
    def sample(self, parents: Columns, rows: int, rng: Generator) -> Values:
        return self.mechanism.noise(rows, rng)

    @property
    def has_density(self) -> bool:
        return False

    def log_prob(self, values: Values, parents: Columns) -> Floats:
        raise NotImplementedError("Noise is never observed.")


class _Applied(_Noise):
    def sample(self, parents: Columns, rows: int, rng: Generator) -> Values:
        return self.mechanism.apply(parents[0], parents[1:])

    def log_prob(self, values: Values, parents: Columns) -> Floats:
        return self.mechanism.log_prob(values, parents[1:])


def with_shared_noise(
    mechanism: Mechanism, noise: Variable, copy: Variable, parents: tuple[Variable, ...]
) -> list[Kernel]:
    """Where a value does not tell its noise, the noise is a node, and parent to both worlds."""
    real = _Applied(mechanism.node, (noise, *mechanism.parents), mechanism)
    return [_Noise(noise, (), mechanism), real, replace(real, node=copy, parents=(noise, *parents))]
