"""Penalised multinomial logistic regression, by Newton's method."""

from dataclasses import dataclass

import numpy as np

from latentia.runtime.arrays import Floats
from latentia.stats.design_matrix import DesignMatrix

MAX_NEWTON_STEPS = 100


@dataclass(frozen=True, eq=False)
class LogisticFit:
    """`hessian` is that of the penalised loss, over the coefficients taken column by column."""

    coefficients: Floats
    hessian: Floats
    log_likelihood: float


def log_probabilities(scores: Floats) -> Floats:
    """From a score for each row and class."""
    shifted = np.array(scores.T, order="C")
    shifted -= shifted.max(axis=0)
    return (shifted - np.log(np.exp(shifted).sum(axis=0))).T


def fit_logistic(
    design: DesignMatrix,
    counts: Floats,
    contrasts: Floats,
    penalties: Floats,
    start: Floats,
    tolerance: float,
) -> LogisticFit:
    """The coefficients B for which the classes' scores are X B contrasts'.

    `counts` holds each row's weight in the column of its class. The loss adds half of each
    coefficient's square times its column's penalty, and the fit ends once a step gains less than
    `tolerance`.
    """
    totals, coefficients = counts.sum(axis=1), start

    def at(point: Floats) -> tuple[Floats, float, float]:
        logs = log_probabilities(design.times(point) @ contrasts.T)
        likelihood = float(np.einsum("ij,ij->", counts, logs))
        return logs, likelihood, float(penalties @ np.square(point).sum(axis=1) / 2 - likelihood)

    logs, likelihood, loss = at(coefficients)
    for _ in range(MAX_NEWTON_STEPS):
        probabilities = np.exp(logs)
        slope = design.transposed_times((counts - totals[:, None] * probabilities) @ contrasts)
        slope -= penalties[:, None] * coefficients
        hessian = _information(design, probabilities, totals, contrasts)
        hessian.flat[:: len(hessian) + 1] += np.tile(penalties, contrasts.shape[1])
        step = np.linalg.solve(hessian, slope.T.ravel()).reshape(slope.T.shape).T
        while (trial := at(coefficients + step))[2] > loss and np.abs(step).max() > 1e-12:
            step /= 2
        gain, coefficients, (logs, likelihood, loss) = loss - trial[2], coefficients + step, trial
        if gain < tolerance:
            break
    return LogisticFit(coefficients, hessian, likelihood)


def _information(
    design: DesignMatrix, probabilities: Floats, totals: Floats, contrasts: Floats
) -> Floats:
    means, count = (probabilities @ contrasts).T, contrasts.shape[1]
    blocks: list[list[Floats]] = [[np.empty(0)] * count for _ in range(count)]
    for i, j in zip(*np.triu_indices(count), strict=True):
        spread = probabilities @ (contrasts[:, i] * contrasts[:, j]) - means[i] * means[j]
        blocks[i][j] = blocks[j][i] = design.gram(totals * spread)
    return np.block(blocks)
