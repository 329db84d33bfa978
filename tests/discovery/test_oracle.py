"""With a test that is never wrong, every search must give exactly the true graph."""

from itertools import combinations

import numpy as np
import pytest

import latentia as lt
from latentia.discovery.constraint_based import clustering
from latentia.graph.paths.reachability import possible_ancestors
from tests.graph.definitions import (
    NEEDS_POSSIBLE_D_SEP,
    adjacencies,
    equivalent_graphs,
    false_marks,
    hidden_and_selected,
    random_dag,
    shared_marks,
    subsets,
)
from tests.graph.test_graph import WORKED_PAGS

parse = lt.Graph.parse


def found(dag, method, **options):
    return lt.discover(lt.Oracle(dag), method, selection_bias=bool(dag.selected), **options)


def test_pc_gives_the_true_cpdag():
    for seed in range(500):
        dag = random_dag(seed, 5 + seed % 5)
        assert found(dag, "pc").graph == dag.to_cpdag()


def test_icd_fci_and_fci_plus_give_the_true_pag_and_rfci_no_false_mark():
    needed_second_stage = with_selection = 0
    for seed in range(1000):
        dag = hidden_and_selected(seed)
        truth = dag.to_pag()
        for method in ("icd", "fci", "fci+"):
            assert found(dag, method).graph == truth, (seed, method)
        quick = found(dag, "rfci").graph
        assert quick.is_legal()
        assert not false_marks(quick, dag)
        assert adjacencies(quick) >= adjacencies(truth)
        needed_second_stage += adjacencies(quick) != adjacencies(truth)
        with_selection += bool(dag.selected)
    assert needed_second_stage >= 334
    assert with_selection >= 334


@pytest.mark.parametrize("method", ["auto", "icd", "fci", "fci+"])
@pytest.mark.parametrize(("dag", "pag"), WORKED_PAGS)
def test_worked_examples(dag, pag, method):
    assert found(parse(dag), method).graph == parse(pag, "pag")


def test_icd_goes_on_after_a_round_that_removes_nothing():
    rounds = list(lt.rounds(lt.Oracle(parse(NEEDS_POSSIBLE_D_SEP))))
    assert [len(r.graph.edges) for r in rounds] == [10, 7, 7, 6]
    assert [r.complete for r in rounds] == [False, False, False, True]
    assert rounds[-1].separator("D", "E").given == ("A", "B", "C")
    assert rounds[1].graph.edge("D", "E") == "<->"


def test_every_icd_round_keeps_the_anytime_guarantee():
    for seed in range(200):
        dag = hidden_and_selected(seed)
        rounds = list(lt.rounds(lt.Oracle(dag), selection_bias=bool(dag.selected)))
        final = rounds[-1].graph
        assert final == dag.to_pag()
        assert rounds[-1].tests_run == found(dag, "icd").tests_run
        for snapshot in rounds:
            graph = snapshot.graph
            assert graph.is_legal()
            assert not false_marks(graph, dag)
            for a, b in combinations(dag.measured, 2):
                sets = subsets(set(dag.measured) - {a, b}, snapshot.order)
                assert (graph.edge(a, b) is None) == any(dag.separated(a, b, s) for s in sets)
                if final.edge(a, b):
                    marks = zip(graph.edge(a, b), final.edge(a, b), strict=True)
                    assert all(early in ("o", late) for early, late in marks)


def test_snap_gives_the_cpdag_restricted_to_possible_ancestors():
    for seed in range(500):
        dag = random_dag(seed, 6 + seed % 6, density=0.3)
        cpdag, targets = dag.to_cpdag(), dag.nodes[: 1 + seed % 3]
        kept = cpdag.named(possible_ancestors(cpdag.links, cpdag.indices(targets)))
        result = found(dag, "snap", targets=targets)
        assert result.graph == cpdag.subgraph(kept)
        assert set(result.not_examined) == set(dag.nodes) - set(kept)
        assert found(dag, "pc", targets=targets, prefilter=seed % 3).graph == result.graph


@pytest.mark.parametrize(
    ("dag", "targets", "kept"),
    [
        ("A --> C <-- B; C --> D --> E", "A", "A"),
        ("A --> C <-- B; C --> D --> E", "CD", "ABCD"),
        ("U --> A <-- C --> B <-- V", "A", "UAC"),
    ],
)
def test_snap_worked_examples(dag, targets, kept):
    assert set(found(parse(dag), "snap", targets=list(targets)).graph.nodes) == set(kept)


def test_snap_checks_a_collider_from_order_two_on():
    """T - B is separated by the set of T and C, which no search among neighbours would try."""
    separations = {("C", "T"): {"P", "Q"}, ("B", "T"): {"P", "Q"}}
    separations |= {pair: {"C"} for pair in [("B", "P"), ("B", "Q")]}
    separations |= {pair: {"R"} for pair in [("P", "T"), ("Q", "T")]}
    asked = []

    class Scripted(lt.Oracle):
        def compute(self, x, y, given):
            asked.append((self.names[x] + self.names[y], {self.names[z] for z in given}))
            return float(separations.get((self.names[x], self.names[y])) == asked[-1][1])

    result = lt.discover(Scripted(lt.Graph(nodes=list("BCPQRT"))), "snap", targets=list("BT"))
    assert ("BT", {"P", "Q"}) in asked
    assert result.separator("B", "T").given == ("P", "Q")
    assert lt.discover(Scripted(lt.Graph(nodes=list("BCPQRT"))), "pc").graph.edge("B", "T")


@pytest.mark.parametrize("method", ["icd", "fci", "rfci", "fci+"])
def test_pruning_with_hidden_causes_keeps_ancestors_and_true_marks(method):
    for seed in range(120):
        dag = random_dag(seed, 8, hidden=2, density=0.25)
        targets = dag.measured[:2]
        graph = found(
            dag, method, targets=targets, prefilter=0 if method == "icd" else seed % 3
        ).graph
        assert set(dag.ancestors(targets)) - dag.hidden <= set(graph.nodes)
        assert not false_marks(graph, dag)
        if method != "rfci":
            assert graph == dag.to_pag(hidden=set(dag.nodes) - set(graph.nodes))


def test_pruning_can_lose_an_orientation():
    dag = parse("C --> W <-- (L) --> X; B --> X --> Y; B --> Y")
    assert found(dag, "icd").graph.edge("X", "Y") == "-->"
    assert found(dag, "icd", targets=["X", "Y"]).graph == parse("B o-o X o-o Y o-o B")


@pytest.mark.parametrize("method", ["pc", "fci", "rfci", "fci+"])
def test_the_cluster_wrapper_equals_its_baseline_under_random_partitions(method, monkeypatch):
    rng = np.random.default_rng(0)

    def at_random(similarity, nodes, seed):
        labels = rng.integers(0, 3 if len(nodes) > 2 else 1, len(nodes))
        return [nodes[labels == label] for label in np.unique(labels)]

    monkeypatch.setattr(clustering, "normalised_cut", at_random)
    for seed in range(100):
        dag = random_dag(seed, 8) if method == "pc" else hidden_and_selected(seed)
        wrapped = found(dag, method, clusters=True).graph
        if method == "rfci":
            assert not false_marks(wrapped, dag)
            assert adjacencies(wrapped) >= adjacencies(dag.to_pag())
        else:
            assert wrapped == found(dag, method).graph


def test_the_cluster_wrapper_finishes_every_order_up_to_max_order():
    for seed in range(30):
        dag = random_dag(seed, 8)
        wrapped, plain = (found(dag, "pc", clusters=on, max_order=1).graph for on in (True, False))
        assert adjacencies(wrapped) == adjacencies(plain), seed


def test_the_normalised_cut_finds_the_blocks():
    similarity = np.kron(np.eye(2), np.full((3, 3), 0.7)) + 0.1
    nodes = np.arange(6, dtype=np.int32)
    clusters = clustering.normalised_cut(similarity, nodes)
    assert sorted(map(list, clusters)) == [[0, 1, 2], [3, 4, 5]]
    assert len(clustering.normalised_cut(np.zeros((6, 6)), nodes)) == 1


def true_knowledge(dag, seed):
    rng = np.random.default_rng(seed)
    order = [node for node in dag.topological_order() if node in dag.measured]
    direct = [(a, b) for a, _, b in dag.edges if a in order and b in order]
    return lt.Knowledge(
        tiers=[order[: len(order) // 2], order[len(order) // 2 :]] if seed % 2 else [],
        required=[edge for edge in direct if rng.random() < 0.15],
        forbidden=[(b, a) for a, b in combinations(order, 2) if rng.random() < 0.15],
    )


def test_pc_with_knowledge_gives_the_directions_of_all_dags_that_fit_it():
    for seed in range(60):
        dag = random_dag(seed, 5, density=0.45)
        known = true_knowledge(dag, seed)
        fitting = [
            other
            for other in equivalent_graphs(dag, ("-->", "<--"))
            if all(other.edge(*pair) == "-->" for pair in known.required)
            and not any(
                (a, b) in known.forbidden or known.precedes(b, a) for a, _, b in other.edges
            )
        ]
        graph = found(dag, "pc", knowledge=known).graph
        assert graph.edges == shared_marks(fitting, "mpdag").edges
        assert graph.is_legal()


@pytest.mark.parametrize("method", ["icd", "fci", "fci+"])
def test_true_knowledge_adds_only_true_marks_to_a_pag(method):
    for seed in range(200):
        dag = hidden_and_selected(seed).replace(selected=[])
        graph, plain = found(dag, method, knowledge=true_knowledge(dag, seed)).graph, dag.to_pag()
        assert adjacencies(graph) == adjacencies(plain), seed
        assert graph.is_legal()
        assert not false_marks(graph, dag)
        for a, glyph, b in plain.edges:
            assert all(old in ("o", new) for old, new in zip(glyph, graph.edge(a, b), strict=True))
