"""`by`, `through` and `doses`: checked, read, and added to an answer."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Literal

import numpy as np

from latentia.data.table import Table
from latentia.effects.analyses.dose_response import MAX_DOSES, dose_response
from latentia.effects.analyses.mediation import Mediated, with_estimates
from latentia.effects.analyses.mediators import Splitting, by_graph, by_rows
from latentia.effects.analyses.modifiers import modifiers
from latentia.effects.analyses.subgroups import Split, subgroups
from latentia.effects.estimation import Estimation
from latentia.effects.record import Contrast, Mediation
from latentia.effects.result import Effect
from latentia.effects.strategy import Backdoor, Strategy
from latentia.graph.graph import Graph
from latentia.graph.identification.adjustment import Adjustment
from latentia.runtime.errors import InputError, LimitError
from latentia.runtime.executor import Executor
from latentia.runtime.names import Names, as_names
from latentia.runtime.wording import listed

Doses = Iterable[float] | float | Literal["auto"] | None


@dataclass(frozen=True)
class Requests:
    """`by` are named columns, and `search` asks to find them. Empty `doses` are to be chosen.

    `others` are the columns that the analysis does not use, of which those `between` are known to
    come after the treatment and before the mediators. Subgroups run on the `executor`.
    """

    by: tuple[str, ...] = ()
    search: bool = False
    through: tuple[str, ...] = ()
    doses: tuple[float, ...] | None = None
    others: Table | None = None
    between: tuple[str, ...] = ()
    executor: Executor = field(default_factory=Executor)

    @classmethod
    def of(cls, by: Names | None, through: Names | None, doses: Doses) -> "Requests":
        search = isinstance(by, str) and by == "auto"
        named = (tuple(dict.fromkeys(as_names(n))) for n in (None if search else by, through))
        return cls(next(named), search, next(named), None if doses is None else _numbers(doses))

    def __bool__(self) -> bool:
        return bool(self.by or self.search or self.through or self.doses is not None)


def _numbers(doses: Doses) -> tuple[float, ...]:
    if doses is True or (isinstance(doses, str) and doses == "auto"):
        return ()
    values = list(doses) if isinstance(doses, Iterable) else [doses]
    if not values or not all(isinstance(v, Real) and np.isfinite(float(v)) for v in values):
        raise InputError(f'`doses` takes numbers, or "auto" to have them chosen, unlike {doses!r}.')
    if len(values) > MAX_DOSES:
        raise LimitError(f"A curve has up to {MAX_DOSES} doses. Ask for fewer.")
    return tuple(map(float, values))  # type: ignore[arg-type]


def with_requests(
    effect: Effect,
    estimation: Estimation,
    strategy: Strategy,
    requests: Requests,
    stated: bool,
    doubt: float,
) -> Effect:
    """`stated` means that the effect's graph is the user's own."""
    label = effect.contrasts[0].label
    if requests.by:
        effect = _with_subgroups(effect, estimation, strategy, requests, stated, doubt)
    if not (requests.search or requests.through or requests.doses is not None):
        return effect
    if not isinstance(strategy, Backdoor):
        raise InputError(
            f'`doses`, `through` and by="auto" need an effect that adjustment identifies, and this '
            f"one is found by {effect.method}. Leave them out."
        )
    if requests.search:
        offered = _further_covariates(effect, strategy) if stated else ()
        found = modifiers(estimation, strategy, label, offered, doubt, requests.executor)
        assert effect._rows
        effect = replace(
            effect,
            modifiers=found.confirmed,
            subgroups=found.subgroups.found,
            heterogeneity=found.subgroups.p_values,
            notes=(*effect.notes, *found.subgroups.notes),
            _rows=replace(effect._rows, effects=found.predicted),
        )
    if requests.doses is not None:
        if estimation.bare.arms:
            raise InputError(
                f"`doses` needs a treatment that is a number, but {effect.treatment!r} has levels. "
                "Leave the option out: `arms` has the mean outcome at each level."
            )
        curve = dose_response(estimation, estimation.completed(strategy), requests.doses, doubt)
        effect = replace(effect, doses=curve.points, notes=(*effect.notes, *curve.notes))
    if requests.through:
        mediation = _mediation(effect, estimation, strategy, requests, stated, doubt)
        effect = replace(effect, mediation=mediation)
    return effect


def _further_covariates(effect: Effect, strategy: Backdoor) -> tuple[str, ...]:
    """The earlier columns that a valid adjustment may hold too."""
    graph, x = effect.graph, effect.treatment
    question = Adjustment(graph, x, effect.outcome)
    more = tuple(set(question.canonical or ()) - set(graph.descendants(x)))
    return more if question.is_valid({*more, *strategy.given}) else ()


def _with_subgroups(
    effect: Effect,
    estimation: Estimation,
    strategy: Strategy,
    requests: Requests,
    stated: bool,
    doubt: float,
) -> Effect:
    graph, x, y, source = effect.graph, effect.treatment, effect.outcome, estimation.source
    assert isinstance(source, Table)
    by = requests.by
    for name in (name for name in by if name in graph.descendants(x)):
        raise InputError(
            f"In the graph, {x!r} changes {name!r}, so its subgroups are other people under each "
            "treatment. Choose a column that was settled before, or pass this one as `through`."
        )
    drawn = [name for name in by if name in graph.measured and name not in strategy.given]
    if stated and drawn and isinstance(strategy, Backdoor) and estimation.options.adjust is None:
        strategy = Backdoor(estimation.in_table_order(_valid_with(graph, x, y, drawn, strategy)))
    splits = [Split.of(source, name) for name in by]
    rows = estimation.completed(strategy)
    found = subgroups(estimation, rows, effect.contrasts[0].label, splits, doubt, requests.executor)
    unsure = [name for name in by if name not in strategy.given and not (stated and name in drawn)]
    settled = f"{x} does not change {listed(unsure, last='or')}."
    return replace(
        effect,
        subgroups=found.found,
        heterogeneity=found.p_values,
        assumptions=effect.assumptions + (settled,) * bool(unsure),
        notes=(*effect.notes, *found.notes),
    )


def _valid_with(graph: Graph, x: str, y: str, by: list[str], strategy: Backdoor) -> tuple[str, ...]:
    """Splitting by a column holds it fixed, which can open a path."""
    question = Adjustment(graph, x, y)
    if all(question.is_valid([*strategy.given, name]) for name in by):
        return strategy.given
    if (wider := Adjustment(graph, x, y, by).efficient) is None:
        raise InputError(
            f"In your graph, looking within {listed(map(repr, by))} opens a non-causal path from "
            f"{x!r} to {y!r} that no measured column closes. Choose another column for `by`."
        )
    return wider


def _mediation(
    effect: Effect,
    estimation: Estimation,
    strategy: Backdoor,
    requests: Requests,
    stated: bool,
    doubt: float,
) -> Mediation:
    graph, through, total = effect.graph, requests.through, effect.contrasts[0]
    splitting: Splitting
    if stated and graph.kind in ("dag", "admg"):
        for name in (name for name in through if name not in graph.measured):
            raise InputError(f"The mediator {name!r} is no measured node of your graph. Add it.")
        splitting = by_graph(graph, effect.treatment, effect.outcome, through, strategy.given)
    else:
        for name in (name for name in through if name in strategy.given):
            raise InputError(
                f"{name!r} is adjusted for, as a column that came before {effect.treatment!r}, so "
                "it cannot be a mediator. If it came after, say so with `before` or `knowledge`."
            )
        rows = estimation.completed(Mediated(strategy.given, through))
        prepared = estimation.prepared(next(iter(rows)), rows.origin, rows.strategy)
        splitting = by_rows(prepared, through, requests.others, requests.between)
        splitting = replace(splitting, given=strategy.given)
    verdict = splitting.verdict
    if verdict in ("supported", "assumed") and effect.verdict != "supported":
        verdict = effect.verdict
    mediation = Mediation(through, verdict, splitting.reason, splitting.confounders)
    if splitting.verdict == "not_a_cause":
        null = effect.null
        nothing = Contrast(f"indirect, through {listed(through)}", null, (null, null), 0.0)
        return replace(mediation, direct=replace(total, label="direct"), indirect=nothing)
    if splitting.verdict == "confounded":
        return mediation
    rows = estimation.completed(Mediated(estimation.in_table_order(splitting.given), through))
    return with_estimates(mediation, estimation, rows, total.label, doubt)
