import numpy as np
import pandas as pd
import pytest
from pytest import approx

import latentia as lt
from latentia.models.model import Model
from tests.models.truth import BASE, repeated, with_gaps, worlds


def test_missing_cells_give_the_closed_form():
    counts = {(0, 0): 30, (0, 1): 10, (1, 0): 10, (1, 1): 30, (None, 1): 40}
    model = lt.fit("X --> Y", repeated("XY", counts))
    found = model.query("X")[1], model.query("Y", {"X": 1})[1], model.query("Y", {"X": 0})[1]
    assert found == approx((7 / 12, 6 / 7, 0.4), abs=1e-5)


def log_likelihood(model, data):
    everything = list(worlds(model))
    return sum(
        np.log(
            sum(p for w, p in everything if all(pd.isna(v) or w[n] == v for n, v in row.items()))
        )
        for row in data.to_dict("records")
    )


def test_em_ends_at_a_maximum_of_the_likelihood_of_what_was_recorded():
    data = with_gaps(lt.simulate(BASE, 150, kind="categorical", levels=2, weights=0.5).data, 0.25)
    model, rng = lt.fit(BASE, data), np.random.default_rng(0)
    top = log_likelihood(model, data)
    assert model.record.log_likelihood == approx(top)
    for _ in range(8):
        nudged = [
            k.with_parameters(k.parameters() + rng.normal(0, 0.002, k.probabilities.size))
            for k in model.kernels.values()
        ]
        assert log_likelihood(Model(nudged), data) < top


def test_gaps_only_at_the_end_of_the_graph_need_no_em():
    data = lt.simulate(BASE, 200, kind="categorical").data
    model = lt.fit(BASE, data.assign(E=data.E.where(data.index >= 50)))
    assert model.record.em is None and model.kernels["E"].counts.sum() == 150


def test_gaussian_em_gives_the_closed_form_for_a_missing_cause():
    data = Model.parse("X = normal(100, 3); Y = 2 * X + normal(0, 4)").sample(400)
    data.loc[data.Y > 203, "X"] = np.nan
    slope, intercept = np.polyfit(data.dropna().Y, data.dropna().X, 1)
    model = lt.fit("X --> Y", data)
    assert model.query("X").mean == approx(intercept + slope * data.Y.mean(), abs=1e-3)
    assert model.query("X", {"Y": 190}).mean == approx(intercept + slope * 190, abs=1e-3)


def test_gaussian_em_reports_the_likelihood_of_what_was_recorded():
    from scipy.stats import multivariate_normal

    data = with_gaps(lt.simulate(BASE, 120).data * 3 + 5, 0.25).dropna(how="all")
    model = lt.fit(BASE, data)
    joint, total = model.query(list(data)), 0
    for row in data.to_numpy():
        at = ~np.isnan(row)
        total += multivariate_normal.logpdf(row[at], joint.mean[at], joint.covariance[at][:, at])
    assert model.record.log_likelihood == approx(total)


def test_a_hidden_class_of_numbers_is_recovered_and_numbered_by_size():
    truth = Model.parse("H = bernoulli(0.3); X = 4 * H + normal(); Y = -3 * H + normal(0, 2)")
    model = lt.fit("(H) --> X; H --> Y", truth.sample(1500), states={"H": 2})
    assert model.query("H")[1] == approx(0.3, abs=0.04)
    assert model.query("Y", {"H": 1}).mean == approx(-3, abs=0.3)
    assert "numbered from the most common" in str(model.query("H", {"X": 2}))
    with pytest.raises(lt.InputError, match="never measured"):
        model.query("X", do={"H": 1})


def test_mixed_gaps_that_depend_on_the_outcome_leave_no_bias():
    truth = Model.parse("X = normal(); T = bernoulli(sigmoid(X)); Y = X + 2 * T + normal()")
    data, rng = truth.sample(3000), np.random.default_rng(0)
    for node in "XT":
        data[node] = data[node].mask((data.Y > 1) & (rng.random(3000) < 0.5))
    model = lt.fit(truth.graph, data)
    assert data.dropna().X.mean() < -0.25
    assert model.query("X").mean == approx(0, abs=0.07)
    assert model.query("Y", do={"T": 1}).mean == approx(2, abs=0.12)


def test_the_order_of_rows_and_columns_changes_nothing():
    data = with_gaps(lt.simulate(BASE, 200, kind="categorical").data, 0.2)
    first, second = (lt.fit(BASE, d) for d in (data, data.iloc[::-1, ::-1]))
    assert np.array_equal(first.kernels["C"].probabilities, second.kernels["C"].probabilities)


def test_intervals_after_em_come_from_resamples():
    data = with_gaps(lt.simulate("X --> Y", 400, kind="categorical", levels=2).data, 0.2)
    with pytest.raises(lt.InputError, match="resamples=200"):
        lt.fit("X --> Y", data, resamples=0).query("X", interval=0.95)
    assert lt.fit("X --> Y", data).query("X").interval
    answer = lt.fit("X --> Y", data, resamples=100).query("X")
    low, high = answer.interval["a"]
    assert high - low == approx(2 * 1.96 * np.sqrt(answer["a"] * answer["b"] / 330), rel=0.25)


def test_a_discrete_hidden_node_needs_its_number_of_states():
    with pytest.raises(lt.InputError, match=r"states={'H': 2}"):
        lt.fit("(H) --> A; H --> B", lt.simulate(BASE, 50, kind="categorical").data)


def test_em_says_when_it_stopped_early():
    data = lt.simulate("(H) --> A; H --> B; H --> C", 500, kind="categorical", levels=2).data
    model = lt.fit("(H) --> A; H --> B; H --> C", data, states={"H": 2}, max_iterations=2)
    assert not model.record.em.converged and "still improving" in str(model.query("A"))
