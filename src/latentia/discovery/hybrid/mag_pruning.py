"""Keeping only those removals that the model as a whole agrees with.

Among the many sets that are tried, one often makes a true edge look absent by coincidence. The
marks that would follow then imply other independences, which fail; a MAG's score sees them all.
"""

from itertools import combinations

from latentia.discovery.skeleton.sepsets import Skeleton
from latentia.discovery.skeleton.state import Pair, SearchState
from latentia.evidence.scores.mag import MagScore
from latentia.graph.edges import ARROW, Links
from latentia.graph.orientation import zhang
from latentia.graph.orientation.extension import extend
from latentia.graph.orientation.marks import Marks, Reason
from latentia.runtime.executor import stop_if_abandoned

# A <-> edge costs this share more than a directed one, which keeps two paths that happen to cancel
# from being read as a hidden cause. Several divide what is left of a removal's saving: some must
# remain, or M-bias, which needs two, would be missed however many rows there were.
SURCHARGE = 0.6

_COLLIDER = Reason("collider")


class MagPruning:
    """`search.skeleton` is that of the DAG with these `parents`."""

    def __init__(self, search: SearchState, parents: list[set[int]], score: MagScore) -> None:
        self._search, self._parents, self._score = search, parents, score
        self._adjacent = [set(row) for row in search.skeleton.neighbours()]
        # For each node, those whose edge with it may have an arrowhead there.
        self._entering = [set(own) for own in parents]
        self._separators: dict[Pair, tuple[int, ...]] = {}

    def adopt(self, proposed: Skeleton) -> None:
        """Make each removal of `proposed` that lowers the score, the smallest sets first."""
        pairs = proposed.separated_pairs()
        pairs = pairs[proposed.tested(pairs)]
        found = {(a, b): proposed.separator(a, b) or () for a, b in pairs.tolist()}
        waiting = sorted(
            found, key=lambda pair: (len(found[pair]), -(proposed.p_value(*pair) or 0))
        )
        tried: set[Pair] = set()
        while due := [pair for pair in waiting if pair not in tried]:
            for a, b in due:
                stop_if_abandoned()
                self._search.scheduler.task.advance(0)
                tried.add((a, b))
                p_value = proposed.p_value(a, b) or 0
                if self._improves(a, b, found[a, b], p_value):
                    self._search.skeleton.remove_one(a, b, found[a, b], p_value)
                    waiting.remove((a, b))
                    # One removal can make another worthwhile, but only nearby.
                    touched = {a, b} | self._adjacent[a] & self._adjacent[b]
                    tried = {pair for pair in tried if touched.isdisjoint(pair)}

    def _improves(self, a: int, b: int, given: tuple[int, ...], p_value: float) -> bool:
        adjacent, window = self._adjacent, self._window(a, b)
        before = self._mag(window)
        adjacent[a].remove(b)
        adjacent[b].remove(a)
        self._separators[a, b] = given
        after = self._mag(window)
        price = self._score.price(a, b)
        needed = (self._confounding(window, after) - self._confounding(window, before)) / price
        share = SURCHARGE * needed if needed <= 1 else 1 - (1 - SURCHARGE) / needed
        change = self._score.change(window, before, after)
        change -= self._search.scheduler.test.overstatement(a, b, given, p_value)
        if change + share * price < 0:
            for middle in adjacent[a] & adjacent[b] - set(given):
                self._entering[middle] |= {a, b}
            return True
        adjacent[a].add(b)
        adjacent[b].add(a)
        del self._separators[a, b]
        return False

    def _window(self, a: int, b: int) -> list[int]:
        """The triangles on the edge, and what points at them within two steps.

        Nodes that only follow these keep their families, so wide tables cost no more.
        """
        nodes = {a, b} | self._adjacent[a] & self._adjacent[b]
        for _ in range(2):
            nodes = nodes.union(*(self._entering[node] & self._adjacent[node] for node in nodes))
        return sorted(nodes)

    def _confounding(self, window: list[int], mag: Links) -> float:
        """The price of the MAG's <-> edges."""
        return sum(
            self._score.price(window[a], window[b])
            for a, row in enumerate(mag)
            for b, near, far in row
            if near == far == ARROW and a < b
        )

    def _mag(self, window: list[int]) -> Links:
        at = {node: i for i, node in enumerate(window)}
        marks = Marks([at[w] for w in self._adjacent[node] if w in at] for node in window)
        strengths: dict[Pair, float] = {}
        for j, b in enumerate(window):
            for i, k in combinations(sorted(marks.adjacent[j]), 2):
                if k not in marks.adjacent[i] and self._is_collider(window[i], b, window[k]):
                    for end in (i, k):
                        marks.put(end, j, ARROW, _COLLIDER)
                        strengths[end, j] = strengths.get((end, j), 0) + 1

        def on_path(path: tuple[int, ...]) -> bool:
            d, c = sorted((window[path[0]], window[path[-1]]))
            given = self._separators.get((d, c), self._search.skeleton.separator(d, c))
            return window[path[-2]] not in (given or ())

        zhang.close_arrowheads(marks, on_path)
        return extend(marks, strengths)

    def _is_collider(self, a: int, b: int, c: int) -> bool:
        if (a, c) in self._separators:
            return b not in self._separators[a, c]
        return a in self._parents[b] and c in self._parents[b]
