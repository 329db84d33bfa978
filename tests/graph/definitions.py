"""Slow twins, written from the definitions, and the random graphs that they are tried on."""

from itertools import chain, combinations, pairwise, product

import numpy as np

import latentia as lt

NEEDS_POSSIBLE_D_SEP = "A --> B --> E; A --> C --> D; B <-- (L) --> D; C <-- (M) --> E"


def subsets(items, most=None):
    items = list(items)
    sizes = range(len(items) + 1 if most is None else most + 1)
    return chain.from_iterable(combinations(items, size) for size in sizes)


def random_dag(seed, measured=6, hidden=0, selected=0, density=0.35):
    """Hidden and selection nodes fall anywhere in the order, and names say nothing about it."""
    rng = np.random.default_rng(seed)
    names = [f"V{i}" for i in rng.permutation(measured + hidden + selected)]
    edges = [(a, "-->", b) for a, b in combinations(names, 2) if rng.random() < density]
    early, late = names[: len(names) // 2 + 1], names[len(names) // 2 + 1 :]
    return lt.Graph(
        edges,
        nodes=sorted(names),
        kind="dag",
        hidden=rng.permutation(early)[:hidden].tolist(),
        selected=rng.permutation(late)[:selected].tolist(),
    )


def around_distant_separator(seed):
    """The smallest graph that needs FCI's second stage, with random additions."""
    rng = np.random.default_rng(seed)
    base = lt.Graph.parse(NEEDS_POSSIBLE_D_SEP)
    order, edges = list(base.topological_order()), list(base.edges)
    extra = [f"X{i}" for i in range(rng.integers(0, 4))]
    for node in extra:
        order.insert(rng.integers(len(order) + 1), node)
    for a, b in combinations(order, 2):
        if (a in extra or b in extra) and rng.random() < 0.2:
            edges.append((a, "-->", b))
    selected = extra[:1] if rng.random() < 0.4 else []
    new = dict(zip(order, (f"V{i}" for i in rng.permutation(len(order))), strict=True))
    return lt.Graph(
        [(new[a], glyph, new[b]) for a, glyph, b in edges],
        nodes=sorted(new.values()),
        hidden=[new["L"], new["M"]],
        selected=[new[node] for node in selected],
    )


def hidden_and_selected(seed):
    """Every second graph is built to need FCI's second stage."""
    if seed % 2:
        return around_distant_separator(seed)
    return random_dag(seed, 5 + seed // 2 % 4, hidden=seed // 2 % 3, selected=seed // 6 % 3)


def separated_by_paths(graph, a, b, given):
    """Pearl's definition: no path has all its colliders, and none of its other nodes, opened."""
    given = set(given) | graph.selected
    opened = set(graph.ancestors(given))

    def extend(path, arrived_by_arrow):
        node = path[-1]
        if node == b:
            return True
        for x, glyph, y in graph.edges:
            for here, near, far, there in ((x, glyph[0], glyph[2], y), (y, glyph[2], glyph[0], x)):
                if here != node or there in path:
                    continue
                collider = arrived_by_arrow and near in "<>"
                passes = node == a or (node in opened if collider else node not in given)
                if passes and extend([*path, there], far in "<>"):
                    return True
        return False

    return not extend([a], False)


def independences(graph):
    nodes = sorted(graph.measured)
    return {
        (a, b, given)
        for a, b in combinations(nodes, 2)
        for given in subsets(n for n in nodes if n not in (a, b))
        if graph.separated(a, b, given)
    }


def unshielded_colliders(graph):
    return {
        (a, b, c)
        for b in graph.nodes
        for a, c in combinations(sorted(graph.neighbours(b)), 2)
        if not graph.edge(a, c) and graph.edge(a, b)[2] == graph.edge(c, b)[2] == ">"
    }


def equivalent_graphs(graph, glyphs):
    """All legal graphs of this kind on the same skeleton with the same independences."""
    wanted, colliders = independences(graph), unshielded_colliders(graph)
    for chosen in product(glyphs, repeat=len(graph.edges)):
        edges = [(a, glyph, b) for (a, _, b), glyph in zip(graph.edges, chosen, strict=True)]
        other = graph.replace(edges=edges)
        if unshielded_colliders(other) == colliders and other.is_legal():  # noqa: SIM102
            if independences(other) == wanted:
                yield other


def shared_marks(graphs, kind):
    graphs = list(graphs)
    edges = []
    for a, _, b in graphs[0].edges:
        left, right = ({g.edge(a, b)[end] for g in graphs} for end in (0, 2))
        open_mark = "o" if kind == "pag" else "-"
        marks = [ends.pop() if len(ends) == 1 else open_mark for ends in (left, right)]
        edges.append((a, "-".join(marks), b))
    return lt.Graph(edges, nodes=graphs[0].nodes, kind=kind)


def false_marks(found, dag):
    """The arrowheads and tails of `found` that misstate ancestry in `dag`."""
    wrong = []
    for x, _, y in found.edges:
        for a, b in pairwise((x, y, x)):
            mark = found.edge(a, b)[0]
            if mark != "o" and (mark == "-") != (a in dag.ancestors({b} | dag.selected)):
                wrong.append((a, found.edge(a, b), b))
    return wrong


def adjacencies(graph):
    return {frozenset((a, b)) for a, _, b in graph.edges}
