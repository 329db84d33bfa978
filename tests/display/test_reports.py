import html
import sys
from dataclasses import replace

import numpy as np
import pytest

import latentia as lt
from latentia.display import effect_charts, report
from latentia.display.figures import Span, axis_for
from latentia.effects.record import Sensitivity
from tests.display.examples import CAUSES, KINDS, SCRIPT, result, table


def text_of(outcome):
    return html.unescape(lt.report(outcome).html)


@pytest.mark.parametrize("kind", KINDS)
def test_a_report_gives_the_call_the_version_and_the_assumptions(kind):
    text = text_of(result(kind))
    expected = [result(kind).call, lt.__version__, *getattr(result(kind), "assumptions", ())]
    assert [part for part in expected if part not in text] == []


def test_an_effect_report_leads_with_the_answer_and_has_its_charts():
    answer = result("effect")
    text = text_of(answer)
    assert text.index(answer.headline) < text.index(answer.reason) < text.index("<figure>")
    assert text.count('src="data:image/svg+xml') == 3


def test_an_effect_report_gives_the_evidence_for_each_learned_edge():
    answer = result("effect")
    section = text_of(answer).partition("The evidence for each link")[2]
    assert section.count('class="lt-head"') == len(answer.graph.edges) > 0


def test_what_weakens_a_search_comes_before_its_graph():
    found = replace(
        result("discovery"), complete=False, guarantee="Only so far.", overruled=("A clash.",)
    )
    head = text_of(found).partition("<figure>")[0]
    assert "incomplete" in head and "Only so far." in head and "A clash." in head


def test_left_out_columns_are_named_with_their_reason():
    found = lt.discover(table(), exclude=[SCRIPT], method="pc", workers=1)
    assert f"<b>{SCRIPT}</b>: {found.left_out[SCRIPT]}" in text_of(found)


def test_a_saved_search_gives_the_same_report(tmp_path):
    found = result("discovery")
    found.save(tmp_path / "found.json")
    assert lt.report(type(found).load(tmp_path / "found.json")).html == lt.report(found).html


def test_a_large_graph_is_cropped_around_the_targets():
    chain = lt.Graph([(f"v{i}", "-->", f"v{i + 1}") for i in range(999)])
    answer = replace(result("effect"), graph=chain, treatment="v500", outcome="v501")
    text = text_of(answer)
    assert "40 of 1,000 nodes" in text and ">v490<" in text and ">v1<" not in text


def test_results_with_nothing_in_them_still_make_a_page():
    noise = np.random.default_rng(1).normal(size=(200, 4))
    assert "no link" in text_of(lt.discover(noise, method="pc", workers=1))
    assert "no hidden variable" in text_of(lt.find_latents(noise))
    assert "implies no independence" in text_of(lt.check("X1 --> X2", noise))
    assert "no tree" in text_of(replace(lt.find_latents(noise), graph=None, reason="no tree"))


def test_any_other_result_is_reported_in_its_own_words():
    separation = CAUSES.explain(SCRIPT, "温度")
    assert str(separation) in text_of(separation)
    assert separation._repr_html_() is None


def test_a_report_never_replaces_a_file_of_another_type(tmp_path):
    (tmp_path / "data.csv").write_text("a,b")
    with pytest.raises(lt.InputError, match="End the name in"):
        lt.report(result("check"), tmp_path / "data.csv")
    assert (tmp_path / "data.csv").read_text() == "a,b"


def test_the_command_writes_the_picture_and_the_report(command, tmp_path):
    table().to_csv(tmp_path / "t.csv", index=False)
    files = ["--plot", tmp_path / "g.svg", "--report", tmp_path / "r.html"]
    assert command("discover", tmp_path / "t.csv", "--method", "pc", *files).status == 0
    for name in ("g.svg", "r.html"):
        content = (tmp_path / name).read_text(encoding="utf-8")
        assert "温度" in content and "&lt;script&gt;" in content and "<script" not in content


@pytest.mark.parametrize("module", ["jinja2", "pygraphviz"])
def test_without_the_extra_a_notebook_gets_text_and_a_call_the_install_command(monkeypatch, module):
    report._environment.cache_clear()
    monkeypatch.setitem(sys.modules, module, None)
    assert CAUSES._repr_html_() is None
    with pytest.raises(lt.InputError, match=r'pip install "\.\[plot\]"'):
        lt.report(CAUSES)


def test_the_sensitivity_plot_marks_where_a_real_confounder_moves_the_estimate():
    rng = np.random.default_rng(0)
    hidden, *noise = rng.normal(size=(3, 5000))
    x = 0.5 * hidden + noise[0]
    y = 0.3 * x + 0.9 * hidden + noise[1]

    def left_after(target, *columns):
        design = np.column_stack([np.ones(5000), *columns])
        return target - design @ np.linalg.lstsq(design, target)[0]

    def share(a, b, *given):
        return np.corrcoef(left_after(a, *given), left_after(b, *given))[0, 1] ** 2

    f2 = share(x, y) / (1 - share(x, y))
    value = (np.sqrt(f2**2 + 4 * f2) - f2) / 2
    sensitivity = Sensitivity(("x", "y"), value, value, None, None)
    left, _ = effect_charts.bias_margins(sensitivity, share(hidden, x), share(hidden, y, x))
    slope = np.polyfit(left_after(x, hidden), y, 1)[0]
    assert left / np.sqrt(f2) == pytest.approx(slope / np.polyfit(x, y, 1)[0])


@pytest.mark.parametrize(
    "interval", [(2.4, 4.5), (-15000, -900), (0, 0), (-1e-9, 3e-9), (1, np.inf)]
)
def test_an_axis_holds_zero_and_a_few_round_ticks(interval):
    axis = axis_for([Span("", 0, interval)])
    assert axis.low < min(0, interval[0]) and axis.high > 0
    assert (0, "0") in axis.ticks and 2 <= len(axis.ticks) <= 6
