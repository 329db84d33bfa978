"""What the result of a search holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from latentia.discovery.results.provenance import EdgeEvidence, Provenance, Separator
from latentia.graph.graph import Graph
from latentia.graph.knowledge import Knowledge
from latentia.graph.lags import split
from latentia.latent.record import MeasuredFactor
from latentia.runtime.errors import InputError
from latentia.runtime.names import Name
from latentia.runtime.results import Result
from latentia.runtime.wording import counted, listed


def chance_text(chance: float) -> str:
    """Rounded down, so that only what the user stated shows as certain."""
    return f"{int(chance * 100 + 1e-9)}%"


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


@dataclass(frozen=True)
class Mark:
    """An "arrow" or a "tail", with the chance that it is right."""

    mark: str
    confidence: float


@dataclass(frozen=True)
class Confidence:
    """The chance that a and b are directly linked, and the mark that the data favour at each end.

    An end is None where they favour none. The graph has a circle for a mark below the bar.
    """

    a: str
    b: str
    edge: float
    at_a: Mark | None
    at_b: Mark | None


@dataclass(frozen=True)
class Leaning:
    """A mark at `node`, on its edge with `other`, that the graph leaves open."""

    node: str
    other: str
    mark: str
    confidence: float

    def __str__(self) -> str:
        claim = "does not cause" if self.mark == "arrow" else "causes"
        return f"{self.node} {claim} {self.other} ({chance_text(self.confidence)})"


@dataclass(frozen=True)
class TimeOrder:
    """A question: do these columns come `first` and `last`? That `settles` so many `open` links."""

    first: tuple[str, ...]
    last: tuple[str, ...]
    settles: int
    open: int

    @property
    def tiers(self) -> list[list[str]]:
        """For `Knowledge`, if the answer is yes."""
        return [list(tier) for tier in (self.first, ("*",), self.last) if tier]


@dataclass(frozen=True)
class Condition:
    """One condition of an experiment, which `sets` its `targets` or only pushes them.

    Those are None if unknown. `acted_on` has them, and every column that the data show it to have
    changed by itself rather than through a neighbour.
    """

    label: str
    sets: bool
    targets: tuple[str, ...] | None
    rows: int | None = None
    acted_on: tuple[str, ...] = ()

    def __str__(self) -> str:
        name = self.label + (f" ({counted(self.rows, 'row')})" if self.rows else "")
        if self.targets is None:
            return f"{name} acted on {listed(self.acted_on or ['nothing that shows'])}."
        more = [column for column in self.acted_on if column not in self.targets]
        besides = f" It also seems to act on {listed(more)}." * bool(more)
        return f"{name} {'set' if self.sets else 'acted on'} {listed(self.targets)}.{besides}"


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
    # The nodes that are factors, and the groups of columns that look like the items of one.
    factors: tuple[MeasuredFactor, ...] = ()
    item_blocks: tuple[tuple[str, ...], ...] = ()
    trust: float | None = None
    confidences: tuple[Confidence, ...] = ()
    would_settle: TimeOrder | None = None
    lags: int = 0
    conditions: tuple[Condition, ...] = ()

    def stands_for_itself(self, *nodes: str) -> bool:
        """False for nodes that all lie in the past of a window, as they repeat a later pattern."""
        return not self.lags or any(split(node)[1] == 0 for node in nodes)

    def confidence(self, a: Name, b: Name) -> Confidence | None:
        """That of the edge between two columns and of its marks, read from `a`; None if no edge."""
        if self.graph.edge(a, b) is None:
            return None
        if self.trust is None:
            raise InputError(
                "This search has no confidences. Only the default method gives them, from a table "
                "or a covariance, and without selection bias. Run that."
            )
        found = next(c for c in self.confidences if {c.a, c.b} == {str(a), str(b)})
        turned = Confidence(found.b, found.a, found.edge, found.at_b, found.at_a)
        return found if found.a == str(a) else turned

    @property
    def leanings(self) -> tuple[Leaning, ...]:
        """The marks that the data favour but the graph leaves open, the likeliest first."""
        every = (
            Leaning(node, other, at.mark, at.confidence)
            for each, (_, glyph, _) in zip(self.confidences, self.graph.edges, strict=False)
            for node, other, at, drawn in (
                (each.a, each.b, each.at_a, glyph[0]),
                (each.b, each.a, each.at_b, glyph[2]),
            )
            if at and drawn == "o" and self.stands_for_itself(node, other)
        )
        return tuple(sorted(every, key=lambda leaning: -leaning.confidence))

    @property
    def latents(self) -> dict[str, tuple[str, ...]]:
        """The items of each factor."""
        return {factor.name: tuple(factor.loadings) for factor in self.factors}

    @property
    def evidence(self) -> tuple[EdgeEvidence, ...]:
        """The reasons and the p-value of each edge, in the order of `graph.edges`."""
        return self._provenance.edges

    def separator(self, a: Name, b: Name) -> Separator | None:
        """The set that removed the edge between two columns; None if they are adjacent."""
        self.graph.indices([a, b])
        return self._provenance.separator(str(a), str(b))
