"""What every estimator takes and returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol, Self

from latentia.data.rows.follow_up import FollowUp
from latentia.data.table import State
from latentia.effects.record import DesignCheck, Estimand, Overlap, Population, Profile, Scale
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError
from latentia.stats.influence import LinearEstimate, Ratio


class UnsupportedError(InputError):
    """The rows cannot support the estimate that was asked for."""


class Learner(Protocol):
    """A scikit-learn regressor, or a classifier with `predict_proba`."""

    def fit(self, features: Floats, targets: Floats, /) -> Self: ...

    def predict(self, features: Floats, /) -> Floats: ...


@dataclass(frozen=True)
class EstimationOptions:
    """The options of `effect` that bear on estimation."""

    estimand: Estimand = "ate"
    control: State | None = None
    outcome_model: Learner | None = None
    treatment_model: Learner | None = None
    seed: int = 0
    follow_up: FollowUp | None = None
    horizon: float | None = None
    scale: Scale = "difference"
    estimator: str = "auto"
    adjust: tuple[str, ...] | None = None
    # One treated group seen a few times is enough for a rollout.
    any_arm_size: bool = False

    @property
    def planned(self) -> bool:
        """A planned analysis is run even where the data speak against it."""
        return self.estimator != "auto" or self.adjust is not None


@dataclass(frozen=True, eq=False)
class Exposure:
    """A relation between two `columns`, cause first, that a hidden cause could bias."""

    between: tuple[str, str]
    columns: tuple[Floats, Floats]
    covariates: tuple[str, ...]
    estimate: LinearEstimate


@dataclass(frozen=True, eq=False)
class Fit:
    """Estimates by their labels, without intervals: those are made in one place, from these.

    `mean(arm, response, among)` is the mean under an arm, in the rows that `Frame.target(among)`
    weighs. `objections` would have been refusals, had the analysis not been planned.
    """

    method: str
    estimates: Mapping[str, LinearEstimate | Ratio]
    exposures: tuple[Exposure, ...] = ()
    curve: Mapping[str, LinearEstimate] = field(default_factory=dict)
    mean: Callable[[int, int, int], LinearEstimate] | None = None
    overlap: Overlap | None = None
    propensities: Floats | None = None
    # Whether the outcomes' weights in an estimate are meant to make the arms alike.
    balancing: bool = True
    objections: tuple[str, ...] = ()
    # Whom the effect is for, where the design and not the question decides that.
    population: Population | None = None
    checks: tuple[DesignCheck, ...] = ()
    profile: Profile | None = None
    assumptions: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
