"""The corners of a network's intervals. Where entries vary freely, every bound lies at one."""

import math
from collections.abc import Sequence

import numpy as np

from latentia.credal.inference.circuit import ZERO, Circuit, Entry, Odds
from latentia.optimize.program import Deadline
from latentia.runtime.arrays import Floats

# Corners times nodes: this many values fit in memory and take a fraction of a second.
MAX_VALUES = 10_000_000


class Corners:
    """A point gives each entry a position from 0 to 1. In the search for the least answer, entries
    that can only push it one way are settled: `least` and `most` limit each one's position."""

    def __init__(self, circuit: Circuit, odds: Odds, entries: Sequence[Entry]) -> None:
        self._circuit, self._odds, self._entries = circuit, odds, entries
        self._needed = circuit.needed(odds)
        # All weights of sums are positive, so a leaf's slope is the direction of its effect.
        raising, lowering = set[Entry](), set[Entry]()
        for term, helps in ((odds.yes, True), (odds.no, False)):
            for leaf in circuit.leaves(circuit.needed([term])):
                (raising if (leaf.weights[1] > 0) == helps else lowering).add(leaf.entry)
        self.least = np.array([e in lowering and e not in raising for e in entries], float)
        self.most = np.array([e in lowering for e in entries], float)
        if odds.no == ZERO:
            # The answer is 1 wherever it is defined, as it is in the middle.
            self.least = self.most = np.full(len(entries), 0.5)
        self._free = np.flatnonzero(self.least < self.most)

    @property
    def are_few(self) -> bool:
        return (len(self._needed) + len(self._entries)) << len(self._free) <= MAX_VALUES

    def values(self, points: Floats) -> Floats:
        """The answer at each column; infinite where the evidence is impossible."""
        nodes = self._circuit.evaluate(self._needed, dict(zip(self._entries, points, strict=True)))
        (yes, no), (a, b) = self._odds, self._odds.scales
        part = a * nodes[yes.node] + np.zeros(points.shape[1])
        whole = part + b * nodes[no.node]
        return np.divide(part, whole, out=np.full(len(part), math.inf), where=whole > 0)

    def best(self, points: Floats) -> tuple[float, Floats]:
        values = self.values(points)
        return float(values.min()), points[:, values.argmin()]

    def enumerate(self) -> tuple[float, Floats]:
        count = len(self._free)
        return self.best(self._points((np.arange(2**count) >> np.arange(count)[:, None]) & 1))

    def descend(self, deadline: Deadline) -> tuple[float, Floats]:
        """A point that no single change improves. It is a witness, and never taken as a bound."""
        count = len(self._free)
        value, point = self.best(self._points(np.full((count, 1), 0.5)))
        while deadline.left and 0 < (len(self._needed) + count) * 2 * count <= MAX_VALUES:
            now, alone = point[self._free, None], np.eye(count, dtype=bool)
            ends = np.array([self.values(self._points(np.where(alone, e, now))) for e in (0, 1)])
            # Try the k best changes together, for every k.
            place = np.argsort(np.argsort(ends.min(axis=0)))
            moved = np.where(place[:, None] <= np.arange(count), ends.argmin(axis=0)[:, None], now)
            better, reached = self.best(self._points(moved))
            if better >= value:
                break
            value, point = better, reached
        return value, point

    def _points(self, free: np.ndarray) -> Floats:
        points = np.repeat(self.least[:, None], free.shape[1], axis=1)
        points[self._free] = free
        return points
