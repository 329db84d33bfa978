"""Instrumental variables in a graph."""

from latentia.graph.graph import Graph
from latentia.graph.identification.adjustment import Adjustment
from latentia.graph.paths.reachability import connected, descendants
from latentia.graph.paths.separators import nearest_separator
from latentia.runtime.names import Name


def instruments(graph: Graph, treatment: Name, outcome: Name) -> dict[str, tuple[str, ...]]:
    """Each instrument for the total effect in a DAG or ADMG, with the covariates that it needs.

    Given them, it is connected to the treatment, and to the outcome only through the treatment
    (Henckel et al. 2023). They are the separator nearest the outcome (van der Zander et al. 2015).
    """
    question = Adjustment(graph, treatment, outcome)
    held = graph.indices(graph.selected)
    if held & question.forbidden:
        return {}
    allowed = graph.indices(graph.measured) - descendants(graph.links, [question.x]) - {question.y}
    found = {}
    for node in sorted(allowed):
        given = nearest_separator(question.back_doors, question.y, node, allowed, held)
        if given is not None and question.x in connected(graph.links, [node], given | held):
            found[graph.nodes[node]] = graph.named(given)
    return found
