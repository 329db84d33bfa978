"""A wide table is coded part by part, and screened by matrix products. Neither changes a test."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import latentia as lt
from benchmarks.memory import CONFOUNDERS, wide_table
from latentia.data.api import as_table
from latentia.evidence.independence.batch import Batch
from latentia.evidence.independence.mixed import MixedTest
from latentia.evidence.independence.wide import WideTest
from latentia.evidence.sample import Sample
from latentia.evidence.screening import correlated_pairs


def mixed_sample(gaps):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(600, 1)) * np.linspace(0, 1, 40) + rng.normal(size=(600, 40))
    values[:, ::4] = np.digitize(values[:, ::4], [-0.5, 0.5])
    values[:, 1::8] = values[:, 1::8] > 0
    values[rng.random(values.shape) < gaps] = np.nan
    table = as_table(pd.DataFrame(values))
    return Sample(table, table, ranked=False)


@pytest.mark.parametrize("gaps", [0, 0.05])
def test_parts_give_the_p_values_of_the_whole(monkeypatch, gaps):
    monkeypatch.setattr("latentia.evidence.independence.wide.PART_CELLS", 1)
    sample, rng = mixed_sample(gaps), np.random.default_rng(1)
    drawn = (rng.permutation(40)[: rng.integers(2, 6)].tolist() for _ in range(400))
    batch = Batch.of((x, y, given) for x, y, *given in drawn)
    whole = MixedTest(sample).p_values(batch)
    assert WideTest(sample).p_values(batch) == pytest.approx(whole, rel=1e-8)


@pytest.mark.parametrize("gaps", [0, 0.05])
def test_the_screen_keeps_every_pair_that_the_test_finds_related_and_few_others(gaps):
    sample, many, few = mixed_sample(gaps), np.arange(30), np.arange(30, 40)
    pairs = list(product(many, few))
    p_values = MixedTest(sample).p_values(Batch.of((u, v, ()) for u, v in pairs))
    parts = correlated_pairs(sample.coded, many, few, 1e-8)
    kept = {pair for u, v in parts for pair in zip(u, v, strict=True)}
    assert (p_values < 1e-8).sum() > 50
    for pair, p_value in zip(pairs, p_values, strict=True):
        assert p_value < 0.01 if pair in kept else p_value > 1e-8


def test_no_more_columns_are_examined_by_chance_in_a_wider_table():
    found = lt.discover(wide_table(4_000, 400, seed=0), targets=["X", "Y"])
    assert set(CONFOUNDERS) <= set(found.graph.neighbours("X"))
    # The targets and their 17 relatives, and a few by chance. At alpha, those would be 80.
    assert len(found.graph.nodes) < 19 + 15
