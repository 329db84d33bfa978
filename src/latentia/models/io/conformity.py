"""Checking what a file holds against the annotations of the class that it is to become."""

from collections.abc import Mapping
from math import isfinite
from types import UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np

from latentia.runtime.arrays import Floats

Class = TypeVar("Class")


def built(cls: type[Class], fields: Mapping[str, Any], **trusted: Any) -> Class:
    """An instance of a dataclass, if each of `fields` has its declared type."""
    hints = get_type_hints(cls)
    for name, value in fields.items():
        if not _conforms(value, hints[name]):
            raise ValueError(f"{name!r} of a {cls.__name__} is not well formed")
    return cls(**fields, **trusted)


def _conforms(value: Any, hint: Any) -> bool:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return any(_conforms(value, option) for option in arguments)
    if origin is tuple:
        return isinstance(value, tuple) and all(_conforms(item, arguments[0]) for item in value)
    if origin is Mapping:
        return isinstance(value, dict) and all(_conforms(v, arguments[1]) for v in value.values())
    if hint == Floats:
        return isinstance(value, np.ndarray) and value.dtype == np.float64
    if hint is float:
        # NumPy would keep a longer integer as an object.
        return (
            isfinite(value) if type(value) is float else type(value) is int and abs(value) < 2**63
        )
    return hint is Any or type(value) is hint
