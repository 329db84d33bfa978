"""Columns that say what a row is, checked and turned into its structure."""

from collections.abc import Mapping

import numpy as np

from latentia.data.rows.cells import Cells
from latentia.data.structure import RowStructure
from latentia.runtime.arrays import Flags, Floats, Positions
from latentia.runtime.errors import InputError
from latentia.runtime.wording import counted, figure
from latentia.stats.levels import renumbered

# With fewer periods, a series has under three degrees of freedom.
MIN_PERIODS = 20
# The name under which the order of the rows stands for a column of times.
ROW_ORDER = "the order of the rows"


def usable_rows(cells: Cells, columns: Mapping[str, str], needed: Flags | None) -> Flags:
    """The rows that have all these columns, and some weight. A `needed` row must have them."""
    usable = np.ones(cells.rows, bool)
    if name := columns.get("weights"):
        weights = cells.numbers(name)
        for row in np.flatnonzero(weights < 0)[:1]:
            raise InputError(
                f"Column {name!r} has the negative weight {figure(weights[row])} in "
                f"{cells.place(row)}. A weight says how many cases a row stands for. Correct it."
            )
        if not (usable := weights != 0).any():
            raise InputError(f"Column {name!r} gives every row the weight 0. Correct it.")
    for role, name in columns.items():
        if role in ("group", "strata"):
            gaps = cells.labels(name)[0] < 0
        else:
            gaps = np.isnan(cells.times(name) if role == "time" else cells.numbers(name))
        if (lacking := gaps & usable & (True if needed is None else needed)).any():
            more = f" and {counted(lacking.sum() - 1, 'more row')}" * bool(lacking.sum() > 1)
            raise InputError(
                f"Column {name!r} is empty in {cells.place(lacking.argmax())}{more}, but as "
                f"`{role}` it is needed for every row. Fill it in, or drop those rows."
            )
        usable &= ~gaps
    return usable


def structure_of(cells: Cells, columns: Mapping[str, str], kept: Positions) -> RowStructure:
    """That of the rows `kept`."""
    groups = times = weights = strata = None
    if name := columns.get("strata"):
        strata = renumbered(cells.labels(name)[0][kept])
    if name := columns.get("group"):
        groups = with_own_groups(cells.labels(name)[0][kept])
        if strata is not None:
            groups = _nested(cells, columns, kept, groups, strata)
        if not groups.any():
            raise InputError(
                f"Column {name!r} has the same value from {cells.place(kept[0])} to the last, so "
                "there is a single group, whose luck cannot be told from an effect. Add groups. "
                "For one series, name its `time` (--time) and no group."
            )
    if name := columns.get("time"):
        times = kept.astype(np.float64) if name == ROW_ORDER else cells.times(name)[kept]
        _check_times(cells, columns, kept, groups, times)
    if name := columns.get("weights"):
        weights = cells.numbers(name)[kept]
        weights = weights / weights.max()
        weights = weights / weights.mean() if weights.min() < 1 else None
    return RowStructure(groups, times, weights, strata, columns=dict(columns))


def with_own_groups(codes: Positions) -> Positions:
    """A row without a label is a group by itself."""
    if codes.min(initial=0) >= 0:
        return renumbered(codes)
    return renumbered(np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes))


def _nested(
    cells: Cells, columns: Mapping[str, str], kept: Positions, groups: Positions, strata: Positions
) -> Positions:
    """Surveys often number their sampling units 1, 2, ... afresh in each stratum."""
    count = groups.max() + 1
    pairs, nested = np.unique(strata * count + groups, return_inverse=True)
    if len(pairs) == count or count <= strata.max() + 1:
        return nested
    first = np.unique(groups, return_index=True)[1][groups]
    row = int(np.argmax(strata != strata[first]))
    raise InputError(
        f"A group must lie in one stratum, but {cells.place(kept[first[row]])} and "
        f"{cells.place(kept[row])} have the same {columns['group']!r} and differ in "
        f"{columns['strata']!r}. If they are different groups, give each its own label."
    )


def _check_times(
    cells: Cells,
    columns: Mapping[str, str],
    kept: Positions,
    groups: Positions | None,
    times: Floats,
) -> None:
    name = columns["time"]
    distinct, periods = np.unique(times, return_inverse=True)
    if groups is None and "strata" in columns:
        raise InputError(
            f"One series over {name!r} has no strata. Name the `group` that was sampled within "
            f"{columns['strata']!r}, or leave out `time` or `strata`."
        )
    keys = periods if groups is None else groups * len(distinct) + periods
    # Many rows in each of many periods, as in a survey that is run every week, are one series too.
    if groups is None and MIN_PERIODS <= len(distinct) <= len(times) / 2:
        return
    order = np.argsort(keys, kind="stable")
    if (repeats := np.flatnonzero(np.diff(keys[order]) == 0)).size:
        at = repeats[order[repeats + 1].argmin()]
        both = f"{cells.place(kept[order[at]])} and {cells.place(kept[order[at + 1]])}"
        if groups is None:
            raise InputError(
                f"Column {name!r} has the same time in {both}. If they belong to different "
                "series, name the column that tells them apart as `group` (--group). If not, "
                "merge the rows or correct the time."
            )
        raise InputError(
            f"Column {name!r} has the same time in {both}, which are in one group of "
            f"{columns['group']!r}. Merge the rows, correct the time, or leave `time` out."
        )
