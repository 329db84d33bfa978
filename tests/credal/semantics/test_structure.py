from itertools import combinations, product

import networkx as nx
import numpy as np
import pytest

import latentia as lt
from latentia.credal.semantics import markov
from tests.credal.examples import (
    CHEST,
    RING,
)
from tests.credal.truth import CredalDag, random_network

parse = lt.CredalNetwork.parse


def from_arcs(*arcs):
    return parse(f"0 <= P({head} | {tail}) <= 1" for tail, head in arcs)


def random_networks(count, atoms=6):
    rngs = map(np.random.default_rng, range(count))
    return (random_network(rng, atoms, rng.integers(2, 7)) for rng in rngs)


def arcs_of(structure):
    graph = nx.DiGraph([(a, b) for a, _, b in structure.edges])
    graph.add_edges_from((b, a) for a, glyph, b in structure.edges if glyph == "---")
    graph.add_nodes_from(structure.nodes)
    return graph


def test_the_default_condition_follows_its_definition_on_the_dependency_graph():
    for network in random_networks(100):
        drawn = network.dependency_graph
        graph = nx.DiGraph([(a, b) for a, _, b in drawn.edges])
        graph.add_nodes_from(drawn.nodes)
        expected = set()
        for x in network.atoms:
            through = nx.ancestors(graph.subgraph([x, *drawn.formulas]), x) | {x}
            parents = {p for node in through for p in graph.pred[node]} & {*network.atoms} - {x}
            below = nx.descendants(graph.subgraph({*graph} - parents), x)
            if others := {*network.atoms} - parents - below - {x}:
                expected.add(markov.MarkovStatement.of([x], others, parents))
        assert set(network.independences().statements["LMC(LCN)"]) == expected


def test_a_cycle_is_reported_exactly_when_an_arc_lies_in_a_strong_component():
    found = 0
    for network in random_networks(200):
        structure, graph = network.structure, arcs_of(network.structure)
        arcs = {(a, b) for a, glyph, b in structure.edges if glyph == "-->"}
        assert bool(structure.cycle) == any(nx.has_path(graph, b, a) for a, b in arcs)
        assert (network.factorisation is None) == bool(structure.cycle)
        if cycle := structure.cycle:
            steps = set(zip(cycle, cycle[1:] + cycle[:1], strict=True))
            assert steps <= set(graph.edges)
            assert steps & arcs
            found += 1
    assert 20 < found < 180


def all_claims(atoms):
    for roles in product(range(4), repeat=len(atoms)):
        a, b, given = ([x for x, r in zip(atoms, roles, strict=True) if r == k] for k in range(3))
        if a and b and a < b:
            yield markov.MarkovStatement.of(a, b, given)


def semigraphoid(statements, atoms):
    """The elementary claims (a, b, given) that follow, by Matúš's exchange rule."""
    known = {
        (frozenset(claim.atoms + claim.others), frozenset(claim.given))
        for claim in all_claims(atoms)
        if len(claim.atoms + claim.others) == 2 and any(s.implies(claim) for s in statements)
    }
    size = 0
    while size < (size := len(known)):
        for (first, held), (second, more) in product(list(known), repeat=2):
            if len(first & second) == 1 and more == held | (first - second):
                known |= {(second, held), (first, held | (second - first))}
    return known


def test_the_global_statements_yield_every_separation_and_no_other():
    for network in random_networks(25, atoms=5):
        structure, atoms = network.structure, network.atoms
        separations = {
            (frozenset(claim.atoms + claim.others), frozenset(claim.given))
            for claim in all_claims(atoms)
            if len(claim.atoms + claim.others) == 2 and markov.separated(structure, claim)
        }
        assert semigraphoid(markov.statements(structure, "global"), atoms) == separations


def test_separation_in_a_dag_is_d_separation():
    for seed in range(10):
        structure = CredalDag.random(np.random.default_rng(seed), 5).network().structure
        graph = arcs_of(structure)
        for a, b, *rest in (np.roll(structure.nodes, k).tolist() for k in range(5)):
            for given in (c for size in range(4) for c in combinations(rest, size)):
                claim = markov.MarkovStatement.of([a], [b], given)
                assert markov.separated(structure, claim) == nx.is_d_separator(
                    graph, a, b, {*given}
                )


def test_in_a_chain_graph_every_local_statement_is_a_separation():
    for network in random_networks(100):
        if not network.structure.cycle:
            assert all(d.not_by != "GMC(C)" for d in network.independences().differences)


def differences(network):
    found = network.independences().differences
    return {(d.stated_by, d.not_by): [*map(str, d.statements)] for d in found}


def test_on_cycles_the_local_and_global_conditions_are_incomparable():
    assert differences(parse(RING)) == {("GMC(C)", "LMC(LCN)"): ["A ⟂ C | B, D", "B ⟂ D | A, C"]}
    assert "D ⟂ C | B" in differences(from_arcs("CB", "BD", "DE", "EB"))["LMC(LCN)", "GMC(C)"]


def test_the_textbook_condition_sets_aside_descendants_of_neighbours():
    stated = from_arcs("AB", "BA", "BC").independences().statements
    assert [*map(str, stated["LMC(LCN)"])] == ["A ⟂ C | B", "C ⟂ A | B"]
    assert [*map(str, stated["LMC(C)"])] == ["C ⟂ A | B"]


def test_a_chain_graph_factorises_over_its_components():
    factors = parse(CHEST).factorisation
    assert [*map(str, factors)] == ["P(S)", "P(B, C | S)", "P(D, X | B, C)"]
    assert factors[-1].cliques == (("B", "C", "D"), ("C", "D", "X"))


def test_a_condition_that_does_not_apply_is_refused():
    with pytest.raises(lt.InputError, match="B --- C"):
        parse(CHEST, markov="directed")
    with pytest.raises(lt.InputError, match="Did you mean 'global'"):
        parse(CHEST, markov="globl")


def test_both_graphs_can_be_drawn(tmp_path):
    network = parse(CHEST)
    lt.plot(network.dependency_graph, tmp_path / "dependencies.svg")
    lt.plot(network, tmp_path / "structure.svg")
    assert "B or C" in (tmp_path / "dependencies.svg").read_text()
    assert ">X<" in (tmp_path / "structure.svg").read_text()
