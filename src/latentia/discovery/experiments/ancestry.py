"""What experiments show of a skeleton's edges: which end causes the other, and which does not.

If acting on one node moves another, it is that node's ancestor, whatever is hidden. And a condition
is a node that nothing causes, so each target forms a triple with it and with any neighbour on which
it does not act (Kocaoglu, Jaber, Shanmugam and Bareinboim 2019).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy.special import ndtri

from latentia.discovery.confidence.witnesses import deviates, equivalent
from latentia.discovery.experiments.responses import Responses
from latentia.discovery.results.record import Condition
from latentia.discovery.skeleton.state import Pair, SearchState
from latentia.graph.knowledge import Knowledge
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError
from latentia.runtime.executor import stop_if_abandoned
from latentia.runtime.wording import listed

# On a sample, at most this many neighbours are held fixed, as in the votes on colliders.
MAX_GIVEN = 3
# No response counts as none only if it is clearly under this share of what a cause would give.
_MARGIN = 0.75
# A condition of unknown targets is broad if it changes more than this share of the columns, and
# more than a target and one neighbour. Each of Sachs's reagents changes over a third.
_BROAD, _FEW = 0.25, 2


@dataclass(frozen=True)
class Shown:
    """Pairs (a, b) where a causes b, and where it does not. `clashes` are sentences."""

    causes: frozenset[Pair]
    no_causes: frozenset[Pair]
    conditions: tuple[Condition, ...]
    clashes: tuple[str, ...]


def shown_by(responses: Responses, search: SearchState, known: Knowledge, hidden: bool) -> Shown:
    reading = _Reading(responses, search)
    conditions = tuple(reading.read(k) for k in range(len(responses.conditions)))
    causes, no_causes, names = reading.causes, reading.no_causes, search.names
    if not hidden:
        causes, no_causes = {(b, a): 0.0 for a, b in no_causes} | causes, set()
    torn = {(a, b) for a, b in causes if (a, b) in no_causes or (b, a) in causes}
    clashes = {
        "The experiments disagree on whether {} causes {}, as with feedback or a condition that "
        "does more than it says, so they were not used there.".format(*sorted((names[a], names[b])))
        for a, b in torn
    }
    if reading.broad:
        clashes.add(
            f"No mark rests on the shifts under {listed(reading.broad)}: too many columns changed "
            "by themselves, as with a batch effect or a drug that has side effects."
        )
    kept: list[Pair] = []
    for a, b in sorted(causes.keys() - torn, key=lambda pair: (-causes[pair], pair)):
        if _fits(known, [(names[x], names[y]) for x, y in (*kept, (a, b))]):
            kept.append((a, b))
        else:
            clashes.add(
                f"An experiment says that {names[a]} causes {names[b]}, against the knowledge or "
                "clearer experiments, and was not used there."
            )
    for a, b in no_causes & search.constraints.required:
        clashes.add(
            f"{names[a]} --> {names[b]} is required and was kept, but an experiment denies it."
        )
    no_causes = (no_causes - torn - search.constraints.required) | {(b, a) for a, b in kept}
    return Shown(frozenset(kept), frozenset(no_causes), conditions, tuple(sorted(clashes)))


def _fits(known: Knowledge, causes: list[tuple[str, str]]) -> bool:
    """Whether these close no cycle, by themselves or with the knowledge."""
    try:
        Knowledge(known.tiers, [*known.required, *causes])
    except InputError:
        return False
    return True


class _Reading:
    """`causes` holds the deviate behind each."""

    def __init__(self, responses: Responses, search: SearchState) -> None:
        self._responses, self._names, self._exact = responses, search.names, search.exact
        self._adjacent, self._switch = search.skeleton.neighbours(), len(search.names)
        alpha = search.scheduler.alpha
        self._faint = float(-ndtri(alpha / 2))
        # These marks count as known, so a response must stand out among all that are looked at.
        self._clear = float(-ndtri(alpha / (4 * len(self._names) * len(responses.conditions))))
        self.causes: dict[Pair, float] = {}
        self.no_causes: set[Pair] = set()
        self.broad: list[str] = []

    def read(self, k: int) -> Condition:
        condition, names = self._responses.conditions[k], self._names
        aimed = {names.index(name) for name in condition.targets or () if name in names}
        # An oracle's conditions do what they say.
        changed = set() if self._exact else {y for y in range(len(names)) if self._acts_on(k, y)}
        broad = self._is_broad(condition, aimed, changed)
        self.broad += [condition.label] * broad
        alone = len(condition.targets or ()) == 1 and not broad
        for target in aimed | changed:
            for other in set(self._adjacent[target]) - aimed:
                if other not in changed and not broad:
                    self._by_triple(k, target, other)
                if target in aimed:
                    self._by_response(k, target, other, condition.sets, alone)
        return replace(condition, acted_on=tuple(sorted(names[node] for node in aimed | changed)))

    def _is_broad(self, condition: Condition, aimed: set[int], changed: set[int]) -> bool:
        """Where a condition acts all over, a node that looks untouched is mostly a coincidence.

        A hidden cause can make a target's neighbour look acted on, but hardly any other node.
        """
        if condition.targets is None:
            return len(changed) > max(_FEW, _BROAD * len(self._names))
        return bool(changed - aimed - {near for node in aimed for near in self._adjacent[node]})

    def _shifts(self, k: int, node: int, sets: Sequence[Sequence[int]]) -> Floats:
        stop_if_abandoned()
        return deviates(self._responses.contrasts[k], ((self._switch, node, s) for s in sets))

    def _subsets(self, nodes: Sequence[int]) -> Iterator[tuple[int, ...]]:
        for size in range((len(nodes) if self._exact else MAX_GIVEN) + 1):
            yield from combinations(nodes, size)

    def _acts_on(self, k: int, node: int) -> bool:
        """Whether the node differs from the baseline whichever neighbours are held fixed."""
        if not self._shifts(k, node, [()])[0] > self._clear:
            return False
        return bool(
            np.nanmin(self._shifts(k, node, [*self._subsets(self._adjacent[node])])) > self._clear
        )

    def _by_triple(self, k: int, target: int, other: int) -> None:
        """The target is in every set that separates the condition from the other, or in none."""
        sets = list(self._subsets([z for z in self._adjacent[other] if z != target]))
        free, held = (
            self._shifts(k, other, [(*s, *more) for s in sets]) for more in ((), (target,))
        )

        def best(gone: Floats, there: Floats) -> float:
            telling = (gone < self._faint) & (there > self._clear)
            both = zip(gone[telling].tolist(), there[telling].tolist(), strict=True)
            return max((b for a, b in both if equivalent(a, b, _MARGIN)), default=0.0)

        if (chain := best(held, free)) and not (free < self._faint).any():
            self._add(target, other, chain)
        elif best(free, held) and not (held < self._faint).any():
            self.no_causes.add((target, other))

    def _by_response(self, k: int, target: int, other: int, was_set: bool, alone: bool) -> None:
        """A shift speaks for a target that was the only one, and a tie for any that was set."""
        shift = self._shifts(k, other, [()])[0] if alone else np.nan
        tie = deviates(self._responses.within[k], [(target, other, ())])[0] if was_set else np.nan
        seen = np.array([shift, tie])
        if (seen > self._clear).any():
            self._add(target, other, float(np.nanmax(seen)))
        elif alone and not (seen > self._faint).any():
            due = self._responses.expected(k, target, other)
            if any(equivalent(a, b, _MARGIN) for a, b in zip(seen.tolist(), due, strict=True)):
                self.no_causes.add((target, other))

    def _add(self, cause: int, effect: int, deviate: float) -> None:
        self.causes[cause, effect] = max(self.causes.get((cause, effect), 0.0), deviate)
