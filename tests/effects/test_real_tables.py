import json

import pytest

import latentia as lt
from benchmarks.effects import LALONDE_BEFORE, NHEFS_BEFORE

BEFORE = LALONDE_BEFORE.split()


def test_quitting_smoking_adds_the_accepted_weight(reference, command):
    table, before = reference / "tables/nhefs/NHEFS.csv", NHEFS_BEFORE.replace(" ", ",")
    question = "--treatment", "qsmk", "--outcome", "wt82_71", "--before", before
    answer = json.loads(command("effect", table, *question, "--json").out)
    assert (answer["verdict"], answer["rows"]) == ("assumed", 1566)
    assert 3.3 <= answer["estimate"] <= 3.6
    assert answer["naive"]["estimate"] == pytest.approx(2.54, abs=0.005)


def test_lalondes_trial_gives_its_known_effect(reference):
    answer = lt.effect(reference / "tables/lalonde/nsw74demo.csv", "trt", "re78", BEFORE)
    assert 1500 <= answer.estimate <= 1900


def test_survey_controls_support_only_the_effect_on_the_treated(reference):
    table = reference / "tables/lalonde/nsw74psid1.csv"
    low, high = lt.effect(table, "trt", "re78", BEFORE, estimand="att").interval
    assert low < 1794 < high
    with pytest.raises(lt.InputError, match="poor overlap"):
        lt.effect(table, "trt", "re78", BEFORE)
    assert lt.effect(table, "trt", "re78", BEFORE[:-2], estimand="att").verdict != "supported"
