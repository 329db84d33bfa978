"""The one graph type."""

import os
from collections.abc import Iterable
from functools import cached_property
from typing import Any, Literal, Protocol, cast, get_args

from latentia.graph import text
from latentia.graph.edges import ARROW, CIRCLE, GLYPHS, MARKS, TAIL, Edge, Links, edges_of, spelled
from latentia.graph.explanation import Separation, explain_separation
from latentia.graph.orientation import legality
from latentia.graph.orientation.equivalence import class_marks, member_links
from latentia.graph.paths.projection import project
from latentia.graph.paths.reachability import ancestors, connected, descendants, topological_order
from latentia.runtime.errors import InputError, check_choice, unknown_name
from latentia.runtime.names import Name, Names, as_names
from latentia.runtime.results import Document, Result

Kind = Literal["dag", "admg", "cpdag", "mpdag", "mag", "pag"]

# In the order in which a kind is guessed from the edges.
_EDGES_OF_KIND: dict[Kind, set[str]] = {
    "dag": {"-->"},
    "admg": {"-->", "<->"},
    "mpdag": {"-->", "---"},
    "cpdag": {"-->", "---"},
    "mag": {"-->", "<->", "---"},
    "pag": {"-->", "<->", "---", "o->", "o-o", "--o"},
}


class Graph(Result):
    """An immutable causal graph: named nodes, two marks an edge, and the kind that says what
    the marks mean.

    `hidden` and `selected` name the nodes that are unmeasured, and those that the sample is
    conditioned on. A `partial` PAG holds marks that are true but need not be exactly those of
    one equivalence class, as from RFCI or with added knowledge. `kind_in_doubt` marks a DAG or
    ADMG from a file that may as well mean a MAG.

    `leanings` are edges of a PAG as the data favour them, where it has a circle for a mark that is
    too doubtful to assert. They keep the independences that were found, which circles alone would
    misstate.
    """

    nodes: tuple[str, ...]
    edges: tuple[Edge, ...]
    kind: Kind
    hidden: frozenset[str]
    selected: frozenset[str]
    partial: bool
    kind_in_doubt: bool
    leanings: tuple[Edge, ...]

    def __init__(
        self,
        edges: Iterable[tuple[Name, str, Name]] = (),
        *,
        nodes: Names = (),
        kind: Kind | None = None,
        hidden: Names = (),
        selected: Names = (),
        partial: bool = False,
        kind_in_doubt: bool = False,
        leanings: Iterable[tuple[Name, str, Name]] = (),
    ) -> None:
        drawn = [(str(a), glyph, str(b)) for a, glyph, b in edges]
        ends = (end for a, _, b in drawn for end in (a, b))
        order = tuple(dict.fromkeys([*as_names(nodes), *ends]))
        spellings = tuple(sorted({_checked(edge) for edge in drawn}, key=_by_names))
        favoured = _checked_leanings(leanings, spellings)
        self.__dict__.update(
            nodes=order,
            edges=spellings,
            kind=_checked_kind(spellings, kind),
            hidden=frozenset(as_names(hidden)),
            selected=frozenset(as_names(selected)),
            partial=partial or bool(favoured),
            kind_in_doubt=kind_in_doubt,
            leanings=favoured,
        )
        self.indices(self.hidden | self.selected)

    @classmethod
    def parse(cls, source: str, kind: Kind | None = None, *, partial: bool = False) -> "Graph":
        """Read `"A --> C; B o-> C; E"`. `(U)` marks a hidden node and `[S]` a selection node.

        Without `kind`, the graph takes the first of dag, admg, mpdag, mag and pag that has
        its edges.
        """
        drawing = text.parse(source)
        return cls(
            drawing.edges,
            nodes=drawing.nodes,
            kind=kind,
            hidden=drawing.hidden,
            selected=drawing.selected,
            partial=partial,
            leanings=drawing.leanings,
        )

    @classmethod
    def of(cls, source: object) -> "Graph":
        """A `graph` argument as a Graph: itself, its text, or a result that has one."""
        graph = getattr(source, "graph", source)
        if not isinstance(graph, Graph | str):
            raise InputError(
                f"Expected a graph, but got {type(source).__name__}. Use lt.Graph.parse for text, "
                "lt.read_graph for a file, or latentia.formats for another library's object."
            )
        if isinstance(graph, str) and "." in graph and os.path.isfile(graph):  # noqa: PTH113
            raise InputError(f"{graph} is a file, not a graph. Pass lt.read_graph({graph!r}).")
        return cls.parse(graph) if isinstance(graph, str) else graph

    @classmethod
    def from_links(cls, nodes: Iterable[str], links: Links, kind: Kind, **roles: Any) -> "Graph":
        names = tuple(nodes)
        return cls(edges_of(names, links), nodes=names, kind=kind, **roles)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Graph":
        """The inverse of `to_dict`."""
        options = ("nodes", "kind", "hidden", "selected", "partial", "kind_in_doubt", "leanings")
        return cls(stored["edges"], **{key: stored[key] for key in options if key in stored})

    def to_dict(self) -> Document:
        return {
            "kind": self.kind,
            "nodes": list(self.nodes),
            "edges": [list(edge) for edge in self.edges],
            "hidden": sorted(self.hidden),
            "selected": sorted(self.selected),
            "partial": self.partial,
            **({"kind_in_doubt": True} if self.kind_in_doubt else {}),
            **({"leanings": [list(edge) for edge in self.leanings]} if self.leanings else {}),
        }

    def replace(self, **changes: object) -> "Graph":
        """A copy with some of the constructor's arguments changed."""
        settled: dict[str, object] = {"kind_in_doubt": False} if "kind" in changes else {}
        if self.leanings and "edges" in changes:
            # A leaning lasts as long as its edge stays as it is.
            kept = set(self.edges) & set(Graph(cast("list[Edge]", changes["edges"])).edges)
            pairs = {frozenset(edge[::2]) for edge in kept}
            settled["leanings"] = [e for e in self.leanings if frozenset(e[::2]) in pairs]
        return Graph.from_dict(self.to_dict() | settled | changes)

    def favoured(self) -> "Graph":
        """This graph with its leanings drawn as marks."""
        if not self.leanings:
            return self
        edges = {frozenset(edge[::2]): edge for edge in (*self.edges, *self.leanings)}
        return self.replace(edges=list(edges.values()), leanings=())

    def subgraph(self, nodes: Names) -> "Graph":
        """These nodes and the edges among them."""
        kept = set(self.named(self.indices(nodes)))
        return self.replace(
            nodes=[node for node in self.nodes if node in kept],
            edges=[edge for edge in self.edges if edge[0] in kept and edge[2] in kept],
            hidden=self.hidden & kept,
            selected=self.selected & kept,
        )

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.nodes)}

    @cached_property
    def links(self) -> Links:
        """The edges at each node, in integers, for the algorithms."""
        rows: list[list[tuple[int, int, int]]] = [[] for _ in self.nodes]
        for a, glyph, b in self.edges:
            i, j = self._positions[a], self._positions[b]
            at_a, at_b = MARKS[glyph]
            rows[i].append((j, at_a, at_b))
            rows[j].append((i, at_b, at_a))
        return tuple(map(tuple, rows))

    def index(self, node: Name) -> int:
        if str(node) not in self._positions:
            raise unknown_name("node", node, self.nodes)
        return self._positions[str(node)]

    def indices(self, nodes: Names) -> set[int]:
        return {self.index(node) for node in as_names(nodes)}

    def named(self, indices: Iterable[int]) -> tuple[str, ...]:
        """The names at these positions, in the graph's order."""
        return tuple(self.nodes[i] for i in sorted(indices))

    @property
    def measured(self) -> tuple[str, ...]:
        """The nodes that are neither hidden nor selection nodes."""
        return tuple(n for n in self.nodes if n not in self.hidden and n not in self.selected)

    def edge(self, a: Name, b: Name) -> str | None:
        """The glyph of the edge read from `a` to `b`, such as "<-o"; None if there is none."""
        other = self.index(b)
        row = self.links[self.index(a)]
        return next((GLYPHS[near, far] for node, near, far in row if node == other), None)

    def neighbours(self, node: Name) -> tuple[str, ...]:
        return self.named({other for other, _, _ in self.links[self.index(node)]})

    def parents(self, node: Name) -> tuple[str, ...]:
        return self._joined(node, ARROW, TAIL)

    def children(self, node: Name) -> tuple[str, ...]:
        return self._joined(node, TAIL, ARROW)

    def _joined(self, node: Name, near: int, far: int) -> tuple[str, ...]:
        return self.named(w for w, *marks in self.links[self.index(node)] if marks == [near, far])

    def ancestors(self, nodes: Names) -> tuple[str, ...]:
        """`nodes` and all that reach them along directed edges."""
        return self.named(ancestors(self.links, self.indices(nodes)))

    def descendants(self, nodes: Names) -> tuple[str, ...]:
        """`nodes` and all that they reach along directed edges."""
        return self.named(descendants(self.links, self.indices(nodes)))

    def topological_order(self) -> tuple[str, ...]:
        """The nodes, each after its parents."""
        order = topological_order(self.links)
        if len(order) < len(self.nodes):
            self.require_legal()
        return tuple(self.nodes[i] for i in order)

    def separated(self, a: Names, b: Names, given: Names = ()) -> bool:
        """Whether `given`, with any selection nodes, blocks every path from `a` to `b`.

        This is d-separation in a DAG and m-separation in a graph with hidden causes.
        """
        sources, targets, held = self._query(a, b, given)
        return targets.isdisjoint(connected(self.member().links, sources, held))

    def separated_from(self, a: Names, given: Names = ()) -> tuple[str, ...]:
        """All other nodes that `given` separates from `a`, in one search."""
        sources, _, held = self._query(a, (), given)
        reached = connected(self.member().links, sources, held)
        return self.named(set(range(len(self.nodes))) - reached - held)

    def explain(self, a: Name, b: Name, given: Names = ()) -> Separation:
        """Which paths from `a` to `b` are open, and which chain, fork or collider blocks others."""
        _, _, held = self._query(a, b, given)
        links = self.member().links
        return explain_separation(self.nodes, links, self.index(a), self.index(b), held)

    def _query(self, a: Names, b: Names, given: Names) -> tuple[set[int], set[int], set[int]]:
        sources, targets = self.indices(a), self.indices(b)
        held = self.indices(given) | self.indices(self.selected)
        for node in self.named((sources & targets) | (sources | targets) & held):
            raise InputError(f"Node {node!r} has two roles in the question. Name it only once.")
        return sources, targets, held

    @cached_property
    def defect(self) -> str | None:
        """Why no graph of this kind can look like this one; None if it is legal."""
        return legality.find_defect(self.nodes, self.favoured().links, self.kind, self.partial)

    def is_legal(self) -> bool:
        return self.defect is None

    def require_legal(self) -> None:
        """A PAG with marks beyond those of its class passes too: it is a sound `partial` one."""
        if self.defect and not (
            self.kind == "pag" and legality.narrows_one_class(self.nodes, self.links)
        ):
            raise InputError(f"This is not a legal {self.kind.upper()}: {self.defect}.")

    def member(self) -> "Graph":
        """One DAG of a CPDAG or MPDAG, or one MAG of a PAG. Other kinds are their own member."""
        return self._member if self.kind in ("cpdag", "mpdag", "pag") else self

    @cached_property
    def _member(self) -> "Graph":
        self.require_legal()
        return Graph.from_links(
            self.nodes,
            member_links(self.favoured().links, self.kind),
            "mag" if self.kind == "pag" else "dag",
            hidden=self.hidden,
            selected=self.selected,
        )

    def to_cpdag(self) -> "Graph":
        """The class of the DAGs that have this graph's independences."""
        if self.kind not in ("dag", "cpdag", "mpdag"):
            raise InputError(f"A {self.kind.upper()} allows hidden causes; use to_pag() instead.")
        self.require_legal()
        marks = class_marks(self.member().links, "cpdag")
        return Graph.from_links(
            self.nodes, marks.links(), "cpdag", hidden=self.hidden, selected=self.selected
        )

    def to_mag(self, hidden: Names = (), selected: Names = ()) -> "Graph":
        """The MAG over the measured nodes; `hidden` and `selected` add to the graph's own."""
        self.require_legal()
        held = self.indices(selected) | self.indices(self.selected)
        gone = held | self.indices(hidden) | self.indices(self.hidden)
        kept = [i for i in range(len(self.nodes)) if i not in gone]
        return Graph.from_links(self.named(kept), project(self.member().links, kept, held), "mag")

    def to_pag(self, hidden: Names = (), selected: Names = ()) -> "Graph":
        """The class of the MAGs that have this graph's independences among measured nodes."""
        mag = self.to_mag(hidden, selected)
        return Graph.from_links(mag.nodes, class_marks(mag.links, "pag").links(), "pag")

    def _identity(self) -> tuple[Any, ...]:
        return self.kind, frozenset(self.nodes), self.edges, self.hidden, self.selected

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Graph) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("A Graph is immutable; use replace() for a changed copy.")

    def __str__(self) -> str:
        """The text that `parse` reads back."""
        lone = [n for n in self.measured if not self.links[self._positions[n]]]
        return "; ".join(
            [
                *text.edge_texts(self.edges, self.leanings),
                *map(text.quoted, lone),
                *(f"({text.quoted(node)})" for node in sorted(self.hidden)),
                *(f"[{text.quoted(node)}]" for node in sorted(self.selected)),
            ]
        )

    def as_code(self) -> str:
        return f"lt.{self!r}"

    def __repr__(self) -> str:
        partial = ", partial=True" if self.partial else ""
        return f"Graph.parse({str(self)!r}, kind={self.kind!r}{partial})"


def _by_names(edge: Edge) -> tuple[str, str, str]:
    return edge[0], edge[2], edge[1]


def _checked(edge: Edge) -> Edge:
    a, glyph, b = edge
    if glyph not in MARKS:
        raise unknown_name("edge type", glyph, MARKS)
    if a == b:
        raise InputError(f"The edge {text.edge_text(edge)} joins a node to itself. Remove it.")
    return spelled(a, *MARKS[glyph], b)


def _checked_leanings(
    leanings: Iterable[tuple[Name, str, Name]], edges: tuple[Edge, ...]
) -> tuple[Edge, ...]:
    spellings = sorted(
        {_checked((str(a), glyph, str(b))) for a, glyph, b in leanings}, key=_by_names
    )
    drawn = {(a, b): MARKS[glyph] for a, glyph, b in edges} if spellings else {}
    for a, glyph, b in spellings:
        marks = drawn.get((a, b)) or drawn.get((b, a), ())[::-1]
        changed = {old for old, new in zip(marks, MARKS[glyph], strict=False) if old != new}
        if changed != {CIRCLE}:
            raise InputError(
                f"The leaning {text.edge_text((a, glyph, b))} must fill circles of an edge, and "
                "change no other mark. Draw that edge with circles, or drop the leaning."
            )
    return tuple(spellings)


def _checked_kind(edges: tuple[Edge, ...], kind: Kind | None) -> Kind:
    glyphs = {glyph for _, glyph, _ in edges}
    fitting = next(k for k, allowed in _EDGES_OF_KIND.items() if glyphs <= allowed)
    kind = kind or fitting
    check_choice("kind", kind, get_args(Kind))
    seen: dict[tuple[str, str, bool], Edge] = {}
    for edge in edges:
        a, glyph, b = edge
        if glyph not in _EDGES_OF_KIND[kind]:
            raise InputError(
                f"A {kind.upper()} cannot hold the edge {text.edge_text(edge)}. "
                f"Change the edge, or use kind={fitting!r}."
            )
        # Only an ADMG may join one pair twice, by --> and <->.
        twice = kind == "admg" and glyph == "<->"
        first = seen.setdefault((a, b, twice) if a < b else (b, a, twice), edge)
        if first is not edge:
            raise InputError(
                f"{text.edge_text(first)} and {text.edge_text(edge)} join the same pair, which "
                f"a {kind.upper()} does not allow. Keep one of them."
            )
    return kind


class HasGraph(Protocol):
    """A result that holds a graph."""

    @property
    def graph(self) -> Graph | None: ...


GraphLike = Graph | str | HasGraph
