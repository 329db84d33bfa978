"""The covariance of a table that does not fit in memory, from one pass over its rows."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from latentia.data.covariance import Covariance
from latentia.data.io.chunks import open_blocks, text_bytes
from latentia.data.io.files import MAX_TEXT_BYTES, reading
from latentia.data.schema.infer import Findings, check_finite, exclusion, gather_numbers
from latentia.data.schema.missing_codes import may_hold_codes, missing_codes
from latentia.data.schema.numeric_columns import (
    MAX_ORDINAL_LEVELS,
    infer_type,
    plainly_continuous,
    type_numbers,
)
from latentia.data.source import (
    DataFrame,
    Source,
    Types,
    choose_columns,
    declared_types,
    is_dask_frame,
)
from latentia.runtime.decoding import with_encoding
from latentia.runtime.errors import InputError
from latentia.runtime.files import PathLike
from latentia.runtime.names import Names
from latentia.runtime.progress import Task
from latentia.runtime.wording import counted, listed

# Files past these sizes are streamed unasked: text by its bytes, Parquet by the cells in use.
LONG_TEXT_BYTES = 256 * 2**20
LONG_CELLS = 50_000_000
# A Parquet file that moments cannot describe is loaded after all, up to this size.
MAX_LOADED_CELLS = 200_000_000
# The covariance of a wider table would itself be large.
MAX_STREAMED_COLUMNS = 2_000
# Gaps may cost over half of the rows only if this many remain.
PLENTY_OF_ROWS = 10_000


class NeedsRows(InputError):
    """Moments do not describe this table: it has discrete columns, or too many gaps."""


def stream_covariance(
    source: PathLike | DataFrame,
    *,
    columns: Names | None = None,
    exclude: Names | None = None,
    types: Types = None,
    encoding: str | None = None,
) -> Covariance:
    """The covariance of continuous columns, from one pass over a table too large to load.

    Rows with a missing cell are left out, which is sound if cells are missing completely at random.

    Args:
        source: A Parquet or CSV file, or a Dask DataFrame.
        columns: Use only these columns.
        exclude: Leave these columns out.
        types: "continuous", "ordinal" or "categorical", by column, where the inferred type is
            wrong.
        encoding: That of a text file, such as "cp1250", where it is guessed wrongly.

    Returns:
        The covariance. Its `rows` and `notes` say how many rows remain.

    Examples:
        >>> lt.simulate(3, 500).data.to_parquet("long.parquet")
        >>> lt.stream_covariance("long.parquet")
        Covariance of 3 columns over 500 rows
    """
    data: Any = with_encoding(source, encoding)
    if is_dask_frame(data):
        header = Source(tuple(map(str, data.columns)), None)
        at, names, declared = _choose(header, columns, exclude, types)
        sums = _sum_dask(data.iloc[:, at], names, declared)
        return _finish(sums, names, declared, "The Dask frame was reduced where it lies")
    if not (isinstance(data, str | os.PathLike) and (blocks := open_blocks(data))):
        raise InputError(
            "Only a Parquet file, a CSV file (not in UTF-16) or a Dask frame can be streamed. "
            "Save the table as one of these."
        )
    at, names, declared = _choose(blocks.header, columns, exclude, types)
    with reading(data), Task("Reading rows", blocks.rows) as task:
        sums = _total((_sum_block(block, declared) for block in blocks.read(at)), names, task)
    return _finish(sums, names, declared, "The file was read in one pass instead of being loaded")


def stream_if_long(
    path: PathLike, columns: Names | None, exclude: Names | None, types: Types
) -> Covariance | None:
    """The covariance of a file that is too long to load with comfort; None if it should load."""
    if not (blocks := open_blocks(path, text_over=LONG_TEXT_BYTES)):
        return None
    used = len(choose_columns(blocks.header.names, columns, exclude, blocks.header.left_out)[0])
    if blocks.rows is None:
        can_load = text_bytes(path) <= MAX_TEXT_BYTES
    elif blocks.rows * used <= LONG_CELLS:
        return None
    else:
        can_load = blocks.rows * used <= MAX_LOADED_CELLS
    if used > MAX_STREAMED_COLUMNS:
        return None
    try:
        return stream_covariance(path, columns=columns, exclude=exclude, types=types)
    except NeedsRows:
        if can_load:
            return None
        raise


def _choose(
    header: Source, columns: Names | None, exclude: Names | None, types: Types
) -> tuple[list[int], tuple[str, ...], dict[str, str]]:
    at, _ = choose_columns(header.names, columns, exclude, header.left_out)
    names = tuple(header.names[i] for i in at)
    declared = declared_types(types, (*header.names, *header.left_out))
    _refuse_discrete([name for name in names if declared.get(name, "continuous") != "continuous"])
    return at, names, declared


@dataclass(frozen=True)
class _Sums:
    """All that is kept of some rows."""

    rows: int
    complete: int
    # The mean of the complete rows, and the products of their deviations from it.
    mean: NDArray[np.float64]
    products: NDArray[np.float64]
    gaps: NDArray[np.int64]
    # The distinct values of the columns that have so far shown only a few.
    few: dict[int, NDArray[np.float64]]
    notes: tuple[str, ...] = ()

    @staticmethod
    def of_nothing(size: int) -> "_Sums":
        few = dict.fromkeys(range(size), np.empty(0))
        return _Sums(0, 0, np.zeros(size), np.zeros((size, size)), np.zeros(size, np.int64), few)

    def joined(self, other: "_Sums") -> "_Sums":
        """The update of Chan, Golub and LeVeque (1979), which no offset disturbs."""
        complete = self.complete + other.complete
        share, step = other.complete / max(complete, 1), other.mean - self.mean
        few = {j: np.union1d(self.few[j], other.few[j]) for j in self.few if j in other.few}
        return _Sums(
            self.rows + other.rows,
            complete,
            self.mean + share * step,
            self.products + other.products + np.outer(step, step * (self.complete * share)),
            self.gaps + other.gaps,
            {j: values for j, values in few.items() if len(values) <= MAX_ORDINAL_LEVELS},
            tuple(dict.fromkeys(self.notes + other.notes)),
        )


def _total(parts: Iterable[_Sums], names: tuple[str, ...], task: Task) -> _Sums:
    total = _Sums.of_nothing(len(names))
    for part in parts:
        total = total.joined(part)
        task.advance(part.rows)
    return total


def _sum_block(block: Source, declared: Mapping[str, str]) -> _Sums:
    names = block.names
    if not len(block.cells):
        return _Sums.of_nothing(len(names))
    found = Findings()
    values, discrete = gather_numbers(block, list(range(len(names))), declared, found)
    check_finite(block, names, values)
    few = {}
    for j in np.flatnonzero(~plainly_continuous(values)).tolist():
        distinct = np.unique(values[:, j])
        few[j] = distinct[~np.isnan(distinct)][: MAX_ORDINAL_LEVELS + 1]
        if j not in discrete and len(few[j]) > MAX_ORDINAL_LEVELS:
            with found.about(names[j]):
                type_numbers(names[j], values[:, j], declared.get(names[j]))
    found.raise_any()
    for j in np.flatnonzero(may_hold_codes(values)).tolist():
        if names[j] not in declared and (codes := missing_codes(values[:, j])) and codes.certain:
            values = values.copy()
            values[np.isin(values[:, j], codes.values), j] = np.nan
            found.notes.append(
                f"In column {names[j]!r}, {codes.values[0]:.10g} is read as missing."
            )
    _refuse_discrete([names[j] for j in discrete])
    missing = np.isnan(values)
    gaps = missing.sum(axis=0)
    kept = values[~missing.any(axis=1)] if gaps.any() else values
    origin = kept[0] if len(kept) else np.zeros(len(names))
    centred = kept - origin
    shift = centred.sum(axis=0) / max(len(kept), 1)
    centred -= shift
    return _Sums(
        len(values),
        len(kept),
        origin + shift,
        centred.T @ centred,
        gaps,
        few,
        (*block.notes, *found.notes),
    )


def _sum_partition(
    frame: Any, number: int, names: tuple[str, ...], declared: Mapping[str, str]
) -> _Sums:
    return _sum_block(Source(names, frame, place_word=f"partition {number}, row"), declared)


def _sum_dask(frame: Any, names: tuple[str, ...], declared: Mapping[str, str]) -> _Sums:
    import dask
    from dask.callbacks import Callback

    parts = [
        dask.delayed(_sum_partition)(partition, number, names, declared)
        for number, partition in enumerate(frame.to_delayed())
    ]
    with Task("Reading rows") as task:
        if client := _client():
            futures = client.compute(parts)
            try:
                return _total((future.result() for future in futures), names, task)
            finally:
                client.cancel(futures)

        def count(key: Any, result: Any, *state: Any) -> None:
            task.advance(result.rows if isinstance(result, _Sums) else 0)

        with Callback(posttask=count):
            return reduce(_Sums.joined, dask.compute(*parts))


def _client() -> Any:
    """The cluster that Dask itself would use, if there is one."""
    try:
        return sys.modules["distributed"].Client.current()
    except (KeyError, ValueError):
        return None


def _refuse_discrete(names: list[str]) -> None:
    if names:
        raise NeedsRows(
            "A table that is streamed is reduced to its covariance, which suits only continuous "
            f"columns, and not {listed(map(repr, names), last='or')}. Go on with "
            f"{exclusion(names)}, declare numbers continuous in `types`, or pass the table (or a "
            "random sample of its rows) as a pandas frame."
        )


def _finish(
    sums: _Sums, names: tuple[str, ...], declared: Mapping[str, str], how: str
) -> Covariance:
    discrete, found = [], Findings()
    for j, distinct in sums.few.items():
        if len(distinct) > 1 and names[j] not in declared:
            with found.about(names[j]):
                whole = bool((distinct == np.floor(distinct)).all())
                if infer_type(names[j], distinct, sums.rows - sums.gaps[j], whole) != "continuous":
                    discrete.append(names[j])
    found.raise_any()
    _refuse_discrete(discrete)
    notes = (
        *sums.notes,
        f"{how}: only the covariance of its columns is used.",
        *_gap_notes(sums, names),
    )
    return Covariance(sums.products / (sums.complete - 1), sums.complete, names, notes=notes)


def _gap_notes(sums: _Sums, names: tuple[str, ...]) -> Iterator[str]:
    if sums.rows < 2:
        raise InputError(f"The table has {counted(sums.rows, 'row')}. Add more cases.")
    if sums.complete == sums.rows:
        return
    worst = [j for j in np.argsort(-sums.gaps, kind="stable")[:5] if sums.gaps[j]]
    where = listed(f"{names[j]!r} ({sums.gaps[j]:,})" for j in worst)
    if sums.complete < max(2, min(sums.rows / 2, PLENTY_OF_ROWS)):
        raise NeedsRows(
            f"Streaming uses the rows without a gap, and only {sums.complete:,} of {sums.rows:,} "
            f"have none. Most gaps are in {where}. Leave such columns out, or pass the table as "
            "a pandas frame, so that partly filled rows count too."
        )
    yield (
        f"Only the {sums.complete:,} of {sums.rows:,} rows without a gap are used, which assumes "
        f"that cells are missing completely at random. Most gaps are in {where}."
    )
