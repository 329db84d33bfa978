"""The two questions that GIN and hierarchies ask: of a rank, and of independent noise.

A list of variables is a matrix whose columns are blends: weights over the measured columns.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from latentia.evidence.independence.oracle import Oracle
from latentia.graph.graph import Graph
from latentia.latent.constraints.shared_cause import SlopeGap
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError
from latentia.runtime.wording import listed

# No decision rests on how far a p-value lies below this share of alpha.
NEGLIGIBLE = 0.01


class Conditions(ABC):
    """Answers by p-values. `trace` gathers the steps of a search."""

    # Why directions cannot be told from these data, as a clause; None if they can.
    obstacle: str | None = None

    def __init__(self, names: tuple[str, ...], correlation: Floats, alpha: float) -> None:
        self.names, self.correlation, self.alpha = names, correlation, alpha
        self.trace: list[str] = []

    @abstractmethod
    def _rank_p(self, squares: Floats, a: int, b: int, rank: int) -> Floats:
        """From the squared canonical correlations (last axis) that should vanish."""

    @abstractmethod
    def gin_p(self, y: Floats, z: Floats, against: Floats | None = None) -> float:
        """Whether some blend of `y` is independent of `z`.

        `against` holds the blends of `z` in which a dependence would show best.
        """

    def combined(self, p_values: Iterable[float], count: int) -> float:
        """One p-value for `count` tests, by Bonferroni. It stops once it is negligible."""
        least = 1.0
        for p in p_values:
            least = min(least, p)
            if least * count < self.alpha * NEGLIGIBLE:
                break
        return least * count

    def slope_gap(self, views: Sequence[Floats]) -> SlopeGap | None:
        """See `shared_cause`. None where `gin_p` is exact, and leaves nothing to add."""
        return None

    def is_discrete(self, column: int) -> bool:
        """Whether the column is read only by the order of its values."""
        return False

    def columns(self, at: Iterable[int]) -> Floats:
        at = list(at)
        blends = np.zeros((len(self.names), len(at)))
        blends[at, range(len(at))] = 1.0
        return blends

    def named(self, columns: Iterable[int]) -> str:
        return listed(sorted(self.names[column] for column in columns))

    def rank_p(self, y: Floats, z: Floats, rank: int) -> float:
        """Whether the covariance of `y` with `z` has at most this rank; 1 if it must."""
        a, b = y.shape[1], z.shape[1]
        if min(a, b) <= rank:
            return 1.0
        cross = whitened(y, self.correlation).T @ self.correlation @ whitened(z, self.correlation)
        return float(self._rank_p(np.linalg.svd(cross, compute_uv=False)[rank:] ** 2, a, b, rank))

    def subset_p(self, subsets: NDArray[np.intp], among: Sequence[int], rank: int) -> Floats:
        """`rank_p` of each subset of columns (a row) against all other columns `among`."""
        precision = np.zeros_like(self.correlation)
        precision[np.ix_(among, among)] = np.linalg.inv(self.correlation[np.ix_(among, among)])
        blocks = subsets[:, :, None], subsets[:, None, :]
        root = np.linalg.cholesky(self.correlation[blocks])
        # These are 1 / (1 - ρ²), so no matrix of the other columns is needed for any subset.
        inflation = np.linalg.eigvalsh(root.mT @ precision[blocks] @ root)
        size = subsets.shape[1]
        return self._rank_p(1 - 1 / inflation[:, : size - rank], size, len(among) - size, rank)

    def _pair_p(self) -> Floats:
        return self._rank_p(np.square(self.correlation)[..., None], 1, 1, 0)

    @cached_property
    def correlated(self) -> NDArray[np.bool_]:
        """The pairs whose correlation is significant, by Bonferroni over all pairs."""
        size = len(self.names)
        return (self._pair_p() * size * (size - 1) / 2 < self.alpha) & ~np.eye(size, dtype=bool)


def whitened(blends: Floats, correlation: Floats) -> Floats:
    """Uncorrelated blends of variance 1 with the same span."""
    return np.linalg.solve(np.linalg.cholesky(blends.T @ correlation @ blends), blends.T).T


def bartlett_p(squares: Floats, a: int, b: int, rank: int, rows: int) -> Floats:
    """Bartlett's test that the last canonical correlations of a and b variables vanish."""
    statistic = -(rows - 1 - (a + b + 1) / 2) * np.log1p(-squares.clip(0, 1 - 1e-16)).sum(axis=-1)
    return chdtrc((a - rank) * (b - rank), statistic)


class ExactConditions(Conditions):
    """The answers of a linear model on a known DAG, with generic weights and non-Gaussian noise."""

    def __init__(self, oracle: Oracle, alpha: float) -> None:
        graph = oracle.graph
        if graph.kind != "dag" or graph.selected:
            raise InputError(
                "GIN and hierarchies need the oracle of a DAG without selection nodes. Draw each "
                "hidden cause as a node, and name it in `hidden`."
            )
        self._mixing = _generic_mixing(graph)[[graph.index(name) for name in oracle.names]]
        super().__init__(oracle.names, self._mixing @ self._mixing.T, alpha)

    def _rank_p(self, squares: Floats, a: int, b: int, rank: int) -> Floats:
        return np.where(squares.max(axis=-1) < 1e-13, 1.0, 0.0)

    def gin_p(self, y: Floats, z: Floats, against: Floats | None = None) -> float:
        reach_z = np.abs(z.T @ self._mixing).max(axis=0) > 1e-10
        shared = (y.T @ self._mixing)[:, reach_z]
        return float(not shared.size or np.linalg.matrix_rank(shared, tol=1e-10) < len(shared))


def _generic_mixing(graph: Graph) -> Floats:
    """Each node (row), of variance 1, as a sum of the noises."""
    rng = np.random.default_rng(0)
    mixing = np.eye(len(graph.nodes))
    for name in graph.topological_order():
        row = mixing[graph.index(name)]
        for parent in graph.parents(name):
            row += rng.uniform(1, 2) * mixing[graph.index(parent)]
        row /= np.linalg.norm(row)
    return mixing
