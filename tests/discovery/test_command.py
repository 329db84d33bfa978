import json

import pytest

from tests.discovery.base import PAG, base


@pytest.fixture
def table(tmp_path):
    base().to_csv(tmp_path / "base.csv", index=False)
    return tmp_path / "base.csv"


def test_the_output_says_what_each_edge_means(command, table):
    outcome = command("discover", table, "--explain", "C,E")
    assert outcome.status == 0
    assert "A --> B: A causes B, directly or through other things.\n  C --> D" in outcome.out
    assert "C and E have no edge" in outcome.out


def test_json_holds_the_graph(command, table):
    stored = json.loads(command("discover", table, "--method", "icd", "--json").out)
    assert stored["graph"] == PAG.to_dict() | {"nodes": list("ACBDE")}


def test_a_saved_search_serves_as_a_graph(command, table, tmp_path):
    command("discover", table, "--method", "pc", "--save", tmp_path / "found.json")
    assert "do not contradict" in command("check", table, "--graph", tmp_path / "found.json").out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--targets", "e"], "Did you mean 'E'"),
        (["--types", "A"], "NAME=VALUE"),
        (["--explain", "A"], "two names"),
        (["--knowledge", "absent.txt"], "Cannot read"),
        (["--plot", "graph.bmp"], ".svg"),
        (["--save", "no/such/folder/found.json"], "Cannot write"),
    ],
)
def test_bad_input_is_a_short_message_and_leaves_no_file(command, table, options, message):
    outcome = command("discover", table, "--report", table.with_suffix(".html"), *options)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
    assert list(table.parent.iterdir()) == [table]


@pytest.mark.parametrize(
    ("path", "knowledge", "test"),
    [
        ("sachs/sachs.2005.continuous.txt", None, "rank"),
        ("sachs/sachs.2005.discrete.txt", None, "chi2"),
        ("auto-mpg/auto-mpg.data.mixed.max.3.categories.txt", "auto-mpg.knowledge.txt", "mixed"),
        ("airfoil-self-noise/airfoil-self-noise.continuous.txt", None, "rank"),
        ("cites/cites.cov.txt", "cites.knowledge.txt", "fisher_z"),
    ],
)
def test_real_tables_run_as_they_are(command, reference, path, knowledge, test):
    table = reference / "tables" / path
    options = ["--knowledge", table.with_name(knowledge)] if knowledge else []
    stored = json.loads(command("discover", table, "--json", *options).out)
    assert (stored["test"], stored["complete"]) == (test, True)
    assert len(stored["graph"]["edges"]) >= 4
