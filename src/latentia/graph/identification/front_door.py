"""The front-door criterion."""

from latentia.graph.edges import ARROW, TAIL, Links
from latentia.graph.graph import Graph
from latentia.graph.paths.reachability import ancestors, connected, descendants, reach
from latentia.graph.paths.separators import without_edges
from latentia.runtime.names import Name


def front_door(
    graph: Graph, treatment: Name, outcome: Name
) -> tuple[tuple[str, ...], tuple[str, ...]] | None:
    """Covariates and mediators that meet Pearl's front-door criterion in a DAG or ADMG.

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
            return graph.named(given), graph.named(mediators)
    return None


def _cut_below(links: Links, parents: set[int]) -> Links:
    for parent in parents:
        links = without_edges(links, parent, [other for other, _, _ in links[parent]])
    return links


def _reached_before(links: Links, x: int, stops: set[int]) -> set[int]:
    def may_step(node: int, arrival: int, near: int, far: int) -> bool:
        return node not in stops and near == TAIL and far == ARROW

    return reach(links, [x], may_step)
