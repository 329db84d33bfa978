"""From an identification strategy to estimates with intervals: the rows, then the estimator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from latentia.data.audit.columns import MIN_ROWS
from latentia.data.canonical_order import canonical_rows
from latentia.data.covariance import Covariance
from latentia.data.table import Table
from latentia.effects.cases import Cases
from latentia.effects.dependent_rows import fitted_rows, with_time
from latentia.effects.diagnostics.sensitivity import sensitivity
from latentia.effects.estimators.imputation import IMPUTATIONS, imputations
from latentia.effects.estimators.registry import fit_by_strategy
from latentia.effects.estimators.regression import association
from latentia.effects.fit import EstimationOptions, Fit, UnsupportedError
from latentia.effects.frame import Frame
from latentia.effects.outcomes.censoring import for_censored_times
from latentia.effects.outcomes.missing import for_missing_outcomes
from latentia.effects.outcomes.reporting import Beside, Points
from latentia.effects.record import Contrast, Overlap, Sensitivity
from latentia.effects.strategy import Backdoor, Strategy
from latentia.runtime.wording import counted, listed
from latentia.stats.influence import LinearEstimate, Ratio
from latentia.stats.intervals import Inference, UnboundedRatio, infer, pooled
from latentia.stats.levels import MAX_DENSE_LEVELS

# Up to this share of the rows may be dropped for gaps in covariates; past it, gaps are imputed.
MAX_DROPPED_SHARE = 0.02
# Two groups in an arm leave about one degree of freedom, and a single group next to none.
MIN_FREEDOM = 0.25

Key = TypeVar("Key")


@dataclass(frozen=True)
class Estimated:
    """An estimator's `Fit`, with intervals in the place of its influence values.

    `rows` have the outcome, and `unseen` more are allowed for.
    """

    method: str
    estimates: Mapping[str, Inference]
    curve: Mapping[str, Inference]
    beside: Beside
    points: Points
    sensitivity: Sensitivity
    overlap: Overlap | None
    rows: int
    unseen: int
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
    """Estimates one treatment's effect on one outcome, for the rows that have the treatment.

    Columns that the outcome cannot have changed, the `auxiliaries`, may tell who lacks it.
    """

    def __init__(
        self,
        source: Table | Covariance,
        treatment: str,
        outcome: str,
        options: EstimationOptions,
        auxiliaries: Sequence[str] = (),
    ) -> None:
        self.source, self.pair, self.options = source, (treatment, outcome), options
        self.cases = cases = Cases(source, self.pair, options, auxiliaries)
        self.notes, self.assumptions = tuple(cases.notes), tuple(cases.assumptions)
        self.bare = self._completed(cases.frame(cases.columns((), seen_only=True)), Backdoor(()))
        cases.check_options(self.bare)
        self._done: dict[Strategy, Estimated] = {}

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
        source = self.cases.columns([*strategy.columns, *self.cases.predictors])
        if not isinstance(source, Table):
            return _run(self.cases.frame(source), strategy)
        source, strategy = with_time(source, strategy)
        gaps = [n for n in strategy.columns if source.missing[source.index(n)]]
        lacking = np.isnan(source.select(gaps).values.sum(axis=1))
        gapped, count = listed(gaps, most=6), int(lacking.sum())
        if count <= MAX_DROPPED_SHARE * source.rows:
            source = source.take(~lacking) if count else source
            source = source.take(canonical_rows(source))
            found = self._on_table(source, strategy)
            lost = counted(count, "more row" if self.cases.dropped else "row")
            note = f"Dropped {lost} for lack of {gapped}."
            return replace(found, notes=found.notes + (note,) * bool(count))
        arranged = _arranged(source)
        tables = imputations(arranged, gaps, self.options.seed)
        runs = [self._on_table(table, strategy) for table in tables]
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
            beside=_pooled([run.beside for run in runs]),
            points=_pooled([run.points for run in runs]),
            notes=(*runs[0].notes, note),
            assumptions=(
                *runs[0].assumptions,
                "Whether a cell is missing depends only on what was recorded in its row.",
            ),
        )

    def _on_table(self, table: Table, strategy: Strategy) -> Estimated:
        """Only the outcome has gaps."""
        (x, y), rows = self.pair, table.rows
        table, strategy = fitted_rows(table, strategy, self.pair, self.options)
        unseen = int(table.missing[table.index(y)])
        frame, structure = self.cases.frame(table), table.structure
        if not unseen or self.options.follow_up:
            return replace(_run(self._completed(frame, strategy), strategy), unseen=unseen)
        others = self._predictors(frame, strategy)
        # With nothing but the arm to go by, weighting changes nothing. And a prediction for a row
        # would lack the level of its group or of its series, which a fit to contrasts removes.
        if (frame.arms and not others) or structure.within or structure.differences:
            found = _run(self.cases.frame(table.complete_rows()), strategy)
            columns = listed(
                [x, *strategy.columns, *[structure.columns.get("group")] * structure.within]
            )
            assumption = f"Whether {y} is missing depends only on {columns}."
            found = replace(found, assumptions=(*found.assumptions, assumption))
        else:
            stand_ins = for_missing_outcomes(frame, others, isinstance(strategy, Backdoor))
            found = _run(replace(frame, stand_ins=stand_ins), strategy)
        note = (
            f"{y} is missing in {unseen:,} of {counted(rows, 'row')}. Rows like them speak for "
            "them, so the estimate is for all."
        )
        return replace(found, rows=rows - unseen, unseen=unseen, notes=(note, *found.notes))

    def _predictors(self, frame: Frame, strategy: Strategy) -> list[str]:
        names = dict.fromkeys([*strategy.columns, *self.cases.predictors])
        return [name for name in names if name in frame.source.names]

    def _completed(self, frame: Frame, strategy: Strategy) -> Frame:
        """With stand-ins for censored times."""
        if not (follow_up := self.options.follow_up):
            return frame
        names = self._predictors(frame, strategy)
        curves = bool(frame.arms) and isinstance(strategy, Backdoor)
        stand_ins = for_censored_times(frame, names, follow_up, self.cases.horizon, curves)
        return replace(frame, stand_ins=stand_ins)


def _pooled(runs: Sequence[Mapping[Key, Inference]]) -> dict[Key, Inference]:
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
    fit, structure, stand_ins = fit_by_strategy(frame, strategy), frame.structure, frame.stand_ins
    estimates, beside = {}, {}
    for arm in range(frame.treatments.shape[1]):
        for response in range(frame.contrasted):
            if (estimate := fit.estimates.get(label := frame.label(arm, response))) is None:
                continue
            if stand_ins and response >= stand_ins.asked:
                kind = stand_ins.beside[response - stand_ins.asked]
                beside[kind, frame.comparison(arm)] = _inferred(frame, estimate)
            else:
                seen = stand_ins.as_seen(estimate, response) if stand_ins else estimate
                estimates[label] = _inferred(frame, seen)
    method, assumptions = fit.method, fit.assumptions
    if structure.within:
        method += f" within each {structure.columns['group']}"
    if structure.differences:
        method += " on changes" + " of changes" * (structure.differences - 1)
        assumptions += (
            f"{frame.treatment} acts within the period. It and {frame.outcome} wander like random "
            "walks, so only their changes from one period to the next can be compared.",
        )
    if stand_ins:
        method, assumptions = f"{method}, {stand_ins.method}", assumptions + stand_ins.assumptions
    return Estimated(
        method,
        estimates,
        {label: infer(estimate, structure) for label, estimate in fit.curve.items()},
        beside,
        _points(frame, fit),
        min((sensitivity(frame, each) for each in fit.exposures), key=lambda s: s.robustness_value),
        fit.overlap,
        frame.rows,
        0,
        assumptions,
        fit.notes,
    )


def _inferred(frame: Frame, estimate: LinearEstimate | Ratio) -> Inference:
    structure = frame.structure
    freedom = (estimate.numerator if isinstance(estimate, Ratio) else estimate).freedom
    if structure.groups is not None and freedom < MIN_FREEDOM:
        raise UnsupportedError(
            f"The comparison of {frame.treatment!r} rests on a single group of "
            f"{structure.columns['group']!r}, whose own luck cannot be told from an effect. It "
            "takes at least two groups on each side."
        )
    try:
        return infer(estimate, structure)
    except UnboundedRatio:
        raise UnsupportedError(
            "The instrument is too weak in these data to bound the effect."
        ) from None


def _points(frame: Frame, fit: Fit) -> Points:
    """The curves of the arms that are compared; on the treated, those of the first comparison."""
    if not (frame.stand_ins and fit.mean):
        return {}
    arms = [a + 1 for a in range(len(frame.arms) - 1) if frame.label(a, 0) in fit.estimates]
    return {
        (str(frame.arms[arm]), *point): infer(fit.mean(arm, response, arms[0]), frame.structure)
        for arm in [0, *arms[: 1 if frame.options.estimand == "att" else None]]
        for response, point in enumerate(frame.stand_ins.curves, frame.contrasted)
    }
