"""Which latents the data call for, given that columns may also act on each other directly.

The thresholds were set on random DAGs without hidden nodes (seeds below 1,000), on published test
batteries, and on samples of 150 to 1,000 rows from the Big Five items.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from math import hypot, log

import numpy as np
from scipy.sparse.csgraph import connected_components

from latentia.latent.constraints.base import Conditions
from latentia.latent.constraints.sample import SampledConditions
from latentia.latent.measurement.model import PLAIN_PRICE, Measurement
from latentia.latent.measurement.pure_clusters import Cluster
from latentia.latent.measurement.refine import rebuilt, refined
from latentia.latent.measurement.rival import MOST_MEMBERS, advantage
from latentia.latent.measurement.surrogates import common_part
from latentia.runtime.progress import Task

# A graph of direct links can take up every small flaw of real items, and with enough rows it beats
# any factor. At this many, a link pays from a partial correlation of 0.12.
MOST_ROWS = 400
# A latent is no copy of an indicator if that has noise of its own, by so many standard errors:
# to stand alone; beside a latent that does; and as the root sum of squares of related latents.
CLEAR_NOISE, SOME_NOISE, POOLED_NOISE = 3.0, 1.64, 3.5
# In a scale that fits within this RMSEA, an item that shows less than this share of its response
# is no copy either. A yes or a no shows at most 0.64. The lead then has to do all the work, and is
# forgiven the loadings of only so many members.
_TIGHT, _FAINT, _FAINT_MEMBERS = 0.03, 0.7, 2
# How far a latent may trail the direct links, on the scale of BIC, and still count as fitting too.
# The second is for rating scales, whose items always have small links of their own.
TRAILING, SCALE_TRAILING = 8.0, 30.0
# Related rating scales stand together if they have so many unlinked items beyond two each.
SPARE_ITEMS = 5

_BEATEN = "direct links among the columns explain this better than a hidden cause does"
BOTH_FIT = "a hidden cause fits, but direct links among the columns fit as well"


@dataclass(frozen=True)
class LatentSupport:
    """A `firm` cluster's latent beats the direct links. One that only `fits` does about as well."""

    firm: bool
    fits: bool
    reason: str = BOTH_FIT
    lead: float = 0.0
    # That of the member closest to the latent, in standard errors.
    noise: float = 0.0
    # Three columns that have to do with no others: three loadings or links fit them exactly.
    is_triangle: bool = False
    # In a rating scale, the items beyond two that share noise with no other.
    spare_items: int = 0


Verdicts = dict[Cluster, LatentSupport]


def supports(measurement: Measurement) -> Verdicts:
    noise_z, found = measurement.estimates.noise_z(), {}
    with Task("Comparing with direct links", len(measurement.clusters)) as task:
        for cluster in measurement.clusters:
            found[cluster] = _support(measurement, cluster, noise_z)
            task.advance()
    return found


def _support(
    measurement: Measurement, cluster: Cluster, noise_z: dict[int, float]
) -> LatentSupport:
    conditions, indicators = measurement.conditions, measurement.indicators
    members, impure = cluster.members, set(chain(*measurement.impurities()))
    # It takes as many columns without noise as there are latents to do without those.
    closest = sorted(members, key=lambda member: round(noise_z[member], 6))[cluster.latents - 1]
    name, noise = conditions.names[closest], noise_z[closest]
    is_faint = noise < CLEAR_NOISE and _is_faint(measurement, cluster, closest)
    noise = CLEAR_NOISE if is_faint else noise
    copy = LatentSupport(False, False, f"their common cause may be no more than the column {name}")
    if noise < 0.1:
        return copy
    lead = _lead(measurement, cluster, impure, _FAINT_MEMBERS if is_faint else MOST_MEMBERS)
    conditions.trace.append(
        f"Against direct links, the latent of {conditions.named(members)} leads by {lead:.1f}; "
        f"the noise of {name} is {noise:.1f} standard errors."
    )
    items = indicators.ordinal.intersection(indicators.of_one_format(members))
    spare = max(0, len(items.difference(*measurement.shared_noise)) - 2)
    if lead < -(SCALE_TRAILING if len(items) > 2 else TRAILING):
        return LatentSupport(False, False, _BEATEN)
    others = [member for member in measurement.members if member not in members]
    is_triangle = len(members) <= 3 * cluster.latents
    is_triangle &= not conditions.correlated[np.ix_(members, others)].any()
    firm = lead > 0 and noise >= CLEAR_NOISE and not is_triangle
    # Correlations and shapes are separate evidence, so with some of the one less of the other does.
    level = conditions.alpha * (5 if noise >= 1 else 1)
    firm = firm or _noise_rules_out_links(measurement, cluster, level)
    if not firm and noise < SOME_NOISE:
        return copy
    return LatentSupport(firm, True, BOTH_FIT, lead, noise, is_triangle, spare)


def _is_faint(measurement: Measurement, cluster: Cluster, member: int) -> bool:
    linked = set(chain(*measurement.shared_noise))
    pure = set(cluster.members).difference(*measurement.impurities())
    is_tidy = len(pure) > 2 and linked.isdisjoint(cluster.members)
    is_coarse = 1 - measurement.indicators.blur[member] < _FAINT
    return is_coarse and is_tidy and not measurement.misfit_exceeds(_TIGHT)


def _lead(measurement: Measurement, cluster: Cluster, impure: set[int], most: int) -> float:
    """The latent's advantage in BIC. Each direct link was picked from many, and the loading of a
    pure member was not, so up to `most` are charged less. Nothing is forgiven to columns of mixed
    formats, such as a sex, an age and an income, which nobody set out to make a scale of."""
    indicators, latents = measurement.indicators, cluster.latents
    rows = min(indicators.rows, MOST_ROWS)
    alike = indicators.of_one_format(cluster.members)
    pure = min(len(set(alike) - impure), most)
    forgiven = (log(rows) - PLAIN_PRICE) * max(pure + 1 - latents, 0) * latents
    if len(alike) < min(len(cluster.members), 3):
        forgiven = -PLAIN_PRICE
    lead = advantage(indicators, cluster, impure, rows)
    if lead + forgiven <= TRAILING and rows < indicators.rows:
        # Links that only many rows reveal may as well speak for the latent.
        lead = max(lead, advantage(indicators, cluster, impure, indicators.rows))
    return lead + forgiven


def _noise_rules_out_links(measurement: Measurement, cluster: Cluster, level: float) -> bool:
    """Among columns that cause each other, one comes first, and is independent of what it leaves
    of the others. Where the noise is not Gaussian, that can be refuted."""
    assert isinstance(measurement.conditions, SampledConditions)
    members = list(cluster.members)
    others = [c for c in measurement.members if c not in members]
    strength = np.square(measurement.conditions.correlation[np.ix_(others, members)]).sum(axis=1)
    witness = members[2:3] or [others[int(strength.round(9).argmax())] for _ in others[:1]]
    conditions = measurement.conditions.on([*members, *witness])
    if cluster.latents > 1 or not witness or conditions.obstacle:
        return False
    for member in members:
        own = conditions.columns([member])
        rest = common_part(conditions, conditions.columns(m for m in members if m != member))
        if conditions.noise_p(np.hstack([own, rest]), own, own) >= level:
            return False
    # Bent links would be refuted too, but they would not leave the latent's noises independent.
    three = [*members[:2], *witness]
    for outside in three if members[2:] else witness:
        pair, third = (
            conditions.columns(c for c in three if c != outside),
            conditions.columns([outside]),
        )
        if conditions.noise_p(pair, third, third) < 2 * conditions.alpha:
            return False
    return True


def supported(measurement: Measurement) -> tuple[Measurement, Verdicts, Verdicts]:
    """The model without the latents that the data do not call for, and the support of the
    clusters that stay and of those that go. Related latents are judged together."""
    judged = supports(measurement)
    fitting = [cluster for cluster, support in judged.items() if support.fits]
    kept, triangles = [], []
    for group in _related_groups(measurement.conditions, fitting):
        own = [judged[cluster] for cluster in group]
        if len(group) > 1 and _stand_together(group, own):
            kept += group
            clear = (cluster for cluster in group if judged[cluster].noise >= CLEAR_NOISE)
            judged |= {cluster: replace(judged[cluster], firm=True) for cluster in clear}
        elif any(support.firm for support in own) and (group[1:] or group[0].members[2:]):
            kept += group
        elif own[0].is_triangle and own[0].noise >= CLEAR_NOISE and len(group[0].members) == 3:
            triangles += group
    # One triangle of links is nothing remarkable, but a table that falls into scales is.
    kept += triangles if kept or triangles[1:] else []
    gone = {cluster: support for cluster, support in judged.items() if cluster not in kept}
    if not gone:
        return measurement, judged, {}
    rest = refined(rebuilt(measurement, kept), place=False)
    if not rest.clusters:
        return rest, {}, gone
    # What the others' columns propped up may now fall.
    rest, staying, more = supported(rest)
    return rest, staying, gone | more


def _stand_together(group: list[Cluster], own: list[LatentSupport]) -> bool:
    if sum(support.spare_items for support in own) >= SPARE_ITEMS:
        return True
    # Any four columns in a chain pass for a block, which therefore lends no weight.
    noises = (support.noise for c, support in zip(group, own, strict=True) if c.latents == 1)
    return sum(support.lead for support in own) > 0 and hypot(*noises) >= POOLED_NOISE


def _related_groups(conditions: Conditions, clusters: list[Cluster]) -> Iterator[list[Cluster]]:
    owns = np.zeros((len(clusters), len(conditions.names)))
    for row, cluster in zip(owns, clusters, strict=True):
        row[list(cluster.members)] = 1
    count, labels = connected_components(owns @ conditions.correlated @ owns.T, directed=False)
    for label in range(count):
        yield [cluster for cluster, own in zip(clusters, labels, strict=True) if own == label]


def without_exact_copies(measurement: Measurement) -> tuple[Measurement, Verdicts]:
    """For an oracle: without each latent whose work one of its members does."""
    conditions, gone = measurement.conditions, {}
    for cluster in measurement.clusters:
        for member in cluster.members if cluster.latents == 1 else ():
            shared = conditions.correlation[member]
            left = np.abs(conditions.correlation - np.outer(shared, shared)) > 1e-9
            np.fill_diagonal(left, False)
            rest = [m for m in cluster.members if m != member]
            if not (left & conditions.correlated)[rest].any():
                reason = f"their common cause is the column {conditions.names[member]}"
                gone[cluster] = LatentSupport(False, False, reason)
    kept = [cluster for cluster in measurement.clusters if cluster not in gone]
    return replace(measurement, clusters=kept), gone
