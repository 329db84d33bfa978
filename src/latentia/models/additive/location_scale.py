"""The kernel of a number as a mean, a spread and a shape of noise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import Literal, Self

import numpy as np
from scipy.special import expit, logit

from latentia.models.additive.base import RankKernel, log_share_between, regressors_of
from latentia.models.additive.penalised import Regressors, Response, Smoothed, regress
from latentia.models.additive.predictor import Predictor
from latentia.models.additive.residuals import NoiseShape
from latentia.models.additive.terms import AdditiveTerm
from latentia.models.kernels import design_matrix
from latentia.models.kernels.base import Affine, Columns, Family
from latentia.models.kernels.variable import Values, Variable
from latentia.runtime.arrays import Floats
from latentia.runtime.wording import figure, listed, rounded_outward

# How far, in logs, an exponential goes on past the fitted rows before it levels off. A long-tailed
# parent would otherwise give its child an infinite mean.
_GROWTH = 0.7
_TINY = 1e-12
# Gauss-Hermite nodes, for the moments of a bounded number.
_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(24)


@dataclass(frozen=True)
class Domain:
    """The values that a number can take, and the scale on which its noise is added.

    A "real" number has its mean added to noise, and a "positive" one its mean multiplied by noise.
    The log-odds of a "bounded" one, between `low` and `high`, are a real number.
    """

    kind: Literal["real", "positive", "bounded"]
    low: float | None = None
    high: float | None = None
    whole: bool = False

    def response(self, node: Variable, values: Floats, cases: Floats) -> Response:
        if self.kind == "positive":
            return Response("gamma", np.maximum(values / node.centre, _TINY), cases)
        return Response("normal", self.straightened(node, values), cases)

    def straightened(self, node: Variable, values: Floats) -> Floats:
        if self.kind == "real":
            return np.asarray(node.standard(values))
        if self.kind == "positive":
            return np.asarray(np.log(np.maximum(values / node.centre, _TINY)))
        return np.asarray(logit(self._shares(values).clip(_TINY, 1 - _TINY)))

    def restored(self, node: Variable, straight: Floats) -> Floats:
        if self.kind == "real":
            return np.asarray(node.natural(straight))
        if self.kind == "positive":
            return np.asarray(node.centre * np.exp(straight.clip(max=200)))
        assert self.low is not None and self.high is not None
        return np.asarray(self.low + (self.high - self.low) * expit(straight))

    def log_slope(self, node: Variable, values: Floats) -> Floats | float:
        """That of `straightened`; -inf outside the domain."""
        if self.kind == "real":
            return float(-np.log(node.scale))
        with np.errstate(all="ignore"):
            if self.kind == "positive":
                return np.where(values > 0, -np.log(values), -inf)
            shares, width = self._shares(values), (self.high or 0) - (self.low or 0)
            return np.where(
                (shares > 0) & (shares < 1), -np.log(shares * (1 - shares) * width), -inf
            )

    def _shares(self, values: Floats) -> Floats:
        assert self.low is not None and self.high is not None
        return (values - self.low) / (self.high - self.low)

    @property
    def ends(self) -> tuple[float, float]:
        return -inf if self.low is None else self.low, inf if self.high is None else self.high


def tamed_log_mean(mean: Predictor, eta: Floats) -> Floats:
    top = mean.span[1] + _GROWTH
    return np.asarray(np.minimum(eta, top) + np.log1p(np.log1p(np.maximum(eta - top, 0))))


@dataclass(frozen=True, eq=False, repr=False)
class LocationScaleKernel(RankKernel):
    """On the scale of its domain, node = mean + exp(spread) * noise.

    For a positive node, exp(mean) is the mean itself, whatever the spread and the shape are.
    """

    kind = "location-scale"

    domain: Domain
    mean: Predictor
    spread: Predictor
    shape: NoiseShape

    def _parts(self, parents: Columns, rows: int) -> tuple[Floats, Floats]:
        inputs = self.inputs(parents)
        eta = self.mean.at(inputs, rows)
        if self.domain.kind == "positive":
            eta = tamed_log_mean(self.mean, eta)
        return eta, spreads(self.spread, inputs, rows)

    def _location_and_spread(self, parents: Columns, rows: int) -> tuple[Floats, Floats]:
        eta, spread = self._parts(parents, rows)
        return location(self.domain, self.shape, eta, spread), spread

    def apply(self, noise: Values, parents: Columns) -> Values:
        centre, spread = self._location_and_spread(parents, len(noise))
        values = self.domain.restored(self.node, centre + spread * self.shape.value(noise))
        return (np.rint(values) if self.domain.whole else values).clip(*self.domain.ends)

    def scores(self, values: Values, parents: Columns) -> tuple[Floats, Floats]:
        return self._scores(values, *self._location_and_spread(parents, len(values)))

    def _scores(self, values: Values, centre: Floats, spread: Floats) -> tuple[Floats, Floats]:
        def score(at: Floats) -> Floats:
            return self.shape.score((self.domain.straightened(self.node, at) - centre) / spread)

        if not self.domain.whole:
            return (point := score(values)), point
        low, high = self.domain.ends
        return (
            np.where(values == low, -inf, score(values - 0.5)),
            np.where(values == high, inf, score(values + 0.5)),
        )

    def log_prob(self, values: Values, parents: Columns) -> Floats:
        return self.log_density(values, *self._location_and_spread(parents, len(values)))

    def log_density(self, values: Values, centre: Floats, spread: Floats) -> Floats:
        if self.domain.whole:
            return log_share_between(*self._scores(values, centre, spread))
        noise = (self.domain.straightened(self.node, values) - centre) / spread
        slope = self.domain.log_slope(self.node, values)
        return np.asarray(self.shape.log_density(noise) - np.log(spread) + slope)

    @property
    def is_whole(self) -> bool:
        return self.domain.whole

    def moments(self, parents: Columns, rows: int) -> tuple[Floats, Floats]:
        node, (eta, spread) = self.node, self._parts(parents, rows)
        if self.domain.kind == "bounded":
            straight = eta[:, None] + spread[:, None] * self.shape.value(_NODES)
            values, weights = (
                self.domain.restored(node, straight),
                _NODE_WEIGHTS / _NODE_WEIGHTS.sum(),
            )
            mean = values @ weights
            variance = (values - mean[:, None]) ** 2 @ weights
        elif self.domain.kind == "positive":
            mean, logs = node.centre * np.exp(eta), self.shape.log_mean_exp
            variance = mean**2 * np.expm1((logs(2 * spread) - 2 * logs(spread)).clip(max=200))
        else:
            mean, variance = node.natural(eta), (node.scale * spread) ** 2 * self.shape.variance
        variance = np.broadcast_to(variance / node.scale**2, rows)
        return node.standard(mean.clip(*self.domain.ends)), variance

    @cached_property
    def is_linear(self) -> bool:
        numeric = {parent.name for parent in self.parents if parent.continuous}
        even = numeric.isdisjoint(self.spread.reads(self.parents))
        return self.domain == Domain("real") and even and self.mean.is_straight(self.parents)

    @property
    def is_affine(self) -> bool:
        return self.is_linear and not self.shape.rows

    def affine(self, parents: Columns, rows: int) -> Affine:
        def inputs(moved: Variable | None) -> Columns:
            pairs = zip(self.parents, parents, strict=True)
            return [c if p.discrete else np.full(rows, float(p is moved)) for p, c in pairs]

        intercept = self.mean.at(inputs(None), rows)
        slopes = [self.mean.at(inputs(p), rows) - intercept for p in self.parents if p.continuous]
        spread = spreads(self.spread, inputs(None), rows) * np.sqrt(self.shape.variance)
        return Affine(intercept, np.reshape(slopes, (-1, rows)).T, np.broadcast_to(spread, rows))

    def refitted(self, family: Family) -> Self:
        regressors = regressors_of(family)
        response = self.domain.response(self.node, family.values, family.row_weights())
        precision = precision_of(spreads(self.spread, regressors.inputs, regressors.rows))
        mean = regress(
            regressors,
            self.mean.terms,
            replace(response, precision=precision),
            self.mean,
            tuned=False,
        )
        residuals = Residuals(self.domain, response, mean)
        spread = residuals.spread(regressors, self.spread.terms, self.spread, tuned=False)
        shape, predictor = residuals.shape(spread, normal=not self.shape.rows)
        return replace(self, mean=mean.predictor, spread=predictor, shape=shape)

    def __str__(self) -> str:
        node, parents, kind = self.node, self.parents, self.domain.kind
        if kind == "real":
            formula = f"{self.mean.written(parents, node.scale, node.centre)} + noise"
        elif kind == "positive":
            formula = f"exp({self.mean.written(parents, shift=np.log(node.centre))}) * noise"
        else:
            low, high = self.domain.ends
            stretch = "" if (low, high) == (0, 1) else f"{low:g} + {high - low:g} * "
            formula = f"{stretch}sigmoid({self.mean.written(parents)} + noise)"
        traits = [self.shape.describe()]
        if moving := self.spread.reads(parents):
            traits.append(f"with a spread that changes with {listed(moving)}")
        elif kind == "real":
            size = np.exp(self.spread.coefficients[0]) * np.sqrt(self.shape.variance) * node.scale
            traits.append(f"with a standard deviation of {figure(size, 4)}")
        scale = "'s log" if kind == "positive" else ""
        rounding = " Values are whole." if self.domain.whole else ""
        equation = design_matrix.in_lines(f"{node.name} = {formula}")
        return f"{equation}\n    The noise{scale} is {', '.join(traits)}.{rounding}"


def spreads(spread: Predictor, inputs: Columns, rows: int) -> Floats:
    """One for each row, or one for all. None lies outside those of the fitted rows."""
    if not spread.terms:
        return np.exp(spread.coefficients)
    return np.exp(spread.at(inputs, rows).clip(*spread.span))


def location(domain: Domain, shape: NoiseShape, eta: Floats, spread: Floats) -> Floats:
    return eta - shape.log_mean_exp(spread) if domain.kind == "positive" else eta


def precision_of(spread: Floats) -> Floats | float:
    """Weights for the mean. They are limited, since an estimated spread is itself noisy."""
    if len(spread) == 1:
        return 1.0
    return np.asarray((np.median(spread) / spread).clip(0.05, 4) ** 2)


# A spread this far beyond all residuals comes from a fit that ran away, as outliers cause.
_RUNAWAY = 1e3


class Residuals:
    """What a fitted mean leaves, on the scale of the noise and as large as in new rows."""

    def __init__(self, domain: Domain, response: Response, mean: Smoothed) -> None:
        self.cases, self.is_positive = response.cases, domain.kind == "positive"
        straight = np.log(response.values) if self.is_positive else response.values
        self.values = (straight - mean.fitted) / np.sqrt(1 - mean.leverage)
        # A row that has a state to itself has no residual.
        self.cases = self.cases * np.where(mean.leverage < 0.99, 1, 1e-6)
        self.centred = self.values - np.average(self.values, weights=self.cases) * self.is_positive

    def sizes(self) -> Response:
        sizes = abs(self.centred)
        return Response("gamma", sizes + 1e-3 * sizes.mean() + 1e-9, self.cases)

    def spread(
        self,
        regressors: Regressors,
        terms: Sequence[AdditiveTerm],
        start: Predictor | None,
        *,
        tuned: bool = True,
    ) -> Smoothed:
        ungrouped, sizes, centred = regressors.ungrouped(), self.sizes(), self.centred
        low, high = np.log([sizes.values.min() / _RUNAWAY, sizes.values.max() * _RUNAWAY])

        def holds(fit: Smoothed) -> bool:
            return bool(low < fit.fitted.min() and fit.fitted.max() < high)

        fit = regress(ungrouped, terms, sizes, start, tuned=tuned)
        if self.is_positive and terms and holds(fit):
            # The centre of the log of a noise with mean 1 falls as its spread grows.
            shape, predictor = self.shape(fit, normal=False)
            spread = np.exp(fit.fitted + predictor.coefficients[0] - fit.predictor.coefficients[0])
            self.centred = self.values + shape.log_mean_exp(spread)
            self.centred -= np.average(self.centred, weights=self.cases)
            fit = regress(ungrouped, terms, self.sizes(), fit.predictor, tuned=False)
        if not holds(fit):
            self.centred, fit = centred, regress(ungrouped, (), sizes, None)
        return fit

    def _emphasis(self, spread: Smoothed) -> Floats | float:
        """A positive node takes its shape mainly from the rows with a wide spread. An outlier among
        the narrow ones would be multiplied, in an exponent, to a value that no row comes near."""
        if not self.is_positive or not spread.predictor.terms:
            return 1.0
        return np.asarray(
            np.exp(4 * np.minimum(spread.fitted - np.quantile(spread.fitted, 0.6), 0))
        )

    def shape(self, spread: Smoothed, *, normal: bool) -> tuple[NoiseShape, Predictor]:
        """The shape, and the spread in the unit of that shape."""
        standard = self.centred * np.exp(-spread.fitted)
        if normal:
            shape = NoiseShape.normal()
            size = np.sqrt(np.average(standard**2, weights=self.cases) / shape.variance) + 1e-9
        else:
            shape, size = NoiseShape.of(standard, self.cases * self._emphasis(spread))
        predictor, shift = spread.predictor, float(np.log(size))
        coefficients = predictor.coefficients.copy()
        coefficients[0] += shift
        span = predictor.span
        if predictor.terms:  # The farthest rows have the least reliable spreads.
            low, high = np.quantile(spread.fitted, [0.002, 0.998]) + shift
            span = rounded_outward(float(low) - 0.1, float(high) + 0.1)
        return shape, replace(predictor, coefficients=coefficients, span=span)
