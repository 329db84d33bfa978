import json
from functools import cache

import numpy as np
import pandas as pd
import pytest

import latentia as lt
from benchmarks.arrows import judged, tally
from benchmarks.real_tables import ordered_tables
from benchmarks.worlds import dense_ten, world
from latentia.discovery.confidence.model import BAR, bar
from tests.rates import at_least

# The weights were fitted on seeds below 1,000.
SEEDS = range(2000, 2040)


@cache
def searched(name):
    return [(study := world(name, seed), lt.discover(study.data)) for seed in SEEDS]


def dense_search():
    return next(f for _, f in searched("dense") if f.leanings and f.would_settle)


@pytest.mark.parametrize("name", ["sparse", "dense"])
def test_marks_are_right_as_often_as_they_claim(name):
    every = [m for study, found in searched(name) for m in judged(found, study.graph.to_mag())]
    for what in ("edge", "arrow", "tail"):
        stated, right = np.array([m[1:] for m in every if m[0] == what]).T
        assert stated.mean() < right.mean() + 0.05
        # A dense table is weighed like a real one, so its marks are better than they claim.
        assert name == "dense" or right.mean() < stated.mean() + 0.05
    assert at_least(0.9, (right for what, sure, right in every if what == "arrow" and sure >= BAR))


def test_a_sparse_table_is_trusted_and_a_dense_one_is_not():
    sparse = (lt.simulate(20, 2000, degree=2, seed=seed).data for seed in SEEDS[:10])
    dense = (lt.simulate(12, 2000, density=0.8, weights=(0, 0.4), seed=s).data for s in SEEDS[:10])
    assert at_least(0.95, (lt.discover(table).trust > 0.8 for table in sparse))
    assert at_least(0.95, (lt.discover(table).trust < 0.5 for table in dense))


def test_the_graph_draws_exactly_the_marks_that_reach_the_bar():
    for _, found in [*searched("dense"), *searched("sparse")]:
        least = bar(found.trust)
        assert found.graph.is_legal() and all(each.confidence < least for each in found.leanings)
        for a, glyph, b in found.graph.edges:
            sure = found.confidence(a, b)
            assert found.confidence(b, a).at_a == sure.at_b
            for at, drawn in ((sure.at_a, glyph[0]), (sure.at_b, glyph[2])):
                assert (drawn != "o") == bool(at and at.confidence >= least)


def test_confidences_ignore_names_order_and_units():
    for seed in SEEDS[:5]:
        data = dense_ten(seed).data
        names = dict(zip(data, ["age", "sex", "zz", "outcome", "a", "b", "c", "d"], strict=True))
        other = lt.discover((data * 7 + 3).rename(columns=names).iloc[::-1, ::-1])
        for each in lt.discover(data).confidences:
            twin = other.confidence(names[each.a], names[each.b])
            assert twin.edge == pytest.approx(each.edge, abs=0.002)
            for ours, theirs in ((each.at_a, twin.at_a), (each.at_b, twin.at_b)):
                assert (ours and (ours.mark, pytest.approx(ours.confidence, abs=0.002))) == (
                    theirs and (theirs.mark, theirs.confidence)
                )


def test_the_suggested_tiers_settle_as_many_links_as_promised():
    kept = []
    for study, found in searched("dense"):
        if order := found.would_settle:
            told = lt.discover(study.data, knowledge=lt.Knowledge(tiers=order.tiers)).graph
            opened = [(a, b) for a, glyph, b in found.graph.edges if glyph == "o-o"]
            kept.append(sum(told.edge(a, b) != "o-o" for a, b in opened) >= order.settles)
    assert len(kept) > 10 and all(kept)


def test_confidences_are_saved_printed_and_drawn(tmp_path):
    found = dense_search()
    found.save(tmp_path / "found.json")
    loaded = lt.Discovery.load(tmp_path / "found.json")
    assert loaded == found and loaded.graph.leanings and str(loaded) == str(found)
    assert len(json.loads((tmp_path / "found.json").read_text())["leanings"]) == len(found.leanings)
    figure = f"{int(min(each.edge for each in found.confidences) * 100 + 1e-9)}%"
    lt.plot(found, tmp_path / "graph.svg")
    lt.report(found, tmp_path / "page.html")
    assert f"link {figure}" in str(found) and figure in (tmp_path / "graph.svg").read_text()
    page = (tmp_path / "page.html").read_text()
    assert f"link {figure}" in page and "lt.Knowledge(tiers=" in page


@pytest.mark.parametrize("method", ["pc", "icd", "boss"])
def test_named_methods_keep_all_their_marks(method):
    found = lt.discover(dense_ten(0).data, method)
    assert not found.graph.leanings and not found.confidences


def test_real_arrowheads_seldom_point_back_in_time(reference):
    tables = list(ordered_tables("reference"))
    links, forward, backward, definite = tally(tables, [lt.discover(t.data).graph for t in tables])
    assert links >= 144 and forward >= 20 and definite <= 1
    assert backward <= 0.1 * (forward + backward)


@pytest.mark.parametrize("table", ["Chile", "penguins"])
def test_nothing_points_into_sex(reference, table):
    path = next(path for path in (reference / "ordered").glob("*.csv") if table in path.name)
    graph = lt.discover(pd.read_csv(path)).graph
    assert graph.neighbours("sex")
    assert not any(graph.edge(other, "sex").endswith(">") for other in graph.neighbours("sex"))
