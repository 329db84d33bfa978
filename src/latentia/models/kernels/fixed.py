"""The kernel of a node that an intervention holds."""

from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np
from numpy.random import Generator

from latentia.models.kernels.base import Affine, Columns, Kernel
from latentia.models.kernels.variable import Values
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError


@dataclass(frozen=True, eq=False, repr=False)
class Fixed(Kernel):
    """A node that is held at one stored value."""

    kind = "fixed"

    value: Any

    def __post_init__(self) -> None:
        usable = not self.parents and np.asarray(self.value).dtype.kind in "biuf"
        if not usable or np.any(self.node.encode(self.node.decode(self.value)) != self.value):
            raise InputError(f"{self.node.name!r} cannot be fixed at {self.value!r}.")

    def sample(self, parents: Columns, rows: int, rng: Generator) -> Values:
        return self.node.repeated(self.value, rows)

    def log_prob(self, values: Values, parents: Columns) -> Floats:
        return np.where((values == self.value).reshape(len(values), -1).all(axis=1), 0.0, -inf)

    @property
    def is_affine(self) -> bool:
        return self.node.continuous

    def affine(self, parents: Columns, rows: int) -> Affine:
        value = self.node.standard(self.value)
        return Affine(np.full(rows, value), np.zeros((rows, 0)), np.zeros(rows))

    def __str__(self) -> str:
        return (
            f"{self.node.name} = {'an array' if self.node.shape else self.node.decode(self.value)}"
        )
