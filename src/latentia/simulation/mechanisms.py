"""Random kernels for a DAG."""

from collections.abc import Mapping, Sequence
from math import pi, prod, sqrt
from string import ascii_lowercase

import numpy as np
from numpy.random import Generator

from latentia.graph.graph import Graph
from latentia.models.equations.kernel import Equation
from latentia.models.equations.parser import quoted
from latentia.models.kernels.base import Kernel
from latentia.models.kernels.cpt import TableKernel, shares
from latentia.models.kernels.linear_gaussian import GaussianKernel
from latentia.models.kernels.logistic import LogisticKernel
from latentia.models.kernels.variable import Variable, check_table_size, sizes
from latentia.models.model import Model
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError, check_choice

Weights = float | tuple[float, float] | Mapping[tuple[str, str], float]
Levels = int | tuple[int, int]

# Each has mean 0 and variance 1.
_NOISES = {
    "gaussian": "normal()",
    "uniform": f"uniform({-sqrt(3)}, {sqrt(3)})",
    "laplace": f"laplace(0, {sqrt(0.5)})",
    "exponential": "exponential() - 1",
    "gumbel": f"gumbel({-np.euler_gamma * sqrt(6) / pi}, {sqrt(6) / pi})",
    "peaked": f"{sqrt(11)} * uniform(-1, 1)**5",
}
_MIXED = ("uniform", "laplace", "exponential", "gumbel")
# None grows faster than its argument, so that long chains stay in range.
_CURVES = ("2 * tanh({})", "2 * sin({})", "1.5 * abs({})", "3 * exp(-{}**2 / 2)")
# What an edge of weight 1 adds to the log-odds of the state that a parent's state favours.
_PULL = 2.5


def edge_weights(graph: Graph, weights: Weights, rng: Generator) -> dict[tuple[str, str], float]:
    ranged = isinstance(weights, tuple | list)
    numbers = np.array(list(weights.values()) if isinstance(weights, Mapping) else weights)
    usable = numbers.dtype.kind in "iuf" and np.isfinite(numbers).all()
    if not usable or (ranged and not (numbers.shape == (2,) and 0 <= numbers[0] <= numbers[1])):
        raise InputError(
            "weights is one number, a range of sizes such as (0.3, 1), or numbers by edge, but "
            f"is {weights!r}."
        )
    pairs = [(a, b) for a, _, b in graph.edges]
    low, high = numbers if ranged else (0.3, 1.0)
    drawn = rng.uniform(low, high, len(pairs)) * rng.choice([-1, 1], len(pairs))
    chosen = dict(zip(pairs, drawn.tolist(), strict=True))
    if not isinstance(weights, Mapping):
        return chosen if ranged else dict.fromkeys(pairs, float(numbers))
    for (a, b), weight in weights.items():
        if (str(a), str(b)) not in chosen:
            raise InputError(f"weights names {a} --> {b}, which is not an edge of the graph.")
        chosen[str(a), str(b)] = float(weight)
    return chosen


def random_model(
    graph: Graph,
    weights: Mapping[tuple[str, str], float],
    kind: str,
    noise: str,
    levels: Levels,
    rng: Generator,
) -> Model:
    check_choice("kind", kind, ("linear", "nonlinear", "categorical", "mixed"))
    check_choice("noise", noise, [*_NOISES, "mixed"])
    fewest, most = levels if isinstance(levels, tuple | list) else (levels, levels)
    if not 2 <= fewest <= most <= 1000:
        raise InputError(f"levels must lie between 2 and 1,000, but is {levels!r}.")
    if kind == "mixed" and noise != "gaussian":
        raise InputError('A model of kind "mixed" has Gaussian noise. Drop `noise`.')
    kernels: dict[str, Kernel] = {}
    for node in graph.topological_order():
        parents = tuple(kernels[parent].node for parent in graph.parents(node))
        own = [weights[parent.name, node] for parent in parents]
        if kind == "categorical":
            size = 2 if node in graph.selected else int(rng.integers(fewest, most + 1))
            kernels[node] = _table(Variable(node, _labels(size)), parents, own, rng)
        elif kind == "mixed":
            discrete = node not in graph.selected and rng.random() < 0.5
            states = _labels(int(rng.integers(fewest, most + 1))) if discrete else ()
            kernels[node] = _regression(Variable(node, states), parents, own, rng)
        elif kind == "linear" and noise == "gaussian":
            kernels[node] = GaussianKernel(
                Variable(node), parents, np.array([[0.0, *own]]), np.ones(1)
            )
        else:
            kernels[node] = _equation(Variable(node), parents, own, kind, noise, rng)
    return Model([kernels[node] for node in graph.nodes], hidden=sorted(graph.hidden))


def _labels(count: int) -> tuple[str, ...]:
    return tuple(ascii_lowercase[k % 26] + str(k // 26 or "") for k in range(count))


def _equation(
    node: Variable,
    parents: tuple[Variable, ...],
    weights: Sequence[float],
    kind: str,
    noise: str,
    rng: Generator,
) -> Kernel:
    family = _MIXED[rng.integers(len(_MIXED))] if noise == "mixed" else noise
    terms = []
    for parent, weight in zip(parents, weights, strict=True):
        curve = _CURVES[rng.integers(len(_CURVES))] if kind == "nonlinear" else "{}"
        terms.append(f"{weight!r} * {curve.format(quoted(parent.name))}")
    return Equation(node, parents, " + ".join([*terms, _NOISES[family]]))


def _table(
    node: Variable, parents: tuple[Variable, ...], weights: Sequence[float], rng: Generator
) -> Kernel:
    """Each state of a parent favours one state of the node, so that every edge can be felt."""
    check_table_size(node.name, prod(sizes([*parents, node])), "Set max_parents.")
    size = len(node.states)
    logits = rng.normal(0, 0.3, size)
    for count, weight in zip(sizes(parents), weights, strict=True):
        favoured = np.eye(size)[rng.permutation(max(size, count))[:count] % size]
        logits = logits[..., None, :] + _PULL * abs(weight) * (favoured - favoured.mean(axis=0))
    return TableKernel(node, parents, shares(np.exp(logits - logits.max(axis=-1, keepdims=True))))


def _regression(
    node: Variable, parents: tuple[Variable, ...], weights: Sequence[float], rng: Generator
) -> Kernel:
    """States count as evenly spaced scores, in a random order, with a variance of 1."""

    def scores(variable: Variable) -> Floats:
        places = rng.permutation(len(variable.states))
        return (places - places.mean()) / places.std()

    constant, slopes = 0.0, []
    for parent, weight in zip(parents, weights, strict=True):
        first, *others = weight * scores(parent) if parent.discrete else (0.0, weight)
        constant += first
        slopes += [other - first for other in others]
    line = np.array([constant, *slopes])
    if node.continuous:
        return GaussianKernel(node, parents, line[None], np.ones(1))
    first, *others = scores(node)
    odds = np.outer(np.subtract(others, first), line)
    return LogisticKernel(node, parents, odds, np.zeros((odds.size, odds.size)))
