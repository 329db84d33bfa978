"""Columns as the numbers that moment-based methods work on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from latentia.data.table import Table
from latentia.runtime.arrays import Floats
from latentia.stats.coding import Standardised
from latentia.stats.levels import indicators
from latentia.stats.ranks import normal_scores, quantile_polynomials, quantiles, rank_polynomials

_BLOCK_ROWS = 8192


@dataclass(frozen=True)
class Encoding:
    """Variable v owns the columns `starts[v]:starts[v + 1]` of `matrix`; NaN marks its gaps."""

    matrix: NDArray[Any]
    starts: NDArray[np.int32]


def encode(table: Table, curved: bool = False) -> Encoding:
    """A column for each continuous variable, and indicators for all but one level of the others.

    If `curved`, each continuous column is followed by polynomials of its ranks.
    """
    if not curved and not any(table.levels):
        return Encoding(table.values, np.arange(len(table.names) + 1, dtype=np.int32))
    columns = np.ascontiguousarray(table.values.T)
    blocks = [
        _indicators(column, len(levels)) if levels else _curve(column) if curved else column[None]
        for column, levels in zip(columns, table.levels, strict=True)
    ]
    starts = np.cumsum([0, *map(len, blocks)], dtype=np.int32)
    # Indicators alone stay one byte a cell.
    matrix = np.concatenate(blocks, dtype=np.float64 if table.missing.any() else None)
    for v in np.flatnonzero(table.missing):
        matrix[starts[v] : starts[v + 1], np.isnan(columns[v])] = np.nan
    return Encoding(matrix.T, starts)


def curved_blocks(table: Table) -> Iterator[Encoding]:
    """The curved design of a table without gaps, a few rows at a time and with numbers
    standardised. Whole, it would be five times the table."""

    def coder(column: Floats, levels: int) -> Callable[[slice], NDArray[Any]]:
        if levels:
            flags = _indicators(column, levels)
            return lambda rows: flags[:, rows]
        line, shares = Standardised(column), quantiles(column)
        return lambda rows: np.vstack([line[rows].T, quantile_polynomials(shares[rows]).T])

    coders = list(map(coder, table.values.T, map(len, table.levels)))
    for first in range(0, table.rows, _BLOCK_ROWS):
        blocks = [code(slice(first, first + _BLOCK_ROWS)) for code in coders]
        starts = np.cumsum([0, *map(len, blocks)], dtype=np.int32)
        yield Encoding(np.concatenate(blocks, dtype=np.float64).T, starts)


def _indicators(column: Floats, levels: int) -> NDArray[np.bool_]:
    block = indicators(column, range(levels))
    block = block[block.any(axis=1)]
    return block[1:] if len(block) > 1 else np.zeros((1, len(column)), bool)


def _curve(column: Floats) -> Floats:
    return np.vstack([column, rank_polynomials(column).T])


def with_normal_scores(table: Table) -> Table:
    """The table with each continuous column replaced by its normal scores. A factor stays."""
    values = np.array(table.values, order="F")
    for v, levels in enumerate(table.levels):
        if not levels and table.names[v] not in table.errors:
            values[:, v] = normal_scores(values[:, v])
    return replace(table, values=values)


def as_continuous(table: Table) -> Table:
    """The table with each discrete column read as its numbers."""
    if not any(table.levels):
        return table
    return replace(
        table,
        types=tuple("continuous" for _ in table.names),
        levels=((),) * len(table.names),
        values=np.stack([table.numbers(name) for name in table.names]).T,
    )


def packed(flags: NDArray[np.bool_]) -> NDArray[np.uint64]:
    """Each row of flags as a bit set."""
    words = np.zeros((len(flags), -(-flags.shape[1] // 64)), np.uint64)
    octets = np.packbits(flags, axis=1)
    words.view(np.uint8)[:, : octets.shape[1]] = octets
    return words
