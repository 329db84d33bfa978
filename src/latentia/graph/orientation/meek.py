"""Meek's (1995) rules, which complete a graph without hidden causes.

Each rule is asked about one undirected edge a --- b, and names the nodes that force a --> b.
"""

from itertools import combinations

from latentia.graph.orientation.marks import Marks, Reason

Witnesses = tuple[int, ...] | None


def _no_new_collider(graph: Marks, a: int, b: int) -> Witnesses:
    """M1: c --> a, with c and b not adjacent."""
    for c in graph.arrows[a] - graph.adjacent[b]:
        return (c,)
    return None


def _no_cycle(graph: Marks, a: int, b: int) -> Witnesses:
    """M2: a --> c --> b."""
    for c in graph.tails[a] & graph.arrows[b]:
        return (c,)
    return None


def _two_parents(graph: Marks, a: int, b: int) -> Witnesses:
    """M3: a --- c --> b and a --- d --> b, with c and d not adjacent."""
    for c, d in combinations(graph.circles[a] & graph.arrows[b], 2):
        if d not in graph.adjacent[c]:
            return c, d
    return None


def _chain_of_parents(graph: Marks, a: int, b: int) -> Witnesses:
    """M4: a --- c --> d --> b, with c and b not adjacent and a and d adjacent."""
    for d in graph.arrows[b] & graph.adjacent[a]:
        for c in (graph.circles[a] & graph.arrows[d]) - graph.adjacent[b]:
            return c, d
    return None


_RULES = {"M1": _no_new_collider, "M2": _no_cycle, "M3": _two_parents, "M4": _chain_of_parents}


def close(graph: Marks) -> bool:
    """Apply the rules until none fires, and say whether any did."""
    placed = len(graph.reasons)
    while True:
        before = len(graph.reasons)
        for a, b in graph.circle_ends():
            for name, rule in _RULES.items() if graph.arrows[a] or graph.arrows[b] else ():
                if witnesses := rule(graph, a, b):
                    graph.direct(a, b, Reason(name, (a, b, *witnesses)))
                    break
        if len(graph.reasons) == before:
            return before > placed
