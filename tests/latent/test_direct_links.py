"""Latents that the data do not call for, and impure items of those that they do."""

import itertools

import numpy as np
import pytest

import latentia as lt
from latentia.formats import graph_text
from latentia.latent.measurement.best_dag import best_edges
from tests.latent import cases
from tests.rates import at_least, at_most


@pytest.mark.parametrize("method", ["gin", "hierarchy"])
@pytest.mark.parametrize("world", ["chains", "random DAGs"])
def test_columns_that_cause_each_other_give_no_latent(method, world):
    results = (lt.find_latents(cases.NOTHING_HIDDEN[world](seed), method) for seed in range(15))
    assert at_most(0.05, (found.latents for found in results))


def test_three_columns_are_said_to_fit_a_latent_and_direct_links_alike():
    found = lt.find_latents(cases.scales(0, 2000, 1, 3))
    assert (found.latents, found.possible) == ({}, (("a1", "a2", "a3"),))
    assert "direct links fit as well" in str(found)


def test_a_measured_common_cause_gets_no_copy():
    star = cases.drawn("x>a x>b x>c x>d")
    assert not lt.find_latents(lt.Oracle(star)).latents
    tables = (cases.draw(star, 1000, seed, "gaussian") for seed in range(10))
    assert at_most(0.05, (lt.find_latents(table).latents for table in tables))


def test_the_best_dag_is_the_best_of_all_orders_and_parent_sets():
    def local(node, parents):
        volumes = (np.linalg.slogdet(matrix[np.ix_(s, s)])[1] for s in ([node, *parents], parents))
        return 200 * np.subtract(*volumes) + 5 * len(parents)

    def best(node, earlier):
        sets = (s for k in range(len(earlier) + 1) for s in itertools.combinations(earlier, k))
        return min(local(node, list(parents)) for parents in sets)

    for seed in range(3):
        matrix = np.corrcoef(lt.simulate(4, 200, degree=2, seed=seed).data.T)
        edges = best_edges(matrix, 200, 5)
        found = sum(local(node, [a for a, b in edges if b == node]) for node in range(4))
        orders = itertools.permutations(range(4))
        least = min(sum(best(node, o[:at]) for at, node in enumerate(o)) for o in orders)
        assert found == pytest.approx(least)


@pytest.mark.parametrize("method", ["gin", "hierarchy"])
def test_latents_that_share_a_hidden_cause_get_no_arrow(method):
    results = [lt.find_latents(cases.confounded_pair(seed), method) for seed in range(15)]
    assert at_least(0.95, (len(found.latents) == 2 for found in results))
    assert at_most(0.1, (found.order or found.effects for found in results))


def test_cross_loadings_leave_the_clusters_whole_and_are_named():
    tables = [cases.scales(seed, 2000, cross=cases.CROSS_LOADINGS) for seed in range(12)]
    results = [lt.find_latents(table) for table in tables]
    assert at_least(0.9, map(cases.has_scales, results, tables))
    crossing = ({*itertools.chain(*found.cross_loadings.values())} for found in results)
    assert at_least(0.85, (columns == {"a3", "b3"} for columns in crossing))


def test_two_items_that_share_noise_are_no_latent_of_their_own(tmp_path):
    tables = [cases.scales(seed, 1000, 2, 5, doublets=[("a1", "a2")]) for seed in range(10)]
    results = [lt.find_latents(table) for table in tables]
    assert at_least(0.9, map(cases.has_scales, results, tables))
    named = [f for f in results if [pair[:2] for pair in f.residual_correlations] == [("a1", "a2")]]
    assert at_least(0.9, (found in named for found in results))
    assert "a1 ~~ a2" in graph_text(named[0], "lavaan")
    assert "Correlated residuals" in str(named[0])


def test_many_short_scales_are_not_merged_to_save_their_correlations():
    rng = np.random.default_rng(0)
    latents = rng.normal(size=(800, 36))
    latents[:, 1::2] = 0.6 * latents[:, ::2] + 0.8 * latents[:, 1::2]
    items = 0.8 * latents.repeat(3, axis=1) + 0.6 * rng.normal(size=(800, 108))
    assert len(lt.find_latents(items).latents) >= 35


def test_a_general_factor_is_found_over_gaussian_latents():
    def is_found(seed):
        data = cases.scales(seed, 1500, 4, 4, correlation=0.49)
        loadings, drawn = lt.find_latents(data).general, lt.find_latents(data, "hierarchy")
        near = len(loadings) == 4 and np.allclose(list(loadings.values()), 0.7, atol=0.1)
        return near and sorted(map(len, drawn.latents.values())) == [0, 4, 4, 4, 4]

    assert at_least(0.9, map(is_found, range(6)))


def test_a_column_and_its_logarithm_count_once():
    table = cases.scales(0, 500, 1, 5)
    found = lt.find_latents(table.assign(exp_a1=np.exp(table.a1), inverse_a2=np.exp(-table.a2)))
    assert found.latents == lt.find_latents(table).latents != {}
    assert "exp_a1" in str(found) and "ranks the rows as a1 does" in str(found)
