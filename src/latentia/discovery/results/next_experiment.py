"""Which node to set next: how many of a graph's open marks each would settle.

Setting a node shows, for each of its edges, whether it causes the other end. Each answer that the
graph allows is tried, and the orientation rules carry it on (He and Geng 2008).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from latentia.graph.edges import ARROW, TAIL, Links
from latentia.graph.graph import Graph
from latentia.graph.orientation import meek, zhang
from latentia.graph.orientation.marks import Marks, Reason
from latentia.graph.paths import ancestral
from latentia.runtime.errors import LimitError
from latentia.runtime.progress import Task
from latentia.runtime.results import Result
from latentia.runtime.wording import counted, wrapped

# Six neighbours that are all joined to each other allow this many.
MAX_OUTCOMES = 64
# Each outcome costs a pass over the graph, and this many edges in all take about a minute.
MAX_WORK = 3_000_000
MOST_LISTED = 10

_SET = Reason("experiment")
_End = tuple[int, int]


@dataclass(frozen=True)
class Prospect:
    """The open marks that setting `node` would settle, over the outcomes that the graph allows."""

    node: str
    at_least: int
    on_average: float
    at_most: int


@dataclass(frozen=True, repr=False)
class NextExperiments(Result):
    """The nodes with an open mark, the best to set first. An undirected edge has two such marks."""

    ranking: tuple[Prospect, ...]
    open_marks: int

    def __str__(self) -> str:
        if not self.ranking:
            return "No mark is open, so no experiment would add one."
        title = (
            f"Of {counted(self.open_marks, 'open mark')}, setting one column at random, in enough "
            "rows, would settle:"
        )
        lines = (
            f"  {each.node}: {each.at_least}"
            + f" to {each.at_most}, on average {each.on_average:.1f}"
            * (each.at_most > each.at_least)
            for each in self.ranking[:MOST_LISTED]
        )
        return "\n".join([wrapped(title), *lines])


def next_experiments(graph: Graph) -> NextExperiments:
    """A leaning counts as open, and is settled only by an experiment at its edge."""
    sufficient, favoured = graph.kind != "pag", graph.favoured().links
    drawn = Marks.from_links(graph.links, sufficient)
    nodes = [node for node in drawn.nodes if drawn.circles[node]]
    leaning = Marks.from_links(favoured, sufficient)
    outcomes = {node: list(islice(_into(leaning, node), MAX_OUTCOMES)) for node in nodes}
    if sum(map(len, outcomes.values())) * len(graph.edges) > MAX_WORK:
        raise LimitError("The graph has too many open marks to rank. Search fewer `columns`.")
    open_ends, unleaning, ranking = set(drawn.circle_ends()), set(leaning.circle_ends()), []
    with Task("Weighing experiments", len(nodes)) as task:
        for node in nodes:
            tried = [_after(favoured, sufficient, node, into) for into in outcomes[node]]
            counts = [
                len(open_ends & (_at(marks, node) | unleaning - set(marks.circle_ends())))
                for marks in [each for each in tried if _is_possible(each)] or tried
            ]
            mean = round(sum(counts) / len(counts), 2)
            ranking.append(Prospect(graph.nodes[node], min(counts), mean, max(counts)))
            task.advance()
    ranking.sort(key=lambda each: (-each.on_average, -each.at_least, each.node))
    return NextExperiments(tuple(ranking), len(open_ends))


def _into(marks: Marks, node: int) -> Iterator[tuple[int, ...]]:
    """The sets of open edges that may point at the node: those that make no new collider."""
    cliques: list[tuple[int, ...]] = [()]
    for clique in cliques:
        yield clique
        cliques += (
            (*clique, other)
            for other in sorted(marks.circles[node])
            if marks.adjacent[other].issuperset(clique) and other > max(clique, default=-1)
        )


def _after(links: Links, sufficient: bool, node: int, into: tuple[int, ...]) -> Marks:
    marks = Marks.from_links(links, sufficient)
    for other in sorted(marks.circles[node]):
        if other not in into:
            marks.direct(node, other, _SET)
        elif marks.put(other, node, ARROW, _SET) and sufficient:
            marks.put(node, other, TAIL, _SET)
    if sufficient:
        meek.close(marks)
    else:
        # A collider on a discriminating path would have been drawn already.
        zhang.close_arrowheads(marks, lambda path: False)
        zhang.close_tails(marks)
    return marks


def _is_possible(marks: Marks) -> bool:
    links = marks.links()
    if ancestral.directed_cycle(links):
        return False
    return not any(ancestral.false_arrowheads(links, ancestral.ancestor_bits(links)))


def _at(marks: Marks, node: int) -> set[_End]:
    """The ends that the experiment shows by itself."""
    own = {(other, node) for other in marks.adjacent[node]}
    return own | {(node, child) for child in marks.tails[node]}
