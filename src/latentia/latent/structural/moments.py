"""Covariances of factors and columns, free of the factors' errors, with their influence values."""

import numpy as np

from latentia.latent.structural.scale_model import ScaleModel
from latentia.runtime.arrays import Floats
from latentia.stats.influence import LinearEstimate
from latentia.stats.polychoric import response_correlations

# An item that a fit leaves no noise must not decide alone.
_LEAST_NOISE = 0.05


class FactorMoments:
    """The variables are the model's factors, each of variance 1, and then `columns`, which have no
    gaps and are in their own units. A blend is a vector of weights over them.

    A column's correlations with the factors are those that best give its polyserial correlations
    with the items.
    """

    def __init__(self, model: ScaleModel, columns: Floats) -> None:
        indicators, loadings = model.indicators, model.loadings
        assert indicators.values is not None
        self._model, self._items, self._factors = model, *loadings.shape
        self._spread = np.append(np.ones(self._factors), columns.std(axis=0))
        self._columns = (columns - columns.mean(axis=0)) / columns.std(axis=0)
        self._responses = indicators.responses
        if columns.size:
            self._responses = response_correlations(
                np.hstack([indicators.values, self._columns]),
                np.pad(indicators.is_ordinal, (0, columns.shape[1])),
            )
        shared = (loadings @ model.correlation * loadings).sum(axis=1)
        noise = model.views.var(axis=0) - shared
        weighted = loadings / noise.clip(_LEAST_NOISE)[:, None]
        self._gather = np.linalg.solve(loadings.T @ weighted, weighted.T)
        found = self._responses.correlation[:, self._items :]
        self._cross = self._gather @ found[: self._items]
        self.correlation = np.block(
            [[model.correlation, self._cross], [self._cross.T, found[self._items :]]]
        )
        self.covariance = self.correlation * np.outer(self._spread, self._spread)

    def residual(self, blend: Floats, held: Floats) -> Floats:
        """What the `held` blends (columns) leave of this one."""
        reach = held.T @ self.covariance
        scale = np.sqrt((reach * held.T).sum(axis=1))
        gram = reach @ held / np.outer(scale, scale)
        return blend - held @ (np.linalg.lstsq(gram, reach @ blend / scale, 1e-9)[0] / scale)

    def slope(self, cause: Floats, effect: Floats, held: Floats) -> LinearEstimate:
        """The coefficient of `cause` in the regression of `effect` on it and `held`."""
        cause, effect = self.residual(cause, held), self.residual(effect, held)
        variance = cause @ self.covariance @ cause
        value = float(cause @ self.covariance @ effect / variance)
        rows, used = len(self._columns), held.shape[1] + 2
        influence = self._influence(cause, effect - value * cause) / variance
        return LinearEstimate(value, influence * np.sqrt(rows / (rows - used)), rows - used)

    def _influence(self, a: Floats, b: Floats) -> Floats:
        """Of the covariance of two blends, by way of every correlation that it rests on."""
        model, items, factors = self._model, self._items, self._factors
        a, b = a * self._spread, b * self._spread
        slopes = np.outer(a, b) + np.outer(b, a)
        by_pair = np.zeros(self._responses.correlation.shape)
        by_pair[items:, items:] = slopes[factors:, factors:]
        by_pair[:items, items:] = through = self._gather.T @ slopes[:factors, factors:]
        causes, children = model.model.layout.ends
        by_loading = -(through @ self._cross.T)[children, causes - items]
        gradient = by_loading @ model.estimates.weights[1]
        if factors > 1:
            first, second = np.triu_indices(factors, 1)
            pairs = list(zip(first + items, second + items, strict=True))
            gradient += slopes[first, second] @ model.estimates.correlation_gradients(pairs)
        by_pair[model.model.pairs] = (model.model.pull @ model.model.solve(gradient[:, None]))[:, 0]
        first, second = map(np.ascontiguousarray, np.nonzero(np.triu(by_pair, 1)))
        rows = np.arange(len(self._columns))
        of_pairs = self._responses.influence_of(
            first, second, by_pair[first, second][:, None], rows
        )
        by_spread = (slopes * self.correlation).sum(axis=1)[factors:]
        return of_pairs[0] + (np.square(self._columns) - 1) @ by_spread / (2 * len(rows))
