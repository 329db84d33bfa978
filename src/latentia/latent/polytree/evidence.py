"""An independence test's answers to the questions of the polytree search."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from latentia.evidence.independence.batch import SKIPPED, Batch, IndependenceTest
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError
from latentia.runtime.progress import Task
from latentia.runtime.wording import listed

Query = tuple[int, int, Sequence[int]]


class Evidence:
    """The p-values, each computed once. `strength` breaks ties among those that round to 0."""

    def __init__(self, test: IndependenceTest, strength: Floats | None, task: Task) -> None:
        self.test, self._task = test, task
        size = len(test.names)
        self.marginal = np.ones((size, size))
        for x in range(size):
            self.marginal[x, :x] = self.marginal[:x, x] = self.ask([(y, x, ()) for y in range(x)])
        self._weakness = np.zeros((size, size)) if strength is None else -strength.round(9)
        self._conditional: dict[tuple[int, int], Floats] = {}

    def ask(self, queries: Sequence[Query]) -> Floats:
        p_values = self.test.p_values(Batch.of(queries)) if queries else np.empty(0)
        for failed in np.flatnonzero(np.isnan(p_values))[:1]:
            raise InputError(
                f"The {self.test.name} test cannot be computed for "
                f"{self.worded(*queries[failed])}, and a polytree needs every answer. Leave one of "
                "these columns out, add rows, or choose another test."
            )
        self._task.advance(len(queries))
        return p_values

    def worded(self, x: int, y: int, given: Sequence[int]) -> str:
        names = self.test.names
        held = f" given {listed(names[z] for z in given)}" if given else ""
        return f"{names[x]} and {names[y]}{held}"

    def separation_p(self, these: Sequence[int], those: Sequence[int], by: Sequence[int]) -> float:
        """The largest p-value for the most dependent pair, as distance hides dependence."""
        pairs = product(these, those)
        x, y = sorted(min(pairs, key=lambda pair: (self.marginal[pair], self._weakness[pair])))
        known = self._conditional.setdefault((x, y), np.full(len(self.marginal), SKIPPED))
        if new := [z for z in by if known[z] == SKIPPED]:
            known[new] = self.ask([(x, y, (z,)) for z in new])
        return float(known[list(by)].max(initial=0.0))


@dataclass(frozen=True)
class AtLevels:
    evidence: Evidence
    marginal: float
    conditional: float

    @property
    def names(self) -> Sequence[str]:
        return self.evidence.test.names

    def dependent(self) -> NDArray[np.bool_]:
        return self.evidence.marginal < self.marginal

    def separated(self, these: Sequence[int], those: Sequence[int], by: Sequence[int]) -> bool:
        return self.evidence.separation_p(these, those, by) >= self.conditional
