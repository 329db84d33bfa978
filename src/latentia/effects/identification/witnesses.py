"""Direct tests of the few independences on which a verdict rests."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from latentia.evidence.independence.batch import Batch, IndependenceTest
from latentia.runtime.arrays import Floats

Query = tuple[str, str, Collection[str]]

# Strengths are p-values on the scale of a normal deviate. The first three pass for independence,
# by ever milder standards (p = 0.05, 0.01 and 0.001), and the last two for dependence.
SILENT, QUIET, FAINT = 1.96, 2.58, 3.29
CLEAR, LOUD = 4.0, 5.0
COMPLETION_LEVEL = 0.05


@dataclass(frozen=True)
class Witness:
    """A column that is independent of another in one setting, and dependent in a second.

    `quiet` and `loud` are the strengths of the two tests.
    """

    name: str
    quiet: float
    loud: float

    def coincidence(self, tries: int = 1) -> float:
        """Roughly, how often one of `tries` pairs of paths this strong would cancel this well."""
        return tries * max(self.quiet, 1.0) / max(self.loud, 1e-9)


def threshold(level: float, tests: int) -> float:
    """The strength that any of so many independent pairs exceeds with chance `level` at most."""
    return float(-ndtri(level / tests / 2))


def best_witness(witnesses: Iterable[Witness], quiet: float, coincidence: float) -> Witness | None:
    """The witness whose independence is least like a coincidence, if it is unlike enough."""
    loud = [each for each in witnesses if each.loud > LOUD]
    passing = [w for w in loud if w.quiet < quiet and w.coincidence(len(loud)) < coincidence]
    return min(passing, key=lambda each: (round(each.coincidence(), 9), each.quiet), default=None)


class DirectTests:
    """Asks a test about columns by name."""

    def __init__(self, test: IndependenceTest) -> None:
        self._test, self.names = test, test.names
        self._at = {name: position for position, name in enumerate(test.names)}

    def strengths(self, queries: Iterable[Query]) -> Floats:
        """NaN, where a test cannot be computed, is neither above nor below any threshold."""
        at = self._at
        listed = [
            (at[a], at[b], sorted(at[name] for name in given if name not in (a, b)))
            for a, b, given in queries
        ]
        if not listed:
            return np.empty(0)
        return -ndtri(np.maximum(self._test.p_values(Batch.of(listed)), 1e-300) / 2)

    def strength(self, a: str, b: str, given: Collection[str]) -> float:
        return float(self.strengths([(a, b, given)])[0])

    def witnesses(
        self, names: Collection[str], other: str, quiet: Collection[str], loud: Collection[str]
    ) -> list[Witness]:
        """Each of `names` against `other`, given the rest of `quiet` and of `loud`."""
        low = self.strengths((name, other, quiet) for name in names)
        high = self.strengths((name, other, loud) for name in names)
        return [Witness(*each) for each in zip(names, low.tolist(), high.tolist(), strict=True)]

    def completed(
        self, chosen: Collection[str], pool: Sequence[str], *ends: tuple[str, Collection[str]]
    ) -> list[str]:
        """`chosen`, and the columns of `pool` that still tell of an end, given its company.

        They are added one at a time, the strongest first, at a level that allows for their number.
        """
        kept = set(chosen)
        while left := [name for name in pool if name not in kept]:
            each = [self.strengths((n, end, {*kept, *held}) for n in left) for end, held in ends]
            strengths = np.nan_to_num(np.fmax.reduce(each))
            if strengths.max() < threshold(COMPLETION_LEVEL, len(left)):
                break
            kept.add(left[strengths.argmax()])
        return [name for name in self.names if name in kept]
