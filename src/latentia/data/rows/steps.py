"""Rows as the steps of one or more series, and the table of their windows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from latentia.data.api import as_table, loaded
from latentia.data.rows.api import RowOptions
from latentia.data.rows.cells import Cells
from latentia.data.rows.declared import usable_rows
from latentia.data.source import Source, Types
from latentia.data.structure import RowStructure
from latentia.data.table import Table
from latentia.runtime.arrays import Floats, Positions
from latentia.runtime.errors import InputError, LimitError
from latentia.runtime.names import Names, as_names
from latentia.runtime.wording import counted, listed

# A step may differ from the usual one by this share. Months do so by a tenth.
_UNEVEN = 0.25
# With fewer windows, not even a series' own past can be held fixed.
MIN_WINDOWS = 20
MAX_WINDOW_CELLS = 250_000_000
# Taking out each series' own mean biases a correlation by about 1 / steps (Nickell 1981). With
# this many steps for each series in the table, that is under a third of its standard error.
_STEPS_PER_SERIES = 10
# With this many series at every time, what they share there costs at most a tenth of the rows.
_SERIES_PER_TIME = 10
# A column with less than this share of its spread left is fixed by the time or the series.
_NOTHING_LEFT = 1e-7
# A trend that explains less of a column than this makes no link in some thousands of steps.
_CLEAR_TREND = 0.02
_TAKEN = {
    "group": "it names the series",
    "time": "it gives the time",
    "weights": "it holds the weights",
}


@dataclass(frozen=True, eq=False)
class Steps:
    """`table` is sorted by series and time. `behind` counts each row's unbroken steps before it."""

    table: Table
    behind: Positions
    groups: Positions
    times: Floats
    weights: Floats | None

    def count_windows(self, lags: int) -> int:
        return int(np.count_nonzero(self.behind >= lags))

    def ends(self, lags: int) -> Positions:
        """The rows that have a whole window behind them."""
        ends, longest = np.flatnonzero(self.behind >= lags), int(self.behind.max()) + 1
        if len(ends) < MIN_WINDOWS:
            raise InputError(
                f"The window of {counted(lags + 1, 'step')} is too long for these series: their "
                f"longest stretch without a gap has {counted(longest, 'step')}, which leaves "
                f"{counted(len(ends), 'window')} of the {MIN_WINDOWS} needed. Use fewer lags, or "
                "longer series."
            )
        if len(ends) * (lags + 1) * len(self.table.names) > MAX_WINDOW_CELLS:
            raise LimitError(
                f"The windows would hold over {MAX_WINDOW_CELLS:,} values. Use fewer lags, columns "
                "or rows."
            )
        return ends

    def window(self, nodes: Mapping[str, tuple[str, int]]) -> Table:
        """A row for each window, and a column for each node: a series and its lag."""
        table, ends = self.table, self.ends(max(lag for _, lag in nodes.values()))
        at = [table.index(series) for series, _ in nodes.values()]
        values = np.empty((len(ends), len(nodes)), order="F")
        for column, (source, (_, lag)) in enumerate(zip(at, nodes.values(), strict=True)):
            values[:, column] = table.values[ends - lag, source]
        weights = None if self.weights is None else self.weights[ends] / self.weights[ends].mean()
        return replace(
            table,
            names=tuple(nodes),
            types=tuple(table.types[i] for i in at),
            levels=tuple(table.levels[i] for i in at),
            values=values,
            structure=replace(table.structure, weights=weights),
        )

    def without(self, reasons: Mapping[str, str]) -> "Steps":
        if len(reasons) == len(self.table.names):
            why = listed((f"{name} ({reason})" for name, reason in reasons.items()), most=4)
            raise InputError(f"No column is left that moves freely over time: {why}.")
        return replace(self, table=self.table.without(reasons))

    def levelled(self) -> "Steps":
        """Numbers without their trend, and without the columns that leaves nothing of."""
        table = self._with_trends_as_numbers()
        values, idle = np.array(table.values, order="F"), {}
        follows = np.flatnonzero(self.behind)
        for name, levels, column in zip(table.names, table.levels, values.T, strict=True):
            changes = column[follows] - column[follows - 1]
            if not np.nan_to_num(changes).any() and not np.isnan(changes).all():
                idle[name] = "it never changes from one step to the next"
            elif not levels and (filled := ~np.isnan(column)).any():
                spread = column[filled].std()
                column[filled] = self.freed(column[filled], np.flatnonzero(filled))
                if column[filled].std() < _NOTHING_LEFT * spread:
                    idle[name] = "it follows from the time"
        held = ["a straight trend"]
        held += ["each series' own mean"] * self._has_long_series
        held += ["what all series share at one time"] * self._has_shared_times
        notes = [f"Numbers were freed of {listed(held)}."] * ("continuous" in table.types)
        table = replace(table, values=values, notes=(*table.notes, *notes))
        return replace(self, table=table).without(idle)

    def _with_trends_as_numbers(self) -> Table:
        """Levels that kept their trend would tie their column to every other that had one."""
        table = self.table
        for name, kind, levels in zip(table.names, table.types, table.levels, strict=True):
            column = table.numbers(name)
            rows = np.flatnonzero(~np.isnan(column))
            if len(rows) and (kind == "ordinal" or len(levels) == 2):
                left = self.freed(column[rows], rows).var()
                if left < (1 - _CLEAR_TREND) * column[rows].var():
                    table = table.with_column(name, column)
        return table

    @cached_property
    def _periods(self) -> Positions:
        return np.unique(self.times, return_inverse=True)[1]

    @cached_property
    def _has_long_series(self) -> bool:
        count = int(self.groups.max()) + 1
        return bool(1 < count <= np.bincount(self.groups).min() / _STEPS_PER_SERIES)

    @cached_property
    def _has_shared_times(self) -> bool:
        timed = "time" in self.table.structure.columns
        return timed and bool(np.bincount(self._periods).min() >= _SERIES_PER_TIME)

    @property
    def terms_freed(self) -> int:
        """The degrees of freedom that `freed` takes."""
        means = int(self.groups.max()) + 1 if self._has_long_series else 1
        return means + (int(self._periods.max()) if self._has_shared_times else 1)

    def freed(self, column: Floats, rows: Positions) -> Floats:
        """The values of these rows, without what the time and the series explain."""

        def centred(values: Floats, codes: Positions) -> Floats:
            means = np.bincount(codes, values) / np.maximum(np.bincount(codes), 1)
            return values - means[codes]

        units = self.groups[rows] * self._has_long_series
        column, line = centred(column, units), centred(self.times[rows], units)
        if self._has_shared_times:
            return centred(column, self._periods[rows])
        return column - line * (line @ column) / (line @ line or 1)


def read_steps(
    data: Any, rows: RowOptions, columns: Names | None, exclude: Names | None, types: Types
) -> Steps:
    """Without `time`, a column of dates is taken if there is one, and else the rows' order."""
    if isinstance(data, Steps):
        return data
    source = loaded(data)
    if not isinstance(source, Source | Table):
        raise InputError("Lags need the rows of a table, which a covariance matrix lacks.")
    cells, roles = Cells(source), rows.named
    if cells.rows < MIN_WINDOWS:
        raise InputError(f"A series needs {MIN_WINDOWS} rows, but the table has {cells.rows}.")
    for name in roles.values():
        cells.require(name)
    if rows.time is None:
        roles |= _found_time(cells, {*roles.values(), *as_names(exclude)})
    kept = np.flatnonzero(usable_rows(cells, roles, None))
    groups = np.zeros(cells.rows, np.intp)
    if "group" in roles:
        groups[kept] = np.unique(cells.labels(roles["group"])[0][kept], return_inverse=True)[1]
    times = cells.times(roles["time"]) if "time" in roles else _places(groups)
    order = kept[np.lexsort((times[kept], groups[kept]))]
    groups, times = groups[order], times[order]
    behind = _behind(cells, roles, order, groups, times)
    taken = {name: _TAKEN[role] for role, name in roles.items() if name in source.names}
    structure = RowStructure(columns=roles, taken=taken, settled=True)
    table = as_table(
        replace(source, structure=structure), columns=columns, exclude=exclude, types=types
    )
    notes = (*table.notes, *_notes(roles, groups, behind, found=rows.time is None))
    weights = cells.numbers(roles["weights"])[order] if "weights" in roles else None
    return Steps(replace(table.take(order), notes=notes), behind, groups, times, weights)


def _found_time(cells: Cells, passed_over: set[str]) -> dict[str, str]:
    """A table that runs backwards would turn every arrow round, so its order is not trusted."""
    names = [name for name in cells.names if name not in passed_over]
    for name in names:
        if cells.holds_dates(name):
            return {"time": name}
    for name in names:
        if cells.kinds[name] in "fiu":
            with np.errstate(invalid="ignore"):
                changes = np.diff(cells.plain_numbers(name))
            if (usual := np.median(changes)) < 0 and np.isclose(
                changes, usual, 1e-2, 0
            ).mean() > 0.9:
                raise InputError(
                    f"Column {name!r} falls by the same amount from row to row, so the rows may "
                    "run back in time. Name it as `time` (--time), or leave it out with `exclude`."
                )
    return {}


def _places(groups: Positions) -> Floats:
    """Each row's place within its group."""
    order = np.argsort(groups, kind="stable")
    places = np.empty(len(groups))
    places[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return places


def _behind(
    cells: Cells, roles: Mapping[str, str], order: Positions, groups: Positions, times: Floats
) -> Positions:
    same, changes = np.diff(groups) == 0, np.diff(times)
    for at in np.flatnonzero(same & (changes == 0))[:1]:
        way_on = (
            f", which are in one series of {roles['group']!r}. Merge the rows or correct the time."
            if "group" in roles
            else ". If they belong to different series, name the column that tells them apart as "
            "`group` (--group). If not, merge the rows or correct the time."
        )
        raise InputError(
            f"Column {roles['time']!r} has the same time in {cells.place(order[at])} and "
            f"{cells.place(order[at + 1])}{way_on}"
        )
    usual = np.quantile(changes[same], 0.5, method="lower") if same.any() else 1.0
    follows = same & (np.abs(changes - usual) <= _UNEVEN * usual)
    if follows.sum() < same.sum() / 2:
        raise InputError(
            f"The steps of {roles['time']!r} are uneven, so a lag has no one length. Put the rows "
            "on an even grid of times, or pass time=False (--time '') to take them in their order."
        )
    rows = np.arange(len(groups))
    return rows - np.maximum.accumulate(np.where(np.append(False, follows), 0, rows))


def _notes(
    roles: Mapping[str, str], groups: Positions, behind: Positions, found: bool
) -> Iterator[str]:
    count, time = int(groups.max()) + 1, roles.get("time")
    what = f"{count:,} series by {roles['group']}" if "group" in roles else "the steps of a series"
    yield (
        f"The rows are read as {what}, in {f'the order of {time}' if time else 'their order'}."
        + (" To take them as they come, pass time=False (--time '')." if time and found else "")
    )
    if gaps := int(np.count_nonzero(behind == 0)) - count:
        yield f"No window crosses the {counted(gaps, 'gap')} in {time}."
    if "weights" in roles:
        yield f"A window has the weight, in {roles['weights']}, of its last row."
