"""Cross-fitted augmented inverse probability weighting (Chernozhukov et al. 2018)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from latentia.effects.diagnostics.overlap import Positivity
from latentia.effects.estimators.covariates import Covariates
from latentia.effects.estimators.cross_fitting import cross_fitted
from latentia.effects.estimators.nuisance import Nuisance
from latentia.effects.fit import Fit
from latentia.effects.frame import Frame
from latentia.effects.strategy import Backdoor
from latentia.runtime.arrays import Flags, Floats
from latentia.stats.design_matrix import DesignMatrix
from latentia.stats.influence import LinearEstimate, OutcomeSum

# The correction for a row's leverage stops at tenfold, as one row alone would make it infinite.
_LARGEST_WEIGHT = 0.9


def aipw(frame: Frame, strategy: Backdoor) -> Fit:
    """Each arm against the control. It is right if either of its two models is."""
    covariates = Covariates(frame, strategy.given)
    splits = _predictions(Nuisance(frame, covariates))
    positivity = Positivity(frame, strategy.given, np.mean([s[:, :, 0] for s in splits], axis=0))

    def combined(signs: dict[int, int], response: int, among: int) -> LinearEstimate:
        fits = [(positivity.truncated(s[:, :, 0]), s[:, :, 1 + response]) for s in splits]
        return _combination(frame, signs, among, frame.responses[:, response], fits)

    def mean(arm: int, response: int, among: int) -> LinearEstimate:
        found = combined({arm: 1}, response, among)
        return replace(found, value=found.value + frame.outcome_centres[response])

    estimates = {
        frame.label(arm - 1, response): combined({arm: 1, 0: -1}, response, arm)
        for arm in range(1, len(frame.arms))
        for response in range(frame.contrasted)
    }
    exposures = (frame.exposure(estimates, strategy.given),)
    method, notes = "cross-fitted doubly robust weighting (AIPW)", tuple(covariates.notes)
    return positivity.judged(Fit(method, estimates, exposures, mean=mean, notes=notes))


def _predictions(nuisance: Nuisance) -> list[Floats]:
    """For each split, by row and arm: the propensity, and then the mean of each response."""

    def predict(train: Flags) -> Floats:
        return np.dstack([nuisance.propensities(train), nuisance.outcomes(train)])

    return list(cross_fitted(nuisance.frame, predict, nuisance.frame.arm))


def _combination(
    frame: Frame,
    signs: dict[int, int],
    among: int,
    outcome: Floats,
    fits: Sequence[tuple[Floats, Floats]],
) -> LinearEstimate:
    """A signed sum of arms' means, averaged over the splits' propensities and predictions."""
    found = [_for_one_split(frame, signs, among, outcome, *fit) for fit in fits]
    value, spread, errors, weights, residuals = (
        np.mean(p, axis=0) for p in zip(*found, strict=True)
    )
    part = OutcomeSum(weights, outcome, residuals)
    return allowing_for_units(frame, signs, value, spread, errors, part)


def allowing_for_units(
    frame: Frame,
    signs: dict[int, int],
    value: float,
    spread: Floats,
    errors: Floats,
    part: OutcomeSum,
) -> LinearEstimate:
    """Few or uneven groups hide part of their `errors`, and leave few degrees of freedom."""
    structure, freedom, weights, residuals = frame.structure, np.inf, part.weights, part.residuals
    if (units := structure.units) is not None:
        by_arm = np.column_stack([weights * (frame.arm == arm) for arm in signs])
        span = [(DesignMatrix.of(by_arm), np.diag(1 / np.linalg.norm(by_arm, axis=0)))]
        hidden = structure.hidden_shares(weights, span)
        freedom = structure.effective_freedom(weights, residuals, hidden)
        errors, residuals = (each / np.sqrt(1 - hidden)[units] for each in (errors, residuals))
    return LinearEstimate(value, spread + errors, freedom, (replace(part, residuals=residuals),))


def _for_one_split(
    frame: Frame,
    signs: dict[int, int],
    among: int,
    outcome: Floats,
    propensities: Floats,
    means: Floats,
) -> tuple[float, Floats, Floats, Floats, Floats]:
    """The estimate, the two parts of its influence values, and each row's weight and residual."""
    on_treated, target = frame.options.estimand == "att", frame.target(among)
    gaps = means[:, list(signs)] @ list(signs.values())
    value = float(target @ gaps)
    spread = target * (gaps - value)
    signed, residuals = np.zeros((2, frame.rows))
    for arm, sign in signs.items():
        rows = np.flatnonzero(frame.arm == arm)
        odds = (propensities[rows, among] if on_treated else 1) / propensities[rows, arm]
        weights = frame.shares[rows] * odds
        weights /= weights.sum()
        left = outcome[rows] - means[rows, arm]
        value += sign * (correction := weights @ left)
        # A row of weight w pulls the correction towards itself, hiding that share of its error.
        hidden = 0 if frame.structure.dependent else np.minimum(weights, _LARGEST_WEIGHT)
        residuals[rows] = (left - correction) / (1 - hidden)
        signed[rows] = sign * weights
    return value, spread, signed * residuals, signed, residuals
