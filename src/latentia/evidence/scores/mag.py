"""The Gaussian BIC of a MAG, fitted by residual iterative conditional fitting (Drton and
Richardson 2004). It is a sum over districts: sets of nodes joined by <-> edges."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from latentia.data.moments.correlation import Moments
from latentia.evidence.scores.base import PENALTY, pair_price
from latentia.graph.edges import ARROW, TAIL, Links
from latentia.graph.paths.reachability import reach
from latentia.runtime.arrays import Floats

MAX_SWEEPS = 30
_RIDGE = 1e-9

# For each node of a district: the node, its parents and its spouses.
_District = tuple[tuple[int, tuple[int, ...], tuple[int, ...]], ...]


class MagScore:
    """Lower is better. Discrete variables count as their indicators."""

    def __init__(self, moments: Moments) -> None:
        self._moments, self._starts = moments, moments.starts.tolist()
        self._rows = moments.most_rows
        self._of_district = cache(self._fit)

    def change(self, variables: Sequence[int], before: Links, after: Links) -> float:
        """From one MAG's score to another's, where node i stands for `variables[i]`."""
        old, new = _districts(variables, before), _districts(variables, after)
        gained, lost = (sum(map(self._of_district, sorted(own))) for own in (new - old, old - new))
        return gained - lost

    def price(self, a: int, b: int) -> float:
        """The penalty for an edge between two variables."""
        parameters = len(self._columns([a])) * len(self._columns([b]))
        if (pair_rows := self._moments.pair_rows) is not None:
            return float(pair_price(PENALTY, float(pair_rows[a, b]), self._rows, 1)) * parameters
        return PENALTY * math.log(self._rows) * parameters

    def _columns(self, variables: Sequence[int]) -> list[int]:
        return [c for v in variables for c in range(self._starts[v], self._starts[v + 1])]

    def _fit(self, district: _District) -> float:
        own = self._columns([node for node, _, _ in district])
        outside = {c for _, parents, _ in district for c in self._columns(parents)} - set(own)
        columns = own + sorted(outside)
        at = {column: i for i, column in enumerate(columns)}
        families = [
            tuple([at[c] for c in self._columns(part)] for part in ([node], parents, spouses))
            for node, parents, spouses in district
        ]
        places = np.array(columns)
        covariance = self._moments.correlation[places[:, None], places]
        covariance.flat[:: len(places) + 1] += _RIDGE
        penalty = sum(
            sum(self.price(node, p) for p in parents)
            + sum(self.price(node, s) for s in spouses) / 2
            for node, parents, spouses in district
        )
        return _deviance(covariance, len(own), families, self._rows) + penalty


def _districts(variables: Sequence[int], mag: Links) -> set[_District]:
    families, paired = [], set()
    for node, row in enumerate(mag):
        parents = sorted([variables[w] for w, near, far in row if near == ARROW and far == TAIL])
        spouses = sorted([variables[w] for w, near, far in row if near == far == ARROW])
        families.append((variables[node], tuple(parents), tuple(spouses)))
        if spouses:
            paired.add(node)
    found: set[_District] = {(family,) for family in families if not family[2]}
    while paired:
        members = reach(mag, [paired.pop()], lambda _, arrival, near, far: near == far == ARROW)
        paired -= members
        found.add(tuple(sorted(families[node] for node in members)))
    return found


def _deviance(
    covariance: Floats, size: int, families: list[tuple[list[int], ...]], rows: float
) -> float:
    """Each node is regressed in turn on its parents and on its spouses' present residuals."""
    if len(families) == 1:
        pivots = np.linalg.cholesky(covariance[::-1, ::-1]).diagonal()[-size:]
        return rows * (2 * sum(map(math.log, pivots)) + size)
    identity = np.eye(len(covariance))
    residuals, noise = identity[:size].copy(), np.eye(size)
    deviance = math.inf
    for _ in range(MAX_SWEEPS):
        for node, parents, spouses in families:
            others = noise.copy()
            others[node], others[:, node] = identity[node, :size], identity[:size, node]
            precision = np.linalg.inv(others)[spouses]
            regressors = np.concatenate([identity[parents], precision @ residuals])
            shared = regressors @ covariance
            slopes = np.linalg.solve(shared @ regressors.T, shared[:, node])
            direct, hidden = slopes[: len(parents)], slopes[len(parents) :]
            residuals[node] = identity[node] - direct.T @ identity[parents]
            unexplained = covariance[node][:, node] - shared[:, node].T @ slopes
            block = slice(node[0], node[-1] + 1)
            noise[block, block] = unexplained + hidden.T @ precision[:, spouses] @ hidden
            noise[spouses, block], noise[block, spouses] = hidden, hidden.T
        misfit = np.trace(np.linalg.solve(noise, residuals @ covariance @ residuals.T))
        previous, deviance = deviance, rows * float(np.linalg.slogdet(noise)[1] + misfit)
        if previous - deviance < 0.2:
            break
    return deviance
