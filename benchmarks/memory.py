"""The peak memory of `lt.effect` on a long table, as a multiple of the table's own size."""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import latentia as lt
from benchmarks.harness import print_table, run_studies

ROWS, COLUMNS = 500_000, 20
KINDS = ("a dose", "two arms", "two arms, skewed and discrete covariates")


def ask(kind: str, rows: int) -> tuple[pd.DataFrame, Any]:
    """The table, which is filled in place so that making it sets no peak, and the question."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(COLUMNS, rows))
    values[-2] += values[0]
    if kind != "a dose":
        values[-2] = values[-2] > 0
    values[-1] += values[-2] + values[0]
    for at in range(1, 13) if "skewed" in kind else ():
        values[at] = (
            np.exp(values[at])
            if at % 2
            else np.digitize(values[at], [-0.5, 0.5][: 1 + at % 4 // 2])
        )
    before = [f"z{at}" for at in range(COLUMNS - 2)]
    table = pd.DataFrame(values.T, columns=[*before, "x", "y"], copy=False)
    return table, lambda: lt.effect(table, "x", "y", before, workers=1)


def resident(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return 1024 * next(int(line.split()[1]) for line in lines if line.startswith(field))


def measure(kind: str) -> None:
    """In a process of its own. A small question first loads the libraries and kernels."""
    with lt.progress(None):
        ask(kind, 3_000)[1]()
        idle = resident("VmRSS")
        table, question = ask(kind, ROWS)
        started = time.process_time()
        estimate = question().estimate
    peak = resident("VmHWM") - idle
    print(peak / 1e6, peak / table.to_numpy().nbytes, time.process_time() - started, estimate)


def peak_rows() -> Iterator[list[Any]]:
    for kind in KINDS:
        code = f"from benchmarks.memory import measure; measure({kind!r})"
        done = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
        yield [kind, *map(float, done.stdout.split())]


def peak():
    header = ["Treatment", "Peak MB, with the table", "Times the table", "CPU s", "Estimate"]
    print_table(
        f"{ROWS:,} rows by {COLUMNS} columns, on Linux; the truth is 1", header, peak_rows()
    )


if __name__ == "__main__":
    run_studies([peak])
