"""The shape that every result shares."""

import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    import pandas as pd

# A JSON object.
Document = dict[str, object]


class Result(ABC):
    """A frozen value that prints as plain sentences and converts to JSON.

    Subclasses are `@dataclass(frozen=True, repr=False)`. A field declared with `repr=False`,
    or named with a leading underscore, stays out of `to_dict`.
    """

    # Set by the top package, since reports and tables lie on a higher floor than any result.
    notebook_view: ClassVar[Callable[["Result"], str | None]]
    table_view: ClassVar[Callable[["Result"], Any]]

    @abstractmethod
    def __str__(self) -> str: ...

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str | None:
        return Result.notebook_view(self)

    def to_dict(self) -> Document:
        """The result as dicts, lists, text and finite numbers, ready for `json.dumps`."""
        return _plain_fields(self)

    def to_frame(self) -> "pd.DataFrame":
        """A result that is a table, as a pandas frame."""
        return Result.table_view(self)


def plain(value: Any) -> Any:
    """`value` in JSON's types. A number that is not finite becomes None."""
    if isinstance(value, Result):
        return value.to_dict()
    if dataclasses.is_dataclass(value):
        return _plain_fields(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return [plain(item) for item in sorted(value, key=str)]
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value


def _plain_fields(value: Any) -> dict[str, Any]:
    return {
        field.name: plain(getattr(value, field.name))
        for field in dataclasses.fields(value)
        if field.repr and not field.name.startswith("_")
    }
