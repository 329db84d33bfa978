"""`before`, as background knowledge."""

from collections.abc import Sequence
from itertools import product

from latentia.graph.knowledge import Knowledge
from latentia.runtime.errors import InputError


def with_time_order(
    known: Knowledge, before: Sequence[str], treatments: Sequence[str], outcomes: Sequence[str]
) -> Knowledge:
    """`known`, and the tiers before < treatments < outcomes."""
    for name in (name for name in (*treatments, *outcomes) if name in before):
        raise InputError(
            f"{name!r} is asked about, so it cannot also be in `before`. Remove it there."
        )
    asked = (
        [treatments, outcomes]
        if set(treatments).isdisjoint(outcomes)
        else [[*treatments, *outcomes]]
    )
    order = Knowledge([before, *asked])
    for a, b in (
        (a[0], b[0]) for a, b in _ordered_groups(known, order) if order.precedes(b[0], a[0])
    ):
        raise InputError(
            f"`knowledge` puts {a!r} before {b!r}, but `before` means that the columns in it "
            "precede the treatment, and that precedes the outcome. Drop one of the statements."
        )
    merged = Knowledge(_merged(known, [list(before), *map(list, asked)]))
    # One list of tiers cannot always hold both orders; what it loses is kept as prohibitions.
    lost = [
        pair
        for earlier, later in _ordered_groups(known, merged)
        if not merged.precedes(earlier[0], later[0])
        for pair in product(later, earlier)
    ]
    return Knowledge(merged.tiers, known.required, [*known.forbidden, *lost])


def _ordered_groups(known: Knowledge, other: Knowledge) -> list[tuple[list[str], list[str]]]:
    """Each two groups of names that `known` orders. A group shares its tier in both."""
    groups: dict[tuple[int, int | None], list[str]] = {}
    for name, tier in known.tier_of.items():
        groups.setdefault((tier, other.tier_of.get(name)), []).append(name)
    return [(a, b) for a, b in product(groups.values(), repeat=2) if known.precedes(a[0], b[0])]


def _merged(known: Knowledge, tiers: list[list[str]]) -> list[list[str]]:
    """`tiers`, with the other columns that `known` places before, between or after them."""
    before, *asked = tiers
    taken = {name for tier in tiers for name in tier}
    free = [name for name in known.tier_of if name not in taken]
    last = max((known.tier_of.get(name, -1) for name in before), default=-1)

    def follows(name: str, tier: list[str]) -> bool:
        return all(known.precedes(other, name) for other in tier)

    def leads(name: str, tier: list[str]) -> bool:
        return all(known.precedes(name, other) for other in tier)

    early = [name for name in free if leads(name, asked[0]) or known.tier_of[name] < last]
    between = [name for name in free if follows(name, asked[0]) and leads(name, asked[-1])]
    late = [name for name in free if follows(name, asked[-1])]
    return [before + early, asked[0], between, *asked[1:], late]
