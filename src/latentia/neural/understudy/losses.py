"""The understudy's batches: plain, and the two ways of teaching it independences.

REG asks two questions that differ only in a node which the graph says is irrelevant, and
penalises any gap between the answers. COR replaces that node's value by a random one and keeps
the row's own states as the right answers (Rabaey, De Boom and Demeester 2022).
"""

from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from latentia.neural.layers import Array, Tree
from latentia.neural.understudy import masked
from latentia.neural.understudy.masked import UNKNOWN, Batch, Blur, Codes, Marked, Paired, Wiring
from latentia.neural.understudy.relations import Relations, draw_evidence

Strategy = Literal["plain", "reg", "cor"]
Rows = NDArray[np.intp]

EXAM_QUESTIONS = 4000
# The full KL term switched off a weak but real signal in 384 dimensions; half of it did not.
KL_WEIGHT = 0.5


class Losses:
    """The course of an understudy. `codes` holds each row as a question with everything given."""

    subject = "the understudy"

    def __init__(
        self,
        codes: Codes,
        wiring: Wiring,
        strategy: Strategy,
        relations: Relations | None,
        penalty: float,
    ) -> None:
        self.loss: Callable[..., Array] = masked.loss
        self.constants = wiring
        self.codes, self.penalty = codes, penalty
        self.sizes = np.bincount(wiring.node)
        self.targets = len(self.sizes)
        self.strategy, self.relations = strategy, relations
        self.distinct = relations and relations.distinct()

    def batches(self, rows: Rows, rng: np.random.Generator) -> Batch:
        marked, paired = self._questions(rows, rng)
        return marked, paired, self._blur(marked, paired, rng) if self.constants.features else None

    def _blur(self, marked: Marked, paired: Paired | None, rng: np.random.Generator) -> Blur:
        def noise(questions: Codes) -> NDArray[np.float32]:
            shape = (*questions.shape[:-1], len(self.constants.features), masked.PROJECTION)
            return masked.BLUR * rng.standard_normal(shape, np.float32)

        # Both questions of a pair get the same noise, which would otherwise count as a gap.
        parts = [noise(marked.questions), *([noise(paired.first)] * 2 if paired else ())]
        # The loss is a mean over rows and nodes, and a third of a node's questions show an array.
        price = KL_WEIGHT / (3 * self.targets * len(self.codes))
        return Blur(np.concatenate(parts, axis=1), np.full(len(marked.questions), price))

    def _questions(self, rows: Rows, rng: np.random.Generator) -> tuple[Marked, Paired | None]:
        if not self.relations or self.strategy == "plain":
            return self._plain(rows, rng), None
        if self.strategy == "cor":
            return self._corrupted(rows, self.relations, rng), None
        # A pair costs two questions, so a large batch takes fewer pairs than rows.
        pairs = max(rows.shape[-1] // 4, min(rows.shape[-1], 16))
        return self._plain(rows, rng), self._pairs(rows[..., :pairs], self.penalty, rng)

    def exam(self, rows: Rows, rng: np.random.Generator) -> Batch:
        return self._plain(np.resize(rows, EXAM_QUESTIONS), rng), None, None

    def violation(self, weights: Tree, rng: np.random.Generator) -> float | None:
        """The REG penalty at weight 1, over many pairs; None if there are no relations."""
        if not self.relations:
            return None
        rows = rng.integers(len(self.codes), size=EXAM_QUESTIONS)
        batch = self._plain(rows[:0], rng), self._pairs(rows, 1.0, rng), None
        return float(masked.loss(weights, self.constants, batch))

    def _plain(self, rows: Rows, rng: np.random.Generator) -> Marked:
        codes = self.codes[rows]
        evidence = draw_evidence(rows.shape, codes.shape[-1], rng)
        return self._marked(codes, np.where(evidence, codes, UNKNOWN), ~evidence)

    def _marked(self, codes: Codes, questions: Codes, scored: NDArray[np.bool_]) -> Marked:
        answers = codes[..., : self.targets]
        scored = scored[..., : self.targets] & (answers != UNKNOWN)
        # Every scored node counts alike. A mean for each question would let the few with one
        # target fill the gradient with noise.
        count = np.maximum(scored.sum(axis=(-2, -1), keepdims=True), 1)
        return Marked(questions, answers, scored / count.astype(np.float32))

    def _corrupted(self, rows: Rows, pool: Relations, rng: np.random.Generator) -> Marked:
        relations = pool.draw(rows.shape, rng)
        codes, evidence = self.codes[rows], relations.evidence
        questions = np.where(evidence, codes, UNKNOWN)
        # A relation need not hold once one of its conditions is missing from the row.
        whole = ~(evidence & (codes == UNKNOWN)).any(axis=-1, keepdims=True)
        unmoved = relations.unmoved & whole
        corrupted = _with(questions, relations.varied, self._random_values(rows, rng))
        parts = (
            self._marked(codes, questions, ~evidence[..., : self.targets] & ~unmoved),
            self._marked(codes, corrupted, unmoved),
        )
        return Marked(*(np.concatenate(pair, axis=-2) for pair in zip(*parts, strict=True)))

    def _pairs(self, rows: Rows, penalty: float, rng: np.random.Generator) -> Paired:
        """A pair of questions for each of `rows`, that differ in one irrelevant node.

        Half take random states, which cover rare evidence as often as common evidence. Half take
        the row's own, since in a large network random states are far from any real question.
        """
        assert self.distinct
        relations = self.distinct.draw(rows.shape, rng)
        codes = self.codes[rows]
        real = (rng.random((*rows.shape, 1)) < 0.5) & (codes != UNKNOWN)
        values = np.where(real, codes, self._random_values(rows, rng))
        others = self._random_values(rows, rng)
        shift = 1 + rng.integers(np.maximum(self.sizes - 1, 1), size=(*rows.shape, self.targets))
        others[..., : self.targets] = (values[..., : self.targets] + shift) % self.sizes
        first = np.where(relations.evidence, values, UNKNOWN)
        whole = ~(relations.evidence & (values == UNKNOWN)).any(axis=-1, keepdims=True)
        unmoved = relations.unmoved & whole
        weights = penalty * unmoved / (unmoved.sum(axis=-1, keepdims=True).clip(1) * rows.shape[-1])
        return Paired(first, _with(first, relations.varied, others), weights)

    def _random_values(self, rows: Rows, rng: np.random.Generator) -> Codes:
        """Uniformly random states, and the numbers and arrays of others among `rows`."""
        values = self.codes[rng.permutation(rows.ravel()).reshape(rows.shape)]
        uniform = rng.random((*rows.shape, self.targets))
        values[..., : self.targets] = uniform * self.sizes
        return values


def _with(questions: Codes, node: NDArray[np.intp], values: Codes) -> Codes:
    """The questions, with one node of each taken from `values`."""
    return np.where(np.arange(questions.shape[-1]) == node[..., None], values, questions)
