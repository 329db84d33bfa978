"""Ways round a hidden common cause where adjustment fails: front doors and instruments."""

from dataclasses import dataclass

from latentia.graph.adjustment import Adjustment
from latentia.graph.edges import ARROW, TAIL, Links
from latentia.graph.graph import Graph
from latentia.graph.reachability import ancestors, connected, descendants, reach
from latentia.graph.separators import nearest_separator, without_edges
from latentia.runtime.names import Name


@dataclass(frozen=True)
class Detour:
    """The mediators of a front door, or one instrument, and the covariates that they need."""

    through: tuple[str, ...]
    given: tuple[str, ...]


def front_door(graph: Graph, treatment: Name, outcome: Name) -> Detour | None:
    """Mediators that meet Pearl's front-door criterion in a DAG or ADMG, if there are any.

    The criterion is tried without covariates, then given the measured ancestors that the treatment
    does not affect. Candidates are struck out until the rest pass, as by Wienöbst et al. (2024).
    """
    links, x, y = graph.links, graph.index(treatment), graph.index(outcome)
    measured, held = graph.indices(graph.measured), graph.indices(graph.selected)
    below = descendants(links, [x])
    if held & below:
        return None
    covariates = (ancestors(links, {y} | held) & measured) - below
    for given in (set(), covariates):
        behind = connected(_cut_below(links, {x}), [x], given | held)
        mediators = (below & ancestors(links, [y]) & measured) - behind - {y}
        while confounded := mediators & connected(
            _cut_below(links, mediators), [y], given | held | {x}
        ):
            mediators -= confounded
        reached = _reached_before(links, x, mediators)
        if mediators and y not in reached:
            return Detour(graph.named(mediators), graph.named(given))
    return None


def _cut_below(links: Links, parents: set[int]) -> Links:
    for parent in parents:
        links = without_edges(links, parent, [other for other, _, _ in links[parent]])
    return links


def _reached_before(links: Links, x: int, stops: set[int]) -> set[int]:
    def may_step(node: int, arrival: int, near: int, far: int) -> bool:
        return node not in stops and near == TAIL and far == ARROW

    return reach(links, [x], may_step)


def instruments(graph: Graph, treatment: Name, outcome: Name) -> list[Detour]:
    """Each instrument for the total effect in a DAG or ADMG, with the covariates that it needs.

    Given them, it is connected to the treatment, and to the outcome only through the treatment
    (Henckel et al. 2023). They are the separator nearest the outcome (van der Zander et al. 2015).
    """
    question = Adjustment(graph, treatment, outcome)
    held = graph.indices(graph.selected)
    if held & question.forbidden:
        return []
    allowed = graph.indices(graph.measured) - descendants(graph.links, [question.x]) - {question.y}
    found = []
    for node in sorted(allowed):
        given = nearest_separator(question.back_doors, question.y, node, allowed, held)
        if given is not None and question.x in connected(graph.links, [node], given | held):
            found.append(Detour((graph.nodes[node],), graph.named(given)))
    return found
