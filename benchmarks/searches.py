"""What the papers claim for ICD, SNAP and the cluster wrapper, in distinct tests and accuracy."""

import json
from itertools import permutations

import numpy as np
from scipy.sparse.csgraph import connected_components

import latentia as lt
from benchmarks.harness import print_table, reference_data, run_studies
from benchmarks.peers import accuracy, mean_accuracy
from latentia.discovery.build import result_of
from latentia.discovery.options import Budget, Options
from latentia.discovery.run import Run
from latentia.evidence.independence.batch import OneAtATime
from latentia.evidence.independence.registry import choose_test
from latentia.evidence.preparation import prepare
from latentia.graph.identification.ida import possible_adjustments
from latentia.runtime.executor import Executor

GRAPHS = 50
CAP = 300_000
FAMILY = ("icd", "fci", "fci+", "rfci")
# Medians of the ICD authors' own code under the same protocol.
AUTHORS = {15: 416, 20: 1152, 25: 1609, 35: 2029}


def icd_graph(nodes, seed):
    """Rohekar et al.: connected, two edges a node; half of the roots with two children hidden."""
    rng = np.random.default_rng([nodes, seed])
    while True:
        forward = np.triu(rng.random((nodes, nodes)) < 2 / (nodes - 1), 1)
        if connected_components(forward, directed=False)[0] == 1:
            break
    names = [f"V{i}" for i in rng.permutation(nodes)]
    roots = np.flatnonzero(~forward.any(axis=0) & (forward.sum(axis=1) >= 2))
    hidden = [names[i] for i in rng.permutation(roots)[: len(roots) // 2]]
    return lt.Graph([(names[a], "-->", names[b]) for a, b in np.argwhere(forward)], hidden=hidden)


def snap_graph(nodes, seed):
    """Schubert et al.: degrees Binomial(n, 3/n) within 1-10, directed along an order; 4 targets."""
    rng = np.random.default_rng([nodes, seed])
    draws = rng.binomial(nodes, 3 / nodes, 20 * nodes)
    degrees = draws[(draws >= 1) & (draws <= 10)][:nodes]
    stubs = rng.permutation(np.repeat(np.arange(nodes), degrees))
    pairs = np.sort(stubs[: len(stubs) // 2 * 2].reshape(-1, 2), axis=1)
    names = [f"V{i}" for i in rng.permutation(nodes)]
    dag = lt.Graph([(names[a], "-->", names[b]) for a, b in pairs if a != b], nodes=names)
    return dag, rng.choice(names, 4, replace=False).tolist()


def median_tests(results):
    capped = sum(not result.complete for result in results)
    median = f"{np.median([result.tests_run for result in results]):,.0f}"
    return f"{median} ({capped} capped)" if capped else median


def icd_tests():
    def row(nodes):
        oracles = [lt.Oracle(icd_graph(nodes, seed)) for seed in range(GRAPHS)]
        counts = ([lt.discover(o, m, max_tests=CAP) for o in oracles] for m in FAMILY)
        return nodes, f"{AUTHORS[nodes]:,}", *map(median_tests, counts)

    header = ["Nodes", "ICD, authors' code", "ICD", "FCI", "FCI+", "RFCI"]
    print_table(f"Distinct oracle tests, median of {GRAPHS} graphs", header, map(row, AUTHORS))


def snap_tests():
    def row(nodes):
        cases = [snap_graph(nodes, seed) for seed in range(GRAPHS)]
        snap = [lt.discover(lt.Oracle(dag), "snap", targets=t) for dag, t in cases]
        pc = [lt.discover(lt.Oracle(dag), "pc", max_tests=CAP // 6) for dag, _ in cases]
        return nodes, median_tests(snap), median_tests(pc)

    title = f"Distinct oracle tests with 4 targets, median of {GRAPHS} graphs"
    print_table(title, ["Nodes", "SNAP", f"PC (cap {CAP // 6:,})"], map(row, (50, 100, 200)))


def family_accuracy():
    def row(rows):
        models = [
            lt.simulate(icd_graph(15, seed), rows, weights=(0.5, 2), seed=seed)
            for seed in range(GRAPHS)
        ]
        scores = (
            [
                accuracy(lt.discover(s.data, method).graph.favoured(), s.graph.to_pag())
                for s in models
            ]
            for method in (*FAMILY, "auto")
        )
        return rows, *map(mean_accuracy, scores)

    title = "Skeleton F1 / arrowhead precision / recall on samples, 15 nodes"
    header = ["Rows", "ICD", "FCI", "FCI+", "RFCI", "auto"]
    print_table(title, header, map(row, (100, 300, 1000, 3000)))


def snap_on_samples():
    kept = parents = columns = 0
    for seed in range(GRAPHS):
        model = lt.simulate(200, 1000, degree=3, seed=seed)
        targets = np.random.default_rng(seed).choice(model.graph.nodes, 3, replace=False).tolist()
        nodes = lt.discover(model.data, "snap", targets=targets).graph.nodes
        true = [parent for target in targets for parent in model.graph.parents(target)]
        kept, parents = kept + sum(parent in nodes for parent in true), parents + len(true)
        columns += len(nodes) / GRAPHS
    header = ["True parents kept", "Columns kept"]
    print_table("SNAP on 200 columns, 1,000 rows", header, [(f"{kept / parents:.0%}", columns)])


def read_ecoli(path):
    equations = []
    for node, kernel in json.loads(path.read_text())["cpds"].items():
        terms = [f"{kernel['coefficients'][parent][0]} * {parent}" for parent in kernel["parents"]]
        noise = f"normal(0, {kernel['variance'][0] ** 0.5})"
        equations.append(f"{node} = {' + '.join([*terms, noise])}")
    return lt.Model.parse("; ".join(equations))


def snap_effects():
    """The mean distance of a graph's possible effects from the truth, over pairs of targets."""
    if not (folder := reference_data()):
        return
    model = read_ecoli(folder / "networks/ecoli70.json")

    def error(graph, covariance, x, y):
        def slope(names):
            return np.linalg.solve(covariance.loc[names, names], covariance.loc[names, y])[0]

        truth = model.query(y, do={x: 1}).mean - model.query(y, do={x: 0}).mean
        sets = [each.adjustment for each in possible_adjustments(graph, x, y).found]
        return np.mean([abs(truth - (0 if s is None else slope([x, *s]))) for s in sets])

    def row(rows):
        errors, tests = [], []
        for seed in range(GRAPHS):
            data = model.sample(rows, seed=seed)
            targets = np.random.default_rng(seed).choice(model.order, 4, replace=False).tolist()
            found = lt.discover(data, "snap", targets=targets), lt.discover(data, "pc")
            tests.append([each.tests_run for each in found])
            errors += [
                [error(each.graph, data.cov(), x, y) for each in found]
                for x, y in permutations(targets, 2)
            ]
        counts = (f"{count:,.0f}" for count in np.median(tests, axis=0))
        return f"{rows:,}", *np.mean(errors, axis=0), *counts

    header = ["Rows", "SNAP's error", "PC's", "SNAP's tests", "PC's"]
    title = f"Effects among 4 targets of ecoli70, {GRAPHS} samples"
    print_table(title, header, map(row, (1_000, 10_000)))


class Costly(OneAtATime):
    """A cheap test posing as a costly one, so that the search caches it and counts each once."""

    name = "counted"

    def __init__(self, test):
        self.names, self._test = test.names, test

    def compute(self, x, y, given):
        return self._test.p_value(x, y, given)


def modular_graph(seed, modules=6, size=10):
    rng = np.random.default_rng(seed)
    module = rng.permutation(np.repeat(np.arange(modules), size))
    chance = np.where(module[:, None] == module, 3 / (size - 1), 0.003)
    pairs = np.argwhere(np.triu(rng.random(chance.shape) < chance, 1))
    names = [f"V{i}" for i in range(len(module))]
    return lt.Graph([(names[a], "-->", names[b]) for a, b in pairs], nodes=names)


def cluster_cases():
    models = [lt.simulate(modular_graph(seed), 2000, seed=seed) for seed in range(10)]
    yield "6 modules of 10", [(model.graph, model.data) for model in models]
    for name, seeds in (("alarm", 10), ("andes", 3)) if (folder := reference_data()) else ():
        model = lt.read_model(folder / "networks" / f"{name}.bif")
        yield name, [(model.graph, model.sample(5000, seed=seed)) for seed in range(seeds)]


def cluster_wrapper():
    def measured(dag, data, clusters):
        # Some columns of andes are constant in a sample, or copies, which a search refuses.
        codes = data.apply(
            lambda column: column.factorize()[0] if column.dtype != float else column
        )
        alike = np.triu(codes.corr().abs() > 0.99, 1).any(axis=0)
        sample = prepare(data.loc[:, ~alike & (data.nunique() > 1)])
        run = Run(sample, Options("pc", clusters=clusters, colliders="standard"))
        run.scheduler.use(Costly(choose_test(sample)))
        run.advance(Budget(max_tests=np.inf), Executor())
        graph = result_of(run, Executor(), "").graph
        return run.scheduler.tests_run, accuracy(graph, dag.subgraph(graph.nodes).to_cpdag())[0]

    def row(name, cases):
        plain, wrapped = (np.array([measured(*case, on) for case in cases]) for on in (False, True))
        ratio = float(np.median(wrapped[:, 0] / plain[:, 0]))
        return (
            name,
            f"{np.median(plain[:, 0]):,.0f}",
            ratio,
            plain[:, 1].mean(),
            wrapped[:, 1].mean(),
        )

    header = ["Graphs", "PC's tests", "Wrapper / PC", "PC's skeleton F1", "Wrapper's"]
    print_table("The cluster wrapper on samples", header, (row(*case) for case in cluster_cases()))


STUDIES = (icd_tests, snap_tests, family_accuracy, snap_on_samples, snap_effects, cluster_wrapper)

if __name__ == "__main__":
    run_studies(STUDIES)
