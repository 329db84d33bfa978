"""The textbook's estimators, with each covariate as a straight term, for plans that name them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from latentia.effects.diagnostics.overlap import Positivity
from latentia.effects.estimators.aipw import allowing_for_units
from latentia.effects.estimators.covariates import Covariates
from latentia.effects.estimators.standardisation import overlap_in_sample
from latentia.effects.fit import Fit
from latentia.effects.frame import Frame
from latentia.effects.strategy import Backdoor
from latentia.runtime.arrays import Floats
from latentia.stats.design_matrix import DesignMatrix
from latentia.stats.influence import LinearEstimate, OutcomeSum
from latentia.stats.levels import orthonormal_contrasts
from latentia.stats.logistic import LogisticFit, fit_logistic, log_probabilities
from latentia.stats.sampling import LARGEST_LEVERAGE

# As good as maximum likelihood, and finite under separation.
_PENALTY, _TOLERANCE = 1e-5, 1e-10

# A signed sum of arms' means of a response, among the rows that `Frame.target(among)` weighs.
Combined = Callable[[dict[int, int], int, int], LinearEstimate]


def ipw(frame: Frame, strategy: Backdoor) -> Fit:
    """Normalised inverse probability weights. The variance allows for their being estimated."""
    design, arms = Covariates(frame, strategy.given, "straight").design, len(frame.arms)
    contrasts, sampled = orthonormal_contrasts(arms), frame.shares * frame.rows
    fit, scores = _logistic(design, np.eye(arms)[frame.arm] * sampled[:, None])
    on_treated, expected = frame.options.estimand == "att", scores @ contrasts
    surprises = contrasts[frame.arm] - expected

    def combined(signs: dict[int, int], response: int, among: int) -> LinearEstimate:
        outcome, value = frame.outcome_values[:, response], 0.0
        signed, residuals = np.zeros((2, frame.rows))
        for arm, sign in signs.items():
            rows = frame.arm == arm
            weights = sampled[rows] * (scores[rows, among] if on_treated else 1) / scores[rows, arm]
            mean = float(np.average(outcome[rows], weights=weights))
            signed[rows], residuals[rows] = sign * weights / weights.sum(), outcome[rows] - mean
            value += sign * mean
        # How the logarithm of each row's weight moves with the scores of the logistic fit.
        slopes = (contrasts[among] - expected) * on_treated - surprises
        pull = design.transposed_times((signed * residuals)[:, None] * slopes)
        steps: Any = np.linalg.solve(fit.hessian, pull.T.ravel()).reshape(pull.T.shape).T
        refitted = sampled * (design.times(steps) * surprises).sum(axis=1)
        errors = signed * residuals + refitted
        errors /= 1 if frame.structure.dependent else np.sqrt(1 - np.minimum(np.abs(signed), 0.9))
        part = OutcomeSum(signed, outcome, residuals)
        return allowing_for_units(frame, signs, value, np.zeros(frame.rows), errors, part)

    method = "inverse probability weighting with a logistic propensity score"
    return Positivity(frame, strategy.given, scores).judged(_fit(frame, strategy, method, combined))


def logistic_regression(frame: Frame, strategy: Backdoor) -> Fit:
    """Each row's fitted risk under each arm, averaged."""
    covariates, indicators = (
        Covariates(frame, strategy.given, "straight"),
        np.eye(len(frame.arms))[:, 1:],
    )
    controls, sampled = covariates.design, frame.shares * frame.rows
    frame.require_variation(covariates.projection.residuals(frame.treatments), strategy.given)
    design = controls.after(indicators[frame.arm])

    def combined(signs: dict[int, int], response: int, among: int) -> LinearEstimate:
        outcome, target = frame.outcome_values[:, response], frame.target(among)
        fit, own = _logistic(design, np.column_stack([1 - outcome, outcome]) * sampled[:, None])
        gaps, pull = np.zeros(frame.rows), np.zeros(design.width)
        for arm, sign in signs.items():
            under = controls.after(np.broadcast_to(indicators[arm], frame.treatments.shape))
            risks = _probabilities(under, fit)[:, 1]
            gaps += sign * risks
            pull += sign * under.transposed_times(target * risks * (1 - risks))
        # The Hessian is that of a contrast of the two classes, whose length is the root of 2.
        inverse, value = 2 * np.linalg.inv(fit.hessian), float(target @ gaps)
        weights, residuals = sampled * design.times(inverse @ pull), outcome - own[:, 1]
        if not frame.structure.dependent:
            leverage = sampled * own.prod(axis=1) * design.leverage(inverse)
            residuals /= np.sqrt(1 - np.minimum(leverage, LARGEST_LEVERAGE))
        part = OutcomeSum(weights, outcome, residuals)
        spread = target * (gaps - value)
        return allowing_for_units(frame, signs, value, spread, weights * residuals, part)

    method = "logistic regression, standardised"
    fit = replace(_fit(frame, strategy, method, combined), balancing=False)
    return overlap_in_sample(frame, covariates, fit)


def _fit(frame: Frame, strategy: Backdoor, method: str, combined: Combined) -> Fit:
    estimates = {
        frame.label(arm - 1, response): combined({arm: 1, 0: -1}, response, arm)
        for arm in range(1, len(frame.arms))
        for response in range(frame.contrasted)
    }
    fit = Fit(method, estimates, (frame.exposure(estimates, strategy.given),))
    return replace(fit, mean=lambda arm, response, among: combined({arm: 1}, response, among))


def _logistic(design: DesignMatrix, counts: Floats) -> tuple[LogisticFit, Floats]:
    contrasts, penalties = orthonormal_contrasts(counts.shape[1]), np.full(design.width, _PENALTY)
    start = np.zeros((design.width, contrasts.shape[1]))
    fit = fit_logistic(design, counts, contrasts, penalties, start, _TOLERANCE)
    return fit, _probabilities(design, fit)


def _probabilities(design: DesignMatrix, fit: LogisticFit) -> Floats:
    contrasts = orthonormal_contrasts(fit.coefficients.shape[1] + 1)
    return np.exp(log_probabilities(design.times(fit.coefficients) @ contrasts.T))
