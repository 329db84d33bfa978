"""Least squares, with influence values that allow unequal variances."""

from functools import cached_property

import numpy as np
from scipy.special import chdtrc

from latentia.runtime.arrays import Floats
from latentia.stats.design_matrix import DesignMatrix
from latentia.stats.influence import LinearEstimate, OutcomeSum
from latentia.stats.linalg import RANK_TOLERANCE, scaled_whitener, whitener

_LARGEST_LEVERAGE = 0.99


class Projection:
    """Takes from any columns what `controls` explain of them."""

    def __init__(self, controls: DesignMatrix) -> None:
        root = scaled_whitener(controls.gram())
        self.controls, self.rank, self._inverse = controls, root.shape[1], root @ root.T

    def residuals(self, columns: Floats) -> Floats:
        slopes = self._inverse @ self.controls.transposed_times(columns)
        return columns - self.controls.times(slopes)

    @cached_property
    def leverage(self) -> Floats:
        return self.controls.leverage(self._inverse)


class Regression:
    """The coefficients of the `focus` columns for each response, given some controls.

    Influence values give the HC2 variance (MacKinnon and White 1985). With `covariance_of` rows,
    the columns are a square root of a covariance matrix, and they give the classical variance.
    """

    def __init__(
        self, focus: Floats, controls: Projection, responses: Floats, covariance_of: int = 0
    ) -> None:
        left = controls.residuals(np.hstack([focus, responses]))
        self.focus, left = np.split(left, [focus.shape[1]], axis=1)
        root = whitener(self.focus.T @ self.focus)
        # Each row's weight in each coefficient.
        self._weights = self.focus @ (root @ root.T)
        self.coefficients = self._weights.T @ left
        self._responses, self._classical = responses, covariance_of > 0
        self._residuals = left - self.focus @ self.coefficients
        rows = covariance_of - 1 if covariance_of else len(focus)
        self.freedom = rows - controls.rank - root.shape[1]
        if not self._classical:
            leverage = controls.leverage + (self._weights * self.focus).sum(axis=1)
            self._residuals /= np.sqrt(1 - np.minimum(leverage, _LARGEST_LEVERAGE))[:, None]

    def estimate(self, combination: Floats, response: int) -> LinearEstimate:
        """A linear combination of one response's coefficients."""
        value = float(combination @ self.coefficients[:, response])
        weights, residuals = self._weights @ combination, self._residuals[:, response]
        if self._classical:
            influence = np.outer(weights, residuals).ravel() / np.sqrt(self.freedom)
            return LinearEstimate(value, influence, self.freedom)
        part = OutcomeSum(weights, self._responses[:, response], residuals)
        return LinearEstimate(value, weights * residuals, self.freedom, (part,))

    def _covariance(self, terms: slice, response: int, classical: bool) -> Floats:
        weights, squares = self._weights[:, terms], np.square(self._residuals[:, response])
        if self._classical:
            return weights.T @ weights * squares.sum() / self.freedom
        return (weights.T * (squares.mean() if classical else squares)) @ weights

    def f_statistic(self, response: int) -> float:
        """Wald's statistic per degree of freedom for all coefficients being zero."""
        covariance = self._covariance(slice(None), response, classical=False)
        statistic, rank = _quadratic(self.coefficients[:, response], covariance)
        return statistic / rank

    def rejects_zero(self, terms: slice, level: float) -> bool:
        """Whether `terms` are not zero for some response, by robust and classical variances alike.

        The robust test alone rejects too often, since a few rows carry the tails of a spline.
        """
        count = self.coefficients.shape[1]
        for response in range(count if len(self.coefficients[terms]) else 0):
            covariances = (self._covariance(terms, response, each) for each in (True, False))
            tests = (_quadratic(self.coefficients[terms, response], c) for c in covariances)
            if all(chdtrc(rank, statistic) < level / count for statistic, rank in tests):
                return True
        return False


def _quadratic(values: Floats, covariance: Floats) -> tuple[float, int]:
    solved, _, rank, _ = np.linalg.lstsq(covariance, values, rcond=RANK_TOLERANCE)
    return float(values @ solved), max(int(rank), 1)
