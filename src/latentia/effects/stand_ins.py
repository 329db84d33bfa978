"""Values that stand in for an outcome which some rows lack, and have its mean given the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from latentia.runtime.arrays import Floats
from latentia.stats.influence import LinearEstimate, OutcomeSum, Ratio


@dataclass(frozen=True, eq=False)
class StandIns:
    """A column of `values` for each response: those asked about, those `beside` them, and `curves`.

    Arms are contrasted in the first two kinds; of the last, only each arm's mean is wanted.
    `seen` holds the responses asked about as they were seen, in the rows whose `inverse`
    probability of that is not 0. `phrase` says what is asked about, if the outcome's name does not.
    """

    values: Floats
    seen: Floats
    inverse: Floats
    beside: Sequence[str] = ()
    curves: Sequence[tuple[str, float]] = ()
    phrase: str | None = None
    method: str = ""
    assumptions: tuple[str, ...] = ()

    @classmethod
    def complete(cls, values: Floats) -> Self:
        return cls(values, values, np.ones(len(values)))

    @property
    def asked(self) -> int:
        return self.seen.shape[1]

    def as_seen(self, estimate: LinearEstimate | Ratio, response: int) -> LinearEstimate | Ratio:
        """The estimate as a sum of the outcomes that were seen, which shows if they are rare."""
        if isinstance(estimate, Ratio):
            return replace(estimate, numerator=self._summed(estimate.numerator, response))
        return self._summed(estimate, response)

    def _summed(self, estimate: LinearEstimate, response: int) -> LinearEstimate:
        rows = self.inverse > 0
        inverse, seen = self.inverse[rows], self.seen[rows, response]
        sums = tuple(
            OutcomeSum(part.weights[rows] * inverse, seen, part.residuals[rows] / inverse)
            if np.ptp(part.outcome - self.values[:, response]) <= 1e-9 * np.ptp(part.outcome)
            else part
            for part in estimate.sums
        )
        return replace(estimate, sums=sums)
