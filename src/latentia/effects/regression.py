"""Least squares with standard errors that allow unequal variances."""

import numpy as np
from scipy.special import chdtrc, stdtrit

from latentia.effects.basis import whitener
from latentia.effects.result import Contrast
from latentia.runtime.arrays import Floats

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
        partner = self.residuals[:, response if other is None else other]
        return self._sandwich(self._levers, self.residuals[:, response] * partner)

    def _sandwich(self, levers: Floats, spread: Floats) -> Floats:
        if self._weights is None:
            return levers.T @ levers * spread.sum() / self.freedom
        return (levers.T * (spread * self._weights)) @ levers

    def contrast(self, label: str, weights: Floats, response: int, extra: float = 0.0) -> Contrast:
        """A weighted sum of coefficients; `extra` is the variance that the weights add."""
        estimate = float(weights @ self.coefficients[:, response])
        variance = float(weights @ self.covariance(response) @ weights) + extra
        return contrast(label, estimate, variance, self.freedom)

    def f_statistic(self, response: int) -> float:
        """Wald's statistic per degree of freedom for all coefficients being zero."""
        statistic, rank = _quadratic(self.coefficients[:, response], self.covariance(response))
        return statistic / rank

    def matters(self, terms: slice, level: float) -> bool:
        """Whether `terms` are not zero for some response, by robust and classical variances alike.

        The robust test alone rejects too often, since a few rows carry the tails of a spline.
        """
        levers, count = self._levers[:, terms], self.coefficients.shape[1]
        for response in range(count if levers.shape[1] else 0):
            squares = np.square(self.residuals[:, response])
            classical = levers.T @ levers * squares.sum() / self.freedom
            values = self.coefficients[terms, response]
            tests = (_quadratic(values, c) for c in (classical, self._sandwich(levers, squares)))
            if all(chdtrc(rank, statistic) < level / count for statistic, rank in tests):
                return True
        return False


def _quadratic(values: Floats, covariance: Floats) -> tuple[float, int]:
    solved, _, rank, _ = np.linalg.lstsq(covariance, values, rcond=1e-10)
    return float(values @ solved), max(int(rank), 1)
