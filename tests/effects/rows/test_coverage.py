"""Intervals and verdicts hold where rows are not independent, complete cases."""

import numpy as np
import pytest

import latentia as lt
from benchmarks.row_studies import MAIN, OTHERS
from tests.rates import at_least

STUDIES = MAIN | OTHERS
HARDER = ["people, compared within", "random walks", "a stratified survey"]
FOUND = {
    "a trial of 40 villages": {"group": "village"},
    "a trial of 12 uneven villages": {"group": "village"},
    "200 people seen 10 times": {"group": "person"},
    "500 days, autocorrelation 0.9": {"time": "date"},
}


@pytest.mark.parametrize("name", [*MAIN, *HARDER])
def test_intervals_cover_and_are_no_wider_than_the_estimates_scatter(name):
    answers = [STUDIES[name].answer(seed) for seed in range(20)]
    answers = [answer for answer in answers if answer.interval]
    assert at_least(0.94, map(STUDIES[name].covers, answers))
    scatter = np.std([answer.estimate for answer in answers])
    assert 0.55 < np.mean([answer.standard_error for answer in answers]) / scatter < 2


@pytest.mark.parametrize("name", FOUND)
def test_what_nobody_declared_is_found_and_said(name):
    answers = [MAIN[name].answer(seed, declare=False) for seed in range(6)]
    assert at_least(0.97, (FOUND[name].items() <= a.row_structure.items() for a in answers))
    found = next(a for a in answers if a.row_structure)
    assert "Nobody said so" in " ".join(found.notes)
    off = MAIN[name].answer(0, declare=False, group=False, time=False)
    assert off.row_structure == {}


def test_the_sensitivity_figure_obeys_the_groups():
    study = MAIN["a trial of 40 villages"]
    grouped, plain = study.answer(0), study.answer(0, group=False)
    own, other = grouped.sensitivity, plain.sensitivity
    assert own.interval_robustness_value < 0.8 * other.interval_robustness_value


@pytest.mark.parametrize("name", ["a trial of 40 villages", "unequal censoring", "random walks"])
def test_the_order_of_the_rows_does_not_matter(name):
    study = STUDIES[name]
    shuffled = study.data(0).sample(frac=1, random_state=0)
    again = lt.effect(shuffled, "x", "y", **study.options, **study.declared)
    assert again.interval == pytest.approx(study.answer(0).interval)


def test_the_scale_of_the_weights_does_not_matter():
    study = MAIN["unequal sampling weights"]
    data = study.data(0)
    again = lt.effect(data.assign(weight=data.weight * 1e6), "x", "y", ["z"], weights="weight")
    assert again.interval == pytest.approx(study.answer(0).interval)


def test_worst_cases_hold_whatever_the_missing_outcomes_are():
    data = OTHERS["missing binary outcomes"].data(0)
    missing = lt.effect(data, "x", "y", ["z"]).missing
    assert missing.rows == data.y.isna().sum()
    for filled, end in ((1 - data.x, missing.bounds.lower), (data.x, missing.bounds.upper)):
        whole = lt.effect(data.assign(y=data.y.fillna(filled)), "x", "y", ["z"])
        assert whole.estimate == pytest.approx(end, abs=0.02)
