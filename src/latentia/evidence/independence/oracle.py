"""The test that is never wrong: separation in a known graph."""

from latentia.evidence.independence.batch import OneAtATime
from latentia.graph.graph import Graph
from latentia.graph.paths.reachability import connected
from latentia.runtime.names import Names


class Oracle(OneAtATime):
    """Stands in for data: p is 1 where `graph` separates the pair, and 0 where it does not.

    `hidden` and `selected` add to the nodes that the graph itself marks so.
    """

    name = "oracle"
    exact = True

    def __init__(self, graph: Graph | str, hidden: Names = (), selected: Names = ()) -> None:
        graph = Graph.of(graph)
        graph.require_legal()
        self.graph = graph.replace(
            hidden=graph.hidden | set(graph.named(graph.indices(hidden))),
            selected=graph.selected | set(graph.named(graph.indices(selected))),
        )
        self.names = tuple(sorted(self.graph.measured))
        self._links = self.graph.member().links
        self._node = [self.graph.index(name) for name in self.names]
        self._selected = self.graph.indices(self.graph.selected)

    def compute(self, x: int, y: int, given: tuple[int, ...]) -> float:
        held = {self._node[z] for z in given} | self._selected
        return float(self._node[y] not in connected(self._links, [self._node[x]], held))
