"""Graphs from experiments, simulated experiments, and the choice of the next one."""

import json
from collections import defaultdict

import numpy as np
import pytest

import latentia as lt
from benchmarks.brute_force import equivalent_graphs, shared_marks, under_experiments
from benchmarks.experiments import exact_with_hidden, exact_without_hidden, settles_both
from tests.rates import at_least, at_most

CHAIN = "a --> b --> c"


def trials(graph=CHAIN, seed=0, rows=1500, **options):
    return lt.simulate(graph, rows, weights=0.7, seed=seed, **options).data


@pytest.mark.parametrize("is_exact", [exact_with_hidden, exact_without_hidden])
def test_the_oracle_gives_what_brute_force_does(is_exact):
    assert [seed for seed in range(20) if not is_exact(seed)] == []


def test_experiments_show_a_cause_and_rule_one_out():
    assert at_least(0.95, map(settles_both, range(20)))


def test_cut_edges_leave_no_false_links():
    def is_right(seed):
        data = trials("a --> b --> c --> d", seed, 20_000, experiments=["a", "b", "c"])
        return str(lt.discover(data, experiments="experiment").graph) == "a --> b; b --> c; c --> d"

    assert at_least(0.9, map(is_right, range(8)))


def test_a_knockout_is_read_from_the_shift_and_counts_as_known():
    data = trials(experiments=["b"])
    out = data.experiment == "b"
    data.loc[out, "c"] += 0.7 * (-2 - data.b[out])
    data.loc[out, "b"] = -2.0
    found = lt.discover(data, experiments="experiment")
    assert found.graph.edge("b", "c") == "-->"
    assert found.confidence("b", "c").at_a.confidence == 1
    assert "set b" in lt.report(found).html
    assert "experiments show it" in found.explain("b", "c")


def test_a_weak_experiment_rules_nothing_out():
    def denies(seed):
        data = trials("a --> b", seed, 400)
        # Values of a that barely differ from its mean could not show its effect.
        data.loc[:39, "b"] -= 0.7 * 0.99 * data.a[:40]
        data.loc[:39, "a"] *= 0.01
        data["did"] = ["a"] * 40 + [None] * 360
        return lt.discover(data, experiments="did").graph.edge("a", "b")[0] == "<"

    assert at_most(0.01, map(denies, range(10)))


def test_unknown_targets_are_found_and_orient_their_edges():
    def is_right(seed):
        data = trials(seed=seed, rows=3000, soft={"drug": "b"})
        found = lt.discover(data, experiments="experiment", soft=["drug"])
        edges = found.graph.edge("a", "b"), found.graph.edge("b", "c")
        return found.conditions[0].acted_on == ("b",) and edges == ("o->", "-->")

    assert at_least(0.9, map(is_right, range(10)))


@pytest.mark.parametrize(
    "options", [{"noise": "uniform"}, {"kind": "nonlinear"}, {"kind": "mixed"}]
)
def test_a_node_that_is_set_ignores_its_causes(options):
    data = trials(rows=4000, experiments=["b"], **options).query("experiment == 'b'")
    a, b = (data[name].rank(method="dense") for name in "ab")
    assert abs(a.corr(b)) < 0.08


def test_categories_work():
    def is_right(seed):
        data = trials(seed=seed, rows=4000, kind="categorical", experiments=["b"])
        return lt.discover(data, experiments="experiment").graph.edge("b", "c") == "-->"

    assert at_least(0.9, map(is_right, range(5)))


def test_a_batch_that_shifts_everything_is_not_taken_for_an_effect():
    data = trials("a --> b; c --> d", rows=3000, experiments=["b"])
    data.loc[data.experiment == "b", ["a", "c", "d"]] += 1
    found = lt.discover(data, experiments="experiment")
    assert found.graph.edge("b", "a") != "-->"
    assert "No mark rests on the shifts under b" in found.overruled[0]
    assert "also seems to act on" in str(found.conditions[0])


def test_the_order_of_rows_and_columns_does_not_matter():
    data = lt.simulate(6, 900, hidden=1, experiments=["X1", "X2+X3"]).data
    shuffled = data.sample(frac=1, random_state=0)[data.columns[::-1]]
    first, second = (lt.discover(each, experiments="experiment") for each in (data, shuffled))
    assert (first.graph, first.conditions) == (second.graph, second.conditions)
    assert first.graph.is_legal()


@pytest.mark.parametrize(
    ("cells", "options", "cause"),
    [
        (["none", "q"], {}, "'q' has an unknown target"),
        (["none", "drug"], {"soft": {"drug": "q"}}, "no column 'q'"),
        (["none", "b"], {"soft": ["drug"]}, "no condition 'drug'"),
        (["a", "b"], {}, "nothing was done"),
        (["none", "-"], {}, "names no experiment"),
        (["none"] * 19 + ["b"], {}, "has 5 rows"),
        (["none", "b"], {"method": "boss"}, "cannot use experiments"),
        (["none", "b"], {"lags": 1}, "combined with experiments"),
    ],
)
def test_bad_input_names_its_cause(cells, options, cause):
    with pytest.raises(lt.InputError, match=cause):
        lt.discover(
            trials(rows=100).assign(did=np.resize(cells, 100)), experiments="did", **options
        )


@pytest.mark.parametrize("seed", range(8))
def test_the_ranking_counts_what_each_outcome_would_settle(seed):
    truth = lt.simulate(5, 1, degree=2.4, seed=seed).graph
    ranked = lt.discover(lt.Oracle(truth), "pc").next_experiments()
    for each in ranked.ranking:
        outcomes = defaultdict(list)
        for graph in equivalent_graphs(truth):
            outcomes[graph.parents(each.node)].append(graph)
        left = [sum(e[1] == "---" for e in shared_marks(alike)) for alike in outcomes.values()]
        settled = ranked.open_marks - 2 * np.array(left)
        expected = settled.min(), round(settled.mean(), 2), settled.max()
        assert (each.at_least, each.on_average, each.at_most) == expected


@pytest.mark.parametrize("seed", range(6))
def test_with_hidden_causes_the_true_outcome_lies_in_the_range(seed):
    truth = lt.simulate(4, 1, degree=1.5, hidden=1, seed=seed).graph
    ranked = lt.discover(lt.Oracle(truth)).next_experiments()
    for each in ranked.ranking:
        after = shared_marks(under_experiments(truth.to_mag(), [[each.node]]))
        settled = ranked.open_marks - sum(glyph.count("o") for _, glyph, _ in after)
        assert each.at_least <= settled <= each.at_most


def test_the_commands(command, tmp_path):
    table, saved = tmp_path / "t.csv", tmp_path / "s.json"
    plan = "--experiments", "c", "--soft", "drug=b", "--weights", 0.7, 0.7
    assert command("simulate", "--graph", CHAIN, "--rows", 3000, *plan, "-o", table).status == 0
    asked = "discover", table, "--experiments", "experiment", "--soft", "drug", "--next-experiments"
    document = json.loads(command(*asked, "--json", "--save", saved).out)
    assert [each["acted_on"] for each in document["conditions"]] == [["c"], ["b"]]
    assert document["next_experiments"]["ranking"][0]["node"] == "a"
    assert "drug (1,000 rows) acted on b" in str(lt.Discovery.load(saved))
    assert "would settle" in command(*asked).out
