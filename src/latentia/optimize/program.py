"""Programmes of linear constraints and products of two variables: what every bound comes from."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError

Indices = NDArray[np.intp]
Interval = tuple[float, float]

TIME_LIMIT = 30.0
# A bound counts as exact when a distribution is known that comes this close to it.
TOLERANCE = 5e-5
# Solvers take a weight near 1e-9 for zero.
RESOLUTION = 1e-7


def resolvable(lower: float, upper: float) -> Interval:
    """The interval, widened where an end is too near 0 or 1 for a solver to tell it from there."""
    if 0 < lower < 1:
        lower = 0.0 if lower < RESOLUTION else min(lower, 1 - RESOLUTION)
    if 0 < upper < 1:
        upper = 1.0 if upper > 1 - RESOLUTION else max(upper, RESOLUTION)
    return lower, upper


class Linear(NamedTuple):
    """A weighted sum of variables. A variable may appear more than once."""

    columns: Indices
    weights: Floats

    def times(self, factor: float) -> "Linear":
        return Linear(self.columns, factor * self.weights)

    def shifted(self, offset: int) -> "Linear":
        return Linear(self.columns + offset, self.weights)

    def at(self, point: Floats) -> float:
        return float(point[self.columns] @ self.weights)


def total(columns: ArrayLike, weights: ArrayLike = 1.0) -> Linear:
    at = np.asarray(columns, np.intp).ravel()
    return Linear(at, np.full(at.shape, weights, np.float64))


def added(forms: Iterable[Linear]) -> Linear:
    columns, weights = zip(total([]), *forms, strict=True)
    return Linear(np.concatenate(columns), np.concatenate(weights))


@dataclass
class Programme:
    """Bounded variables, linear rows, and products `z = x * y`."""

    lower: list[float] = field(default_factory=list)
    upper: list[float] = field(default_factory=list)
    rows: list[tuple[Linear, float, float]] = field(default_factory=list)
    products: list[tuple[int, int, int]] = field(default_factory=list)
    # Whether some interval had to be widened, so that a solution may lie just outside it.
    loosened: bool = False

    def variables(self, count: int, lower: float = 0.0, upper: float = 1.0) -> Indices:
        self.lower += [lower] * count
        self.upper += [upper] * count
        return np.arange(len(self.lower) - count, len(self.lower))

    def variable(self, lower: float = 0.0, upper: float = 1.0) -> int:
        return int(self.variables(1, lower, upper)[0])

    def constrain(self, form: Linear, lower: float = -math.inf, upper: float = math.inf) -> None:
        self.rows.append((form, lower, upper))

    def constrain_share(self, part: Linear, whole: Linear, lower: float, upper: float) -> None:
        """`lower <= part / whole <= upper`, which is vacuous where `whole` is zero."""
        stated, (lower, upper) = (lower, upper), resolvable(lower, upper)
        self.loosened |= stated != (lower, upper)
        if lower == upper:
            self.constrain(added([part, whole.times(-lower)]), 0.0, 0.0)
            return
        if lower > 0:
            self.constrain(added([part, whole.times(-lower)]), lower=0.0)
        if upper < 1:
            self.constrain(added([part, whole.times(-upper)]), upper=0.0)

    def define(self, form: Linear, lower: float = 0.0, upper: float = 1.0) -> int:
        """A variable that equals `form`."""
        name = self.variable(lower, upper)
        self.constrain(added([form, total(name, -1.0)]), 0.0, 0.0)
        return name

    def product(self, x: int, y: int) -> int:
        """A variable that equals the product of two that are not negative."""
        most = self.upper[x] and self.upper[y] and self.upper[x] * self.upper[y]  # 0 · ∞ = 0
        z = self.variable(self.lower[x] * self.lower[y], most)
        self.products.append((z, x, y))
        return z

    def matrix(self) -> Any:
        """The rows as a sparse matrix."""
        from scipy.sparse import csr_array

        entries = added(form for form, _, _ in self.rows)
        row = np.repeat(np.arange(len(self.rows)), [len(form.columns) for form, _, _ in self.rows])
        shape = len(self.rows), len(self.lower)
        # Before SciPy 1.15, HiGHS takes only 32-bit indices.
        at = np.asarray(row, np.int32), np.asarray(entries.columns, np.int32)
        matrix = csr_array((entries.weights, at), shape=shape)
        # SciPy 1.13.0 leaves repeated entries, for which HiGHS calls the model infeasible.
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return matrix

    def costs(self, objective: Linear) -> Floats:
        return np.bincount(objective.columns, objective.weights, len(self.lower)).astype(float)


class Optimum(NamedTuple):
    """No feasible point lies below `bound`; `point` is the best one found, if any."""

    bound: float
    point: Floats | None = None

    @property
    def infeasible(self) -> bool:
        return self.bound == math.inf


class Deadline:
    """The moment at which solvers hand back what they have."""

    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    @classmethod
    def after(cls, time_limit: float) -> "Deadline":
        """The deadline for a user's `time_limit`."""
        if not isinstance(time_limit, int | float) or not 0 < time_limit < math.inf:
            raise InputError(
                f"time_limit must be a positive number of seconds, not {time_limit!r}."
            )
        return cls(time_limit)

    @property
    def left(self) -> float:
        return max(0.0, self._end - time.monotonic())

    def share(self, part: float) -> "Deadline":
        """An earlier deadline, which leaves the rest of the time to later steps."""
        return Deadline(part * self.left)
