"""Whole calls beside the fastest peer: one thread each, the same data, one run."""

import sys
from functools import partial

import andrey

import latentia as lt
from benchmarks.harness import cpu_seconds, print_table
from benchmarks.peers import accuracy, from_andrey, shuffled

CATEGORICAL = {"kind": "categorical", "degree": 3, "max_parents": 4}
HIDDEN = {"graph": 200, "rows": 5_000, "degree": 3, "hidden": 20}
PC = partial(andrey.pc, alpha=0.01)
FCI = partial(andrey.fci, alpha=0.01)
GFCI = partial(andrey.gfci, alpha=0.01, lambda_value=2.0)
PC_G2 = partial(PC, indep_test="gsq")

WORKLOADS = {
    "PC, 100 columns, 5,000 rows": ({"graph": 100, "rows": 5_000, "degree": 4}, "pc", "auto", PC),
    "PC, 1,000 columns, 2,000 rows": ({"graph": 1000, "rows": 2000, "degree": 3}, "pc", "auto", PC),
    "ICD, 200 columns + 20 hidden": (HIDDEN, "icd", "auto", FCI),
    "FCI, 200 columns + 20 hidden": (HIDDEN, "fci", "auto", FCI),
    "auto, 200 columns + 20 hidden": (HIDDEN, "auto", "auto", GFCI),
    "PC with G², 40 columns": ({"graph": 40, "rows": 20_000, **CATEGORICAL}, "pc", "g2", PC_G2),
    "PC with G², 200 columns": ({"graph": 200, "rows": 20_000, **CATEGORICAL}, "pc", "g2", PC_G2),
}


def race(title):
    design, method, test, peer = WORKLOADS[title]
    simulation = lt.simulate(**design, seed=1)
    values, names = shuffled(simulation)
    ours, found = cpu_seconds(lambda: lt.discover(values, method, test, workers=1), repeats=7)
    theirs, output = cpu_seconds(lambda: peer(values), repeats=2)
    renamed = dict(zip(found.graph.nodes, names, strict=True))
    graph = lt.Graph(
        [(renamed[a], glyph, renamed[b]) for a, glyph, b in found.graph.edges],
        nodes=names,
        kind=found.graph.kind,
    )
    other = from_andrey(output, names, graph.kind)
    truth = simulation.graph.to_pag() if graph.kind == "pag" else simulation.graph.to_cpdag()
    scores = ("/".join(f"{s:.3f}" for s in accuracy(g, truth)) for g in (graph, other))
    same = lt.compare(graph, other).adjacencies.f1 == 1
    label = f"andrey {peer.func.__name__.upper()}"
    return title, label, ours, theirs, f"{theirs / ours:.1f}×", *scores, "yes" if same else "no"


def main(only=""):
    print_table(
        "Speed (CPU seconds) and accuracy (skeleton F1 / arrowhead precision / recall)",
        ["Workload", "Peer", "Ours", "Theirs", "Ratio", "Our accuracy", "Theirs", "Same skeleton"],
        (race(title) for title in WORKLOADS if only in title),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
