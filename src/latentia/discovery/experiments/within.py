"""Tests of independence that hold whatever the conditions did to the rows."""

from collections.abc import Collection, Sequence

import numpy as np
from scipy.special import chdtrc, chdtri

from latentia.data.table import Table
from latentia.evidence.independence.batch import PADDING, Batch, IndependenceTest, Indices
from latentia.evidence.independence.fisher_z import TOLERANCE
from latentia.evidence.independence.registry import choose_test
from latentia.evidence.preparation import prepare
from latentia.evidence.sample import Sample
from latentia.runtime.arrays import Floats

_LEAST_P = 1e-300


class OnSomeRows(IndependenceTest):
    """A test on a part of the rows. A column that is constant there is held fixed already."""

    def __init__(self, table: Table, test: str, seed: int) -> None:
        self.names, self.name = table.names, test
        varies = np.fmax.reduce(table.values) > np.fmin.reduce(table.values)
        self._place = np.full(len(self.names) + 1, PADDING, np.int32)
        self._test = None
        if varies.sum() > 1:
            used = table.select(
                name for name, kept in zip(table.names, varies, strict=True) if kept
            )
            sample = prepare(used, test=test, claims=None).whole()
            self._place[[table.index(name) for name in sample.names]] = range(len(sample.names))
            self._test = choose_test(sample, test, seed)

    def cost(self, size: int) -> float:
        return self._test.cost(size) if self._test else 0.0

    def p_values(self, batch: Batch, floor: float = 0.0) -> Floats:
        pairs = self._place[np.repeat(batch.pairs, np.diff(batch.starts), axis=0)]
        p_values, asked = np.full(len(pairs), np.nan), (pairs != PADDING).all(axis=1)
        if self._test and asked.any():
            moved = Batch.one_each(pairs[asked, 0], pairs[asked, 1], self._place[batch.sets[asked]])
            p_values[asked] = self._test.p_values(moved)
        return p_values


class WithinConditions(IndependenceTest):
    """Fisher's combination of the tests within each condition that set neither end.

    Setting a node cuts the edges into it, so pooled rows follow no one model. Within a condition
    every independence of the undisturbed graph still holds.
    """

    def __init__(
        self,
        pooled: Sample,
        parts: Sequence[tuple[OnSomeRows, Collection[int]]],
        like: IndependenceTest,
    ) -> None:
        self.names, self.name, self._pooled = pooled.names, like.name, pooled
        self.notes = (
            *like.notes,
            "Links were tested within each condition, and the tests combined.",
        )
        self._parts = [(test, list(cut)) for test, cut in parts]

    def cost(self, size: int) -> float:
        return sum(test.cost(size) + 1e-7 for test, _ in self._parts)

    def p_values(self, batch: Batch, floor: float = 0.0) -> Floats:
        total, count = np.zeros(len(batch.sets)), np.zeros(len(batch.sets))
        for test, cut in self._parts:
            uncut = np.repeat(~np.isin(batch.pairs, cut).any(axis=1), np.diff(batch.starts))
            p_values = np.full(len(total), np.nan)
            p_values[uncut] = test.p_values(batch.where(uncut))
            total -= 2 * np.nan_to_num(np.log(np.maximum(p_values, _LEAST_P)))
            count += ~np.isnan(p_values)
        return np.where(count > 0, chdtrc(2 * np.maximum(count, 1), total), np.nan)

    def prone_to_coincidence(self, pairs: Indices) -> np.ndarray:
        return np.ones(len(pairs), bool)

    def overstatement(self, x: int, y: int, given: tuple[int, ...], p_value: float) -> float:
        """What pooling the conditions adds to the dependence that is seen within them."""
        moments = self._pooled.moments
        widths = np.diff(moments.starts)

        def volume(*nodes: int) -> float:
            block = moments.select([*nodes, *given]).correlation
            return float(np.linalg.slogdet(block + TOLERANCE * np.eye(len(block)))[1])

        deviance = moments.most_rows * (volume(x) + volume(y) - volume() - volume(x, y))
        return max(deviance - float(chdtri(widths[x] * widths[y], p_value)), 0.0)
