"""The table of designs."""

from collections.abc import Callable

from latentia.effects.assemble import Context
from latentia.effects.designs.declared import with_design
from latentia.effects.designs.found import with_found_designs
from latentia.effects.designs.given_graph import with_stated_graph
from latentia.effects.designs.learned_graph import with_learned_graph
from latentia.effects.designs.search import with_search
from latentia.effects.identification.finding import Finding
from latentia.effects.question import Question
from latentia.graph.graph import Graph

# What the answers share, and a finding for each pair of the question.
Identify = Callable[[Question], tuple[Context, list[Finding]]]

# The first that applies is used.
DESIGNS: tuple[tuple[Callable[[Question], bool], Identify], ...] = (
    (lambda q: q.design is not None, with_design),
    (
        lambda q: isinstance(q.graph, Graph) and q.graph.kind not in ("pag", "cpdag"),
        with_stated_graph,
    ),
    (lambda q: q.graph is not None, with_learned_graph),
    (lambda q: True, with_search),
)


def identify(question: Question) -> tuple[Context, list[Finding]]:
    context, findings = next(design for applies, design in DESIGNS if applies(question))(question)
    if question.design is None:
        pairs = zip(findings, question.pairs, strict=True)
        findings = [with_found_designs(question, context, each, *pair) for each, pair in pairs]
    return context, findings
