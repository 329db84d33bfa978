import numpy as np
import pandas as pd
import pytest

from latentia import InputError
from latentia.data.audit import audit_columns, audit_relations
from latentia.data.intake import as_table
from tests.data.tables import base, discrete_base


def audit(data, **options):
    """Both audits, on a design matrix built here."""
    table = as_table(data, **options)
    audit_columns(table)
    blocks = [
        column[:, None] == np.arange(1, len(levels)) if levels else column[:, None]
        for column, levels in zip(table.values.T, table.levels, strict=True)
    ]
    starts = np.cumsum([0, *(block.shape[1] for block in blocks)])
    correlation = np.corrcoef(np.hstack(blocks).T)
    discrete = "continuous" not in table.types
    return audit_relations(table.names, correlation, starts, table.rows, all_discrete=discrete)


def refusal(data, **options):
    with pytest.raises(InputError) as error:
        audit(data, **options)
    return str(error.value)


def noise(seed=1):
    return np.random.default_rng(seed).normal(size=2000)


@pytest.mark.parametrize(
    "frame", [base(), base() + 1e9, base() * 1e-9, base() * [1e-9, 1, 1e9, 3, -2], discrete_base()]
)
def test_sound_tables_pass_at_any_offset_and_scale(frame):
    assert audit(frame) == ()


@pytest.mark.parametrize(
    "cells", [1.0, 0.1, 0, "same", [0.3, 0.1 + 0.2] * 1000, [np.nan, 2.5] * 1000]
)
def test_a_constant_column_is_named(cells):
    assert "'K' is constant" in refusal(base().assign(K=cells))


def test_one_differing_cell_is_no_constant():
    audit_columns(as_table(base().assign(K=np.arange(2000) == 77)))


@pytest.mark.parametrize("rows", [0, 1, 3])
def test_too_few_rows_are_counted(rows):
    assert f"has {rows} row" in refusal(base(rows))
    assert "at least 10" in refusal(base(rows))


def test_columns_with_nothing_to_test_are_named():
    assert "'K' is blank in every row" in refusal(base().assign(K=np.nan))
    frame = base()
    frame.loc[:599, "B"] = frame.loc[600:, "D"] = np.nan
    assert "'D' and 'B' are filled in no common row" in refusal(frame)
    frame.loc[:9, "B"] = noise()[:10]
    audit_columns(as_table(frame))


def test_many_levels_need_rows():
    codes = np.random.default_rng(0).integers(0, 60, (5000, 4))
    frame = pd.DataFrame(codes, columns=[*"WXYZ"]).map("level{}".format)
    assert "exclude=['W', 'X', 'Y', 'Z']" in refusal(frame[:1000])
    audit_columns(as_table(frame))
    audit_columns(as_table(base(1000).assign(W=frame["W"])))


@pytest.mark.parametrize("blur", [0, 1e-6, 0.01, 0.05])
def test_a_copy_is_named_with_its_original(blur):
    frame = base()
    message = refusal(frame.assign(K=32 - 1.8 * (frame["C"] + blur * noise())))
    assert "'C' and 'K' are duplicates" in message
    assert "exclude=['K']" in message


def test_a_close_correlate_is_no_copy():
    frame = base()
    assert audit(frame.assign(K=frame["C"] + 0.2 * noise())) == ()


@pytest.mark.parametrize("decimals", [15, 6, 3])
def test_a_sum_is_named_with_exactly_its_parts_in_any_column_order(decimals):
    frame = base().eval("S = A + D").round(decimals)
    for seed in range(10):
        message = refusal(frame.sample(frac=1, axis=1, random_state=seed))
        assert {name for name in frame if repr(name) in message} == {"S", "A", "D"}


def test_the_way_on_from_several_relations_works():
    frame = base().eval("S = A + D").eval("T = B - E + 0.01 * C").eval("U = S + T")
    frame["V"] = 3 * frame["B"]
    assert "exclude=['S', 'T', 'U', 'V']" in refusal(frame)
    assert audit(frame, exclude=[*"STUV"]) == ()


def test_a_category_fixed_by_another_is_named():
    frame = discrete_base()
    relabelled = frame["C"].map({"lo": "z", "mid": "x", "hi": "y"})
    assert "'C' and 'K' are duplicates" in refusal(frame.assign(K=relabelled))
    for merged in frame["C"] == "mid", frame["C"].map({"lo": 0.1, "mid": 7.7, "hi": 0.3}):
        both = frame.assign(K=merged)
        assert "'K' is fixed by 'C'" in refusal(both)
        assert "'K' is fixed by 'C'" in refusal(both.iloc[:, ::-1])


def test_columns_of_which_always_one_is_1_get_a_way_on():
    group = np.random.default_rng(0).integers(0, 3, 2000)
    frame = base().assign(p=group == 0, q=group == 1, r=group == 2)
    assert "'p', 'q' and 'r' are in an exact linear relation" in refusal(frame)
    assert audit(frame, exclude="r") == ()


def test_a_logical_or_of_rare_categories_is_noted_not_refused():
    tub, lung = np.arange(3000) < 30, np.arange(3000) > 2850
    (note,) = audit(discrete_base().assign(tub=tub, lung=lung, either=tub | lung))
    assert "'tub', 'lung' and 'either'" in note


def test_two_columns_that_share_one_level_are_noted_not_refused():
    answers = discrete_base(2000, seed=1)[["A", "B"]].mask(base()["A"].gt(1), "not asked", axis=0)
    (note,) = audit(base().assign(first=answers["A"], second=answers["B"]))
    assert "'first' and 'second'" in note


@pytest.mark.parametrize(("rows", "columns"), [(10, 30), (10, 300), (30, 29), (30, 22), (99, 100)])
def test_more_columns_than_rows_make_no_false_report(rows, columns):
    for seed in range(30):
        assert audit(np.random.default_rng(seed).normal(size=(rows, columns))) == ()


def test_copies_and_short_sums_are_found_among_more_columns_than_rows():
    array = np.random.default_rng(0).normal(size=(40, 100))
    assert "'X4' and 'X101' are duplicates" in refusal(np.c_[array, 2 * array[:, 3]])
    assert "'X4', 'X9' and 'X101'" in refusal(np.c_[array, array[:, 3] + array[:, 8]])


def test_the_sachs_conditions_get_a_way_on(reference):
    (path,) = reference.glob("tables/sachs/*experimental*")
    assert "exclude=['b2camp']" in refusal(path)
    assert audit(path, exclude="b2camp") == ()
