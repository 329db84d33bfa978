"""Our saved files: versioned JSON that may hold arrays, and never code. See docs/saved-files.md."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from typing import Any, TypeVar, get_type_hints

import msgspec
import numpy as np

from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError
from latentia.runtime.files import PathLike, write_text

Class = TypeVar("Class")
Stored = dict[str, Any]

_ARRAY_KEYS = {"dtype", "shape", "values"}
_FAULTS = (
    *(LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError),
    msgspec.MsgspecError,
)


@dataclass(frozen=True)
class Format:
    """`migrations[i]` turns a document of version i + 1 into one of the next version."""

    name: str
    holds: str
    migrations: tuple[Callable[[Stored], Stored], ...] = ()

    @property
    def heading(self) -> Stored:
        return {"format": self.name, "version": len(self.migrations) + 1}

    @contextmanager
    def loading(self, document: Stored, source: object) -> Iterator[Stored]:
        """The document in today's version. Any fault in the block blames the file."""
        version, newest = document.get("version"), self.heading["version"]
        if str(document.get("format")) != self.name:
            raise InputError(
                f"{source} does not hold {self.holds}. Check that it is the right file."
            )
        if isinstance(version, int) and version > newest:
            raise InputError(
                f"{source} has version {version} of its format, and this release reads up to "
                f"version {newest}. Upgrade Latentia."
            )
        try:
            if not isinstance(version, int) or version < 1:
                raise ValueError("it states no version")
            for migrate in self.migrations[version - 1 :]:
                document = migrate(document)
            yield document
        except InputError as error:
            raise InputError(f"{source} cannot be loaded. {error}") from None
        except _FAULTS as error:
            raise _damaged(source, error) from None


def _damaged(source: object, error: Exception) -> InputError:
    cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200]
    return InputError(f"{source} is cut short or damaged ({cause}). Restore it, or make it again.")


def read_document(text: str, source: object) -> Stored:
    """The JSON object in `text`, with its arrays restored and tuples for its lists."""
    try:
        return dict(_restored(msgspec.json.decode(text, type=dict)))
    except _FAULTS as error:
        raise _damaged(source, error) from None


def _restored(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_restored, value))
    if not isinstance(value, dict):
        return value
    if value.keys() != _ARRAY_KEYS or not isinstance(value["values"], list):
        return {key: _restored(item) for key, item in value.items()}
    if np.dtype(value["dtype"]).kind not in "biuf":
        raise ValueError("an array does not hold numbers")
    return np.array(value["values"], value["dtype"]).reshape(value["shape"])


def built(cls: type[Class], stored: Mapping[str, Any], **trusted: Any) -> Class:
    """A dataclass from the stored fields that it has, each checked against its annotation."""
    hints, values = get_type_hints(cls), dict(trusted)
    for name in {field.name for field in fields(cls)} & stored.keys() - trusted.keys():  # type: ignore[arg-type]
        value, holds_array = stored[name], hints[name] in (Floats, Floats | None)
        if not (holds_array and isinstance(value, np.ndarray) and value.dtype == np.float64):
            value = msgspec.convert(value, None if holds_array else hints[name])
        values[name] = value
    return cls(**values)


def write_document(path: PathLike, document: Mapping[str, Any]) -> None:
    """Write JSON that may hold NumPy arrays, atomically. Every float reads back exactly."""
    # One entry a line keeps the file fit to read and to diff, at half the size of full indenting.
    entries = [f" {_dumped(key)}: {_entry(value)}" for key, value in document.items()]
    write_text(path, "{\n" + ",\n".join(entries) + "\n}\n")


def _entry(value: Any) -> str:
    if isinstance(value, list) and value:
        return "[\n  " + ",\n  ".join(map(_dumped, value)) + "\n ]"
    return _dumped(value)


def _dumped(value: Any) -> str:
    return json.dumps(value, default=_encoded, ensure_ascii=False, allow_nan=False)


def _encoded(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Mapping):
        return dict(value)
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "biuf":
        raise InputError(f"A saved file cannot hold a {type(value).__name__}.")
    return {"dtype": value.dtype.name, "shape": value.shape, "values": value.ravel().tolist()}
