"""Planned analyses are run as planned, and small studies get an estimator that suits them."""

import numpy as np
import pytest

import latentia as lt
from benchmarks.analysis_studies import BEFORE, mediated, small
from benchmarks.effect_studies import STUDIES
from benchmarks.row_studies import MAIN
from tests.rates import at_least

formulas = pytest.importorskip("statsmodels.formula.api")


def study(rows=700, **options):
    return mediated(np.random.default_rng(0), rows, **options)


@pytest.mark.parametrize("treatment", ["x", "m"])
def test_regression_is_least_squares(treatment):
    peer = formulas.ols(f"y ~ {treatment} + a + b + g", study()).fit(cov_type="HC2")
    answer = lt.effect(study(), treatment, "y", adjust=BEFORE, estimator="regression")
    assert (answer.estimate, answer.standard_error) == pytest.approx(
        (peer.params[treatment], peer.bse[treatment])
    )
    assert answer.planned and set(answer.adjustment) == set(BEFORE)


def test_logistic_regression_gives_the_average_marginal_effect():
    data = study(risk=True)
    peer = formulas.logit("y ~ x + a + b", data).fit(disp=0, cov_type="HC0").get_margeff(dummy=True)
    answer = lt.effect(data, "x", "y", adjust=["a", "b"], estimator="logistic")
    assert answer.estimate == pytest.approx(peer.margeff[0], rel=1e-4)
    assert answer.standard_error == pytest.approx(peer.margeff_se[0], rel=0.03)
    assert answer.objections == () and answer.balance.after.isna().all()


@pytest.mark.parametrize("estimand", ["ate", "att"])
def test_ipw_is_the_textbooks_and_its_error_the_jackknifes(estimand):
    from statsmodels.api import Logit

    def by_hand(rows):
        score = Logit(rows[:, 0], rows[:, 2:]).fit(disp=0).predict()
        weights = np.where(rows[:, 0], 1 / score, 1 / (1 - score)) * (
            score if estimand == "att" else 1
        )
        return np.diff(
            [np.average(rows[:, 1], weights=weights * (rows[:, 0] == x)) for x in (0, 1)]
        )[0]

    data = study(400)
    rows = data.assign(one=1.0)[["x", "y", "one", "a", "b"]].to_numpy()
    answer = lt.effect(data, "x", "y", adjust=["a", "b"], estimator="ipw", estimand=estimand)
    jackknife = np.std([by_hand(np.delete(rows, at, axis=0)) for at in range(400)]) * 399**0.5
    assert answer.estimate == pytest.approx(by_hand(rows), rel=1e-4)
    assert answer.standard_error == pytest.approx(jackknife, rel=0.12)


@pytest.mark.parametrize("estimator", ["regression", "ipw", "aipw"])
def test_named_estimators_obey_groups(estimator):
    villages = MAIN["a trial of 40 villages"]
    error = villages.answer(0, estimator=estimator).standard_error
    assert error == pytest.approx(villages.answer(0).standard_error, rel=0.3)


def test_a_plan_that_leaves_out_a_confounder_is_run_and_criticised():
    data = study(3000)
    answer = lt.effect(data, "x", "y", BEFORE, adjust=[])
    assert answer.estimate == pytest.approx(np.diff(data.groupby("x").y.mean())[0])
    assert answer.verdict == "confounded" and "should not be read" in answer.headline
    assert (
        "Without the plan" in answer.objections[0] and "still differ in a" in answer.objections[1]
    )
    assert lt.effect(data, "x", "y", adjust=BEFORE).objections == ()


def test_the_graph_judges_the_plan():
    graph = "x <-- c --> y; x --> m --> y"
    data = lt.simulate(graph, 500).data
    asked = {
        str(plan): lt.effect(data, "x", "y", graph=graph, adjust=plan)
        for plan in ([], ["c"], ["c", "m"])
    }
    assert [answer.verdict for answer in asked.values()] == [
        "confounded",
        "supported",
        "confounded",
    ]
    assert "m, which x changes" in asked["['c', 'm']"].objections[0]
    assert all(answer.interval for answer in asked.values())


@pytest.mark.parametrize("rows", [300, 1200])
def test_poor_overlap_refuses_the_default_and_is_an_objection_to_a_plan(rows):
    data = study(rows).assign(x=lambda rows: (rows.a + 0.2 * rows.b**2 * np.sign(rows.m) > 0) * 1)
    with pytest.raises(lt.InputError, match="poor overlap"):
        lt.effect(data, "x", "y", ["a"])
    assert "poor overlap" in lt.effect(data, "x", "y", adjust=["a"]).objections[0]


def test_an_estimator_that_does_not_fit_is_refused():
    for treatment, name, words in (
        ("m", "ipw", "continuous"),
        ("x", "logistic", "levels"),
        ("x", "ols", "ols"),
    ):
        with pytest.raises(lt.InputError, match=words):
            lt.effect(study(200), treatment, "y", ["a"], estimator=name)


@pytest.mark.parametrize("kind", ["two arms", "missing outcomes"])
def test_at_200_rows_the_seed_hardly_matters(kind):
    data = small(np.random.default_rng(0), kind)
    answers = [lt.effect(data, "x", "y", [*"abcdefg"], seed=seed) for seed in range(3)]
    assert np.ptp([answer.estimate for answer in answers]) < 0.1 * answers[0].standard_error


def test_at_200_rows_a_true_line_costs_little_precision():
    def ratio(seed):
        data = small(np.random.default_rng(seed), "two arms")
        peer = formulas.ols("y ~ x + a + b + c + d + e + f + g", data).fit()
        return (lt.effect(data, "x", "y", adjust=[*"abcdefg"]).standard_error or 0) / peer.bse.x

    assert 0.9 < np.mean([ratio(seed) for seed in range(10)]) < 1.07


@pytest.mark.parametrize("name", ["curved confounding", "binary treatment, att"])
def test_at_200_rows_curves_and_unequal_effects_are_still_followed(name):
    intervals = STUDIES[name].intervals(range(25), 200)
    assert at_least(0.93, (low <= STUDIES[name].truth <= high for low, high in intervals))
