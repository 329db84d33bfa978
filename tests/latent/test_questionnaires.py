import numpy as np
import pandas as pd
import pytest

import latentia as lt
from tests.latent import cases

SCALES = {f"scale {h}": [f"{h}{i}" for i in (1, 2, 3, 4, 5)] for h in "abcd"}


def groups(found):
    return sorted(map(sorted, found.latents.values()))


@pytest.fixture
def abilities(reference):
    path = reference / "tables/holzinger-swineford/HolzingerSwineford1939.csv"
    return pd.read_csv(path).filter(regex=r"^x\d$")


def test_holzinger_swineford_gives_its_three_factors_with_the_published_fit(abilities):
    found = lt.find_latents(abilities)
    assert groups(found) == [["x1", "x2", "x3"], ["x4", "x5", "x6"], ["x7", "x8", "x9"]]
    assert (found.clustering, found.order, found.effects) == ("factors", (), ())
    assert [list(columns) for columns in found.cross_loadings.values()] == [["x9"]]
    textbook = lt.find_latents(abilities, clusters=groups(found))
    assert (round(textbook.fit.chi_square, 2), textbook.fit.df) == (85.31, 24)
    assert round(textbook.fit.cfi, 3) == 0.931
    assert "x9" in textbook.impure


def test_holzinger_swineford_gives_a_general_factor_that_fits_as_well_as_the_textbooks(abilities):
    found = lt.find_latents(abilities, "hierarchy")
    assert sorted(map(len, found.latents.values())) == [0, 3, 3, 3]
    assert len(found.general) == 3
    assert found.fit.chi_square < 85.31


def test_the_pupils_age_and_school_leave_the_three_abilities_whole(reference):
    path = reference / "tables/holzinger-swineford/HolzingerSwineford1939.csv"
    found = lt.find_latents(path, exclude="id")
    assert groups(found) == [["x1", "x2", "x3"], ["x4", "x5", "x6"], ["x7", "x8", "x9"]]


@pytest.mark.parametrize("extras", [[], ["gender", "education", "age"]])
def test_the_big_five_are_found_with_no_order(reference, extras):
    data = pd.read_csv(reference / "tables/big-five/bfi.csv")
    found = lt.find_latents(data, columns=[*data.filter(regex=r"^[ACENO]\d$"), *extras])
    letters = [[item[0] for item in members] for members in found.latents.values()]
    assert sorted(max(row, key=row.count) for row in letters) == list("ACENO")
    assert sum(max(map(row.count, row)) for row in letters) == 25
    assert not found.order


@pytest.mark.parametrize("rows", [500, 5000])
def test_impure_ordinal_items_with_gaps_give_their_scales_and_no_order(rows):
    results = [lt.find_latents(cases.questionnaire(rows, seed)) for seed in range(15)]
    assert np.mean([groups(found) == list(SCALES.values()) for found in results]) >= 0.8
    assert not any(found.order for found in results)
    assert "come from factor analysis" in str(results[0])
    assert np.isfinite(results[0].scores()).all(axis=None)


def test_factor_analysis_ignores_the_order_and_keying_of_items():
    for seed in range(8):
        data = cases.questionnaire(300, seed)
        first, second = lt.find_latents(data), lt.find_latents(6 - data.iloc[::-1, ::-1])
        assert (first.graph, first.impure) == (second.graph, second.impure)


def test_given_clusters_keep_their_names():
    given = {name: items for name, items in SCALES.items() if name != "scale d"}
    found = lt.find_latents(cases.questionnaire(500, 0), clusters=given)
    assert {name: list(items) for name, items in found.latents.items()} == given
    assert (found.clustering, list(found.unclustered)) == ("given", SCALES["scale d"])


def test_given_clusters_are_ordered_around_a_marked_impure_indicator():
    pure = cases.measured("A>B", A=4, B=4)
    truth = cases.dag([*((a, b) for a, _, b in pure.edges), ("A", "b4")])
    data = (cases.draw(truth, 3000, seed, "exponential", weights=1.0) for seed in range(15))
    results = [lt.find_latents(table, clusters=cases.clusters_of(pure)) for table in data]
    assert np.mean([found.impure == {"b4": "also loads on L1"} for found in results]) >= 0.8
    assert np.mean([cases.has_order(found, pure) for found in results]) >= 0.8


@pytest.mark.parametrize("method", ["gin", "hierarchy"])
def test_given_clusters_of_noise_are_marked_weak(method):
    for seed in range(10):
        noise = pd.DataFrame(np.random.default_rng(seed).exponential(size=(300, 5)))
        found = lt.find_latents(noise, method, clusters=[[0, 1, 2], [3, 4]])
        assert set(found.weak) == {"L1", "L2"}


def test_the_number_of_factors_can_be_set():
    assert len(lt.find_latents(cases.questionnaire(1000, 0), factors=2).latents) == 2


def test_a_column_of_unordered_categories_is_left_out():
    data = cases.questionnaire(300, 0).assign(town=["Ur", "Kish", "Lagash"] * 100)
    assert "no order" in lt.find_latents(data).left_out["town"]
