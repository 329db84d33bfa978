"""The rows that one question is answered from."""

from collections.abc import Sequence

import numpy as np

from latentia.data.audit.columns import MIN_ROWS
from latentia.data.covariance import Covariance
from latentia.data.reference_level import require_clear_control
from latentia.data.rows.follow_up import CENSORED
from latentia.data.table import Table
from latentia.effects.fit import EstimationOptions, UnsupportedError
from latentia.effects.frame import Frame
from latentia.effects.outcomes.horizon import settled_horizon
from latentia.runtime.arrays import Flags, Positions
from latentia.runtime.errors import InputError, LimitError
from latentia.runtime.wording import counted, listed
from latentia.stats.levels import MAX_DENSE_LEVELS, level_sums

MAX_ARMS = 20
MIN_ROWS_PER_ARM = 5
# So many columns at most, beside those adjusted for, help to tell who lacks the outcome.
MAX_PREDICTORS = 10


class Cases:
    """Those with the treatment, in arms that are large enough. Some may lack the outcome."""

    def __init__(
        self,
        source: Table | Covariance,
        pair: tuple[str, str],
        options: EstimationOptions,
        auxiliaries: Sequence[str],
    ) -> None:
        self.source, self.pair, self.options = source, pair, options
        self.notes, self.assumptions, self.predictors = list[str](), list[str](), list[str]()
        self.dropped, self.horizon = False, 0.0
        if not isinstance(source, Table):
            return
        x, y = pair
        self.used = ~np.isnan(source.column(x))
        self._seen = ~np.isnan(options.follow_up.times if options.follow_up else source.column(y))
        if lost := int(np.count_nonzero(~self.used)):
            self.notes.append(f"Dropped {lost:,} of {counted(source.rows, 'row')} for lack of {x}.")
            self.assumptions.append(f"The effect is wanted for the rows in which {x} is known.")
        self._drop_rare_arms(source)
        self.dropped = not self.used.all()
        unseen = ~self._seen
        if options.follow_up:
            unseen = self._settle_horizon(source)
        if unseen[self.used].any():
            self.predictors = _most_telling(source, auxiliaries, self.used, unseen)

    def _drop_rare_arms(self, table: Table) -> None:
        x = self.pair[0]
        if not (levels := table.levels[table.index(x)]):
            return
        codes = table.column(x)
        sizes = np.bincount(codes[self.used & self._seen].astype(np.intp), minlength=len(levels))
        if np.count_nonzero(sizes) > MAX_ARMS:
            raise LimitError(
                f"The treatment {x!r} has {np.count_nonzero(sizes):,} levels, and the limit is "
                f"{MAX_ARMS}. Merge levels, or declare it continuous in `types`."
            )
        occurs = np.bincount(codes[self.used].astype(np.intp), minlength=len(levels)) > 0
        rare = np.flatnonzero(
            occurs & (sizes < (1 if self.options.any_arm_size else MIN_ROWS_PER_ARM))
        )
        if len(rare):
            named = listed(f"{x} = {levels[at]} ({counted(sizes[at], 'row')})" for at in rare)
            too_few = f"An arm needs {MIN_ROWS_PER_ARM} rows with an outcome, unlike {named}."
            if np.count_nonzero(occurs) - len(rare) < 2:
                raise UnsupportedError(f"{too_few} Add cases.")
            self.used &= ~np.isin(codes, rare)
            self.notes.append(f"{too_few} Those rows were dropped.")

    def _settle_horizon(self, table: Table) -> Flags:
        """Gives the rows that are censored before it."""
        follow_up, (x, y), used = self.options.follow_up, self.pair, self.used
        assert follow_up
        arms = table.column(x)[used] * bool(table.levels[table.index(x)])
        times, status, asked = follow_up.times[used], follow_up.status[used], self.options.horizon
        self.horizon = settled_horizon(follow_up, times, status, arms.astype(np.intp), asked)
        if asked is None:
            self.notes.append(
                f"The horizon is {y} = {self.horizon:g}, about the last time that a fifth of every "
                "arm reaches. Set it with `horizon` (--horizon), and before you see the answer."
            )
        if unknown := int(np.isnan(times).sum()):
            self.notes.append(
                f"{y} or {follow_up.event} is missing in {counted(unknown, 'row')}, which count "
                "as censored from the start."
            )
        return ~((follow_up.status > CENSORED) | (follow_up.times >= self.horizon))

    def check_options(self, bare: Frame) -> None:
        x, options = self.pair[0], self.options
        if not bare.arms and (options.estimand == "att" or options.control is not None):
            option = 'estimand="att"' if options.estimand == "att" else "`control`"
            raise InputError(
                f"{option} needs a treatment with levels, but {x!r} is continuous. Drop the "
                "option, or declare the column categorical in `types`."
            )
        if options.estimand == "att" and options.control is None:
            assert isinstance(self.source, Table)
            ordered = self.source.types[self.source.index(x)] == "ordinal"
            require_clear_control(x, bare.arms, ordered, "The effect on the treated")

    def columns(self, names: Sequence[str], seen_only: bool = False) -> Table | Covariance:
        """The pair and these columns. A time to an event comes with its status."""
        chosen = self.source.select(dict.fromkeys([*self.pair, *names]))
        if not isinstance(chosen, Table):
            return chosen
        if follow_up := self.options.follow_up:
            chosen = chosen.with_column(self.pair[1], follow_up.times)
            chosen = chosen.with_column(follow_up.event, follow_up.status, (0, 1, 2))
        rows = self.used & self._seen if seen_only else self.used
        return chosen if rows.all() else chosen.take(rows)

    @property
    def origin(self) -> Positions:
        """Where the rows that `columns` gives stand in the table."""
        return np.flatnonzero(self.used)

    def frame(self, source: Table | Covariance) -> Frame:
        x, y = self.pair
        both = source.select(self.pair)
        if isinstance(both, Table):
            both = both.take(~np.isnan(both.column(y))) if both.missing.any() else both
        if both.rows < MIN_ROWS:
            raise UnsupportedError(
                f"An estimate needs {MIN_ROWS} rows with both {x!r} and {y!r}, but there are "
                f"{both.rows}. Add cases."
            )
        if isinstance(both, Table):
            for name in (name for name in self.pair if not np.ptp(both.column(name))):
                raise UnsupportedError(
                    f"{name!r} is constant in the rows that have both {x!r} and {y!r}, so there "
                    "is nothing to compare. Add cases."
                )
            if both.structure.unit_count == 1:
                column = both.structure.columns["time" if both.structure.serial else "group"]
                raise UnsupportedError(
                    f"The rows that have both {x!r} and {y!r} all have the same {column!r}, whose "
                    "luck cannot be told from an effect. Add groups."
                )
        return Frame(source, x, y, self.options)


def _most_telling(table: Table, names: Sequence[str], rows: Flags, unseen: Flags) -> list[str]:
    """The columns without gaps; of many, those that differ most where rows are unseen."""
    marks, scores = unseen[rows] - unseen[rows].mean(), {}
    for name in names:
        column, levels = table.column(name)[rows], len(table.levels[table.index(name)])
        if levels > MAX_DENSE_LEVELS or not np.ptp(column) > 0:
            continue
        if levels:
            codes = column.astype(np.intp)
            sizes = np.bincount(codes, minlength=levels)
            explained = np.square(level_sums(codes, marks, levels)) @ (1 / np.maximum(sizes, 1))
            scores[name] = explained / (np.count_nonzero(sizes) - 1)
        else:
            scores[name] = (marks @ (column - column.mean())) ** 2 / (len(column) * column.var())
    best = set(
        sorted(scores, key=lambda name: (-round(float(scores[name]), 9), name))[:MAX_PREDICTORS]
    )
    return [name for name in names if name in best]
