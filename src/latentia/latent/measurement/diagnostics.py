"""Checks of a measurement model's assumptions, each with the sentence that reports it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

import numpy as np

from latentia.latent.constraints.sample import SampledConditions
from latentia.latent.measurement.efa import SALIENT
from latentia.latent.measurement.model import Measurement
from latentia.latent.measurement.pure_clusters import Cluster, related_columns
from latentia.latent.measurement.refine import alike
from latentia.latent.measurement.support import LatentSupport
from latentia.latent.measurement.surrogates import usable_members
from latentia.latent.sem.fit_indices import CLOSE_RMSEA, POOR_RMSEA
from latentia.latent.sem.model import Pair

_UNPLACED = {
    "strict": (
        "correlated with other columns, but in no group with the same hidden causes (it may have "
        "several, or a direct link to another column)"
    ),
    "factors": f"no loading of {SALIENT} or more on a factor that was kept",
    "given": "not in the clusters that you gave",
}


def unplaced_reasons(measurement: Measurement) -> dict[int, str]:
    """For every column, the reason to give should it end up without an edge."""
    related = set(related_columns(measurement.conditions))
    return {
        column: _UNPLACED[measurement.source]
        if column in related or measurement.source == "given"
        else "not significantly correlated with any other column"
        for column in range(len(measurement.conditions.names))
    }


def impure_indicators(impurities: Iterable[Pair], measured: int) -> dict[int, list[int]]:
    """For each impure column, the further latents that it loads on and the columns whose noise it
    shares."""
    faults = defaultdict(list)
    for source, column in impurities:
        faults[column].append(source)
        if source < measured:
            faults[source].append(column)
    return dict(faults)


def weaknesses(
    measurement: Measurement, support: Mapping[Cluster, LatentSupport]
) -> Iterator[str | None]:
    """For each cluster, why it is weakly supported, if it is."""
    conditions, nodes = measurement.conditions, measurement.nodes
    twins = {nodes[a]: nodes[b] for pair in alike(measurement) for a, b in (pair, pair[::-1])}
    for cluster in measurement.clusters:
        members = cluster.members
        if not conditions.correlated[np.ix_(members, members)].any():
            yield "its indicators are not significantly correlated"
        elif cluster in twins:
            yield f"it may be one with the latent of {conditions.named(twins[cluster].members)}"
        elif measurement.misfit_exceeds(POOR_RMSEA):
            yield "the measurement model fits poorly"
        elif len(members) <= 2 * cluster.latents:
            yield "with so few indicators, a direct link between two could mimic a latent"
        else:
            yield None if support[cluster].firm else support[cluster].reason


def checked_for_directions(
    conditions: SampledConditions,
    measurement: Measurement,
    unfit: Collection[int],
    also: Collection[int] = (),
) -> SampledConditions:
    """The conditions on the usable indicators, with any obstacle to telling directions."""
    clusters = [Cluster(usable_members(c, unfit), c.latents) for c in measurement.clusters]
    usable = Measurement(conditions, clusters, measurement.source)
    narrowed = conditions.on([*usable.members, *also])
    if narrowed.obstacle:
        return narrowed
    if (usable if unfit else measurement).misfit_exceeds(CLOSE_RMSEA):
        veto = "the measurement model fits too loosely, and its misfit would pass for a direction"
        return conditions.on(narrowed.used, veto)
    for cluster in clusters:
        if _own_noise_p(narrowed, cluster) * len(clusters) < conditions.alpha / 10:
            veto = (
                f"{conditions.named(cluster.members)} are not linear in their latent with "
                "independent noise, and that would pass for a direction"
            )
            return conditions.on(narrowed.used, veto)
    return narrowed


def _own_noise_p(conditions: SampledConditions, cluster: Cluster) -> float:
    """GIN within the cluster, which holds whatever the order of the latents."""
    k = cluster.latents
    if len(cluster.members) <= 2 * k:
        return 1.0
    y, z = map(conditions.columns, (cluster.members[: k + 1], cluster.members[k + 1 : 2 * k + 1]))
    return conditions.noise_p(y, z, z)
