"""Stopping early, going on, and showing progress."""

import signal
import subprocess
import sys

import numpy as np
import pytest

import latentia as lt
from latentia.discovery.skeleton import scheduler
from tests.discovery.base import METHODS, base


def copies_of_one_cause(columns=24):
    rng = np.random.default_rng(0)
    return rng.normal(size=(5000, 1)) + 1.5 * rng.normal(size=(5000, columns))


def test_a_stopped_search_resumes_to_the_same_result():
    for seed in range(20):
        data = lt.simulate(15, 1000, degree=4, hidden=2, seed=seed).data
        whole = lt.discover(data, "icd")
        for budget in ({"max_order": 1}, {"max_tests": 800}, {"max_tests": 10}, {"time_limit": 0}):
            part = lt.discover(data, "icd", **budget)
            assert (part.complete, part.stopped) == (False, next(iter(budget)))
            assert part.graph.is_legal()
            assert "INCOMPLETE" in str(part)
            assert part.resume().graph == part.resume().graph == whole.graph


def test_a_budget_returns_the_last_finished_round():
    oracle = lt.Oracle(lt.simulate(12, 10, degree=3, hidden=2, seed=1).graph)
    rounds = list(lt.rounds(oracle))
    part = lt.discover(oracle, "icd", max_tests=rounds[2].tests_run - 1)
    assert (part.order, part.graph) == (1, rounds[1].graph)
    assert part.tests_run < rounds[2].tests_run


def test_ctrl_c_returns_the_last_finished_round():
    data = lt.simulate(15, 1000, degree=4, seed=0).data

    def interrupt(step):
        if step.task == "Testing with 2 given" and not step.finished:
            raise KeyboardInterrupt

    with lt.progress(interrupt):
        part = lt.discover(data, "icd")
    assert (part.stopped, part.order) == ("interrupt", 1)
    assert part.resume().graph == lt.discover(data, "icd").graph


@pytest.mark.parametrize("method", ["icd", "fci", "rfci", "fci+", "pc"])
def test_dense_dependence_meets_the_default_work_limit(method, monkeypatch):
    monkeypatch.setattr(scheduler, "DEFAULT_WORK_SECONDS", 0.02)
    steps = []
    with lt.progress(steps.append):
        found = lt.discover(copies_of_one_cause(), method, alpha=0.5)
    assert (found.complete, found.stopped) == (False, "max_tests")
    assert found.graph.is_legal()
    assert len({step.done for step in steps}) > 10


def test_the_default_budget_allows_for_what_wide_tests_cost(monkeypatch):
    monkeypatch.setattr(scheduler, "DEFAULT_WORK_SECONDS", 0.5)
    numbers = copies_of_one_cause()
    items = np.digitize(numbers, [-2, -1, 0, 1, 2])
    wide, narrow = (lt.discover(data, "pc", "mixed", alpha=0.9) for data in (items, numbers))
    assert wide.stopped == narrow.stopped == "max_tests"
    assert wide.tests_run < narrow.tests_run / 10


@pytest.mark.parametrize("method", METHODS)
def test_a_budget_that_ends_at_once_claims_nothing(method):
    found = lt.discover(base(), method, time_limit=0)
    assert not found.complete
    assert found.graph.is_legal()


def test_only_icd_resumes():
    with pytest.raises(lt.InputError, match="Only an ICD search"):
        lt.discover(base(), "pc", max_order=0).resume()


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_the_command_answers_a_real_ctrl_c_with_an_incomplete_graph(tmp_path):
    header = ",".join(f"c{i}" for i in range(30))
    np.savetxt(tmp_path / "t.csv", copies_of_one_cause(30), "%.4f", ",", header=header, comments="")
    options = ["--method", "icd", "--alpha", "0.9", "--max-tests", "inf"]
    with subprocess.Popen(
        [sys.executable, "-m", "latentia", "discover", tmp_path / "t.csv", *options],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        try:
            next(
                line
                for line in process.stderr
                if line.startswith("Testing with") and line[13] > "2"
            )
            process.send_signal(signal.SIGINT)
            out, err = process.communicate(timeout=120)
        finally:
            process.kill()
    assert (process.returncode, "INCOMPLETE" in out, "Traceback" in err) == (130, True, False)
