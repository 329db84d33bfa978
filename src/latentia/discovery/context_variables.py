"""Context columns: a site, batch or condition, which may act on any column and has no cause."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from latentia.data.api import as_table
from latentia.data.table import Table
from latentia.runtime.names import Names, as_names
from latentia.runtime.wording import listed


def read_with_context(
    data: Any, context: tuple[str, ...], columns: Names | None, exclude: Names | None, types: Any
) -> tuple[Table, tuple[str, ...]]:
    """The table, and its context columns. These are categorical unless declared otherwise.

    Several discrete ones become one, whose levels are their combinations: indicators of
    conditions are often linearly dependent, and their joint effect need not be additive.
    """
    if columns is not None:
        columns = list(dict.fromkeys([*as_names(columns), *context]))
    if types is None or isinstance(types, Mapping):
        types = dict.fromkeys(context, "categorical") | {
            str(k): v for k, v in (types or {}).items()
        }
    table = as_table(data, columns=columns, exclude=exclude, types=types)
    discrete = [name for name in context if table.levels[table.index(name)]]
    if len(discrete) < 2:
        return table, context
    name = "context"
    while name in table.names:
        name += "_"
    return _merged(table, discrete, name), (name, *(c for c in context if c not in discrete))


def _merged(table: Table, parts: list[str], name: str) -> Table:
    cells = table.select(parts).values
    filled = ~np.isnan(cells).any(axis=1)
    combinations, codes = np.unique(cells[filled], axis=0, return_inverse=True)
    column = np.full(table.rows, np.nan)
    column[filled] = codes.ravel()
    rest = table.select(other for other in table.names if other not in parts)
    return replace(
        rest,
        names=(*rest.names, name),
        types=(*rest.types, "categorical"),
        levels=(*rest.levels, tuple(range(len(combinations)))),
        values=np.column_stack([rest.values, column]),
        notes=(*rest.notes, f"{name} stands for the combinations of {listed(parts)}."),
    )
