"""Whether an arrow between two series is a cause, or the trace of a hidden one with a memory.

Such a series ties two others at many lags, ever more faintly. The faint ties are missed, and their
absence then passes for proof of a cause. But it leaves signs that a table without time has not:
echoes of the tie at other lags and in the other direction, and a tie that fades once the whole past
is held fixed. The signs are read a few steps beyond the window, where the rows allow.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from scipy.special import chdtrc, logit, ndtri

from latentia.discovery.confidence.model import Chances, chance
from latentia.discovery.confidence.witnesses import End, deviates, equivalent
from latentia.discovery.edge_strength import strengths
from latentia.evidence.independence.batch import IndependenceTest
from latentia.evidence.sample import Sample
from latentia.graph.edges import TAIL
from latentia.graph.lags import lagged, longest_lag, split
from latentia.graph.orientation.marks import Marks, Reason
from latentia.runtime.arrays import Floats

# From `python -m benchmarks.fit_series_tails`.
WEIGHTS = {
    "constant": -1.58,
    "given the past": 2.01,
    "echo": -0.23,
    "echo back": 0.19,
    "echo back left": -0.34,
    "memory": -0.13,
    "memory of effect": -0.24,
    "strength": 4.84,
    "other links": -1.33,
    "third series": -0.83,
    "links of cause": -0.65,
    "same step": 0.08,
    "rows": -0.37,
    "arrowhead": 0.35,
}
# Smaller deviates are noise.
_NOISE = 1.0
# The weights come from simulations alone. A table with less trust than this may be unlike all of
# those, so a tail in it is a toss-up, as in any such table.
_LEAST_TRUST, _TOSS_UP = 0.1, 0.5
# The deviate from which an earlier step is plainly tied to an effect.
_PLAIN = 3.0
# The longest of the simulated series.
_MOST_ROWS = 4000

BY_EARLIER_STEP = Reason("earlier step")

_Query = tuple[str, str, Iterable[str]]


class Past:
    """The links into the present of a window's `marks`, and a `test` of the widest window."""

    def __init__(self, sample: Sample, test: IndependenceTest, marks: Marks) -> None:
        self._sample, self._names, self._marks = sample, sample.names, marks
        self._test, self._reach = test.unchecked, longest_lag(test.names)
        self._place = {name: node for node, name in enumerate(test.names)}
        self._into = {
            name: {self._names[a] for a in marks.arrows[b]}
            for b, name in enumerate(self._names)
            if not split(name)[1]
        }
        self._between = [
            (a, b)
            for b, name in enumerate(self._names)
            for a in (sorted(marks.arrows[b]) if name in self._into else ())
            if split(self._names[a])[0] != name
        ]

    @cached_property
    def arrows(self) -> list[End]:
        """Each (a, b) with a --> b, from one series to the present of another."""
        return [(a, b) for a, b in self._between if b in self._marks.tails[a]]

    def place_oldest_tails(self) -> None:
        """R1 for the oldest step, whose own past lies outside the window."""
        names, oldest = self._names, longest_lag(self._names)
        open_ends = [
            (a, b)
            for a, b in self._between
            if b in self._marks.circles[a] and split(names[a])[1] == oldest < self._reach
        ]
        asked = [(names[a], names[b]) for a, b in open_ends]
        held = self._deviates((lagged(a, 1), b, self._into[b]) for a, b in asked)
        free = self._deviates((lagged(a, 1), b, self._into[b] - {a}) for a, b in asked)
        for (a, b), left, tie in zip(open_ends, held.tolist(), free.tolist(), strict=True):
            if tie > _PLAIN and equivalent(left, tie):
                self._marks.put(b, a, TAIL, BY_EARLIER_STEP)

    def confidences(self, chances: Chances) -> dict[End, float]:
        """Of both marks of each arrow. A tail that the user stated stays certain."""
        found = {}
        causal = chance(WEIGHTS, self.signs(chances)).tolist()
        for (a, b), p in zip(self.arrows, causal, strict=True):
            if chances.trust < _LEAST_TRUST:
                p = min(p, _TOSS_UP, chances.marks[a, b])
            if chances.marks[b, a] < 1:
                found[b, a], found[a, b] = p, max(p, chances.marks[a, b])
        return found

    def signs(self, chances: Chances) -> dict[str, Floats]:
        into, arrows = self._into, [(self._names[a], self._names[b]) for a, b in self.arrows]
        sources = [split(a)[0] for a, _ in arrows]
        ends = [(a, source, b) for (a, b), source in zip(arrows, sources, strict=True)]
        ties = {
            "given the past": self._deviates(
                (a, b, {*into[b], *self._past(source), *self._past(b)}) for a, source, b in ends
            ),
            "echo": self._with_past([(b, source, {a}) for a, source, b in ends]),
            "echo back": self._with_past([(source, b, set()) for _, source, b in ends]),
            # Real feedback is a link of its own, and leaves nothing over.
            "echo back left": self._with_past([(s, b, into[s]) for _, s, b in ends]),
            "memory": self._with_past([(s, s, {lagged(s, 1)}) for s in sources]),
            "memory of effect": self._with_past([(b, b, {lagged(b, 1)}) for _, b in arrows]),
        }
        sizes, pooled = self._sizes(), defaultdict[frozenset[str], float](float)
        linked = defaultdict[str, set[str]](set)
        for (a, b), size in sizes.items():
            source = split(a)[0]
            pooled[frozenset((source, b))] += size
            linked[source].add(b)
            linked[b].add(source)
        heads = [chances.marks[arrow] for arrow in self.arrows]
        return {name: np.log(np.maximum(each, _NOISE)) for name, each in ties.items()} | {
            "strength": np.array([sizes[a, b] for a, b in arrows]),
            "other links": np.array([pooled[frozenset((s, b))] - sizes[a, b] for a, s, b in ends]),
            "third series": np.array([bool(linked[s] & linked[b]) for _, s, b in ends], float),
            "links of cause": np.log([len(into[source]) + 1 for source in sources]),
            "same step": np.array([a == source for a, source, _ in ends], float),
            "rows": np.full(len(ends), np.log(min(self._sample.effective_rows, _MOST_ROWS))),
            "arrowhead": logit(np.clip(heads, 0.05, 0.99)),
        }

    def _sizes(self) -> dict[tuple[str, str], float]:
        """The partial correlation of each link between two series."""
        links = [(self._names[a], self._names[b]) for a, b in self._between]
        found = strengths(self._sample, [(a, b, sorted(self._into[b] - {a})) for a, b in links])
        return {link: abs(size or 0) for link, (size, _) in zip(links, found, strict=True)}

    def _past(self, series: str) -> list[str]:
        return [lagged(series, lag) for lag in range(1, self._reach + 1)]

    def _with_past(self, asked: Sequence[tuple[str, str, set[str]]]) -> Floats:
        """For each node, the deviate of its tie to a series' past. Some steps of that series are
        held fixed, and so is all else that points at the node."""
        queries, owners = [], []
        for at, (node, series, held) in enumerate(asked):
            given = held | {a for a in self._into[node] if split(a)[0] != series}
            for step in (step for step in self._past(series) if step not in held):
                queries.append((step, node, given))
                owners.append(at)
                given = given | {step}
        # Each step is tested given those before it, so the squares add up to a chi-square.
        squares = np.bincount(owners, self._deviates(queries) ** 2, len(asked))
        freedom = np.maximum(np.bincount(owners, minlength=len(asked)), 1)
        return -ndtri(np.maximum(chdtrc(freedom, squares), 1e-300) / 2)

    def _deviates(self, queries: Iterable[_Query]) -> Floats:
        at = self._place
        placed = ((at[a], at[b], [at[z] for z in given if z != a]) for a, b, given in queries)
        return np.nan_to_num(deviates(self._test, placed))
