"""Maximum likelihood for a linear DAG with hidden nodes, from a correlation matrix.

The parameters are the edges' weights and the nodes' noise variances. Each changes the covariance
by u vᵀ + v uᵀ for two vectors u and v, which makes the score and the information cheap.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter

import numpy as np
from scipy.special import chdtrc

from latentia.latent.sem.fit_indices import ModelFit
from latentia.runtime.arrays import Floats
from latentia.runtime.progress import Task

Pair = tuple[int, int]

MAX_STEPS = 200
LEAST_NOISE = 1e-6
# Directions with less information than this, relative to the parameters' own, are unidentified.
_FLAT = 1e-9


@dataclass(frozen=True, eq=False)
class LinearModel:
    """Node `nodes[i]` is at position i. The measured come first, in the order of `observed`."""

    nodes: tuple[int, ...]
    edges: tuple[Pair, ...]
    observed: Floats
    rows: int
    parameters: Floats

    @cached_property
    def position(self) -> dict[int, int]:
        return {node: at for at, node in enumerate(self.nodes)}

    @cached_property
    def ends(self) -> tuple[list[int], list[int]]:
        """The positions of the edges' causes, and of their effects."""
        at = self.position
        return [at[a] for a, _ in self.edges], [at[b] for _, b in self.edges]

    @property
    def noise(self) -> Floats:
        return self.parameters[len(self.edges) :]

    @cached_property
    def mixing(self) -> Floats:
        """The total effect of each noise (column) on each node (row)."""
        system = np.eye(len(self.nodes))
        causes, effects = self.ends
        system[effects, causes] = -self.parameters[: len(self.edges)]
        return np.asarray(np.linalg.inv(system), np.float64)

    @cached_property
    def covariance(self) -> Floats:
        return (self.mixing * self.noise) @ self.mixing.T

    @cached_property
    def implied(self) -> Floats:
        return self.covariance[: len(self.observed), : len(self.observed)]

    @cached_property
    def precision(self) -> Floats:
        return np.asarray(np.linalg.inv(self.implied), np.float64)

    @cached_property
    def discrepancy(self) -> float:
        """Twice the log-likelihood ratio to the saturated model, per row."""
        ratio = self.precision @ self.observed
        return float(ratio.trace() - np.linalg.slogdet(ratio)[1] - len(ratio))

    @cached_property
    def directions(self) -> tuple[Floats, Floats]:
        """The u and the v of each parameter, as columns over all nodes."""
        causes, effects = self.ends
        return (
            np.hstack([self.mixing[:, effects], self.mixing]),
            np.hstack([self.covariance[:, causes], self.mixing / 2]),
        )

    def slope(self, u: Floats, v: Floats) -> Floats:
        """The derivative of the discrepancy along each pair of columns."""
        size = len(self.observed)
        misfit = self.precision @ (self.implied - self.observed) @ self.precision
        return 2 * (u[:size] * (misfit @ v[:size])).sum(axis=0)

    def curvature(self, left: Sequence[Floats], right: Sequence[Floats]) -> Floats:
        """Its expected second derivatives, between two sets of directions (u, v)."""
        size = len(self.observed)
        u, v = (side[:size].T @ self.precision for side in left)
        s, t = (side[:size] for side in right)
        return 2 * ((u @ s) * (v @ t) + (u @ t) * (v @ s))

    @cached_property
    def _spectrum(self) -> tuple[Floats, Floats, Floats]:
        curvature = self.curvature(self.directions, self.directions)
        scale = np.sqrt(curvature.diagonal().clip(1e-12))
        values, vectors = np.linalg.eigh(curvature / scale / scale[:, None])
        vectors /= scale[:, None]
        return values[values > _FLAT], vectors[:, values > _FLAT], vectors[:, values <= _FLAT]

    @cached_property
    def inverse_curvature(self) -> Floats:
        """A generalised inverse, since at least each hidden node's scale is arbitrary."""
        values, vectors, _ = self._spectrum
        return (vectors / values) @ vectors.T

    def identifies(self, gradients: Floats) -> list[bool]:
        """For each function of the parameters (a row), whether the data determine it."""
        _, steep, flat = self._spectrum
        along_flat, along_steep = (np.abs(gradients @ side).sum(axis=1) for side in (flat, steep))
        return list(along_flat <= 1e-4 * along_steep)

    @property
    def free_parameters(self) -> int:
        return len(self._spectrum[0])

    @property
    def bic(self) -> float:
        return self.rows * self.discrepancy + self.free_parameters * float(np.log(self.rows))

    @cached_property
    def fit(self) -> ModelFit:
        size = len(self.observed)
        df = max(0, size * (size + 1) // 2 - self.free_parameters)
        chi_square = max(0.0, self.rows * self.discrepancy)
        excess = max(0.0, chi_square - df) if df else 0.0
        baseline = -self.rows * np.linalg.slogdet(self.observed)[1] - size * (size - 1) / 2
        residuals = (self.observed - self.implied)[np.tril_indices(size)]
        return ModelFit(
            chi_square,
            df,
            p_value=float(chdtrc(df, chi_square)) if df else 1.0,
            cfi=float(1 - excess / max(baseline, excess, 1e-300)),
            rmsea=(excess / (max(df, 1) * self.rows)) ** 0.5,
            srmr=float(np.sqrt(np.square(residuals).mean())),
        )

    def moved(self, step: Floats) -> "LinearModel":
        parameters = self.parameters + step
        parameters[len(self.edges) :] = parameters[len(self.edges) :].clip(LEAST_NOISE)
        return LinearModel(self.nodes, self.edges, self.observed, self.rows, parameters)


def fit_linear(
    correlation: Floats,
    rows: int,
    edges: Sequence[Pair],
    markers: Mapping[int, int] | None = None,
    also: Sequence[int] = (),
) -> LinearModel:
    """Fit the DAG over the ends of `edges` and `also`. Nodes past the matrix's size are hidden.

    `markers` names, for each latent of a block, the column that loads on no other latent.
    """
    markers = markers or {}
    owner = {column: latent for latent, column in markers.items()}
    free = tuple((a, b) for a, b in edges if owner.get(b, a) == a)
    nodes = tuple(sorted({*also, *(end for edge in edges for end in edge)}))
    measured = [node for node in nodes if node < len(correlation)]
    observed = correlation[np.ix_(measured, measured)]
    model = LinearModel(nodes, free, observed, rows, _start(nodes, free, observed, markers))
    return _descend(model)


def _start(
    nodes: tuple[int, ...], edges: tuple[Pair, ...], observed: Floats, markers: Mapping[int, int]
) -> Floats:
    """Regressions in which each hidden node is the first principal component of its children."""
    at = {node: i for i, node in enumerate(nodes)}
    children = {node: [b for a, b in edges if a == node] for node in nodes}
    blends = np.eye(len(observed), len(nodes))
    for node in TopologicalSorter(children).static_order():
        if at[node] >= len(observed):
            sources = [markers[node]] if node in markers else children[node]
            parts = blends[:, [at[source] for source in sources]]
            values, vectors = np.linalg.eigh(parts.T @ observed @ parts)
            blends[:, at[node]] = parts @ vectors[:, -1] / np.sqrt(values[-1])
    # Shrinking leaves every node some noise of its own.
    blends[:, len(observed) :] *= 0.95
    joint = blends.T @ observed @ blends
    np.fill_diagonal(joint, 1.0)
    weights, noise = np.zeros(len(edges)), np.ones(len(nodes))
    for node, i in at.items():
        if incoming := [k for k, (_, b) in enumerate(edges) if b == node]:
            parents = [at[edges[k][0]] for k in incoming]
            weights[incoming] = np.linalg.solve(joint[np.ix_(parents, parents)], joint[parents, i])
            noise[i] -= weights[incoming] @ joint[parents, i]
    return np.concatenate([weights, noise])


def _descend(model: LinearModel) -> LinearModel:
    """Fisher scoring, damped as by Levenberg and Marquardt."""
    damping = 1e-3
    is_noise = np.arange(len(model.parameters)) >= len(model.edges)
    with Task("Fitting the linear model") as task:
        for _ in range(MAX_STEPS):
            slope = model.slope(*model.directions)
            free = ~(is_noise & (model.parameters <= LEAST_NOISE) & (slope > 0))
            curvature = model.curvature(model.directions, model.directions)[np.ix_(free, free)]
            ridge = np.diag(curvature.diagonal().clip(1e-9))
            step = np.zeros(len(slope))
            while True:
                step[free] = np.linalg.solve(curvature + damping * ridge, -slope[free])
                trial = model.moved(step)
                if (gain := model.discrepancy - trial.discrepancy) >= 0:
                    break
                damping *= 10
                if damping > 1e6:
                    return model
            model, damping = trial, max(damping / 10, 1e-9)
            if gain * model.rows < 1e-6:
                break
            task.advance()
    return model
