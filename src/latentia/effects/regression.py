"""Least squares with standard errors that allow unequal variances."""

import numpy as np
from scipy.special import chdtrc, stdtrit

from latentia.data.design import Floats
from latentia.effects.basis import whitener
from latentia.effects.result import Contrast

_LARGEST_LEVERAGE = 0.99


def critical_value(freedom: float) -> float:
    """The half-width of a 95% interval, in standard errors."""
    return float(stdtrit(max(freedom, 1), 0.975))


def contrast(label: str, estimate: float, variance: float, freedom: float) -> Contrast:
    estimate, error = float(estimate), float(np.sqrt(variance))
    margin = critical_value(freedom) * error
    return Contrast(label, estimate, (estimate - margin, estimate + margin), error)


class Regression:
    """The coefficients of centred `focus` columns for each response, given centred `controls`.

    Variances are HC2 (MacKinnon and White 1985). Where `rows` exceeds the length of the columns,
    these are a square root of a covariance matrix, and variances are the classical ones.
    """

    def __init__(self, focus: Floats, controls: Floats, responses: Floats, rows: int) -> None:
        basis = controls @ whitener(controls)
        self.focus = focus - basis @ (basis.T @ focus)
        responses = responses - basis @ (basis.T @ responses)
        root = whitener(self.focus)
        self._levers = self.focus @ (root @ root.T)
        self.coefficients = self._levers.T @ responses
        self.residuals = responses - self.focus @ self.coefficients
        self.freedom = rows - 1 - basis.shape[1] - root.shape[1]
        self._weights = None
        if rows == len(focus):
            leverage = 1 / rows + np.square(basis).sum(1) + (self._levers * self.focus).sum(1)
            self._weights = 1 / (1 - np.minimum(leverage, _LARGEST_LEVERAGE))

    def covariance(self, response: int, other: int | None = None) -> Floats:
        """The covariance of one response's coefficients, or of those with another's."""
        spread = (
            self.residuals[:, response] * self.residuals[:, response if other is None else other]
        )
        if self._weights is None:
            return self._levers.T @ self._levers * spread.sum() / self.freedom
        return (self._levers.T * (spread * self._weights)) @ self._levers

    def contrast(self, label: str, weights: Floats, response: int, extra: float = 0.0) -> Contrast:
        """A weighted sum of coefficients; `extra` is the variance that the weights add."""
        variance = weights @ self.covariance(response) @ weights + extra
        return contrast(label, weights @ self.coefficients[:, response], variance, self.freedom)

    def wald(self, terms: slice, response: int) -> tuple[float, float]:
        """The statistic per degree of freedom, and the p-value, for `terms` all being zero."""
        values, covariance = self.coefficients[terms, response], self.covariance(response)
        if not len(values):
            return 0.0, 1.0
        solved, _, rank, _ = np.linalg.lstsq(covariance[terms, terms], values, rcond=1e-10)
        statistic, rank = float(values @ solved), max(int(rank), 1)
        return statistic / rank, float(chdtrc(rank, statistic))
