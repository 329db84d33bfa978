"""Grouped, weighted and censored estimates, beside pyfixest, statsmodels and lifelines."""

import json

import numpy as np
import pytest

import latentia as lt
from benchmarks.row_studies import MAIN, OTHERS
from benchmarks.rows import real_answers

# The estimate and standard error of each study's standard analysis.
ACCEPTED = {
    "thornton_hiv": (0.452, 0.0227),
    "wagepan, pooled": (0.183, 0.0274),
    "wagepan, within": (0.080, 0.0227),
    "veteran": (-0.039, 0.046),
}


def test_real_studies_agree_with_their_standard_analyses(reference):
    answers = dict(real_answers(reference))
    for name, (estimate, error) in ACCEPTED.items():
        assert answers[name].estimate == pytest.approx(estimate, abs=error / 2)
        assert answers[name].standard_error == pytest.approx(error, rel=0.25)
    assert answers["veteran"].survival.restricted_mean[0].estimate == pytest.approx(-6.6, abs=0.5)
    assert answers["rotterdam"].estimate == pytest.approx(-0.10, abs=0.03)
    assert answers["rotterdam"].naive.estimate == pytest.approx(0.115, abs=0.002)
    assert answers["USMacroG"].interval[0] < 0 < answers["USMacroG"].interval[1]


def test_an_identifier_in_before_is_compared_within_and_never_read_as_a_number(reference):
    answer = lt.effect(reference / "studies/wagepan.csv", "union", "lwage", ["nr", "year"])
    assert answer.method.endswith("within each nr")


@pytest.mark.filterwarnings("ignore:::pyfixest")
@pytest.mark.parametrize("within", [False, True])
def test_a_panel_agrees_with_pyfixest(within):
    fixest = pytest.importorskip("pyfixest")
    data = OTHERS["people, compared within"].data(0)
    formula = "y ~ x | person" if within else "y ~ x"
    peer = fixest.feols(formula, data, vcov={"CRV1": "person"})
    answer = lt.effect(data, "x", "y", ["person"] * within, group="person", time=False)
    assert answer.estimate == pytest.approx(peer.coef()["x"], rel=1e-4)
    assert answer.standard_error == pytest.approx(peer.se()["x"], rel=0.03)


def test_weights_agree_with_statsmodels():
    formulas = pytest.importorskip("statsmodels.formula.api")
    data = MAIN["unequal sampling weights"].data(0)
    peer = formulas.wls("y ~ x", data, weights=data.weight).fit(cov_type="HC2")
    answer = lt.effect(data, "x", "y", [], weights="weight")
    assert answer.estimate == pytest.approx(peer.params["x"])
    assert answer.standard_error == pytest.approx(peer.bse["x"], rel=0.01)


def test_a_series_agrees_with_newey_and_west():
    formulas = pytest.importorskip("statsmodels.formula.api")
    study, ratios = OTHERS["2,000 days, autocorrelation 0.9"], []
    for seed in range(5):
        data = study.data(seed).assign(trend=np.arange(2000))
        peer = formulas.ols("y ~ x + trend", data).fit(cov_type="HAC", cov_kwds={"maxlags": 60})
        answer = lt.effect(data, "x", "y", [], time="date")
        assert answer.estimate == pytest.approx(peer.params["x"], abs=peer.bse["x"])
        ratios.append(answer.standard_error / peer.bse["x"])
    assert 0.9 < np.mean(ratios) < 1.35


def test_a_trial_gives_the_curves_and_restricted_means_of_lifelines():
    lifelines = pytest.importorskip("lifelines")
    study = OTHERS["censoring in a trial of 200"]
    data, survival = study.data(0), study.answer(0).survival
    fits = [lifelines.KaplanMeierFitter().fit(arm.y, arm.status) for _, arm in data.groupby("x")]
    for curve, fit in zip(survival.curves, fits, strict=True):
        assert curve.values == pytest.approx(fit.predict(curve.times).tolist(), abs=0.005)
    means = [lifelines.utils.restricted_mean_survival_time(fit, 5) for fit in fits]
    assert survival.restricted_mean[0].estimate == pytest.approx(means[1] - means[0], abs=0.01)


def test_competing_events_give_the_cumulative_incidence_of_lifelines():
    lifelines = pytest.importorskip("lifelines")
    data = OTHERS["competing events"].data(0)
    for cause in (1, 2):
        answer = lt.effect(data, "x", "y", [], event="status", horizon=5, cause=cause)
        fitter = lifelines.AalenJohansenFitter(calculate_variance=False)
        risks = [fitter.fit(arm.y, arm.status, cause).predict(5) for _, arm in data.groupby("x")]
        assert answer.estimate == pytest.approx(risks[1] - risks[0], abs=0.003)


def test_the_command_takes_the_same_options(command, tmp_path):
    for name in ("a stratified survey", "censoring in 50 clinics", "people, with a shared trend"):
        study = OTHERS[name]
        study.data(0).to_csv(path := tmp_path / "study.csv", index=False)
        options = [part for key, value in study.declared.items() for part in (f"--{key}", value)]
        asked = "effect", path, "--treatment", "x", "--outcome", "y", "--before", "z", *options
        printed, answer = json.loads(command(*asked, "--json").out), study.answer(0)
        assert printed["interval"] == pytest.approx(answer.interval)
        assert printed["row_structure"] == answer.row_structure
