"""Cross-fitted augmented inverse probability weighting (Chernozhukov et al. 2018)."""

import numpy as np

from latentia.effects.diagnostics.overlap import Positivity
from latentia.effects.estimators.covariates import Covariates
from latentia.effects.estimators.cross_fitting import cross_fitted
from latentia.effects.estimators.nuisance import Nuisance
from latentia.effects.fit import Fit
from latentia.effects.frame import Frame
from latentia.effects.strategy import Backdoor
from latentia.runtime.arrays import Flags, Floats
from latentia.stats.influence import LinearEstimate, OutcomeSum

# The correction for a row's leverage stops at tenfold, as one row alone would make it infinite.
_LARGEST_WEIGHT = 0.9


def aipw(frame: Frame, strategy: Backdoor) -> Fit:
    """Each arm against the control. It is right if either of its two models is."""
    covariates = Covariates(frame, strategy.given)
    nuisance = Nuisance(frame, covariates)

    def predict(train: Flags) -> Floats:
        return np.dstack([nuisance.propensities(train), nuisance.outcomes(train)])

    splits = list(cross_fitted(frame, predict))
    positivity = Positivity(frame, strategy.given, np.mean([s[:, :, 0] for s in splits], axis=0))
    arms, notes = positivity.comparable_arms()
    estimates = {}
    for arm in arms:
        for response, outcome in enumerate(frame.responses.T):
            found = [
                _difference(
                    frame, arm, outcome, positivity.truncated(s[:, :, 0]), s[:, :, 1 + response]
                )
                for s in splits
            ]
            value, influence, weights, residuals = (
                np.mean(p, axis=0) for p in zip(*found, strict=True)
            )
            part = OutcomeSum(weights, outcome, residuals)
            estimates[frame.label(arm - 1, response)] = LinearEstimate(
                value, influence, sums=(part,)
            )
    return Fit(
        "cross-fitted doubly robust weighting (AIPW)",
        estimates,
        (frame.exposure(estimates, strategy.given),),
        overlap=positivity.summary(arms[0]),
        notes=(*covariates.notes, *notes),
    )


def _difference(
    frame: Frame, arm: int, outcome: Floats, propensities: Floats, means: Floats
) -> tuple[float, Floats, Floats, Floats]:
    """The estimate and its influence values, and each row's weight and residual in it."""
    on_treated = frame.options.estimand == "att"
    target = (frame.arm == arm) if on_treated else np.ones(frame.rows)
    target = target / target.sum()
    gaps = means[:, arm] - means[:, 0]
    value = float(target @ gaps)
    spread = target * (gaps - value)
    signed, residuals = np.zeros((2, frame.rows))
    for each, sign in ((arm, 1), (0, -1)):
        rows = frame.arm == each
        weights = (propensities[rows, arm] if on_treated else 1) / propensities[rows, each]
        weights /= weights.sum()
        left = outcome[rows] - means[rows, each]
        value += sign * (correction := weights @ left)
        # A row of weight w pulls the correction towards itself, hiding that share of its error.
        residuals[rows] = (left - correction) / (1 - np.minimum(weights, _LARGEST_WEIGHT))
        signed[rows] = sign * weights
    return value, spread + signed * residuals, signed, residuals
