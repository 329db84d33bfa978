"""Random DAGs, with hidden causes and selection."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from latentia.graph.edges import Edge
from latentia.graph.graph import Graph
from latentia.runtime.errors import InputError, LimitError, check_count

MAX_NODES_AND_EDGES = 5_000_000


def random_dag(
    nodes: int,
    degree: float = 2.0,
    *,
    max_parents: int | None = None,
    hidden: int = 0,
    selected: int = 0,
    seed: int = 0,
) -> Graph:
    """A DAG over X1, X2, ..., whose names say nothing of the causal order.

    `degree` is the mean number of measured neighbours, as far as `nodes` and `max_parents`
    leave room. Each hidden root H1, H2, ... has two or three measured children, and each
    selection node S1, S2, ... has two or three measured parents.
    """
    check_count("hidden", hidden)
    check_count("selected", selected)
    check_count("nodes", nodes, least=2 if hidden or selected else 1)
    check_count("max_parents", max_parents or 0)
    check_count("seed", seed)
    if not degree >= 0:
        raise InputError(f"degree must be 0 or more, but is {degree!r}.")
    if nodes * (1 + min(degree, nodes) / 2) + 4 * (hidden + selected) > MAX_NODES_AND_EDGES:
        raise LimitError(
            f"A random graph has at most {MAX_NODES_AND_EDGES:,} nodes and edges. "
            "Ask for fewer nodes or a lower degree."
        )
    rng = np.random.default_rng([seed, 0])
    names = [f"X{i + 1}" for i in range(nodes)]
    order = [names[i] for i in rng.permutation(nodes)]
    edges = list(_forward_edges(order, min(degree, nodes), max_parents, rng))
    roots = [f"H{i + 1}" for i in range(hidden)]
    sinks = [f"S{i + 1}" for i in range(selected)]
    edges += [(root, "-->", node) for root in roots for node in _two_or_three(names, rng)]
    edges += [(node, "-->", sink) for sink in sinks for node in _two_or_three(names, rng)]
    return Graph(edges, nodes=names + roots + sinks, kind="dag", hidden=roots, selected=sinks)


def _forward_edges(
    order: list[str], degree: float, max_parents: int | None, rng: np.random.Generator
) -> Iterator[Edge]:
    counts = _parent_counts(len(order), round(len(order) * degree / 2), max_parents, rng)
    for child in np.flatnonzero(counts):
        for parent in rng.choice(child, counts[child], replace=False):
            yield order[parent], "-->", order[child]


def _parent_counts(
    nodes: int, edges: int, max_parents: int | None, rng: np.random.Generator
) -> NDArray[np.int64]:
    """Deal edges to nodes by their number of earlier nodes, dealing again what does not fit."""
    earlier = np.arange(nodes)
    room = earlier if max_parents is None else np.minimum(earlier, max_parents)
    counts = np.zeros(nodes, np.int64)
    while left := min(edges, room.sum()) - counts.sum():
        free = (earlier - counts) * (counts < room)
        counts = np.minimum(counts + rng.multinomial(left, free / free.sum()), room)
    return counts


def _two_or_three(names: list[str], rng: np.random.Generator) -> list[str]:
    count = min(len(names), int(rng.integers(2, 4)))
    return [names[i] for i in rng.choice(len(names), count, replace=False)]
