"""The shape of noise, as a rising function of a standard normal number."""

from dataclasses import dataclass
from functools import cached_property
from math import log, pi, sqrt
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr, ndtri

from latentia.runtime.arrays import Floats

# Nodes and weights for an expectation over a standard normal number.
GRID = np.linspace(-6, 6, 241)
GRID_WEIGHTS = np.exp(-(GRID**2) / 2) / np.exp(-(GRID**2) / 2).sum()

_NORMAL_SLOPE = sqrt(pi / 2)
# Past the outer knots the tails are normal ones, of at least this share of the usual width.
_LEAST_TAIL = 0.2
_LEAST_SLOPE = 1e-3
_FAR = 1e9
# The outer knots are the means of this many rows, so that neither is the value of one.
_OUTER_ROWS = 3


@dataclass(frozen=True, eq=False)
class NoiseShape:
    """Noise of mean 0 and mean absolute value 1, with these `quantiles` at normal `scores`.

    It was estimated from `rows` residuals, or is normal if that is 0.
    """

    scores: Floats
    quantiles: Floats
    rows: float = 0.0

    def __post_init__(self) -> None:
        if self.scores.shape != self.quantiles.shape or not np.diff(self.quantiles).min() > 0:
            raise ValueError("the quantiles of a noise do not rise")

    @classmethod
    def of(cls, residuals: Floats, cases: Floats) -> "tuple[NoiseShape, float]":
        """The shape of these residuals, and the size by which it must be multiplied."""
        order, total = np.argsort(residuals), float(cases.sum())
        ordered, shares = residuals[order], cases[order].cumsum() / total
        # Tied values are spread halfway to their neighbours, as they were before being rounded.
        last = np.flatnonzero(np.diff(ordered) > 1e-9)
        outer = min(_OUTER_ROWS / 2 / total, 0.1)
        last = last[(shares[last] > outer * 1.01) & (shares[last] < 1 - outer * 1.01)]
        places = ndtri(np.concatenate([[outer], shares[last], [1 - outer]]))
        weights = cases[order] / total
        least = np.average(ordered, weights=(2 * outer - shares + weights).clip(0, weights))
        most = np.average(ordered, weights=(shares - 1 + 2 * outer).clip(0, weights))
        values = np.concatenate([[least], (ordered[last] + ordered[last + 1]) / 2, [most]])
        scores = np.linspace(places[0], places[-1], int(np.clip(2.2 * total**0.28, 4, 45)))
        quantiles = np.interp(scores, places, values)
        return cls._standardised(scores, quantiles, total)

    @classmethod
    def _standardised(
        cls, scores: Floats, quantiles: Floats, rows: float
    ) -> "tuple[NoiseShape, float]":
        rough = np.interp(GRID, scores, quantiles)
        unit = max(GRID_WEIGHTS @ abs(rough - GRID_WEIGHTS @ rough), 1e-12)
        rises = np.maximum(np.diff(quantiles) / unit, _LEAST_SLOPE * np.diff(scores))
        quantiles = np.append(0, rises.cumsum())
        values = np.interp(GRID, *_with_tails(scores, quantiles))
        centre = GRID_WEIGHTS @ values
        size = GRID_WEIGHTS @ abs(values - centre)
        return cls(scores, (quantiles - centre) / size, rows), float(size * unit)

    @cached_property
    def _knots(self) -> tuple[Floats, Floats]:
        return _with_tails(self.scores, self.quantiles)

    def value(self, scores: Floats) -> Floats:
        return _along(scores, *self._knots) if self.rows else _NORMAL_SLOPE * scores

    def score(self, values: Floats) -> Floats:
        return _along(values, *self._knots[::-1]) if self.rows else values / _NORMAL_SLOPE

    def log_density(self, values: Floats) -> Floats:
        scores, quantiles = self._knots
        logs = np.log(np.diff(quantiles) / np.diff(scores))
        piece = np.searchsorted(quantiles[1:-1], values)
        return np.asarray(-(self.score(values) ** 2 + log(2 * pi)) / 2 - logs[piece])

    @cached_property
    def on_grid(self) -> Floats:
        return self.value(GRID)

    @cached_property
    def variance(self) -> float:
        return float(GRID_WEIGHTS @ self.on_grid**2)

    def log_mean_exp(self, factors: Floats) -> Floats:
        """log E exp(factor * noise), for each of these factors."""
        if not self.rows or not len(factors):
            return (_NORMAL_SLOPE * factors) ** 2 / 2
        low, high = factors.min(), factors.max()
        nodes = np.geomspace(low, high, 24) if high > low else np.array([low])
        top = self.on_grid[-1]
        logs = np.log(np.exp(np.outer(nodes, self.on_grid - top)) @ GRID_WEIGHTS) + nodes * top
        return np.asarray(np.interp(factors, nodes, logs / nodes**2) * factors**2)

    def redrawn(self, rng: Generator) -> "NoiseShape":
        """By the Bayesian bootstrap. Its centre and size are the business of the predictors."""
        if not self.rows:
            return self
        shares = rng.gamma(self._cases).cumsum()
        levels = (shares[:-1] / shares[-1]).clip(0.2 / self.rows, 1 - 0.2 / self.rows)
        return self._standardised(self.scores, self.value(ndtri(levels)), self.rows)[0]

    @cached_property
    def _cases(self) -> Floats:
        return np.asarray(self.rows * np.diff(ndtr(self.scores), prepend=0, append=1))

    def describe(self) -> str:
        if not self.rows:
            return "normal"
        skew, kurtosis = (GRID_WEIGHTS @ self.on_grid**k / self.variance ** (k / 2) for k in (3, 4))
        if abs(skew) > 0.5:
            return f"skewed to the {'right' if skew > 0 else 'left'}"
        if not 2.4 < kurtosis < 4:
            return "heavy-tailed" if kurtosis > 3 else "short-tailed"
        return "nearly normal"

    @classmethod
    def normal(cls) -> Self:
        return cls(np.array([-1.0, 1.0]), np.array([-_NORMAL_SLOPE, _NORMAL_SLOPE]))


def _with_tails(scores: Floats, quantiles: Floats) -> tuple[Floats, Floats]:
    low, high = (
        min(
            max((quantiles[a] - quantiles[b]) / (scores[a] - scores[b]), _LEAST_TAIL), _NORMAL_SLOPE
        )
        for a, b in ((1, 0), (-1, -2))
    )
    return (
        np.concatenate([[scores[0] - _FAR], scores, [scores[-1] + _FAR]]),
        np.concatenate([[quantiles[0] - low * _FAR], quantiles, [quantiles[-1] + high * _FAR]]),
    )


def _along(points: Floats, xs: Floats, ys: Floats) -> Floats:
    """Linear interpolation, measured from the inner end of a tail, which keeps its digits."""
    values = np.interp(points, xs[1:], ys[1:])
    slope = (ys[1] - ys[0]) / (xs[1] - xs[0])
    return np.asarray(values + slope * np.minimum(points - xs[1], 0))
