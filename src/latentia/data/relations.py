"""Columns that other columns fix, read off the correlation matrix.

Given its copy, or the parts of which it is the sum, a column has nothing left to vary. It then
tests as independent of everything, and its true edges vanish.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from latentia.data.inference import exclusion
from latentia.data.moments import whitened
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError
from latentia.runtime.wording import listed

# Shares of a column's variance left unexplained. A copy leaves less than a correlation of 0.999
# does; an exact relation leaves what rounding to a few decimals would.
NEAR_COPY = 2e-3
EXACT = 1e-5
# With fewer rows than this to spare, chance alone can fit one column by the others.
_SPARE_ROWS = 8
_RIDGE = 1e-10
_BLOCK = 256


def audit_relations(
    names: Sequence[str],
    correlation: Floats,
    starts: ArrayLike,
    rows: float,
    *,
    all_discrete: bool = False,
) -> tuple[str, ...]:
    """Refuse near copies and exact linear relations; return notes on relations that can stay.

    `correlation` is that of the design columns, of which variable v owns starts[v]:starts[v + 1].
    A relation can stay if it fixes no variable whole, or if it ties three or more columns of an
    `all_discrete` table: tests on counts see for themselves when nothing is left to vary.
    """
    bounds = np.asarray(starts, np.intp)
    if len(names) < 2 or rows < _SPARE_ROWS:
        return ()
    # Enough rows tell a column from its noisy copy; too few make copies by chance.
    near = min(NEAR_COPY, max(20 / rows, EXACT), (1e-3 / len(names) ** 2) ** (2 / (rows - 2)))
    left = _left_unexplained(correlation, rows)
    if left is not None and left.min() > near:
        return ()
    owner = np.repeat(np.arange(len(names)), np.diff(bounds))
    correlation = np.nan_to_num(correlation) if left is None else correlation
    suspects = np.unique(owner if left is None else owner[left <= near])
    # What is wrong with each variable to leave out. Naming all at once spares further tries.
    faults = _copies(names, correlation, bounds, suspects, near)
    if faults:
        rest = np.flatnonzero(~np.isin(owner, [*faults]))
        correlation, owner = correlation[np.ix_(rest, rest)], owner[rest]
        left = _left_unexplained(correlation, rows)
    found = _short_relations(correlation, rows) if left is None else _relations(correlation, left)
    notes = []
    for group in dict.fromkeys(tuple(np.unique(owner[columns])) for columns in found):
        shown = listed((repr(names[v]) for v in group), most=30)
        fixed = [v for v in group if not all_discrete and _is_fixed(correlation, owner, v, group)]
        if spare := [v for v in fixed if v not in faults]:
            faults[spare[-1]] = f"{shown} are in an exact linear relation"
        elif not fixed and len(group) > 1:
            notes.append(
                f"In these rows, some levels of {shown} follow from one another. A test that is "
                "left with nothing to vary says nothing, so edges at these columns are less sure."
            )
    if faults:
        raise _refusal({names[v]: faults[v] for v in sorted(faults)})
    return tuple(notes)


def _refusal(faults: dict[str, str]) -> InputError:
    said = [*faults.values()]
    more = f"; and {len(said) - 12:,} more" if len(said) > 12 else ""
    return InputError(
        f"Some columns follow from others, which would hide true edges: {'; '.join(said[:12])}"
        f"{more}. Leave out one column of each group, as with {exclusion([*faults])}."
    )


def _left_unexplained(correlation: Floats, rows: float) -> Floats | None:
    """Each column's variance given those before it; None where these rows cannot tell."""
    from scipy.linalg.lapack import dpotrf

    if len(correlation) + _SPARE_ROWS > rows:
        return None
    work = np.array(correlation, np.float64, order="C")
    work.flat[:: len(work) + 1] += _RIDGE
    factor, failed = dpotrf(work.T, lower=True, clean=False, overwrite_a=True)
    left = factor.diagonal() ** 2
    return None if failed or np.isnan(left).any() else left


def _copies(
    names: Sequence[str],
    correlation: Floats,
    bounds: NDArray[np.intp],
    suspects: NDArray[np.intp],
    near: float,
) -> dict[int, str]:
    """The variables that a single other one fixes, each with a phrase that says so."""
    sizes = np.diff(bounds)
    white = whitened(correlation, bounds)
    pairs = set()
    for v in suspects.tolist():
        # Squared canonical correlations add up to the smaller size when one fixes the other.
        shared = (white[bounds[v] : bounds[v + 1]] ** 2).sum(axis=0)
        shared = shared if white is correlation else np.add.reduceat(shared, bounds[:-1])
        for u in np.flatnonzero(shared > np.minimum(sizes, sizes[v]) - near).tolist():
            if u != v:
                pairs.add(tuple(sorted((u, v), key=lambda w: (-sizes[w], w))))
    faults: dict[int, str] = {}
    for kept, copy in sorted(pairs):
        same = f"{names[kept]!r} and {names[copy]!r} are duplicates or nearly so"
        fixed = f"{names[copy]!r} is fixed by {names[kept]!r}"
        faults.setdefault(copy, same if sizes[kept] == sizes[copy] else fixed)
    return faults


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


def _is_fixed(correlation: Floats, owner: NDArray[np.intp], v: int, group: Sequence[int]) -> bool:
    """Whether the rest of the group fixes all of variable v."""
    own = np.flatnonzero(owner == v)
    if len(own) == 1:
        return True
    rest = np.flatnonzero(np.isin(owner, group) & (owner != v))
    cross = correlation[np.ix_(rest, own)]
    weights = np.linalg.lstsq(correlation[np.ix_(rest, rest)], cross, rcond=1e-9)[0]
    return bool((1 - (weights * cross).sum(axis=0) < EXACT).all())
