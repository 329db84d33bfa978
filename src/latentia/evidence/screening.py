"""Which of very many pairs of columns are worth a test, by matrix products."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from latentia.data.table import Table
from latentia.evidence.independence.batch import Indices
from latentia.runtime.arrays import Floats
from latentia.stats.linalg import standardised

# A correlation passes from this share of what the level asks, as tests differ in their details.
_SLACK = 0.8
_CELLS_AT_ONCE = 1_000_000


def correlated_pairs(
    table: Table, many: Indices, few: Indices, level: float
) -> Iterator[tuple[Indices, Indices]]:
    """The pairs, one of `many` columns and one of `few`, that a test at `level` may find related.

    Levels count by Pearson's chi-square, so their labels do not matter.
    """
    least = _SLACK * np.tanh(-ndtri(level / 2) / np.sqrt(max(table.rows - 3, 1)))
    held, held_owners = _unit_rows(table, few)
    step = max(_CELLS_AT_ONCE // max(table.rows, len(held)), 1)
    for first in range(0, len(many) if len(few) else 0, step):
        rows, owners = _unit_rows(table, some := many[first : first + step])
        squares = _summed(_summed(np.square(rows @ held.T), owners).T, held_owners).T
        u, v = np.nonzero(squares > least**2)
        yield some[u], few[v]


def _unit_rows(table: Table, nodes: Indices) -> tuple[NDArray[np.float32], Indices]:
    """Rows whose products are correlations, and the position in `nodes` that owns each.

    A gap stands at its column's mean.
    """
    counts = np.array([len(table.levels[node]) for node in nodes.tolist()], np.intp)
    columns = table.values[:, nodes]
    rows = standardised(columns).T
    owners = np.repeat(np.arange(len(nodes), dtype=np.int32), np.maximum(counts, 1))
    if counts.any():
        rows, discrete = rows[owners], counts[owners] > 0
        codes = np.arange(len(owners)) - np.searchsorted(owners, owners)
        rows[discrete] = _pearson_residuals(columns.T[owners[discrete]], codes[discrete, None])
    rows[np.isnan(rows)] = 0
    return rows.astype(np.float32) / np.float32(table.rows**0.5), owners


def _pearson_residuals(columns: Floats, codes: NDArray[np.intp]) -> Floats:
    marks, filled = columns == codes, ~np.isnan(columns)
    shares = marks.sum(axis=1, keepdims=True) / filled.sum(axis=1, keepdims=True)
    return (marks - shares) * filled / np.sqrt(np.where(shares > 0, shares, 1))


def _summed(rows: NDArray[np.float32], owners: Indices) -> NDArray[np.float32]:
    firsts = np.flatnonzero(np.diff(owners, prepend=-1))
    return rows if len(firsts) == len(rows) else np.add.reduceat(rows, firsts)
