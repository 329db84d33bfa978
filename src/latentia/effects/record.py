"""What the answer to "what does X do to Y?" holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from latentia.discovery.results.discovery import Discovery
from latentia.evidence.checking import Independence
from latentia.graph.graph import Graph
from latentia.latent.record import MeasuredFactor
from latentia.runtime.arrays import Floats, Positions
from latentia.runtime.results import Result

Verdict = Literal["supported", "assumed", "ambiguous", "confounded", "not_a_cause"]
Estimand = Literal["ate", "att"]
# Beside those that can be asked for: the compliers' effect, and that at a cutoff.
Population = Literal["ate", "att", "late", "cutoff"]
Scale = Literal["difference", "ratio", "odds_ratio"]
Interval = tuple[float, float]
Entry = TypeVar("Entry")


class ByLevel(dict[str, Entry]):
    """Its keys are levels as text, and a level that is a number or a truth value finds its own."""

    def __missing__(self, level: object) -> Entry:
        if str(level) not in self:
            raise KeyError(f"There is no level {level!r}. Choose from: {', '.join(self)}.")
        return self[str(level)]


@dataclass(frozen=True)
class Contrast:
    """One comparison, such as "dose = high against low", with its 95% interval.

    For a ratio, `standard_error` is that of its logarithm. `p_value` is for no effect.
    """

    label: str
    estimate: float
    interval: Interval
    standard_error: float
    p_value: float | None = None


@dataclass(frozen=True)
class Arm:
    """The mean outcome, or the risk, if all who are asked about had this level of the treatment.

    `rows` had it, and under their weights they tell as much as `effective_rows` of equal weight.
    """

    estimate: float
    interval: Interval
    standard_error: float
    rows: int
    effective_rows: float | None


@dataclass(frozen=True)
class Covariate:
    """A line of table one: a number's mean in each arm, or the share of one `level`.

    `before` and `after` weighting are the differences from the control, in standard deviations.
    Logistic regression has no weights, and so no `after`.
    """

    name: str
    level: str | None
    means: Mapping[str, float]
    deviations: Mapping[str, float]
    missing: int
    before: float
    after: float | None

    @property
    def label(self) -> str:
        return self.name if self.level is None else f"{self.name} = {self.level}"


@dataclass(frozen=True)
class Subgroup:
    """The first contrast within some `rows`; or no figures, and the `reason`.

    The `simultaneous` intervals of all subgroups hold together with 95% confidence.
    """

    label: str
    column: str
    rows: int
    reason: str | None = None
    estimate: float | None = None
    interval: Interval | None = None
    simultaneous: Interval | None = None
    standard_error: float | None = None
    p_value: float | None = None


@dataclass(frozen=True)
class Dose:
    """The mean outcome if all had this dose. All doses' intervals hold together, as a band."""

    dose: float
    estimate: float
    interval: Interval
    standard_error: float


@dataclass(frozen=True)
class Mediation:
    """The first contrast, split at the mediators `through`, under a verdict of its own.

    `confounders` are the columns that do, or may, drive both a mediator and the outcome.
    `interaction` is the part of the indirect difference that needs treatment and mediator together.
    `share` is the indirect part of the total difference, where that is clear of zero.
    """

    through: tuple[str, ...]
    verdict: Verdict
    reason: str
    confounders: tuple[str, ...] = ()
    direct: Contrast | None = None
    indirect: Contrast | None = None
    interaction: Contrast | None = None
    share: Contrast | None = None


@dataclass(frozen=True, eq=False)
class RowFigures:
    """For a table with this `index`: figures of the rows at `origin`, and `effects` of all."""

    index: Any
    origin: Positions
    propensities: Floats | None = None
    weights: Floats | None = None
    effects: Floats | None = None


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


@dataclass(frozen=True)
class DesignCheck:
    """What the rows say of one assumption of a design. `passed` is None if they cannot test it."""

    name: str
    passed: bool | None
    finding: str
    p_value: float | None = None


@dataclass(frozen=True)
class Point:
    at: float
    estimate: float
    interval: Interval
    label: str = ""


@dataclass(frozen=True)
class Profile:
    """The picture of a design: `points` over `across`, with any fitted `lines` as (at, value).

    `divide` is where adoption or the cutoff lies. With `null`, zero is drawn for comparison.
    """

    title: str
    across: str
    measure: str
    points: tuple[Point, ...]
    lines: tuple[tuple[tuple[float, float], ...], ...] = ()
    divide: float | None = None
    null: bool = False


@dataclass(frozen=True, repr=False, kw_only=True)
class EffectRecord(Result):
    """The fields of an `Effect`."""

    treatment: str
    outcome: str
    verdict: Verdict
    reason: str
    # The chance that a verdict from the data is right; the interval allows for the rest.
    confidence: float | None = None
    estimand: Population = "ate"
    scale: Scale = "difference"
    # The scale in the field's words, such as "risk ratio".
    measure: str = "difference"
    estimate: float | None = None
    interval: Interval | None = None
    standard_error: float | None = None
    p_value: float | None = None
    adjustment: tuple[str, ...] | None = None
    method: str | None = None
    contrasts: tuple[Contrast, ...] = ()
    arms: ByLevel[Arm] = field(default_factory=ByLevel)
    covariates: tuple[Covariate, ...] = ()
    subgroups: ByLevel[Subgroup] = field(default_factory=ByLevel)
    # For each column of the subgroups, the p-value for their having one effect.
    heterogeneity: Mapping[str, float] = field(default_factory=dict)
    # The columns with which the effect was found to vary; None if none were sought.
    modifiers: tuple[str, ...] | None = None
    doses: tuple[Dose, ...] = ()
    mediation: Mediation | None = None
    # Where a straight line does not fit: chosen values of the treatment against its median.
    curve: tuple[Contrast, ...] = ()
    # The plain association, which is no effect unless nothing confounds it.
    naive: Contrast | None = None
    possible: tuple[Possibility, ...] = ()
    bounds: Range | None = None
    sensitivity: Sensitivity | None = None
    # The risk ratio with both treatment and outcome that a hidden cause would need to explain away
    # the estimate, and to bring no effect into the interval.
    e_value: float | None = None
    interval_e_value: float | None = None
    overlap: Overlap | None = None
    survival: Survival | None = None
    missing: MissingOutcomes | None = None
    imputations: int = 0
    # The study's design, declared or found; what the rows say of it; and its picture.
    design: str | None = None
    checks: tuple[DesignCheck, ...] = ()
    profile: Profile | None = None
    # How your graph identifies an effect that no adjustment does.
    formula: str | None = None
    # Whether the user fixed the adjustment or the estimator, and what the data say against that.
    planned: bool = False
    objections: tuple[str, ...] = ()
    would_settle: tuple[str, ...] = ()
    # What the user's own graph implies and the data reject.
    contradictions: tuple[str, ...] = ()
    violations: tuple[Independence, ...] = field(default=(), repr=False)
    # The share of half-samples that gave each verdict.
    stability: Mapping[str, float] = field(default_factory=dict)
    graph: Graph
    # The nodes of the graph that are factors.
    factors: tuple[MeasuredFactor, ...] = ()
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
    _rows: RowFigures | None = field(default=None, compare=False)

    @property
    def null(self) -> float:
        """What no effect comes to on this scale."""
        return float(self.scale != "difference")
