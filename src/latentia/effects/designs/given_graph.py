"""The user's own graph, which is trusted and checked against the data."""

from latentia.data.audit.columns import audit_columns
from latentia.data.table import Table
from latentia.effects.assemble import Context
from latentia.effects.identification.contradicted import in_the_light_of
from latentia.effects.identification.finding import Finding
from latentia.effects.identification.given_graph import from_stated_graph
from latentia.effects.question import Question
from latentia.evidence.checking import Independence, check
from latentia.graph.graph import Graph
from latentia.graph.identification.adjustment import require_known_kind
from latentia.runtime.errors import InputError

# Stricter than `lt.check`, since a false alarm here withholds the estimate.
CHECK_LEVEL = 0.01


def with_stated_graph(question: Question) -> tuple[Context, list[Finding]]:
    plan, graph = question.search, Graph.of(question.graph)
    graph.require_legal()
    graph = graph.replace(hidden=graph.hidden | set(graph.measured) & set(question.withheld))
    question.require_nodes(graph)
    used, left_out = question.split(graph.measured, "not a measured node of the graph")
    source = question.read(used)
    for x, y in question.pairs:
        require_known_kind(graph, x, y)
    findings = [from_stated_graph(graph, x, y) for x, y in question.pairs]
    notes = list(source.notes)
    if isinstance(source, Table):
        strategies = (strategy for finding in findings for strategy in finding.strategies)
        needed = [*question.asked, *(n for r in strategies for n in r.columns)]
        audit_columns(source.select(dict.fromkeys(needed)), question.asked)
    try:
        checked = check(graph, source, plan.test, CHECK_LEVEL, seed=plan.seed)
    except InputError as error:
        violations: tuple[Independence, ...] = ()
        notes.append(f"The graph could not be checked against the data. {error}")
    else:
        violations = checked.violations
        notes += [] if violations else [checked.headline]
    findings = [
        in_the_light_of(violations, finding, graph, x, y)
        for finding, (x, y) in zip(findings, question.pairs, strict=True)
    ]
    return Context(source, graph, True, left_out, tuple(notes), violations), findings
