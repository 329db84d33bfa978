import json

import pytest

import latentia as lt

QUESTION = "--treatment", "X", "--outcome", "Y"


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "study.csv"
    lt.simulate("X <-- Z --> Y; X --> Y", 1000, weights=0.8).data.to_csv(path, index=False)
    return path


def test_json_is_the_librarys_answer(command, table):
    printed = json.loads(command("effect", table, *QUESTION, "--before", "Z", "--json").out)
    assert printed["interval"] == list(lt.effect(table, "X", "Y", ["Z"]).interval)


def test_a_graph_file_and_several_outcomes_give_a_table(command, table, tmp_path):
    (tmp_path / "g.dagitty").write_text("dag { Z -> X -> Y  Z -> Y }")
    run = command(
        "effect", table, "--treatment", "X", "--outcome", "Y,Z", "--graph", tmp_path / "g.dagitty"
    )
    assert [line.split()[:3] for line in run.out.splitlines()[1:3]] == [
        ["X", "Y", "supported"],
        ["X", "Z", "not_a_cause"],
    ]


def test_an_effect_that_is_not_identified_is_said_so(command, table):
    run = command("effect", table, *QUESTION)
    assert run.status == 0
    assert run.out.startswith("These data cannot tell what X does to Y.")


def test_no_overlap_is_a_short_message_and_leaves_no_file(command, tmp_path):
    data = lt.simulate("X --> Y", 500, kind="categorical", levels=2).data
    data.assign(Z=data.X).to_csv(tmp_path / "t.csv", index=False)
    report = tmp_path / "out.html"
    run = command("effect", tmp_path / "t.csv", *QUESTION, "--before", "Z", "--report", report)
    assert (run.status, run.out, report.exists()) == (2, "", False)
    assert "X" in run.err and "Z" in run.err and "Traceback" not in run.err


def test_the_demo_draws_its_graph_and_overwrites_nothing(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "latentia-demo.svg").write_text("mine")
    shown = json.loads(command("demo", "--json").out)
    low, high = shown["answer"]["interval"]
    assert low < shown["truth"] < high
    assert not low < shown["answer"]["naive"]["estimate"] < high
    assert (tmp_path / "latentia-demo.svg").read_text() == "mine"
    assert "blood_pressure" in (tmp_path / "latentia-demo-2.svg").read_text()
