"""Whether an arrow between two series is a cause, or the trace of a hidden one with a memory.

Such a series ties two others at many lags, ever more faintly. The faint ties are missed, and their
absence then passes for proof of a cause. But it leaves signs that a table without time has not:
echoes of the tie at other lags, and a past that the causes of either series do not account for.
"""

from collections import Counter
from functools import cache

import numpy as np
from scipy.special import logit

from latentia.discovery.confidence.model import Chances, chance
from latentia.discovery.confidence.witnesses import End, deviates
from latentia.discovery.skeleton.stationarity import Stationarity
from latentia.evidence.independence.batch import IndependenceTest
from latentia.graph.orientation.marks import Marks
from latentia.runtime.arrays import Floats

# From `python -m benchmarks.fit_series_tails`.
WEIGHTS = {
    "constant": -2.33,
    "strength": 1.57,
    "echo": 0.12,
    "echo back": -0.71,
    "memory of cause": -0.51,
    "memory of effect": 0.23,
    "links": -0.16,
    "same step": -0.42,
    "as in any table": 0.58,
    "trust": -0.15,
}
# Smaller deviates are noise.
_NOISE = 1.0
# The weights come from simulations alone. A table with less trust than this may be unlike all of
# those, so a tail in it is a toss-up, as in any such table.
_LEAST_TRUST, _TOSS_UP = 0.1, 0.5


def tail_chances(
    test: IndependenceTest, marks: Marks, window: Stationarity, chances: Chances
) -> dict[End, float]:
    """A tail is no surer than its arrowhead, and one that the user stated stays certain."""
    arrows = [(a, b) for a, b in arrows_between_series(marks, window) if chances.marks[b, a] < 1]
    found = chance(WEIGHTS, signs(arrows, test, marks, window, chances)).tolist()
    most = 1.0 if chances.trust >= _LEAST_TRUST else _TOSS_UP
    return {
        (b, a): min(p, most, chances.marks[a, b]) for (a, b), p in zip(arrows, found, strict=True)
    }


def arrows_between_series(marks: Marks, window: Stationarity) -> list[End]:
    """Each (a, b) with a --> b and b in the present."""
    present = np.flatnonzero(window.lag == 0).tolist()
    series = window.series
    return [(a, b) for b in present for a in sorted(marks.parents(b)) if series[a] != series[b]]


def signs(
    arrows: list[End], test: IndependenceTest, marks: Marks, window: Stationarity, chances: Chances
) -> dict[str, Floats]:
    @cache
    def ties(source: int, b: int) -> dict[int, float]:
        """The deviate of b with each node of a series, given the others that point at b."""
        nodes = [a for a in np.flatnonzero(window.series == source).tolist() if a != b]
        nodes = [a for a in nodes if window.lag[a] or a in marks.arrows[b]]
        found = deviates(test, ((a, b, marks.arrows[b] - {a}) for a in nodes))
        return dict(zip(nodes, np.nan_to_num(found).tolist(), strict=True))

    def memory(b: int) -> float:
        own = ties(window.series[b], b)
        return max([_NOISE, *(tie for a, tie in own.items() if window.lag[a] > 1)])

    def of(a: int, b: int) -> tuple[float, ...]:
        now = int(window.earlier([a], -window.lag[a])[0])
        forth, back = ties(window.series[a], b), ties(window.series[b], now)
        echo = max([_NOISE, *(tie for node, tie in forth.items() if node != a)])
        count = links[frozenset(window.series[[a, b]].tolist())]
        return (
            max(forth[a], _NOISE),
            echo,
            max([_NOISE, *back.values()]),
            memory(now),
            memory(b),
            count,
        )

    newest = (pair for pair in chances.edges if not window.lag[list(pair)].all())
    links = Counter(frozenset(window.series[list(pair)].tolist()) for pair in newest)
    names = "strength", "echo", "echo back", "memory of cause", "memory of effect", "links"
    logs = np.log([of(a, b) for a, b in arrows]).reshape(-1, len(names))
    return dict(zip(names, logs.T, strict=True)) | {
        "same step": np.array([not window.lag[a] for a, _ in arrows], float),
        "as in any table": logit(np.clip([chances.marks[b, a] for a, b in arrows], 0.05, 0.95)),
        "trust": np.full(len(arrows), chances.trust),
    }
