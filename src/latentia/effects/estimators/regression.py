"""Regression adjustment, with a check that a straight line fits."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from latentia.data.audit.columns import MIN_ROWS
from latentia.data.covariance import Covariance
from latentia.data.table import Table
from latentia.effects.estimators.covariates import Covariates, unpenalised_terms
from latentia.effects.estimators.nuisance import partialled_out
from latentia.effects.fit import EstimationOptions, Fit
from latentia.effects.frame import Frame
from latentia.effects.strategy import Backdoor
from latentia.runtime.arrays import Floats, Rows
from latentia.runtime.wording import figure
from latentia.stats.design_matrix import DesignMatrix
from latentia.stats.influence import LinearEstimate
from latentia.stats.ranks import scores_if_skewed
from latentia.stats.splines import NaturalSpline, SmoothTerms, Whitened, line

# Two tests share the 1% of linear tables that may needlessly get the wider interval of a spline.
LINEARITY_LEVEL = 0.005
MAX_MODIFIERS = 20
CURVE_QUANTILES = (0.1, 0.25, 0.75, 0.9)
_NUDGE = 1e-5


def association(frame: Frame) -> dict[str, LinearEstimate]:
    """The contrasts with nothing adjusted for."""
    return frame.coefficients(frame.regress(frame.treatments, None, frame.responses))


def partialling_out(frame: Frame, strategy: Backdoor) -> Fit:
    """The slope of a continuous treatment by double machine learning, with the user's models."""
    treatments, responses = partialled_out(frame, Covariates(frame, strategy.given))
    estimates = frame.coefficients(frame.regress(treatments, None, responses))
    return Fit(
        "cross-fitted partialling out",
        estimates,
        (frame.exposure(estimates, strategy.given),),
        assumptions=(f"Each unit of {frame.treatment} has the same effect.",),
    )


def least_squares(frame: Frame, strategy: Backdoor) -> Fit:
    """The slope of a continuous treatment, or its mean slope where that is not constant."""
    covariates = Covariates(frame, strategy.given, terms := unpenalised_terms(frame))
    straight = frame.regress(frame.treatments, covariates.projection, frame.responses)
    frame.require_variation(straight.focus, strategy.given)
    estimates = frame.coefficients(straight)
    fit = Fit(
        "least squares with robust standard errors",
        estimates,
        (frame.exposure(estimates, strategy.given),),
        notes=tuple(covariates.notes),
    )
    if not isinstance(frame.source, Table):
        linear = (
            "All relations are linear, with equal variances; a covariance matrix cannot show it."
        )
        return replace(fit, method="least squares", assumptions=(linear,))
    if terms == "straight":
        same = f"Each unit of {frame.treatment} has the same effect."
        return replace(fit, method="linear regression", assumptions=(same,))
    surface = ResponseSurface(frame, covariates)
    if not (surface.bends or surface.varies):
        return fit
    how, slopes = "bends" if surface.bends else "varies with the covariates", surface.mean_slopes()
    return Fit(
        "spline regression with robust standard errors",
        slopes,
        (frame.exposure(slopes, strategy.given),),
        curve=surface.curve() if surface.bends else {},
        notes=(*fit.notes, f"The effect {how}, so the estimate is the mean slope over the rows."),
    )


def related_by_a_curve(source: Table | Covariance, a: str, b: str, given: Sequence[str]) -> bool:
    """Whether either column bends with the other, which a test of correlation cannot see."""
    if not isinstance(source, Table):
        return False
    table = source.select([a, b, *given])
    frame = Frame(table.complete_rows(), a, b, EstimationOptions())
    if frame.rows < MIN_ROWS or frame.room(sum(max(len(v) - 1, 1) for v in table.levels)) < 0:
        return False
    held = Covariates(frame, given).design
    for cause, effect in ((a, b), (b, a)):
        if not frame.levels(cause):
            curves = SmoothTerms(frame.block(cause)[:, 0]).of(slice(None))
            fit = frame.regress(
                curves, frame.projection(held.after(frame.block(cause))), frame.block(effect)
            )
            if fit.rejects_zero(slice(None), LINEARITY_LEVEL):
                return True
    return False


class _DoseTerms:
    """Curves in a continuous treatment, beside its line. They must hold in the tails too, where
    a natural spline runs straight, since the mean slope takes those in."""

    def __init__(self, doses: Floats) -> None:
        # A skewed, positive dose such as a concentration often acts by its logarithm.
        self._logged = doses.min() > 0 and scores_if_skewed(doses) is not None
        scale = np.log(doses) if self._logged else doses
        self._centre, self._spread = scale.mean(), scale.std()
        self._own = doses.mean(), doses.std()
        self._spline = NaturalSpline(self._scaled(doses))
        self._curved = Whitened(*self._raw(doses))
        self.width = self._curved.width

    def _scaled(self, doses: Floats) -> Floats:
        return ((np.log(doses) if self._logged else doses) - self._centre) / self._spread

    def _raw(self, doses: Floats) -> tuple[Floats, Floats]:
        scaled, straight = self._scaled(doses), (doses - self._own[0]) / self._own[1]
        more = [scaled, straight**2] if self._logged else [scaled**2, scaled**3]
        return np.column_stack([self._spline.at(scaled), *more]), line(straight)

    def at(self, doses: Floats) -> Floats:
        """The line, and then the curves."""
        terms, straight = self._raw(doses)
        return np.hstack([straight[:, 1:], self._curved(terms, straight)])

    def slopes(self, doses: Floats) -> Floats:
        step = _NUDGE * (doses if self._logged else np.full(len(doses), self._own[1]))
        return (self.at(doses + step) - self.at(doses - step)) / (2 * step[:, None])


class ResponseSurface:
    """The outcome as a spline in the treatment whose slope may change with the covariates."""

    def __init__(self, frame: Frame, covariates: Covariates) -> None:
        assert isinstance(frame.source, Table)
        self.frame, self.doses = frame, frame.source.column(frame.treatment)
        self.terms, self._covariates = _DoseTerms(self.doses), covariates
        width = 1 + self.terms.width
        room = frame.room(covariates.design.dense_width // 2 + width)
        room -= int((frame.redundancy(frame.treatments, frame.responses[:, :1]) - 1) * width)
        self._modified = covariates.straight_width <= min(room, MAX_MODIFIERS)
        straight = DesignMatrix(frame.rows, covariates.straight_in, keep=False)
        self._centres = straight.transposed_times(frame.shares) if self._modified else np.empty(0)
        self.bends = self.varies = False
        self.fitted = room >= 0
        if self.fitted:
            focus = self.focus(lambda rows: self.terms.at(self.doses[rows]))
            self.fit = frame.regress(focus, covariates.projection, frame.responses)
            self.bends = self.fit.rejects_zero(slice(1, width), LINEARITY_LEVEL, frame.asked)
            self.varies = self.fit.rejects_zero(slice(width, None), LINEARITY_LEVEL, frame.asked)

    def focus(self, along: Callable[[Rows], Floats]) -> DesignMatrix:
        """Each row's terms in the dose, and the products of their line with the covariates."""

        def build(rows: Rows) -> Floats:
            terms = along(rows)
            if not self._modified:
                return terms
            modifiers = self._covariates.straight_in(rows) - self._centres
            return np.hstack([terms, terms[:, :1] * modifiers])

        return DesignMatrix(self.frame.rows, build, keep=False)

    def mean_slopes(self) -> dict[str, LinearEstimate]:
        steps = self.focus(lambda rows: self.terms.slopes(self.doses[rows]))
        found, shares = {}, self.frame.shares
        for response, slopes in enumerate(steps.times(self.fit.coefficients).T):
            mean = self.fit.estimate(steps.transposed_times(shares), response)
            # Other rows would have other slopes to average.
            influence = mean.influence + shares * (slopes - mean.value)
            found[self.frame.label(0, response)] = replace(mean, influence=influence)
        return found

    def curve(self) -> dict[str, LinearEstimate]:
        frame, quantiles = self.frame, [0.5, *CURVE_QUANTILES]
        points = np.quantile(self.doses, quantiles)
        if (weights := frame.structure.weights) is not None:
            points = np.quantile(self.doses, quantiles, weights=weights, method="inverted_cdf")
        along = self.terms.at(points)
        changes = np.hstack([along - along[0], np.zeros((len(points), len(self._centres)))])
        return {
            frame.label(
                0, 0, f"{frame.treatment} = {figure(point)} against {figure(points[0])}"
            ): self.fit.estimate(change, 0)
            for point, change in zip(points, changes, strict=True)
            if point != points[0]
        }
