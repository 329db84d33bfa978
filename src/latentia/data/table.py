"""The typed table that every method reads."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from latentia.data.structure import RowStructure
from latentia.runtime.errors import unknown_name
from latentia.runtime.names import Name

ColumnType = Literal["continuous", "ordinal", "categorical"]
State = str | int | float | bool


@dataclass(frozen=True, eq=False)
class Table:
    """Named, typed columns as one matrix of floats, with NaN for a missing cell.

    A discrete (ordinal or categorical) column holds positions in its `levels`; a continuous one
    has no levels. `values` may be the caller's own memory, so nothing writes to it.
    """

    names: tuple[str, ...]
    types: tuple[ColumnType, ...]
    levels: tuple[tuple[State, ...], ...]
    values: NDArray[np.float64] = field(repr=False)
    # Columns of the source that are not here, each with the reason.
    left_out: Mapping[str, str] = field(default_factory=dict)
    # Sentences on how the source was read, for results to pass on.
    notes: tuple[str, ...] = ()
    structure: RowStructure = field(default_factory=RowStructure, repr=False)
    # For columns that stand for factors, the covariances of their errors of measurement.
    errors: Mapping[str, Mapping[str, float]] = field(default_factory=dict, repr=False)
    # Columns of numbers that are coarse views of normal responses, whose moments stand for theirs.
    coarse: frozenset[str] = frozenset()

    @property
    def rows(self) -> int:
        return len(self.values)

    @cached_property
    def missing(self) -> NDArray[np.int64]:
        """The number of missing cells in each column."""
        counts = np.zeros(len(self.names), np.int64)
        with np.errstate(all="ignore"):
            gapped = np.flatnonzero(np.isnan(np.ones(self.rows) @ self.values))
        counts[gapped] = np.isnan(self.values[:, gapped]).sum(axis=0)
        return counts

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    def index(self, name: Name) -> int:
        if str(name) not in self._positions:
            raise unknown_name("column", name, self.names)
        return self._positions[str(name)]

    def column(self, name: Name) -> NDArray[np.float64]:
        """A column as it is stored: numbers, or positions in its levels."""
        return self.values[:, self.index(name)]

    def numbers(self, name: Name) -> NDArray[np.float64]:
        """A column in the user's own numbers; positions only where its levels are text."""
        stored, levels = self.column(name), self.levels[self.index(name)]
        if not levels or any(isinstance(level, str) for level in levels):
            return stored
        lookup = np.array([*levels, np.nan], np.float64)
        return lookup[np.nan_to_num(stored, nan=len(levels)).astype(np.intp)]

    def select(self, names: Iterable[Name]) -> "Table":
        """These columns, in this order."""
        at = [self.index(name) for name in names]
        if len(at) == len(self.names) and at == list(range(len(at))):
            return self
        return replace(
            self,
            names=tuple(self.names[i] for i in at),
            types=tuple(self.types[i] for i in at),
            levels=tuple(self.levels[i] for i in at),
            values=self.values[:, at],
        )

    def without(self, reasons: Mapping[str, str]) -> "Table":
        """Less these columns, which join `left_out` with their reasons."""
        rest = self.select(name for name in self.names if name not in reasons)
        return replace(rest, left_out={**self.left_out, **reasons})

    def with_column(
        self, name: str, column: NDArray[np.float64], levels: tuple[State, ...] = ()
    ) -> "Table":
        """With this column in the place of the one so named, or else last."""
        at = self._positions.get(name, len(self.names))
        kind: ColumnType = "categorical" if levels else "continuous"
        return replace(
            self,
            names=(*self.names[:at], name, *self.names[at + 1 :]),
            types=(*self.types[:at], kind, *self.types[at + 1 :]),
            levels=(*self.levels[:at], levels, *self.levels[at + 1 :]),
            values=np.vstack([self.values.T[:at], column, self.values.T[at + 1 :]]).T,
        )

    def joined(self, other: "Table") -> "Table":
        """With the columns of another table of the same rows."""
        return replace(
            self,
            names=self.names + other.names,
            types=self.types + other.types,
            levels=self.levels + other.levels,
            values=np.hstack([self.values, other.values]),
        )

    def complete_rows(self) -> "Table":
        return self.take(~np.isnan(self.values.sum(axis=1)))

    def take(self, rows: NDArray[Any]) -> "Table":
        """These rows, by position or mask. Levels stay, even those that no longer occur."""
        return replace(self, values=self.values[rows], structure=self.structure.take(rows))
