"""Whether each design covers the truth, and notices when it is broken."""

import os
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

import latentia as lt
from benchmarks import design_studies as studies
from benchmarks.harness import cpu_seconds, print_table, reference_data, run_studies

RUNS = int(os.environ.get("RUNS", "500"))


def answers(draw: Callable[[Generator], studies.Study], seeds: range) -> Iterator[tuple[bool, str]]:
    """Whether the interval holds the truth, and the verdict."""
    for seed in seeds:
        study = draw(np.random.default_rng(seed))
        answer = study.ask()
        low, high = answer.interval or (np.nan, np.nan)
        yield low <= study.truth <= high, answer.verdict


def _table(title: str, draws: dict[str, Any], runs: int) -> None:
    def row(name: str) -> tuple[str, str, str]:
        held, verdicts = zip(*answers(draws[name], range(10_000, 10_000 + runs)), strict=True)
        return name, f"{np.mean(held):.1%}", f"{verdicts.count('supported') / runs:.1%}"

    print_table(f"{title}, {runs} runs", ["Study", "Covered", "`supported`"], map(row, draws))


def coverage() -> None:
    _table("Sound designs", studies.SOUND, RUNS)


def broken() -> None:
    _table("Broken designs", studies.BROKEN, RUNS // 5)


def undeclared() -> None:
    _table("With `before` alone", studies.UNDECLARED, RUNS // 5)


def real_answers(folder: Any) -> Iterator[tuple[str, Any, float, float]]:
    """Each with the accepted estimate and its standard error."""

    def ask(name: str, x: str, y: str, **options: Any) -> tuple[str, Any]:
        data = pd.read_csv(folder / "studies" / f"{name}.csv")
        if name == "thornton_hiv":
            data = data.dropna(subset="villnum")
        if name == "organ_donations":
            data[x] = (data.State == "California") & (data.Quarter_Num >= 4)
        return name, lt.effect(data, x, y, **options)

    yield *ask("thornton_hiv", "any", "got", design=lt.Trial(), group="villnum"), 0.452, 0.0227
    before = ["black", "smsa", "south", "married", "exper"]
    card = {"design": lt.Instrument("nearc4"), "before": before}
    yield *ask("close_college", "educ", "lwage", **card), 0.124, 0.049
    men = {"design": lt.Panel(), "group": "nr", "time": "year", "before": ["married", "expersq"]}
    yield *ask("wagepan", "union", "lwage", **men), 0.080, 0.0227
    states = {"design": lt.Rollout(), "group": "State", "time": "Quarter_Num"}
    yield *ask("organ_donations", "active", "Rate", **states), -0.0225, 0.0061
    states = {"design": lt.Rollout(), "group": "sid", "time": "year"}
    yield *ask("castle", "post", "l_homicide", **states), 0.019, 0.056
    for design in (lt.Cutoff("Income_Centered", 0), None):
        yield *ask("gov_transfers", "Participation", "Support", design=design), -0.025, 0.062


def real() -> None:
    rows = (
        (name, a.design, a.verdict, f"{a.estimate:.4f}", f"{a.standard_error:.4f}", value, error)
        for name, a, value, error in real_answers(reference_data())
    )
    header = ["Study", "Design", "Verdict", "Estimate", "Error", "Accepted", "Its error"]
    print_table("Real studies", header, rows)


def speed() -> None:
    import pyfixest

    study = studies.panel(np.random.default_rng(0), 100_000, 10)
    ours = cpu_seconds(study.ask, 2)[0]
    theirs = cpu_seconds(
        lambda: pyfixest.feols("y ~ x | unit + period", study.data, vcov={"CRV1": "unit"}), 2
    )[0]
    header = ["Latentia, s", "pyfixest, s", "Ratio"]
    print_table("A panel of a million rows", header, [(ours, theirs, ours / theirs)])


if __name__ == "__main__":
    run_studies((coverage, broken, undeclared, real, speed))
