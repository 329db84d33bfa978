"""Least squares, with influence values that allow unequal variances and dependent rows."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.special import chdtrc, fdtrc

from latentia.runtime.arrays import Floats
from latentia.stats.design_matrix import DesignMatrix
from latentia.stats.influence import LinearEstimate, OutcomeSum
from latentia.stats.levels import level_sums
from latentia.stats.linalg import RANK_TOLERANCE, scaled_whitener, whitener
from latentia.stats.sampling import LARGEST_LEVERAGE, Sampling

INDEPENDENT = Sampling()


class Projection:
    """Takes from any columns what `controls` explain of them.

    It works on the rows as they are fitted: differenced, less their group's mean, and times the
    root of their weight, as far as `sampling` asks.
    """

    def __init__(self, controls: DesignMatrix, sampling: Sampling = INDEPENDENT) -> None:
        self.sampling, self._differencing = sampling, None
        if sampling.differences:
            self._differencing = sampling.filter([1.0] * sampling.differences)
            controls = controls.combined(self._differencing)
        self.root_weights = None if sampling.weights is None else np.sqrt(sampling.weights)
        self.controls = controls.scaled(self.root_weights)
        self.gram = self.controls.gram()
        if sampling.within:
            self._absorb_groups()

    @cached_property
    def root(self) -> Floats:
        return scaled_whitener(self.gram)

    @property
    def rank(self) -> int:
        return self.root.shape[1] + self.sampling.within * self.sampling.unit_count

    @cached_property
    def _inverse(self) -> Floats:
        return self.root @ self.root.T

    @cached_property
    def _group_axes(self) -> Floats:
        """Each row's entry in the unit vector of its group."""
        groups, weights = self.sampling.groups, self.sampling.weights
        assert groups is not None
        return np.sqrt((1 if weights is None else weights) / np.bincount(groups, weights)[groups])

    def _absorb_groups(self) -> None:
        assert self.sampling.groups is not None
        sums = self.controls.level_sums(self.sampling.groups, self._group_axes)
        within = self.gram - sums.T @ sums
        varies = within.diagonal() > 1e-9 * self.gram.diagonal()
        self.gram = within * varies * varies[:, None]

    def _within(self, columns: Floats) -> Floats:
        if not self.sampling.within or (groups := self.sampling.groups) is None:
            return columns
        axes = self._group_axes[:, None]
        return columns - axes * level_sums(groups, axes * columns, self.sampling.unit_count)[groups]

    def differenced(self, columns: Floats) -> Floats:
        return columns if self._differencing is None else self._differencing @ columns

    def residuals(self, columns: Floats) -> Floats:
        return self.overwritten(np.array(columns, np.float64))

    def overwritten(self, columns: Floats) -> Floats:
        """The residuals, for which the memory of `columns` may be used."""
        columns = self.differenced(columns)
        if self.root_weights is not None:
            columns *= self.root_weights[:, None]
        columns = self._within(columns)
        slopes = self._inverse @ self.controls.transposed_times(columns)
        self.controls.subtract_from(columns, slopes)
        return self._within(columns)

    @cached_property
    def leverage(self) -> Floats:
        return self.controls.leverage(self._inverse)


class Regression:
    """The coefficients of the `focus` columns for each response, given some controls.

    Influence values give the HC2 variance (MacKinnon and White 1985), or its like for dependent
    rows. With `covariance_of` rows, the columns are a square root of a covariance matrix, and they
    give the classical variance.
    """

    def __init__(
        self,
        focus: Floats | DesignMatrix,
        controls: Projection,
        responses: Floats,
        covariance_of: int = 0,
    ) -> None:
        self._controls, self._sampling = controls, controls.sampling
        terms = focus if isinstance(focus, DesignMatrix) else DesignMatrix.of(focus)
        both = DesignMatrix(
            terms.rows, lambda rows: np.hstack([terms.dense(rows), responses[rows]]), keep=False
        )
        self.focus, left = np.split(controls.overwritten(both.whole()), [terms.width], axis=1)
        self._root = root = whitener(self.focus.T @ self.focus)
        self._inverse = root @ root.T
        self.coefficients = self._inverse @ (self.focus.T @ left)
        self._responses, self._classical = controls.differenced(responses), covariance_of > 0
        self._residuals = left - self.focus @ self.coefficients
        rows = covariance_of - 1 if covariance_of else terms.rows
        self.freedom = rows - controls.rank - root.shape[1]
        self._hidden: dict[int, Floats] = {}
        if not (self._classical or self._sampling.dependent):
            leverage = controls.leverage + DesignMatrix.of(self.focus).leverage(self._inverse)
            self._residuals /= np.sqrt(1 - np.minimum(leverage, LARGEST_LEVERAGE))[:, None]

    def estimate(
        self, combination: Floats, response: int, added: Floats | None = None
    ) -> LinearEstimate:
        """A linear combination of one response's coefficients.

        With `added`, plus the sum of the residuals under those weights.
        """
        value, freedom = float(combination @ self.coefficients[:, response]), float(self.freedom)
        weights = self.focus @ (self._inverse @ combination)
        residuals = self._residuals[:, response]
        if added is not None:
            sampled = self._sampling.weights
            own = self._controls.residuals((added / (1 if sampled is None else sampled))[:, None])
            left = self._controls.residuals(self._responses[:, [response]])[:, 0]
            own = own[:, 0] - self.focus @ (self._inverse @ (self.focus.T @ own[:, 0]))
            value, weights = value + float(own @ left), weights + own
        if self._classical:
            return LinearEstimate(
                value, np.outer(weights, residuals).ravel() / freedom**0.5, freedom
            )
        fitted = weights
        if (scale := self._controls.root_weights) is not None:
            weights, residuals = weights * scale, residuals / scale
        if (units := self._sampling.units) is not None:
            hidden = self._hidden_shares(fitted, combination if added is None else added)
            freedom = min(freedom, self._sampling.effective_freedom(weights, residuals, hidden))
            residuals = residuals / np.sqrt(1 - hidden)[units]
        part = OutcomeSum(weights, self._responses[:, response], residuals)
        return LinearEstimate(value, weights * residuals, freedom, (part,))

    def _hidden_shares(self, weights: Floats, source: Floats) -> Floats:
        """They are the same for every response, so they are kept by the `source` of the weights."""
        if (key := hash(source.tobytes())) not in self._hidden:
            controls = self._controls
            span = (controls.controls, controls.root), (DesignMatrix.of(self.focus), self._root)
            self._hidden[key] = self._sampling.hidden_shares(weights, span)
        return self._hidden[key]

    def _covariance(self, terms: slice, response: int, classical: bool) -> Floats:
        residuals, inverse = self._residuals[:, response], self._inverse[terms]
        if self._classical or classical:
            count = self.freedom if self._classical else len(residuals)
            return inverse[:, terms] * (residuals @ residuals) / count
        if self._sampling.plain:
            return inverse @ DesignMatrix.of(self.focus).gram(np.square(residuals)) @ inverse.T
        units = np.eye(len(self._inverse))[terms]
        influence = np.column_stack([self.estimate(unit, response).influence for unit in units])
        totals = self._sampling.totals(influence)
        return totals.T @ totals

    def f_statistic(self, response: int) -> float:
        """Wald's statistic per degree of freedom for all coefficients being zero."""
        covariance = self._covariance(slice(None), response, classical=False)
        statistic, rank = _quadratic(self.coefficients[:, response], covariance)
        return statistic / rank

    def rejects_zero(self, terms: slice, level: float, responses: int | None = None) -> bool:
        """Whether `terms` are not zero for one of the first `responses`, by classical and robust
        variances alike.

        The robust test alone rejects too often, since a few rows carry the tails of a spline.
        """
        count = responses or self.coefficients.shape[1]
        for response in range(count if len(self.coefficients[terms]) else 0):
            if all(p < level / count for p in self._p_values(terms, response)):
                return True
        return False

    def _p_values(self, terms: slice, response: int) -> Iterator[float]:
        values = self.coefficients[terms, response]
        classical = self._covariance(terms, response, classical=True)
        usual, rank = _quadratic(values, classical)
        yield float(chdtrc(rank, usual))
        robust = self._covariance(terms, response, classical=False)
        statistic, rank = _quadratic(values, robust)
        yield float(chdtrc(rank, statistic))
        if not self._sampling.plain:
            # Rao and Scott's (1984) correction of the classical test, by the terms' design effects.
            effects = np.linalg.lstsq(classical, robust, rcond=RANK_TOLERANCE)[0]
            total = np.trace(effects)
            even = total**2 / (np.trace(effects @ effects) + 1e-300)
            yield float(
                fdtrc(even, max(min(self._sampling.freedom, self.freedom) / 4, 1), usual / total)
            )


def _quadratic(values: Floats, covariance: Floats) -> tuple[float, int]:
    solved, _, rank, _ = np.linalg.lstsq(covariance, values, rcond=RANK_TOLERANCE)
    return float(values @ solved), max(int(rank), 1)
