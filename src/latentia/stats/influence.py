"""Estimates as sums over rows: the one form in which every estimator reports."""

from dataclasses import dataclass
from math import inf

from latentia.runtime.arrays import Floats


@dataclass(frozen=True, eq=False)
class OutcomeSum:
    """The part of an estimate that is a weighted sum of an outcome, with the outcome's residuals.

    It shows when a few rows of a rare or skewed outcome carry the estimate.
    """

    weights: Floats
    outcome: Floats
    residuals: Floats


@dataclass(frozen=True, eq=False)
class LinearEstimate:
    """`value` errs by about the sum of `influence`, which has an entry for each row.

    Any correction for leverage is already applied. `freedom` is what the fit leaves.
    """

    value: float
    influence: Floats
    freedom: float = inf
    sums: tuple[OutcomeSum, ...] = ()


@dataclass(frozen=True, eq=False)
class Ratio:
    """A quotient whose denominator may be too unsure for the delta method.

    `shared` is what one further error, of unit variance, adds to the two.
    """

    numerator: LinearEstimate
    denominator: LinearEstimate
    shared: tuple[float, float] = (0.0, 0.0)
