"""Colliders among the columns that came before the treatment (M-bias).

A column that makes two others dependent when it is held fixed causes neither of them, nor anything
else that is held fixed. So a witness that is independent of the outcome given the treatment, until
the column joins in, shows that the column causes neither of the pair.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from latentia.discovery.confidence.model import BAR
from latentia.effects.identification.search import Searched
from latentia.effects.identification.witnesses import (
    COLLIDES,
    LIKELY,
    MARGIN,
    RELATED,
    Witness,
    best_witness,
)
from latentia.graph.paths.reachability import possible_ancestors

# Leaving out a true confounder can also cancel a witness's weak effect on the outcome, and each
# further confounder is one more that may have such an effect. So the equivalence margin shrinks
# with their number, down to this share, which a strong collider still meets.
_LEAST_MARGIN = 0.15


@dataclass
class MBias:
    """`shown` maps each collider to its witness; `suspected` ones might also be confounders."""

    shown: dict[str, str] = field(default_factory=dict)
    suspected: list[str] = field(default_factory=list)


def find_colliders(searched: Searched, near: Sequence[str], x: str, y: str) -> MBias:
    """Among `near`, the columns that look like confounders but are not."""
    graph, probe = searched.graph, searched.probe
    with_x = probe.strengths((name, x, near) for name in near)
    with_y = probe.strengths((name, y, [x, *near]) for name in near)
    confounders = [n for n, a, b in zip(near, with_x, with_y, strict=True) if min(a, b) > RELATED]
    causes = {a for a, b in searched.knowledge.required if b in (x, y)}
    above = graph.named(possible_ancestors(graph.links, graph.indices([x, y])))
    # Another collider, if held fixed, would drown the witness; the graph says which those may be.
    doubtful = {name for name in confounders if name in graph.nodes and name not in above}
    found, margin = MBias(), max(MARGIN / max(len(confounders) - 1, 1), _LEAST_MARGIN)
    for name in (name for name in confounders if name not in causes):
        rests = {frozenset(near) - {name}, frozenset(near) - {name} - doubtful}
        witnesses = [w for rest in rests for w in _witnesses(searched, name, rest, x, y)]
        # Any of the confounders could have been the one that passed for a collider by chance.
        tries = len(set(confounders) - {each.name for each in witnesses})
        witness, confidence = best_witness(
            witnesses, searched.assessment.trust, COLLIDES, tries, margin
        )
        if witness and confidence >= BAR:
            found.shown[name] = witness
        elif confidence >= LIKELY:
            found.suspected.append(name)
    return found


def _witnesses(
    searched: Searched, name: str, rest: frozenset[str], x: str, y: str
) -> list[Witness]:
    """Those that act through the treatment alone, or through the column alone."""
    probe = searched.probe
    others = [other for other in probe.names if other in rest]
    tied = probe.witnesses(others, y, {x, *rest}, {x, name, *rest})
    tied = [each for each in tied if each.independent < RELATED < each.dependent]
    with_x = probe.strengths((each.name, x, rest) for each in tied)
    with_column = probe.strengths((each.name, name, rest) for each in tied)
    return [
        each
        for each, a, b in zip(tied, with_x, with_column, strict=True)
        if min(a, b) < RELATED < max(a, b)
    ]
