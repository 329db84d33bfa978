import numpy as np
import pandas as pd
import pytest
from pytest import approx

import latentia as lt
from latentia.models.model import Model
from latentia.runtime.errors import LimitError
from tests.models.truth import BASE, repeated

COUNTS = {("u", "a"): 6, ("u", "b"): 2, ("v", "a"): 1}


@pytest.mark.parametrize(
    ("options", "alpha"),
    [
        ({}, 0),
        ({"prior": "laplace"}, 1),
        ({"prior": "jeffreys"}, 0.5),
        ({"prior": 3}, 3),
        ({"prior": "bdeu", "equivalent_rows": 8}, 2),
    ],
)
def test_tables_are_counts_plus_the_prior(options, alpha):
    model = lt.fit("X --> Y", repeated("XY", COUNTS), **options)
    assert model.query("Y", {"X": "u"})["a"] == approx((6 + alpha) / (8 + 2 * alpha))
    assert model.kernels["Y"].counts.tolist() == [[6, 2], [1, 0]]


def test_weights_count_as_repeated_rows():
    data = pd.DataFrame([(*key, n) for key, n in COUNTS.items()], columns=["X", "Y", "n"])
    weighted = lt.fit("X --> Y", data, weights="n")
    assert str(weighted.kernels["Y"]) == str(lt.fit("X --> Y", repeated("XY", COUNTS)).kernels["Y"])


def test_declared_states_keep_their_order_and_may_be_absent():
    model = lt.fit("X --> Y", repeated("XY", COUNTS), states={"Y": ["c", "b", "a"]})
    assert list(model.query("Y", {"X": "u"}).items()) == [
        ("c", 0),
        ("b", 0.25),
        ("a", approx(0.75)),
    ]
    with pytest.raises(lt.InputError, match="no state 'a'"):
        lt.fit("X --> Y", repeated("XY", COUNTS), states={"Y": ["b", "c"]})


@pytest.mark.parametrize(("shift", "scale"), [(0, 1), (1e9, 1), (0, 1e-9)])
def test_a_gaussian_kernel_is_least_squares_in_any_units(shift, scale):
    data = lt.simulate(BASE, 500).data
    matrix = np.column_stack([np.ones(500), data.A, data.B])
    slopes, squares, _, _ = np.linalg.lstsq(matrix, data.C)
    model = lt.fit(BASE, data * scale + shift)
    (equation,) = model.kernels["C"].equations()
    assert [equation["A"], equation["B"]] == approx(slopes[1:], rel=1e-5)
    found = model.query("C", do={"A": scale + shift, "B": shift})
    assert (found.mean - shift) / scale == approx(slopes[0] + slopes[1], rel=1e-5)
    assert found.sd / scale == approx(np.sqrt(squares[0] / 500), rel=1e-5)


MIXED = Model.parse(
    """
    G = choice("f", "m")
    X = normal(5, 2)
    Y = (X + normal()) if G == "f" else (4 - X + normal(0, 3))
    T = bernoulli(sigmoid(0.5 * X - 2 - (G == "m")))
    """
)


def test_mixed_parents_get_one_regression_for_each_state():
    model = lt.fit(MIXED.graph, MIXED.sample(8000))
    for g, mean, sd in (("f", 7, 1), ("m", -3, 3)):
        found = model.query("Y", {"G": g, "X": 7})
        assert (found.mean, found.sd) == approx((mean, sd), abs=0.15)
    assert "if G = m" in str(model.kernels["Y"])
    assert "* [G = m]" in str(lt.fit(MIXED.graph, MIXED.sample(99), kernels={"Y": "linear"}))


def test_a_logistic_kernel_agrees_with_scikit_learn():
    from sklearn.linear_model import LogisticRegression

    truth = Model.parse("X = normal(); Z = normal(); K = (X + normal() > 0) + (Z + normal() > 1)")
    data = truth.sample(600)
    peer = LogisticRegression(C=np.inf, tol=1e-10).fit(data[["X", "Z"]].to_numpy(), data.K)
    found = lt.fit(truth.graph, data, kernels={"K": "logistic"}).query("K", {"X": 0.5, "Z": 1})
    assert list(found.values()) == approx(peer.predict_proba([[0.5, 1]])[0], abs=1e-4)


def test_perfectly_separated_states_stay_finite():
    model = lt.fit("X --> T", Model.parse("X = normal(); T = X > 0").sample(200))
    assert model.query("T", {"X": 1})[1] == approx(1)


@pytest.mark.parametrize("kind", ["linear", "categorical"])
def test_intervals_cover_the_truth(kind):
    truth = lt.simulate("Z --> X; Z --> Y; X --> Y", 0, kind=kind, levels=2, weights=0.5)
    do = {"X": 1.0 if kind == "linear" else "b"}
    true, covered = truth.model.query("Y", do=do), 0
    for seed in range(40):
        model = lt.fit(truth.graph, truth.sample(200, seed), resamples=60 * (seed % 2))
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("latentia.models.queries.intervals.POSTERIOR_DRAWS", 200)
            interval = model.query("Y", do=do, interval=0.8).interval
        low, high = interval if kind == "linear" else interval["a"]
        covered += low < (true.mean if kind == "linear" else true["a"]) < high
    assert 25 <= covered <= 38


def without_both_b(rows=3000):
    data = lt.simulate(BASE, rows, kind="categorical", levels=2).data
    return data[(data.A != "b") | (data.B != "b")]


@pytest.mark.parametrize("method", ["exact", "sampling"])
@pytest.mark.parametrize("role", ["given", "do"])
def test_parent_values_never_seen_give_no_number(role, method):
    answer = lt.fit(BASE, without_both_b()).query(
        "D", **{role: {"A": "b", "B": "b"}}, method=method
    )
    assert not answer.determined and "A = b, B = b" in answer.reason
    assert "probabilities" not in answer.to_dict()
    with pytest.raises(lt.InputError, match="do not determine"):
        answer["a"]


def test_an_answer_that_does_not_rest_on_the_unseen_case_stands():
    model = lt.fit(BASE, without_both_b())
    answer = model.query("D", {"A": "b", "B": "b", "C": "a"})
    assert answer == model.query("D", {"C": "a"}) and not answer.notes


def test_the_range_for_an_unseen_case_holds_every_way_to_fill_it():
    data = without_both_b()
    low, high = lt.fit(BASE, data).query("C", do={"A": "b"}).possible["a"]
    for state in "ab":
        extra = pd.DataFrame([{"A": "b", "B": "b", "C": state, "D": "a", "E": "a", "n": 1e-4}])
        filled = lt.fit(BASE, pd.concat([data.assign(n=1.0), extra]), weights="n")
        assert low - 1e-6 <= filled.query("C", do={"A": "b"})["a"] <= high + 1e-6


def test_with_a_prior_the_unseen_case_is_marked():
    answer = lt.fit(BASE, without_both_b(), prior="bdeu").query("C", {"A": "b", "B": "b"})
    assert answer["a"] == 0.5 and answer.rests_on_prior and "prior alone" in str(answer)


def test_a_treatment_equal_to_its_confounder_has_no_effect_to_report():
    data = Model.parse("Z = bernoulli(); T = Z; Y = Z + T + normal()").sample(300)
    graph = "Z --> T; Z --> Y; T --> Y"
    assert "Z = 0, T = 1" in lt.fit(graph, data).query("Y", do={"T": 1}).reason
    with pytest.raises(lt.InputError, match="'Z' and 'T' are collinear"):
        lt.fit(graph, data, kernels={"Y": "linear"})


def test_a_number_far_outside_the_data_is_marked():
    model = lt.fit(BASE, lt.simulate(BASE, 100).data)
    assert "only from" in model.query("E", do={"A": 50}).notes[0]


def test_a_huge_table_is_refused_with_a_way_on():
    data = pd.DataFrame(
        np.random.default_rng(0).integers(10, size=(500, 10)), columns=list("ABCDEFGHIY")
    )
    graph = "; ".join(f"{parent} --> Y" for parent in "ABCDEFGHI")
    with pytest.raises(LimitError, match=r"'Y' would have 10,000,000,000 cells.*logistic"):
        lt.fit(graph, data)
    assert lt.fit(graph, data.assign(Y=data.Y % 2), kernels={"Y": "logistic"}).record.rows == 500


@pytest.mark.parametrize(
    ("graph", "change", "message"),
    [
        ("A --- C", None, r"A --- C has no direction.*member\(\)"),
        ("A o-> C", None, r"hidden causes.*\(H\)"),
        ("A <-> C", None, r"hidden causes.*\(H\)"),
        ("A --> C; C --> D; D --> A", None, "cycle"),
        ("A --> [C]", None, "selected by C"),
        ("a --> C", None, r"Did you mean 'A'.*hidden in the graph: \(a\)"),
        ("A --> C; A --> (H)", None, "'H'"),
        (BASE, lambda d: d.assign(A=0.1), "'A' is constant"),
        (BASE, lambda d: d.assign(B=2 * d.A + 1), "'A' and 'B' are collinear"),
        (BASE, lambda d: d.assign(A=np.nan), "'A' is empty"),
        (BASE, lambda d: d.assign(A=d.A.where(d.index != 3, np.inf)), "'A' has an infinite"),
        (BASE, lambda d: d[:0], "0 rows"),
        (BASE, lambda d: d[:3], "needs at least 4 rows, but has 3"),
    ],
)
def test_what_cannot_be_fitted_is_refused_by_name(graph, change, message):
    data = lt.simulate(BASE, 100).data
    with pytest.raises(lt.InputError, match=message):
        lt.fit(graph, change(data) if change else data)


def test_any_member_of_a_class_gives_the_same_observations():
    data = lt.simulate("A --> B; B --> C", 300, kind="categorical").data
    member = lt.Graph.parse("A --- B; B --- C", "cpdag").member()
    first, second = (lt.fit(g, data).query("A", {"C": "a"}) for g in (member, "A --> B --> C"))
    assert dict(first) == approx(dict(second))


def test_kernels_print_as_labelled_tables_and_equations():
    assert str(lt.fit("X --> Y", repeated("XY", COUNTS)).kernels["Y"]).splitlines() == [
        "P(Y | X)       a       b  rows",
        "  X = u   0.7500  0.2500     8",
        "  X = v   1.0000  0.0000     1",
    ]
    data = {"X": [0.5, 0.5, 1.5, 1.5, 2.5, 2.5], "Y": [2.5, 1.5, 0.5, -0.5, -1.5, -2.5]}
    assert str(lt.fit("X --> Y", data).kernels["Y"]) == "Y = 3.000 - 2.000 * X + normal(0, 0.5000)"
