import datetime
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from latentia import InputError
from latentia.data.api import as_data, as_table, column_names
from latentia.data.covariance import Covariance
from tests.data.tables import assert_same, base, mixed


def typed(cells, **options):
    table = as_table({"x": cells}, **options)
    return table.types[0], table.levels[0]


@pytest.mark.parametrize(
    ("cells", "kind", "levels"),
    [
        ([0.1, 0.2, 0.3] * 5, "continuous", ()),
        ([i * i % 23 for i in range(60)], "continuous", ()),
        ([3, 1, 2], "continuous", ()),
        ([5, 1, 2] * 5, "ordinal", (1, 2, 5)),
        ([5, 1, 2, np.nan] * 5, "ordinal", (1, 2, 5)),
        (pd.array([5, 1, 2, None] * 5, "Int64"), "ordinal", (1, 2, 5)),
        ([1, 2] * 5, "categorical", (1, 2)),
        ([0.5, 1.5] * 5, "categorical", (0.5, 1.5)),
        ([True, False] * 5, "categorical", (False, True)),
        ([True, False, None] * 5, "categorical", (False, True)),
        (["lo", "mid", "hi", None] * 5, "categorical", ("hi", "lo", "mid")),
        (["NA", "None", "null"] * 5, "categorical", ("NA", "None", "null")),
        (["0", "1", "2", "3+"] * 5, "categorical", ("0", "1", "2", "3+")),
        (["AA", "Aa", "aa"] * 5, "categorical", ("AA", "Aa", "aa")),
        (["1", "2", "3", "NA"] * 5, "ordinal", (1, 2, 3)),
        ([Decimal("0.1"), Decimal("0.2"), Decimal("0.4")], "continuous", ()),
        (pd.Categorical(["b", "a"], ["b", "c", "a"]), "categorical", ("b", "c", "a")),
        (pd.Categorical([3, 1], [3, 2, 1], ordered=True), "ordinal", (3, 2, 1)),
    ],
)
def test_a_column_gets_its_type_and_keeps_its_own_values(cells, kind, levels):
    assert repr(typed(cells)) == repr((kind, levels))


def test_positions_lead_back_to_the_cells_and_gaps_are_no_level():
    rng = np.random.default_rng(0)
    for choices in [0, 1], [-1, 0, 1], [2, 5, 9], [0.5, 7.25], ["b", "a", "c"]:
        cells = [None if rng.random() < 0.3 else choices[i] for i in rng.integers(0, 2, 50)]
        table = as_table({"x": [*cells, *choices]})
        back = [None if np.isnan(i) else table.levels[0][int(i)] for i in table.column("x")]
        assert back == [*cells, *choices]


def test_types_do_not_depend_on_which_rows_come_first():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, 3, (500, 3)).astype(float), columns=[*"abc"])
    frame.loc[7, "a"] = 0.5
    frame.loc[:11, "b"] = np.arange(12)
    for seed in range(20):
        shuffled = frame.sample(frac=1, random_state=seed)
        assert as_table(shuffled).types == ("continuous", "continuous", "ordinal")


def test_declared_types_overrule_inferred_ones_also_on_a_table():
    frame = mixed()
    for data in frame, as_table(frame):
        table = as_table(data, types={"children": "continuous", "smokes": "ordinal"})
        assert table.types[-2:] == ("ordinal", "continuous")
        np.testing.assert_array_equal(table.column("children"), frame["children"])
    assert typed(range(30), types="continuous") == ("continuous", ())
    assert typed([0.1, 0.2, 0.3] * 9, types="ordinal") == ("ordinal", (0.1, 0.2, 0.3))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ["Town"]}, "no column 'Town'. Did you mean 'town'"),
        ({"exclude": "incme"}, "Did you mean 'income'"),
        ({"types": {"incme": "ordinal"}}, "Did you mean 'income'"),
        ({"types": {"town": "categoric"}}, "Did you mean 'categorical'"),
        ({"types": {"town": "continuous"}}, "'town' should hold numbers"),
        ({"types": {"town": "ordinal"}}, "text does not tell the order"),
        ({"columns": []}, "no column to use"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(InputError, match=message):
        as_table(mixed(), **options)


def test_only_columns_in_use_are_judged_and_exclusions_are_recorded():
    frame = base(50).assign(row=range(50), bad=np.inf)
    assert as_table(frame, columns=["C", "A"]).names == ("C", "A")
    assert as_table(frame, exclude=["row", "bad"]).left_out == dict.fromkeys(
        ["row", "bad"], "excluded"
    )
    assert column_names(frame)[-2:] == ("row", "bad")


def test_identifiers_dates_and_free_text_are_all_named_in_one_message():
    rng, rows = np.random.default_rng(0), 400
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 15, rows), "D")
    others = {
        "key": [f"P{i}" for i in range(rows)],
        "counter": np.arange(rows),
        "shuffled": rng.permutation(rows),
        "serial": rng.choice(5 * rows, rows, replace=False),
        "subject_id": rng.integers(0, 40, rows),
        "day": days,
        "date object": [datetime.date(2020, 1, 1 + i % 3) for i in range(rows)],
        "iso": days.strftime("%Y-%m-%d"),
        "us": days.strftime("%m/%d/%Y %H:%M"),
        "words": days.strftime("%d %b %Y"),
        "packed": days.strftime("%Y%m%d").astype(int),
        "visit date": rng.integers(44000, 45000, rows),
        "remark": [f"seen at home by nurse {i % 300}" for i in range(rows)],
        "nested": [[i] for i in range(rows)],
    }
    with pytest.raises(InputError) as error:
        as_table(base(rows).assign(**others))
    assert f"exclude={[*others]!r}" in str(error.value)


def test_whole_measurements_are_not_taken_for_identifiers():
    rng = np.random.default_rng(0)
    for rows in 10, 30, 300, 3000:
        for spread in rows / 10, rows, 30 * rows, rows**2, 1e12:
            as_table(rng.normal(0, spread, (rows, 40)).round())
            as_table(rng.uniform(0, 3 * spread, (rows, 40)).round())


def test_a_date_declared_continuous_counts_days():
    table = as_table({"x": pd.to_datetime(["1970-01-03", None])}, types="continuous")
    np.testing.assert_array_equal(table.column("x"), [2, np.nan])


@pytest.mark.parametrize("stray", ["12,5", "?", "1,234", "<0.5", "1_0", "5%"])
def test_stray_text_among_numbers_is_named_with_its_row(stray):
    frame = base().astype(str)
    frame.loc[6, "C"] = stray
    with pytest.raises(InputError) as error:
        as_table(frame)
    assert "'C'" in str(error.value)
    assert f"{stray!r} in row 7" in str(error.value)


@pytest.mark.parametrize("cells", [[0, 1] * 20 + ["?"] * 9, [1, 2, 3] * 4 + ["three"]])
def test_stray_text_among_a_few_numbers_makes_no_level(cells):
    with pytest.raises(InputError, match="should hold numbers"):
        typed(cells)


def test_one_level_spelled_two_ways_is_an_error_unless_declared():
    cells = ["yes", "no"] * 9 + ["Yes"]
    with pytest.raises(InputError, match="'yes' in row 1 and 'Yes' in row 19"):
        typed(cells)
    assert typed(cells, types="categorical")[1] == ("Yes", "no", "yes")


@pytest.mark.parametrize("slip", ["yes.", "ｙｅｓ"])
def test_a_full_stop_or_wide_letters_make_no_new_level(slip):
    with pytest.raises(InputError, match=f"'yes' in row 1 and '{slip}' in row 19"):
        typed(["yes", "no"] * 9 + [slip])


def test_infinity_is_named_with_its_row():
    frame = base()
    frame.loc[[4, 9], "C"] = np.inf, -np.inf
    with pytest.raises(InputError, match="'C' has an infinite value in row 5"):
        as_table(frame)


def test_names_stay_intact_and_must_differ():
    names = ["blood pressure", "a->b", 'a"b', "温度", 7]
    assert as_table(base().set_axis(names, axis=1)).names == tuple(map(str, names))
    with pytest.raises(InputError, match="2 columns are called 'A'"):
        as_table(base().set_axis([*"AACDE"], axis=1))


def test_every_kind_of_frame_gives_the_same_table():
    polars, arrow = pytest.importorskip("polars"), pytest.importorskip("pyarrow")
    frame = mixed()
    for data in (
        polars.from_pandas(frame),
        polars.from_pandas(frame).lazy(),
        arrow.Table.from_pandas(frame),
        frame.to_dict("list"),
        frame.to_dict("records"),
        frame.convert_dtypes(),
        frame.convert_dtypes(dtype_backend="pyarrow"),
        frame.astype(object),
    ):
        assert_same(data, frame)
    levels = ("lo", "mid", "hi")
    enum = polars.DataFrame({"x": polars.Series(["hi", None, "lo"], dtype=polars.Enum(levels))})
    assert (as_table(enum).types, as_table(enum).levels) == (("ordinal",), (levels,))


def test_an_array_is_neither_copied_nor_changed():
    array = base().to_numpy().copy()
    assert as_table(array).names == ("X1", "X2", "X3", "X4", "X5")
    assert np.shares_memory(as_table(array).values, array)
    array[:, 0] = np.where(array[:, 0] > 0, 3, 7)
    before = array.copy()
    assert as_table(array).levels[0] == (3, 7)
    np.testing.assert_array_equal(array, before)
    assert as_table(np.ma.masked_equal(array, 7)).missing[0] == (array[:, 0] == 7).sum()


def test_an_array_does_not_wait_for_pandas():
    code = (
        "import sys, numpy, latentia.data.audit.columns, latentia.data.api as intake;"
        "intake.as_data(numpy.eye(3)); sys.exit('pandas' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("data", [None, 3, np.zeros(3), [[1, 2], [3]], {"a": [1], "b": [1, 2]}])
def test_what_is_no_table_is_refused(data):
    with pytest.raises(InputError, match="table"):
        as_table(data)


def test_a_covariance_passes_only_where_rows_are_not_needed():
    covariance = Covariance(base().cov(), 2000)
    assert as_data(covariance, exclude="B").names == ("A", "C", "D", "E")
    with pytest.raises(InputError, match="covariance matrix has none"):
        as_table(covariance)
    with pytest.raises(InputError, match="'A' is declared ordinal"):
        as_data(covariance, types={"A": "ordinal"})
    with pytest.raises(InputError, match=r"lt\.Covariance"):
        as_data(base().corr())
