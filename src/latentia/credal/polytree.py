"""Exact marginals in one pass, for the atoms of a DAG whose ancestors form a tree."""

from typing import NamedTuple

import numpy as np

from latentia.credal.credal_set import Conditional, CredalSet, Witness
from latentia.credal.programme import Interval


class _End(NamedTuple):
    probability: float
    # For each parent, whether it is at its upper end.
    corner: tuple[int, ...]


class PolytreeMarginals:
    """Parents with no ancestor in common are independent and vary freely, so an atom's bounds lie
    at a corner of theirs (Fagiuoli and Zaffalon 1998). This needs a network of tables alone."""

    def __init__(self, beliefs: CredalSet) -> None:
        self._beliefs = beliefs
        self._ends: dict[str, tuple[_End, _End]] = {}
        if not beliefs.is_separate:
            return
        ancestry: dict[str, int] = {}
        for at, atom in enumerate(beliefs.structure.order):
            parents = beliefs.structure.boundary[atom]
            if atom in beliefs.tables and all(parent in ancestry for parent in parents):
                # Sets as bits: they are disjoint if adding them carries nowhere.
                above = sum(ancestry[parent] for parent in parents)
                if above.bit_count() == sum(ancestry[parent].bit_count() for parent in parents):
                    ancestry[atom] = above | 1 << at
                    self._ends[atom] = self._end(atom, upper=False), self._end(atom, upper=True)

    def interval(self, atom: str) -> Interval | None:
        ends = self._ends.get(atom)
        return ends and (ends[0].probability, ends[1].probability)

    def witness(self, atom: str, upper: bool) -> Witness:
        tables, sides = {}, [(atom, int(upper))]
        for node, side in sides:
            table = self._beliefs.tables[node]
            tables[node] = Conditional(table.parents, table.upper if side else table.lower)
            sides += zip(table.parents, self._ends[node][side].corner, strict=True)
        return Witness(tables=tables)

    def _end(self, atom: str, upper: bool) -> _End:
        table = self._beliefs.tables[atom]
        values = table.upper if upper else table.lower
        # Each step trades a parent's axis of truth values for a last axis of its two ends.
        for parent in table.parents:
            true = np.array([end.probability for end in self._ends[parent]])
            values = np.tensordot(values, np.array([1 - true, true]), axes=(0, 0))
        corner = np.unravel_index(values.argmax() if upper else values.argmin(), values.shape)
        return _End(float(values[corner]), tuple(map(int, corner)))
