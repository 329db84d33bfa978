import subprocess
import sys
from itertools import product

import numpy as np
import pandas as pd
import pytest

import latentia as lt
from latentia.bounds.api import effect_bounds
from latentia.data.api import as_table
from latentia.runtime.errors import LimitError
from tests.bounds.scms import Scm
from tests.credal.examples import (
    VITAMIN_A,
    counts,
    ends,
    rows_of,
)
from tests.rates import at_least

BOW = "X --> Y; X <-> Y"
INSTRUMENT = f"Z --> X; {BOW}"
FRONT_DOOR = "X --> M; M --> Y; X <-> Y"


def bound(table, **options):
    return lt.causal_bounds(table, "X", "Y", counts="n", **options)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"instrument": "Z"}, (-0.194623, 0.005394)),
        ({"graph": "Z --> X; X --> Y; (U) --> X; (U) --> Y"}, (-0.194623, 0.005394)),
        ({"instrument": "Z", "estimand": "risk"}, (0.798991, 0.999008)),
        ({"instrument": "Z", "estimand": "risk", "treated": 0}, (0.993614, 0.993614)),
        ({}, (-0.587408, 0.412592)),
    ],
)
def test_the_vitamin_a_trial_gives_the_published_bounds(options, expected):
    bounds = bound(VITAMIN_A, **options)
    assert ends(bounds) == pytest.approx(expected, abs=1e-6)
    assert bounds.sharp
    assert bounds.interval[0] < bounds.lower <= bounds.upper < bounds.interval[1]


@pytest.mark.parametrize(
    ("cells", "experiment", "expected"),
    [
        ([4, 1, 2, 3], (0.3, 0.5), {"pns": (0.2, 0.5), "pn": (1 / 3, 1), "ps": (0.25, 0.5)}),
        (
            [972, 28, 998, 2],
            (0.014, 0.016),
            {"pns": (0.002, 0.016), "pn": (1, 1), "ps": (0.0021, 0.0309)},
        ),
    ],
)
def test_the_probabilities_of_causation_match_tian_and_pearl(cells, experiment, expected):
    for estimand, truth in expected.items():
        options = {"estimand": estimand, "experiment": dict(enumerate(experiment))}
        assert ends(bound(counts("XY", cells), **options)) == pytest.approx(truth, abs=1e-4)
        monotone = bound(counts("XY", cells), monotone=True, **options)
        assert ends(monotone) == pytest.approx([truth[0]] * 2, abs=1e-4)


def test_an_experiment_given_as_rows_adds_its_own_sampling_error():
    table, trial = counts("XY", [400, 100, 200, 300]), counts("XY", [70, 30, 50, 50])
    exact = bound(table, estimand="pns", experiment={0: 0.3, 1: 0.5})
    sampled = bound(table, estimand="pns", experiment=trial)
    assert ends(sampled) == pytest.approx(ends(exact))
    assert sampled.interval[0] < exact.interval[0] - 0.1


def test_the_instrument_bounds_match_the_closed_form():
    def least(p, x, y):
        return max(
            p[z, x, y]
            + max(0, *(p[z, 1 - x, k] - p[1 - z, 1 - x, k] - p[1 - z, x, 1 - y] for k in (0, 1)))
            for z in (0, 1)
        )

    for seed in range(15):
        table = Scm(INSTRUMENT, np.random.default_rng(seed)).table()
        p = np.zeros((2, 2, 2))
        p[table["Z"], table["X"], table["Y"]] = table["n"]
        p /= p.sum(axis=(1, 2), keepdims=True)
        expected = least(p, 1, 1) + least(p, 0, 0) - 1, 1 - least(p, 1, 0) - least(p, 0, 1)
        assert ends(bound(table, instrument="Z")) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("estimand", ["ate", "att", "risk"])
def test_manskis_closed_form_equals_the_linear_programme(estimand):
    table = Scm(BOW, np.random.default_rng(0), sizes={"X": 3, "Y": 3}).table()
    options = {"estimand": estimand, "treated": 2, "control": 1, "event": 0}
    assert ends(bound(table, **options)) == pytest.approx(ends(bound(table, graph=BOW, **options)))


@pytest.mark.parametrize(
    ("graph", "estimands"),
    [
        (BOW, "ate att risk pn ps pns"),
        (INSTRUMENT, "ate att risk pn ps pns"),
        (f"C --> Z; C --> X; C --> Y; {INSTRUMENT}", "ate att pn"),
        (FRONT_DOOR, "ate att pns"),
        ("X --> M; M --> Y; X --> Y; X <-> M", "ate"),
        ("Z --> X; Z <-> X; X --> M; M --> Y; M <-> Y", "ate"),
        ("X --> M; X <-> M; M --> Y; W --> Y; W <-> Y", "ate"),
    ],
)
def test_a_random_models_true_value_lies_within_its_bounds(graph, estimands):
    for seed, estimand in product(range(3), estimands.split()):
        scm = Scm(graph, np.random.default_rng(seed))
        bounds = bound(scm.table(), graph=graph, estimand=estimand, time_limit=120)
        assert bounds.lower - 1e-4 <= scm.truth(estimand) <= bounds.upper + 1e-4
        assert bounds.sharp


@pytest.mark.parametrize("graph", [FRONT_DOOR, "C --> X; C --> Y; X --> Y", "Y --> X"])
def test_an_identified_effect_is_a_point(graph):
    scm = Scm(graph, np.random.default_rng(1))
    assert ends(bound(scm.table(), graph=graph)) == pytest.approx([scm.truth("ate")] * 2, abs=1e-6)


@pytest.mark.parametrize(("options", "runs"), [({}, 200), ({"instrument": "Z"}, 60)])
def test_the_interval_covers_the_true_bounds_as_often_as_it_says(options, runs):
    rng = np.random.default_rng(0)
    scm = Scm(INSTRUMENT, rng)
    lower, upper = ends(bound(scm.table(), **options))
    intervals = np.array(
        [bound(scm.table(300, rng), level=0.8, **options).interval for _ in range(runs)]
    )
    assert at_least(0.8, (intervals[:, 0] <= lower) & (upper <= intervals[:, 1]))
    # The margin is sampling error, so ten times the rows leave about a third of it.
    longer = [bound(scm.table(3000, rng), level=0.8, **options).interval for _ in range(10)]
    margins = (np.ptp(each, axis=1).mean() - (upper - lower) for each in (longer, intervals))
    assert 2 * next(margins) < next(margins)


def test_data_that_contradict_the_instrument_are_reported():
    with pytest.raises(lt.InputError, match=r"contradict.*Z is an instrument"):
        bound(counts("ZXY", [900, 50, 25, 25, 50, 900, 25, 25]), instrument="Z")


def test_a_violation_within_sampling_error_gives_the_nearest_bounds():
    bounds = bound(counts("ZXY", [52, 20, 14, 14, 20, 52, 14, 14]), instrument="Z")
    assert not bounds.sharp
    assert "only within sampling error" in bounds.notes[0]
    assert bounds.interval[0] <= bounds.lower <= bounds.upper <= bounds.interval[1]


def test_an_experiment_that_contradicts_the_table_is_reported():
    with pytest.raises(lt.InputError, match=r"contradict.*experiment"):
        bound(counts("XY", [400, 100, 200, 300]), estimand="pn", experiment={0: 0.3, 1: 0.1})


def test_parent_values_never_seen_widen_the_bounds():
    table = counts("CXY", [30, 10, 10, 30, 10, 10, 0, 0])
    bounds = bound(table, graph="C --> X; C --> Y; X --> Y")
    assert ends(bounds) == pytest.approx((0.8 * 0.5 - 0.2 * 0.5, 0.8 * 0.5 + 0.2 * 0.5))


def test_rows_names_and_their_order_change_nothing():
    graph = f"C --> X; C --> Y; {INSTRUMENT}"
    rng = np.random.default_rng(2)
    table = Scm(graph, rng).table(2000, rng)
    expected = bound(table, graph=graph)
    rows = rows_of(table).sample(frac=1, random_state=0).iloc[:, ::-1]
    rows = rows.replace({"X": {0: "no", 1: "yes"}}).rename(columns={"C": "zz", "X": "a->b"})
    found = lt.causal_bounds(
        rows, "a->b", "Y", graph=graph.replace("C", "zz").replace("X", '"a->b"')
    )
    assert (*ends(found), *found.interval) == pytest.approx((*ends(expected), *expected.interval))
    assert "a->b = yes (against no)" in found.question


def test_rows_with_gaps_are_left_out_and_counted():
    rows = rows_of(counts("XY", [40, 10, 20, 30])).astype(float).reset_index(drop=True)
    rows.loc[:9, "Y"] = np.nan
    bounds = lt.causal_bounds(rows, "X", "Y")
    assert ends(bounds) == pytest.approx(ends(bound(counts("XY", [30, 10, 20, 30]))))
    assert bounds.rows == 90
    assert "10 rows" in bounds.assumptions[-1]


def test_a_continuous_node_counts_as_hidden():
    rows = rows_of(counts("XY", [40, 10, 20, 30])).assign(C=np.random.default_rng(0).random(100))
    bounds = lt.causal_bounds(rows, "X", "Y", graph="C --> X; C --> Y; X --> Y")
    assert ends(bounds) == pytest.approx((-0.3, 0.7))
    assert list(bounds.left_out) == ["C"]
    assert not bounds.sharp


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"Y": np.linspace(0, 1, 8)}, {}, "'Y' is continuous"),
        ({"X": 1}, {}, "'X' has a single state"),
        ({"X": [0, 1, 2, 0] * 2}, {}, "`treated` and `control`"),
        ({"Y": [0, 1, 2, 0] * 2}, {}, "`event`"),
        ({"Y": [0, 1, 2, 0] * 2}, {"event": 1, "estimand": "pn"}, "two states"),
        ({"n": 0.125}, {}, "whole numbers"),
        ({"n": [1, 1, 1, 0] * 2}, {"estimand": "pn"}, "undefined"),
        ({}, {"treated": 2}, "0 or 1"),
        ({}, {"treated": 1, "control": 1}, "both"),
        ({}, {"instrument": "X"}, "two roles"),
        ({}, {"instrument": "z"}, "Did you mean 'Z'"),
        ({}, {"instrument": "Z", "graph": INSTRUMENT}, "either"),
        ({}, {"graph": "X o-> Y"}, "PAG"),
        ({}, {"graph": "X --> Y; Y --> [S]"}, "selected on S"),
        ({}, {"graph": "X --> Y; W --> X"}, "no column 'W'"),
        ({}, {"experiment": {1: 50}}, "not a probability"),
    ],
)
def test_bad_input_is_refused_with_its_cause(changes, options, message):
    with pytest.raises(lt.InputError, match=message):
        bound(VITAMIN_A.assign(**changes), **options)


def many_parents():
    rows = pd.DataFrame(np.random.default_rng(0).integers(2, size=(500, 8)), columns=[*"ABCDEFXY"])
    return rows, lt.Graph.parse("; ".join([BOW, *(f"{c} --> Y" for c in "ABCDEF")]))


def test_too_many_response_types_are_refused():
    rows, graph = many_parents()
    with pytest.raises(LimitError, match="response types of X and Y"):
        lt.causal_bounds(rows, "X", "Y", graph=graph)


def test_an_effects_bounds_fall_back_to_manski_or_to_nothing():
    rows, graph = many_parents()
    bounds = effect_bounds(as_table(rows), "X", "Y", graph=graph)
    assert bounds.method == "Manski bounds"
    assert "ignore the graph" in bounds.notes[0]
    assert effect_bounds(as_table(rows.assign(Y=np.arange(500) / 7)), "X", "Y") is None


def test_a_confounded_effect_comes_with_bounds():
    answer = lt.effect(rows_of(VITAMIN_A), "X", "Y", graph=lt.Graph.parse(BOW))
    assert answer.verdict == "confounded"
    assert ends(answer.bounds) == pytest.approx((-0.5874, 0.4126), abs=1e-4)


def test_manskis_bounds_load_no_solver_or_grammar():
    script = (
        "import sys, latentia as lt; lt.causal_bounds([[0, 0], [0, 1], [1, 1]], 'X1', 'X2');"
        "print(*{'lark', 'pyscipopt', 'scipy.optimize'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
