"""Default intervals, contrasts, shifts, ranges and the counterfactuals of a table."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import latentia as lt
from tests.rates import at_least

GRAPH = "Z --> X; Z --> Y; X --> Y"
TRUTH = lt.Model.parse("Z = normal(); X = Z + normal(); Y = 2 * X - Z + normal()")
BENT = lt.Model.parse("X = normal(); Y = X**2 + normal()")


@pytest.fixture(scope="module")
def table():
    z, a, b = np.random.default_rng(0).standard_normal((3, 400))
    return pd.DataFrame({"Z": z, "X": z + a, "Y": 2 * (z + a) - z + b, "name": "row"})


@pytest.fixture(scope="module")
def model(table):
    return lt.fit(GRAPH, table, kernels="gaussian")


def test_the_contrast_of_a_line_has_the_interval_of_least_squares(model, table):
    terms = np.column_stack([table.X, table.Z, np.ones(400)])
    (slope, *_), (squares,), *_ = np.linalg.lstsq(terms, table.Y)
    margin = stats.t.ppf(0.975, 397) * np.sqrt(squares / 397 * np.linalg.inv(terms.T @ terms)[0, 0])
    found = model.contrast("Y", {"X": 1}, {"X": 0})
    assert found.estimate == approx(slope)
    assert found.interval == approx((slope - margin, slope + margin), abs=0.15 * margin)


def test_simulation_error_is_not_the_interval(model):
    exact, sampled = (model.query("Y", do={"X": 1}, method=m) for m in ("exact", "sampling"))
    assert np.ptp(sampled.interval) == approx(np.ptp(exact.interval), rel=0.25)
    assert np.ptp(sampled.interval) > 20 * sampled.error
    stated = BENT.query("Y")
    assert stated.interval is None and stated.error > 0 and "interval" not in str(stated)
    assert model.query("Y", interval=False).interval is None


def test_a_count_of_zero_has_an_interval_that_allows_more():
    data = {"A": ["a"] * 500 + ["b"] * 12, "B": ["x", "y"] * 250 + ["x"] * 12}
    answer = lt.fit("A --> B", data).query("B", {"A": "b"})
    assert answer["y"] == 0 and answer.interval["y"] == approx(
        (0, stats.beta.ppf(0.975, 0.5, 12.5)), abs=0.04
    )
    assert "only about 12 rows" in str(answer)


def test_a_rare_case_of_asia_has_an_interval_that_holds_the_truth(reference):
    asia, given = lt.read_model(reference / "networks/asia.bif"), {"asia": "yes", "xray": "yes"}
    truth, seeds = asia.query("tub", given)["yes"], np.random.default_rng(0).integers(999, size=8)
    answers = (lt.fit(asia.graph, asia.sample(2000, int(s))).query("tub", given) for s in seeds)
    assert at_least(0.95, (a.interval["yes"][0] <= truth <= a.interval["yes"][1] for a in answers))


def test_an_answer_says_where_it_extrapolates(model):
    assert not model.query("Y", do={"X": 0}).notes
    assert "only from about" in model.query("Y", do={"X": 9}).notes[0]
    assert "outside the data" in model.query("Y", do="X = X + 4").notes[0]
    assert "extrapolates" in " ".join(model.query("Y", do={"X": 2.8}).notes)


def test_a_shift_moves_each_case_from_its_own_value():
    shifted = TRUTH.query("Y", do="X = X + 10")
    assert (shifted.mean, shifted.sd) == approx((20, TRUTH.query("Y").sd))
    assert BENT.contrast("Y", "X = 2 * X").estimate == approx(3, abs=0.06)
    assert TRUTH.counterfactual("Y", {"Z": 0, "X": 1, "Y": 5}, "X = X + 1").mean == approx(7)


def test_a_range_is_evidence_or_a_target():
    for given in "X < 1", {"X": "< 1"}:
        found = TRUTH.query("Z", given)
        assert found.mean == approx(stats.truncnorm.mean(-np.inf, 0.5**0.5) * 0.5**0.5, abs=0.015)
    assert TRUTH.query("Y > 3", do={"X": 1})[True] == approx(stats.norm.sf(0.5**0.5), abs=0.01)
    with pytest.raises(lt.InputError, match="Did you mean 'X'"):
        TRUTH.query("Z", "x < 1")


def test_each_row_of_a_table_gets_its_own_counterfactual(model, table):
    rows = table[5:].assign(Z=table.Z.mask(table.index == 7))
    frame = TRUTH.counterfactual("Y", rows, {"X": 0}).to_frame()
    assert frame.index.equals(rows.index)
    assert frame.estimate.to_numpy() == approx((rows.Y - 2 * rows.X).to_numpy())
    fitted = model.counterfactual("Y", table, "X = X + 1")
    one = model.counterfactual("Y", table.iloc[3], "X = X + 1")
    assert fitted.to_frame().estimate[3] == approx(one.mean)
    assert fitted.interval[0] < fitted.mean < fitted.interval[1] < fitted.mean + 0.2


def test_a_column_outside_the_graph_fills_blanks_and_is_named():
    x, a, b, idle = np.random.default_rng(0).standard_normal((4, 3000))
    w = x + a + 0.3 * b
    data = {"x": x, "y": np.where(w > 0, np.nan, x + a), "w": w, "idle": idle}
    model = lt.fit("x --> y", data, resamples=5)
    assert model.query("y", do={"x": 1}).mean == approx(1, abs=0.15)
    assert model.record.auxiliaries == ("w",) and set(model.order) == {"x", "y"}
