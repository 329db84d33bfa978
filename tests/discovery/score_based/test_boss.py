import itertools
import math
import signal
import threading
import time

import numpy as np
import pandas as pd
import pytest

import latentia as lt
from latentia.data.api import as_table
from latentia.discovery.score_based import boss, moves
from latentia.discovery.score_based.boss import best_dag
from latentia.discovery.skeleton.background import Constraints
from latentia.evidence.preparation import prepare
from latentia.evidence.sample import Sample
from latentia.evidence.scores.gaussian import gaussian_score
from latentia.runtime.compiled import interpreted
from latentia.runtime.progress import progress
from tests.rates import at_least

BASE = "A --> C; B --> C; C --> D; D --> E"


def search(data, **options):
    """The edges found, as (cause, effect) names."""
    sample = prepare(data)
    parents, converged = best_dag(sample, Constraints.of(sample.names), **options)
    assert converged
    return {(sample.names[u], sample.names[v]) for v, causes in enumerate(parents) for u in causes}


def edges_of(graph):
    return {(a, b) if mark == "-->" else (b, a) for a, mark, b in graph.edges}


def skeleton(edges):
    return set(map(frozenset, edges))


def pattern(edges):
    """The skeleton and unshielded colliders, which equivalent DAGs share."""
    links = skeleton(edges)
    pairs = itertools.combinations(sorted(edges), 2)
    return links, {(a, b, c) for (a, c), (b, d) in pairs if c == d and {a, b} not in links}


def ancestors(parents, v):
    found, todo = set(), [v]
    while todo:
        new = parents[todo.pop()] - found
        found |= new
        todo += new
    return found


def local_score(sample):
    moments = sample.moments
    prices = gaussian_score(moments.correlation, moments.starts, moments.rows, 2.0).prices

    def score(v, parents):
        family, k = [v, *parents], len(parents)
        precision = np.linalg.inv(moments.correlation[np.ix_(family, family)])[0, 0]
        return sample.rows * (prices[k + 1] - prices[k] - math.log(precision))

    return score


def exhaustive_minimum(score, count, allowed=lambda v, parents: True):
    """The lowest score of any DAG, by dynamic programming over the sets of earlier nodes."""
    subsets = [
        frozenset(s) for k in range(count + 1) for s in itertools.combinations(range(count), k)
    ]
    family, best = {}, {frozenset(): 0.0}
    for nodes in subsets:
        for v in set(range(count)) - nodes:
            own = score(v, nodes) if allowed(v, nodes) else math.inf
            family[v, nodes] = min([own, *(family[v, nodes - {u}] for u in nodes)])
        if nodes:
            best[nodes] = min(best[nodes - {v}] + family[v, nodes - {v}] for v in nodes)
    return best[subsets[-1]]


def test_small_searches_reach_the_best_of_all_dags():
    reached = 0
    for seed in range(40):
        sample = prepare(lt.simulate(6, 500, degree=3, seed=seed).data)
        score = local_score(sample)
        parents, _ = best_dag(sample, Constraints.of(sample.names))
        gap = sum(map(score, range(6), parents)) - exhaustive_minimum(score, 6)
        assert gap > -1e-4
        reached += gap < 1e-4
    assert reached >= 38


def test_a_collider_above_a_chain_is_not_mistaken_for_a_triangle():
    truths = [lt.simulate(BASE, 2000, weights=0.8, seed=seed) for seed in range(60)]
    assert at_least(0.995, (pattern(search(t.data)) == pattern(edges_of(t.graph)) for t in truths))


@pytest.mark.parametrize("columns", [15, 50])
def test_long_tables_give_the_true_equivalence_class(columns):
    truths = [lt.simulate(columns, 10_000, degree=3, seed=seed) for seed in range(10)]
    assert at_least(0.97, (pattern(search(t.data)) == pattern(edges_of(t.graph)) for t in truths))


def test_random_knowledge_is_always_obeyed():
    for seed in range(60):
        random = np.random.default_rng(seed)
        sample = prepare(lt.simulate(9, 500, degree=3, seed=seed).data)
        order = random.permutation(9).tolist()
        tier = np.full(9, -1)
        tier[order] = np.where(random.random(9) < 0.6, np.arange(9) // 3, -1)
        required = {pair for pair in itertools.combinations(order, 2) if random.random() < 0.1}
        forbidden = {pair for pair in itertools.permutations(order, 2) if random.random() < 0.2}
        known = Constraints(tier, frozenset(required), frozenset(forbidden - required))
        parents, _ = best_dag(sample, known)
        assert all(a in parents[b] for a, b in known.required)
        assert not any(a in parents[b] for a, b in known.forbidden)
        for v in range(9):
            assert v not in ancestors(parents, v)
            assert not any(0 <= tier[v] < tier[u] for u in ancestors(parents, v))


def test_tiers_and_prohibitions_still_give_the_best_dag_that_they_allow():
    tier = np.array([0, 1, 0, 1, 2, 1])
    known = Constraints(tier, forbidden=frozenset({(0, 1), (3, 5)}))

    def allowed(v, parents):
        return not any(known.rules_out(u, v) for u in parents)

    reached = 0
    for seed in range(20):
        sample = prepare(lt.simulate(6, 500, degree=2, seed=seed).data)
        score = local_score(sample)
        total = sum(map(score, range(6), best_dag(sample, known)[0]))
        reached += total < exhaustive_minimum(score, 6, allowed) + 1e-4
    assert reached >= 18


@pytest.mark.parametrize(
    ("kind", "gaps"), [("linear", 0), ("categorical", 0), ("categorical", 0.1)]
)
def test_the_dag_ignores_the_order_of_rows_and_columns(kind, gaps):
    for seed in range(8):
        random = np.random.default_rng(seed)
        data = lt.simulate(10, 300, kind=kind, degree=3, seed=seed).data
        data = data.mask(random.random(data.shape) < gaps)
        shuffled = data.iloc[random.permutation(300), random.permutation(10)]
        assert search(shuffled * 1e-9 if kind == "linear" else shuffled) == search(data)


def test_the_size_of_the_memo_changes_nothing(monkeypatch):
    data = lt.simulate(20, 500, degree=4).data
    expected = search(data)
    monkeypatch.setattr(moves, "MEMO_SLOTS", 1)
    assert search(data) == expected


@pytest.mark.parametrize(
    ("rows", "columns", "ones"), [(300, 8, 0), (300, 8, 0.5), (300, 8, 0.03), (60, 400, 0)]
)
def test_noise_gives_few_edges(rows, columns, ones):
    random = np.random.default_rng(0)
    tables = random.random((40 if columns < rows else 1, rows, columns))
    found = [len(search(table < ones if ones else table)) for table in tables]
    assert np.mean(found) <= 0.01 * math.comb(columns, 2)


def test_ten_rows_of_thirty_columns_are_not_fitted_exactly():
    edges = search(np.random.default_rng(0).normal(size=(10, 30)))
    assert len(edges) < 20


def test_a_category_with_many_levels_is_found_as_a_modest_common_cause():
    for seed in range(5):
        random = np.random.default_rng(seed)
        site = random.integers(20, size=1000)
        x, y, noise = random.normal(size=(3, 1000))
        shift = np.linspace(-0.7, 0.7, 20)[site]
        data = pd.DataFrame({"G": pd.Categorical(site), "X": x + shift, "Y": y + shift, "N": noise})
        assert skeleton(search(data)) == skeleton(["GX", "GY"])


def test_a_chain_of_sixty_level_columns_is_found_in_a_thousand_rows():
    random = np.random.default_rng(0)
    columns = [random.integers(60, size=1000)]
    for _ in range(3):
        copied = random.random(1000) < 0.7
        columns.append(np.where(copied, columns[-1], random.integers(60, size=1000)))
    data = pd.DataFrame(dict(zip("ABCD", map(pd.Categorical, columns), strict=True)))
    # The audit refuses such columns for the sake of the tests; the score itself can take them.
    table = as_table(data)
    unaudited = Sample(table, table, False, np.arange(4))
    assert skeleton(search(unaudited)) == skeleton(["AB", "BC", "CD"])


@pytest.mark.parametrize("gaps", [0, 0.25])
def test_gaps_in_a_discrete_table_invent_no_edges(gaps):
    right = 0
    for seed in range(10):
        random = np.random.default_rng(seed)
        a, b = random.random((2, 3000)) < 0.5
        c = random.random(3000) < 0.05 + 0.45 * a + 0.45 * b
        d = c ^ (random.random(3000) < 0.1)
        e = d ^ (random.random(3000) < 0.1)
        data = pd.DataFrame({"A": a, "B": b, "C": c, "D": d, "E": e}).astype("category")
        found = search(data.mask(random.random(data.shape) < gaps))
        right += pattern(found) == pattern(edges_of(lt.Graph.parse(BASE, kind="dag")))
    assert right >= 9


@pytest.fixture(scope="module")
def dense():
    """A search that takes many seconds, after one that has it compiled."""
    search(lt.simulate(5, 100).data)
    random = np.random.default_rng(0)
    factors = random.normal(size=(3000, 100)) @ random.normal(size=(100, 500))
    sample = prepare(factors + 3 * random.normal(size=factors.shape))
    return sample, Constraints(np.full(500, -1), required=frozenset({(7, 3)}))


@pytest.mark.parametrize("seconds", [-1, 0.2])
def test_a_deadline_gives_an_unconverged_dag_that_obeys_the_knowledge(dense, seconds):
    parents, converged = best_dag(*dense, deadline=time.monotonic() + seconds)
    assert not converged
    assert 7 in parents[3]
    assert not any(v in ancestors(parents, v) for v in range(0, 500, 10))


def test_ctrl_c_ends_the_search_and_its_thread(dense):
    def interrupt(step):
        if step.done and not step.finished:
            signal.raise_signal(signal.SIGINT)

    threads = threading.active_count()
    with progress(interrupt):
        parents, converged = best_dag(*dense)
    assert not converged
    assert 7 in parents[3]
    assert threading.active_count() <= threads


@pytest.mark.parametrize("kind", [{}, {"kind": "mixed"}, {"coarse": 1.0, "levels": 5}])
def test_the_interpreted_search_finds_what_the_compiled_one_does(kind, monkeypatch):
    tables = [lt.simulate(5, 500, hidden=1, seed=seed, **kind).data for seed in range(6)]

    def graphs(how):
        monkeypatch.setattr(boss, "soonest", how)
        return [lt.discover(table).order_graph for table in tables]

    assert graphs(interpreted) == graphs(lambda kernel, *arguments: kernel(*arguments))
