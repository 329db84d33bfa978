"""Orders of columns and rows that follow from the data alone.

A method that is deterministic in these orders cannot depend on how the table was arranged.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from latentia.data.moments.correlation import Moments
from latentia.data.table import Table
from latentia.runtime.arrays import Floats
from latentia.stats.ranks import quantiles

# Rounding keeps the noise of summing in another order from deciding a tie.
_DECIMALS = 9


def canonical_columns(moments: Moments, names: Sequence[str]) -> NDArray[np.intp]:
    """The variables by falling association with the others. Names break exact ties."""
    associations = moments.associations()
    totals = associations.sum(axis=1) - associations.diagonal()
    return np.lexsort((np.array(names), -totals.round(_DECIMALS)))


def canonical_rows(table: Table) -> NDArray[np.intp]:
    """An order of the rows that ignores their present order, and the columns' order and units.

    It looks random: neighbours in it are no more alike than other rows, unless they are equal.
    """
    keys = np.zeros(table.rows, np.uint64)
    plain_keys = np.zeros(table.rows, np.uint64)
    for column, levels, name in zip(table.values.T, table.levels, table.names, strict=True):
        keys += _scrambled(_signature(column, len(levels)))
        plain_keys += _scrambled(column * (1 + sum(map(ord, name))))
    structure = table.structure
    for at, values in enumerate((structure.times, structure.weights), 1):
        if values is not None:
            # Dividing weights by their mean leaves noise in the last bits, which must not count.
            keys += _scrambled(quantiles(values.round(9) if at == 2 else values) + at)
    # Rows that differ only by equally frequent levels are told apart by their company.
    keys = _scrambled(keys)
    for _ in range(2 if any(table.levels) else 0):
        keys = _refined(keys, table)
    for codes in (structure.groups, structure.strata):
        if codes is not None:
            keys = _scrambled(keys + _company(keys, codes))
    if structure.groups is None:
        return np.lexsort((plain_keys, keys))
    # Groups that are alike in every row are still kept apart.
    return np.lexsort((structure.groups, plain_keys, keys))


def _signature(column: Floats, levels: int) -> Floats:
    """What a cell is, in terms that survive relabelling, rescaling and negating its column."""
    filled = ~np.isnan(column)
    if levels:
        codes = np.where(filled, column, levels).astype(np.intp)
        return np.where(filled, np.bincount(codes)[codes], -1.0)
    twice_rank = np.rint(quantiles(column) * (2 * filled.sum() + 2))
    return np.where(filled, np.abs(twice_rank - filled.sum() - 1), -1.0)


def _refined(keys: NDArray[np.uint64], table: Table) -> NDArray[np.uint64]:
    refined = keys.copy()
    for column, levels in zip(table.values.T, table.levels, strict=True):
        if levels:
            refined += _company(keys, np.nan_to_num(column, nan=len(levels)).astype(np.intp))
    return _scrambled(refined)


def _company(keys: NDArray[np.uint64], codes: NDArray[np.intp]) -> NDArray[np.uint64]:
    """For each row, a key of all the rows that have its code."""
    company = np.zeros(codes.max(initial=0) + 1, np.uint64)
    np.add.at(company, codes, keys)
    return _scrambled(company)[codes]


def _scrambled(values: NDArray[np.float64] | NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The SplitMix64 finaliser of each value's bits."""
    bits = np.ascontiguousarray(values).view(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
