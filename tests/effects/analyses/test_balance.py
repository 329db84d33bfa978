"""Table one, balance, and the figures of single rows."""

import json

import numpy as np
import pytest

import latentia as lt
from benchmarks.analysis_studies import BEFORE, mediated


def study(rows):
    data = mediated(np.random.default_rng(0), rows)
    return data.set_axis([f"case {at}" for at in range(rows)])


@pytest.mark.parametrize(("rows", "estimand"), [(300, "ate"), (1500, "ate"), (1500, "att")])
def test_the_figures_follow_from_the_rows_and_their_weights(rows, estimand):
    data = study(rows)
    answer = lt.effect(data, "x", "y", BEFORE, estimand=estimand)
    control, treated = (arm for _, arm in data.join(answer.by_row()).groupby("x"))
    spread = (
        treated.a.std() if estimand == "att" else ((treated.a.var() + control.a.var()) / 2) ** 0.5
    )
    weighted = [np.average(arm.a, weights=arm.weight) for arm in (control, treated)]
    line = answer.balance.loc["a"]
    assert line["mean, x = 1"] == pytest.approx(treated.a.mean())
    assert line.before == pytest.approx((treated.a.mean() - control.a.mean()) / spread)
    assert line.after == pytest.approx((weighted[1] - weighted[0]) / spread, abs=1e-6)
    assert abs(line.after) < 0.15 < 0.3 < line.before
    assert answer.balance.loc["g = v", "mean, x = 0"] == pytest.approx((control.g == "v").mean())
    effective = control.weight.sum() ** 2 / (control.weight**2).sum()
    assert answer.arms[0].effective_rows == pytest.approx(effective)
    assert control.weight.sum() == pytest.approx(len(treated) if estimand == "att" else rows)
    assert np.corrcoef(treated.propensity, 0.6 * treated.a - 0.4 * treated.b)[0, 1] > 0.6


def test_rows_that_were_not_used_keep_their_place_and_gaps_are_counted():
    data = study(600)
    data.loc["case 5", "x"], data.loc[data.index[:60:2], "a"] = np.nan, np.nan
    answer = lt.effect(data, "x", "y", BEFORE)
    rows = answer.by_row()
    assert rows.index.equals(data.index) and rows.index[rows.weight.isna()].tolist() == ["case 5"]
    assert answer.balance.missing["a"] == 30
    assert answer.balance.loc["a", "mean, x = 1"] == pytest.approx(data.a[data.x == 1].mean())


def test_no_figure_of_a_row_enters_json_or_the_report():
    answer = lt.effect(study(600), "x", "y", BEFORE, by="auto")
    shared = json.dumps(answer.to_dict()) + lt.report(answer).html
    assert len(answer.to_dict().keys() & {"_rows", "rows"}) == 1 and "case 1" not in shared
    for column in ("propensity", "weight"):
        assert not any(repr(value)[:9] in shared for value in answer.by_row()[column].head(50))


def test_an_answer_without_arms_says_so():
    answer = lt.effect(study(200), "m", "y", ["a"])
    assert answer.balance.empty and not answer.arms
    with pytest.raises(lt.InputError, match="no figures for single rows"):
        answer.by_row()
