"""Columns on which a search would mislead, found before the first test."""

import numpy as np

from latentia.data.inference import exclusion
from latentia.data.numbers import MAX_ORDINAL_LEVELS, spread_rows
from latentia.data.relations import audit_relations
from latentia.data.table import Table
from latentia.runtime.errors import InputError
from latentia.runtime.wording import counted, listed

__all__ = ["MIN_ROWS", "audit_columns", "audit_relations"]

# With fewer rows hardly any dependence can show, and an empty graph would pass for a finding.
MIN_ROWS = 10
MIN_ROWS_PER_LEVEL = 5
# Values this close, relative to their size, differ only by the rounding of arithmetic.
_ROUNDING = 8 * np.finfo(np.float64).eps


def audit_columns(table: Table) -> None:
    """Refuse too few rows, and columns that are blank, constant, disjoint or too sparse to test."""
    if table.rows < MIN_ROWS:
        raise InputError(
            f"The table has {counted(table.rows, 'row')}, but testing needs at least {MIN_ROWS}. "
            "Add more cases."
        )
    _check_each(table)
    _check_overlap(table)
    _check_levels(table)


def _check_each(table: Table) -> None:
    faults = {}
    filled = table.rows - table.missing
    for j in np.flatnonzero(filled < MIN_ROWS).tolist():
        faults[j] = (
            f"is filled in only {counted(filled[j], 'row')} of the {MIN_ROWS} needed"
            if filled[j]
            else "is blank in every row"
        )
    for j in np.flatnonzero(~_varies(spread_rows(table.values))).tolist():
        if j not in faults and not _varies(table.values[:, j]):
            faults[j] = "is constant"
    for j, levels in enumerate(table.levels):
        if levels and isinstance(levels[0], float) and not _varies(table.numbers(table.names[j])):
            faults.setdefault(j, "is constant")
    if faults:
        names = [table.names[j] for j in sorted(faults)]
        said = listed((f"{table.names[j]!r} {faults[j]}" for j in sorted(faults)), most=30)
        raise InputError(
            f"Column {said}, so nothing can be learned about {'them' if names[1:] else 'it'}. "
            f"Go on with {exclusion(names)}."
        )


def _varies(values: np.ndarray) -> np.ndarray:
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    return high - low > _ROUNDING * np.abs(high)


def _check_overlap(table: Table) -> None:
    missing = table.missing
    # Two columns share at least the rows that their gaps together cannot cover.
    gapped = np.flatnonzero(missing + missing.max() > table.rows - MIN_ROWS)
    if len(gapped) < 2:
        return
    filled = (~np.isnan(table.values[:, gapped])).astype(np.float32)
    for i in np.argsort(-missing[gapped], kind="stable"):
        if 2 * missing[gapped[i]] <= table.rows - MIN_ROWS:
            return
        shared = filled[:, i] @ filled
        if shared.min() < MIN_ROWS:
            first, second = (table.names[gapped[k]] for k in (i, shared.argmin()))
            count = int(shared.min())
            together = f"together in only {counted(count, 'row')}" if count else "in no common row"
            raise InputError(
                f"Columns {first!r} and {second!r} are filled {together}, and testing them needs "
                f"at least {MIN_ROWS}. Leave one out, as with {exclusion([first])}."
            )


def _check_levels(table: Table) -> None:
    """A column of many levels needs rows for each, and for each cell of its widest cross table."""
    if max(map(len, table.levels)) <= MAX_ORDINAL_LEVELS:
        return
    used = {}
    for j, kind in enumerate(table.types):
        if kind != "continuous":
            used[j] = len(np.unique(table.values[:, j])) - bool(table.missing[j])
    widest = sorted(used, key=used.__getitem__)[-2:]
    sparse = {}
    for j, count in used.items():
        partner = max((used[k] for k in widest if k != j), default=1)
        needed = max(MIN_ROWS_PER_LEVEL * count, (count - 1) * (partner - 1))
        if count > MAX_ORDINAL_LEVELS and table.rows - table.missing[j] < needed:
            sparse[table.names[j]] = f"{table.names[j]!r} ({count:,} levels)"
    if sparse:
        raise InputError(
            f"With {counted(table.rows, 'row')}, the levels of {listed(sparse.values())} are too "
            "sparse to test. Merge levels, declare a column continuous in `types` if it measures "
            f"an amount, or go on with {exclusion(list(sparse))}."
        )
