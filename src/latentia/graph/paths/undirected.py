"""Searches in a graph that is given by each node's neighbours."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from heapq import heapify, heappop, heappush
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def components(
    nodes: Iterable[Node], neighbours: Callable[[Node], Iterable[Node]]
) -> list[list[Node]]:
    """The connected components among `nodes`, each in breadth-first order from its first node."""
    left, found = dict.fromkeys(nodes), []
    while left:
        found.append(group := [next(iter(left))])
        del left[group[0]]
        for node in group:
            group += [other for other in neighbours(node) if left.pop(other, True) is None]
    return found


def elimination_order(
    scopes: Iterable[Collection[Node]],
    kept: Collection[Node],
    cost: Callable[[Node, Mapping[Node, set[Node]]], tuple[int, ...]],
    *,
    reach: Callable[[tuple[int, ...]], bool] = lambda cost: False,
) -> Iterator[tuple[Node, set[Node]]]:
    """Each node but the `kept`, the cheapest first, with its neighbours at its turn.

    The members of a scope are joined, and so are a node's neighbours once it goes. No two costs may
    tie. `reach` says of a cost whether that removal also changes the costs two steps away.
    """
    around: dict[Node, set[Node]] = {}
    for scope in scopes:
        for node in scope:
            around.setdefault(node, set()).update(other for other in scope if other != node)
    costs = {node: cost(node, around) for node in around.keys() - kept}
    queue = [(price, node) for node, price in costs.items()]
    heapify(queue)
    while queue:
        price, node = heappop(queue)
        if costs.get(node) != price:
            continue
        del costs[node]
        near = around.pop(node)
        yield node, near
        for other in near:
            around[other] |= near - {other}
            around[other].remove(node)
        for other in (near.union(*(around[o] for o in near)) if reach(price) else near).difference(
            kept
        ):
            costs[other] = cost(other, around)
            heappush(queue, (costs[other], other))
