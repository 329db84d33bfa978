"""Columns that say what a row is are checked, and each fault is given its place."""

import numpy as np
import pandas as pd
import pytest

import latentia as lt
from benchmarks.row_studies import MAIN, censored


def panel(**changes):
    data = MAIN["200 people seen 10 times"].data(0).assign(weight=1.0).astype(float)
    for column, (rows, value) in changes.items():
        data.loc[rows, column] = value
    return data


FAULTS = {
    "a missing group": ({"person": (7, np.nan)}, {"group": "person"}, "'person' is empty in row"),
    "a missing time": (
        {"visit": (7, np.nan)},
        {"group": "person", "time": "visit"},
        "'visit' is empty in row",
    ),
    "a repeated time": (
        {"visit": (7, 1)},
        {"group": "person", "time": "visit"},
        r"'visit' has the same time in row \d+ and row \d+",
    ),
    "a negative weight": ({"weight": (7, -1)}, {"weights": "weight"}, "'weight'.* -1.* in row"),
    "no weight at all": ({"weight": (slice(None), 0)}, {"weights": "weight"}, "'weight' gives"),
    "a single group": ({"person": (slice(None), 1)}, {"group": "person"}, "'person'.*row.*single"),
    "an unknown column": ({}, {"group": "persn"}, "'persn'.*person"),
    "one column in two roles": ({}, {"group": "person", "time": "person"}, "both"),
    "values for a name": ({}, {"weights": [1.0] * 2000}, "name of one column"),
}
CALLS = {
    "effect": lambda data, **options: lt.effect(data, "x", "y", ["z"], **options),
    "discover": lambda data, **options: lt.discover(data, columns=[*"xyz"], **options),
    "check": lambda data, **options: lt.check("z --> x --> y", data, **options),
}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_with_its_column_and_row(fault, call):
    changes, options, words = FAULTS[fault]
    with pytest.raises(lt.InputError, match=words):
        CALLS[call](panel(**changes), **options)


def test_one_treated_group_is_refused():
    data = panel()
    with pytest.raises(lt.InputError, match="single group of 'person'"):
        lt.effect(data.assign(x=data.person == 1000), "x", "y", [], group="person")


def test_a_covariance_matrix_has_no_groups():
    with pytest.raises(lt.InputError, match="`group` is for a table's rows"):
        lt.discover(lt.Covariance(panel()[[*"xyz"]].cov(), rows=2000), group="person")


@pytest.fixture
def followed():
    return pd.DataFrame(censored(np.random.default_rng(0), 400)).rename(columns={"y": "days"})


def test_a_negative_time_is_named_with_its_row(followed):
    followed.loc[3, "days"] = -2
    with pytest.raises(lt.InputError, match=r"'days' has the negative time -2.* in row"):
        lt.effect(followed, "x", "days", [], event="status")


def test_a_follow_up_time_is_not_averaged_as_if_complete(followed):
    with pytest.raises(lt.InputError, match="event='status'"):
        lt.effect(followed, "x", "days", ["z"])
    with pytest.raises(lt.InputError, match="Ask about 'days' with event='status'"):
        lt.effect(followed, "x", "status", ["z"])
    assert lt.effect(followed, "x", "days", [], event=False).survival is None


def test_the_horizon_is_one_that_rows_reach(followed):
    answer = lt.effect(followed, "x", "days", [], event="status")
    reached = (followed.days >= answer.survival.horizon).groupby(followed.x).mean()
    assert 0.2 <= reached.min() < 0.3
    assert "The horizon is days" in " ".join(answer.notes)
    with pytest.raises(lt.InputError, match="Too few rows reach the horizon 10"):
        lt.effect(followed, "x", "days", [], event="status", horizon=10)


def test_codes_that_do_not_tell_who_was_censored_are_asked_about(followed):
    expected = lt.effect(followed, "x", "days", [], event="status").interval
    shifted = followed.assign(status=followed.status + 1)
    with pytest.raises(lt.InputError, match="`censored`"):
        lt.effect(shifted, "x", "days", [], event="status")
    assert lt.effect(shifted, "x", "days", [], event="status", censored=1).interval == expected
    worded = followed.assign(status=followed.status.map({0: "alive", 1: "dead"}))
    assert lt.effect(worded, "x", "days", [], event="status").interval == expected
