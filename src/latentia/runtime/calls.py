"""The Python call that reproduces a result, for the result to carry."""

import inspect
import os
from collections.abc import Callable
from typing import Any


def describe_call(function: Callable[..., Any], arguments: dict[str, Any]) -> str:
    """`lt.function(...)` with the arguments that differ from their defaults.

    Pass `locals()` as the function's first step. A value that has no literal form, such as a
    frame, appears under the name of its parameter.
    """
    parts = []
    for name, parameter in inspect.signature(function).parameters.items():
        value, default = arguments[name], parameter.default
        if default is parameter.empty:
            parts.append(_literal(value) or name)
        elif value is not default and _literal(value) != _literal(default):
            parts.append(f"{name}={_literal(value) or name}")
    return f"lt.{function.__name__}({', '.join(parts)})"


def _literal(value: Any) -> str | None:
    if isinstance(value, os.PathLike):
        return repr(os.fspath(value))
    if hasattr(value, "as_code"):
        return str(value.as_code())
    return repr(value) if _is_plain(value) else None


def _is_plain(value: Any) -> bool:
    if isinstance(value, dict):
        return _is_plain(list(value.items()))
    if isinstance(value, list | tuple):
        return len(value) <= 1000 and all(map(_is_plain, value))
    return value is None or type(value) in (str, int, float, bool)
