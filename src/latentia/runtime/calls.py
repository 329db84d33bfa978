"""The Python call that reproduces a result, for the result to carry."""

import inspect
import os
from collections.abc import Callable
from typing import Any

# Arguments that can hold a value for each row. Results are shared, and the rows must not be.
_PER_ROW = frozenset({"data", "weights", "experiment", "experiments", "arrays"})


def describe_call(
    function: Callable[..., Any], arguments: dict[str, Any], *, rowless: bool = False
) -> str:
    """`lt.function(...)` with the arguments that differ from their defaults.

    Pass `locals()` as the function's first step. Rows, and values that have no literal form,
    appear under the name of their parameter. A `rowless` function takes no data at all.
    """
    parts = []
    for name, parameter in inspect.signature(function).parameters.items():
        value, default = arguments[name], parameter.default
        private = name in _PER_ROW and not rowless and not _only_refers_to_rows(value)
        literal = None if private else _literal(value)
        if default is parameter.empty:
            parts.append(literal or name)
        elif value is not default and literal != _literal(default):
            parts.append(f"{name}={literal or name}")
    return f"lt.{function.__name__}({', '.join(parts)})"


def _only_refers_to_rows(value: Any) -> bool:
    """A path or a column's name; or, for each of some names, a path or a probability."""
    if isinstance(value, dict):
        return all(isinstance(item, str | float) for item in value.values())
    return isinstance(value, str | os.PathLike)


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
