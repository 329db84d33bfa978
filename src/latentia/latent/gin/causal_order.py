"""The causal order of latents, by peeling roots (Xie et al. 2020), and the pruning of its edges."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from latentia.latent.constraints.base import NEGLIGIBLE, Conditions
from latentia.latent.constraints.sample import fisher_p
from latentia.latent.draft import Draft
from latentia.latent.gin.arrows import Group, gap_of, without_unproven_arrows
from latentia.latent.measurement.surrogates import Surrogate, own_part, ys, zs
from latentia.runtime.progress import Task
from latentia.runtime.wording import listed

# Of more candidates, up to half go at once if they show next to nothing. One by one, the tests
# would grow with the cube of the latents.
_FEW_PARENTS, _IDLE_P = 8, 0.25


def order_latents(
    conditions: Conditions,
    draft: Draft,
    latents: Sequence[Surrogate],
    earlier: Sequence[Surrogate] = (),
) -> None:
    """Draw the edges among `latents`, and those into them from the `earlier` ones."""
    done, remaining = list(earlier), list(latents)
    parents: dict[Group, list[Surrogate]] = {}
    with Task("Ordering the latents", len(latents)) as task:
        while remaining:
            groups = _next_groups(conditions, draft, done, remaining)
            for group in groups:
                # Members share their parents, as which of them a parent acts on is not known.
                found = {p for member in group for p in _parents(conditions, member, done)}
                parents[tuple(group)] = [proxy for proxy in done if proxy in found]
                task.advance(len(group))
            done += chain(*groups)
            remaining = [proxy for proxy in remaining if proxy not in done]
    for tier, above in without_unproven_arrows(conditions, draft, parents).items():
        nodes = [node for proxy in tier for node in proxy.nodes]
        draft.join(sorted(node for parent in above for node in parent.nodes), nodes)
        draft.join_all(nodes)


def _next_groups(
    conditions: Conditions, draft: Draft, done: list[Surrogate], remaining: list[Surrogate]
) -> list[list[Surrogate]]:
    """The next root, with any latents that could as well come before it."""
    pairs = len(remaining) * (len(remaining) - 1) / 2

    def related(a: Surrogate, b: Surrogate) -> bool:
        return min(_edge_p(conditions, a, b, done), _edge_p(conditions, b, a, done)) < (
            conditions.alpha / pairs
        )

    if len(remaining) == 1 or conditions.obstacle:
        return components(remaining, related)
    scores = {root: _root_p(conditions, root, remaining, done) for root in remaining}
    for root, score in scores.items():
        conditions.trace.append(f"Is {root.label} the next root? p = {min(score, 1):.3g}.")
    # One chance rejection would end the whole order, so alpha is shared among its steps.
    level = conditions.alpha * max(1 / (len(done) + len(remaining)), NEGLIGIBLE)
    roots = [root for root in remaining if scores[root] >= level]
    if not roots:
        draft.notes.append(
            f"None of these passes as the first cause of the others: "
            f"{'; '.join(proxy.label for proxy in remaining)}. They may share a further hidden "
            "cause, act nonlinearly, or have a wrong cluster."
        )
        return components(remaining, related)

    roots.sort(key=lambda root: -round(scores[root], 6))
    group = _component(roots, lambda a, b: _could_precede(conditions, b, a, done))
    if len(group) > 1:
        _widen(conditions, group, remaining, done)
        conditions.trace.append(f"Either order passes for {listed(p.label for p in group)}.")
    return [group]


def _could_precede(
    conditions: Conditions, a: Surrogate, b: Surrogate, held: list[Surrogate]
) -> bool:
    """Whether the two have an edge that the data allow to point from `a` to `b`."""
    if _edge_p(conditions, b, a, held) >= conditions.alpha:
        return False
    # The same question through other noises of measurement settles half of the ties. An arrow has
    # `is_direct` still to pass, so a tie may be broken on less than it takes to refuse a root.
    exchanged = replace(a, y=a.z, z=a.y)
    p_values = [min(_root_p(conditions, side, [b], held), 1) for side in (a, exchanged)]
    if gap := gap_of(conditions, a, b, held):
        p_values.append(gap.p_value)
    return min(p_values) >= conditions.alpha / 2 and fisher_p(p_values) >= 3 * conditions.alpha


def _widen(
    conditions: Conditions,
    group: list[Surrogate],
    remaining: list[Surrogate],
    done: list[Surrogate],
) -> None:
    """Some member of the group is no true root, so a latent outside it may be that one's cause."""
    for other in remaining:
        if other not in group and any(
            _could_precede(conditions, other, member, done + [m for m in group if m is not member])
            for member in group
        ):
            group.append(other)


def _root_p(
    conditions: Conditions, root: Surrogate, others: list[Surrogate], done: list[Surrogate]
) -> float:
    """Whether, apart from the latents that are done, none of `others` is a cause of `root` or
    shares one with it."""
    y, z = ys([*done, root]), zs([*done, root])
    own = own_part(conditions, root, done)
    rivals = [blend[:, None] for other in others if other is not root for blend in other.whole.T]
    # The closest rival rejects a false root soonest.
    rivals.sort(key=lambda blend: -np.abs(own.T @ conditions.correlation @ blend).max())
    p_values = (conditions.gin_p(np.hstack([y, blend]), z, own) for blend in rivals)
    return conditions.combined(p_values, len(rivals))


def _edge_p(
    conditions: Conditions, cause: Surrogate, effect: Surrogate, held: Sequence[Surrogate]
) -> float:
    """Whether the `held` latents account for all that `cause` and `effect` share.

    Regressing on noisy stand-ins would leave some of it, so this is a test of rank, with the `z`
    stand-ins as instruments.
    """
    rank = sum(len(proxy.nodes) for proxy in held)
    return conditions.rank_p(ys(held, effect.whole), zs(held, cause.whole), rank)


def _parents(
    conditions: Conditions, child: Surrogate, earlier: Sequence[Surrogate]
) -> list[Surrogate]:
    """Drop the least significant of the earlier latents until all that stay are significant."""
    parents = list(earlier)
    while parents:
        p_values = [
            _edge_p(conditions, parent, child, [other for other in parents if other is not parent])
            for parent in parents
        ]
        weakest = np.argsort(np.negative(p_values), kind="stable")
        if p_values[weakest[0]] < conditions.alpha:
            break
        also = weakest[1 : len(parents) // 2] if len(parents) > _FEW_PARENTS else ()
        gone = [weakest[0], *(at for at in also if p_values[at] >= _IDLE_P)]
        conditions.trace += (
            f"No edge from {parents[at].label} to {child.label}: p = {p_values[at]:.3g}."
            for at in gone
        )
        parents = [parent for at, parent in enumerate(parents) if at not in gone]
    return parents


def _component(
    proxies: Sequence[Surrogate], linked: Callable[[Surrogate, Surrogate], bool]
) -> list[Surrogate]:
    """The first proxy, and all that links lead to from it."""
    group = [proxies[0]]
    for member in group:
        group += [other for other in proxies if other not in group and linked(member, other)]
    return group


def components(
    proxies: Sequence[Surrogate], linked: Callable[[Surrogate, Surrogate], bool]
) -> list[list[Surrogate]]:
    groups = []
    while proxies:
        groups.append(_component(proxies, linked))
        proxies = [proxy for proxy in proxies if proxy not in groups[-1]]
    return groups
