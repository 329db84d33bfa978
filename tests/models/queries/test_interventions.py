import numpy as np
import pandas as pd
import pytest
from pytest import approx

import latentia as lt
from latentia.models.model import Model
from tests.models.truth import BASE, random_tables

DISCRETE = lt.simulate(BASE + "; A --> D", 0, kind="categorical", levels=2).model


@pytest.mark.parametrize("seed", range(5))
def test_setting_a_root_is_observing_it_and_spares_non_descendants(seed):
    model = random_tables(seed)
    root, middle, last = model.order[0], model.order[3], model.order[-1]
    assert dict(model.query(last, do={root: "b"})) == approx(dict(model.query(last, {root: "b"})))
    for node in set(model.order) - set(model.graph.descendants(middle)):
        assert dict(model.query(node, do={middle: "a"})) == approx(dict(model.query(node)))


def test_an_intervention_replaces_one_kernel_and_keeps_the_rest():
    changed = DISCRETE.intervene({"C": "b"})
    assert changed.graph.parents("C") == () and DISCRETE.graph.parents("C") == ("A", "B")
    assert all(changed.kernels[n] is DISCRETE.kernels[n] for n in "ABDE")
    assert changed.query("E") == DISCRETE.query("E", do={"C": "b"})
    assert changed.query("C") == {"a": 0, "b": 1}


def test_a_random_assignment_mixes_the_fixed_ones():
    a, b = (DISCRETE.query("E", do={"C": state})["a"] for state in "ab")
    assert DISCRETE.query("E", do={"C": {"a": 0.3, "b": 0.7}})["a"] == approx(0.3 * a + 0.7 * b)


@pytest.mark.parametrize(
    "policy", [{"C": lambda A: "b" if A == "a" else "a"}, 'C = "b" if A == "a" else "a"']
)
def test_a_policy_sets_a_node_from_others(policy):
    expected = sum(
        DISCRETE.query("A")[a] * DISCRETE.query("E", {"A": a}, {"C": c})["a"]
        for a, c in ("ab", "ba")
    )
    assert DISCRETE.query("E", do=policy)["a"] == approx(expected)


@pytest.mark.parametrize(
    ("do", "message"),
    [
        ({"C": lambda E: E}, "cycle"),
        ({"C": {"a": 0.5, "b": 0.6}}, "sum to 1"),
        ({"C": lambda A: "z"}, "no state 'z'"),
        ('C = "z"', "no state 'z'"),
        ("C = 1", "another type"),
        ({"C": DISCRETE.kernels["D"]}, "another name"),
    ],
)
def test_a_faulty_intervention_is_refused(do, message):
    with pytest.raises(lt.InputError, match=message):
        DISCRETE.query("E", do=do)


def test_a_linear_policy_on_a_fitted_model_is_exact():
    truth = Model.parse("Z = normal(50, 9); X = Z / 3 + normal(); Y = 2 * X - Z + normal()")
    model = lt.fit(truth.graph, truth.sample(5000))
    found = model.query("Y", do="X = Z + normal(0, 2)")
    assert found.method == "exact"
    assert (found.mean, found.sd) == approx((50, np.sqrt(81 + 16 + 1)), rel=0.04)


def test_a_kernel_of_another_population_keeps_its_meaning():
    here, there = (
        lt.fit("X --> Y", Model.parse(text).sample(5000))
        for text in ("X = normal(10, 1); Y = X + normal()", "X = normal(0, 9); Y = 3*X + normal()")
    )
    found = here.query("Y", do={"Y": there.kernels["Y"]})
    assert (found.mean, found.sd) == approx((30, np.sqrt(10)), rel=0.02)


@pytest.mark.parametrize("by_column", [True, False])
def test_an_experiment_teaches_every_kernel_but_the_one_it_set(by_column):
    seen, forced = DISCRETE.sample(300), DISCRETE.sample(200, seed=1, do={"C": "b"})
    data = pd.concat([seen.assign(set=None), forced.assign(set="C")], ignore_index=True)
    experiments = "set" if by_column else {"C": data["set"] == "C"}
    model = lt.fit(DISCRETE.graph, data, experiments=experiments)
    assert np.array_equal(
        model.kernels["C"].counts, lt.fit(DISCRETE.graph, seen).kernels["C"].counts
    )
    assert model.kernels["D"].counts.sum() == 500


def test_a_slip_in_the_column_of_experiments_is_caught():
    with pytest.raises(lt.InputError, match="no node 'c'"):
        lt.fit(DISCRETE.graph, DISCRETE.sample(50).assign(set="c"), experiments="set")
