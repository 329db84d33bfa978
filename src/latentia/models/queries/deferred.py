"""Fields of an answer that are worked out when they are first read.

An interval costs hundreds of times what its estimate does, and a loop that reads only estimates
should not pay for it.
"""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class Later(Generic[Value]):
    """A value that is computed once, on demand."""

    def __init__(self, compute: Callable[[], Value]) -> None:
        self._compute: Callable[[], Value] | None = compute

    def __call__(self) -> Value:
        if self._compute:
            self._value, self._compute = self._compute(), None
        return self._value

    def then(self, change: Callable[[Value], Any]) -> "Later[Any]":
        return Later(lambda: change(self()))

    def __reduce__(self) -> tuple[Any, ...]:
        return _itself, (self(),)


def _itself(value: Value) -> Value:
    return value


class Deferred(Generic[Value]):
    """A dataclass field that may be given as a `Later`."""

    def __init__(self, default: Value) -> None:
        self._default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type | None = None) -> Value:
        value = self._default if instance is None else vars(instance)[self._name]
        return value() if isinstance(value, Later) else value

    def __set__(self, instance: object, value: "Value | Later[Value]") -> None:
        vars(instance)[self._name] = self._default if isinstance(value, Deferred) else value
