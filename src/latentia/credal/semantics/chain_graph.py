"""The two graphs of a network. Their arcs say what may depend on what; they are not causal."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from latentia.credal.logic.formula import Formula, Sentence, probability_text, quoted
from latentia.graph.edges import Edge
from latentia.runtime.results import Document, Result
from latentia.runtime.wording import listed

Arcs = Mapping[str, frozenset[str]]


def reachable(arcs: Arcs, sources: Iterable[str], avoid: Iterable[str] = ()) -> dict[str, str]:
    """The sources and all that they reach without entering `avoid`, each with the node before."""
    barred = set(avoid)
    before = {source: source for source in sorted(sources) if source not in barred}
    queue = list(before)
    for node in queue:
        for other in sorted(arcs[node]):
            if other not in before and other not in barred:
                before[other] = node
                queue.append(other)
    return before


@dataclass(frozen=True, repr=False)
class Structure(Result):
    """The graph over atoms: an arc from each atom of a condition to each atom that it conditions,
    and an undirected edge between coupled atoms, or in place of two opposite arcs."""

    nodes: tuple[str, ...]
    edges: tuple[Edge, ...]

    @classmethod
    def of(cls, sentences: Sequence[Sentence]) -> "Structure":
        arcs = set()
        for sentence in sentences:
            tails = sentence.atoms if sentence.coupled else sentence.given.atoms
            arcs |= {(a, b) for a in tails for b in sentence.formula.atoms if a != b}
        edges = [
            (a, "---" if (b, a) in arcs else "-->", b)
            for a, b in sorted(arcs)
            if a < b or (b, a) not in arcs
        ]
        return cls(
            tuple(dict.fromkeys(a for s in sentences for a in sorted(s.atoms))), tuple(edges)
        )

    def _gather(self, pairs: Iterable[tuple[str, str]]) -> Arcs:
        found: dict[str, set[str]] = {node: set() for node in self.nodes}
        for node, other in pairs:
            found[node].add(other)
        return {node: frozenset(others) for node, others in found.items()}

    @cached_property
    def undirected(self) -> Arcs:
        lines = [(a, b) for a, glyph, b in self.edges if glyph == "---"]
        return self._gather([*lines, *((b, a) for a, b in lines)])

    @cached_property
    def boundary(self) -> Arcs:
        """Each atom's parents and undirected neighbours."""
        parents = self._gather((b, a) for a, _, b in self.edges)
        return {node: parents[node] | self.undirected[node] for node in self.nodes}

    @cached_property
    def onward(self) -> Arcs:
        """Each atom's children and undirected neighbours."""
        return self._gather((a, b) for b in self.nodes for a in self.boundary[b])

    @cached_property
    def components(self) -> tuple[tuple[str, ...], ...]:
        """The sets that undirected edges join, each after its parents. Those on or below a
        directed cycle are left out."""
        home: dict[str, tuple[str, ...]] = {}
        for node in self.nodes:
            if node not in home:
                members = tuple(sorted(reachable(self.undirected, [node])))
                home |= dict.fromkeys(members, members)
        waiting = dict.fromkeys(home.values(), 0)
        for _, glyph, b in self.edges:
            waiting[home[b]] += glyph == "-->"
        order = [component for component, arcs in waiting.items() if not arcs]
        for component in order:
            for node in component:
                for child in sorted(self.onward[node] - self.undirected[node]):
                    waiting[home[child]] -= 1
                    if not waiting[home[child]]:
                        order.append(home[child])
        return tuple(order)

    @cached_property
    def cycle(self) -> tuple[str, ...]:
        """The atoms along a cycle with at least one arc; empty in a chain graph."""
        # Each component that is left out has an arc from another such, so going up must repeat.
        placed, entered = set(self.order), set[str]()
        if len(placed) == len(self.nodes):
            return ()
        node = min(set(self.nodes) - placed)
        while node not in entered:
            component = reachable(self.undirected, [node])
            entered.update(component)
            node = min(self.parents(component) - placed)
        component = reachable(self.undirected, [node])
        parent = min(self.parents(component) - placed)
        child = min(component.keys() & (self.onward[parent] - self.undirected[parent]))
        before, path = reachable(self.onward, [child]), [parent]
        while path[-1] != child:
            path.append(before[path[-1]])
        return (parent, *reversed(path[1:]))

    @cached_property
    def is_dag(self) -> bool:
        return len(self.components) == len(self.nodes)

    @cached_property
    def order(self) -> tuple[str, ...]:
        """The atoms of a chain graph, each after its parents."""
        return tuple(node for component in self.components for node in component)

    def parents(self, component: Iterable[str]) -> frozenset[str]:
        """The tails of the arcs that enter these atoms."""
        return frozenset().union(*(self.boundary[a] - self.undirected[a] for a in component))

    def within(self, atoms: Iterable[str]) -> "Structure":
        kept = set(atoms)
        return Structure(
            tuple(node for node in self.nodes if node in kept),
            tuple(edge for edge in self.edges if edge[0] in kept and edge[2] in kept),
        )

    @cached_property
    def factorisation(self) -> tuple["Factor", ...] | None:
        """The factors of every positive distribution that meets the Markov condition (of every
        one, in a DAG); None if there is a directed cycle."""
        if self.cycle:
            return None
        return tuple(self._factor(component) for component in self.components)

    def _factor(self, atoms: tuple[str, ...]) -> "Factor":
        given = self.parents(atoms)
        if len(atoms) == 1:
            return Factor(atoms, tuple(sorted(given)), ((*atoms, *sorted(given)),))
        joined = {a: self.boundary[a] for a in atoms}
        joined |= {p: (given - {p}) | (self.onward[p] & set(atoms)) for p in given}
        cliques = (tuple(sorted(c)) for c in _maximal_cliques(joined) if not c <= given)
        return Factor(atoms, tuple(sorted(given)), tuple(sorted(cliques)))

    def to_dict(self) -> Document:
        return super().to_dict() | {"cycle": list(self.cycle)}

    def __str__(self) -> str:
        lone = [quoted(n) for n in self.nodes if not self.boundary[n] and not self.onward[n]]
        return "; ".join([*(f"{quoted(a)} {g} {quoted(b)}" for a, g, b in self.edges), *lone])


def _maximal_cliques(joined: Arcs) -> Iterable[frozenset[str]]:
    """Bron and Kerbosch's search, with a pivot."""
    stack = [(frozenset[str](), frozenset(joined), frozenset[str]())]
    while stack:
        clique, open_, closed = stack.pop()
        if not open_ | closed:
            yield clique
            continue
        pivot = max(open_ | closed, key=lambda node: len(joined[node] & open_))
        for node in open_ - joined[pivot]:
            stack.append((clique | {node}, open_ & joined[node], closed & joined[node]))
            open_, closed = open_ - {node}, closed | {node}


@dataclass(frozen=True)
class Factor:
    """P(atoms | given), which is a normalised product of a function on each clique."""

    atoms: tuple[str, ...]
    given: tuple[str, ...]
    cliques: tuple[tuple[str, ...], ...]

    def __str__(self) -> str:
        return probability_text(names_text(self.atoms), names_text(self.given) or None)

    def split(self) -> str | None:
        """How the factor splits further, if it does."""
        if len(self.cliques) == 1:
            return None
        parts = listed((f"({names_text(clique)})" for clique in self.cliques), most=30)
        return f"{self} is a normalised product of functions of {parts}."


def names_text(atoms: Iterable[str]) -> str:
    return ", ".join(map(quoted, atoms))


@dataclass(frozen=True, repr=False)
class DependencyGraph(Result):
    """A node for each atom and for each occurrence of a longer formula, whose text is in
    `formulas`. Arcs run from a condition's atoms through the formulas to the atoms conditioned."""

    nodes: tuple[str, ...]
    edges: tuple[Edge, ...]
    formulas: Mapping[str, str]

    @classmethod
    def of(cls, sentences: Sequence[Sentence]) -> "DependencyGraph":
        atoms = dict.fromkeys(a for sentence in sentences for a in sorted(sentence.atoms))
        formulas: dict[str, str] = {}
        arcs: list[tuple[str, str]] = []

        def node(formula: Formula, name: str) -> str:
            if formula.operator == "atom":
                return formula.name
            while name in atoms or name in formulas:
                name += "'"
            formulas[name] = str(formula)
            return name

        for sentence in (s for s in sentences if s.formula.atoms):
            head = node(sentence.formula, f"{sentence.label}: {sentence.formula}")
            if sentence.given.atoms:
                tail = node(sentence.given, f"{sentence.label}: | {sentence.given}")
                arcs += [*((a, tail) for a in sorted(sentence.given.atoms)), (tail, head)]
            arcs += [(head, a) for a in sorted(sentence.formula.atoms)]
            if sentence.coupled:
                arcs += [(a, head) for a in sorted(sentence.formula.atoms)]
        edges = tuple((a, "-->", b) for a, b in dict.fromkeys(arcs) if a != b)
        return cls((*atoms, *formulas), edges, formulas)

    def __str__(self) -> str:
        def shown(node: str) -> str:
            return f"[{node}]" if node in self.formulas else quoted(node)

        return "\n".join(f"{shown(a)} --> {shown(b)}" for a, _, b in self.edges) or "No arcs."
