import os
import signal
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

# Tests run side by side, and BLAS threads would only compete with each other.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# A shell starts a background job with Ctrl-C ignored, and the tests of Ctrl-C would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)

if OFFSET := int(os.environ.get("LATENTIA_SEED_OFFSET", "0")):
    # Other data for every test, to show that none rests on lucky seeds.
    import numpy as np

    def moved(seed=None, unmoved=np.random.default_rng):
        caller = sys._getframe(1).f_globals.get("__name__", "")
        draws_data = caller.startswith(("tests", "benchmarks", "latentia.simulation"))
        return unmoved(np.add(seed, OFFSET).tolist() if draws_data and seed is not None else seed)

    np.random.default_rng = moved


@pytest.fixture(scope="session")
def reference():
    """The folder of public data with known answers; tests that need it skip without it."""
    folder = os.environ.get("LATENTIA_REFERENCE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("LATENTIA_REFERENCE_DATA is not set")
    return Path(folder)


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs `latentia ...` in this process."""
    from latentia.cli.app import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["latentia", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def cluster_client():
    """A real Dask cluster of two worker processes on the loopback address."""
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(host="127.0.0.1", processes=True, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client
