"""A zero or an estimate that the data alone gave carries the doubt about its graph."""

import pandas as pd
import pytest

import latentia as lt
from benchmarks.verdicts import CONFIDENT, dense_answers
from tests.rates import at_least, at_most


def test_a_zero_from_the_data_is_a_bound_and_one_from_knowledge_is_exact():
    tables = [
        lt.simulate("A --> C <-- B; C --> D", 5000, weights=0.8, seed=s).data for s in range(10)
    ]
    answers = [lt.effect(table, "D", "C") for table in tables]
    assert at_least(0.95, (answer.verdict == "not_a_cause" for answer in answers))
    for answer in answers:
        if answer.verdict == "not_a_cause":
            assert answer.interval[0] < 0 < answer.interval[1] and answer.confidence < 1
    told = lt.effect(tables[0], "D", "C", knowledge=lt.Knowledge(tiers=[["C"], ["D"]]))
    assert (told.verdict, told.interval, told.confidence) == ("not_a_cause", (0, 0), None)


def test_confident_intervals_hold_in_dense_worlds():
    answers = list(dense_answers(range(2000, 2030), ordered=False))
    assert at_least(0.1, (verdict in CONFIDENT for verdict, _ in answers))
    assert at_most(0.05, (missed for verdict, missed in answers if verdict in CONFIDENT))


@pytest.mark.parametrize(
    ("table", "cause", "effect"),
    [("airfoil*.continuous.txt", "Attack", "Displacement"), ("*mgus2.csv", "sex", "hgb")],
)
def test_a_known_cause_is_not_ruled_out(reference, table, cause, effect):
    path = next(reference.rglob(table))
    data = pd.read_csv(path, sep=None, engine="python")
    assert lt.effect(data, cause, effect).verdict != "not_a_cause"
    assert lt.effect(data, effect, cause).verdict != "supported"
