"""Instrumental variables: two-stage least squares."""

import numpy as np

from latentia.effects.estimators.covariates import Covariates
from latentia.effects.fit import Exposure, Fit, UnsupportedError
from latentia.effects.frame import Frame
from latentia.effects.strategy import InstrumentalVariable
from latentia.stats.influence import Ratio

# Staiger and Stock's (1997) rule of thumb.
MIN_FIRST_STAGE_F = 10.0


def two_stage_least_squares(frame: Frame, strategy: InstrumentalVariable) -> Fit:
    """The reduced form over the first stage."""
    x, y, instrument = frame.treatment, frame.outcome, strategy.instrument
    if frame.treatments.shape[1] > 1:
        raise UnsupportedError(
            f"One instrument cannot tell the {len(frame.arms)} levels of {x} apart."
        )
    block, controls = frame.block(instrument), Covariates(frame, strategy.given).projection
    first = frame.regress(block, controls, frame.treatments)
    strength = first.f_statistic(0)
    if strength < MIN_FIRST_STAGE_F:
        raise UnsupportedError(
            f"The instrument {instrument} is too weak in these data: its F statistic is "
            f"{strength:.1f}, and at least {MIN_FIRST_STAGE_F:.0f} is needed."
        )
    predicted = block @ first.coefficients
    fit = frame.regress(predicted, controls, frame.join([frame.responses, frame.treatments]))
    *reduced, stage = (fit.estimate(np.ones(1), at) for at in range(frame.responses.shape[1] + 1))
    columns = predicted[:, 0], frame.responses[:, 0]
    return Fit(
        f"two-stage least squares with the instrument {instrument} (F = {strength:,.0f})",
        {frame.label(0, response): Ratio(each, stage) for response, each in enumerate(reduced)},
        (Exposure((instrument, y), columns, strategy.given, reduced[0]),),
        assumptions=(
            f"{instrument} affects {y} only through {x}, and shares no hidden cause with {y}.",
            f"The effect is the same for everyone. If not, this is the effect in those whose {x} "
            f"follows {instrument}, provided that it moves nobody the opposite way.",
        ),
    )
