"""What the result of `find_latents` holds."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from latentia.graph.graph import Graph
from latentia.latent.sem.fit_indices import ModelFit
from latentia.runtime.results import Result

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class LatentEffect:
    """A direct effect between hidden variables, in standard deviations, with its 95% interval."""

    cause: str
    effect: str
    estimate: float
    interval: tuple[float, float]
    p_value: float


@dataclass(frozen=True)
class Reliability:
    """How well a latent is measured.

    `omega` is the share of the variance of its items' sum that it explains (McDonald's, and for
    ordinal items Green and Yang's), and `alpha` is Cronbach's lower bound on that. Both take the
    items standardised, and reversed ones turned. `variance_extracted` is the mean squared loading,
    and `scores` the squared correlation of the latent with its scores.
    """

    items: int
    omega: float
    alpha: float
    variance_extracted: float
    scores: float


@dataclass(frozen=True)
class MeasuredFactor:
    """A factor that stands in the place of its items, with their standardised `loadings`.

    `shared_noise` pairs an item of its own with another whose residual is correlated with it.
    """

    name: str
    loadings: Mapping[str, float]
    cross_loadings: Mapping[str, float] = field(default_factory=dict)
    shared_noise: tuple[tuple[str, str], ...] = ()
    omega: float = 0.0


@dataclass(frozen=True, repr=False)
class HiddenCausesRecord(Result):
    """The fields of a `HiddenCauses`."""

    graph: Graph | None
    method: str
    reason: str | None = None
    latents: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    clustering: str | None = None
    order: tuple[tuple[str, ...], ...] = ()
    blocks: tuple[tuple[str, ...], ...] = ()
    loadings: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    cross_loadings: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    loading_errors: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    residual_correlations: tuple[tuple[str, str, float], ...] = ()
    general: Mapping[str, float] = field(default_factory=dict)
    reliability: Mapping[str, Reliability] = field(default_factory=dict)
    effects: tuple[LatentEffect, ...] = ()
    correlations: tuple[tuple[str, str, float], ...] = ()
    possible: tuple[tuple[str, ...], ...] = ()
    unclustered: Mapping[str, str] = field(default_factory=dict)
    impure: Mapping[str, str] = field(default_factory=dict)
    weak: Mapping[str, str] = field(default_factory=dict)
    fit: ModelFit | None = None
    rows: int | None = None
    types: Mapping[str, str] = field(default_factory=dict)
    left_out: Mapping[str, str] = field(default_factory=dict)
    assumptions: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    trace: tuple[str, ...] = ()
    call: str = ""
    _scores: "Callable[[bool], pd.DataFrame] | None" = field(default=None, compare=False)
    _correlations: "Callable[[], pd.DataFrame] | None" = field(default=None, compare=False)
