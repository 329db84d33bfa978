"""Table files of every kind, each read by its own library."""

import gzip
import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from latentia.data.covariance import Covariance
from latentia.data.io.delimited import is_blank, sniff, split_lines
from latentia.data.io.layout import HEAD_ROWS, find_layout, holds_data
from latentia.data.io.tetrad_covariance import read_triangle
from latentia.data.source import Source, from_memory
from latentia.runtime.decoding import decode
from latentia.runtime.errors import InputError, LimitError
from latentia.runtime.extras import require
from latentia.runtime.files import PathLike, remember_data_file
from latentia.runtime.wording import listed

MAX_TEXT_BYTES = 2**30

PARQUET = (".parquet", ".pq")
_ARROW = (".feather", ".arrow")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_READSTAT = {
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
_OTHER = (".json", ".jsonl", ".pkl", ".pickle", ".rds", ".rdata", ".rda", ".npy", ".npz", ".mat")
_DATE_OVERFLOW = (OverflowError, ValueError)
_PACKED = (".zip", ".7z", ".xz", ".bz2", ".zst", ".h5", ".pdf", ".docx")


def is_text(path: PathLike) -> bool:
    binary = (*PARQUET, *_ARROW, *_WORKBOOKS, *_READSTAT, *_OTHER, *_PACKED)
    return Path(path).suffix.lower() not in binary


def read_file(path: PathLike, needed: Sequence[str] = ()) -> Source | Covariance:
    """The cells of a table file, or the matrix in a covariance file. The suffix tells the kind.

    If columns are `needed`, the cells of the others may be left unread.
    """
    suffix = Path(path).suffix.lower()
    with reading(path):
        if is_text(path):
            return _read_text(path)
        if suffix in _WORKBOOKS:
            return _read_workbook(path)
        if suffix in _READSTAT:
            return _read_labelled(path, _READSTAT[suffix])
        if suffix in PARQUET:
            return _read_parquet(path, needed)
        if suffix in _ARROW:
            return from_memory(_extra("pyarrow.feather").read_table(os.fspath(path)))
    raise InputError(
        f"{path} is not a kind of table file that can be read. Save the table as CSV, Excel, "
        "Parquet, Stata, SPSS or SAS."
    )


@contextmanager
def reading(path: PathLike) -> Iterator[None]:
    """Turn what the libraries raise on an absent or damaged file into an error for its user."""
    try:
        if Path(path).stat().st_size == 0 and Path(path).is_file():
            raise _empty(path)
        remember_data_file(path)
        yield
    except InputError:
        raise
    except Exception as error:
        library = type(error).__module__.partition(".")[0]
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
        if library in ("pyarrow", "pyreadstat", "python_calamine") or isinstance(
            error, OSError | EOFError | zlib.error | UnicodeError
        ):
            raise InputError(
                f"Cannot read {path}: {error}. Check that it is whole and of the kind that its "
                "suffix says."
            ) from error
        raise


def _empty(path: PathLike) -> InputError:
    return InputError(f"{path} is empty. Save the table again, with a header and its rows.")


def _extra(module: str) -> Any:
    return require(module, extra="files", purpose="Reading this file")


def open_parquet(path: PathLike) -> Any:
    """A Parquet file, or a folder of them, as an Arrow dataset that is not read yet."""
    return _extra("pyarrow.dataset").dataset(
        str(Path(path).resolve()), format="parquet", partitioning="hive"
    )


def open_bytes(path: PathLike) -> Any:
    return gzip.open(path) if Path(path).suffix.lower() == ".gz" else Path(path).open("rb")


def text_lines(content: bytes, path: PathLike) -> tuple[list[str], tuple[str, ...]]:
    """The lines in the first bytes of a text file, or in all of them, and notes on its encoding."""
    if content.startswith((b"PK\3\4", b"PAR1", b"\xd0\xcf\x11\xe0", b"\x1f\x8b", b"<stata_dta>")):
        raise InputError(f"{path} is not a text file. Give it the suffix of its kind, as in .xlsx.")
    decoded = decode(content, path)
    lines = split_lines(decoded.text)
    if all(map(is_blank, lines)):
        raise _empty(path)
    return lines, decoded.notes


def _read_text(path: PathLike) -> Source | Covariance:
    lines, notes = text_lines(_read_bytes(path), path)
    if covariance := read_triangle(lines):
        covariance.notes += notes
        return covariance
    written = sniff(lines)
    source = written.read(lines[written.layout.start :], written.layout.start + 1)
    return replace(source, notes=(*notes, *source.notes))


def _read_bytes(path: PathLike) -> bytes:
    pieces, size, stored = [], 0, Path(path).stat().st_size
    with open_bytes(path) as file:
        # Piece by piece, since a gzipped file does not tell its size.
        while piece := file.read(2**22):
            pieces.append(piece)
            size += len(piece)
            if max(size, stored) > MAX_TEXT_BYTES:
                raise LimitError(
                    f"{path} holds over {MAX_TEXT_BYTES // 2**20:,} MB of text, too much to load. "
                    "Save it as Parquet, or pass a frame with the columns that you need."
                )
    return b"".join(pieces)


def _read_parquet(path: PathLike, needed: Sequence[str]) -> Source:
    dataset = open_parquet(path)
    header = parquet_header(dataset)
    if not needed or not {*needed} < {*header.names}:
        return from_memory(dataset.to_table())
    frame = dataset.to_table([*{*needed}]).to_pandas(date_as_object=False).rename(columns=str)
    frame = frame.reset_index([name for name in frame.index.names if name in needed])
    # Blanks that take no memory stand in for the other columns, whose names options may use.
    blank = np.broadcast_to(np.nan, len(frame))
    cells = pd.DataFrame({name: frame.get(name, blank) for name in header.names}, copy=False)
    return Source(header.names, cells, header.left_out)


def parquet_header(dataset: Any) -> Source:
    """The names of the columns. Whether a stored index is one of them shows in its first rows."""
    stored = (dataset.schema.pandas_metadata or {}).get("index_columns", ())
    indexed = any(isinstance(name, str) and not name.startswith("__index") for name in stored)
    return from_memory(dataset.head(10_000) if indexed else dataset.schema.empty_table())


def _read_workbook(path: PathLike) -> Source:
    calamine = _extra("python_calamine")
    with calamine.CalamineWorkbook.from_path(str(path)) as book:
        sheets = {
            sheet.name: book.get_sheet_by_name(sheet.name, load_merged_cells=False)
            for sheet in book.sheets_metadata
            if sheet.visible == calamine.SheetVisibleEnum.Visible
            and sheet.typ == calamine.SheetTypeEnum.WorkSheet
        }
    heads = {
        name: list(enumerate(sheet.to_python(skip_empty_area=False, nrows=HEAD_ROWS), 1))
        for name, sheet in sheets.items()
    }
    filled = [name for name, head in heads.items() if any(any(cells) for _, cells in head)]
    if not filled:
        raise _empty(path)
    chosen = next((name for name in filled if holds_data(heads[name])), filled[0])
    layout = find_layout(heads[chosen], "row")
    records = list(enumerate(sheets[chosen].to_python(skip_empty_area=False), 1))[layout.start :]
    count, notes = layout.footer(records[-50:])
    if others := [repr(name) for name in filled if name != chosen]:
        notes += (f"The sheet {chosen!r} was read, and not {listed(others, last='or')}.",)
    rows = dict(layout.rows(records[: len(records) - count]))
    cells = {
        j: pd.Series([None if row[j] == "" else row[j] for row in rows.values()])
        for j in layout.positions
    }
    notes = layout.notes + notes
    return Source(
        layout.names, pd.DataFrame(cells), layout.left_out, notes, [*rows], from_text=True
    )


def _read_labelled(path: PathLike, reader: str) -> Source:
    """A Stata, SPSS or SAS file. What it declares missing is missing."""
    read = partial(getattr(_extra("pyreadstat"), reader), str(path))
    left_out = {}
    try:
        frame, about = read()
    except _DATE_OVERFLOW:
        names = read(metadataonly=True)[1].column_names
        left_out = {n: "it holds a date past the year 9999" for n in names if _overflows(read, n)}
        frame, about = read(usecols=[name for name in names if name not in left_out])
    ordinal, nominal = (
        frozenset(name for name, measure in about.variable_measure.items() if measure == kind)
        for kind in ("ordinal", "nominal")
    )
    labels = about.variable_value_labels
    return Source(
        (*frame.columns,), frame, left_out, labels=labels, ordinal=ordinal, nominal=nominal
    )


def _overflows(read: Callable[..., Any], name: str) -> bool:
    try:
        read(usecols=[name])
    except _DATE_OVERFLOW:
        return True
    return False
