"""Clusters of the strict model: columns that share k latent parents and nothing else.

Any k + 1 of them have a covariance of rank k with all other columns.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from math import comb, log

import numpy as np

from latentia.latent.constraints.base import Conditions

# Subsets tested for one k; this many take about a second.
MAX_SUBSETS = 500_000

Accepted = dict[frozenset[int], float]


@dataclass(frozen=True)
class Cluster:
    """`crossers` belong to other clusters, and load on this one too."""

    members: tuple[int, ...]
    latents: int = 1
    name: str | None = None
    crossers: tuple[int, ...] = ()


def related_columns(conditions: Conditions) -> list[int]:
    """The columns correlated with some other. Any other passes every test, and would glue
    clusters together."""
    return np.flatnonzero(conditions.correlated.any(axis=0)).tolist()


def strict_clusters(conditions: Conditions, max_latents: int, notes: list[str]) -> list[Cluster]:
    related = related_columns(conditions)
    clusters: list[Cluster] = []
    for k in range(1, max_latents + 1):
        # Almost any few columns pass for a block, so coarse ones get no benefit of the doubt.
        pool = [c for c in _leftovers(related, clusters) if k == 1 or not conditions.is_discrete(c)]
        if len(related) < 2 * k + 1:
            break
        if comb(len(pool), k + 1) > MAX_SUBSETS:
            notes.append(
                f"Clusters with {k} or more latent parents were not sought, as {len(pool)} "
                "columns were left and their subsets are too many."
            )
            break
        clusters += _merged(_accepted(conditions, pool, related, k), k)
        clusters = _with_stragglers(conditions, clusters, related, k)
        if k == 2:
            clusters = _with_false_pair_absorbed(conditions, clusters, related)
    clusters = without_lone_pairs(conditions, clusters)
    for cluster in clusters:
        conditions.trace.append(
            f"Cluster with {cluster.latents} latent parent(s): {conditions.named(cluster.members)}."
        )
    return clusters


def _leftovers(related: Sequence[int], clusters: Sequence[Cluster]) -> list[int]:
    return sorted(set(related).difference(*(cluster.members for cluster in clusters)))


def _accepted(conditions: Conditions, pool: list[int], related: list[int], k: int) -> Accepted:
    if len(pool) < 2 * k:
        return {}
    subsets = np.array(list(combinations(pool, k + 1)))
    if k == 1:
        subsets = subsets[conditions.correlated[tuple(subsets.T)]]
    if len(related) > 2 * k + 1:
        p_values = conditions.subset_p(subsets, related, k)
    elif k > 1 and conditions.obstacle:
        return {}
    else:
        # With only k other columns the rank says nothing, but independence still does.
        p_values = np.array([_gin_p(conditions, subset, related) for subset in subsets.tolist()])
    passed = np.flatnonzero(p_values >= conditions.alpha)
    conditions.trace.append(
        f"{len(passed):,} of {len(subsets):,} sets of {k + 1} columns pass the test of rank {k}."
    )
    return {frozenset(subsets[i].tolist()): float(p_values[i]) for i in passed}


def _merged(accepted: Accepted, k: int) -> Iterator[Cluster]:
    """Grow clusters by majority. A plain union would let one false acceptance fuse two."""
    free = set().union(*accepted)
    for seed in sorted(accepted, key=lambda subset: (-round(accepted[subset], 9), sorted(subset))):
        if not seed <= free:
            continue
        members = _grown(accepted, seed, free - seed, k)
        if len(members) >= 2 * k:
            free -= members
            yield Cluster(tuple(sorted(members)), k)


def _grown(accepted: Accepted, seed: frozenset[int], others: set[int], k: int) -> set[int]:
    """Keep adding the column that passes with most of the members' k-subsets, if with half."""
    members, parts = set(seed), list(combinations(seed, k))
    votes = dict.fromkeys(others, (0, 0.0))
    while votes:
        for other, part in product(votes, parts):
            if p := accepted.get(frozenset((*part, other))):
                votes[other] = votes[other][0] + 1, votes[other][1] + log(p)
        best = max(votes, key=lambda other: (votes[other][0], round(votes[other][1], 9), other))
        if 2 * votes.pop(best)[0] < comb(len(members), k):
            break
        parts = [(*part, best) for part in combinations(members, k - 1)]
        members.add(best)
    return members


def _with_stragglers(
    conditions: Conditions, clusters: list[Cluster], related: list[int], k: int
) -> list[Cluster]:
    """Take back columns that failed only as narrowly as one of so many columns will by chance."""
    clusters = list(clusters)
    correlated = conditions.correlated

    def membership_p(column: int, cluster: Cluster) -> float:
        subsets = np.array([(*part, column) for part in combinations(cluster.members, k)])
        return float(np.quantile(conditions.subset_p(subsets, related, k), 0.5, method="lower"))

    for column in _leftovers(related, clusters) if len(related) > 2 * k + 1 else ():
        options = [
            (membership_p(column, cluster), i)
            for i, cluster in enumerate(clusters)
            if cluster.latents == k and correlated[column, cluster.members].any()
        ]
        p, i = max(options, default=(0.0, 0))
        if p * len(related) >= conditions.alpha:
            clusters[i] = Cluster(tuple(sorted((*clusters[i].members, column))), k)
    return clusters


def _with_false_pair_absorbed(
    conditions: Conditions, clusters: list[Cluster], related: list[int]
) -> list[Cluster]:
    """Two of four columns with two latent parents pass for a cluster if their loadings are nearly
    proportional. The other two are then left over."""
    leftovers = [c for c in _leftovers(related, clusters) if not conditions.is_discrete(c)]
    pairs = [cluster for cluster in clusters if len(cluster.members) == 2]
    if len(related) < 6 or len(leftovers) < 2 or not pairs:
        return clusters
    options = []
    for pair in pairs:
        fours = [(*pair.members, *two) for two in combinations(leftovers, 2)]
        triples = np.array([triple for four in fours for triple in combinations(four, 3)])
        worst = conditions.subset_p(triples, related, 2).reshape(-1, 4).min(axis=1)
        if worst.max() >= conditions.alpha:
            options.append((pair, fours[int(np.argmax(worst))]))
    if not options:
        return clusters
    # Ranks often let the leftovers absorb a true pair as well. Independence tells which is false.
    pair, four = max(
        options,
        key=lambda option: min(
            _gin_p(conditions, triple, related) for triple in combinations(option[1], 3)
        ),
    )
    return [*(cluster for cluster in clusters if cluster != pair), Cluster(tuple(sorted(four)), 2)]


def _gin_p(conditions: Conditions, subset: Sequence[int], related: list[int]) -> float:
    rest = (column for column in related if column not in subset)
    return conditions.gin_p(conditions.columns(subset), conditions.columns(rest))


def without_lone_pairs(conditions: Conditions, clusters: list[Cluster]) -> list[Cluster]:
    """Two columns unrelated to every other cluster show no more than an edge between them would."""
    correlated = conditions.correlated

    def is_anchored(pair: Cluster) -> bool:
        others = [c for cluster in clusters if cluster != pair for c in cluster.members]
        return bool(correlated[np.ix_(pair.members, others)].any())

    return [cluster for cluster in clusters if len(cluster.members) > 2 or is_anchored(cluster)]
