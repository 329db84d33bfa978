"""A network as the kernel of a categorical or continuous node."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.random import Generator

from latentia.models.kernels.base import Columns, Family, Kernel, Mechanism, check_array
from latentia.models.kernels.variable import Values
from latentia.models.learners.calibrated import Calibrated, calibrated
from latentia.neural.kernels.base import FamilyCourse, NeuralKernel
from latentia.neural.kernels.last_layer import posterior_roots, with_errors
from latentia.neural.layers import Array, Tree, log_sum_exp, new_layers, run_layers, squashed
from latentia.neural.settings import Training
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError

HIDDEN = (64, 64)
# In standard units. The lower end keeps the density of a noiseless node finite.
LOG_SPREADS = (-7.0, 3.0)
HALF_LOG_TWO_PI = 0.5 * float(np.log(2 * np.pi))


@dataclass(frozen=True)
class Network:
    """Fit a node by a network of its parents: `lt.fit(..., kernels={"Y": Network()})`.

    A discrete node gets a softmax over its states. For a number, the network finds how its level
    and spread follow the parents, and its family and noise are then chosen as for any node. The
    parents may be discrete, numbers or arrays.
    """

    training: Training = field(default_factory=Training)

    def fit(self, family: Family, seed: int) -> Kernel:
        node, rng = family.node, np.random.default_rng(seed)
        if node.shape:
            raise InputError(f"{node.name!r} holds arrays, which Network cannot fit. Use VAE.")
        if node.discrete:
            course = FamilyCourse(family, family.values, _cross_entropy)
        else:
            course = FamilyCourse(family, _symmetric(family), _normal_loss)
        sizes = [course.width, *(self.training.hidden or HIDDEN), len(node.states) or 2]
        start = new_layers(sizes, rng)
        if node.discrete:
            counts = np.bincount(family.values, minlength=len(node.states)) + 0.5
            start[-1]["bias"] = np.log(counts / counts.sum())
        trained = course.trained(start, self.training, rng)
        information = _softmax_information if node.discrete else _normal_information
        roots = posterior_roots(trained[3], course.constants[0], course.cases, information)
        if node.discrete:
            return CategoricalNetwork(node, family.parents, *trained, roots=roots)
        found = GaussianNetwork(node, family.parents, *trained).outputs(
            family.parent_values, len(family.values)
        )
        inner = calibrated(family, found, ["level", "log spread"])
        return NumberNetwork(node, family.parents, *trained, *inner, roots=roots)


def _symmetric(family: Family) -> Floats:
    """An amount as it is or on a scale like its log, whichever is less skewed, in standard units.

    The few largest values of a long tail would otherwise decide what the network learns.
    """
    forms = [values := family.values]
    if values.min() >= 0:
        forms.append(np.arcsinh(values / np.quantile(values[values > 0], 0.1)))
    standard = [(form - form.mean()) / (form.std() or 1) for form in forms]
    return np.asarray(min(standard, key=lambda form: abs(np.mean(form**3))))


@dataclass(frozen=True, eq=False, repr=False)
class _Conditional(NeuralKernel):
    """`roots` hold the posterior of the last layer."""

    roots: Array = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        width, outputs = self.weights[-1]["matrix"].shape
        if self.roots is not None:
            check_array(self, "roots", (outputs, width + 1, width + 1))

    @property
    def has_posterior(self) -> bool:
        return self.roots is not None

    def redrawn(self, rng: Generator) -> Self:
        if self.roots is None:
            return self
        return replace(self, weights=with_errors(self.weights, self.roots, rng), roots=None)

    def without_posterior(self) -> Self:
        return replace(self, roots=None)

    @property
    def caveat(self) -> str:
        return (
            f"{self.heading()} is a neural network, which guesses for values of the parents "
            "unlike those in the data."
        )


@dataclass(frozen=True, eq=False, repr=False)
class CategoricalNetwork(_Conditional):
    kind = "categorical-network"

    def _logs(self, parents: Columns, rows: int) -> Floats:
        logits = self.by_chunks(lambda given: run_layers(self.weights, given), parents, rows)
        return _log_softmax(logits).reshape(rows, len(self.node.states))

    def sample(self, parents: Columns, rows: int, rng: Generator) -> Values:
        logs = self._logs(parents, rows)
        return (logs + rng.gumbel(size=logs.shape)).argmax(axis=1)

    def log_prob(self, values: Values, parents: Columns) -> Floats:
        return self._logs(parents, len(values))[np.arange(len(values)), values]

    def __str__(self) -> str:
        return f"{self.heading()} is a neural network with a softmax output. {self.history}"


@dataclass(frozen=True, eq=False, repr=False)
class _TwoOutputs(_Conditional):
    def outputs(self, parents: Columns, rows: int) -> tuple[Floats, Floats]:
        """The mean and the log of the spread, on the scale that the network was trained on."""
        return _mean_and_log_spread(
            self.by_chunks(lambda given: run_layers(self.weights, given), parents, rows)
        )


@dataclass(frozen=True, eq=False, repr=False)
class NumberNetwork(Calibrated, _TwoOutputs):
    kind = "number-network"

    def predictions(self, parents: Columns, rows: int) -> tuple[Floats, Floats]:
        return self.outputs(parents, rows)

    def redrawn(self, rng: Generator) -> Self:
        return replace(super().redrawn(rng), inner=self.inner.redrawn(rng))

    def __str__(self) -> str:
        return (
            f"{self.heading()} follows a level and a spread from a neural network. "
            f"{self.history}\n{self.calibration()}"
        )


@dataclass(frozen=True, eq=False, repr=False)
class GaussianNetwork(_TwoOutputs, Mechanism):
    """node = mean(parents) + spread(parents) · N(0, 1), as files of 0.1.0 hold it."""

    kind = "gaussian-network"

    def _moments(self, parents: Columns, rows: int) -> tuple[Floats, Floats]:
        mean, log_spread = self.outputs(parents, rows)
        return self.node.natural(mean), self.node.scale * np.exp(log_spread)

    def noise(self, rows: int, rng: Generator) -> Values:
        return rng.standard_normal(rows)

    def apply(self, noise: Values, parents: Columns) -> Values:
        mean, spread = self._moments(parents, len(noise))
        return mean + spread * noise

    def abduct(self, values: Values, parents: Columns, rng: Generator) -> Values:
        mean, spread = self._moments(parents, len(values))
        return (values - mean) / spread

    def log_prob(self, values: Values, parents: Columns) -> Floats:
        mean, spread = self._moments(parents, len(values))
        return _log_normal(values, mean, np.log(spread))

    @property
    def assumption(self) -> str:
        return (
            f"{self.node.name} stays the same number of standard deviations from its expected "
            "value when its parents change."
        )

    def __str__(self) -> str:
        return (
            f"{self.heading()} is normal, with a mean and spread from a neural network. "
            f"{self.history}"
        )


def _log_softmax(logits: Array) -> Array:
    return logits - log_sum_exp(logits)


def _mean_and_log_spread(outputs: Array) -> tuple[Array, Array]:
    return outputs[:, 0], squashed(outputs[:, 1], *LOG_SPREADS)


def _softmax_information(logits: Array) -> Array:
    """That of Poisson counts, whose errors are independent and give the multinomial's."""
    return np.exp(_log_softmax(logits))


def _normal_information(outputs: Array) -> Array:
    log_spread = _mean_and_log_spread(outputs)[1]
    return np.column_stack([np.exp(-2 * log_spread), np.full(len(outputs), 2.0)])


def _log_normal(values: Array, mean: Array, log_spread: Array) -> Array:
    xp = mean.__array_namespace__()
    return -0.5 * ((values - mean) * xp.exp(-log_spread)) ** 2 - log_spread - HALF_LOG_TWO_PI


def _cross_entropy(weights: Tree, constants: Tree, batch: Tree) -> Array:
    given, states, shares = (part[batch[0]] for part in constants)
    logs = _log_softmax(run_layers(weights, given))
    return -(shares[:, None] * logs * (states[:, None] == np.arange(logs.shape[1]))).sum(1).mean()


def _normal_loss(weights: Tree, constants: Tree, batch: Tree) -> Array:
    given, values, shares = (part[batch[0]] for part in constants)
    return -(shares * _log_normal(values, *_mean_and_log_spread(run_layers(weights, given)))).mean()
