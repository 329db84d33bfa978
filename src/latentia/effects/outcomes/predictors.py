"""The regressors of the models of who is seen, and of what they show."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from latentia.effects.estimators.covariates import MAX_INTERACTIONS, Covariates
from latentia.effects.frame import Frame
from latentia.effects.stand_ins import StandIns
from latentia.runtime.arrays import Flags, Floats
from latentia.stats.ridge import LIGHT_PENALTY, PENALTY_GRID
from latentia.stats.splines import SmoothTerms, products

# Main effects go as good as free only while each has this many of the rarer kind of row.
ROWS_PER_MAIN_EFFECT = 5


class Predictors:
    """The treatment, the covariates, and the treatment times each of those.

    Jumps are looked for in the chance of being `lost`.
    """

    def __init__(self, frame: Frame, names: Sequence[str], lost: Flags) -> None:
        column = lost[:, None].astype(np.float64)
        frame = replace(frame, stand_ins=StandIns.complete(column))
        covariates, treatment = Covariates(frame, names), frame.block(frame.treatment)
        main = [treatment]
        if treatment.shape[1] * covariates.straight_width <= MAX_INTERACTIONS:
            main.append(products(treatment, covariates.straight))
        curves = [] if frame.arms else [SmoothTerms(treatment[:, 0]).of(slice(None))]
        self.design = covariates.design.after(frame.join([*main, *curves]))
        self._main = sum(block.shape[1] for block in main)
        self._intercept = self.design.width - covariates.design.width
        own = np.full(self._intercept, np.nan)
        own[: self._main] = LIGHT_PENALTY
        self._penalties = np.append(own, covariates.penalties)

    def penalties(self, cases: int, intercept: bool = True) -> Floats:
        """For a model that learns from so many cases."""
        penalties = self._penalties.copy()
        light = penalties == LIGHT_PENALTY
        if cases < ROWS_PER_MAIN_EFFECT * light[: self.design.dense_width].sum():
            penalties[light] = np.nan
        # A level of few rows, all of them seen, is no proof that its rows always are.
        penalties[self.design.dense_width :] = np.nan
        if not intercept:
            penalties[self._intercept] = PENALTY_GRID[0]
        return penalties
