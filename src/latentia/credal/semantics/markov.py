"""The independences that each Markov condition reads off a structure (Cozman 2023)."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from latentia.credal.semantics.chain_graph import Arcs, Structure, names_text, reachable
from latentia.graph.paths.undirected import components
from latentia.runtime.errors import InputError, LimitError, check_choice

CONDITIONS = {
    "lcn": "LMC(LCN)",
    "structure": "LMC(C-STR)",
    "chain": "LMC(C)",
    "directed": "LMC(D)",
    "global": "GMC(C)",
}
MAX_GLOBAL_ATOMS = 12


@dataclass(frozen=True, order=True)
class MarkovStatement:
    """`atoms` are jointly independent of `others`, given the atoms in `given`."""

    atoms: tuple[str, ...]
    others: tuple[str, ...]
    given: tuple[str, ...]

    @classmethod
    def of(cls, *sets: Iterable[str]) -> "MarkovStatement":
        atoms, others, given = (tuple(sorted(names)) for names in sets)
        return cls(atoms, others, given)

    def implies(self, other: "MarkovStatement") -> bool:
        """Whether `other` follows by symmetry, decomposition and weak union."""
        if not set(self.given) <= set(other.given):
            return False
        a, b, c, d = map(set, (self.atoms, self.others, other.atoms, other.others))
        sides_fit = (c <= a and d <= b) or (c <= b and d <= a)
        return sides_fit and set(other.given) <= {*a, *b, *self.given}

    def __str__(self) -> str:
        given = f" | {names_text(self.given)}" if self.given else ""
        return f"{names_text(self.atoms)} ⟂ {names_text(self.others)}{given}"


def obstacle(structure: Structure, markov: str) -> InputError | None:
    """Why this condition cannot be used on this structure, if it cannot."""
    check_choice("Markov condition", markov, CONDITIONS)
    if markov == "directed" and (line := next((e for e in structure.edges if e[1] == "---"), None)):
        return InputError(
            f"LMC(D) is for graphs of arcs alone, but the structure has {' '.join(line)}. "
            'Use markov="lcn" or "chain".'
        )
    if markov == "global" and not structure.is_dag and len(structure.nodes) > MAX_GLOBAL_ATOMS:
        return LimitError(
            f"GMC(C) takes at most {MAX_GLOBAL_ATOMS} atoms unless the structure is a DAG, and "
            f'there are {len(structure.nodes):,}. Use markov="lcn".'
        )
    return None


def statements(structure: Structure, markov: str) -> list[MarkovStatement]:
    """What the condition states. For the global one, statements from which all others follow."""
    if markov == "global" and not structure.is_dag:
        return strongest(_separations(structure))
    found = []
    for node in structure.nodes:
        boundary = structure.boundary[node]
        if markov in ("lcn", "structure"):
            # These two are the same on every network; the second is stated on atoms alone.
            below = reachable(structure.onward, [node], avoid=boundary)
        else:
            below = _descendants(structure, node)
        if others := set(structure.nodes) - {node, *boundary, *below}:
            found.append(MarkovStatement.of([node], others, boundary))
    return found


def constraints(structure: Structure, markov: str) -> list[MarkovStatement]:
    """Statements that are equivalent to the condition, and as few and short as is easy."""
    if not structure.is_dag:
        return strongest(statements(structure, markov))
    earlier = ((node, set(structure.order[:at])) for at, node in enumerate(structure.order))
    return [
        MarkovStatement.of([node], before - structure.boundary[node], structure.boundary[node])
        for node, before in earlier
        if before - structure.boundary[node]
    ]


def strongest(found: Iterable[MarkovStatement]) -> list[MarkovStatement]:
    """Without those that follow from another one."""
    kept: list[MarkovStatement] = []
    for one in sorted(set(found), key=lambda s: (-len(s.atoms + s.others), len(s.atoms), s)):
        if not any(other.implies(one) for other in kept):
            kept.append(one)
    return sorted(kept)


def unstated(
    found: Sequence[MarkovStatement],
    structure: Structure,
    markov: str,
    own: Sequence[MarkovStatement],
) -> list[MarkovStatement]:
    """Those of `found` that the condition `markov`, whose statements are `own`, does not state."""
    if markov == "global":
        return [one for one in found if not separated(structure, one)]
    same = set(own)
    return [one for one in found if one not in same and not any(s.implies(one) for s in own)]


def separated(structure: Structure, claim: MarkovStatement) -> bool:
    """Whether the claim is a separation in the moral graph of all that can reach its atoms."""
    anterior = reachable(structure.boundary, claim.atoms + claim.others + claim.given)
    reached = reachable(_moral(structure, frozenset(anterior)), claim.atoms, avoid=claim.given)
    return reached.keys().isdisjoint(claim.others)


def _descendants(structure: Structure, node: str) -> dict[str, str]:
    """The ends of the walks from `node` that hold an arc, and do not come back to it."""
    level = reachable(structure.undirected, [node])
    children = {child for a in level for child in structure.onward[a] - structure.undirected[a]}
    return reachable(structure.onward, children, avoid=[node])


def _moral(structure: Structure, anterior: frozenset[str]) -> Arcs:
    joined = {a: set(structure.boundary[a] | (structure.onward[a] & anterior)) for a in anterior}
    for component in _pieces(structure.undirected, anterior):
        parents = structure.parents(component)
        for parent in parents:
            joined[parent] |= parents - {parent}
    return {node: frozenset(others) for node, others in joined.items()}


def _pieces(joined: Arcs, nodes: frozenset[str]) -> Iterator[frozenset[str]]:
    """The connected components among `nodes`."""
    return map(frozenset, components(sorted(nodes), joined.__getitem__))


def _separations(structure: Structure) -> Iterator[MarkovStatement]:
    """For each set closed under boundaries, and each minimal separator of its moral graph, each
    full component against the rest. All separations follow by weak union and contraction."""
    for size in range(2, len(structure.nodes) + 1):
        for anterior in map(frozenset, combinations(structure.nodes, size)):
            if all(structure.boundary[node] <= anterior for node in anterior):
                yield from _minimal_separations(_moral(structure, anterior), anterior)


def _minimal_separations(joined: Arcs, nodes: frozenset[str]) -> Iterator[MarkovStatement]:
    """Berry, Bordat and Cogis (2000): each minimal separator leads to the ones beside it."""
    seen: set[frozenset[str]] = set()
    removals = [joined[node] | {node} for node in nodes]
    while removals:
        for piece in _pieces(joined, nodes - removals.pop()):
            if piece not in seen:
                seen.add(piece)
                separator = frozenset().union(*(joined[node] for node in piece)) - piece
                removals += [separator | joined[node] for node in separator]
                yield MarkovStatement.of(piece, nodes - piece - separator, separator)
