"""Standardised weights, their intervals, and scores, from a fitted linear model."""

from collections.abc import Sequence

import numpy as np

from latentia.latent.sem.fit import LinearModel
from latentia.runtime.arrays import Floats

# Fourth moments from fewer complete rows are noisier than the normal theory they would correct.
MIN_ROBUST_ROWS = 100
_ROWS_AT_ONCE = 4096


class Estimates:
    """A model on the scale where every node has variance 1.

    A hidden node's sign is arbitrary. We choose the one that makes its loadings, or else its
    effects on hidden children, positive on balance.
    """

    def __init__(self, model: LinearModel) -> None:
        self.model = model
        self._measured = len(model.observed)
        spread = np.sqrt(model.covariance.diagonal())
        self._scale = spread * self._signs(model.covariance / spread / spread[:, None])

    def _signs(self, correlation: Floats) -> Floats:
        signs = np.ones(len(correlation))
        edges = list(zip(*self.model.ends, strict=True))
        for node in range(self._measured, len(signs)):
            near = [a + b - node for a, b in edges if node in (a, b)]
            # A higher-order latent is numbered after the children that it was made from.
            anchors = [n for n in near if n < self._measured] or [n for n in near if n < node]
            signs[node] = -1 if correlation[node, anchors] @ signs[anchors] < 0 else 1
        return signs

    def correlation(self, a: int, b: int) -> float:
        i, j = self.model.position[a], self.model.position[b]
        return float(self.model.covariance[i, j] / self._scale[i] / self._scale[j])

    def weights(self) -> tuple[Floats, Floats]:
        """Each edge's weight (NaN if the data do not determine it), and the weights' gradients."""
        model = self.model
        causes, effects = model.ends
        count = len(causes)
        ratio = self._scale[causes] / self._scale[effects]
        weights = model.parameters[:count] * ratio
        u, v = model.directions
        log_spread_slopes = u * v / model.covariance.diagonal()[:, None]
        gradients = weights[:, None] * (log_spread_slopes[causes] - log_spread_slopes[effects])
        gradients[range(count), range(count)] += ratio
        return np.where(model.identifies(gradients), weights, np.nan), gradients

    def standard_errors(self, gradients: Floats, values: Floats | None) -> Floats:
        """By the delta method: a sandwich given standardised rows, and else by normal theory."""
        model = self.model
        response = model.inverse_curvature @ gradients.T
        if values is not None:
            values = values[:, model.nodes[: self._measured]]
            values = values[~np.isnan(values).any(axis=1)]
        if values is None or len(values) < MIN_ROBUST_ROWS:
            return np.sqrt(2 * (gradients.T * response).sum(axis=0) / model.rows)
        u, v = (model.precision @ side[: self._measured] for side in model.directions)
        blocks = np.array_split(values, -(-len(values) // _ROWS_AT_ONCE))
        influence = np.vstack([2 * ((block @ u) * (block @ v)) @ response for block in blocks])
        return influence.std(axis=0) / np.sqrt(model.rows)

    def noise_z(self) -> dict[int, float]:
        """For each measured node, its noise variance in standard errors (by normal theory)."""
        model = self.model
        variances = 2 * model.inverse_curvature.diagonal()[len(model.edges) :] / model.rows
        z = model.noise / np.sqrt(variances.clip(1e-300))
        return dict(zip(model.nodes[: self._measured], z.tolist(), strict=False))

    def scores(self, values: Floats, hidden: Sequence[int]) -> Floats:
        """The regression of the hidden nodes on each row's filled, standardised cells."""
        model = self.model
        at = [model.position[node] for node in hidden]
        cross = model.covariance[: self._measured, at] / self._scale[at]
        values = values[:, model.nodes[: self._measured]]
        gaps = np.isnan(values)
        completed = np.where(gaps, 0.0, values)
        for row in np.flatnonzero(gaps.any(axis=1)):
            lacking = gaps[row]
            part = model.precision[lacking]
            completed[row, lacking] = -np.linalg.solve(part[:, lacking], part @ completed[row])
        completed[gaps.all(axis=1)] = np.nan
        return completed @ (model.precision @ cross)
