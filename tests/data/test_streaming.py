import numpy as np
import pandas as pd
import pytest

from latentia import InputError, progress
from latentia.data import streaming
from latentia.data.api import as_data, column_names
from latentia.data.covariance import Covariance
from latentia.data.io import chunks
from latentia.data.streaming import stream_covariance
from latentia.data.table import Table
from tests.data.tables import base

pytest.importorskip("pyarrow")
dask_frames = pytest.importorskip("dask.dataframe")


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(chunks, "BLOCK_BYTES", 20_000)
    monkeypatch.setattr(chunks, "BLOCK_CELLS", 1)


@pytest.fixture(params=["csv", "german csv", "csv.gz", "parquet", "dask"])
def stored(request, tmp_path):
    def store(frame):
        if request.param == "dask":
            return dask_frames.from_pandas(frame, npartitions=4)
        path = tmp_path / f"long.{request.param.split()[-1]}"
        if request.param == "parquet":
            frame.to_parquet(path)
        else:
            german = {"sep": ";", "decimal": ","} if "german" in request.param else {}
            frame.to_csv(path, index=False, **german)
        return path

    return store


def test_the_streamed_covariance_is_the_tables_even_far_from_zero(stored):
    frame = base(4000).sort_values("C", ignore_index=True) + 1e9
    steps = []
    with progress(steps.append):
        covariance = stream_covariance(stored(frame))
    assert (covariance.names, covariance.rows) == (tuple(frame), 4000)
    np.testing.assert_allclose(covariance.matrix, (frame - 1e9).cov(), atol=1e-6)
    counts = [step.done for step in steps if step.task == "Reading rows"]
    assert len(counts) > 3
    assert counts[-1] == 4000


def test_rows_with_a_gap_in_a_column_in_use_are_left_out_and_counted(stored):
    frame = base(4000).assign(remark="two\nlines, quoted")
    frame.loc[::10, "C"] = frame.loc[::2, "E"] = frame.loc[:1100, "A"] = np.nan
    covariance = stream_covariance(stored(frame), exclude=["E", "remark"])
    complete = frame[[*"ABCD"]].dropna()
    np.testing.assert_allclose(covariance.matrix, complete.cov(), atol=1e-12)
    assert covariance.rows == len(complete)
    assert f"{len(complete):,} of 4,000 rows" in covariance.notes[-1]
    with pytest.raises(InputError, match="Most gaps are in 'E'"):
        stream_covariance(stored(frame), exclude="remark")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (np.arange(4000) // 1500, r"only continuous columns, and not 'K'.*--exclude K"),
        (["lo", "hi"] * 2000, "only continuous columns, and not 'K'"),
        (np.arange(4000), "'K' holds identifiers"),
        (0.1, "'K' is constant"),
        (np.r_[np.ones(3500), np.inf, np.ones(499)], "'K' has an infinite value in .*50[12]"),
        (["1", "2"] * 1750 + ["?"] + ["1"] * 499, r"'K' should hold numbers.*'\?' in .*50[12]"),
    ],
)
def test_bad_columns_get_the_same_errors_however_late_they_show(stored, cells, message):
    with pytest.raises(InputError, match=message):
        stream_covariance(stored(base(4000).assign(K=cells)))


def test_a_sorted_column_is_typed_by_all_its_values(stored):
    frame = base(4000).assign(age=np.arange(4000) // 200, treated=np.arange(4000) % 2)
    covariance = stream_covariance(stored(frame), types={"treated": "continuous"})
    np.testing.assert_allclose(covariance.matrix, frame.cov(), atol=1e-12)


def test_an_untidy_text_file_streams_like_a_clean_one(saved):
    frame = base(4000)
    lines = ["Survey\n", *frame.to_csv(index=False).splitlines(keepends=True)]
    lines[2000:2000] = ["\n", ",,,,\n"]
    covariance = stream_covariance(saved("".join([*lines, "Total,1,2,3,4\n"])))
    np.testing.assert_allclose(covariance.matrix, frame.cov(), atol=1e-12)
    assert covariance.rows == 4000
    assert "Most gaps" not in " ".join(covariance.notes)
    assert stream_covariance(saved("".join([*lines, "Total,1,2,3,4\n"])), exclude="A").rows == 4000
    lines[3000] = "1,2,3,4,5,6\n"
    with pytest.raises(InputError, match="Line 3001 has 6 fields"):
        stream_covariance(saved("".join(lines)))


def test_long_files_stream_unasked_and_load_if_they_need_their_rows(stored, monkeypatch):
    source = stored(base().assign(G=["lo", "hi"] * 1000))
    assert column_names(source) == (*"ABCDE", "G")
    is_dask = isinstance(source, dask_frames.DataFrame)
    assert isinstance(as_data(source, exclude="G"), Covariance if is_dask else Table)
    monkeypatch.setattr(streaming, "LONG_TEXT_BYTES", 1000)
    monkeypatch.setattr(streaming, "LONG_CELLS", 1000)
    assert "only the covariance" in as_data(source, exclude="G").notes[0]
    assert is_dask or isinstance(as_data(source), Table)
    monkeypatch.setattr(streaming, "MAX_TEXT_BYTES", 1000)
    monkeypatch.setattr(streaming, "MAX_LOADED_CELLS", 1000)
    with pytest.raises(InputError, match="not 'G'"):
        as_data(source)


def test_a_cluster_reduces_a_frame_where_it_lies_to_the_local_result(cluster_client):
    frame = dask_frames.from_pandas(base(4000), npartitions=4)
    local = stream_covariance(frame[frame["A"] > -2])
    with cluster_client.as_current():
        # Only the workers can reach a persisted frame's partitions.
        remote = stream_covariance(cluster_client.persist(frame[frame["A"] > -2]))
        with pytest.raises(InputError, match="'K' has an infinite value in partition 0, row 1"):
            stream_covariance(frame.assign(K=np.inf))
    np.testing.assert_array_equal(remote.matrix, local.matrix)
    np.testing.assert_allclose(remote.matrix, base(4000).query("A > -2").cov(), atol=1e-12)


def test_a_frame_in_memory_is_not_streamed():
    with pytest.raises(InputError, match="can be streamed"):
        stream_covariance(pd.DataFrame({"a": [1.5]}))
