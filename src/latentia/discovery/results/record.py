"""What the result of a search holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from latentia.discovery.results.provenance import EdgeEvidence, Provenance, Separator
from latentia.graph.graph import Graph
from latentia.graph.knowledge import Knowledge
from latentia.runtime.names import Name
from latentia.runtime.results import Result


@dataclass(frozen=True)
class Dispute:
    """An edge (two nodes) or a triple whose marks the evidence does not settle."""

    nodes: tuple[str, ...]
    reason: str


@dataclass(frozen=True)
class Stability:
    """The share of resamples with each glyph between a and b, read from a; "none" is no edge."""

    a: str
    b: str
    shares: Mapping[str, float]

    @property
    def present(self) -> float:
        return 1 - self.shares.get("none", 0.0)


@dataclass(frozen=True, repr=False)
class DiscoveryRecord(Result):
    """The fields of a `Discovery`."""

    graph: Graph
    method: str
    test: str | None
    alpha: float
    rows: int | None
    tests_run: int
    order: int
    complete: bool
    stopped: str | None
    guarantee: str
    targets: tuple[str, ...]
    knowledge: Knowledge | None
    order_graph: Graph | None
    disputed: tuple[Dispute, ...]
    overruled: tuple[str, ...]
    untested: tuple[tuple[str, str], ...]
    not_examined: Mapping[str, str]
    types: Mapping[str, str]
    left_out: Mapping[str, str]
    assumptions: tuple[str, ...]
    notes: tuple[str, ...]
    call: str
    _provenance: Provenance = field(compare=False)
    resamples: int = 0
    stability: tuple[Stability, ...] = ()

    @property
    def evidence(self) -> tuple[EdgeEvidence, ...]:
        """The reasons and the p-value of each edge, in the order of `graph.edges`."""
        return self._provenance.edges

    def separator(self, a: Name, b: Name) -> Separator | None:
        """The set that removed the edge between two columns; None if they are adjacent."""
        self.graph.indices([a, b])
        return self._provenance.separator(str(a), str(b))
