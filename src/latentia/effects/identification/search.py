"""The learned graphs on which a verdict is based, with the means to test them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from latentia.discovery.api import discover
from latentia.discovery.confidence.assessment import Assessment
from latentia.discovery.results.discovery import Discovery
from latentia.effects.identification.finding import GraphDoubt
from latentia.effects.identification.witnesses import DirectTests
from latentia.evidence.independence.batch import IndependenceTest
from latentia.evidence.independence.fisher_z import TOLERANCE
from latentia.evidence.independence.registry import choose_test
from latentia.evidence.sample import Sample
from latentia.graph.edges import ARROW
from latentia.graph.graph import Graph
from latentia.graph.knowledge import Knowledge
from latentia.graph.orientation.equivalence import class_marks, complete
from latentia.graph.orientation.marks import Reason
from latentia.runtime.executor import Workers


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
    def _test(self) -> IndependenceTest:
        return choose_test(self.sample, self.plan.test, self.plan.seed)

    @cached_property
    def probe(self) -> DirectTests:
        return DirectTests(self._test)

    def doubt_of_witness(
        self, confidence: float, witness: str, left: float, x: str, adjustment: Sequence[str]
    ) -> GraphDoubt:
        """`left` is the strength of the dependence that the witness should not have.

        If the verdict is wrong, the bias is still limited by the gap to the estimate that takes the
        witness as an instrument.
        """
        rest = [name for name in adjustment if name != witness]
        few = self.sample.select([witness, x, *rest]) if self.sample.wide else self.sample

        def volume(*names: str) -> float:
            nodes = [few.names.index(name) for name in (*names, *rest)]
            block = few.moments.select(nodes).correlation
            return float(np.linalg.slogdet(block + TOLERANCE * np.eye(len(block)))[1])

        # A test may see a curve that correlations miss, but its p-value underflows in a long table.
        tested = self.probe.strength(witness, x, rest) ** 2 / self.sample.rows
        first_stage = np.expm1(
            np.fmax(volume(witness) + volume(x) - volume() - volume(witness, x), tested)
        )
        return GraphDoubt(
            confidence, bias=float(np.sqrt((1 - confidence) * (1 + left**2) / first_stage))
        )

    @cached_property
    def assessment(self) -> Assessment:
        """Made from these rows, whatever the search saw."""
        nodes = self.graph.nodes
        if len(nodes) == len(self.sample.names):
            return Assessment(self.graph, self.sample, self._test, self.knowledge, self.rival)
        sample = self.sample.select(nodes)
        test = choose_test(sample, self.plan.test, self.plan.seed)
        return Assessment(self.graph, sample, test, self.knowledge, self.rival)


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
