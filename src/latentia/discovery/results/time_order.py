"""The few facts of time order that would settle most of a graph's open links."""

from collections.abc import Mapping

from latentia.discovery.results.record import TimeOrder
from latentia.graph.graph import Graph

MOST_FACTS = 4
# Cues find first columns more readily than last ones, so those must lead by these log odds.
_CLEAR_LEAD = 1.5


def best_questions(graph: Graph, lateness: Mapping[str, float]) -> TimeOrder | None:
    """None unless most links lack an arrowhead. `lateness` says which way to put each question."""
    links = [(a, b) for a, glyph, b in graph.edges if glyph == "o-o"]
    if 2 * len(links) <= len(graph.edges):
        return None
    open_at: dict[str, set[str]] = {name: set() for name in lateness}
    for a, b in links:
        open_at[a].add(b)
        open_at[b].add(a)
    heads = {b for _, glyph, b in graph.edges if glyph != "o-o"}
    heads |= {a for a, glyph, _ in graph.edges if glyph == "<->"}
    starts = {a for a, glyph, _ in graph.edges if glyph in ("o->", "-->")}
    tier: dict[str, int] = {}

    def gain(name: str, side: int) -> tuple[int, float]:
        """Two columns of one tier leave their own link open again."""
        free = [other for other in open_at[name] if other not in tier]
        lost = sum(tier.get(other) == side for other in open_at[name])
        lead = side * sum(lateness[name] - lateness[other] for other in open_at[name])
        fits = lead >= (side > 0) * _CLEAR_LEAD * len(open_at[name]) and name not in (
            heads if side < 0 else starts
        )
        return (len(free) - lost) * fits, lead

    for _ in range(MOST_FACTS):
        options = [(n, side) for n in open_at if open_at[n] and n not in tier for side in (-1, 1)]
        best = max(options, key=lambda option: gain(*option), default=None)
        if best is None or gain(*best)[0] <= 0:
            break
        tier[best[0]] = best[1]
    first, last = (tuple(name for name in tier if tier[name] == side) for side in (-1, 1))
    settled = sum(tier.get(a) != tier.get(b) for a, b in links)
    return TimeOrder(first, last, settled, len(links)) if settled else None
