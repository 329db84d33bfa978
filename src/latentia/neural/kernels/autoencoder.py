"""A conditional variational autoencoder as the kernel of an array-valued node.

Given its parents and a private code z ~ N(0, I), each cell of the array is logistic, with a
location and scale from the decoder (Kingma and Welling 2014; Sohn, Lee and Yan 2015). Where the
data pile up at their least or greatest value, as blank and saturated pixels do, cells are clipped
to it, and a cell at that bound is scored by the probability of the whole tail.

The rows cannot tell a code from its mirror image, so networks are free to read it differently for
each value of the parents, which would ruin a counterfactual. They are therefore given only what a
regression on the parents leaves, and start blind to the parents.
"""

from dataclasses import dataclass, field
from math import prod

import numpy as np
from numpy.random import Generator

from latentia.models.kernels.base import Columns, Family, Kernel, Mechanism
from latentia.models.kernels.variable import Values
from latentia.neural.features import Scaling, flat
from latentia.neural.kernels.base import FamilyCourse, NeuralKernel
from latentia.neural.layers import Array, Tree, log_sum_exp, new_layers, run_layers, squashed
from latentia.neural.settings import Training
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError, check_count

HIDDEN = (256,)
LOG_SCALES = (-4.0, 4.0)
LOG_CODE_SPREADS = (-6.0, 1.0)
# The share of all cells that must equal the least or greatest value for it to count as a bound.
PILE = 0.01
IMPORTANCE_DRAWS = 64
# Loud parents are learned before the code is. At a gain of 1 the code took over their work, and
# only half of the images drawn for a digit looked like that digit.
PARENT_GAIN = 6.0
# Solving for more would take longer than the training.
_MOST_REGRESSORS = 4000


@dataclass(frozen=True)
class VAE:
    """Fit an array-valued node, such as an image: `lt.fit(..., kernels={"image": VAE()})`.

    `latent` is the length of the code for all that the parents leave open.
    """

    latent: int = 16
    training: Training = field(default_factory=Training)

    def __post_init__(self) -> None:
        check_count("latent", self.latent, least=1)

    def fit(self, family: Family, seed: int) -> Kernel:
        node, rng = family.node, np.random.default_rng(seed)
        if not node.shape:
            raise InputError(f"{node.name!r} holds no arrays, which a VAE is for. Use Network.")
        cells = flat(family.values)
        if (cells == cells[0]).all():
            raise InputError(f"{node.name!r} is the same array in every row. Leave the node out.")
        scaling, bounds = Scaling.of(cells), _bounds(cells)
        targets = _observations(cells, scaling, bounds)
        course = FamilyCourse(family, targets, _negative_bound, noise=self.latent)
        given, observations, shares = course.constants
        shifts = _shifts(given, observations[:, 0], shares)
        observations[:, 0] -= given @ shifts
        hidden, size = self.training.hidden or HIDDEN, cells.shape[1]
        start = {
            "encoder": new_layers([size + course.width, *hidden, 2 * self.latent], rng),
            "decoder": new_layers([self.latent + course.width, *hidden[::-1], 2 * size], rng),
        }
        start["encoder"][0]["matrix"][size:] = start["decoder"][0]["matrix"][self.latent :] = 0
        trained = course.trained(start, self.training, rng)
        return Autoencoder(node, family.parents, *trained, scaling, bounds, shifts)


@dataclass(frozen=True, eq=False, repr=False)
class Autoencoder(NeuralKernel, Mechanism):
    """The noise of a row is its code, followed by one logistic number for each cell."""

    kind = "vae"

    scaling: tuple[Array, Array]
    bounds: tuple[float | None, float | None]
    # What each input adds to each standardised cell, before the decoder does.
    shifts: Array | None = None

    @property
    def latent(self) -> int:
        return len(self.weights["encoder"][-1]["bias"]) // 2

    def noise(self, rows: int, rng: Generator) -> Values:
        cells = rng.logistic(size=(rows, prod(self.node.shape)))
        return np.hstack([rng.standard_normal((rows, self.latent)), cells])

    def apply(self, noise: Values, parents: Columns) -> Values:
        def decoded(given: Array, noise: Array) -> Array:
            location, log_scale = _decode(self.weights, noise[:, : self.latent], given)
            return self._shift(given) + location + np.exp(log_scale) * noise[:, self.latent :]

        centre, spread = self.scaling
        cells = centre + spread * self.by_chunks(decoded, parents, len(noise), noise)
        return _clipped(cells, *self.bounds).reshape(len(noise), *self.node.shape)

    def abduct(self, values: Values, parents: Columns, rng: Generator) -> Values:
        """A code from the encoder, and the cells' noise that then gives exactly these arrays."""

        def inferred(given: Array, values: Values) -> Array:
            cells, side = self._observed(values, given)
            mean, log_spread = _encode(self.weights, cells, given)
            code = mean + np.exp(log_spread) * rng.standard_normal(mean.shape)
            location, log_scale = _decode(self.weights, code, given)
            residual = (cells - location) * np.exp(-log_scale)
            # A clipped cell only says that its noise lay somewhere in the tail.
            log_tail = -np.logaddexp(0, side * residual) - rng.exponential(size=cells.shape)
            beyond = side * (np.log(-np.expm1(log_tail)) - log_tail)
            return np.hstack([code, np.where(side == 0, residual, beyond)])

        return self.by_chunks(inferred, parents, len(values), values)

    def log_prob(self, values: Values, parents: Columns) -> Floats:
        """By importance sampling from the encoder; on average a lower bound.

        Every row uses the same draws, so that the answer repeats and much of the error cancels
        when values of the parents are compared.
        """
        half = np.random.default_rng(0).standard_normal((IMPORTANCE_DRAWS // 2, self.latent))
        draws = np.vstack([half, -half]).astype(np.float32)[:, None]

        def estimated(given: Array, values: Values) -> Array:
            cells, side = self._observed(values, given)
            mean, log_spread = _encode(self.weights, cells, given)
            codes = mean + np.exp(log_spread) * draws
            repeated = np.broadcast_to(given, (len(draws), *given.shape))
            logs = _log_cells(cells, side, *_decode(self.weights, codes, repeated))
            logs += ((draws**2 - codes**2) / 2 + log_spread).sum(axis=-1)
            units = (side == 0) @ np.log(self.scaling[1])
            return log_sum_exp(logs.T)[:, 0] - np.log(len(draws)) - units

        return self.by_chunks(estimated, parents, len(values), values, copies=len(draws))

    def _shift(self, given: Array) -> Array:
        return 0 if self.shifts is None else given @ self.shifts

    def _observed(self, values: Values, given: Array) -> tuple[Array, Array]:
        cells, (low, high) = flat(values), self.bounds
        if (_clipped(cells, low, high) != cells).any():
            span = " and ".join(
                f"{word} {bound:g}"
                for word, bound in (("at least", low), ("at most", high))
                if bound is not None
            )
            raise InputError(
                f"In the training rows every cell of {self.node.name!r} was {span}, but these run "
                f"from {cells.min():g} to {cells.max():g}. Rescale or clip them to match."
            )
        standard, side = _parts(_observations(cells, Scaling(*self.scaling), self.bounds))
        return standard - self._shift(given), side

    @property
    def caveat(self) -> str:
        return (
            f"{self.heading()} is a variational autoencoder. Its likelihood is an estimated lower "
            "bound, and probabilities inferred from it tend to be too sure."
        )

    @property
    def assumption(self) -> str:
        return (
            f"{self.node.name} keeps its autoencoder's code when its parents change. The data do "
            "not identify that code, so the counterfactual is approximate, and its detail is wrong "
            "where a parent rearranges or inverts the cells."
        )

    def __str__(self) -> str:
        return (
            f"{self.heading()} is a variational autoencoder for arrays of shape {self.node.shape}, "
            f"with a code of {self.latent} numbers. {self.history}"
        )


def _shifts(given: Array, cells: Array, shares: Array) -> Array:
    """The coefficients of a ridge regression, with one imagined row for each input."""
    from scipy.linalg import solve

    rows, width = given.shape
    if not 0 < width <= min(rows, _MOST_REGRESSORS):
        return np.zeros((width, cells.shape[1]), np.float32)
    weighted = given.T * shares
    products = weighted @ given + width * np.eye(width)
    return solve(products, weighted @ cells, assume_a="pos").astype(np.float32)


def _clipped(cells: Array, low: float | None, high: float | None) -> Array:
    return np.clip(cells, -np.inf if low is None else low, np.inf if high is None else high)


def _bounds(cells: Array) -> tuple[float | None, float | None]:
    def piled(end: float) -> float | None:
        return float(end) if (cells == end).sum() > max(PILE * cells.size, 5) else None

    return piled(cells.min()), piled(cells.max())


def _observations(cells: Array, scaling: Scaling, bounds: tuple[float | None, ...]) -> Array:
    """The standardised cells, stacked with their side: -1 or 1 at a bound, and otherwise 0."""
    low, high = (np.nan if bound is None else bound for bound in bounds)
    side = (cells == high) * 1 - (cells == low)
    return np.stack([scaling.standard(cells), side], axis=1, dtype=np.float32)


def _parts(observations: Array) -> tuple[Array, Array]:
    return observations[:, 0], observations[:, 1]


def _two_heads(layers: Tree, signal: Array, given: Array, span: tuple[float, float]) -> Array:
    xp = signal.__array_namespace__()
    outputs = run_layers(layers, xp.concatenate([signal, PARENT_GAIN * given], axis=-1))
    centre, log_width = xp.split(outputs, 2, axis=-1)
    return centre, squashed(log_width, *span)


def _encode(weights: Tree, cells: Array, given: Array) -> tuple[Array, Array]:
    return _two_heads(weights["encoder"], cells, given, LOG_CODE_SPREADS)


def _decode(weights: Tree, code: Array, given: Array) -> tuple[Array, Array]:
    return _two_heads(weights["decoder"], code, given, LOG_SCALES)


def _log_cells(cells: Array, side: Array, location: Array, log_scale: Array) -> Array:
    """The log-likelihood of each array under clipped logistic distributions."""
    xp = location.__array_namespace__()
    residual = (cells - location) * xp.exp(-log_scale)
    # The density and both tails share this one costly term.
    shared = xp.log1p(xp.exp(-abs(residual)))
    inside = abs(residual) + 2 * shared + log_scale
    tail = xp.maximum(side * residual, 0) + shared
    return -xp.where(side == 0, inside, tail).sum(axis=-1)


def _negative_bound(weights: Tree, constants: Tree, batch: Tree) -> Array:
    """Minus the evidence lower bound, for each row on average."""
    rows, noise = batch
    given, observations, shares = (part[rows] for part in constants)
    xp = given.__array_namespace__()
    cells, side = _parts(observations)
    mean, log_spread = _encode(weights, cells, given)
    spread = xp.exp(log_spread)
    fit = _log_cells(cells, side, *_decode(weights, mean + spread * noise, given))
    divergence = ((mean**2 + spread**2 - 1) / 2 - log_spread).sum(axis=-1)
    return (shares * (divergence - fit)).mean()
