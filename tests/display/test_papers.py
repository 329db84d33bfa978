"""Tables and charts for a paper."""

import csv
import io
import json
import re
from functools import cache
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import latentia as lt
from benchmarks.analysis_studies import dosed, mediated
from benchmarks.row_studies import OTHERS

NAME, LEVELS = "=1+1 & $x_1^2$", ["=cmd|'a'!A1", r"\input{a} 50% #1 ~", "[<b>*x*</b>]"]


@cache
def hostile():
    data = mediated(np.random.default_rng(0), 400, risk=True)
    data[NAME] = data.pop("g").map(dict(zip("uvw", LEVELS, strict=True)))
    return lt.effect(data, "x", "y", ["a", NAME], by=NAME, through="m", scale="ratio")


@cache
def answer_with(show):
    if show == "curve":
        return lt.effect(dosed(np.random.default_rng(0), "a wave"), "x", "y", ["a"], doses="auto")
    return OTHERS["censoring in a trial of 200"].answer(0) if show == "survival" else hostile()


@pytest.mark.parametrize("show", ["forest", "table_one", "balance"])
def test_names_stay_text_in_every_export(show):
    cells = [
        cell
        for row in csv.reader(io.StringIO(lt.export(hostile(), show=show, format="csv")))
        for cell in row
    ]
    assert f"'{NAME} = {LEVELS[0]}" in cells and not any(cell.startswith("=") for cell in cells)
    lines = [line for line in lt.export(hostile(), show=show).splitlines() if line.startswith("|")]
    bare = [re.sub(r"\\.", "", line) for line in lines]
    assert len({line.count("|") for line in bare}) == 1 and not re.search(
        r"[*$`\[]|<b|\| =", "".join(bare)
    )
    latex = lt.export(hostile(), show=show, format="latex")
    rows = [re.sub(r"\\[&%$#_]|\$-\$", "", line) for line in latex.splitlines() if " & " in line]
    assert len({row.count("&") for row in rows}) == 1 and not re.search(
        r"[%$#_^~<>]", "".join(rows)
    )
    assert r"\textbackslash{}input\{a\} 50\% \#1" in latex and "\n[" not in latex


def test_csv_keeps_every_digit_and_replaces_only_its_own_kind(tmp_path):
    path = tmp_path / "effect.csv"
    for _ in range(2):
        lt.export(hostile(), path)
    assert pd.read_csv(path).estimate.tolist() == pytest.approx(
        hostile().to_frame().estimate.tolist()
    )
    path.write_text("age,weight\n50,80\n")
    with pytest.raises(lt.InputError, match="holds data"):
        lt.export(hostile(), path)


@pytest.mark.parametrize(
    "show", ["forest", "balance", "overlap", "curve", "survival", "sensitivity"]
)
def test_each_chart_is_drawn_with_its_names_as_text(show, tmp_path):
    picture = lt.plot(answer_with(show), tmp_path / "chart.pdf", show=show)
    words = " ".join(ElementTree.fromstring(picture.svg).itertext())
    assert (NAME[:12] if show in ("forest", "balance") else "x") in words
    written = (tmp_path / "chart.pdf").read_bytes()
    assert written.startswith(b"%PDF") and b"/Type3" not in written


def test_a_chart_that_the_answer_lacks_says_how_to_get_it():
    with pytest.raises(lt.InputError, match="`doses`"):
        lt.plot(hostile(), show="curve")
    with pytest.raises(lt.InputError, match="Did you mean 'forest'"):
        lt.plot(hostile(), show="forrest")


def test_the_report_holds_it_all_and_cites_what_was_used():
    page, methods = lt.report(hostile()).html, hostile().methods
    assert all(
        words in page for words in ("In subgroups", "Through m", "E-value", "<table", "Methods")
    )
    assert "<b>*x*" not in page
    assert "risk ratio" in methods.paragraph and "Kennedy" not in str(methods)
    assert {source.split(". ")[0] for source in methods.references} >= {
        "Pearl 2001",
        "Donner and Zou 2012",
    }
    assert "Kennedy" in answer_with("curve").methods.references[1]


def test_other_results_are_frames_too():
    study = lt.simulate("a --> b --> c", 500, weights=0.8)
    found = lt.discover(study.data)
    assert found.to_frame()[["a", "edge", "b"]].to_numpy().tolist() == [
        *map(list, found.graph.edges)
    ]
    assert lt.check("a --> b; c", study.data).to_frame().rejected.any()
    assert lt.compare(found, found).to_frame().f1.tolist() == [1, 1, 1]
    assert len(lt.effect(study.data, ["a", "b"], "c", graph="a --> b --> c").to_frame()) == 2
    mean = lt.fit("a --> b --> c", study.data).query("c", do={"a": 1})
    assert mean.to_frame().estimate.tolist() == [mean.mean]
    shares = lt.fit("a --> b", study.data > 0).query("b")
    assert shares.to_frame().estimate.tolist() == list(shares.values())
    with pytest.raises(lt.InputError, match="no table"):
        study.to_frame()


def test_the_command_takes_the_options_and_writes_the_files(command, tmp_path):
    data = mediated(np.random.default_rng(0), 400, risk=True)
    data.to_csv(path := tmp_path / "study.csv", index=False)
    asked = "effect", path, "--outcome", "y", "--before", "a,b", "--adjust", "a"
    table, chart, rows = (tmp_path / name for name in ("t.tex", "c.png", "rows.csv"))
    outcome = command(
        *asked, "--treatment", "x", "--scale", "ratio", "--by", "g", "--through", "m",
        "--estimator", "ipw", "--show", "balance", "--export", table, "--plot", chart,
        "--by-row", rows, "--json",
    )  # fmt: skip
    options = {"scale": "ratio", "by": "g", "through": "m", "adjust": "a", "estimator": "ipw"}
    answer, printed = lt.effect(data, "x", "y", ["a", "b"], **options), json.loads(outcome.out)
    assert printed["subgroups"]["u"]["interval"] == pytest.approx(answer.subgroups["u"].interval)
    assert printed["mediation"]["direct"]["estimate"] == pytest.approx(answer.direct.estimate)
    assert table.read_text() == lt.export(answer, show="balance", format="latex")
    assert chart.read_bytes().startswith(b"\x89PNG")
    assert pd.read_csv(rows).weight.tolist() == pytest.approx(answer.by_row().weight.tolist())
    assert "m = 0.5:" in command(*asked, "--treatment", "m", "--doses", "0,0.5").out
    assert command(*asked, "--treatment", "x", "--export", path).status == 2
