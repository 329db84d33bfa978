"""The front-door estimator: through mediators that no hidden cause reaches (Pearl 1995)."""

import numpy as np

from latentia.effects.estimators.covariates import Covariates, terms_of
from latentia.effects.fit import Exposure, Fit
from latentia.effects.frame import Frame
from latentia.effects.strategy import FrontDoor
from latentia.runtime.wording import listed
from latentia.stats.influence import LinearEstimate
from latentia.stats.linalg import centred
from latentia.stats.splines import products


def front_door(frame: Frame, strategy: FrontDoor) -> Fit:
    """What the mediators do to the outcome, then what the treatment does to that part of it."""
    terms, covariates = terms_of(frame, strategy.mediators), Covariates(frame, strategy.given)
    unit = frame.treatments / np.linalg.norm(frame.treatments, axis=0) * np.sqrt(frame.rows)
    unit = unit if frame.structure.weights is None else frame.structure.centred(unit)
    behind = covariates.design.after(terms_of(frame, (frame.treatment,)))
    first = frame.regress(frame.treatments, covariates.projection, terms)
    frame.require_variation(first.focus, strategy.given)
    x, y, through = frame.treatment, frame.outcome, listed(strategy.mediators)
    estimates, exposures = {}, list[Exposure]()
    for arm, one in enumerate(np.eye(unit.shape[1])):
        # The mediators' effect may differ by treatment; it is read off in the rows asked about.
        offsets = unit - unit[frame.arm == arm + 1][0] if frame.options.estimand == "att" else unit
        varying = centred(products(terms, offsets))
        varying = varying[:, : None if varying.shape[1] <= frame.room(behind.dense_width) else 0]
        second = frame.regress(terms, frame.projection(behind.after(varying)), frame.responses)
        carried = terms @ second.coefficients
        total = frame.regress(frame.treatments, covariates.projection, carried)
        for response in range(frame.responses.shape[1]):
            early, late = (
                total.estimate(one, response),
                second.estimate(first.coefficients[arm], response),
            )
            estimates[frame.label(arm, response)] = _product(frame, early, late)
        if not arm:
            index = carried[:, 0]
            onward = second.coefficients[:, 0] / np.square(index).sum() @ terms.T @ terms
            exposures = [
                Exposure(
                    (x, through),
                    (frame.treatments[:, 0], index),
                    strategy.given,
                    total.estimate(one, 0),
                ),
                Exposure(
                    (through, y),
                    (index, frame.responses[:, 0]),
                    (x, *strategy.given),
                    second.estimate(onward, 0),
                ),
            ]
    assumptions = [
        f"All of the effect of {x} passes through {through}, which shares no hidden cause with "
        f"{x} or {y}.",
        *([f"The effect of {x} on {through} is a straight line."] * (not frame.arms)),
        *(
            [f"No effect along the way varies with {listed(strategy.given)}."]
            * bool(strategy.given)
        ),
    ]
    return Fit(
        f"the front door through {through}",
        estimates,
        tuple(exposures),
        assumptions=tuple(assumptions),
    )


def _product(frame: Frame, early: LinearEstimate, late: LinearEstimate) -> LinearEstimate:
    """Both have the same value. Each carries the error of one of the two regressions."""
    if frame.intercept.size:
        influence = early.influence + late.influence
    else:
        influence = np.concatenate([early.influence, late.influence])
    return LinearEstimate(
        late.value, influence, min(early.freedom, late.freedom), early.sums + late.sums
    )
