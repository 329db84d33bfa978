"""A measurement model: clusters, the impurities of their indicators, and how well they fit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import log

from scipy.special import chdtrc

from latentia.latent.constraints.base import Conditions
from latentia.latent.constraints.sample import SampledConditions
from latentia.latent.draft import Draft
from latentia.latent.indicators import Indicators
from latentia.latent.measurement.pure_clusters import Cluster
from latentia.latent.measurement.surrogates import draw_cluster
from latentia.latent.sem.fit_indices import CLOSE_RMSEA
from latentia.latent.sem.model import LinearModel, Pair
from latentia.latent.sem.standard_errors import Estimates

# What a parameter costs that nobody picked out of many, as in Akaike's criterion.
PLAIN_PRICE = 2.0
# For each latent. That is all of them among nine latents, the most on which prices were set.
_CHARGED_CORRELATIONS = 4
# With fewer columns and 1,000 rows, Bartlett's correction is under half a standard deviation.
_WIDE = 50


@dataclass(frozen=True, eq=False)
class Measurement:
    """`source` is "strict", "factors" or "given". `shared_noise` holds pairs of columns."""

    conditions: Conditions
    clusters: Sequence[Cluster]
    source: str
    shared_noise: tuple[Pair, ...] = ()

    @property
    def indicators(self) -> Indicators:
        assert isinstance(self.conditions, SampledConditions)
        return self.conditions.indicators

    @property
    def members(self) -> list[int]:
        return [member for cluster in self.clusters for member in cluster.members]

    @cached_property
    def nodes(self) -> dict[int, Cluster]:
        """The cluster of each hidden node of `model`."""
        owners = (cluster for cluster in self.clusters for _ in range(cluster.latents))
        return dict(enumerate(owners, len(self.conditions.names)))

    @property
    def singles(self) -> dict[int, Cluster]:
        """The same, less the blocks."""
        return {node: cluster for node, cluster in self.nodes.items() if cluster.latents == 1}

    def impurities(self) -> Iterator[Pair]:
        """(latent, column) for each cross-loading, and (column, column) for each shared noise."""
        yield from ((node, c) for node, cluster in self.nodes.items() for c in cluster.crossers)
        yield from self.shared_noise

    @cached_property
    def model(self) -> LinearModel:
        """The confirmatory factor model, in which latents correlate freely."""
        draft = Draft(len(self.conditions.names), shared_noise=list(self.shared_noise))
        for cluster in self.clusters:
            draw_cluster(self.conditions, draft, cluster)
        draft.join_all(draft.hidden)
        return self.indicators.likelihood_fit(draft.layout())

    @cached_property
    def estimates(self) -> Estimates:
        return Estimates(self.model)

    def misfit_exceeds(self, rmsea: float) -> bool:
        if not self.clusters:
            return True
        fit, alpha = self.model.fit, self.conditions.alpha
        return fit.exceeds(rmsea, alpha) and chdtrc(fit.df, self.chi_square) < alpha

    @property
    def chi_square(self) -> float:
        """Of a wide model, with Bartlett's correction, without which none would ever fit."""
        model = self.model
        lost = (2 * model.size + 5) / 6 + 2 * len(self.nodes) / 3 if model.size > _WIDE else 0
        return model.chi_square * (1 - lost / model.rows)

    @property
    def merit(self) -> float:
        """Among many latents, one more would never pay for its correlations with all the others,
        so only some are charged in full."""
        if not self.clusters:
            return 0.0
        latents = len(self.nodes)
        spared = max(0, latents * (latents - 1) // 2 - _CHARGED_CORRELATIONS * latents)
        return merit(self.model) + spared * (price(self.model) - PLAIN_PRICE)


def price(model: LinearModel) -> float:
    """What a parameter must gain in chi-square: BIC's price, and the misfit that a close model
    has on each degree of freedom. Without that, more rows would always mean more factors."""
    return log(model.rows) + model.rows * CLOSE_RMSEA**2


def merit(model: LinearModel) -> float:
    """How much better the model is than leaving its columns' correlations unexplained. It serves
    to compare models of different columns too."""
    return price(model) * model.df - model.chi_square
