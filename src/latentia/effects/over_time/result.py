"""The answer to "what does a change in X do to Y, step by step?"."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from latentia.discovery.results.discovery import Discovery
from latentia.effects.record import Interval, Verdict
from latentia.graph.graph import Graph
from latentia.runtime.results import Result
from latentia.runtime.wording import bulleted, figure, wrapped

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class StepEffect:
    """The effect after `step` steps, with its 95% interval.

    Where the verdict is ambiguous there is no estimate, and `interval` spans those of `possible`.
    """

    step: int
    estimate: float | None
    interval: Interval
    standard_error: float | None
    possible: tuple[float, ...] = ()


@dataclass(frozen=True, repr=False)
class EffectOverTime(Result):
    """What one `change` in the treatment, at a single step, does to the outcome then and later.

    `steps[k]` is for k steps later; there are none if the verdict is confounded. The treatment's
    own later values run their course. `adjustment` lists the nodes that were held fixed.
    """

    treatment: str
    outcome: str
    change: str
    verdict: Verdict
    reason: str
    steps: tuple[StepEffect, ...]
    adjustment: tuple[str, ...]
    assumptions: tuple[str, ...]
    notes: tuple[str, ...]
    search: Discovery
    call: str

    @property
    def graph(self) -> Graph:
        return self.search.graph

    def to_frame(self) -> "pd.DataFrame":
        """A row for each step."""
        import pandas as pd

        rows = [(each.step, each.estimate, *each.interval) for each in self.steps]
        return pd.DataFrame(rows, columns=["step", "estimate", "low", "high"])

    def __str__(self) -> str:
        sections = (
            wrapped(f"The effect on {self.outcome} of {self.change}, at one step."),
            wrapped(f"Verdict: {self.verdict}. {self.reason}"),
            "\n".join(self._table()),
            bulleted("Notes:", self.notes),
            bulleted("This assumes:", self.assumptions if self.steps else ()),
        )
        return "\n\n".join(filter(None, sections))

    def _table(self) -> Iterator[str]:
        if self.steps:
            yield f"  {'Steps later':>11}  {'Effect':>20}  95% interval"
        for each in self.steps:
            ends = (
                (min(each.possible), max(each.possible))
                if each.estimate is None
                else [each.estimate]
            )
            value, (low, high) = " to ".join(map(figure, ends)), map(figure, each.interval)
            yield f"  {each.step:>11}  {value:>20}  {low} to {high}"
