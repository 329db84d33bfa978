"""Each test must reject a true null about as often as its level says."""

import numpy as np
import pandas as pd
import pytest

from latentia.evidence.independence.batch import Batch
from latentia.evidence.independence.registry import choose_test
from latentia.evidence.preparation import prepare

# Many independent triples share one table, which makes 1,000 nulls quick.
TRIPLES, TABLES = 10, 100


def cut(values, levels=3):
    return np.digitize(values, np.quantile(values, np.arange(1, levels) / levels))


def fork(rng, rows=500):
    z = rng.normal(size=rows)
    return z + rng.normal(size=rows), z + rng.normal(size=rows), z


def skewed_copula(rng):
    return tuple(np.exp(1.5 * column) for column in fork(rng))


def skewed_linear(rng):
    z = rng.exponential(size=500) ** 2
    return z + rng.exponential(size=500) ** 2, z + rng.exponential(size=500) ** 2, z


def discrete(rng, rows=1000, levels=3):
    z = rng.integers(0, levels, rows)
    return cut(z + 2 * rng.normal(size=rows)), cut(z + 2 * rng.normal(size=rows)), z


def category_as_cause(rng):
    z = rng.integers(0, 3, 500)
    return 2.0 * (z == 1) + rng.normal(size=500), 2.0 * (z == 1) + rng.normal(size=500), z


def long_ordered_scale(rng):
    z = rng.integers(0, 7, 500)
    return z**2 / 8 + rng.normal(size=500), cut(z**2 / 30 + rng.normal(size=500), 5), z


def categories_cut_from_a_number(rng):
    z = rng.normal(size=500)
    return cut(z + rng.normal(size=500) / 2, 2), cut(z + rng.normal(size=500) / 2), z


def category_and_number(rng):
    x, y, z = fork(rng)
    return cut(x, 2), y, z


def with_gaps(make, share):
    def gapped(rng):
        return tuple(np.where(rng.random(len(c)) < share, np.nan, c) for c in make(rng))

    return gapped


def rejections(make, test, level=0.05, given=True):
    p_values = []
    for seed in range(TABLES):
        rng = np.random.default_rng(seed)
        table = {
            f"{n}{i}": c for i in range(TRIPLES) for n, c in zip("xyz", make(rng), strict=True)
        }
        bound = choose_test(prepare(pd.DataFrame(table), test=test), test)
        at = bound.names.index
        queries = [(at(f"x{i}"), at(f"y{i}"), [at(f"z{i}")] * given) for i in range(TRIPLES)]
        p_values.append(bound.p_values(Batch.of(queries)))
    assert not np.isnan(p_values).any()
    return np.mean(np.array(p_values) <= level)


CASES = {
    "fisher_z": (fork, "fisher_z"),
    "rank": (skewed_copula, "rank"),
    "chi2": (discrete, "chi2"),
    "g2": (discrete, "g2"),
    "mixed, a category as cause": (category_as_cause, "mixed"),
    "mixed, a category and a number": (category_and_number, "mixed"),
    "mixed, categories cut from a number": (categories_cut_from_a_number, "mixed"),
    "auto, skewed transforms": (skewed_copula, "auto"),
    "auto, skewed noise": (skewed_linear, "auto"),
    "auto, an ordered scale": (long_ordered_scale, "auto"),
    "auto, 5% gaps": (with_gaps(fork, 0.05), "auto"),
    "auto, 15% gaps": (with_gaps(fork, 0.15), "auto"),
    "auto, 30% gaps": (with_gaps(fork, 0.3), "auto"),
    "auto, mixed with 5% gaps": (with_gaps(category_and_number, 0.05), "auto"),
    "auto, discrete with 20% gaps": (with_gaps(discrete, 0.2), "auto"),
}


@pytest.mark.parametrize("case", CASES)
def test_three_to_seven_percent_of_true_nulls_are_rejected(case):
    assert 0.03 <= rejections(*CASES[case]) <= 0.07


def test_chi_square_holds_its_level_in_sparse_tables():
    assert rejections(lambda rng: discrete(rng, 150, 9), "chi2") <= 0.07


def test_rare_events_that_coincide_once_are_not_a_dependence():
    def rare(rng):
        columns = rng.random((3, 300)) < 0.015
        columns[[0, 1, 2], rng.choice(300, 3)] = True
        return columns

    assert rejections(rare, "auto", level=0.01, given=False) <= 0.02
