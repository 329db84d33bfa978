"""The mean outcome if all had each dose, doubly robust (Kennedy, Ma, McHugh and Small 2017).

A regression gives the curve. What it leaves is weighted until the dose no longer follows the
covariates, and a spline through that corrects the curve.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import floor, log10

import numpy as np
from scipy.special import ndtri

from latentia.effects.analyses.simultaneous import correlations, joint_level
from latentia.effects.comparison import Compared, inference
from latentia.effects.diagnostics.overlap import MAX_POOR_SHARE
from latentia.effects.estimation import Completed, Estimation, Prepared
from latentia.effects.estimators.covariates import Covariates, unpenalised_terms
from latentia.effects.estimators.regression import ResponseSurface
from latentia.effects.fit import UnsupportedError
from latentia.effects.frame import Frame
from latentia.effects.record import Dose
from latentia.runtime.arrays import Floats
from latentia.runtime.wording import listed
from latentia.stats.influence import LinearEstimate
from latentia.stats.intervals import Inference, pooled
from latentia.stats.ranks import quantiles

# Without doses, about so many round ones are spread over the reach.
POINTS, MAX_DOSES = 12, 200
# The curve ends where this share of the rows, and this many, lie beyond it.
OUTER_SHARE, OUTER_ROWS = 0.02, 10
# A row has no counterparts at a dose that this share of the rows like it pass, as for an arm.
RARE = 0.002
# One row may count for this many. Past it, the correction is mostly noise.
LARGEST_WEIGHT = 20.0
_BINS = 400


@dataclass(frozen=True)
class DoseResponse:
    points: tuple[Dose, ...]
    notes: tuple[str, ...]


class _Assignment:
    """How the dose follows the covariates, on the scale of its normal scores."""

    def __init__(self, frame: Frame, covariates: Covariates) -> None:
        self.frame, self.doses = frame, frame.column(frame.treatment)
        self.scores = ndtri(quantiles(self.doses))
        projection = covariates.projection
        left = projection.residuals(self.scores[:, None])[:, 0]
        left /= 1 if projection.root_weights is None else projection.root_weights
        self.expected = self.scores - left
        self.left = left * np.sqrt(frame.rows / max(frame.rows - projection.rank, 1))

    def weights(self) -> Floats:
        """The density of each row's dose among all rows, over that among rows like it."""
        shares = self.frame.shares
        ratios = _density(self.scores, shares) / _density(self.left, shares)
        return np.minimum(ratios / (shares @ ratios), LARGEST_WEIGHT)

    def reach(self) -> tuple[float, float] | None:
        """The doses that nearly every kind of row could have had."""
        rows = self.frame.rows
        outer = min(max(OUTER_SHARE, OUTER_ROWS / rows), 0.25)
        grid = np.linspace(outer, 1 - outer, 200)
        doses = np.unique(np.quantile(self.doses, grid, method="nearest"))
        scores = np.interp(doses, np.sort(self.doses), np.sort(self.scores))
        least, most = np.quantile(self.left, [RARE, 1 - RARE])
        order = np.argsort(self.expected)
        below = np.append(0, np.cumsum(self.frame.shares[order]))
        ends = (np.searchsorted(self.expected[order], scores - end) for end in (least, most))
        fine = doses[below[next(ends)] - below[next(ends)] >= 1 - MAX_POOR_SHARE]
        return (float(fine[0]), float(fine[-1])) if len(fine) > 1 else None


def _density(values: Floats, shares: Floats) -> Floats:
    """A normal kernel's, at each value, with Silverman's bandwidth."""
    from scipy.ndimage import gaussian_filter1d

    counts, edges = np.histogram(values, _BINS, weights=shares)
    step, width = edges[1] - edges[0], 1.06 * values.std() * len(values) ** -0.2
    smooth = gaussian_filter1d(counts / step, width / step, mode="constant")
    return np.interp(values, edges[:-1] + step / 2, smooth)


def dose_response(
    estimation: Estimation, rows: Completed, asked: Sequence[float], doubt: float
) -> DoseResponse:
    """`doubt` is a further margin for each unit of dose."""
    runs = list[list[Inference]]()
    doses, shared, notes = np.empty(0), np.empty((0, 0)), tuple[str, ...]()
    for table in rows:
        prepared = estimation.prepared(table, rows.origin, rows.strategy)
        frame = prepared.frame
        covariates = Covariates(frame, prepared.strategy.given, unpenalised_terms(frame))
        surface, assignment = ResponseSurface(frame, covariates), _Assignment(frame, covariates)
        if not runs:
            doses, notes = _within_reach(prepared, surface, assignment, asked)
        totals = []
        runs.append([])
        for mean in _means(surface, assignment, doses):
            runs[-1].append(inference(frame, mean))
            totals.append(frame.structure.totals(mean.influence))
        shared = correlations(totals)
    level, centre, points = joint_level(shared), assignment.doses.mean(), []
    for dose, each in zip(doses.tolist(), zip(*runs, strict=True), strict=True):
        found = Compared(pooled(each), doubt=doubt * abs(dose - centre)).on("difference", "", level)
        limits = (0, 1) if frame.is_risk else (-np.inf, np.inf)
        value, low, high = np.clip([found.estimate, *found.interval], *limits).tolist()
        points.append(Dose(dose, value, (low, high), found.standard_error))
    return DoseResponse(tuple(points), notes)


def _within_reach(
    prepared: Prepared, surface: ResponseSurface, assignment: _Assignment, asked: Sequence[float]
) -> tuple[Floats, tuple[str, ...]]:
    frame, given = prepared.frame, listed(prepared.strategy.given)
    x = frame.treatment
    if frame.structure.differences or not surface.fitted:
        cause = "it wanders over time" if frame.structure.differences else "the rows are too few"
        raise UnsupportedError(
            f"No curve in {x!r} can be drawn, as {cause}. Leave out `doses` for the mean slope."
        )
    if not (reach := assignment.reach()):
        raise UnsupportedError(
            f"{x!r} follows {given} so closely that no dose occurs among all kinds of row, so a "
            "curve would rest on the model alone. Leave out `doses` for the mean slope."
        )
    low, high = reach
    digits = 1 - floor(log10(high - low))
    shown = f"about {round(low, digits) + 0.0:g} to {round(high, digits) + 0.0:g}"
    if not asked:
        unit = 10.0 ** floor(log10((high - low) / POINTS))
        step = min((unit * k for k in (1, 2, 5, 10)), key=lambda s: abs((high - low) / s - POINTS))
        step = max(step, 1) if (assignment.doses == assignment.doses.round()).all() else step
        doses = step * np.arange(np.ceil(low / step), np.floor(high / step) + 1)
        return doses.round(digits + 2) + 0.0, (f"The rows support a curve from {x} = {shown}.",)
    doses = np.unique(asked)
    beyond = (doses < low) | (doses > high)
    why = (
        f"The rows support a curve from {x} = {shown}, and not at "
        f"{listed(f'{dose:g}' for dose in doses[beyond])}: too few had such a dose, or too few of "
        "some kinds."
    )
    if beyond.all():
        raise UnsupportedError(f'{why} Choose other `doses`, or pass "auto".')
    return doses[~beyond], (why,) * bool(beyond.any())


def _means(
    surface: ResponseSurface, assignment: _Assignment, doses: Floats
) -> list[LinearEstimate]:
    frame, fit = surface.frame, surface.fit
    shares, outcome = frame.shares, frame.outcome_values[:, 0]
    own, wanted = surface.terms.at(assignment.doses), surface.terms.at(doses)
    basis = np.hstack([frame.intercept, own])
    weighted = basis * (shares * assignment.weights())[:, None]
    smoother = np.linalg.pinv(basis.T @ weighted) @ np.column_stack([np.ones(len(doses)), wanted]).T
    found = []
    for at, point in enumerate(wanted):
        steps = surface.focus((point - own).__getitem__)
        added = fit.estimate(steps.transposed_times(shares), 0, weighted @ smoother[:, at])
        values = outcome + steps.times(fit.coefficients[:, 0])
        spread = shares * (values - shares @ values)
        mean = replace(added, value=added.value + float(shares @ outcome), sums=())
        found.append(replace(mean, influence=added.influence + spread))
    return found
