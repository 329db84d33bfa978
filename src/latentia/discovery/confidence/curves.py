"""Dependence that correlations miss, between columns that a graph makes wholly independent."""

from collections.abc import Sequence

import numpy as np

from latentia.discovery.confidence.witnesses import End
from latentia.evidence.sample import Sample
from latentia.runtime.arrays import Floats

# Each pair costs a pass over the rows.
MAX_PAIRS = 8
# Values are cut off at this many standard deviations, so that no single row decides.
_FAR = 2.5
_TINY = 1e-100


def curved_deviates(sample: Sample, pairs: Sequence[End]) -> Floats:
    """For each pair of numbers, how the size of one goes with the other and with its size.

    Each of the three figures is standard normal for an independent pair, whatever its shape.
    """
    table, types = sample.table, sample.types
    if table is None:
        return np.empty(0)
    coded = [types[name] == "categorical" for name in sample.names] & (sample.level_counts > 2)
    found = []
    for pair in [(a, b) for a, b in pairs if not (coded[a] or coded[b])][:MAX_PAIRS]:
        both = table.values.T[list(pair)]
        both = both[:, ~np.isnan(both).any(axis=0)] if sample.has_gaps else both
        if both.size and np.ptp(both, axis=1).all():
            values = np.clip(_standard(both), -_FAR, _FAR)
            (a, b), (size_a, size_b) = _standard(values), _standard(np.abs(values))
            scale = (len(a) * sample.rows / sample.effective_rows) ** -0.5
            found += [scale * (x @ y) for x, y in ((a, size_b), (size_a, b), (size_a, size_b))]
    return np.array(found)


def _standard(rows: Floats) -> Floats:
    centred = rows - rows.mean(axis=1, keepdims=True)
    return centred / np.maximum(np.sqrt(np.mean(centred**2, axis=1, keepdims=True)), _TINY)
