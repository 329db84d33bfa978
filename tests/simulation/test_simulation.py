import json

import numpy as np
import pytest
from pytest import approx

import latentia as lt
from latentia.simulation.graphs import random_dag
from tests.models.truth import BASE
from tests.rates import at_most


@pytest.mark.parametrize("seed", range(5))
def test_a_random_dag_has_the_shape_asked_for(seed):
    graph = random_dag(40, 4, max_parents=3, hidden=3, selected=2, seed=seed)
    measured = graph.subgraph(graph.measured)
    assert graph.is_legal() and len(measured.nodes) == 40 and len(measured.edges) == 80
    assert max(len(measured.parents(node)) for node in measured.nodes) == 3
    assert all(len(graph.children(h)) in (2, 3) and not graph.parents(h) for h in graph.hidden)
    assert all(len(graph.parents(s)) in (2, 3) and not graph.children(s) for s in graph.selected)


def test_names_say_nothing_of_the_causal_order():
    forward = [int(a[1:]) < int(b[1:]) for a, _, b in random_dag(500, 4).edges]
    assert np.mean(forward) == approx(0.5, abs=0.06)


def test_a_degree_with_no_room_gives_the_complete_graph():
    assert len(random_dag(5, 100).edges) == 10


@pytest.mark.parametrize("kind", ["linear", "nonlinear", "categorical"])
def test_a_seed_fixes_everything_and_unmeasured_nodes_are_dropped(kind):
    a, b, c = (lt.simulate(6, 50, kind=kind, hidden=1, selected=1, seed=s) for s in (1, 1, 2))
    assert a.data.equals(b.data) and not a.data.equals(c.data) and a.data.shape == (50, 6)
    assert {"H1", "S1"} < set(a.sample(5, hidden=True))
    assert json.dumps(a.to_dict())


@pytest.mark.parametrize(
    "noise", ["gaussian", "uniform", "laplace", "exponential", "gumbel", "peaked", "mixed"]
)
def test_noise_is_standard_and_weights_are_slopes(noise):
    data = lt.simulate("A --> B", 40_000, noise=noise, weights={("A", "B"): -0.5}).data
    left = data.B + 0.5 * data.A
    assert (left.mean(), left.var(), left.corr(data.A)) == approx((0, 1, 0), abs=0.04)
    assert (abs(left.kurt()) > 0.5) == (noise != "gaussian")


def test_selection_joins_independent_causes():
    data = lt.simulate("A --> [S]; B --> S", 5000, weights=1).data
    assert data.A.corr(data.B) < -0.2


def test_a_double_arrow_is_a_hidden_cause():
    truth = lt.simulate("A <-> B", 5000, weights=1)
    assert truth.data.A.corr(truth.data.B) == approx(0.5, abs=0.05) and truth.effect("A", "B") == 0


def test_the_true_effect_sums_over_paths():
    assert lt.simulate(BASE + "; A --> D", 0, weights=0.8).effect("A", "E") == approx(
        0.8**3 + 0.8**2
    )


@pytest.mark.parametrize("kind", ["nonlinear", "categorical"])
def test_the_true_effect_is_what_an_experiment_finds(kind):
    truth = lt.simulate(BASE + "; A --> D", 0, kind=kind, levels=2)
    low, high = (
        truth.model.sample(50_000, 5, do={"C": value}).E
        for value in ((0, 1) if kind == "nonlinear" else "ab")
    )
    low, high = (low, high) if kind == "nonlinear" else (low == "b", high == "b")
    assert truth.effect("C", "E") == approx(high.mean() - low.mean(), abs=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"graph": 0}, "nodes must be"),
        ({"rows": -1}, "rows must be"),
        ({"rows": 10**10}, "Ask for fewer"),
        ({"kind": "cubic"}, "no kind"),
        ({"weights": (2, 1)}, "weights is"),
        ({"graph": BASE, "weights": {("C", "A"): 1}}, "not an edge"),
        ({"graph": BASE, "hidden": 1}, r"\(H\)"),
        ({"graph": "A --- B"}, "member"),
        ({"graph": 30, "degree": 29, "kind": "categorical", "levels": 9}, "max_parents"),
    ],
)
def test_faulty_settings_are_refused(options, message):
    with pytest.raises(lt.InputError, match=message):
        lt.simulate(**options)


def test_a_comparison_counts_edges_and_marks():
    found = lt.compare("A --> C; C --> B; C --> D; A --> E", BASE)
    assert found.shd == 3
    assert (found.adjacencies.precision, found.adjacencies.recall) == (0.75, 0.75)
    assert (found.arrowheads.right, found.arrowheads.false, found.arrowheads.missed) == (2, 2, 2)
    assert found.tails.f1 == 0.5 and "3 pairs" in str(found)


def test_the_truth_is_compared_as_far_as_it_could_be_found():
    assert lt.compare(lt.Graph.parse("A --- B", "cpdag"), "A --> B").shd == 0
    pag = lt.Graph.parse("A o-> B; B <-> C; D o-> C")
    assert lt.compare(pag, "A --> B; (H) --> B; H --> C; D --> C").shd == 0
    with pytest.raises(lt.InputError, match="Only one of the graphs has C"):
        lt.compare("A --> B", "A --> B; C")


def test_density_is_the_share_of_pairs_joined():
    assert len(lt.simulate(20, 0, density=0.5).graph.edges) == 95


def test_coarse_columns_are_ordered_views_of_the_same_values():
    fine, coarse = (lt.simulate(10, 500, coarse=share, levels=4).data for share in (0, 0.5))
    cut = [name for name in coarse if coarse[name].nunique() <= 4]
    assert len(cut) == 5 and coarse.drop(columns=cut).equals(fine.drop(columns=cut))
    assert all(coarse[name][fine[name].argsort()].is_monotonic_increasing for name in cut)


def test_a_mixed_world_has_both_kinds_of_column_and_obeys_its_graph():
    studies = [lt.simulate(8, 1000, kind="mixed", seed=seed) for seed in range(10)]
    assert 0.2 < np.mean([(study.data.nunique() < 10).mean() for study in studies]) < 0.8
    assert at_most(0.1, (lt.check(study.graph, study.data).violations for study in studies))
