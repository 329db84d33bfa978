"""From a way of identifying the effect to its estimate: the rows to use, and the estimator."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from latentia.data.audit import MIN_ROWS
from latentia.data.canonical import canonical_rows
from latentia.data.covariance import Covariance
from latentia.data.table import Table
from latentia.effects.detours import front_door, instrumented
from latentia.effects.doubly_robust import doubly_robust
from latentia.effects.imputation import IMPUTATIONS, completions, pooled
from latentia.effects.least_squares import association, least_squares
from latentia.effects.result import Contrast
from latentia.effects.sensitivity import sensitivity
from latentia.effects.study import Estimate, Settings, Study, UnsupportedError
from latentia.runtime.errors import InputError, LimitError
from latentia.runtime.wording import counted, listed

MAX_ARMS = 20
MIN_ROWS_PER_ARM = 5
# Up to this share of the rows may be dropped for gaps in covariates; past it, gaps are imputed.
MAX_DROPPED_SHARE = 0.02


@dataclass(frozen=True)
class Route:
    """How an effect is identified: the covariates, and any mediators or instrument."""

    given: tuple[str, ...]
    kind: Literal["adjustment", "front door", "instrument"] = "adjustment"
    through: tuple[str, ...] = ()


class Estimator:
    """Estimates one treatment's effect on one outcome from the rows that have both."""

    def __init__(
        self, source: Table | Covariance, treatment: str, outcome: str, settings: Settings
    ) -> None:
        self.source, self.pair, self.settings = source, (treatment, outcome), settings
        self.notes: tuple[str, ...] = ()
        self.assumptions: tuple[str, ...] = ()
        self._used = np.ones(source.rows if isinstance(source, Table) else 0, bool)
        if isinstance(source, Table):
            self._drop_gaps(source)
            self._drop_rare_arms(source)
        self.bare = self._study(self._columns(()))
        self._check_options()
        self._done: dict[Route, Estimate] = {}

    def _drop_gaps(self, table: Table) -> None:
        x, y = self.pair
        self._used = ~np.isnan(table.column(x) + table.column(y))
        if lost := int(np.count_nonzero(~self._used)):
            gapped = listed((n for n in self.pair if table.missing[table.index(n)]), last="or")
            self.notes += (
                f"Dropped {lost:,} of {counted(table.rows, 'row')} for lack of {gapped}.",
            )
            self.assumptions += (
                f"Given {x} and the columns adjusted for, the dropped rows are like the others.",
            )

    def _drop_rare_arms(self, table: Table) -> None:
        x = self.pair[0]
        if not (levels := table.levels[table.index(x)]):
            return
        sizes = np.bincount(table.column(x)[self._used].astype(np.intp), minlength=len(levels))
        if np.count_nonzero(sizes) > MAX_ARMS:
            raise LimitError(
                f"The treatment {x!r} has {np.count_nonzero(sizes):,} levels, and the limit is "
                f"{MAX_ARMS}. Merge levels, or declare it continuous in `types`."
            )
        rare = np.flatnonzero((sizes > 0) & (sizes < MIN_ROWS_PER_ARM))
        if len(rare):
            named = listed(f"{x} = {levels[at]} ({counted(sizes[at], 'row')})" for at in rare)
            too_few = f"A group needs {MIN_ROWS_PER_ARM} rows to be compared, unlike {named}."
            if np.count_nonzero(sizes) - len(rare) < 2:
                raise UnsupportedError(f"{too_few} Add cases.")
            self._used &= ~np.isin(table.column(x), rare)
            self.notes += (f"{too_few} Those rows were dropped.",)

    def _check_options(self) -> None:
        x, settings = self.pair[0], self.settings
        if not self.bare.arms and (settings.estimand == "att" or settings.control is not None):
            option = 'estimand="att"' if settings.estimand == "att" else "`control`"
            raise InputError(
                f"{option} needs a treatment with levels, but {x!r} is continuous. Drop the "
                "option, or declare the column categorical in `types`."
            )

    def _columns(self, names: Sequence[str]) -> Table | Covariance:
        chosen = self.source.select([*self.pair, *names])
        return chosen.take(self._used) if isinstance(chosen, Table) else chosen

    def _study(self, source: Table | Covariance) -> Study:
        x, y = self.pair
        if source.rows < MIN_ROWS:
            raise UnsupportedError(
                f"An estimate needs {MIN_ROWS} rows with both {x!r} and {y!r}, but there are "
                f"{source.rows}. Add cases."
            )
        for name in self.pair:
            if isinstance(source, Table) and not np.ptp(source.column(name)):
                raise UnsupportedError(
                    f"{name!r} is constant in the rows that have both {x!r} and {y!r}, so there "
                    "is nothing to compare. Add cases."
                )
        return Study(source, x, y, self.settings)

    def in_table_order(self, names: Sequence[str]) -> tuple[str, ...]:
        return tuple(sorted(names, key=self.source.index))

    def naive(self, label: str | None = None) -> Contrast:
        """The plain association: the contrast with this label, or the first."""
        contrasts = association(self.bare)
        return next((found for found in contrasts if found.label == label), contrasts[0])

    def estimate(self, route: Route) -> Estimate:
        route = replace(route, given=self.in_table_order(route.given))
        if route not in self._done:
            self._done[route] = self._estimate(route)
        return self._done[route]

    def _estimate(self, route: Route) -> Estimate:
        source = self._columns([*route.given, *route.through])
        if not isinstance(source, Table):
            return replace(_run(self._study(source), route), rows=source.rows)
        gapped = listed(np.array(source.names)[source.missing > 0], most=6)
        complete = source.complete_rows()
        if (count := source.rows - complete.rows) <= MAX_DROPPED_SHARE * source.rows:
            found = _run(self._study(complete.take(canonical_rows(complete))), route)
            lost = counted(count, "more row" if self.notes else "row")
            note = f"Dropped {lost} for lack of {gapped}."
            return replace(found, rows=complete.rows, notes=found.notes + (note,) * bool(count))
        runs = [
            _run(self._study(table), route)
            for table in completions(_arranged(source), self.settings.seed)
        ]
        if not (contrasts := pooled([each.contrasts for each in runs], source.rows)):
            raise UnsupportedError(
                f"Overlap depends on the missing cells of {gapped}. Fill them in."
            )
        note = (
            f"Cells of {gapped} are missing in {counted(count, 'row')}. They were imputed "
            f"{IMPUTATIONS} times, and the interval allows for that."
        )
        return replace(
            runs[0],
            contrasts=contrasts,
            curve=pooled([each.curve for each in runs], source.rows),
            rows=source.rows,
            notes=(*runs[0].notes, note),
            assumptions=(
                *runs[0].assumptions,
                "Whether a cell is missing depends only on what was recorded in its row.",
            ),
        )


def _arranged(table: Table) -> Table:
    """Rows and columns in the order that makes random draws a function of the data alone."""
    for at in np.flatnonzero(table.rows - table.missing < MIN_ROWS):
        raise UnsupportedError(
            f"{table.names[at]!r} must be adjusted for, but is filled in fewer than {MIN_ROWS} of "
            "the rows that have the treatment and the outcome. Fill it in, or leave it out."
        )
    table = table.take(canonical_rows(table))
    gaps = {name: np.flatnonzero(np.isnan(table.column(name))).tolist() for name in table.names}
    return table.select(sorted(table.names, key=lambda name: (gaps[name], name)))


def _run(study: Study, route: Route) -> Estimate:
    if route.kind == "front door":
        return front_door(study, route.through, route.given)
    if route.kind == "instrument":
        return instrumented(study, route.through, route.given)
    if not study.arms:
        found = least_squares(study, route.given)
    elif route.given:
        found = doubly_robust(study, route.given)
    else:
        found = Estimate("the difference of means", association(study))
    first = found.contrasts[0]
    dose = next(d for d in range(study.doses.shape[1]) if study.label(d, 0) == first.label)
    columns = study.doses[:, dose], study.responses[:, 0]
    between = study.treatment, study.outcome
    return replace(found, sensitivity=sensitivity(study, first, between, columns, route.given))
