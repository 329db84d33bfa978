"""The one reachability search. Ancestry and separation differ only in the rule."""

from collections.abc import Callable, Collection, Iterable

from latentia.graph.edges import ARROW, TAIL, Links

START = 0

# (node, mark at the node on the edge we came by or START, near and far mark of the next edge)
Rule = Callable[[int, int, int, int], bool]


def reach(links: Links, sources: Iterable[int], may_step: Rule) -> set[int]:
    """The sources, and every node at the end of a walk from them whose steps the rule allows."""
    stack = [(source, START) for source in sources]
    seen = set(stack)
    while stack:
        node, arrival = stack.pop()
        for other, near, far in links[node]:
            if (other, far) not in seen and may_step(node, arrival, near, far):
                seen.add((other, far))
                stack.append((other, far))
    return {node for node, _ in seen}


def ancestors(links: Links, nodes: Iterable[int]) -> set[int]:
    return reach(links, nodes, lambda node, arrival, near, far: near == ARROW and far == TAIL)


def descendants(links: Links, nodes: Iterable[int]) -> set[int]:
    return reach(links, nodes, lambda node, arrival, near, far: near == TAIL and far == ARROW)


def possible_ancestors(links: Links, nodes: Iterable[int]) -> set[int]:
    """The nodes with a path to `nodes` on which no arrowhead points back. Not for an MPDAG."""
    return reach(links, nodes, lambda node, arrival, near, far: far != ARROW)


def possible_descendants(links: Links, nodes: Iterable[int]) -> set[int]:
    """The nodes with a path from `nodes` on which no arrowhead points back. Not for an MPDAG."""
    return reach(links, nodes, lambda node, arrival, near, far: near != ARROW)


def connected(links: Links, sources: Iterable[int], given: Collection[int]) -> set[int]:
    """The nodes that are m-connected to the sources in a DAG, ADMG or MAG.

    A walk is open if its colliders are given and its other nodes are not. It can run down to a
    given descendant and back, so descendants of colliders need no rule of their own.
    """

    def is_open(node: int, arrival: int, near: int, far: int) -> bool:
        return arrival == START or (arrival == near == ARROW) == (node in given)

    return reach(links, sources, is_open)


def topological_order(links: Links) -> list[int]:
    """The nodes, each after its parents. Those on or below a directed cycle are left out."""
    waiting = [sum(near == ARROW and far == TAIL for _, near, far in row) for row in links]
    order = [node for node, parents in enumerate(waiting) if not parents]
    for node in order:
        for child, near, far in links[node]:
            if near == TAIL and far == ARROW:
                waiting[child] -= 1
                if not waiting[child]:
                    order.append(child)
    return order
