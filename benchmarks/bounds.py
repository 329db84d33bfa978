"""Speed of credal bounds, coverage of causal bounds, and a long run of the parser's fuzzing."""

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from typing import Any

import numpy as np

import latentia as lt
from benchmarks.harness import cpu_seconds, print_table, run_studies
from tests.bounds.scms import Scm
from tests.credal.fuzzing import mutated
from tests.credal.truth import chain_text, random_network

# Generous, so that a busy machine does not turn exact bounds into outer ones.
TIME_LIMIT = 600


def dag_text(atoms: int, seed: int) -> str:
    """Each atom has two random earlier parents, and each row an interval of width 0.1."""
    rng, lines = np.random.default_rng(seed), []
    for child in range(atoms):
        parents = rng.permutation(child)[:2]
        for signs in product(["!", ""], repeat=len(parents)):
            given = " and ".join(f"{s}X{p}" for s, p in zip(signs, parents, strict=True))
            lower = rng.uniform(0.02, 0.88)
            lines.append(f"{lower:.3f} <= P(X{child} | {given or 'true'}) <= {lower + 0.1:.3f}")
    return "\n".join(lines)


def ring_text(atoms: int) -> str:
    return f"{chain_text(atoms)}\n0.1 <= P(X1 | X{atoms}) <= 0.6"


def coupled_text() -> str:
    """Eight atoms with an undirected edge, and a sentence that is no table entry."""
    return f"{chain_text(8)}\n0.1 <= P(X1 and X2) <= 0.4\n0.3 <= P(X4) <= 0.5"


def speed_rows() -> Iterator[tuple[Any, ...]]:
    cases = [
        ("chain of 8", [chain_text(8)], {"method": "joint"}),
        ("random DAGs of 8 (slowest of 5)", [dag_text(8, seed) for seed in range(5)], {}),
        ("chain graph of 8", [coupled_text()], {}),
        ("chain of 30", [chain_text(30)], {}),
        ("chain of 30, given its last atom", [chain_text(30)], {"given": "X30"}),
        ("chain of 500", [chain_text(500)], {}),
        ("cycle of 500", [ring_text(500)], {}),
        ("random DAG of 500", [dag_text(500, 0)], {"method": "propagation"}),
    ]
    lt.CredalNetwork.parse(chain_text(3)).marginals(method="joint")  # Loads the solvers.
    for name, texts, options in cases:
        runs = [
            cpu_seconds(
                lambda t=text, o=options: lt.CredalNetwork.parse(t).marginals(
                    time_limit=TIME_LIMIT, **o
                ),
                repeats=1,
            )
            for text in texts
        ]
        found = [bounds for _, marginals in runs for bounds in marginals.bounds.values()]
        methods = ", ".join(sorted({bounds.method for bounds in found}))
        kind = "exact" if all(bounds.exact for bounds in found) else "outer"
        yield name, methods, kind, max(seconds for seconds, _ in runs)


def tangled_rows(seeds: range) -> Iterator[tuple[Any, ...]]:
    """Random formulas, with undirected edges and cycles, under the default time limit."""
    chain = cpu_seconds(lambda: lt.CredalNetwork.parse(chain_text(8)).marginals(method="joint"))[0]
    yield "a chain", 7, "8 of 8", chain, "1×"
    for seed in seeds:
        network = random_network(np.random.default_rng(seed), atoms=8, sentences=9)
        with suppress(lt.InputError):  # A few are inconsistent.
            seconds, found = cpu_seconds(network.marginals, repeats=1)
            exact = sum(bounds.exact for bounds in found.bounds.values())
            shown = len(network.structure.edges), f"{exact} of {len(network.atoms)}"
            yield seed, *shown, seconds, f"{seconds / chain:.1f}×"


def coverage_rows(models: int = 20) -> Iterator[tuple[Any, ...]]:
    designs = {
        "Manski": ("X --> Y; X <-> Y", False),
        "instrument": ("Z --> X; X --> Y; X <-> Y", True),
        "front door": ("X --> M; M --> Y; X <-> Y", True),
    }
    for (name, (graph, drawn)), rows in product(designs.items(), (500, 10_000)):
        options = {"counts": "n", "graph": graph if drawn else None}
        inside, covered, extra = 0, [], []
        for rng in map(np.random.default_rng, range(models)):
            scm = Scm(graph, rng)
            true = lt.causal_bounds(scm.table(), "X", "Y", **options)
            inside += true.lower - 1e-6 <= scm.truth("ate") <= true.upper + 1e-6
            for _ in range(10 if drawn else 100):
                low, high = lt.causal_bounds(scm.table(rows, rng), "X", "Y", **options).interval
                covered.append(low <= true.lower and true.upper <= high)
                extra.append(high - low - (true.upper - true.lower))
        yield name, rows, f"{inside} of {models}", f"{np.mean(covered):.1%}", np.mean(extra)


def fuzz_rows(seconds: float) -> Iterator[tuple[Any, ...]]:
    """Any exception but InputError ends the run."""
    rng, tried, read = np.random.default_rng(1), 0, 0
    end = time.process_time() + seconds
    while time.process_time() < end:
        tried += 1
        with suppress(lt.InputError):
            str(lt.CredalNetwork.parse(mutated(rng)))
            read += 1
    yield f"{seconds:g}", f"{tried:,}", f"{read:,}"


def speed() -> None:
    header = ["Network", "Method", "Bounds", "CPU seconds"]
    print_table("Reading a network and bounding every atom", header, speed_rows())


def tangled() -> None:
    header = ["Seed", "Edges", "Atoms with exact bounds", "CPU seconds", "Against the chain"]
    print_table("Random networks of nine sentences", header, tangled_rows(range(24)))


def coverage() -> None:
    header = ["Design", "Rows", "Effect within the bounds", "95% interval covers", "It adds"]
    print_table("Causal bounds on random models", header, coverage_rows())


def fuzz() -> None:
    print_table("Fuzzing", ["CPU seconds", "Texts", "Read without error"], fuzz_rows(180))


STUDIES = (speed, tangled, coverage)

if __name__ == "__main__":
    run_studies(STUDIES, fuzz)
