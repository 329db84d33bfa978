"""Causal models beside pgmpy and pyAgrum. `fuzz` feeds the parsers damaged files."""

import logging
import random
import tempfile
import time
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import permutations, product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import latentia as lt
from benchmarks.harness import cpu_seconds, print_table, reference_data, run_studies

Row = tuple[Any, ...]


def _pgmpy_network(path: Path) -> Any:
    from pgmpy.readwrite import BIFReader

    network = BIFReader(str(path)).get_model()
    for cpd in network.get_cpds():
        cpd.normalize()  # The files round their rows.
    return network


def _questions(model: Any, count: int, most_given: int = 5) -> Iterator[tuple[str, dict]]:
    rng = np.random.default_rng(0)
    for world in model.sample(count).to_dict("records"):
        target, *others = rng.permutation(list(world)).tolist()
        yield target, {node: world[node] for node in others[: rng.integers(most_given + 1)]}


def largest_difference_from_pgmpy(path: Path, queries: int) -> float:
    from pgmpy.inference import VariableElimination

    model, peer, worst = lt.read_model(path), VariableElimination(_pgmpy_network(path)), 0.0
    for target, given in _questions(model, queries):
        ours, theirs = model.query(target, given), peer.query([target], given, show_progress=False)
        for state, p in zip(theirs.state_names[target], theirs.values, strict=True):
            worst = max(worst, abs(ours[state] - p))
    return float(worst)


def agreement(folder: Path, scratch: Path) -> Iterator[Row]:
    for path in sorted(folder.glob("*.bif")):
        lt.read_model(path).save(scratch / path.name)
        original = largest_difference_from_pgmpy(path, 200)
        yield path.stem, original, largest_difference_from_pgmpy(scratch / path.name, 20)


def fitting(path: Path) -> Iterator[Row]:
    from pgmpy.models import DiscreteBayesianNetwork

    truth = lt.read_model(path)
    rows, edges = truth.sample(100_000), [(a, b) for a, _, b in truth.graph.edges]
    for name, data in (("categorical columns", rows), ("text columns", rows.astype(str))):
        ours, _ = cpu_seconds(lambda data=data: lt.fit(truth.graph, data), 5)
        peer, _ = cpu_seconds(lambda data=data: DiscreteBayesianNetwork(edges).fit(data))
        yield f"Fit 100,000 rows, {name}", ours, "pgmpy", peer, peer / ours


def querying(path: Path) -> Iterator[Row]:
    import pyagrum as gum

    model, engine = lt.read_model(path), gum.LazyPropagation(gum.loadBN(str(path)))
    engine.setNumberOfThreads(1)

    def theirs(target: str, given: dict) -> Any:
        engine.setTargets({target})
        engine.setEvidence(given)
        return engine.posterior(target).toarray()

    signs = model.sample(1000)[["HRBP", "CVP", "BP", "SAO2", "EXPCO2"]].to_dict("records")
    for name, questions in (
        ("1,000 queries of one form", [("HYPOVOLEMIA", given) for given in signs]),
        ("200 random queries, repeated", list(_questions(model, 200))),
    ):
        ours, _ = cpu_seconds(lambda asked=questions: [model.query(*q) for q in asked])
        peer, _ = cpu_seconds(lambda asked=questions: [theirs(*q) for q in asked])
        yield name, ours, "pyAgrum", peer, peer / ours
    fresh = [lt.read_model(path) for _ in range(3)]
    ours = min(cpu_seconds(lambda m=m: [m.query(*q) for q in questions], 1)[0] for m in fresh)
    yield "200 random queries, first time", ours, "pyAgrum", peer, peer / ours


def em(path: Path, scratch: Path) -> Iterator[Row]:
    import pyagrum as gum

    truth = lt.read_model(path)
    data = truth.sample(10_000)
    data = data.mask(np.random.default_rng(0).random(data.shape) < 0.2)
    for name, starts in (("Latentia, 1 start", 1), ("Latentia, 4 starts (the default)", None)):
        steps: list[Any] = []
        with lt.progress(steps.append):
            seconds, _ = cpu_seconds(
                lambda n=starts: lt.fit(truth.graph, data, starts=n, resamples=0), 1
            )
        passes = sum(step.done for step in steps if step.finished and step.task.startswith("EM"))
        yield f"{name}, to convergence", seconds, passes, seconds / passes
    data.to_csv(scratch / "gaps.csv", index=False, na_rep="?")
    network = gum.loadBN(str(path))
    learner = gum.BNLearner(str(scratch / "gaps.csv"), network, ["?"])
    learner.setNumberOfThreads(1)
    learner.useSmoothingPrior(1e-6)
    learner.useEM(1e-5)
    # Running it to convergence would take many minutes.
    learner.EMsetMaxIter(2)
    seconds, _ = cpu_seconds(lambda: learner.learnParameters(network.dag()), 1)
    passes = learner.EMnbrIterations()
    yield "pyAgrum, stopped early", seconds, passes, seconds / passes


def _fitted_to_the_population(truth: Any) -> Any:
    """A fit to weighted rows that have exactly the true distribution, or its two moments."""
    graph = truth.graph
    joint = truth.model.query(graph.measured)
    if truth.kind == "categorical":
        rows, weights = list(joint), 1e6 * np.array(list(joint.values()))
        states = dict.fromkeys(graph.hidden, 2)
    else:
        corners = np.array(list(product((-1, 1), repeat=len(graph.measured))))
        rows, weights = corners @ np.linalg.cholesky(joint.covariance).T, np.full(len(corners), 1e4)
        states = {}
    data = pd.DataFrame(rows, columns=graph.measured)
    types = "categorical" if states else "continuous"
    return lt.fit(
        graph,
        data,
        kernels="gaussian",
        weights=weights,
        states=states,
        types=types,
        starts=4,
        resamples=0,
    )


def verdicts(kind: str, graphs: int) -> Counter[str]:
    """How every effect fares in random graphs of five columns and one or two hidden causes."""
    tally: Counter[str] = Counter()
    for seed in range(graphs):
        truth = lt.simulate(5, 0, kind=kind, levels=2, hidden=1 + seed % 2, seed=seed)
        model, value = _fitted_to_the_population(truth), 1.0 if kind == "linear" else "a"
        for x, y in permutations(truth.graph.measured, 2):
            found, true = (m.query(y, do={x: value}) for m in (model, truth.model))
            if not found.determined:
                tally["refused" if not lt.adjustment_sets(truth.graph, x, y) else "lost"] += 1
                continue
            miss = found.mean - true.mean if kind == "linear" else found["a"] - true["a"]
            tally["right" if abs(miss) < 0.01 else "wrong"] += 1
    return tally


def identification() -> Iterator[Row]:
    for kind in ("categorical", "linear"):
        tally = verdicts(kind, 25)
        yield kind, tally["right"], tally["wrong"], tally["refused"], tally["lost"]


def fuzz_rows(seconds: float, scratch: Path) -> Iterator[Row]:
    from tests.models import fuzzing

    rng = random.Random(1)
    for suffix, text in fuzzing.seeds(scratch).items():
        path, end, outcomes = scratch / f"fuzzed{suffix}", time.process_time() + seconds / 3, []
        while time.process_time() < end:
            path.write_text(fuzzing.damaged(text, rng), encoding="utf-8")
            outcomes.append(fuzzing.use(path))
        yield suffix, len(outcomes), sum(outcomes), len(outcomes) - sum(outcomes)


@contextmanager
def _scratch() -> Iterator[Path]:
    """A temporary folder, with the peers' chatter silenced."""
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as name, warnings.catch_warnings(action="ignore"):
        yield Path(name)


def hidden_causes() -> None:
    header = ["Model", "Right to 0.01", "Wrong", "Refused", "Refused, though adjustable"]
    print_table("Effects with hidden causes, from unlimited rows", header, identification())


def peers() -> None:
    if not (folder := reference_data()):
        return
    alarm = folder / "networks/alarm.bif"
    with _scratch() as scratch:
        header = ["Task", "Latentia (s)", "Peer", "Peer (s)", "Times faster"]
        print_table("Speed on alarm, one thread", header, [*fitting(alarm), *querying(alarm)])
        header = ["Tool", "Seconds", "Iterations", "Seconds an iteration"]
        print_table("EM on alarm, 10,000 rows, 20% of cells empty", header, em(alarm, scratch))
        header = ["Network", "200 queries on the original file", "20 on the file that we write"]
        print_table("Largest difference from pgmpy", header, agreement(alarm.parent, scratch))


def fuzz() -> None:
    with _scratch() as scratch:
        print_table("Fuzzing", ["Format", "Files", "Loaded", "InputError"], fuzz_rows(180, scratch))


STUDIES = (hidden_causes, peers)

if __name__ == "__main__":
    run_studies(STUDIES, fuzz)
