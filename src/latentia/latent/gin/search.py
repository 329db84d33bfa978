"""From indicators to latents and the edges among them: the methods "gin" and "hierarchy"."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, replace

from latentia.latent.constraints.base import Conditions
from latentia.latent.constraints.sample import SampledConditions
from latentia.latent.draft import Draft
from latentia.latent.gin.causal_order import order_latents
from latentia.latent.gin.general_factor import best_hierarchy, general_loadings
from latentia.latent.gin.hierarchy import build_hierarchy, mark_restatements
from latentia.latent.gin.tetrad_variant import classic_clusters, classic_order
from latentia.latent.measurement import diagnostics
from latentia.latent.measurement.given import GivenClusters, given_measurement
from latentia.latent.measurement.model import Measurement
from latentia.latent.measurement.pure_clusters import related_columns, strict_clusters
from latentia.latent.measurement.refine import refined
from latentia.latent.measurement.select import choose_measurement, factor_measurement
from latentia.latent.measurement.support import Verdicts, supported, supports, without_exact_copies
from latentia.latent.measurement.surrogates import add_cluster, column_proxy
from latentia.latent.sem.modification_indices import impurities
from latentia.runtime.errors import InputError

CLUSTERINGS = ("auto", "strict", "factors")
PROCEDURES = ("recommended", "classic")
# The fewest columns that can form two scales.
_TWO_SCALES = 6


@dataclass(frozen=True)
class GinOptions:
    method: str
    alpha: float
    test: str
    combine: str
    classic: bool
    clusters: str | GivenClusters
    factors: int | None
    max_latents: int
    seed: int


def search(conditions: Conditions, plan: GinOptions, left_out: Mapping[str, str]) -> Draft:
    measurement, draft, weaknesses = measure(conditions, plan, left_out)
    if not measurement.clusters:
        return draft
    # In a hierarchy, a column that is in no cluster may be the child of a higher latent.
    loose = set(related_columns(conditions)) - set(measurement.members) - set(draft.refused)
    loose = loose if plan.method == "hierarchy" and measurement.source == "strict" else set()
    unfit: set[int] = set()
    if isinstance(conditions, SampledConditions):
        discrete = set(filter(conditions.is_discrete, range(len(conditions.names))))
        unfit, loose = discrete | set(draft.impure), loose - discrete
        if plan.classic:
            conditions = conditions.on(measurement.members)
        else:
            conditions = diagnostics.checked_for_directions(conditions, measurement, unfit, loose)
    proxies = [add_cluster(conditions, draft, c, unfit) for c in measurement.clusters]
    for proxy, weakness in zip(proxies, weaknesses, strict=False):
        draft.weak |= dict.fromkeys(proxy.nodes, weakness) if weakness else {}
    first = deepcopy(draft)
    if plan.method == "hierarchy":
        columns = [column_proxy(conditions, column) for column in sorted(loose)]
        build_hierarchy(conditions, draft, proxies + columns)
        if conditions.obstacle and len(proxies) > 2:
            draft = best_hierarchy(measurement, first, draft)
        mark_restatements(draft)
    elif plan.classic:
        classic_order(conditions, draft, dict(zip(draft.hidden, measurement.clusters, strict=True)))
    else:
        order_latents(conditions, draft, proxies)
        if conditions.obstacle:
            draft.general = general_loadings(measurement, first)
    _add_notes(conditions, draft, plan, len(proxies))
    return draft


def measure(
    conditions: Conditions, plan: GinOptions, left_out: Mapping[str, str]
) -> tuple[Measurement, Draft, list[str | None]]:
    """The clusters; a draft that holds the findings on their columns, and no latent yet; and for
    each cluster, why it is weakly supported."""
    draft = Draft(len(conditions.names))
    measurement = _clusters(conditions, plan, left_out, draft.notes)
    # What the user laid down is judged, but stands.
    stands = plan.classic or measurement.source == "given" or plan.factors is not None
    weaknesses: list[str | None] = []
    gone: Verdicts = {}
    if not isinstance(conditions, SampledConditions):
        measurement, gone = (measurement, {}) if stands else without_exact_copies(measurement)
    else:
        support: Verdicts = {}
        if measurement.clusters and stands:
            support = supports(measurement)
        elif measurement.clusters:
            measurement, support, gone = supported(measurement)
        if not stands and (alike := _of_one_format(conditions, plan, measurement)):
            measurement, support, gone, draft.notes = alike
        if measurement.clusters:
            weaknesses = list(diagnostics.weaknesses(measurement, support))
            found = list(measurement.impurities())
            if plan.classic or measurement.source == "given":
                found += impurities(measurement.model, plan.alpha, conditions.indicators.trust)
            draft.impure = diagnostics.impure_indicators(found, draft.measured)
    draft.clustering, draft.unplaced = measurement.source, diagnostics.unplaced_reasons(measurement)
    draft.shared_noise = list(measurement.shared_noise)
    draft.refused = {
        m: verdict.reason for cluster, verdict in gone.items() for m in cluster.members
    }
    draft.possible = [cluster.members for cluster, verdict in gone.items() if verdict.fits]
    return measurement, draft, weaknesses


def _of_one_format(
    conditions: SampledConditions, plan: GinOptions, first: Measurement
) -> tuple[Measurement, Verdicts, Verdicts, list[str]] | None:
    """An age or a sex acts on single items, and can break their clusters. If most columns share a
    format, they get a search of their own, which counts if it places more of them in scales."""
    related, notes = related_columns(conditions), list[str]()
    alike = conditions.indicators.of_one_format(related) if related else []
    placed = set(first.members).intersection(alike)
    if not max(len(related) // 2, len(placed), _TWO_SCALES - 1) < len(alike) < len(related):
        return None
    if not (second := _clusters(conditions.among(alike), plan, {}, notes)).clusters:
        return None
    second, support, gone = supported(second)
    scales = [cluster.members for cluster in second.clusters if cluster.members[2:]]
    if len(scales) < 2 or sum(map(len, scales)) <= len(placed):
        return None
    return replace(second, conditions=conditions), support, gone, notes


def _clusters(
    conditions: Conditions, plan: GinOptions, left_out: Mapping[str, str], notes: list[str]
) -> Measurement:
    if not isinstance(plan.clusters, str):
        return given_measurement(conditions, plan.clusters, left_out)
    if plan.clusters == "factors":
        if not isinstance(conditions, SampledConditions):
            raise InputError('Factor analysis needs data, not an oracle. Use clusters="strict".')
        return factor_measurement(conditions, plan.factors, plan.seed)
    if plan.classic:
        return Measurement(conditions, classic_clusters(conditions, plan.max_latents), "strict")
    if not isinstance(conditions, SampledConditions):
        return Measurement(
            conditions, strict_clusters(conditions, plan.max_latents, notes), "strict"
        )
    # A child of a higher latent would pass for an item that loads on all the latents below it.
    place = plan.method != "hierarchy" or conditions.obstacle is not None
    if plan.clusters == "auto":
        return choose_measurement(conditions, plan.max_latents, plan.seed, notes, place)
    clusters = strict_clusters(conditions, plan.max_latents, notes)
    return refined(Measurement(conditions, clusters, "strict"), place=False)


def _add_notes(conditions: Conditions, draft: Draft, plan: GinOptions, clusters: int) -> None:
    if draft.blocks:
        draft.notes.append(
            "Latents that share their indicators are known only up to a mixing. Their numbers "
            "take each to be the part that one indicator has in common with the others."
        )
    if clusters < 2:
        return
    if conditions.obstacle:
        draft.notes.append(f"No causal order was sought: {conditions.obstacle}.")
        return
    if plan.classic:
        draft.notes.append("The classic procedure's edges show an order, and are not pruned.")
    if isinstance(conditions, SampledConditions) and conditions.indicators.sample.has_gaps:
        draft.notes.append(
            f"Directions were tested on the {conditions.complete_rows:,} rows that are complete "
            "on the indicators."
        )
