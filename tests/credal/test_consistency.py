from dataclasses import replace

import numpy as np
import pytest

import latentia as lt
from tests.credal.examples import (
    CLASH,
)
from tests.credal.truth import chain_text, random_network, violation

parse = lt.CredalNetwork.parse


def only(network, labels):
    """The network with all other sentences made vacuous, which keeps its structure."""
    kept = (s if s.label in labels else replace(s, lower=0.0, upper=1.0) for s in network.sentences)
    return replace(network, sentences=tuple(kept))


def test_the_clash_names_only_the_sentences_at_fault():
    found = parse(CLASH).consistency()
    assert (found.status, found.clash, found.minimal) == (
        "inconsistent",
        ("rain", "wet", "dry"),
        True,
    )


def test_bounds_of_an_inconsistent_network_are_refused_with_the_clash():
    for ask in (lambda n: n.bounds("Wind"), lambda n: n.marginals(method="propagation")):
        with pytest.raises(lt.InputError, match="rain, wet and dry"):
            ask(parse(CLASH))


def test_random_networks_give_a_witness_or_a_minimal_clash():
    statuses = []
    for seed in range(20):
        network = random_network(np.random.default_rng(seed), 3, 8)
        found = network.consistency()
        statuses.append(found.status)
        if found.status == "consistent":
            assert violation(network, found.witness) < 1e-5
            continue
        assert found.minimal
        assert only(network, found.clash).consistency().status == "inconsistent"
        for label in found.clash:
            rest = only(network, {*found.clash} - {label})
            assert violation(rest, rest.consistency().witness) < 1e-5
    assert 3 <= statuses.count("inconsistent") <= 17


def test_sentences_that_clash_on_one_row_make_that_row_impossible():
    network = parse(["0.1 <= P(B | A) <= 0.2", "0.5 <= P(B | A) <= 0.6"])
    assert network.bounds("A").upper == pytest.approx(0, abs=1e-5)


def test_a_probability_and_its_complement_agree_despite_rounding():
    assert parse(["P(A) = 0.3", "P(!A) = 0.7"]).consistency().status == "consistent"


def test_a_sentence_without_atoms_can_clash_alone():
    assert parse(["P(A) = 0.5", "odd: P(true) = 0.5"]).consistency().clash == ("odd",)


def test_a_large_cycle_is_unknown_unless_propagation_finds_a_clash():
    ring = chain_text(40) + "\n0.1 <= P(X1 | X40) <= 0.6"
    assert parse(ring).consistency().status == "unknown"
    assert "No distribution was found" in str(parse(ring).bounds("X20"))
    found = parse(ring + "\nhigh: 0.95 <= P(X20) <= 1").consistency()
    assert (found.status, len(found.clash), found.minimal) == ("inconsistent", 3, True)
    assert "high" in found.clash


@pytest.mark.parametrize("method", ["auto", "joint", "propagation"])
def test_impossible_evidence_is_named(method):
    network = parse(["0.3 <= P(A) <= 0.4", "P(C | A) = 0.5", "P(D | C) = 1", "P(D | !C) = 0"])
    with pytest.raises(lt.InputError, match="The evidence !C and D is impossible"):
        network.bounds("A", given={"C": False, "D": True}, method=method)
