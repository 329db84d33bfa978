"""The effects that a class of graphs allows: optimal IDA (Witte et al. 2020)."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from latentia.graph.edges import ARROW, CIRCLE, TAIL, Links
from latentia.graph.graph import Graph
from latentia.graph.identification.adjustment import Adjustment
from latentia.graph.orientation import meek
from latentia.graph.orientation.extension import extend
from latentia.graph.orientation.marks import Marks, Reason
from latentia.runtime.names import Name

MAX_ORIENTATIONS = 256

_SUPPOSED = Reason("supposed")


@dataclass(frozen=True)
class Candidate:
    """One possible effect: what to adjust for, or None where it is zero.

    `causes` and `effects` are the treatment's undecided neighbours that lie on that side of it in
    every orientation that gives this effect.
    """

    adjustment: tuple[str, ...] | None
    causes: tuple[str, ...]
    effects: tuple[str, ...]


@dataclass(frozen=True)
class Candidates:
    """The distinct possible effects; not all of them if `complete` is false."""

    found: tuple[Candidate, ...]
    complete: bool


def possible_adjustments(graph: Graph, treatment: Name, outcome: Name) -> Candidates:
    """The possible effects, over the ways to direct the undecided edges at the treatment.

    For a MAG or PAG these are only the effects possible if no directed edge hides a common
    cause; the true effect may be none of them.
    """
    x = graph.index(treatment)
    pag = graph.kind == "pag"
    undecided = sorted(
        w for w, near, far in graph.links[x] if near == CIRCLE or near == far == TAIL
    )
    ways = list(islice(_orientations(graph.links, x, undecided, pag), MAX_ORIENTATIONS + 1))
    sides: dict[tuple[str, ...] | None, tuple[set[int], set[int]]] = {}
    for marks in ways[:MAX_ORIENTATIONS]:
        member = Graph.from_links(
            graph.nodes,
            extend(marks) if graph.kind in ("cpdag", "mpdag", "pag") else graph.links,
            "admg",
            hidden=graph.hidden,
            selected=graph.selected,
        )
        question = Adjustment(member, treatment, outcome)
        if question.may_cause and question.efficient is None:
            continue
        adjustment = question.efficient if question.may_cause else None
        causes, effects = sides.setdefault(adjustment, (set(undecided), set(undecided)))
        causes &= marks.arrows[x]
        effects -= marks.arrows[x]
    found = (Candidate(z, graph.named(a), graph.named(b)) for z, (a, b) in sides.items())
    return Candidates(tuple(found), complete=len(ways) <= MAX_ORIENTATIONS)


def _orientations(links: Links, x: int, undecided: list[int], pag: bool) -> Iterator[Marks]:
    """Each way to direct the edges from x to `undecided` that adds no collider and no cycle."""
    waiting = [links]
    while waiting:
        current = waiting.pop()
        marks = Marks.from_links(current, sufficient=not pag)
        w = next((w for w in undecided if w in marks.circles[x]), None)
        if w is None:
            yield marks
            continue
        for inward in (True, False):
            if pag and inward and not marks.arrows[x] <= marks.adjacent[w]:
                continue
            marks = Marks.from_links(current, sufficient=not pag)
            marks.put(w, x, ARROW if inward else TAIL, _SUPPOSED)
            marks.put(x, w, TAIL if inward else ARROW, _SUPPOSED)
            if not pag:
                meek.close(marks)
            waiting.append(marks.links())
