"""Factors as treatments, outcomes and covariates."""

import json

import numpy as np
import pandas as pd
import pytest

import latentia as lt
from tests.latent import cases
from tests.rates import at_least

PAIR, ADJUSTED, RARE = cases.FACTOR_QUESTIONS[:3]


def covers(answer, truth=0.4):
    return answer.interval[0] < truth < answer.interval[1]


@pytest.mark.parametrize("kind", cases.FACTOR_QUESTIONS)
def test_many_rows_give_the_effect_that_exact_measures_would(kind):
    data, question = cases.factor_question(kind, 0, 12_000)
    assert lt.effect(data, **question).estimate == pytest.approx(0.4, abs=0.07)


@pytest.mark.parametrize("kind", [ADJUSTED, cases.FACTOR_QUESTIONS[3]])
def test_intervals_hold_and_are_no_wider_than_the_estimates_vary(kind):
    asked = (cases.factor_question(kind, seed, 600) for seed in range(40))
    answers = [lt.effect(data, **question) for data, question in asked]
    errors = np.array([(a.estimate - 0.4) / a.standard_error for a in answers])
    assert at_least(0.94, map(covers, answers))
    assert at_least(0.3, np.abs(errors) > 1)
    assert abs(errors.mean()) < 0.6


def test_found_factors_are_asked_about_by_the_names_that_find_latents_gives():
    data, question = cases.factor_question(PAIR, 0)
    found, given = lt.find_latents(data), lt.effect(data, **question)
    x, y = sorted(found.latents, key=found.latents.__getitem__)
    for latents in (True, found):
        answer = lt.effect(data, x, y, before=[], latents=latents)
        assert answer.interval == pytest.approx(given.interval, abs=1e-3)
    assert "one more standard deviation of" in given.headline
    assert "x_1 (0." in str(given)
    assert lt.effect(data, x, y, graph=found).verdict == "ambiguous"


def test_items_among_the_earlier_columns_stand_for_their_factor():
    data, question = cases.factor_question(cases.FACTOR_QUESTIONS[3], 0)
    answer = lt.effect(data, "x", "y", before=question["latents"]["U"], latents=True)
    assert answer.adjustment == ("L1",)
    assert answer.estimate == pytest.approx(lt.effect(data, **question).estimate)


def test_a_planned_adjustment_may_name_a_factor():
    data, question = cases.factor_question(ADJUSTED, 0)
    planned = lt.effect(data, "X", "Y", adjust="U", latents=question["latents"])
    assert planned.interval == lt.effect(data, **question).interval
    assert planned.to_frame()["estimate"].tolist() == [planned.estimate]


def test_the_answer_ignores_the_order_of_rows_and_columns_and_the_keying_of_an_item():
    data, question = cases.factor_question(RARE, 0)
    turned = data.assign(y_2=4 - data["y_2"], u=data["u"] * 1e6).iloc[::-1, ::-1]
    first, second = (lt.effect(table, **question) for table in (data, turned))
    assert first.interval == pytest.approx(second.interval, abs=1e-4)


def test_a_graph_of_ones_own_may_draw_the_items_and_offer_an_instrument():
    rng = np.random.default_rng(0)
    z, u, e, f = rng.normal(size=(4, 8000))
    x = 0.6 * z + 0.6 * u + 0.28**0.5 * e
    data = cases.with_items({"z": z, "X": x, "y": 0.4 * x + u + f}, 0)
    scales = cases.items_by_factor(data)
    items = "; ".join(f"X --> {item}" for item in scales["X"])
    graph = f"z --> (X) --> y; (U) --> X; U --> y; {items}"
    answer = lt.effect(data, "X", "y", graph=graph, latents=scales)
    assert "instrument z" in answer.method
    assert abs(answer.estimate - 0.4) < 3.5 * answer.standard_error < 0.15
    with pytest.raises(lt.InputError, match="x_1 --> y joins an item"):
        lt.effect(data, "X", "y", graph=f"{graph}; x_1 --> y", latents=scales)


def test_groups_widen_the_interval_as_their_shared_luck_demands():
    def answer(seed):
        rng = np.random.default_rng(seed)
        clinic = np.arange(900) // 15
        x, luck = (clinic % 2), rng.normal(size=60)[clinic]
        columns = {"x": x, "Y": 0.4 * x + 0.6 * luck + 0.6**0.5 * rng.normal(size=900)}
        data = cases.with_items(columns, seed).assign(clinic=clinic)
        scales = cases.items_by_factor(data)
        return lt.effect(data, "x", "Y", before=[], latents=scales, group="clinic")

    assert at_least(0.93, (covers(answer(seed)) for seed in range(15)))


def test_gaps_levels_and_unused_junk_are_borne():
    data, question = cases.factor_question(RARE, 0, 6000)
    rng = np.random.default_rng(0)
    data = data.mask(rng.random(data.shape) < 0.1).assign(
        town=rng.choice(["Ur", "Kish", "Lagash"], 6000), code=[f"p{i}" for i in range(6000)]
    )
    data.loc[:500, question["latents"]["Y"]] = np.nan
    for latents, y in ((question["latents"], "Y"), (True, "L1")):
        answer = lt.effect(data, "x", y, before=["u", "town"], latents=latents)
        assert abs(answer.estimate - 0.4) < 3.5 * answer.standard_error < 0.2
        assert f"for lack of {y} and u" in str(answer)


def test_two_halves_of_one_scale_are_said_to_be_one_factor():
    data, _ = cases.factor_question(ADJUSTED, 0, items=6, cuts=None)
    halves = {"A": ["x_1", "x_2", "x_3"], "B": ["x_4", "x_5", "x_6"]}
    try:
        said = str(lt.effect(data, "A", "B", before=[], latents=halves))
    except lt.InputError as error:
        said = str(error)
    assert "one factor" in said


def test_an_item_that_the_treatment_moves_by_itself_is_named():
    data, question = cases.factor_question(RARE, 0, 3000, cuts=None)
    assert "more to do" not in str(lt.effect(data, **question))
    moved = data.assign(y_3=data["y_3"] + 0.6 * data["x"])
    assert any("y_3 with x" in note for note in lt.effect(moved, **question).notes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"outcome": "y_1"}, "'y_1' is an item of Y"),
        ({"latents": {"Y": ["y_1", "y_2"]}}, "Give it three or more"),
        ({"latents": {"Y": ["y_1", "y_2", "y_9"]}}, "y_9"),
        ({"latents": {"u": ["y_1", "y_2", "y_3"]}, "before": []}, "has the name of a column"),
        ({"latents": {"Y": ["y_1", "y_2", "y_1"]}}, "named twice"),
        ({"latents": {"Y": ["y_1", "w"]}}, "not significantly correlated"),
        ({"outcome": "stress", "latents": True}, "The factors are L1 of y_1"),
        ({"latents": "yes"}, "latents takes True"),
        ({"estimand": "att"}, "Leave out"),
        ({"scale": "ratio"}, "Leave out"),
        ({"by": "w"}, "do not go with factors"),
        ({"weights": "w"}, "rows with weights"),
    ],
)
def test_what_factors_cannot_answer_is_refused(changes, message):
    data, question = cases.factor_question(RARE, 0, 400)
    with pytest.raises(lt.InputError, match=message):
        lt.effect(data.assign(w=1 + np.arange(400) % 3), **question | changes)


def test_the_textbook_paths_between_industry_and_democracy_are_found(reference):
    data = pd.read_csv(reference / "tables/political-democracy/PoliticalDemocracy.csv")
    years = {"early": ["y1", "y2", "y3", "y4"], "late": ["y5", "y6", "y7", "y8"]}
    scales = {"industry": ["x1", "x2", "x3"], **years}
    first = lt.effect(data, "industry", "early", before=[], latents=scales)
    second = lt.effect(data, "early", "late", before="industry", latents=scales)
    assert (first.estimate, second.estimate) == pytest.approx((0.447, 0.885), abs=0.03)


def test_the_command_takes_named_factors(command, tmp_path):
    data, question = cases.factor_question(RARE, 0)
    data.to_csv(table := tmp_path / "t.csv", index=False)
    asked = (
        "effect",
        table,
        "--treatment",
        "x",
        "--outcome",
        "Y",
        "--before",
        "u",
        "--factor",
        "Y=y_1,y_2,y_3,y_4",
    )
    printed = json.loads(command(*asked, "--json").out)
    assert printed["estimate"] == pytest.approx(lt.effect(data, **question).estimate)
    assert list(printed["factors"][0]["loadings"]) == question["latents"]["Y"]
