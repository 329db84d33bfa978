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


@pytest.fixture
def bent(command, folder):
    for name, push, seed in ("old", 0, 0), ("new", 2, 1):
        equations = f"X = normal(); `M m` = X**2 + normal({push}, 1); Y = `M m` + normal()"
        lt.Model.parse(equations).sample(1000, seed).to_csv(f"{name}.csv", index=False)
    (folder / "g.graph").write_text('X --> "M m" --> Y')
    command("fit", "old.csv", "--graph", "g.graph", "-o", "m.json")
    return lambda *arguments: json.loads(command(*arguments, "--json").out)


def test_a_query_has_an_interval_and_takes_contrasts_shifts_ranges_and_rows(command, bent):
    assert "95% interval" in command("query", "m.json", "Y", "--do", "X=1").out
    assert bent("query", "m.json", "Y", "--no-interval")["interval"] is None
    compared = bent("query", "m.json", "Y", "--do", "X=1.5", "--versus", "X=0")
    assert compared["estimate"] == approx(2.25, abs=0.4)
    shifted = bent("query", "m.json", "Y", "--do", "M m=`M m`+1", "--contrast")
    assert shifted["estimate"] == approx(1, abs=0.1)
    ranged = bent("query", "m.json", "Y>=3", "--given", "X>=1,X<1.5", "--no-interval")
    assert list(ranged["probabilities"].values()) == approx([0.84, 0.16], abs=0.06)
    bent(
        "query",
        "m.json",
        "Y",
        "--counterfactual",
        "--rows",
        "old.csv",
        "--do",
        "X=0",
        "-o",
        "out.csv",
    )
    old, out = pd.read_csv("old.csv"), pd.read_csv("out.csv")
    assert abs(out.estimate - (old.Y - old.X**2)).median() < 0.2
    lines = bent("fit", "old.csv", "--graph", "g.graph", "--kernels", "gaussian")
    assert {kernel["kind"] for kernel in lines["kernels"].values()} == {"gaussian"}


def test_the_commands_that_explain(command, bent, folder):
    files = "--plot", "out.svg", "--report", "out.html"
    case = bent("explain", "m.json", "Y", "--given", "X=0,M m=6,Y=6", *files)
    assert next(iter(case["contributions"])) == "M m"
    assert "root cause" in (folder / "out.svg").read_text("utf-8")
    second = bent("explain", "m.json", "Y", "--rows", "new.csv", "--row", 2, "--no-interval")
    assert second["value"] == approx(pd.read_csv("new.csv").Y[1])
    assert "--row 1000" in command("explain", "m.json", "Y", "--rows", "new.csv").err
    change = bent(
        "explain-change", "old.csv", "new.csv", "Y", "--graph", "g.graph", "--no-interval"
    )
    assert change["contributions"]["M m"] == approx(2, abs=0.25)
    (arrow,) = bent("strengths", "m.json", "Y", "--no-interval")["arrows"]
    assert arrow["strength"] == approx(0.75, abs=0.07)
    assert bent("check-kernels", "m.json", "new.csv")["fits"]["M m"]["faults"][0] == "mean"
