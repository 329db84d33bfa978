"""How often `lt.effect` is confidently wrong, how well its intervals cover, and how fast it is."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import latentia as lt
from benchmarks import effect_questions as questions
from benchmarks import effect_studies
from benchmarks.harness import cpu_seconds, print_table, reference_data, run_studies

# The verdict's thresholds were chosen on seeds below 500.
FRESH = 10_000
SIMULATIONS = 200
NHEFS_BEFORE = "sex race age education smokeintensity smokeyrs exercise active wt71"
LALONDE_BEFORE = "age educ black hisp marr nodeg re74 re75"


def verdict_rows() -> Iterator[list[Any]]:
    families: dict[str, tuple[Callable, int]] = {
        "linear, 5,000 rows": (questions.linear, 300),
        "linear, 500 rows": (partial(questions.linear, rows=500), 200),
        "nonlinear, monotone": (questions.nonlinear, 100),
        "nonlinear, some curves folded": (
            partial(questions.nonlinear, curves=questions.FOLDED),
            100,
        ),
    }
    if folder := reference_data():
        for name, hide in (("alarm", 4), ("child", 2)):
            model = lt.read_model(folder / "networks" / f"{name}.bif")
            family = partial(questions.categorical, model=model, hide=hide)
            families[f"{name}, {hide} columns hidden"] = family, 100
    for name, (family, models) in families.items():
        tally: Counter[str] = Counter()
        for question in (q for seed in range(FRESH, FRESH + models) for q in family(seed)):
            mark, decidable = questions.score(question), question.kind != "open"
            tally.update([mark, "all", *["decidable", f"decidable {mark}"] * decidable])
        yield [
            name,
            tally["all"],
            f"{tally['wrong'] / tally['all']:.1%}",
            f"{tally['decidable right'] / tally['decidable']:.1%}",
            tally["wrongly confounded"],
            tally["refused"],
        ]


def time_order_rows() -> Iterator[list[Any]]:
    tallies: dict[str, Counter[str]] = {"adjustable": Counter(), "confounded": Counter()}
    for seed in range(FRESH, FRESH + 300):
        for question, before in questions.in_time_order(seed):
            tallies[question.kind][questions.score(question, before=before)] += 1
    for kind, tally in tallies.items():
        tally["confounded"] += tally.pop("wrongly confounded", 0)
        marks = "right", "wrong", "assumed", "ambiguous", "confounded"
        yield [kind, tally.total(), *(f"{tally[mark] / tally.total():.1%}" for mark in marks)]


def coverage_rows() -> Iterator[list[Any]]:
    for name, study in (effect_studies.STUDIES | effect_studies.SMALL_ARMS).items():
        intervals = np.array(study.intervals(range(FRESH, FRESH + SIMULATIONS), 1_000))
        held = (intervals[:, 0] <= study.truth) & (study.truth <= intervals[:, 1])
        yield [name, len(intervals), f"{held.mean():.1%}"]


def real_rows() -> Iterator[list[Any]]:
    if not (folder := reference_data()):
        return
    before, job = LALONDE_BEFORE.split(), ("trt", "re78")
    cases = {
        "NHEFS": ("nhefs/NHEFS.csv", "qsmk", "wt82_71", NHEFS_BEFORE.split(), "ate"),
        "LaLonde's trial": ("lalonde/nsw74demo.csv", *job, before, "ate"),
        "PSID controls, att": ("lalonde/nsw74psid1.csv", *job, before, "att"),
        "PSID controls, ate": ("lalonde/nsw74psid1.csv", *job, before, "ate"),
        "PSID, att, earnings hidden": ("lalonde/nsw74psid1.csv", *job, before[:-2], "att"),
    }
    for name, (path, x, y, earlier, estimand) in cases.items():
        try:
            answer = lt.effect(folder / "tables" / path, x, y, earlier, estimand=estimand)
        except lt.InputError as error:
            yield [name, "refused", str(error).split(". ")[0]]
        else:
            yield [name, answer.verdict, answer.headline]


def speed_rows() -> Iterator[list[Any]]:
    for columns, models in ((20, 10), (200, 4)):
        times = []
        for seed in range(FRESH, FRESH + models):
            study = lt.simulate(columns, 5_000, degree=3, hidden=columns // 5, seed=seed)
            for x, y, _ in questions.pairs(study.graph, study.data.corr(), seed):
                times.append(cpu_seconds(partial(lt.effect, study.data, x, y, workers=1), 2)[0])
        yield [columns, len(times), float(np.median(times)), max(times)]


def speed():
    header = ["Columns", "Questions", "Median s", "Most s"]
    print_table("One question on 5,000 rows", header, speed_rows())


def real():
    print_table("Tables with an accepted answer", ["Table", "Verdict", "Answer"], real_rows())


def coverage():
    print_table("95% intervals on 1,000 rows", ["Study", "Intervals", "Cover"], coverage_rows())


def verdicts():
    header = ["Data", "Questions", "Confidently wrong", "Decidable, right"]
    print_table(
        "Verdicts without time order", [*header, "Wrongly confounded", "Refused"], verdict_rows()
    )


def time_order():
    header = ["Truth", "Questions", "Supported, right", "Supported, wrong", "Assumed"]
    print_table("Verdicts with time order", [*header, "Ambiguous", "Confounded"], time_order_rows())


STUDIES = (speed, real, coverage, verdicts, time_order)

if __name__ == "__main__":
    run_studies(STUDIES)
