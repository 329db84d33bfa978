"""Searches on tables: the inputs on which other tools mislead, knowledge, and the result."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import latentia as lt
from tests.discovery.base import CPDAG, METHODS, PAG, TRUE, base, truth_for
from tests.graph.definitions import adjacencies
from tests.rates import at_least

parse = lt.Graph.parse


def mostly(check, seeds=40):
    return at_least(0.95, map(check, range(seeds)))


@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_the_base_graph(method):
    assert mostly(lambda seed: lt.discover(base(seed), method).graph == truth_for(method))


@pytest.mark.parametrize("method", ["auto", "pc"])
@pytest.mark.parametrize(
    "change",
    [lambda d: d + 1e9, lambda d: d * 1e-9, lambda d: d * [1e-150, 1, 1e150, -3, 1e5]],
    ids=["offset", "tiny", "mixed scales"],
)
def test_offsets_and_scales_give_the_base_graph(change, method):
    assert lt.discover(change(base()), method).graph == truth_for(method)


@pytest.mark.parametrize("method", ["auto", "pc"])
@pytest.mark.parametrize("missing", [0.0005, 0.1, 0.5])
def test_missing_cells_follow_a_stated_rule(missing, method):
    def with_gaps(seed):
        data = base(seed)
        data.loc[data.sample(frac=missing, random_state=seed).index, "C"] = np.nan
        return lt.discover(data, method)

    assert mostly(lambda seed: with_gaps(seed).graph == truth_for(method), 20)
    assert f"C in {round(2000 * (1 - missing)):,}" in " ".join(with_gaps(0).notes)


@pytest.mark.parametrize("method", ["auto", "pc"])
def test_missing_categories_never_become_a_level(method):
    def skeleton_is_right(seed):
        data = base(seed, 3000).apply(lambda column: pd.qcut(column, 3, labels=list("abc")))
        data = lt.fit(TRUE, data).sample(3000, seed=seed)
        # The same rows lack both, so a level for "missing" would join A and E.
        data.loc[data.index[:900], ["A", "E"]] = np.nan
        return adjacencies(lt.discover(data, method).graph) == adjacencies(TRUE)

    assert mostly(skeleton_is_right, 20)


@pytest.mark.parametrize("method", ["auto", "pc"])
def test_a_category_is_never_read_as_a_number(method):
    def is_right(seed):
        rng = np.random.default_rng(seed)
        level = rng.integers(0, 3, 1000)
        x, y = 2.0 * (level == 1) + rng.normal(size=(2, 1000))
        named = np.array(["lo", "mid", "hi"])[level] if seed % 2 else level
        graph = lt.discover(pd.DataFrame({"G": named, "X": x, "Y": y}), method).graph
        return adjacencies(graph) == adjacencies(parse("X <-- G --> Y"))

    assert mostly(is_right)


@pytest.mark.parametrize("method", ["auto", "pc"])
def test_skewed_columns_give_the_base_graph(method):
    def is_right(seed):
        return lt.discover(np.exp(base(seed)), method).graph == truth_for(method)

    assert mostly(is_right, 20)


@pytest.mark.parametrize("method", ["auto", "icd", "pc"])
@pytest.mark.parametrize("rare", [False, True])
def test_noise_gives_false_edges_at_about_alpha_or_fewer(rare, method):
    edges = 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        data = rng.normal(size=(300, 8))
        if rare:
            data = data > 2.17
            data[rng.choice(300, (2, 8), replace=False), range(8)] = True
        edges += len(lt.discover(data, method).graph.edges)
    assert edges / (100 * 28) <= 0.015


@pytest.mark.parametrize("method", METHODS)
def test_more_columns_than_rows_state_the_depth_limit(method):
    found = lt.discover(np.random.default_rng(0).normal(size=(10, 30)), method)
    assert found.graph.is_legal()
    assert any("at most 6 columns" in note for note in found.notes)


@pytest.mark.parametrize("method", ["auto", "icd", "fci", "pc", "boss"])
def test_a_required_edge_that_the_data_lack_is_kept_and_recorded(method):
    found = lt.discover(base(), method, knowledge=lt.Knowledge(required=[("A", "E")]))
    assert found.graph.edge("A", "E") == "-->"
    assert found.graph.is_legal()
    assert any("A --> E is required" in sentence for sentence in found.overruled)


@pytest.mark.parametrize("method", METHODS)
def test_a_true_prohibition_makes_no_false_collider(method):
    known = lt.Knowledge(forbidden=[("C", "E"), ("E", "C")])
    assert lt.discover(base(), method, knowledge=known).graph.edges == truth_for(method).edges


def test_a_false_prohibition_is_obeyed_and_recorded():
    known = lt.Knowledge(forbidden=[("D", "E"), ("E", "D")])
    found = lt.discover(base(), "pc", knowledge=known)
    assert found.graph.edge("D", "E") is None
    assert "nothing separates them" in found.overruled[0]
    assert "the knowledge forbids it" in found.explain("D", "E")
    assert lt.discover(base(), "icd", knowledge=known).graph.edge("D", "E") == "<->"


@pytest.mark.parametrize("method", ["auto", "icd", "fci", "rfci", "fci+"])
def test_tiers_give_an_arrowhead_and_never_a_tail(method):
    found = lt.discover(base()[["C", "D"]], method, knowledge=lt.Knowledge(tiers=["C", "D"]))
    assert found.graph.edges == (("C", "o->", "D"),)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"knowledge": lt.Knowledge(forbidden=[("c", "D")])}, "'c'. Did you mean 'C'"),
        ({"knowledge": lt.Knowledge(["A", "B"]), "selection_bias": True}, "selection bias"),
        ({"method": "pc", "selection_bias": True}, "assumes no selection"),
        ({"method": "snap"}, "targets"),
        ({"targets": "e"}, "Did you mean 'E'"),
        ({"method": "icd", "clusters": True}, "works with fci"),
        ({"method": "PC"}, "Did you mean 'pc'"),
        ({"test": "chi2"}, "needs discrete columns"),
        ({"alpha": 5}, "between 0 and 1"),
        ({"workers": 0}, "at least 1"),
        ({"test": lambda x, y, given: "yes"}, "must give a p-value"),
    ],
)
def test_options_that_cannot_be_used_are_refused(options, message):
    with pytest.raises(lt.InputError, match=message):
        lt.discover(base(), **options)


def test_a_users_function_is_asked_each_question_once():
    asked = []

    def test(x, y, given):
        asked.append((frozenset((x, y)), frozenset(given)))
        return float(TRUE.separated(x, y, given))

    found = lt.discover(list("EDCBA"), test=test)
    assert (found.graph, found.method) == (PAG, "icd")
    assert found.tests_run == len(asked) == len(set(asked))


def test_an_edge_that_cannot_be_tested_stays_and_is_listed():
    def test(x, y, given):
        return None if {x, y} == {"A", "E"} else float(TRUE.separated(x, y, given))

    found = lt.discover(list("ABCDE"), "pc", test)
    assert found.graph.edge("A", "E")
    assert found.untested == (("A", "E"),)


@pytest.mark.parametrize("method", ["auto", "pc"])
def test_a_correlation_matrix_stands_in_for_its_table(method):
    data = lt.simulate(12, 500, degree=3, seed=2).data
    moments = lt.Covariance(data.corr(), rows=len(data))
    assert lt.discover(moments, method).graph == lt.discover(data, method).graph


@pytest.mark.parametrize("method", ["auto", "icd", "pc"])
def test_a_context_column_keeps_pooling_from_inventing_edges(method):
    def pooled(seed):
        data, site = base(seed), np.arange(2000) % 12
        shift = np.random.default_rng(seed).normal(size=12)[site]
        return data.assign(E=data.E + shift, F=base(seed + 99).A + shift, site=site)

    def is_right(seed):
        graph = lt.discover(pooled(seed), method, context="site").graph
        return not graph.edge("E", "F") and graph.children("site") == ("E", "F")

    assert all(lt.discover(pooled(s), exclude="site").graph.edge("E", "F") for s in range(40))
    assert mostly(is_right, 20)


def test_snap_keeps_most_true_parents_and_few_columns():
    kept = parents = 0
    for seed in range(15):
        model = lt.simulate(200, 1000, degree=3, seed=seed)
        found = lt.discover(model.data, "snap", targets=["X1", "X2", "X3"])
        true = [parent for target in found.targets for parent in model.graph.parents(target)]
        kept, parents = kept + sum(p in found.graph.nodes for p in true), parents + len(true)
        assert len(found.graph.nodes) < 100
        assert len(found.not_examined) == 200 - len(found.graph.nodes)
    assert kept / parents >= 0.85


def test_a_wide_table_gives_the_same_answer_without_all_its_correlations(monkeypatch):
    data = lt.simulate(60, 500, seed=3).data
    narrow = lt.discover(data, targets=["X1", "X2"])
    monkeypatch.setattr("latentia.evidence.sample.WIDE", 50)
    assert lt.discover(data, targets=["X1", "X2"]).graph == narrow.graph


@pytest.mark.parametrize("seed", range(3))
def test_pc_gives_the_skeleton_of_another_package(seed):
    andrey = pytest.importorskip("andrey")
    values = lt.simulate(30, 1000, degree=4, seed=seed).data.to_numpy()
    theirs = np.argwhere(np.triu(andrey.pc(values, alpha=0.01).structure.to_numpy()))
    expected = {frozenset((f"X{a + 1}", f"X{b + 1}")) for a, b in theirs}
    assert adjacencies(lt.discover(values, "pc").graph) == expected


def test_the_default_search_finds_a_collider_between_two_hidden_causes():
    truth = lt.Graph.parse("W --> X; X <-> M <-> Y; X --> Y")
    models = (lt.simulate(truth, 50_000, weights=(0.6, 1.2), seed=seed) for seed in range(60))
    assert at_least(0.75, (lt.discover(m.data).graph.edges == truth.to_pag().edges for m in models))


def test_a_result_explains_missing_edges_and_marks():
    found = lt.discover(base(), "pc")
    assert found.separator("C", "E").given == ("D",)
    assert "given D, they look independent (p = " in found.explain("C", "E")
    assert "A and B are independent only if C is not held fixed" in found.explain("A", "C")
    assert "otherwise D would be a common effect of E and C" in found.explain("D", "E")
    assert "not examined" in lt.discover(base(), "snap", targets="A").explain("A", "E")


def test_a_search_saved_in_version_1_opens_whole():
    path = Path(__file__).parent / "version_1.json"
    found = lt.Discovery.load(path)
    assert found.graph.edge("C", "D") == "-->"
    assert found.to_dict().items() >= json.loads(path.read_text("utf-8")).items()
    with pytest.raises(lt.InputError, match="no confidences"):
        found.confidence("C", "D")


def test_a_saved_result_opens_whole(tmp_path):
    known = lt.Knowledge(tiers=["A", "E"])
    found = lt.discover(base().rename(columns={"B": 'a"b -> 温度'}), knowledge=known, resamples=4)
    found.save(tmp_path / "found.json")
    loaded = lt.Discovery.load(tmp_path / "found.json")
    assert loaded == found
    assert loaded.to_dict() == found.to_dict() == json.loads(json.dumps(found.to_dict()))
    assert loaded.explain("C", "E") == found.explain("C", "E")
    assert lt.read_graph(tmp_path / "found.json") == found.graph


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format": "latentia-discovery", "version": 2}', "Upgrade Latentia"),
        ('{"format": "latentia-discovery", "version": 1}', "lacks 'graph'"),
        ('{"format": "latentia-disc', "cut short"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(tmp_path, text, message):
    (tmp_path / "found.json").write_text(text)
    with pytest.raises(lt.InputError, match=message):
        lt.Discovery.load(tmp_path / "found.json")


def test_the_recorded_call_reproduces_the_result(tmp_path):
    base().to_csv(tmp_path / "t.csv", index=False)
    found = lt.discover(tmp_path / "t.csv", "pc", knowledge=lt.Knowledge(["A", "E"]), alpha=0.02)
    assert eval(found.call).graph.edges == CPDAG.edges
    assert "alpha=0.02" in found.call
