import json
import threading
from dataclasses import dataclass, field

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import latentia as lt
from latentia.runtime.executor import open_executor, stop_if_abandoned
from latentia.runtime.extras import require
from latentia.runtime.files import replacing, write_text
from latentia.runtime.results import Result
from latentia.runtime.wording import figure, listed


def test_threads_give_results_in_order():
    with open_executor(3) as executor:
        assert list(executor.map(pow, 2, range(50))) == [2**i for i in range(50)]


def test_a_task_on_a_thread_ends_once_nobody_waits_for_it():
    started, ended = threading.Event(), threading.Event()

    def work(_, item):
        if item == 0:
            return started.wait(60)
        started.set()
        try:
            while not ended.wait(0.001):
                stop_if_abandoned()
        finally:
            ended.set()

    with open_executor(2) as executor:
        next(executor.map(work, None, range(2)))
    assert ended.wait(60)


def test_blas_keeps_to_one_thread_only_while_ours_work():
    def blas_threads(*_):
        return max(pool["num_threads"] for pool in threadpool_info() if "numpy" in pool["filepath"])

    np.ones((2, 2)) @ np.ones(2)
    with threadpool_limits(2, "blas"), open_executor(2) as executor:
        before = blas_threads()
        assert list(executor.map(blas_threads, None, range(4))) == [1] * 4
        assert blas_threads() == before


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    write_text(tmp_path / "a.txt", "old")
    with pytest.raises(ZeroDivisionError), replacing(tmp_path / "a.txt") as scratch:
        scratch.write_text("new")
        raise ZeroDivisionError
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_missing_extra_names_its_install_command():
    with pytest.raises(lt.InputError, match=r'Drawing needs.*pip install.*\[plot\]"'):
        require("no_such_module", extra="plot", purpose="Drawing")


def test_results_convert_to_strict_json():
    @dataclass(frozen=True, repr=False)
    class Example(Result):
        numbers: object
        names: frozenset
        bulky: int = field(repr=False, default=0)

        def __str__(self):
            return "example"

    stored = Example(np.array([1.0, np.nan]), frozenset("ba")).to_dict()
    assert json.dumps(stored, allow_nan=False) == '{"numbers": [1.0, null], "names": ["a", "b"]}'


def test_lists_and_figures_read_as_prose():
    assert [listed("abc"[:n]) for n in range(4)] == ["nothing", "a", "a and b", "a, b and c"]
    assert listed(range(5), most=2) == "0, 1 and 3 more"
    assert [figure(v) for v in (1794.3, 3.456, 0.01234, 1e-9)] == [
        "1,794",
        "3.46",
        "0.0123",
        "1e-09",
    ]
