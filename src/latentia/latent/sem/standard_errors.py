"""Standardised weights and correlations of a fitted linear model, and their standard errors."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from latentia.latent.sem.least_squares import WeightedModel
from latentia.latent.sem.model import LinearModel, Pair
from latentia.runtime.arrays import Floats

# Fourth moments from fewer complete rows are noisier than the normal theory they would correct.
MIN_ROBUST_ROWS = 100
_ROWS_AT_ONCE = 2048
# Bounds the rows times the parameters behind the errors of a weighted fit: 160 MB.
_MOST_CELLS = 2e7


class Estimates:
    """A model on the scale where every node has variance 1.

    A hidden node's sign is arbitrary. We choose the one that makes its loadings, or else its
    effects on hidden children, positive on balance.
    """

    def __init__(self, model: LinearModel) -> None:
        self.model = model
        spread = np.sqrt(model.covariance.diagonal().clip(1e-12))
        self.scale = spread * self._signs(model.covariance / spread / spread[:, None])

    def _signs(self, correlation: Floats) -> Floats:
        signs, size = np.ones(len(correlation)), self.model.size
        causes, effects = self.model.layout.ends
        only_child = np.bincount(effects, minlength=len(signs)) == 1
        for node in range(size, len(signs)):
            near = np.append(effects[causes == node], causes[effects == node])
            own = effects[(causes == node) & (effects < size) & only_child[effects]]
            # A higher-order latent is numbered after the children that it was made from.
            anchors = next((at for at in (own, near[near < size]) if len(at)), near[near < node])
            signs[node] = -1 if correlation[node, anchors] @ signs[anchors] < 0 else 1
        return signs

    @cached_property
    def correlations(self) -> Floats:
        """Of all nodes, by position."""
        return self.model.covariance / self.scale / self.scale[:, None]

    def correlation(self, a: int, b: int) -> float:
        at = self.model.layout.position
        return float(self.correlations[at[a], at[b]])

    def noise_correlation(self, a: int, b: int) -> float:
        at, noise = self.model.layout.position, self.model.noise_covariance
        i, j = at[a], at[b]
        return float(np.clip(noise[i, j] / np.sqrt(noise[i, i] * noise[j, j]), -1, 1))

    @cached_property
    def _log_spread_slopes(self) -> Floats:
        u, v = self.model.directions
        return u * v / np.square(self.scale)[:, None]

    @cached_property
    def weights(self) -> tuple[Floats, Floats]:
        """Each edge's weight (NaN if the data do not determine it), and the weights' gradients."""
        model, slopes = self.model, self._log_spread_slopes
        causes, effects = model.layout.ends
        count = len(causes)
        ratio = self.scale[causes] / self.scale[effects]
        weights = model.parameters[:count] * ratio
        gradients = weights[:, None] * (slopes[causes] - slopes[effects])
        gradients[range(count), range(count)] += ratio
        return np.where(model.identifies(gradients), weights, np.nan), gradients

    def correlation_gradients(self, pairs: Sequence[Pair]) -> Floats:
        at, slopes = self.model.layout.position, self._log_spread_slopes
        i, j = ([at[pair[end]] for pair in pairs] for end in (0, 1))
        u, v = self.model.directions
        direct = (u[i] * v[j] + u[j] * v[i]) / (self.scale[i] * self.scale[j])[:, None]
        return direct - self.correlations[i, j][:, None] * (slopes[i] + slopes[j])

    def normal_errors(self, gradients: Floats) -> Floats:
        """By the delta method and normal theory."""
        variances = 2 * (gradients.T * self.model.solve(gradients.T)).sum(axis=0) / self.model.rows
        return np.sqrt(variances.clip(1e-300))

    def standard_errors(self, gradients: Floats, values: Floats | None) -> Floats:
        """A sandwich, given standardised rows."""
        model = self.model
        if isinstance(model, WeightedModel):
            rows = model.some_rows(_MOST_CELLS / len(model.parameters))
            pulls = model.responses.influence_of(*model.pairs, model.pull, rows)
            influence = model.solve(gradients.T).T @ pulls
            return np.sqrt(np.square(influence).mean(axis=1) * model.rows)
        if values is not None:
            values = values[:, model.layout.nodes[: model.size]]
            values = values[~np.isnan(values).any(axis=1)]
        if values is None or len(values) < MIN_ROBUST_ROWS:
            return self.normal_errors(gradients)
        response, (u, v) = model.solve(gradients.T), model.layout.axes
        basis = model.precision @ model.basis[: model.size]
        total, squares = np.zeros((2, len(gradients)))
        for block in np.array_split(values, -(-len(values) // _ROWS_AT_ONCE)):
            along = basis.T @ block.T
            influence = 2 * response.T @ (along[u] * along[v])
            total, squares = total + influence.sum(axis=1), squares + (influence**2).sum(axis=1)
        variances = squares / len(values) - (total / len(values)) ** 2
        return np.sqrt(variances.clip(0) / model.rows)

    def noise_z(self) -> dict[int, float]:
        """For each measured node, its noise variance in standard errors (by normal theory)."""
        model = self.model
        picks = np.eye(model.size, len(model.parameters), model.layout.first_noise)
        z = model.noise[: model.size] / self.normal_errors(picks)
        return dict(zip(model.layout.nodes, z.tolist(), strict=False))
