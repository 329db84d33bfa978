"""What `find_latents` returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from latentia.graph.graph import Graph
from latentia.runtime.errors import InputError
from latentia.runtime.results import Result

if TYPE_CHECKING:
    import pandas as pd

# Past this RMSEA a fit is poor by the usual convention (Browne and Cudeck 1993).
POOR_RMSEA = 0.10
CLOSE_RMSEA = 0.05


@dataclass(frozen=True)
class ModelFit:
    """How well a linear model reproduces the correlations. Without degrees of freedom nothing
    is tested, and `p_value` is 1."""

    chi_square: float
    df: int
    p_value: float
    cfi: float
    rmsea: float
    srmr: float

    def exceeds(self, rmsea: float, alpha: float) -> bool:
        """Whether the misfit is both significant and larger than `rmsea`."""
        return self.p_value < alpha and self.rmsea > rmsea

    def __str__(self) -> str:
        if not self.df:
            return "The model has no degrees of freedom, so its fit cannot be tested."
        if self.exceeds(POOR_RMSEA, 0.01):
            verdict = "fits poorly"
        else:
            verdict = "fits only approximately" if self.p_value < 0.01 else "fits"
        p = "p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.3f}"
        return (
            f"The model {verdict}: chi-square {self.chi_square:,.1f} on {self.df:,} df ({p}), "
            f"CFI {self.cfi:.3f}, RMSEA {self.rmsea:.3f}, SRMR {self.srmr:.3f}."
        )


@dataclass(frozen=True)
class LatentEffect:
    """A direct effect between hidden variables, in standard deviations, with its 95% interval."""

    cause: str
    effect: str
    estimate: float
    interval: tuple[float, float]
    p_value: float


@dataclass(frozen=True, repr=False)
class HiddenCauses(Result):
    """The hidden variables behind a table.

    `latents` gives each hidden node's measured neighbours, and `loadings` their standardised
    weights. `order` holds tiers of latents, earliest first, and is empty if no direction between
    latents is claimed. The latents of one of the `blocks` share their indicators, and are known
    only up to a mixing. `clustering` says where the clusters came from: "strict", "factors" or
    "given". `unclustered`, `impure` and `weak` give a reason for each name. Where no polytree
    fits, `graph` is None and `reason` says why.
    """

    graph: Graph | None
    method: str
    reason: str | None = None
    latents: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    clustering: str | None = None
    order: tuple[tuple[str, ...], ...] = ()
    blocks: tuple[tuple[str, ...], ...] = ()
    loadings: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    effects: tuple[LatentEffect, ...] = ()
    correlations: tuple[tuple[str, str, float], ...] = ()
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
    _scores: "Callable[[], pd.DataFrame] | None" = field(default=None, compare=False)

    def scores(self) -> "pd.DataFrame":
        """The best linear prediction of each standardised latent, for each row of the table.

        Scores are for plotting and ranking. They carry measurement error, so regressing one on
        another does not give `effects`.
        """
        if self._scores is None:
            raise InputError(
                "There are no scores: they need at least one hidden variable, and a linear model "
                "fitted to the rows of a table."
            )
        return self._scores()

    def edge_weights(self) -> dict[tuple[str, str], float]:
        """The loading, effect or correlation of each edge that has one, keyed by its ends."""
        known = {
            frozenset((latent, column)): loading
            for latent, loadings in self.loadings.items()
            for column, loading in loadings.items()
        }
        known |= {frozenset((e.cause, e.effect)): e.estimate for e in self.effects}
        known |= {frozenset((a, b)): correlation for a, b, correlation in self.correlations}
        ends = [(a, b) for a, _, b in self.graph.edges] if self.graph else []
        return {pair: known[frozenset(pair)] for pair in ends if frozenset(pair) in known}

    def __str__(self) -> str:
        from latentia.latent.summary import describe

        return describe(self)
