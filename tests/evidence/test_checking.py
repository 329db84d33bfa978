import json

import pytest

import latentia as lt

TRUE = "A --> C; B --> C; C --> D; D --> E"


def test_a_true_graph_is_rejected_no_more_often_than_alpha():
    models = (lt.simulate(8, 300, degree=2.5, hidden=seed % 3, seed=seed) for seed in range(300))
    rejected = [bool(lt.check(model.graph, model.data).violations) for model in models]
    assert sum(rejected) / len(rejected) <= 0.07


def test_a_reversed_arrow_is_named():
    named = 0
    for seed in range(20):
        data = lt.simulate(TRUE, 2000, weights=0.8, seed=seed).data
        worst = lt.check("A --> C --> B; C --> D --> E", data).violations[0]
        named += (worst.a, worst.b, worst.given) == ("A", "B", ("C",))
    assert named == 20


def test_a_complete_graph_cannot_be_tested():
    checked = lt.check("A --> C", lt.simulate(TRUE, 100).data)
    assert "implies no independence" in str(checked)


def test_a_node_that_is_no_column_is_named_with_the_way_on():
    with pytest.raises(lt.InputError, match=r"no column 'U'.*mark it hidden"):
        lt.check("A --> C; U --> C", lt.simulate(TRUE, 100).data)


def test_the_command_lists_violations(command, tmp_path):
    lt.simulate(TRUE, 2000, weights=0.8, seed=1).data.to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "g.txt").write_text("A --> C; B --> C; D")
    outcome = command("check", tmp_path / "t.csv", "--graph", tmp_path / "g.txt", "--json")
    assert {v["b"] for v in json.loads(outcome.out)["violations"]} == {"D"}
