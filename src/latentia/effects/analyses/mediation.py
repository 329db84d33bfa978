"""The natural direct and indirect effects, where treatment and mediator may interact.

A regression gives what each row's mediators add to its outcome under treatment. The treatment's
effect on that amount is the indirect effect, and the rest of the total is direct (Pearl 2001).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from latentia.effects.comparison import Compared, RawComparison
from latentia.effects.estimation import Completed, Estimation, Prepared
from latentia.effects.estimators.covariates import Covariates, terms_of, unpenalised_terms
from latentia.effects.estimators.regression import MAX_MODIFIERS
from latentia.effects.fit import UnsupportedError
from latentia.effects.record import Contrast, Mediation
from latentia.effects.stand_ins import StandIns
from latentia.effects.strategy import Backdoor
from latentia.runtime.arrays import Floats
from latentia.runtime.wording import listed
from latentia.stats.influence import LinearEstimate, Ratio
from latentia.stats.linalg import centred
from latentia.stats.splines import products


@dataclass(frozen=True)
class Mediated(Backdoor):
    """The mediators are read with the covariates, but the total effect does not hold them fixed."""

    mediators: tuple[str, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        return *self.given, *self.mediators


def with_estimates(
    mediation: Mediation, estimation: Estimation, rows: Completed, label: str, doubt: float
) -> Mediation:
    through, scale, named = mediation.through, estimation.options.scale, listed(mediation.through)
    prepared = (estimation.prepared(table, rows.origin, rows.strategy) for table in rows)
    runs = [_parts(each, through, label) for each in prepared]

    def pooled(part: str) -> Compared | None:
        found = [run[part] for run in runs if part in run]
        return Compared.pooled(found) if len(found) == len(runs) else None

    def contrast(part: str, text: str, linear: bool = False, extra: float = 0.0) -> Contrast | None:
        if not (found := pooled(part)):
            return None
        return replace(found, doubt=extra).on("difference" if linear else scale, text)

    return replace(
        mediation,
        direct=contrast("direct", f"direct, not through {named}", extra=doubt),
        indirect=contrast("indirect", f"indirect, through {named}"),
        interaction=contrast(
            "interaction", "the part of the indirect effect from interaction", True
        ),
        share=contrast("share", "the indirect share of the total difference", True),
    )


def _parts(prepared: Prepared, through: Sequence[str], label: str) -> dict[str, Compared]:
    frame, fit = prepared.frame, prepared.fit()
    if frame.structure.differences:
        raise UnsupportedError("The effect of a series that wanders cannot be split. Use changes.")
    if label not in fit.estimates:
        raise UnsupportedError(f"The rows that have {listed(through)} cannot support an estimate.")
    arm, response = frame.position(label)
    whole = RawComparison.of(frame, fit, arm, response)
    indirect, interaction = _carried_effects(prepared, through, arm, response)
    total = whole.difference
    assert isinstance(total, LinearEstimate)
    parts = {
        "direct": RawComparison(frame, _less(total, indirect)),
        "indirect": RawComparison(frame, indirect),
        "interaction": RawComparison(frame, interaction),
    }
    if whole.means:
        treated, control = (replace(mean, sums=()) for mean in whole.means)
        # The mean under treatment, with the mediators as they would be without it.
        crossed = _less(treated, indirect)
        parts["direct"] = replace(parts["direct"], means=(crossed, control))
        parts["indirect"] = replace(parts["indirect"], means=(treated, crossed))
    found = {name: each.inferred() for name, each in parts.items()}
    low, high = whole.inferred().difference.interval
    if low * high > 0:
        try:
            found["share"] = RawComparison(frame, Ratio(indirect, total)).inferred()
        except UnsupportedError:
            return found
    return found


def _less(a: LinearEstimate, b: LinearEstimate) -> LinearEstimate:
    freedom = min(a.freedom, b.freedom)
    return LinearEstimate(a.value - b.value, a.influence - b.influence, freedom, a.sums)


def _carried_effects(
    prepared: Prepared, through: Sequence[str], arm: int, response: int
) -> tuple[LinearEstimate, LinearEstimate]:
    """The indirect effect, and by how much it exceeds that with the control's slopes."""
    frame, given = prepared.frame, prepared.strategy.given
    covariates = Covariates(frame, given, kind := unpenalised_terms(frame))
    lines, earlier = frame.straight(through), frame.structure.centred(covariates.straight)
    terms = lines if kind == "straight" else terms_of(frame, through)
    room = frame.room(covariates.design.dense_width // 2 + terms.shape[1])
    crossed = earlier.shape[1] * (lines.shape[1] + frame.treatments.shape[1])
    if kind != "flexible" or crossed > min(room, 2 * MAX_MODIFIERS):
        earlier = frame.join([])
    terms = np.hstack([terms, centred(products(lines, earlier))])
    # From the treated arm, or from the mean dose, at which the mediators' slopes are read.
    offsets = frame.treatments / frame.treatments.std(axis=0)
    offsets = offsets - offsets[frame.arm == arm + 1][0] if frame.arms else offsets
    step = -offsets[frame.arm == 0][0] if frame.arms else 1 / frame.treatments.std(axis=0)
    behind = frame.join([terms_of(frame, [frame.treatment]), products(offsets, earlier)])
    controls = frame.projection(covariates.design.after(behind))
    if np.square(controls.residuals(lines)).mean(axis=0).min() < 1e-9:
        raise UnsupportedError(
            f"{listed([frame.treatment, *given])} can tell {listed(through)} exactly, so the "
            "direct effect cannot be told from the indirect one. Leave out `through`."
        )
    focus = np.hstack([terms, products(lines, offsets)])
    second = frame.regress(focus, controls, frame.responses[:, [response]])
    parts = [
        np.hstack([terms, np.zeros((frame.rows, focus.shape[1] - terms.shape[1]))]),
        np.hstack([0 * terms, products(lines, np.tile(step, (frame.rows, 1)))]),
    ]
    early = _effects_on(prepared, np.hstack([p @ second.coefficients for p in parts]), arm)
    found = []
    for part, own in zip(parts, early, strict=True):
        moved = frame.regress(frame.treatments, covariates.projection, part).coefficients[arm]
        late = second.estimate(moved, 0)
        freedom = min(own.freedom, late.freedom)
        found.append(LinearEstimate(own.value, own.influence + late.influence, freedom))
    return found[0], found[1]


def _effects_on(prepared: Prepared, amounts: Floats, arm: int) -> list[LinearEstimate]:
    """On each column, by the estimator of the total."""
    options = prepared.frame.options
    estimator = "regression" if options.estimator == "logistic" else options.estimator
    scales = np.where(amounts.std(axis=0) > 0, amounts.std(axis=0), 1)
    values = amounts / scales
    frame = replace(
        prepared.frame,
        options=replace(options, outcome_model=None, estimator=estimator),
        stand_ins=StandIns(values, values[:, :1], np.ones(len(values)), ["the second amount"]),
    )
    estimates, found = replace(prepared, frame=frame).fit().estimates, []
    for at, scale in enumerate(scales):
        own = estimates[frame.label(arm, at)]
        assert isinstance(own, LinearEstimate)
        found.append(LinearEstimate(scale * own.value, scale * own.influence, own.freedom))
    return found
