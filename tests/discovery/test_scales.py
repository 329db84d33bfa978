import numpy as np
import pandas as pd
import pytest

import latentia as lt
from benchmarks.worlds import acting_levels
from latentia.data.moments.coarse import behind_steps, response_means
from tests.rates import at_least, at_most

SEEDS = range(12)
CHAIN = "A --> B --> C --> D --> E"


def reading(found):
    notes = " ".join(found.notes)
    return "views" if "coarse views" in notes else "numbers" if "as numbers" in notes else "levels"


def links(graph):
    return {frozenset((a, b)) for a, _, b in graph.edges}


def views(graph=CHAIN, rows=4000, seed=0, **design):
    return lt.simulate(graph, rows, weights=0.9, coarse=1, levels=(4, 6), seed=seed, **design)


@pytest.mark.parametrize("rho", [-0.9, -0.4, 0.005, 0.6, 0.85])
def test_correlations_behind_steps_are_those_of_the_responses(rho):
    truth = np.array([[1, rho, 0.3 * rho], [rho, 1, 0.3], [0.3 * rho, 0.3, 1]])
    columns = np.random.default_rng(0).multivariate_normal(np.zeros(3), truth, 300_000).T
    for at, cuts in enumerate(([-1.3, -0.2, 0.4, 1.1], [-0.6, 0.1, 0.9])):
        codes = np.digitize(columns[at], cuts)
        columns[at] = response_means(np.bincount(codes))[codes]
    found, errors = behind_steps(np.corrcoef(columns), np.array([0, 1]), columns[:2])
    assert found == pytest.approx(truth, abs=0.008)
    assert errors == pytest.approx([*(1 / columns[:2].var(axis=1) - 1), 0], abs=1e-6)


def test_a_chain_seen_through_scales_gets_no_links_across_them():
    studies = [views(seed=seed) for seed in SEEDS]
    found = [lt.discover(study.data) for study in studies]
    assert at_least(0.95, (links(each.graph) == links(studies[0].graph) for each in found))
    assert {reading(each) for each in found} == {"views"}
    as_they_are = (lt.discover(study.data, test="fisher_z") for study in studies[:4])
    assert all(len(each.graph.edges) > 4 for each in as_they_are)


@pytest.mark.parametrize("levels", [3, 5])
def test_columns_that_act_by_their_own_values_are_not_taken_for_views(levels):
    worlds = [acting_levels(10, 3000, levels, seed) for seed in SEEDS]
    found = [(lt.discover(data), dag) for data, dag in worlds]
    assert at_most(0.05, (reading(each) == "views" for each, _ in found))
    assert np.mean([lt.compare(each.graph, dag).adjacencies.f1 for each, dag in found]) > 0.96


def test_codes_of_unordered_categories_keep_their_levels():
    design = {"kind": "categorical", "levels": (4, 5), "max_parents": 2}
    tables = (lt.simulate(8, 2000, seed=seed, **design).data for seed in SEEDS)
    coded = (table.apply(lambda column: column.cat.codes) for table in tables)
    assert at_least(0.95, (reading(lt.discover(table)) == "levels" for table in coded))


def test_a_scale_with_a_u_shaped_effect_keeps_its_link_among_others():
    rng, data = np.random.default_rng(0), views().data
    dose = rng.integers(1, 6, len(data))
    found = lt.discover(data.assign(dose=dose, harm=0.2 * (dose - 3) ** 2 + rng.normal(size=4000)))
    assert reading(found) == "views"
    assert found.graph.edge("dose", "harm")


def test_the_graph_does_not_depend_on_how_the_scales_are_written():
    data = views("A --> C <-- B; C --> D --> E; F --> E").data
    codes = data.apply(lambda column: pd.factorize(column, sort=True)[0])
    rewritten = codes.assign(A=7 - codes.A, D=codes.D**2).iloc[::-1, ::-1]
    assert lt.discover(rewritten).graph == lt.discover(data).graph


def test_gaps_targets_resamples_and_saving_work_on_views(tmp_path):
    study = views()
    data = study.data.mask(np.random.default_rng(0).random(study.data.shape) < 0.03)
    found = lt.discover(data, targets="E", resamples=4)
    assert reading(found) == "views"
    assert links(found.graph) == links(study.graph)
    assert "B" in str(found.explain("A", "C"))
    found.save(tmp_path / "found.json")
    assert lt.read_graph(tmp_path / "found.json") == found.graph


def test_named_methods_keep_the_levels():
    data = views(rows=500).data
    assert {reading(lt.discover(data, method)) for method in ("boss", "pc", "icd")} == {"levels"}


def test_the_whole_big_five_table_is_searched_within_the_budget(reference):
    found = lt.discover(reference / "tables/big-five/bfi.csv")
    assert found.complete
    assert sorted(map(len, found.item_blocks)) == [5] * 5
