"""The evidence of a search that has just run."""

from functools import cached_property

import numpy as np

from latentia.discovery.edge_strength import strengths
from latentia.discovery.results.provenance import EdgeEvidence, Provenance, Separator
from latentia.discovery.skeleton.state import SearchState
from latentia.evidence.independence.batch import Batch, Indices
from latentia.evidence.sample import Sample
from latentia.graph.graph import Graph
from latentia.graph.lags import lagged, split
from latentia.graph.orientation.marks import Marks, Reason

# Pairs that are independent outright grow with the square of the columns; past this many columns
# they are not listed one by one.
MAX_COLUMNS_LISTED = 100

_WHY = {
    "knowledge": "the knowledge says so",
    "experiment": "the experiments show it",
    "time": "nothing causes what came before it",
    "earlier step": "the cause's own earlier step reaches the effect only through it",
    "noise": "the noise is nearer to independent of the cause this way round",
    "collider": "{0} and {2} are independent only if {1} is not held fixed, as for a common effect",
    "M1": "otherwise {0} would be a common effect of {1} and {2}, which it is not",
    "M2": "the reverse would close a cycle through {2}",
    "M3": "the reverse would make {0} a common effect of {2} and {3}, or close a cycle",
    "M4": "the reverse would make {0} a common effect of {1} and {2}, or close a cycle",
    "R1": "the edge from {0} points at {1}, and {1} is not a common effect of {0} and {2}",
    "R2": "otherwise {2} would be a cause of {0}, against the marks that pass through {1}",
    "R3": "{1} is a common effect of {0} and {2}, while {3} is not",
    "R4": "the set that separates {0} from {last} settles whether {before_last} is a common effect",
    "R5": "it lies on a cycle without shortcuts or common effects, which only selection explains",
    "R6": "{1} acts on the selection, as its edge with {0} shows",
    "R7": "the edge of {0} and {1} leaves no other mark, as {1} is not a common effect",
    "R8": "{0} reaches {2} through {1}",
    "R9": "otherwise the path through {1} would make {0} a cause of {2} all the same",
    "R10": "one of the paths through {1} and {2} makes {0} a cause of {3}",
}


class LiveProvenance(Provenance):
    """Put into words only when asked: on a wide table that costs more than the search."""

    def __init__(
        self, search: SearchState, marks: Marks, graph: Graph, sample: Sample | None
    ) -> None:
        self._search, self._marks, self._graph, self._sample = search, marks, graph, sample
        self._at = {name: node for node, name in enumerate(search.names)}

    @cached_property
    def edges(self) -> tuple[EdgeEvidence, ...]:  # type: ignore[override]
        ends = [(self._at[a], self._at[b]) for a, _, b in self._graph.edges]
        if window := self._search.constraints.stationarity:
            ends = [next(window.copies(*pair)) for pair in ends]
        marks, names = self._marks, self._search.names
        causes = [{a for a in marks.arrows[b] if b not in marks.arrows[a]} for b in marks.nodes]
        asked = [(a, b, sorted((causes[a] | causes[b]) - {a, b})) for a, b in ends]
        named = [(names[a], names[b], [names[z] for z in given]) for a, b, given in asked]
        sizes = (
            strengths(self._sample, named) if self._sample and ends else [(None, False)] * len(ends)
        )
        whys = [
            (self._why(marks.reasons.get((b, a))), self._why(marks.reasons.get((a, b))))
            for a, b in ends
        ]
        parts = zip(self._graph.edges, whys, self._p_values(asked), sizes, strict=True)
        return tuple(EdgeEvidence(edge, why, p, *size) for edge, why, p, size in parts)

    @cached_property
    def separators(self) -> tuple[Separator, ...]:  # type: ignore[override]
        search = self._search
        if search.active.sum() <= MAX_COLUMNS_LISTED:
            pairs: Indices = np.argwhere(np.triu(np.outer(search.active, search.active), 1)).astype(
                np.int32
            )
        else:
            pairs = search.skeleton.separated_pairs(conditional_only=True)
            pairs = pairs[search.active[pairs].all(axis=1)]
        named = sorted(sorted((search.names[a], search.names[b])) for a, b in pairs.tolist())
        return tuple(found for a, b in named if (found := self.separator(a, b)))

    def separator(self, a: str, b: str) -> Separator | None:
        if self._search.constraints.stationarity and (steps := min(split(a)[1], split(b)[1])):
            # The set of the newest copy, which may now reach back beyond the window.
            newest = self.separator(lagged(a, -steps), lagged(b, -steps))
            older = tuple(lagged(name, steps) for name in newest.given) if newest else ()
            return newest and Separator(a, b, older, newest.p_value)
        i, j, skeleton = self._at[a], self._at[b], self._search.skeleton
        if j in self._marks.adjacent[i] or (given := skeleton.separator(i, j)) is None:
            return None
        names = tuple(sorted(self._search.names[z] for z in given))
        return Separator(a, b, names, skeleton.p_value(i, j))

    def _why(self, reason: Reason | None) -> str | None:
        if reason is None:
            return None
        names = [self._search.names[node] for node in reason.nodes] or ["", ""]
        return _WHY[reason.rule].format(*names, last=names[-1], before_last=names[-2])

    def _p_values(self, asked: list[tuple[int, int, list[int]]]) -> list[float | None]:
        test = self._search.scheduler.test
        if test.exact or test.name == "function" or not asked:
            return [None] * len(asked)
        return [None if np.isnan(p) else p for p in test.p_values(Batch.of(asked)).tolist()]
