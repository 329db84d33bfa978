"""Verdicts where `before` or knowledge gives the order."""

import numpy as np
import pytest

import latentia as lt
from benchmarks import design_studies as studies
from latentia.demo import BEFORE, OUTCOME, TREATMENT, TRUTH, survey
from tests.rates import at_least, at_most

SEEDS = range(20)


def answers(graph, before, weights=0.8):
    tables = (lt.simulate(graph, 5000, weights=weights, seed=seed).data for seed in SEEDS)
    return [lt.effect(data, "X", "Y", before) for data in tables]


def test_time_order_never_turns_a_hidden_cause_into_an_effect():
    found = answers("W --> X; X <-> Y", ["W"])
    assert at_most(0.01, (answer.estimate is not None for answer in found))
    assert at_least(0.95, (answer.verdict == "confounded" for answer in found))


def test_a_collider_before_the_treatment_is_not_adjusted_for():
    found = answers("W --> X; X <-> M <-> Y; X --> Y", ["W", "M"], weights=1.0)
    estimated = [answer for answer in found if answer.estimate is not None]
    assert at_least(0.95, (answer.estimate is not None for answer in found))
    assert at_least(0.97, ("M" not in answer.adjustment for answer in estimated))
    estimated = [answer for answer in estimated if "M" not in answer.adjustment]
    assert np.mean([answer.estimate for answer in estimated]) == pytest.approx(1, abs=0.01)
    assert "collider" in estimated[0].left_out["M"]


def test_a_plain_confounder_is_adjusted_for_and_the_answer_is_only_assumed():
    found = answers("X <-- Z --> Y; X --> Y", ["Z"])
    assert {(answer.verdict, answer.adjustment) for answer in found} == {("assumed", ("Z",))}
    assert np.mean([answer.estimate for answer in found]) == pytest.approx(0.8, abs=0.01)
    assert "if no hidden cause drives both" in found[0].headline


def test_a_hidden_cause_that_the_data_cannot_show_is_never_supported():
    found = answers("W --> X; X <-> Y; X --> Y", ["W"])
    assert "supported" not in {answer.verdict for answer in found}


def test_a_cause_of_the_treatment_alone_supports_the_estimate():
    found = answers("W --> X; X <-- Z --> Y; X --> Y", ["W", "Z"])
    assert at_least(0.95, (answer.verdict == "supported" for answer in found))


def test_the_demo_is_right_for_most_seeds():
    found = [lt.effect(survey(seed), TREATMENT, OUTCOME, BEFORE) for seed in SEEDS]
    assert at_least(0.95, (a.interval and a.interval[0] < TRUTH < a.interval[1] for a in found))


def test_columns_outside_the_time_order_are_left_out_whatever_they_hold():
    data = lt.simulate("X <-- Z --> Y; X --> M --> Y", 2000, weights=0.8).data
    answer = lt.effect(data.assign(note="same", id=range(2000)), "X", "Y", "Z")
    assert set(answer.left_out) == {"M", "note", "id"}
    assert answer.estimate == pytest.approx(0.64, abs=0.1)


def test_tiers_mean_the_same_as_before():
    data = lt.simulate("X <-- Z --> Y; X --> Y", 1000).data
    known = lt.Knowledge(tiers=[["Z"], ["X"], ["Y"]])
    by_tiers, by_before = lt.effect(data, "X", "Y", knowledge=known), lt.effect(data, "X", "Y", "Z")
    assert (by_tiers.verdict, by_tiers.interval) == (by_before.verdict, by_before.interval)
    assert lt.effect(data, "Y", "X", knowledge=known).verdict == "not_a_cause"


def test_a_confounder_among_many_weak_ones_is_not_taken_for_a_collider():
    draw = studies.UNDECLARED["Four that act unevenly"]
    found = (draw(np.random.default_rng(seed)).ask() for seed in range(30))
    assert at_least(0.95, ("age" in (answer.adjustment or ()) for answer in found))
