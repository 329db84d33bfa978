import csv
import gzip
import re
import unicodedata

import numpy as np
import pandas as pd
import pytest

from latentia import InputError
from latentia.data.api import as_data, as_table, column_names, opened, read_table
from latentia.data.io import files
from latentia.data.io.export import csv_text, to_frame, write_csv
from tests.data.tables import assert_same, base, categorical, continuous, mixed


def text(frame, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n", **options})


def german(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


def padded(frame):
    cells = frame.map(lambda cell: f'"{cell}"' if isinstance(cell, str) else repr(cell))
    rows = [[f'"{name}"' for name in frame], *cells.replace(["nan", "None"], "*").to_numpy()]
    return "".join("".join(f"{cell:>20}" for cell in row) + " \n" for row in rows)


RESAVED = {
    "clean": text,
    "semicolons": lambda f: text(f, sep=";"),
    "decimal commas": lambda f: text(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: text(f, decimal=","),
    "thousands points": lambda f: text(f, sep=";", float_format=german),
    "thousands commas": lambda f: text(f, float_format="{:,}".format),
    "tabs and stars": lambda f: text(f, sep="\t", na_rep="*"),
    "bars": lambda f: text(f, sep="|"),
    "runs of spaces": padded,
    "all quoted": lambda f: text(f, quoting=csv.QUOTE_ALL),
    "padded cells": lambda f: text(f, sep=";").replace(";", " ; "),
    "byte order mark": lambda f: text(f).encode("utf-8-sig"),
    "Windows": lambda f: text(f, lineterminator="\r\n").encode("cp1252"),
    "Unicode text": lambda f: text(f, sep="\t").encode("utf-16"),
    "Mac": lambda f: unicodedata.normalize("NFD", text(f, lineterminator="\r")),
    "title": lambda f: "Survey of 2024, wave 1\n\n" + text(f),
    "padded title": lambda f: "Survey,,\nExported:,2024-03-01,\n,,\n" + text(f),
    "comments": lambda f: "# made by a script\n# at noon\n" + text(f),
    "group names": lambda f: "Group 1,,Group 2\n" + text(f),
    "sep line": lambda f: "sep=;\n" + text(f, sep=";"),
    "code fence": lambda f: f"```csv\n{text(f)}```\n",
    "empty rows": lambda f: text(f).replace("\n", "\n,,\n  \n\n", 4) + ",,\n",
    "trailing separator": lambda f: text(f).replace("\n", ",\n"),
    "offset": lambda f: "\n," + text(f).replace("\n", "\n,"),
    "footer": lambda f: text(f) + "\nSource: the survey office\n",
    "joined files": lambda f: text(f[:20]) + text(f[20:]),
    "pandas index": lambda f: text(f, index=True),
    "R's write.csv": lambda f: text(
        f.rename(index=str), index=True, quoting=csv.QUOTE_NONNUMERIC, na_rep="NA"
    ).replace('"NA"', "NA"),
    "R's write.table": lambda f: text(f, index=True, index_label=False, sep="\t"),
}


@pytest.mark.parametrize("way", RESAVED)
def test_a_resaved_file_gives_the_clean_table(saved, way):
    for make in continuous, categorical, mixed:
        for seed in range(3):
            assert_same(saved(RESAVED[way](make(seed=seed))), make(seed=seed))


def test_numbers_come_back_to_the_last_bit_also_from_gzip(saved):
    assert_same(saved(gzip.compress(text(base()).encode()), "table.csv.gz"), base())


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        ("temp °C,µg\n1,2\n", "cp1252"),
        ("año,niño\n1,2\n", "cp1252"),
        ("país;região\n1;2\n", "cp1252"),
        ("âge,prix €\n1,2\n", "cp1252"),
        ("возраст;вес;город\n1;2;Москва\n", "cp1251"),
        ("年齢,体重,性別\n1,2,男\n", "cp932"),
        ("温度,b\n1,2\n", "utf-8"),
        ("a~{,b~}\n1,2\n", "utf-8"),
        ("=1+1,<>,@@@,$$$\n1,2,3,4\n", "utf-8-sig"),
    ],
)
def test_names_in_a_short_file_survive_its_encoding(saved, content, encoding):
    expected = tuple(re.split("[,;]", content.partition("\n")[0]))
    assert column_names(saved(content.encode(encoding))) == expected


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["−1.5", "(2.5)", "3.5-", "+4e1"], [-1.5, -2.5, -3.5, 40]),
        (["$1,200.50", "-$3.25", "$7"], [1200.5, -3.25, 7]),
        (["12,5 %", "3 %", "1 200,25 %"], [12.5, 3, 1200.25]),
        (["1,234", "2,345,678", "12"], [1234, 2345678, 12]),
        (["1.5", "NA", "n/a", ".", "#N/A", "2.5"], [1.5, *[np.nan] * 4, 2.5]),
    ],
)
def test_numbers_are_read_as_spreadsheets_dress_them(saved, cells, numbers):
    path = saved("x\ty\n" + "".join(f"{cell}\t1\n" for cell in cells))
    np.testing.assert_array_equal(read_table(path).numbers("x"), numbers)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a;b\n1.234;1\n2.345;2\n", "'a' has '1.234' in line 2.*decimals or thousands"),
        ("a\tb\n1,234\t1\n2,345\t2\n", "'a' has '1,234' in line 2.*decimals or thousands"),
        ("a,b\n1,2\n\n3,4,5\n6,7\n", "Line 4 has 3 fields, but the header has 2"),
        ("a,b\n1,2,3\n4,5\n6,7\n8,9\n", "Line 2 has 3 fields"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "Line 3 has 2 fields"),
        ("a,b,\n1,2,\n3,4,5\n6,7,\n", "Line 3 has 3 fields"),
        ("a,b\n1,5,2,5\n3,1,4,2\n0,7,1,1\n", "Line 2 has 4 fields"),
        ("a,b\n" + "1.5,2\n" * 300 + "1,2,3\n", "Line 302 has 3 fields"),
        ('a,b\n1,"x\n2,y\n3,z"\n4,y\n', "Line 2 opens a double quote"),
        ('a,b\n1,x\n2,"y\n', "Line 3 has a double quote"),
        ("A,A\n1,2\n", "2 columns are called 'A'"),
        ("a,b\n1.5,1\n2.5,inf\n", "'b' has an infinite value in line 3"),
        ("a,b\ncm,kg\n" + "1.5,2\n2.5,3\n" * 9, "Lines 1 and 2 both look like headings"),
        ("Survey,May\na,b\n" + "x,u\ny,v\n" * 9, "Lines 1 and 2 both look like headings"),
        ("x,yes,lo\ny,no,hi\nx,no,lo\ny,yes,lo\n", "Line 1 holds values"),
        (",a,b\na,1,0.5\nb,0.5,1\n", "correlation or covariance matrix"),
        ("", "is empty"),
        (" \n,,\n", "is empty"),
        ("PK\3\4abc", "not a text file"),
    ],
)
def test_a_doubtful_file_gets_a_message_with_the_place_and_cause(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(content))


def test_words_that_look_missing_are_levels_among_words_and_gaps_among_numbers(saved):
    table = read_table(
        saved("g,x,ok\nNA,1.5,TRUE\nNone,NA,false\nnull,2.5,NA\nsome,3.5,True\n,4.5,\n")
    )
    assert table.levels == (("NA", "None", "null", "some"), (), (False, True))
    assert table.missing.tolist() == [1, 1, 2]
    assert "'NA', 'None' and 'null'" in table.notes[0]


def test_what_is_not_read_is_recorded(saved):
    frame = continuous()
    table = read_table(saved("Survey\n" + text(frame, index=True) + "Total,1,2,3\n"))
    assert_same(table, frame)
    assert table.left_out == {"column 1": "row labels"}
    assert "header is line 2" in table.notes[0]
    assert "before line 43" in table.notes[1]


def test_row_labels_may_also_be_excluded_by_hand(saved):
    path = saved(text(continuous(), index=True, index_label="rownames"))
    assert_same(read_table(path, exclude="rownames"), continuous())
    assert_same(pd.read_csv(path), continuous())


@pytest.mark.parametrize("names", [[0, 1, 2], [1990, 2000, 2010], ["age", 5, 9], [10, 30, 20]])
def test_whole_numbers_can_be_names(saved, names):
    coins = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (40, 3)))
    for frame in continuous(), categorical(), coins:
        assert_same(saved(text(frame.set_axis(names, axis=1))), frame.set_axis(names, axis=1))


def test_a_row_that_equals_a_header_of_numbers_is_kept(saved):
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 3, (300, 3)))
    assert_same(saved(text(frame)), frame)


def test_a_file_of_numbers_alone_keeps_its_first_row(tmp_path):
    array, path = base(30).to_numpy(), tmp_path / "numbers.txt"
    np.savetxt(path, array)
    assert_same(path, array)
    np.savetxt(path, array, header="A B C D E")
    assert_same(path, base(30))


def test_an_opened_file_is_not_read_again(saved):
    path = saved(text(mixed()))
    source = opened(path)
    path.unlink()
    assert column_names(source) == tuple(mixed())
    assert_same(as_data(source, exclude="town"), mixed().drop(columns="town"))
    assert_same(source, mixed())


def test_one_column_is_a_table(saved):
    for frame in continuous()[["blood pressure"]], categorical()[["town"]]:
        assert_same(saved(text(frame)), frame)


@pytest.mark.parametrize(
    "content",
    [
        "164\nA B C\n1.0\n .5 2.0\n -.1 .3 1.0",
        "/covariance\n164\nA\tB\tC\n1\n0.5\t2\n-0.1\t0.3\t1\n",
        "164,,\nA,B,C\n1,,\n0.5,2,\n-0.1,0.3,1\n",
        "164\nA B C\n1 .5 -.1\n.5 2 .3\n-.1 .3 1\n",
    ],
)
def test_a_tetrad_covariance_file_opens(saved, content):
    covariance = as_data(saved(content))
    assert (covariance.names, covariance.rows) == (("A", "B", "C"), 164)
    assert covariance.matrix.tolist() == [[1, 0.5, -0.1], [0.5, 2, 0.3], [-0.1, 0.3, 1]]


def test_a_faulty_covariance_file_is_named_by_line(saved):
    with pytest.raises(InputError, match=r"Line 4 .* should hold 2 numbers"):
        as_data(saved("164\nA B C\n1\n* 2\n.1 .3 1\n"))
    with pytest.raises(InputError, match="names 3 columns"):
        as_data(saved("164\nA B C\n1\n.5 2\n"))


def test_an_absent_or_huge_file_is_refused(saved, tmp_path, monkeypatch):
    for path in tmp_path / "absent.csv", tmp_path / "absent.parquet", tmp_path:
        with pytest.raises(InputError, match="Cannot read"):
            as_data(path)
    monkeypatch.setattr(files, "MAX_TEXT_BYTES", 2000)
    with pytest.raises(InputError, match="too much to load"):
        as_table(saved(gzip.compress(b"1,2\n" * 1000), "table.csv.gz"))


def test_formulas_are_written_as_text_and_read_back_as_they_were(tmp_path):
    levels = ["=1+1", "+x", "-y", "@z", "'=q", "a,b", 'a"b', "plain"]
    names = ["=cmd()", "<script>alert(1)</script>", "温度"]
    frame = pd.DataFrame(
        dict(zip(names, [levels * 5, -base(40)["A"].abs(), [-1, 2] * 20], strict=True))
    )
    for data in frame, as_table(frame):
        write_csv(data, tmp_path / "out.csv")
        assert_same(tmp_path / "out.csv", frame)
        rows = list(csv.reader(csv_text(data).splitlines()))
        assert not any(row[0].startswith(tuple("=+-@")) for row in rows)
    assert frame.iloc[0, 0] == "=1+1"


def test_a_table_turns_back_into_its_frame():
    frame = mixed()
    back = to_frame(as_table(frame))
    assert back["children"].cat.ordered
    pd.testing.assert_frame_equal(back.astype(frame.dtypes), frame)


def test_every_reference_table_opens_as_it_is(reference):
    identifiers = {"NHEFS": "seqn", "HolzingerSwineford1939": "id", "rotterdam": "pid"}
    paths = [*reference.rglob("*.csv"), *reference.rglob("*.txt")]
    tables = [p for p in paths if not re.search("knowledge|truth|codebook|dictionary", p.name)]
    assert len(tables) >= 14
    for path in tables:
        data = as_data(path, exclude=identifiers.get(path.stem))
        if "cov" not in path.name:
            frame = pd.read_csv(path, sep="," if path.suffix == ".csv" else "\t").dropna(how="all")
            assert {*frame} == {*data.names, *data.left_out}
            for name in frame.select_dtypes("number").columns.intersection(data.names):
                np.testing.assert_allclose(data.numbers(name), frame[name], rtol=1e-12)
