"""How time grows with columns, rows, gaps, types and workers, and how near the hardware it is."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import latentia as lt
from benchmarks.harness import cpu_seconds, print_table, run_studies
from latentia.evidence.independence.batch import Batch
from latentia.evidence.independence.registry import choose_test
from latentia.evidence.preparation import prepare

WIDTHS = (50, 100, 200, 500, 1000, 2000, 5000)


def seconds(data, method="pc", repeats=3, **options):
    return cpu_seconds(lambda: lt.discover(data, method, workers=1, **options), repeats)[0]


def correlation_seconds(values):
    return cpu_seconds(lambda: values.T @ values)[0]


def columns():
    table = []
    for width in WIDTHS:
        values = lt.simulate(width, 2000, degree=3, seed=1).data.to_numpy()
        limit, pc = correlation_seconds(values), seconds(values, repeats=2)
        slower = (seconds(values, m, 2) if width <= 2000 else np.nan for m in ("icd", "auto"))
        table.append((width, limit, pc, *slower, pc / limit))
    header = ["Columns", "X'X alone", "PC", "ICD", "auto", "PC / X'X"]
    print_table("CPU seconds by columns (2,000 rows, degree 3)", header, table)
    return pd.DataFrame(table, columns=header).set_index("Columns")


def picture():
    frame = columns().iloc[:, 3::-1]
    axes = frame.plot(loglog=True, marker="o", figsize=(6, 3.6), ylabel="CPU seconds")
    axes.set_xticks(WIDTHS, [f"{width:,}" for width in WIDTHS])
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_title("Whole calls on 2,000 rows, one thread", loc="left")
    path = Path(__file__).parents[1] / "docs/images/scaling.png"
    axes.figure.savefig(path, dpi=110, bbox_inches="tight", metadata={"Software": None})


def rows():
    def row(kind):
        model = lt.simulate(50, 10, kind=kind, degree=3, max_parents=4, seed=1)
        tables = [model.sample(count) for count in (20_000, 200_000)]
        short, long = map(seconds, tables)
        few, many = (lt.discover(table, "pc").tests_run for table in tables)
        return kind, short, long, long / short, many / few

    header = ["Columns", "20,000 rows", "200,000 rows", "Ratio", "Ratio of tests run"]
    print_table("PC on 50 columns, CPU seconds", header, map(row, ("linear", "categorical")))


def untidy():
    clean = lt.simulate(100, 5000, degree=4, seed=1).data
    mixed = clean.assign(
        **{n: pd.qcut(clean[n], 3, labels=list("abc")) for n in clean.columns[::3]}
    )
    scales = clean.apply(lambda c: np.digitize((c - c.mean()) / c.std(), [-1.3, -0.5, 0.5, 1.3]))
    gapped = clean.mask(np.random.default_rng(0).random(clean.shape) < 0.05)

    def row(method):
        base, *others = (seconds(data, method, 5) for data in (clean, scales, mixed, gapped))
        return method, base, *(f"{other:.3g} ({other / base:.1f}×)" for other in others)

    header = ["Method", "Clean", "Five-point scales", "A third categorical", "5% of cells missing"]
    print_table("100 columns, 5,000 rows, CPU seconds", header, map(row, ("pc", "icd", "auto")))


def workers():
    one_cause = np.random.default_rng(0).normal(size=(5000, 20))
    counts = lt.simulate(200, 100_000, kind="categorical", degree=3, max_parents=4, seed=1).data
    searches = {
        "PC, 19 copies of one cause": (one_cause[:, :1] + one_cause[:, 1:], "pc", "auto", 0.5),
        "PC, 200 categorical columns, 100,000 rows": (counts, "pc"),
        "PC with RCoT, 15 columns": (lt.simulate(15, 2000, kind="nonlinear").data, "pc", "rcot"),
        "PC, 5,000 columns": (lt.simulate(5000, 2000, degree=3, seed=1).data, "pc"),
        "auto, 1,000 columns": (lt.simulate(1000, 2000, degree=3, seed=1).data, "auto"),
    }

    def wall(arguments, threads):
        with threadpool_limits(threads):
            started = time.perf_counter()
            lt.discover(*arguments, workers=threads, max_tests=np.inf)
            return time.perf_counter() - started

    def row(title):
        one, two = (min(wall(searches[title], n) for _ in range(2)) for n in (1, 2))
        return title, one, two, f"{one / two:.2f}×"

    print_table("Seconds on the clock", ["Search", "1 worker", "2", "Gain"], map(row, searches))


def kernels():
    """Each kernel alone, on sets of two."""
    rng = np.random.default_rng(0)
    picks = np.array([rng.choice(40, 4, replace=False) for _ in range(20_000)], np.int32)
    batch = Batch.one_each(picks[:, 0], picks[:, 1], picks[:, 2:])
    counted = lt.simulate(40, 20_000, kind="categorical", levels=(3, 3), max_parents=4).data
    tests = [choose_test(prepare(data)) for data in (lt.simulate(40, 5000).data, counted)]
    fisher, counting = (cpu_seconds(lambda t=t: t.p_values(batch, 0.01))[0] / 20_000 for t in tests)
    # 54 of 81 cells are counted, each from two bit sets; 27 and 12 more pairs build those.
    read = (54 + 27 + 12) * 2 * 20_000 / 8
    memory = np.ones(2**27, np.uint8).view(np.uint64)
    bandwidth = memory.nbytes / cpu_seconds(memory.sum)[0]
    table = [
        ("Fisher-z", f"{fisher * 1e9:.0f} ns a test"),
        ("Chi-square, 20,000 rows", f"{counting * 1e6:.1f} µs, {read / counting / 1e9:.0f} GB/s"),
        ("Reading main memory", f"{bandwidth / 1e9:.0f} GB/s"),
    ]
    print_table("Kernels", ["What", "Speed"], table)


def first_run():
    """With an empty cache of compiled code, as after installing, and then with what that left."""

    def wall(cache, *arguments):
        command = [Path(sys.executable).with_name("latentia"), *arguments]
        settings = os.environ | {"NUMBA_CACHE_DIR": cache}
        started = time.perf_counter()
        subprocess.run(command, env=settings, cwd=cache, check=True, capture_output=True)
        return time.perf_counter() - started

    def row(title, *arguments):
        with tempfile.TemporaryDirectory() as cache:
            lt.simulate(50, 2000, seed=1).data.to_csv(Path(cache, "table.csv"), index=False)
            first, *later = (wall(cache, *arguments) for _ in range(4))
        return title, first, min(later), f"{first / min(later):.1f}×"

    commands = ("Help", "--help"), ("Demo", "demo"), ("50 columns", "discover", "table.csv")
    header = ["Command", "First run", "Later", "Ratio"]
    print_table("Seconds on the clock", header, (row(*command) for command in commands))


STUDIES = (columns, rows, untidy, workers, kernels, first_run)

if __name__ == "__main__":
    run_studies(STUDIES, picture)
