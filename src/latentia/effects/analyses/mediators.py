"""Whether an effect can be split at its mediators.

Natural effects need the mediators to be as good as random, given the treatment and the earlier
columns. A common cause of mediator and outcome that the treatment changes breaks that, and no
adjustment mends it (Avin, Shpitser and Pearl 2005).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from latentia.data.table import Table
from latentia.effects.estimation import Prepared
from latentia.effects.estimators.covariates import Covariates
from latentia.effects.record import Verdict
from latentia.graph.graph import Graph
from latentia.runtime.arrays import Floats
from latentia.runtime.wording import listed
from latentia.stats.linalg import standardised
from latentia.stats.ols import Projection

# A column is named if both of its links pass this level, divided by the root of their number.
SUSPECT_LEVEL = 0.01
MAX_SUSPECT_LEVELS = 10


@dataclass(frozen=True)
class Splitting:
    """The verdict on a split, what to hold fixed for it, and the columns that stand in its way."""

    verdict: Verdict
    reason: str
    given: tuple[str, ...] = ()
    confounders: tuple[str, ...] = ()


def by_graph(
    graph: Graph, x: str, y: str, through: Sequence[str], given: Sequence[str]
) -> Splitting:
    """In a DAG or ADMG that the user vouches for."""
    named, below = listed(through), set(graph.descendants(x))
    on_paths = below & set(graph.ancestors(y))
    if not on_paths & set(through):
        return Splitting("not_a_cause", f"In your graph, no path from {x} to {y} passes {named}.")
    past_mediators = _without_arrows_from(graph, through)
    both = below & set(graph.ancestors(through)) & set(past_mediators.ancestors(y))
    if confounders := tuple(n for n in graph.nodes if n in both - {x, y, *through}):
        return _changed_confounders(confounders, "In your graph", x, y, through, graph.hidden)
    above = set(graph.ancestors([x, y, *through])) - below - set(through)
    widest = tuple(name for name in graph.measured if name in above)
    past_treatment, broken = _without_arrows_from(graph, [x]), f"{named} and {y}"
    for held in (tuple(name for name in given if name not in through), widest):
        if below.isdisjoint(held) and past_mediators.separated(through, y, [x, *held]):
            if past_treatment.separated(x, [y, *through], held):
                reason = f"In your graph, nothing confounds {x}, {named} and {y}"
                return Splitting("supported", f"{reason}, given {listed(held)}.", held)
            broken = f"{x} and {named}"
    return Splitting(
        "confounded",
        f"In your graph, no measured columns close the non-causal paths between {broken}.",
    )


def _without_arrows_from(graph: Graph, names: Sequence[str]) -> Graph:
    kept = [edge for edge in graph.edges if not (edge[1] == "-->" and edge[0] in names)]
    return Graph(kept, nodes=graph.nodes, kind="admg", hidden=graph.hidden, selected=graph.selected)


def _changed_confounders(
    names: tuple[str, ...],
    source: str,
    x: str,
    y: str,
    through: Sequence[str],
    hidden: frozenset[str],
) -> Splitting:
    way_on = "Measure it, and then add it" if hidden & set(names) else f"Add {listed(names)}"
    reason = (
        f"{source}, {x} changes {listed(names)}, which in turn bears on both {listed(through)} and "
        f"{y}. No adjustment can then tell the direct effect from the indirect one. {way_on} to "
        "`through`, for the effect that passes any of them."
    )
    return Splitting("confounded", reason, confounders=names)


def by_rows(
    prepared: Prepared, through: Sequence[str], others: Table | None, between: Sequence[str]
) -> Splitting:
    """Without a graph, the table's `others` are searched for common causes.

    Those `between` are known to come after the treatment and before the mediators.
    """
    frame, given = prepared.frame, prepared.strategy.given
    x, y, named = frame.treatment, frame.outcome, listed(through)
    linked, changed = _suspects(prepared, through, others) if others else ([], [])
    if known := tuple(name for name in changed if name in between):
        return _changed_confounders(known, "By the data", x, y, through, frozenset())
    reason = (
        f"The split holds only if nothing but {listed([x, *given], most=6)} drives both {named} "
        f"and {y}. Randomising {x} does not ensure that."
    )
    if changed:
        reason += (
            f" The data give cause for doubt: {listed(changed, most=6)} may be changed by {x}, and "
            f"bear on both. If so, and if that comes before {named}, the split is wrong; add such "
            "a column to `through`."
        )
    if steady := [name for name in linked if name not in changed]:
        reason += (
            f" Both are related to {listed(steady, most=6)}. Add to `before` what was settled "
            f"before {x}."
        )
    return Splitting("assumed", reason, given, (*changed, *steady))


def _suspects(
    prepared: Prepared, through: Sequence[str], others: Table
) -> tuple[list[str], list[str]]:
    """The columns related to a mediator and to the outcome; and those that follow the treatment."""
    frame, strength = prepared.frame, {}
    design = Covariates(frame, prepared.strategy.given).design
    mediators, outcome = frame.straight(through), frame.responses[:, :1]
    steps = [
        (frame.projection(design.after(held)), target)
        for held, target in (
            (frame.join([]), frame.treatments),
            (frame.treatments, mediators),
            (frame.join([frame.treatments, mediators]), outcome),
        )
    ]
    left = [(projection, projection.residuals(target)) for projection, target in steps]
    level = SUSPECT_LEVEL / len(others.names) ** 0.5
    for name, levels in zip(others.names, others.levels, strict=True):
        values = others.column(name)[prepared.origin, None]
        if len(levels) > MAX_SUSPECT_LEVELS or np.isnan(values).mean() > 0.5:
            continue
        if len(levels) > 2:
            values = np.where(np.isnan(values), np.nan, values == np.arange(len(levels)))
        block = np.nan_to_num(standardised(values))
        strength[name] = [_p_value(prepared, projection, block, own) for projection, own in left]
    linked = [
        n
        for n in sorted(strength, key=lambda n: max(strength[n][1:]))
        if max(strength[n][1:]) < level
    ]
    return linked, [name for name in linked if strength[name][0] < SUSPECT_LEVEL]


def _p_value(prepared: Prepared, projection: Projection, block: Floats, targets: Floats) -> float:
    """That the products of two blocks' residuals have mean zero, by Bonferroni's rule."""
    structure, own = prepared.frame.structure, projection.residuals(block)
    if np.square(own).mean() < 1e-9:
        return 1.0
    terms = (own[:, :, None] * targets[:, None, :]).reshape(len(own), -1)
    errors = np.linalg.norm(structure.totals(terms - terms.mean(axis=0)), axis=0)
    largest = np.abs(terms.sum(axis=0) / (errors + 1e-300)).max()
    return float(2 * stdtr(min(structure.freedom, len(own)), -largest) * terms.shape[1])
