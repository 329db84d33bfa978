import sys

import numpy as np
import pandas as pd
import pytest

from latentia import InputError
from latentia.data.api import column_names, read_table
from tests.data.tables import assert_same, categorical, continuous, mixed

pytest.importorskip("pyarrow")
pytest.importorskip("python_calamine")
pytest.importorskip("openpyxl")
pyreadstat = pytest.importorskip("pyreadstat")

WRITERS = {
    "parquet": pd.DataFrame.to_parquet,
    "feather": pd.DataFrame.to_feather,
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "dta": lambda frame, path: frame.to_stata(path, write_index=False, version=118),
    "sav": pyreadstat.write_sav,
    "xpt": pyreadstat.write_xport,
}


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("make", [continuous, categorical, mixed])
def test_each_format_gives_the_frames_table(tmp_path, suffix, make):
    frame = make().rename(columns={"blood pressure": "pressure", "Größe": "height"})
    WRITERS[suffix](frame, path := tmp_path / f"table.{suffix}")
    assert_same(path.rename(path.with_suffix(f".{suffix.upper()}")), frame)


@pytest.mark.parametrize("suffix", [*WRITERS, "pkl", "csv.gz"])
def test_a_damaged_file_is_an_input_error(saved, suffix):
    with pytest.raises(InputError, match=f"table.{suffix}"):
        read_table(saved("a,b\n1,2\n" * 50, f"table.{suffix}"))


def test_a_missing_extra_names_its_install_command(saved, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(InputError, match=r"pip install \"\.\[files\]"):
        read_table(saved("x", "table.xlsx"))


def test_the_table_is_found_behind_a_notes_sheet_and_below_a_title(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        pd.DataFrame({"Notes": ["Collected in May", "By post"]}).to_excel(book, sheet_name="About")
        mixed().to_excel(book, sheet_name="Data", index=False, startrow=3, startcol=1)
        book.sheets["Data"]["A1"] = "Survey 2024"
    assert_same(path, mixed())
    assert "The sheet 'Data' was read, and not 'About'." in read_table(path).notes


def test_a_sheet_names_its_own_rows_and_its_dates(tmp_path):
    frame = continuous().astype(object).assign(seen=pd.Timestamp("2020-01-01"))
    frame.loc[4, "income"] = "ask"
    frame.to_excel(path := tmp_path / "book.xlsx", index=False)
    with pytest.raises(InputError, match="'ask' in row 6"):
        read_table(path)
    with pytest.raises(InputError, match="'seen' holds dates"):
        read_table(path, exclude="income")


def test_value_labels_become_levels_in_the_order_of_their_codes(tmp_path):
    frame = pd.DataFrame(
        {"arm": [1, 0] * 6, "pain": [1, 2, 3, 9] * 3, "kg": [*np.arange(11) + 0.5, 99]}
    )
    labels = {
        "arm": {0: "placebo", 1: "drug"},
        "pain": {1: "mild", 2: "bad", 3: "awful", 9: "refused"},
        "kg": {99: "not weighed"},
    }
    pyreadstat.write_sav(
        frame,
        path := tmp_path / "trial.sav",
        variable_value_labels=labels,
        variable_measure={"pain": "ordinal"},
        missing_ranges={"pain": [9]},
    )
    table = read_table(path)
    assert table.types == ("categorical", "ordinal", "continuous")
    assert table.levels == (("placebo", "drug"), ("mild", "bad", "awful"), ())
    assert table.missing.tolist() == [0, 3, 1]
    assert "99 (1 cell) is read as missing" in table.notes[0]
    assert read_table(path, types={"pain": "continuous"}).column("pain")[:3].tolist() == [1, 2, 3]


def test_chosen_parquet_columns_are_read_and_a_stored_index_is_no_column(tmp_path):
    frame = mixed().sample(frac=1, random_state=0)
    frame.to_parquet(path := tmp_path / "table.parquet")
    assert column_names(path) == tuple(frame)
    chosen = read_table(path, columns=["town", "income"], types={"children": "continuous"})
    assert_same(chosen, frame[["town", "income"]])
