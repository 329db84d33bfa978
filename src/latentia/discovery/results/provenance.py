"""Why each edge is there or missing, and why each mark is what it is."""

from dataclasses import dataclass

from latentia.graph.edges import Edge
from latentia.runtime.results import Document, plain


@dataclass(frozen=True)
class Separator:
    """`given` makes a and b independent. Without a p-value, the order search's score said so."""

    a: str
    b: str
    given: tuple[str, ...]
    p_value: float | None


@dataclass(frozen=True)
class EdgeEvidence:
    """The reasons for an edge's left and right mark (None for an open one), and the p-value of
    its two ends given the parents of both. `strength` is their partial correlation, which is not
    `signed` for categories of three or more levels."""

    edge: Edge
    reasons: tuple[str | None, str | None]
    p_value: float | None
    strength: float | None = None
    signed: bool = False

    @property
    def strength_text(self) -> str:
        return "" if self.strength is None else f"{self.strength:{'+' * self.signed}.2f}"


@dataclass(eq=False, repr=False)
class Provenance:
    """The evidence of a saved result."""

    edges: tuple[EdgeEvidence, ...]
    separators: tuple[Separator, ...]

    def to_dict(self) -> Document:
        evidence = plain(self.edges)
        for each in (each for each in evidence if each["strength"] is None):
            del each["strength"], each["signed"]
        return {"evidence": evidence, "separators": plain(self.separators)}

    def separator(self, a: str, b: str) -> Separator | None:
        return next((s for s in self.separators if {s.a, s.b} == {a, b}), None)
