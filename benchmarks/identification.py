"""The ID algorithm against exact queries, and against y0."""

from collections.abc import Iterator
from itertools import combinations
from math import prod

import numpy as np

import latentia as lt
from benchmarks.harness import print_table, run_studies
from latentia.effects.estimators.by_design.formula import Evaluation
from latentia.graph.identification.complete import Hedge, identify

MODELS = range(1000)


def random_graph(seed: int) -> lt.Graph:
    """Four to seven measured nodes, with a hidden parent for some pairs."""
    rng = np.random.default_rng(seed)
    names = [f"V{at}" for at in range(rng.integers(4, 8))]
    pairs = list(combinations(names, 2))
    edges = [(a, "-->", b) for a, b in pairs if rng.random() < 0.45]
    hidden = {f"U{at}": pairs[at] for at in rng.permutation(len(pairs))[: rng.integers(1, 6)]}
    edges += [(name, "-->", end) for name, pair in hidden.items() for end in pair]
    return lt.Graph(edges, nodes=[*names, *hidden], hidden=hidden)


def questions(graph: lt.Graph) -> Iterator[tuple[str, str]]:
    return ((x, y) for x, y in combinations(graph.measured, 2) if y in graph.descendants(x))


def errors(seed: int) -> Iterator[float | None]:
    """For each question, how far the formula is from the truth; None if there is no formula."""
    graph, rng = random_graph(seed), np.random.default_rng(seed)
    tables = {}
    for at, node in enumerate(graph.nodes):
        family = {node, *graph.parents(node)}
        table = rng.uniform(0.05, 1, [2 if name in family else 1 for name in graph.nodes])
        tables[node] = table / table.sum(at, keepdims=True)
    axes = range(len(graph.nodes))
    joint = prod(tables.values()).sum(tuple(axes[len(graph.measured) :]))
    for x, y in questions(graph):
        if isinstance(found := identify(graph, x, y), Hedge):
            yield None
            continue
        forced = prod(table for node, table in tables.items() if node != x)
        truth = forced.sum(tuple(at for at in axes if graph.nodes[at] not in (x, y)))
        value = Evaluation(graph.measured, joint).value(found).squeeze()
        yield float(np.abs(value - truth).max())


def exact() -> None:
    every = [error for seed in MODELS for error in errors(seed)]
    found = [error for error in every if error is not None]
    header = ["Models", "Questions", "With a formula", "Largest error"]
    print_table("ID", header, [(len(MODELS), len(every), len(found), f"{max(found):.1e}")])


def peer() -> None:
    from y0.algorithm.identify import identify_outcomes
    from y0.dsl import Variable
    from y0.graph import NxMixedGraph

    agree = []
    for graph in map(random_graph, MODELS):
        theirs = NxMixedGraph.from_str_edges(
            nodes=graph.measured,
            directed=[(a, b) for a, _, b in graph.edges if a not in graph.hidden],
            undirected=[graph.children(name) for name in graph.hidden],
        )
        for x, y in questions(graph):
            formula = identify_outcomes(theirs, Variable(x), Variable(y))
            agree.append((formula is None) == isinstance(identify(graph, x, y), Hedge))
    print_table("Whether a formula exists", ["Questions", "As in y0"], [(len(agree), sum(agree))])


if __name__ == "__main__":
    run_studies((exact, peer))
