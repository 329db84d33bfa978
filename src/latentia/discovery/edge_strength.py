"""How strongly, and which way, the two ends of an edge move together."""

from collections.abc import Sequence

import numpy as np

from latentia.evidence.sample import Sample
from latentia.runtime.arrays import Floats
from latentia.stats.linalg import RANK_TOLERANCE, whitener

# Two ends, and the columns that are held fixed.
Asked = tuple[str, str, Sequence[str]]


def strengths(sample: Sample, edges: Sequence[Asked]) -> list[tuple[float | None, bool]]:
    """Each partial correlation, and whether it has a sign.

    Categories of three or more levels have none, and get the largest canonical correlation.
    """
    if sample.wide:
        sample = sample.select({name for a, b, given in edges for name in (a, b, *given)})
    moments, at = sample.moments, {name: place for place, name in enumerate(sample.names)}

    def columns(names: Sequence[str]) -> list[int]:
        return [c for n in names for c in range(moments.starts[at[n]], moments.starts[at[n] + 1])]

    def strength(a: str, b: str, given: Sequence[str]) -> tuple[float | None, bool]:
        first, both, held = len(columns([a])), columns([a, b]), columns(given)
        left, shared = (moments.correlation[np.ix_(rows, both)] for rows in (both, held))
        fixed = moments.correlation[np.ix_(held, held)]
        left = left - shared.T @ np.linalg.lstsq(fixed, shared, rcond=RANK_TOLERANCE)[0]
        ends = (a, slice(first)), (b, slice(first, None))
        if any(left[own, own].trace() < 1e-9 for _, own in ends):
            return None, False
        axes = [_axes(sample, name, left[own, own]) for name, own in ends]
        product = axes[0][0].T @ left[:first, first:] @ axes[1][0]
        signed = axes[0][1] and axes[1][1]
        return round(float(product[0, 0] if signed else np.linalg.norm(product, 2)), 3), signed

    return [strength(*edge) for edge in edges]


def _axes(sample: Sample, name: str, covariance: Floats) -> tuple[Floats, bool]:
    """Combinations of a variable's columns with unit variance; and whether it is one that rises."""
    rising = np.eye(len(covariance))[0]
    if sample.coded and sample.level_counts[sample.names.index(name)] > 2:
        values = sample.coded.column(name)
        codes, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        if len(codes) > 2 and sample.types[name] == "categorical":
            return whitener(covariance), False
        if len(codes) - 1 == len(covariance):
            # The indicators are standardised, and the first level has none.
            rising = ((codes - codes[0]) * np.sqrt(counts * (counts.sum() - counts)))[1:]
    return rising[:, None] / np.sqrt(max(rising @ covariance @ rising, 1e-12)), True
