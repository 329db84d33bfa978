"""GIN as Tetrad's manual describes it: no rank tests, no pruning, and one latent a cluster."""

from itertools import combinations
from math import comb

from latentia.latent.constraints.base import Conditions
from latentia.latent.constraints.sample import SampledConditions
from latentia.latent.draft import Draft
from latentia.latent.measurement.pure_clusters import Cluster, related_columns
from latentia.runtime.errors import LimitError
from latentia.runtime.progress import Task

MAX_SUBSETS = 20_000

Columns = tuple[int, ...]


def classic_clusters(conditions: Conditions, max_latents: int) -> list[Cluster]:
    """Subsets that pass GIN against the rest of a shrinking pool, united where they overlap."""
    pool, clusters = related_columns(conditions), []
    for size in range(2, max_latents + 2):
        if size >= len(pool):
            break
        if (count := comb(len(pool), size)) > MAX_SUBSETS:
            raise LimitError(
                f"The classic procedure would test {count:,} sets of {size} columns, and its limit "
                f'is {MAX_SUBSETS:,}. Use procedure="recommended", or lower max_latents.'
            )
        groups: list[set[int]] = []
        with Task(f"Testing sets of {size} columns", count) as task:
            for subset in combinations(pool, size):
                if _passes(conditions, subset, tuple(c for c in pool if c not in subset)):
                    united = set(subset).union(*(g for g in groups if not g.isdisjoint(subset)))
                    groups = [*(g for g in groups if g.isdisjoint(subset)), united]
                task.advance()
        clusters += [Cluster(tuple(sorted(group))) for group in groups]
        pool = sorted(set(pool).difference(*groups))
    return clusters


def classic_order(conditions: Conditions, draft: Draft, clusters: dict[int, Cluster]) -> None:
    """Point each ordered latent (the keys) at all later ones, and join those left unordered."""
    halves = {node: _halves(cluster.members) for node, cluster in clusters.items()}
    firsts: Columns = ()
    seconds: Columns = ()

    def is_root(root: int) -> bool:
        y, z = firsts + halves[root][0], seconds + halves[root][1]
        return all(_passes(conditions, y + halves[j][0], z) for j in halves if j != root)

    while not conditions.obstacle and (root := next(filter(is_root, halves), None)) is not None:
        first, second = halves.pop(root)
        firsts, seconds = firsts + first, seconds + second
        draft.join([root], halves)
    draft.join_all(list(halves))


def _halves(members: Columns) -> tuple[Columns, Columns]:
    middle = (len(members) + 1) // 2
    return members[:middle], members[middle:]


def _passes(conditions: Conditions, y: Columns, z: Columns) -> bool:
    left, right = conditions.columns(y), conditions.columns(z)
    if isinstance(conditions, SampledConditions):
        p = conditions.noise_p(left, right, right)
    else:
        p = conditions.gin_p(left, right)
    if passed := p >= conditions.alpha:
        conditions.trace.append(
            f"GIN holds for {conditions.named(y)} against {conditions.named(z)}: "
            f"p = {min(p, 1):.3g}."
        )
    return passed
