"""Arms, ratios, p-values and E-values."""

import json
from math import sqrt

import numpy as np
import pytest
from scipy import stats

import latentia as lt
from benchmarks.analyses import hits
from benchmarks.analysis_studies import BEFORE, mediated
from benchmarks.row_studies import MAIN, risk
from tests.rates import at_least


def trial(events, others, size=60):
    y = np.concatenate([np.arange(size) < count for count in (others, events)])
    return {"x": np.repeat([0, 1], size), "y": y * 1}


@pytest.mark.parametrize(
    "setting",
    [
        {"scale": "difference", "risk": False},
        {"scale": "odds_ratio", "risk": True},
        {"scale": "ratio", "risk": True, "clinics": 40},
    ],
    ids=str,
)
def test_totals_subgroups_and_parts_are_covered(setting):
    found = hits(range(12), rows=480, **setting)
    assert len(found) == 5 and all(at_least(0.94, each) for each in found.values())


def test_a_trial_gives_wilsons_risks_and_the_ratios_of_its_table():
    answers = {s: lt.effect(trial(24, 12), "x", "y", [], scale=s) for s in ("ratio", "odds_ratio")}
    for level, events in ((0, 12), (1, 24)):
        wilson = stats.binomtest(events, 60).proportion_ci(method="wilson")
        assert answers["ratio"].arms[level].interval == pytest.approx(wilson, abs=0.003)
    ratio = stats.contingency.relative_risk(24, 60, 12, 60)
    assert answers["ratio"].estimate == pytest.approx(2) == answers["ratio"].naive.estimate
    assert answers["ratio"].interval == pytest.approx(ratio.confidence_interval(), rel=0.04)
    assert answers["odds_ratio"].estimate == pytest.approx(24 * 48 / (36 * 12))
    assert answers["odds_ratio"].standard_error == pytest.approx(
        sqrt(1 / 24 + 1 / 36 + 1 / 12 + 1 / 48), rel=0.02
    )
    assert "risk ratio of 2.00" in answers["ratio"].headline


@pytest.mark.parametrize("scale", ["difference", "ratio", "odds_ratio"])
def test_the_p_value_agrees_with_the_interval(scale):
    answers = [lt.effect(trial(events, 12), "x", "y", [], scale=scale) for events in range(18, 26)]
    clear = [answer.interval[0] > answer.null for answer in answers]
    assert clear == [answer.p_value < 0.05 for answer in answers] and len(set(clear)) == 2


def test_two_means_get_welchs_p_value():
    rng = np.random.default_rng(0)
    a, b = rng.uniform(0, 1, 80), rng.uniform(0, 1.4, 80)
    answer = lt.effect({"x": np.repeat([0, 1], 80), "y": np.append(a, b)}, "x", "y", [])
    assert answer.p_value == pytest.approx(stats.ttest_ind(a, b, equal_var=False).pvalue, rel=0.1)


@pytest.mark.parametrize("scale", ["ratio", "odds_ratio"])
@pytest.mark.parametrize("before", [[], ["z"]])
def test_an_arm_without_events_gives_a_limit_and_no_nan(scale, before):
    data = trial(0, 15) | {"z": np.random.default_rng(0).normal(size=120)}
    none = lt.effect(data, "x", "y", before, scale=scale)
    turned = lt.effect(data, "x", "y", before, scale=scale, control=1)
    assert none.estimate == none.interval[0] == 0 and 0.1 < none.interval[1] < 0.5
    assert turned.estimate == turned.interval[1] == np.inf
    assert turned.interval[0] == pytest.approx(1 / none.interval[1])
    for answer in (none, turned):
        shown = str(answer) + lt.export(answer) + lt.plot(answer, show="forest").svg
        assert "nan" not in shown.lower() and "zero or infinite" in str(answer)
        json.dumps(answer.to_dict(), allow_nan=False)


def test_e_values_follow_their_formula_and_ignore_units():
    answer = lt.effect(trial(30, 10), "x", "y", [], scale="ratio")
    low = answer.interval[0]
    assert answer.e_value == pytest.approx(3 + sqrt(6))
    assert answer.interval_e_value == pytest.approx(low + sqrt(low * (low - 1)))
    assert lt.effect(trial(10, 30), "x", "y", []).e_value == pytest.approx(answer.e_value)
    assert lt.effect(trial(12, 10), "x", "y", []).interval_e_value == 1
    data = mediated(np.random.default_rng(0), 300)
    scaled = data.assign(m=data.m * 50, y=data.y / 9)
    values = [lt.effect(each, "m", "y", ["a"]).e_value for each in (data, scaled)]
    assert values[0] == pytest.approx(values[1]) and values[0] > 1.5


def test_a_ratio_of_risks_obeys_censoring():
    answer = MAIN["unequal censoring"].answer(0, scale="ratio")
    assert abs(np.log(answer.estimate * risk(0) / risk(1))) < 3.3 * answer.standard_error < 0.45
    assert answer.arms[1].estimate == pytest.approx(
        answer.survival.incidence[1].values[-1], abs=0.01
    )


@pytest.mark.parametrize(
    ("treatment", "scale", "words"),
    [
        ("m", "ratio", "'m' is continuous"),
        ("x", "odds_ratio", "an amount"),
        ("x", "ratio", "negative"),
    ],
)
def test_a_scale_without_meaning_is_refused(treatment, scale, words):
    with pytest.raises(lt.InputError, match=words):
        lt.effect(mediated(np.random.default_rng(0), 200), treatment, "y", BEFORE, scale=scale)


def test_no_effect_is_a_ratio_of_one():
    answer = lt.effect(trial(24, 12), "x", "y", graph="y --> x", scale="ratio")
    assert (answer.verdict, answer.estimate, answer.interval) == ("not_a_cause", 1, (1, 1))
