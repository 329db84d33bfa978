"""A linear model with hidden nodes, and its Gaussian likelihood given a correlation matrix.

The parameters are the edges' weights, the covariances of pairs of noises, and the noise variances.
Each changes the covariance by u vᵀ + v uᵀ for two vectors u and v, which makes the score and the
information cheap.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_solve, lapack
from scipy.special import chdtrc

from latentia.latent.sem.fit_indices import ModelFit
from latentia.runtime.arrays import Floats
from latentia.runtime.compiled import compiled

Pair = tuple[int, int]
Positions = NDArray[np.intp]

LEAST_NOISE = 1e-6
# Directions with less information than this, relative to the parameters' own, are unidentified.
_FLAT = 1e-9
# Without pivoting, rounding can lift a flat direction well above that.
_SURELY_FIRM = 1e-4


@dataclass(frozen=True, eq=False)
class PathDiagram:
    """Node `nodes[i]` is at position i, the measured first. The noises of `covaried` covary."""

    nodes: tuple[int, ...]
    edges: tuple[Pair, ...]
    covaried: tuple[Pair, ...] = ()

    @cached_property
    def position(self) -> dict[int, int]:
        return {node: at for at, node in enumerate(self.nodes)}

    def _ends(self, pairs: Sequence[Pair]) -> tuple[Positions, Positions]:
        ends = np.array([self.position[end] for pair in pairs for end in pair], np.intp)
        return ends[::2], ends[1::2]

    @cached_property
    def ends(self) -> tuple[Positions, Positions]:
        """The positions of the edges' causes, and of their effects."""
        return self._ends(self.edges)

    @cached_property
    def covaried_ends(self) -> tuple[Positions, Positions]:
        return self._ends(self.covaried)

    @property
    def first_noise(self) -> int:
        """Where the noise variances start among the parameters."""
        return len(self.edges) + len(self.covaried)

    @cached_property
    def axes(self) -> tuple[Positions, Positions]:
        """Each parameter's u and v, as columns of `LinearModel.basis`."""
        (causes, effects), (left, right) = self.ends, self.covaried_ends
        own = np.arange(size := len(self.nodes))
        return (
            np.concatenate([effects, left, own]),
            np.concatenate([size + causes, right, 2 * size + own]),
        )


@dataclass(frozen=True, eq=False)
class LinearModel:
    """`blur` is a known variance that each measured node gains as it is recorded."""

    layout: PathDiagram
    observed: Floats
    rows: int
    parameters: Floats
    blur: Floats

    @property
    def size(self) -> int:
        """The number of measured nodes."""
        return len(self.observed)

    @property
    def noise(self) -> Floats:
        return self.parameters[self.layout.first_noise :]

    @cached_property
    def noise_covariance(self) -> Floats:
        matrix, (left, right) = np.diag(self.noise), self.layout.covaried_ends
        shared = self.parameters[len(self.layout.edges) : self.layout.first_noise]
        matrix[left, right] = matrix[right, left] = shared
        return matrix

    @cached_property
    def mixing(self) -> Floats:
        """The total effect of each noise (column) on each node (row)."""
        causes, effects = self.layout.ends
        mixing = np.eye(len(self.layout.nodes))
        # Only the few nodes that cause something need an inverse.
        sources, at = np.unique(causes, return_inverse=True)
        direct = np.zeros((len(mixing), len(sources)))
        direct[effects, at] = self.parameters[: len(causes)]
        mixing[:, sources] += direct @ np.linalg.inv(np.eye(len(sources)) - direct[sources])
        return mixing

    @cached_property
    def covariance(self) -> Floats:
        return self.mixing @ self.noise_covariance @ self.mixing.T

    @cached_property
    def implied(self) -> Floats:
        return self.covariance[: self.size, : self.size] + np.diag(self.blur)

    @cached_property
    def _root(self) -> Floats | None:
        root, failed = lapack.dpotrf(self.implied, lower=True)
        return None if failed else root

    @cached_property
    def precision(self) -> Floats:
        if self._root is None:
            return np.asarray(np.linalg.pinv(self.implied, hermitian=True), np.float64)
        half = lapack.dpotri(self._root, lower=True)[0]
        return half + half.T - np.diag(half.diagonal())

    @cached_property
    def loss(self) -> float:
        """What the fit minimises: here -2 times the log-likelihood per row, up to a constant."""
        if self._root is None:
            return np.inf
        volume = 2 * np.log(self._root.diagonal()).sum()
        return float(np.vdot(self.precision, self.observed) + volume - self.size)

    @cached_property
    def chi_square(self) -> float:
        return max(0.0, self.rows * float(self.loss - np.linalg.slogdet(self.observed)[1]))

    @cached_property
    def basis(self) -> Floats:
        return np.hstack([self.mixing, self.covariance, self.mixing / 2])

    @cached_property
    def directions(self) -> tuple[Floats, Floats]:
        """The u and the v of each parameter, as columns over all nodes."""
        return self.basis[:, self.layout.axes[0]], self.basis[:, self.layout.axes[1]]

    @cached_property
    def misfit(self) -> Floats:
        """The derivative of the loss by each entry of the implied matrix."""
        return self.precision @ (self.implied - self.observed) @ self.precision

    @cached_property
    def slope(self) -> Floats:
        basis, (u, v) = self.basis[: self.size], self.layout.axes
        return 2 * (basis[:, : len(self.mixing)].T @ self.misfit @ basis)[u, v]

    @cached_property
    def curvature(self) -> Floats:
        """The expected second derivatives of the loss."""
        basis = self.basis[: self.size, : 2 * len(self.mixing)]
        u, v = self.layout.axes
        halved = v >= basis.shape[1]
        gram = basis.T @ self.precision @ basis
        return _paired_products(gram, u, np.where(halved, u, v), np.where(halved, 0.5, 1.0))

    @cached_property
    def _pivoted(self) -> tuple[Floats, Positions, Positions, Floats]:
        """A Cholesky factor for a largest set of parameters that the data determine given the
        others; that set; the others; and the scale of all."""
        scale = np.sqrt(self.curvature.diagonal().clip(1e-12))
        scaled = self.curvature / scale / scale[:, None]
        # Mostly only the hidden nodes' scales are loose, and a plain factorisation is far quicker.
        firm = self.layout.first_noise + self.size
        root, failed = lapack.dpotrf(scaled[:firm, :firm].T, lower=True)
        if not failed and root.diagonal().min() ** 2 > _SURELY_FIRM:
            return root, np.arange(firm), np.arange(firm, len(scale)), scale
        root, order, rank, _ = lapack.dpstrf(scaled.T, tol=_FLAT, lower=True, overwrite_a=True)
        return np.asfortranarray(root[:rank, :rank]), order[:rank] - 1, order[rank:] - 1, scale

    def solve(self, right: Floats) -> Floats:
        """By a generalised inverse of the curvature, as each hidden node's scale is arbitrary."""
        root, kept, _, scale = self._pivoted
        solved, units = np.zeros(right.shape), scale[kept, None]
        solved[kept] = cho_solve((root, True), right[kept] / units, check_finite=False) / units
        return solved

    def identifies(self, gradients: Floats) -> NDArray[np.bool_]:
        """For each standardised figure (a row of gradients), whether the data determine it."""
        _, _, loose, scale = self._pivoted
        # The hidden nodes' scales are always loose, and such figures ignore them.
        if len(loose) <= len(self.mixing) - self.size:
            return np.ones(len(gradients), bool)
        flat = -self.solve(self.curvature[:, loose])
        flat[loose, range(len(loose))] = 1
        flat /= np.linalg.norm(flat * scale[:, None], axis=0)
        return np.abs(gradients @ flat).sum(axis=1) <= 1e-4 * np.abs(gradients / scale).sum(axis=1)

    @property
    def free_parameters(self) -> int:
        return len(self._pivoted[1])

    @property
    def df(self) -> int:
        return max(0, self.size * (self.size + 1) // 2 - self.free_parameters)

    @property
    def bic(self) -> float:
        return self.chi_square + self.free_parameters * float(np.log(self.rows))

    @property
    def srmr(self) -> float:
        residuals = (self.observed - self.implied)[np.tril_indices(self.size)]
        return float(np.sqrt(np.square(residuals).mean()))

    @cached_property
    def fit(self) -> ModelFit:
        pairs = self.size * (self.size - 1) / 2
        baseline = -self.rows * np.linalg.slogdet(self.observed)[1] - pairs
        return self._indices(self.chi_square, baseline, self.rows, "ML")

    def _indices(self, chi_square: float, baseline: float, rows: int, estimator: str) -> ModelFit:
        """`baseline` is the excess of the statistic over its df where nothing is correlated."""
        excess = max(0.0, chi_square - self.df) if self.df else 0.0
        return ModelFit(
            chi_square,
            self.df,
            p_value=float(chdtrc(self.df, chi_square)) if self.df else 1.0,
            cfi=float(1 - excess / max(baseline, excess, 1e-300)),
            rmsea=(excess / (max(self.df, 1) * rows)) ** 0.5,
            srmr=self.srmr,
            estimator=estimator,
        )

    def moved(self, step: Floats) -> Self:
        parameters, first = self.parameters + step, self.layout.first_noise
        parameters[first:] = parameters[first:].clip(LEAST_NOISE)
        return replace(self, parameters=parameters)


@compiled
def _paired_products(gram: Floats, u: Positions, v: Positions, scale: Floats) -> Floats:
    products = np.empty((len(u), len(u)))
    for a in range(len(u)):
        with_u, with_v, own = gram[u[a]], gram[v[a]], 2 * scale[a]
        for b in range(len(u)):
            both = with_u[u[b]] * with_v[v[b]] + with_u[v[b]] * with_v[u[b]]
            products[a, b] = own * scale[b] * both
    return products
