"""The correlation matrix that Gaussian and mixed tests and scores share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import iadd
from typing import Any

import numpy as np
from numpy.typing import NDArray

from latentia.data.covariance import Covariance
from latentia.data.moments.banded import banded
from latentia.data.moments.coarse import behind_steps, inflation
from latentia.data.moments.encoding import curved_blocks, encode, packed
from latentia.data.table import Table
from latentia.runtime.arrays import Floats
from latentia.stats.levels import MAX_DENSE_LEVELS, sparse_indicators
from latentia.stats.linalg import standardised, whitener

# Taking the means out afterwards may cost this factor in the accuracy of a sum of squares.
MAX_CANCELLATION = 100
# The fewest rows for which Bartlett's correction leaves a correlation a variance.
MIN_WORTH = 4.0
MAX_COLUMNS_HELD = 500
_FLAG_ROWS = 4096


@dataclass(frozen=True, eq=False)
class Moments:
    """Variable v owns the rows and columns `starts[v]:starts[v + 1]` of `correlation`.

    With gaps, the matrix comes from EM, `rows` is a cautious count of the rows behind an entry,
    and `filled` holds each variable's filled rows as a bit set.

    Weighted or dependent rows tell more of some pairs than of others. `pair_rows` has what they
    are worth for each two variables, and `rows` is the least of those.
    """

    correlation: Floats
    starts: NDArray[np.int32]
    rows: int
    filled: NDArray[np.uint64] | None = None
    pair_rows: NDArray[np.float32] | None = None

    @property
    def most_rows(self) -> float:
        """The scale of a likelihood. A score makes up for it in the price of each edge."""
        return self.rows if self.pair_rows is None else float(self.pair_rows.max())

    def select(self, variables: Sequence[int] | NDArray[np.intp]) -> "Moments":
        chosen = np.asarray(variables, np.intp)
        widths = np.diff(self.starts)[chosen]
        starts = np.concatenate([[0], np.cumsum(widths)]).astype(np.int32)
        columns = np.repeat(self.starts[chosen] - starts[:-1], widths) + np.arange(starts[-1])
        return Moments(
            self.correlation.take(columns, axis=0).take(columns, axis=1),
            starts,
            self.rows,
            None if self.filled is None else self.filled[chosen],
            None if self.pair_rows is None else self.pair_rows[np.ix_(chosen, chosen)],
        )

    def associations(self) -> Floats:
        """For each pair of variables, the sum of their squared canonical correlations.

        It does not depend on units or on how levels are labelled.
        """
        squares, firsts = np.square(whitened(self.correlation, self.starts)), self.starts[:-1]
        if len(squares) == len(firsts):
            return squares
        return np.add.reduceat(np.add.reduceat(squares, firsts), firsts, axis=1)


def whitened(correlation: Floats, starts: NDArray[np.integer]) -> Floats:
    """The correlations once each variable's columns are uncorrelated; no copy if each has one."""
    several = np.flatnonzero(np.diff(starts) > 1)
    white = correlation.copy() if len(several) else correlation
    for block in (slice(starts[v], starts[v + 1]) for v in several):
        axes = whitener(correlation[block, block])
        axes = np.pad(axes, [(0, 0), (len(axes) - axes.shape[1], 0)])
        white[block] = axes.T @ white[block]
        white[:, block] = white[:, block] @ axes
    return white


def moments_of(source: Table | Covariance, curved: bool = False) -> Moments:
    """The moments of a Covariance, or of a table's design: see `encode`."""
    if isinstance(source, Covariance):
        starts = np.arange(len(source.names) + 1, dtype=np.int32)
        return Moments(source.correlation(), starts, source.rows)
    if source.structure.bears_on_moments:
        return _of_structured_rows(source, curved)
    moments = _of_plain_rows(source, curved)
    return of_responses(moments, source) if source.coarse.intersection(source.names) else moments


def of_responses(moments: Moments, table: Table) -> Moments:
    """`moments` with the responses behind the table's coarse columns in their place."""
    coarse = [v for v, name in enumerate(table.names) if name in table.coarse]
    at = moments.starts[coarse].astype(np.intp)
    correlation, errors = behind_steps(moments.correlation, at, table.values.T[coarse])
    noise = np.maximum.reduceat(inflation(correlation, errors), moments.starts[:-1])
    pair_rows = np.maximum(moments.rows / np.outer(noise, noise), MIN_WORTH).astype(np.float32)
    np.fill_diagonal(pair_rows, moments.rows)
    return replace(moments, correlation=correlation, pair_rows=pair_rows)


def _of_plain_rows(source: Table, curved: bool) -> Moments:
    if source.missing.any():
        return _around_gaps(source, curved)
    if max(map(len, source.levels)) > MAX_DENSE_LEVELS:
        return _with_sparse_indicators(source, curved)
    if curved:
        return _of_curves(source)
    design = encode(source)
    return Moments(_to_correlation(_scatter(design.matrix)), design.starts, source.rows)


def _around_gaps(source: Table, curved: bool) -> Moments:
    from latentia.data.moments.em import em_covariance

    design, shares = encode(source, curved), 1 - source.missing / source.rows
    return Moments(
        _to_correlation(em_covariance(design.matrix)),
        design.starts,
        int(source.rows * shares.min() * shares.mean()),
        packed(~np.isnan(source.values.T)),
    )


def _of_curves(table: Table) -> Moments:
    scatter = sums = np.zeros(1)
    for block in curved_blocks(table):
        scatter, sums = scatter + block.matrix.T @ block.matrix, sums + block.matrix.sum(axis=0)
    scatter -= np.outer(sums, sums) / table.rows
    return Moments(_to_correlation(scatter), block.starts, table.rows)


def _of_structured_rows(table: Table, curved: bool) -> Moments:
    found = banded(table, curved)
    correlation = found.parts.T @ found.parts
    np.fill_diagonal(correlation, 1.0)
    readings = [found.parts]
    # A column may be more alike within groups, or over time, once the others are held fixed.
    if len(correlation) <= min(table.rows / 2, MAX_COLUMNS_HELD):
        readings.append(found.parts @ np.linalg.inv(correlation + 1e-6 * np.eye(len(correlation))))
    loads = (
        (found.shares(each) / np.sqrt(found.dimensions)).astype(np.float32) for each in readings
    )
    variances = reduce(np.maximum, (load @ load.T for load in loads))
    shares = 1 - table.missing / table.rows
    most = found.dimensions.sum()
    pair_rows = np.maximum(
        shares.min() * shares.mean() / np.maximum(variances, 1 / most), MIN_WORTH
    )
    np.fill_diagonal(pair_rows, pair_rows.max())
    filled = packed(~np.isnan(table.values.T)) if table.missing.any() else None
    pair_rows = pair_rows.astype(np.float32, copy=False)
    return Moments(correlation, found.starts, int(pair_rows.min()), filled, pair_rows)


def _with_sparse_indicators(table: Table, curved: bool) -> Moments:
    """Memory and time follow the rows, not the rows times the levels."""
    from scipy import sparse

    blocks = [
        sparse_indicators(column)[:, 1:]
        if len(levels) > MAX_DENSE_LEVELS
        else sparse.csr_array(standardised(encode(table.select([name]), curved).matrix))
        for name, column, levels in zip(table.names, table.values.T, table.levels, strict=True)
    ]
    design = sparse.hstack(blocks, format="csr")
    sums = design.sum(axis=0)
    scatter = (design.T @ design).toarray() - np.outer(sums, sums) / table.rows
    starts = np.cumsum([0, *(block.shape[1] for block in blocks)], dtype=np.int32)
    return Moments(_to_correlation(scatter), starts, table.rows)


def _scatter_around_zero(matrix: Floats) -> Floats | None:
    """The scatter without a centred copy, where the means are too small to cost accuracy."""
    if matrix.dtype != np.float64:
        return None
    mean = np.ones(len(matrix)) @ matrix / len(matrix)
    shift = len(matrix) ** 0.5 * mean
    # The first rows put a floor under each sum of squares.
    if not (shift**2 < MAX_CANCELLATION * np.square(matrix[:32] - mean).sum(axis=0)).all():
        return None
    scatter = matrix.T @ matrix
    scatter -= np.outer(shift, shift)
    return scatter


def _scatter_of_flags(flags: NDArray[np.bool_]) -> Floats:
    """Counts within a block are exact in single precision, which is twice as fast."""
    together = np.zeros((flags.shape[1],) * 2)
    for first in range(0, len(flags), _FLAG_ROWS):
        block = flags[first : first + _FLAG_ROWS].astype(np.float32)
        together += block.T @ block
    return together - np.outer(together.diagonal(), together.diagonal()) / len(flags)


def _scatter(matrix: NDArray[Any]) -> Floats:
    if matrix.dtype == np.bool_:
        return _scatter_of_flags(matrix)
    with np.errstate(over="ignore", invalid="ignore"):
        if (scatter := _scatter_around_zero(matrix)) is None:
            # Blocks of rows stay in the cache, and spare a long table a second copy of itself.
            mean, step = matrix.mean(axis=0), max(1024, 2 * matrix.shape[1])
            blocks = (matrix[first : first + step] - mean for first in range(0, len(matrix), step))
            scatter = reduce(iadd, (block.T @ block for block in blocks))
    if not ((scatter.diagonal() > 1e-200) & (scatter.diagonal() < 1e200)).all():
        centred = standardised(matrix)
        scatter = centred.T @ centred
    return scatter


def _to_correlation(covariance: Floats) -> Floats:
    spread = np.sqrt(covariance.diagonal())
    scale = 1 / np.where(spread > 0, spread, np.inf)
    covariance *= scale
    covariance *= scale[:, None]
    np.fill_diagonal(covariance, 1.0)
    return covariance
