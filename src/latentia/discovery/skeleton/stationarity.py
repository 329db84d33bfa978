"""A window over series, in which an edge and its copies at earlier steps stand or go together."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from latentia.evidence.independence.batch import PADDING, Indices
from latentia.graph.lags import split
from latentia.graph.orientation.marks import Marks, Reason
from latentia.runtime.arrays import Floats


class Stationarity:
    """`names` holds every series at every lag. Only pairs with an end in the present are tested."""

    def __init__(self, names: Sequence[str]) -> None:
        series, lags = zip(*map(split, names), strict=True)
        self.lag = np.array(lags)
        self.lags = int(self.lag.max())
        self.series = np.unique(series, return_inverse=True)[1]
        # The last column answers for every step outside the window.
        self._node = np.full((self.series.max() + 1, self.lags + 2), PADDING, np.int32)
        self._node[self.series, self.lag] = np.arange(len(names))

    def earlier(self, nodes: Indices | Sequence[int], steps: int) -> Indices:
        """The nodes so many steps earlier; PADDING for those that leave the window."""
        nodes = np.asarray(nodes, np.int32)
        lag = self.lag[nodes] + steps
        inside = (nodes != PADDING) & (lag >= 0) & (lag <= self.lags)
        return self._node[self.series[nodes], np.where(inside, lag, -1)]

    def newest(self, pairs: Indices) -> NDArray[np.bool_]:
        return (self.lag[pairs] == 0).any(axis=1)

    def copies(self, a: int, b: int) -> Iterator[tuple[int, int]]:
        """The pair at every place where it fits, its own among them."""
        (lag_a, lag_b), (of_a, of_b) = self.lag[[a, b]], self._node[self.series[[a, b]]].tolist()
        for steps in range(-min(lag_a, lag_b), self.lags - max(lag_a, lag_b) + 1):
            yield of_a[lag_a + steps], of_b[lag_b + steps]

    def repeated(
        self, pairs: Indices, sets: Indices, p_values: Floats
    ) -> tuple[Indices, Indices, Floats]:
        """Newest pairs with their copies, and as much of each set as stays in the window."""
        steps = range(self.lags + 1)
        every = np.concatenate([self.earlier(pairs, k) for k in steps])
        fits = (every != PADDING).all(axis=1)
        shifted = np.concatenate([self.earlier(sets, k) for k in steps])
        return np.sort(every[fits]), shifted[fits], np.tile(p_values, len(steps))[fits]

    def repeated_parents(self, parents: list[set[int]]) -> list[set[int]]:
        """Every node gets the parents of its series' present, as far as the window holds them."""
        present = self._node[self.series, 0].tolist()
        return [
            set(self.earlier(sorted(parents[now]), lag).tolist()) - {PADDING}
            for now, lag in zip(present, self.lag.tolist(), strict=True)
        ]


class RepeatingMarks(Marks):
    """A mark that is placed or opened on one edge is so on all its copies."""

    def __init__(self, adjacent: Iterable[Iterable[int]], stationarity: Stationarity) -> None:
        super().__init__(adjacent)
        self._copies = stationarity.copies

    def put(self, a: int, b: int, mark: int, reason: Reason) -> bool:
        if a not in self.circles[b]:
            return False
        for pair in self._copies(a, b):
            super().put(*pair, mark, reason)
        return True

    def reopen(self, a: int, b: int) -> None:
        for pair in self._copies(a, b):
            super().reopen(*pair)
