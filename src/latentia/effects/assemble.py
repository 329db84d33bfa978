"""From a finding to the answer, with its figures."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from latentia.data.covariance import Covariance
from latentia.data.table import Table
from latentia.discovery.results.discovery import Discovery
from latentia.effects.analyses.requests import Requests, with_requests
from latentia.effects.diagnostics.balance import covariates
from latentia.effects.diagnostics.graph_doubt import reach, widened
from latentia.effects.diagnostics.scales import e_values, measure
from latentia.effects.diagnostics.worst_case import natural_bounds
from latentia.effects.estimation import Estimated, Estimation, as_contrasts
from latentia.effects.fit import EstimationOptions, UnsupportedError
from latentia.effects.identification.finding import Finding, GraphDoubt
from latentia.effects.identification.given_graph import remedies
from latentia.effects.outcomes.reporting import survival, worst_cases
from latentia.effects.record import (
    Arm,
    ByLevel,
    Contrast,
    MissingOutcomes,
    Possibility,
    Range,
    RowFigures,
    Scale,
    Verdict,
)
from latentia.effects.result import Effect
from latentia.effects.strategy import Backdoor, Strategy
from latentia.evidence.checking import Independence
from latentia.graph.graph import Graph
from latentia.graph.paths.reachability import possible_descendants
from latentia.latent.record import MeasuredFactor
from latentia.runtime.errors import InputError
from latentia.runtime.progress import Task

BOUNDS_SECONDS = 5


@dataclass(frozen=True)
class Context:
    """What the answers of one call share. `stated` means that `graph` is the user's own.

    `index` labels the rows of `source`. Table one holds the `described` columns too.
    """

    source: Table | Covariance
    graph: Graph
    stated: bool
    left_out: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    violations: tuple[Independence, ...] = ()
    search: Discovery | None = None
    requests: Requests = field(default_factory=Requests)
    index: Any = None
    described: tuple[str, ...] = ()
    factors: tuple[MeasuredFactor, ...] = ()
    estimation: Callable[..., Estimation] = Estimation


def answer(
    context: Context, finding: Finding, x: str, y: str, options: EstimationOptions
) -> Effect:
    source = context.source
    estimation = context.estimation(source, x, y, options, _unaffected(context, x, y))
    kinds = source.types if isinstance(source, Table) else ("continuous",) * len(source.names)
    examined = set(context.graph.nodes)
    effect = Effect(
        treatment=x,
        outcome=y,
        verdict=finding.verdict,
        reason=finding.reason,
        estimand=options.estimand,
        scale=options.scale,
        measure=measure(estimation.bare),
        naive=estimation.naive(),
        would_settle=finding.would_settle,
        contradictions=tuple(
            f"It makes {each} independent, but they are not (corrected p = {each.adjusted:.2g})."
            for each in context.violations
        ),
        violations=context.violations,
        stability=finding.stability,
        graph=context.graph,
        search=context.search,
        factors=context.factors,
        rows=estimation.bare.rows,
        row_structure=dict(estimation.bare.structure.columns),
        types={n: kind for n, kind in zip(source.names, kinds, strict=True) if n in examined},
        left_out={**context.left_out, **finding.left_out},
        assumptions=finding.assumptions,
        notes=(*finding.notes, *estimation.notes),
        design=finding.design,
        checks=finding.checks,
        formula=finding.formula,
    )
    strategy = None
    if finding.verdict == "not_a_cause" and options.adjust is None:
        effect = replace(effect, estimate=0.0, interval=(0.0, 0.0), standard_error=0.0)
    elif finding.strategies:
        effect, strategy = _estimated(effect, estimation, finding.strategies)
    elif finding.options:
        effect = _with_possibilities(effect, estimation, finding)
    if finding.doubt:
        effect = _with_doubt(effect, estimation, finding.doubt)
    if strategy:
        effect = _finished(effect, context, estimation, strategy)
    elif options.scale != "difference":
        effect = _without_estimate_as_ratios(effect, estimation)
    if strategy and finding.rival:
        effect = _holding(effect, estimation, finding.rival)
    effect = _as_checked(effect)
    if context.requests and not strategy:
        note = "Without an estimate, there are no subgroups, curves or parts of it."
        effect = replace(effect, notes=(*effect.notes, note))
    if effect.verdict in ("ambiguous", "confounded"):
        effect = replace(effect, bounds=_bounds(context, estimation))
    return replace(effect, notes=(*effect.notes, *context.notes))


def _unaffected(context: Context, x: str, y: str) -> list[str]:
    """The other columns that the outcome cannot have changed."""
    graph = context.graph
    below = {x, y, *graph.named(possible_descendants(graph.links, [graph.index(y)]))}
    kept = set(graph.nodes) - below
    return [name for name in context.source.names if name in kept]


def _estimated(
    effect: Effect, estimation: Estimation, strategies: tuple[Strategy, ...]
) -> tuple[Effect, Strategy | None]:
    """As differences, with the strategy that gives them."""
    found: dict[Strategy, Estimated] = {}
    refusals = []
    for strategy in strategies:
        try:
            estimate = estimation.estimate(strategy)
        except UnsupportedError as error:
            if effect.design or isinstance(strategy, Backdoor):
                raise
            refusals.append(str(error))
            continue
        failed = [check.finding for check in estimate.checks if check.passed is False]
        refusals += failed
        if effect.design or not failed:
            found[strategy] = estimate
    if not found:
        return replace(
            effect,
            verdict="confounded",
            reason=f"{effect.reason} The data do not support it. {refusals[0]}",
            would_settle=remedies(effect.graph, effect.treatment, effect.outcome),
        ), None
    strategy = min(found, key=lambda strategy: found[strategy].contrasts[0].standard_error)
    estimate, first = found[strategy], found[strategy].contrasts[0]
    if follow_up := estimation.options.follow_up:
        beside = estimation.cases.horizon, estimate.beside, estimate.points
        effect = replace(effect, survival=survival(follow_up, *beside))
    elif estimate.unseen:
        bounds = worst_cases(estimate.beside, first.label)
        effect = replace(effect, missing=MissingOutcomes(estimate.unseen, bounds))
    return replace(
        effect,
        left_out={n: why for n, why in effect.left_out.items() if n not in strategy.given},
        estimate=first.estimate,
        interval=first.interval,
        standard_error=first.standard_error,
        adjustment=estimation.in_table_order(strategy.given),
        method=estimate.method,
        contrasts=estimate.contrasts,
        curve=as_contrasts(estimate.curve),
        naive=estimation.naive(first.label),
        sensitivity=estimate.sensitivity,
        overlap=estimate.overlap,
        rows=estimate.rows,
        assumptions=(*effect.assumptions, *estimate.assumptions, *estimation.assumptions),
        notes=(*effect.notes, *estimate.notes),
        objections=estimate.objections,
        imputations=estimate.imputations,
        estimand=estimate.population or effect.estimand,
        checks=(*effect.checks, *estimate.checks),
        profile=estimate.profile,
    ), strategy


def _as_checked(effect: Effect) -> Effect:
    """A trial that fails a check is still an adjusted comparison. Another design is nothing."""
    failed = [check.finding for check in effect.checks if check.passed is False]
    if not failed or effect.verdict not in ("supported", "assumed"):
        return effect
    verdict: Verdict = "assumed" if effect.design == "trial" else "ambiguous"
    return replace(effect, verdict=verdict, reason=f"{effect.reason} {' '.join(failed)}")


def _holding(effect: Effect, estimation: Estimation, rival: Strategy) -> Effect:
    """With intervals that hold the rival's, and both as possibilities."""
    try:
        others = {each.label: each for each in estimation.estimate(rival).contrasts}
    except UnsupportedError:
        return effect

    def spanning(own: Contrast) -> Contrast:
        other = others.get(own.label, own)
        ends = *own.interval, *other.interval
        agree = own.estimate * other.estimate > 0
        p_value = max(own.p_value or 0, other.p_value or 0) if agree else 1.0
        return replace(own, interval=(min(ends), max(ends)), p_value=p_value)

    own = effect.contrasts[0]
    other, contrasts = others.get(own.label, own), tuple(map(spanning, effect.contrasts))
    possible = (
        Possibility("the proxies only measure it", own.estimate, own.interval, effect.adjustment),
        Possibility("they are causes themselves", other.estimate, other.interval, rival.given),
    )
    first = contrasts[0]
    return replace(
        effect,
        contrasts=contrasts,
        interval=first.interval,
        p_value=first.p_value,
        possible=possible,
    )


def _finished(
    effect: Effect, context: Context, estimation: Estimation, strategy: Strategy
) -> Effect:
    """On its scale, with all that goes beside the estimate. Any doubt about the graph that widened
    the differences widens the rest too."""
    estimate, scale = estimation.estimate(strategy), effect.scale
    compared = {}
    for wide, (label, each) in zip(effect.contrasts, estimate.estimates.items(), strict=True):
        plain = each.on("difference", label)
        if wide == plain:
            compared[label] = each
            continue
        margins = (found.interval[1] - found.estimate for found in (wide, plain))
        compared[label] = replace(
            each, doubt=max(next(margins) ** 2 - next(margins) ** 2, 0) ** 0.5
        )
    main = next(iter(compared.values()))
    if scale != "difference" and not main.means:
        raise InputError(
            f'scale="{scale}" needs the mean under each arm, which {estimate.method} does not '
            "give. Leave out `scale`."
        )
    first, *_ = contrasts = tuple(each.on(scale, label) for label, each in compared.items())
    effect = replace(
        _with_arms(effect, context, estimation, estimate),
        contrasts=contrasts,
        estimate=first.estimate,
        interval=first.interval,
        standard_error=first.standard_error,
        p_value=first.p_value,
        naive=effect.naive if scale == "difference" else estimation.naive(first.label, scale),
    )
    if isinstance(strategy, Backdoor):
        at_estimate, at_limit = e_values(estimation.bare, main)
        effect = replace(effect, e_value=at_estimate, interval_e_value=at_limit)
    if scale != "difference" and first.standard_error == np.inf:
        note = (
            "One arm has the same outcome in every row, so the ratio is zero or infinite. The "
            "other end of its interval is what the rows show."
        )
        effect = replace(effect, notes=(*effect.notes, note))
    return with_requests(effect, estimation, strategy, context.requests, context.stated, main.doubt)


def _with_arms(
    effect: Effect, context: Context, estimation: Estimation, estimate: Estimated
) -> Effect:
    source, bare, weighting = context.source, estimation.bare, estimate.weighting
    if not (weighting and isinstance(source, Table)):
        return replace(effect, _rows=RowFigures(context.index, np.empty(0, np.intp)))
    arms, effective, sizes = ByLevel[Arm](), weighting.effective_rows(), np.bincount(weighting.arm)
    for arm in weighting.signed:
        means = estimate.estimates[bare.label(arm - 1, 0)].means
        for at, mean in zip((0, arm), reversed(means), strict=True) if means else ():
            level, error = weighting.levels[at], mean.variance**0.5
            found = Arm(mean.value, mean.interval, error, int(sizes[at]), effective.get(level))
            arms.setdefault(level, found)
    names = estimation.in_table_order([*{*(effect.adjustment or ()), *context.described}])
    lines = covariates(source, names, weighting, effect.estimand == "att")
    weights = weighting.weights if weighting.balancing else None
    rows = RowFigures(context.index, weighting.origin, weighting.propensity, weights)
    return replace(effect, arms=arms, covariates=tuple(lines), _rows=rows)


def _without_estimate_as_ratios(effect: Effect, estimation: Estimation) -> Effect:
    """The plain association, and any zero effect with its bound."""
    assert effect.naive
    label, scale = effect.naive.label, effect.scale
    if effect.interval:
        plain = estimation.plain(label)
        assert plain.means
        control, bound = plain.means[1], effect.interval[1]
        ends = (max(control.value + side * bound, 0) for side in (-1, 1))
        low, high = (_quotient(end, control.value, scale) if bound else 1.0 for end in ends)
        effect = replace(effect, estimate=1.0, interval=(low, high), standard_error=None)
    return replace(effect, naive=estimation.naive(label, scale))


def _quotient(top: float, bottom: float, scale: Scale) -> float:
    if scale == "odds_ratio":
        top, bottom = top * (1 - bottom), bottom * max(1 - top, 0)
    return top / bottom if bottom else np.inf if top else 0.0


def _with_doubt(effect: Effect, estimation: Estimation, doubt: GraphDoubt) -> Effect:
    effect, rival = replace(effect, confidence=round(doubt.confidence, 3)), effect.naive
    if effect.estimate is None or rival is None:
        return effect
    if doubt.rival:
        with suppress(UnsupportedError):
            rival = estimation.estimate(Backdoor(doubt.rival)).contrasts[0]
    distance = 0.0 if doubt.rival is None else abs(rival.estimate - effect.estimate)
    extra = reach(doubt.confidence, distance)
    if not effect.contrasts:
        bound = extra + (rival.interval[1] - rival.interval[0]) / 2
        return replace(effect, interval=(-bound, bound), standard_error=bound / 1.96)
    first, *_ = contrasts = tuple(widened(each, extra, doubt.bias) for each in effect.contrasts)
    return replace(
        effect, contrasts=contrasts, interval=first.interval, standard_error=first.standard_error
    )


def _with_possibilities(effect: Effect, estimation: Estimation, finding: Finding) -> Effect:
    assert effect.naive
    possible, notes = [], []
    with Task("Estimating the possible effects", total=len(finding.options)) as task:
        for option in finding.options:
            null = effect.null
            value = (null, (null, null)) if option.adjustment is None else None
            if option.adjustment is not None:
                with suppress(UnsupportedError):
                    first = estimation.estimate(Backdoor(option.adjustment)).on(effect.scale)[0]
                    if first.label == effect.naive.label:
                        value = first.estimate, first.interval
            if value:
                names = option.adjustment and estimation.in_table_order(option.adjustment)
                possible.append(Possibility(option.condition, *value, names))
            else:
                notes.append(f"If {option.condition}, the rows cannot support an estimate.")
            task.advance()
    possible.sort(key=lambda each: each.estimate)
    return replace(effect, possible=tuple(possible), notes=(*effect.notes, *notes))


def _bounds(context: Context, estimation: Estimation) -> Range | None:
    """Limits on the first contrast, where treatment and outcome have levels."""
    frame, graph = estimation.bare, context.graph
    if not (frame.arms and frame.outcome_levels) or graph.selected:
        return None
    if not frame.structure.plain:
        return natural_bounds(frame)
    from latentia.bounds.api import effect_bounds

    assert isinstance(context.source, Table)
    found = effect_bounds(
        context.source,
        frame.treatment,
        frame.outcome,
        graph=graph
        if context.stated and not context.violations and graph.kind in ("dag", "admg")
        else None,
        estimand=frame.options.estimand,
        treated=frame.arms[1],
        control=frame.arms[0],
        event=frame.outcome_levels[0],
        time_limit=BOUNDS_SECONDS,
    )
    if found is None or found.interval is None:
        return None
    return Range(frame.label(0, 0), found.lower, found.upper, found.interval, found.method)
