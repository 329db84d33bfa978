"""What a row is. Every split of the rows is made here, and every variance by its base class."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from latentia.runtime.arrays import Positions
from latentia.stats.sampling import Sampling

# A series is split by so many stretches of time. More would put too many neighbours on two sides.
STRETCHES_FOR_HALVES, STRETCHES_PER_FOLD = 8, 4
# The periods of a panel each get a level of their own while they have this many rows on average.
ROWS_PER_PERIOD, MAX_PERIODS = 5, 1_000


@dataclass(frozen=True, eq=False)
class RowStructure(Sampling):
    """A table's sampling, with the columns that it was read from.

    `columns` names the one behind each of "group", "time", "weights" and "strata". Those in
    `taken` are no variables, for the reason given. Once it is `settled`, nothing is looked for.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    found: tuple[str, ...] = ()
    taken: Mapping[str, str] = field(default_factory=dict)
    settled: bool = False

    @property
    def bears_on_moments(self) -> bool:
        """Strata alone only make a correlation surer than it seems."""
        return self.dependent or self.weights is not None

    @property
    def has_shared_periods(self) -> bool:
        """Whether the groups are seen at the same few times, as in a panel."""
        if self.groups is None or self.times is None:
            return False
        return bool(self.periods.max() < min(len(self.groups) / ROWS_PER_PERIOD, MAX_PERIODS))

    def halves(self, order: Positions, rng: np.random.Generator) -> tuple[Positions, Positions]:
        """A random split in two. `order` is the rows' canonical one."""
        if not self.dependent:
            shuffled = rng.permutation(order)
            return shuffled[::2], shuffled[1::2]
        blocks = _by_first_row(self._blocks(STRETCHES_FOR_HALVES)[order])
        second = (rng.permutation(blocks.max() + 1) % 2 == 1)[blocks]
        return order[~second], order[second]

    def folds(self, count: int, classes: Positions, rng: np.random.Generator) -> Positions:
        """A fold for each row, with the classes spread evenly. The rows are in canonical order."""
        if not self.dependent:
            return _dealt(count, classes, rng)
        blocks = _by_first_row(self._blocks(STRETCHES_PER_FOLD * count))
        # A block goes by its rarest class, so that every fold's training rows hold all of them.
        classes = _by_first_row(classes)
        rarity = np.argsort(np.argsort(-np.bincount(classes), kind="stable"))
        rarest = np.zeros(blocks.max() + 1, np.intp)
        np.maximum.at(rarest, blocks, rarity[classes])
        return _dealt(count, rarest, rng)[blocks]

    def bootstrap(self, rows: int, rng: np.random.Generator) -> Positions:
        """Rows drawn with replacement, by whole groups or stretches of time."""
        if not self.dependent:
            return rng.integers(rows, size=rows)
        blocks = _by_first_row(self._blocks(max(int(self.freedom), STRETCHES_FOR_HALVES)))
        count = blocks.max() + 1
        drawn = np.bincount(rng.integers(count, size=count), minlength=count)
        return np.repeat(np.arange(rows), drawn[blocks])

    def _blocks(self, stretches: int) -> Positions:
        """What a split keeps whole."""
        if self.groups is not None:
            return self.groups
        return self.periods * min(stretches, self.unit_count) // self.unit_count


def _dealt(count: int, classes: Positions, rng: np.random.Generator) -> Positions:
    order, classes = rng.permutation(len(classes)), _by_first_row(classes)
    return np.argsort(order[np.argsort(classes[order], kind="stable")]) % count


def _by_first_row(codes: Positions) -> Positions:
    """Numbered as they first occur, so that their labels do not sway a random draw."""
    firsts = np.full(codes.max() + 1, len(codes))
    np.minimum.at(firsts, codes, np.arange(len(codes)))
    return np.argsort(np.argsort(firsts, kind="stable"))[codes]
