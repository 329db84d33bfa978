"""The columns of weighted, grouped or serial rows, as parts that fall into bands.

What time explains is taken out. Series are then filtered, all alike, which keeps the linear
relations within a period and makes the rows nearly independent. Groups are pooled, so a relation
here mixes that within groups with that between them.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from latentia.data.moments.encoding import encode
from latentia.data.structure import RowStructure
from latentia.data.table import Table
from latentia.runtime.arrays import Flags, Floats, Positions
from latentia.runtime.memory import require_memory
from latentia.stats.bands import Bands, by_octave
from latentia.stats.levels import level_sums
from latentia.stats.linalg import RANK_TOLERANCE, rows_with_scatter, standardised
from latentia.stats.sampling import Sampling

# A filter is applied, and then applied again, while two columns have this much autocorrelation.
FILTERED_ABOVE = (0.2, 0.5)
# With fewer rows a column, a gap gets its column's mean.
ROWS_PER_COLUMN_FOR_EM = 5
# A block of rows that stays in the cache.
BLOCK_CELLS = 200_000


@dataclass(frozen=True, eq=False)
class Banded:
    """`parts` has columns of length 1, or 0, and its rows `edges[k]:edges[k + 1]` are band k.

    Variable v owns the columns `starts[v]:starts[v + 1]`.
    """

    parts: Floats
    edges: Positions
    dimensions: Floats
    starts: NDArray[np.int32]

    def shares(self, columns: Floats) -> Floats:
        """Each band's share of each variable's variance, from columns that stand for `parts`."""
        squares = np.add.reduceat(np.square(columns), self.edges[:-1])
        squares = np.add.reduceat(squares, self.starts[:-1], axis=1).T
        return squares / (squares.sum(axis=1, keepdims=True) + 1e-300)


def banded(table: Table, curved: bool = False) -> Banded:
    width = sum(max(len(levels), 1) for levels in table.levels)
    require_memory(32.0 * table.rows * width, "Testing these rows", "Use fewer columns or levels.")
    design = encode(table, curved)
    structure = table.structure
    simple = structure.weights is None and structure.times is None and not table.missing.any()
    if simple and structure.groups is not None and design.matrix.shape[1] < table.rows / 4:
        parts, of_part, dimensions = _summed_parts(design.matrix, structure.groups)
    else:
        parts, of_part, dimensions = _parts(table, standardised(design.matrix))
    lengths = np.sqrt(np.einsum("ij,ij->j", parts, parts))
    parts = parts[np.argsort(of_part, kind="stable")]
    parts /= np.where(lengths > RANK_TOLERANCE * table.rows**0.5, lengths, np.inf)
    return Banded(parts, np.append(0, np.bincount(of_part).cumsum()), dimensions, design.starts)


def _parts(table: Table, values: Floats) -> tuple[Floats, Positions, Floats]:
    """The parts, the band of each, and the bands' dimensions."""
    values, sampling = _without_time(table, values), table.structure
    if sampling.serial and sampling.unit_count == table.rows:
        values, sampling = _filtered(values, sampling)
    bands = Bands.of(sampling, len(values))
    values, doubts = _completed(values, bands)
    parts, of_part = bands.parts(sampling.centred(values)), bands.of_part
    if doubts:
        of_part = np.concatenate([of_part, *(np.full(len(root), k) for k, root in doubts)])
        parts = np.concatenate([parts, *(root for _, root in doubts)])
    return parts, of_part, bands.dimensions


def _summed_parts(matrix: Floats, groups: Positions) -> tuple[Floats, Positions, Floats]:
    """The same in one pass, where a root of the scatter within groups can stand for its rows."""
    sizes = np.bincount(groups).astype(np.float64)
    (rows, columns), step = matrix.shape, max(BLOCK_CELLS // matrix.shape[1], len(sizes))
    first = np.asarray(matrix[0], np.float64)
    mean = first + np.mean(matrix[:: max(rows // 1000, 1)] - first, axis=0)
    span = np.abs(matrix[:: max(rows // 1000, 1)] - mean).max(axis=0)
    span = np.where(span > 0, span, np.maximum(np.abs(mean), 1))
    total, sums = np.zeros((columns, columns)), np.zeros((len(sizes), columns))
    for start in range(0, rows, step):
        block = np.subtract(matrix[start : start + step], mean, order="C")
        block /= span
        total += block.T @ block
        sums += level_sums(groups[start : start + step], block, len(sizes))
    within = total - (sums.T / sizes) @ sums
    between = (sums / sizes[:, None] - sums.sum(axis=0) / rows) * np.sqrt(sizes)[:, None]
    of_part, dimensions = by_octave(sizes, sizes)
    if len(sizes) == rows:
        return between, of_part, dimensions
    of_part = np.append(of_part, np.full(columns, len(dimensions)))
    return (
        np.vstack([between, rows_with_scatter(within)]),
        of_part,
        np.append(dimensions, rows - len(sizes)),
    )


def fixed_by_time(table: Table) -> list[str]:
    """The columns that have nothing left to vary once time is held fixed."""
    if table.structure.times is None:
        return []
    design = encode(table)
    left = np.nan_to_num(_without_time(table, standardised(design.matrix)))
    flat = ~np.logical_or.reduceat(left.any(axis=0), design.starts[:-1])
    return [name for name, is_flat in zip(table.names, flat, strict=True) if is_flat]


def _without_time(table: Table, values: Floats) -> Floats:
    """A column of times that is itself among the columns is held fixed by the tests instead."""
    structure = table.structure
    if structure.times is None or structure.columns["time"] in table.names:
        return values
    filled = ~np.isnan(values)
    if structure.has_shared_periods:
        left = values - _means(structure.periods, values, structure.weights)[structure.periods]
    else:
        left = values - _trend(structure, np.nan_to_num(values), filled)
    return left * (np.nansum(np.square(left), axis=0) > RANK_TOLERANCE * filled.sum(axis=0))


def _trend(structure: RowStructure, values: Floats, filled: Flags) -> Floats:
    assert structure.times is not None
    terms = np.vander(standardised(structure.times), 2 if structure.serial else 4)
    weighted = terms * structure.shares(len(terms))[:, None]
    products = (terms[:, :, None] * weighted[:, None, :]).reshape(len(terms), -1)
    grams = (filled.T @ products).reshape(-1, terms.shape[1], terms.shape[1])
    return terms @ (np.linalg.pinv(grams) @ (values.T @ weighted)[:, :, None])[:, :, 0].T


def _means(codes: Positions, values: Floats, weights: Floats | None) -> Floats:
    """Of each level's filled cells; NaN where it has none."""
    counts = ~np.isnan(values) * (1.0 if weights is None else weights[:, None])
    sums, totals = (
        level_sums(codes, v, codes.max() + 1) for v in (np.nan_to_num(values) * counts, counts)
    )
    return sums / np.where(totals > 0, totals, np.nan)


def _filtered(values: Floats, structure: RowStructure) -> tuple[Floats, RowStructure]:
    """The second most persistent column sets the filter, as it takes two for a false link."""
    for least in FILTERED_ABOVE if values.shape[1] > 1 else ():
        joined = structure.previous != np.arange(len(values))
        now, before = values[joined], values[structure.previous[joined]]
        scale = np.sqrt(np.nansum(now * now, axis=0) * np.nansum(before * before, axis=0))
        slope = np.sort(np.nansum(now * before, axis=0) / (scale + 1e-300))[-2]
        if slope < least:
            break
        values, structure = now - slope * before, structure.take(joined)
    return values, structure


def _completed(values: Floats, bands: Bands) -> tuple[Floats, list[tuple[int, Floats]]]:
    """With each gap's expected value; and for each band, rows for the variance that it lacks."""
    if not np.isnan(values).any():
        return values, []
    sampling, sizes = bands.sampling, bands.dimensions
    if (groups := sampling.groups) is None:
        values, root = _expected(values, sampling)
        return values, [(k, root * (size / sizes.sum()) ** 0.5) for k, size in enumerate(sizes)]
    means = _means(groups, values, sampling.weights)
    within, root = _expected(values - means[groups], sampling)
    between, shared = _expected(means, Sampling())
    outer = sizes[: bands.of_part[: len(means)].max() + 1]
    return between[groups] + within, [
        *((k, root * (size / sizes.sum()) ** 0.5) for k, size in enumerate(sizes)),
        *(
            (k, shared * (size / outer.sum() * len(values) / len(means)) ** 0.5)
            for k, size in enumerate(outer)
        ),
    ]


def _expected(values: Floats, sampling: Sampling) -> tuple[Floats, Floats]:
    """The columns completed by EM, and a root of the scatter that their gaps then lack."""
    from latentia.data.moments.em import em_completion

    rows, columns = values.shape
    centre = _means(np.zeros(rows, np.intp), values, sampling.weights)
    roots = np.sqrt(sampling.shares(rows) * rows)[:, None]
    scaled = (values - centre) * roots
    gaps = np.isnan(scaled)
    spread = np.sqrt(np.nansum(np.square(scaled), axis=0) / np.maximum((~gaps).sum(axis=0), 1))
    varies, completed, doubt = spread > 1e-8, np.nan_to_num(scaled), np.zeros((columns, columns))
    if gaps[:, varies].any() and rows >= ROWS_PER_COLUMN_FOR_EM * varies.sum():
        own, lacking = em_completion(scaled[:, varies])
        completed[:, varies] = own * spread[varies]
        doubt[np.ix_(varies, varies)] = lacking * np.outer(spread[varies], spread[varies])
    elif columns > rows:
        return np.nan_to_num(centre) + completed / roots, np.empty((0, columns))
    return np.nan_to_num(centre) + completed / roots, rows_with_scatter(doubt)
