"""A graph under construction, in integers. Hidden nodes are numbered after the measured columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import combinations, product

from latentia.graph.graph import Graph
from latentia.latent.sem.fit import lay_out
from latentia.latent.sem.model import Pair, PathDiagram


@dataclass
class Draft:
    """`edges` form one DAG that fits; the data do not direct those that are `undecided`."""

    measured: int
    hidden: list[int] = field(default_factory=list)
    edges: list[Pair] = field(default_factory=list)
    undecided: set[Pair] = field(default_factory=set)
    # Undecided edges within a fully joined group, which a covariance of the noises fits as well.
    covaried: set[Pair] = field(default_factory=set)
    # The edges from a latent to an indicator of another, and the columns with correlated noises.
    cross_loadings: set[Pair] = field(default_factory=set)
    shared_noise: list[Pair] = field(default_factory=list)
    blocks: list[tuple[int, ...]] = field(default_factory=list)
    # For each latent of a block, the column that fixes it among the block's possible mixings.
    markers: dict[int, int] = field(default_factory=dict)
    given_names: dict[int, str] = field(default_factory=dict)
    clustering: str | None = None
    # Reasons, by node. That of an `unplaced` column is given only if it ends up without an edge.
    weak: dict[int, str] = field(default_factory=dict)
    unplaced: dict[int, str] = field(default_factory=dict)
    # The same for the members of clusters whose latent the data do not call for.
    refused: dict[int, str] = field(default_factory=dict)
    # Those of these clusters that a latent fits as well as direct links do.
    possible: list[tuple[int, ...]] = field(default_factory=list)
    # Each latent's correlation with a general factor that is not drawn.
    general: dict[int, float] = field(default_factory=dict)
    # The latents and columns that an indicator has to do with, besides its own latent.
    impure: dict[int, list[int]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def dag(self) -> Graph:
        """Each node is named by its number, which is also its position."""
        nodes = range(self.measured + len(self.hidden))
        return Graph(((a, "-->", b) for a, b in self.edges), nodes=nodes, kind="dag")

    def layout(self, also: Iterable[int] = ()) -> PathDiagram:
        directed = (edge for edge in self.edges if edge not in self.covaried)
        return lay_out(directed, [*sorted(self.covaried), *self.shared_noise], self.markers, also)

    def add_hidden(self) -> int:
        self.hidden.append(self.measured + len(self.hidden))
        return self.hidden[-1]

    def join(self, causes: Iterable[int], effects: Iterable[int], decided: bool = True) -> None:
        self._add(list(product(causes, effects)), decided)

    def join_all(self, nodes: Sequence[int]) -> None:
        """Join every two of these nodes that are not yet joined, without a direction."""
        present = set(self.edges)
        pairs = [pair for pair in combinations(sorted(nodes), 2) if pair not in present]
        self._add(pairs, False)
        self.covaried.update(pairs)

    def _add(self, edges: list[Pair], decided: bool) -> None:
        self.edges += edges
        if not decided:
            self.undecided.update(edges)
