"""Exact bounds for any structure, with an unknown for each cell of the joint distribution, or of
the marginals that stand in for it."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from latentia.credal.inference.buckets import Decomposition, Scope
from latentia.credal.logic.formula import TRUE, Formula, Sentence
from latentia.credal.semantics import markov
from latentia.credal.semantics.credal_set import (
    Conditional,
    CredalQuery,
    ExtremePoint,
    IntervalTable,
)
from latentia.optimize.program import Indices, Linear, Programme, added, resolvable, total
from latentia.optimize.sequential_lp import with_shares
from latentia.runtime.arrays import Floats

MAX_ATOMS = 12


class JointProgramme:
    """The sentences are linear in the unknowns, and each independence is bilinear.

    All of them are homogeneous, so the unknowns are scaled to make P(given) = 1 (Charnes and
    Cooper 1962). They have no upper bound then, so the bounds cover evidence however rare.
    """

    def __init__(
        self,
        parts: Decomposition,
        sentences: Iterable[Sentence],
        given: Formula,
        tables: Mapping[str, IntervalTable],
    ) -> None:
        self._parts, self._given, self._tables = parts, given, tables
        self.programme = programme = Programme()
        self._most = 1.0 if given == TRUE else math.inf
        self._cells: dict[Scope, Indices] = {}
        self._sums: dict[frozenset[int], int] = {}
        self._add(parts.root)
        for statement in parts.statements:
            self._impose(statement, parts.root)
        for bucket in reversed(parts.buckets):
            rest = sorted(bucket.scope - {bucket.atom})
            earlier = self._grouped(self._home(frozenset(rest)), rest)
            self._add(bucket.scope)
            for old, new in zip(earlier, self._grouped(bucket.scope, rest), strict=True):
                programme.constrain(added([total(self._sum(old)), total(new, -1.0)]), 0.0, 0.0)
                self._sums[frozenset(new.tolist())] = self._sum(old)
            if bucket.statement.others:
                self._impose(bucket.statement, bucket.scope)
        programme.constrain(self._probability(given), 1.0, 1.0)
        for s in sentences:
            home = self._home(s.atoms)
            part, whole = (self._probability(f, home) for f in (s.formula & s.given, s.given))
            programme.constrain_share(part, whole, s.lower, s.upper)

    @classmethod
    def linear(
        cls, atoms: Iterable[str], sentences: Iterable[Sentence], given: Formula
    ) -> "JointProgramme":
        """The programme of the sentences alone. Its unknowns are the worlds, in order."""
        return cls(Decomposition((), frozenset(atoms), ()), sentences, given, {})

    def objective(self, question: CredalQuery) -> Linear:
        return self._probability(question.formula & self._given)

    def point(self, joint: Floats) -> Floats:
        """The unknowns of a distribution, which has an axis for each atom in sorted order."""
        atoms, point = sorted(Scope().union(*self._cells)), np.array(self.programme.lower)
        for scope, cells in self._cells.items():
            point[cells] = joint.sum(tuple(i for i, atom in enumerate(atoms) if atom not in scope))
        for terms, name in self._sums.items():
            point[name] = point[list(terms)].sum()
        return with_shares(self.programme, point, point)

    def distribution(self, point: Floats) -> ExtremePoint:
        point = np.maximum(point, 0.0)
        tables = {}
        for atom, parents, scope in self._parts.buckets:
            false, true = point[self._grouped(scope, [atom], parents)].sum(axis=-1)
            share = np.divide(true, false + true, out=np.zeros(len(true)), where=true > 0)
            tables[atom] = Conditional(parents, share.reshape((2,) * len(parents)))
        joint = point[self._cells[self._parts.root]]
        return ExtremePoint(tuple(sorted(self._parts.root)), joint / joint.sum(), tables)

    def _add(self, scope: Scope) -> None:
        cells = self.programme.variables(2 ** len(scope), upper=self._most)
        self._cells[scope] = cells.reshape((2,) * len(scope))

    def _home(self, atoms: Scope) -> Scope:
        """The first marginal that holds these atoms."""
        return next(scope for scope in self._cells if atoms <= scope)

    def _grouped(self, scope: Scope, *groups: Iterable[str]) -> Indices:
        """A marginal's cells, with an axis for each group's joint value, and one for the rest."""
        axes = [[sorted(scope).index(atom) for atom in group] for group in groups]
        moved = [axis for group in axes for axis in group]
        cells = np.moveaxis(self._cells[scope], moved, range(len(moved)))
        return cells.reshape(*(2 ** len(group) for group in axes), -1)

    def _probability(self, formula: Formula, home: Scope | None = None) -> Linear:
        home = self._home(formula.atoms) if home is None else home
        return total(self._cells[home][formula.table(sorted(home))])

    def _sum(self, cells: Indices) -> int:
        if cells.size == 1:
            return int(cells.flat[0])
        key = frozenset(cells.ravel().tolist())
        if key not in self._sums:
            self._sums[key] = self.programme.define(total(cells), upper=self._most)
        return self._sums[key]

    def _impose(self, statement: markov.MarkovStatement, scope: Scope) -> None:
        """P(x, s, t) = share[s, x] * P(s, t), for each joint value t of the other side."""
        programme = self.programme
        near, far = sorted([statement.atoms, statement.others], key=len)
        table = self._tables.get(near[0]) if len(near) == 1 else None
        for s, by_far in enumerate(self._grouped(scope, statement.given, far, near)):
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
