"""The ID algorithm (Tian and Pearl 2002). It is complete (Shpitser and Pearl 2006): where it finds
no formula for an effect, none exists."""

from collections.abc import Collection
from dataclasses import dataclass

from latentia.graph.edges import ARROW
from latentia.graph.graph import Graph
from latentia.graph.identification.formula import (
    Expression,
    Probability,
    product,
    quotient,
    summed,
)


@dataclass(frozen=True)
class Hedge:
    """Nodes that hidden causes link into one whole, the treatment among them, and that all lead to
    the outcome. Two models can then agree on every observation and differ on the effect."""

    nodes: tuple[str, ...]


class _Projection:
    """The measured nodes of a DAG or ADMG, with hidden ones turned into edges."""

    def __init__(self, graph: Graph) -> None:
        self.order = [name for name in graph.topological_order() if name not in graph.hidden]
        self._parents: dict[str, set[str]] = {}
        behind = {}
        for name in self.order:
            reached = [name]
            for node in reached:
                reached += [
                    p for p in graph.parents(node) if p in graph.hidden and p not in reached
                ]
            behind[name] = set(reached)
            self._parents[name] = {p for n in reached for p in graph.parents(n)} - graph.hidden
        self._spouses = {}
        for name, own in behind.items():
            linked = own | {
                graph.nodes[other]
                for node in own
                for other, near, far in graph.links[graph.index(node)]
                if near == far == ARROW
            }
            self._spouses[name] = {other for other in self.order if linked & behind[other]}

    def ancestors(self, nodes: Collection[str], among: Collection[str]) -> set[str]:
        return _closure(nodes, self._parents, among)

    def district(self, nodes: Collection[str], among: Collection[str]) -> set[str]:
        return _closure(nodes, self._spouses, among)

    def conditionals(self, among: set[str]) -> dict[str, Probability]:
        """Each node given the earlier ones, of which only its district and their parents matter."""
        found, earlier = {}, set[str]()
        for node in (node for node in self.order if node in among):
            earlier.add(node)
            district = self.district([node], earlier)
            given = district.union(*(self._parents[each] for each in district)) - {node}
            found[node] = Probability(node, tuple(sorted(given)))
        return found


def _closure(
    nodes: Collection[str], steps: dict[str, set[str]], among: Collection[str]
) -> set[str]:
    found, queue = set(nodes), list(nodes)
    for node in queue:
        new = [other for other in steps[node] if other in among and other not in found]
        found.update(new)
        queue += new
    return found


def identify(graph: Graph, x: str, y: str) -> Expression | Hedge:
    """P(y | do(x)), as an expression in x and y alone."""
    measured = _Projection(graph)
    relevant = measured.ancestors([y], set(measured.order))
    onward = measured.ancestors([y], relevant - {x})
    conditionals, factors, done = measured.conditionals(relevant), [], set[str]()
    for node in (node for node in measured.order if node in onward and node not in done):
        wanted, whole = measured.district([node], onward), measured.district([node], relevant)
        done |= wanted
        joint = product(conditionals[each] for each in measured.order if each in whole)
        factor = _narrowed(measured, wanted, whole, joint)
        if isinstance(factor, Hedge):
            return factor
        factors.append(factor)
    found = summed(onward - {y}, product(factors))
    # The value is the same whatever these are, so it is averaged over them, to use every row.
    idle = [node for node in measured.order if node in found.free - {x, y}]
    weights = (Probability(node, tuple(idle[:at])) for at, node in enumerate(idle))
    return summed(idle, product([*weights, found]))


def _narrowed(
    measured: _Projection, wanted: set[str], whole: set[str], joint: Expression
) -> Expression | Hedge:
    """The distribution of `wanted` with all else set, from that of the district `whole`."""
    while (above := measured.ancestors(wanted, whole)) != wanted:
        if above == whole:
            return Hedge(tuple(node for node in measured.order if node in whole))
        joint, whole = summed(whole - above, joint), measured.district(wanted, above)
        order = [node for node in measured.order if node in above]
        margins = [summed(order[at:], joint) for at in range(len(order))] + [joint]
        joint = product(
            quotient(margins[at + 1], margins[at]) if at else margins[1]
            for at, node in enumerate(order)
            if node in whole
        )
    return summed(whole - wanted, joint)
