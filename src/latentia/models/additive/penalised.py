"""Penalised regression with a link, in which the data set the penalty of each term.

The mean is fitted by quasi-likelihood, so it is right whatever the noise is like. Penalties
maximise the marginal likelihood, by MacKay's (1992) updates.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri
from scipy.special import expit

from latentia.models.additive.predictor import Predictor, StateEffects
from latentia.models.additive.terms import AdditiveTerm
from latentia.models.kernels.base import Columns
from latentia.models.kernels.design_matrix import square_root
from latentia.runtime.arrays import Floats
from latentia.runtime.wording import rounded_outward

_KEPT_CELLS = 10_000_000
_BLOCK_CELLS = 1_000_000
_MOST_STEPS = 30
_MOST_UPDATES = 12
# Weak priors, as standard deviations on the scale of the link. They keep separated rows finite.
_SLOPE_PRIOR, _STATE_PRIOR = 15.0, 3.0
# A curve keeps this many degrees of freedom, so that its interval allows for a bend that the rows
# cannot show. Other terms go when they have less than _NEGLIGIBLE.
_LEAST_FREEDOM, _NEGLIGIBLE = 0.7, 0.3
_LARGEST_LOG = 40.0


@dataclass(frozen=True, eq=False)
class Response:
    """What is regressed, with the variance that its `law` implies.

    "normal" has no link; "gamma" and "count" have a log link, and "binary" a logistic one.
    `precision` weighs each row by how little noise it has, and `cases` by how often it occurs.
    """

    law: Literal["normal", "gamma", "count", "binary"]
    values: Floats
    cases: Floats
    precision: Floats | float = 1.0
    # Of counts: the variance is mean + dispersion * mean².
    dispersion: float = 0.0

    @property
    def has_scale(self) -> bool:
        return self.law in ("normal", "gamma")

    def start(self) -> Floats:
        y, mean = self.values, np.average(self.values, weights=self.cases)
        if self.law == "normal":
            return y
        if self.law == "binary":
            near = (y + np.clip(mean, 0.01, 0.99)) / 2
            return np.asarray(np.log(near / (1 - near)))
        floor = 0.3 if self.law == "count" else 0.1 * np.median(y)
        return np.asarray(np.log(y + floor))

    def slopes(self, eta: Floats) -> tuple[Floats, Floats]:
        """For one case of each row: the slope of its log-likelihood, and its information."""
        y, ones = self.values, np.ones(len(eta))
        if self.law == "normal":
            return (y - eta) * self.precision, ones * self.precision
        if self.law == "binary":
            chance = expit(eta)
            return y - chance, np.maximum(chance * (1 - chance), 1e-10)
        mean = np.exp(eta.clip(-_LARGEST_LOG, _LARGEST_LOG))
        if self.law == "gamma":
            return (y / mean - 1) * self.precision, ones * self.precision
        damping = 1 / (1 + self.dispersion * mean)
        return (y - mean) * damping, mean * damping

    def losses(self, eta: Floats) -> Floats:
        """Minus the quasi-log-likelihood of one case of each row."""
        y = self.values
        if self.law == "normal":
            return (y - eta) ** 2 / 2 * self.precision
        if self.law == "binary":
            return np.asarray(np.logaddexp(0, eta) - y * eta)
        eta = eta.clip(-_LARGEST_LOG, _LARGEST_LOG)
        if self.law == "gamma":
            return np.asarray((y * np.exp(-eta) + eta) * self.precision)
        if not self.dispersion:
            return np.asarray(np.exp(eta) - y * eta)
        size = 1 / self.dispersion
        return np.asarray((y + size) * np.log1p(np.exp(eta) / size) - y * eta)


@dataclass(eq=False)
class Regressors:
    """A family's inputs, and the matrices of the terms that have been tried on them."""

    inputs: Columns
    rows: int
    # The position of the parent whose states are absorbed, and their number.
    grouping: int | None = None
    states: int = 0
    _matrices: dict[AdditiveTerm, Floats] = field(default_factory=dict)

    def matrix(self, terms: Sequence[AdditiveTerm]) -> Floats:
        """A row for the constant and for each function."""
        for term in terms:
            if term not in self._matrices:
                self._matrices[term] = term.matrix(self.inputs)
        return np.concatenate([np.ones((1, self.rows)), *(self._matrices[t] for t in terms)])

    def ungrouped(self) -> "Regressors":
        return Regressors(self.inputs, self.rows, _matrices=self._matrices)

    def blocks(self, terms: Sequence[AdditiveTerm], width: int) -> Iterator[tuple[slice, Floats]]:
        """The matrix of a long table, a few rows at a time."""
        step = max(_BLOCK_CELLS // width, 1)
        for start in range(0, self.rows, step):
            at = slice(start, min(start + step, self.rows))
            some = Regressors([column[at] for column in self.inputs], at.stop - start)
            yield at, some.matrix(terms)


class Smoothed(NamedTuple):
    """A predictor, with its values in the rows, and those that it would have without each row.

    `scale` is the variance of a case of unit information.
    """

    predictor: Predictor
    fitted: Floats
    held_out: Floats
    leverage: Floats
    scale: float
    # The degrees of freedom of each term.
    freedoms: Floats

    def useful_terms(self) -> list[AdditiveTerm]:
        pairs = zip(self.predictor.terms, self.freedoms, strict=True)
        return [term for term, freedom in pairs if not term.shrunk or freedom > _NEGLIGIBLE]


def regress(
    regressors: Regressors,
    terms: Sequence[AdditiveTerm],
    response: Response,
    start: Predictor | None = None,
    *,
    tuned: bool = True,
    guarded: bool = False,
) -> Smoothed:
    """The fit, from `start` if there is one. Unless `tuned`, it keeps that one's penalties.

    A `guarded` fit shrinks no curve all the way to a line.
    """
    return _Regression(regressors, terms, response, start, guarded).solved(tuned, start)


class _Regression:
    """Fisher scoring. The states of the grouping parent are eliminated from the equations, which
    costs one pass over the rows however many states there are."""

    def __init__(
        self,
        regressors: Regressors,
        terms: Sequence[AdditiveTerm],
        response: Response,
        start: Predictor | None,
        guarded: bool,
    ) -> None:
        self.regressors, self.terms, self.response = regressors, tuple(terms), response
        widths = [1, *(term.width for term in terms)]
        self.owner, self.width = np.arange(len(widths)).repeat(widths), sum(widths)
        self.total = float(response.cases.sum())
        self.shrunk = np.array([False, *(term.shrunk for term in terms)])
        curves = [t.margins[0].kind != "line" and not t.margins[1:] for t in terms]
        self.least = _LEAST_FREEDOM * guarded * np.array([False, *curves])
        earlier = dict(zip(start.terms, start.penalties, strict=True)) if start else {}
        self.penalties = np.array([1.0, *(earlier.get(term, 10.0) for term in terms)])
        priors = [_STATE_PRIOR if t.margins[0].kind == "others" else _SLOPE_PRIOR for t in terms]
        self.priors = np.array([_SLOPE_PRIOR, *priors]) * (10 if response.law == "normal" else 1)
        self._rescale(1e-4 if response.has_scale else 1.0)
        self.scaled = not response.has_scale
        self.state_penalty = 1e-4 if response.has_scale else 1 / _STATE_PRIOR**2
        at = regressors.grouping
        self.codes = None if at is None else regressors.inputs[at]
        small = regressors.rows * self.width <= _KEPT_CELLS
        self._kept = [(slice(None), regressors.matrix(terms))] if small else None

    def _rescale(self, scale: float) -> None:
        self.scale = scale
        self.penalties = np.where(self.shrunk, self.penalties, scale / self.priors**2)

    def _blocks(self) -> Iterator[tuple[slice, Floats]]:
        return iter(self._kept) if self._kept else self.regressors.blocks(self.terms, self.width)

    def _by_state(self, values: Floats, at: slice = slice(None)) -> Floats:
        assert self.codes is not None
        return np.bincount(self.codes[at], values, self.regressors.states).astype(np.float64)

    def _weigh(self, weights: Floats) -> None:
        """The products of the terms; and with a grouping, their means by state."""
        self.gram = np.zeros((self.width, self.width))
        sums, roots = np.zeros((self.width, self.regressors.states)), np.sqrt(weights)
        for at, block in self._blocks():
            scaled = block * roots[at]
            self.gram += scaled @ scaled.T
            if self.codes is not None:
                sums += [self._by_state(row * roots[at], at) for row in scaled]
        if self.codes is not None:
            self.state_weights = self._by_state(weights) + self.state_penalty
            self.means = sums / self.state_weights
            self.gram -= self.means @ sums.T

    def _invert(self) -> None:
        """`whitener` W has W'W as the inverse of the penalised products."""
        ridge = self.penalties[self.owner] + 1e-11 * self.gram.diagonal()
        factor, failed = dpotrf(self.gram + np.diag(ridge), lower=True)
        while failed:
            ridge = ridge + 1e-9 * self.gram.diagonal().max() + ridge
            factor, failed = dpotrf(self.gram + np.diag(ridge), lower=True)
        self.whitener = dtrtri(factor, lower=True)[0]
        kept = 1 - ridge * np.einsum("ij,ij->j", self.whitener, self.whitener)
        self.freedoms = np.maximum(np.bincount(self.owner, kept), 1e-9)

    @property
    def _spare(self) -> float:
        states = 0 if self.codes is None else (self.state_weights > 2 * self.state_penalty).sum()
        return max(self.total - self.freedoms.sum() - states, 1.0)

    def _step(self, eta: Floats, tuned: bool, reweigh: bool) -> tuple[Floats, Floats | None]:
        """The coefficients and the states' effects that solve the equations around `eta`."""
        slope, information = self.response.slopes(eta)
        weights, working = information * self.response.cases, eta + slope / information
        if reweigh:
            self._weigh(weights)
        pulls = weights * working
        moments = sum(block @ pulls[at] for at, block in self._blocks())
        squares = float(pulls @ working)
        if self.codes is not None:
            state_pulls = self._by_state(pulls)
            moments = moments - self.means @ state_pulls
            squares -= float(state_pulls @ (state_pulls / self.state_weights))
        for update in range(_MOST_UPDATES + 1):
            self._invert()
            beta = self.whitener.T @ (self.whitener @ moments)
            if self.response.has_scale:
                left = squares - 2 * beta @ moments + beta @ self.gram @ beta
                self.scale = max(float(left) / self._spare, 1e-14 * squares / self.total, 1e-100)
            if not self.scaled:
                self._rescale(self.scale)
                self.scaled = True
                if tuned:
                    self._retune(beta)
            elif not tuned or update == _MOST_UPDATES or not self._retune(beta):
                break
        if self.codes is None:
            return beta, None
        return beta, state_pulls / self.state_weights - beta @ self.means

    def _retune(self, beta: Floats) -> bool:
        """Move the penalties. False once no move would matter."""
        sizes = np.bincount(self.owner, beta * beta) + 1e-100
        ratios = (self.scale * self.freedoms / sizes / self.penalties).clip(max=1e6)
        # A term with little freedom has it in inverse proportion to its penalty.
        ceiling = self.freedoms / np.maximum(self.least, _NEGLIGIBLE / 10)
        # A vanishing term is pushed faster than the plain update would.
        ratios = np.where((self.freedoms < 1) & (ratios > 1), ratios**3, ratios)
        ratios = np.where(self.shrunk, np.minimum(ratios, ceiling).clip(1e-3, 1e3), 1.0)
        if (abs(np.log(ratios)) * np.minimum(self.freedoms, 1)).max() < 0.1:
            return False
        self.penalties = np.where(self.shrunk, (self.penalties * ratios).clip(1e-9), self.penalties)
        return True

    def _values(self, beta: Floats, effects: Floats | None) -> Floats:
        eta = np.concatenate([beta @ block for _, block in self._blocks()])
        return eta if effects is None else eta + effects[self.codes]

    def solved(self, tuned: bool, start: Predictor | None) -> Smoothed:
        response, regressors = self.response, self.regressors
        warm = start is not None and response.law != "normal"
        eta = start.at(regressors.inputs, regressors.rows) if start and warm else response.start()
        if response.law == "gamma" and not warm:
            # Least squares on the logs comes near at no risk.
            self.response = Response("normal", eta, response.cases, response.precision)
            eta = self._values(*self._step(eta, tuned, True))
            eta += np.log(np.average(response.values * np.exp(-eta), weights=response.cases))
            self.response = response
        weighed = response.law == "gamma" and not warm
        for step in range(_MOST_STEPS):
            beta, effects = self._step(eta, tuned and step < _MOST_STEPS // 2, not weighed)
            weighed, ahead = response.has_scale, self._values(beta, effects)
            move = ahead - eta
            distance = (response.slopes(eta)[1] * response.cases) @ move**2 / self.scale
            # Less than this is a third of one standard error.
            if response.law == "normal" or distance < 0.1:
                break
            eta = self._towards(eta, move) if step or warm or weighed else ahead
        else:
            ahead = self._values(beta, effects)
        return self._summary(beta, effects, ahead)

    def _towards(self, eta: Floats, move: Floats) -> Floats:
        """A step that does not overshoot, as a full one can where an exponential is fitted."""
        cases = self.response.cases
        # A larger penalty may rightly cost some fit.
        limit = cases @ self.response.losses(eta) + self.scale * self.freedoms.sum()
        for _ in range(12):
            if cases @ self.response.losses(eta + move) <= limit:
                break
            move = move / 2
        return eta + move

    def _summary(self, beta: Floats, effects: Floats | None, eta: Floats) -> Smoothed:
        response = self.response
        slope, information = response.slopes(eta)
        variances, meat = np.empty(len(eta)), np.zeros((self.width, self.width))
        for at, block in self._blocks():
            own: Floats | float = 0.0
            if self.codes is not None:
                block, own = (
                    block - self.means[:, self.codes[at]],
                    1 / self.state_weights[self.codes[at]],
                )
            whitened = self.whitener @ block
            variances[at] = np.einsum("ij,ij->j", whitened, whitened) + own
            if response.law != "binary":
                left = 1 - np.minimum(variances[at] * information[at], 0.999)
                # The residuals give the variance, unless a row is so alone that its own is noise.
                trust = np.exp(-20 * (1 - left - own * information[at]).clip(0))
                noise = trust * slope[at] ** 2 / left + (1 - trust) * self.scale * information[at]
                whitened *= np.sqrt(noise * response.cases[at])
                meat += whitened @ whitened.T
        leverage = np.minimum(variances * information, 0.999)
        if response.law == "binary":
            root = self.whitener.T
        else:
            prior = (self.whitener * self.penalties[self.owner]) @ self.whitener.T
            root = self.whitener.T @ square_root(meat + self.scale * prior)
        by_state = None
        if effects is not None:
            beta, root, by_state = self._with_states(beta, root, effects)
        predictor = Predictor(
            self.terms,
            beta,
            tuple(self.penalties[1:].tolist()),
            rounded_outward(float(eta.min()), float(eta.max()) + 1e-6),
            root,
            self._spare if response.has_scale else None,
            by_state,
        )
        held_out = eta - slope / information * leverage / (1 - leverage)
        return Smoothed(predictor, eta, held_out, leverage, self.scale, self.freedoms[1:])

    def _with_states(
        self, beta: Floats, root: Floats, effects: Floats
    ) -> tuple[Floats, Floats, StateEffects]:
        """Effects whose errors may be drawn apart from the terms'.

        The constant takes the error that all states share. What is left of their link to the terms
        joins their own errors, since keeping it would store the mean row of each state.
        """
        shares = self.state_weights / self.state_weights.sum()
        centre = self.means @ shares
        apart = root.T @ (self.means - centre[:, None])
        errors = np.sqrt(self.scale / self.state_weights + (apart**2).sum(axis=0))
        root = root.copy()
        root[0] -= centre @ root
        assert self.regressors.grouping is not None
        return beta, root, StateEffects(self.regressors.grouping, effects, errors)
