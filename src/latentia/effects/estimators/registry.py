"""The table of estimators."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from latentia.effects.estimators.aipw import aipw
from latentia.effects.estimators.front_door import front_door
from latentia.effects.estimators.iv import two_stage_least_squares
from latentia.effects.estimators.regression import (
    difference_of_means,
    least_squares,
    partialling_out,
)
from latentia.effects.fit import Fit
from latentia.effects.frame import Frame
from latentia.effects.strategy import Backdoor, FrontDoor, InstrumentalVariable, Strategy


@dataclass(frozen=True)
class Estimator:
    strategy: type[Strategy]
    fit: Callable[[Frame, Any], Fit]
    suits: Callable[[Frame, Strategy], object] = lambda frame, strategy: True


def _has_own_models(frame: Frame, strategy: Strategy) -> bool:
    models = frame.options.outcome_model, frame.options.treatment_model
    return bool(strategy.given) and any(model is not None for model in models)


# The first that suits is used.
ESTIMATORS = (
    Estimator(Backdoor, aipw, lambda frame, strategy: frame.arms and strategy.given),
    Estimator(Backdoor, difference_of_means, lambda frame, strategy: frame.arms),
    Estimator(Backdoor, partialling_out, _has_own_models),
    Estimator(Backdoor, least_squares),
    Estimator(FrontDoor, front_door),
    Estimator(InstrumentalVariable, two_stage_least_squares),
)


def fit_by_strategy(frame: Frame, strategy: Strategy) -> Fit:
    fitting = (each for each in ESTIMATORS if isinstance(strategy, each.strategy))
    return next(each for each in fitting if each.suits(frame, strategy)).fit(frame, strategy)
