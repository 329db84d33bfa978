"""Exact bounds for any structure, with an unknown for the probability of each world."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from latentia.credal.logic.formula import TRUE, Formula, Sentence
from latentia.credal.semantics import markov
from latentia.credal.semantics.credal_set import (
    CredalQuery,
    CredalSet,
    Extreme,
    ExtremePoint,
    IntervalTable,
)
from latentia.optimize.program import Deadline, Indices, Linear, Programme, resolvable, total
from latentia.optimize.sequential_lp import minimise_from_relaxation

MAX_ATOMS = 12


class JointProgramme:
    """The sentences are linear in the unknowns, and each independence is bilinear.

    All of them are homogeneous, so the unknowns are scaled to make P(given) = 1 (Charnes and
    Cooper 1962). They have no upper bound then, so the bounds cover evidence however rare.
    """

    def __init__(self, atoms: Iterable[str], sentences: Iterable[Sentence], given: Formula) -> None:
        """The programme of the sentences alone, which is linear."""
        self._atoms = tuple(sorted(atoms))
        self._programme = programme = Programme()
        self._given = given
        self._most = 1.0 if given == TRUE else math.inf
        worlds = programme.variables(2 ** len(self._atoms), upper=self._most)
        self._worlds = worlds.reshape((2,) * len(self._atoms))
        self._sums: dict[bytes, int] = {}
        programme.constrain(self._probability(given), 1.0, 1.0)
        for s in sentences:
            part, whole = self._probability(s.formula & s.given), self._probability(s.given)
            programme.constrain_share(part, whole, s.lower, s.upper)

    @classmethod
    def of(cls, beliefs: CredalSet, given: Formula) -> "JointProgramme":
        """The programme of the sentences and the Markov condition."""
        joint = cls(beliefs.structure.nodes, beliefs.binding, given)
        for statement in markov.constraints(beliefs.structure, beliefs.markov):
            joint._impose(statement, beliefs.tables)
        return joint

    @property
    def rows(self) -> list[tuple[Linear, float, float]]:
        return self._programme.rows

    def least(self, question: CredalQuery, deadline: Deadline) -> Extreme:
        objective = self._probability(question.formula & self._given)
        bound, point = minimise_from_relaxation(self._programme, objective, deadline)
        # A slight widening changes a probability slightly, but it can change a ratio at will.
        if point is None or (self._programme.loosened and self._given != TRUE):
            return Extreme(bound)
        joint = np.maximum(point[self._worlds], 0.0)
        return Extreme(bound, objective.at(point), ExtremePoint(self._atoms, joint / joint.sum()))

    def _probability(self, formula: Formula) -> Linear:
        return total(self._worlds[formula.table(self._atoms)])

    def _sum(self, worlds: Indices) -> int:
        if worlds.size == 1:
            return int(worlds.flat[0])
        key = np.sort(worlds, axis=None).tobytes()
        if key not in self._sums:
            self._sums[key] = self._programme.define(total(worlds), upper=self._most)
        return self._sums[key]

    def _impose(
        self, statement: markov.MarkovStatement, tables: Mapping[str, IntervalTable]
    ) -> None:
        """P(x, s, t) = share[s, x] * P(s, t), for each joint value t of the other side."""
        programme = self._programme
        near, far = sorted([statement.atoms, statement.others], key=len)
        groups = statement.given, far, near
        axes = [self._atoms.index(atom) for group in groups for atom in group]
        worlds = np.moveaxis(self._worlds, axes, range(len(axes)))
        worlds = worlds.reshape(*(2 ** len(group) for group in groups), -1)
        table = tables.get(near[0]) if len(near) == 1 else None
        for s, by_far in enumerate(worlds):
            lower, upper = 0.0, 1.0
            if table is not None and table.parents == statement.given:
                lower, upper = resolvable(float(table.lower.flat[s]), float(table.upper.flat[s]))
            # The share of the first value is what the others leave.
            for x in range(1, 2 ** len(near)):
                share = programme.variable(lower, upper)
                for by_near in by_far:
                    part, whole = self._sum(by_near[x]), self._sum(by_near)
                    programme.constrain_share(total(part), total(whole), lower, upper)
                    if lower < upper:
                        programme.products.append((part, share, whole))
