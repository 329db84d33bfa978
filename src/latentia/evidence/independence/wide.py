"""The mixed test on a table too wide to copy: columns are coded when a question needs them."""

import numpy as np
from numpy.typing import NDArray

from latentia.evidence.independence.batch import PADDING, Batch
from latentia.evidence.independence.mixed import MixedTest
from latentia.evidence.sample import Sample
from latentia.runtime.arrays import Floats

# The columns of one part are about this large, which keeps them in the cache.
PART_CELLS = 500_000
_LEAST_SETS = 100


class WideTest(MixedTest):
    """Each part of a batch goes to a `MixedTest` of its own columns, with the same p-values."""

    def __init__(self, sample: Sample) -> None:
        assert sample.coded is not None
        self.names, self.max_order, self._rows = sample.names, sample.rows - 4, sample.rows
        self._levels, self._table, self._ranked = sample.level_counts, sample.coded, sample.ranked
        self._width = float(np.maximum(self._levels - 1, 1).mean())

    def cost(self, size: int) -> float:
        return 2e-7 + 2e-10 * self._rows * ((size + 2) * self._width) ** 2

    def p_values(self, batch: Batch, floor: float = 0.0) -> Floats:
        pairs = np.repeat(batch.pairs, np.diff(batch.starts), axis=0)
        asked, p_values = np.hstack([pairs, batch.sets]), np.empty(len(pairs))
        step = max(PART_CELLS // self._rows, _LEAST_SETS)
        # Only a question on two discrete columns needs curves, which are costly.
        both_discrete = (self._levels[pairs] > 0).all(axis=1)
        for curves in (False, True):
            rows = np.flatnonzero(both_discrete == curves)
            for part in (rows[first : first + step] for first in range(0, len(rows), step)):
                p_values[part] = self._of_part(asked[part], curves, floor)
        return p_values

    def _of_part(self, asked: NDArray[np.int32], curves: bool, floor: float) -> Floats:
        """Each row of `asked` is a pair, and then its set."""
        nodes = np.unique(asked[asked != PADDING])
        own = np.where(asked == PADDING, PADDING, np.searchsorted(nodes, asked)).astype(np.int32)
        table = self._table.select(self.names[node] for node in nodes.tolist())
        batch = Batch(own[:, :2].copy(), np.arange(len(own) + 1), own[:, 2:].copy())
        return MixedTest(Sample(table, table, self._ranked), curves).p_values(batch, floor)
