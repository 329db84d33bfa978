"""The designs that a user can declare."""

from dataclasses import dataclass
from math import isfinite
from numbers import Real

from latentia.runtime.errors import InputError, LimitError
from latentia.runtime.names import Name, Names, as_names

# The constraints that are tested grow with the square of their number.
MAX_PROXIES = 12


class Design:
    """How a study gets past the hidden causes of its treatment and its outcome."""

    @property
    def columns(self) -> tuple[str, ...]:
        return ()

    def as_code(self) -> str:
        named = (
            repr(list(self.columns) if self.columns[1:] else self.columns[0])
            if self.columns
            else ""
        )
        return f"lt.{type(self).__name__}({named})"


@dataclass(frozen=True)
class Trial(Design):
    """The treatment was assigned at random, to rows or to whole groups."""


@dataclass(frozen=True)
class Panel(Design):
    """Each `group` is seen several times, and its hidden causes stay the same."""


@dataclass(frozen=True)
class Rollout(Design):
    """Each `group` takes up the treatment at some `time`, or never, and then keeps it."""


@dataclass(frozen=True, init=False)
class Instrument(Design):
    """These columns move the treatment, and have no other link to the outcome."""

    names: tuple[str, ...]

    def __init__(self, names: Names) -> None:
        object.__setattr__(self, "names", tuple(dict.fromkeys(as_names(names))))
        if not self.names:
            raise InputError('Name the instrument\'s column, as in lt.Instrument("lottery").')

    @property
    def columns(self) -> tuple[str, ...]:
        return self.names


@dataclass(frozen=True, init=False)
class Proxies(Design):
    """These columns are noisy measures of the one hidden cause."""

    names: tuple[str, ...]

    def __init__(self, names: Names) -> None:
        object.__setattr__(self, "names", tuple(dict.fromkeys(as_names(names))))
        if len(self.names) < 2:
            raise InputError(
                "It takes two proxies to tell a hidden cause from their noise. Name two or more."
            )
        if len(self.names) > MAX_PROXIES:
            raise LimitError(f"There can be up to {MAX_PROXIES} proxies. Average some of them.")

    @property
    def columns(self) -> tuple[str, ...]:
        return self.names


@dataclass(frozen=True)
class Cutoff(Design):
    """The treatment, or the chance of it, jumps where `column` reaches `value`."""

    column: Name
    value: float

    def __post_init__(self) -> None:
        if not (isinstance(self.value, Real) and isfinite(self.value)):
            raise InputError(f"The cutoff of {self.column!r} must be a number, not {self.value!r}.")

    @property
    def columns(self) -> tuple[str, ...]:
        return (str(self.column),)

    def as_code(self) -> str:
        return f"lt.Cutoff({str(self.column)!r}, {float(self.value)!r})"
