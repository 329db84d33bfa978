"""Networks whose bounds are known in closed form or from the literature."""

from functools import partial

import numpy as np
import pytest
from scipy.optimize import brentq

import latentia as lt
from tests.credal.examples import (
    BURGLARY,
    CHEST,
    RING,
)
from tests.credal.truth import chain_text

parse = lt.CredalNetwork.parse


def assert_exact(bounds, lower, upper):
    assert bounds.exact
    assert (bounds.lower, bounds.upper) == pytest.approx((lower, upper), abs=1e-4)


def test_a_chain_graph_has_its_structure_statements_and_bounds():
    network = parse(CHEST)
    assert str(network.structure) == "B --- C; B --> D; C --> D; C --> X; D --- X; S --> B; S --> C"
    stated = network.independences().statements["LMC(LCN)"]
    assert {str(s) for s in stated} == {"D ⟂ S | B, C, X", "X ⟂ B, S | C, D"}
    assert_exact(network.bounds("B and !C"), 0, 0.1)
    assert_exact(network.bounds("C"), 0, 0.76)
    assert_exact(network.bounds("D"), 0, 1)


@pytest.mark.parametrize("method", ["auto", "joint"])
def test_a_credal_dag_gives_marginals_and_posteriors(method):
    bounds = partial(parse(BURGLARY).bounds, method=method, time_limit=300)
    assert_exact(bounds("C"), 0.11373, 0.29984)
    assert_exact(bounds("B", given="C"), 0.30129, 0.75459)
    assert_exact(bounds("B", given="C and E"), 0.17297, 0.50325)


def test_propagation_gives_wider_bounds_and_says_so():
    bounds = parse(BURGLARY).bounds("C", method="propagation")
    assert (bounds.lower, bounds.upper) == pytest.approx((0.1111, 0.304), abs=1e-4)
    assert not bounds.exact
    assert "outer bounds" in str(bounds)


@pytest.mark.parametrize("method", ["auto", "joint"])
def test_the_global_optimum_is_found_where_a_local_solver_stops_short(method):
    network = parse(["0.2 <= P(A) <= 0.7", "0.3 <= P(B) <= 0.9"])
    assert_exact(network.bounds("A xor B", method=method), 0.34, 0.74)


@pytest.mark.parametrize("method", ["auto", "joint"])
def test_independence_is_joint_and_not_pairwise(method):
    network = parse(f"P({atom}) = 0.5" for atom in "ABC")
    assert_exact(network.bounds("A and B and C", method=method), 0.125, 0.125)


def test_a_sentence_couples_its_atoms_unless_flagged():
    text = "P(A) = 0.5\nP(B) = 0.5\n0.4 <= P(A and B) <= 0.5"
    assert_exact(parse(text).bounds("A or B"), 0.5, 0.6)
    assert parse(text + " ; True").consistency().status == "inconsistent"


def test_tables_with_different_odds_ratios_are_inconsistent():
    network = parse(["P(A|B) = .8", "P(A|!B) = .2", "P(B|A) = .3", "P(B|!A) = .6"])
    assert network.consistency().status == "inconsistent"


def test_the_markov_conditions_differ_on_a_cycle():
    local, wide = parse(RING), parse(RING, markov="global")
    assert_exact(local.bounds("A"), 0.5, 0.5)
    assert_exact(local.bounds("A and B and C and D"), 0.2, 0.4)
    t = brentq(lambda t: t + t**3 - 0.6 * (1 + t**4), 0, 1)
    ising = (1 + t) ** 4 / (16 * (1 + t**4))
    bounds = wide.bounds("A and B and C and D", time_limit=300)
    assert_exact(bounds, ising, ising)
    assert bounds.markov == "GMC(C)"
    assert "GMC(C)" in str(bounds)


@pytest.mark.parametrize("method", ["auto", "joint"])
def test_a_chain_follows_its_recurrence(method):
    assert_exact(parse(chain_text(8)).bounds("X8", method=method), 0.25140, 0.65294)


def test_propagation_is_tight_on_a_long_chain():
    lower, upper = 0.3, 0.5
    for bounds in parse(chain_text(60)).marginals(method="propagation").bounds.values():
        assert (bounds.lower, bounds.upper) == pytest.approx((lower, upper), abs=1e-5)
        lower, upper = 0.1 + 0.6 * lower, 0.2 + 0.7 * upper


def test_the_vitamin_a_trial_can_be_written_as_a_network():
    arms = np.array([[[74, 11514], [0, 0]], [[34, 2385], [12, 9663]]])
    lines = ["0 <= P(X0 and X1 and Y0 and Y1) <= 1"]
    for (z, x, y), count in np.ndenumerate(arms):
        lines.append(f"P({'!' * (1 - x)}X{z} and {'!' * (1 - y)}Y{x}) = {count / arms[z].sum()}")
    network = parse(lines)
    assert_exact(network.bounds("Y0"), 0.993614, 0.993614)
    assert_exact(network.bounds("Y1"), 0.798991, 0.999008)


@pytest.mark.parametrize("query", ["R", "R or false"])
def test_very_unlikely_evidence_gives_the_right_posterior(query):
    lines = ["0.4 <= P(R) <= 0.5"]
    for i in range(40):
        lines += [f"1e-9 <= P(C{i} | R) <= 1.01e-9", f"1.02e-9 <= P(C{i} | !R) <= 1.03e-9"]
    odds = 0.4 / 0.6 * (1 / 1.03) ** 40, (1.01 / 1.02) ** 40
    bounds = parse(lines).bounds(query, given={f"C{i}": True for i in range(40)})
    assert_exact(bounds, *(o / (1 + o) for o in odds))


@pytest.mark.parametrize("rare", [1e-5, 1e-9])
def test_the_joint_programme_never_errs_on_rare_evidence(rare):
    lines = [
        "0.3 <= P(A) <= 0.4",
        f"{rare} <= P(B | A) <= {2 * rare}",
        f"{3 * rare} <= P(B | !A) <= {4 * rare}",
    ]
    bounds = parse(lines).bounds("A | B", method="joint")
    assert bounds.lower - 1e-6 <= 3 / 31 < 4 / 13 <= bounds.upper + 1e-6
    assert bounds.exact == (rare == 1e-5)


@pytest.mark.parametrize("name", ["alarm", "asia", "smokers"])
def test_each_atom_of_the_published_networks_gets_exact_bounds(reference, name):
    network = lt.read_credal(reference / "credal" / f"{name}.lcn")
    marginals = network.marginals(time_limit=300)
    assert tuple(marginals) == network.atoms
    assert marginals.exact
    for sentence in network.sentences:
        if sentence.formula.operator == "atom" and not sentence.given.atoms:
            found = marginals[sentence.formula.name]
            assert sentence.lower - 1e-4 <= found.lower <= found.upper <= sentence.upper + 1e-4
