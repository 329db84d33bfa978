"""The seam between searches and tests: "which of these sets separates this pair?"."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from latentia.runtime.arrays import Floats

Indices = NDArray[np.int32]

PADDING = -1
# The p-value of a set that was passed over because an earlier one settled its question.
SKIPPED = -1.0


@dataclass(frozen=True)
class Batch:
    """Questions about pairs of columns. Question q offers the sets `sets[starts[q]:starts[q+1]]`.

    A set is a row, filled up with PADDING. Tests reuse their work on the members that a set
    shares, from the left, with the one before it.
    """

    pairs: Indices
    starts: NDArray[np.int64]
    sets: Indices
    # Where `pairs` begins in the longer list that the search is working through.
    first: int = 0
    # If so, a p-value below an earlier one of its question may be given as 0.
    largest_only: bool = False

    @classmethod
    def of(cls, queries: Iterable[tuple[int, int, Sequence[int]]]) -> "Batch":
        """One question, with one set, for each (x, y, given)."""
        listed = list(queries)
        sizes = np.array([len(given) for _, _, given in listed], np.intp)
        sets = np.full((len(listed), sizes.max(initial=0)), PADDING, np.int32)
        members = [node for _, _, given in listed for node in given]
        sets[np.arange(sets.shape[1]) < sizes[:, None]] = members
        ends = np.array([end for x, y, _ in listed for end in (x, y)], np.int32)
        return cls(ends.reshape(-1, 2), np.arange(len(listed) + 1), sets)

    @classmethod
    def marginal(cls, pairs: Indices, first: int = 0) -> "Batch":
        """One question, with the empty set, for each pair."""
        return cls(pairs, np.arange(len(pairs) + 1), np.empty((len(pairs), 0), np.int32), first)

    @classmethod
    def one_each(cls, x: Indices, y: Indices, sets: Indices) -> "Batch":
        """As `of`, from arrays. PADDING may stand anywhere in a row of `sets`."""
        pairs = np.column_stack([x, y]).astype(np.int32)
        ordered = np.ascontiguousarray(np.sort(sets, axis=1)[:, ::-1], np.int32)
        return cls(pairs, np.arange(len(pairs) + 1), ordered)

    def given(self, row: int) -> tuple[int, ...]:
        return tuple(node for node in self.sets[row].tolist() if node != PADDING)

    def questions(self) -> Iterator[tuple[int, int, range]]:
        """Each pair, with the rows of its sets."""
        starts = self.starts.tolist()
        for q, (x, y) in enumerate(self.pairs.tolist()):
            yield x, y, range(starts[q], starts[q + 1])

    def rows(self, start: int, stop: int) -> "Batch":
        """The part of the batch that holds these rows of `sets`."""
        first = np.searchsorted(self.starts, start, "right") - 1
        last = np.searchsorted(self.starts, stop, "left")
        starts = np.clip(self.starts[first : last + 1], start, stop) - start
        return Batch(self.pairs[first:last], starts, self.sets[start:stop])

    def where(self, chosen: NDArray[np.bool_]) -> "Batch":
        """The same questions, with only the chosen sets."""
        before = np.concatenate([[0], np.cumsum(chosen)])
        return Batch(self.pairs, before[self.starts], self.sets[chosen])


class IndependenceTest(ABC):
    """A test bound to its data. Columns are known by their position in `names`."""

    name: str
    names: tuple[str, ...]
    # An exact test never errs, so searches may trust every mark and skip their safeguards.
    exact: bool = False
    # The largest set for which the rows leave degrees of freedom, where that is known.
    max_order: int | None = None
    # Sentences for the result, such as the rule for missing cells.
    notes: tuple[str, ...] = ()

    @abstractmethod
    def p_values(self, batch: Batch, floor: float = 0.0) -> Floats:
        """A p-value for each set of the batch; NaN where the test cannot be computed.

        A p-value below `floor` may be given as 0, which saves working it out.
        """

    def cost(self, size: int) -> float:
        """Rough seconds for a set of this size. It sizes pieces of work, and the default budget."""
        return 1e-4

    @property
    def unchecked(self) -> "IndependenceTest":
        """This test without any second look at its rejections, for gauging their strength."""
        return self

    def prone_to_coincidence(self, pairs: Indices) -> NDArray[np.bool_]:
        """The pairs between which a few extreme rows can make a correlation."""
        return np.zeros(len(pairs), bool)

    def overstatement(self, x: int, y: int, given: tuple[int, ...], p_value: float) -> float:
        """How far a linear-Gaussian deviance exaggerates a dependence that has this p-value."""
        return 0.0

    def p_value(self, x: int, y: int, given: Sequence[int] = ()) -> float:
        return float(self.p_values(Batch.of([(x, y, given)]))[0])


class OneAtATime(IndependenceTest):
    """The base of tests that are costly enough to be called from Python, set by set."""

    @abstractmethod
    def compute(self, x: int, y: int, given: tuple[int, ...]) -> float:
        """The p-value, or NaN. Always x < y, and `given` rises."""

    def p_values(self, batch: Batch, floor: float = 0.0) -> Floats:
        return np.array(
            [
                self.compute(min(x, y), max(x, y), tuple(sorted(batch.given(row))))
                for x, y, rows in batch.questions()
                for row in rows
            ],
            np.float64,
        )
