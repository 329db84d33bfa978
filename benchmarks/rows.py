"""Groups, series, weights, censoring and missing outcomes: coverage, false alarms and speed."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import latentia as lt
from benchmarks import row_studies
from benchmarks.harness import cpu_seconds, print_table, reference_data, run_studies
from benchmarks.row_studies import MAIN, OTHERS, RowStudy, autoregression

# Limits were chosen on seeds below 1,000.
FRESH = range(10_000, 10_500)
UNLOOKED = {"group": False, "time": False}
WAGE_BEFORE = ["educ", "black", "hisp", "exper", "expersq", "married"]
ROTTERDAM_BEFORE = ["age", "meno", "size", "grade", "nodes", "pgr", "er", "chemo"]


def tally(study: RowStudy, seeds: range, **options: Any) -> list[Any]:
    covered, refused = [], 0
    for seed in seeds:
        try:
            if (answer := study.answer(seed, **options)).interval:
                covered.append(study.covers(answer))
        except lt.InputError:
            refused += 1
    return [len(covered), refused, f"{np.mean(covered):.1%}" if covered else ""]


def coverage(studies=MAIN, seeds=FRESH):
    header = ["Study", "Intervals", "Refused", "Cover"]
    rows = ([name, *tally(study, seeds)] for name, study in studies.items())
    print_table("95% intervals, with the structure declared", header, rows)


def harder():
    coverage(OTHERS, FRESH[:200])


def undeclared():
    """Weights cannot be told from other numbers, so they are not looked for."""
    rows = (
        [
            name,
            *tally(study, FRESH, declare=False),
            tally(study, FRESH[:100], declare=False, event=False, **UNLOOKED)[2],
        ]
        for name, study in MAIN.items()
        if "weights" not in study.declared
    )
    header = ["Study", "Intervals", "Refused", "Cover", "Cover, if nothing is looked for"]
    print_table("95% intervals, with nothing declared", header, rows)


def unrelated_series(rng, slope=0.9, periods=500):
    table = pd.DataFrame(autoregression(rng, slope, 6, periods).T, columns=[*"abcdef"])
    return table.assign(date=pd.date_range("2015-01-01", periods=periods))


def unrelated_groups(rng, sizes=(50,) * 40):
    """Two columns describe whole groups, two share their luck, and two vary from row to row."""
    group = np.repeat(np.arange(len(sizes)), sizes)
    shared, own = rng.normal(size=(6, len(sizes)))[:, group], rng.normal(size=(6, len(group)))
    share = np.array([1, 1, 0.5, 0.2, 0, 0])[:, None]
    table = pd.DataFrame((share**0.5 * shared + (1 - share) ** 0.5 * own).T, columns=[*"abcdef"])
    return table.assign(village=group)


def unrelated_but_sampled(rng):
    """Rows in which the first two columns agree are sampled more often."""
    values = rng.normal(size=(20_000, 6))
    chance = 0.02 + 0.15 * (values[:, 0] * values[:, 1] > 0.3)
    rows = rng.random(len(values)) < chance
    return pd.DataFrame(values[rows], columns=[*"abcdef"]).assign(weight=1 / chance[rows])


UNRELATED: dict[str, tuple[Callable, dict[str, str]]] = {
    "500 days, autocorrelation 0.9": (unrelated_series, {}),
    "100 days, autocorrelation 0.9": (partial(unrelated_series, periods=100), {}),
    "500 days, random walks": (partial(unrelated_series, slope=1), {}),
    "40 villages": (unrelated_groups, {}),
    "12 uneven villages": (partial(unrelated_groups, sizes=row_studies.UNEVEN), {}),
    "200 people seen 10 times": (partial(unrelated_groups, sizes=(10,) * 200), {}),
    "unequal sampling weights": (unrelated_but_sampled, {"weights": "weight"}),
}


def false_edge_rows() -> Iterator[list[Any]]:
    for name, (draw, declared) in UNRELATED.items():
        counts = []
        for table in (draw(np.random.default_rng(seed)) for seed in FRESH[:100]):
            found = [lt.discover(table, m, workers=1, **declared) for m in ("auto", "pc")]
            found.append(lt.discover(table[[*"abcdef"]], workers=1, **UNLOOKED))
            counts.append([len(each.graph.edges) for each in found])
        yield [name, *np.mean(counts, axis=0).tolist()]


def false_edges():
    header = ["Rows", "Default search", "PC", "Default, as independent rows"]
    print_table("Edges among six unrelated columns", header, false_edge_rows())


def simulated_tables(seeds: range) -> Iterator[pd.DataFrame]:
    """Independent rows with ages, counts, regions, dates and counters, in many orders."""
    for seed in seeds:
        rng = np.random.default_rng(seed)
        rows = int(rng.choice([100, 500, 3000]))
        table = lt.simulate(8, rows, degree=3, seed=seed).data.set_axis([*"abcdefgh"], axis=1)
        table = table / table.std()
        table = table.assign(
            a=(table.a > 0) * 1,
            b=(45 + 12 * table.b).round(),
            c=np.exp(table.c).round(),
            d=pd.cut(table.d, 4, labels=["north", "east", "south", "west"]).astype(str),
            region=rng.integers(1, 31, rows),
        )
        keys = [[], ["e"], ["a", "f"], ["b"], ["d", "c", "g"], [*table]][seed % 6]
        table = table.sort_values(keys) if keys else table
        dates = pd.Timestamp(2020, 1, 1) + pd.to_timedelta(rng.integers(0, 900, rows), "D")
        yield table.assign(number=np.arange(rows), enrolled=dates)


def real_tables(folder: Path) -> Iterator[pd.DataFrame]:
    for path in sorted(folder.glob("*/*.*")) + sorted(folder.glob("*.csv")):
        if path.suffix in (".csv", ".txt") and not any(
            word in path.name for word in ("knowledge", "graph", "cov", "codebook", "dictionary")
        ):
            yield pd.read_csv(path, sep="," if path.suffix == ".csv" else "\t", na_values="*")


def calls(table: pd.DataFrame, count: int, seed: int) -> Iterator[Callable[..., Any]]:
    """A search of the columns that can be searched, and questions about random pairs of them."""
    rng, names = np.random.default_rng(seed), []
    for name in table.columns[table.notna().mean() > 0.7]:
        try:
            lt.check(lt.Graph(nodes=[name]), table[[name]], **UNLOOKED)
        except lt.InputError:
            continue
        names.append(name)
    yield partial(lt.discover, table, columns=names, workers=1)
    for _ in range(count if names[2:] else 0):
        x, y, *before = rng.permutation(names)[:5].tolist()
        yield partial(lt.effect, table, x, y, before, workers=1)


def answer_of(call: Callable[..., Any], **options: Any) -> Any:
    try:
        found = call(**options)
    except lt.InputError:
        return None
    return getattr(found, "verdict", None), getattr(found, "interval", None), found.graph.edges


def changes(tables: Iterator[pd.DataFrame], questions: int) -> list[Any]:
    changed, seconds = [], np.zeros((2, 2))
    for seed, table in enumerate(tables):
        for call in calls(table, questions, seed):
            asks = call.func is lt.effect
            off = UNLOOKED | ({"event": False} if asks else {})
            # Whichever goes first warms the caches, so they take turns.
            turn = 1 if len(changed) % 2 else -1
            runs = [cpu_seconds(partial(answer_of, call, **o), 1) for o in (off, {})[::turn]][
                ::turn
            ]
            changed.append(runs[0][1] != runs[1][1])
            seconds[int(asks)] += [run[0] for run in runs]
    added = (f"{looked / plain - 1:.1%}" for plain, looked in seconds)
    return [len(changed), f"{np.mean(changed):.1%}", *added]


def independent():
    changes(simulated_tables(range(4)), 2)  # Compiling is not timed.
    rows = [("simulated, most of them sorted", simulated_tables(FRESH[:60]), 4)]
    if folder := reference_data():
        rows.append(("real", real_tables(folder / "tables"), 10))
    header = ["Tables", "Answers", "Changed", "Time added to discover", "To effect"]
    title = "What looking for structure does to independent rows"
    print_table(title, header, ([name, *changes(*rest)] for name, *rest in rows))


def real_answers(folder: Path) -> Iterator[tuple[str, Any]]:
    studies = folder / "studies"
    hiv = pd.read_csv(studies / "thornton_hiv.csv").dropna(subset="villnum")
    yield "thornton_hiv", lt.effect(hiv, "any", "got", [], group="villnum")
    wages = partial(lt.effect, studies / "wagepan.csv", "union", "lwage", group="nr", time="year")
    yield "wagepan, pooled", wages(before=WAGE_BEFORE)
    yield "wagepan, within", wages(before=["nr", "married", "expersq"])
    timed = {"event": "status", "horizon": 365}
    yield "veteran", lt.effect(studies / "veteran.csv", "trt", "time", [], **timed)
    timed = {"event": "death", "horizon": 1825, "estimand": "att"}
    yield (
        "rotterdam",
        lt.effect(studies / "rotterdam.csv", "hormon", "dtime", ROTTERDAM_BEFORE, **timed),
    )
    yield "USMacroG", lt.effect(studies / "USMacroG.csv", "population", "cpi", [])


def real():
    answers = real_answers(folder) if (folder := reference_data()) else ()
    rows = ([name, a.estimate, a.standard_error, *a.interval] for name, a in answers)
    print_table("Real studies", ["Study", "Estimate", "Standard error", "From", "To"], rows)


def speed_rows() -> Iterator[list[Any]]:
    rng, rows = np.random.default_rng(0), 1_000_000
    group = rng.integers(0, 10_000, rows)
    a, b, c, own, luck = rng.normal(size=(5, rows)) + rng.normal(size=(5, 10_000))[:, group]
    for kind, x in (("a dose", a + own), ("two arms", (0.3 * a + own > 0) * 1)):
        table = pd.DataFrame({"a": a, "b": b, "c": c, "x": x, "y": x + a + b + luck})
        asks = {"effect": partial(lt.effect, treatment="x", outcome="y", before=[*"abc"])}
        for name, call in (asks | {"discover": lt.discover}).items():
            plain = cpu_seconds(partial(call, table, workers=1), 2)[0]
            grouped = cpu_seconds(partial(call, table.assign(g=group), group="g", workers=1), 2)[0]
            yield [f"{name}, {kind}", plain, grouped, grouped / plain]


def speed():
    header = ["Call", "Ungrouped, CPU s", "In 10,000 groups", "Ratio"]
    print_table("A million rows", header, speed_rows())


STUDIES = (real, speed, false_edges, independent, coverage, undeclared, harder)

if __name__ == "__main__":
    run_studies(STUDIES)
