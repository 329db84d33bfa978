"""What keeps a mixed graph from being a MAG (Richardson and Spirtes 2002)."""

from collections.abc import Iterator

from latentia.graph.edges import ARROW, TAIL, Links
from latentia.graph.paths.reachability import topological_order


def directed_cycle(links: Links) -> list[int] | None:
    """The nodes of one directed cycle, in its direction."""
    stuck = set(range(len(links))) - set(topological_order(links))
    if not stuck:
        return None
    trail: dict[int, None] = {}
    node = min(stuck)
    while node not in trail:
        trail[node] = None
        node = min(w for w, *marks in links[node] if marks == [ARROW, TAIL] and w in stuck)
    backwards = list(trail)
    return backwards[backwards.index(node) :][::-1]


def ancestor_bits(links: Links) -> list[int]:
    """For each node of an acyclic graph, its ancestors and itself as the bits of an integer."""
    bits = [1 << node for node in range(len(links))]
    for node in topological_order(links):
        for parent, near, far in links[node]:
            if near == ARROW and far == TAIL:
                bits[node] |= bits[parent]
    return bits


def false_arrowheads(links: Links, above: list[int]) -> Iterator[tuple[int, int]]:
    """Each (a, b) whose edge has an arrowhead at a, although a is an ancestor of b."""
    for a, row in enumerate(links):
        for b, near, _ in row:
            if near == ARROW and above[b] >> a & 1:
                yield a, b


def arrowheads_at_undirected(links: Links) -> Iterator[int]:
    """Each node that has both an undirected edge and an arrowhead."""
    for node, row in enumerate(links):
        if any(near == far == TAIL for _, near, far in row) and any(m == ARROW for _, m, _ in row):
            yield node


def inducing_paths(links: Links, above: list[int]) -> Iterator[list[int]]:
    """Paths of <-> edges that make non-adjacent nodes inseparable: each inner node is an
    ancestor of an end."""
    spouses = [[w for w, near, far in row if near == far == ARROW] for row in links]
    paired = [node for node, row in enumerate(spouses) if row]
    spouse_bits = {node: sum(1 << w for w in spouses[node]) for node in paired}
    for i, a in enumerate(paired):
        for b in paired[:i]:
            if not (spouse_bits[a] & above[b] and spouse_bits[b] & above[a]):
                continue
            if any(other == b for other, _, _ in links[a]):
                continue
            allowed = above[a] | above[b]
            paths, seen = [[a]], {a}
            for path in paths:
                if path[-1] == b:
                    yield path
                    break
                onward = [w for w in spouses[path[-1]] if w not in seen and allowed >> w & 1]
                seen.update(onward)
                paths += [[*path, w] for w in onward]
