"""The independences that speak for each arrowhead of a PAG.

By two lemmas of Claassen and Heskes (2011), whatever is hidden, a column that makes two independent
ones dependent causes neither, and one that is needed to separate them causes one of them.
"""

from collections.abc import Collection, Iterable, Iterator
from math import log1p
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import ndtri

from latentia.evidence.independence.batch import Batch, IndependenceTest
from latentia.graph.edges import ARROW, TAIL, Links
from latentia.graph.orientation.marks import Marks
from latentia.graph.paths.ancestral import ancestor_bits
from latentia.runtime.arrays import Floats

End = tuple[int, int]
Kind = Literal["collider", "chain", "path"]
Query = tuple[int, int, Collection[int]]

# More add nothing to the confidence, and at a hub they grow with the square of its degree.
MAX_WITNESSES = 8
# Only the dense graph of an unfinished search has larger separating sets.
MAX_GIVEN = 40
# The log of the odds against a stray edge. With it, a typical witness is worth 3 to 5 nats.
_SPARSITY = 1.5
# An arrowhead is traced back this many steps to the collider that it follows from.
_STEPS = 4
_KNOWN = 100.0


def deviates(test: IndependenceTest, queries: Iterable[Query]) -> Floats:
    """Each test's p-value on the scale of a normal deviate; NaN if it cannot be computed."""
    asked = [(a, b, sorted(given)) for a, b, given in queries]
    if not asked:
        return np.empty(0)
    return -ndtri(np.maximum(test.p_values(Batch.of(asked)), 1e-300) / 2)


def evidence(independent: float, dependent: float) -> float:
    """The log of the odds that an independence is what it seems, from the deviates of two tests.

    It has two rivals: the independence belongs in the other setting, or a further edge happens to
    cancel the dependence. That gets less likely as the dependence grows, but only slowly.
    """
    gain = min(dependent**2 / 2, log1p(dependent) + _SPARSITY) - independent**2 / 2
    return gain if gain > 0 else 0.0


def equivalent(independent: float, dependent: float, margin: float = 1.0) -> bool:
    """Two one-sided tests at 5%: what is left is under this share of the dependence."""
    return independent + 1.645 < margin * dependent


class Testimony(NamedTuple):
    """What `node` says for the arrowhead at b on a *-> b.

    At a "collider", `node` *-> b, and holding b fixed ties it to a. In a "chain", `node` *-> a, and
    letting a go ties it to b. A "path" is a discriminating one that starts at `node`.
    """

    node: int
    kind: Kind
    evidence: float
    equivalent: bool

    @property
    def chain(self) -> bool:
        return self.kind == "chain"


class Ancestry:
    """Separating sets, read off one MAG."""

    def __init__(self, mag: Links) -> None:
        self._above = ancestor_bits(mag)
        self._parents = [{w for w, _, far in row if far == TAIL} for row in mag]
        self._spouses = [[w for w, near, far in row if near == far == ARROW] for row in mag]
        self._hidden = [(v, w) for v, row in enumerate(self._spouses) for w in row]

    def separator(self, a: int, b: int) -> set[int]:
        """The Markov blankets of two non-adjacent nodes among their ancestors."""
        above, district = self._above[a] | self._above[b], [a, b]
        for node in district:
            district += [w for w in self._spouses[node] if above >> w & 1 and w not in district]
        return _capped(set(district).union(*(self._parents[node] for node in district)) - {a, b})

    def unrelated(self, a: int, b: int) -> bool:
        """Whether two non-adjacent nodes have no common cause, hidden or not."""
        above_a, above_b = self._above[a], self._above[b]
        return not above_a & above_b and not any(
            above_a >> v & 1 and above_b >> w & 1 for v, w in self._hidden
        )

    def other_causes(self, a: int, b: int) -> set[int]:
        """The parents of the later end of an edge, or of both if neither is."""
        ends = [end for end, other in ((a, b), (b, a)) if end not in self._parents[other]]
        return _capped(set().union(*(self._parents[end] for end in ends)) - {a, b})


def _capped(nodes: set[int]) -> set[int]:
    return nodes if len(nodes) <= MAX_GIVEN else set(sorted(nodes)[:MAX_GIVEN])


def _triples(marks: Marks) -> Iterator[tuple[list[End], Kind, int, int, int]]:
    """The arrowheads at stake, a witness, the column that decides, and the one tied to it."""

    def strangers(middle: int, far: int) -> list[int]:
        return sorted(marks.arrows[middle] - marks.adjacent[far] - {far})[:MAX_WITNESSES]

    for b in marks.nodes:
        for a in sorted(marks.arrows[b]):
            yield from (([(a, b)], "collider", node, b, a) for node in strangers(b, a))
            if b in marks.tails[a]:
                yield from (([(a, b)], "chain", node, a, b) for node in strangers(a, b))
            elif b in marks.arrows[a]:
                for c in sorted(marks.arrows[b] & marks.tails[a]):
                    ends = [(a, b), (c, b), (b, c)] if b in marks.arrows[c] else [(a, b), (c, b)]
                    yield from ((ends, "path", node, b, c) for node in strangers(a, c))


def witnesses_of(
    marks: Marks, ancestry: Ancestry, test: IndependenceTest
) -> dict[End, list[Testimony]]:
    """Keyed (a, b), for the arrowhead at b."""
    triples = list(_triples(marks))
    # A collider's two arrowheads rest on the same two tests.
    keys = [(min(node, far), max(node, far), middle) for *_, node, middle, far in triples]
    asked = [(a, b, ancestry.separator(a, b), middle) for a, b, middle in dict.fromkeys(keys)]
    free = deviates(test, ((a, b, given - {middle}) for a, b, given, middle in asked))
    held = deviates(test, ((a, b, given | {middle}) for a, b, given, middle in asked))
    results = dict(
        zip(dict.fromkeys(keys), zip(free.tolist(), held.tolist(), strict=True), strict=True)
    )
    found: dict[End, list[Testimony]] = {
        (a, b): [] for b in marks.nodes for a in sorted(marks.arrows[b])
    }
    for (ends, kind, node, _, _), key in zip(triples, keys, strict=True):
        tests = results[key][::-1] if kind == "chain" else results[key]
        for end in ends:
            found[end].append(Testimony(node, kind, evidence(*tests), equivalent(*tests)))
    return found


def support(
    marks: Marks, witnesses: dict[End, list[Testimony]], known: Collection[End]
) -> tuple[dict[End, float], dict[End, float]]:
    """For each arrowhead, the evidence of its colliders, and that with all that it follows from."""
    own = {end: sum(w.evidence for w in each if not w.chain) for end, each in witnesses.items()}
    own |= {end: _KNOWN for end in known if end in own}
    sources = {
        (a, b): ([((w.node, a), 2 * w.evidence) for w in each if w.chain], detours(marks, a, b))
        for (a, b), each in witnesses.items()
    }
    total = own
    for _ in range(_STEPS):
        last, total = total, dict(own)
        for (a, b), (chains, between) in sources.items():
            # A chain's independence counts twice, as its source is doubted separately.
            for source, twice in chains:
                total[a, b] += min(twice, last[source])
            if between:
                total[a, b] += max(min(last[a, m], last[m, b]) for m in between)
    return own, total


def detours(marks: Marks, a: int, b: int) -> list[int]:
    """The nodes through which the reverse of a *-> b would close a cycle."""
    between = (m for m in marks.arrows[b] & marks.adjacent[a] if a in marks.arrows[m])
    return [m for m in between if m in marks.tails[a] or b in marks.tails[m]]
