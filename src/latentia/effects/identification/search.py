"""The learned graphs on which a verdict is based, with the means to test them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from latentia.discovery.api import discover
from latentia.discovery.hybrid.gfci import dag_links
from latentia.discovery.results.discovery import Discovery
from latentia.discovery.score_based.boss import best_dag
from latentia.discovery.skeleton.background import Constraints
from latentia.effects.identification.witnesses import DirectTests
from latentia.evidence.independence.registry import choose_test
from latentia.evidence.resampling import on_halves
from latentia.evidence.sample import Sample
from latentia.graph.edges import ARROW
from latentia.graph.graph import Graph
from latentia.graph.knowledge import Knowledge
from latentia.graph.orientation.equivalence import class_marks, complete
from latentia.graph.orientation.marks import Reason
from latentia.runtime.executor import Executor, Workers

HALVES = 4


@dataclass(frozen=True)
class SearchOptions:
    """The options of `effect` that bear on the search.

    `untested` are columns settled before the treatment that the search goes without.
    """

    knowledge: Knowledge
    test: Any = "auto"
    alpha: float = 0.01
    seed: int = 0
    untested: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Searched:
    """`graph` is a PAG, and `rival` the graph of a search that assumes no hidden causes.

    `sample` may hold more columns than they do. `found` is None if only a graph was given.
    """

    sample: Sample
    plan: SearchOptions
    graph: Graph
    rival: Graph | None
    found: Discovery | None = None

    @classmethod
    def of(cls, learned: Discovery | Graph, sample: Sample, plan: SearchOptions) -> "Searched":
        graph = Graph.of(learned)
        found = learned if isinstance(learned, Discovery) else None
        if found and found.knowledge:
            plan = replace(plan, knowledge=found.knowledge)
        if graph.kind == "pag":
            return cls(sample, plan, graph, found.order_graph if found else None, found)
        return cls(sample, plan, allowing_hidden(graph, plan.knowledge), graph, found)

    @property
    def knowledge(self) -> Knowledge:
        return self.plan.knowledge

    def member(self, graph: Graph) -> Graph:
        """One graph of the class. Which one follows from the data, not from the columns' order."""
        nodes = set(graph.nodes)
        return graph.replace(nodes=[n for n in self.sample.names if n in nodes]).member()

    @cached_property
    def probe(self) -> DirectTests:
        return DirectTests(choose_test(self.sample, self.plan.test, self.plan.seed))

    @cached_property
    def scored(self) -> Graph | None:
        """The rival's independences, read with hidden causes allowed."""
        return self.rival and allowing_hidden(self.rival, self.knowledge)

    @cached_property
    def halves(self) -> tuple[Graph, ...]:
        """The same reading of the order search on halves of the rows; none without rows."""
        if self.sample.table is None:
            return ()
        sample = (
            self.sample
            if len(self.sample.names) == len(self.graph.nodes)
            else self.sample.select(self.graph.nodes)
        )
        known = self.knowledge.restricted_to(sample.names)
        return tuple(on_halves(sample, partial(_scored, known), HALVES, self.plan.seed, Executor()))


def _scored(known: Knowledge, sample: Sample) -> Graph:
    parents, converged = best_dag(sample, Constraints.of(sample.names, known))
    if not converged:
        raise KeyboardInterrupt
    return allowing_hidden(Graph.from_links(sample.names, dag_links(parents), "dag"), known)


def allowing_hidden(graph: Graph, known: Knowledge) -> Graph:
    """The PAG with the independences of a DAG or its class, and the marks that knowledge adds."""
    member = graph.member()
    marks, reason = class_marks(member.links, "pag"), Reason("knowledge")
    for a, _, b in member.edges if known else ():
        if (a, b) in known.required:
            marks.direct(member.index(a), member.index(b), reason)
        elif known.precedes(a, b):
            marks.put(member.index(a), member.index(b), ARROW, reason)
    if known:
        complete(marks, member.links)
    return Graph.from_links(member.nodes, marks.links(), "pag", partial=True)


def search(
    sample: Sample, plan: SearchOptions, targets: Sequence[str], workers: Workers
) -> Searched:
    """Without `targets`, all columns are examined."""
    found = discover(
        sample,
        test=plan.test,
        alpha=plan.alpha,
        knowledge=plan.knowledge or None,
        targets=targets,
        workers=workers,
        seed=plan.seed,
    )
    if found.stopped == "interrupt":
        raise KeyboardInterrupt
    return Searched.of(found, sample, plan)
