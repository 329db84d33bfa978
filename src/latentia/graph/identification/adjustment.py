"""What to adjust for: the generalised adjustment criterion (Perković et al. 2018)."""

from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import islice

from latentia.graph.edges import ARROW, CIRCLE, TAIL, Links
from latentia.graph.graph import Graph, GraphLike
from latentia.graph.orientation import meek
from latentia.graph.orientation.marks import Marks, Reason
from latentia.graph.paths.reachability import (
    connected,
    descendants,
    possible_ancestors,
    possible_descendants,
    reach,
)
from latentia.graph.paths.separators import minimal_separators, without_edges
from latentia.runtime.errors import InputError, LimitError
from latentia.runtime.names import Name, Names

MAX_SETS = 10_000


def adjustment_sets(
    graph: GraphLike, treatment: Name, outcome: Name, *, including: Names = (), direct: bool = False
) -> list[tuple[str, ...]]:
    """The minimal sets of measured nodes that identify a total effect.

    Args:
        graph: A graph of any kind, its text, or a result that has one.
        treatment: The cause.
        outcome: The effect.
        including: Nodes that every set must hold.
        direct: Give the sets for the coefficient of the direct edge in a linear model instead.

    Returns:
        The sets, smallest first. `[]` means that none is valid, and `[()]` that nothing needs
        adjusting for.

    Examples:
        >>> lt.adjustment_sets("X <-- Z --> Y; X --> Y", "X", "Y")
        [('Z',)]
    """
    question = Adjustment(Graph.of(graph), treatment, outcome, including)
    require_known_kind(question.graph, treatment, outcome)
    found = list(
        islice(question.direct_sets() if direct else question.minimal_sets(), MAX_SETS + 1)
    )
    if len(found) > MAX_SETS:
        raise LimitError(
            f"There are over {MAX_SETS:,} minimal adjustment sets. Fix some of their members with "
            "`including`."
        )
    return sorted((tuple(sorted(names)) for names in found), key=lambda names: (len(names), names))


def require_known_kind(graph: Graph, treatment: Name, outcome: Name) -> None:
    """Refuse a graph that may be a MAG, where a MAG would not identify the effect."""
    if graph.kind_in_doubt and Adjustment(graph.replace(kind="mag"), treatment, outcome).obstacles:
        raise InputError(
            f"The graph's file does not say whether it is a {graph.kind.upper()} or a MAG. In a "
            f"MAG, an arrow out of {treatment} could hide a common cause, so the answer depends on "
            f'it. Read the graph with kind="{graph.kind}" or kind="mag" (--kind).'
        )


class Adjustment:
    """The criterion for one treatment and one outcome, in a legal graph of any kind.

    Selection nodes count as adjusted for, so the effect is that among the selected.
    """

    def __init__(self, graph: Graph, treatment: Name, outcome: Name, including: Names = ()) -> None:
        graph.require_legal()
        self.graph = graph
        self.x, self.y = graph.index(treatment), graph.index(outcome)
        self._unmeasured = graph.indices(graph.hidden | graph.selected)
        self._included = graph.indices(including) - graph.indices(graph.selected)
        self._held = self._included | graph.indices(graph.selected)
        self._check()
        # Once an MPDAG is amenable, any of its DAGs has the same valid sets.
        self._links = graph.member().links if graph.kind == "mpdag" else graph.links

    def _check(self) -> None:
        graph = self.graph
        if self.x == self.y:
            raise InputError(f"{graph.nodes[self.x]!r} is both treatment and outcome. Name two.")
        for name in graph.named(self._held & {self.x, self.y}):
            raise InputError(f"{name!r} is asked about, so it cannot also be held fixed.")
        for name in graph.named(self._included & self._unmeasured):
            raise InputError(f"{name!r} is hidden, so it cannot be adjusted for.")
        if graph.kind in ("mag", "pag"):
            for a, glyph, b in (edge for edge in graph.edges if edge[1] in ("---", "--o")):
                raise InputError(
                    f"The edge {a} {glyph} {b} of this {graph.kind.upper()} means selection bias, "
                    "under which adjustment does not identify effects. Draw a DAG with its "
                    "selection node instead."
                )

    @cached_property
    def first_steps(self) -> set[int]:
        """The neighbours of the treatment through which it may affect the outcome."""
        x, y, links = self.x, self.y, self.graph.links
        onward = {w for w, near, _ in links[x] if near != ARROW}
        if self.graph.kind == "mpdag":
            return {w for w in onward if _may_lead_to(links, x, w, y)}
        return onward & self._above_outcome

    @cached_property
    def _above_outcome(self) -> set[int]:
        def may_step(node: int, arrival: int, near: int, far: int) -> bool:
            return node != self.x and far != ARROW

        return reach(self._links, [self.y], may_step) - {self.x}

    @property
    def may_cause(self) -> bool:
        """Whether a possibly causal path leads from the treatment to the outcome."""
        return bool(self.first_steps)

    @cached_property
    def obstacles(self) -> tuple[str, ...]:
        """The first steps whose edge may point the other way, or hide a common cause."""
        links, hides = self.graph.links, self.graph.kind in ("mag", "pag")
        directed = {w for w, *marks in links[self.x] if marks == [TAIL, ARROW]}
        return self.graph.named(
            w
            for w in self.first_steps
            if w not in directed or (hides and not visibility_witnesses(links, self.x, w))
        )

    @cached_property
    def mediators(self) -> set[int]:
        """The nodes after the treatment on possibly causal paths, the outcome included."""
        return possible_descendants(self._links, [self.x]) & self._above_outcome

    @cached_property
    def forbidden(self) -> set[int]:
        return possible_descendants(self._links, self.mediators) | {self.x, self.y}

    @cached_property
    def back_doors(self) -> Links:
        """One member of the class, less the first edges of the causal paths.

        An edge with a leaning is there in each form that its circles allow, so a path counts as
        blocked only if it is whichever way the doubt falls.
        """
        graph = self.graph
        links = [list(row) for row in graph.member().links]
        for a, b in (map(graph.index, edge[::2]) for edge in graph.leanings):
            drawn = next(marks for other, *marks in graph.links[a] if other == b)
            for at_a, at_b in ((TAIL, ARROW), (ARROW, TAIL), (ARROW, ARROW)):
                if drawn[0] in (at_a, CIRCLE) and drawn[1] in (at_b, CIRCLE):
                    links[a].append((b, at_a, at_b))
                    links[b].append((a, at_b, at_a))
        return without_edges(links, self.x, self.first_steps)

    def is_valid(self, names: Names) -> bool:
        return self._is_valid(self.graph.indices(names))

    def _is_valid(self, chosen: set[int]) -> bool:
        held = chosen | self._held
        if self.obstacles or held & self.forbidden or (chosen - self._held) & self._unmeasured:
            return False
        return self.y not in connected(self.back_doors, [self.x], held)

    @cached_property
    def _allowed(self) -> set[int]:
        return set(range(len(self._links))) - self.forbidden - self._unmeasured

    @cached_property
    def canonical(self) -> tuple[str, ...] | None:
        """The set that is valid if any is; None if none is."""
        above = possible_ancestors(self._links, {self.x, self.y} | self._held)
        chosen = above & self._allowed
        return self.graph.named(chosen) if self._is_valid(chosen) else None

    @cached_property
    def efficient(self) -> tuple[str, ...] | None:
        """A valid set that gives a precise estimate; None if no set is valid.

        Without hidden nodes it is the optimal set of Henckel et al. (2022). Two steps keep a set
        valid and never raise its variance: adding nodes that it separates from the treatment,
        and dropping those that the rest and the treatment separate from the outcome.
        """
        if self.canonical is None:
            return None
        member = self.graph.member().links
        chosen = self._telling(self.graph.indices(self.canonical))
        chosen |= self._allowed - connected(member, [self.x], chosen | self._held)
        best = self._telling(chosen) | self._included
        return self.graph.named(best) if self._is_valid(best) else self.canonical

    def _telling(self, chosen: set[int]) -> set[int]:
        held = chosen | self._held | {self.x}
        return chosen & connected(self.graph.member().links, [self.y], held)

    def minimal_sets(self) -> Iterator[tuple[str, ...]]:
        """Each minimal valid set, with polynomial delay."""
        if self.canonical is not None:
            yield from self._separators(self.back_doors, self._allowed)

    def direct_sets(self) -> Iterator[tuple[str, ...]]:
        """Each minimal set that meets Pearl's single-door criterion."""
        if self.graph.kind not in ("dag", "admg"):
            raise InputError(
                f"Direct effects need a DAG or an ADMG, but this is a {self.graph.kind.upper()}."
            )
        links = self.graph.links
        cut = without_edges(links, self.x, {self.y})
        below = descendants(links, [self.y]) if self.may_cause else set()
        if not below & self._held:
            allowed = set(range(len(links))) - below - self._unmeasured - {self.x, self.y}
            yield from self._separators(cut, allowed)

    def _separators(self, links: Links, allowed: Collection[int]) -> Iterator[tuple[str, ...]]:
        for nodes in minimal_separators(links, self.x, self.y, allowed, self._held):
            yield self.graph.named(nodes | self._included)

    def open_path(self) -> tuple[str, ...]:
        """Where no set is valid, a non-causal path that the canonical set leaves open."""
        above = possible_ancestors(self._links, {self.x, self.y} | self._held)
        held = (above & self._allowed) | self._held
        walks: list[tuple[tuple[int, ...], int]] = [((self.x,), TAIL)]
        seen = {(self.x, TAIL), (self.x, ARROW)}
        for walk, arrival in walks:
            if walk[-1] == self.y:
                return tuple(self.graph.nodes[node] for node in walk)
            for other, near, far in self.back_doors[walk[-1]]:
                if (other, far) not in seen and (arrival == near == ARROW) == (walk[-1] in held):
                    seen.add((other, far))
                    walks.append(((*walk, other), far))
        return ()


def visibility_witnesses(links: Links, x: int, w: int) -> set[int]:
    """The nodes that show that x --> w hides no common cause in a MAG or PAG (Zhang 2008).

    Each is not adjacent to w, and points into x directly or through colliders that cause w.
    """
    adjacent = {other for other, _, _ in links[w]} | {w}
    parents = {other for other, *marks in links[w] if marks == [ARROW, TAIL]}

    def may_step(node: int, arrival: int, near: int, far: int) -> bool:
        return near == ARROW and (node == x or (arrival == ARROW and node in parents))

    return reach(links, [x], may_step) - adjacent


def _may_lead_to(links: Links, x: int, first: int, y: int) -> bool:
    """Whether some DAG of an MPDAG has a directed path from x to y that starts x --> first."""
    marks = Marks.from_links(links, sufficient=True)
    if marks.direct(x, first, Reason("supposed")):
        meek.close(marks)
    # An undirected edge is followed only on unshielded steps, which takes the previous node: a
    # shortcut over a shielded one may point backwards.
    steps, seen = [(x, first)], {(x, first)}
    for previous, node in steps:
        if node == y:
            return True
        undirected = marks.circles[node] - (marks.adjacent[previous] if previous != x else set())
        for step in ((node, w) for w in (marks.tails[node] | undirected) - {x, previous}):
            if step not in seen:
                seen.add(step)
                steps.append(step)
    return False
