"""The understudy's network and its loss (Rabaey, De Boom and Demeester 2022).

A question is a row of integers: a state for each discrete node, then a row of `numbers` for each
continuous node, then a row of its `features` for each array-valued node. UNKNOWN marks what is
not observed. The network has one input and one output, a unit, for each state.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from latentia.neural.layers import Array, Tree, new_layers, run_layers

Codes = NDArray[np.int32]
UNKNOWN = -1
# Numbers that an array is reduced to before it meets the other evidence.
PROJECTION = 16
# The standard deviation of the noise on those numbers during training.
BLUR = 0.3
# Within this bound exp cannot overflow, so a softmax over ragged blocks is one matrix product.
MAX_LOGIT = 30.0


class Wiring(NamedTuple):
    """The node and state of each unit, the units-by-nodes membership, and the standardised
    values of the nodes that are evidence only."""

    node: Array
    state: Array
    membership: Array
    numbers: Array
    features: Sequence[Array]

    @classmethod
    def of(cls, sizes: Sequence[int], numbers: Array, features: Sequence[Array]) -> "Wiring":
        node = np.repeat(np.arange(len(sizes)), sizes)
        state = np.concatenate([np.arange(size) for size in sizes])
        return cls(node, state, np.eye(len(sizes))[node], numbers, list(features))


class Marked(NamedTuple):
    """Questions with their true states, and the share of the loss that each state carries."""

    questions: Array
    answers: Array
    shares: Array


class Paired(NamedTuple):
    """Pairs of questions, and the weight on each node's answers being the same in both."""

    first: Array
    second: Array
    weights: Array


class Blur(NamedTuple):
    """Noise for the arrays' projections, and the price of a nat spent on their weights."""

    noise: Array
    price: Array


Batch = tuple[Marked, Paired | None, Blur | None]


def new_network(
    wiring: Wiring, base_rates: Array, hidden: Sequence[int], rng: np.random.Generator
) -> Tree:
    """Random weights whose answers start near the base rate of each state."""
    widths = [features.shape[1] for features in wiring.features]
    units = len(wiring.node)
    inputs = units + 2 * wiring.numbers.shape[1] + len(widths) * (PROJECTION + 1)
    layers = new_layers([inputs, *hidden, units], rng)
    layers[-1]["bias"] = np.log(base_rates)
    projections = [new_layers([width, PROJECTION], rng)[0]["matrix"] for width in widths]
    return {"layers": layers, "shortcut": np.zeros((inputs, units)), "projections": projections}


def log_answers(weights: Tree, wiring: Wiring, questions: Array, noise: Array = None) -> Array:
    """The log-probability of every unit, for each question."""
    xp = questions.__array_namespace__()
    inputs = [one_hot(wiring, questions)]
    rows, count = questions[:, wiring.membership.shape[1] :], wiring.numbers.shape[1]
    present = (rows != UNKNOWN).astype(inputs[0].dtype)
    inputs += [present, present[:, :count] * wiring.numbers[rows[:, :count], xp.arange(count)]]
    for i, matrix in enumerate(weights["projections"]):
        projected = wiring.features[i][rows[:, count + i]] @ matrix
        blurred = projected if noise is None else projected + noise[:, i]
        inputs.append(present[:, count + i, None] * blurred)
    signal = xp.concatenate(inputs, axis=1)
    logits = run_layers(weights["layers"], signal) + signal @ weights["shortcut"]
    logits = xp.clip(logits, -MAX_LOGIT, MAX_LOGIT)
    return logits - xp.log(xp.exp(logits) @ wiring.membership) @ wiring.membership.T


def loss(weights: Tree, wiring: Wiring, batch: Batch) -> Array:
    """Cross-entropy on the marked questions, plus the squared gaps within the pairs."""
    marked, paired, blur = batch
    xp = marked.questions.__array_namespace__()
    asked = [marked.questions, *(paired[:2] if paired else ())]
    logs = log_answers(weights, wiring, xp.concatenate(asked), blur.noise if blur else None)
    rows = len(marked.questions)
    scores = (logs[:rows] * one_hot(wiring, marked.answers)) @ wiring.membership
    total = -xp.sum(scores * marked.shares)
    if paired:
        first, second = xp.split(xp.exp(logs[rows:]), 2)
        gaps = (first - second) ** 2 @ wiring.membership / wiring.membership.sum(axis=0)
        total += xp.sum(gaps * paired.weights)
    if blur:
        total += blur.price * sum(map(_information, weights["projections"]))
    return total


def _information(matrix: Array) -> Array:
    """The nats that describe a projection, to within the noise on its outputs.

    This is the KL term of a variational linear layer whose prior variance is fitted for each
    output (automatic relevance determination). An output that only memorises rows gains less
    than it costs and is switched off; without it, a wide embedding overfits before the table is
    learned.
    """
    xp = matrix.__array_namespace__()
    return len(matrix) / 2 * xp.log1p((matrix**2).sum(axis=0) / BLUR**2).sum()


def one_hot(wiring: Wiring, states: Array) -> Array:
    return (states[:, wiring.node] == wiring.state).astype(wiring.membership.dtype)
