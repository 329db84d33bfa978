"""Searches over a window of lags, their pictures, and simulated series."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import latentia as lt
from benchmarks.brute_force import window_edges
from benchmarks.series import between_series
from latentia.display.result_scenes import scene_of
from latentia.display.series_scenes import series_scene
from latentia.graph.lags import copies
from tests.rates import at_least

CHAIN = "x[-1] --> x; y[-1] --> y; z[-1] --> z; x[-1] --> y; y[-2] --> z"
LINKS = {("x[-1]", "x"), ("y[-1]", "y"), ("z[-1]", "z"), ("x[-1]", "y"), ("y[-2]", "z")}


def chain(rows=1000, seed=0, **options):
    return lt.simulate(CHAIN, rows, weights=0.5, seed=seed, **options).data


def links(found):
    return {(a, b) for a, _, b in found.graph.edges if found.stands_for_itself(a, b)}


@pytest.mark.parametrize("seed", range(4))
def test_the_oracle_gives_what_brute_force_does(seed):
    process = lt.simulate(3, 1, hidden=1, lags=1, degree=1.4, seed=seed).graph
    assert set(lt.discover(lt.Oracle(process), lags=1).graph.edges) == window_edges(process, 1)


@pytest.mark.parametrize("method", ["auto", "icd"])
def test_links_are_found_at_their_lags(method):
    assert at_least(
        0.85, (links(lt.discover(chain(seed=s), method, lags=2)) == LINKS for s in range(12))
    )


def test_feedback_over_time_gets_both_arrows():
    loop = "x[-1] --> x; y[-1] --> y; x[-1] --> y; y[-1] --> x"
    tables = (lt.simulate(loop, 2000, weights=0.4, seed=s).data for s in range(10))
    graphs = (lt.discover(data, lags=2).graph for data in tables)
    assert at_least(0.8, (g.edge("x[-1]", "y") == g.edge("y[-1]", "x") == "-->" for g in graphs))


def test_tails_between_series_are_right_though_some_series_are_hidden():
    right = []
    for seed in range(1000, 1015):
        truth = lt.simulate(6, 1000, hidden=2, lags=2, seed=seed)
        drawn = between_series(lt.discover(truth.data, lags=2).graph.edges, ["-->"])
        right += [(a, "-->", b) in truth.graph.edges for a, b in drawn]
    assert len(right) > 30 and at_least(0.9, right)


@pytest.mark.parametrize("seed", range(5))
def test_the_graph_is_legal_repeats_and_ignores_the_order_of_columns(seed):
    data = lt.simulate(5, 400, hidden=2, lags=2, seed=seed).data
    graph = lt.discover(data, lags=2).graph
    assert graph.is_legal()
    assert all(
        graph.edge(*pair) == glyph for a, glyph, b in graph.edges for pair in copies(a, b, 2)
    )
    assert lt.discover(data[data.columns[::-1]] * 1e3, lags=2).graph == graph


def test_unrelated_walks_with_trends_are_not_linked():
    def clean(seed):
        steps = np.random.default_rng(seed).normal(0.3, 1, (400, 3))
        found = lt.discover(pd.DataFrame(steps.cumsum(axis=0), columns=[*"abc"]), lags=1)
        return all(a[0] == b[0] for a, b in links(found))

    assert at_least(0.8, map(clean, range(20)))


def test_windows_cross_neither_series_nor_gaps_whatever_the_order_of_rows():
    data = chain(3000, groups=300).query("time != 5").sample(frac=1, random_state=0)
    found = lt.discover(data, lags=2, group="group", time="time")
    assert found.rows == 300 * (2 + 3)
    assert links(found) >= LINKS
    assert "300 gaps" in str(found)


def test_dates_are_followed_unasked_even_backwards_and_by_month():
    data = chain(600)
    dated = data.assign(month=pd.date_range("1970-01-01", periods=600, freq="MS"))[::-1]
    found = lt.discover(dated, lags=2)
    assert (found.rows, links(found)) == (598, links(lt.discover(data, lags=2)))


def test_categories_gaps_copies_and_idle_columns():
    data = chain(2000)
    data = data.assign(z=np.where(data.z > 0, "high", "low"), flat=1.0, twin=2 * data.x)
    data.loc[::37, "y"] = np.nan
    found = lt.discover(data.rename(columns={"twin": "zz"}), lags=2)
    assert {("y[-2]", "z"), ("y[-1]", "y")} <= links(found)
    assert "flat" in found.left_out and len({"x", "zz"} & set(found.left_out)) == 1


def test_knowledge_holds_at_every_step():
    data = lt.simulate("a --> b; c[-1] --> d", 1000, weights=0.7).data
    known = lt.Knowledge([["a"], ["b"]], required=[("d[-1]", "a")], forbidden=[("c", "d")])
    graph = lt.discover(data, lags=2, knowledge=known).graph
    assert graph.edge("a", "b")[2] == graph.edge("a[-2]", "b[-2]")[2] == ">"
    assert graph.edge("d[-1]", "a") == graph.edge("d[-2]", "a[-1]") == "-->"
    assert graph.edge("c[-1]", "d") in (None, "<->")


def test_the_window_is_chosen_from_the_data():
    late = "x[-1] --> x; x[-5] --> y"
    tables = (lt.simulate(late, 600, weights=0.5, seed=s).data for s in range(10))
    assert at_least(0.95, (lt.discover(data, lags="auto").lags == 6 for data in tables))


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda d: d.assign(t=np.arange(100) // 2), {"time": "t"}, "same time in row 1 and row 2"),
        (lambda d: d, {"lags": 200}, "too long for these series"),
        (lambda d: d.assign(**{"x[-1]": d.x.shift()}), {}, "named like a lag"),
        (lambda d: d.assign(year=2020 - np.arange(100)), {}, "back in time"),
        (lambda d: d.assign(t=1.1 ** np.arange(100)), {"time": "t"}, "uneven"),
        (lambda d: d.assign(w=np.nan), {}, "Column 'w' is blank in every row. "),
        (lambda d: d, {"lags": "many"}, "number of steps"),
        (lambda d: d, {"method": "pc"}, "auto and icd"),
        (lambda d: d, {"targets": "x"}, "combined with targets"),
        (lambda d: d, {"knowledge": lt.Knowledge(required=[("x", "y[-1]")])}, "back in time"),
    ],
)
def test_bad_input_names_its_cause(change, options, cause):
    with pytest.raises(lt.InputError, match=cause):
        lt.discover(change(chain(100)), **{"lags": 2, **options})


def test_an_old_pair_is_explained_by_its_newest_copy():
    found = lt.discover(lt.Oracle("x[-1] --> x; x[-1] --> y"), lags=1)
    assert found.separator("x[-1]", "y[-1]").given == ("x[-2]",)


def test_pictures_run_left_to_right_and_sum_up_by_series():
    found = lt.discover(lt.Oracle(CHAIN), lags=2)
    assert [scene_of(found).grid[node] for node in ("x[-2]", "x[-1]", "x")] == [
        (0, 0),
        (1, 0),
        (2, 0),
    ]
    summary = series_scene(found, "summary")
    assert {(e.a, e.b, e.label) for e in summary.lines} == {
        ("x", "y", "lag 1"),
        ("y", "z", "lag 2"),
    }
    assert summary.nodes["x"].detail == "own lag 1"


def test_simulated_series_follow_their_weights():
    truth = lt.simulate(CHAIN, 20_000, weights=0.5)
    past = truth.data.shift()[["x", "y"]][1:]
    assert np.linalg.lstsq(past, truth.data.y[1:], rcond=None)[0] == pytest.approx(0.5, abs=0.03)
    assert [truth.effect(f"x[-{k}]", "y") for k in (1, 2, 3)] == [0.5, 0.5, 0.375]
    with pytest.raises(lt.InputError, match="explode"):
        lt.simulate("x[-1] --> x", weights=1.5)


def test_the_commands(command, tmp_path):
    table, saved, picture = tmp_path / "t.csv", tmp_path / "s.json", tmp_path / "p.svg"
    assert command("simulate", "--nodes", 3, "--lags", 2, "--groups", 4, "-o", table).status == 0
    roles = "--group", "group", "--time", "time"
    files = "--save", saved, "--plot", picture, "--report", tmp_path / "r.html"
    done = command("discover", table, "--lags", 2, *roles, "--json", *files, "--show", "summary")
    assert json.loads(done.out)["lags"] == 2
    assert "3 series" in str(lt.Discovery.load(saved))
    assert "own lag" in picture.read_text()


def test_a_link_at_the_oldest_lag_gets_its_tail_from_the_step_before_the_window():
    graphs = (lt.discover(chain(2000, seed), lags=2).graph for seed in range(12))
    assert at_least(0.85, (graph.edge("y[-2]", "z") == "-->" for graph in graphs))


def test_a_cause_without_a_past_of_its_own_keeps_its_circle():
    tables = (lt.simulate("x[-2] --> y; y[-1] --> y", 2000, weights=0.5, seed=s) for s in range(12))
    graphs = (lt.discover(truth.data, lags=2).graph for truth in tables)
    assert at_least(0.9, (graph.edge("x[-2]", "y") == "o->" for graph in graphs))


def test_a_smooth_series_is_searched_though_its_past_nearly_fixes_it():
    def linked(seed):
        noise = np.random.default_rng(seed).normal(size=(2, 3000))
        x = lfilter([1], [1, -1.96, 0.965], noise[0])
        found = lt.discover(pd.DataFrame({"x": x, "y": np.roll(x, 1) + noise[1]})[1:], lags=2)
        return not found.left_out and ("x[-1]", "y") in links(found)

    assert at_least(0.9, map(linked, range(10)))
