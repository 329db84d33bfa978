"""The verdict where time order settles what to adjust for.

The default is `assumed`. Direct tests can find a collider to leave out, a witness against hidden
confounding (Entner, Hoyer and Spirtes 2013), or a witness for it.
"""

from collections.abc import Sequence
from dataclasses import replace

from latentia.effects.estimation import Route
from latentia.effects.finding import (
    NO_CANCELLING,
    Finding,
    Option,
    an_instrument,
    confounded_by,
    supported_by,
)
from latentia.effects.probe import CLEAR, FAINT, SILENT, Witness, best_witness
from latentia.effects.searching import Searched
from latentia.graph.reachability import possible_ancestors
from latentia.runtime.wording import counted

# All earlier columns are adjusted for while each has this many rows.
ROWS_PER_COVARIATE = 10
MAX_COVARIATES = 300
# Caution is cheap and a claim is not, so an independence that withholds the estimate or drops a
# collider may be weaker than one that supports it.
DOUBT_COINCIDENCE, SUPPORT_COINCIDENCE = 0.35, 0.25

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
    near = _near(searched, earlier, x, y)
    with_x = probe.strengths((name, x, near) for name in unplaced)
    with_y = probe.strengths((name, y, [x, *near]) for name in unplaced)
    return earlier if ((with_x < FAINT) | (with_y < FAINT)).all() else None


def _near(searched: Searched, earlier: Sequence[str], x: str, y: str) -> list[str]:
    graphs = [graph for graph in (searched.graph, searched.rival) if graph]
    near = {name for graph in graphs for end in (x, y) for name in graph.neighbours(end)}
    return [name for name in earlier if name in near]


def by_time(searched: Searched, earlier: list[str], x: str, y: str) -> Finding:
    probe = searched.probe
    near = probe.completed(_near(searched, earlier, x, y), earlier, (x, ()), (y, [x]))
    colliders = _colliders(searched, near, x, y)
    near = [name for name in near if name not in colliders]
    covariates, notes = [name for name in earlier if name not in colliders], ()
    if len(covariates) > min(searched.sample.rows // ROWS_PER_COVARIATE, MAX_COVARIATES):
        notes = (
            f"The rows cannot bear {counted(len(covariates), 'covariate')}, so only those that "
            f"are related to {x} or {y} were adjusted for.",
        )
        covariates = near
    elif colliders:
        # What a collider causes would open the same path.
        below = set(searched.graph.descendants(colliders)) - set(near)
        covariates = [name for name in covariates if name not in below]
    finding = _judge(searched, near, covariates, x, y)
    return replace(finding, notes=notes + finding.notes, left_out=colliders)


def _judge(searched: Searched, near: list[str], covariates: list[str], x: str, y: str) -> Finding:
    probe, known = searched.probe, searched.knowledge
    strong = probe.strengths((name, x, near) for name in near) > CLEAR
    causes = [
        n for n, flag in zip(near, strong, strict=True) if flag and (n, y) not in known.required
    ]
    against = best_witness(
        probe.witnesses(causes, y, [x, *near], near), SILENT, SUPPORT_COINCIDENCE
    )
    hidden = best_witness(probe.witnesses(causes, y, near, [x, *near]), FAINT, DOUBT_COINCIDENCE)
    if hidden and not against:
        return replace(confounded_by(hidden.name, x, y), assumptions=_ASSUMPTIONS)
    if against and not hidden and not searched.curved(x, y):
        telling = [n for n in searched.graph.neighbours(y) if n in near and n != against.name]
        adjustment = probe.completed(telling, [n for n in near if n != against.name], (y, [x]))
        return replace(supported_by(against.name, adjustment, x, y), assumptions=_ASSUMPTIONS)
    if masking := _masking(searched, near, x, y):
        return _masked(masking, covariates, x, y)
    first = f"The columns adjusted for were settled before {x}, and " if covariates else ""
    return Finding(
        "assumed",
        f"Time order settles what to adjust for, but the data can neither show nor exclude a "
        f"hidden common cause of {x} and {y}.",
        (Route(tuple(covariates)),),
        would_settle=(an_instrument(x, y),),
        assumptions=(
            f"No unmeasured cause drives both {x} and {y}, as is certain if {x} was randomised.",
            f"{first}{x} was settled before {y}.",
        ),
    )


def _colliders(searched: Searched, near: list[str], x: str, y: str) -> dict[str, str]:
    """Columns that the graph and a direct test both show to cause neither of the pair."""
    graph, probe = searched.graph, searched.probe
    above = graph.named(possible_ancestors(graph.links, graph.indices([x, y])))
    suspects = [name for name in near if name in graph.nodes and name not in above]
    rest = [name for name in near if name not in suspects]
    found = {}
    for name in suspects:
        others = [n for n in {*rest, *graph.neighbours(name)} if searched.knowledge.precedes(n, x)]
        others = [n for n in probe.names if n in others and n not in suspects]
        witnesses = probe.witnesses(others, y, [x, *rest], [x, name, *rest])
        if witness := best_witness(witnesses, FAINT, 2 * DOUBT_COINCIDENCE):
            found[name] = (
                f"it is a collider, so adjusting for it would add bias (holding it fixed makes "
                f"{witness.name} and {y} dependent)"
            )
    return found


def _masking(searched: Searched, near: list[str], x: str, y: str) -> str | None:
    """A column without which the pair is independent: a collider, or a confounder that masks."""
    probe = searched.probe
    loud = probe.strength(x, y, near)
    quiet = probe.strengths((x, y, set(near) - {name}) for name in near)
    witnesses = [Witness(name, low, loud) for name, low in zip(near, quiet.tolist(), strict=True)]
    best = best_witness(witnesses, FAINT, DOUBT_COINCIDENCE)
    return best.name if best and not searched.graph.edge(x, y) else None


def _masked(name: str, covariates: list[str], x: str, y: str) -> Finding:
    rest = tuple(other for other in covariates if other != name)
    return Finding(
        "ambiguous",
        f"{x} and {y} are related only once {name} is held fixed. Either {name} is a collider, and "
        "adjusting for it creates that relation, or it is a confounder that just cancels the effect.",
        options=(
            Option(f"{name} causes neither {x} nor {y}", rest),
            Option(f"{name} causes {x} or {y}", tuple(covariates)),
        ),
        would_settle=(
            f"If {name} affects {x} or {y}, require that edge in `knowledge`. If not, take it out "
            "of `before`.",
        ),
    )
