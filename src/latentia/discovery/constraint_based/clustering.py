"""Thinning edges inside clusters first, after Nisimov, Gurwicz, Rohekar and Novik (2021).

The procedure is our reconstruction. Clusters only change the order of the tests: no edge goes
because of them, so with an exact test any partition gives the same graph.
"""

from collections.abc import Callable

import numpy as np

from latentia.discovery.skeleton.state import SearchState
from latentia.evidence.independence.batch import Indices
from latentia.runtime.arrays import Floats

Splitter = Callable[[Indices], list[Indices]]

LEAF_SIZE = 4
MAX_CLUSTERS = 4
# A cluster is counted for each eigenvalue of the normalised Laplacian below this.
SMALL_EIGENVALUE = 0.5


def thin_by_clusters(search: SearchState, split: Splitter) -> None:
    """Thin each cluster, then the edges between them. A pass over all edges must follow."""

    def learn(nodes: Indices, outermost: bool) -> None:
        clusters = split(nodes)
        label = np.full(search.skeleton.size, -1)
        for number, cluster in enumerate(clusters):
            label[cluster] = number
            if len(clusters) > 1:
                learn(cluster, outermost=False)
        size = 1
        while len(clusters) > 1 or not outermost:
            inside = search.skeleton.pairs[(label[search.skeleton.pairs] >= 0).all(axis=1)]
            crossing = inside[label[inside[:, 0]] != label[inside[:, 1]]]
            graph = search.neighbourhoods(pairs=inside)
            if not search.thin(size, graph, crossing if len(clusters) > 1 else inside):
                return
            size += 1

    learn(np.flatnonzero(search.active).astype(np.int32), outermost=True)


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
