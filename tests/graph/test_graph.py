import pickle
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import latentia as lt
from latentia.graph.implications import implied_independences
from tests.graph.definitions import (
    equivalent_graphs,
    hidden_and_selected,
    independences,
    random_dag,
    separated_by_paths,
    shared_marks,
    subsets,
)

parse = lt.Graph.parse


def test_text_gives_nodes_edges_and_kind():
    graph = parse("A --> C; C <-o B; D <-> C; E", kind="pag")
    assert graph.nodes == ("A", "C", "B", "D", "E")
    assert graph.edges == (("A", "-->", "C"), ("B", "o->", "C"), ("C", "<->", "D"))
    assert (graph.kind, graph.edge("C", "B"), graph.edge("A", "E")) == ("pag", "<-o", None)


@pytest.mark.parametrize(
    ("text", "kind"),
    [("A->B", "dag"), ("A-->B; A<->B", "admg"), ("A---B", "mpdag"), ("A o-o B", "pag")],
)
def test_the_kind_is_guessed_from_the_edges(text, kind):
    assert parse(text).kind == kind


def test_names_that_end_or_begin_like_a_mark_are_read_whole():
    assert parse("cargo-->ozone; photo<-other").edges == (
        ("cargo", "-->", "ozone"),
        ("other", "-->", "photo"),
    )


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.text(max_size=6), min_size=4, max_size=4, unique=True))
def test_any_names_survive_printing_and_parsing(names):
    a, b, c, d = names
    graph = lt.Graph([(a, "o->", b), (b, "<->", c)], nodes=names, kind="pag", hidden=[d])
    assert parse(str(graph), kind="pag") == graph
    assert lt.Graph.from_dict(graph.to_dict()) == pickle.loads(pickle.dumps(graph)) == graph


@pytest.mark.parametrize(
    ("text", "kind", "message"),
    [
        ("A --> B\nB => C", None, "Line 2, column 3"),
        ("A -->", None, "lacks a node"),
        ("blood pressure --> B", None, "no edge joins 'blood' to 'pressure'"),
        ("A --> A", None, "itself"),
        ("A --> B; B --> A", None, "same pair"),
        ("A o-> B", "dag", "kind='pag'"),
        ("A --> B", "DAGG", "Did you mean 'dag'"),
    ],
)
def test_bad_text_names_the_cause(text, kind, message):
    with pytest.raises(lt.InputError, match=message):
        parse(text, kind)


def test_text_stands_for_a_graph_and_a_files_name_is_told_from_it(tmp_path):
    assert lt.adjustment_sets("X <-- Z --> Y; X --> Y", "X", "Y") == [("Z",)]
    assert lt.Oracle("(L) --> A; L --> B").names == ("A", "B")
    (tmp_path / "my.graph").write_text("X --> Y")
    with pytest.raises(lt.InputError, match="read_graph"):
        lt.adjustment_sets(str(tmp_path / "my.graph"), "X", "Y")


def test_a_graph_cannot_be_changed():
    with pytest.raises(AttributeError, match="immutable"):
        parse("A --> B").kind = "mag"


@pytest.mark.parametrize("seed", range(25))
def test_separation_matches_the_path_definition(seed):
    dag = random_dag(seed, 5, hidden=seed % 3, selected=seed % 2)
    mag, pag = dag.to_mag(), dag.to_pag()
    for a, b in combinations(dag.measured, 2):
        for held in subsets(set(dag.measured) - {a, b}):
            truth = separated_by_paths(dag, a, b, held)
            assert dag.separated(a, b, held) == truth
            assert separated_by_paths(mag, a, b, held) == truth
            assert pag.separated(a, b, held) == truth
            assert (b in dag.separated_from(a, held)) == truth
            assert bool(dag.explain(a, b, held).open) != truth


def test_an_explanation_names_the_chain_fork_or_collider():
    graph = parse("A --> M --> B; A <-- F --> B; A --> C <-- B; A --> O --> B")
    explanation = graph.explain("A", "B", given=["M", "F"])
    assert [path.text for path in explanation.open] == ["A --> O --> B"]
    blocked = {(path.blocked_at, path.role) for path in explanation.blocked}
    assert blocked == {("M", "chain"), ("F", "fork"), ("C", "collider")}


def test_a_cpdag_holds_the_directions_that_all_equivalent_dags_share():
    dags = [g for g in (random_dag(seed, 5, density=0.5) for seed in range(50)) if len(g.edges) < 8]
    for dag in dags:
        cpdag = dag.to_cpdag()
        assert cpdag == shared_marks(equivalent_graphs(dag, ("-->", "<--")), "cpdag")
        assert cpdag.is_legal()
        assert independences(cpdag.member()) == independences(dag)


def test_a_pag_holds_the_marks_that_all_equivalent_mags_share():
    dags = (random_dag(seed, 4 + seed % 2, seed % 3, seed % 4 % 3, 0.4) for seed in range(150))
    mags = [mag for dag in dags if 3 <= len((mag := dag.to_mag()).edges) <= 5][:40]
    assert len(mags) == 40
    for mag in mags:
        pag = mag.to_pag()
        assert pag == shared_marks(equivalent_graphs(mag, ("-->", "<--", "<->", "---")), "pag")
        assert pag.is_legal()


WORKED_PAGS = [
    ("A-->C<--B; C-->D", "A o-> C <-o B; C --> D"),
    ("A-->B<--(L)-->C<--D", "A o-> B <-> C <-o D"),
    ("A-->B-->D; A-->C-->D", "B o-o A o-o C; B --> D <-- C"),
    ("D-->A<--B; A-->C; B-->C", "D o-> A <-o B; A --> C; B --> C"),
    ("D-->A<--(L)-->B<--(M)-->C; A-->C", "D o-> A <-> B <-> C; A --> C"),
    ("A-->[S]<--B-->[T]<--C-->[U]<--D-->[V]<--A", "A --- B --- C --- D --- A"),
    (
        "A-->B-->E; A-->C-->D; B<--(L)-->D; C<--(M)-->E",
        "A o-> B; A o-> C; B --> E; C --> D; B <-> D; C <-> E",
    ),
    (
        "C-->A-->D; C-->B-->E; B<--(L)-->D; A<--(M)-->E; C<--(K)-->D",
        "C o-> A; B o-o C; A --> D; C --> D; B o-> D; B o-> E; A <-> E",
    ),
]


@pytest.mark.parametrize(("dag", "pag"), WORKED_PAGS)
def test_worked_pags(dag, pag):
    assert parse(dag).to_pag() == parse(pag, "pag")


@pytest.mark.parametrize(
    ("text", "kind", "defect"),
    [
        ("A --> B --> C --> A", "dag", "cycle"),
        ("A --> B --- C", "cpdag", "do not fit"),
        ("A --> B", "cpdag", "do not fit"),
        ("A --> B --- C", "mpdag", "B --> C"),
        ("A --- B --- C --- D --- A", "cpdag", "do not fit"),
        ("A --> B --> C; A <-> C", "mag", "A is an ancestor of C"),
        ("A --> B --- C", "mag", "undirected edge and an arrowhead"),
        ("A <-> B <-> C <-> D; B --> D; C --> A", "mag", "nothing separates"),
        ("A o-> B o-o C", "pag", "do not fit"),
        ("A --> B", "pag", "do not fit"),
    ],
)
def test_illegal_graphs_say_why(text, kind, defect):
    assert defect in parse(text, kind).defect


def test_a_pag_drawn_with_marks_beyond_its_class_answers_separation():
    drawn = parse("A --> C; B o-> C; C <-> D; E", "pag")
    assert drawn.separated("A", "B") and drawn.separated("A", "E", given=["C"])
    assert not drawn.separated("A", "B", given=["C"])
    assert not drawn.separated("B", "D", given=["C"])
    assert lt.adjustment_sets(drawn, "A", "C") == []  # Nothing excludes a hidden cause of the two.


@pytest.mark.parametrize(
    "text",
    [
        "A --> B --> C --> A",
        "A --> B --> C; A <-> C",
        "D o-> A <-o B; A --> C; B o-> C",
    ],
)
def test_a_pag_whose_marks_clash_or_leave_independences_open_answers_nothing(text):
    with pytest.raises(lt.InputError, match="not a legal PAG"):
        parse(text, "pag").separated("A", "C")


def test_graphs_with_knowledge_are_judged_by_their_own_rules():
    assert parse("A --> B --> C", "mpdag").is_legal()
    assert parse("A o-> B", "pag", partial=True).is_legal()
    assert not parse("A --> B --> C; C o-> A", "pag", partial=True).is_legal()


@pytest.mark.parametrize("seed", range(60))
def test_every_separable_pair_has_one_true_implied_independence(seed):
    dag = hidden_and_selected(seed)
    separable = {(a, b) for a, b, _ in independences(dag)}
    for graph in (dag, dag.to_pag()):
        implied = list(implied_independences(graph))
        assert sorted((a, b) for a, b, _ in implied) == sorted(separable)
        assert all(dag.separated(*statement) for statement in implied)


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        ({"required": [("C", "D")], "forbidden": [("C", "D")]}, "both required and forbidden"),
        ({"required": [("C", "D"), ("D", "E"), ("E", "C")]}, "D --> E is required"),
        ({"tiers": ["A", "B"], "required": [("B", "X"), ("X", "A")]}, "A is in an earlier tier"),
        ({"tiers": [["A"], ["B", "A"]]}, "'A' is in tier 1 and in tier 2"),
        ({"required": ["AB"]}, "pairs"),
    ],
)
def test_contradictory_knowledge_lists_the_clash(statements, message):
    with pytest.raises(lt.InputError, match=message):
        lt.Knowledge(**statements)
