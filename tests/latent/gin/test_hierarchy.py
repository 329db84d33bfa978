import numpy as np
import pytest

import latentia as lt
from tests.latent import cases


@pytest.mark.parametrize("sibling_edges", [False, True])
def test_an_oracle_gives_the_true_hierarchy(sibling_edges):
    for seed in range(30):
        truth = cases.random_hierarchy(seed, sibling_edges)
        found = lt.find_latents(lt.Oracle(truth), "hierarchy")
        assert cases.same_up_to_hidden_names(found.graph, truth), seed


@pytest.mark.parametrize(
    "truth",
    [
        cases.TWO_LEVELS,
        cases.GIN_CASES["C"],
        cases.measured("R>A R>B R>r", A=3, B=3),
        cases.measured("R>A R>B R>C R>D C>D", A=3, B=3, C=3, D=3),
    ],
    ids=["two levels", "no higher latent", "a measured child of the root", "joined siblings"],
)
def test_samples_give_the_true_hierarchy(truth):
    data = (cases.draw(truth, 10_000, seed, weights=(0.7, 1.5)) for seed in range(15))
    graphs = [lt.find_latents(table, "hierarchy").graph for table in data]
    assert np.mean([cases.same_up_to_hidden_names(graph, truth) for graph in graphs]) >= 0.8
    assert all(graph.is_legal() for graph in graphs)


def test_a_higher_latent_has_effects_but_no_measured_neighbours():
    data = cases.draw(cases.TWO_LEVELS, 10_000, 1, "exponential", weights=1.0)
    found = lt.find_latents(data, "hierarchy")
    assert found.latents["L1"] == ()
    assert found.order == (("L1",), ("L2", "L3", "L4"))
    assert [effect.estimate for effect in found.effects] == pytest.approx([0.5**0.5] * 3, abs=0.04)


def test_a_common_cause_of_three_gaussian_latents_is_undirected_and_weak():
    data = cases.draw(cases.TWO_LEVELS, 5000, 0, "gaussian", weights=1.0)
    found = lt.find_latents(data, "hierarchy")
    (top,) = (latent for latent, columns in found.latents.items() if not columns)
    assert {found.graph.edge(top, other) for other in found.graph.neighbours(top)} == {"---"}
    assert list(found.weak) == [top]
