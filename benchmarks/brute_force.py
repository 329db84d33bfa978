"""What can be known of a graph, by trying every set and listing every graph that fits."""

from collections.abc import Iterator
from itertools import combinations

import latentia as lt
from latentia.graph.edges import ARROW, CIRCLE, GLYPHS, MARKS
from latentia.graph.lags import copies, split, unrolled


def equivalent_graphs(
    truth: lt.Graph, classes=None, allowed=lambda a, b: True
) -> Iterator[lt.Graph]:
    """The DAGs or MAGs with the independences of `truth`. The pairs of one class share their
    marks, and a --> b must be `allowed`."""
    classes = classes or [[edge[::2]] for edge in truth.edges]
    glyphs = ["-->", "<--"] + ["<->"] * (truth.kind == "mag")
    marks = {(a, b): truth.edge(a, b) for a in truth.nodes for b in truth.neighbours(a)}
    triples = [
        (a, b, c, marks[a, b][2] == marks[c, b][2] == ">")
        for b in truth.nodes
        for a, c in combinations(truth.neighbours(b), 2)
        if (a, c) not in marks
    ]

    def extended(heads, rest):
        known = (
            (heads[a, b] and heads[c, b], is_so)
            for a, b, c, is_so in triples
            if (a, b) in heads and (c, b) in heads
        )
        if any(drawn != is_so for drawn, is_so in known):
            return
        if not rest:
            yield heads
        for glyph in glyphs if rest else ():
            a, b = rest[0][0]
            if glyph == "<->" or allowed(*((a, b) if glyph == "-->" else (b, a))):
                new = dict.fromkeys(rest[0], glyph[2] == ">")
                new |= {pair[::-1]: glyph[0] == "<" for pair in rest[0]}
                yield from extended(heads | new, rest[1:])

    whole = truth.to_pag()
    for heads in extended({}, classes):
        edges = [(a, "-<"[heads[b, a]] + "-" + "->"[heads[a, b]], b) for a, _, b in truth.edges]
        graph = truth.replace(edges=edges)
        if graph.is_legal() and graph.to_pag() == whole:
            yield graph


def shared_marks(graphs: list[lt.Graph]) -> set[tuple[str, str, str]]:
    """The edges with the marks on which all graphs agree, spelled as in a PAG or an MPDAG."""
    edges = []
    for a, _, b in graphs[0].edges:
        ends = zip(*(MARKS[graph.edge(a, b)] for graph in graphs), strict=True)
        marks = tuple(end[0] if len(set(end)) == 1 else CIRCLE for end in ends)
        edges.append(
            (a, "---" if graphs[0].kind == "dag" and ARROW not in marks else GLYPHS[marks], b)
        )
    return set(lt.Graph(edges).edges)


def window_edges(process: lt.Graph, lags: int) -> set[tuple[str, str, str]]:
    """Two nodes are joined unless a set of the window separates their newest copy."""
    far = unrolled(process, lags + 14, lags)
    nodes = far.measured
    classes = []
    for a, b in combinations(nodes, 2):
        others = [node for node in nodes if node not in (a, b)]
        sets = (s for size in range(len(others), -1, -1) for s in combinations(others, size))
        if not (split(a)[1] and split(b)[1]) and not any(far.separated(a, b, s) for s in sets):
            classes.append(list(copies(a, b, lags)))
    above = {node: far.ancestors(node) for node in nodes}
    edges = [
        (a, "-->" if a in above[b] else "<--" if b in above[a] else "<->", b)
        for pairs in classes
        for a, b in pairs
    ]
    truth = lt.Graph(edges, nodes=nodes, kind="mag")
    fitting = equivalent_graphs(truth, classes, lambda a, b: split(a)[1] >= split(b)[1])
    return shared_marks(list(fitting))


def under_experiments(truth: lt.Graph, targets: list[list[str]]) -> list[lt.Graph]:
    """The equivalent graphs that the experiments cannot tell from `truth`. In a DAG each leaves the
    same edges uncut (Hauser and Bühlmann 2012); in a MAG each single target moves the same
    nodes."""

    def seen(graph: lt.Graph) -> list[object]:
        if graph.kind == "mag":
            return [graph.descendants(each) for each in targets]
        return [{frozenset(e[::2]) for e in graph.edges if e[2] not in each} for each in targets]

    return [graph for graph in equivalent_graphs(truth) if seen(graph) == seen(truth)]
