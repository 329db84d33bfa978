"""Nodes' values as the inputs of a network."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from latentia.models.kernels.variable import Values, Variable
from latentia.neural.layers import Array

# No cell of an array is scaled as if it varied less than this share of the typical cell. A corner
# pixel that is nearly always blank would otherwise swamp the rest when it is not.
LEAST_SPREAD = 0.5


class Scaling(NamedTuple):
    """The centre and spread of each cell of a number or array, in the training rows."""

    centre: Array
    spread: Array

    @classmethod
    def of(cls, values: Values) -> "Scaling":
        cells = flat(values)
        centre, spread = cells.mean(axis=0), cells.std(axis=0)
        typical = np.sqrt(np.mean(spread**2))
        return cls(centre, np.maximum(spread, LEAST_SPREAD * typical or 1.0))

    def standard(self, values: Values) -> Array:
        return (flat(values) - self.centre) / self.spread


def flat(values: Values) -> Array:
    return np.asarray(values, np.float64).reshape(len(values), prod(values.shape[1:]))


def scalings(variables: Sequence[Variable], columns: Sequence[Values]) -> tuple[Array, ...]:
    """The scaling of each variable; that of a discrete one is empty."""
    pairs = zip(variables, columns, strict=True)
    return tuple(() if variable.discrete else Scaling.of(column) for variable, column in pairs)


def input_width(variables: Sequence[Variable]) -> int:
    return sum(len(variable.states) or prod(variable.shape) for variable in variables)


def inputs(
    variables: Sequence[Variable], scales: Sequence[Array], columns: Sequence[Values], rows: int
) -> Array:
    """One-hot states and standardised numbers, side by side."""
    parts = [np.empty((rows, 0), np.float32)]
    for variable, scale, column in zip(variables, scales, columns, strict=True):
        if variable.discrete:
            parts.append(column[:, None] == np.arange(len(variable.states)))
        else:
            parts.append(Scaling(*scale).standard(column))
    return np.concatenate(parts, axis=1, dtype=np.float32)
