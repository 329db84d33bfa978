"""Background knowledge in the integers of one search."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from latentia.discovery.skeleton.stationarity import Stationarity
from latentia.graph.knowledge import Knowledge
from latentia.graph.lags import split

NO_TIER = -1


@dataclass(frozen=True, eq=False)
class Constraints:
    """Each node's tier, and the (cause, effect) pairs that are required or forbidden.

    A `context` node has no cause among the others; `forbidden` says so too. In a window over series
    the tiers are its steps, and the user's own tiers are each node's `rank` within a step.
    """

    tier: NDArray[np.int64]
    required: frozenset[tuple[int, int]] = frozenset()
    forbidden: frozenset[tuple[int, int]] = frozenset()
    context: frozenset[int] = frozenset()
    stationarity: Stationarity | None = None
    rank: tuple[int, ...] = ()
    # Pairs (a, b) where experiments show that a is an ancestor of b, and that it is none.
    causes: frozenset[tuple[int, int]] = frozenset()
    no_causes: frozenset[tuple[int, int]] = frozenset()

    @classmethod
    def of(
        cls,
        names: Sequence[str],
        knowledge: Knowledge | None = None,
        context: Sequence[str] = (),
        stationary: bool = False,
    ) -> "Constraints":
        """The statements about these columns; others are passed over."""
        if stationary:
            stated, window = cls.of(names, knowledge), Stationarity(names)
            tier_of = knowledge.tier_of if knowledge else {}
            rank = tuple(tier_of.get(split(name)[0], NO_TIER) for name in names)
            return replace(stated, tier=window.lags - window.lag, stationarity=window, rank=rank)
        if not knowledge and not context:
            return cls(np.full(len(names), NO_TIER))
        known = knowledge or Knowledge()
        at = {name: i for i, name in enumerate(names)}
        roots = frozenset(at[name] for name in context if name in at)
        return cls(
            np.array([known.tier_of.get(name, NO_TIER) for name in names], np.int64),
            frozenset((at[a], at[b]) for a, b in known.required if a in at and b in at),
            frozenset((at[a], at[b]) for a, b in known.forbidden if a in at and b in at)
            | {(node, root) for root in roots for node in at.values() if node not in roots},
            roots,
        )

    @property
    def tiered(self) -> bool:
        return bool((self.tier != NO_TIER).any())

    def __bool__(self) -> bool:
        return bool(self.required or self.forbidden or self.no_causes) or self.tiered

    def precedes(self, a: int, b: int) -> bool:
        """Whether `b` cannot be an ancestor of `a`."""
        in_context = a in self.context and b not in self.context
        if self.rank and self.tier[a] == self.tier[b]:
            return NO_TIER < self.rank[a] < self.rank[b]
        return in_context or bool(NO_TIER < self.tier[a] < self.tier[b])

    def follows(self) -> NDArray[np.bool_]:
        """True at [b, a] where the tiers put b after a."""
        tier, rank = self.tier, np.array(self.rank)
        after = (tier[:, None] > tier) & (tier != NO_TIER)
        if self.rank:
            after |= (tier[:, None] == tier) & (rank[:, None] > rank) & (rank != NO_TIER)
        return after

    def requires_edge(self, a: int, b: int) -> bool:
        return (a, b) in self.required or (b, a) in self.required

    def rules_out(self, a: int, b: int) -> bool:
        """Whether `a` cannot be a direct cause of `b`."""
        stated = (a, b) in self.forbidden or (b, a) in self.required or self.precedes(b, a)
        return stated or (a, b) in self.no_causes

    def later(self) -> list[set[int]]:
        """For each node, nodes that cannot be its ancestors. The rest follows by transitivity."""
        later: list[set[int]] = [set() for _ in self.tier]
        for earlier, following in pairwise(np.unique(self.tier[self.tier != NO_TIER])):
            members = set(np.flatnonzero(self.tier == following).tolist())
            for node in np.flatnonzero(self.tier == earlier):
                later[node] |= members
        for a, b in self.required:
            later[a].add(b)
        return later
