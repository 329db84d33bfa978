"""Gaps in a discrete table, filled by drawing from the graph that the search has so far.

Scores on different subsets of the rows cannot be compared, and a gap is no level. So the search
takes turns with Gibbs sampling of the missing cells: a stochastic form of structural EM (Friedman
1998). It assumes that cells are missing at random.
"""

import math

import numpy as np
from numpy.typing import NDArray

from latentia.data.canonical_order import canonical_rows
from latentia.data.table import Table
from latentia.evidence.scores.multinomial import MAX_CELLS_PER_ROW
from latentia.runtime.arrays import Floats
from latentia.runtime.executor import stop_if_abandoned

SWEEPS = 5


class ImputedCodes:
    """A table's level numbers, one column a row of `codes`, with a guess in each gap."""

    def __init__(self, table: Table) -> None:
        columns = table.values[canonical_rows(table)].T
        self._random = np.random.default_rng(0)
        self._gaps = [np.flatnonzero(np.isnan(column)) for column in columns]
        self.codes = np.zeros(columns.shape, np.intp)
        for codes, column, gaps in zip(self.codes, columns, self._gaps, strict=True):
            filled = ~np.isnan(column)
            # Numbered as they first appear, so that the draws do not depend on the labels.
            _, firsts, levels = np.unique(column[filled], return_index=True, return_inverse=True)
            codes[filled] = firsts.argsort().argsort()[levels]
            codes[gaps] = self._random.choice(codes[filled], len(gaps)) if filled.any() else 0
        self._levels = (self.codes.max(axis=1) + 1).tolist()

    def redraw(self, parents: list[set[int]]) -> None:
        """Draw each gap anew, given the rest of its row, under the DAG with these parents."""
        families: list[list[list[int]]] = [[] for _ in parents]
        for child, causes in enumerate(parents):
            family = [*sorted(causes), child]
            cells = math.prod(self._levels[v] for v in family)
            for v in family if cells <= MAX_CELLS_PER_ROW * len(self.codes.T) else ():
                families[v].append(family)
        for _ in range(SWEEPS):
            for v, gaps in enumerate(self._gaps):
                stop_if_abandoned()
                if len(gaps) and families[v]:
                    weights = sum(self._log_likelihoods(family, v) for family in families[v])
                    noise = self._random.gumbel(size=(len(gaps), self._levels[v]))
                    self.codes[v, gaps] = np.argmax(weights + noise, axis=1)

    def _log_likelihoods(self, family: list[int], v: int) -> Floats:
        """Of the family's child in each gap of v, for each level of v, by all the other rows."""
        shape = [self._levels[u] for u in family]
        cells: NDArray[np.intp] = np.ravel_multi_index(tuple(self.codes[family]), shape)
        counts = np.bincount(cells, minlength=math.prod(shape))
        states, gaps = shape[-1], self._gaps[v]
        own, stride = cells[gaps, None], math.prod(shape[family.index(v) + 1 :])
        tried = own + stride * (np.arange(self._levels[v]) - self.codes[v, gaps, None])
        in_cell = counts[tried] - (tried == own)
        in_stratum = counts.reshape(-1, states).sum(axis=1)[tried // states]
        in_stratum -= tried // states == own // states
        return np.log((in_cell + 1 / states) / (in_stratum + 1))
