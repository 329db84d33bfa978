"""What a node can hold, and the passage between users' values and stored ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from latentia.data.table import State
from latentia.runtime.errors import InputError, LimitError
from latentia.runtime.wording import listed

# A node's values, rows first: positions in its states, numbers, or arrays of its shape.
Values = NDArray[Any]

MAX_TABLE_CELLS = 10_000_000


@dataclass(frozen=True)
class Variable:
    """A node that is discrete (it has `states`), a number, or an array (it has a `shape`).

    A fitted number carries its column's mean, standard deviation and range. Kernels compute in
    these standard units, which keeps them accurate whatever the user's units are.
    """

    name: str
    states: tuple[State, ...] = ()
    shape: tuple[int, ...] = ()
    ordered: bool = False
    centre: float = 0.0
    scale: float = 1.0
    seen: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if len(self._codes) < len(self.states):
            raise InputError(f"{self.name!r} lists a state twice: {listed(self.states, most=20)}.")

    @property
    def discrete(self) -> bool:
        return bool(self.states)

    @property
    def continuous(self) -> bool:
        return not self.states and not self.shape

    @cached_property
    def _codes(self) -> dict[Any, int]:
        return {state: code for code, state in enumerate(self.states)}

    def encode(self, value: Any) -> Any:
        """A user's value as it is stored. A state may also be given as its text."""
        return self._code(value) if self.states else self._numbers(value)

    def _code(self, value: Any) -> int:
        if isinstance(value, str | int | float | np.generic):
            if value in self._codes:
                return self._codes[value]
            for spelling in (str, _relaxed):
                matches = [k for k, s in enumerate(self.states) if spelling(s) == spelling(value)]
                if len(matches) == 1:
                    return matches[0]
        raise self._no_state(value)

    def check_state(self, value: Any) -> None:
        """Refuse anything but a state in its exact spelling."""
        if value not in self._codes and value not in map(str, self.states):
            raise self._no_state(value)

    def _no_state(self, value: Any) -> InputError:
        states = listed(map(repr, self.states), most=30)
        return InputError(f"{self.name!r} has no state {value!r}. Its states are {states}.")

    def _numbers(self, value: Any) -> Any:
        wanted = f"an array of shape {self.shape}" if self.shape else "a number"
        try:
            numbers = np.asarray(value, np.float64)
        except (TypeError, ValueError):
            raise InputError(f"{self.name!r} takes {wanted}, but got {value!r}.") from None
        if numbers.shape != self.shape:
            raise InputError(f"{self.name!r} takes {wanted}, but got shape {numbers.shape}.")
        if not np.isfinite(numbers).all():
            raise InputError(f"{self.name!r} takes finite values only. Leave out what is unknown.")
        return numbers if self.shape else float(numbers)

    def decode(self, stored: Any) -> Any:
        return self.states[stored] if self.states else stored

    def repeated(self, stored: Any, rows: int) -> Values:
        """One stored value as a read-only column."""
        return np.broadcast_to(stored, (rows, *self.shape))

    def standard(self, values: Any) -> Any:
        return (values - self.centre) / self.scale

    def natural(self, standard: Any) -> Any:
        return self.centre + self.scale * standard


def _relaxed(value: Any) -> Any:
    try:
        return float(value)
    except (ValueError, OverflowError):
        return str(value).strip().casefold()


def sizes(variables: Sequence[Variable]) -> tuple[int, ...]:
    return tuple(len(variable.states) for variable in variables)


def check_table_size(node: str, cells: int, way_on: str) -> None:
    if cells > MAX_TABLE_CELLS:
        raise LimitError(
            f"The table of {node!r} would have {cells:,} cells, past the limit of "
            f"{MAX_TABLE_CELLS:,}. {way_on}"
        )


def grid(variables: Sequence[Variable]) -> list[Values]:
    """Every combination of states, as a column for each variable; the last varies fastest."""
    shape = sizes(variables)
    return list(np.unravel_index(np.arange(prod(shape)), shape)) if shape else []


def combination(variables: Sequence[Variable], columns: Sequence[Values], rows: int) -> Values:
    """Each row's position in the `grid` of these variables."""
    position = np.zeros(rows, np.int32)
    for variable, column in zip(variables, columns, strict=True):
        position *= len(variable.states)
        position += column
    return position


def spelled_out(variables: Sequence[Variable], position: int | np.integer[Any]) -> str:
    """A position in the `grid` as "A = a, B = b"."""
    codes = np.unravel_index(position, sizes(variables))
    return ", ".join(f"{v.name} = {v.states[k]}" for v, k in zip(variables, codes, strict=True))
