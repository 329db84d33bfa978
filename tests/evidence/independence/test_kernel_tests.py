import numpy as np
import pandas as pd
import pytest

import latentia as lt
from benchmarks.kernel_tests import ExactKCI, common_causes, p_values
from latentia.data.api import as_table
from latentia.data.io.export import to_frame
from latentia.evidence.independence.kernel.kci import KCI
from latentia.evidence.independence.kernel.rcot import RCoT
from tests.rates import at_least, at_most


@pytest.mark.parametrize("test", [KCI, RCoT])
@pytest.mark.parametrize("given", [0, 1, 2])
def test_one_in_twenty_of_the_true_nulls_are_rejected(test, given):
    rejected = p_values(test, 200, given, 1000) < 0.05
    assert at_least(0.05, rejected) and at_most(0.05, rejected)


@pytest.mark.parametrize("test", [KCI, RCoT])
def test_dependence_without_correlation_is_found_given_other_columns(test):
    assert at_least(0.95, p_values(test, 400, 1, 40, link=0.4) < 0.05)


def test_the_low_rank_p_value_is_within_a_thousandth_of_the_exact_one():
    for seed in range(8):
        table = common_causes(400, 2, seed, link=0.02 * seed)
        fast, exact = (test(table).p_value(0, 1, (2, 3)) for test in (KCI, ExactKCI))
        assert fast == pytest.approx(exact, abs=1e-3)


@pytest.mark.parametrize("test", ["kci", "rcot"])
def test_a_nonlinear_chain_that_fisher_z_misses_is_recovered(test):
    chain, found, missed = lt.Graph.parse("A --- B --- C", "cpdag"), 0, 0
    for seed in range(20):
        a, first, second = np.random.default_rng(seed).uniform(-1, 1, (3, 400))
        b = 2 * a**2 - 1 + 0.5 * first
        data = {"A": a, "B": b, "C": np.cos(2 * b + 0.6) + 0.5 * second}
        found += lt.discover(data, "pc", test).graph.edges == chain.edges
        missed += lt.discover(data, "pc", "fisher_z").graph.edges != chain.edges
    assert found >= 17 and missed >= 17


@pytest.mark.parametrize("test", [KCI, RCoT])
def test_row_order_units_and_labels_change_no_p_value(test):
    data = to_frame(common_causes(300, 1, seed=0, link=0.05))
    data["G"] = pd.cut(data.X2 + np.sin(data.X0), 3, labels=False).map(dict(enumerate("abc")))
    moved = data.sample(frac=1, random_state=0)
    moved = moved.assign(X0=np.exp(moved.X0), X1=-1e6 * moved.X1, G=moved.G.replace("a", "z"))
    first, second = (test(as_table(each)).p_value(0, 1, (2, 3)) for each in (data, moved))
    assert first == pytest.approx(second, abs=1e-4)


@pytest.mark.parametrize("test", [KCI, RCoT])
def test_a_gap_elsewhere_and_earlier_questions_change_no_p_value(test):
    frame = to_frame(common_causes(200, 2, seed=0))
    frame.loc[:40, "X3"] = np.nan
    questions = [(0, 1, (2,)), (0, 1, (3,)), (0, 2, (1,)), (1, 3, ()), (0, 1, ()), (0, 1, (2, 3))]
    table = as_table(frame)
    used = test(table)
    alone = [test(table).p_value(*question) for question in questions]
    assert [used.p_value(*question) for question in questions * 2] == alone * 2
    complete = test(as_table(frame.drop(columns="X3")))
    # Fewer columns put the rows in another order, which moves the pivots of KCI's factors.
    assert complete.p_value(0, 1, (2,)) == pytest.approx(alone[0], abs=1e-4)


def test_a_table_too_long_for_kci_is_refused_with_the_way_on():
    with pytest.raises(lt.LimitError, match="rcot"):
        lt.discover(lt.simulate(3, 5001).data, "pc", "kci")
