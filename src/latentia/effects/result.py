"""The answer to "what does X do to Y?", and its parts."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from latentia.discovery.results.discovery import Discovery
from latentia.effects import summary
from latentia.evidence.checking import Independence
from latentia.graph.graph import Graph
from latentia.runtime.errors import unknown_name
from latentia.runtime.names import Name
from latentia.runtime.results import Result

Verdict = Literal["supported", "assumed", "ambiguous", "confounded", "not_a_cause"]
Estimand = Literal["ate", "att"]
Interval = tuple[float, float]


@dataclass(frozen=True)
class Contrast:
    """One comparison, such as "dose = high against low", with its 95% interval."""

    label: str
    estimate: float
    interval: Interval
    standard_error: float


@dataclass(frozen=True)
class Possibility:
    """What the effect is if `condition` holds. Without an `adjustment`, it is exactly zero."""

    condition: str
    estimate: float
    interval: Interval
    adjustment: tuple[str, ...] | None


@dataclass(frozen=True)
class Sensitivity:
    """How strong a hidden common cause would have to be (Cinelli and Hazlett 2020).

    Each figure is a share of the variance that adjustment leaves. A cause that explains
    `robustness_value` of both variables `between` could bring the estimate to zero, and one that
    explains `interval_robustness_value` could bring zero into the interval. `strongest` is the
    measured covariate that confounds most, and `strongest_shares` is what it explains of the two.
    """

    between: tuple[str, str]
    robustness_value: float
    interval_robustness_value: float
    strongest: str | None
    strongest_shares: tuple[float, float] | None


@dataclass(frozen=True)
class Overlap:
    """Histograms of the fitted chance of treatment `level`, one for each group of rows.

    `poor_share` is the share of the rows asked about that have next to no counterparts.
    """

    level: str
    bin_edges: tuple[float, ...]
    counts: Mapping[str, tuple[int, ...]]
    poor_share: float


@dataclass(frozen=True)
class Range:
    """Limits that hold whatever the hidden causes are; `interval` adds the sampling error."""

    label: str
    lower: float
    upper: float
    interval: Interval
    method: str


@dataclass(frozen=True, repr=False, kw_only=True)
class Effect(Result):
    """A verdict on one treatment and one outcome, and the estimate where there is one.

    `estimate`, `interval` and `standard_error` are those of the first of `contrasts`; there are
    more where the treatment or outcome has over two levels. `adjustment` is None where nothing
    was estimated, and empty where nothing needed adjusting for.
    """

    treatment: str
    outcome: str
    verdict: Verdict
    reason: str
    estimand: Estimand = "ate"
    estimate: float | None = None
    interval: Interval | None = None
    standard_error: float | None = None
    adjustment: tuple[str, ...] | None = None
    method: str | None = None
    contrasts: tuple[Contrast, ...] = ()
    # Where a straight line does not fit: chosen values of the treatment against its median.
    curve: tuple[Contrast, ...] = ()
    # The plain association, which is no effect unless nothing confounds it.
    naive: Contrast | None = None
    possible: tuple[Possibility, ...] = ()
    bounds: Range | None = None
    sensitivity: Sensitivity | None = None
    overlap: Overlap | None = None
    would_settle: tuple[str, ...] = ()
    # What the user's own graph implies and the data reject.
    contradictions: tuple[str, ...] = ()
    violations: tuple[Independence, ...] = field(default=(), repr=False)
    # The share of half-samples that gave each verdict.
    stability: Mapping[str, float] = field(default_factory=dict)
    graph: Graph
    # The search behind a learned graph, which can explain each edge.
    search: Discovery | None = field(default=None, repr=False, compare=False)
    rows: int
    types: Mapping[str, str] = field(default_factory=dict)
    left_out: Mapping[str, str] = field(default_factory=dict)
    assumptions: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    call: str = ""

    @property
    def headline(self) -> str:
        """The answer in one sentence."""
        return summary.headline(self)

    def __str__(self) -> str:
        return summary.describe(self)


@dataclass(frozen=True, repr=False)
class EffectTable(Result):
    """The effects of several treatments on several outcomes: `table["X", "Y"]` is an `Effect`.

    `refused` holds (treatment, outcome, reason) for the pairs that the data cannot support.
    """

    effects: tuple[Effect, ...]
    refused: tuple[tuple[str, str, str], ...]
    graph: Graph
    call: str

    def __iter__(self) -> Iterator[Effect]:
        return iter(self.effects)

    def __len__(self) -> int:
        return len(self.effects)

    def __getitem__(self, pair: tuple[Name, Name]) -> Effect:
        answers = {(effect.treatment, effect.outcome): effect for effect in self.effects}
        key = str(pair[0]), str(pair[1])
        if key not in answers:
            raise unknown_name("answer for", key, answers)
        return answers[key]

    def __str__(self) -> str:
        return summary.tabulate(self)
