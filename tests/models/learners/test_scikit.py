import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit
from sklearn import ensemble, linear_model, neighbors, pipeline, preprocessing, tree
from threadpoolctl import threadpool_limits

import latentia as lt


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    x, g = rng.uniform(-2, 2, 1500), rng.choice(["a", "b", "c"], 1500)
    y = x * x + (g == "b") + 0.3 * rng.standard_exponential(1500)
    return pd.DataFrame({"x": x, "g": g, "y": y, "k": rng.random(1500) < expit(2 * x)})


def polynomial():
    steps = preprocessing.StandardScaler(), preprocessing.PolynomialFeatures(2)
    return pipeline.make_pipeline(*steps, linear_model.Ridge(0.01))


def fitted(table, node, estimator, **options):
    return lt.fit(f"x --> {node}; g --> {node}", table, kernels={node: estimator}, **options)


def test_a_regressor_gets_an_interval_and_the_noise_that_it_leaves(table):
    model = fitted(table, "y", polynomial())
    answer, drawn = (
        model.query("y", do={"x": 1, "g": "b"}),
        model.sample(5000, do={"x": 1, "g": "b"}),
    )
    assert answer.mean == approx(2.3, abs=0.06) and 0.01 < np.ptp(answer.interval) < 0.2
    assert drawn.y.skew() > 1.2 and drawn.y.median() == approx(2 + 0.3 * np.log(2), abs=0.06)


def test_a_classifier_gives_its_probabilities(table):
    model = fitted(table, "k", linear_model.LogisticRegression(), resamples=0)
    assert model.query("k", do={"x": 0.5})[True] == approx(expit(1), abs=0.06)


@pytest.mark.parametrize(
    ("node", "estimator"),
    [
        ("y", polynomial()),
        ("y", ensemble.RandomForestRegressor(3, min_samples_leaf=10)),
        ("y", ensemble.HistGradientBoostingRegressor(max_iter=4)),
        ("k", ensemble.GradientBoostingClassifier(n_estimators=4)),
        ("k", linear_model.LogisticRegression()),
    ],
)
def test_a_saved_estimator_is_plain_numbers_that_answer_the_same(table, tmp_path, node, estimator):
    model = fitted(table, node, estimator, resamples=2)
    model.save(tmp_path / "model.json")
    loaded = lt.read_model(tmp_path / "model.json")
    assert loaded.kernels[node].live is None
    pd.testing.assert_frame_equal(loaded.sample(200), model.sample(200))


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (neighbors.KNeighborsRegressor(20), "neither pickled objects nor rows"),
        (tree.DecisionTreeRegressor(), "would hold your data"),
    ],
)
def test_an_estimator_that_is_its_rows_answers_but_is_not_saved(
    table, tmp_path, estimator, message
):
    model = fitted(table, "y", estimator, resamples=0)
    assert model.query("y", do={"x": 1}, draws=500).mean == approx(1.63, abs=0.5)
    with pytest.raises(lt.InputError, match=message):
        model.save(tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


def test_a_regressor_is_refused_for_states(table):
    with pytest.raises(lt.InputError, match="needs a classifier"):
        fitted(table, "k", linear_model.Ridge())
