"""The table of estimators."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from latentia.effects.dependent_rows import has_full_cells
from latentia.effects.estimators.aipw import aipw
from latentia.effects.estimators.by_design.cutoff import discontinuity
from latentia.effects.estimators.by_design.formula import by_formula
from latentia.effects.estimators.by_design.instrument import instrumental_variables
from latentia.effects.estimators.by_design.panel import fixed_effects
from latentia.effects.estimators.by_design.proxies import proximal
from latentia.effects.estimators.by_design.rollout import difference_in_differences
from latentia.effects.estimators.cross_fitting import FOLDS
from latentia.effects.estimators.front_door import front_door
from latentia.effects.estimators.parametric import ipw, logistic_regression
from latentia.effects.estimators.regression import (
    least_squares,
    partialling_out,
)
from latentia.effects.estimators.standardisation import standardisation
from latentia.effects.fit import Fit, UnsupportedError
from latentia.effects.frame import MAX_OWN_COST, Frame
from latentia.effects.strategy import (
    Backdoor,
    ByFormula,
    DifferenceInDifferences,
    Discontinuity,
    FixedEffects,
    FrontDoor,
    InstrumentalVariable,
    Proximal,
    Strategy,
)
from latentia.runtime.errors import InputError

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
    if _has_own_models(frame, strategy):
        return True
    if frame.small or not structure.dependent:
        return not frame.small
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
    Estimator(InstrumentalVariable, instrumental_variables),
    Estimator(FixedEffects, fixed_effects),
    Estimator(DifferenceInDifferences, difference_in_differences),
    Estimator(Discontinuity, discontinuity),
    Estimator(Proximal, proximal),
    Estimator(ByFormula, by_formula),
)


def _regression(frame: Frame, strategy: Backdoor) -> Fit:
    return (standardisation if frame.arms else least_squares)(frame, strategy)


# Those that a plan may name.
NAMED: dict[str, Callable[[Frame, Backdoor], Fit]] = {
    "regression": _regression,
    "logistic": logistic_regression,
    "ipw": ipw,
    "aipw": aipw,
}


def _require_fitting(frame: Frame, name: str) -> None:
    structure, options, lacks = frame.structure, frame.options, None
    if name != "aipw" and (options.outcome_model, options.treatment_model) != (None, None):
        lacks = "takes no `outcome_model` or `treatment_model`"
    elif name != "regression" and not frame.arms:
        lacks = f"needs a treatment with levels, and {frame.treatment!r} is continuous"
    elif name != "regression" and (structure.within or structure.differences):
        lacks = "cannot compare rows within groups, or a series' changes"
    elif name == "logistic" and not frame.outcome_levels:
        lacks = f"needs an outcome with levels, unlike {frame.outcome!r}"
    elif name == "aipw" and not _can_cross_fit(frame):
        lacks = f"needs {FOLDS} groups in each arm"
    if lacks:
        raise InputError(f'estimator="{name}" {lacks}. Choose another, or leave the option out.')


def fit_by_strategy(frame: Frame, strategy: Strategy) -> Fit:
    if (name := frame.options.estimator) in NAMED:
        if not isinstance(strategy, Backdoor):
            raise InputError(
                f'estimator="{name}" adjusts for covariates, and in your graph none will do. Leave '
                "the option out, or name the planned covariates in `adjust`."
            )
        _require_fitting(frame, name)
        return NAMED[name](frame, strategy)
    fitting = (each for each in ESTIMATORS if isinstance(strategy, each.strategy))
    return next(each for each in fitting if each.suits(frame, strategy)).fit(frame, strategy)
