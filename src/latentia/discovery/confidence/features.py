"""What the tests say of a table as a whole, and of each edge and mark of its PAG."""

from collections.abc import Collection
from functools import cached_property
from itertools import combinations

import numpy as np

from latentia.discovery.confidence.cues import CUES, column_cues
from latentia.discovery.confidence.curves import curved_deviates
from latentia.discovery.confidence.witnesses import Ancestry, End, deviates, support, witnesses_of
from latentia.evidence.independence.batch import IndependenceTest
from latentia.evidence.sample import Sample
from latentia.graph.orientation.extension import extend
from latentia.graph.orientation.marks import Marks
from latentia.runtime.arrays import Floats

Columns = dict[str, Floats]

# The absent edges that are tested. Their mean square then has a standard error of about 0.14.
PROBED_PAIRS = 100
# Below this deviate an edge is weak: there are then likely others, too weak to be found.
WEAK = 7.0
# One gross misfit counts no more than a deviate of 4.
_MISFIT = 16.0
# The search never saw the curves, so it left gross ones too; they count up to a deviate of 10.
_CURVED = 100.0
# A table starts as if it had this many absent edges that fit, so that a few cannot condemn it.
_CLEAN_PAIRS = 10
# A p-value underflows past this deviate.
_STRONGEST = 37.0


class Features:
    """`marks` is a whole class over the sample's columns, of which only `nodes` count.

    `known` marks are the user's. `rival` is the CPDAG of the order search, if there is one.
    """

    def __init__(
        self,
        sample: Sample,
        test: IndependenceTest,
        marks: Marks,
        known: Collection[End] = (),
        rival: Marks | None = None,
        nodes: Collection[int] | None = None,
    ) -> None:
        self._sample, self._test, self._marks = sample, test.unchecked, marks
        self._ancestry, self._rival = Ancestry(extend(marks)), rival
        self._nodes = sorted(marks.nodes if nodes is None else nodes)
        self.known = known
        self.pairs = [(a, b) for a in marks.nodes for b in sorted(marks.adjacent[a]) if a < b]
        self.witnesses = witnesses_of(marks, self._ancestry, self._test)
        self.heads = list(self.witnesses)
        self.tails = [(b, a) for a, b in self.heads if b in marks.tails[a]]
        self._degrees = np.array([len(row) for row in marks.adjacent], np.float64)
        asked = ((a, b, self._other_causes(a, b)) for a, b in self.pairs)
        self._strengths = np.nan_to_num(deviates(self._test, asked))

    @cached_property
    def table(self) -> dict[str, float]:
        """Whether absent edges are truly nil, and present ones all clear."""
        size = len(self._nodes)
        absent = size * (size - 1) // 2 - len(self.pairs)
        probed = self._absent_pairs()
        asked = ((a, b, self._ancestry.separator(a, b)) for a, b in probed)
        found = deviates(self._test, asked)
        squares = np.minimum(found[~np.isnan(found)] ** 2, _MISFIT)
        sample, strengths = self._sample, np.maximum(self._strengths, 2)
        curved = curved_deviates(sample, [p for p in probed if self._ancestry.unrelated(*p)])
        curves = np.minimum(curved**2, _CURVED)
        levels, types = sample.level_counts, sample.types
        numeric = (levels != 2) & [types[name] != "categorical" for name in sample.names]
        mixed = float(0 < np.count_nonzero(levels) < len(levels))
        irregular = float(sample.irregular[numeric].mean()) if numeric.any() else 0.0
        return {
            "misfit": np.log((squares.sum() + _CLEAN_PAIRS) / (len(squares) + _CLEAN_PAIRS)),
            "curves": np.log(max((curves.sum() + _CLEAN_PAIRS) / (len(curves) + _CLEAN_PAIRS), 1)),
            "weak edges": np.log((np.sum(strengths**-2) + 0.001) / (absent + 3)),
            "weakest edge": np.log(strengths.min(initial=_STRONGEST)),
            "absent edges": np.log1p(min(absent, 1000)),
            "irregular": irregular,
            "mixed": mixed,
            "irregular and mixed": irregular * mixed,
        }

    def _other_causes(self, a: int, b: int) -> set[int]:
        """For an edge with an arrowhead, only those that point into it in the whole class."""
        causes, arrows = self._ancestry.other_causes(a, b), self._marks.arrows
        return causes & (arrows[a] | arrows[b]) if a in arrows[b] or b in arrows[a] else causes

    def _absent_pairs(self) -> list[End]:
        nodes, adjacent = self._nodes, self._marks.adjacent
        # The columns are in an order that follows from the data, so a fixed seed favours none.
        rng = np.random.default_rng(0)
        if len(nodes) ** 2 < 8 * PROBED_PAIRS:
            pairs = rng.permutation(list(combinations(nodes, 2))).tolist()
        else:
            pairs = rng.choice(nodes, (2 * PROBED_PAIRS, 2)).tolist()
        return [(a, b) for a, b in pairs if a != b and b not in adjacent[a]][:PROBED_PAIRS]

    def _of_edges(self, ends: list[End]) -> Columns:
        place, adjacent = {pair: at for at, pair in enumerate(self.pairs)}, self._marks.adjacent
        strengths = self._strengths[[place[min(a, b), max(a, b)] for a, b in ends]]
        return {
            "strength": np.log1p(np.minimum(strengths, 20)),
            "weakness": np.maximum(WEAK - strengths, 0),
            "triangles": np.log1p([len(adjacent[a] & adjacent[b]) for a, b in ends]),
            "hidden cause": np.array(
                [a in self._marks.arrows[b] and b in self._marks.arrows[a] for a, b in ends], float
            ),
        }

    def edges(self) -> Columns:
        marginal = np.nan_to_num(deviates(self._test, ((a, b, ()) for a, b in self.pairs)))
        return self._of_edges(self.pairs) | {"marginal": np.log1p(np.minimum(marginal, 20))}

    def cues(self, shapes: bool = True) -> Floats:
        """Without `shapes`, those that need a pass over the rows are left at zero."""
        return column_cues(self._sample, self._degrees, shapes)

    def arrowheads(self, cues: Floats) -> Columns:
        own, total = support(self._marks, self.witnesses, self.known)
        starts, ends = np.array(self.heads, np.intp).reshape(-1, 2).T
        every, of_edges = self.witnesses.values(), self._of_edges(self.heads)
        colliders = np.log1p([sum(not w.chain for w in each) for each in every])
        failed = [sum(w.evidence < 1 for w in each) / len(each) if each else 0.5 for each in every]
        return {
            **of_edges,
            **dict(zip(CUES, (cues[ends] - cues[starts]).T, strict=True)),
            "collider evidence": np.log1p(list(own.values())),
            "all evidence": np.log1p(list(total.values())),
            "chains": np.log1p([sum(w.chain and w.equivalent for w in each) for each in every]),
            "colliders": colliders,
            "colliders at a hidden cause": colliders * of_edges["hidden cause"],
            "failed witnesses": np.array(failed),
            "degree behind": np.log(self._degrees[starts]),
            "degree": np.log(self._degrees[ends]),
            # A search without hidden causes has no say on one.
            "agreement": np.where(of_edges["hidden cause"], 0.5, self._agreement()),
        }

    def _agreement(self) -> Floats:
        if self._rival is None:
            return np.full(len(self.heads), 0.5)
        return np.array([a in self._rival.arrows[b] for a, b in self.heads], float)

    def of_tails(self) -> Columns:
        chains = [[w for w in self.witnesses[a, b] if w.chain] for b, a in self.tails]
        return {
            **self._of_edges(self.tails),
            "chain evidence": np.log1p([sum(w.evidence for w in each) for each in chains]),
            "no chain": np.array([not each for each in chains], float),
        }
