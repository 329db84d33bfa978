"""The default search beside andrey's GFCI, and the collider policies beside each other."""

import andrey
import numpy as np

import latentia as lt
from benchmarks.harness import print_table, run_studies
from benchmarks.peers import accuracy, from_andrey, mean_accuracy, shuffled
from benchmarks.worlds import acting_levels

# The search was tuned on seeds from 100 to 199.
SEEDS = range(1_000, 1_020)
KINDS = "linear", "categorical"
ACCURACY = "skeleton F1 / arrowhead precision / recall, mean of 20 graphs"


def default_search():
    def row(columns, hidden, rows):
        scores = []
        for seed in SEEDS:
            model = lt.simulate(columns, rows, degree=3, hidden=hidden, seed=seed)
            values, names = shuffled(model)
            ours = [lt.discover(model.data, method).graph for method in ("auto", "icd")]
            theirs = from_andrey(andrey.gfci(values, alpha=0.01, lambda_value=2.0), names, "pag")
            scores.append([accuracy(graph, model.graph.to_pag()) for graph in (*ours, theirs)])
        return f"{columns} + {hidden}", f"{rows:,}", *map(mean_accuracy, np.swapaxes(scores, 0, 1))

    header = ["Columns + hidden", "Rows", "auto", "ICD", "andrey GFCI"]
    designs = (50, 5, 5_000), (20, 4, 5_000), (50, 5, 500)
    print_table(f"Hidden causes: {ACCURACY}", header, (row(*design) for design in designs))


def scales():
    def views(columns, rows, **design):
        for seed in SEEDS:
            model = lt.simulate(columns, rows, degree=3, hidden=columns // 10, seed=seed, **design)
            yield model.data, model.graph

    designs = {
        "20 five-point views, 2,000 rows": views(20, 2_000, coarse=1, levels=5),
        "The same, 400 rows": views(20, 400, coarse=1, levels=5),
        "30 columns, 10 cut in three, 5,000 rows": views(30, 5_000, coarse=1 / 3, levels=3),
        "20 with skewed noise, 14 cut, 3,000 rows": views(
            20, 3_000, coarse=0.7, levels=(3, 7), noise="mixed"
        ),
        "20 five-point columns that act themselves": (
            acting_levels(20, 3_000, 5, s) for s in SEEDS
        ),
    }

    def row(name):
        scores = [
            [
                accuracy(lt.discover(data, test=test).graph, dag.to_pag())
                for test in ("auto", "mixed")
            ]
            for data, dag in designs[name]
        ]
        return name, *map(mean_accuracy, np.swapaxes(scores, 0, 1))

    print_table(f"Scales: {ACCURACY}", ["Table", "Default", "By levels"], map(row, designs))


def collider_policies():
    policies = "standard", "conservative", "majority", "max_p"

    def row(method, hidden, kind):
        design = {"degree": 3, "hidden": hidden, "kind": kind, "max_parents": 4}
        models = [lt.simulate(50, 2_000, **design, seed=seed) for seed in SEEDS]
        scores = (
            [accuracy(lt.discover(m.data, method, colliders=policy).graph, m.graph) for m in models]
            for policy in policies
        )
        return method, kind, *map(mean_accuracy, scores)

    designs = [(*search, kind) for search in (("pc", 0), ("icd", 5)) for kind in KINDS]
    title = f"Collider policies on 50 columns and 2,000 rows: {ACCURACY}"
    print_table(title, ["Method", "Data", *policies], (row(*design) for design in designs))


STUDIES = (default_search, scales, collider_policies)

if __name__ == "__main__":
    run_studies(STUDIES)
