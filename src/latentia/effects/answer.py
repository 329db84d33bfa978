"""From a finding to the answer, with its figures."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

from latentia.data.covariance import Covariance
from latentia.data.table import Table
from latentia.discovery.result import Discovery
from latentia.effects.estimation import Estimator, Route
from latentia.effects.finding import Finding
from latentia.effects.result import Effect, Possibility, Range
from latentia.effects.stated import remedies
from latentia.effects.study import Estimate, Settings, UnsupportedError
from latentia.graph.graph import Graph
from latentia.runtime.progress import Task

BOUNDS_SECONDS = 5


@dataclass(frozen=True)
class Context:
    """What the answers of one call share. `stated` means that `graph` is the user's own."""

    source: Table | Covariance
    graph: Graph
    stated: bool
    left_out: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    contradictions: tuple[str, ...] = ()
    search: Discovery | None = None


def answer(context: Context, finding: Finding, x: str, y: str, settings: Settings) -> Effect:
    source = context.source
    estimator = Estimator(source, x, y, settings)
    kinds = source.types if isinstance(source, Table) else ("continuous",) * len(source.names)
    examined = set(context.graph.nodes)
    effect = Effect(
        treatment=x,
        outcome=y,
        verdict=finding.verdict,
        reason=finding.reason,
        estimand=settings.estimand,
        naive=estimator.naive(),
        would_settle=finding.would_settle,
        contradictions=context.contradictions,
        stability=finding.stability,
        graph=context.graph,
        search=context.search,
        rows=estimator.bare.rows,
        types={n: kind for n, kind in zip(source.names, kinds, strict=True) if n in examined},
        left_out={**context.left_out, **finding.left_out},
        assumptions=finding.assumptions,
        notes=(*finding.notes, *estimator.notes),
    )
    if finding.verdict == "not_a_cause":
        effect = replace(effect, estimate=0.0, interval=(0.0, 0.0), standard_error=0.0)
    elif finding.routes:
        effect = _estimated(effect, estimator, finding.routes)
    elif finding.options:
        effect = _with_possibilities(effect, estimator, finding)
    if effect.verdict in ("ambiguous", "confounded"):
        effect = replace(effect, bounds=_bounds(context, estimator))
    return replace(effect, notes=(*effect.notes, *context.notes))


def _estimated(effect: Effect, estimator: Estimator, routes: tuple[Route, ...]) -> Effect:
    found: dict[Route, Estimate] = {}
    refusals = []
    for route in routes:
        try:
            found[route] = estimator.estimate(route)
        except UnsupportedError as error:
            if route.kind == "adjustment":
                raise
            refusals.append(str(error))
    if not found:
        return replace(
            effect,
            verdict="confounded",
            reason=f"{effect.reason} The data do not support it. {refusals[0]}",
            would_settle=remedies(effect.graph, effect.treatment, effect.outcome),
        )
    route = min(found, key=lambda route: found[route].contrasts[0].standard_error)
    estimate, first = found[route], found[route].contrasts[0]
    return replace(
        effect,
        left_out={n: why for n, why in effect.left_out.items() if n not in route.given},
        estimate=first.estimate,
        interval=first.interval,
        standard_error=first.standard_error,
        adjustment=estimator.in_table_order(route.given),
        method=estimate.method,
        contrasts=estimate.contrasts,
        curve=estimate.curve,
        naive=estimator.naive(first.label),
        sensitivity=estimate.sensitivity,
        overlap=estimate.overlap,
        rows=estimate.rows,
        assumptions=(*effect.assumptions, *estimate.assumptions, *estimator.assumptions),
        notes=(*effect.notes, *estimate.notes),
    )


def _with_possibilities(effect: Effect, estimator: Estimator, finding: Finding) -> Effect:
    assert effect.naive
    possible, notes = [], []
    with Task("Estimating the possible effects", total=len(finding.options)) as task:
        for option in finding.options:
            value = (0.0, (0.0, 0.0)) if option.adjustment is None else None
            if option.adjustment is not None:
                with suppress(UnsupportedError):
                    first = estimator.estimate(Route(option.adjustment)).contrasts[0]
                    if first.label == effect.naive.label:
                        value = first.estimate, first.interval
            if value:
                names = option.adjustment and estimator.in_table_order(option.adjustment)
                possible.append(Possibility(option.condition, *value, names))
            else:
                notes.append(f"If {option.condition}, the rows cannot support an estimate.")
            task.advance()
    possible.sort(key=lambda each: each.estimate)
    return replace(effect, possible=tuple(possible), notes=(*effect.notes, *notes))


def _bounds(context: Context, estimator: Estimator) -> Range | None:
    """Limits on the first contrast, where treatment and outcome have levels."""
    study, graph = estimator.bare, context.graph
    if not (study.arms and study.outcome_levels) or graph.selected:
        return None
    from latentia.credal.causal import effect_bounds

    assert isinstance(context.source, Table)
    found = effect_bounds(
        context.source,
        study.treatment,
        study.outcome,
        graph=graph if context.stated and graph.kind in ("dag", "admg") else None,
        estimand=study.settings.estimand,
        treated=study.arms[1],
        control=study.arms[0],
        event=study.outcome_levels[0],
        time_limit=BOUNDS_SECONDS,
    )
    if found is None or found.interval is None:
        return None
    return Range(study.label(0, 0), found.lower, found.upper, found.interval, found.method)
