"""Graphs from experiments: against brute force, in simulation, and on Sachs's proteins."""

import numpy as np
import pandas as pd

import latentia as lt
from benchmarks.brute_force import shared_marks, under_experiments
from benchmarks.harness import print_table, reference_data, run_studies

# What each reagent is known to act on (Sachs and others 2005, table 1).
SACHS_TARGETS = {
    "aktinhib": "akt", "g0076": "pkc", "psitect": "pip2", "u0126": "mek", "ly": "pip3",
    "pma": "pkc", "b2camp": "pka",
}  # fmt: skip


def _is_exact(graph: lt.Graph, truth: lt.Graph, method: str, most: int, seed: int) -> bool:
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, most + 1, rng.integers(1, 3))
    targets = [rng.choice(truth.nodes, size, replace=False).tolist() for size in sizes]
    found = lt.discover(lt.Oracle(graph), method, experiments=["+".join(each) for each in targets])
    return set(found.graph.edges) == shared_marks(under_experiments(truth, targets))


def exact_without_hidden(seed: int) -> bool:
    graph = lt.simulate(6, 1, degree=2.4, seed=seed).graph
    return _is_exact(graph, graph, "pc", 3, seed)


def exact_with_hidden(seed: int) -> bool:
    graph = lt.simulate(5, 1, degree=1.6, hidden=1, seed=seed).graph
    return _is_exact(graph, graph.to_mag(), "auto", 1, seed)


def settles_both(seed: int) -> bool:
    truth = lt.simulate(
        "a --> b --> c; d <-> e", 3000, weights=(0.5, 1), experiments=["b", "d"], seed=seed
    )
    graph = lt.discover(truth.data, experiments="experiment").graph
    return graph.edge("b", "c") == "-->" and graph.edge("d", "e") in ("<-o", "<->")


def exactness() -> None:
    checks = (exact_without_hidden, 300), (exact_with_hidden, 300), (settles_both, 100)
    print_table(
        "Experiments on random DAGs with the oracle, and on one graph with 3,000 rows",
        ["Check", "Runs", "Passed"],
        (
            [check.__name__, runs, sum(map(check, range(1000, 1000 + runs)))]
            for check, runs in checks
        ),
    )


def sachs() -> None:
    if not (folder := reference_data()):
        return
    folder /= "tables/sachs"
    table = pd.read_csv(next(folder.glob("*.experimental.*")), sep="\t")
    truth = lt.read_graph(folder / "sachs.2005.ground.truth.graph.txt", kind="dag")
    reagents = table[list(SACHS_TARGETS)]
    data = table[list(truth.nodes)].assign(
        reagent=reagents.idxmax(axis=1).where(reagents.any(axis=1))
    )
    found = lt.discover(data, experiments="reagent", soft=SACHS_TARGETS).graph

    def row(name: str, graph: lt.Graph) -> list[object]:
        true = [truth.edge(a, b) for a, _, b in graph.edges]
        arrows = [truth.edge(a, b) for a, glyph, b in graph.edges if glyph in ("-->", "o->")]
        return [name, len(true), sum(map(bool, true)), arrows.count("-->"), arrows.count("<--")]

    print_table(
        "Sachs with its conditions, against the reference of 20 edges",
        ["Marks", "Links", "In the reference", "Arrows right", "Reversed"],
        [row("drawn", found), row("with leanings", found.favoured())],
    )


if __name__ == "__main__":
    run_studies([exactness, sachs])
