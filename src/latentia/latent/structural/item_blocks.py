"""Columns that a search has linked only because they measure one thing.

Most tables have none, which a quick look shows. What it finds goes to the search for latents.
"""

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
    source, levels = sample.source, dict.fromkeys(sample.names, 0)
    if isinstance(source, Table):
        levels = dict(zip(source.names, map(len, source.levels), strict=True))
    names = _candidates(sample, graph)
    if not 4 <= len(names) <= _MOST_COLUMNS:
        return []
    at = list(map(sample.names.index, names))
    if (sample.level_counts[at] > 2).any():
        correlation = moments_of(as_continuous(sample.rows_as_read.select(names))).correlation
    else:
        correlation = sample.moments.select(at).correlation
    formats = np.array([levels[name] for name in names])
    least = max(_LEAST_PARTIAL, _CLEAR / np.sqrt(sample.effective_rows))
    near = np.argsort(-np.abs(correlation).round(9), axis=1, kind="stable")[:, : _CANDIDATES + 1]
    blocks = correlation[near[:, :, None], near[:, None]]
    precision = np.linalg.inv(blocks + 1e-9 * np.eye(near.shape[1]))
    spread = np.sqrt(precision.diagonal(axis1=1, axis2=2))
    linked = -precision * np.sign(blocks) > least * spread[:, :, None] * spread[:, None]
    fours = np.array([(0, *three) for three in combinations(range(1, near.shape[1]), 3)])
    links = sum(linked[:, a, b].astype(int) for a, b in combinations(fours.T, 2))
    alike = (np.abs(formats[near] - formats[:, None]) <= 1)[:, fours].all(axis=2)
    nearest, fitting = near.tolist(), dict[int, set[int]]()
    for column, which in np.argwhere(alike & (links >= _LEAST_LINKS)).tolist():
        if _one_factor_fits(blocks[column][np.ix_(fours[which], fours[which])]):
            fitting.setdefault(column, set[int]()).update(near[column, fours[which]].tolist())
    chosen, views = dict[int, None](), set(sample.coarse)
    # Of a real scale, most items show it. Among columns that cause each other, one does by chance.
    for column, own in fitting.items():
        # Rating scales are made to be items, and their coarseness can hide the pattern.
        agreeing = 2 if formats[column] and names[column] not in views else 4
        most = _CHECKED_COLUMNS if formats[column] else _CHECKED_COLUMNS // 2
        wider = chosen | dict.fromkeys(nearest[column])
        if len(own & fitting.keys()) >= agreeing and len(wider) <= most:
            chosen = wider
    is_narrow = chosen and len(names) <= _CHECKED_COLUMNS
    return names if is_narrow else [names[at] for at in chosen]


def _candidates(sample: Sample, graph: Graph) -> list[str]:
    """The numbers in or beside a triangle of links, and any linked scale that was read by its
    levels, since those are too costly to close triangles."""
    near = {node: set(graph.neighbours(node)) for node in graph.nodes}
    dense = {node for node, own in near.items() if any(own & near[other] for other in own)}
    types, factors = sample.types, getattr(sample.source, "errors", ())
    return [
        name
        for name, levels in zip(sample.names, sample.level_counts.tolist(), strict=True)
        if near.get(name) and name not in factors
        if (types[name] == "ordinal" or levels == 2 if levels else near[name] & dense)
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
