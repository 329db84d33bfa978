"""What KCI and RCoT share: columns as points and as kernel features."""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from latentia.data.canonical_order import canonical_rows
from latentia.data.table import Table
from latentia.evidence.independence.batch import OneAtATime
from latentia.evidence.independence.kernel import hsic, regression
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import LimitError
from latentia.stats.linalg import standardised
from latentia.stats.ranks import normal_scores

MIN_ROWS = 10
ROWS_PER_GIVEN = 10
# Columns' features are kept between tests up to about this many numbers, or 128 MB.
MAX_KEPT = 2**24
# About as many as a column of numbers has.
_FEATURES = 20

Role = TypeVar("Role")


class Given(NamedTuple):
    """A given column's coordinates and, if it is a number, its own curves; each one a row."""

    points: Floats
    curves: Floats


class KernelTest(OneAtATime):
    """A test of any kind of dependence, on the rows in which all of its columns are filled.

    Numbers and ordered levels enter as normal scores, so outliers and increasing transformations
    have no effect. Unordered levels are all equally far apart.
    """

    max_rows: int
    # What to do with a longer table.
    way_on: str

    def __init__(self, table: Table, seed: int = 0) -> None:
        if table.rows > self.max_rows:
            raise LimitError(
                f"The {self.name} test takes at most {self.max_rows:,} rows, "
                f"but there are {table.rows:,}. {self.way_on}"
            )
        self.max_order = max(0, (table.rows - MIN_ROWS) // ROWS_PER_GIVEN)
        self.names, self.rows, self.seed = table.names, table.rows, seed
        self._nominal = [kind == "categorical" for kind in table.types]
        # In this order pivots, signs and the numbering of levels follow from the data alone.
        self._columns = table.values[canonical_rows(table)].T.copy()
        for column, nominal in zip(self._columns, self._nominal, strict=True):
            if not nominal:
                column[:] = normal_scores(column)
        self._gapped = [bool(np.isnan(column).any()) for column in self._columns]
        self._kept: dict[tuple[str, int], object] = {}
        self._room = MAX_KEPT
        if table.missing.any():
            self.notes = ("Each test uses the rows in which all of its columns are filled.",)

    @abstractmethod
    def _features(self, points: Floats, column: int) -> Floats:
        """Kernel features of a tested column, one a row."""

    @abstractmethod
    def _conditional(
        self, x: hsic.Embedding, y: hsic.Embedding, z: list[Given], given: tuple[int, ...]
    ) -> float:
        """The p-value from the features of x and y, and the given columns that vary."""

    def compute(self, x: int, y: int, given: tuple[int, ...]) -> float:
        gapped = [column for column in (x, y, *given) if self._gapped[column]]
        filled = ~np.isnan(self._columns[gapped].sum(axis=0)) if gapped else None
        if (self.rows if filled is None else filled.sum()) < MIN_ROWS + ROWS_PER_GIVEN * len(given):
            return math.nan
        first, second = (self._recall(self._tested, column, filled) for column in (x, y))
        if first is None or second is None:
            return math.nan
        if varying := [z for c in given if (z := self._recall(self._given, c, filled))]:
            return self._conditional(first, second, varying, given)
        return hsic.p_value(first, second)

    def _recall(
        self, role: Callable[[Floats, int], Role], column: int, filled: NDArray[np.bool_] | None
    ) -> Role | None:
        """A column in one role, or None if it is constant. That of all rows is kept."""
        key = role.__name__, column
        if filled is None and key in self._kept:
            return cast(Role, self._kept[key])
        values = self._columns[column] if filled is None else self._columns[column, filled]
        if values.min() == values.max():
            return None
        found = role(points := self._points(values, column), column)
        if filled is None and (cells := points.size + _FEATURES * self.rows) <= self._room:
            self._kept[key], self._room = found, self._room - cells
        return found

    def _tested(self, points: Floats, column: int) -> hsic.Embedding:
        return hsic.embed_features(self._features(points, column))

    def _given(self, points: Floats, column: int) -> Given:
        return Given(points, points[:0] if self._nominal[column] else regression.curves(points))

    def _points(self, values: Floats, column: int) -> Floats:
        """A column's coordinates, one a row."""
        if self._nominal[column]:
            firsts = np.sort(np.unique(values, return_index=True)[1])
            return math.sqrt(2) * (values == values[firsts, None])
        scores = standardised(values)
        return scores[None] * np.sign(scores[np.argmax(np.abs(scores) > 0.5)])
