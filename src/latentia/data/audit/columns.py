"""Columns on which a search would mislead, found before the first test."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from latentia.data.schema.infer import ColumnProblems, exclusion
from latentia.data.schema.numeric_columns import MAX_ORDINAL_LEVELS, spread_rows
from latentia.data.table import Table
from latentia.runtime.errors import InputError
from latentia.runtime.wording import counted, listed

# With fewer rows hardly any dependence can show, and an empty graph would pass for a finding.
MIN_ROWS = 10
MIN_ROWS_PER_LEVEL = 5
# Values this close, relative to their size, differ only by the rounding of arithmetic.
_ROUNDING = 8 * np.finfo(np.float64).eps


def audit_columns(
    table: Table, needed: Collection[str] = (), earlier: Sequence[str] = ()
) -> list[str]:
    """The constant columns, which can be set aside unless they are `needed`.

    Too few rows are refused, and so are columns that are blank, disjoint or too sparse to test. One
    message gives all these problems, after the `earlier` ones.
    """
    if table.rows < MIN_ROWS:
        raise InputError(
            f"The table has {counted(table.rows, 'row')}, but testing needs at least {MIN_ROWS}. "
            "Add more cases."
        )
    faults = _scarce(table)
    constant = [name for name in _constant(table) if name not in faults]
    unusable = [*faults, *constant]
    problems = list(earlier)
    if faults:
        said = listed((f"{name!r} {fault}" for name, fault in faults.items()), most=30)
        problems.append(f"Column {said}. Go on with {exclusion([*faults])}.")
    if stuck := [n for n in constant if n in needed or len(unusable) == len(table.names)]:
        said = listed((f"{name!r} is constant" for name in stuck), most=30)
        problems.append(f"Column {said}, so there is nothing to compare. Add cases that differ.")
    if len(unusable) < len(table.names):
        rest = table.select(n for n in table.names if n not in unusable) if unusable else table
        problems += [*_disjoint(rest), *_sparse_levels(rest)]
    if problems:
        raise ColumnProblems(problems)
    return constant


def _scarce(table: Table) -> dict[str, str]:
    filled = table.rows - table.missing
    return {
        table.names[j]: f"is filled in only {counted(filled[j], 'row')} of the {MIN_ROWS} needed"
        if filled[j]
        else "is blank in every row"
        for j in np.flatnonzero(filled < MIN_ROWS).tolist()
    }


def _constant(table: Table) -> Iterator[str]:
    suspect = ~_varies(spread_rows(table.values))
    suspect |= [bool(levels) and isinstance(levels[0], float) for levels in table.levels]
    names = (table.names[j] for j in np.flatnonzero(suspect))
    return (name for name in names if not _varies(table.numbers(name)))


def _varies(values: np.ndarray) -> np.ndarray:
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    return high - low > _ROUNDING * np.abs(high)


def _disjoint(table: Table) -> Iterator[str]:
    """Pairs with too few common rows. Leaving out the emptier column of each is a way on."""
    missing = table.missing
    # Two columns share at least the rows that their gaps together cannot cover.
    gapped = np.flatnonzero(missing + missing.max() > table.rows - MIN_ROWS)
    filled = (~np.isnan(table.values[:, gapped])).astype(np.float32)
    emptier: list[int] = []
    said = []
    for i in np.argsort(-missing[gapped], kind="stable").tolist():
        if 2 * missing[gapped[i]] <= table.rows - MIN_ROWS:
            break
        shared = filled[:, i] @ filled
        shared[emptier] = np.inf
        if (count := shared.min()) < MIN_ROWS:
            first, second = (table.names[gapped[k]] for k in (i, shared.argmin()))
            together = (
                f"together in only {counted(int(count), 'row')}" if count else "in no common row"
            )
            said.append(f"{first!r} and {second!r} are filled {together}")
            emptier.append(i)
    if said:
        yield (
            f"Columns {'; '.join(said[:12])}, and testing a pair needs at least {MIN_ROWS}. Leave "
            f"one of each out, as with {exclusion([table.names[j] for j in gapped[emptier]])}."
        )


def _sparse_levels(table: Table) -> Iterator[str]:
    """A column of many levels needs rows for each, and for each cell of its widest cross table."""
    if max(map(len, table.levels)) <= MAX_ORDINAL_LEVELS:
        return
    used = {}
    for j, kind in enumerate(table.types):
        if kind != "continuous" and table.names[j] != table.structure.columns.get("group"):
            used[j] = len(np.unique(table.values[:, j])) - bool(table.missing[j])
    widest = sorted(used, key=used.__getitem__)[-2:]
    sparse = {}
    for j, count in used.items():
        partner = max((used[k] for k in widest if k != j), default=1)
        needed = max(MIN_ROWS_PER_LEVEL * count, (count - 1) * (partner - 1))
        if count > MAX_ORDINAL_LEVELS and table.rows - table.missing[j] < needed:
            sparse[table.names[j]] = f"{table.names[j]!r} ({count:,} levels)"
    if sparse:
        yield (
            f"With {counted(table.rows, 'row')}, the levels of {listed(sparse.values())} are too "
            "sparse to test. Merge levels, declare a column continuous in `types` if it measures "
            f"an amount, or go on with {exclusion(list(sparse))}."
        )
