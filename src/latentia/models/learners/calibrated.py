"""A learner's predictions as the parents of an additive kernel.

The learner finds the pattern. The additive kernel then gives what it gives any node: a family
that suits the values, a spread, and noise with the shape of the residuals.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from latentia.models.additive.selection import Additive
from latentia.models.kernels.base import Columns, Family, Mechanism
from latentia.models.kernels.variable import Values, Variable
from latentia.runtime.arrays import Floats

# A prediction that follows this closely from the earlier ones adds nothing.
_COLLINEAR = 1e-6


@dataclass(frozen=True, eq=False, repr=False)
class Calibrated(Mechanism):
    """`inner` is the node's kernel given the `predictions`, of which it reads those at `read`."""

    inner: Mechanism
    read: tuple[int, ...]

    @abstractmethod
    def predictions(self, parents: Columns, rows: int) -> Sequence[Floats]: ...

    def _inner_parents(self, parents: Columns, rows: int) -> Columns:
        found = self.predictions(parents, rows)
        return [found[at] for at in self.read]

    def noise(self, rows: int, rng: Generator) -> Values:
        return self.inner.noise(rows, rng)

    def apply(self, noise: Values, parents: Columns) -> Values:
        return self.inner.apply(noise, self._inner_parents(parents, len(noise)))

    def abduct(self, values: Values, parents: Columns, rng: Generator) -> Values:
        return self.inner.abduct(values, self._inner_parents(parents, len(values)), rng)

    def log_prob(self, values: Values, parents: Columns) -> Floats:
        return self.inner.log_prob(values, self._inner_parents(parents, len(values)))

    @property
    def has_moments(self) -> bool:
        return True

    def moments(self, parents: Columns, rows: int) -> tuple[Floats, Floats]:
        return self.inner.moments(self._inner_parents(parents, rows), rows)

    @property
    def assumption(self) -> str:
        return f"A case keeps its rank in {self.node.name} among those with the same parents."

    def calibration(self) -> str:
        return "\n".join(f"    {line}" for line in str(self.inner).splitlines())


def calibrated(
    family: Family, predictions: Sequence[Floats], names: Sequence[str]
) -> tuple[Mechanism, tuple[int, ...]]:
    """The first fields of a `Calibrated` kernel, from predictions for the family's rows."""
    read: list[int] = []
    for at, column in enumerate(predictions):
        varies = column.std() > 1e-9 * abs(column).max()
        others = (1 - np.corrcoef(column, predictions[k])[0, 1] ** 2 for k in read)
        if varies and min(others, default=1) > _COLLINEAR:
            read.append(at)
    columns = [predictions[at] for at in read]
    parents = tuple(
        Variable(f"[{names[at]}]", centre=float(column.mean()), scale=float(column.std()))
        for at, column in zip(read, columns, strict=True)
    )
    inner = Additive().fit(family._replace(parents=parents, parent_values=columns), 0)
    assert isinstance(inner, Mechanism)
    return inner, tuple(read)
