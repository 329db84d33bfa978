"""Names of columns and nodes. They are text; an integer stands for its digits."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

Name = str | int
Names = Name | Iterable[Name]
Value = TypeVar("Value")
ByName = Mapping[str, Value] | Mapping[int, Value]


def as_names(names: Names | None) -> tuple[str, ...]:
    """One name, several or none, as a tuple of text."""
    if names is None:
        return ()
    if isinstance(names, str) or not isinstance(names, Iterable):
        return (str(names),)
    return tuple(str(name) for name in names)
