"""An order of rows and nodes that follows from the data alone.

Random weights and batches are handed out by position, so without this a shuffled table would
train another network.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from latentia.data.canonical_order import canonical_rows
from latentia.data.table import Table
from latentia.models.kernels.variable import Values, Variable


def arrangement(
    variables: Sequence[Variable], columns: Sequence[Values]
) -> tuple[NDArray[np.intp], list[int]]:
    """The order of the rows, and of the variables. A missing cell is NaN."""
    numbers = np.column_stack([_fingerprint(column) for column in columns])
    table = Table(
        tuple(variable.name for variable in variables),
        tuple("categorical" if variable.discrete else "continuous" for variable in variables),
        tuple(variable.states for variable in variables),
        numbers,
    )
    rows = canonical_rows(table)
    ranks = [np.unique(column[rows], return_inverse=True)[1].tobytes() for column in numbers.T]
    return rows, sorted(range(len(variables)), key=lambda j: (ranks[j], variables[j].name))


def _fingerprint(column: Values) -> NDArray[np.float64]:
    """One number for each row, which almost surely differs between different arrays."""
    if column.ndim == 1:
        return column.astype(np.float64)
    cells = column.reshape(len(column), -1)
    return (cells * np.random.default_rng(0).random(cells.shape[1])).sum(axis=1)
