import json
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import latentia as lt
from benchmarks.root_causes import planted_outlier
from benchmarks.structural_worlds import random_world
from tests.rates import at_least, at_most

GRAPH = "X --> M --> Y; X --> Y"


def rows(seed, count=1500, x=0.0, m=0.0, slope=2.0):
    a, b, c = np.random.default_rng(seed).standard_normal((3, count))
    middle = np.sin(a + x) + 0.5 * b + m
    return pd.DataFrame({"X": a + x, "M": middle, "Y": slope * middle + a + x + c})


@pytest.fixture(scope="module")
def model():
    return lt.fit(GRAPH, rows(0))


@pytest.fixture(scope="module")
def results(model):
    return {
        "explain": model.explain({"X": 0, "M": 2.5, "Y": 5}, "Y"),
        "change": lt.explain_change(GRAPH, rows(0), rows(1, m=0.5), "Y"),
        "strengths": model.strengths(draws=5000),
        "check": model.check(rows(1, slope=3)),
    }


def test_contributions_are_the_shapley_values_of_the_noises():
    truth = lt.Model.parse("A = normal(); B = A + normal(); Y = A * B + normal()")
    own, drawn = [1.0, 2.0, -1.0], np.random.default_rng(0).standard_normal((3, 400_000))

    def mean(kept):
        a, b, y = (own[k] if k in kept else drawn[k] for k in range(3))
        return np.mean(a * (a + b) + y)

    orders = [(order, order.index) for order in permutations(range(3))]
    expected = [
        np.mean([mean(o[: at(k) + 1]) - mean(o[: at(k)]) for o, at in orders]) for k in range(3)
    ]
    found = truth.explain({"A": 1, "B": 3, "Y": 2}, "Y", draws=20_000)
    assert [found[node] for node in "ABY"] == approx(expected, abs=0.04)
    assert sum(found.values()) == approx(found.value - found.expected)


def test_a_planted_cause_is_ranked_first():
    hits = []
    for seed in range(5):
        world = random_world("nonlinear", 6, rng := np.random.default_rng(seed))
        model = lt.fit(world.graph, data := world.sample(1000, rng))
        for cause, row in (planted_outlier(world, data, "x5", rng) for _ in range(4)):
            hits.append(model.explain(row, "x5").root_cause == cause)
    assert at_least(0.85, hits)


def test_a_blank_in_the_row_is_inferred(model):
    found = model.explain({"X": 3.0, "M": None, "Y": 3.3, "other": "text"}, "Y")
    assert found.root_cause == "X" and "inferred" in " ".join(found.notes)


def test_a_shift_is_shared_among_the_mechanisms_that_changed():
    found = lt.explain_change(GRAPH, rows(0, 4000), rows(1, 4000, x=0.5, m=-0.3), "Y", alpha=0.001)
    through_x = 0.5 + 2 * np.sin(0.5) * np.exp(-0.5)
    assert set(found.changed) == set(found.interval) == {"X", "M"}
    assert [found[node] for node in "XMY"] == approx([through_x, -0.6, 0], abs=0.17)


def test_a_node_that_only_passes_a_change_on_is_not_blamed():
    pairs = ((rows(s, 600), rows(100 + s, 600, x=0.7)) for s in range(15))
    found = [lt.explain_change(GRAPH, *pair, "Y", draws=500).changed for pair in pairs]
    assert all("X" in changed for changed in found)
    assert at_most(0.05, (len(changed) > 1 for changed in found))


def test_the_strength_of_a_line_is_its_squared_standardised_coefficient():
    truth = lt.Model.parse("A = normal(); B = A + normal(); Y = 2 * A - B + normal()")
    expected = {("A", "B"): 1 / 2, ("A", "Y"): 4 / 3, ("B", "Y"): 2 / 3}
    assert dict(truth.strengths()) == approx(expected, rel=0.04)


def test_the_check_passes_true_kernels_and_names_each_fault():
    truth = lt.Model.parse("X = normal(); Y = X + normal()")
    seeds = np.random.default_rng(0).integers(10**6, size=25).tolist()
    assert at_most(0.05, (not truth.check(truth.sample(300, seed)) for seed in seeds))
    faults = {
        "mean": "X**2 / 2 + normal()",
        "spread": "exp(X / 2) * normal()",
        "shape": "exponential()",
    }
    for fault, rest in faults.items():
        data = lt.Model.parse(f"X = normal(); Y = X + {rest}").sample(2000, seeds[0])
        assert fault in lt.fit("X --> Y", data, kernels="gaussian").check(data)["Y"].faults


@pytest.mark.parametrize(
    ("name", "drawn", "said"),
    [
        ("explain", "a root cause", "largest part comes from M"),
        ("change", "part in the shift in Y", "of M"),
        ("strengths", "each arrow carries", "M --&gt; Y"),
        ("check", "wrong mean", "<b>X</b>"),
    ],
)
def test_each_explanation_has_a_picture_a_report_and_json(results, name, drawn, said):
    assert drawn in lt.plot(results[name]).svg
    assert said in lt.report(results[name]).html
    assert "notes" in json.loads(json.dumps(results[name].to_dict(), allow_nan=False))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.explain({"X": 0, "M": 1}, "Y"), "no value of 'Y'"),
        (lambda m: m.explain({"X": 0, "m": 1, "Y": 2}, "Y"), "has 'm' but no 'M'"),
        (lambda m: m.explain(rows(0, 5), "Y"), "One row is needed"),
        (lambda m: m.check({"other": [1.0, 2.0]}), "no column for any"),
        (lambda m: lt.explain_change(GRAPH, rows(0), rows(1)[["X", "Y"]], "Y"), "new table.*'M'"),
        (lambda m: lt.explain_change("(H) --> Y", rows(0), rows(1), "Y"), "H is hidden"),
    ],
)
def test_bad_input_is_named(model, call, message):
    with pytest.raises(lt.InputError, match=message):
        call(model)
