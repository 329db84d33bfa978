import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import latentia as lt
from benchmarks.effect_studies import STUDIES
from tests.rates import at_least

GRAPH = "X <-- Z --> Y; X --> Y"


def confounded(rows=2000, seed=0, pull=1.0):
    """A binary treatment whose effect is 1 + Z."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=rows)
    x = rng.random(rows) < expit(pull * z)
    return pd.DataFrame({"Z": z, "X": x, "Y": x * (1 + z) + z + rng.normal(size=rows)})


@pytest.mark.parametrize("name", STUDIES)
def test_intervals_cover_the_truth_and_are_no_wider_than_they_must_be(name):
    study = STUDIES[name]
    found = [a for seed in range(60) if (a := study.answer(seed, 600)).interval]
    assert len(found) >= 54
    assert at_least(0.95, (a.interval[0] <= study.truth <= a.interval[1] for a in found))
    spread = np.std([a.estimate for a in found])
    assert np.median([a.standard_error for a in found]) < 1.4 * spread


def test_least_squares_equals_the_textbook_formula():
    data = lt.simulate(GRAPH, 400).data
    matrix = lt.Covariance(data.cov().to_numpy(), 400, tuple(data))
    answer = lt.effect(matrix, "X", "Y", graph=GRAPH)
    design = np.column_stack([data.X, data.Z, np.ones(400)])
    slopes, (squares,), *_ = np.linalg.lstsq(design, data.Y)
    error = np.sqrt(squares / 397 * np.linalg.inv(design.T @ design)[0, 0])
    assert (answer.estimate, answer.standard_error) == pytest.approx((slopes[0], error))


def test_a_hidden_cause_of_the_robustness_value_explains_the_effect_away():
    # With unit noises, U explains w² / (1 + w²) of X and of Y alike where X has no effect.
    rng, rows, weight = np.random.default_rng(0), 200_000, 0.7
    hidden, z = rng.normal(size=(2, rows))
    x = weight * hidden + z + rng.normal(size=rows)
    share = weight**2 / (1 + weight**2)
    y = np.sqrt(share / (1 - share) / (1 - share)) * hidden + z + rng.normal(size=rows)
    answer = lt.effect({"X": x, "Y": y, "Z": z}, "X", "Y", graph=GRAPH)
    assert answer.sensitivity.robustness_value == pytest.approx(share, abs=0.005)
    assert answer.sensitivity.strongest == "Z"


def test_a_curved_effect_is_reported_as_a_curve():
    answer = STUDIES["curved effect, mean slope"].answer(0, 3000)
    low, *_, high = answer.curve
    assert "not a straight line" in str(answer)
    assert high.estimate + low.estimate == pytest.approx(2 * 0.3 * (1.2816 * 2**0.5) ** 2, abs=0.3)


def test_each_arm_is_compared_with_the_chosen_control():
    study = STUDIES["three arms"]
    answer = lt.effect(study.data(0, 4000), "X", "Y", ["A", "B", "G"], control=2)
    assert [c.label for c in answer.contrasts] == ["X = 0 against 2", "X = 1 against 2"]
    assert [c.estimate for c in answer.contrasts] == pytest.approx([1, 3], abs=0.2)


def test_a_level_that_reads_as_untreated_is_the_control():
    data = confounded().assign(X=lambda d: np.where(d.X, "drug", "placebo"))
    answer = lt.effect(data, "X", "Y", graph=GRAPH)
    assert answer.contrasts[0].label == "X = drug against placebo"
    assert answer.estimate == pytest.approx(1, abs=0.2)


def test_scikit_learn_models_can_stand_in():
    ensemble = pytest.importorskip("sklearn.ensemble")
    answer = lt.effect(
        confounded(),
        "X",
        "Y",
        graph=GRAPH,
        outcome_model=ensemble.GradientBoostingRegressor(n_estimators=40),
        treatment_model=ensemble.GradientBoostingClassifier(n_estimators=20),
    )
    assert answer.estimate == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("options", [{"graph": GRAPH}, {"before": "Z"}, {}])
def test_a_treatment_equal_to_its_confounder_is_refused(options):
    data = confounded().assign(Z=lambda d: d.X.astype(int))
    with pytest.raises(lt.InputError, match=r"(?s)(X.*Z|Z.*X)"):
        lt.effect(data, "X", "Y", **options)


def test_poor_overlap_refuses_the_average_and_names_the_effect_on_the_treated():
    rng = np.random.default_rng(0)
    z = rng.uniform(-1, 1, 3000)
    x = (z > 0) & (rng.random(3000) < 0.5)
    data = {"Z": z, "X": x, "Y": 2.0 * x + z + rng.normal(size=3000)}
    with pytest.raises(lt.InputError, match=r'poor overlap.*estimand="att"'):
        lt.effect(data, "X", "Y", graph=GRAPH)
    assert lt.effect(data, "X", "Y", graph=GRAPH, estimand="att").estimate == pytest.approx(
        2, abs=0.2
    )


def test_gaps_in_the_outcome_are_counted_and_those_in_a_covariate_cost_no_row():
    data = confounded()
    data.loc[:99, "Y"] = np.nan
    data.loc[500:1099, "Z"] = np.nan
    answer = lt.effect(data, "X", "Y", "Z")
    assert answer.rows == 1900
    assert any("missing in 100 of 2,000 rows" in note for note in answer.notes)
    assert any("imputed" in note for note in answer.notes)
    assert answer.estimate == pytest.approx(1, abs=0.25)


def test_random_folds_and_imputations_do_not_depend_on_the_arrangement():
    data = confounded(600)
    data.loc[:99, "Z"] = np.nan
    moved = data.sample(frac=1, random_state=0).iloc[:, ::-1]
    first, second = (lt.effect(each, "X", "Y", graph=GRAPH).interval for each in (data, moved))
    assert first == pytest.approx(second)
