from itertools import permutations, product

import numpy as np
import pytest

import latentia as lt
from latentia.formats import from_networkx, to_networkx
from tests.graph.definitions import random_dag, subsets

TEXT = "A o-o B {o->}; C o-> B; B o-> D {-->}"


def doubted(seed, size=5):
    """A true PAG, and the same with some of its marks turned into leanings."""
    pag, rng = random_dag(seed, measured=size, hidden=1).to_pag(), np.random.default_rng(seed)
    edges, leanings = [], []
    for a, glyph, b in pag.edges:
        left, right = (mark if rng.random() < 0.8 else "o" for mark in glyph[::2])
        # A tail is never surer than the arrowhead at the other end.
        drawn = "o-o" if (left, right) == ("-", "o") else f"{left}-{right}"
        edges.append((a, drawn, b))
        leanings += [(a, glyph, b)] * (drawn != glyph)
    return pag, lt.Graph(edges, nodes=pag.nodes, kind="pag", leanings=leanings)


def readings(graph):
    """Every MAG with the drawn marks, and the leanings' circles filled in any way."""
    member, leaning = graph.member(), {frozenset(edge[::2]) for edge in graph.leanings}

    def forms(a, glyph, b):
        if {a, b} not in leaning:
            return [(a, member.edge(a, b), b)]
        fits = "-->", "<--", "<->"
        return [
            (a, g, b) for g in fits if all(m in ("o", n) for m, n in zip(glyph, g, strict=True))
        ]

    for edges in product(*(forms(*edge) for edge in graph.edges)):
        if (mag := lt.Graph(edges, nodes=graph.nodes, kind="mag")).is_legal():
            yield mag


@pytest.mark.parametrize("seed", range(15))
def test_circles_for_doubt_change_no_independence(seed):
    pag, graph = doubted(seed)
    assert graph.is_legal() and set(graph.favoured().edges) == set(pag.edges)
    for a, b in permutations(pag.nodes, 2):
        for given in subsets(sorted(set(pag.nodes) - {a, b})):
            assert graph.separated(a, b, given) == pag.separated(a, b, given)


def test_an_adjustment_set_blocks_the_back_doors_whichever_way_the_doubt_falls():
    checked = 0
    for seed in range(150):
        graph = doubted(seed, 6)[1]
        for x, y in permutations(graph.nodes, 2):
            if y not in graph.descendants(x) or not graph.leanings:
                continue
            for chosen in lt.adjustment_sets(graph, x, y):
                for mag in readings(graph):
                    causal = [c for c in mag.children(x) if c == y or y in mag.descendants(c)]
                    cut = mag.replace(
                        edges=[e for e in mag.edges if e[0] != x or e[2] not in causal]
                    )
                    assert cut.separated(x, y, chosen), (seed, x, y, chosen, mag)
                    checked += 1
    assert checked > 30


@pytest.mark.parametrize("suffix", [".graph", ".json", ".txt", ".dagitty", ".dot"])
def test_files_keep_leanings(tmp_path, suffix):
    graph = lt.Graph.parse(TEXT)
    lt.write_graph(graph, tmp_path / f"g{suffix}")
    assert len(graph.leanings) == 2 and lt.read_graph(tmp_path / f"g{suffix}") == graph


def test_networkx_keeps_leanings():
    graph = lt.Graph.parse(TEXT)
    assert from_networkx(to_networkx(graph, marks=True)) == graph


@pytest.mark.parametrize(
    ("text", "cause"),
    [("A --> B {<->}", "must fill circles"), ("A {o->}", "must follow its edge")],
)
def test_a_leaning_that_fills_no_circle_is_refused(text, cause):
    with pytest.raises(lt.InputError, match=cause):
        lt.Graph.parse(text)
