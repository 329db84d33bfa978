"""The verdict from a user's graph that the data contradict."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from latentia.effects.identification.finding import Finding, Option
from latentia.effects.identification.given_graph import from_stated_graph
from latentia.effects.strategy import Backdoor
from latentia.evidence.checking import Independence
from latentia.graph.edges import Edge
from latentia.graph.graph import Graph
from latentia.graph.identification.adjustment import Adjustment
from latentia.graph.text import edge_text

# Each costs three identifications, and the clearest violations come first.
MAX_VIOLATIONS = 30
MAX_OPTIONS = 6


def in_the_light_of(
    violations: Sequence[Independence], finding: Finding, graph: Graph, x: str, y: str
) -> Finding:
    """The finding stands only if it holds whichever edge mends each violation."""
    if not violations or finding.verdict not in ("supported", "not_a_cause"):
        return finding
    drawn = (
        graph
        if graph.kind in ("dag", "admg")
        else graph.member().replace(kind="admg", selected=graph.selected)
    )
    harmful, options = [], dict[tuple[str, ...], str]()
    for violation in violations[:MAX_VIOLATIONS]:
        for edge, mended in _mendings(drawn, violation.a, violation.b):
            if not _holds(finding, mended, x, y):
                harmful.append(violation)
                if (adjustment := Adjustment(mended, x, y).efficient) is not None:
                    options.setdefault(adjustment, f"your graph lacks only {edge_text(edge)}")
    if not harmful:
        return finding
    first, strategy = harmful[0], next(iter(finding.strategies), None)
    as_drawn = "what the data contradict does not bias it"
    own = (
        [Option(as_drawn, strategy.given if strategy else None)]
        if isinstance(strategy, Backdoor | None)
        else []
    )
    return replace(
        finding,
        verdict="ambiguous",
        reason=f"Your graph makes {first} independent. They are not, and an edge "
        "between them could change the answer.",
        strategies=(),
        options=(*own, *(Option(why, given) for given, why in options.items()))[:MAX_OPTIONS],
        would_settle=(
            f"Add to your graph the edge or the hidden cause that links {first.a} and {first.b}.",
        ),
        assumptions=(),
    )


def _mendings(graph: Graph, a: str, b: str) -> Iterator[tuple[Edge, Graph]]:
    for edge in ((a, "-->", b), (b, "-->", a), (a, "<->", b)):
        if edge[1] == "<->" or edge[2] not in graph.ancestors(edge[0]):
            yield edge, graph.replace(edges=[*graph.edges, edge], kind="admg")


def _holds(finding: Finding, graph: Graph, x: str, y: str) -> bool:
    question = Adjustment(graph, x, y)
    if finding.verdict == "not_a_cause":
        return not question.may_cause
    if isinstance(strategy := finding.strategies[0], Backdoor):
        return question.is_valid(strategy.given)
    return set(finding.strategies) <= set(from_stated_graph(graph, x, y).strategies)
