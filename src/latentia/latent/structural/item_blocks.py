"""Columns that a search has linked only because they measure one thing.

Most tables have none, which a quick look shows. What it finds goes to the search for latents.
"""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations

import numpy as np

from latentia.data.moments.correlation import moments_of
from latentia.data.moments.encoding import as_continuous
from latentia.data.structure import RowStructure
from latentia.data.table import Table
from latentia.evidence.sample import Sample
from latentia.graph.graph import Graph
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError

# Items load between these. A column beyond the second may itself be the common cause.
_WEAKEST, _STRONGEST = 0.35, 0.92
# By how much one factor may miss a correlation of four real items.
_MISS = 0.08
# Four items have six pairs. A chain or a star of measured columns links three of them.
_LEAST_LINKS = 5
# A link is a partial correlation of this size, and of so many standard errors.
_LEAST_PARTIAL, _CLEAR = 0.07, 2.5
_CANDIDATES, _MOST_COLUMNS = 6, 500

# The closer look takes so many columns and rows at most, which keeps it to tenths of a second.
_CHECKED_COLUMNS, _CHECKED_ROWS = 30, 3000


def item_blocks(sample: Sample, graph: Graph) -> tuple[tuple[str, ...], ...]:
    """Of a wide table, only some."""
    if not (suspects := _suspects(sample, graph)):
        return ()
    # Most searches never get here, and need not load these.
    from latentia.latent.gin.search import GinOptions, measure
    from latentia.latent.indicators import read_indicators
    from latentia.latent.runs import conditions_of

    plan = GinOptions("gin", 0.01, "hsic", "bonferroni", False, "auto", None, 1, 0)
    source = sample.source.select(suspects)
    if isinstance(source, Table):
        source = replace(source, structure=RowStructure())
        if source.rows > _CHECKED_ROWS:
            source = source.take(sample.row_order[:_CHECKED_ROWS])
    try:
        indicators = read_indicators(source)
    except InputError:  # Too few rows.
        return ()
    clusters = measure(conditions_of(indicators, plan), plan, {})[0].clusters
    alike = (indicators.of_one_format(cluster.members) for cluster in clusters)
    blocks = (sorted((indicators.names[at] for at in own), key=graph.index) for own in alike)
    return tuple(sorted((tuple(b) for b in blocks if b[2:]), key=lambda b: graph.index(b[0])))


def _suspects(sample: Sample, graph: Graph) -> list[str]:
    """Sets of four columns of one format that one factor fits, and whose relations the nearest
    other columns do not account for; and then those nearest columns."""
    levels = dict(zip(sample.names, sample.level_counts.tolist(), strict=True))
    names = _candidates(sample, graph, levels)
    if not 4 <= len(names) <= _MOST_COLUMNS:
        return []
    if any(levels[name] > 2 for name in names):
        correlation = moments_of(as_continuous(sample.rows_as_read.select(names))).correlation
    else:
        correlation = sample.moments.select(list(map(sample.names.index, names))).correlation
    formats = np.array([levels[name] for name in names])
    nearest, fitting = dict[int, list[int]](), dict[int, set[int]]()
    least = max(_LEAST_PARTIAL, _CLEAR / np.sqrt(sample.effective_rows))
    for column, row in enumerate(np.abs(correlation).round(9)):
        near = np.argsort(-row, kind="stable")[: _CANDIDATES + 1]
        block = correlation[np.ix_(near, near)]
        precision = np.linalg.inv(block + 1e-9 * np.eye(len(near)))
        spread = np.sqrt(precision.diagonal())
        linked = (-precision * np.sign(block) > least * np.outer(spread, spread)).tolist()
        alike = np.flatnonzero(np.abs(formats[near] - formats[column]) <= 1).tolist()
        nearest[column] = near.tolist()
        for four in ((0, *three) for three in combinations(alike[1:], 3)):
            is_dense = sum(linked[a][b] for a, b in combinations(four, 2)) >= _LEAST_LINKS
            if is_dense and _one_factor_fits(block[np.ix_(four, four)]):
                fitting.setdefault(column, set[int]()).update(near[list(four)].tolist())
    chosen = dict[int, None]()
    # Of a real scale, most items show it. Among columns that cause each other, one does by chance.
    for column, own in fitting.items():
        # Rating scales are made to be items, so less suspicion earns them a wider look.
        agreeing, most = (2, _CHECKED_COLUMNS) if formats[column] else (4, _CHECKED_COLUMNS // 2)
        wider = chosen | dict.fromkeys(nearest[column])
        if len(own & fitting.keys()) >= agreeing and len(wider) <= most:
            chosen = wider
    is_narrow = chosen and len(names) <= _CHECKED_COLUMNS
    return names if is_narrow else [names[at] for at in chosen]


def _candidates(sample: Sample, graph: Graph, levels: Mapping[str, int]) -> list[str]:
    """Rating scales with a link, and the numbers in or beside a triangle of links."""
    near = {node: set(graph.neighbours(node)) for node in graph.nodes}
    dense = {node for node, own in near.items() if any(own & near[other] for other in own)}
    types, factors = sample.types, getattr(sample.source, "errors", ())
    return [
        name
        for name in sample.names
        if near.get(name) and name not in factors
        if types[name] == "ordinal"
        or levels[name] == 2
        or (not levels[name] and near[name] & dense)
    ]


def _one_factor_fits(four: Floats) -> bool:
    """By Spearman's formula for the loadings."""
    signs = np.sign(four[0])
    shared = four * np.outer(signs, signs) - np.eye(4)
    if shared[np.triu_indices(4, 1)].min() <= 0:
        return False
    sums = shared.sum(axis=1)
    squares = (sums**2 - np.square(shared).sum(axis=1)) / (shared.sum() - 2 * sums)
    missed = shared - np.sqrt(np.outer(squares, squares)) + np.diag(squares)
    inside = squares.min() > _WEAKEST**2 and squares.max() < _STRONGEST**2
    return bool(inside and np.abs(missed).max() < _MISS)
