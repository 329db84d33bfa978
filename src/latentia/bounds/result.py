"""What causal bounds return."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from latentia.graph.graph import Graph
from latentia.optimize.program import Interval
from latentia.runtime.results import Result
from latentia.runtime.wording import bulleted, counted, paragraphs, span


@dataclass(frozen=True, repr=False)
class CausalBounds(Result):
    """The values of a causal quantity that the observed distribution leaves possible.

    `lower` and `upper` take the observed shares as exact. `interval` adds sampling error: it
    covers the true bounds, and so the true value, with probability at least `level`. `sharp`
    says that no narrower bounds follow from the assumptions.
    """

    estimand: str
    question: str
    lower: float
    upper: float
    sharp: bool
    method: str
    interval: Interval | None = None
    level: float | None = None
    rows: int | None = None
    graph: Graph | None = None
    left_out: Mapping[str, str] = field(default_factory=dict)
    assumptions: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    call: str = ""

    @property
    def summary(self) -> str:
        """The bounds and their sampling error, for another result to quote."""
        text = f"{self.question} lies in {span(self.lower, self.upper)}."
        if self.interval is None or self.level is None or self.rows is None:
            return text
        return (
            f"{text} With the sampling error of {counted(self.rows, 'row')}, it lies in "
            f"{span(*self.interval)} (at least {100 * self.level:g}% confidence)."
        )

    def __str__(self) -> str:
        width = "No narrower bounds follow from the assumptions."
        if not self.sharp:
            width = "The bounds are valid, but narrower ones may exist."
        left_out = (f"{name}: {reason}" for name, reason in self.left_out.items())
        blocks = [
            paragraphs(self.summary, f"Method: {self.method}. {width}"),
            bulleted("Assumed:", self.assumptions),
            bulleted("Left out:", left_out),
            bulleted("Notes:", self.notes),
        ]
        return "\n\n".join(filter(None, blocks))
