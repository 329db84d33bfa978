"""The levels of a discrete column as regressors."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from latentia.runtime.arrays import Flags, Floats, Positions
from latentia.stats.linalg import centred

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# The indicators of a column with more levels are kept as a sparse matrix.
MAX_DENSE_LEVELS = 50


def orthonormal_contrasts(levels: int) -> Floats:
    """A row for each level, under which all levels are equally far apart."""
    return np.linalg.qr(np.ones((levels, 1)), "complete").Q[:, 1:]


def level_contrasts(codes: ArrayLike) -> Floats:
    """Centred orthonormal contrasts of the levels that occur, so that no label is special."""
    levels, at = np.unique(codes, return_inverse=True)
    return centred(orthonormal_contrasts(len(levels))[at])


def indicators(codes: ArrayLike, levels: ArrayLike) -> Flags:
    """A row for each of these levels, which marks the codes that equal it."""
    return np.asarray(np.asarray(codes) == np.asarray(levels)[:, None])


def renumbered(codes: Positions) -> Positions:
    """The same levels, in the same order, without those that do not occur."""
    return (np.cumsum(np.bincount(codes) > 0) - 1)[codes]


def level_sums(codes: Positions, values: Floats, count: int) -> Floats:
    """The sum of the rows of `values` for each of `count` levels."""
    if values.ndim == 1:
        return np.bincount(codes, values, count).astype(np.float64, copy=False)
    if values.shape[1] > 4:
        from scipy.sparse import csc_array

        ones = np.ones(len(codes)), codes, np.arange(len(codes) + 1)
        return csc_array(ones, shape=(count, len(codes))) @ values
    return np.array([level_sums(codes, each, count) for each in values.T]).reshape(-1, count).T


def sparse_indicators(codes: ArrayLike) -> "csr_array":
    """A column for each level that occurs."""
    from scipy.sparse import csr_array

    at = np.unique(codes, return_inverse=True)[1]
    return csr_array((np.ones(len(at)), at, np.arange(len(at) + 1)))
