"""How the time and the memory of every entry point grow with ten times the rows.

Memory is the peak of what Python and NumPy allocate during the call, without the table.
`python -m benchmarks.growth effects` runs one family.
"""

import gc
import tempfile
import tracemalloc
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import latentia as lt
from benchmarks.harness import cpu_seconds, print_table, run_studies

ROWS, FACTOR, LIMIT = 10_000, 10, 12
# Calls are repeated for about this long, and the quickest counts.
SECONDS = 0.5

# From a number of rows to the call that is measured.
Work = Callable[[int], Callable[[], Any]]

STUDY = (
    "age --> dose --> pulse --> cure; age --> cure; dose --> cure; mass --> dose; mass --> cure; "
    "lottery --> dose; diet --> cure"
)
BEFORE = ["age", "mass", "diet", "lottery"]
FACTORS = "age --> (A) --> (B) --> days; age --> days; " + "; ".join(
    f"{factor} --> {factor.lower()}{item}" for factor in "AB" for item in range(4)
)
ITEMS = [f"{factor}{item}" for factor in "ab" for item in range(4)]
SERIES = "heat[-1] --> heat; heat[-1] --> demand; demand[-1] --> demand; demand[-2] --> price"
WORLD = lt.simulate(12, 100, seed=1).graph


def simulated(graph: Any, **options: Any) -> Callable[[int], pd.DataFrame]:
    return cache(lambda rows: lt.simulate(graph, rows, seed=1, **options).data)


def changed(table: Callable[[int], pd.DataFrame], change: Callable[..., Any]) -> Callable:
    return lambda rows: change(table(rows), np.random.default_rng(0))


def gapped(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    return table.mask(rng.random(table.shape) < 0.03)


def grouped(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    groups = np.arange(len(table)) // 20
    luck = rng.normal(size=(groups[-1] + 1, table.shape[1]))[groups]
    return (table + luck / 2).assign(clinic=groups)


def weighted(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    return table.assign(weight=rng.uniform(1, 3, len(table)))


def treated(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    return table.assign(dose=table.dose + 2 * rng.logistic(size=len(table)) > 0)


def censored(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    death, dropout = (rng.exponential(size=len(table)) * s for s in (np.exp(table.cure / 9), 2))
    return table.assign(cure=np.minimum(death, dropout), died=death < dropout)


def panel(rows: int, lasting: bool = False) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    unit, period = np.divmod(np.arange(rows), 10)
    luck = rng.normal(size=rows)[unit]
    dose = period >= rng.integers(3, 13, rows)[unit] if lasting else luck + rng.normal(size=rows)
    cure = dose + luck + period / 5 + rng.normal(size=rows)
    return pd.DataFrame({"unit": unit, "period": period, "dose": dose, "cure": cure})


linear, discrete = simulated(WORLD), simulated(WORLD, kind="categorical")
mixed, curved = simulated(WORLD, kind="mixed"), simulated(WORLD, kind="nonlinear")
scales = changed(linear, lambda t, rng: (t / t.std()).round().clip(-2, 2))
study, series = simulated(STUDY, weights=0.5), simulated(SERIES, weights=0.6)
arms, yes_no = changed(study, treated), simulated(STUDY, kind="categorical", levels=2)
factors = simulated(FACTORS, weights=(0.8, 1.2), noise="exponential")
items = changed(factors, lambda t, rng: t[ITEMS])
answers = changed(items, lambda t, rng: (t / t.std()).round().clip(-2, 2))
proxies = simulated("(U) --> dose --> cure; U --> cure; U --> a; U --> b; U --> c", weights=0.9)


def on(table: Callable[[int], Any], call: Callable[..., Any], *more: Any, **options: Any) -> Work:
    return lambda rows: partial(call, table(rows), *more, **options)


def discover(table: Callable[[int], Any], *more: Any, **options: Any) -> Work:
    return on(table, lt.discover, *more, workers=1, **options)


def effect(table: Callable[[int], Any], before: Any = BEFORE, **options: Any) -> Work:
    return on(table, lt.effect, "dose", "cure", before, workers=1, **options)


def fit(table: Callable[[int], Any], graph: Any = WORLD, **options: Any) -> Work:
    return on(table, partial(lt.fit, graph), **options)


def fitted(table: Callable[[int], Any], use: Callable[[Any, Any], Any]) -> Work:
    return lambda rows: partial(use, lt.fit(STUDY, data := table(rows)), data)


@cache
def folder() -> tempfile.TemporaryDirectory:
    return tempfile.TemporaryDirectory()


def as_file(table: Callable[[int], pd.DataFrame]) -> Callable[[int], Path]:
    def write(rows: int) -> Path:
        table(rows).to_csv(path := Path(folder().name, f"{rows}.csv"), index=False)
        return path

    return write


def growth(work: Work, rows: int) -> list[float]:
    """Seconds and bytes, for these rows and for more."""
    figures = []
    work(rows // FACTOR)()
    for count in (rows, FACTOR * rows):
        call = work(count)
        gc.collect()
        tracemalloc.start()
        traced = cpu_seconds(call, 1)[0]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        figures += [cpu_seconds(call, int(np.clip(SECONDS / traced, 1, 5)))[0], peak]
    return figures


def report(title: str, works: dict[str, Work], rows: int = ROWS) -> None:
    def lines() -> Iterator[list[Any]]:
        for name, work in works.items():
            seconds, peak, more_seconds, more_peak = growth(work, rows)
            ratios = more_seconds / seconds, more_peak / peak
            over = "over" * (max(ratios) > LIMIT)
            yield [name, more_seconds, ratios[0], more_peak / 1e6, ratios[1], over]

    header = ["Work", "CPU s", "Growth", "Peak MB", "Growth", f"Limit of {LIMIT}"]
    print_table(f"{title}, from {rows:,} to {FACTOR * rows:,} rows", header, lines())


def tables() -> None:
    works = {
        "read_table": on(as_file(mixed), lt.read_table),
        "stream_covariance": on(as_file(linear), lt.stream_covariance),
        "simulate": lambda rows: partial(lt.simulate, WORLD, rows, kind="mixed"),
        "check": on(linear, partial(lt.check, WORLD)),
        "check, mixed": on(mixed, partial(lt.check, WORLD)),
        "check, groups": on(changed(linear, grouped), partial(lt.check, WORLD), group="clinic"),
    }
    report("Tables and checks", works)


def searches() -> None:
    experiments = simulated(WORLD, experiments=WORLD.nodes[:3])
    works = {
        "linear": discover(linear),
        "categorical": discover(discrete),
        "mixed": discover(mixed),
        "five-point scales": discover(scales),
        "skewed": discover(changed(linear, lambda t, rng: np.exp(t / t.std()))),
        "nonlinear": discover(curved),
        "gaps": discover(changed(linear, gapped)),
        "groups": discover(changed(linear, grouped), group="clinic"),
        "weights": discover(changed(linear, weighted), weights="weight"),
        "lags": discover(series, lags=2),
        "lags, chosen": discover(series, lags="auto"),
        "experiments": discover(experiments, experiments="experiment"),
        "factors": discover(factors, latents=True),
        "resamples": discover(linear, resamples=6),
        "targets": discover(linear, targets=WORLD.nodes[:2]),
        "PC, categorical": discover(discrete, "pc"),
        "PC with RCoT": discover(changed(study, lambda t, rng: t.iloc[:, :4]), "pc", "rcot"),
        "ICD": discover(linear, "icd"),
        "LiNGAM": discover(simulated(WORLD, noise="exponential"), "lingam"),
    }
    report("discover", works)


def effects() -> None:
    by_unit = {"before": None, "group": "unit", "time": "period"}
    cut = changed(study, lambda t, rng: t.assign(dose=t.age > 0))
    lost = changed(arms, lambda t, rng: t.assign(cure=t.cure.mask(rng.random(len(t)) < 0.2)))
    works = {
        "nothing stated": effect(study, None),
        "a dose": effect(study),
        "two arms": effect(arms),
        "a ratio of risks": effect(yes_no, scale="ratio"),
        "a graph": effect(arms, None, graph=STUDY.replace("dose --> pulse", "dose <-> pulse")),
        "a plan": effect(arms, adjust=BEFORE, estimator="ipw"),
        "gaps": effect(changed(study, gapped)),
        "missing outcomes": effect(lost),
        "events": effect(changed(arms, censored), event="died", horizon=1),
        "groups": effect(changed(changed(study, grouped), treated), group="clinic"),
        "groups, found": effect(changed(study, grouped)),
        "weights": effect(changed(arms, weighted), weights="weight"),
        "subgroups": effect(arms, by="age"),
        "subgroups, found": effect(arms, by="auto"),
        "doses": effect(study, doses="auto"),
        "mediation": effect(study, through="pulse"),
        "resamples": effect(study, resamples=6),
        "a table": on(study, lt.effect, ["dose", "pulse"], ["cure"], BEFORE, workers=1),
        "lags": on(series, lt.effect, "heat", "price", lags=2, workers=1),
        "factors": on(factors, lt.effect, "A", "days", "age", latents={"A": ITEMS[:4]}, workers=1),
        "a trial": effect(arms, design=lt.Trial()),
        "an instrument": effect(study, ["age"], design=lt.Instrument("lottery")),
        "a panel": effect(panel, design=lt.Panel(), **by_unit),
        "a rollout": effect(partial(panel, lasting=True), design=lt.Rollout(), **by_unit),
        "a cutoff": effect(cut, ["mass"], design=lt.Cutoff("age", 0)),
        "proxies": effect(proxies, None, design=lt.Proxies(["a", "b", "c"])),
    }
    report("effect", works)


def latents() -> None:
    tree = simulated("A --> (H) <-- B; H --> C; H --> D; H --> E", weights=0.8)
    works = {
        "GIN": on(items, lt.find_latents),
        "five-point items": on(answers, lt.find_latents),
        "gaps": on(changed(items, gapped), lt.find_latents),
        "a polytree": on(tree, lt.find_latents, "polytree"),
    }
    report("find_latents", works)


def models() -> None:
    bent, bow = simulated(STUDY, kind="nonlinear"), "(H) --> dose --> cure; H --> cure"
    works = {
        "fit, linear": fit(linear),
        "fit, categorical": fit(discrete),
        "fit, mixed": fit(simulated(STUDY, kind="mixed"), STUDY),
        "fit, nonlinear": fit(bent, STUDY),
        "fit, gaps": fit(changed(study, gapped), STUDY),
        "fit, categorical gaps": fit(changed(yes_no, gapped), STUDY),
        "fit, a hidden node": fit(yes_no, bow, states={"H": 2}),
        "fit, groups": fit(changed(study, grouped), STUDY, group="clinic"),
        "query": fitted(bent, lambda m, t: m.query("cure", {"pulse": 1}, {"dose": 0})),
        "contrast": fitted(bent, lambda m, t: m.contrast("cure", {"dose": 1}, {"dose": 0})),
        "counterfactual": fitted(bent, lambda m, t: m.counterfactual("cure", t, {"dose": 1})),
        "sample": fitted(bent, lambda m, t: m.sample(len(t))),
        "explain": fitted(bent, lambda m, t: m.explain(t.iloc[0].to_dict(), "cure")),
        "strengths": fitted(bent, lambda m, t: m.strengths()),
        "check": fitted(bent, lambda m, t: m.check(t)),
        "explain_change": on(
            study, lambda t: lt.explain_change(STUDY, t, t.assign(cure=t.cure + 1), "cure")
        ),
        "causal_bounds": on(yes_no, lt.causal_bounds, "dose", "cure", instrument="lottery"),
    }
    report("Models and bounds", works)


def networks() -> None:
    report("Networks", {"understudy": on(yes_no, lt.understudy)}, ROWS // 5)


if __name__ == "__main__":
    run_studies([tables, searches, effects, latents, models], networks)
