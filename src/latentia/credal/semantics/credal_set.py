"""A network's meaning: the distributions that meet its sentences and a Markov condition."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from latentia.credal.logic.formula import Formula, Sentence
from latentia.credal.semantics.chain_graph import Structure, reachable
from latentia.runtime.arrays import Floats

MAX_TABLE_PARENTS = 14


class IntervalTable(NamedTuple):
    """Intervals for P(atom | parents), with an axis of false and true for each parent."""

    parents: tuple[str, ...]
    lower: Floats
    upper: Floats


@dataclass(frozen=True)
class CredalSet:
    """The structure is held apart from the sentences, so that sentences can go while it stays."""

    structure: Structure
    sentences: tuple[Sentence, ...]
    markov: str

    @cached_property
    def _sorted_out(self) -> tuple[dict[str, IntervalTable], list[Sentence]]:
        tables, local, ties = {}, dict[str, list[Sentence]](), []
        for node, parents in self.structure.boundary.items():
            if len(parents) <= MAX_TABLE_PARENTS:
                shape = (2,) * len(parents)
                tables[node] = IntervalTable(
                    tuple(sorted(parents)), np.zeros(shape), np.ones(shape)
                )
        for sentence in self.binding:
            node = min(sentence.formula.atoms, default="")
            if node in tables and _narrow(tables[node], node, sentence):
                local.setdefault(node, []).append(sentence)
            else:
                ties.append(sentence)
        for node, table in tables.items():
            # Sentences that clash on one row say that its parents never take those values.
            if np.any(table.lower > table.upper):
                table.lower[...], table.upper[...] = 0.0, 1.0
                ties += local[node]
        return tables, ties

    @property
    def binding(self) -> list[Sentence]:
        """The sentences that say more than that a probability lies in [0, 1]."""
        return [s for s in self.sentences if s.lower > 0 or s.upper < 1]

    @property
    def tables(self) -> Mapping[str, IntervalTable]:
        """What the sentences say of each atom given its whole boundary."""
        return self._sorted_out[0]

    @property
    def ties(self) -> list[Sentence]:
        """The sentences that `tables` do not express."""
        return self._sorted_out[1]

    @property
    def is_separate(self) -> bool:
        """Whether it is a DAG whose table entries each vary freely, and so surely consistent."""
        return self.structure.is_dag and not self.ties

    @cached_property
    def _indispensable(self) -> set[str]:
        structure = self.structure
        atoms = {atom for sentence in self.ties for atom in sentence.atoms}
        atoms |= {n for n in structure.nodes if structure.undirected[n] or n not in self.tables}
        # Peel off the atoms from which nothing leads to a cycle.
        left = {node: len(structure.onward[node]) for node in structure.nodes}
        leaves = [node for node, children in left.items() if not children]
        for leaf in leaves:
            for parent in structure.boundary[leaf]:
                left[parent] -= 1
                if not left[parent]:
                    leaves.append(parent)
        return atoms | (set(structure.nodes) - set(leaves))

    def core(self, atoms: Iterable[str]) -> list[str]:
        """The atoms that bear on a question about `atoms`.

        Each of the others hangs below them with nothing but a table, so every distribution of
        the core extends to them and they can be left out.
        """
        return sorted(reachable(self.structure.boundary, [*atoms, *self._indispensable]))

    def within(self, core: Iterable[str]) -> "CredalSet":
        kept = set(core)
        sentences = tuple(s for s in self.binding if s.atoms <= kept)
        return replace(self, structure=self.structure.within(kept), sentences=sentences)

    def witness(self, found: "ExtremePoint") -> "ExtremePoint":
        """A distribution of the core, extended to all atoms."""
        middles = {
            node: Conditional(table.parents, (table.lower + table.upper) / 2)
            for node, table in self.tables.items()
            if node not in found.atoms
        }
        return replace(found, tables=middles | dict(found.tables))


def _narrow(table: IntervalTable, node: str, sentence: Sentence) -> bool:
    """Narrow the table by the sentence, if that is all that the sentence says."""
    if sentence.formula.atoms != {node} or node in sentence.given.atoms:
        return False
    if_false, if_true = sentence.formula.table([node])
    rows = sentence.given.table(table.parents)
    # A sentence on several rows bounds only their average, unless it leaves no room.
    certain = sentence.upper == 0 or sentence.lower == 1
    if if_false == if_true or not (certain or np.count_nonzero(rows) <= 1):
        return False
    lower, upper = sentence.lower, sentence.upper
    if if_false:
        # Rounded, so that P(!A) = 0.7 agrees with P(A) = 0.3.
        lower, upper = round(1 - upper, 15), round(1 - lower, 15)
    table.lower[rows] = np.maximum(table.lower[rows], lower)
    table.upper[rows] = np.minimum(table.upper[rows], upper)
    return True


@dataclass(frozen=True, eq=False)
class Conditional:
    """P(atom | parents), with an axis of false and true for each parent."""

    parents: tuple[str, ...]
    probability: Any


@dataclass(frozen=True, eq=False)
class ExtremePoint:
    """One distribution of a network: `joint`, with an axis of false and true for each of `atoms`,
    times a conditional table for every other atom."""

    atoms: tuple[str, ...] = ()
    joint: Floats = field(default_factory=lambda: np.ones(()))
    tables: Mapping[str, Conditional] = field(default_factory=dict)

    def probability(self, world: Mapping[str, bool]) -> float:
        """The probability of one truth value for every atom."""
        product = self.joint[tuple(int(world[atom]) for atom in self.atoms)]
        for atom, table in self.tables.items():
            true = table.probability[tuple(int(world[parent]) for parent in table.parents)]
            product = product * (true if world[atom] else 1 - true)
        return float(product)

    def table(self, atoms: Sequence[str]) -> Floats:
        """The probability of each world, with an axis of false and true for each of its atoms."""
        operands: list[Any] = [self.joint, [*map(atoms.index, self.atoms)]]
        for atom, table in self.tables.items():
            both = np.stack([1 - table.probability, table.probability])
            operands += [both, [*map(atoms.index, (atom, *table.parents))]]
        return np.asarray(np.einsum(*operands, [*range(len(atoms))]))


class Extreme(NamedTuple):
    """A minimum lies between `bound` and `value`, which `witness` attains. An infinite `bound`
    says that no distribution is left."""

    bound: float
    value: float | None = None
    witness: ExtremePoint | None = None

    @property
    def gap(self) -> float:
        return math.inf if self.value is None else self.value - max(self.bound, 0.0)

    def with_best_of(self, other: "Extreme") -> "Extreme":
        """The higher bound and the better witness."""
        best = min(self, other, key=lambda s: math.inf if s.value is None else s.value)
        return best._replace(bound=max(self.bound, other.bound))


class CredalQuery(NamedTuple):
    formula: Formula
    given: Formula

    @property
    def atoms(self) -> frozenset[str]:
        return self.formula.atoms | self.given.atoms

    def negated(self) -> "CredalQuery":
        """Its lower bound is one minus this question's upper bound."""
        return CredalQuery(~self.formula, self.given)
