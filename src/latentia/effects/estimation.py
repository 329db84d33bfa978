"""From an identification strategy to estimates with intervals: the rows, then the estimator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from latentia.data.audit.columns import MIN_ROWS
from latentia.data.canonical_order import canonical_rows
from latentia.data.covariance import Covariance
from latentia.data.reference_level import require_clear_control
from latentia.data.table import Table
from latentia.effects.diagnostics.sensitivity import sensitivity
from latentia.effects.estimators.imputation import IMPUTATIONS, imputations
from latentia.effects.estimators.registry import fit_by_strategy
from latentia.effects.estimators.regression import association
from latentia.effects.fit import EstimationOptions, UnsupportedError
from latentia.effects.frame import Frame
from latentia.effects.record import Contrast, Overlap, Sensitivity
from latentia.effects.strategy import Strategy
from latentia.runtime.errors import InputError, LimitError
from latentia.runtime.wording import counted, listed
from latentia.stats.intervals import Inference, UnboundedRatio, infer, pooled
from latentia.stats.levels import MAX_DENSE_LEVELS

MAX_ARMS = 20
MIN_ROWS_PER_ARM = 5
# Up to this share of the rows may be dropped for gaps in covariates; past it, gaps are imputed.
MAX_DROPPED_SHARE = 0.02


@dataclass(frozen=True)
class Estimated:
    """An estimator's `Fit`, with intervals in the place of its influence values."""

    method: str
    estimates: Mapping[str, Inference]
    curve: Mapping[str, Inference]
    sensitivity: Sensitivity
    overlap: Overlap | None
    rows: int
    assumptions: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def contrasts(self) -> tuple[Contrast, ...]:
        return as_contrasts(self.estimates)


def as_contrasts(found: Mapping[str, Inference]) -> tuple[Contrast, ...]:
    return tuple(
        Contrast(label, f.value, f.interval, f.variance**0.5) for label, f in found.items()
    )


class Estimation:
    """Estimates one treatment's effect on one outcome from the rows that have both."""

    def __init__(
        self, source: Table | Covariance, treatment: str, outcome: str, options: EstimationOptions
    ) -> None:
        self.source, self.pair, self.options = source, (treatment, outcome), options
        self.notes: tuple[str, ...] = ()
        self.assumptions: tuple[str, ...] = ()
        self._used = np.ones(source.rows if isinstance(source, Table) else 0, bool)
        if isinstance(source, Table):
            self._drop_gaps(source)
            self._drop_rare_arms(source)
        self.bare = self._frame(self._columns(()))
        self._check_options()
        self._done: dict[Strategy, Estimated] = {}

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
        x, options = self.pair[0], self.options
        if not self.bare.arms and (options.estimand == "att" or options.control is not None):
            option = 'estimand="att"' if options.estimand == "att" else "`control`"
            raise InputError(
                f"{option} needs a treatment with levels, but {x!r} is continuous. Drop the "
                "option, or declare the column categorical in `types`."
            )
        if options.estimand == "att" and options.control is None:
            assert isinstance(self.source, Table)
            ordered = self.source.types[self.source.index(x)] == "ordinal"
            require_clear_control(x, self.bare.arms, ordered, "The effect on the treated")

    def _columns(self, names: Sequence[str]) -> Table | Covariance:
        chosen = self.source.select([*self.pair, *names])
        return (
            chosen.take(self._used)
            if isinstance(chosen, Table) and not self._used.all()
            else chosen
        )

    def _frame(self, source: Table | Covariance) -> Frame:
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
        return Frame(source, x, y, self.options)

    def in_table_order(self, names: Sequence[str]) -> tuple[str, ...]:
        return tuple(sorted(names, key=self.source.index))

    def naive(self, label: str | None = None) -> Contrast:
        """The plain association: the contrast with this label, or the first."""
        estimates = association(self.bare)
        label = label if label in estimates else next(iter(estimates))
        return as_contrasts({label: infer(estimates[label], self.bare.structure)})[0]

    def estimate(self, strategy: Strategy) -> Estimated:
        strategy = replace(strategy, given=self.in_table_order(strategy.given))
        if strategy not in self._done:
            self._done[strategy] = self._estimate(strategy)
        return self._done[strategy]

    def _estimate(self, strategy: Strategy) -> Estimated:
        source = self._columns(strategy.columns)
        if not isinstance(source, Table):
            return _run(self._frame(source), strategy)
        gapped = listed(np.array(source.names)[source.missing > 0], most=6)
        count = int(np.isnan(source.values.sum(axis=1)).sum())
        if count <= MAX_DROPPED_SHARE * source.rows:
            source = source.complete_rows() if count else source
            source = source.take(canonical_rows(source))
            found = _run(self._frame(source), strategy)
            lost = counted(count, "more row" if self.notes else "row")
            note = f"Dropped {lost} for lack of {gapped}."
            return replace(found, notes=found.notes + (note,) * bool(count))
        tables = imputations(_arranged(source), self.options.seed)
        runs = [_run(self._frame(table), strategy) for table in tables]
        if not (estimates := _pooled([run.estimates for run in runs])):
            raise UnsupportedError(
                f"Overlap depends on the missing cells of {gapped}. Fill them in."
            )
        note = (
            f"Cells of {gapped} are missing in {counted(count, 'row')}. They were imputed "
            f"{IMPUTATIONS} times, and the interval allows for that."
        )
        return replace(
            runs[0],
            estimates=estimates,
            curve=_pooled([run.curve for run in runs]),
            notes=(*runs[0].notes, note),
            assumptions=(
                *runs[0].assumptions,
                "Whether a cell is missing depends only on what was recorded in its row.",
            ),
        )


def _pooled(runs: Sequence[Mapping[str, Inference]]) -> dict[str, Inference]:
    shared = (label for label in runs[0] if all(label in run for run in runs))
    return {label: pooled([run[label] for run in runs]) for label in shared}


def _arranged(table: Table) -> Table:
    """Rows and columns in the order that makes random draws a function of the data alone."""
    for at in np.flatnonzero(table.rows - table.missing < MIN_ROWS):
        raise UnsupportedError(
            f"{table.names[at]!r} must be adjusted for, but is filled in fewer than {MIN_ROWS} of "
            "the rows that have the treatment and the outcome. Fill it in, or leave it out."
        )
    for name, levels, missing in zip(table.names, table.levels, table.missing, strict=True):
        if missing and len(levels) > MAX_DENSE_LEVELS:
            raise UnsupportedError(
                f"{name!r} is missing in {counted(missing, 'row')}, and has too many levels to "
                "impute. Give those rows a level of their own, or drop them."
            )
    table = table.take(canonical_rows(table))
    gaps = {name: np.flatnonzero(np.isnan(table.column(name))).tolist() for name in table.names}
    return table.select(sorted(table.names, key=lambda name: (gaps[name], name)))


def _run(frame: Frame, strategy: Strategy) -> Estimated:
    fit = fit_by_strategy(frame, strategy)
    try:
        estimates = {
            label: infer(estimate, frame.structure) for label, estimate in fit.estimates.items()
        }
    except UnboundedRatio:
        raise UnsupportedError(
            "The instrument is too weak in these data to bound the effect."
        ) from None
    return Estimated(
        fit.method,
        estimates,
        {label: infer(estimate, frame.structure) for label, estimate in fit.curve.items()},
        min((sensitivity(frame, each) for each in fit.exposures), key=lambda s: s.robustness_value),
        fit.overlap,
        frame.rows,
        fit.assumptions,
        fit.notes,
    )
