"""A long column as regressors, made for the rows that are asked for and never stored."""

from typing import Protocol

import numpy as np

from latentia.runtime.arrays import Floats, Rows
from latentia.stats.levels import orthonormal_contrasts
from latentia.stats.linalg import standardised


class Coded(Protocol):
    """A matrix, or what gives the rows of one."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: Rows, /) -> Floats: ...


class Standardised:
    """The rows of `standardised`, for one column."""

    def __init__(self, column: Floats) -> None:
        self._column, self.shape = column, (len(column), 1)
        whole = standardised(column)
        self._least, self._range = column.min(), np.ptp(column) or 1.0
        self._start, self._span = whole.min(), np.ptp(whole)

    def __getitem__(self, rows: Rows) -> Floats:
        scaled = self._column[rows, None] - self._least
        scaled /= self._range
        scaled *= self._span
        scaled += self._start
        return scaled


class Contrasts:
    """The rows of `level_contrasts`, for codes that count from 0."""

    def __init__(self, codes: Floats) -> None:
        self._codes = codes.astype(np.min_scalar_type(int(codes.max())))
        sizes = np.bincount(self._codes)
        contrasts = orthonormal_contrasts(int(np.count_nonzero(sizes)))[np.cumsum(sizes > 0) - 1]
        self._by_level = contrasts - sizes @ contrasts / len(codes)
        self.shape = len(codes), contrasts.shape[1]

    def __getitem__(self, rows: Rows) -> Floats:
        return self._by_level.take(self._codes[rows], axis=0)
