import numpy as np
import pytest

import latentia as lt
from benchmarks.identification import errors, questions, random_graph
from latentia.graph.identification.complete import Hedge, identify
from tests.rates import at_least

NAPKIN = "W --> Z --> X --> Y; W <-> X; W <-> Y"


def test_a_formula_equals_the_exact_query():
    every = [error for seed in range(150) for error in errors(seed)]
    found = [error for error in every if error is not None]
    assert 0.5 < len(found) / len(every) < 0.95 and max(found) < 1e-12


def test_a_formula_exists_wherever_an_adjustment_does():
    for graph in map(random_graph, range(50)):
        for x, y in questions(graph):
            assert not (
                isinstance(identify(graph, x, y), Hedge) and lt.adjustment_sets(graph, x, y)
            )


@pytest.mark.parametrize(
    "text",
    [
        "X --> Y; X <-> Y",
        "X --> Z --> Y; X <-> Z",
        "(U) --> (V) --> X --> Y; U --> Y",
        "X --> Z --> Y; X --> Y; X <-> Z",
    ],
)
def test_the_textbook_hedges_have_no_formula(text):
    graph = lt.Graph.parse(text)
    answer = lt.effect(
        lt.simulate(graph, 300, kind="categorical", levels=2).data, "X", "Y", graph=graph
    )
    assert (answer.verdict, answer.formula) == ("confounded", None) and "hedge" in answer.reason
    assert answer.bounds.lower < answer.bounds.upper


def test_the_napkin_is_estimated_by_its_formula():
    held, errors_in_units = [], []
    for seed in range(40):
        study = lt.simulate(NAPKIN, 4000, kind="categorical", levels=2, seed=seed)
        answer, truth = lt.effect(study.data, "X", "Y", graph=NAPKIN), study.effect("X", "Y")
        assert answer.formula.startswith("sum over Z")
        if answer.interval:
            held.append(answer.interval[0] < truth < answer.interval[1])
            errors_in_units.append((answer.estimate - truth) / answer.standard_error)
    assert len(held) > 30 and at_least(0.95, held) and np.std(errors_in_units) > 0.6


def test_a_formula_over_numbers_is_printed_but_not_estimated():
    answer = lt.effect(lt.simulate(NAPKIN, 500, weights=0).data, "X", "Y", graph=NAPKIN)
    assert answer.estimate is None and answer.formula in " ".join(str(answer).split())
