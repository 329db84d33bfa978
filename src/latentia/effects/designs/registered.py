"""An analysis that was planned before the data were seen: run as planned, and then criticised."""

from collections.abc import Iterator
from dataclasses import replace

from latentia.effects.analyses.requests import Requests
from latentia.effects.assemble import Context, answer
from latentia.effects.fit import EstimationOptions, UnsupportedError
from latentia.effects.identification.finding import Finding
from latentia.effects.record import Verdict
from latentia.effects.result import Effect
from latentia.effects.strategy import Backdoor
from latentia.effects.summary import with_interval
from latentia.graph.identification.adjustment import Adjustment
from latentia.runtime.wording import listed

# The usual limit for a standardised difference that weighting leaves.
IMBALANCE = 0.1
# Two analyses of the same rows that differ by so many standard errors tell different stories.
DISAGREEMENT = 1.0


def as_planned(
    context: Context, finding: Finding, x: str, y: str, options: EstimationOptions
) -> Effect:
    """The planned estimate, under the verdict that the data give it."""
    unplanned = replace(options, adjust=None, estimator="auto")
    try:
        default = answer(replace(context, requests=Requests()), finding, x, y, unplanned)
    except UnsupportedError:
        default = None
    objections = list[str]()
    if (adjust := options.adjust) is not None:
        finding, objections = _with_plan(context, finding, x, y, adjust)
    if finding.strategies:
        # The interval is the planned one, so doubt about a learned graph does not widen it.
        finding = replace(finding, doubt=None)
    usual = (default and default.adjustment) or ()
    effect = answer(replace(context, described=usual), finding, x, y, options)
    if not effect.contrasts:
        return effect
    verdict, differs = effect.verdict, list(_disagreement(effect, default))
    omitted = set(usual) - set(effect.adjustment or ())
    if default and default.contrasts and omitted and verdict == "assumed":
        low, high = effect.contrasts[0].interval
        if not low <= default.contrasts[0].estimate <= high:
            verdict = "confounded"
            reason = f"The plan leaves out {listed(sorted(omitted))}, which changes the answer."
            effect = replace(effect, reason=reason)
    return replace(
        effect,
        verdict=verdict,
        planned=True,
        objections=(*objections, *effect.objections, *differs, *_imbalance(effect)),
    )


def _with_plan(
    context: Context, finding: Finding, x: str, y: str, adjust: tuple[str, ...]
) -> tuple[Finding, list[str]]:
    verdict, reason = finding.verdict, finding.reason
    chosen = [set(each.given) for each in finding.strategies if isinstance(each, Backdoor)]
    objections = [
        f"The plan adjusts for {name}, which would be left out: {why.rstrip('.')}."
        for name, why in finding.left_out.items()
        if name in adjust
    ]
    if verdict not in ("supported", "assumed"):
        objections.append(reason)
    elif context.stated:
        verdict, reason = _by_graph(context, x, y, adjust)
        objections += [reason] * (verdict == "confounded")
    elif verdict == "supported" and set(adjust) not in chosen:
        verdict = "assumed"
        reason = (
            f"The data can neither show nor exclude a hidden common cause of {x} and {y} that the "
            "planned adjustment leaves."
        )
    kept = verdict == finding.verdict and bool(finding.strategies)
    assumptions = finding.assumptions
    if verdict == "assumed" and not kept:
        assumptions = (f"No unmeasured cause drives both {x} and {y}.", *assumptions)
    strategies = (Backdoor(adjust),)
    plan = replace(finding, verdict=verdict, reason=reason, strategies=strategies, options=())
    return replace(plan, assumptions=assumptions), objections


def _by_graph(context: Context, x: str, y: str, adjust: tuple[str, ...]) -> tuple[Verdict, str]:
    graph = context.graph
    drawn = [name for name in adjust if name in graph.nodes]
    if later := [name for name in drawn if name in graph.descendants(x)]:
        fault = f"adjusts for {listed(later)}, which {x} changes"
    else:
        fault = f"leaves a non-causal path open from {x} to {y}"
    if not Adjustment(graph, x, y).is_valid(drawn):
        return "confounded", f"In your graph, the plan {fault}."
    if absent := [name for name in adjust if name not in drawn]:
        return "assumed", f"Your graph lacks {listed(absent)}, so it cannot vouch for the plan."
    return "supported", f"In your graph, the plan closes every non-causal path from {x} to {y}."


def _disagreement(effect: Effect, default: Effect | None) -> Iterator[str]:
    if not (default and default.contrasts):
        return
    own, other = effect.contrasts[0], default.contrasts[0]
    margin = abs(own.interval[other.estimate > own.estimate] - own.estimate)
    if own.label == other.label and abs(other.estimate - own.estimate) > DISAGREEMENT * margin / 2:
        yield (
            f"Without the plan, the estimate is {with_interval(other.estimate, other.interval)}, "
            f"by {default.method}, adjusted for {listed(default.adjustment or ())}."
        )


def _imbalance(effect: Effect) -> Iterator[str]:
    sizes = {each.label: abs(each.after or 0) for each in effect.covariates}
    if uneven := [label for label, size in sizes.items() if size > IMBALANCE]:
        yield (
            f"After adjustment, the arms still differ in {listed(uneven, most=6)}, "
            f"by up to {max(sizes.values()):.2f} standard deviations."
        )
