"""What rows say about each group of a diagram: conditional shares, with their sampling error."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import prod

import numpy as np
from numpy.typing import NDArray

from latentia.bounds.districts import Districts, Group
from latentia.optimize.program import Indices
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import LimitError
from latentia.runtime.wording import listed
from latentia.stats.binomial import share_interval

MAX_CELLS = 100_000


@dataclass(frozen=True)
class Shares:
    """Intervals for P(the members' joint state lies in an event | the context's states).

    `lower` and `upper` have an axis for each node of the context, and a last one for the events.
    An event is a row of `events`; the first ones are the single joint states, in order.
    """

    members: Group
    context: tuple[str, ...]
    events: NDArray[np.bool_]
    lower: Floats
    upper: Floats

    def towards(self, wider: "Shares", part: float) -> "Shares":
        """These intervals, moved `part` of the way to the wider ones."""
        return replace(
            self,
            lower=self.lower + part * (wider.lower - self.lower),
            upper=self.upper + part * (wider.upper - self.upper),
        )


@dataclass(frozen=True)
class CountedRows:
    """Complete rows as positions among each column's states, and how often each row occurred."""

    codes: Mapping[str, Indices]
    sizes: Mapping[str, int]
    weights: Floats

    def count(self, names: tuple[str, ...]) -> Floats:
        """The table of counts, with an axis for each of `names`."""
        shape = [self.sizes[name] for name in names]
        if prod(shape) > MAX_CELLS:
            raise LimitError(
                f"{listed(names)} have {prod(shape):,} joint states, and the limit is "
                f"{MAX_CELLS:,}. Merge states, or mark some nodes as hidden."
            )
        cells = np.ravel_multi_index([self.codes[name] for name in names], shape)
        return np.bincount(cells, self.weights, prod(shape)).astype(float).reshape(shape)


def measure(
    diagram: Districts, rows: CountedRows, risk: float
) -> tuple[list[Shares], list[Shares]]:
    """The shares as observed, and intervals that all hold except with probability `risk`.

    The product of a group's shares is its factor of the joint distribution (Tian and Pearl 2002).
    A context that no row shows leaves its shares anywhere in [0, 1].
    """
    tallies = []
    for group in diagram.groups:
        known: set[str] = set()
        for members in diagram.stages(group):
            known.update(members, *(diagram.parents[member] for member in members))
            context = tuple(n for n in diagram.parents if n in known and n not in members)
            counts = rows.count(context + members)
            counts = counts.reshape(*counts.shape[: len(context)], -1)
            tallies.append((members, context, counts))
    # With two states, one interval is the mirror image of the other.
    intervals = sum(c[..., 0].size * _distinct(c.shape[-1]) for _, _, c in tallies)
    observed, plausible = [], []
    for members, context, counts in tallies:
        events = _events(counts.shape[-1], members)
        hits, trials = counts @ events.T, counts.sum(axis=-1, keepdims=True)
        share = hits / np.maximum(trials, 1)
        observed.append(Shares(members, context, events, share, np.where(trials, share, 1.0)))
        ends = share_interval(hits, trials, risk / intervals)
        plausible.append(Shares(members, context, events, *ends))
    return observed, plausible


def _distinct(cells: int) -> int:
    return {2: 1, 4: 7}.get(cells, cells)


def _events(cells: int, members: Group) -> NDArray[np.bool_]:
    """Single states; among four, also the three splits in halves, which narrow sums of two."""
    if cells**2 > 10 * MAX_CELLS:
        raise LimitError(
            f"{listed(members)} have {cells:,} joint states, too many for response types. "
            "Merge states, or mark some nodes as hidden."
        )
    singles = np.eye(cells, dtype=bool)
    return np.vstack([singles, singles[0] | singles[1:]]) if cells == 4 else singles
