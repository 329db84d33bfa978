"""One graph over factors and the remaining columns."""

import numpy as np
import pandas as pd
import pytest

import latentia as lt
from latentia.discovery.factors import read_with_factors
from latentia.discovery.options import Options
from latentia.evidence.independence.registry import choose_test
from latentia.evidence.preparation import prepare
from tests.latent import cases
from tests.rates import at_least, at_most


def links(graph, latents=()):
    own = {name: items[0][0].upper() for name, items in dict(latents).items()}
    return {frozenset(own.get(node, node) for node in edge[::2]) for edge in graph.edges}


def test_a_mixed_study_gives_its_scales_and_its_links():
    studies = [cases.mixed_study(seed, 3000) for seed in range(6)]
    results = [lt.discover(data, latents=True) for data, _ in studies]
    scales = list(cases.items_by_factor(studies[0][0]).values())
    assert at_least(0.95, (sorted(map(list, f.latents.values())) == scales for f in results))
    truth = links(studies[0][1])
    assert at_least(0.8, (links(found.graph, found.latents) == truth for found in results))


def test_a_factor_separates_its_effects_at_the_stated_rate():
    def p_value(seed):
        u, e, f = np.random.default_rng(seed).normal(size=(3, 500))
        data = cases.with_items({"U": u, "x": u + 0.6 * e, "y": u + 0.6 * f}, seed)
        table, _ = read_with_factors(data, cases.items_by_factor(data), Options(), None, None, None)
        test = choose_test(prepare(table))
        x, y, factor = map(test.names.index, "xyU")
        return test.p_value(x, y, [factor])

    p_values = np.array([p_value(seed) for seed in range(100)])
    assert at_most(0.05, p_values < 0.05)
    assert at_least(0.4, p_values < 0.5)


def test_knowledge_keeps_an_outcome_out_of_a_scale_and_may_name_items_or_factors():
    data, _ = cases.mixed_study(0, 3000, cuts=None)
    first = [f"a_{i}" for i in (1, 2, 3, 4)]
    tiers = [["age", "load", "pay"], first, "*", ["quit", "sick"]]
    found = lt.discover(data, latents=True, knowledge=lt.Knowledge(tiers))
    name = next(name for name, items in found.latents.items() if list(items) == first)
    assert {"quit", "sick"} < set(found.graph.nodes)
    assert found.graph.edge("age", name).endswith(">")
    tiers[1] = [name]
    assert (
        lt.discover(data, latents=found.factors, knowledge=lt.Knowledge(tiers)).graph == found.graph
    )


def test_one_scale_asked_twice_is_two_factors_if_the_tiers_say_so(reference):
    data = pd.read_csv(reference / "tables/political-democracy/PoliticalDemocracy.csv")
    waves = [("x1", "x2", "x3"), ("y1", "y2", "y3", "y4"), ("y5", "y6", "y7", "y8")]
    found = lt.discover(data, latents=True, knowledge=lt.Knowledge(waves))
    assert sorted(found.latents.values()) == waves


def test_a_saved_search_keeps_its_factors_and_serves_an_effect(command, tmp_path):
    data, _ = cases.mixed_study(0)
    data.to_csv(table := tmp_path / "t.csv", index=False)
    (saved := tmp_path / "found.json").write_text(
        command("discover", table, "--latents", "--json").out
    )
    found = lt.Discovery.load(saved)
    assert found.latents == lt.discover(data, latents=True).latents
    assert "3 factors and 5 columns" in str(found)
    answer = lt.effect(data, "L1", "quit", graph=found)
    assert [factor.name for factor in answer.factors] == ["L1", "L2", "L3"]
    pytest.importorskip("pygraphviz")
    for result in (found, answer):
        assert "a_1, a_2" in lt.report(result).html


@pytest.mark.parametrize(
    "options",
    [
        {"method": "pc"},
        {"targets": "quit"},
        {"context": "site"},
        {"resamples": 2},
        {"test": "rank"},
    ],
)
def test_other_options_of_a_search_go_with_factors(options):
    data, truth = cases.mixed_study(0, 3000)
    data["site"] = np.random.default_rng(1).integers(3, size=3000)
    found = lt.discover(data, latents=cases.items_by_factor(data), **options)
    true = links(truth.subgraph({*found.graph.nodes} - {"site"}))
    assert len(links(found.graph) ^ true) <= 1
    assert "B" in found.graph.neighbours("quit")


def test_what_needs_more_than_covariances_is_refused():
    data, _ = cases.mixed_study(0, 300)
    for options in ({"test": "kci"}, {"method": "lingam"}):
        with pytest.raises(lt.InputError, match="Only the covariances"):
            lt.discover(data, latents=True, **options)
    with pytest.raises(lt.InputError, match="rows of a table"):
        lt.discover(lt.Covariance(data.corr(), 300), latents=True)


def test_a_total_score_is_no_variable_beside_its_factor():
    data, _ = cases.mixed_study(0)
    data["total"] = data.filter(like="b_").mean(axis=1).round(1)
    found = lt.discover(data, latents=True)
    assert "made of the items b_1" in found.left_out["total"]
    assert len(found.graph.nodes) == 8
    with pytest.raises(lt.InputError, match="'total' is no variable"):
        lt.effect(data, "pay", "quit", before=["L1", "total"], latents=True)


def test_without_a_factor_the_search_is_the_plain_one():
    data = lt.simulate("a --> c <-- b; c --> d", 1000, weights=0.8).data
    found = lt.discover(data, latents=True)
    assert (found.graph, found.latents) == (lt.discover(data).graph, {})
    assert "No factor was found." in found.notes


def test_the_default_search_notices_items_and_nothing_else():
    found = lt.discover(cases.coarsened(cases.scales(0, 1500, 2, 5), 0))
    assert [len(block) for block in found.item_blocks] == [5, 5]
    assert "latents=True" in str(found)
    worlds = (cases.NOTHING_HIDDEN[name] for name in ("dense DAGs", "chains of five-point answers"))
    results = (lt.discover(world(seed)) for world in worlds for seed in range(8))
    assert at_most(0.05, (found.item_blocks for found in results))


def test_the_big_five_are_noticed_and_then_searched_with_age_and_sex(reference):
    data = pd.read_csv(reference / "tables/big-five/bfi.csv").drop(columns="rownames")
    scales = [tuple(f"{letter}{i}" for i in (1, 2, 3, 4, 5)) for letter in "ACENO"]
    assert list(lt.discover(data.filter(regex="^[AC]")).item_blocks) == scales[:2]
    found = lt.discover(data, latents=True)
    assert (sorted(found.latents.values()), found.complete) == (scales, True)
    assert len(found.graph.nodes) == 8
