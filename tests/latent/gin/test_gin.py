import numpy as np
import pandas as pd
import pytest

import latentia as lt
from latentia.latent.constraints.sample import fisher_p
from tests.latent import cases
from tests.rates import at_least, at_most

A, B, C, D, E = cases.GIN_CASES.values()
PAIR = cases.measured("A>B", A=3, B=3)


@pytest.mark.parametrize("truth", [A, C, E, cases.measured("A>C B>C C>D", A=2, B=2, C=3, D=2)])
def test_an_oracle_gives_the_true_graph(truth):
    assert cases.same_up_to_hidden_names(lt.find_latents(lt.Oracle(truth)).graph, truth)


@pytest.mark.parametrize("truth", [B, D])
def test_an_oracle_finds_latents_that_share_their_indicators(truth):
    found = lt.find_latents(lt.Oracle(truth))
    assert cases.has_order(found, truth)
    assert found.blocks == (("L1", "L2"),)
    assert found.graph.edge("L1", "L2") == "---"
    assert found.graph.is_legal()


def test_latents_with_an_unmeasured_common_cause_stay_unordered():
    found = lt.find_latents(lt.Oracle(cases.measured("U>A U>B A>B", A=3, B=3)))
    assert (found.graph.edge("L1", "L2"), found.order) == ("---", ())
    assert "further hidden cause" in found.notes[0]


@pytest.mark.parametrize(
    ("truth", "rows", "target"),
    [(A, 2000, 0.97), (C, 2000, 0.97), (E, 2000, 0.8), (B, 10_000, 0.8)],
)
def test_samples_give_the_clusters_and_their_order(truth, rows, target):
    results = [lt.find_latents(cases.draw(truth, rows, seed)) for seed in range(50)]
    assert at_least(target, (cases.has_order(found, truth) for found in results))
    assert all(found.graph.is_legal() for found in results)


def test_edges_are_pruned_and_intervals_cover_the_true_effects():
    truth = cases.measured("A>B A>C C>D", A=3, B=3, C=3, D=3)
    effects = {"ab": 0.8 / 1.64**0.5, "ac": 0.8 / 1.64**0.5, "cd": 0.8 * (1.64 / 2.0496) ** 0.5}
    exact, covered = [], []
    for seed in range(50):
        found = lt.find_latents(cases.draw(truth, 2000, seed, "exponential", weights=0.8))
        exact.append(cases.same_up_to_hidden_names(found.graph, truth))
        for effect in found.effects if exact[-1] else ():
            ends = found.latents[effect.cause][0][0] + found.latents[effect.effect][0][0]
            covered.append(effect.interval[0] < effects[ends] < effect.interval[1])
    assert at_least(0.92, exact)
    assert at_least(0.95, covered) and at_most(0.95, covered)


def test_loadings_and_scores_match_the_hidden_truth():
    truth = lt.simulate(PAIR, 10, noise="exponential", weights=1.0)
    everything = truth.sample(5000, hidden=True).set_axis(range(9000, 4000, -1))
    data = everything.drop(columns=["A", "B"])
    found = lt.find_latents(data.mask(np.random.default_rng(0).random(data.shape) < 0.02))
    assert list(found.loadings["L1"].values()) == pytest.approx([0.5**0.5] * 3, abs=0.04)
    assert list(found.loadings["L2"].values()) == pytest.approx([(2 / 3) ** 0.5] * 3, abs=0.04)
    joined = everything.join(found.scores()).corr()
    assert joined.loc["A", "L1"] > 0.86
    assert joined.loc["B", "L2"] > 0.91
    assert set(found.edge_weights()) == {(a, b) for a, _, b in found.graph.edges}


@pytest.mark.parametrize("options", [{}, {"procedure": "classic"}, {"method": "hierarchy"}])
def test_shuffling_rescaling_negating_and_renaming_change_nothing(options):
    for seed in range(12):
        data = cases.draw([C, D, cases.TWO_LEVELS][seed % 3], 400, seed, "exponential")
        rng = np.random.default_rng(seed)
        factors = rng.choice([-1, 1], data.shape[1]) * 10 ** rng.uniform(-6, 6, data.shape[1])
        changed = (data * factors).iloc[rng.permutation(400), rng.permutation(data.shape[1])]
        first = lt.find_latents(data, **options)
        second = lt.find_latents(changed.rename(columns=lambda name: name[::-1]), **options)
        back = {name: name[::-1] for name in second.graph.measured}
        edges = {(a, glyph, back.get(b, b)) for a, glyph, b in second.graph.edges}
        assert edges == set(first.graph.edges)
        assert {back[name] for name in second.impure} == set(first.impure)
        assert list(second.weak) == list(first.weak)


@pytest.mark.parametrize("method", ["gin", "hierarchy", "polytree"])
@pytest.mark.parametrize("columns", [6, 25])
def test_noise_gives_no_latent(method, columns):
    for seed in range(15):
        noise = np.random.default_rng(seed).normal(size=(300, columns))
        assert not lt.find_latents(noise, method).latents


@pytest.mark.parametrize("options", [{}, {"procedure": "classic"}, {"method": "hierarchy"}])
def test_gaussian_data_give_no_order(options):
    results = [lt.find_latents(cases.draw(C, 1000, s, "gaussian"), **options) for s in range(20)]
    assert at_most(0.01, (found.order or found.effects for found in results))
    assert at_least(0.95, ("look Gaussian" in " ".join(found.notes) for found in results))


def test_gaussian_latents_under_skewed_measurement_give_no_order():
    def claims_order(seed):
        rng = np.random.default_rng(seed)
        latents = rng.normal(size=(1000, 2)).cumsum(axis=1).repeat(3, axis=1)
        return bool(lt.find_latents(latents + rng.exponential(size=(1000, 6))).order)

    assert at_most(0.01, map(claims_order, range(60)))


def test_bent_scales_are_not_taken_for_an_order():
    def claims_order(seed):
        data = cases.draw(PAIR, 2000, seed, "gaussian", weights=1.0)
        bent = data.filter(like="a")
        return bool(lt.find_latents(data.assign(**np.exp(bent / bent.std() / 3))).order)

    assert at_most(0.02, map(claims_order, range(30)))


def test_a_covariance_matrix_gives_clusters_but_no_order():
    found = lt.find_latents(lt.Covariance(cases.draw(C, 2000, 0).cov(), rows=2000))
    assert cases.has_clusters(found, C)
    assert not found.order
    with pytest.raises(lt.InputError, match="rows of a table"):
        found.scores()


def test_a_stray_column_stays_isolated_and_a_cross_loading_one_leaves_the_order():
    edges = [(a, b) for a, _, b in C.edges]
    truth = cases.dag([*edges, ("A", "both"), ("C", "both")], nodes=["stray"])

    def is_right(found):
        tiers = [sorted({*found.latents[h]} - {"both"}) for tier in found.order for h in tier]
        parents = found.graph.parents("both")
        return (tiers, parents) == (cases.clusters_of(C), ("L1", "L3")) and found.order[2:]

    results = [lt.find_latents(cases.draw(truth, 2000, s, weights=(0.7, 1.2))) for s in range(12)]
    assert at_least(0.9, map(is_right, results))
    assert at_least(0.95, ("not significantly" in f.unclustered.get("stray", "") for f in results))


def test_a_latent_that_an_edge_between_indicators_mimics_is_marked_weak():
    edges = [(a, b) for a, _, b in cases.measured("A>B", A=4, B=4).edges]
    for seed in range(10):
        found = lt.find_latents(cases.draw(cases.dag([*edges, ("b1", "b2")]), 2000, seed))
        assert len(set(found.latents) - set(found.weak)) <= 2


@pytest.mark.parametrize(
    "options",
    [{"test": "exact_hsic"}, {"test": "kci"}, {"combine": "fisher"}, {"procedure": "classic"}],
)
def test_every_test_and_procedure_finds_the_order(options):
    rows = 2000 if "procedure" in options else 400
    data = (cases.draw(PAIR, rows, seed, weights=(0.8, 1.2)) for seed in range(10))
    assert at_least(0.9, (cases.has_order(lt.find_latents(d, **options), PAIR) for d in data))


def test_the_classic_procedure_keeps_every_edge_of_the_order():
    found = lt.find_latents(lt.Oracle(E), procedure="classic")
    assert cases.has_order(found, E)
    assert found.graph.parents("L5") == ("L1", "L2", "L3", "L4")


def test_fishers_combination_matches_its_closed_form():
    assert fisher_p([0.1, 0.2]) == pytest.approx(0.02 * (1 - np.log(0.02)))


def test_the_trace_is_kept_on_request():
    data = cases.draw(PAIR, 500, 0)
    assert not lt.find_latents(data).trace
    assert "the next root?" in str(lt.find_latents(data, verbose=True))


def test_hidden_names_pass_over_those_of_columns():
    data = cases.draw(PAIR, 2000, 0).rename(columns={"a1": "L1", "b1": "L3"}).assign(L2=0.5)
    assert list(lt.find_latents(data, exclude="L2").latents) == ["L4", "L5"]


def test_one_or_two_columns_give_no_latent():
    data = cases.draw(cases.measured("", A=3), 1000, 0, "gaussian", weights=1.0)
    assert not lt.find_latents(data.iloc[:, :2]).latents
    assert not lt.find_latents(pd.DataFrame(data.iloc[:, 0])).latents
