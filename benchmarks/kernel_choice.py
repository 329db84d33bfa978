"""Kernels that the data choose: coverage, lines kept, hard cases, real tables and size.

The choice was tuned on seeds below 2,000, and is reported on others.
"""

import json
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

import latentia as lt
from benchmarks.harness import cpu_seconds, print_table, reference_data, run_studies
from benchmarks.structural_worlds import KINDS, random_world

Row = tuple[Any, ...]

FIRST_SEED = 2000
SIZES = (200, 500, 2000, 10_000)


def mean_and_interval(answer: Any) -> tuple[float, tuple[float, float]]:
    return answer.mean, getattr(answer, "mean_interval", None) or answer.interval


def intervention_trial(
    kind: str, rows: int, seed: int, choices: Sequence[str] = ("auto",)
) -> Iterator[tuple[bool, float]]:
    """For each choice of kernels: whether the interval of one `do` query holds the truth; and its
    error, in the target's standard deviations. A refusal counts as a miss."""
    rng = np.random.default_rng(seed)
    world = random_world(kind, 5, rng)
    data, cause = world.sample(rows, rng), str(rng.choice(world.ancestors("x4")))
    do = {cause: data[cause].quantile(rng.uniform(0.05, 0.95), "nearest")}
    truth = world.sample(40 * max(rows, 2500), rng, do)["x4"].mean()
    for kernels in choices:
        answer = lt.fit(world.graph, data, kernels=kernels).query("x4", do=do)
        if not answer.determined:
            yield False, np.nan
            continue
        mean, (low, high) = mean_and_interval(answer)
        yield low <= truth <= high, abs(mean - truth) / data["x4"].std()


def _coverage(first: int = FIRST_SEED, models: int = 25) -> Iterator[Row]:
    every = []
    for k, kind in enumerate(KINDS):
        for s, rows in enumerate(SIZES):
            seeds = first + models * (k * len(SIZES) + s) + np.arange(models)
            found = [
                [*intervention_trial(kind, rows, int(seed), ("auto", "gaussian"))] for seed in seeds
            ]
            every += found
            yield kind, rows, models, *np.nanmean(found, axis=0).ravel().tolist()
    yield "all", "", len(every), *np.nanmean(every, axis=0).ravel().tolist()


def coverage() -> None:
    header = [
        "Models",
        "Rows",
        "Number",
        "Covered",
        "Error",
        "Covered with lines",
        "Error with lines",
    ]
    print_table("95% intervals of do queries in random five-node models", header, _coverage())


def _lines() -> Iterator[Row]:
    for rows, models in ((100, 50), (500, 50), (2000, 50), (100_000, 10)):
        kinds, seconds = [], np.zeros(2)
        for seed in range(FIRST_SEED, FIRST_SEED + models):
            truth = lt.simulate(20, rows, seed=seed)
            ours, model = cpu_seconds(lambda t=truth: lt.fit(t.graph, t.data))
            lines, _ = cpu_seconds(lambda t=truth: lt.fit(t.graph, t.data, kernels="gaussian"))
            kinds += [kernel.kind == "gaussian" for kernel in model.kernels.values()]
            seconds += ours, lines
        yield rows, len(kinds), float(np.mean(kinds)), seconds[0] / models, seconds[0] / seconds[1]


def lines() -> None:
    header = [
        "Rows",
        "Nodes",
        "Share that stay lines",
        "Seconds a fit",
        "As a multiple of lines alone",
    ]
    print_table("Linear models of 20 nodes", header, _lines())


def confounded_curve(rng: np.random.Generator, rows: int = 2000) -> tuple[Any, float]:
    z, a, b = rng.standard_normal((3, rows))
    data = {"z": z, "x": z * z + a, "y": 2 * z * z + b}
    return lt.fit("z --> x; z --> y; x --> y", data).query("y", do={"x": 4}), 2.0


def low_count(rng: np.random.Generator, rows: int = 2000) -> tuple[Any, float]:
    x = rng.standard_normal(rows)
    model = lt.fit("x --> y", {"x": x, "y": rng.poisson(np.exp(0.8 * x))})
    return model.query("y", do={"x": -2}), float(np.exp(-1.6))


def lognormal(rng: np.random.Generator, rows: int = 2000) -> tuple[Any, float]:
    x, noise = rng.standard_normal((2, rows))
    return lt.fit("x --> y", {"x": x, "y": np.exp(x / 2 + noise)}).query("y", do={"x": 1}), np.e


def blanks_by_another_column(rng: np.random.Generator, rows: int = 2000) -> tuple[Any, float]:
    x, a, b = rng.standard_normal((3, rows))
    w = x + a + 0.3 * b
    data = {"x": x, "y": np.where(w > 0, np.nan, x + a), "w": w}
    return lt.fit("x --> y", data).query("y", do={"x": 1}), 1.0


def blank_cause_of_a_curve(rng: np.random.Generator, rows: int = 1000) -> tuple[Any, float]:
    x, noise = rng.standard_normal((2, rows))
    y = np.sin(2 * x) + x + 0.5 * noise
    data = {"x": np.where((y > 0.5) & (rng.random(rows) < 0.6), np.nan, x), "y": y}
    return lt.fit("x --> y", data).query("y", do={"x": 0.8}), float(np.sin(1.6) + 0.8)


def weak_instrument(rng: np.random.Generator, rows: int = 500) -> tuple[Any, float]:
    z, h, a, b = rng.standard_normal((4, rows))
    data = {"z": z, "x": (x := 0.1 * z + h + a), "y": 0.5 * x + h + b}
    model = lt.fit("z --> x --> y; (H) --> x; H --> y", data)
    return model.contrast("y", {"x": 1}, {"x": 0}), 0.5


def _hard_cases(runs: int = 20) -> Iterator[Row]:
    cases = (
        confounded_curve,
        low_count,
        lognormal,
        blanks_by_another_column,
        blank_cause_of_a_curve,
        weak_instrument,
    )
    for case in cases:
        answers = [case(np.random.default_rng(FIRST_SEED + seed)) for seed in range(runs)]
        truth, found = answers[0][1], [mean_and_interval(a) for a, _ in answers if a.determined]
        held = sum(low <= truth <= high for _, (low, high) in found)
        median = float(np.median([mean for mean, _ in found]))
        yield (
            case.__name__.replace("_", " "),
            truth,
            median,
            f"{held} of {len(found)}",
            runs - len(found),
        )
    if folder := reference_data():
        asia, given = lt.read_model(folder / "networks/asia.bif"), {"asia": "yes", "xray": "yes"}
        truth = asia.query("tub", given)["yes"]
        models = (lt.fit(asia.graph, asia.sample(2000, FIRST_SEED + seed)) for seed in range(runs))
        answers = [model.query("tub", given) for model in models]
        held = sum(low <= truth <= high for low, high in (a.interval["yes"] for a in answers))
        yield (
            "Asia, tub",
            truth,
            float(np.median([a["yes"] for a in answers])),
            f"{held} of {runs}",
            0,
        )
        table = pd.read_csv(folder / "ordered/carData-SLID.csv")
        truth = float(table.wages[table.age.between(63, 67)].mean())
        answer = lt.fit("age --> wages", table).query("wages", do={"age": 65})
        yield (
            "SLID, wages at 65",
            truth,
            answer.mean,
            "{:.1f} to {:.1f}".format(*answer.interval),
            0,
        )


def hard_cases() -> None:
    header = ["Case", "Truth", "Median estimate", "Intervals that hold it", "Refused"]
    print_table("Cases on which lines mislead", header, _hard_cases())


def _real_tables() -> Iterator[Row]:
    folder = reference_data() / "ordered"
    tally = np.zeros((2, 3))
    for name, tiers in json.loads((folder / "time_order.json").read_text()).items():
        columns = [column for tier in tiers for column in tier]
        table = pd.read_csv(folder / name)[columns].dropna().sample(frac=1, random_state=0)
        earlier = [[c for tier in tiers[:at] for c in tier][-4:] for at in range(len(tiers))]
        edges = [
            (a, "-->", b)
            for own, tier in zip(earlier, tiers, strict=True)
            for a in own
            for b in tier
        ]
        graph, whole = (
            lt.Graph(edges, nodes=columns, kind="dag"),
            lt.fit(lt.Graph(nodes=columns), table),
        )
        states = {n: v.states for n, v in whole.variables.items() if v.discrete}
        types = {
            n: "ordinal" if v.ordered else "categorical" if v.discrete else "continuous"
            for n, v in whole.variables.items()
        }
        checks = [
            lt.fit(graph, table[::2], kernels=kernels, states=states, types=types).check(
                table[1::2]
            )
            for kernels in (None, "gaussian")
        ]
        for node in (n for n in checks[0] if checks[1][n].kind != "table" and graph.parents(n)):
            tally += [[1, not check[node].faults, check[node].explained] for check in checks]
    for label, (count, sound, explained) in zip(
        ("Chosen by the data", "Lines"), tally, strict=True
    ):
        yield label, int(count), sound / count, explained / count


def real_tables() -> None:
    if reference_data():
        header = ["Kernels", "Nodes", "Share that pass the check", "Mean variance explained"]
        print_table(
            "22 real tables, fitted on one half and checked on the other", header, _real_tables()
        )


def _many_states() -> Iterator[Row]:
    for rows in (5000, 50_000):
        for child in ("line", "curve", "binary"):
            seconds = []
            for levels in (100, 1000):
                rng = np.random.default_rng(FIRST_SEED)
                group, (x, noise) = rng.integers(levels, size=rows), rng.standard_normal((2, rows))
                y = (
                    rng.normal(size=levels)[group]
                    + (np.sin(2 * x) if child == "curve" else x)
                    + noise
                )
                data = pd.DataFrame(
                    {
                        "g": pd.Categorical(group).rename_categories(lambda k: f"g{k}"),
                        "x": x,
                        "y": y > 0 if child == "binary" else y,
                    }
                )
                seconds.append(cpu_seconds(lambda data=data: lt.fit("g --> y; x --> y", data))[0])
            yield rows, child, *seconds, seconds[1] / seconds[0]


def many_states() -> None:
    header = ["Rows", "Child", "100 states (s)", "1,000 states (s)", "Ratio"]
    print_table("A parent with many states", header, _many_states())


def _peak_bytes(call: Callable[[], Any]) -> int:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def _entry_points(rows: int) -> dict[str, Callable[[], Any]]:
    rng = np.random.default_rng(FIRST_SEED)
    bent, skewed = (
        random_world(kind, 5, np.random.default_rng(FIRST_SEED + 1))
        for kind in ("nonlinear", "skewed")
    )
    data, amounts, line = bent.sample(rows, rng), skewed.sample(rows, rng), lt.simulate(10, rows)
    later, model = bent.sample(rows, rng, pushed={"x0": 0.5}), lt.fit(bent.graph, data)
    cause = bent.parents["x4"][0]
    gapped = data.assign(**{cause: data[cause].mask(rng.random(rows) < 0.1)})
    proxy = data["x4"] + rng.standard_normal(rows)
    helped = data.assign(x4=data["x4"].mask(proxy > 1), proxy=proxy)
    return {
        "fit, lines": lambda: lt.fit(line.graph, line.data),
        "fit, curves": lambda: lt.fit(bent.graph, data),
        "fit, skewed": lambda: lt.fit(skewed.graph, amounts),
        "fit, gaps": lambda: lt.fit(bent.graph, gapped),
        "fit, gaps and another column": lambda: lt.fit(bent.graph, helped),
        "query": lambda: str(model.query("x4", do={"x0": 1})),
        "contrast": lambda: str(model.contrast("x4", "x0 = x0 + 1")),
        "counterfactual of a table": lambda: model.counterfactual(
            "x4", data, "x0 = x0 + 1"
        ).to_frame(),
        "explain": lambda: str(model.explain(data.iloc[0], "x4")),
        "explain_change": lambda: str(lt.explain_change(bent.graph, data, later, "x4")),
        "strengths": lambda: str(model.strengths()),
        "check": lambda: model.check(data),
    }


def _growth() -> Iterator[Row]:
    sizes = [_entry_points(rows) for rows in (20_000, 200_000)]
    for name in sizes[0]:
        seconds = [cpu_seconds(calls[name], 1 if "gaps" in name else 3)[0] for calls in sizes]
        peaks = [_peak_bytes(calls[name]) for calls in sizes]
        yield name, *seconds, seconds[1] / seconds[0], peaks[1] / peaks[0]


def growth() -> None:
    header = ["Call", "20,000 rows (s)", "200,000 rows (s)", "Time grows", "Memory grows"]
    print_table("Ten times the rows", header, _growth())


STUDIES = (coverage, lines, hard_cases, real_tables, many_states, growth)

if __name__ == "__main__":
    run_studies(STUDIES)
