"""Latents whose children are latents.

This is our restatement of LaHiCaSl (Xie et al. 2024) for one latent parent a cluster. It keeps a
set of active nodes, and shrinks it from the bottom of the hierarchy by the first rule that fits.
"""

from collections.abc import Sequence
from itertools import combinations, combinations_with_replacement, permutations

import numpy as np

from latentia.latent.constraints.base import Conditions
from latentia.latent.draft import Draft
from latentia.latent.gin.arrows import doubt, is_direct
from latentia.latent.gin.causal_order import components, order_latents
from latentia.latent.measurement.surrogates import (
    Surrogate,
    common_part,
    own_part,
    projection,
    ys,
    zs,
)
from latentia.runtime.arrays import Floats
from latentia.runtime.progress import Task

# A new latent that would explain this share of a child is that child.
_COPY = 0.97
_RESTATES = (
    "any three correlated variables fit a common cause, and nothing here tells it from other "
    "explanations"
)


def build_hierarchy(conditions: Conditions, draft: Draft, proxies: Sequence[Surrogate]) -> None:
    """Draw what lies above the first latents and the columns that are in no cluster."""
    level = conditions.alpha / max(1, len(proxies) * (len(proxies) - 1) / 2)
    parts = components(proxies, lambda a, b: conditions.rank_p(a.whole, b.whole, 0) < level)
    with Task("Building the hierarchy") as task:
        for part in parts:
            search = _Search(conditions, draft, part)
            while search.step():
                task.advance()
            order_latents(conditions, draft, search.active)


def mark_restatements(draft: Draft) -> None:
    for node in draft.hidden:
        edges = [edge for edge in draft.edges if node in edge]
        if len(edges) == 3 and draft.undecided.issuperset(edges):
            draft.weak[node] = _RESTATES


class _Search:
    def __init__(self, conditions: Conditions, draft: Draft, active: list[Surrogate]) -> None:
        self.conditions, self.draft, self.active = conditions, draft, active
        self.alpha, self.first = conditions.alpha, tuple(active)

    def step(self) -> bool:
        return self._attach() or self._add_parent() or self._settle_group() or self._drop_column()

    def _without(self, *gone: Surrogate) -> list[Surrogate]:
        return [proxy for proxy in self.active if proxy not in gone]

    def _related(self, a: Floats, b: Floats) -> bool:
        return self.conditions.rank_p(a, b, 0) < self.alpha

    def _screens_p(self, parent: Surrogate, child: Surrogate, others: Sequence[Surrogate]) -> float:
        """Whether all that `child` shares with `parent` and `others` comes through `parent`."""
        return self.conditions.gin_p(ys([parent], child.whole), zs([parent, *others]), parent.z)

    def _attach(self) -> bool:
        """An active latent is the only parent of an active node."""
        options = [
            (self._screens_p(parent, child, self._without(parent, child)), parent, child)
            for parent, child in permutations(self.active, 2)
            if not parent.is_measured and self._related(parent.whole, child.whole)
        ]
        passed = [option for option in options if option[0] >= self.alpha]
        if not passed:
            return False
        p, parent, child = max(passed, key=lambda option: round(option[0], 6))
        self.conditions.trace.append(
            f"Attach {child.label} to {parent.label}: p = {min(p, 1):.3g}."
        )
        self._draw(parent.nodes, child, parent.whole)
        # A further cause of a higher latent and its child would be just another higher latent.
        if parent in self.first and not child.is_measured:
            edge = parent.nodes[0], child.nodes[0]
            if edge not in self.draft.undecided and not is_direct(
                self.conditions, parent, child, []
            ):
                self.draft.undecided.add(edge)
                self.draft.notes.append(doubt(parent, child))
        self.active = self._without(child)
        return True

    def _draw(self, parent: tuple[int, ...], child: Surrogate, outside: Floats) -> None:
        """The edge is directed only if its reverse is refuted. `outside` stands in for the parent
        by way of another child."""
        reverse = ys([child], outside), child.z
        decided = child.is_measured or self.conditions.gin_p(*reverse) < self.alpha
        self.draft.join(parent, child.nodes, decided)

    def _add_parent(self) -> bool:
        """Two active nodes have one parent, which is not yet drawn, and no edge between them."""
        options = []
        for a, b in combinations(self.active, 2) if len(self.active) >= 3 else ():
            pair, others = np.hstack([a.whole, b.whole]), zs(self._without(a, b))
            if self._related(a.whole, b.whole) and self._related(pair, others):
                options.append((self.conditions.gin_p(pair, others), a, b))
        for p, a, b in sorted(options, key=lambda option: -round(option[0], 6)):
            if p >= self.alpha and not self._would_be_copy(a, b) and not self._have_edge(a, b):
                nodes = (self.draft.add_hidden(),)
                self._draw(nodes, a, b.whole)
                self._draw(nodes, b, a.whole)
                whole = common_part(self.conditions, np.hstack([a.whole, b.whole]))
                parent = Surrogate(nodes, a.whole, b.whole, whole, f"the parent of ({a.label})")
                self.conditions.trace.append(
                    f"New parent of {a.label} and {b.label}: p = {min(p, 1):.3g}."
                )
                self.active = [*self._without(a, b), parent]
                return True
        return False

    def _would_be_copy(self, a: Surrogate, b: Surrogate) -> bool:
        """Whether the common parent of the two would leave next to nothing of one of them."""
        correlation, others = self.conditions.correlation, zs(self._without(a, b))

        def share(child: Surrogate, sibling: Surrogate) -> float:
            outside = projection(self.conditions, sibling.whole, others)
            explained = (child.y.T @ correlation @ sibling.whole) @ (
                child.z.T @ correlation @ outside
            )
            whole = (child.y.T @ correlation @ child.z) @ (sibling.whole.T @ correlation @ outside)
            return float((explained / whole).item())

        return max(share(a, b), share(b, a)) > _COPY

    def _have_edge(self, a: Surrogate, b: Surrogate) -> bool:
        """With an edge a --> b, some GIN condition holds for a's stand-in and fails for b's."""
        if self.conditions.obstacle or (a.is_measured and b.is_measured):
            return False
        for parent, child in ((a, b), (b, a)):
            if not parent.is_measured and self._screens_p(parent, child, []) >= self.alpha:
                return True
        pairs = [
            (u, w)
            for u, w in combinations_with_replacement(self._without(a, b), 2)
            if u is not w or not u.is_measured
        ]
        for u, w in pairs:
            low, high = sorted(
                self.conditions.gin_p(ys([a, b, u]), zs([c, w]), own_part(self.conditions, c, [w]))
                for c in (a, b)
            )
            if high >= self.alpha > low * 2 * len(pairs):
                return True
        return False

    def _settle_group(self) -> bool:
        """Latents with edges among them hang from one active latent, and from nothing else."""
        if self.conditions.obstacle:
            return False
        latents = [proxy for proxy in self.active if not proxy.is_measured]
        options = [(group, top) for top in latents for group in self._groups_below(top)]
        if not options:
            return False
        group, top = min(options, key=lambda option: len(option[0]))
        order_latents(self.conditions, self.draft, group, earlier=[top])
        self.active = self._without(*group)
        return True

    def _groups_below(self, top: Surrogate) -> list[list[Surrogate]]:
        def is_screened(child: Surrogate, others: Sequence[Surrogate]) -> bool:
            return self._screens_p(top, child, others) >= self.alpha

        below = [proxy for proxy in self._without(top) if is_screened(proxy, [])]
        return [
            group
            for group in components(below, lambda a, b: not is_screened(a, [b]))
            if len(group) > 1
            and not any(member.is_measured for member in group)
            # If the group is all that is left, ordering it together with `top` assumes less.
            and (others := self._without(top, *group))
            and all(is_screened(member, others) for member in group)
        ]

    def _drop_column(self) -> bool:
        """A column that fits nowhere would fail every test in which it takes part."""
        before = len(self.active)
        self.active = [proxy for proxy in self.active if not proxy.is_measured]
        return len(self.active) < before
