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
        self._separators: dict[Pair, tuple[int, ...]] = {}

    def adopt(self, proposed: Skeleton) -> None:
        """Make each removal of `proposed` that lowers the score, the smallest sets first."""
        pairs = proposed.separated_pairs()
        pairs = pairs[proposed.tested(pairs)]
        found = {(a, b): proposed.separator(a, b) or () for a, b in pairs.tolist()}
        waiting = sorted(
            found, key=lambda pair: (len(found[pair]), -(proposed.p_value(*pair) or 0))
        )
        touched = set(range(proposed.size))
        while touched:
            # One removal can make another worthwhile, but only nearby.
            retried, touched = [pair for pair in waiting if touched.intersection(pair)], set()
            for a, b in retried:
                stop_if_abandoned()
                self._search.scheduler.task.advance(0)
                p_value = proposed.p_value(a, b) or 0
                if self._improves(a, b, found[a, b], p_value):
                    self._search.skeleton.remove_one(a, b, found[a, b], p_value)
                    waiting.remove((a, b))
                    touched |= {a, b} | self._adjacent[a] & self._adjacent[b]

    def _improves(self, a: int, b: int, given: tuple[int, ...], p_value: float) -> bool:
        """Try the removal on the nodes within two steps, so that wide tables cost no more."""
        adjacent = self._adjacent
        window = sorted(
            {far for near in adjacent[a] | adjacent[b] for far in adjacent[near] | {near}}
        )
        before, confounded_before = self._weigh(window)
        adjacent[a].remove(b)
        adjacent[b].remove(a)
        self._separators[a, b] = given
        after, confounded = self._weigh(window)
        price = self._score.price(a, b)
        needed = (confounded - confounded_before) / price
        share = SURCHARGE * needed if needed <= 1 else 1 - (1 - SURCHARGE) / needed
        after -= self._search.scheduler.test.overstatement(a, b, given, p_value)
        if after + share * price < before:
            return True
        adjacent[a].add(b)
        adjacent[b].add(a)
        del self._separators[a, b]
        return False

    def _weigh(self, window: list[int]) -> tuple[float, float]:
        """The score of the window's MAG, and the price of its <-> edges."""
        mag = self._mag(window)
        confounded = (
            self._score.price(window[a], window[b])
            for a, row in enumerate(mag)
            for b, near, far in row
            if a < b and near == far == ARROW
        )
        return self._score(window, mag), sum(confounded)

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
