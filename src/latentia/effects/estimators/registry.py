"""The table of estimators."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from latentia.effects.dependent_rows import has_full_cells
from latentia.effects.estimators.aipw import aipw
from latentia.effects.estimators.cross_fitting import FOLDS
from latentia.effects.estimators.front_door import front_door
from latentia.effects.estimators.iv import two_stage_least_squares
from latentia.effects.estimators.regression import (
    least_squares,
    partialling_out,
)
from latentia.effects.estimators.standardisation import standardisation
from latentia.effects.fit import Fit, UnsupportedError
from latentia.effects.frame import MAX_OWN_COST, Frame
from latentia.effects.strategy import Backdoor, FrontDoor, InstrumentalVariable, Strategy

# With fewer independent units in an arm, a propensity score is mostly noise: on trials of 40
# villages it widened the interval, and one of 12 was often refused for poor overlap.
MIN_UNITS_PER_ARM = 40


@dataclass(frozen=True)
class Estimator:
    strategy: type[Strategy]
    fit: Callable[[Frame, Any], Fit]
    suits: Callable[[Frame, Strategy], object] = lambda frame, strategy: True


def _has_own_models(frame: Frame, strategy: Strategy) -> bool:
    models = frame.options.outcome_model, frame.options.treatment_model
    if not (strategy.given and any(model is not None for model in models)):
        return False
    if not _can_cross_fit(frame):
        raise UnsupportedError(
            "Your own models must predict rows that they have not seen, which these groups or "
            "series do not allow. Leave out `outcome_model` and `treatment_model`."
        )
    return True


def _can_cross_fit(frame: Frame) -> bool:
    structure = frame.structure
    if structure.within or structure.differences:
        return False
    if structure.groups is None or structure.columns["group"] in frame.source.names:
        return True
    arms = range(len(frame.arms) or 1)
    return all(
        np.count_nonzero(np.bincount(structure.groups[frame.arm == a])) >= FOLDS for a in arms
    )


def _can_weight(frame: Frame, strategy: Strategy) -> bool:
    """Whether the rows can show what makes a row treated."""
    if not (frame.arms and strategy.given):
        return False
    structure = frame.structure
    if _has_own_models(frame, strategy) or not structure.dependent:
        return True
    if structure.has_shared_periods and not has_full_cells(frame, structure.columns["time"]):
        return False
    if structure.columns.get("group") in strategy.given:
        return True
    redundancy = frame.redundancy(frame.treatments)
    units = np.bincount(frame.arm).min() / redundancy
    return _can_cross_fit(frame) and (redundancy <= MAX_OWN_COST or units >= MIN_UNITS_PER_ARM)


# The first that suits is used.
ESTIMATORS = (
    Estimator(Backdoor, aipw, _can_weight),
    Estimator(Backdoor, standardisation, lambda frame, strategy: frame.arms),
    Estimator(Backdoor, partialling_out, _has_own_models),
    Estimator(Backdoor, least_squares),
    Estimator(FrontDoor, front_door),
    Estimator(InstrumentalVariable, two_stage_least_squares),
)


def fit_by_strategy(frame: Frame, strategy: Strategy) -> Fit:
    fitting = (each for each in ESTIMATORS if isinstance(strategy, each.strategy))
    return next(each for each in fitting if each.suits(frame, strategy)).fit(frame, strategy)
