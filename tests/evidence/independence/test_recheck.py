"""Columns that are far from normal get no false edges, and keep their true ones."""

import numpy as np
import pytest

import latentia as lt
from tests.rates import at_least, at_most

ROWS = 2000


def counts(rng, mean=1.0, link=0.0):
    z = mean * rng.lognormal(size=ROWS)
    x = rng.poisson(z)
    return {"z": z, "x": x, "y": rng.poisson(z + link * x)}


def rising_spread(rng):
    z = rng.normal(size=ROWS)
    x, y = z + np.exp(z / 1.5) * rng.normal(size=(2, ROWS))
    return {"z": z, "x": x, "y": y}


def overdispersed(rng):
    z = rng.lognormal(size=ROWS)
    return {"z": z, "x": rng.gamma(2, z), "y": rng.negative_binomial(2, 2 / (2 + z))}


@pytest.mark.parametrize(
    "make", [counts, lambda rng: counts(rng, 0.3), rising_spread, overdispersed]
)
def test_two_effects_of_a_skewed_cause_are_not_linked(make):
    tables = [make(np.random.default_rng(seed)) for seed in range(30)]
    for method in ("auto", "pc"):
        assert at_most(0.02, (lt.discover(t, method).graph.edge("x", "y") for t in tables))
    assert at_most(0.06, (lt.check("x <-- z --> y", table).violations for table in tables))


def test_a_true_link_between_counts_stays():
    tables = (counts(np.random.default_rng(seed), link=0.25) for seed in range(20))
    assert at_least(0.98, (lt.discover(table).graph.edge("x", "y") for table in tables))


@pytest.mark.parametrize("amounts", [False, True])
def test_rare_flags_beside_a_number_get_fewer_false_edges_than_alpha_allows(amounts):
    linked = []
    for rng in map(np.random.default_rng, range(10)):
        flags = (rng.random((ROWS, 20)) < 0.005) * (
            rng.lognormal(size=(ROWS, 20)) if amounts else 1
        )
        edges = len(lt.discover(np.c_[flags, rng.normal(size=ROWS)]).graph.edges)
        linked += [True] * edges + [False] * (210 - edges)
    assert at_most(0.005, linked)


def test_rare_flags_that_go_together_are_linked():
    def linked(rng):
        first = rng.random(ROWS) < 0.005
        data = {
            "a": first,
            "b": rng.random(ROWS) < np.where(first, 0.6, 0.002),
            "u": rng.normal(size=ROWS),
        }
        return lt.discover(data).graph.edge("a", "b")

    assert at_least(0.9, (linked(np.random.default_rng(seed)) for seed in range(20)))
