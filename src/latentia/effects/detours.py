"""Estimators for a confounded effect: through a front door, or with an instrument."""

from collections.abc import Sequence

import numpy as np

from latentia.effects.basis import centred, products
from latentia.effects.regression import Regression, critical_value
from latentia.effects.result import Contrast
from latentia.effects.sensitivity import sensitivity
from latentia.effects.study import Estimate, Study, UnsupportedError
from latentia.runtime.wording import listed

MIN_FIRST_STAGE_F = 10.0


def front_door(study: Study, mediators: Sequence[str], covariates: Sequence[str]) -> Estimate:
    """What the mediators do to the outcome, then what the treatment does to that part of it."""
    terms, controls = study.controls(mediators), study.controls(covariates)
    unit_doses = study.doses / np.linalg.norm(study.doses, axis=0) * np.sqrt(study.rows)
    behind = study.join([study.controls([study.treatment]), controls])
    contrasts, links = [], []
    for dose in range(study.doses.shape[1]):
        # The mediators' effect may differ by treatment; it is read off in the rows asked about.
        offsets = unit_doses
        if study.settings.estimand == "att":
            offsets = unit_doses - unit_doses[study.arm == dose + 1][0]
        varying = centred(products(terms, offsets))
        varying = varying[:, : None if varying.shape[1] <= study.room(behind.shape[1]) else 0]
        second = study.regress(terms, study.join([behind, varying]), study.responses)
        first = study.regress(study.doses, controls, terms)
        study.require_variation(first, covariates)
        carried = terms @ second.coefficients
        total = study.regress(study.doses, controls, carried)
        for response in range(study.responses.shape[1]):
            label = study.label(dose, response)
            early = total.contrast(label, np.eye(len(total.coefficients))[dose], response)
            extra = early.standard_error**2
            contrasts.append(second.contrast(label, first.coefficients[dose], response, extra))
            links.append((early, second, carried[:, response]))
    x, y, through = study.treatment, study.outcome, listed(mediators)
    early, second, index = links[0]
    late = second.contrast(
        "", second.coefficients[:, 0] / np.square(index).sum() @ terms.T @ terms, 0
    )
    weakest = min(
        sensitivity(study, early, (x, through), (study.doses[:, 0], index), covariates),
        sensitivity(study, late, (through, y), (index, study.responses[:, 0]), [x, *covariates]),
        key=lambda link: link.robustness_value,
    )
    assumptions = [
        f"All of the effect of {x} passes through {through}, which shares no hidden cause with "
        f"{x} or {y}.",
        *([f"The effect of {x} on {through} is a straight line."] * (not study.arms)),
        *([f"No effect along the way varies with {listed(covariates)}."] * bool(covariates)),
    ]
    return Estimate(
        f"the front door through {through}",
        tuple(contrasts),
        sensitivity=weakest,
        assumptions=tuple(assumptions),
    )


def instrumented(study: Study, instruments: Sequence[str], covariates: Sequence[str]) -> Estimate:
    """Two-stage least squares, with the interval of Anderson and Rubin (1949)."""
    x, y, (instrument,) = study.treatment, study.outcome, instruments
    if study.doses.shape[1] > 1:
        raise UnsupportedError(
            f"One instrument cannot tell the {len(study.arms)} levels of {x} apart."
        )
    block, controls = study.block(instrument), study.controls(covariates)
    first = study.regress(block, controls, study.doses)
    strength = first.f_statistic(0)
    if strength < MIN_FIRST_STAGE_F:
        raise UnsupportedError(
            f"The instrument {instrument} is too weak in these data: its F statistic is "
            f"{strength:.1f}, and at least {MIN_FIRST_STAGE_F:.0f} is needed."
        )
    lever = block @ first.coefficients
    fit = study.regress(lever, controls, study.join([study.responses, study.doses]))
    contrasts = tuple(_ratio(fit, study.label(0, r), r) for r in range(study.responses.shape[1]))
    reduced, columns = fit.contrast("", np.ones(1), 0), (lever[:, 0], study.responses[:, 0])
    return Estimate(
        f"two-stage least squares with the instrument {instrument} (F = {strength:,.0f})",
        contrasts,
        sensitivity=sensitivity(study, reduced, (instrument, y), columns, covariates),
        assumptions=(
            f"{instrument} affects {y} only through {x}, and shares no hidden cause with {y}.",
            f"The effect is the same for everyone. If not, this is the effect in those whose {x} "
            f"follows {instrument}, provided that it moves nobody the opposite way.",
        ),
    )


def _ratio(fit: Regression, label: str, response: int) -> Contrast:
    """A response's coefficient over the treatment's, with every ratio that the data allow."""
    top, bottom = fit.coefficients[0, [response, -1]]
    tt, tb, bb = (fit.covariance(*at).item() for at in ([response], [response, -1], [-1]))
    ratio, limit = top / bottom, critical_value(fit.freedom) ** 2
    variance = (tt - 2 * ratio * tb + ratio**2 * bb) / bottom**2
    a, b, c = bottom**2 - limit * bb, top * bottom - limit * tb, top**2 - limit * tt
    if a <= 0:
        raise UnsupportedError("The instrument is too weak in these data to bound the effect.")
    root = np.sqrt(max(b * b - a * c, 0))
    error = float(np.sqrt(max(variance, 0)))
    return Contrast(label, float(ratio), (float((b - root) / a), float((b + root) / a)), error)
