"""The confidence in a window's marks, from tests that all end in the present."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from latentia.discovery.confidence.features import Features
from latentia.discovery.confidence.model import Chances
from latentia.discovery.confidence.witnesses import End
from latentia.discovery.series.tails import Past
from latentia.discovery.skeleton.stationarity import Stationarity
from latentia.evidence.independence.batch import Batch, IndependenceTest
from latentia.evidence.sample import Sample
from latentia.graph.orientation.marks import Marks
from latentia.runtime.arrays import Floats


class InThePresent(IndependenceTest):
    """Moves each question forward until it touches the present, and adds the causes that come
    into the window on the way. Without those, any two old nodes look dependent."""

    def __init__(self, test: IndependenceTest, marks: Marks, stationarity: Stationarity) -> None:
        self.name, self.names, self.exact = test.name, test.names, test.exact
        self._test, self._marks, self._window = test, marks, stationarity

    def p_values(self, batch: Batch, floor: float = 0.0) -> Floats:
        asked = ((x, y, batch.given(row)) for x, y, rows in batch.questions() for row in rows)
        return self._test.p_values(Batch.of(self._moved(*query) for query in asked), floor)

    def _moved(self, x: int, y: int, given: Sequence[int]) -> tuple[int, int, Sequence[int]]:
        window, arrows = self._window, self._marks.arrows
        if not (steps := int(window.lag[[x, y, *given]].min())):
            return x, y, given
        x, y, *moved = window.earlier([x, y, *given], -steps).tolist()
        causes = (z for end in (x, y) for z in arrows[end] if end not in arrows[z])
        return x, y, sorted({*moved, *(z for z in causes if window.lag[z] > window.lags - steps)})


class WindowFeatures(Features):
    def __init__(
        self,
        sample: Sample,
        test: IndependenceTest,
        marks: Marks,
        known: Collection[End],
        rival: Marks | None,
        stationarity: Stationarity,
    ) -> None:
        self._lag = stationarity.lag
        moved = InThePresent(test.unchecked, marks, stationarity)
        super().__init__(sample, moved, marks, known, rival)

    def _absent_pairs(self) -> list[End]:
        return [(a, b) for a, b in super()._absent_pairs() if not (self._lag[a] and self._lag[b])]


def over_window(chances: Chances, past: Past, window: Stationarity) -> Chances:
    """Each copy gets the figures of the newest, whose causes the window shows best."""

    def newest(pair: End) -> End:
        return next(window.copies(*pair))

    of_marks = chances.marks | past.confidences(chances)
    return replace(
        chances,
        edges={pair: chances.edges[min(newest(pair)), max(newest(pair))] for pair in chances.edges},
        marks={end: of_marks[newest(end)] for end in of_marks},
    )
