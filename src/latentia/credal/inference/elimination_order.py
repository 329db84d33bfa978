"""The order in which a DAG's atoms are summed out, and whether that is affordable."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from latentia.credal.semantics.chain_graph import Structure, reachable
from latentia.credal.semantics.credal_set import CredalQuery
from latentia.graph.paths.undirected import elimination_order
from latentia.runtime.errors import LimitError

MAX_FACTOR_ATOMS = 15
MAX_OPERATIONS = 300_000

# The axis, kept to the end, that tells the query from its negation.
ANSWER = "\0answer"

Scope = tuple[str, ...]


class BucketOrder(NamedTuple):
    """The atoms that matter, each after its parents, and the scope of each bucket in turn. The
    atom that a bucket sums out comes first in its scope."""

    atoms: list[str]
    buckets: list[Scope]

    @property
    def operations(self) -> int:
        return sum(2 ** len(scope) for scope in self.buckets)


def plan(structure: Structure, question: CredalQuery, spent: int = 0) -> BucketOrder:
    """The atoms with the fewest neighbours go first, and among those the earliest: summing from
    the roots down gives the tightest relaxations. `spent` operations count towards the limit."""
    above = reachable(structure.boundary, question.atoms)
    atoms = [atom for atom in structure.order if atom in above]
    scopes = [{atom, *structure.boundary[atom]} for atom in atoms]
    scopes += [{*question.formula.atoms, ANSWER}, *({*c.atoms} for c in question.given.conjuncts)]
    found = BucketOrder(atoms, list(_buckets(atoms, scopes)))
    if spent + found.operations > MAX_OPERATIONS:
        raise _too_dense(f"{MAX_OPERATIONS:,} operations")
    return found


def _buckets(atoms: list[str], scopes: Iterable[Collection[str]]) -> Iterable[Scope]:
    rank = {atom: at for at, atom in enumerate(atoms)}
    for atom, others in elimination_order(
        scopes, [ANSWER], lambda a, around: (len(around[a]), rank[a])
    ):
        if len(others) >= MAX_FACTOR_ATOMS:
            raise _too_dense(f"{MAX_FACTOR_ATOMS} atoms in one factor")
        yield atom, *sorted(others)


def _too_dense(limit: str) -> LimitError:
    return LimitError(
        f"This question needs more than {limit}, the limit of the factorised programme. "
        'Use method="auto", which gives outer bounds where it must.'
    )
