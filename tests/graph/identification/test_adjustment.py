import json
from itertools import permutations

import numpy as np
import pytest

import latentia as lt
from latentia.graph.identification.adjustment import Adjustment
from latentia.graph.identification.front_door import front_door
from latentia.graph.identification.ida import possible_adjustments
from latentia.graph.identification.instruments import instruments
from latentia.graph.orientation import meek
from latentia.graph.orientation.marks import Marks, Reason
from tests.graph.linear_truth import Population, dags_of, random_dag, subsets

TEXTBOOK = "I --> X; Z --> X; Z --> Y; X --> N; N --> Y; P --> Y; N --> Q"


def questions(graph):
    for x, y in permutations(graph.measured, 2):
        yield x, y, list(subsets([node for node in graph.measured if node not in (x, y)]))


def minimal(sets):
    return sorted((z for z in sets if not any(set(other) < set(z) for other in sets)), key=_size)


def _size(names):
    return len(names), names


def with_one_known_direction(dag):
    cpdag = dag.to_cpdag()
    marks = Marks.from_links(cpdag.links, sufficient=True)
    for a, _, b in [edge for edge in dag.edges if cpdag.edge(edge[0], edge[2]) == "---"][-1:]:
        marks.direct(dag.index(a), dag.index(b), Reason("knowledge"))
    meek.close(marks)
    return lt.Graph.from_links(dag.nodes, marks.links(), "mpdag")


def test_valid_sets_of_a_dag_are_those_that_recover_the_effect():
    for seed in range(25):
        dag = random_dag(seed, 5, hidden=seed % 3)
        truth = Population(dag)
        for x, y, sets in questions(dag):
            question = Adjustment(dag, x, y)
            valid = [z for z in sets if truth.recovers(x, y, z)]
            assert [z for z in sets if question.is_valid(z)] == valid
            assert lt.adjustment_sets(dag, x, y) == minimal(valid)
            assert question.efficient in valid if valid else question.efficient is None


def test_without_hidden_nodes_no_valid_set_beats_the_efficient_one():
    for seed in range(20):
        dag = random_dag(seed, 6)
        truth = Population(dag)
        for x, y, sets in questions(dag):
            if (question := Adjustment(dag, x, y)).may_cause:
                least = min(truth.variance(x, y, z) for z in sets if question.is_valid(z))
                assert truth.variance(x, y, question.efficient) == pytest.approx(least)


@pytest.mark.parametrize("class_of", [lt.Graph.to_cpdag, with_one_known_direction])
def test_a_class_of_dags_agrees_with_all_its_members(class_of):
    for seed in range(20):
        dag = random_dag(seed, 5, density=0.55)
        graph, truth = class_of(dag), Population(dag)
        members = list(dags_of(graph))
        for x, y, sets in questions(graph):
            question, each = Adjustment(graph, x, y), [Adjustment(m, x, y) for m in members]
            assert question.may_cause == any(one.may_cause for one in each)
            valid = [z for z in sets if all(one.is_valid(z) for one in each)]
            assert [z for z in sets if question.is_valid(z)] == valid
            assert lt.adjustment_sets(graph, x, y) == minimal(valid)
            effects = {
                round(truth.slope(x, y, m.parents(x)), 8) if y not in m.parents(x) else 0
                for m in members
            }
            assert effects == {
                0 if c.adjustment is None else round(truth.slope(x, y, c.adjustment), 8)
                for c in possible_adjustments(graph, x, y).found
            }


@pytest.mark.parametrize("class_of", [lt.Graph.to_mag, lt.Graph.to_pag])
def test_sets_valid_in_a_mag_or_pag_recover_the_effect_despite_hidden_causes(class_of):
    identified = 0
    for seed in range(80):
        dag = random_dag(seed, 6, hidden=2, density=0.3)
        graph, truth = class_of(dag), Population(dag)
        for x, y, sets in questions(graph):
            question = Adjustment(graph, x, y)
            if not question.may_cause:
                assert truth.effect(x, y) == pytest.approx(0)
            elif not question.obstacles:
                valid = [z for z in sets if question.is_valid(z)]
                assert all(truth.recovers(x, y, z) for z in valid)
                assert lt.adjustment_sets(graph, x, y) == minimal(valid)
                if valid:
                    identified += 1
                    assert question.efficient in valid
                    best, plain = question.efficient, question.canonical
                    assert truth.variance(x, y, best) <= truth.variance(x, y, plain) + 1e-9
    assert identified > 20


@pytest.mark.parametrize("class_of", [lambda dag: dag, lt.Graph.to_cpdag, lt.Graph.to_pag])
def test_the_efficient_set_takes_predictors_and_leaves_instruments(class_of):
    question = Adjustment(class_of(lt.Graph.parse(TEXTBOOK)), "X", "Y")
    assert set(question.efficient) == {"Z", "P"}
    assert set(question.canonical) == {"I", "Z", "P"}


@pytest.mark.parametrize(
    ("drawing", "kind", "expected"),
    [
        ("X --> Y", "dag", [()]),
        ("X --> Y", "mag", []),
        ("I --> X --> Y", "mag", [()]),
        ("X o-> Y; W o-> Y", "pag", []),
        ("I o-> X --> Y; X <-> W <-> Y", "pag", [()]),
        ("X --> Y; X <-> Y", "admg", []),
        ("A --- X --- Y", "cpdag", []),
        ("X --> Y; X --> [S]; Y --> [S]", "dag", []),
        ("X --> Y; X <-- A --> [S] <-- B --> Y", "dag", [("A",), ("B",)]),
    ],
)
def test_one_drawing_means_what_its_kind_says(drawing, kind, expected):
    assert lt.adjustment_sets(lt.Graph.parse(drawing, kind), "X", "Y") == expected


def test_a_shortcut_against_a_known_direction_is_no_causal_path():
    assert not Adjustment(lt.Graph.parse("X --- W --- Y --> X", "mpdag"), "X", "Y").may_cause


def test_possible_effects_name_the_directions_behind_them():
    found = possible_adjustments(lt.Graph.parse("A --- X --- Y", "cpdag"), "X", "Y").found
    assert {(c.adjustment, c.causes, c.effects) for c in found} == {
        ((), (), ("Y",)),
        (None, ("Y",), ("A",)),
    }


def test_minimal_sets_are_listed_without_trying_all_subsets():
    chain = " --> ".join(f"Z{i}" for i in range(150))
    graph = lt.Graph.parse(f"{chain} --> X --> Y; Z0 --> Y")
    assert len(lt.adjustment_sets(graph, "X", "Y")) == 150


def test_too_many_minimal_sets_are_refused(monkeypatch):
    monkeypatch.setattr("latentia.graph.identification.adjustment.MAX_SETS", 100)
    paths = "; ".join(f"X <-- A{i} --> B{i} --> Y" for i in range(40))
    with pytest.raises(lt.InputError, match="over 100 minimal"):
        lt.adjustment_sets(lt.Graph.parse(f"X --> Y; {paths}"), "X", "Y")


def test_selection_bias_in_a_pag_is_refused():
    with pytest.raises(lt.InputError, match="selection bias"):
        lt.adjustment_sets(lt.Graph.parse("X --- Y", "mag"), "X", "Y")


def test_sets_for_the_direct_effect_recover_the_edge_weight():
    for seed in range(15):
        dag = random_dag(seed, 5, hidden=1)
        truth = Population(dag)
        for x, y, sets in questions(dag):
            if dag.edge(x, y) == "-->":
                weight = truth.weights[dag.index(x), dag.index(y)]
                valid = [z for z in sets if np.isclose(truth.slope(x, y, z), weight, atol=1e-9)]
                assert lt.adjustment_sets(dag, x, y, direct=True) == minimal(valid)


def test_front_doors_and_instruments_recover_confounded_effects():
    doors = levers = 0
    for seed in range(150):
        dag = random_dag(seed, 6, hidden=3, density=0.35)
        truth = Population(dag)
        for x, y in permutations(dag.measured, 2):
            question = Adjustment(dag, x, y)
            if not question.may_cause or question.efficient is not None:
                continue
            if door := front_door(dag, x, y):
                doors += 1
                given, mediators = door
                steps = (
                    truth.slope(x, m, given) * truth.slope(m, y, [x, *given, *set(mediators) - {m}])
                    for m in mediators
                )
                assert sum(steps) == pytest.approx(truth.effect(x, y))
            for z, given in instruments(dag, x, y).items():
                levers += 1
                ratio = truth.partial(z, y, given) / truth.partial(z, x, given)
                assert ratio == pytest.approx(truth.effect(x, y))
    assert doors > 20 and levers > 50


def test_minimal_sets_equal_dagittys(reference):
    folder = reference / "graphs"
    for name, known in json.loads((folder / "adjustment_sets.json").read_text()).items():
        graph = lt.read_graph(folder / f"{name}.dagitty").replace(selected=())
        pair = known["exposure"][0], known["outcome"][0]
        for direct, key in ((False, "total"), (True, "direct")):
            found = lt.adjustment_sets(graph, *pair, including=known["must_adjust"], direct=direct)
            assert sorted(map(list, found)) == known[f"minimal_sets_{key}_effect"], name
