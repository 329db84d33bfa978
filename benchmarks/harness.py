"""Timing and printing that all benchmarks share."""

import gc
import os
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

import latentia as lt


def cpu_seconds(call: Callable[[], Any], repeats: int = 3) -> tuple[float, Any]:
    """The least CPU time of `repeats` calls on one BLAS thread, and the last call's result."""
    times = []
    gc.freeze()  # Or one side pays for a collection of all that the peers have imported.
    with threadpool_limits(1):
        for _ in range(repeats):
            started = time.process_time()
            result = call()
            times.append(time.process_time() - started)
    gc.unfreeze()
    return min(times), result


def run_studies(studies: Sequence[Callable[[], None]], *on_request: Callable[[], None]) -> None:
    """Run the studies that the command line names, or else all but those `on_request`."""
    by_name = {study.__name__: study for study in (*studies, *on_request)}
    for name in set(sys.argv[1:]) - set(by_name):
        sys.exit(f"There is no study {name!r}. Choose from: {', '.join(by_name)}.")
    with lt.progress(None):
        for study in [by_name[name] for name in sys.argv[1:]] or studies:
            study()


def reference_data() -> Path | None:
    """The folder of public networks and tables, if LATENTIA_REFERENCE_DATA names one."""
    folder = os.environ.get("LATENTIA_REFERENCE_DATA")
    return Path(folder) if folder else None


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """A Markdown table, row by row as the rows are measured."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
