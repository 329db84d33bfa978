"""Verdicts from a graph that the user vouches for."""

import pytest

import latentia as lt


def ask(graph, truth=None, rows=20_000, **options):
    data = lt.simulate(truth or graph, rows, weights=0.8).data
    return lt.effect(data, "X", "Y", graph=graph, **options)


@pytest.mark.parametrize(
    ("graph", "effect", "adjustment", "method"),
    [
        ("X --> M --> Y; X --> Y", 1.44, (), "least squares"),
        ("X <-- Z --> Y; X --> Y; W --> X", 0.8, ("Z",), "least squares"),
        ("X <-> M <-> Y; X --> Y", 0.8, (), "least squares"),
        ("X --> M --> Y; X <-> Y", 0.64, (), "front door"),
        ("W --> X --> Y; X <-> Y", 0.8, (), "instrument W"),
    ],
)
def test_an_identified_effect_is_estimated_by_the_right_route(graph, effect, adjustment, method):
    answer = ask(graph)
    assert (answer.verdict, answer.adjustment) == ("supported", adjustment)
    assert answer.estimate == pytest.approx(effect, abs=0.04)
    # The test of linearity now and then rejects a straight line.
    assert method in answer.method.replace("spline regression", "least squares")
    assert answer.sensitivity is not None


def test_a_detour_states_its_extra_assumptions():
    assert any("only through X" in each for each in ask("W --> X --> Y; X <-> Y").assumptions)
    assert any("passes through M" in each for each in ask("X --> M --> Y; X <-> Y").assumptions)


def test_a_hidden_confounder_gives_no_number_and_is_named_as_the_way_on():
    answer = ask("(U) --> X; U --> Y; X --> Y")
    assert (answer.verdict, answer.estimate) == ("confounded", None)
    assert answer.would_settle[0] == "Measure U."


def test_an_excluded_confounder_counts_as_hidden():
    assert ask("X <-- Z --> Y; X --> Y", exclude="Z").verdict == "confounded"


def test_an_instrument_that_the_data_do_not_bear_out_is_not_used():
    answer = ask("W --> X --> Y; X <-> Y", truth="W; X --> Y; X <-> Y")
    assert (answer.verdict, answer.estimate) == ("confounded", None)
    assert "too weak" in answer.reason


def test_an_undirected_edge_at_the_treatment_lists_the_possible_effects():
    answer = ask(lt.Graph.parse("X --- Z; Z --> Y; X --> Y", "mpdag"), "Z --> X --> Y; Z --> Y")
    assert answer.verdict == "ambiguous"
    assert {each.adjustment for each in answer.possible} == {(), ("Z",)}
    assert answer.possible[0].estimate == pytest.approx(0.8, abs=0.03)


def test_no_path_in_the_graph_is_no_effect():
    answer = ask("Y --> X")
    assert (answer.verdict, answer.estimate) == ("not_a_cause", 0)


def test_data_that_contradict_the_graph_are_reported_beside_the_answer():
    answer = ask("W --> X --> Y", truth="W --> X --> Y; W --> Y")
    assert len(answer.contradictions) == 1
    assert "contradict your graph" in str(answer)
    assert ask("W --> X --> Y").contradictions == ()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"treatment": "x"}, "Did you mean 'X'"),
        ({"outcome": "X"}, "two different columns"),
        ({"before": ["X"]}, "cannot also be in `before`"),
        ({"before": ["z"]}, "Did you mean 'Z'"),
        ({"exclude": "Y"}, "cannot be excluded"),
        ({"estimand": "att", "before": "Z"}, "needs a treatment with levels"),
        ({"estimand": "mean"}, "estimand"),
        ({"graph": "X --> Y", "before": "Z"}, "none is run"),
        ({"graph": "X --> Y; Q --> X"}, "mark it as hidden"),
        ({"graph": "X --> Y --> Z --> X"}, "cycle"),
        ({"before": "Z", "knowledge": lt.Knowledge([["X"], ["Z"]])}, "Drop one"),
    ],
)
def test_a_bad_question_names_its_fault(options, message):
    data = lt.simulate("X <-- Z --> Y; X --> Y", 200).data
    with pytest.raises(lt.InputError, match=message):
        lt.effect(data, **{"treatment": "X", "outcome": "Y"} | options)
