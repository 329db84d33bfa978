"""Tables that hold something other than what their cells seem to say."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

import latentia as lt
from latentia.data.api import as_table
from latentia.data.schema.missing_codes import missing_codes
from tests.data.tables import assert_same, base


def cases(rows=60):
    return (base(rows) + 5).round(2).assign(ward=np.repeat(["north", "south", "west"], rows // 3))


def with_rows(frame, *statistics):
    numbers = frame.select_dtypes("number")
    rows = [{**numbers.agg(how).round(2), "ward": label} for label, how in statistics]
    return pd.concat([frame, pd.DataFrame(rows)], ignore_index=True)


SUMMARIES = {
    "unlabelled sums": lambda f: with_rows(f, (None, "sum")),
    "unlabelled mean and sd": lambda f: with_rows(f, (None, "mean"), (None, "std")),
    "mean and sd": lambda f: with_rows(f, ("Mean", "mean"), ("SD", "std")),
    "min, median, max": lambda f: with_rows(
        f, ("Min", "min"), ("Median", "median"), ("max", "max")
    ),
    "mean, se and n": lambda f: with_rows(f, ("Mean", "mean"), ("SE", "sem"), ("N", "count")),
    "means of parts": lambda f: pd.concat(
        with_rows(g, ("Mean", "mean"), ("SD", "std")) for _, g in f.groupby("ward")
    ),
    "total with count": lambda f: with_rows(f, ("Total (n=60)", "sum")),
    "all": lambda f: with_rows(f, ("All", "mean")),
    "total on top": lambda f: with_rows(f, ("Total", "sum")).iloc[[-1, *range(len(f))]],
    "subtotals": lambda f: pd.concat(
        with_rows(g, ("Subtotal", "sum")) for _, g in f.groupby("ward")
    ),
    "named subtotals": lambda f: pd.concat(
        with_rows(g, (f"{ward} total", "sum")) for ward, g in f.groupby("ward")
    ),
    "unlabelled subtotals": lambda f: pd.concat(
        with_rows(g, (None, "sum")) for _, g in f.groupby("ward")
    ),
}


@pytest.mark.parametrize("form", ["frame", "csv", "german csv", "xlsx"])
@pytest.mark.parametrize("kind", SUMMARIES)
def test_statistics_of_the_rows_are_no_cases(kind, form, tmp_path):
    data = SUMMARIES[kind](cases())
    if form == "xlsx":
        data.to_excel(data := tmp_path / "t.xlsx", index=False)
    elif form != "frame":
        options = {"sep": ";", "decimal": ","} if form == "german csv" else {}
        data.to_csv(data := tmp_path / "t.csv", index=False, **options)
    assert_same(data, cases())
    assert as_table(data).notes


def test_ordinary_rows_are_never_taken_for_statistics():
    for seed in range(150):
        rng = np.random.default_rng(seed)
        shape = rng.choice([12, 100, 1000]), rng.choice([1, 2, 6])
        rare = (rng.random(shape) < 0.02) * rng.integers(1, 50, shape)
        for cells in (
            rng.normal(size=shape) + 1e9,
            rng.poisson(1, shape),
            rare,
            rng.lognormal(0, 2, shape),
        ):
            assert as_table(cells, types="continuous").rows == shape[0]


@pytest.mark.parametrize("level", ["All", "Total", "Total knee", "Mean"])
def test_a_level_that_cases_share_is_no_summary(level):
    assert as_table(cases().replace("west", level)).rows == 60


@pytest.mark.parametrize(
    ("values", "code"),
    [
        (lambda rng: rng.normal(size=500), -99),
        (lambda rng: rng.normal(0, 60, 500), -99),
        (lambda rng: rng.lognormal(10, 1, 500).round(), -9),
        (lambda rng: rng.integers(18, 80, 500), 999),
        (lambda rng: rng.integers(1, 6, 500), 99),
        (lambda rng: rng.normal(70, 9, 500).round(1), 999.9),
        (lambda rng: rng.integers(0, 2, 500), -999),
    ],
)
def test_a_code_for_no_answer_is_missing(values, code):
    clean = values(np.random.default_rng(0)).astype(float)
    coded, clean[:30] = np.append([code] * 30, clean[30:]), np.nan
    assert_same({"y": coded}, {"y": clean})
    assert as_table({"y": coded}, types="continuous").missing[0] == 0


def test_a_code_that_may_be_a_value_is_asked_about():
    age = np.append([99] * 30, np.random.default_rng(0).integers(18, 80, 470))
    with pytest.raises(lt.InputError, match=r"'age' has 99 \(30 cells\), first in row 1"):
        as_table({"age": age})


def test_measurements_that_reach_a_code_stay():
    for seed in range(100):
        rng = np.random.default_rng(seed)
        for values in (
            rng.normal(0, 40, 500),
            rng.uniform(0, 100, 500),
            rng.lognormal(1, 1.5, 500),
        ):
            assert missing_codes(values.round()) is None
    assert missing_codes(np.repeat([19.0, 29, 39, 99], 50)) is None


def test_the_data_tell_codes_from_amounts():
    found = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        region, age = rng.integers(1, 41, 1000), rng.integers(18, 80, 1000)
        y = rng.normal(size=41)[region] + np.sin(age / 6) + 2 * (age >= 65) + rng.normal(size=1000)
        found.append(as_table({"region": region, "age": age, "y": y}).types[:2])
    assert set(found) == {("categorical", "continuous")}


def test_a_nominal_spss_column_is_categorical(tmp_path):
    frame = pd.DataFrame({"region": np.arange(400) % 40 + 1.0, "job": np.arange(400) % 7 + 1.0})
    measures = dict.fromkeys(frame, "nominal")
    pyreadstat.write_sav(frame, tmp_path / "t.sav", variable_measure=measures)
    assert lt.read_table(tmp_path / "t.sav").types == ("categorical", "categorical")


@pytest.mark.parametrize("separator", ["\t", ";", "|", " "])
def test_a_point_that_may_mark_thousands_is_refused(saved, separator):
    def text(*cells):
        return "\n".join(
            f"{a}{separator}{b}" for a, b in [("n", "k"), *zip(cells, "1212", strict=True)]
        )

    with pytest.raises(lt.InputError, match=r"'1\.213' in line 3.*thousands"):
        lt.read_table(saved(text("482", "1.213", "77", "12.050")))
    assert lt.read_table(saved(text("482", "1.213", "0.5", "3.25"))).numbers("n")[1] == 1.213


def test_a_grade_is_no_negative_number(saved):
    grades = ["1", "1-", "2+", "2", "2-", "3+"] * 5
    assert set(as_table({"grade": grades}).levels[0]) == set(grades)
    with pytest.raises(lt.InputError, match="'1-' in row 1"):
        as_table({"grade": ["1-", *"123" * 20]})
    assert as_table({"saldo": ["12.50-", "3-", "140.25"]}).column("saldo").tolist() == [
        -12.5,
        -3,
        140.25,
    ]


def test_partitions_and_named_indexes_are_columns(tmp_path):
    frame = cases()
    frame.to_parquet(tmp_path / "parts.parquet", partition_cols=["ward"], index=False)
    frame.set_index("ward").to_parquet(tmp_path / "indexed.parquet")
    for data in (tmp_path / "parts.parquet", tmp_path / "indexed.parquet", frame.set_index("ward")):
        assert_same(data, frame)
        assert_same(as_table(data, columns=["ward", "A"]), frame[["ward", "A"]])
    assert "case" in as_table(frame.rename_axis("case")).left_out
    frame.assign(ward=np.repeat([1, 2, 4], 20)).to_parquet(
        tmp_path / "n.parquet", partition_cols=["ward"], index=False
    )
    streamed = lt.stream_covariance(tmp_path / "n.parquet", types="continuous")
    assert streamed.matrix[-1, -1] == pytest.approx(np.repeat([1, 2, 4], 20).var(ddof=1))


def test_a_series_is_matched_by_its_index():
    frame = base(300)
    weights, set_rows = np.exp(frame.C), frame.B > 0
    expected = lt.fit("A --> C", frame, weights=weights, experiments={"C": set_rows})
    moved = lt.fit("A --> C", frame.sort_values("E"), weights=weights, experiments={"C": set_rows})
    assert moved.query("C", do={"A": 1}).mean == pytest.approx(
        expected.query("C", do={"A": 1}).mean
    )
    with pytest.raises(lt.InputError, match="lacks the table's row 0"):
        lt.fit("A --> C", frame, weights=weights.set_axis(frame.index + 1))


POLISH = "miasto,wiek\n" + "Łódź,31\nKraków,45\nGdańsk,52\n" * 4


def test_a_legacy_encoding_is_read_and_reported(saved):
    table = lt.read_table(saved(POLISH.encode("cp1250")))
    assert table.levels[0] == ("Gdańsk", "Kraków", "Łódź")
    assert "cp1250" in table.notes[0]
    assert lt.read_table(saved(POLISH)).notes == ()


def test_a_stated_encoding_is_obeyed(saved, command):
    path = saved(base().rename(columns={"A": "年龄"}).to_csv(index=False).encode("gb18030"))
    assert "年龄" in lt.discover(path, encoding="gb18030").graph.nodes
    assert "年龄" in command("discover", path, "--encoding", "gb18030").out
    for encoding, message in (("utf-8", "not text in utf-8"), ("klingon", "no encoding")):
        with pytest.raises(lt.InputError, match=message):
            lt.read_table(path, encoding=encoding)


def test_quotes_as_r_escapes_them_are_read(saved):
    table = lt.read_table(saved('"a\\"b" "c"\n' + '"x\\" y" 1\n"z\\w" 2\n' * 6))
    assert (table.names, table.levels[0]) == (('a"b', "c"), ('x" y', "z\\w"))


def test_a_date_past_the_year_9999_stops_nothing(tmp_path):
    frame = base(30).assign(until=[4e6] + [100.0] * 29)
    pyreadstat.write_dta(frame, tmp_path / "t.dta", variable_format={"until": "%td"})
    far = frame.assign(until=frame.until * 86400 + 1e10)
    pyreadstat.write_sav(far, tmp_path / "t.sav", variable_format={"until": "DATE11"})
    for name, kind in (("date", pa.date32()), ("time", pa.timestamp("s", "UTC"))):
        scale = 1 if name == "date" else 86400
        until = pa.array((frame.until * scale).astype(np.int32 if scale == 1 else np.int64)).cast(
            kind
        )
        pq.write_table(pa.table({**base(30), "until": until}), tmp_path / f"{name}.parquet")
    for path in tmp_path.iterdir():
        assert_same(lt.read_table(path, exclude="until"), base(30))


def test_a_cell_of_any_length_is_refused_by_its_line(saved):
    with pytest.raises(lt.InputError, match="line 32"):
        lt.read_table(saved("a,b\n" + "1,2\n3,4\n" * 15 + "1" + " " * 100_000 + "x,3\n"))


def test_a_nine_below_the_other_values_is_a_value():
    years = np.random.default_rng(0).choice([12, 14, 16, 17, 18, 20], 600)
    assert as_table({"school": np.append([9] * 7, years)}).missing[0] == 0


def test_a_case_called_total_is_no_subtotal_for_sharing_its_clinics_number():
    data = base(300).assign(clinic=np.repeat([1, 2, 3], 100), surgery="partial knee")
    data.loc[7::9, "surgery"] = "total knee"
    assert as_table(data).rows == 300


@pytest.mark.parametrize("level", ["n", "all", "average", "total knee"])
@pytest.mark.parametrize("share", [0.01, 0.3])
def test_cases_with_such_an_answer_stay_though_their_figures_are_near_means(level, share):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        answers = np.where(np.arange(300) < 300 * share, level, "other")
        for figures in (
            np.clip(rng.normal(3, 0.7, (300, 1)) + rng.normal(0, 0.5, (300, 8)), 1, 5).round(),
            np.sort(rng.normal(50, 8, (300, 2)).round(), axis=0),
            rng.normal(size=(300, 3)) * 1e-12,
        ):
            data = pd.DataFrame(figures).assign(answer=rng.permutation(answers))
            for table in (data, data.sort_values("answer", ignore_index=True)):
                assert as_table(table).rows == 300


@pytest.mark.parametrize("name", ["SE", "SD", "Max", "Min", "N"])
@pytest.mark.parametrize("closing", [[], [("Average", "mean")]])
def test_a_last_case_named_like_a_statistic_stays(name, closing):
    data = cases().assign(ward=[*(f"place {at}" for at in range(59)), name])
    assert as_table(with_rows(data, *closing), exclude="ward").rows == 60


def test_a_last_row_with_an_infinite_cell_is_no_total():
    start = np.arange(35.0) * 12.5
    with pytest.raises(lt.InputError, match="'end' has an infinite value in row 35"):
        as_table({"start": start, "end": [*start[1:], np.inf], "count": [*[3.5, 1.2] * 17, 160]})
