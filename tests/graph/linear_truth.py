"""Population linear models and class enumeration: the truth for identification criteria."""

from itertools import chain, combinations, product

import numpy as np

from latentia import Graph


def subsets(items):
    return chain.from_iterable(combinations(items, size) for size in range(len(items) + 1))


def random_dag(seed, measured=5, hidden=0, density=0.45):
    rng = np.random.default_rng(seed)
    names = [f"V{i}" for i in rng.permutation(measured)]
    edges = [(a, "-->", b) for a, b in combinations(names, 2) if rng.random() < density]
    roots = [f"H{i}" for i in range(hidden)]
    edges += [(h, "-->", child) for h in roots for child in rng.choice(names, 2, replace=False)]
    return Graph(edges, nodes=sorted(names), kind="dag", hidden=roots)


def dags_of(graph):
    """Every DAG of a CPDAG or MPDAG, by trying all directions."""
    fixed = [edge for edge in graph.edges if edge[1] == "-->"]
    free = [(a, b) for a, glyph, b in graph.edges if glyph == "---"]
    for glyphs in product(["-->", "<--"], repeat=len(free)):
        edges = fixed + [(a, glyph, b) for (a, b), glyph in zip(free, glyphs, strict=True)]
        dag = Graph(edges, nodes=graph.nodes, kind="dag")
        if dag.is_legal() and dag.to_cpdag() == graph.to_cpdag():
            yield dag


class Population:
    def __init__(self, dag, seed=0):
        rng = np.random.default_rng(seed)
        self.at = dag.index
        weights = np.zeros((len(dag.nodes),) * 2)
        for a, _, b in dag.edges:
            weights[self.at(a), self.at(b)] = rng.uniform(0.5, 1.5)
        self.weights = weights
        self.total = np.linalg.inv(np.eye(len(weights)) - weights)
        self.covariance = self.total.T @ np.diag(rng.uniform(0.5, 2, len(weights))) @ self.total

    def effect(self, x, y):
        return self.total[self.at(x), self.at(y)]

    def partial(self, a, b, given):
        a, b, z, s = self.at(a), self.at(b), [self.at(name) for name in given], self.covariance
        return s[a, b] - s[a, z] @ np.linalg.solve(s[np.ix_(z, z)], s[z, b])

    def slope(self, x, y, given):
        return self.partial(x, y, given) / self.partial(x, x, given)

    def variance(self, x, y, given):
        return self.partial(y, y, [x, *given]) / self.partial(x, x, given)

    def recovers(self, x, y, given):
        return abs(self.slope(x, y, given) - self.effect(x, y)) < 1e-9
