"""The fields of a built-in kernel, which may hold dataclasses and other kernels, as plain data."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import msgspec
import numpy as np

from latentia.models.kernels.base import Kernel


def flattened(value: Any, kernel: Callable[[Kernel], Any]) -> Any:
    """`kernel` flattens a kernel within."""
    if isinstance(value, Kernel):
        return kernel(value)
    if is_dataclass(value):
        return {f.name: flattened(getattr(value, f.name), kernel) for f in fields(value)}
    if type(value) is tuple:
        return tuple(flattened(item, kernel) for item in value)
    return value


def rebuilt(cls: type, stored: Any, kernel: Callable[[Any], Kernel], **trusted: Any) -> Any:
    """A dataclass from the stored fields that it has, each checked against its annotation."""
    hints = _hints(cls)
    names = hints.keys() & stored.keys() - trusted.keys()
    return cls(**trusted, **{name: _value(hints[name], stored[name], kernel) for name in names})


@cache
def _hints(cls: type) -> dict[str, Any]:
    hints = get_type_hints(cls)
    return {field.name: hints[field.name] for field in fields(cls)}


def _value(hint: Any, stored: Any, kernel: Callable[[Any], Kernel]) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is UnionType and len(arguments) == 2 and arguments[1] is type(None):
        return None if stored is None else _value(arguments[0], stored, kernel)
    if origin is np.ndarray:
        wanted = get_args(arguments[1])[0]
        if (
            not isinstance(stored, np.ndarray)
            or stored.dtype != wanted
            or not np.isfinite(stored).all()
        ):
            raise ValueError("an array of finite numbers was expected")
        return stored
    if isinstance(hint, type) and issubclass(hint, Kernel):
        if not isinstance(inner := kernel(stored), hint):
            raise ValueError(f"a kernel holds another of the wrong kind, {inner.kind!r}")
        return inner
    if is_dataclass(hint):
        return rebuilt(hint, stored, kernel)  # type: ignore[arg-type]
    if origin is tuple and arguments[1:] == (...,) and isinstance(stored, tuple):
        return tuple(_value(arguments[0], item, kernel) for item in stored)
    return stored if hint is Any else msgspec.convert(stored, hint)
