"""From an identification strategy to estimates with intervals: the rows, then the estimator."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from latentia.data.audit.columns import MIN_ROWS
from latentia.data.canonical_order import canonical_rows
from latentia.data.covariance import Covariance
from latentia.data.table import Table
from latentia.effects.cases import Cases
from latentia.effects.comparison import Compared, RawComparison, inference
from latentia.effects.dependent_rows import fitted_rows, with_time
from latentia.effects.diagnostics.balance import Weighting
from latentia.effects.diagnostics.scales import check_scale
from latentia.effects.diagnostics.sensitivity import sensitivity
from latentia.effects.estimators.imputation import imputation_count, imputations
from latentia.effects.estimators.registry import fit_by_strategy
from latentia.effects.estimators.regression import association
from latentia.effects.estimators.standardisation import standardisation
from latentia.effects.fit import EstimationOptions, Fit, UnsupportedError
from latentia.effects.frame import Frame
from latentia.effects.outcomes.censoring import for_censored_times
from latentia.effects.outcomes.missing import for_missing_outcomes
from latentia.effects.outcomes.reporting import Beside, Points
from latentia.effects.record import (
    Contrast,
    DesignCheck,
    Overlap,
    Population,
    Profile,
    Scale,
    Sensitivity,
)
from latentia.effects.strategy import Backdoor, Strategy
from latentia.runtime.arrays import Positions
from latentia.runtime.wording import counted, listed
from latentia.stats.intervals import Inference, infer, pooled
from latentia.stats.levels import MAX_DENSE_LEVELS

# Up to this share of the rows may be dropped for gaps in covariates; past it, gaps are imputed.
MAX_DROPPED_SHARE = 0.02

Key = TypeVar("Key")


@dataclass(frozen=True)
class Estimated:
    """An estimator's `Fit`, with intervals in the place of its influence values.

    `rows` have the outcome, and `unseen` more are allowed for.
    """

    method: str
    estimates: Mapping[str, Compared]
    curve: Mapping[str, Inference]
    beside: Beside
    points: Points
    sensitivity: Sensitivity | None
    overlap: Overlap | None
    weighting: Weighting | None
    rows: int
    unseen: int
    assumptions: tuple[str, ...]
    notes: tuple[str, ...]
    objections: tuple[str, ...]
    population: Population | None
    checks: tuple[DesignCheck, ...]
    profile: Profile | None
    imputations: int = 0

    @property
    def contrasts(self) -> tuple[Contrast, ...]:
        return self.on("difference")

    def on(self, scale: Scale) -> tuple[Contrast, ...]:
        return tuple(each.on(scale, label) for label, each in self.estimates.items())


def as_contrasts(found: Mapping[str, Inference]) -> tuple[Contrast, ...]:
    return tuple(Compared(each).on("difference", label) for label, each in found.items())


@dataclass(frozen=True, eq=False)
class Completed:
    """The rows at `origin` in the table, in canonical order. Cells of the `gaps` get imputed."""

    table: Table
    origin: Positions
    strategy: Strategy
    gaps: Sequence[str]
    seed: int
    notes: tuple[str, ...]

    def __iter__(self) -> Iterator[Table]:
        return imputations(self.table, self.gaps, self.seed) if self.gaps else iter([self.table])


@dataclass(frozen=True, eq=False)
class Prepared:
    """What an estimator is given: the rows at `origin`, and an outcome in each of them."""

    frame: Frame
    strategy: Strategy
    origin: Positions
    unseen: int = 0
    assumptions: tuple[str, ...] = ()

    def fit(self) -> Fit:
        return fit_by_strategy(self.frame, self.strategy)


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
        self.bare = self._with_stand_ins(
            cases.frame(cases.columns((), seen_only=True)), Backdoor(())
        )
        cases.check_options(self.bare)
        check_scale(self.bare)
        self._done: dict[Strategy, Estimated] = {}

    def in_table_order(self, names: Sequence[str]) -> tuple[str, ...]:
        return tuple(sorted(names, key=self.source.index))

    def naive(self, label: str | None = None, scale: Scale = "difference") -> Contrast:
        """The plain association: the contrast with this label, or the first."""
        bare = self.bare
        estimates = association(bare)
        label = label if label in estimates else next(iter(estimates))
        if scale == "difference":
            return as_contrasts({label: infer(estimates[label], bare.structure)})[0]
        return self.plain(label).on(scale, label)

    def plain(self, label: str) -> Compared:
        """The arms as they are, with nothing adjusted for."""
        fit = standardisation(self.bare, Backdoor(()))
        return RawComparison.of(self.bare, fit, *self.bare.position(label)).inferred()

    def estimate(self, strategy: Strategy) -> Estimated:
        strategy = replace(strategy, given=self.in_table_order(strategy.given))
        if strategy not in self._done:
            self._done[strategy] = self._estimate(strategy)
        return self._done[strategy]

    def completed(self, strategy: Strategy) -> Completed:
        source = self.cases.columns([*strategy.columns, *self.cases.predictors])
        assert isinstance(source, Table)
        source, strategy = with_time(source, strategy)
        origin, unassigned = self.cases.origin, list[str]()
        for name in (name for name in strategy.assigning if source.missing[source.index(name)]):
            known = ~np.isnan(source.column(name))
            unassigned.append(f"Dropped {counted(int((~known).sum()), 'row')} for lack of {name}.")
            source, origin = source.take(known), origin[known]
        gaps = [n for n in strategy.columns if source.missing[source.index(n)]]
        lacking = np.isnan(source.select(gaps).values.sum(axis=1))
        gapped, count = listed(gaps, most=6), int(lacking.sum())
        if count <= MAX_DROPPED_SHARE * source.rows:
            source, origin = (
                (source.take(~lacking), origin[~lacking]) if count else (source, origin)
            )
            lost = counted(count, "more row" if self.cases.dropped else "row")
            gaps, notes = [], (f"Dropped {lost} for lack of {gapped}.",) * bool(count)
        else:
            _require_imputable(source)
            notes = (
                f"Cells of {gapped} are missing in {counted(count, 'row')}. They were imputed "
                f"{imputation_count(source.rows)} times, and the interval allows for that.",
            )
        source = source.take(order := canonical_rows(source))
        source, notes = _by_gaps(source) if gaps else source, (*unassigned, *notes)
        return Completed(source, origin[order], strategy, gaps, self.options.seed, notes)

    def _estimate(self, strategy: Strategy) -> Estimated:
        if not isinstance(self.source, Table):
            frame = self.cases.frame(self.cases.columns(strategy.columns))
            return _run(Prepared(frame, strategy, np.empty(0, np.intp)))
        rows = self.completed(strategy)
        runs = [_run(self.prepared(table, rows.origin, rows.strategy)) for table in rows]
        found = replace(
            runs[0], rows=rows.table.rows - runs[0].unseen * (not self.options.follow_up)
        )
        notes = (*found.notes, *rows.notes)
        if found.unseen and not self.options.follow_up:
            notes = (
                f"{self.pair[1]} is missing in {found.unseen:,} of "
                f"{counted(rows.table.rows, 'row')}. Rows like them speak for them, so the "
                "estimate is for all.",
                *notes,
            )
        if not rows.gaps:
            return replace(found, notes=notes)
        shared = [label for label in found.estimates if all(label in r.estimates for r in runs)]
        if not shared:
            raise UnsupportedError(
                f"Overlap depends on the missing cells of {listed(rows.gaps, most=6)}. Fill them "
                "in."
            )
        weightings = [run.weighting for run in runs if run.weighting]
        return replace(
            found,
            estimates={k: Compared.pooled([run.estimates[k] for run in runs]) for k in shared},
            curve=_pooled([run.curve for run in runs]),
            beside=_pooled([run.beside for run in runs]),
            points=_pooled([run.points for run in runs]),
            weighting=Weighting.averaged(weightings) if weightings else None,
            notes=notes,
            imputations=len(runs),
            assumptions=(
                *found.assumptions,
                "Whether a cell is missing depends only on what was recorded in its row.",
            ),
        )

    def prepared(self, table: Table, origin: Positions, strategy: Strategy) -> Prepared:
        """Only the outcome has gaps."""
        x, y = self.pair
        table, strategy = fitted_rows(table, strategy, self.pair, self.options)
        unseen = int(table.missing[table.index(y)])
        frame, structure = self.cases.frame(table), table.structure
        if not unseen or self.options.follow_up:
            return Prepared(self._with_stand_ins(frame, strategy), strategy, origin, unseen)
        others = self._predictors(frame, strategy)
        # With nothing but the arm to go by, weighting changes nothing. And a prediction for a row
        # would lack the level of its group or of its series, which a fit to contrasts removes.
        if (
            (frame.arms and not others)
            or structure.within
            or structure.differences
            or strategy.needs_outcome
        ):
            seen = ~np.isnan(table.column(y))
            columns = listed(
                [x, *strategy.columns, *[structure.columns.get("group")] * structure.within]
            )
            assumption = f"Whether {y} is missing depends only on {columns}."
            frame = self.cases.frame(table.take(seen))
            return Prepared(frame, strategy, origin[seen], unseen, (assumption,))
        stand_ins = for_missing_outcomes(frame, others, isinstance(strategy, Backdoor))
        return Prepared(replace(frame, stand_ins=stand_ins), strategy, origin, unseen)

    def _predictors(self, frame: Frame, strategy: Strategy) -> list[str]:
        names = dict.fromkeys([*strategy.columns, *self.cases.predictors])
        return [name for name in names if name in frame.source.names and np.ptp(frame.column(name))]

    def _with_stand_ins(self, frame: Frame, strategy: Strategy) -> Frame:
        """For censored times."""
        if not (follow_up := self.options.follow_up):
            return frame
        names = self._predictors(frame, strategy)
        curves = bool(frame.arms) and isinstance(strategy, Backdoor)
        stand_ins = for_censored_times(frame, names, follow_up, self.cases.horizon, curves)
        return replace(frame, stand_ins=stand_ins)


def _pooled(runs: Sequence[Mapping[Key, Inference]]) -> dict[Key, Inference]:
    shared = (label for label in runs[0] if all(label in run for run in runs))
    return {label: pooled([run[label] for run in runs]) for label in shared}


def _require_imputable(table: Table) -> None:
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


def _by_gaps(table: Table) -> Table:
    """The columns in the order that makes random draws a function of the data alone."""
    gaps = {name: np.flatnonzero(np.isnan(table.column(name))).tolist() for name in table.names}
    return table.select(sorted(table.names, key=lambda name: (gaps[name], name)))


def _run(prepared: Prepared) -> Estimated:
    frame, fit = prepared.frame, prepared.fit()
    structure, stand_ins, estimates, beside = frame.structure, frame.stand_ins, {}, {}
    for arm in range(frame.treatments.shape[1]):
        for response in range(frame.contrasted):
            if (estimate := fit.estimates.get(label := frame.label(arm, response))) is None:
                continue
            if stand_ins and response >= stand_ins.asked:
                kind = stand_ins.beside[response - stand_ins.asked]
                beside[kind, frame.comparison(arm)] = inference(frame, estimate)
            else:
                estimates[label] = RawComparison.of(frame, fit, arm, response).inferred()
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
        min(
            (sensitivity(frame, each) for each in fit.exposures),
            key=lambda s: s.robustness_value,
            default=None,
        ),
        fit.overlap,
        Weighting.of(frame, fit, prepared.origin),
        frame.rows,
        prepared.unseen,
        (*assumptions, *prepared.assumptions),
        fit.notes,
        fit.objections,
        fit.population,
        fit.checks,
        fit.profile,
    )


def _points(frame: Frame, fit: Fit) -> Points:
    """The curves of the arms that are compared; on the treated, those of the first comparison."""
    if not (frame.stand_ins and fit.mean):
        return {}
    arms = [a + 1 for a in range(len(frame.arms) - 1) if frame.label(a, 0) in fit.estimates]
    return {
        (str(frame.arms[arm]), *point): infer(
            replace(fit.mean(arm, response, arms[0]), sums=()), frame.structure
        )
        for arm in [0, *arms[: 1 if frame.options.estimand == "att" else None]]
        for response, point in enumerate(frame.stand_ins.curves, frame.contrasted)
    }
