"""The peak memory of `lt.effect` on a long table and on a wide one, and its time on the latter."""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import latentia as lt
from benchmarks.harness import cpu_seconds, print_table, run_studies

ROWS, COLUMNS = 500_000, 20
WIDE_ROWS, CONFOUNDERS = 1_000, ["Z1", "Z2", "Z3"]
FRESH = 10_000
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


def in_own_process(function: str, *arguments: object) -> list[float]:
    code = f"from benchmarks.memory import {function}; {function}(*{arguments!r})"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    return list(map(float, done.stdout.split()))


def peak_rows() -> Iterator[list[Any]]:
    for kind in KINDS:
        yield [kind, *in_own_process("measure", kind)]


def peak():
    header = ["Treatment", "Peak MB, with the table", "Times the table", "CPU s", "Estimate"]
    print_table(
        f"{ROWS:,} rows by {COLUMNS} columns, on Linux; the truth is 1", header, peak_rows()
    )


def wide_table(columns: int, rows: int, seed: int, skewed: bool = False) -> pd.DataFrame:
    """Z1, Z2 and Z3 confound an effect of 0.5 of X on Y. Each heads a chain of five columns, and
    all further columns form such chains too. I1 and I2 cause X alone."""
    values = np.random.default_rng(seed).normal(size=(columns, rows))
    for at in range(4, columns):
        values[at] += 0.7 * values[at - 1] * ((at - 4) % 5 > 0)
    confounding = 0.7 * (values[4] + values[9] + values[14])
    values[0] += values[2] + values[3] + confounding
    values[1] += 0.5 * values[0] + confounding
    if skewed:
        np.exp(values[2:], out=values[2:])
    names = ["X", "Y", "I1", "I2", *(f"G{at}" for at in range(4, columns))]
    names[4:15:5] = CONFOUNDERS
    return pd.DataFrame(values.T, columns=names, copy=False)


def ask_wide(table: pd.DataFrame, ordered: bool) -> Any:
    return lt.effect(table, "X", "Y", list(table)[2:] if ordered else None, workers=1)


def measure_wide(columns: int, ordered: bool, skewed: bool) -> None:
    with lt.progress(None):
        ask_wide(wide_table(2_500, WIDE_ROWS, 0, skewed), ordered)
        table = wide_table(columns, WIDE_ROWS, FRESH, skewed)
        seconds, answer = cpu_seconds(lambda: ask_wide(table, ordered), 1)
    peak, values = resident("VmHWM"), table.to_numpy()
    needed, _ = cpu_seconds(lambda: values[:, : len(answer.graph.nodes)].T @ values, 1)
    print(peak / 1e9, seconds, seconds / needed, answer.estimate or np.nan)


def wide():
    """The correlations needed are those of the columns that are examined with all others."""
    header = ["Columns", "`before`", "Skewed", "Peak GB", "CPU s", "Times the correlations needed"]
    cases = [(25_000, True, False), (50_000, True, False), (100_000, True, False)]
    cases += [(100_000, False, False), (100_000, True, True)]
    rows = ([*case, *in_own_process("measure_wide", *case)] for case in cases)
    print_table(f"{WIDE_ROWS:,} rows; the truth is 0.5", [*header, "Estimate"], rows)


def wide_answer_rows() -> Iterator[list[Any]]:
    for seed in range(FRESH, FRESH + 10):
        table = wide_table(100_000, WIDE_ROWS, seed)
        answer = ask_wide(table, ordered=seed % 2 == 0)
        known = lt.effect(table[["X", "Y", *CONFOUNDERS]], "X", "Y", adjust=CONFOUNDERS)
        found = set(CONFOUNDERS) <= set(answer.adjustment or ())
        yield [seed, answer.verdict, found, *(answer.interval or (np.nan,) * 2), *known.interval]


def wide_answers():
    header = ["Seed", "Verdict", "Has the confounders", "From", "To", "Knowing them, from", "To"]
    title = f"100,000 columns by {WIDE_ROWS:,} rows, even seeds with `before`; the truth is 0.5"
    print_table(title, header, wide_answer_rows())


if __name__ == "__main__":
    run_studies([peak, wide, wide_answers])
