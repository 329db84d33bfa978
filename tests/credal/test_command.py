import json

import pytest

from tests.credal.examples import (
    BURGLARY,
    CLASH,
    RING,
    VITAMIN_A,
    counts,
    fitted,
)

TRIAL = ("trial.csv", "--treatment", "X", "--outcome", "Y", "--counts", "n")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts = {"burglary": BURGLARY, "ring": "\n".join(RING), "clash": CLASH, "broken": "s: P(A"}
    for name, text in texts.items():
        (tmp_path / f"{name}.lcn").write_text(text)
    (tmp_path / "graph.txt").write_text("Z --> X; X --> Y; X <-> Y")
    VITAMIN_A.to_csv("trial.csv", index=False)
    fitted("X --> Y", counts("XY", [70, 30, 20, 80])).save("model.json")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (("burglary.lcn", "--query", "B", "--given", "C"), (0.30129, 0.75459)),
        (("burglary.lcn", "--query", "C", "--method", "propagation"), (0.1111, 0.304)),
        (("ring.lcn", "--query", "A & B & C & D", "--markov", "chain"), (0.2, 0.4)),
        (TRIAL, (-0.5874, 0.4126)),
        ((*TRIAL, "--instrument", "Z"), (-0.1946, 0.0054)),
        ((*TRIAL, "--graph", "graph.txt", "--event", "0"), (-0.0054, 0.1946)),
        (
            ("model.json", "--query", "Y=1", "--given", "X=1", "--strength", "2"),
            (80 / 102, 82 / 102),
        ),
        (("model.json", "--query", "Y=0", "--given", "X=1,Y=1", "--do", "X=0"), (0.625, 0.875)),
    ],
)
def test_the_command_gives_the_bounds_as_json_and_as_sentences(command, arguments, expected):
    found = json.loads(command("bounds", *arguments, "--json").out)
    assert (found["lower"], found["upper"]) == pytest.approx(expected, abs=1e-4)
    assert f"{expected[1]:.4f}]" in command("bounds", *arguments).out


def test_without_a_query_every_atom_gets_bounds(command):
    found = json.loads(command("bounds", "burglary.lcn", "--json").out)
    assert list(found["bounds"]) == ["B", "E", "A", "C"]
    assert found["markov"] == "LMC(LCN)"


@pytest.mark.parametrize(
    ("file", "part", "text"),
    [
        ("ring.lcn", "structure", "directed cycle"),
        ("ring.lcn", "independences", "A ⟂ C | B, D"),
        ("burglary.lcn", "dependencies", "B and E] --> A"),
        ("clash.lcn", "consistency", "rain, wet and dry"),
    ],
)
def test_each_part_of_a_network_can_be_shown_drawn_and_reported(
    command, tmp_path, file, part, text
):
    outcome = command("bounds", file, "--show", part, "--plot", "a.svg", "--report", "a.html")
    assert outcome.status == 0
    assert text in outcome.out
    assert "<svg" in (tmp_path / "a.svg").read_text()
    assert "<svg" in (tmp_path / "a.html").read_text()
    assert json.loads(command("bounds", file, "--show", part, "--json").out)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("broken.lcn",), "Line 1, column 7 of broken.lcn"),
        (("missing.lcn",), "Cannot read"),
        (("clash.lcn", "--query", "Wet"), "inconsistent"),
        (("burglary.lcn", "--query", "B", "--given", "C and !C"), "impossible"),
        (("burglary.lcn", "--query", "b"), "Did you mean 'B'"),
        (("burglary.lcn", "--instrument", "B"), "--instrument cannot be used"),
        (("burglary.lcn", "--show", "structure", "--query", "B"), "--query cannot be used"),
        (("trial.csv",), "--treatment and --outcome"),
        ((*TRIAL, "--markov", "global"), "--markov cannot be used"),
        ((*TRIAL, "--level", "0"), "level"),
        (("model.json", "--query", "Y=2"), "0 or 1"),
        (("model.json", "--do", "X=0"), "--query"),
    ],
)
def test_bad_input_ends_in_a_short_message(command, tmp_path, arguments, message):
    outcome = command("bounds", *arguments, "--plot", "a.svg")
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
    assert not (tmp_path / "a.svg").exists()
