"""Means within bins, for pictures that show no single row."""

from math import inf

import numpy as np

from latentia.effects.estimators.by_design.checks import point
from latentia.effects.record import Point
from latentia.runtime.arrays import Flags, Floats
from latentia.stats.influence import LinearEstimate
from latentia.stats.sampling import Sampling

BINS, LEAST_ROWS = 10, 10


def binned_means(
    at: Floats, values: Floats, rows: Sampling, among: Flags | None = None
) -> tuple[Point, ...]:
    """Bins hold about as many rows each; a column of few values has one for each."""
    among = np.ones(len(at), bool) if among is None else among
    cuts = np.unique(at[among])
    if len(cuts) > BINS:
        count = min(BINS, max(int(among.sum()) // (2 * LEAST_ROWS), 1))
        cuts = np.unique(np.quantile(at[among], np.arange(count) / count, method="lower"))
    bins = np.where(among, np.searchsorted(cuts, at, side="right"), 0)
    points = []
    for number in np.flatnonzero(np.bincount(bins)[1:] >= LEAST_ROWS) + 1:
        shares = rows.shares(len(at)) * (bins == number)
        shares /= shares.sum()
        mean = float(shares @ values)
        points.append(point(shares @ at, LinearEstimate(mean, shares * (values - mean), inf), rows))
    return tuple(points)
