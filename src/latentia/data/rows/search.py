"""Groups and times that nobody declared."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from latentia.data.literals import IDENTIFIER_NAME
from latentia.data.rows import clustering, serial
from latentia.data.rows.cells import Cells
from latentia.data.rows.clustering import Grouping, GroupSearch
from latentia.data.rows.declared import MIN_PERIODS, ROW_ORDER, with_own_groups
from latentia.data.schema.category_codes import MAX_COLUMNS
from latentia.data.schema.numeric_columns import MAX_ORDINAL_LEVELS
from latentia.data.structure import ROWS_PER_PERIOD
from latentia.runtime.arrays import Floats, Positions
from latentia.runtime.errors import InputError
from latentia.runtime.wording import listed
from latentia.stats.levels import level_sums, renumbered

# So many rows clear most columns of being labels, and so many show a series.
SCREENED_ROWS, SERIES_ROWS = 48, 2_000
# Dependence between rows shows in any few columns.
MAX_TARGETS = 24


@dataclass(frozen=True)
class Scope:
    """What a call does with the columns.

    It relates the `targets` to each other; if they are a `pair`, the first is a treatment. It would
    use the `variables`, and must not look at those `withheld`. Those `fixed` stay variables even if
    they say what a row is, and so do those to be `held` fixed, where that can be done. The types of
    those `declared` are not questioned.
    """

    targets: Sequence[str]
    variables: Collection[str]
    withheld: Collection[str] = ()
    fixed: Collection[str] = ()
    declared: Mapping[str, str] | None = None
    pair: bool = False
    held: Collection[str] = ()
    # What is asked about is never taken for a group or a time.
    asked: Collection[str] = ()


class StructureSearch:
    """`rows` are those in use, and `busy` the columns that have another job."""

    def __init__(self, cells: Cells, scope: Scope, rows: Positions, busy: Collection[str]) -> None:
        self.cells, self.scope, self.all_rows = cells, scope, rows
        self._closed = {*busy, *scope.withheld}
        self._step = max(cells.rows // SCREENED_ROWS, 1)
        # A step that shares a factor with a panel's length would see only some of its periods.
        while self._step > 1 and any(self._step % prime == 0 for prime in (2, 3, 5)):
            self._step += 1
        self._screened = -(-cells.rows // self._step)
        self._variables, self._declared = set(scope.variables), scope.declared or {}

    @cached_property
    def _numeric(self) -> list[str]:
        kinds = self.cells.kinds
        return [name for name in self.cells.source.names if kinds[name] in "fiu"]

    @cached_property
    def _screen(self) -> dict[str, tuple[bool, int, bool]]:
        """From a few rows of each column of numbers: is it whole, how many values, does it rise?"""
        names = self._numeric
        if len(names) > MAX_COLUMNS:
            names = [
                n for n in names if IDENTIFIER_NAME.fullmatch(n) or serial.TIME_NAME.fullmatch(n)
            ]
        block = self.cells.block(names, slice(None, None, self._step))
        whole: Any = ~(block > np.floor(block)).any(axis=0)
        rises: Any = (block[1:] > block[:-1]).all(axis=0) | (block[1:] < block[:-1]).all(axis=0)
        block = np.sort(block, axis=0)
        counts = (block[1:] > block[:-1]).sum(axis=0) + 1
        return dict(
            zip(
                names,
                zip(whole.tolist(), counts.tolist(), rises.tolist(), strict=True),
                strict=True,
            )
        )

    @cached_property
    def _open(self) -> list[str]:
        """The columns that could be labels or times."""
        screen, kinds = self._screen, self.cells.kinds
        numeric = set(self._numeric)
        return [
            name
            for name in self.cells.names
            if name not in self._closed
            and name not in self.scope.asked
            and kinds[name] not in "bm"
            and self._declared.get(name) not in ("continuous", "ordinal")
            and (name not in numeric or (name in screen and (screen[name][0] or screen[name][2])))
            and (name not in screen or screen[name][1] > 1)
        ]

    @cached_property
    def _target_names(self) -> list[str]:
        if self.scope.pair:
            return list(self.scope.targets)
        names = [name for name in self.scope.targets if name not in self._closed]
        names = sorted(names)[:: max(1, -(-len(names) // MAX_TARGETS))]
        return [name for name in names if self.cells.kinds[name] not in "mM"]

    def _values(self, name: str) -> Floats:
        """A column's numbers; for text, whether a row has the commonest level."""
        if self.cells.kinds[name] in "fiub":
            return self.cells.plain_numbers(name)
        try:
            codes, distinct = self.cells.labels(name)
            if len(distinct) > MAX_ORDINAL_LEVELS:
                return self.cells.numbers(name)
        except InputError:
            return np.zeros(self.cells.rows)
        return np.where(
            codes < 0, np.nan, codes == np.bincount(codes + 1, minlength=2)[1:].argmax()
        )

    @cached_property
    def _read(self) -> tuple[Positions, Floats]:
        values = np.array([self._values(name) for name in self._target_names]).T
        values = values.reshape(self.cells.rows, -1)
        rows = self.all_rows
        if self.scope.pair:
            rows = rows[np.isfinite(values.sum(axis=1))[rows]]
        return rows, _standardised(values if len(rows) == len(values) else values[rows])

    @cached_property
    def _groups(self) -> GroupSearch:
        return GroupSearch(self.cells, *self._read, self.scope.pair)

    def group(self, time: str | None, timeless: bool) -> dict[str, str]:
        """The column of groups, and that of times if it turns up on the way."""
        names = self._open if time else [name for name in self._open if self._may_be_labels(name)]
        likely = [name for name in names if clustering.could_be_labels(self.cells, name)]
        if len(self._read[0]) < serial.MIN_ROWS if likely else not time:
            return {}
        found = [each for name in likely if (each := self._grouping(name, len(likely)))]
        if not found:
            return self._series_key(names, time) if time else {}
        clocks = [each for each in found if self._is_clock(each.name)]
        if others := [each for each in found if each not in clocks]:
            found = others
        elif not (time or timeless):
            clock = max(clocks, key=lambda each: each.count)
            if MIN_PERIODS <= clock.count <= len(clock.codes) / 2 and self._complete(clock.name):
                return {"time": clock.name}
        chosen, crossed = clustering.widest(self._groups, found)
        if crossed:
            both = [chosen.name, *(each.name for each in crossed)]
            raise InputError(
                f"Rows are alike within the values of {listed(map(repr, both))}, which cut across "
                "each other, so they are not independent. Name the one by which rows were sampled "
                f"or treated, as with group={chosen.name!r} (--group), and adjust for the other or "
                "name it as `time`. If the rows are independent, pass group=False (--group '')."
            )
        return {"group": chosen.name}

    def _series_key(self, names: list[str], time: str) -> dict[str, str]:
        """Where times repeat, the one column that tells the series of a nearly full panel apart."""
        periods = renumbered(self.cells.labels(time)[0][self.all_rows])
        rows, count, keys = len(periods), periods.max() + 1, []
        for name in names if count < rows else ():
            with suppress(InputError):
                codes = with_own_groups(self.cells.labels(name)[0][self.all_rows])
                if (
                    (codes.max() + 1) * count
                    <= 2 * rows
                    == 2 * len(np.unique(codes * count + periods))
                ):
                    keys.append((codes.max(), name))
        return {"group": min(keys)[1]} if keys else {}

    def _may_be_labels(self, name: str) -> bool:
        if name not in self._screen:
            return True
        whole, count, _ = self._screen[name]
        fewest = 3 if self.scope.pair else MAX_ORDINAL_LEVELS - 2
        return whole and (count >= fewest or bool(IDENTIFIER_NAME.fullmatch(name)))

    def _grouping(self, name: str, tries: int) -> Grouping | None:
        own = self._target_names.index(name) if name in self._target_names else None
        variable = name in self._variables
        found = self._groups.grouping(name, own, variable, tries)
        # A column of a few dozen levels that the user would hold fixed is a covariate.
        return found if found and (found.decisive or not variable) else None

    def _is_clock(self, name: str) -> bool:
        if self.cells.holds_dates(name):
            return True
        if self.cells.kinds[name] not in "fiu":
            return False
        values = np.asarray(self.cells.labels(name)[1], np.float64)
        years = values[0] >= 1800 and values[-1] <= 2100 and np.ptp(np.diff(values)) == 0
        return bool(years or serial.TIME_NAME.fullmatch(name))

    def _times(self, name: str) -> Floats | None:
        try:
            times = self.cells.times(name)
        except InputError:
            return None
        return None if np.isnan(times[self.all_rows]).any() else times

    def _complete(self, name: str) -> bool:
        return self._times(name) is not None

    def _orders(self) -> Iterator[tuple[str, Floats, bool]]:
        """The columns that could date one series, and whether each plainly does."""
        rows = len(self.all_rows)
        for name in self._open:
            if name in self._screen:
                named = serial.TIME_NAME.fullmatch(name)
                whole, count, rises = self._screen[name]
                distinct = count >= min(self._screened, rows)
                if not (distinct and (rises or named or whole)):
                    continue
            elif self.cells.kinds[name] not in "fiu" and not self.cells.holds_dates(name):
                continue
            if (times := self._times(name)) is None:
                continue
            ordered = np.sort(times[self.all_rows])
            if len(ordered) < serial.MIN_ROWS or not np.diff(ordered).all():
                continue
            regular = serial.is_regular(ordered)
            if regular or self.cells.holds_dates(name):
                yield name, times, regular and self._is_clock(name)

    def series(self) -> str | None:
        """The column along which the rows are one series."""
        in_order = False
        for name, times, dated in sorted(self._orders(), key=lambda each: (not each[2], each[0])):
            rows, targets = self._read
            others = [at for at, target in enumerate(self._target_names) if target != name]
            order = np.argsort(times[rows])[: None if dated else SERIES_ROWS]
            if serial.are_series(targets[order][:, others], self.scope.pair, dated):
                return name
            in_order = in_order or bool((np.diff(order) > 0).all())
        if in_order:
            return None
        numeric = [name for name in self._target_names if self.cells.kinds[name] in "fiu"]
        head = self.cells.block(numeric, slice(SERIES_ROWS // 4))
        return ROW_ORDER if serial.are_series(head, self.scope.pair, False) else None

    def period(self, group: str) -> str | None:
        """The column of times that the groups share, if two targets move with it."""
        if not (names := [name for name in self._open if self._could_be_period(name)]):
            return None
        rows, targets = self._read
        groups = with_own_groups(self.cells.labels(group)[0][rows])
        means = level_sums(groups, targets, groups.max() + 1) / np.bincount(groups)[:, None]
        within = targets - means[groups]
        varying = np.square(within).mean(axis=0) > 1e-9
        for name in sorted(names, key=lambda name: (len(self.cells.labels(name)[1]), name)):
            periods = with_own_groups(self.cells.labels(name)[0][rows])
            count = periods.max() + 1
            if not 1 < count <= len(rows) / ROWS_PER_PERIOD or not self._complete(name):
                continue
            everywhere = with_own_groups(self.cells.labels(group)[0][self.all_rows])
            codes, distinct = self.cells.labels(name)
            if len(np.unique(everywhere * len(distinct) + codes[self.all_rows])) < len(everywhere):
                continue
            others = varying & [target != name for target in self._target_names]
            p_values = clustering.spread(periods, within[:, others]).p_values
            if np.count_nonzero(p_values < clustering.LEVEL / max(len(p_values), 1)) >= 2:
                return name
        return None

    def _could_be_period(self, name: str) -> bool:
        if self.cells.holds_dates(name):
            return True
        return name not in self._variables and self._is_clock(name)


def _standardised(values: Floats) -> Floats:
    """With 0 in the gaps."""
    values = serial.centred_filled(values)
    with np.errstate(all="ignore"):
        scale = np.sqrt(len(values) / np.einsum("ij,ij->j", values, values))
    values *= np.where(np.isfinite(scale), scale, 0)
    return values
