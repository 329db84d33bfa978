"""From a source's cells to a typed table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from latentia.data.numbers import Column, NotAVariable, plainly_continuous, type_numbers
from latentia.data.source import Source
from latentia.data.table import Table
from latentia.runtime.errors import InputError
from latentia.runtime.wording import listed


def build_table(source: Source, at: list[int], declared: Mapping[str, str]) -> Table:
    """The columns at these positions, each with its declared or inferred type."""
    names = source.names if _is_all(source, at) else tuple(source.names[i] for i in at)
    notes = list(source.notes)
    refused: dict[str, str] = {}
    values, discrete = gather_numbers(source, at, declared, notes, refused)
    check_finite(source, names, values)
    doubtful = ~plainly_continuous(values)
    if declared or source.labels:
        doubtful |= [name in declared or name in source.labels for name in names]
    types: list[Any] = ["continuous"] * len(at)
    levels: list[Any] = [()] * len(at)
    stored = values
    for j in np.flatnonzero(doubtful).tolist():
        cells = values[:, j]
        try:
            column = discrete.get(j) or _type_column(source, names[j], cells, declared, notes)
        except NotAVariable as error:
            refused[names[j]] = str(error)
            continue
        types[j], levels[j] = column.type, column.levels
        if column.values is not cells and j not in discrete:
            # `values` may be the caller's memory.
            stored = values.copy(order="F") if stored is values else stored
            stored[:, j] = column.values
    if refused:
        raise not_variables({name: refused[name] for name in names if name in refused})
    return Table(names, tuple(types), tuple(levels), stored, source.left_out, tuple(notes))


def _type_column(
    source: Source,
    name: str,
    cells: NDArray[np.float64],
    declared: Mapping[str, str],
    notes: list[str],
) -> Column:
    kind, labels = declared.get(name), source.labels.get(name)
    if not labels or kind == "continuous":
        return type_numbers(name, cells, kind)
    codes = np.unique(cells[~np.isnan(cells)]).tolist()
    named = [labels[code] for code in codes if code in labels]
    if len(set(named)) == len(codes):
        kind = kind or ("ordinal" if name in source.ordinal and len(codes) > 2 else "categorical")
        return replace(type_numbers(name, cells, kind), levels=tuple(named))
    if named:
        shown = listed((f"{c:g} = {labels[c]!r}" for c in codes if c in labels), most=4)
        notes.append(
            f"Column {name!r} is read as numbers, its labelled ones too ({shown}). If a label "
            "marks a missing value, declare it missing in the file."
        )
    return type_numbers(name, cells, kind)


def _is_all(source: Source, at: list[int]) -> bool:
    return at == list(range(len(source.names)))


def gather_numbers(
    source: Source,
    at: list[int],
    declared: Mapping[str, str],
    notes: list[str],
    refused: dict[str, str],
) -> tuple[NDArray[np.float64], dict[int, Column]]:
    """These columns as one matrix, and those among them that hold positions in levels."""
    cells = source.cells
    if isinstance(cells, np.ndarray):
        return np.asarray(cells if _is_all(source, at) else cells[:, at], np.float64), {}
    cells = cells if _is_all(source, at) else cells.iloc[:, at]
    dtypes = cells.dtypes.tolist()
    if all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in set(dtypes)):
        return cells.to_numpy(np.float64), {}
    from latentia.data.cells import read_cells

    values, discrete = np.empty(cells.shape, order="F"), {}
    for j, (_, series) in enumerate(cells.items()):
        name = source.names[at[j]]
        try:
            if dtypes[j].kind not in "fiu":
                read = read_cells(source, name, series, declared.get(name), notes)
            elif isinstance(dtypes[j], np.dtype):
                read = series.to_numpy()
            else:
                read = series.to_numpy(np.float64, na_value=np.nan)
        except NotAVariable as error:
            refused[name], read = str(error), np.full(len(cells), np.nan)
        if isinstance(read, Column):
            values[:, j] = read.values
            discrete[j] = replace(read, values=values[:, j])
        else:
            values[:, j] = read
    return values, discrete


def check_finite(source: Source, names: Sequence[str], values: NDArray[np.float64]) -> None:
    # One pass of BLAS clears every column that has neither a gap nor an infinity.
    with np.errstate(all="ignore"):
        doubtful = np.flatnonzero(~np.isfinite(np.ones(len(values)) @ values))
    if len(doubtful) and (infinite := np.isinf(values)).any():
        row, j = np.argwhere(infinite)[0]
        raise InputError(
            f"Column {names[j]!r} has an infinite value in {source.place(row)}. Correct it, or "
            "leave the cell empty if its value is unknown."
        )


def not_variables(refused: Mapping[str, str]) -> InputError:
    """The error for columns that hold identifiers, dates or the like, each with what it holds."""
    holds = [f"{name!r} holds {what}" for name, what in refused.items()]
    them = "it" if len(refused) == 1 else "them"
    return InputError(
        f"Not every column is a variable: {listed(holds, most=30)}. Leave {them} out with "
        f"{exclusion(list(refused))}, or declare a type in `types` to use one all the same."
    )


def exclusion(names: Sequence[str]) -> str:
    """The option that leaves these columns out, for Python and for the command line."""
    import shlex

    if len(names) > 30:
        return "`exclude`"
    items = ('"' + name.replace('"', '""') + '"' if {*name} & {*',"'} else name for name in names)
    return f"exclude={list(names)!r} (--exclude {shlex.quote(','.join(items))})"
