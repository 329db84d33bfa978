"""Shapley values of nodes, by sampling the orders in which they are switched over.

One sample is an order and a draw of every noise. It is run once for each number of nodes switched,
all in one pass through the graph, and the steps between those runs are the nodes' contributions.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.random import Generator

from latentia.models.inference.likelihood_weighting import own_stream
from latentia.models.inference.problem import Solution
from latentia.models.kernels.base import Mechanism
from latentia.models.kernels.variable import Values, Variable
from latentia.runtime.arrays import Flags, Floats
from latentia.runtime.errors import LimitError

MAX_NODES = 500
# The samples come in this many independent groups, whose spread gives the error.
GROUPS = 8
_MOST_CELLS = 20_000_000
# Noise is picked evenly from a pool this many times larger, so that its mean has little error.
_POOL = 16


def affordable(samples: int, players: int, nodes: int) -> int:
    """About this many samples, or as many as memory allows, in whole pairs for each group."""
    if nodes > MAX_NODES:
        raise LimitError(
            f"The target has {nodes:,} causes, past the limit of {MAX_NODES:,}. Explain a node "
            "further up, or use a smaller graph."
        )
    return 2 * GROUPS * max(min(samples, _MOST_CELLS // (nodes * (players + 1))) // (2 * GROUPS), 2)


class Orders:
    """`samples` orders of the `players`, each followed by its reverse, which cancels much noise."""

    def __init__(self, players: Sequence[str], samples: int, seed: int) -> None:
        self.samples, self.steps, self._seed = samples, len(players) + 1, seed
        # Keys from each node's own stream make the orders ignore how the nodes are listed.
        keys = np.array([own_stream(seed + 2, node).random(samples // 2) for node in players])
        places = keys.reshape(len(players), samples // 2).argsort(axis=0).argsort(axis=0)
        paired = np.stack([places, len(players) - 1 - places], axis=2).reshape(
            len(players), samples
        )
        self._places = dict(zip(players, paired, strict=True))

    def switched(self, node: str) -> Flags:
        """For each run, whether the node has been switched over."""
        if node not in self._places:
            return np.zeros(self.samples * self.steps, bool)
        return (self._places[node][:, None] < np.arange(self.steps)).ravel()

    def for_runs(self, by_sample: Values) -> Values:
        return by_sample.repeat(self.steps, axis=0)

    def noise(self, mechanism: Mechanism) -> Values:
        """The mechanism's own noise for each run."""
        rng = own_stream(self._seed, mechanism.node.name)
        return self.for_runs(_stratified(mechanism, self.samples, rng))

    def shares(self, outcomes: Floats) -> Solution:
        """Each player's contribution; then the outcome's mean with none switched."""
        runs = outcomes.reshape(self.samples, self.steps)
        steps, every = np.diff(runs, axis=1), np.arange(self.samples)
        parts = np.array([*(steps[every, places] for places in self._places.values()), runs[:, 0]])
        groups = parts.reshape(len(parts), GROUPS, -1).mean(axis=2)
        error = groups.std(axis=1, ddof=1) / np.sqrt(GROUPS)
        return Solution("sampling", groups.mean(axis=1), runs[:, 0].var(keepdims=True), error)


def _stratified(mechanism: Mechanism, samples: int, rng: Generator) -> Values:
    size, pool = samples // GROUPS, mechanism.noise(samples * _POOL, rng)
    if not pool.size:
        return pool[:samples]
    ranked = pool.reshape(GROUPS, size * _POOL, -1)[..., 0].argsort(axis=1)
    picks = np.arange(size) * _POOL + rng.integers(_POOL, size=(GROUPS, size))
    chosen = np.take_along_axis(ranked, rng.permuted(picks, axis=1), axis=1)
    return pool[(chosen + np.arange(GROUPS)[:, None] * size * _POOL).ravel()]


def measure(target: Variable, state: int | None) -> Callable[[Values], Floats]:
    """The target as a number: itself in standard units, its numeric state, or whether it is in
    this `state`."""
    if state is not None:
        return lambda values: (values == state) * 1.0
    if target.discrete:
        return np.array(target.states, np.float64).__getitem__
    return target.standard


def is_graded(target: Variable) -> bool:
    """Whether a node is better explained as a number than as being in one state."""
    numeric = not any(isinstance(state, str) for state in target.states)
    return target.continuous or (numeric and len(target.states) > 2)


def couplings(variables: Mapping[str, Variable]) -> dict[str, str]:
    """Ranks where states have an order, and Gumbel-max, which needs none, where they do not."""
    return {
        name: "monotone" if v.ordered or len(v.states) <= 2 else "gumbel"
        for name, v in variables.items()
        if v.discrete
    }
