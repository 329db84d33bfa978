"""Graphs with known hidden nodes, data from them, and the judging of results against them."""

from itertools import combinations, count

import networkx as nx
import numpy as np
import pandas as pd

import latentia as lt


def dag(edges, nodes=()):
    """Names that start with a capital are hidden."""
    graph = lt.Graph([(a, "-->", b) for a, b in edges], nodes=nodes, kind="dag")
    return graph.replace(hidden=[node for node in graph.nodes if node[0].isupper()])


def drawn(text):
    """`"H>a H>b"` as a DAG."""
    return dag(edge.split(">") for edge in text.split())


def measured(structure, **sizes):
    """The DAG with this many indicators under each latent; `AB=4` gives A and B four in all."""
    edges = [edge.split(">") for edge in structure.split()]
    for latents, size in sizes.items():
        edges += [(h, f"{latents.lower()}{i + 1}") for h in latents for i in range(size)]
    return dag(edges)


GIN_CASES = {
    "A": measured("A>B", A=2, B=2),
    "B": measured("A>B A>C B>C", AB=4, C=2),
    "C": measured("A>B A>C B>C", A=3, B=3, C=3),
    "D": measured("A>B A>C A>D B>C B>D C>D", AB=4, C=2, D=2),
    "E": measured("A>B B>C C>D D>E", A=3, B=3, C=3, D=3, E=3),
}
TWO_LEVELS = measured("R>A R>B R>C", A=3, B=3, C=3)


def draw(graph, rows, seed, noise="peaked", weights=(0.5, 2.0)):
    """The design of Xie et al. (2020), with the columns shuffled."""
    data = lt.simulate(graph, rows, noise=noise, weights=weights, seed=seed).data
    return data[np.random.default_rng(seed).permutation(data.columns)]


def clusters_of(graph):
    """Each latent's measured children, in causal order; twice for a cluster with two parents."""
    latents = [node for node in graph.member().topological_order() if node in graph.hidden]
    return [sorted(set(graph.children(h)) - graph.hidden) for h in latents]


def has_clusters(found, truth):
    return sorted(clusters_of(found.graph)) == sorted(clusters_of(truth))


def has_order(found, truth):
    """The true clusters, each in a tier of its own, in the true order."""
    tiers = [{tuple(sorted(found.latents[h])) for h in tier} for tier in found.order]
    expected = [{members} for members in dict.fromkeys(map(tuple, clusters_of(truth)))]
    return has_clusters(found, truth) and tiers == expected


def same_up_to_hidden_names(a, b):
    def labelled(graph):
        result = nx.DiGraph()
        result.add_nodes_from((n, {"name": n not in graph.hidden and n}) for n in graph.nodes)
        for x, glyph, y in graph.edges:
            result.add_edges_from([(x, y), (y, x)] if glyph == "---" else [(x, y)])
        return result

    return a is not None and nx.vf2pp_is_isomorphic(labelled(a), labelled(b), node_label="name")


def random_polytree(size, rng):
    tree = nx.from_prufer_sequence(rng.integers(size, size=size - 2).tolist())
    edges = [(a, b) if rng.random() < 0.5 else (b, a) for a, b in tree.edges]
    return dag((f"x{a}", f"x{b}") for a, b in edges)


def is_minimal(tree):
    """The degree conditions of Sepehr and Materassi."""

    def holds(h):
        parents, children = tree.parents(h), tree.children(h)
        if not parents and len(children) == 2:
            return all(len(tree.parents(child)) > 1 for child in children)
        return len(children) >= 2 and not (len(parents) == 1 and parents[0] in tree.hidden)

    return all(map(holds, tree.hidden))


def minimal_polytree(size, seed):
    rng = np.random.default_rng(seed)
    tree = random_polytree(size, rng)
    for node in rng.permutation(tree.nodes):
        if is_minimal(more := tree.replace(hidden={*tree.hidden, node})):
            tree = more
    return tree


def draw_polytree(tree, rows, seed):
    """Gaussian data in which each node's multiple correlation with its parents is 0.6 to 0.9."""
    rng = np.random.default_rng(seed)
    weights, spread = {}, {}
    for node in tree.topological_order():
        parents = tree.parents(node)
        spread[node] = (1 - rng.uniform(0.6, 0.9) ** 2) ** -0.5 if parents else 1.0
        for parent in parents:
            share = ((spread[node] ** 2 - 1) / len(parents)) ** 0.5
            weights[parent, node] = rng.choice([-1, 1]) * share / spread[parent]
    return lt.simulate(tree, rows, weights=weights, seed=seed).data


def arbitrary_polytree(seed):
    rng = np.random.default_rng(seed)
    tree = random_polytree(size := int(rng.integers(5, 15)), rng)
    return tree.replace(hidden=rng.permutation(tree.nodes)[rng.integers(3, min(size, 8)) :])


def same_separations(a, b):
    columns = sorted(a.measured)
    for x, y in combinations(columns, 2):
        others = [z for z in columns if z not in (x, y)]
        sets = (given for size in range(len(others) + 1) for given in combinations(others, size))
        if any(a.separated(x, y, given) != b.separated(x, y, given) for given in sets):
            return False
    return True


def random_hierarchy(seed, sibling_edges):
    """Each latent has two pure children and three neighbours; further children may be joined."""
    rng = np.random.default_rng(seed)
    edges, numbers = [], count()

    def grow(depth):
        node = f"H{next(numbers)}"
        joined = sibling_edges and depth < 2 and rng.random() < 0.7 - 0.5 * depth
        pure = int(rng.integers(2, 4)) + (depth == 0 and not joined)
        children = [
            grow(depth + 1) if rng.random() < 0.6 - 0.25 * depth else f"x{next(numbers)}"
            for _ in range(pure)
        ]
        group = [grow(depth + 1) for _ in range(rng.integers(2, 4) if joined else 0)]
        edges.extend((node, child) for child in children + group)
        edges.extend(pair for pair in combinations(group, 2) if rng.random() < 0.7)
        return node

    grow(0)
    return dag(edges)


def questionnaire(rows, seed, factors=4, items=5, gaps=0.03):
    """Five-point items with small loadings on every factor, some reverse-keyed, and with gaps."""
    rng = np.random.default_rng(seed)
    latents = "ABCDEFGH"[:factors]
    weights = {("Z", h): 0.6 for h in latents}
    for own in latents:
        for item in (f"{own.lower()}{i + 1}" for i in range(items)):
            weights |= {(h, item): rng.uniform(-0.15, 0.15) for h in latents}
            weights[own, item] = rng.choice([-1, 1]) * rng.uniform(0.6, 1.1)
    data = lt.simulate(dag(weights), rows, weights=weights, seed=seed).data
    answers = (data / data.std() * 1.2 + rng.uniform(2.5, 3.8, data.shape[1])).round().clip(1, 5)
    return answers.mask(rng.random(data.shape) < gaps)


EVEN_CUTS = (-1.2, -0.4, 0.4, 1.2)
FIVE_POINTS = np.array([-0.7, -0.21, 0.21, 0.7])


def skewed_items(seed, shift, cuts=FIVE_POINTS, rows=1000, loading=0.8):
    """Ten items of one factor, five easy to agree with and five hard."""
    rng = np.random.default_rng(seed)
    factor, noise = rng.normal(size=(rows, 1)), rng.normal(size=(rows, 10))
    responses = loading * factor + (1 - loading**2) ** 0.5 * noise
    shifts = np.repeat([shift, -shift], 5)
    return pd.DataFrame(np.digitize(responses - shifts, cuts)).add_prefix("q")


def chain(seed, rows=1000, columns=6, noise="gaussian"):
    edges = [(f"x{i}", f"x{i + 1}") for i in range(1, columns)]
    return draw(dag(edges), rows, seed, noise, weights=[0.8, (0.5, 2.0), (0.4, 1.0)][seed % 3])


def coarsened(data, seed, cuts=EVEN_CUTS):
    """Each column cut into levels, at thresholds of its own."""
    shifts = np.random.default_rng(seed).uniform(-0.5, 0.5, data.shape[1])
    return ((data - data.mean()) / data.std() + shifts).apply(np.digitize, bins=cuts)


def confounded_pair(seed, rows=2000):
    """Two latents without an edge, one of which is close to the hidden cause of both."""
    rng = np.random.default_rng(seed)
    shared = rng.exponential(size=rows)
    a = 0.9 * shared + 0.44 * rng.normal(size=rows)
    b = 0.6 * shared + 0.8 * rng.exponential(size=rows)
    items = 0.8 * np.column_stack([a, b]).repeat(3, axis=1) + 0.6 * rng.normal(size=(rows, 6))
    return pd.DataFrame(items, columns=["a1", "a2", "a3", "b1", "b2", "b3"])


def scales(seed, rows, factors=3, items=3, cross=(), doublets=(), correlation=0.3):
    """Normal responses a1, a2... that load 0.6 to 0.8. `cross` holds (factor, item, loading),
    and `doublets` the pairs of items whose noises are correlated 0.4."""
    rng = np.random.default_rng(seed)
    letters = [chr(97 + k % 26) * (1 + k // 26) for k in range(factors)]
    names = [f"{letter}{i + 1}" for letter in letters for i in range(items)]
    own = np.sqrt(1 - correlation) * rng.normal(size=(rows, factors))
    latents = pd.DataFrame(own + np.sqrt(correlation) * rng.normal(size=(rows, 1)), columns=letters)
    noise = pd.DataFrame(rng.normal(size=(rows, len(names))), columns=names)
    for pair in map(list, doublets):
        noise[pair] = 0.6**0.5 * noise[pair] + 0.4**0.5 * rng.normal(size=(rows, 1))
    loadings = rng.uniform(0.6, 0.8, len(names))
    data = noise * np.sqrt(1 - loadings**2) + latents.to_numpy().repeat(items, axis=1) * loadings
    for factor, item, loading in cross:
        data[item] += loading * latents[factor]
    return data


def has_scales(found, data):
    """Whether the clusters are the columns with each letter."""
    letters = sorted({name.rstrip("0123456789") for name in data})
    expected = [{name for name in data if name.rstrip("0123456789") == h} for h in letters]
    return sorted(map(set, found.latents.values()), key=min) == sorted(expected, key=min)


CROSS_LOADINGS = (("b", "a3", 0.4), ("c", "b3", 0.4))


def positive_dag(seed, rows=1000, columns=10):
    """Measured columns whose effects are all positive, which makes them look most like scales."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, columns))
    for node, column in enumerate(values.T):
        parents = np.flatnonzero(rng.random(node) < 3 / (columns - 1))
        column += values[:, parents] @ rng.uniform(0.4, 0.9, len(parents))
        column /= column.std()
    return pd.DataFrame(values).add_prefix("x")


NOTHING_HIDDEN = {
    "chains": chain,
    "random DAGs": lambda seed: lt.simulate(10, 1000, degree=2, seed=seed).data,
    "the same, skewed noise": lambda seed: (
        lt.simulate(10, 2000, noise="exponential", seed=seed).data
    ),
    "dense DAGs": lambda seed: lt.simulate(12, 1000, degree=4, seed=seed).data,
    "DAGs of positive effects, 300 rows": lambda seed: positive_dag(seed, 300),
    "chains of five-point answers": lambda seed: coarsened(chain(seed), seed),
    "positive DAGs of five-point answers": lambda seed: coarsened(positive_dag(seed), seed),
}


def with_items(columns, seed, items=4, cuts=EVEN_CUTS, skew=0.8):
    """Each column with a capital name gives way to items that load 0.6 to 0.8 on it. They are cut
    at thresholds shifted by up to `skew`, unless `cuts` is None."""
    rng, data = np.random.default_rng([seed, 1]), {}
    for name, column in columns.items():
        if not name[0].isupper():
            data[name] = column
            continue
        for item, loading in enumerate(rng.uniform(0.6, 0.8, items), 1):
            noise = np.sqrt(1 - loading**2) * rng.normal(size=len(column))
            response = loading * (column - column.mean()) / column.std() + noise
            shifted = response + rng.uniform(-skew, skew)
            data[f"{name.lower()}_{item}"] = (
                response if cuts is None else np.digitize(shifted, cuts)
            )
    return pd.DataFrame(data)


def items_by_factor(data):
    """The scales of `with_items`."""
    names = dict.fromkeys(name.partition("_")[0] for name in data if "_" in name)
    return {name.upper(): [item for item in data if item.startswith(f"{name}_")] for name in names}


def factor_question(kind, seed, rows=1000, **items):
    """A table in which x or X has an effect of 0.4 on y or Y, and the arguments that ask for it."""
    rng = np.random.default_rng(seed)
    u, e, f = rng.normal(size=(3, rows))
    if kind == "factor on factor":
        columns = {"X": e, "Y": 0.4 * e + 0.84**0.5 * f}
    elif kind == "factor on factor, given a factor":
        x = 0.6 * u + 0.8 * e
        columns = {"U": u, "X": x, "Y": 0.4 * x + 0.4 * u + 0.488**0.5 * f}
    elif kind == "rare treatment on factor":
        x = (0.5 * u + e > 0.94).astype(int)
        columns = {"u": u, "x": x, "Y": 0.4 * x + 0.4 * u + 0.774**0.5 * f}
    elif kind == "column on column, given a factor":
        columns = {"U": u, "x": 3 * (u + e), "y": 1.2 * (u + e) + 3 * u + 3 * f}
    elif kind == "factor on column, given a curve":
        x = 0.4 * (u * u - 1) + 0.68**0.5 * e
        columns = {"u": u, "X": x, "y": 0.4 * x + 0.5 * u * u + f}
    else:
        raise ValueError(kind)
    *before, x, y = columns
    data = with_items(columns, seed, **items)
    return data, {"treatment": x, "outcome": y, "before": before, "latents": items_by_factor(data)}


FACTOR_QUESTIONS = (
    "factor on factor",
    "factor on factor, given a factor",
    "rare treatment on factor",
    "column on column, given a factor",
    "factor on column, given a curve",
)


def mixed_study(seed, rows=2000, **items):
    """Three factors among five columns, and the true graph."""
    truth = lt.Graph.parse(
        "age --> A; load --> A; A --> B; pay --> B; B --> quit; A --> C; C --> sick; pay --> sick"
    )
    columns = lt.simulate(truth, rows, weights=(0.5, 0.8), seed=seed).data
    return with_items(columns, seed, **items), truth
