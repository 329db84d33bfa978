"""Whole calls beside the fastest peer: one thread each, the same data, one run."""

from functools import partial
from statistics import fmean

import andrey
import flopsearch

import latentia as lt
from benchmarks.harness import cpu_seconds, print_table, run_studies
from benchmarks.peers import accuracy, from_andrey, from_flop, mean_accuracy, shuffled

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


def _one_race(simulation, options, peer, read):
    values, names = shuffled(simulation)
    ours, found = cpu_seconds(lambda: lt.discover(values, **options, workers=1), repeats=7)
    theirs, output = cpu_seconds(lambda: peer(values), repeats=3)
    renamed = dict(zip(found.graph.nodes, names, strict=True))
    graph = lt.Graph(
        [(renamed[a], glyph, renamed[b]) for a, glyph, b in found.graph.edges],
        nodes=names,
        kind=found.graph.kind,
    )
    other = read(output, names, graph.kind)
    scores = (accuracy(each, simulation.graph) for each in (graph, other))
    return ours, theirs, *scores, lt.compare(graph, other).adjacencies.f1 == 1


def race(title, simulations, options, label, peer, read):
    runs = (_one_race(simulation, options, peer, read) for simulation in simulations)
    ours, theirs, *scores, same = zip(*runs, strict=True)
    times = fmean(ours), fmean(theirs), f"{sum(theirs) / sum(ours):.1f}×"
    return title, label, *times, *map(mean_accuracy, scores), "yes" if all(same) else "no"


def _table(races):
    print_table(
        "Speed (CPU seconds) and accuracy (skeleton F1 / arrowhead precision / recall)",
        ["Workload", "Peer", "Ours", "Theirs", "Ratio", "Our accuracy", "Theirs", "Same skeleton"],
        races,
    )


def searches():
    _table(
        race(
            title,
            [lt.simulate(**design, seed=1)],
            {"method": method, "test": test},
            f"andrey {peer.func.__name__.upper()}",
            peer,
            from_andrey,
        )
        for title, (design, method, test, peer) in WORKLOADS.items()
    )


def order_search():
    _table(
        race(
            f"Order search, 100 columns, degree {degree}",
            [lt.simulate(100, 1_000, degree=degree, seed=seed) for seed in range(1, 11)],
            {"method": "boss"},
            "flopsearch",
            lambda values: flopsearch.flop(values, 2.0, restarts=0),
            from_flop,
        )
        for degree in (4, 10)
    )


STUDIES = (searches, order_search)

if __name__ == "__main__":
    run_studies(STUDIES)
