"""Columns that other columns fix, read off the correlation matrix.

Given its copy, or the parts of which it is the sum, a column has nothing left to vary. It then
tests as independent of everything, and its true edges vanish. So one column of each such group is
set aside, and the others speak for it.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import inf

import numpy as np
from numpy.typing import NDArray

from latentia.data.audit.near_relations import NEAR_RELATION, harmful_near_relations
from latentia.data.moments.correlation import Moments, whitened
from latentia.runtime.arrays import Floats
from latentia.runtime.wording import listed

# Shares of a column's variance left unexplained. A copy leaves less than a correlation of 0.999
# does; an exact relation leaves what rounding to a few decimals would.
NEAR_COPY = 2e-3
EXACT = 1e-5
# The claim of a column that may never be set aside.
NEEDED = inf
# With fewer rows than this to spare, chance alone can fit one column by the others.
_SPARE_ROWS = 8
_RIDGE = 1e-10
_BLOCK = 256
# Which member of a relation to set aside is judged among this many of the nearest columns.
_NEIGHBOURS = 30


@dataclass(frozen=True)
class Redundant:
    """Why a column is set aside, and the columns that fix it."""

    reason: str
    fixed_by: tuple[str, ...] = ()


def redundant_columns(
    names: Sequence[str],
    moments: Moments,
    claims: Mapping[str, float],
    all_discrete: bool,
    exact_only: bool = False,
) -> tuple[dict[str, Redundant], tuple[str, ...]]:
    """The columns to set aside, and notes on the relations that stay.

    Of a group, the column with the least claim goes. A relation stays if it fixes no variable
    whole, or if it ties three or more columns of an `all_discrete` table: tests on counts see for
    themselves when nothing is left to vary.
    """
    redundant: dict[str, Redundant] = {}
    notes: dict[str, None] = {}
    # A needed column that others fix stays in the table, but sits out the later passes.
    while len(names) > 1 and moments.rows >= _SPARE_ROWS:
        audit = _Audit(names, moments, [claims.get(name, 0.0) for name in names], all_discrete)
        if not (found := audit.run(notes, exact_only)):
            break
        redundant |= {names[v]: why for v, why in found.items() if audit.claims[v] < NEEDED}
        kept = [v for v in range(len(names)) if v not in found]
        names, moments = [names[v] for v in kept], moments.select(kept)
    return redundant, tuple(notes)


class _Audit:
    """One pass. Groups that overlap one already settled wait for the next."""

    def __init__(
        self, names: Sequence[str], moments: Moments, claims: list[float], all_discrete: bool
    ) -> None:
        self.names, self.claims, self.all_discrete = names, claims, all_discrete
        self.moments, self.rows, self.correlation = moments, moments.rows, moments.correlation
        self.sizes = np.diff(moments.starts)
        self.owner = np.repeat(np.arange(len(names)), self.sizes)

    def run(self, notes: dict[str, None], exact_only: bool) -> dict[int, Redundant]:
        rows = self.rows
        # Enough rows tell a column from its noisy copy; too few make copies by chance.
        near = min(
            NEAR_COPY, max(20 / rows, EXACT), (1e-3 / len(self.names) ** 2) ** (2 / (rows - 2))
        )
        near = min(near, EXACT) if exact_only else near
        factor = _cholesky(self.correlation, rows)
        if factor is None:
            self.correlation = np.nan_to_num(self.correlation)
            copies = self._copies(np.arange(len(self.names)), near)
            return copies or self._settle(
                _short_relations(self.correlation, rows), "exactly", notes
            )
        # Each column's variance given those before it.
        left = factor.diagonal() ** 2
        if found := self._copies(np.unique(self.owner[left <= near]), near):
            return found
        if left.min() < EXACT:
            return self._settle(_relations(self.correlation, left), "exactly", notes)
        if left.min() > 4 * NEAR_RELATION or self.all_discrete or exact_only:
            return {}
        precision = _inverse(factor)
        # Where its smallest parts come after it, a total shows only given all other columns.
        if (most := precision.diagonal().max()) > 1 / EXACT:
            left = np.where(np.arange(len(left)) == precision.diagonal().argmax(), 1 / most, 1)
            return self._settle(_relations(self.correlation, left), "exactly", notes)
        single = self.sizes[self.owner] == 1
        groups = harmful_near_relations(self.correlation, precision, single, rows)
        return self._settle(groups, "almost exactly", notes)

    def _copies(self, suspects: NDArray[np.intp], near: float) -> dict[int, Redundant]:
        """The variables that a single other one fixes."""
        names, sizes, bounds = self.names, self.sizes, self.moments.starts
        white = whitened(self.correlation, bounds) if len(suspects) else self.correlation
        pairs = set()
        for v in suspects.tolist():
            # Squared canonical correlations add up to the smaller size when one fixes the other.
            shared = (white[bounds[v] : bounds[v + 1]] ** 2).sum(axis=0)
            shared = shared if white is self.correlation else np.add.reduceat(shared, bounds[:-1])
            for u in np.flatnonzero(shared > np.minimum(sizes, sizes[v]) - near).tolist():
                if u != v:
                    pairs.add(tuple(sorted((u, v), key=self._precedence)))
        found: dict[int, Redundant] = {}
        for kept, copy in sorted(pairs, key=lambda pair: [*map(self._precedence, pair)]):
            if kept not in found:
                verb = {0: "duplicates", 1: "is fixed by", -1: "fixes"}[
                    np.sign(sizes[kept] - sizes[copy])
                ]
                reason = f"it {verb} {names[kept]}, exactly or nearly"
                found.setdefault(copy, Redundant(reason, (names[kept],)))
        return found

    def _precedence(self, v: int) -> tuple[object, ...]:
        """Lower for the one of two copies that stays. Where the data tie, names decide."""
        name = self.names[v]
        return self.claims[v] < NEEDED, -self.sizes[v], -self.claims[v], len(name), name

    def _settle(
        self, relations: Iterator[NDArray[np.intp]], how: str, notes: dict[str, None]
    ) -> dict[int, Redundant]:
        found: dict[int, Redundant] = {}
        for group in dict.fromkeys(tuple(np.unique(self.owner[at]).tolist()) for at in relations):
            if found.keys() & group:
                continue
            fixed = [v for v in group if not self.all_discrete and self._is_fixed(v, group)]
            if len(group) > 1 and not fixed:
                shown = listed(sorted(repr(self.names[v]) for v in group), most=30)
                notes[
                    f"In these rows, some levels of {shown} follow from one another. A test that "
                    "is left with nothing to vary says nothing, so edges there are less sure."
                ] = None
            elif fixed:
                least = min(self.claims[v] for v in fixed)
                derived = self._most_derived([v for v in fixed if self.claims[v] == least], group)
                others = tuple(sorted(self.names[v] for v in group if v != derived))
                reason = f"it follows {how} from {listed(others)}, whose links stand for its own"
                found[derived] = Redundant(reason, others)
        return found

    def _most_derived(self, candidates: list[int], group: Sequence[int]) -> int:
        """The one most like a sum, unless clearly fewer columns are linked without another."""
        own = np.flatnonzero(np.isin(self.owner, group))
        closeness = np.abs(self.correlation[own]).max(axis=0)
        closeness[own] = np.inf
        nearby = min(_NEIGHBOURS, self.rows // 5) if len(candidates) <= _NEIGHBOURS else 0
        near = np.argsort(-closeness, kind="stable")[: len(own) + nearby]
        weights = np.abs(np.linalg.eigh(self.correlation[np.ix_(own, own)])[1][:, 0])

        def links(v: int) -> int:
            rest = near[self.owner[near] != v]
            return _count_links(self.correlation[np.ix_(rest, rest)], self.rows) if nearby else 0

        def likeness_to_a_sum(v: int) -> tuple[float, int, str]:
            return weights[self.owner[own] == v].max().round(6), len(self.names[v]), self.names[v]

        counts = {v: links(v) for v in candidates}
        return max(
            (v for v in counts if counts[v] <= min(counts.values()) + 1), key=likeness_to_a_sum
        )

    def _is_fixed(self, v: int, group: Sequence[int]) -> bool:
        """Whether the rest of the group fixes all of variable v."""
        own = np.flatnonzero(self.owner == v)
        if len(own) == 1:
            return True
        rest = np.flatnonzero(np.isin(self.owner, group) & (self.owner != v))
        cross = self.correlation[np.ix_(rest, own)]
        weights = np.linalg.lstsq(self.correlation[np.ix_(rest, rest)], cross, rcond=1e-9)[0]
        return bool((1 - (weights * cross).sum(axis=0) < EXACT).all())


def _count_links(correlation: Floats, rows: int) -> int:
    """The plain and the partial correlations that lie over 3.5 standard errors from zero."""
    precision = np.linalg.inv(correlation + EXACT * np.eye(len(correlation)))
    partial = np.square(precision) / np.outer(precision.diagonal(), precision.diagonal())
    return int((np.triu([partial, np.square(correlation)], 1) * rows > 3.5**2).sum())


def _cholesky(correlation: Floats, rows: float) -> Floats | None:
    """The lower factor; None where these rows cannot tell one relation from another."""
    from scipy.linalg.lapack import dpotrf

    if len(correlation) + _SPARE_ROWS > rows:
        return None
    work = np.array(correlation, np.float64, order="C")
    work.flat[:: len(work) + 1] += _RIDGE
    factor, failed = dpotrf(work.T, lower=True, clean=False, overwrite_a=True)
    return None if failed or np.isnan(factor.diagonal()).any() else factor


def _inverse(factor: Floats) -> Floats:
    from scipy.linalg.lapack import dpotri

    lower = np.tril(dpotri(factor, lower=True)[0])
    return lower + np.tril(lower, -1).T


def _relations(correlation: Floats, left: Floats) -> Iterator[NDArray[np.intp]]:
    """For each column that earlier ones fix, it and those of them that it needs."""
    fixed, free = np.flatnonzero(left < EXACT), np.flatnonzero(left >= EXACT)
    if not len(fixed):
        return
    inverse = np.linalg.inv(correlation[np.ix_(free, free)])
    weights = inverse @ correlation[np.ix_(free, fixed)]
    for column, weight in zip(fixed, weights.T, strict=True):
        # What the fit would lose without each column, against what rounding could account for.
        needed = weight**2 / inverse.diagonal() > max(10 * left[column], 1e-9)
        yield np.append(free[needed], column)


def _short_relations(correlation: Floats, rows: float) -> Iterator[NDArray[np.intp]]:
    """Relations of a column, its closest partner and any third.

    Where columns outnumber rows, long relations are bound to hold, but short ones are not.
    """
    size = len(correlation)
    exact = min(EXACT, (1e-4 / size**3) ** (2 / (rows - 3)))
    for start in range(0, size, _BLOCK):
        own = correlation[start : start + _BLOCK]
        at = np.arange(len(own))
        strength = np.abs(own)
        strength[at, start + at] = 0
        partner = strength.argmax(axis=1)
        r, theirs = own[at, partner, None], correlation[partner]
        room = 1 - theirs**2
        left = (1 - r**2) * room - (own - r * theirs) ** 2
        left[at, start + at] = np.inf
        for i, third in np.argwhere((np.abs(left) < exact * room) & (room > NEAR_COPY)):
            yield np.array([start + i, partner[i], third])
