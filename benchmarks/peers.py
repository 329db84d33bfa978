"""Other packages' answers as our graphs, so that one comparison scores everyone."""

import numpy as np

import latentia as lt
from latentia.graph.edges import GLYPHS


def from_andrey(output, names, kind):
    # andrey's codes are ours: 1 tail, 2 arrowhead, 3 circle, with M[i, j] the mark at i.
    marks = output.structure.to_numpy()
    edges = [
        (names[i], GLYPHS[marks[i, j], marks[j, i]], names[j])
        for i, j in np.argwhere(np.triu(marks))
    ]
    if kind == "cpdag":
        edges = [(a, "---" if glyph == "<->" else glyph, b) for a, glyph, b in edges]
    return lt.Graph(edges, nodes=names, kind=kind)


def accuracy(graph, truth):
    """Skeleton F1, arrowhead precision and arrowhead recall."""
    score = lt.compare(graph, truth)
    return score.adjacencies.f1, score.arrowheads.precision, score.arrowheads.recall


def mean_accuracy(scores):
    return " / ".join(f"{value:.3f}" for value in np.mean(scores, axis=0))


def from_flop(matrix, names, kind):
    edges = [(names[a], "-->", names[b]) for a, b in np.argwhere(matrix == 1)]
    edges += [(names[a], "---", names[b]) for a, b in np.argwhere(np.triu(matrix) == 2)]
    return lt.Graph(edges, nodes=names, kind=kind)


def shuffled(simulation, seed=0):
    """The simulated columns, standardised and in random order, with their names."""
    data = simulation.data
    data = data[np.random.default_rng(seed).permutation(data.columns)]
    if all(dtype.name == "category" for dtype in data.dtypes):
        return np.column_stack([data[name].cat.codes for name in data]).astype(float), list(data)
    return np.ascontiguousarray((data - data.mean()) / data.std()), list(data)
