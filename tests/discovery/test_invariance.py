"""The answer depends on the data alone, and is legal however the tests contradict each other."""

import numpy as np
import pandas as pd
import pytest

import latentia as lt
from latentia.discovery.skeleton import scheduler
from latentia.evidence.independence.registry import choose_test
from latentia.evidence.preparation import prepare


def noisy_table(seed):
    kind = "categorical" if seed % 5 == 4 else "linear"
    data = lt.simulate(10, 300, kind=kind, degree=3, max_parents=4, hidden=seed % 3, seed=seed).data
    if seed % 5 == 3:
        data["X1"] = pd.qcut(data["X1"], 3, labels=["lo", "mid", "hi"]).astype(str)
        data["X2"] = data["X2"] > 0
    return data


def rearranged(data, seed):
    """Rows and columns shuffled, columns renamed and rescaled; and the way back to the names."""
    rng = np.random.default_rng(seed)
    other = data.iloc[rng.permutation(len(data)), rng.permutation(data.shape[1])].copy()
    for name in other.select_dtypes(float):
        other[name] = other[name] * rng.choice([-1, 1]) * 10 ** rng.uniform(-4, 4) + rng.normal()
    new = dict(zip(data.columns, (f"n{i}" for i in rng.permutation(data.shape[1])), strict=True))
    return other.rename(columns=new), new


def renamed(graph, new):
    edges = [(new[a], glyph, new[b]) for a, glyph, b in graph.edges]
    return lt.Graph(edges, nodes=[new[node] for node in graph.nodes], kind=graph.kind)


OPTIONS = [
    *({"method": m} for m in ("auto", "icd", "fci", "rfci", "fci+", "pc", "boss")),
    {"method": "snap", "targets": ["X3", "X4"]},
    {"method": "icd", "targets": ["X3", "X4"]},
    {"method": "icd", "selection_bias": True},
    {"method": "pc", "colliders": "conservative"},
]


@pytest.mark.parametrize("options", OPTIONS, ids=lambda options: str(list(options.values())))
def test_arrangement_names_units_and_workers_change_nothing(options, monkeypatch):
    monkeypatch.setattr(scheduler, "MAX_PIECE", 200)  # So that small tables do reach the threads.
    for seed in range(100):
        data = noisy_table(seed)
        other, new = rearranged(data, seed)
        moved = {"targets": [new[name] for name in options.get("targets", ())]}
        one = lt.discover(data, **options, workers=1)
        two = lt.discover(other, **options | moved, workers=3)
        assert renamed(one.graph, new) == two.graph, seed
        assert one.graph.is_legal(), seed


def test_the_cluster_wrapper_saves_a_function_its_tests_in_any_order_of_the_columns():
    def searched(data, **options):
        test = choose_test(prepare(data))
        at = {name: i for i, name in enumerate(test.names)}

        def function(x, y, given):
            return test.p_value(at[x], at[y], [at[name] for name in given])

        return lt.discover(data, "pc", function, **options)

    counts = []
    for seed in range(4):
        data = lt.simulate(16, 2000, degree=3, seed=seed).data
        other, new = rearranged(data, seed)
        one, two = searched(data, clusters=True), searched(other, clusters=True)
        assert renamed(one.graph, new) == two.graph, seed
        assert one.tests_run == two.tests_run, seed
        counts.append((one.tests_run, searched(data).tests_run))
    wrapped, plain = np.sum(counts, axis=0)
    assert wrapped < 0.8 * plain


@pytest.mark.parametrize("method", ["auto", "icd", "rfci", "pc", "boss"])
def test_even_false_knowledge_is_obeyed_in_a_legal_graph(method):
    for seed in range(60):
        data, rng = noisy_table(seed), np.random.default_rng(seed)
        order = rng.permutation(data.columns).tolist()
        known = lt.Knowledge(
            tiers=[order[:3], order[4:6], order[8:]],
            required=[(order[1], order[3]), (order[3], order[7])],
            forbidden=[(order[6], order[7]), (order[7], order[6])],
        )
        graph = lt.discover(data, method, knowledge=known).graph
        assert graph.is_legal(), seed
        assert all(graph.edge(*pair) == "-->" for pair in known.required)
        for a in graph.nodes:
            assert not any(known.precedes(b, a) for b in graph.descendants(a))
            assert all(
                graph.edge(a, b)[2] == ">" for b in graph.neighbours(a) if known.precedes(a, b)
            )
        if graph.kind != "pag":
            assert graph.edge(order[6], order[7]) is None


def test_clashing_colliders_are_listed():
    """Without hidden causes, A --> B <-> C <-- D asks for both directions of one edge."""
    listed = 0
    for seed in range(20):
        data = lt.simulate("A --> B <-> C <-- D", 2000, weights=0.8, seed=seed).data
        found = lt.discover(data, "pc")
        assert found.graph.is_legal()
        listed += any({"B", "C"} < set(dispute.nodes) for dispute in found.disputed)
    assert listed >= 18


def test_stability_does_not_depend_on_row_order_or_workers():
    data = noisy_table(0)
    one = lt.discover(data, resamples=8, workers=1)
    two = lt.discover(data.sample(frac=1, random_state=0).iloc[:, ::-1], resamples=8, workers=2)
    assert one.stability == two.stability
    assert all(sum(pair.shares.values()) == pytest.approx(1) for pair in one.stability)
    assert "Stable does not mean true" in " ".join(str(one).split())
