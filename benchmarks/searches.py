"""What the papers claim for ICD, SNAP and the cluster wrapper, in distinct tests and accuracy."""

import json
from itertools import permutations

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.stats import pearsonr

import latentia as lt
from benchmarks.harness import cpu_seconds, print_table, reference_data, run_studies
from benchmarks.peers import accuracy, mean_accuracy
from latentia.evidence.independence.registry import choose_test
from latentia.evidence.preparation import prepare
from latentia.graph.identification.ida import possible_adjustments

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


def modular_graph(seed, modules=6, size=10):
    rng = np.random.default_rng(seed)
    module = rng.permutation(np.repeat(np.arange(modules), size))
    chance = np.where(module[:, None] == module, 3 / (size - 1), 0.003)
    pairs = np.argwhere(np.triu(rng.random(chance.shape) < chance, 1))
    names = [f"V{i}" for i in range(len(module))]
    return lt.Graph([(names[a], "-->", names[b]) for a, b in pairs], nodes=names)


def by_least_squares(data):
    """A function such as a user writes: the correlation of residuals, from the rows each time."""
    columns = {name: data[name].to_numpy() for name in data}

    def test(x, y, given):
        design = np.column_stack([np.ones(len(data)), *(columns[name] for name in given)])
        pair = np.column_stack([columns[x], columns[y]])
        return pearsonr(*(pair - design @ np.linalg.lstsq(design, pair)[0]).T).pvalue

    return test


def by_counting(data):
    """The built-in chi-square test, posing as a user's function."""
    test = choose_test(prepare(data))
    at = {name: i for i, name in enumerate(test.names)}
    return lambda x, y, given: test.p_value(at[x], at[y], [at[name] for name in given])


def cluster_cases():
    def simulated(graphs, modules, rows, kind):
        for seed in range(1000, 1000 + graphs):
            model = lt.simulate(modular_graph(seed, modules), rows, kind=kind, seed=seed)
            yield model.graph, model.data

    yield "3 modules of 10", "rcot", lambda _: "rcot", simulated(6, 3, 1000, "nonlinear")
    yield "2 modules of 10", "kci", lambda _: "kci", simulated(4, 2, 400, "nonlinear")
    yield "6 modules of 10", "a function", by_least_squares, simulated(10, 6, 2000, "linear")
    if folder := reference_data():
        model = lt.read_model(folder / "networks" / "alarm.bif")
        samples = ((model.graph, model.sample(5000, seed=seed)) for seed in range(10))
        yield "alarm", "a function", by_counting, samples


def cluster_wrapper():
    def measured(dag, data, test, clusters):
        options = {"clusters": clusters, "max_tests": np.inf, "workers": 1}
        seconds, found = cpu_seconds(lambda: lt.discover(data, "pc", test, **options), repeats=1)
        return found.tests_run, seconds, *accuracy(found.graph, dag.to_cpdag())

    def row(graphs, name, test, cases):
        runs = [[measured(dag, d, test(d), on) for on in (False, True)] for dag, d in cases]
        plain, wrapped = np.swapaxes(runs, 0, 1)
        shares = wrapped[:, :2].sum(axis=0) / plain[:, :2].sum(axis=0)
        scores = mean_accuracy(plain[:, 2:]), mean_accuracy(wrapped[:, 2:])
        return graphs, name, f"{plain[:, 0].mean():,.0f}", *shares.tolist(), *scores

    warm = lt.simulate(5, 100).data
    lt.discover(warm, "pc", "rcot", clusters=True)  # Loads the kernels.
    header = ["Graphs", "Test", "PC's tests", "Wrapper's share", "Of the time", "PC", "Wrapper"]
    title = "The cluster wrapper: skeleton F1 / arrowhead precision / recall"
    print_table(title, header, (row(*case) for case in cluster_cases()))


STUDIES = (icd_tests, snap_tests, family_accuracy, snap_on_samples, snap_effects, cluster_wrapper)

if __name__ == "__main__":
    run_studies(STUDIES)
