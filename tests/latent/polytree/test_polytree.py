import numpy as np
import pytest

import latentia as lt
from tests.latent import cases


def polytree(source, **options):
    return lt.find_latents(source, "polytree", **options)


@pytest.mark.parametrize(
    ("truth", "pattern"),
    [
        ("H>a H>b H>c", "H --- a; H --- b; H --- c; (H)"),
        ("a>H b>H H>c H>d", "a --> H; b --> H; H --> c; H --> d; (H)"),
        ("a>x H>x H>y b>y", "a --> x; H --> x; H --> y; b --> y; (H)"),
        (
            "G>x G>y G>H a>H H>c H>d",
            "G --- x; G --- y; G --> H; a --> H; H --> c; H --> d; (G); (H)",
        ),
        (
            "a>G b>G G>x G>H c>H H>y H>z",
            "a --> G; b --> G; G --> x; G --> H; c --> H; H --> y; H --> z; (G); (H)",
        ),
        ("H>a H>b H>c c>d e>d", "H --- a; H --- b; H --- c; c --> d; e --> d; (H)"),
        ("a>H b>H H>c", "a --> c; b --> c"),
        ("G>a G>b G>H H>c H>d", "H --- a; H --- b; H --- c; H --- d; (H)"),
        ("H>a H>b", "a --- b"),
    ],
)
def test_an_oracle_gives_the_pattern_of_worked_examples(truth, pattern):
    found = polytree(lt.Oracle(cases.drawn(truth)))
    assert cases.same_up_to_hidden_names(found.graph, lt.Graph.parse(pattern))
    assert found.graph.is_legal()
    assert "lower bound" in str(found)


def test_an_oracle_gives_the_pattern_of_minimal_polytrees():
    for seed in range(111):
        truth = cases.minimal_polytree(4 + seed % 37, seed)
        assert cases.same_up_to_hidden_names(polytree(lt.Oracle(truth)).graph, truth.to_cpdag())


def test_any_hidden_set_gives_a_minimal_polytree_with_the_same_separations():
    for truth in map(cases.arbitrary_polytree, range(100)):
        found = polytree(lt.Oracle(truth)).graph
        assert cases.is_minimal(found.member())
        assert cases.same_separations(found, truth)
        assert (len(found.hidden) < len(truth.hidden)) != cases.is_minimal(truth)


@pytest.mark.parametrize(
    ("truth", "reason"),
    [
        ("P>a P>b Q>b Q>c R>c R>d S>d S>a", "cycle without a chord"),
        ("a>b a>c b>d c>d", "not those of a tree"),
        ("a>c b>c a>d b>d", "misses the independence of c and d given a and b"),
    ],
)
def test_where_no_polytree_fits_there_is_a_reason_and_no_graph(truth, reason):
    found = polytree(lt.Oracle(cases.drawn(truth)))
    assert found.graph is None
    assert reason in found.reason
    assert str(found).startswith("No latent polytree fits")


def test_a_polytree_returned_for_any_dag_has_its_separations():
    outcomes = []
    for seed in range(150):
        truth = lt.simulate(7, 10, degree=2.2, hidden=seed % 2, seed=seed).graph
        found = polytree(lt.Oracle(truth)).graph
        outcomes.append(found is not None)
        assert found is None or cases.same_separations(found, truth), seed
    assert 0 < sum(outcomes) < len(outcomes)


def test_two_linked_hidden_causes_are_not_passed_off_as_one():
    found = polytree(cases.draw(cases.measured("A>B", A=3, B=3), 2000, 0, "gaussian", weights=0.8))
    assert found.graph is None
    assert 'method="gin"' in found.reason


def test_samples_of_eight_nodes_give_the_pattern():
    exact = []
    for seed in range(50):
        truth = cases.minimal_polytree(8, seed)
        found = polytree(cases.draw_polytree(truth, 2000, seed))
        exact.append(cases.same_up_to_hidden_names(found.graph, truth.to_cpdag()))
    assert np.mean(exact) >= 0.9


@pytest.mark.parametrize(
    ("kind", "test", "rows"), [("categorical", "auto", 30_000), ("linear", "rcot", 1000)]
)
def test_other_data_and_tests_give_the_pattern(kind, test, rows):
    truth = cases.drawn("H>a H>b H>c c>d e>d")
    data = (lt.simulate(truth, rows, kind=kind, weights=1.0, seed=s).data for s in range(8))
    graphs = [polytree(table, test=test).graph for table in data]
    assert np.mean([cases.same_up_to_hidden_names(g, truth.to_cpdag()) for g in graphs]) >= 0.75


def test_a_users_function_answers_the_questions():
    truth = cases.drawn("a>H b>H H>c H>d")
    data = cases.draw(cases.dag([], nodes=list("abcd")), 50, 0)
    found = polytree(data, test=lambda x, y, given: float(truth.separated(x, y, given)))
    assert cases.same_up_to_hidden_names(found.graph, truth)
    with pytest.raises(lt.InputError, match=r"cannot be computed for [abcd] and [abcd]"):
        polytree(data, test=lambda x, y, given: None)


def test_a_hidden_node_that_rests_on_missed_dependences_is_marked_weak():
    def sees_only_neighbours(x, y, given):
        return float(abs(ord(x) - ord(y)) > 1)

    found = polytree(
        cases.draw(cases.dag([], nodes=list("abcd")), 50, 0), test=sees_only_neighbours
    )
    assert sorted(found.latents["L1"]) == ["b", "c"]
    assert "look independent" in found.weak["L1"]


def test_only_identified_loadings_are_reported():
    star = polytree(cases.draw(cases.drawn("H>a H>b H>c"), 20_000, 0, "gaussian", weights=1.0))
    assert list(star.loadings["L1"].values()) == pytest.approx([0.5**0.5] * 3, abs=0.02)
    # Only the product of these two loadings shows in the data.
    bridge = polytree(cases.draw(cases.drawn("a>x H>x H>y b>y"), 5000, 0, "gaussian", weights=1.0))
    assert (sorted(bridge.latents["L1"]), bridge.loadings["L1"]) == (["x", "y"], {})


def test_shuffling_rescaling_and_negating_change_nothing():
    for seed in range(20):
        data = cases.draw_polytree(cases.minimal_polytree(10, seed), 500, seed)
        factors = np.random.default_rng(seed).normal(size=data.shape[1])
        assert polytree((data * factors).iloc[::-1, ::-1]).graph == polytree(data).graph
