import numpy as np
import pytest
from pytest import approx

import latentia as lt
from latentia.models.model import Model
from tests.models.truth import random_tables, table


@pytest.mark.parametrize(
    ("equation", "expected"),
    [
        ("Y = 0 * X + bernoulli()", 0),
        ("Y = xor(X, bernoulli())", 1),
        ("U = bernoulli(); Y = U", 0),
        ("U = bernoulli(); Y = xor(X, U)", 1),
    ],
)
def test_models_with_the_same_kernels_differ_in_counterfactuals(equation, expected):
    model = Model.parse(f"X = bernoulli(); {equation}")
    assert model.query("Y", do={"X": 0})[0] == approx(0.5)
    assert model.counterfactual("Y", {"X": 1, "Y": 1}, {"X": 0})[0] == expected


@pytest.mark.parametrize("noise", ["normal()", "laplace()"])
def test_the_homework_example(noise):
    model = Model.parse(f"X = {noise}; H = 0.5*X + {noise}; Y = 0.7*X + 0.4*H + {noise}")
    found = model.counterfactual("Y", {"X": 0.5, "H": 1, "Y": 1.5}, {"H": 2})
    assert (found.mean, found.sd) == approx((1.9, 0))


def test_partial_evidence_in_a_linear_model_is_exact():
    model = Model.parse("X = normal(); Y = 2 * X + normal()")
    # Y = 5 leaves the noise of Y with mean 1 and variance 4/5.
    found = model.counterfactual("Y", {"Y": 5}, {"X": 3})
    assert found.method == "exact" and (found.mean, found.sd) == approx((7, np.sqrt(0.8)))


FORMULAS = {
    "shifted noise": "Y = X**2 + (1 + T) * normal()",
    "two noises": "Y = normal(X, 1) + T * normal(1, 2)",
    "threshold": "Y = X + T + normal() > 1",
    "coin": "Y = bernoulli(sigmoid(X + 2 * T - 1))",
    "no density": "Y = exp(0.3 * T * normal()) + X",
}


@pytest.mark.parametrize("formula", FORMULAS.values(), ids=FORMULAS)
def test_counterfactuals_equal_two_worlds_run_on_the_same_noise(formula):
    text = f"X = normal(); T = {{}}; {formula}; W = Y + normal() > 1"
    # Both models draw the same noise in the same order.
    real, other = (
        Model.parse(text.format(t)).sample(200_000)
        for t in ("bernoulli(sigmoid(X))", "bernoulli(0 * X)")
    )
    cases = (real["T"] == 1) & (real.W == 1)
    model = Model.parse(text.format("bernoulli(sigmoid(X))"))
    for node in "YW":
        found = model.counterfactual(node, {"T": 1, "W": 1}, {"T": 0}, draws=50_000)
        assert found.mean == approx(other[node][cases].mean(), abs=0.04 if node == "Y" else 0.015)


def test_tables_alone_are_refused_with_the_ways_on():
    x = table("X", [], [0.5, 0.5])
    model = Model([x, table("Y", [x], [[0.8, 0.2], [0.4, 0.6]])])
    question = "Y", {"X": 1, "Y": 1}, {"X": 0}
    with pytest.raises(lt.InputError, match=r"'Y' do not fix.*monotone.*credal"):
        model.counterfactual(*question)
    found = model.counterfactual(*question, mechanism="monotone")
    assert found[0] == approx((0.6 - 0.2) / 0.6) and "keeps its rank" in str(found)
    gumbel = model.counterfactual(*question, mechanism="gumbel")
    assert gumbel[0] == approx(found[0], abs=0.01)


@pytest.mark.parametrize("mechanism", ["monotone", "gumbel"])
@pytest.mark.parametrize("seed", range(4))
def test_counterfactuals_agree_with_the_facts_and_with_interventions(mechanism, seed):
    model = random_tables(seed)
    first, last = model.order[0], model.graph.descendants(model.order[0])[-1]
    options = {"mechanism": mechanism, "draws": 20_000}
    world = model.sample(1, seed).iloc[0].to_dict()
    same = model.counterfactual(last, world, {first: world[first]}, **options)
    assert same[world[last]] == approx(1)
    averaged = sum(
        p * model.counterfactual(last, {last: state}, {first: "a"}, **options)["a"]
        for state, p in model.query(last).items()
    )
    expected = model.query(last, do={first: "a"})
    assert averaged == approx(expected["a"], abs=1e-9 if mechanism == "monotone" else 0.02)
    assert dict(model.counterfactual(last, do={first: "a"})) == approx(dict(expected))


def test_a_fitted_line_keeps_its_residual_and_says_so():
    data = Model.parse("X = normal(20, 4); Y = 3 * X + normal(0, 5)").sample(200)
    found = lt.fit("X --> Y", data).counterfactual("Y", {"X": 20, "Y": 70}, {"X": 22}, interval=0.9)
    assert found.mean == approx(70 + 2 * np.polyfit(data.X, data.Y, 1)[0])
    assert found.interval[0] < found.mean < found.interval[1] and "keeps its noise" in str(found)


def test_a_hidden_confounder_leaves_a_counterfactual_open():
    graph = "X --> Y; (H) --> X; H --> Y"
    model = lt.fit(graph, lt.simulate(graph, 300).data, starts=2)
    assert not model.counterfactual("Y", {"X": 0, "Y": 0}, {"X": 1}).determined
