import networkx as nx
import numpy as np
import pytest

import latentia as lt
from benchmarks import neural_asia as asia
from latentia.neural.understudy import masked
from latentia.neural.understudy.losses import Losses
from latentia.neural.understudy.relations import draw_evidence, draw_relations
from latentia.simulation.graphs import random_dag


def listed(relations, nodes):
    nodes = np.array(nodes)
    return {
        (nodes[x], frozenset(nodes[evidence]) - {nodes[x]}, frozenset(nodes[unmoved]))
        for evidence, x, unmoved in zip(
            relations.evidence, relations.varied, relations.unmoved, strict=True
        )
    }


def drawn(graph, nodes):
    return draw_relations(graph, nodes, len(nodes), np.random.default_rng(0))


def asia_lessons(strategy, codes):
    wiring = masked.Wiring.of([2] * 7, np.empty((len(codes), 0)), [])
    return Losses(codes.astype(np.int32), wiring, strategy, drawn(asia.GRAPH, asia.NODES), 10.0)


def test_the_benchmarks_truth_has_the_known_answers_of_asia():
    assert len(asia.QUESTIONS) == 2059
    nothing, smoke_xray, three = asia.exact(
        np.array([[-1] * 7, [-1, 1, -1, -1, -1, 1, -1], [1, -1, -1, -1, -1, 1, 1]])
    )
    assert nothing[[2, 5, 6]] == pytest.approx([0.0104, 0.11029, 0.43597], abs=1e-5)
    assert smoke_xray[3] == pytest.approx(0.64599, abs=1e-5)
    assert three[[2, 3]] == pytest.approx([0.39171, 0.44427], abs=1e-5)
    perfect = asia.errors(asia.exact(asia.QUESTIONS))
    assert perfect.total == perfect.sample == 0 and perfect.violation < 1e-25
    ignorant = asia.errors(np.tile(nothing, (2059, 1)))
    assert (ignorant.total, ignorant.sample) == pytest.approx((0.219, 0.109), abs=1e-3)


@pytest.mark.parametrize("graph", [asia.GRAPH, asia.GRAPH.to_cpdag(), asia.GRAPH.to_pag()])
def test_sampling_finds_all_230_relations_of_asia_from_any_form_of_its_graph(graph):
    found = listed(drawn(graph, asia.NODES).distinct(), asia.NODES)
    assert found == {(x, frozenset(c), frozenset(y)) for x, c, y in asia.relations()}
    assert len(found) == 230
    assert len({given | {x} for x, given, _ in found}) == 98


def test_relations_of_a_large_graph_with_hidden_nodes_are_true():
    graph = random_dag(40, hidden=3, seed=1)
    peer = nx.DiGraph((a, b) for a, _, b in graph.edges)
    peer.add_nodes_from(graph.nodes)
    relations = drawn(graph, graph.measured).distinct()
    assert len(relations) > 5000
    for x, given, unmoved in listed(relations.take(np.arange(0, 5000, 25)), graph.measured):
        assert nx.is_d_separator(peer, {x}, set(unmoved), set(given))


def test_an_array_that_is_a_collider_connects_its_parents_only_when_given():
    graph = lt.Graph.parse("A --> note; B --> note")
    relations = draw_relations(graph, ["A", "B", "note"], 2, np.random.default_rng(0)).distinct()
    assert relations.evidence.tolist() == [[True, False, False], [False, True, False]]


def test_a_large_network_is_shown_little_evidence_as_often_as_much():
    sizes = draw_evidence((38_000,), 37, np.random.default_rng(0)).sum(axis=1)
    assert np.bincount(sizes) == pytest.approx(np.full(38, 1000), rel=0.15)


def test_the_questions_of_a_reg_pair_differ_in_one_node_and_have_the_same_true_answer():
    rng = np.random.default_rng(0)
    _, pairs, _ = asia_lessons("reg", asia.draw(100, rng)).batches(
        rng.integers(100, size=(1, 2000)), rng
    )
    first, second, weights = (part[0] for part in pairs)
    assert ((first != second).sum(axis=1) == 1).all()
    assert weights.sum() == pytest.approx(10)
    assert abs(asia.exact(first) - asia.exact(second))[weights > 0].max() < 1e-12


def test_corruption_leaves_the_true_answer_unchanged_even_where_cells_are_missing():
    rng = np.random.default_rng(0)
    codes = np.where(rng.random((100, 7)) < 0.2, -1, asia.draw(100, rng))
    marked, _, _ = asia_lessons("cor", codes).batches(rng.integers(100, size=(1, 2000)), rng)
    original, corrupted = np.split(marked.questions[0], 2)
    scored = marked.shares[0, 2000:] > 0
    assert (scored.any(axis=1) & (original != corrupted).any(axis=1)).sum() > 100
    assert abs(asia.exact(original) - asia.exact(corrupted))[scored].max() < 1e-12


def test_no_scored_state_is_in_its_own_question_or_missing():
    rng = np.random.default_rng(0)
    codes = np.where(rng.random((100, 7)) < 0.2, -1, asia.draw(100, rng))
    for strategy in ("plain", "reg", "cor"):
        marked, _, _ = asia_lessons(strategy, codes).batches(rng.integers(100, size=(3, 200)), rng)
        assert (marked.questions[marked.shares > 0] == masked.UNKNOWN).all()
        assert (marked.answers[marked.shares > 0] != masked.UNKNOWN).all()
