"""Files too long to load, a block of rows at a time."""

import codecs
import io
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from latentia.data.io.delimited import sniff, split_lines
from latentia.data.io.files import (
    PARQUET,
    is_text,
    open_bytes,
    open_parquet,
    parquet_header,
    reading,
    text_lines,
)
from latentia.data.source import Source
from latentia.runtime.decoding import decode
from latentia.runtime.errors import LimitError
from latentia.runtime.extras import require
from latentia.runtime.files import PathLike

BLOCK_BYTES = 4 * 2**20
BLOCK_CELLS = 2**19
MAX_LINE_BYTES = 64 * 2**20


class Blocks(Protocol):
    """A file of which only the header has been read."""

    # A source with all the file's names and notes, and no cells.
    header: Source
    # The number of rows, where the file tells it.
    rows: int | None

    def read(self, at: list[int]) -> Iterator[Source]:
        """The columns at these positions, block by block."""


def open_blocks(path: PathLike, *, text_over: int = 0) -> Blocks | None:
    """The blocks of a Parquet file, or of a text file of over `text_over` bytes; else None."""
    with reading(path):
        if Path(path).suffix.lower() in PARQUET:
            return ParquetBlocks(path)
        if is_text(path) and text_bytes(path) > text_over and _has_plain_lines(path):
            return TextBlocks(path)
    return None


def text_bytes(path: PathLike) -> int:
    """The size of a text file; for a gzipped one, a guess at its size when unpacked."""
    return Path(path).stat().st_size * (3 if Path(path).suffix.lower() == ".gz" else 1)


def _has_plain_lines(path: PathLike) -> bool:
    """False for UTF-16, which cannot be cut at line feeds, and for a covariance file."""
    with open_bytes(path) as file:
        first = file.readline(64).strip()
    is_utf16 = first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return not (is_utf16 or first.isdigit() or first == b"/covariance")


class ParquetBlocks:
    def __init__(self, path: PathLike) -> None:
        self._dataset = open_parquet(path)
        self.rows: int | None = self._dataset.count_rows()
        self.header = parquet_header(self._dataset)

    def read(self, at: list[int]) -> Iterator[Source]:
        from pyarrow.dataset import get_partition_keys
        from pyarrow.parquet import ParquetFile

        names, done = [self.header.names[i] for i in at], 0
        for fragment in self._dataset.get_fragments():
            # A partitioned folder keeps some columns in the names of its sub-folders.
            keys = get_partition_keys(fragment.partition_expression)
            stored = [name for name in names if name in fragment.physical_schema.names]
            # Buffered and without read-ahead, so that memory does not follow the row groups.
            with ParquetFile(fragment.path, buffer_size=2**16, pre_buffer=False) as file:
                rows = max(1024, BLOCK_CELLS // len(names))
                for batch in file.iter_batches(rows, columns=stored, use_threads=False):
                    cells = batch.to_pandas(
                        ignore_metadata=True, use_threads=False, date_as_object=False
                    )
                    cells = cells.assign(**keys).reindex(columns=names)
                    yield Source(tuple(names), cells, places=range(done + 1, done + len(cells) + 1))
                    done += len(cells)


class TextBlocks:
    rows: int | None = None

    def __init__(self, path: PathLike) -> None:
        self._path = path
        lines, notes = text_lines(next(self._chunks(), b""), path)
        self._written = sniff(lines)
        layout = self._written.layout
        self.header = Source(layout.names, None, layout.left_out, (*notes, *layout.notes))

    def read(self, at: list[int]) -> Iterator[Source]:
        names, line = tuple(self.header.names[i] for i in at), 1
        chunks = self._chunks()
        chunk = next(chunks, None)
        while chunk is not None:
            following = next(chunks, None)
            count = chunk.count(b"\n") or chunk.count(b"\r")
            # The first block has the header, and the last may have totals.
            inner = line > 1 and following is not None
            cells = self._plain_numbers(chunk, at) if inner else None
            if cells is not None and len(cells) == count:
                yield Source(names, cells, places=range(line, line + count), place_word="line")
            else:
                skip = self._written.layout.start if line == 1 else 0
                lines = split_lines(decode(chunk, self._path).text)[skip:]
                block = self._written.read(lines, line + skip, ends_file=following is None)
                yield replace(block, names=names, cells=block.cells.iloc[:, at])
            line, chunk = line + count, following

    def _chunks(self) -> Iterator[bytes]:
        """The file in pieces that end with a line, outside quotes."""
        with open_bytes(self._path) as file:
            while chunk := file.read(BLOCK_BYTES):
                pieces, quotes = [chunk], chunk.count(b'"')
                # A lone quote, as in 5'11", is given up on after a few lines.
                while len(pieces) == 1 or (quotes % 2 and len(pieces) < 100):
                    pieces.append(file.readline(MAX_LINE_BYTES))
                    quotes += pieces[-1].count(b'"')
                    if len(pieces[-1]) == MAX_LINE_BYTES:
                        raise LimitError(
                            f"{self._path} has a line of over {MAX_LINE_BYTES // 2**20} MB. Save "
                            "it as Parquet, or as CSV with a line feed after each row."
                        )
                yield b"".join(pieces)

    def _plain_numbers(self, chunk: bytes, at: list[int]) -> Any:
        """The columns at `at` if they hold just numbers and gaps: Arrow reads those far faster."""
        arrow = require("pyarrow", extra="files", purpose="Streaming a long file")
        from pyarrow import csv

        written = self._written
        fields = [str(j) for j in range(written.layout.positions[-1] + 1)]
        wanted = [fields[written.layout.positions[i]] for i in at]
        if written.decimal is None:
            return None
        try:
            table = csv.read_csv(
                io.BytesIO(chunk),
                csv.ReadOptions(column_names=fields, use_threads=False, block_size=len(chunk) + 1),
                csv.ParseOptions(delimiter=written.separator),
                csv.ConvertOptions(
                    include_columns=wanted,
                    column_types=dict.fromkeys(wanted, arrow.float64()),
                    null_values=["", "NA", "*"],
                    decimal_point=written.decimal,
                ),
            )
        except arrow.ArrowInvalid:
            return None
        return np.array([column.to_numpy() for column in table.columns]).T
