"""Whether a table's ordered columns are better read as one number each than level by level.

Levels cost a parameter for each two of them, so among many scales a search is slow and misses
edges. Numbers assume that relations rise or fall throughout, which the table can show. They may
then be the variables themselves, or coarse views of the responses that act: BIC decides.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
from scipy.special import chdtrc, chdtri

from latentia.data.moments.coarse import response_means
from latentia.data.moments.correlation import Moments, of_responses
from latentia.data.table import Table
from latentia.discovery.score_based.boss import quick_dag
from latentia.evidence.sample import ROWS_PER_COLUMN_FOR_EM, Sample
from latentia.evidence.scores.base import PENALTY, parameter_price
from latentia.runtime.arrays import Floats, Positions

# With fewer, one coincidence could decide the reading, and levels cost little.
MIN_SCALES = 3
# Of what levels explain of the other columns, numbers must explain this share in all, and the
# second for each scale. Codes of unordered categories reach about half.
_SHARE_OF_ALL, _SHARE_OF_EACH = 0.85, 0.5
# The squared deviate from which a relation counts towards those shares.
_CLEAR = 16.0
# Responses must gain the price of so many edges, which one path that cancels cannot give them.
_LEAD = 1.0
_RIDGE = 1e-9


def with_scales_as_numbers(sample: Sample, context: Collection[str] = ()) -> Sample:
    """The sample itself, unless several of its ordered columns act as numbers do."""
    if sum(kind == "ordinal" for kind in sample.types.values()) < MIN_SCALES or sample.wide:
        return sample
    table = sample.coded
    if table is None or table.structure.bears_on_moments or table.errors:
        return sample
    counts = {
        v: np.bincount(_codes(table, v) + 1)[1:]
        for v, kind in enumerate(table.types)
        if kind == "ordinal" and table.names[v] not in context
    }
    counts = {v: own for v, own in counts.items() if np.count_nonzero(own) > 2}
    if len(scales := _monotone(sample.moments, counts)) < MIN_SCALES:
        return sample
    numbers = _as_numbers(table, {v: counts[v] for v in scales})
    plain = sample.recoded(numbers)
    if plain.heavy_gaps:
        return sample
    seen = plain.moments
    if table.rows < ROWS_PER_COLUMN_FOR_EM * len(seen.correlation):
        return plain
    views = replace(numbers, coarse=frozenset(table.names[v] for v in scales))
    behind, shown = of_responses(seen, views), np.ones(len(seen.correlation))
    price = parameter_price(PENALTY, seen.rows, len(table.names))
    as_they_are = _bic(seen, seen, shown, price)
    shown[seen.starts[scales]] = [_spread(counts[v][counts[v] > 0]) for v in scales]
    if _bic(seen, behind, shown, price) < as_they_are - _LEAD * price:
        return sample.recoded(views, behind)
    return plain


def _codes(table: Table, v: int) -> Positions:
    """With -1 for a gap."""
    column = table.values[:, v]
    return (np.nan_to_num(column, nan=-1) if table.missing[v] else column).astype(np.intp)


def _spread(counts: Positions) -> float:
    """That of a scale's numbers, which is also their correlation with its response."""
    return float(np.sqrt(np.average(response_means(counts) ** 2, weights=counts)))


def _monotone(moments: Moments, counts: Mapping[int, Positions]) -> list[int]:
    """The scales whose number tells nearly as much of the other columns as their levels do."""
    correlation, starts = moments.correlation, moments.starts
    own = {v: slice(starts[v], starts[v + 1]) for v in counts}
    weights = {v: _number(counts[v], correlation[own[v], own[v]]) for v in counts}
    blocks = [
        weights[v] @ correlation[own[v]] if v in own else correlation[starts[v] : starts[v + 1]]
        for v in range(len(starts) - 1)
    ]
    # Each column as a number or as its indicators, against all indicators.
    others = np.vstack(blocks)
    owner = np.repeat(np.arange(len(blocks)), [len(np.atleast_2d(block)) for block in blocks])
    explained = {}
    for v, at in own.items():
        cross, freedom = others[owner != v, at], len(weights[v])
        inverse = np.linalg.inv(correlation[at, at] + _RIDGE * np.eye(freedom))
        by_levels = (cross @ inverse * cross).sum(axis=1)
        clear = by_levels * moments.rows > chdtri(freedom, chdtrc(1, _CLEAR))
        by_chance = (freedom - 1) / moments.rows
        by_number = np.square(cross[clear] @ weights[v]).sum()
        explained[v] = by_number, (by_levels[clear] - by_chance).sum()
    by_numbers, in_all = np.reshape(list(explained.values()), (-1, 2)).sum(axis=0)
    if by_numbers < _SHARE_OF_ALL * in_all:
        return []
    return [v for v, (number, levels) in explained.items() if number >= _SHARE_OF_EACH * levels]


def _number(counts: Positions, correlation: Floats) -> Floats:
    """A scale's standardised number as a sum of its standardised indicators, of which the first
    level has none."""
    seen = counts[counts > 0]
    means = response_means(seen)
    weights = ((means - means[0]) * np.sqrt(seen * (seen.sum() - seen)))[1:]
    return weights / np.sqrt(weights @ correlation @ weights)


def _as_numbers(table: Table, counts: Mapping[int, Positions]) -> Table:
    values = np.array(table.values, order="F")
    for v, own in counts.items():
        means = np.full(len(own) + 1, np.nan)
        means[:-1][own > 0] = response_means(own[own > 0])
        values[:, v] = means[_codes(table, v)]
    return replace(
        table,
        types=tuple("continuous" if v in counts else kind for v, kind in enumerate(table.types)),
        levels=tuple(() if v in counts else levels for v, levels in enumerate(table.levels)),
        values=values,
    )


def _bic(seen: Moments, reading: Moments, shown: Floats, price: float) -> float:
    """Of the correlations `seen`, under a quick DAG for a `reading` whose columns correlate with
    the seen ones by `shown`."""
    starts, identity = reading.starts.tolist(), np.eye(len(shown))
    correlation = reading.correlation + _RIDGE * identity
    residuals, noise = identity.copy(), np.zeros(identity.shape)
    for child, parents in enumerate(quick_dag(reading)):
        own = slice(starts[child], starts[child + 1])
        causes = [column for v in parents for column in range(starts[v], starts[v + 1])]
        shared = correlation[causes]
        slopes = np.linalg.solve(shared[:, causes], shared[:, own])
        residuals[own, causes] = -slopes.T
        noise[own, own] = correlation[own, own] - shared[:, own].T @ slopes
    paths = np.linalg.inv(residuals)
    missed = (paths @ noise @ paths.T - correlation) * np.outer(shown, shown)
    implied = seen.correlation + missed + _RIDGE * identity
    if (spectrum := np.linalg.eigvalsh(implied))[0] <= 0:
        return np.inf
    deviance = np.log(spectrum).sum() + np.trace(np.linalg.solve(implied, seen.correlation))
    return float(seen.rows * deviance + price * (np.count_nonzero(residuals) - len(identity)))
