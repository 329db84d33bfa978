"""Making a partial PAG consistent by turning the marks that clash back into circles."""

from operator import and_

from latentia.discovery.skeleton.background import NO_TIER, Constraints
from latentia.graph.orientation.marks import Marks
from latentia.graph.paths.ancestral import ancestor_bits, directed_cycle

# A tail is kept first if the user or an experiment gave it, and next if the simplest rule did.
_TRUST = {"knowledge": 0, "experiment": 0, "R1": 1}


def reopen_contradictions(marks: Marks, constraints: Constraints) -> list[tuple[int, int]]:
    """Keep tails while the ancestry that they claim goes against no arrowhead and no tier."""
    opened = _reopen_undirected_at_arrowheads(marks)
    above = [1 << node for node in marks.nodes]
    below = above.copy()
    # For each node, those that it is known not to be an ancestor of.
    barred = [sum(1 << other for other in marks.arrows[node]) for node in marks.nodes]
    for tier in set(constraints.tier.tolist()) - {NO_TIER}:
        earlier = sum(1 << v for v in marks.nodes if NO_TIER < constraints.tier[v] < tier)
        for node in marks.nodes:
            barred[node] |= earlier if constraints.tier[node] == tier else 0
    if not _any_clash(marks, barred):
        return opened
    directed = [(a, b) for b in marks.nodes for a in sorted(marks.parents(b))]
    for a, b in sorted(directed, key=lambda edge: _TRUST.get(marks.reasons[edge[::-1]].rule, 2)):
        if b not in marks.tails[a]:
            continue  # It was opened with a copy of itself.
        # What reaches b already, or is reached by a, learns nothing from this edge.
        sources, targets = _members(above[a] & ~above[b]), _members(below[b] & ~below[a])
        clashes = [(source, barred[source] & below[b]) for source in sources]
        if any(bits for _, bits in clashes) and _TRUST.get(marks.reasons[b, a].rule) != 0:
            marks.reopen(b, a)
            opened.append((a, b))
            continue
        for source, bits in clashes:
            for other in marks.arrows[source].intersection(_members(bits)):
                marks.reopen(other, source)
                opened.append((source, other))
            below[source] |= below[b]
        for target in targets:
            above[target] |= above[a]
    return opened


def _any_clash(marks: Marks, barred: list[int]) -> bool:
    """One pass over all edges, which spares most graphs the far slower look at each."""
    reversed_links = [[(b, far, near) for b, near, far in row] for row in marks.links()]
    if directed_cycle(reversed_links):
        return True
    return any(map(and_, ancestor_bits(reversed_links), barred))


def _reopen_undirected_at_arrowheads(marks: Marks) -> list[tuple[int, int]]:
    opened = []
    for a in marks.nodes:
        for b in sorted(marks.tails[a]) if marks.arrows[a] else ():
            if a in marks.tails[b]:
                marks.reopen(a, b)
                marks.reopen(b, a)
                opened.append((a, b))
    return opened


def _members(bits: int) -> list[int]:
    members = []
    while bits:
        members.append(bits.bit_length() - 1)
        bits ^= 1 << members[-1]
    return members
