"""The working copy of a graph that searches and orientation rules edit."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from latentia.graph.edges import ARROW, CIRCLE, TAIL, Links


class Reason(NamedTuple):
    """The rule that placed a mark, and the nodes that it matched."""

    rule: str
    nodes: tuple[int, ...] = ()


class Marks:
    """One edge a pair, as sets: `arrows[b]` holds each a whose edge has an arrowhead at b.

    Where no hidden causes are allowed (`sufficient`), an undirected edge is held as o-o.
    """

    def __init__(self, adjacent: Iterable[Iterable[int]], sufficient: bool = False) -> None:
        self.adjacent = [set(row) for row in adjacent]
        self.circles = [row.copy() for row in self.adjacent]
        self.arrows: list[set[int]] = [set() for _ in self.adjacent]
        self.tails: list[set[int]] = [set() for _ in self.adjacent]
        self.nodes = range(len(self.adjacent))
        self.sufficient = sufficient
        # Keyed (a, b), for the mark at b.
        self.reasons: dict[tuple[int, int], Reason] = {}

    @classmethod
    def from_links(cls, links: Links, sufficient: bool = False) -> "Marks":
        marks = cls(([other for other, _, _ in row] for row in links), sufficient)
        for node, row in enumerate(links):
            for other, near, far in row:
                if near != CIRCLE and not (sufficient and near == far == TAIL):
                    marks.circles[node].remove(other)
                    (marks.arrows if near == ARROW else marks.tails)[node].add(other)
        return marks

    def at(self, a: int, b: int) -> int:
        """The mark at b on the edge a *-* b."""
        return ARROW if a in self.arrows[b] else TAIL if a in self.tails[b] else CIRCLE

    def parents(self, node: int) -> set[int]:
        return {a for a in self.arrows[node] if node in self.tails[a]}

    def put(self, a: int, b: int, mark: int, reason: Reason) -> bool:
        """Turn a circle at b into `mark`. Any other mark stays, which makes every closure end."""
        if a not in self.circles[b]:
            return False
        self.circles[b].remove(a)
        (self.arrows if mark == ARROW else self.tails)[b].add(a)
        self.reasons[a, b] = reason
        return True

    def direct(self, a: int, b: int, reason: Reason) -> bool:
        """Make the edge a --> b, as far as its circles allow."""
        return self.put(a, b, ARROW, reason) | self.put(b, a, TAIL, reason)

    def reopen(self, a: int, b: int) -> None:
        """Turn the mark at b back into a circle."""
        self.arrows[b].discard(a)
        self.tails[b].discard(a)
        self.circles[b].add(a)
        self.reasons.pop((a, b), None)

    def circle_ends(self) -> Iterator[tuple[int, int]]:
        """Each (a, b) with a *-o b. Marks may be placed meanwhile."""
        for b in self.nodes:
            for a in tuple(self.circles[b]):
                if a in self.circles[b]:
                    yield a, b

    def links(self) -> Links:
        open_mark = TAIL if self.sufficient else CIRCLE
        arrows, tails = self.arrows, self.tails
        return [
            [
                (
                    b,
                    ARROW if b in arrows[a] else TAIL if b in tails[a] else open_mark,
                    ARROW if a in arrows[b] else TAIL if a in tails[b] else open_mark,
                )
                for b in self.adjacent[a]
            ]
            for a in self.nodes
        ]
