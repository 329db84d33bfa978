"""The hard tables, as a user of the command meets them."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.data.tables import base


def with_cell(value):
    frame = base().astype(object)
    frame.loc[5, "C"] = value
    return frame


def disjoint():
    frame = base()
    frame.loc[:999, "A"] = frame.loc[1000:, "B"] = np.nan
    return frame


def many_levels():
    steps = np.random.default_rng(0).integers(0, 60, (1000, 1)) + np.random.default_rng(1).integers(
        0, 3, (1000, 4)
    ).cumsum(axis=1)
    return pd.DataFrame(steps % 60, columns=[*"WXYZ"]).map("v{}".format)


REFUSED = {
    "counter": (lambda: base().sort_values("C").assign(K=range(2000)), ["'K' holds identifiers"]),
    "blank": (lambda: base().assign(K=np.nan), ["'K' is blank"]),
    "disjoint": (disjoint, ["'A' and 'B'", "no common row"]),
    "infinity": (lambda: with_cell(np.inf), ["'C'", "line 7"]),
    "no rows": (lambda: base(0), ["0 rows", "at least 10"]),
    "three rows": (lambda: base(3), ["3 rows", "at least 10"]),
    "decimal comma": (lambda: with_cell("12,5"), ["'C'", "'12,5' in line 7"]),
    "question mark": (lambda: with_cell("?"), ["'C'", "'?' in line 7"]),
    "many levels": (many_levels, ["'W'", "'Z'", "too sparse"]),
    "repeated name": (lambda: base().set_axis([*"AACDE"], axis=1), ["called 'A'"]),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_hard_table_gets_a_short_message_and_status_2(command, saved, case):
    make, words = REFUSED[case]
    outcome = command("discover", saved(make().to_csv(index=False)), "--method", "pc")
    assert (outcome.status, outcome.out) == (2, "")
    assert [word for word in words if word not in " ".join(outcome.err.split())] == []


def test_a_ragged_line_is_named(command, saved):
    outcome = command("discover", saved(base().to_csv(index=False) + "1,2,3,4,5,6\n"))
    assert outcome.status == 2
    assert "Line 2002 has 6 fields" in outcome.err


def test_a_resaved_file_with_its_identifier_excluded_gives_the_clean_graph(command, saved):
    def graph(content, *options):
        outcome = command("discover", saved(content), "--method", "pc", "--json", *options)
        return json.loads(outcome.out)["graph"]

    untidy = base().assign(key=[f"P{i}" for i in range(2000)])
    content = "Study\n\n" + untidy.to_csv(sep=";", decimal=",")
    assert graph(content.encode("utf-16"), "--exclude", "key") == graph(base().to_csv(index=False))
