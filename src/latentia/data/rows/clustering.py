"""Columns whose values mark groups of rows that share their luck.

Rows that have the same age are alike too, but along an amount other columns move gradually. Along
labels they jump. So the evidence is the variance between values that a smooth curve leaves.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from latentia.data.literals import IDENTIFIER_NAME
from latentia.data.rows.cells import Cells
from latentia.data.rows.declared import with_own_groups
from latentia.data.rows.serial import unexplained
from latentia.data.schema.category_codes import MIN_ROUGHNESS, TAPER, tapers
from latentia.data.schema.numeric_columns import MAX_ORDINAL_LEVELS
from latentia.runtime.arrays import Flags, Floats, Positions
from latentia.runtime.errors import InputError
from latentia.stats.levels import MAX_DENSE_LEVELS, level_sums, renumbered
from latentia.stats.linalg import centred

MIN_GROUPS = 4
MIN_MEAN_SIZE = 1.2
# A label is seldom missing, unlike an answer.
MAX_UNLABELLED = 0.02
# For one column of all those tried. Two columns must pass it, so false alarms are far rarer.
LEVEL, PLAIN_LEVEL = 0.01, 1e-6
# A variance that is understated by less than this still gives intervals that cover 93.8%.
MIN_DESIGN_EFFECT = 1.1
# Up to this many values, a column may as well be a covariate, and must matter far more.
FEW_GROUPS, FEW_GROUPS_DESIGN_EFFECT = 20, 2.0
# A smooth curve that explains this share of another column marks an amount. Set on the real tables
# of benchmarks/rows.py, as are the two limits above.
GLIDE = 0.05
# In smaller groups, the heavy tails of a product pass for differing slopes.
MIN_SIZE_FOR_SLOPES = 5


@dataclass(frozen=True, eq=False)
class Spread:
    """For each of some columns, how it varies between the values of a candidate.

    `rough` and `smooth` are shares of its variance, and `p_values` test `rough`.
    """

    rough: Floats
    smooth: Floats
    p_values: Floats
    nested: Flags


@dataclass(frozen=True, eq=False)
class Grouping:
    """A column that marks groups. Ignoring them understates a variance by `design_effect`."""

    name: str
    codes: Positions
    design_effect: float
    # It fixes a column that is asked about, or is plainly no variable.
    decisive: bool

    @property
    def count(self) -> int:
        return int(self.codes.max()) + 1


def spread(codes: Positions, targets: Floats, positions: Floats | None = None) -> Spread:
    """One-way analysis of variance of centred columns. Values with `positions` get a curve."""
    from scipy.special import fdtrc

    sizes = np.bincount(codes).astype(np.float64)
    count, rows = len(sizes), len(codes)
    means = level_sums(codes, targets, count) / np.sqrt(sizes)[:, None]
    total = np.einsum("ij,ij->j", targets, targets) + 1e-300
    between = np.einsum("ij,ij->j", means, means)
    within = np.maximum(total - between, 1e-12 * total) / max(rows - count, 1)
    degree = 0 if positions is None else min(count // 4, 6)
    curve = np.zeros(len(total))
    if positions is not None and degree:
        terms = np.polynomial.legendre.legvander(positions, degree) * np.sqrt(sizes)[:, None]
        curve = np.square(np.linalg.qr(terms).Q.T @ means).sum(axis=0)
    freedom = count - 1 - degree
    left = np.maximum(between - curve, 0) / freedom
    usual_size = (rows - sizes @ sizes / rows) / (count - 1)
    # A curve through labels in random order takes its share by chance.
    clear = fdtrc(max(degree, 1), freedom, curve / max(degree, 1) / np.maximum(left, within)) < 1e-3
    return Spread(
        np.clip((left - within) / usual_size * rows / total, 0, 1),
        clear * (curve - degree * left) / total,
        fdtrc(freedom, max(rows - count, 1), left / within),
        total - between < 1e-9 * total,
    )


class GroupSearch:
    """Tries columns against `targets`: standardised columns, with 0 in their gaps.

    Of a `pair`, it looks at the treatment, what that leaves of the outcome, and their product.
    """

    def __init__(self, cells: Cells, rows: Positions, targets: Floats, pair: bool) -> None:
        self.cells, self.rows, self.pair = cells, rows, pair
        if pair:
            cause, self.outcome = targets.T
            rest = unexplained(self.outcome, cause)
            targets = np.array([cause, rest, cause * rest]).T
        # Clipping keeps one outlier from passing for a group's luck. A rare level stays.
        some = np.sort(targets[:: len(rows) // 5000 + 1], axis=0)
        low, high = some[len(some) // 50], some[-1 - len(some) // 50]
        reach = np.where(high > low, 0, np.inf)
        self.targets = centred(np.clip(targets, low - reach, high + reach))

    def grouping(self, name: str, own: int | None, variable: bool, tries: int) -> Grouping | None:
        """`own` is the column's place among the targets; `variable`, that the user would use it."""
        codes = with_own_groups(self.cells.labels(name)[0][self.rows])
        sizes = np.bincount(codes)
        count, dated = len(sizes), self.cells.holds_dates(name)
        if not _repeat(sizes):
            return None
        amount = self.cells.kinds[name] != "O" and not dated
        named = bool(IDENTIFIER_NAME.fullmatch(name))
        even = np.mean(sizes == max(np.bincount(sizes).argmax(), 2)) > 0.9
        few = count <= MAX_ORDINAL_LEVELS and not (named or even)
        if few and not (self.pair and _is_constant_within(codes, self.targets[:, 0])):
            return None
        if amount and self.pair and _is_recoding(codes, sizes, self.outcome):
            return None
        targets = self.targets if own is None else np.delete(self.targets, own, axis=1)
        ordered = self.cells.kinds[name] != "O" and not named
        found = spread(codes, targets, np.linspace(-1, 1, count) if ordered else None)
        many, plain = count > MAX_DENSE_LEVELS, found.p_values < PLAIN_LEVEL
        jumps = found.p_values < LEVEL / tries / (1 if self.pair else max(targets.shape[1], 1))
        if amount and not named:
            rough = jumps & (found.rough > MIN_ROUGHNESS * (found.rough + found.smooth))
            # Villages are often numbered district by district, so some columns may glide too.
            labels_surely = (even and rough.any()) or (
                many and (rough & plain & ~found.nested).any()
            )
            if not labels_surely:
                if (found.smooth[~found.nested & ~rough] > GLIDE).any():
                    return None
                jumps = rough
        size = sizes @ sizes / len(codes)
        if self.pair and found.nested[0]:
            if not self._assigned_by_group(codes, sizes, found, ordered, named or even or many):
                return None
            return Grouping(name, codes, 1 + (size - 1) * max(found.rough[1], 0.01), True)
        alike = np.where(found.nested, 1, np.clip(found.rough + found.smooth, 0, 1)) * jumps
        shared = np.sort(np.append(alike[: 2 if self.pair else None], [0, 0]))[-2:].prod()
        if self.pair and plain[2] and size >= MIN_SIZE_FOR_SLOPES and (even or not amount):
            # The product alone shows an effect that differs between the groups.
            shared = max(shared, alike[2])
        effect = 1 + (size - 1) * shared
        numbered = many and amount and (even or (self.pair and (jumps & plain)[:2].any()))
        if variable and count > MAX_ORDINAL_LEVELS and (named or numbered):
            return Grouping(name, codes, effect, True)
        needed = MIN_DESIGN_EFFECT
        if count <= FEW_GROUPS and not (named or even):
            needed = FEW_GROUPS_DESIGN_EFFECT
        if effect < needed:
            return None
        fixes = count > MAX_ORDINAL_LEVELS and bool((found.nested & jumps).any())
        decisive = many or named or dated or fixes or (even and count > FEW_GROUPS)
        return Grouping(name, codes, effect, decisive)

    def _assigned_by_group(
        self, codes: Positions, sizes: Positions, found: Spread, ordered: bool, plain: bool
    ) -> bool:
        """A treatment is also constant within the values of a column that it is a recoding of."""
        given = (np.bincount(codes, self.targets[:, 0]) / sizes).round(9)
        arms, groups = np.unique(given[sizes > 1], return_counts=True)
        if len(arms) < 2 or (len(arms) == 2 and groups.min() < 2):
            return False
        turns = np.count_nonzero(np.diff(np.sign(np.diff(given)[np.diff(given) != 0])))
        if len(arms) > len(sizes) / 2 and (turns < 2 if ordered else len(sizes) <= FEW_GROUPS):
            return False
        if len(sizes) <= MAX_ORDINAL_LEVELS and not plain:
            return bool(found.p_values[1] < LEVEL and not found.smooth[1])
        # The first villages may be the treated ones, but a threshold in an amount looks the same.
        if turns or plain or not ordered:
            return True
        ends = min(sizes[:2].mean(), sizes[-2:].mean())
        return bool(found.p_values[1] < 0.2 and ends > TAPER / 2 * sizes.mean())

    def matters_beyond(self, other: Grouping, chosen: Grouping) -> bool:
        """Whether `other` joins rows that are alike, and that `chosen` keeps apart."""
        keys, cell = np.unique(other.codes * chosen.count + chosen.codes, return_inverse=True)
        codes = renumbered(keys // chosen.count)
        if len(keys) < MIN_MEAN_SIZE * other.count:
            return False
        targets = self.targets
        if len(keys) > MIN_MEAN_SIZE * chosen.count:
            means = level_sums(chosen.codes, targets, chosen.count).T / np.bincount(chosen.codes)
            targets = targets - means.T[chosen.codes]
        means = level_sums(cell, targets, len(keys)) / np.bincount(cell)[:, None]
        found, sizes = spread(codes, means - means.mean(axis=0)), np.bincount(codes)
        clear = (found.p_values < LEVEL / 10) & (np.abs(means).max(axis=0) > 1e-9)
        alike = np.sort(np.append((found.rough * clear)[: 2 if self.pair else None], 0))[-2:]
        if self.pair and found.nested[0] and clear[0]:
            return True
        return bool(1 + (sizes @ sizes / len(codes) - 1) * alike.prod() > MIN_DESIGN_EFFECT**2)


def could_be_labels(cells: Cells, name: str) -> bool:
    """As far as the column shows by itself."""
    try:
        labels, distinct = cells.labels(name)
    except InputError:
        return False
    sizes = np.bincount(labels + 1, minlength=len(distinct) + 1)
    if sizes[0] > MAX_UNLABELLED * len(labels) or not _repeat(sizes[1:]):
        return False
    if cells.kinds[name] not in "fiu" or cells.holds_dates(name):
        return True
    values = np.asarray(distinct, np.float64)
    whole = (values == np.floor(values)).all()
    return bool(whole and (IDENTIFIER_NAME.fullmatch(name) or not tapers(sizes[1:], values)))


def _repeat(sizes: Positions) -> bool:
    """Apart from one heap, as of zeros."""
    rows = sizes.sum()
    if len(sizes) < MIN_GROUPS or sizes.max() > rows / 2:
        return False
    return bool(rows - sizes.max() >= MIN_MEAN_SIZE * (len(sizes) - 1))


def _is_constant_within(codes: Positions, column: Floats) -> bool:
    any_of = np.empty(codes.max() + 1)
    any_of[codes] = column
    return bool((any_of[codes] == column).all())


def _is_recoding(codes: Positions, sizes: Positions, column: Floats) -> bool:
    """Whether the column is a step function of the codes, which never turns back."""
    if not _is_constant_within(codes, column):
        return False
    steps = np.diff(np.bincount(codes, column) / sizes).round(9)
    return bool(steps.min() * steps.max() >= 0)


def is_nested(inner: Grouping, outer: Grouping) -> bool:
    cells = len(np.unique(outer.codes * inner.count + inner.codes))
    return cells < 1.05 * inner.count


def widest(search: GroupSearch, found: Sequence[Grouping]) -> tuple[Grouping, list[Grouping]]:
    """The grouping that allows for most, and those that cut across it and matter too."""
    chosen, *rest = sorted(found, key=lambda each: (-each.count, -each.design_effect, each.name))
    crossed = []
    for other in rest:
        if not search.matters_beyond(other, chosen):
            continue
        if is_nested(chosen, other):
            chosen = other
        elif search.matters_beyond(chosen, other):
            crossed.append(other)
        else:
            chosen = other
    return chosen, [other for other in crossed if search.matters_beyond(other, chosen)]
