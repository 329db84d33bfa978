"""Zhang's (2008) rules R1-R10, which complete a PAG once its colliders are marked.

Each rule is offered one circle, places the marks that follow, and says whether it placed any.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import combinations

from latentia.graph.edges import ARROW, TAIL
from latentia.graph.orientation.marks import Marks, Reason

# Given a discriminating path (d, ..., a, b, c): is b a collider on it? None leaves it open.
Discriminator = Callable[[tuple[int, ...]], bool | None]
_Rule = Callable[[Marks, int, int], bool]
# The circles that a group of rules could settle, each as (other end, node with the circle).
_Circles = Callable[[Marks], Iterable[tuple[int, int]]]
_Reach = Callable[[int, int], set[int]]


def close_arrowheads(pag: Marks, is_collider: Discriminator) -> None:
    """Close under R1-R4, which yields every arrowhead."""
    discriminate = partial(_discriminating_path, is_collider=is_collider)
    while True:
        _close(pag, [_away_from_collider, _away_from_cycle, _double_triangle], _beside_arrowheads)
        if not _sweep(pag, [discriminate], _in_triangles):
            return


def close_selection(pag: Marks) -> None:
    """Close under R5-R7, the tails that only selection bias can explain."""
    _close(pag, [_chordless_cycle])
    _close(pag, [_beside_undirected, _along_tails])


def close_tails(pag: Marks) -> None:
    """Close under R8-R10. They turn o-> into -->, so no path stops being potentially directed."""

    def potentially_directed(node: int) -> set[int]:
        onward = pag.adjacent[node] - pag.arrows[node]
        return {other for other in onward if node not in pag.tails[other]}

    onward = cache(potentially_directed)

    @cache
    def reach(a: int, b: int) -> set[int]:
        return (
            {node for _, node in _uncovered_steps(pag, a, b, onward)} if b in onward(a) else set()
        )

    rules: list[_Rule] = [
        _transitive_tail,
        partial(_detour, reach=reach),
        partial(_two_routes, reach=reach),
    ]
    _close(pag, rules, _behind_arrowheads)


def _sweep(pag: Marks, rules: list[_Rule], offered: _Circles) -> bool:
    fired = False
    for other, node in offered(pag):
        for rule in rules if other in pag.circles[node] else ():
            if rule(pag, other, node):
                fired = True
                break
    return fired


def _close(pag: Marks, rules: list[_Rule], offered: _Circles = Marks.circle_ends) -> None:
    while _sweep(pag, rules, offered):
        pass


def _beside_arrowheads(pag: Marks) -> Iterator[tuple[int, int]]:
    """R1-R3 need an arrowhead at the node that has the circle."""
    for node, (circles, arrows) in enumerate(zip(pag.circles, pag.arrows, strict=True)):
        if circles and arrows:
            for other in tuple(circles):
                yield other, node


def _in_triangles(pag: Marks) -> list[tuple[int, int]]:
    """R4 needs a neighbour of the circle's node to point at the other end."""
    arrows = pag.arrows
    return [
        (other, node)
        for node, (circles, adjacent) in enumerate(zip(pag.circles, pag.adjacent, strict=True))
        for other in circles
        if not arrows[other].isdisjoint(adjacent)
    ]


def _behind_arrowheads(pag: Marks) -> list[tuple[int, int]]:
    """R8-R10 are for edges o->."""
    arrows = pag.arrows
    return [(c, a) for a, circles in enumerate(pag.circles) for c in circles if a in arrows[c]]


def _away_from_collider(pag: Marks, c: int, b: int) -> bool:
    """R1: a *-> b o-* c, with a and c not adjacent, gives b --> c."""
    for a in pag.arrows[b] - pag.adjacent[c]:
        return pag.direct(b, c, Reason("R1", (a, b, c)))
    return False


def _away_from_cycle(pag: Marks, a: int, c: int) -> bool:
    """R2: a --> b *-> c or a *-> b --> c, with a *-o c, gives a *-> c."""
    for b in pag.arrows[c] & pag.adjacent[a]:
        if a in pag.arrows[b] and (b in pag.tails[a] or c in pag.tails[b]):
            return pag.put(a, c, ARROW, Reason("R2", (a, b, c)))
    return False


def _double_triangle(pag: Marks, d: int, b: int) -> bool:
    """R3: a *-> b <-* c and a *-o d o-* c, with a and c not adjacent and d *-o b, give d *-> b."""
    for a, c in combinations(pag.arrows[b] & pag.circles[d], 2):
        if c not in pag.adjacent[a]:
            return pag.put(d, b, ARROW, Reason("R3", (a, b, c, d)))
    return False


def _discriminating_path(pag: Marks, c: int, b: int, is_collider: Discriminator) -> bool:
    """R4: a discriminating path (d, ..., a, b, c) with b o-* c gives b --> c or a <-> b <-> c."""
    path = _shortest_discriminating_path(pag, b, c)
    if path is None or (collider := is_collider(path)) is None:
        return False
    reason = Reason("R4", path)
    if not collider:
        return pag.direct(b, c, reason)
    pag.put(path[-3], b, ARROW, reason)
    pag.put(b, c, ARROW, reason)
    return pag.put(c, b, ARROW, reason)


def _shortest_discriminating_path(pag: Marks, b: int, c: int) -> tuple[int, ...] | None:
    parents = pag.parents(c) - {b}
    paths = [(a, b, c) for a in sorted(parents) if b in pag.arrows[a]]
    seen = {b, c, *(path[0] for path in paths)}
    queue: list[tuple[int, ...]] = list(paths)
    for path in queue:
        for d in sorted(pag.arrows[path[0]] - seen):
            if d not in pag.adjacent[c]:
                return (d, *path)
            if d in parents and path[0] in pag.arrows[d]:
                seen.add(d)
                queue.append((d, *path))
    return None


def _uncovered_steps(
    pag: Marks, first: int, second: int, onward: Callable[[int], set[int]]
) -> Iterator[tuple[int, int]]:
    """The steps of the uncovered walks that begin with (first, second).

    Walks stand in for Zhang's paths, which keeps the search polynomial. A walk can revisit a
    node only round a chordless cycle, and there R5-R7 place the same tails.
    """
    stack = [(first, second)]
    seen = set(stack)
    while stack:
        previous, node = step = stack.pop()
        yield step
        for following in onward(node) - pag.adjacent[previous]:
            if following != previous and (node, following) not in seen:
                seen.add((node, following))
                stack.append((node, following))


def _chordless_cycle(pag: Marks, a: int, b: int) -> bool:
    """R5: a o-o b on an uncovered cycle of o-o edges gives a --- b."""

    def undecided(node: int) -> set[int]:
        ends = pag.adjacent[node] - pag.arrows[node]
        return {other for other in ends if node not in pag.arrows[other]}

    if b not in undecided(a):
        return False
    for previous, node in _uncovered_steps(pag, a, b, undecided):
        if node == a and previous != b and previous not in pag.adjacent[b]:
            reason = Reason("R5", (a, b))
            return pag.put(a, b, TAIL, reason) | pag.put(b, a, TAIL, reason)
    return False


def _beside_undirected(pag: Marks, c: int, b: int) -> bool:
    """R6: a --- b o-* c gives a tail at b."""
    for a in pag.tails[b]:
        if b in pag.tails[a]:
            return pag.put(c, b, TAIL, Reason("R6", (a, b, c)))
    return False


def _along_tails(pag: Marks, c: int, b: int) -> bool:
    """R7: a --o b o-* c, with a and c not adjacent, gives a tail at b."""
    for a in pag.circles[b] - pag.adjacent[c] - {c}:
        if b in pag.tails[a]:
            return pag.put(c, b, TAIL, Reason("R7", (a, b, c)))
    return False


def _transitive_tail(pag: Marks, c: int, a: int) -> bool:
    """R8: a --> b --> c or a --o b --> c, with a o-> c, gives a --> c."""
    for b in pag.tails[a] & pag.arrows[c]:
        if c in pag.tails[b] and a not in pag.tails[b]:
            return pag.put(c, a, TAIL, Reason("R8", (a, b, c)))
    return False


def _detour(pag: Marks, c: int, a: int, reach: _Reach) -> bool:
    """R9: a o-> c, with an uncovered potentially directed path (a, b, ..., c) whose b is not
    adjacent to c, gives a --> c."""
    for b in pag.adjacent[a] - pag.adjacent[c] - {c}:
        if c in reach(a, b):
            return pag.put(c, a, TAIL, Reason("R9", (a, b, c)))
    return False


def _two_routes(pag: Marks, c: int, a: int, reach: _Reach) -> bool:
    """R10: a o-> c, with uncovered potentially directed paths from a to two parents of c that
    begin at non-adjacent nodes, gives a --> c."""
    if len(parents := pag.parents(c)) < 2:
        return False
    starts: Iterable[int] = pag.adjacent[a] - {c}
    routes = [(start, found) for start in starts if (found := reach(a, start) & parents)]
    for (one, found_by_one), (other, found_by_other) in combinations(routes, 2):
        if other not in pag.adjacent[one] and len(found_by_one | found_by_other) > 1:
            return pag.put(c, a, TAIL, Reason("R10", (a, one, other, c)))
    return False
