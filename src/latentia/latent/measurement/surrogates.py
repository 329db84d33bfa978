"""Measured stand-ins for hidden nodes."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from latentia.latent.constraints.base import Conditions, whitened
from latentia.latent.draft import Draft
from latentia.latent.measurement.pure_clusters import Cluster
from latentia.runtime.arrays import Floats


@dataclass(frozen=True, eq=False)
class Surrogate:
    """Blends of columns, one for each of `nodes`. `y` and `z` share no noise of measurement, and
    `whole` is the least noisy. A measured node stands in for itself."""

    nodes: tuple[int, ...]
    y: Floats
    z: Floats
    whole: Floats
    label: str

    @property
    def is_measured(self) -> bool:
        return self.y is self.z


def ys(proxies: Iterable[Surrogate], *more: Floats) -> Floats:
    return np.hstack([*(proxy.y for proxy in proxies), *more])


def zs(proxies: Iterable[Surrogate], *more: Floats) -> Floats:
    return np.hstack([*(proxy.z for proxy in proxies), *more])


def column_proxy(conditions: Conditions, column: int) -> Surrogate:
    blend = conditions.columns([column])
    return Surrogate((column,), blend, blend, blend, conditions.names[column])


def draw_cluster(
    conditions: Conditions, draft: Draft, cluster: Cluster, unfit: Collection[int] = ()
) -> tuple[int, ...]:
    """Draw the cluster's latents. Those of a block get markers among the members not `unfit`."""
    latents = tuple(draft.add_hidden() for _ in range(cluster.latents))
    draft.join(latents, (*cluster.members, *cluster.crossers))
    draft.cross_loadings.update(product(latents, cluster.crossers))
    if cluster.name is not None:
        draft.given_names[latents[0]] = cluster.name
    if cluster.latents > 1:
        best = best_members(conditions.correlation, usable_members(cluster, unfit), cluster.latents)
        draft.join_all(latents)
        draft.blocks.append(latents)
        draft.markers |= dict(zip(latents, best, strict=True))
    return latents


def add_cluster(
    conditions: Conditions, draft: Draft, cluster: Cluster, unfit: Collection[int] = ()
) -> Surrogate:
    """Draw the cluster's latents, and choose their stand-ins among the members not `unfit`."""
    latents = draw_cluster(conditions, draft, cluster, unfit)
    members = usable_members(cluster, unfit)
    best = best_members(conditions.correlation, members, cluster.latents)
    y = conditions.columns(best)
    rest = conditions.columns(member for member in members if member not in best)
    z = projection(conditions, y, rest)
    whole = y if cluster.latents > 1 else common_part(conditions, conditions.columns(members))
    return Surrogate(latents, y, z, whole, f"the latent of {conditions.named(cluster.members)}")


def usable_members(cluster: Cluster, unfit: Collection[int]) -> tuple[int, ...]:
    """The members that are not `unfit`, or all if that would leave too few."""
    fit = tuple(member for member in cluster.members if member not in unfit)
    return fit if len(fit) >= 2 * cluster.latents else cluster.members


def best_members(correlation: Floats, members: Sequence[int], k: int) -> tuple[int, ...]:
    """The k members with the largest k-th canonical correlation with the others."""
    precision = np.linalg.inv(correlation[np.ix_(members, members)])

    def merit(at: tuple[int, ...]) -> tuple[float, float]:
        chosen = [members[i] for i in at]
        inflation = correlation[np.ix_(chosen, chosen)] @ precision[np.ix_(at, at)]
        # Among 2k members a subset always ties with its complement.
        reach = np.square(correlation[chosen]).sum()
        return round(1 - 1 / np.linalg.eigvals(inflation).real.min(), 9), round(reach, 9)

    return tuple(members[i] for i in max(combinations(range(len(members)), k), key=merit))


def own_part(conditions: Conditions, proxy: Surrogate, above: Sequence[Surrogate]) -> Floats:
    """The proxy's `z`, less what those `above` it predict.

    A failure of GIN shows in a latent's own noise, which its ancestors drown. Taking them out
    raised the power at the end of a chain of five from 0.4 to 0.95.
    """
    return proxy.z - projection(conditions, proxy.z, zs(above)) if above else proxy.z


def projection(conditions: Conditions, targets: Floats, onto: Floats) -> Floats:
    """The blends of `onto` that predict `targets` best."""
    basis = whitened(onto, conditions.correlation)
    return basis @ (basis.T @ conditions.correlation @ targets)


def common_part(conditions: Conditions, blends: Floats) -> Floats:
    """One blend that weighs noisy copies of a variable by their reliability."""
    covariance = blends.T @ conditions.correlation @ blends
    scale = np.sqrt(np.linalg.inv(covariance).diagonal())
    values, vectors = np.linalg.eigh(covariance * scale * scale[:, None])
    return (blends * scale) @ vectors[:, -1:] / np.sqrt(values[-1])
