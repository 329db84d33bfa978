"""A Dask cluster changes where the work is done, and nothing else."""

import os
import signal

import pytest

import latentia as lt
from latentia.runtime.executor import open_executor

DATA = lt.simulate(8, 300, kind="nonlinear", seed=2).data


def same(one, other):
    return one.to_dict() | {"call": ""} == other.to_dict() | {"call": ""}


def test_resamples_on_a_cluster_equal_the_local_ones(cluster_client):
    assert same(
        lt.discover(DATA, resamples=6, workers=cluster_client),
        lt.discover(DATA, resamples=6, workers=1),
    )


def test_costly_tests_on_a_cluster_equal_the_local_ones(cluster_client):
    assert same(
        lt.discover(DATA, "pc", "rcot", workers=cluster_client),
        lt.discover(DATA, "pc", "rcot", workers=1),
    )


def test_work_runs_on_the_workers_and_the_data_travel_once(cluster_client):
    def where(shared, item):
        shared.append(item)
        return os.getpid(), len(shared)

    with open_executor(cluster_client) as executor:
        seen = list(executor.map(where, [], range(40)))
    processes = {process for process, _ in seen}
    assert os.getpid() not in processes
    # A fresh copy for each task would be one long every time.
    assert sum(length == 1 for _, length in seen) <= len(processes)


def test_a_worker_that_dies_midway_changes_nothing(cluster_client):
    killed = []

    def kill_one(step):
        if step.task == "Resampling" and step.done == 3 and not killed:
            killed.append(min(cluster_client.run(os.getpid).values()))
            os.kill(killed[0], signal.SIGKILL)

    with lt.progress(kill_one):
        found = lt.discover(DATA, resamples=30, workers=cluster_client)
    assert killed
    assert same(found, lt.discover(DATA, resamples=30, workers=1))
    cluster_client.wait_for_workers(2, timeout=120)


def test_the_command_takes_a_schedulers_address(cluster_client, command, tmp_path):
    DATA.to_csv(tmp_path / "t.csv", index=False)
    call = ("discover", tmp_path / "t.csv", "--resamples", 4)
    assert command(*call, "--cluster", cluster_client.scheduler.address).out == command(*call).out


def test_threads_and_a_cluster_cannot_both_be_asked_for(command):
    pytest.importorskip("distributed")
    outcome = command("discover", "t.csv", "--workers", 2, "--cluster", "tcp://127.0.0.1:1")
    assert (outcome.status, "--workers" in outcome.err) == (2, True)
