import io
import json

import pandas as pd
import pytest
from pytest import approx

import latentia as lt
from tests.models.truth import BASE


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "base.graph").write_text(BASE)
    data = lt.simulate(BASE, 500, kind="categorical", levels=2).data
    data[(data.A != "b") | (data.B != "b")].to_csv("base.csv", index=False)
    return tmp_path


def test_simulate_fit_and_query_follow_each_other(command, folder):
    made = command(
        *["simulate", "--nodes", "5", "--rows", "40000", "--kind", "categorical", "-o", "rows.csv"],
        *["--save-graph", "true.graph", "--save-model", "true.bif"],
    )
    assert made.status == 0 and "40,000 rows of 5 columns" in made.out
    assert "P(X1" in command("fit", "rows.csv", "--graph", "true.graph", "-o", "m.json").out
    ours, true = (
        json.loads(command("query", path, "X1", "--given", "X2=a", "--do", "X3=b", "--json").out)
        for path in ("m.json", "true.bif")
    )
    assert ours["probabilities"] == approx(true["probabilities"], abs=0.04)
    drawn = command("simulate", "--model", "m.json", "--rows", 7, "--do", "X3=b").out
    assert pd.read_csv(io.StringIO(drawn)).X3.tolist() == ["b"] * 7


def test_an_unseen_case_is_an_answer_without_a_number(command, folder):
    command("fit", "base.csv", "--graph", "base.graph", "-o", "m.json")
    answer = command("query", "m.json", "C", "--given", "A=b,B=b", "--json")
    assert answer.status == 0 and json.loads(answer.out)["determined"] is False
    command("fit", "base.csv", "--graph", "base.graph", "-o", "m.json", "--prior", "0.5")
    assert "prior alone" in command("query", "m.json", "C", "--given", "A=b,B=b").out


def test_hidden_nodes_from_the_command_line(command, folder):
    (folder / "h.graph").write_text("D --> E; (H) --> D; H --> E")
    fitted = command("fit", "base.csv", "--graph", "h.graph", "--states", "H=2", "-o", "m.json")
    assert "3 of the 7 parameters" in fitted.out
    assert "do not determine" in command("query", "m.json", "E", "--do", "D=a").out


def test_equations_policies_counterfactuals_and_explanations(command, folder):
    (folder / "m.scm").write_text("X = normal()\nY = 2 * X + normal()\nG = choice('<5', '>=5')")
    asked = command(
        "query", "m.scm", "Y", "--given", "X=1,Y=3,G=>=5", "--do", "X=2", "--counterfactual"
    )
    assert "mean 5.000" in asked.out
    assert "mean 8.000" in command("query", "m.scm", "Y", "--policy", "X = normal(4, 1)").out
    assert "Y = 2" in command("query", "m.scm", "--given", "X=1,G=<5", "--most-probable").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("query m.scm A --given C=0,D=1", "impossible"),
        ("query m.scm A --given C=2", "states are 0 and 1"),
        ("query m.scm A --given c=0", "Did you mean 'C'"),
        ("query m.scm A --given C=0,C=1", "twice"),
        ("query m.scm A --given C", "NAME=VALUE"),
        ("query nothing.json A", "Cannot read"),
        ("query base.csv A", "not an equation"),
        ("fit base.csv --graph base.graph -o out.bif", "BIF cannot"),
        ("fit base.csv --graph open.graph -o out.json", "--member"),
        ("simulate --nodes 3 --graph base.graph -o out.csv", "only one"),
        ("simulate --save-graph out.graph --save-model out.bif -o out.csv", "BIF cannot"),
    ],
)
def test_bad_input_exits_with_a_message_and_no_file(command, folder, arguments, message):
    (folder / "m.scm").write_text("A = bernoulli(); C = xor(A, bernoulli(0.2)); D = C")
    (folder / "open.graph").write_text("A --- C")
    outcome = command(*arguments.split())
    assert outcome.status == 2 and message in outcome.err and not outcome.out
    assert not list(folder.glob("out.*"))
