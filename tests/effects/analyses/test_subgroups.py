"""Effects in subgroups that are named, and in those that are found."""

import numpy as np
import pytest
from scipy import stats

import latentia as lt
from benchmarks.analysis_studies import mediated, nonlinear
from benchmarks.row_studies import MAIN
from tests.rates import at_least, at_most

COLUMNS = [f"z{at}" for at in range(6)]


def study(seed=0, rows=600):
    return mediated(np.random.default_rng(seed), rows)


def test_a_subgroup_is_the_analysis_of_its_rows():
    data = study()
    answer = lt.effect(data, "x", "y", ["a", "b"], by="g")
    alone = [lt.effect(rows, "x", "y", adjust=["a", "b"]) for _, rows in data.groupby("g")]
    sidak = stats.norm.isf((1 - 0.95 ** (1 / 3)) / 2) / 1.96
    for group, own in zip(answer.subgroups.values(), alone, strict=True):
        assert group.interval == pytest.approx(own.interval)
        assert np.ptp(group.simultaneous) / np.ptp(group.interval) == pytest.approx(sidak, rel=0.02)
    values, weights = np.array([(own.estimate, own.standard_error**-2) for own in alone]).T
    cochran = weights @ (values - np.average(values, weights=weights)) ** 2
    assert answer.heterogeneity["g"] == pytest.approx(stats.chi2.sf(cochran, 2), abs=0.02)
    assert answer.to_frame().kind.tolist() == ["effect", *["subgroup"] * 3]


def test_subgroups_that_share_their_villages_are_compared_as_such():
    def p_value(seed, gain):
        data = MAIN["a trial of 40 villages"].data(seed).assign(sex=np.arange(2000) % 2)
        data["y"] += gain * data.x * data.sex
        return lt.effect(data, "x", "y", [], group="village", by="sex").heterogeneity["sex"]

    assert at_most(0.05, (p_value(seed, 0) < 0.05 for seed in range(15)))
    # As independent subgroups, their difference would have a standard error of 0.24, and not 0.09.
    assert at_least(0.95, (p_value(seed, 0.4) < 0.05 for seed in range(8)))


def test_subgroups_obey_censoring_and_weights():
    for name in ("unequal censoring", "unequal sampling weights"):
        case = MAIN[name]
        data = case.data(0).assign(half=lambda rows: np.arange(len(rows)) % 2)
        answer = lt.effect(data, "x", "y", ["z"], by="half", **case.declared)
        alone = lt.effect(data[data.half == 1], "x", "y", ["z"], **case.declared)
        assert answer.subgroups[1].estimate == pytest.approx(
            alone.estimate, abs=alone.standard_error / 2
        )


def test_a_subgroup_with_one_arm_gets_a_reason_and_the_others_an_estimate():
    data = study().assign(site=lambda rows: np.where(np.arange(600) % 2, "north", "south"))
    data.loc[data.index[data.x == 1][:12], "site"] = "clinic"
    data.loc[data.index[-8:], "site"] = None
    answer = lt.effect(data, "x", "y", graph="x <-- a --> y; x --> y", by="site")
    assert answer.subgroups["clinic"].estimate is None
    assert "no row with x = 0" in answer.subgroups["clinic"].reason
    assert answer.subgroups["north"].interval and 0 < answer.heterogeneity["site"] < 1
    assert "site is missing in 8 rows" in " ".join(answer.notes)
    assert "nan" not in (str(answer) + lt.export(answer)).lower()


def test_where_no_subgroup_can_be_estimated_each_gets_its_reason():
    answer = MAIN["a trial of 12 uneven villages"].answer(0, by="village")
    assert len(answer.subgroups) == 12 and all(group.reason for group in answer.subgroups.values())
    assert answer.interval and not answer.heterogeneity


def test_a_number_is_cut_into_round_thirds_and_several_columns_get_full_keys():
    data = study().assign(age=lambda rows: (50 + 10 * rows.a).round())
    answer = lt.effect(data, "x", "y", ["b"], by=["age", "g"])
    first = next(iter(answer.subgroups.values()))
    assert first.rows == len(data.query(first.label)) and 160 < first.rows < 240
    assert "g = w" in answer.subgroups and list(answer.heterogeneity) == ["age", "g"]


def test_the_graph_says_which_columns_make_sound_subgroups():
    data = lt.simulate("x --> m --> y; x <-> c; c <-> y", 300).data
    for by, words in (("m", "changes 'm'"), ("c", "opens a non-causal path"), ("y", "asked about")):
        with pytest.raises(lt.InputError, match=words):
            lt.effect(data, "x", "y", graph="x --> m --> y; x <-> c; c <-> y", by=by)


def test_a_modifier_is_found_where_it_steps_and_each_row_gets_its_effect():
    data, truth = nonlinear(np.random.default_rng(0), "a step", 3000)
    answer = lt.effect(data, "x", "y", COLUMNS, by="auto")
    assert answer.modifiers[0] == "z1"
    groups = [group for group in answer.subgroups.values() if group.column == "z1"]
    assert groups[-1].estimate - groups[0].estimate == pytest.approx(1.5, abs=0.6)
    assert sum(group.rows for group in groups) == 1500
    assert np.std(answer.by_row().effect - truth) < 0.5 * truth.std()


def test_with_one_effect_for_all_no_modifier_is_claimed():
    tables = (
        nonlinear(np.random.default_rng(seed), "the same for all", 1000)[0] for seed in range(8)
    )
    assert at_most(0.05, (lt.effect(t, "x", "y", COLUMNS, by="auto").modifiers for t in tables))
