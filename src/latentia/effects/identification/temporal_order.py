"""The verdict where time order settles what to adjust for.

The default is `assumed`. One independence can overturn it: by exposing a collider among the earlier
columns, or as a witness for or against hidden confounding. But two paths that happen to cancel give
an independence too, and the more columns there are, the likelier that is. So each gets a
confidence. It is acted on from the bar up; from even odds to the bar the answer is `ambiguous`.
"""

from collections.abc import Sequence
from dataclasses import replace

from latentia.discovery.confidence.model import BAR
from latentia.effects.identification.finding import (
    NO_CANCELLING,
    Finding,
    Option,
    an_instrument,
    confounded_by,
    supported_by,
)
from latentia.effects.identification.m_bias import MBias, find_colliders
from latentia.effects.identification.search import Searched
from latentia.effects.identification.witnesses import (
    CONFIRMS,
    LIKELY,
    OVERTURNS,
    RELATED,
    Witness,
    best_witness,
)
from latentia.effects.strategy import Backdoor
from latentia.runtime.wording import counted, listed

# All earlier columns are adjusted for while each has this many rows.
ROWS_PER_COVARIATE = 10
MAX_COVARIATES = 300

_ASSUMPTIONS = ("The time order is right.", NO_CANCELLING)


def earlier_columns(searched: Searched, x: str, y: str) -> list[str] | None:
    """The columns known to precede the treatment, if the order of the rest does not matter."""
    known, probe = searched.knowledge, searched.probe
    if not (known.precedes(x, y) or (x, y) in known.required):
        return None
    earlier = [name for name in probe.names if known.precedes(name, x)]
    unplaced = [
        name
        for name in searched.graph.nodes
        if name not in (x, y) and not known.precedes(name, x) and not known.precedes(x, name)
    ]
    near = _neighbours(searched, earlier, x, y)
    with_x = probe.strengths((name, x, near) for name in unplaced)
    with_y = probe.strengths((name, y, [x, *near]) for name in unplaced)
    return earlier if ((with_x < RELATED) | (with_y < RELATED)).all() else None


def _neighbours(searched: Searched, earlier: Sequence[str], x: str, y: str) -> list[str]:
    graphs = [graph for graph in (searched.graph, searched.rival) if graph]
    near = {name for graph in graphs for end in (x, y) for name in graph.neighbours(end)}
    return [name for name in earlier if name in near]


def by_time(searched: Searched, earlier: list[str], x: str, y: str) -> Finding:
    near = searched.probe.completed(
        _neighbours(searched, earlier, x, y), earlier, (x, ()), (y, [x])
    )
    colliders = MBias() if searched.plan.untested else find_colliders(searched, near, x, y)
    left_out = _left_out(searched, colliders.shown, earlier, y)
    near, covariates = ([n for n in names if n not in left_out] for names in (near, earlier))
    notes: tuple[str, ...] = ()
    if len(covariates) > min(searched.sample.rows // ROWS_PER_COVARIATE, MAX_COVARIATES):
        notes = (
            f"{counted(len(covariates), 'covariate')} are too many to adjust for, so only those "
            f"that are related to {x} or {y} were used.",
        )
        covariates = near
    if searched.plan.untested:
        # No witness counts that was tested without them.
        finding = _assumed([*covariates, *searched.plan.untested], x, y)
    elif colliders.suspected:
        finding = _collider_or_confounder(colliders.suspected, covariates, x, y)
    else:
        finding = _weigh_witnesses(searched, near, covariates, x, y)
    assumptions = dict.fromkeys([*finding.assumptions, *[NO_CANCELLING] * bool(left_out)])
    return replace(finding, assumptions=tuple(assumptions), notes=notes, left_out=left_out)


def _left_out(
    searched: Searched, shown: dict[str, str], earlier: list[str], y: str
) -> dict[str, str]:
    graph = searched.graph
    below = graph.descendants(name for name in shown if name in graph.nodes)
    return {name: "it follows from a collider" for name in below if name in earlier} | {
        name: "it is a collider, so adjusting for it would add bias (holding it fixed makes "
        f"{witness} and {y} dependent)"
        for name, witness in shown.items()
    }


def _weigh_witnesses(
    searched: Searched, near: list[str], covariates: list[str], x: str, y: str
) -> Finding:
    probe, required = searched.probe, searched.knowledge.required
    strengths = probe.strengths((name, x, near) for name in near)
    causes = [
        n for n, z in zip(near, strengths, strict=True) if z > RELATED and (n, y) not in required
    ]
    trust = searched.assessment.trust
    through_x = probe.witnesses(causes, y, [x, *near], near)
    witness, for_support = best_witness(through_x, trust, CONFIRMS)
    unrelated = [] if (x, y) in required else probe.witnesses(causes, y, near, [x, *near])
    stranger, for_confounding = best_witness(unrelated, trust, OVERTURNS)
    if witness and for_support >= BAR and for_confounding < LIKELY:
        others = [name for name in near if name != witness]
        telling = set(others) & set(searched.graph.neighbours(y))
        adjustment = probe.completed(telling, others, (y, [x]))
        left = probe.strength(witness, y, [x, *adjustment])
        doubt = searched.doubt_of_witness(for_support, witness, left, x, adjustment)
        return replace(supported_by(witness, adjustment, x, y, doubt), assumptions=_ASSUMPTIONS)
    if stranger and for_confounding >= LIKELY and for_support < BAR:
        if for_confounding < BAR:
            return _confounded_or_cancelling(stranger, covariates, x, y)
        return replace(confounded_by(stranger, x, y, for_confounding), assumptions=_ASSUMPTIONS)
    if for_confounding < LIKELY and (masking := _masking(searched, near, x, y)):
        return _collider_or_confounder([masking], covariates, x, y)
    return _assumed(covariates, x, y)


def _assumed(covariates: list[str], x: str, y: str) -> Finding:
    first = f"The columns adjusted for were settled before {x}, and " if covariates else ""
    return Finding(
        "assumed",
        "Time order settles what to adjust for, but the data can neither show nor exclude a "
        f"hidden common cause of {x} and {y}.",
        (Backdoor(tuple(covariates)),),
        would_settle=(an_instrument(x, y),),
        assumptions=(
            f"No unmeasured cause drives both {x} and {y}, as is certain if {x} was randomised.",
            f"{first}{x} was settled before {y}.",
        ),
    )


def _masking(searched: Searched, near: list[str], x: str, y: str) -> str | None:
    """A column without which the pair is independent, where the graph took that at face value."""
    probe, required = searched.probe, searched.knowledge.required
    if searched.graph.edge(x, y):
        return None
    names = [name for name in near if (name, x) not in required and (name, y) not in required]
    tied = probe.strength(x, y, near)
    apart = probe.strengths((x, y, set(near) - {name}) for name in names).tolist()
    witnesses = [Witness(name, low, tied) for name, low in zip(names, apart, strict=True)]
    name, confidence = best_witness(witnesses, searched.assessment.trust, OVERTURNS)
    return name if confidence >= LIKELY else None


def _collider_or_confounder(names: list[str], covariates: list[str], x: str, y: str) -> Finding:
    named = listed(names, last="or")
    return Finding(
        "ambiguous",
        f"{named} looks like a collider, which must not be adjusted for. But a confounder, which "
        "must be, looks the same when two paths happen to cancel.",
        options=(
            Option(
                f"{named} causes neither {x} nor {y}",
                tuple(n for n in covariates if n not in names),
            ),
            Option(f"{named} causes {x} or {y}", tuple(covariates)),
        ),
        would_settle=(
            f"If {named} affects {x} or {y}, require that edge in `knowledge`. If not, take the "
            "column out of `before`.",
        ),
    )


def _confounded_or_cancelling(witness: str, covariates: list[str], x: str, y: str) -> Finding:
    return Finding(
        "ambiguous",
        f"{witness} is related to {x}, yet hardly to {y}. Either a hidden cause is behind the "
        f"association of {x} and {y}, or the direct effect of {witness} on {y} happens to cancel "
        f"its effect through {x}.",
        options=(
            Option(f"{witness} has no other link to {y}", None),
            Option(f"{witness} affects {y} directly", tuple(covariates)),
        ),
        would_settle=(
            f"If {witness} affects {y} directly, require that edge in `knowledge`. If it cannot, "
            f"pass design=lt.Instrument({witness!r}).",
        ),
    )
