"""Linear processes over time: their graphs, their weights and their rows."""

from collections.abc import Mapping

import numpy as np
from numpy.random import Generator

from latentia.graph.graph import Graph
from latentia.graph.lags import lagged, longest_lag, newest_edges, series_of, split, unrolled
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError, LimitError

EdgeWeights = Mapping[tuple[str, str], float]

# The range of a random series' weight on its own last step.
OWN_WEIGHT = (0.3, 0.8)
# Drawn weights are damped until a shock shrinks by at least this factor a step.
MAX_PERSISTENCE = 0.95
# By then such a process has kept under a hundredth of its start.
BURN_IN = 100
MAX_STATE = 2_000


def random_process(dag: Graph, lags: int, rng: Generator) -> Graph:
    """Each edge gets a lag, and each series its own last step. Half of the lagged edges between
    measured series are turned round, which makes for feedback."""
    edges = [(lagged(name, 1), "-->", name) for name in dag.nodes]
    for a, _, b in dag.edges:
        lag = int(rng.integers(lags + 1))
        turned = lag and a not in dag.hidden and rng.random() < 0.5
        edges.append((lagged(b, lag), "-->", a) if turned else (lagged(a, lag), "-->", b))
    return dag.replace(edges=edges)


def one_step(process: Graph) -> Graph:
    """The edges into the present. Every node of a hidden series is hidden."""
    unrolled(process, 0).require_legal()
    series, hidden = series_of(process.nodes), series_of(process.hidden)
    step = Graph(newest_edges(process), nodes=series)
    return step.replace(hidden=[node for node in step.nodes if split(node)[0] in hidden])


class Dynamics:
    """The present as `impact @ noise + carry @ past`, where the past is stacked newest first."""

    def __init__(self, step: Graph, weights: EdgeWeights) -> None:
        self.series, self.lags = series_of(step.nodes), max(longest_lag(step.nodes), 1)
        size = len(self.series)
        if size * self.lags > MAX_STATE:
            raise LimitError(f"Series times lags may be at most {MAX_STATE:,}. Ask for fewer.")
        direct = np.zeros((size, self.lags + 1, size))
        for (a, b), weight in weights.items():
            direct[self.series.index(b), split(a)[1], self.series.index(split(a)[0])] = weight
        self.impact = np.linalg.inv(np.eye(size) - direct[:, 0])
        self.carry = self.impact @ direct[:, 1:].reshape(size, -1)

    @property
    def persistence(self) -> float:
        """The factor by which the slowest shock changes in a step."""
        size, state = self.carry.shape
        companion = np.vstack([self.carry, np.eye(state - size, state)])
        return float(np.abs(np.linalg.eigvals(companion)).max())

    def run(self, noise: Floats) -> Floats:
        """`noise` and the result are by step, group and series."""
        values = noise @ self.impact.T
        past = np.zeros((noise.shape[1], self.carry.shape[1]))
        for now in values:
            now += past @ self.carry.T
            past = np.hstack([now, past[:, : -now.shape[1]]])
        return values

    def response(self, cause: str, outcome: str) -> float:
        """What one more unit of `cause`, at its step alone, does to `outcome` at its own."""
        (source, start), (target, end) = split(cause), split(outcome)
        if start < end:
            return 0.0
        shock = np.zeros((start - end + 1, 1, len(self.series)))
        shock[0, 0, self.series.index(source)] = 1
        return float(self.run(shock)[-1, 0, self.series.index(target)])


def stable_weights(
    step: Graph, weights: EdgeWeights, drawn: bool, rng: Generator
) -> dict[tuple[str, str], float]:
    """Weights that were `drawn` are made to settle. The user's own may at most drift."""
    if drawn:
        own = {(a, b): rng.uniform(*OWN_WEIGHT) for a, b in weights if a == lagged(b, 1)}
        weights = {**weights, **own}
    persistence = Dynamics(step, weights).persistence
    if drawn and persistence > MAX_PERSISTENCE:
        damping = MAX_PERSISTENCE / persistence
        return {(a, b): weight * damping ** split(a)[1] for (a, b), weight in weights.items()}
    if persistence > 1 + 1e-6:
        raise InputError(
            f"With these weights the series explode: a shock grows {persistence:.3g} times in each "
            "step. Make the weights of the lagged edges smaller."
        )
    return dict(weights)
