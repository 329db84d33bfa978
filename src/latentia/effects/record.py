"""What the answer to "what does X do to Y?" holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from latentia.discovery.results.discovery import Discovery
from latentia.evidence.checking import Independence
from latentia.graph.graph import Graph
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


@dataclass(frozen=True)
class SurvivalCurve:
    """A share of the population over time if all had this `arm`, with 95% limits at each time."""

    arm: str
    times: tuple[float, ...]
    values: tuple[float, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]


@dataclass(frozen=True)
class Survival:
    """What goes with a difference in the risk of `event` by the `horizon`.

    `restricted_mean` compares the time free of any event up to then, and `competing` the risk of
    another event. `curves` are the shares free of any event, and `incidence` those with this one.
    """

    event: str
    horizon: float
    restricted_mean: tuple[Contrast, ...]
    curves: tuple[SurvivalCurve, ...]
    incidence: tuple[SurvivalCurve, ...]
    competing: tuple[Contrast, ...]


@dataclass(frozen=True)
class MissingOutcomes:
    """So many `rows` lack the outcome. Whatever they would show, the effect is within `bounds`."""

    rows: int
    bounds: Range | None


@dataclass(frozen=True, repr=False, kw_only=True)
class EffectRecord(Result):
    """The fields of an `Effect`."""

    treatment: str
    outcome: str
    verdict: Verdict
    reason: str
    # The chance that a verdict from the data is right; the interval allows for the rest.
    confidence: float | None = None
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
    survival: Survival | None = None
    missing: MissingOutcomes | None = None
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
    # The column behind each of "group", "time", "weights" and "strata", named or found.
    row_structure: Mapping[str, str] = field(default_factory=dict)
    types: Mapping[str, str] = field(default_factory=dict)
    left_out: Mapping[str, str] = field(default_factory=dict)
    assumptions: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    call: str = ""
