"""From rough clusters to a model that fits: a local search over what real items do.

They load on a second factor, or share noise with another item. Left out of the model, either
breaks a cluster or passes for a further latent.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.special import chdtrc, ndtri

from latentia.latent.measurement.efa import SALIENT
from latentia.latent.measurement.model import Measurement
from latentia.latent.measurement.pure_clusters import Cluster, related_columns
from latentia.latent.sem.model import Pair
from latentia.latent.sem.modification_indices import NOTABLE, NOTABLE_NOISE, impurities, threshold
from latentia.runtime.arrays import Floats

MAX_ROUNDS = 12
# By the usual rule of thumb, factors correlated beyond this lack discriminant validity. Only the
# exact tests of the strict model may still tell them apart.
SAME_FACTOR = 0.9
# From this correlation with another latent, two items may be a doublet within that one's scale.
# Loadings of 0.6 with noises correlated 0.5 give 0.73.
DOUBLET = 0.65
# Noises correlated this much against their columns' own correlation come of a fit that has
# inflated both loadings, most often to make room for a doublet elsewhere in the scale.
OPPOSED_NOISE = 0.5
# An item moves to a latent on which it loads this many times more. Freeing loadings turns the
# factors a little, so a near tie says less than the rotation did.
CLEARLY = 1.3
# A column with more loadings than this is an effect of the latents rather than an item.
MOST_LOADINGS = 3
# A correlation that the model misses by less is not worth a word, by the usual rule of thumb.
SMALL_RESIDUAL = 0.1
# Among items of one format, a column of another is most often no item at all, but an age or a sex.
# Those of the Big Five sample load up to 0.35.
FOREIGN_LOADING = 0.5


def refined(measurement: Measurement, place: bool = True, regroup: bool = True) -> Measurement:
    """`place` lets columns in no cluster join one, and `regroup` lets two latents become one."""
    seen, barred = {_key(measurement)}, set[Pair]()

    def offers() -> Iterator[Measurement | None]:
        yield _merged(measurement) if regroup else None
        yield _pruned(measurement)
        yield _with_leftovers(measurement) if place else None
        yield _with_impurities(measurement, barred)
        yield _folded(measurement) if regroup else None

    for _ in range(MAX_ROUNDS if measurement.clusters else 0):
        changed = next((offer for offer in offers() if offer and _key(offer) not in seen), None)
        if changed is None or not changed.clusters:
            return changed or measurement
        barred |= set(measurement.shared_noise) - set(changed.shared_noise)
        seen.add(_key(measurement := changed))
    return measurement


def _key(measurement: Measurement) -> object:
    return frozenset(measurement.clusters), frozenset(measurement.shared_noise)


def rebuilt(
    measurement: Measurement, clusters: Iterable[Cluster], shared: Iterable[Pair] | None = None
) -> Measurement:
    """With these clusters, less any that are too small, and the impurities that still apply."""
    clusters = [cluster for cluster in clusters if len(cluster.members) >= 2]
    placed = {member for cluster in clusters for member in cluster.members}
    tidy = (
        replace(
            cluster,
            members=tuple(sorted(cluster.members)),
            crossers=tuple(sorted(placed.intersection(cluster.crossers) - {*cluster.members})),
        )
        for cluster in clusters
    )
    pairs = measurement.shared_noise if shared is None else shared
    return Measurement(
        measurement.conditions,
        sorted(tidy, key=lambda cluster: cluster.members),
        measurement.source,
        tuple(sorted(pair for pair in pairs if placed.issuperset(pair))),
    )


def _united(clusters: Sequence[Cluster]) -> Cluster:
    return Cluster(
        tuple(member for cluster in clusters for member in cluster.members),
        crossers=tuple(column for cluster in clusters for column in cluster.crossers),
    )


def alike(measurement: Measurement) -> list[Pair]:
    """The pairs of latents that may well be one."""
    estimates, limit = measurement.estimates, 1 if measurement.source == "strict" else SAME_FACTOR
    sizes = {
        pair: abs(estimates.correlation(*pair)) for pair in combinations(measurement.singles, 2)
    }
    if not (close := [pair for pair, size in sizes.items() if size > DOUBLET]):
        return []
    errors = estimates.normal_errors(estimates.correlation_gradients(close))
    margins = -ndtri(measurement.conditions.alpha) * errors
    return [
        pair
        for pair, margin in zip(close, margins, strict=True)
        if sizes[pair] > min(limit, 1 - margin)
    ]


def _merged(measurement: Measurement) -> Measurement | None:
    if not (pairs := alike(measurement)):
        return None
    # The closest first, and each latent once, as one vague latent would glue many together.
    pairs.sort(key=lambda pair: -round(abs(measurement.estimates.correlation(*pair)), 6))
    groups = DisjointSet(measurement.clusters)
    for a, b in ((measurement.nodes[a], measurement.nodes[b]) for a, b in pairs):
        if groups.subset_size(a) == groups.subset_size(b) == 1:
            groups.merge(a, b)
    united = (_united(list(g)) if len(g) > 1 else next(iter(g)) for g in groups.subsets())
    merged = rebuilt(measurement, united)
    # A wide margin may come of a badly drawn model, which is then no reason to merge.
    is_near = abs(measurement.estimates.correlation(*pairs[0])) > SAME_FACTOR
    return merged if is_near or merged.merit > measurement.merit else None


def _folded(measurement: Measurement) -> Measurement | None:
    """Two items with a latent of their own, as two items of a larger scale that share noise."""
    singles, estimates = measurement.singles, measurement.estimates
    # Of two pairs, either may be the doublet, and directions may show that neither is.
    least = 2 if measurement.conditions.obstacle and len(singles) > 2 else 3
    for node, pair in singles.items():
        hosts = {h: abs(estimates.correlation(node, h)) for h in singles if h != node}
        if len(pair.members) > 2 or max(hosts.values(), default=0) < DOUBLET:
            continue
        if len((host := singles[max(hosts, key=hosts.__getitem__)]).members) < least:
            continue
        others = [cluster for cluster in measurement.clusters if cluster not in (pair, host)]
        shared = {*measurement.shared_noise, (pair.members[0], pair.members[1])}
        folded = rebuilt(
            measurement, [*others, _united([host, replace(pair, crossers=())])], shared
        )
        if folded.merit > measurement.merit - 0.01:
            return folded
    return None


def _pruned(measurement: Measurement) -> Measurement | None:
    """Without the impurities that others have made needless, and each item under the latent on
    which it clearly loads most."""
    singles, sizes = measurement.singles, np.abs(np.nan_to_num(measurement.estimates.weights[0]))
    loading = dict(zip(measurement.model.layout.edges, sizes.round(6).tolist(), strict=True))
    kept = set(_needed_impurities(measurement))
    home = {member: node for node, cluster in singles.items() for member in cluster.members}
    crossing = {pair for pair in kept if pair[0] in singles}
    for node, column in sorted(crossing, key=lambda pair: (-loading[pair], pair)):
        old = home.get(column)
        if (
            old
            and loading[node, column] > CLEARLY * loading[old, column]
            and singles[old].members[2:]
        ):
            crossing = crossing - {(node, column)} | {(old, column)}
            home[column] = node
    for column, node in list(home.items()):
        if (
            is_foreign(measurement, column, singles[node])
            and loading[node, column] < FOREIGN_LOADING
        ):
            del home[column]
    clusters = [
        Cluster(
            tuple(column for column, own in home.items() if own == node),
            crossers=tuple(column for own, column in crossing if own == node),
        )
        for node in singles
    ]
    blocks = [cluster for cluster in measurement.clusters if cluster.latents > 1]
    return rebuilt(measurement, clusters + blocks, kept.intersection(measurement.shared_noise))


def _needed_impurities(measurement: Measurement) -> Iterator[Pair]:
    """Staying takes less than getting in did, so that nothing goes in and out for ever."""
    if not (pairs := list(measurement.impurities())):
        return
    model, estimates = measurement.model, measurement.estimates
    at = {pair: k for k, pair in enumerate((*model.layout.edges, *model.layout.covaried))}
    weights, gradients = estimates.weights
    values, slopes = model.parameters[[at[pair] for pair in pairs]], []
    for k, pair in enumerate(pairs):
        if pair in measurement.shared_noise:
            slopes.append(np.eye(1, len(model.parameters), at[pair])[0])
        else:
            values[k] = weights[at[pair]]
            slopes.append(gradients[at[pair]])
    statistics = (values / estimates.normal_errors(np.array(slopes))) ** 2
    for pair, value, statistic in zip(pairs, values, statistics, strict=True):
        size = value / NOTABLE
        if pair in measurement.shared_noise:
            shared = estimates.noise_correlation(*pair)
            size = shared / NOTABLE_NOISE
            if shared * np.sign(estimates.correlation(*pair)) < -OPPOSED_NOISE:
                continue
        if abs(size) >= 0.8 and statistic >= threshold(model, measurement.conditions.alpha) / 2:
            yield pair


def is_foreign(measurement: Measurement, column: int, cluster: Cluster) -> bool:
    """Whether three or more of the others share a format that the column lacks."""
    usual = measurement.indicators.of_one_format({*cluster.members, column})
    return column not in usual and len(usual) >= 3


def _with_impurities(measurement: Measurement, barred: Collection[Pair]) -> Measurement | None:
    """Score tests look only one step ahead, so if their finds do not pay, fewer are tried."""
    model, alpha = measurement.model, measurement.conditions.alpha

    def trust(a: int, b: int) -> float:
        return 0.0 if (a, b) in barred else measurement.indicators.trust(a, b)

    found = [
        (source, column)
        for source, column in impurities(model, alpha, trust)
        if source in measurement.singles or source not in measurement.nodes
    ]
    while found:
        freed = _freed(measurement, found)
        if model.chi_square - freed.model.chi_square > len(found) * threshold(model, alpha) / 2:
            return freed
        found = found[: len(found) // 2]
    return None


def _freed(measurement: Measurement, pairs: Sequence[Pair]) -> Measurement:
    clusters = {cluster: list(cluster.crossers) for cluster in measurement.clusters}
    shared = list(measurement.shared_noise)
    for source, column in pairs:
        if source in measurement.nodes:
            clusters[measurement.nodes[source]].append(column)
        else:
            shared.append((source, column))
    crossed = (replace(cluster, crossers=tuple(more)) for cluster, more in clusters.items())
    return rebuilt(measurement, crossed, shared)


def _with_leftovers(measurement: Measurement) -> Measurement | None:
    """With each further column that a few loadings account for."""
    leftovers = sorted(set(related_columns(measurement.conditions)) - set(measurement.members))
    if not leftovers or len(measurement.singles) < len(measurement.nodes):
        return None
    members = {node: list(cluster.members) for node, cluster in measurement.nodes.items()}
    crossers = {node: list(cluster.crossers) for node, cluster in measurement.nodes.items()}
    for column in leftovers:
        if not (loadings := _loadings_of(measurement, column)):
            continue
        home = max(loadings, key=lambda node: round(abs(loadings[node]), 6))
        foreign = is_foreign(measurement, column, measurement.nodes[home])
        if abs(loadings[home]) >= (FOREIGN_LOADING if foreign else SALIENT):
            for node in loadings:
                (members if node == home else crossers)[node].append(column)
    grown = (Cluster(tuple(members[node]), crossers=tuple(crossers[node])) for node in members)
    return rebuilt(measurement, grown)


def _loadings_of(measurement: Measurement, column: int) -> dict[int, float]:
    """The fewest loadings that give a column its correlations with the model's, if a few do."""
    model, indicators = measurement.model, measurement.indicators
    size, alpha = model.size, measurement.conditions.alpha
    seen = indicators.correlation[column, list(model.layout.nodes[:size])]
    reach = model.covariance[:size, size:] / measurement.estimates.scale[size:]
    gram, along = reach.T @ model.precision @ reach, reach.T @ model.precision @ seen
    whole = float(seen @ np.linalg.solve(model.observed, seen))
    worth = model.rows / max(1 - whole, 1e-6)

    def fitted(chosen: list[int]) -> Floats:
        return np.linalg.lstsq(gram[np.ix_(chosen, chosen)], along[chosen])[0]

    chosen: list[int] = []
    explained, response = 0.0, np.sqrt(1 - indicators.blur[column])
    for _ in range(min(MOST_LOADINGS, len(gram))):
        offers = {k: fitted([*chosen, k]) @ along[[*chosen, k]] for k in range(len(gram))}
        best = max(offers.keys() - chosen, key=lambda k: (round(offers[k], 9), k))
        if chosen and (
            (offers[best] - explained) * worth < threshold(model, alpha)
            or abs(fitted([*chosen, best])[-1]) < NOTABLE * response
        ):
            break
        chosen, explained = [*chosen, best], offers[best]
    loadings = fitted(chosen)
    missed = seen - reach[:, chosen] @ loadings
    p_value = chdtrc(size - len(chosen), worth * missed @ model.precision @ missed)
    if p_value < alpha / 10 and np.abs(missed).max() > SMALL_RESIDUAL:
        return {}
    return {
        model.layout.nodes[size + k]: w / response for k, w in zip(chosen, loadings, strict=True)
    }
