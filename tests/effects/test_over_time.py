"""The effect of a change in a series at each later step."""

import json

import numpy as np
import pytest

import latentia as lt
from tests.rates import at_least

# A measured series drives both, and the outcome feeds back.
PROCESS = (
    "z[-1] --> z; z[-1] --> x; z[-1] --> y; x[-1] --> x; x[-1] --> y; y[-1] --> y; y[-2] --> x"
)


@pytest.mark.parametrize("groups", [1, 60])
def test_intervals_cover_the_true_response(groups):
    def covers(seed):
        truth = lt.simulate(PROCESS, 900, groups=groups, seed=seed)
        roles = {"group": "group", "time": "time"} if groups > 1 else {}
        answer = lt.effect(truth.data, "x", "y", before=[], lags=2, horizon=3, **roles)
        step = 1 + seed % 3
        low, high = answer.steps[step].interval
        return low < truth.effect(f"x[-{step}]", "y") < high < low + 1

    assert at_least(0.93, map(covers, range(30)))


def test_an_unknown_order_within_a_step_is_ambiguous_until_it_is_stated():
    data = lt.simulate("z --> x; z[-1] --> y; x[-1] --> y", 4000, weights=0.8).data
    unsure = lt.effect(data, "x", "y", lags=1, horizon=1)
    assert (unsure.verdict, unsure.steps[1].estimate) == ("ambiguous", None)
    assert sorted(unsure.steps[1].possible) == pytest.approx([0.8, 0.8 + 0.64 / 1.64], abs=0.08)
    told = lt.effect(data, "x", "y", before="z", lags=1, horizon=1)
    assert (told.verdict, told.steps[1].estimate) == ("assumed", pytest.approx(0.8, abs=0.08))


def test_a_hidden_cause_that_shows_gives_no_estimate():
    data = lt.simulate("a[-1] --> x; b[-1] --> y; x <-> y", 5000, weights=0.8).data
    answer = lt.effect(data, "x", "y", lags=1)
    assert (answer.verdict, answer.steps) == ("confounded", ())


def test_a_treatment_of_two_levels_under_a_trend():
    rng = np.random.default_rng(0)
    on = rng.random(3000) < np.linspace(0.1, 0.9, 3000)
    sales = 2 * np.roll(on, 2) + np.linspace(0, 9, 3000) + rng.normal(size=3000)
    data = {"advert": np.where(on, "yes", "no"), "sales": sales}
    answer = lt.effect(data, "advert", "sales", before=[], lags=2, horizon=3)
    assert answer.to_frame().estimate.tolist() == pytest.approx([0, 0, 2, 0], abs=0.25)
    assert "advert = yes against no" in str(answer)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"scale": "ratio"}, "with scale"),
        ({"horizon": 1.5}, "whole"),
        ({"horizon": 190}, "shorter"),
    ],
)
def test_bad_input_names_its_cause(options, cause):
    with pytest.raises(lt.InputError, match=cause):
        lt.effect(lt.simulate(PROCESS, 200).data, "x", "y", lags=1, **options)


def test_the_command(command, tmp_path):
    lt.simulate(PROCESS, 500).data.to_csv(table := tmp_path / "t.csv", index=False)
    asked = "effect", table, "--treatment", "x", "--outcome", "y", "--lags", 2, "--horizon", 4
    assert [each["step"] for each in json.loads(command(*asked, "--json").out)["steps"]] == [
        *range(5)
    ]
    files = (
        "--report",
        tmp_path / "r.html",
        "--export",
        tmp_path / "e.csv",
        "--plot",
        tmp_path / "p.svg",
    )
    done = command(*asked, *files)
    assert done.status == 0 and "Steps later" in done.out
