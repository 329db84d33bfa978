"""The confidence in the marks of a PAG, whichever search it came from."""

from functools import cached_property

from latentia.discovery.confidence.features import Features
from latentia.discovery.confidence.model import Chances, chances, trust_of
from latentia.discovery.confidence.witnesses import End, Kind, detours
from latentia.evidence.independence.batch import IndependenceTest
from latentia.evidence.sample import Sample
from latentia.graph.edges import ARROW, edges_of
from latentia.graph.graph import Graph
from latentia.graph.knowledge import Knowledge
from latentia.graph.orientation.marks import Marks


class Assessment:
    """`graph` may lack some of the sample's columns. Its leanings are weighed like its marks."""

    def __init__(
        self,
        graph: Graph,
        sample: Sample,
        test: IndependenceTest,
        known: Knowledge,
        rival: Graph | None,
    ) -> None:
        self._names = names = sample.names
        self._at = {name: node for node, name in enumerate(names)}
        self._graph = graph.favoured()
        self._marks = marks = Marks.from_links(self._graph.replace(nodes=names).links)
        required = set(map(frozenset, known.required))
        stated = {
            (a, b)
            for b in marks.nodes
            for a in marks.adjacent[b] - marks.circles[b]
            if {names[a], names[b]} in required
            or (marks.at(a, b) == ARROW and known.precedes(names[a], names[b]))
        }
        ordered = (
            Marks.from_links(rival.replace(nodes=names).links, sufficient=True) if rival else None
        )
        nodes = [self._at[name] for name in graph.nodes]
        self._features = Features(sample, test, marks, stated, ordered, nodes)

    @cached_property
    def _chances(self) -> Chances:
        return chances(self._features)

    @cached_property
    def trust(self) -> float:
        return trust_of(self._features)

    @cached_property
    def asserted(self) -> Graph:
        """The graph with only the marks that reach the bar."""
        edges = edges_of(self._names, self._chances.asserted(self._marks).links())
        leanings = set(edges_of(self._names, self._marks.links())) - set(edges)
        return self._graph.replace(edges=edges, leanings=leanings)

    def mark(self, a: str, b: str) -> float:
        """The confidence in the arrowhead or tail at b, on its edge with a; 0 for a circle."""
        return self._chances.marks.get((self._at[a], self._at[b]), 0.0)

    def witness(self, a: str, b: str, kind: Kind) -> str | None:
        """The best of that kind which passes the equivalence test for the arrowhead at b."""
        every = self._features.witnesses[self._at[a], self._at[b]]
        passing = [w for w in every if w.equivalent and w.kind == kind]
        return self._names[max(passing, key=lambda w: w.evidence).node] if passing else None

    def is_shown(self, a: str, b: str) -> bool:
        """Whether the arrowhead at b is known, has a witness, or follows from two such."""
        return (self._at[a], self._at[b]) in self._shown

    @cached_property
    def _shown(self) -> set[End]:
        witnesses = self._features.witnesses
        shown = {end for end, each in witnesses.items() if any(w.equivalent for w in each)}
        shown.update(self._features.known)
        while following := {
            (a, b)
            for a, b in witnesses.keys() - shown
            if any({(a, m), (m, b)} <= shown for m in detours(self._marks, a, b))
        }:
            shown |= following
        return shown
