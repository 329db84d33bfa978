"""Adjustment by least squares, with a check that a straight line fits."""

from collections.abc import Sequence

import numpy as np

from latentia.data.audit import MIN_ROWS
from latentia.data.covariance import Covariance
from latentia.data.table import Table
from latentia.effects.basis import Bends, centred, products
from latentia.effects.learners import partialled_out
from latentia.effects.regression import Regression
from latentia.effects.result import Contrast
from latentia.effects.study import Estimate, Settings, Study
from latentia.runtime.arrays import Floats
from latentia.runtime.wording import figure

LINEARITY_LEVEL = 0.005
MAX_MODIFIERS = 20
CURVE_QUANTILES = (0.1, 0.25, 0.75, 0.9)
_NUDGE = 1e-4


def plain_contrasts(study: Study, fit: Regression) -> tuple[Contrast, ...]:
    """The coefficient of each dose for each response."""
    return tuple(
        fit.contrast(study.label(dose, response), weights, response)
        for dose, weights in enumerate(np.eye(study.doses.shape[1]))
        for response in range(study.responses.shape[1])
    )


def association(study: Study) -> tuple[Contrast, ...]:
    """The contrasts with nothing adjusted for."""
    return plain_contrasts(study, study.regress(study.doses, study.join([]), study.responses))


def least_squares(study: Study, covariates: Sequence[str]) -> Estimate:
    """The slope of a continuous treatment, or its mean slope where that is not constant."""
    settings = study.settings
    if covariates and (settings.outcome_model is not None or settings.treatment_model is not None):
        doses, responses = partialled_out(study, covariates)
        return Estimate(
            "cross-fitted partialling out",
            plain_contrasts(study, study.regress(doses, study.join([]), responses)),
            assumptions=(f"Each unit of {study.treatment} has the same effect.",),
        )
    controls = study.controls(covariates)
    line = study.regress(study.doses, controls, study.responses)
    study.require_variation(line, covariates)
    contrasts = plain_contrasts(study, line)
    if not isinstance(study.source, Table):
        linear = (
            "All relations are linear, with equal variances; a covariance matrix cannot show it."
        )
        return Estimate("least squares", contrasts, assumptions=(linear,))
    surface = _Surface(study, covariates, controls)
    if not (surface.bends or surface.varies):
        return Estimate("least squares with robust standard errors", contrasts)
    how = "bends" if surface.bends else "varies with the covariates"
    return Estimate(
        "spline regression with robust standard errors",
        surface.mean_slopes(),
        curve=surface.curve() if surface.bends else (),
        notes=(f"The effect {how}, so the estimate is the mean slope over the rows.",),
    )


def related_by_a_curve(source: Table | Covariance, a: str, b: str, given: Sequence[str]) -> bool:
    """Whether either column bends with the other, which a test of correlation cannot see."""
    if not isinstance(source, Table):
        return False
    table = source.select([a, b, *given])
    study = Study(table.complete_rows(), a, b, Settings())
    if study.rows < MIN_ROWS or study.room(study.straight(table.names).shape[1]) < 0:
        return False
    for cause, effect in ((a, b), (b, a)):
        held = study.join([study.controls(given), study.block(cause)])
        fit = study.regress(study.flexible([cause]), held, study.block(effect))
        if fit.matters(slice(None), LINEARITY_LEVEL):
            return True
    return False


class _Surface:
    """The outcome as a spline in the treatment whose slope may change with the covariates."""

    def __init__(self, study: Study, covariates: Sequence[str], controls: Floats) -> None:
        self.study = study
        self.dose = study.block(study.treatment)[:, 0]
        self.unit = float(np.linalg.norm(study.doses) / np.linalg.norm(self.dose))
        self.spline = Bends(self.dose)
        self.modifiers = study.straight(covariates)
        width = 1 + self.spline.terms.shape[1]
        room = study.room(controls.shape[1] // 2 + width)
        if self.modifiers.shape[1] > min(room, MAX_MODIFIERS):
            self.modifiers = study.join([])
        self.bends = self.varies = False
        if room >= 0:
            self.fit = study.regress(centred(self._terms(self.dose)), controls, study.responses)
            self.bends = self.fit.matters(slice(1, width), LINEARITY_LEVEL)
            self.varies = self.fit.matters(slice(width, None), LINEARITY_LEVEL)

    def _terms(self, dose: Floats) -> Floats:
        column = dose[:, None]
        return self.study.join([column, self.spline.at(dose), products(column, self.modifiers)])

    def mean_slopes(self) -> tuple[Contrast, ...]:
        steps = self._terms(self.dose + _NUDGE) - self._terms(self.dose - _NUDGE)
        steps /= 2 * _NUDGE * self.unit
        spreads = (steps @ self.fit.coefficients).var(axis=0) / len(steps)
        return tuple(
            self.fit.contrast(self.study.label(0, response), steps.mean(axis=0), response, spread)
            for response, spread in enumerate(spreads)
        )

    def curve(self) -> tuple[Contrast, ...]:
        study = self.study
        assert isinstance(study.source, Table)
        shares = [0.5, *CURVE_QUANTILES]
        shown = np.quantile(study.source.column(study.treatment), shares)
        points = np.quantile(self.dose, shares)
        terms = np.zeros((len(points), len(self.fit.coefficients)))
        along = np.column_stack([points, self.spline.at(points)])
        terms[:, : along.shape[1]] = along - along[0]
        changes = {
            f"{study.treatment} = {figure(value)} against {figure(shown[0])}": weights
            for value, weights in zip(shown, terms, strict=True)
            if value != shown[0]
        }
        return tuple(
            self.fit.contrast(study.label(0, 0, change), weights, 0)
            for change, weights in changes.items()
        )
