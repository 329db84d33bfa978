"""Ridge regressions for amounts and for chances, with the penalty chosen from the data.

The first `firm` columns of a design carry only a light penalty, and column 0 is the intercept.
"""

import numpy as np
from numpy.typing import NDArray

from latentia.runtime.arrays import Floats

# From heavy to light, so that each logistic fit starts near its optimum.
PENALTIES = (1e6, 1e3, 1e2, 10.0, 1.0)
LIGHT_PENALTY = 0.25
_MAX_NEWTON_STEPS = 30


def _penalties(width: int, firm: int, weight: float) -> Floats:
    penalties = np.full(width, weight)
    penalties[:firm] = LIGHT_PENALTY
    penalties[0] = 1e-8
    return penalties


def choose_penalties(design: Floats, targets: Floats, firm: int) -> Floats:
    """The penalties for `fit_amounts` that generalised cross-validation favours."""
    gram, rows = design.T @ design, len(design)

    def error(penalties: Floats) -> float:
        inverse = np.linalg.inv(gram + np.diag(penalties))
        left = targets - design @ (inverse @ (design.T @ targets))
        return float(np.square(left).sum() / max(rows - (inverse * gram).sum(), 1e-3) ** 2)

    return min((_penalties(len(gram), firm, weight) for weight in PENALTIES), key=error)


def fit_amounts(design: Floats, targets: Floats, penalties: Floats) -> Floats:
    gram = design.T @ design + np.diag(penalties)
    return np.asarray(np.linalg.solve(gram, design.T @ targets), np.float64)


class Logistic:
    """Multinomial logistic regression of `classes` 0, 1, ..., which treats all of them alike."""

    def __init__(self, design: Floats, classes: NDArray[np.intp], firm: int) -> None:
        count, width = classes.max() + 1, design.shape[1]
        self._design, self._targets = design, np.eye(count)[classes]
        self._contrasts = np.linalg.qr(np.ones((count, 1)), "complete").Q[:, 1:]
        self.weights = weights = np.zeros((width, count - 1))
        least = np.inf
        for weight in PENALTIES if width > firm else PENALTIES[:1]:
            penalties = _penalties(width, firm, weight)
            weights, hessian = self._newton(design, self._targets, penalties, weights)
            shrunk = np.linalg.inv(hessian).diagonal() @ np.tile(penalties, count - 1)
            akaike = self._loss(design, self._targets, weights, 0 * penalties) - shrunk
            if akaike > least + 1:
                break
            if akaike < least:
                least, self.weights, self._penalties = akaike, weights, penalties

    def refit(self, rows: NDArray[np.bool_] | NDArray[np.intp]) -> Floats:
        """The weights from these rows alone."""
        return self._newton(self._design[rows], self._targets[rows], self._penalties, self.weights)[
            0
        ]

    def chances(self, design: Floats, weights: Floats) -> Floats:
        scores = self._contrasts @ (design @ weights).T
        odds = np.exp(scores - scores.max(axis=0))
        return (odds / odds.sum(axis=0)).T

    def _loss(self, design: Floats, targets: Floats, weights: Floats, penalties: Floats) -> float:
        seen = np.einsum("ij,ij->i", self.chances(design, weights), targets)
        return float(-np.log(seen + 1e-300).sum() + penalties @ np.square(weights).sum(axis=1) / 2)

    def _newton(
        self, design: Floats, targets: Floats, penalties: Floats, weights: Floats
    ) -> tuple[Floats, Floats]:
        loss = self._loss(design, targets, weights, penalties)
        for _ in range(_MAX_NEWTON_STEPS):
            chances = self.chances(design, weights)
            slope = (
                design.T @ ((targets - chances) @ self._contrasts) - penalties[:, None] * weights
            )
            hessian = self._curvature(design, chances) + np.diag(np.tile(penalties, len(slope.T)))
            step = np.linalg.solve(hessian, slope.T.ravel()).reshape(slope.T.shape).T
            while (lower := self._loss(design, targets, weights + step, penalties)) > loss + 1e-6:
                step /= 2
            weights, gain, loss = weights + step, loss - lower, lower
            if gain < 0.05:
                break
        return weights, hessian

    def _curvature(self, design: Floats, chances: Floats) -> Floats:
        contrasts, means = self._contrasts.T, (chances @ self._contrasts).T
        blocks: list[list[Floats]] = [[np.empty(0)] * len(means) for _ in means]
        for i, j in zip(*np.triu_indices(len(means)), strict=True):
            spread = chances @ (contrasts[i] * contrasts[j]) - means[i] * means[j]
            blocks[i][j] = blocks[j][i] = (design.T * spread) @ design
        return np.block(blocks)
