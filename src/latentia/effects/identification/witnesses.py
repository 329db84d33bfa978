"""Direct tests of the few independences on which a verdict rests."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtri

from latentia.discovery.confidence.witnesses import deviates, equivalent, evidence
from latentia.evidence.independence.batch import IndependenceTest
from latentia.runtime.arrays import Floats

Query = tuple[str, str, Collection[str]]

# Strengths are p-values on the scale of a normal deviate. Two columns count as related above this
# one, p = 0.001, when columns are chosen for closer tests. No verdict rests on it.
RELATED = 3.29
COMPLETION_LEVEL = 0.05
# A witness must be shown to lose at least this share of its dependence.
MARGIN = 0.5
# The log of the odds of a claim before its witness is heard. The first two are fitted to simulated
# questions; one that overturns the usual adjustment is the rarer. Colliders were too rare there to
# fit the third. At its value, about 1 question in 500 loses a true confounder.
CONFIRMS, OVERTURNS, COLLIDES = 0.0, -1.25, -0.5
# Short of the bar, a claim that is likelier than not leaves the answer open.
LIKELY = 0.5


@dataclass(frozen=True)
class Witness:
    """A column that is independent of another in one setting, and dependent in a second."""

    name: str
    independent: float
    dependent: float


def best_witness(
    witnesses: Sequence[Witness],
    trust: float,
    prior: float,
    tries: int | None = None,
    margin: float = MARGIN,
) -> tuple[str | None, float]:
    """The best that passes the equivalence test, and the confidence in what it shows.

    Any of the `tries`, by default those with a dependence to lose, could have passed by chance.
    The table must be faithful both for the independence and for the dependence.
    """
    tries = tries or sum(each.dependent > RELATED for each in witnesses)
    passing = {
        each.name: evidence(each.independent, each.dependent)
        for each in sorted(witnesses, key=lambda each: evidence(each.independent, each.dependent))
        if equivalent(each.independent, each.dependent, margin)
    }
    if not passing:
        return None, 0.0
    name = max(passing, key=passing.__getitem__)
    return name, float(expit(passing[name] + prior + np.log(max(trust**2, 1e-300) / tries)))


def threshold(level: float, tests: int) -> float:
    """The strength that any of so many independent pairs exceeds with chance `level` at most."""
    return float(-ndtri(level / tests / 2))


class DirectTests:
    """Asks a test about columns by name."""

    def __init__(self, test: IndependenceTest) -> None:
        self._test, self.names = test, test.names
        self._at = {name: position for position, name in enumerate(test.names)}

    def strengths(self, queries: Iterable[Query]) -> Floats:
        """NaN, where a test cannot be computed, is neither above nor below any threshold."""
        at = self._at
        return deviates(
            self._test,
            ((at[a], at[b], [at[n] for n in given if n not in (a, b)]) for a, b, given in queries),
        )

    def strength(self, a: str, b: str, given: Collection[str]) -> float:
        return float(self.strengths([(a, b, given)])[0])

    def witnesses(
        self, names: Collection[str], other: str, apart: Collection[str], tied: Collection[str]
    ) -> list[Witness]:
        """Each of `names` against `other`, given the rest of `apart` and of `tied`."""
        low = self.strengths((name, other, apart) for name in names)
        high = self.strengths((name, other, tied) for name in names)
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
