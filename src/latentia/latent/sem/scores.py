"""Each row's latents, as its cells predict them, with the standard errors of the predictions."""

from collections.abc import Sequence

import numpy as np
from scipy.special import log_ndtr

from latentia.latent.sem.least_squares import WeightedModel
from latentia.latent.sem.standard_errors import Estimates
from latentia.runtime.arrays import Floats
from latentia.runtime.progress import Task

# A fit may leave an item no noise at all, and its answers would then fix the latent's bounds.
_LEAST_NOISE = 0.01
_CELLS_AT_ONCE = 2_000_000


def factor_scores(
    estimates: Estimates, values: Floats, hidden: Sequence[int]
) -> tuple[Floats, Floats]:
    """From the standardised cells of all columns. A row without any of the model's gets NaN."""
    model = estimates.model
    at = [model.layout.position[node] for node in hidden]
    values = values[:, model.layout.nodes[: model.size]]
    if isinstance(model, WeightedModel):
        scores, errors = (each[:, np.subtract(at, model.size)] for each in _modes(estimates, model))
    else:
        scores, errors = _regression(estimates, values, at)
    blank = np.isnan(values).all(axis=1)
    scores[blank] = errors[blank] = np.nan
    return scores, errors


def _regression(estimates: Estimates, values: Floats, at: list[int]) -> tuple[Floats, Floats]:
    """Thurstone's scores, from each row's filled cells."""
    model = estimates.model
    cross = model.covariance[: model.size, at] / estimates.scale[at]
    weights, gaps = model.precision @ cross, np.isnan(values)
    completed = np.where(gaps, 0.0, values)
    variances = np.tile(1 - (cross * weights).sum(axis=0), (len(values), 1))
    for row in np.flatnonzero(gaps.any(axis=1)):
        part, lost = model.precision[gaps[row]], weights[gaps[row]]
        spread = np.linalg.inv(part[:, gaps[row]])
        completed[row, gaps[row]] = -spread @ (part @ completed[row])
        variances[row] += (lost * (spread @ lost)).sum(axis=0)
    return completed @ weights, np.sqrt(variances.clip(0))


def _modes(estimates: Estimates, model: WeightedModel) -> tuple[Floats, Floats]:
    """The mode of the latents given the answers, by Newton's method; lavaan calls it EBM. Like
    lavaan, it takes no account of correlated noises."""
    size, responses = model.size, model.responses
    values, vectors = np.linalg.eigh(estimates.correlations[size:, size:])
    prior = (vectors / values.clip(1e-3)) @ vectors.T
    loadings = np.zeros((size, len(prior)))
    causes, effects = model.layout.ends
    for k in np.flatnonzero(effects < size):
        weight = model.parameters[k] * estimates.scale[causes[k]] / estimates.scale[effects[k]]
        loadings[effects[k], causes[k] - size] = weight
    noise = np.sqrt((model.noise[:size] / estimates.scale[:size] ** 2).clip(_LEAST_NOISE))
    lower, upper = np.array([responses.bounds(column) for column in range(size)]).transpose(1, 2, 0)
    scores, errors = np.zeros((2, responses.rows, len(prior)))
    step = max(1, _CELLS_AT_ONCE // (len(prior) * size))
    with Task("Scoring the rows", responses.rows) as task:
        for rows in (slice(start, start + step) for start in range(0, responses.rows, step)):
            cells, modes = responses.scores[rows], scores[rows]
            for _ in range(50):
                mean = modes @ loadings.T
                pull, grip = _interval((lower[rows] - mean) / noise, (upper[rows] - mean) / noise)
                pull = np.where(responses.is_ordinal, pull, (cells - mean) / noise) / noise
                grip = np.where(responses.is_ordinal, grip, 1.0) / noise**2
                pull[np.isnan(cells)] = grip[np.isnan(cells)] = 0
                information = prior + (loadings.T * grip[:, None, :]) @ loadings
                slope = pull @ loadings - modes @ prior
                modes += (move := np.linalg.solve(information, slope[..., None])[..., 0])
                if np.abs(move).max() < 1e-6:
                    break
            errors[rows] = np.sqrt(np.linalg.inv(information).diagonal(axis1=1, axis2=2))
            task.advance(len(cells))
    return scores, errors


def _interval(lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
    """The mean of a standard normal value within these bounds, and 1 less its variance there."""
    # The left tail keeps its digits.
    sign = np.where(lower + upper > 0, -1.0, 1.0)
    lower, upper = np.minimum(sign * lower, sign * upper), np.maximum(sign * lower, sign * upper)
    top = log_ndtr(upper)
    log_chance = top + np.log(-np.expm1(log_ndtr(lower) - top))
    at_lower, at_upper = (
        np.exp(-(end**2) / 2 - log_chance) / np.sqrt(2 * np.pi) for end in (lower, upper)
    )
    mean = at_lower - at_upper
    return sign * mean, (mean**2 + upper * at_upper - lower * at_lower).clip(0, 1)
