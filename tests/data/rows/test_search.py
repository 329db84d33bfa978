"""Searches allow for dependent rows, and independent rows are left alone."""

import numpy as np
import pandas as pd
import pytest

import latentia as lt
from benchmarks.row_studies import autoregression
from benchmarks.rows import UNLOOKED, UNRELATED, simulated_tables
from latentia.data.schema.category_codes import tapers
from latentia.data.structure import RowStructure
from tests.rates import at_least, at_most


@pytest.mark.parametrize("name", UNRELATED)
def test_unrelated_columns_seldom_get_an_edge(name):
    draw, declared = UNRELATED[name]
    tables = [draw(np.random.default_rng(seed)) for seed in range(12)]
    assert at_most(0.15, (lt.discover(t, **declared).graph.edges for t in tables))
    assert at_least(0.7, (lt.discover(t[[*"abcdef"]], **UNLOOKED).graph.edges for t in tables[:4]))


def test_real_links_among_series_and_groups_are_still_found():
    rng = np.random.default_rng(0)
    clinic = np.arange(2000) // 20
    series = autoregression(rng, 0.9, 3, 2000), {"time": "key"}, np.arange(2000)
    luck = rng.normal(size=(3, 100))[:, clinic] + rng.normal(size=(3, 2000))
    for (a, b, c), declared, key in (series, (luck, {"group": "key"}, clinic)):
        data = pd.DataFrame({"a": a, "b": b, "c": a + b + c, "key": key})
        graph = lt.discover(data, alpha=0.001, **declared).graph
        assert graph.edge("a", "c") and graph.edge("b", "c") and not graph.edge("a", "b")
        assert lt.check("a --> c <-- b", data, alpha=0.001, **declared).violations == ()
        assert lt.check("a --> c; b", data, **declared).violations


def test_independent_rows_are_left_alone_however_they_are_sorted():
    def structure(table):
        return lt.effect(table, "e", "f", ["b", "c"]).row_structure

    assert at_most(0.02, map(structure, simulated_tables(range(24))))


def test_groups_that_cut_across_each_other_are_refused():
    rng = np.random.default_rng(0)
    firm, worker = rng.integers(0, 60, (2, 3000))
    x, y = rng.normal(size=(2, 60))[:, firm] + rng.normal(size=(2, 60))[:, worker]
    data = {"x": x + rng.normal(size=3000), "y": y + rng.normal(size=3000)}
    with pytest.raises(lt.InputError, match=r"'firm_id'.*cut across.*group="):
        lt.effect(data | {"firm_id": firm, "worker_id": worker}, "x", "y", [])


def test_a_test_that_cannot_allow_for_groups_names_both_ways_on():
    table = UNRELATED["40 villages"][0](np.random.default_rng(0))
    with pytest.raises(lt.InputError, match=r'group \(village\).*test="auto".*group=False'):
        lt.discover(table, "pc", test="rcot")


def test_every_split_keeps_groups_whole():
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.repeat(np.arange(30), np.arange(1, 31)))
    structure, rows = RowStructure(groups), len(groups)
    first, second = structure.halves(np.arange(rows), rng)
    assert not set(groups[first]) & set(groups[second]) and len(first) + len(second) == rows
    folds = structure.folds(5, groups % 2, rng)
    drawn = np.bincount(structure.bootstrap(rows, rng), minlength=rows)
    for values in (folds, drawn):
        assert np.ptp(values) and (pd.Series(values).groupby(groups).nunique() == 1).all()


def test_an_amount_that_seldom_repeats_is_told_from_labels_by_its_thin_tail():
    def is_amount(column):
        values, sizes = np.unique(column, return_counts=True)
        return tapers(sizes, values)

    for rng in map(np.random.default_rng, range(20)):
        households = 1000 * rng.integers(1, 9, 800) + rng.integers(1, 80, 800)
        assert is_amount(rng.lognormal(6.2, 0.9, 800).round()) and not is_amount(households)


def test_the_age_of_people_with_several_rows_stays_an_amount():
    def read_as(seed):
        rng, person = np.random.default_rng(seed), np.arange(600) // 6
        luck = rng.normal(size=(2, 100))[:, person] + rng.normal(0, 0.5, (2, 600))
        data = {"id": person, "age": rng.integers(20, 60, 100)[person], "a": luck[0], "b": luck[1]}
        return lt.discover(data, group="id").types["age"]

    assert set(map(read_as, range(10))) == {"continuous"}


def test_the_order_of_the_columns_does_not_decide_whether_rows_are_a_series():
    for rng in map(np.random.default_rng, range(30)):
        walks = rng.normal(size=(40, 4)).cumsum(axis=0) @ rng.normal(size=(4, 4))
        data = pd.DataFrame(walks + rng.normal(0, 0.7, (40, 4))).add_prefix("x")
        assert lt.discover(data).notes == lt.discover(data[data.columns[::-1]]).notes
