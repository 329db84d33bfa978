"""Hard inputs that have a right answer, as a user of the command meets them.

Tables that must be refused are in tests/data/test_commands.py.
"""

import json

import numpy as np
import pandas as pd
import pytest

import latentia as lt
from tests.discovery.base import CPDAG, PAG, TRUE, base
from tests.display.examples import AWKWARD, CAUSES, FORMULA, KANJI, table


@pytest.fixture
def run(command, tmp_path, monkeypatch):
    """Saves a frame and any other files, and gives the command's JSON, or else its message."""
    monkeypatch.chdir(tmp_path)

    def ask(name, data, *options, **files):
        data.to_csv("t.csv", index=False)
        for option, text in files.items():
            (tmp_path / option).write_text(text if isinstance(text, str) else json.dumps(text))
        named = (word for option in files for word in (f"--{option}", option))
        outcome = command(name, "t.csv", "--json", *options, *named)
        assert outcome.status in (0, 2)
        return outcome.err if outcome.status else json.loads(outcome.out)

    return ask


def edges(found):
    return lt.Graph.from_dict(found["graph"]).edges


def blanked(data, share, columns):
    gaps = np.random.default_rng(0).random(data.shape) < share
    return data.mask(gaps & data.columns.isin(columns))


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data + 1e9,
        lambda data: data * 1e-9,
        lambda data: data * [1e-6, 1, 1e3, 1e8, 0.1],
        lambda data: data.sample(frac=1, random_state=0).iloc[:, ::-1],
        lambda data: blanked(data, 0.1, ["C"]),
    ],
)
def test_offsets_scales_arrangement_and_gaps_give_the_base_graph(run, change):
    assert edges(run("discover", change(base()))) == PAG.edges


def test_a_category_is_not_a_number_and_its_gaps_are_no_level(run):
    rng = np.random.default_rng(0)
    group = rng.choice(["NA", "None", "null"], 2000)
    x, y = 2.0 * (group == "None") + rng.normal(size=(2, 2000))
    found = run("discover", blanked(pd.DataFrame({"G": group, "X": x, "Y": y}), 0.15, ["G"]))
    assert edges(found) == (("G", "o-o", "X"), ("G", "o-o", "Y"))
    assert found["types"]["G"] == "categorical"


def test_more_columns_than_rows_state_the_depth_limit(run):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(10, 30))).add_prefix("v")
    assert any("at most 6 columns" in note for note in run("discover", noise)["notes"])


def test_dense_dependence_is_cut_short_and_marked(run):
    draws = np.random.default_rng(0).normal(size=(5000, 25))
    copies = pd.DataFrame(draws[:, :1] + draws[:, 1:]).add_prefix("v")
    found = run("discover", copies, "--method", "pc", "--max-tests", 50_000)
    assert (found["complete"], found["stopped"]) == (False, "max_tests")


def test_awkward_names_stay_intact_from_search_to_model(run, command, tmp_path):
    found = run("discover", table(), "--method", "pc", "--alpha", "1e-4", "--save", "found")
    assert edges(found) == CAUSES.edges
    assert run("check", table(), "--graph", "found")["violations"] == []
    answer = run("effect", table(), "--treatment", FORMULA, "--outcome", KANJI, "--graph", "found")
    assert (answer["treatment"], answer["outcome"]) == (FORMULA, KANJI)
    assert set(run("fit", table(), "--graph", "found", "-o", "m.json")["kernels"]) == set(AWKWARD)
    command("simulate", "--model", "m.json", "-o", "drawn.csv")
    assert f"'{FORMULA}" in (tmp_path / "drawn.csv").read_text("utf-8")
    assert set(lt.read_table("drawn.csv").names) == set(AWKWARD)


@pytest.mark.parametrize("method", ["pc", "fci"])
def test_a_required_edge_is_kept_and_the_disagreement_recorded(run, method):
    found = run("discover", base(), "--method", method, knowledge={"required": [["A", "E"]]})
    assert ("A", "-->", "E") in edges(found)
    assert "A --> E is required" in found["overruled"][0]


def test_a_true_prohibition_changes_nothing(run):
    known = {"forbidden": [["C", "E"], ["E", "C"]]}
    assert edges(run("discover", base(), "--method", "pc", knowledge=known)) == CPDAG.edges


def test_tiers_give_an_arrowhead_and_no_tail(run):
    found = run("discover", base()[["C", "D"]], knowledge={"tiers": [["C"], ["D"]]})
    assert edges(found) == (("C", "o->", "D"),)


@pytest.mark.parametrize(
    ("known", "options", "message"),
    [
        ({"required": [["C", "D"]], "forbidden": [["C", "D"]]}, [], "C --> D"),
        ({"required": [["C", "D"], ["D", "E"], ["E", "C"]]}, [], "cycle"),
        ({"forbidden": [["c", "D"]]}, [], "Did you mean 'C'"),
        ({"tiers": [["C"], ["D"]]}, ["--selection-bias"], "selection bias"),
    ],
)
def test_knowledge_that_cannot_be_obeyed_is_refused(run, known, options, message):
    assert message in run("discover", base(), *options, knowledge=known)


def test_mediators_are_not_adjusted_for(run):
    graph = "X --> M --> Y; X --> Y"
    data = lt.simulate(graph, 5000, weights=0.8).data
    answer = run("effect", data, "--treatment", "X", "--outcome", "Y", graph=graph)
    assert (answer["adjustment"], answer["estimate"]) == ([], pytest.approx(1.44, abs=0.06))


def test_a_hidden_common_cause_gives_no_number(run):
    answer = run("effect", base(), "--treatment", "C", "--outcome", "D", graph="C --> D; C <-> D")
    assert (answer["verdict"], answer["estimate"]) == ("confounded", None)


def test_a_huge_table_of_probabilities_is_refused(run):
    cells = np.random.default_rng(0).integers(0, 10, (500, 10))
    data = pd.DataFrame(cells, columns=[*"ABCDEFGHIY"]).map("s{}".format)
    message = run("fit", data, graph="; ".join(f"{parent} --> Y" for parent in "ABCDEFGHI"))
    assert "'Y'" in message and "10,000,000,000" in message


def test_awkward_states_survive_saving(run, command):
    data = lt.simulate(TRUE, 500, kind="categorical", levels=3).data
    data["A"] = data.A.map({"a": "very low", "b": "a,b", "c": ">5"})
    fitted = run("fit", data, "-o", "m.json", graph="A --> C; E")["kernels"]["A"]
    loaded = json.loads(command("query", "m.json", "A", "--json").out)["probabilities"]
    assert loaded == pytest.approx(
        dict(zip(fitted["states"], fitted["probabilities"], strict=True))
    )
    assert set(loaded) == {"very low", "a,b", ">5"}


@pytest.mark.parametrize(
    "arguments",
    [
        "discover t.csv --save ./t.csv",
        "latents t.csv --scores t.csv",
        "fit t.csv --graph g.graph -o t.csv",
        "fit t.csv --graph g.graph -o g.graph",
        "simulate --graph g.graph -o g.graph",
        "simulate -o new.json --save-model new.json",
        "convert g.graph g.graph --to adjacency",
    ],
)
def test_no_command_writes_over_its_own_input(command, tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    files = {"t.csv": base().to_csv(index=False), "g.graph": "A --> C  # mine"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    outcome = command(*arguments.split())
    assert outcome.status == 2 and "named twice" in outcome.err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


def test_very_unlikely_evidence_gives_the_right_posterior(command, tmp_path):
    children = [f"C{i} = bernoulli(2e-9 if A and {i} == 0 else 1e-9)" for i in range(40)]
    (tmp_path / "m.scm").write_text("\n".join(["A = bernoulli(0.5)", *children]))
    given = ",".join(f"C{i}=1" for i in range(40))
    answer = json.loads(command("query", tmp_path / "m.scm", "A", "--given", given, "--json").out)
    assert answer["probabilities"]["1"] == pytest.approx(2 / 3, abs=1e-6)
