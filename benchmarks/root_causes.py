"""Interventions and root causes beside DoWhy's graphical causal models, on the same tables.

The study `dowhy` needs that package, which takes about four minutes for each model.
"""

import logging
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import latentia as lt
from benchmarks.harness import cpu_seconds, print_table, run_studies
from benchmarks.structural_worlds import World, random_world

FIRST_SEED = 1000
NODES, ROWS, MODELS, QUERIES, OUTLIERS = 20, 2000, 3, 8, 4
DRAWS = 20_000


def planted_outlier(
    world: World, data: pd.DataFrame, target: str, rng: np.random.Generator
) -> tuple[str, pd.DataFrame]:
    """A row in which one node's noise is pushed by 4 standard deviations, and the target would not
    otherwise have been outside its central 98%."""
    low, high = data[target].quantile([0.01, 0.99])
    while True:
        cause, seed = str(rng.choice([*world.ancestors(target), target])), rng.integers(2**32)
        pushes = ({cause: rng.choice([-4, 4])}, None)
        rows, usual = (world.sample(20, np.random.default_rng(seed), pushed=p) for p in pushes)
        moved = ~rows[target].between(low, high) & usual[target].between(
            *data[target].quantile([0.1, 0.9])
        )
        if moved.any():
            return cause, rows[moved][:1]


class Trial:
    """One random model, with its questions and their true answers."""

    def __init__(self, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self.world = world = random_world("nonlinear", NODES, rng)
        self.data = data = world.sample(ROWS, rng)
        self.target = max(world.parents, key=lambda node: len(world.ancestors(node)))
        self.queries, self.truths = [], []
        for node in rng.choice([n for n in world.parents if world.parents[n]], QUERIES):
            cause = str(rng.choice(world.ancestors(node)))
            do = {cause: float(data[cause].quantile(rng.uniform(0.05, 0.95)))}
            self.queries.append((str(node), do))
            self.truths.append(world.sample(200_000, rng, do)[node].mean())
        self.outliers = [planted_outlier(world, data, self.target, rng) for _ in range(OUTLIERS)]

    def scored(self, fit: Any, query: Any, explain: Any) -> list[float]:
        """The mean error in standard deviations, the share of causes ranked first, and seconds."""
        fitting, model = cpu_seconds(fit, 1)
        asking, means = cpu_seconds(lambda: [query(model, *each) for each in self.queries], 1)
        explaining, named = cpu_seconds(
            lambda: [explain(model, row) for _, row in self.outliers], 1
        )
        scales = [self.data[node].std() for node, _ in self.queries]
        error = np.mean(abs(np.subtract(means, self.truths)) / scales)
        first = np.mean(
            [name == cause for name, (cause, _) in zip(named, self.outliers, strict=True)]
        )
        return [error, first, fitting, asking, explaining, fitting + asking + explaining]

    def ours(self, printed: bool) -> list[float]:
        """`printed` answers have their intervals worked out, which DoWhy's do not."""

        def read(answer: Any) -> Any:
            str(answer) if printed else None
            return answer

        return self.scored(
            lambda: lt.fit(self.world.graph, self.data),
            lambda model, node, do: read(model.query(node, do=do, draws=DRAWS)).mean,
            lambda model, row: read(model.explain(row, self.target)).root_cause,
        )

    def theirs(self) -> list[float]:
        import networkx as nx
        from dowhy import gcm

        gcm.config.disable_progress_bars()
        gcm.config.set_default_n_jobs(1)
        gcm.util.general.set_random_seed(0)

        def fit() -> Any:
            model = gcm.InvertibleStructuralCausalModel(nx.DiGraph(self.world.parents).reverse())
            gcm.auto.assign_causal_mechanisms(model, self.data)
            gcm.fit(model, self.data)
            return model

        def query(model: Any, node: str, do: dict[str, float]) -> float:
            actions = {name: lambda _, value=value: value for name, value in do.items()}
            return gcm.interventional_samples(model, actions, num_samples_to_draw=DRAWS)[
                node
            ].mean()

        def explain(model: Any, row: pd.DataFrame) -> str:
            scores = gcm.attribute_anomalies(model, self.target, row)
            return max(scores, key=lambda node: scores[node][0])

        logging.disable(logging.WARNING)
        with warnings.catch_warnings(action="ignore"):
            return self.scored(fit, query, explain)


def _beside_dowhy() -> Iterator[tuple[Any, ...]]:
    Trial(0).ours(True)
    trials = (Trial(FIRST_SEED + seed) for seed in range(MODELS))
    ours, printed, theirs = np.mean([[t.ours(False), t.ours(True), t.theirs()] for t in trials], 0)
    yield "DoWhy", *theirs.tolist(), 1.0
    yield "Latentia", *ours.tolist(), theirs[-1] / ours[-1]
    yield "Latentia, with intervals", *printed.tolist(), theirs[-1] / printed[-1]


def dowhy() -> None:
    header = ["Tool", "Error", "Cause ranked first", "Fit (s)", f"{QUERIES} interventions (s)"]
    header += [f"{OUTLIERS} outliers (s)", "All (s)", "Times faster"]
    print_table(
        f"{MODELS} nonlinear models of {NODES} nodes, {ROWS:,} rows", header, _beside_dowhy()
    )


def _changes(runs: int = 20) -> Iterator[tuple[Any, ...]]:
    for kind in ("nonlinear", "count", "skewed"):
        found = []
        for seed in range(FIRST_SEED, FIRST_SEED + runs):
            rng = np.random.default_rng(seed)
            world = random_world(kind, 8, rng)
            cause = str(rng.choice([*world.ancestors("x7"), "x7"]))
            old, new = world.sample(ROWS, rng), world.sample(ROWS, rng, pushed={cause: 0.5})
            before, after = (
                world.sample(200_000, np.random.default_rng(0), pushed=p)["x7"].mean()
                for p in (None, {cause: 0.5})
            )
            answer = lt.explain_change(world.graph, old, new, "x7")
            low, high = answer.interval.get(cause, (0, 0))
            found.append(
                [
                    cause in answer.changed,
                    bool(set(answer.changed) - {cause}),
                    low <= after - before <= high,
                ]
            )
        yield kind, runs, *np.mean(found, axis=0).tolist()


def changes() -> None:
    header = [
        "Models",
        "Number",
        "Change found",
        "Another node blamed too",
        "Interval holds its effect",
    ]
    print_table("One node's noise moved by half a standard deviation", header, _changes())


STUDIES = (changes, dowhy)

if __name__ == "__main__":
    run_studies(STUDIES)
