"""Questions on which a default once gave a confident, wrong answer."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import latentia as lt
from benchmarks import effect_questions
from benchmarks.effect_studies import SMALL_ARMS
from latentia.display.result_scenes import scene_of
from tests.rates import at_least

FORK = "X <-- Z --> Y; X --> Y"


def trial(events, sizes):
    arms = [np.arange(size) < count for count, size in zip(events, sizes, strict=True)]
    return {"X": np.repeat([1, 0], sizes), "Y": np.concatenate(arms)}


@pytest.mark.parametrize(
    ("events", "sizes", "newcombe"),
    [
        ((0, 29), (40, 960), (-0.043, 0.058)),
        ((10, 0), (10, 10), (0.608, 1)),
        ((56, 48), (70, 80), (0.052, 0.334)),
    ],
)
def test_two_proportions_get_newcombes_interval(events, sizes, newcombe):
    answer = lt.effect(trial(events, sizes), "X", "Y", before=[])
    assert answer.interval == pytest.approx(newcombe, abs=0.002)


@pytest.mark.parametrize("name", SMALL_ARMS)
def test_a_small_arm_with_a_rare_outcome_is_covered(name):
    covered = [low <= 0 <= high for low, high in SMALL_ARMS[name].intervals(range(40), 1000)]
    assert len(covered) > 35 and at_least(0.93, covered)


def arms(names, rows=900):
    rng = np.random.default_rng(0)
    z = rng.normal(size=rows)
    treated = rng.random(rows) < expit(z)
    y = treated * (1 + z) + z + rng.normal(size=rows)
    return pd.DataFrame({"Z": z, "X": np.where(treated, *names), "Y": y})


@pytest.mark.parametrize(
    "names",
    [
        ("drug", "no treatment"),
        ("drug", "sham"),
        ("ad", "holdout"),
        ("a", "Wait-list"),
        ("insured", "uninsured"),
    ],
)
def test_the_control_is_known_by_its_name(names):
    answer = lt.effect(arms(names), "X", "Y", "Z", estimand="att")
    assert answer.contrasts[0].label == f"X = {names[0]} against {names[1]}"
    flagged = arms(names).assign(Y=lambda data: data.Y > 0)
    assert f"{names[0]}" in lt.causal_bounds(flagged, "X", "Y", estimand="risk").question


def test_an_unclear_control_is_asked_for_where_it_matters():
    data = arms(("aspirin", "heparin"))
    assert lt.effect(data, "X", "Y", "Z").contrasts[0].label == "X = heparin against aspirin"
    with pytest.raises(lt.InputError, match="Pass `control`"):
        lt.effect(data, "X", "Y", "Z", estimand="att")
    assert lt.effect(data, "X", "Y", "Z", estimand="att", control="heparin").estimate > 1


@pytest.mark.parametrize("word", ["NA", "N/A", "null", "None", "?", "Unknown"])
def test_a_word_for_missing_is_no_arm(word):
    data = arms(("Treated", "Untreated"))
    answer = lt.effect(data.assign(X=data.X.mask(data.index < 90, word)), "X", "Y", "Z")
    assert answer.contrasts == lt.effect(data[90:], "X", "Y", "Z").contrasts


def test_an_earlier_column_that_fixes_the_outcome_is_still_adjusted_for():
    data = lt.simulate("Z --> X", 500).data.eval("Y = 2 * X + 3 * Z")
    assert lt.effect(data, "X", "Y", "Z").estimate == pytest.approx(2)


def test_redundant_covariates_change_nothing():
    data = lt.simulate(f"{FORK}; W --> Y", 500).data
    more = data.eval("total = Z + W").eval("copy = Z").assign(flat=1)
    answer = lt.effect(more, "X", "Y", ["Z", "W", "total", "copy", "flat"])
    assert answer.interval == pytest.approx(lt.effect(data, "X", "Y", ["Z", "W"]).interval)
    assert set(answer.left_out) == {"total", "copy", "flat"}


def test_the_order_of_the_columns_changes_no_estimate():
    for seed in (7923, *range(8)):
        for question in effect_questions.linear(seed, rows=1500):
            tables = question.data, question.data.iloc[:, ::-1]
            first, second = (lt.effect(t, question.x, question.y) for t in tables)
            assert (first.verdict, first.estimate) == (
                second.verdict,
                pytest.approx(second.estimate),
            )
            values = [[each.estimate for each in answer.possible] for answer in (first, second)]
            assert values[0] == pytest.approx(values[1])


def test_a_contradiction_that_matters_ends_the_support():
    data = lt.simulate(f"{FORK}; A --> B", 3000, weights=0.8).data
    wrong = lt.effect(data, "X", "Y", graph="Z --> X --> Y; A --> B")
    assert (wrong.verdict, wrong.estimate) == ("ambiguous", None)
    assert any(each.interval[0] < 0.8 < each.interval[1] for each in wrong.possible)
    assert "missing" in {line.standing for line in scene_of(wrong).lines}
    harmless = lt.effect(data, "X", "Y", graph=f"{FORK}; A; B")
    assert harmless.verdict == "supported" and harmless.contradictions
    assert lt.effect(data, "X", "Y", graph="X <-- Z --> Y").verdict == "ambiguous"


def test_a_tetrad_file_that_may_be_a_mag_is_asked_about(tmp_path, command):
    (path := tmp_path / "g.txt").write_text("Graph Nodes:\nX;Y\n\nGraph Edges:\n1. X --> Y\n")
    data = lt.simulate("X --> Y", 200).data
    with pytest.raises(lt.InputError, match="DAG or a MAG"):
        lt.effect(data, "X", "Y", graph=lt.read_graph(path))
    for kind, verdict in (("dag", "supported"), ("mag", "ambiguous")):
        lt.write_graph(lt.read_graph(path, kind=kind), tmp_path / "own.txt")
        assert (
            lt.effect(data, "X", "Y", graph=lt.read_graph(tmp_path / "own.txt")).verdict == verdict
        )
    data.to_csv(tmp_path / "t.csv", index=False)
    question = "effect", tmp_path / "t.csv", "--treatment", "X", "--outcome", "Y", "--graph"
    assert command(*question, path).status == 2
    assert "supported" in command(*question, path, "--kind", "dag").out
    assert "supported" in command(*question, "X --> Y").out
    assert "supported" in command(*question, "dag { X -> Y }").out


def test_a_star_stands_for_all_other_columns():
    data = lt.simulate(FORK, 1000).data
    starred, spelled = (lt.Knowledge([["Z"], rest]) for rest in ("*", ["X", "Y"]))
    assert lt.discover(data, knowledge=starred).graph == lt.discover(data, knowledge=spelled).graph
    assert lt.effect(data, "X", "Y", knowledge=lt.Knowledge(["*", "X", "Y"])).adjustment == ("Z",)
    for ask in (lt.discover, lambda *both, **known: lt.effect(*both, "X", "Y", **known)):
        with pytest.raises(lt.InputError, match="One tier says nothing"):
            ask(data, knowledge=lt.Knowledge(tiers=[["Z", "X"]]))


def test_a_picture_keeps_the_doubts_of_the_search():
    data = lt.simulate("A --> X --> Y; B", 1000).data
    known = lt.Knowledge(required=[("A", "X"), ("B", "Y")])
    for result in (
        lt.discover(data, knowledge=known, resamples=4),
        lt.effect(data, "X", "Y", knowledge=known),
    ):
        lines = {(line.a, line.b): (line.label, line.standing) for line in scene_of(result).lines}
        assert (lines["A", "X"], lines["B", "Y"]) == (("required", "firm"), ("required", "doubted"))


CAPPED = """
import resource, numpy as np, pytest
resource.setrlimit(resource.RLIMIT_AS, (3 * 2**30,) * 2)
import latentia as lt
rng = np.random.default_rng(0)
z = rng.normal(size=(18, 500_000))
x = z[0] + rng.normal(size=500_000) > 0
long = {f"z{i}": column for i, column in enumerate(z)}
answer = lt.effect(long | {"x": x, "y": x + z[0] + rng.normal(size=500_000)}, "x", "y", [*long])
assert abs(answer.estimate - 1) < 0.02
site = rng.integers(0, 1000, 100_000)
level = rng.normal(size=1000)[site]
x = level + rng.normal(size=100_000)
many = {"site": [f"s{i}" for i in site], "x": x, "y": x + level + rng.normal(size=100_000)}
assert abs(lt.effect(many, "x", "y", "site").estimate - 1) < 0.02
with pytest.raises(lt.LimitError):
    lt.simulate(10, 50_000_000)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_long_tables_and_many_levels_fit_in_three_gigabytes():
    subprocess.run([sys.executable, "-c", CAPPED], check=True)
