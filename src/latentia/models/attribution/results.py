"""What the explanations return."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from math import nan
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from latentia.graph.graph import Graph
from latentia.models.kernels.cpt import aligned
from latentia.models.queries.deferred import Deferred
from latentia.models.queries.result import Answer, Range, interval_text
from latentia.runtime.names import Name
from latentia.runtime.results import Document, plain
from latentia.runtime.wording import figure, listed, wrapped

if TYPE_CHECKING:
    import pandas as pd

MAX_PRINTED = 12
# A value within this many standard deviations of its expectation is not called unusual.
UNUSUAL = 2.0

Key = TypeVar("Key")


def with_causes(dag: Graph, target: Name) -> Graph:
    """The target and its ancestors."""
    kept = {dag.nodes[dag.index(target)], *dag.ancestors(target)}
    edges, nodes = [e for e in dag.edges if e[2] in kept], [n for n in dag.nodes if n in kept]
    return Graph(edges, nodes=nodes, kind="dag", hidden=dag.hidden & kept)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Apportioned(Answer, Mapping[Key, float], Generic[Key]):
    """A number for each node or arrow, the largest first, with its `interval`."""

    title: ClassVar[str]

    contributions: Mapping[Key, float]
    interval: Deferred[Mapping[Key, Range] | None] = field(default=Deferred(None))
    error: Mapping[Key, float] | None = None
    graph: Graph = field(repr=False)

    def __getitem__(self, key: Key) -> float:
        return self.contributions[key]

    def __iter__(self) -> Iterator[Key]:
        return iter(self.contributions)

    def __len__(self) -> int:
        return len(self.contributions)

    @property
    def headline(self) -> str:
        raise NotImplementedError

    def label(self, key: Key) -> str:
        return str(key)

    def remark(self, key: Key) -> str:
        return ""

    def to_frame(self) -> "pd.DataFrame":
        """A row for each, with "estimate" and, for a fitted model, "low" and "high"."""
        import pandas as pd

        ends = self.interval
        rows = [(part, *(ends.get(key, (nan, nan)) if ends else ())) for key, part in self.items()]
        columns = ["estimate", *["low", "high"] * bool(ends)]
        return pd.DataFrame(rows, index=[*map(self.label, self)], columns=columns)

    def __str__(self) -> str:
        lines, ends = [], self.interval or {}
        for key, value in list(self.items())[:MAX_PRINTED]:
            limits = interval_text(self.level, *map(figure, ends[key])) if key in ends else ""
            lines.append([f"  {self.label(key)}", figure(value), limits, self.remark(key)])
        more = [f"  ... and {len(self) - MAX_PRINTED:,} more"] * (len(self) > MAX_PRINTED)
        table = [aligned(lines, figures=1)] if lines else []
        return self._with_remarks("\n".join([wrapped(self.headline), *table, *more]))


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class RootCauses(Apportioned[str]):
    """`{node: contribution}`: how far each node's own noise moved the target from its `expected`
    value to its `value` in this row. They sum to that gap, and those that push its way come first.

    For a target with states, the value is 1 for being in the row's `state`. `noises` tells how
    unusual each node is for its parents' values, as a normal score.
    """

    title = "Why is this value what it is?"

    value: float
    expected: float
    sd: float
    state: Any = None
    noises: Mapping[str, float]

    @property
    def root_cause(self) -> str:
        return next(iter(self))

    @property
    def blamed(self) -> tuple[str, ...]:
        return (self.root_cause,)

    @property
    def subject(self) -> str:
        gap = "gap from its expected value" if self.state is None else f"being {self.state}"
        return f"{self.targets[0]}'s {gap}"

    @property
    def headline(self) -> str:
        target, gap = self.targets[0], self.value - self.expected
        if self.state is not None:
            text = f"{target} = {self.state} had a chance of {figure(self.expected, 2)}."
        else:
            distance = abs(gap) / self.sd if self.sd else 0.0
            text = (
                f"{target} = {figure(self.value, 4)} is {figure(abs(gap))} "
                f"{'above' if gap > 0 else 'below'} its expected {figure(self.expected, 4)}, which "
                f"is {distance:.1f} standard deviations"
                f"{' and not unusual' if distance < UNUSUAL else ''}."
            )
        return f"{text} The largest part comes from {self.root_cause}."

    def remark(self, key: str) -> str:
        return f"its own noise {self.noises[key]:+.1f} sd" if key in self.noises else "not recorded"


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class ChangeCauses(Apportioned[str]):
    """`{node: contribution}`: how far the change in each node's mechanism moved the target's mean
    from `old` to `new`. A node whose mechanism shows no change has 0 and no interval, and
    `rest` is what is left.

    For a target with states, the mean is the share of its `state`. `p_values` are those of each
    mechanism's being the same in both tables, with Holm's correction.
    """

    title = "What changed?"

    old: float
    new: float
    rest: float
    state: Any = None
    changed: tuple[str, ...]
    p_values: Mapping[str, float]
    rows: tuple[int, int]
    call: str = ""

    @property
    def blamed(self) -> tuple[str, ...]:
        """The changed nodes whose part is at least a tenth of the largest."""
        largest = max(map(abs, self.values()))
        return tuple(node for node in self.changed if abs(self[node]) >= largest / 10)

    @property
    def subject(self) -> str:
        return f"the shift in {self.targets[0]}"

    @property
    def headline(self) -> str:
        name = self.targets[0]
        subject = (
            f"The mean of {name}" if self.state is None else f"The share of {name} = {self.state}"
        )
        text = f"{subject} went from {figure(self.old, 4)} to {figure(self.new, 4)}."
        if not self.changed:
            return f"{text} No mechanism shows a change, so that may be chance."
        mechanisms = "mechanisms" if self.changed[1:] else "mechanism"
        return (
            f"{text} The {mechanisms} of {listed(self.changed)} changed, which accounts for "
            f"{figure(self.new - self.old - self.rest)} of that {figure(self.new - self.old)}."
        )

    def remark(self, key: str) -> str:
        p = self.p_values[key]
        shown = "p < 0.0001" if p < 1e-4 else f"p = {figure(p, 2)}"
        return f"{'changed' if key in self.changed else 'no sign of change'}, {shown}"


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class ArrowStrengths(Apportioned[tuple[str, str]]):
    """`{(parent, child): strength}`: the share of the child's variance that the arrow carries.

    It is half the mean squared change in the child when the arrow alone is fed another case's
    value. For a line it is the square of the standardised coefficient.
    """

    title = "How much does each arrow carry?"

    @property
    def headline(self) -> str:
        if not self:
            return f"No arrow leads to {listed(self.targets, last='or')}."
        return "The variance that each arrow carries, as a share of its child's."

    def label(self, key: tuple[str, str]) -> str:
        return " --> ".join(key)

    def to_dict(self) -> Document:
        ends: Any = self.interval or {}
        errors = self.error or {}
        arrows = [
            {
                "parent": a,
                "child": b,
                "strength": value,
                "interval": ends.get((a, b)),
                "error": errors.get((a, b)),
            }
            for (a, b), value in self.items()
        ]
        kept = {
            k: v
            for k, v in super().to_dict().items()
            if k not in ("contributions", "interval", "error")
        }
        return kept | {"arrows": plain(arrows)}
