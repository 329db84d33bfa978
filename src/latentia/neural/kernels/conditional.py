"""A network as the kernel of a categorical or continuous node."""

from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from latentia.models.kernels.base import Columns, Family, Kernel, Mechanism
from latentia.models.kernels.variable import Values
from latentia.neural.kernels.base import FamilyCourse, NeuralKernel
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

    A discrete node gets a softmax over its states. A number gets a normal distribution whose mean
    and spread both depend on the parents, which may be discrete, numbers or arrays.
    """

    training: Training = field(default_factory=Training)

    def fit(self, family: Family, seed: int) -> Kernel:
        node, rng = family.node, np.random.default_rng(seed)
        if node.shape:
            raise InputError(f"{node.name!r} holds arrays, which Network cannot fit. Use VAE.")
        if node.discrete:
            course = FamilyCourse(family, family.values, _cross_entropy)
        else:
            course = FamilyCourse(family, node.standard(family.values), _normal_loss)
        sizes = [course.width, *(self.training.hidden or HIDDEN), len(node.states) or 2]
        kernel = CategoricalNetwork if node.discrete else GaussianNetwork
        start = new_layers(sizes, rng)
        if node.discrete:
            counts = np.bincount(family.values, minlength=len(node.states)) + 0.5
            start[-1]["bias"] = np.log(counts / counts.sum())
        return kernel(node, family.parents, *course.trained(start, self.training, rng))


@dataclass(frozen=True, eq=False, repr=False)
class _Conditional(NeuralKernel):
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
class GaussianNetwork(_Conditional, Mechanism):
    """node = mean(parents) + spread(parents) · N(0, 1)."""

    kind = "gaussian-network"

    def _moments(self, parents: Columns, rows: int) -> tuple[Floats, Floats]:
        outputs = self.by_chunks(lambda given: run_layers(self.weights, given), parents, rows)
        mean, log_spread = _mean_and_log_spread(outputs)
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
