"""Colliders among the columns that came before the treatment (M-bias).

A column that makes two others dependent when it is held fixed causes neither of them, nor anything
else that is held fixed. So a witness that is independent of the outcome given the treatment, until
the column joins in, shows that the column causes neither of the pair.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from latentia.effects.identification.search import Searched
from latentia.effects.identification.witnesses import CLEAR, FAINT, LOUD, SILENT, Witness
from latentia.graph.paths.reachability import possible_ancestors

# The largest `Witness.coincidence` at which a column is left out, at which it is doubted, and at
# which it is doubted if the independence is a good one.
FOR_DROPPING, FOR_DOUBT, FOR_DOUBT_IF_SILENT = 0.3, 0.45, 0.8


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
    confounders = [n for n, a, b in zip(near, with_x, with_y, strict=True) if min(a, b) > CLEAR]
    causes = {a for a, b in searched.knowledge.required if b in (x, y)}
    above = graph.named(possible_ancestors(graph.links, graph.indices([x, y])))
    # Another collider, if held fixed, would drown the witness; the graph says which those may be.
    doubtful = {name for name in confounders if name in graph.nodes and name not in above}
    found = MBias()
    for name in (name for name in confounders if name not in causes):
        rests = {frozenset(near) - {name}, frozenset(near) - {name} - doubtful}
        witnesses = [w for rest in rests for w in _witnesses(searched, name, rest, x, y)]
        if not witnesses:
            continue
        best = min(witnesses, key=lambda each: (each.coincidence(), each.quiet))
        # Any of the confounders could have been the one that passed for a collider by chance.
        chance = best.coincidence(len(confounders) - (best.name in confounders))
        if chance < FOR_DROPPING and best.loud > LOUD:
            found.shown[name] = best.name
        elif chance < (FOR_DOUBT_IF_SILENT if best.quiet < SILENT else FOR_DOUBT):
            found.suspected.append(name)
    return found


def _witnesses(
    searched: Searched, name: str, rest: frozenset[str], x: str, y: str
) -> list[Witness]:
    """Those that act through the treatment alone, or through the column alone."""
    probe = searched.probe
    others = [other for other in probe.names if other in rest]
    tied = probe.witnesses(others, y, {x, *rest}, {x, name, *rest})
    tied = [each for each in tied if each.quiet < FAINT and each.loud > FAINT]
    with_x = probe.strengths((each.name, x, rest) for each in tied)
    with_column = probe.strengths((each.name, name, rest) for each in tied)
    return [
        each
        for each, a, b in zip(tied, with_x, with_column, strict=True)
        if min(a, b) < FAINT and max(a, b) > LOUD
    ]
