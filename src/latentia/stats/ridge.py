"""Ridge regressions, linear and logistic, with the penalty chosen from the data.

`penalties` have an entry for each column of a design. NaN stands for the one to be chosen.
"""

import numpy as np

from latentia.runtime.arrays import Floats, Positions, Rows
from latentia.stats.design_matrix import DesignMatrix
from latentia.stats.levels import orthonormal_contrasts
from latentia.stats.logistic import LogisticFit, fit_logistic, log_probabilities

# From as good as absent to the weight of one row, in the order in which each logistic fit starts
# near its optimum. Columns have unit variance, so a penalty counts in rows.
PENALTY_GRID = (1e6, 1e3, 1e2, 10.0, 1.0)
# For an intercept; and for main effects, a prior standard deviation of 2 against separation.
UNPENALISED, LIGHT_PENALTY = 1e-8, 0.25
# A step that gains this little log-likelihood leaves the fit within a third of a standard error,
# and Newton's method squares that.
TOLERANCE = 0.05


def penalty_choices(penalties: Floats) -> list[Floats]:
    grid = PENALTY_GRID if np.isnan(penalties).any() else PENALTY_GRID[:1]
    return [np.nan_to_num(penalties, nan=weight) for weight in grid]


def choose_penalties(
    design: DesignMatrix,
    targets: Floats,
    penalties: Floats,
    weights: Floats | None = None,
    redundancy: float = 1.0,
) -> Floats:
    """The penalties for `fit_ridge` that generalised cross-validation favours.

    `redundancy` rows tell as much as one independent row does.
    """
    choices = penalty_choices(penalties)
    gram, moments = design.normal_equations(targets, weights)
    inverses = (np.linalg.inv(gram + np.diag(choice)) for choice in choices)
    fits, used = zip(*((each @ moments, (each * gram).sum()) for each in inverses), strict=True)
    squares = design.squared_errors(np.array(fits), targets, weights)
    spare = design.rows - redundancy * np.array(used)
    return choices[np.argmin(np.where(spare > 0, squares / np.maximum(spare, 1e-3) ** 2, np.inf))]


def fit_ridge(
    design: DesignMatrix, targets: Floats, penalties: Floats, weights: Floats | None = None
) -> Floats:
    gram, moments = design.normal_equations(targets, weights)
    return np.asarray(np.linalg.solve(gram + np.diag(penalties), moments), np.float64)


class RidgeLogistic:
    """Multinomial logistic regression of `classes` 0, 1, ..., which treats all of them alike.

    The penalty is chosen by Akaike's criterion.
    """

    def __init__(
        self,
        design: DesignMatrix,
        classes: Positions,
        penalties: Floats,
        weights: Floats | None = None,
    ) -> None:
        count = classes.max() + 1
        self._design, self._contrasts = design, orthonormal_contrasts(count)
        self._counts = np.eye(count)[classes] * (1 if weights is None else weights[:, None])
        start, least = np.zeros((design.width, count - 1)), np.inf
        for choice in penalty_choices(penalties):
            fit = fit_logistic(design, self._counts, self._contrasts, choice, start, TOLERANCE)
            shrunk = np.linalg.inv(fit.hessian).diagonal() @ np.tile(choice, count - 1)
            start, akaike = fit.coefficients, -fit.log_likelihood - shrunk
            if akaike > least + 1:
                break
            if akaike < least:
                least, self._start, self._penalties = akaike, start, choice

    def refit(self, rows: Rows) -> LogisticFit:
        """The fit to these rows alone, which may repeat. Weighting them spares a copy."""
        count = self._design.rows
        counts = self._counts * np.bincount(np.arange(count)[rows], minlength=count)[:, None]
        return fit_logistic(
            self._design, counts, self._contrasts, self._penalties, self._start, TOLERANCE
        )

    def probabilities(self, design: DesignMatrix, fit: LogisticFit) -> Floats:
        return np.exp(log_probabilities(design.times(fit.coefficients) @ self._contrasts.T))
