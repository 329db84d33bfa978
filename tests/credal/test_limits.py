"""Sizes, time limits, Ctrl-C and silence."""

import signal
import sys

import numpy as np
import pytest

import latentia as lt
from latentia.credal.inference import joint, vertices
from latentia.runtime.errors import LimitError, MissingExtraError
from tests.credal.examples import (
    BURGLARY,
    CHEST,
)
from tests.credal.truth import CredalDag, chain_text

parse = lt.CredalNetwork.parse


def ring(atoms):
    return parse(chain_text(atoms) + f"\n0.1 <= P(X1 | X{atoms}) <= 0.6")


def grid(side):
    cells = [(i, j) for i in range(1, side) for j in range(1, side)]
    return parse(f"0.2 <= P(G{i}.{j} | G{i - 1}.{j} and G{i}.{j - 1}) <= 0.3" for i, j in cells)


@pytest.mark.parametrize(
    ("network", "method", "limit"),
    [
        (ring(40), "joint", "at most 12"),
        (ring(40), "exact", "at most 12"),
        (grid(16), "factorised", "limit of the factorised programme"),
    ],
    ids=["joint", "exact", "factorised"],
)
def test_too_many_atoms_are_refused_before_any_work(network, method, limit):
    steps = []
    with lt.progress(steps.append):
        with pytest.raises(LimitError, match=limit):
            network.bounds(max(network.atoms, key=lambda a: (len(a), a)), method=method)
        with pytest.raises(LimitError, match=limit):
            network.marginals(method=method)
    assert not steps


def test_the_method_is_chosen_by_structure_and_size():
    assert parse(CHEST).bounds("B").method == "joint"
    assert parse(chain_text(40)).bounds("X39 xor X40").method == "factorised"
    assert ring(40).bounds("X40").method == "propagation"
    assert grid(16).bounds("G15.15", time_limit=0.5).method == "propagation"


def test_atoms_that_hang_below_do_not_count_towards_the_limit():
    leaves = [f"0.1 <= P(L{i} | D) <= 0.2" for i in range(2 * joint.MAX_ATOMS)]
    bounds = parse([CHEST, *leaves]).bounds("C")
    assert bounds.exact
    assert sum(atom.startswith("L") for atom in bounds.upper_witness.tables) == len(leaves)


def test_the_factorised_programme_needs_a_dag():
    with pytest.raises(lt.InputError, match="B --- C"):
        parse(CHEST).bounds("B", method="factorised")


@pytest.mark.parametrize("time_limit", [1e-6, 0.4])
def test_at_the_time_limit_the_bounds_are_outer_and_say_so(time_limit):
    network = parse(chain_text(9))
    truth = network.bounds("X1 | X9")
    bounds = network.bounds("X1 | X9", method="joint", time_limit=time_limit)
    assert not bounds.exact
    assert "outer bounds" in str(bounds)
    inner = bounds.inner or (truth.lower, truth.upper)
    nested = [bounds.lower, truth.lower, *inner, truth.upper, bounds.upper]
    assert np.diff(nested).min() > -1e-4


def test_a_witness_found_by_descent_is_never_passed_off_as_a_bound(monkeypatch):
    dag = CredalDag.random(np.random.default_rng(1), 5, loose=12)
    question = "X0 xor X1 | X2 xor X3"
    monkeypatch.setattr(vertices.Corners, "are_few", False)
    monkeypatch.setattr("latentia.credal.inference.factorised.minimise", lambda *_: (-np.inf, None))
    bounds, truth = dag.network().bounds(question), dag.corner_bounds(question)
    assert not bounds.exact
    nested = [bounds.lower, truth[0], *bounds.inner, truth[1], bounds.upper]
    assert np.diff(nested).min() > -1e-9


@pytest.mark.parametrize("time_limit", [0, -1, float("inf"), float("nan"), None])
def test_there_is_always_a_time_limit(time_limit):
    with pytest.raises(lt.InputError, match="time_limit"):
        parse(CHEST).bounds("B", time_limit=time_limit)


def test_ctrl_c_stops_the_solver_silently(capfd):
    handler, nodes = signal.getsignal(signal.SIGINT), []

    def press_once(step):
        nodes.extend([step.done] * (step.task == "Branching"))
        if len(nodes) == 5:
            signal.raise_signal(signal.SIGINT)

    with lt.progress(press_once), pytest.raises(KeyboardInterrupt):
        parse(chain_text(7)).bounds("X1 | X7", method="joint")
    assert max(nodes) <= 2
    assert signal.getsignal(signal.SIGINT) is handler
    assert capfd.readouterr() == ("", "")


def test_the_solver_prints_nothing(capfd):
    with lt.progress(None):
        assert parse(BURGLARY).bounds("B | C", method="joint", time_limit=300).exact
    assert capfd.readouterr() == ("", "")


def test_only_programmes_with_products_need_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyscipopt", None)
    assert parse(BURGLARY).bounds("B xor E | C").exact
    assert ring(40).bounds("X40").upper < 0.7
    with pytest.raises(MissingExtraError, match=r"pip install \"\.\[credal\]"):
        parse(BURGLARY).bounds("B | C", method="joint")


@pytest.mark.parametrize(
    ("query", "given", "message"),
    [
        ("b", None, "Did you mean 'B'"),
        ("B", {"Q": True}, "no atom 'Q'"),
        ("B", {"C": "yes"}, "True or False"),
        ("B", "C | D", "disjunction"),
        ("B and", None, "Column 6 of the query"),
        (["B"], None, "must be a formula"),
    ],
)
def test_a_bad_question_is_refused_with_its_cause(query, given, message):
    with pytest.raises(lt.InputError, match=message):
        parse(CHEST).bounds(query, given)
