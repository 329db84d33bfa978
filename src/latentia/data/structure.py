"""What a row is. Every split of the rows, and every variance, is made here."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from latentia.runtime.arrays import Floats, Positions, Rows


@dataclass(frozen=True, eq=False)
class RowStructure:
    """Independent cases of equal weight."""

    def take(self, rows: Rows) -> Self:
        return self

    def halves(self, order: Positions, rng: np.random.Generator) -> tuple[Positions, Positions]:
        """A random split in two. `order` is the rows' canonical one."""
        shuffled = rng.permutation(order)
        return shuffled[::2], shuffled[1::2]

    def folds(self, count: int, classes: Positions, rng: np.random.Generator) -> Positions:
        """A fold for each row, with the classes spread evenly."""
        order, first_seen = rng.permutation(len(classes)), np.unique(classes, return_index=True)[1]
        return np.argsort(order[np.argsort(first_seen[classes[order]], kind="stable")]) % count

    def bootstrap(self, rows: int, rng: np.random.Generator) -> Positions:
        return rng.integers(rows, size=rows)

    def covariance(self, first: Floats, second: Floats) -> float:
        """That of two estimates, from their influence values."""
        return float(first @ second)
