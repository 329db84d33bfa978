"""From marks to one DAG or MAG that keeps them: all of them if that can be done, else most.

Nodes are removed as sinks, as by Dor and Tarsi (1992). Marks that came from a sample may leave
no sink. Then the node that overrules the least evidence is taken, so a legal graph always results.
"""

from collections.abc import Mapping, Sequence
from math import inf

from latentia.graph.edges import ARROW, TAIL, Links
from latentia.graph.orientation.marks import Marks
from latentia.graph.paths import ancestral
from latentia.runtime.errors import InputError

# What it costs to overrule the arrowhead at b on (a, b), where that is not 1.
Strengths = Mapping[tuple[int, int], float]

NEW_COLLIDER_COST = 1.0


def extend(
    marks: Marks, strengths: Strengths | None = None, later: Sequence[set[int]] | None = None
) -> Links:
    """A DAG if `marks.sufficient`, else a MAG. No node of `later[v]` becomes an ancestor of v."""
    undirected = _selection_part(marks)
    place = _Sinks(marks, strengths or {}, later, undirected).places()
    rows: list[list[tuple[int, int, int]]] = [[] for _ in marks.nodes]
    for a in marks.nodes:
        for b in marks.adjacent[a]:
            if place[a] < place[b]:
                confounded = not marks.sufficient and b in marks.arrows[a]
                at_a, at_b = ARROW if confounded else TAIL, TAIL if b in undirected else ARROW
                rows[a].append((b, at_a, at_b))
                rows[b].append((a, at_b, at_a))
    if not marks.sufficient:
        _make_maximal_ancestral(rows, place, strengths or {})
    return rows


def _selection_part(marks: Marks) -> set[int]:
    """The nodes on undirected edges. No arrowhead may point at them."""
    ends = {a for a in marks.nodes if not marks.arrows[a]}
    return {a for a in ends if any(a in marks.tails[b] for b in marks.tails[a] & ends)}


class _Sinks:
    def __init__(
        self, marks: Marks, strengths: Strengths, later: Sequence[set[int]] | None, kept: set[int]
    ) -> None:
        self.marks, self.strengths, self.kept = marks, strengths, kept
        self.neighbours = [row.copy() for row in marks.adjacent]
        self.later = [row - kept for row in later] if later else [set() for _ in marks.nodes]
        self.earlier: list[set[int]] = [set() for _ in marks.nodes]
        for node, row in enumerate(self.later):
            for other in row:
                self.earlier[other].add(node)
        # The nodes that each node points at, and so must outlast.
        self.targets = [
            {b for b in marks.adjacent[a] if a in marks.arrows[b]}
            - (set() if marks.sufficient else marks.arrows[a])
            for a in marks.nodes
        ]

    def places(self) -> list[int]:
        """Each node's place in a causal order."""
        left = set(self.marks.nodes) - self.kept
        place = [0] * len(self.marks.nodes)
        for rank, node in enumerate(sorted(self.kept)):
            place[node] = rank
        to_try = sorted(left)
        while left:
            if to_try:
                node = to_try.pop()
                if node not in left or self.targets[node] or self.cost(node):
                    continue
            else:
                node = min(sorted(self._deadlock(next(iter(left)))), key=self.cost)
                if self.later[node]:
                    raise InputError(
                        "The knowledge leaves no direction for some edges that the data demand, "
                        "short of a cycle. Drop one of the forbidden directions."
                    )
            left.remove(node)
            place[node] = len(self.kept) + len(left)
            for other in self.neighbours[node]:
                self.neighbours[other].discard(node)
                self.targets[other].discard(node)
            for other in self.earlier[node]:
                self.later[other].discard(node)
            to_try += self.neighbours[node]
            to_try += (other for other in self.earlier[node] if not self.later[other])
        return place

    def cost(self, node: int) -> float:
        """The evidence that is overruled if all remaining edges of `node` point into it."""
        if self.later[node]:
            return inf
        marks = self.marks
        cost = sum(self.strengths.get((node, other), 1.0) for other in self.targets[node])
        if new := self.neighbours[node] - marks.arrows[node]:
            incoming = self.neighbours[node]
            if not marks.sufficient:
                incoming = incoming | marks.arrows[node]
            unshielded = sum(len(incoming - marks.adjacent[other]) - 1 for other in new)
            cost += NEW_COLLIDER_COST * unshielded
        return cost

    def _deadlock(self, start: int) -> list[int]:
        """Nodes that wait only for each other: the first strong component of a depth-first search.

        Overruling a mark anywhere else would not end the wait.
        """

        def awaited(node: int) -> list[int]:
            open_edges = self.neighbours[node] - self.marks.arrows[node]
            return sorted((open_edges | self.targets[node] | self.later[node]) - self.kept)

        number = {start: 0}
        lowest = [0]
        stack = [(start, iter(awaited(start)))]
        while True:
            node, rest = stack[-1]
            for other in rest:
                if other not in number:
                    number[other] = len(number)
                    lowest.append(number[other])
                    stack.append((other, iter(awaited(other))))
                    break
                lowest[-1] = min(lowest[-1], number[other])
            else:
                stack.pop()
                low = lowest.pop()
                if low == number[node]:
                    return list(number)[low:]
                lowest[-1] = min(lowest[-1], low)


def _make_maximal_ancestral(
    rows: list[list[tuple[int, int, int]]], place: list[int], strengths: Strengths
) -> None:
    """Direct <-> edges along the order until no MAG condition fails. At worst a DAG is left."""

    def direct(a: int, b: int) -> None:
        rows[a][rows[a].index((b, ARROW, ARROW))] = (b, TAIL, ARROW)
        rows[b][rows[b].index((a, ARROW, ARROW))] = (a, ARROW, TAIL)

    while True:
        above = ancestral.ancestor_bits(rows)
        for a, b in list(ancestral.false_arrowheads(rows, above)):
            direct(a, b)
        weakest = set()
        for path in ancestral.inducing_paths(rows, above):
            steps = (sorted(path[i : i + 2], key=place.__getitem__) for i in range(len(path) - 1))
            weakest.add(tuple(min(steps, key=lambda ab: strengths.get((ab[1], ab[0]), 1.0))))
        if not weakest:
            return
        for a, b in weakest:
            direct(a, b)
