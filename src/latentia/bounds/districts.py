"""A causal graph as response types see it: measured nodes, in groups that share hidden causes."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from latentia.graph.graph import Graph
from latentia.graph.paths.undirected import components
from latentia.runtime.errors import InputError, LimitError
from latentia.runtime.wording import listed

MAX_TERMS = 50_000
MAX_NODES = 100

Group = tuple[str, ...]
# A node's mechanism, given these states of its parents, returns this state.
Demands = dict[tuple[str, tuple[int, ...]], int]


class World(NamedTuple):
    """The states that nodes take (`holds`) when others are set (`do`)."""

    do: Mapping[str, int]
    holds: Mapping[str, int]


# Several worlds of one unit at once.
Event = tuple[World, ...]


@dataclass(frozen=True)
class Districts:
    """`parents` lists each node after its own parents. `faithful` is false where the graph
    said more than the groups keep, so that bounds are valid but may not be the narrowest."""

    parents: Mapping[str, tuple[str, ...]]
    groups: tuple[Group, ...]
    faithful: bool

    @classmethod
    def of(cls, graph: Graph, targets: Collection[str]) -> "Districts":
        """The measured ancestors of `targets` in a DAG or an ADMG."""
        _check(graph)
        ancestors = set(graph.ancestors(targets))
        nodes = [n for n in graph.topological_order() if n in ancestors and n not in graph.hidden]
        if len(nodes) > MAX_NODES:
            raise LimitError(
                f"{len(nodes):,} measured nodes lead to {listed(targets)}, and response types "
                f"take at most {MAX_NODES}. Mark some nodes as hidden; the bounds stay valid."
            )
        reached = {hidden: _measured_below(graph, hidden) for hidden in graph.hidden}
        shared = [*reached.values()] + [
            reached.get(a, {a}) | reached.get(b, {b})
            for a, glyph, b in graph.edges
            if glyph == "<->"
        ]
        below = {node: _measured_below(graph, node) for node in nodes}
        groups = _merged(nodes, [cause & ancestors for cause in shared])
        one_cause_each = all(len(g) == 1 or any(set(g) <= s for s in shared) for g in groups)
        proxies = any(cause & ancestors and cause - ancestors for cause in shared)
        parents = {node: tuple(p for p in nodes if node in below[p]) for node in nodes}
        return cls(parents, groups, one_cause_each and not proxies)

    def stages(self, group: Group) -> list[Group]:
        """The group, cut wherever a path leaves it and comes back."""
        stage: dict[str, int] = {}
        for node, parents in self.parents.items():
            steps = [stage[p] + (p in group and node not in group) for p in parents if p in stage]
            if steps or node in group:
                stage[node] = max(steps, default=0)
        numbers = sorted({stage[node] for node in group})
        return [tuple(node for node in group if stage[node] == number) for number in numbers]

    def ways(self, event: Event, sizes: Mapping[str, int]) -> list[Demands]:
        """The exclusive ways in which the mechanisms can bring `event` about."""
        ways: list[Demands] = [{}]
        for world in event:
            partial = [(demands, dict(world.do)) for demands in ways]
            for node in self._needed(world):
                states = [world.holds[node]] if node in world.holds else range(sizes[node])
                partial = list(self._extended(partial, node, states))
            clash = any(world.do.get(node, state) != state for node, state in world.holds.items())
            ways = [] if clash else [demands for demands, _ in partial]
        return ways

    def _needed(self, world: World) -> list[str]:
        needed = set(world.holds)
        for node in reversed(list(self.parents)):
            if node in needed and node not in world.do:
                needed.update(self.parents[node])
        return [node for node in self.parents if node in needed and node not in world.do]

    def _extended(
        self, partial: list[tuple[Demands, dict[str, int]]], node: str, states: Collection[int]
    ) -> Iterator[tuple[Demands, dict[str, int]]]:
        if len(partial) * len(states) > MAX_TERMS:
            raise LimitError(
                f"At {node!r} the question splits into more than {MAX_TERMS:,} cases, the limit. "
                "Use a graph with fewer nodes or states."
            )
        for (demands, values), state in product(partial, states):
            key = node, tuple(values[parent] for parent in self.parents[node])
            if demands.get(key, state) == state:
                yield demands | {key: state}, values | {node: state}


def _check(graph: Graph) -> None:
    if graph.kind not in ("dag", "admg"):
        raise InputError(
            f"Bounds need a DAG or an ADMG, and this graph is a {graph.kind.upper()}. Direct every "
            "edge and draw hidden causes as <->, or leave the graph out to assume nothing."
        )
    if graph.selected:
        raise InputError(
            f"The sample is selected on {listed(sorted(graph.selected))}, so it does not bound "
            "effects in the population. Remove the selection nodes if the sample is representative."
        )
    graph.require_legal()


def _measured_below(graph: Graph, node: str) -> set[str]:
    """The measured nodes that `node` reaches through hidden ones alone."""
    seen, stack = set(), [node]
    while stack:
        for child in graph.children(stack.pop()):
            if child not in seen and child in graph.hidden:
                stack.append(child)
            seen.add(child)
    return seen - graph.hidden


def _merged(nodes: list[str], causes: list[set[str]]) -> tuple[Group, ...]:
    groups = components(nodes, lambda node: (n for cause in causes if node in cause for n in cause))
    return tuple(tuple(sorted(group, key=nodes.index)) for group in groups)
