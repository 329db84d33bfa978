"""Direct tests that one column is not a cause of another.

Two lemmas of Claassen and Heskes (2011) hold whatever is hidden. A column that makes two
independent ones dependent when it is held fixed causes neither. One that is needed to make two
columns independent causes one of them, or another column that is held fixed.
"""

from latentia.effects.identification.search import Searched
from latentia.effects.identification.witnesses import CLEAR, QUIET, SILENT, Witness
from latentia.graph.graph import Graph

# How far back an arrowhead is traced to the collider that it follows from.
MAX_CHAIN = 2


class Arrowheads:
    """Tests the arrowheads of a learned PAG, which proposes the columns to try."""

    def __init__(self, searched: Searched, graph: Graph) -> None:
        self.graph, self.member = graph, searched.member(graph)
        self.probe, self.known = searched.probe, searched.knowledge
        self._settled: dict[tuple[str, str, int], bool] = {}

    def into(self, node: str, graph: Graph | None = None) -> list[str]:
        """The neighbours whose edge points at `node`."""
        graph = graph or self.graph
        return [n for n in graph.neighbours(node) if str(graph.edge(n, node)).endswith(">")]

    def holds(self, other: str, node: str, chain: int = MAX_CHAIN) -> bool:
        """Whether knowledge or tests show that `node` is no cause of `other`."""
        if self.known.precedes(other, node) or (other, node) in self.known.required:
            return True
        key = other, node, chain
        if key not in self._settled:
            self._settled[key] = self._as_collider(other, node) or (
                chain > 0 and self._by_chain(other, node, chain - 1)
            )
        return self._settled[key]

    def witnesses(self, other: str, node: str) -> list[Witness]:
        """The neighbours of `node` against `other`, without and with `node` held fixed."""
        graph = self.graph
        strangers = [n for n in graph.neighbours(node) if n != other and not graph.edge(n, other)]
        queries = [
            (name, other, given)
            for name in strangers
            for given in {frozenset(), *(self._behind(end, node) for end in (name, other))}
        ]
        quiet = self.probe.strengths(queries).tolist()
        loud = self.probe.strengths((a, b, {*given, node}) for a, b, given in queries).tolist()
        return [Witness(q[0], *both) for q, *both in zip(queries, quiet, loud, strict=True)]

    def _behind(self, name: str, but: str) -> frozenset[str]:
        return frozenset(self.member.parents(name)) - {but}

    def _as_collider(self, other: str, node: str) -> bool:
        return any(w.quiet < SILENT and w.loud > CLEAR for w in self.witnesses(other, node))

    def _by_chain(self, other: str, node: str, chain: int) -> bool:
        """`other` causes `node` if it carries to it a column that `other` does not cause."""
        rest = self._behind(node, other)
        sources = [n for n in self.into(other) if n != node and not self.graph.edge(n, node)]
        return any(
            w.quiet < QUIET and w.loud > CLEAR and self.holds(w.name, other, chain)
            for w in self.probe.witnesses(sources, node, {other, *rest}, rest)
        )
