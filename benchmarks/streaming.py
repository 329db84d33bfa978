"""Time and peak memory of streaming long files, and the cost of taking a table in.

    python -m benchmarks.streaming [ROWS]

The default of ten million rows by 50 columns needs 5 GB of free space in the temporary folder.
Peak memory is read from /proc, so this runs on Linux.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv, parquet

from benchmarks.harness import cpu_seconds, print_table
from latentia.data.api import as_table
from latentia.data.audit.collinearity import redundant_columns
from latentia.data.audit.columns import audit_columns
from latentia.data.moments.correlation import Moments

COLUMNS = 50
BLOCK = 100_000
# The fastest run counts.
REPEATS = {".parquet": 3, ".csv": 1}

# A process of its own, so that its peak memory is that of streaming alone.
_STREAM = """
import json, re, sys, time, pathlib, pyarrow.csv, pyarrow.dataset, threadpoolctl
from latentia import progress
from latentia.data.streaming import stream_covariance
with progress(None), threadpoolctl.threadpool_limits(1):
    started = time.process_time()
    covariance = stream_covariance(sys.argv[1])
    seconds = time.process_time() - started
peak = int(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
print(json.dumps([seconds, peak / 1024, covariance.rows, covariance.matrix.tolist()]))
"""


def write_repeated(path: Path, block: pa.Table, times: int) -> None:
    """A long file whose covariance is known: that of one block."""
    if path.suffix == ".parquet":
        # Row groups of a million rows, as pandas and Arrow write them by default.
        with parquet.ParquetWriter(path, block.schema, use_dictionary=False) as writer:
            for done in range(0, times, 10):
                writer.write_table(pa.concat_tables([block] * min(10, times - done)))
        return
    csv.write_csv(block, path)
    body = path.read_bytes().partition(b"\n")[2]
    with path.open("ab") as file:
        for _ in range(times - 1):
            file.write(body)


def streaming_rows(rows: int):
    values = np.random.default_rng(0).normal(size=(BLOCK, COLUMNS)).cumsum(axis=1).round(4)
    block = pa.table({f"X{j + 1}": values[:, j] for j in range(COLUMNS)})
    truth = np.cov(values.T, bias=True)
    for suffix in REPEATS:
        shorter = None
        for times in max(1, rows // BLOCK // 10), max(10, rows // BLOCK):
            with tempfile.TemporaryDirectory() as folder:
                write_repeated(path := Path(folder, "long" + suffix), block, times)
                size = path.stat().st_size / 2**20
                command = [sys.executable, "-c", _STREAM, path]
                runs = [
                    json.loads(subprocess.check_output(command)) for _ in range(REPEATS[suffix])
                ]
            seconds, peak, count, matrix = min(runs)
            error = np.abs(np.array(matrix) * (count - 1) / count - truth).max()
            ratio = seconds / shorter if shorter else ""
            yield suffix[1:], f"{count:,}", f"{size:,.0f}", seconds, ratio, round(peak), error
            shorter = seconds


def intake_rows():
    rng = np.random.default_rng(0)
    for rows, columns, kind in [
        (5000, 100, "continuous"),
        (2000, 1000, "continuous"),
        (1000, 20_000, "continuous"),
        (5000, 200, "three levels"),
    ]:
        shape = rows, columns
        values = rng.normal(size=shape) if kind == "continuous" else rng.integers(0, 3, shape)
        frame = pd.DataFrame(values)
        typing, table = cpu_seconds(lambda frame=frame: as_table(frame), 9)
        auditing, _ = cpu_seconds(lambda frame=frame: audit_columns(as_table(frame)), 9)
        relations = ""
        if kind == "continuous" and columns < rows:
            moments = Moments(np.corrcoef(values.T), np.arange(columns + 1, dtype=np.int32), rows)
            given = table.names, moments, dict.fromkeys(table.names, 0.0), False
            relations = 1e3 * cpu_seconds(lambda given=given: redundant_columns(*given), 9)[0]
        yield f"{rows:,} x {columns:,}, {kind}", 1e3 * typing, 1e3 * (auditing - typing), relations


def main(rows: int = 10_000_000) -> None:
    header = ["Frame", "Typing, ms", "Audit of columns, ms", "Audit of relations, ms"]
    print_table("Taking a table in", header, intake_rows())
    header = ["File", "Rows", "MB", "CPU s", "Times the shorter", "Peak MB", "Largest error"]
    print_table(f"Streaming {COLUMNS} columns", header, streaming_rows(rows))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
