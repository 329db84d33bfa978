"""Mechanisms for kernels that give only probabilities. Choosing one is an assumption."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from latentia.models.kernels.base import Columns, Kernel, Mechanism, state_logs
from latentia.models.kernels.cpt import quantile
from latentia.models.kernels.variable import Values
from latentia.runtime.arrays import Floats
from latentia.runtime.wording import listed


@dataclass(frozen=True, eq=False, repr=False)
class _Coupling(Mechanism):
    kernel: Kernel

    def log_prob(self, values: Values, parents: Columns) -> Floats:
        return self.kernel.log_prob(values, parents)

    def _logs(self, parents: Columns, rows: int) -> Floats:
        return state_logs(self.kernel, parents, rows)

    def __str__(self) -> str:
        return str(self.kernel)


class Monotone(_Coupling):
    """One uniform number picks the state from the cumulative probabilities."""

    def noise(self, rows: int, rng: Generator) -> Values:
        return rng.random((rows, 1))

    def apply(self, noise: Values, parents: Columns) -> Values:
        return quantile(np.exp(self._logs(parents, len(noise))), noise[:, 0])

    def abduct(self, values: Values, parents: Columns, rng: Generator) -> Values:
        shares, at = np.exp(self._logs(parents, len(values))), (np.arange(len(values)), values)
        below = shares.cumsum(axis=1)[at] - shares[at]
        return (below + shares[at] * rng.random(len(values)))[:, None]

    def cuts(self, parents: Columns, rows: int) -> list[Floats]:
        return [np.exp(self._logs(parents, rows)).cumsum(axis=1)[:, :-1]]

    @property
    def assumption(self) -> str:
        order = listed(self.node.states)
        return f"A case keeps its rank in {self.node.name}, whose states are in the order {order}."


class GumbelMax(_Coupling):
    """The state with the largest log-probability plus Gumbel noise (Oberst and Sontag 2019)."""

    def noise(self, rows: int, rng: Generator) -> Values:
        return rng.gumbel(size=(rows, len(self.node.states)))

    def apply(self, noise: Values, parents: Columns) -> Values:
        return (self._logs(parents, len(noise)) + noise).argmax(axis=1)

    def abduct(self, values: Values, parents: Columns, rng: Generator) -> Values:
        # The winning score is standard Gumbel whichever state won; the others are cut off at it.
        rows = len(values)
        ceilings = rng.gumbel(size=(rows, 1)) - self._logs(parents, rows).clip(min=-700)
        noise = -np.logaddexp(-self.noise(rows, rng), -ceilings)
        noise[np.arange(rows), values] = ceilings[np.arange(rows), values]
        return noise

    @property
    def assumption(self) -> str:
        return f"A case keeps its leaning to each state of {self.node.name} (Gumbel-max)."


COUPLINGS: dict[str, type[_Coupling]] = {"monotone": Monotone, "gumbel": GumbelMax}
