"""The kernel of a count: Poisson, or negative binomial where counts vary more than that allows."""

from dataclasses import dataclass, replace
from math import inf
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.special import betainc, gammaincc, gammaln, ndtr, ndtri

from latentia.models.additive.base import LARGEST_SCORE, AdditiveKernel, RankKernel, regressors_of
from latentia.models.additive.location_scale import tamed_log_mean
from latentia.models.additive.penalised import Response, regress
from latentia.models.additive.predictor import Predictor
from latentia.models.kernels import design_matrix
from latentia.models.kernels.base import Columns, Family
from latentia.models.kernels.cpt import quantile
from latentia.models.kernels.variable import Values, Variable
from latentia.runtime.arrays import Floats
from latentia.runtime.wording import figure

# Quantiles up to here are found by adding probabilities, and larger ones by bisection.
_ADDED = 48
# Twice this gain in log-likelihood is significant at 5%, for a parameter on its boundary.
_CLEAR_GAIN = 1.35


@dataclass(frozen=True, eq=False, repr=False)
class CountKernel(RankKernel):
    """The log of the mean is `mean`, and the variance is mean + dispersion * mean².

    `dispersion_error` is the standard error of the dispersion's log.
    """

    kind = "count"

    mean: Predictor
    dispersion: float = 0.0
    dispersion_error: float = 0.0

    def means(self, parents: Columns, rows: int) -> Floats:
        eta = tamed_log_mean(self.mean, self.mean.at(self.inputs(parents), rows))
        return np.exp(eta.clip(min=-40))

    def apply(self, noise: Values, parents: Columns) -> Values:
        levels = ndtr(noise.clip(max=LARGEST_SCORE - 1))
        return _quantiles(levels, self.means(parents, len(noise)), self.dispersion)

    def scores(self, values: Values, parents: Columns) -> tuple[Floats, Floats]:
        means, counts = self.means(parents, len(values)), np.rint(values).clip(0)
        below = np.where(counts > 0, _at_most((counts - 1).clip(0), means, self.dispersion), 0)
        through = _at_most(counts, means, self.dispersion)
        return ndtri(below).clip(max=LARGEST_SCORE), ndtri(through).clip(-38, LARGEST_SCORE)

    def log_prob(self, values: Values, parents: Columns) -> Floats:
        logs = count_logs(values.clip(0), self.means(parents, len(values)), self.dispersion)
        return np.where(values >= 0, logs, -inf)

    @property
    def is_whole(self) -> bool:
        return True

    def moments(self, parents: Columns, rows: int) -> tuple[Floats, Floats]:
        means = self.means(parents, rows)
        return self.node.standard(means), means * (1 + self.dispersion * means) / self.node.scale**2

    def redrawn(self, rng: Generator) -> Self:
        dispersion = self.dispersion * np.exp(self.dispersion_error * rng.standard_normal())
        return replace(self, mean=self.mean.redrawn(rng), dispersion=float(dispersion))

    def refitted(self, family: Family) -> Self:
        response = Response("count", family.values, family.row_weights(), 1.0, self.dispersion)
        mean = regress(regressors_of(family), self.mean.terms, response, self.mean, tuned=False)
        dispersion, error = fit_dispersion(family.values, np.exp(mean.fitted), response.cases)
        return replace(self, mean=mean.predictor, dispersion=dispersion, dispersion_error=error)

    def __str__(self) -> str:
        mean = f"exp({self.mean.written(self.parents)})"
        law = f"poisson({mean})"
        if self.dispersion:
            law = f"negative_binomial({mean}, dispersion {figure(self.dispersion)})"
        return design_matrix.in_lines(f"{self.node.name} = {law}")


@dataclass(frozen=True, eq=False, repr=False)
class CountLevelsKernel(AdditiveKernel):
    """A count so low that its column has states. A count that is no state goes to the nearest."""

    kind = "count-levels"

    count: CountKernel

    def state_logs(self, parents: Columns, rows: int) -> Floats:
        states = np.array(self.node.states, np.float64)
        means, dispersion = self.count.means(parents, rows), self.count.dispersion
        chances = np.zeros((len(states), rows))
        for count in np.arange(states.max()):
            chance = np.exp(count_logs(count, means, dispersion))
            chances[abs(states - count).argmin()] += chance
        top = np.exp(count_logs(states.max(), means, dispersion))
        chances[states.argmax()] += np.maximum(1 - chances.sum(axis=0), top)
        return np.asarray(np.log(chances.clip(1e-300)).T)

    def sample(self, parents: Columns, rows: int, rng: Generator) -> Values:
        return quantile(np.exp(self.state_logs(parents, rows)), rng.random(rows))

    def log_prob(self, values: Values, parents: Columns) -> Floats:
        return self.state_logs(parents, len(values))[np.arange(len(values)), values]

    def refitted(self, family: Family) -> Self:
        return replace(self, count=self.count.refitted(as_count(family)))

    def __str__(self) -> str:
        return str(self.count)


def holds_counts(node: Variable) -> bool:
    whole = all(type(state) is int and state >= 0 for state in node.states)
    return whole and len(node.states) > 2 and 0 in node.states and max(node.states) < _ADDED  # type: ignore[operator]


def as_count(family: Family) -> Family:
    """With a node whose states are counts as a number."""
    counts = np.array(family.node.states, np.float64)[family.values]
    return family._replace(node=Variable(family.node.name), values=counts)


def count_logs(counts: Floats | float, means: Floats, dispersion: float) -> Floats:
    if not dispersion:
        return np.asarray(counts * np.log(means) - means - gammaln(counts + 1))
    size = 1 / dispersion
    ways = gammaln(counts + size) - gammaln(size) - gammaln(counts + 1)
    return np.asarray(
        ways + counts * np.log(means / (size + means)) - size * np.log1p(means / size)
    )


def fit_dispersion(counts: Floats, means: Floats, cases: Floats) -> tuple[float, float]:
    """The likeliest dispersion, or 0 where Poisson's will do, and the standard error of its log."""
    excess = cases @ ((counts - means) ** 2 - counts) / (cases @ means**2)
    if excess <= 0:
        return 0.0, 0.0
    at, step = float(np.log(np.clip(excess, 1e-4, 20))), 0.05
    for _ in range(12):
        a, b, c = (
            float(cases @ count_logs(counts, means, np.exp(at + k * step))) for k in (-1, 0, 1)
        )
        slope, bend = (c - a) / (2 * step), max((2 * b - a - c) / step**2, 1e-3)
        move = float(np.clip(slope / bend, -1, 1))
        at = float(np.clip(at + move, -12, 5))
        if move**2 * bend < 0.05:
            break
    if b - cases @ count_logs(counts, means, 0.0) < _CLEAR_GAIN:
        return 0.0, 0.0
    return float(np.exp(at)), float(min(bend**-0.5, 1.0))


def _at_most(counts: Floats, means: Floats, dispersion: float) -> Floats:
    if not dispersion:
        return np.asarray(gammaincc(counts + 1, means))
    return np.asarray(betainc(1 / dispersion, counts + 1, 1 / (1 + dispersion * means)))


def _quantiles(levels: Floats, means: Floats, dispersion: float) -> Floats:
    found, small = np.zeros(len(levels)), means < _ADDED
    at = np.flatnonzero(small)
    ratio = means[at] / (1 + dispersion * means[at])
    chance = np.exp(-np.log1p(dispersion * means[at]) / dispersion if dispersion else -means[at])
    left = levels[at] - chance
    for count in range(_ADDED):
        more = np.flatnonzero(left > 0)
        if not len(at := at[more]):
            break
        ratio, found[at] = ratio[more], count + 1
        chance = chance[more] * ratio * ((1 + dispersion * count) / (count + 1))
        left = left[more] - chance
    if len(at := np.append(at, np.flatnonzero(~small))):
        found[at] = _bisected(levels[at], means[at], dispersion)
    return found


def _bisected(levels: Floats, means: Floats, dispersion: float) -> Floats:
    low, high = np.full(len(levels), -1.0), np.ceil(2 * means + _ADDED)
    while (short := _at_most(high, means, dispersion) < levels).any():
        low, high = np.where(short, high, low), np.where(short, 2 * high, high)
    for _ in range(int(np.log2((high - low).max())) + 1):
        middle = np.ceil((low + high) / 2)
        enough = _at_most(middle, means, dispersion) >= levels
        low, high = np.where(enough, low, middle), np.where(enough, middle, high)
    return high
