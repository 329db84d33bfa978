"""Thinning edges inside clusters first, after Nisimov, Gurwicz, Rohekar and Novik (2021).

The procedure is our reconstruction. Each pair is offered only its few likeliest separators, from
its smallest cluster outwards, so that the full search which follows finds few neighbours left.
No edge goes without a test, so with an exact one any partition and ranking give the same graph.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from scipy.special import comb

from latentia.discovery.skeleton.conditioning_sets import Neighbourhoods
from latentia.discovery.skeleton.state import SearchState
from latentia.evidence.independence.batch import Batch, Indices
from latentia.runtime.arrays import Floats

LEAF_SIZE = 4
MAX_CLUSTERS = 4
# A cluster is counted for each eigenvalue of the normalised Laplacian below this.
SMALL_EIGENVALUE = 0.5
# The sets that a pair is offered in turn, of each size up to the largest. More saved no tests.
OFFERS = (1, 1, 2)
MAX_OFFERED_SIZE = 3
# A pair with more candidate sets is left to the full search, as ranking counts towards no budget.
MAX_RANKED = 2_000


def thin_by_clusters(search: SearchState, seed: int) -> None:
    """Thin each cluster, then the clusters that hold it. A pass over all edges must follow."""
    if search.skeleton.order < 0:
        search.thin_marginally()
    strength = _strengths(search)
    # Sorted by the data, so that the order of the columns does not steer the clustering.
    nodes = np.argsort(strength.sum(axis=0)).astype(np.int32)
    depth = _depths(strength, nodes[search.active[nodes]], seed)
    limits = MAX_OFFERED_SIZE, search.max_order, search.scheduler.test.max_order
    # A few sets that cannot be tested say nothing of the others.
    caveats = set(search.untested), search.out_of_rows
    for size in range(search.skeleton.order + 1, min(n for n in limits if n is not None) + 1):
        tried: set[tuple[int, ...]] = set()
        for level in range(depth.max(), -1, -1):
            for count in OFFERS:
                inside = search.skeleton.pairs[depth[tuple(search.skeleton.pairs.T)] >= level]
                graph = search.neighbourhoods(pairs=inside)
                few = comb(np.diff(graph.starts)[inside] - 1, size).sum(axis=1) <= MAX_RANKED
                offers = _Likeliest(**vars(graph), strength=strength, count=count, tried=tried)
                if not search.thin(size, offers, inside[few]):
                    break
    search.untested, search.out_of_rows = caveats
    search.clustered = True


def _strengths(search: SearchState) -> Floats:
    """About each edge's z-score, from its marginal test, which the scheduler remembers.

    Unlike a correlation, it sees whatever the test sees, and it needs no table.
    """
    pairs = search.skeleton.pairs
    p_values = np.nan_to_num(search.scheduler.p_values(Batch.marginal(pairs)), nan=1.0)
    strength = np.zeros((search.skeleton.size,) * 2)
    strength[tuple(pairs.T)] = np.sqrt(-2 * np.log(np.maximum(p_values, np.finfo(float).tiny)))
    return strength + strength.T


def _depths(similarity: Floats, nodes: Indices, seed: int) -> Indices:
    """For each pair, the number of nested clusters that hold both."""
    depth, waiting = np.zeros(similarity.shape, np.int32), [nodes]
    while waiting:
        if len(clusters := normalised_cut(similarity, waiting.pop(), seed)) > 1:
            waiting += clusters
            for cluster in clusters:
                depth[np.ix_(cluster, cluster)] += 1
    return depth


@dataclass(frozen=True, kw_only=True)
class _Likeliest(Neighbourhoods):
    """Lists for each pair only the `count` likeliest of the sets not yet `tried`.

    A dependence that passes through a column is no stronger than that column's weaker tie to the
    pair. So a set is ranked by the sum of those ties, which must reach the pair's own strength.
    """

    strength: Floats
    count: int
    tried: set[tuple[int, ...]]

    def subsets(
        self, pairs: Indices, size: int, batch_size: int, largest_only: bool = False
    ) -> Iterator[Batch]:
        # Very strong ties all have the p-value 0. Then the better connected set goes first.
        total = self.strength.sum(axis=0)
        for batch in super().subsets(pairs, size, batch_size):
            question = np.repeat(np.arange(len(batch.pairs)), np.diff(batch.starts))
            ends = batch.pairs[question]
            ties = self.strength[ends[:, :, None], batch.sets[:, None]].min(axis=1)
            carried = ties.sum(axis=1)
            able = np.flatnonzero(ties.all(axis=1) & (carried >= self.strength[tuple(ends.T)]))
            connected = total[batch.sets[able]].sum(axis=1)
            ranked = able[np.lexsort((-connected, -carried[able], question[able]))]
            keys = np.column_stack([ends, np.sort(batch.sets, axis=1)])
            chosen = np.zeros(len(keys), bool)
            for rows in np.split(ranked, np.flatnonzero(np.diff(question[ranked])) + 1):
                fresh = (row for row in rows if tuple(keys[row].tolist()) not in self.tried)
                chosen[list(islice(fresh, self.count))] = True
            self.tried.update(map(tuple, keys[chosen].tolist()))
            yield replace(batch.where(chosen), first=batch.first)


def normalised_cut(similarity: Floats, nodes: Indices, seed: int = 0) -> list[Indices]:
    """The spectral relaxation of the normalised min-cut (Shi and Malik 2000)."""
    if len(nodes) <= LEAF_SIZE:
        return [nodes]
    weights = similarity[np.ix_(nodes, nodes)] + 1e-9
    np.fill_diagonal(weights, 0)
    scale = 1 / np.sqrt(weights.sum(axis=1))
    values, vectors = np.linalg.eigh(np.eye(len(nodes)) - weights * np.outer(scale, scale))
    count = min(int((values < SMALL_EIGENVALUE).sum()), MAX_CLUSTERS)
    if count <= 1:
        return [nodes]
    import warnings

    from scipy.cluster.vq import kmeans2

    with warnings.catch_warnings(action="ignore"):  # An empty cluster is simply dropped.
        _, labels = kmeans2(vectors[:, 1:count] * scale[:, None], count, minit="++", seed=seed)
    return [nodes[labels == label] for label in np.unique(labels)]
