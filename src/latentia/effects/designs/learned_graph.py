"""A graph from an earlier search, which has to hold up like our own."""

from dataclasses import replace

from latentia.discovery.results.discovery import Discovery
from latentia.effects.assemble import Context
from latentia.effects.designs.search import context_of
from latentia.effects.identification.finding import Finding
from latentia.effects.identification.search import Searched
from latentia.effects.identification.verdict import judge
from latentia.effects.question import Question
from latentia.evidence.independence.registry import TESTS
from latentia.evidence.preparation import prepare
from latentia.graph.graph import Graph
from latentia.runtime.errors import InputError


def with_learned_graph(question: Question) -> tuple[Context, list[Finding]]:
    plan, learned = question.search, question.graph
    assert learned is not None
    graph = Graph.of(learned)
    graph.require_legal()
    question.require_nodes(graph)
    for name in set(graph.nodes) - set(graph.measured) | set(graph.nodes) & set(question.withheld):
        raise InputError(f"A learned graph is tested on all its nodes, so {name!r} is needed.")
    used, left_out = question.split(graph.nodes, "not in the graph")
    if (
        isinstance(learned, Discovery)
        and learned.test in TESTS
        and not TESTS[learned.test].scorable
        and plan.test == "auto"
    ):
        plan = replace(plan, test=learned.test)
    source = question.read(used)
    sample = prepare(source, test=plan.test, claims=None).whole()
    searched = Searched.of(learned, sample, plan)
    return context_of(searched, source, left_out), [
        judge(searched, x, y) for x, y in question.pairs
    ]
