"""The one door through which users' data come in."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from latentia.data.covariance import Covariance
from latentia.data.io.summary_rows import without_summary_rows
from latentia.data.schema.infer import build_table
from latentia.data.source import (
    DataFrame,
    Source,
    Types,
    choose_columns,
    declared_types,
    from_memory,
    is_dask_frame,
)
from latentia.data.table import Table
from latentia.runtime.decoding import with_encoding
from latentia.runtime.errors import InputError
from latentia.runtime.files import PathLike
from latentia.runtime.names import ByName, Names, as_names

Data = PathLike | DataFrame | ByName[object] | Sequence[object] | np.ndarray | Table | Covariance


def read_table(
    path: PathLike,
    *,
    columns: Names | None = None,
    exclude: Names | None = None,
    types: Types = None,
    encoding: str | None = None,
) -> Table:
    """Read a delimited text, Excel, Parquet, Stata, SPSS or SAS file.

    Args:
        path: The file. Its suffix tells the kind.
        columns: Use only these columns.
        exclude: Leave these columns out.
        types: "continuous", "ordinal" or "categorical", by column, where the inferred type is
            wrong.
        encoding: That of a text file, such as "cp1250", where it is guessed wrongly.

    Returns:
        The typed table, which any function takes as `data`. Its `notes` say how it was read.

    Examples:
        >>> _ = Path("t.csv").write_text("kg;smokes\\n70,5;yes\\n81,2;no\\n64,0;no\\n")
        >>> lt.read_table("t.csv").types
        ('continuous', 'categorical')
    """
    return as_table(with_encoding(path, encoding), columns=columns, exclude=exclude, types=types)


def as_table(
    data: Any, *, columns: Names | None = None, exclude: Names | None = None, types: Types = None
) -> Table:
    """A frame, an Arrow table, a dict of columns, a 2-D array, a path or a Table as a Table."""
    source = _open(data, columns)
    if isinstance(source, Covariance):
        raise InputError(
            "This needs the rows of a table, but a covariance matrix has none. Pass the table "
            "from which it was computed."
        )
    return _narrow_table(source, columns, exclude, types)


def as_data(
    data: Any, *, columns: Names | None = None, exclude: Names | None = None, types: Types = None
) -> Table | Covariance:
    """Like `as_table`, for methods that can work from a covariance matrix alone.

    A Dask frame, or a long file of continuous columns, is streamed into one.
    """
    if is_dask_frame(data):
        from latentia.data.streaming import stream_covariance

        return stream_covariance(data, columns=columns, exclude=exclude, types=types)
    if isinstance(data, str | os.PathLike):
        from latentia.data.streaming import stream_if_long

        if covariance := stream_if_long(data, columns, exclude, types):
            return covariance
    source = _open(data, columns)
    if isinstance(source, Covariance):
        return _narrow_covariance(source, columns, exclude, types)
    return _narrow_table(source, columns, exclude, types)


def column_names(data: Any) -> tuple[str, ...]:
    """The names of all columns of any source, whatever those columns hold."""
    if is_dask_frame(data):
        return tuple(map(str, data.columns))
    if isinstance(data, str | os.PathLike):
        from latentia.data.io.chunks import open_blocks

        if blocks := open_blocks(data, text_over=8 * 2**20):
            return blocks.header.names
    return _open(data, None).names


def opened(data: Any) -> Any:
    """`data` in a form that the functions here take many times without parsing it again.

    What may be streamed, or read by column, stays as it is.
    """
    if isinstance(data, str | os.PathLike):
        from latentia.data.io.chunks import open_blocks
        from latentia.data.streaming import LONG_TEXT_BYTES

        if open_blocks(data, text_over=LONG_TEXT_BYTES):
            return data
    return data if is_dask_frame(data) else _open(data, None)


def loaded(data: Any, only_if_short: bool = False) -> Any:
    """`data` with all its cells at hand. A long file may stay as it is."""
    if is_dask_frame(data):
        raise InputError(
            "This needs the rows at hand, but a Dask frame is only streamed. Pass its .compute()."
        )
    if only_if_short:
        from latentia.data.io.chunks import open_blocks
        from latentia.data.streaming import LONG_CELLS

        blocks = open_blocks(data)
        if not (blocks and blocks.rows is not None) or (
            blocks.rows * len(blocks.header.names) > LONG_CELLS
        ):
            return data
    return _open(data, None)


def _open(data: Any, columns: Names | None) -> Source | Table | Covariance:
    if isinstance(data, Source | Table | Covariance):
        return data
    if isinstance(data, str | os.PathLike):
        from latentia.data.io.files import read_file

        source = read_file(data, as_names(columns))
        return source if isinstance(source, Covariance) else without_summary_rows(source)
    return without_summary_rows(from_memory(data))


def _narrow_table(
    source: Source | Table, columns: Names | None, exclude: Names | None, types: Types
) -> Table:
    at, excluded = choose_columns(source.names, columns, exclude, source.left_out)
    declared = declared_types(types, (*source.names, *source.left_out))
    if taken := source.structure.taken:
        at, excluded = [i for i in at if source.names[i] not in taken], excluded | dict(taken)
        if not at:
            raise InputError("The table has no column left but those that say what a row is.")
    if group := source.structure.columns.get("group"):
        declared[group] = "categorical"
    if time := source.structure.columns.get("time"):
        declared.setdefault(time, "continuous")
    if excluded:
        source = replace(source, left_out={**source.left_out, **excluded})
    if isinstance(source, Source):
        return build_table(source, at, declared)
    return _retype(source.select(source.names[i] for i in at), declared)


def _retype(table: Table, declared: Mapping[str, str]) -> Table:
    present = dict(zip(table.names, table.types, strict=True))
    wanted = {name: declared.get(name, kind) for name, kind in present.items()}
    if wanted == present:
        return table
    from latentia.data.io.export import to_frame

    source = Source(table.names, to_frame(table), table.left_out, table.notes)
    source = replace(source, structure=table.structure)
    return build_table(source, list(range(len(table.names))), wanted)


def _narrow_covariance(
    covariance: Covariance, columns: Names | None, exclude: Names | None, types: Types
) -> Covariance:
    at, _ = choose_columns(covariance.names, columns, exclude, {})
    names = tuple(covariance.names[i] for i in at)
    for name, kind in declared_types(types, covariance.names).items():
        if kind != "continuous" and name in names:
            raise InputError(
                f"Column {name!r} is declared {kind}, but a covariance matrix describes only "
                "continuous columns. Pass the table from which it was computed."
            )
    return covariance if names == covariance.names else covariance.select(names)
