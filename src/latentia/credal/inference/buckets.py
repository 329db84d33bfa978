"""The small marginals that can stand in for a joint distribution under Markov statements.

An atom that is independent of all others given some of them is a table times the joint of the
rest. If its other statements then follow from those of the rest, it can leave that joint. What
remains of it is one marginal, its bucket, on the atoms with which sentences name it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from latentia.credal.semantics.chain_graph import Structure
from latentia.credal.semantics.markov import MarkovStatement, strongest

Scope = frozenset[str]
# An atom and its parents.
Family = tuple[str, tuple[str, ...]]
Statements = Sequence[MarkovStatement]

# In edges lost. It makes the DAGs of different seeds differ.
_NOISE = 1.5


class Bucket(NamedTuple):
    """`atom` depends on `parents` alone, among `scope` and all atoms of later buckets."""

    atom: str
    parents: tuple[str, ...]
    scope: Scope

    @property
    def statement(self) -> MarkovStatement:
        others = self.scope - {self.atom, *self.parents}
        return MarkovStatement.of([self.atom], others, self.parents)


class Decomposition(NamedTuple):
    """The buckets in turn, and the atoms that stay in one joint, with their statements."""

    buckets: tuple[Bucket, ...]
    root: Scope
    statements: tuple[MarkovStatement, ...]


def decompose(atoms: Scope, statements: Statements, scopes: Iterable[Scope]) -> Decomposition:
    """It stands for just the distributions that meet the statements, and each of `scopes` lies in
    a bucket or in the root."""
    return _peel(atoms, statements, scopes, _exact_families)


def restrict(
    structure: Structure, statements: Statements, scopes: Iterable[Scope], seed: int
) -> Decomposition:
    """Like `decompose`, but for a DAG in which the statements hold, so it may leave distributions
    out. Its tables vary freely, which makes witnesses far easier to find."""
    rng = np.random.default_rng(seed)

    def families(atoms: Scope, left: Statements) -> list[Family]:
        if (exact := _exact_families(atoms, left)) or not left:
            return exact
        found = (_widest_family(structure, atom, atoms, left, rng) for atom in sorted(atoms))
        return [min(found, key=lambda f: _loss(structure, f, atoms) + _NOISE * rng.random())]

    return _peel(frozenset(structure.nodes), statements, scopes, families)


def _peel(
    root: Scope,
    left: Statements,
    scopes: Iterable[Scope],
    families: Callable[[Scope, Statements], list[Family]],
) -> Decomposition:
    needed, buckets = set(scopes), []
    while found := [
        Bucket(atom, parents, Scope([atom, *parents]).union(*(s for s in needed if atom in s)))
        for atom, parents in families(root, left)
    ]:
        buckets.append(bucket := min(found, key=lambda b: (len(b.scope), b.atom, b.parents)))
        gone = {bucket.atom}
        root -= gone
        needed = {scope for scope in needed if bucket.atom not in scope} | {bucket.scope - gone}
        rests = (
            MarkovStatement.of(*({*part} - gone for part in (s.atoms, s.others, s.given)))
            for s in left
        )
        left = strongest(s for s in rests if s.atoms and s.others)
    return Decomposition(tuple(buckets), root, tuple(left))


def _sides(statement: MarkovStatement, atom: str) -> Iterator[set[str]]:
    """An atom whose parents lie in one of these sets keeps a statement that holds without it."""
    for side in (statement.atoms, statement.others):
        if atom in side or atom in statement.given:
            yield {*side, *statement.given}


def _exact_families(atoms: Scope, statements: Statements) -> list[Family]:
    """The atoms that can leave the joint without loss. A statement that has one of them among
    its given atoms is weaker than it would be without."""
    return [
        (side[0], s.given)
        for s in statements
        if len(s.atoms + s.others + s.given) == len(atoms)
        for side in (s.atoms, s.others)
        if len(side) == 1
        and not any(side[0] in other.given for other in statements)
        and all({*s.given} <= room for other in statements for room in _sides(other, side[0]))
    ]


def _widest_family(
    structure: Structure, atom: str, atoms: Scope, statements: Statements, rng: np.random.Generator
) -> Family:
    parents, adjacent = atoms - {atom}, structure.boundary[atom] | structure.onward[atom]
    for statement in statements:
        rooms = [parents & side for side in _sides(statement, atom)]
        parents = max(rooms, key=lambda room: len(room & adjacent) + rng.random(), default=parents)
    return atom, tuple(sorted(parents))


def _loss(structure: Structure, family: Family, atoms: Scope) -> float:
    """The edges that the family cuts, and half for each arc that it turns round."""
    atom, parents = family
    adjacent = (structure.boundary[atom] | structure.onward[atom]) & atoms
    return len(adjacent - {*parents}) + len(adjacent - structure.boundary[atom]) / 2
