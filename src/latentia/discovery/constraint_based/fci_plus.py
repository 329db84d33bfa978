"""FCI+ (Claassen, Mooij and Heskes 2013): FCI's answer in polynomially many tests, if sparse."""

from collections.abc import Iterator
from functools import cache
from itertools import combinations, islice

import numpy as np
from numpy.typing import NDArray

from latentia.discovery.skeleton.scheduler import OutOfBudget
from latentia.discovery.skeleton.state import Pair, SearchState
from latentia.evidence.independence.batch import PADDING, Batch, Indices
from latentia.graph.edges import ARROW, CIRCLE
from latentia.graph.paths.reachability import possible_ancestors

_PAIRS_AT_ONCE = 2_048
_SETS_AT_ONCE = 512


def stages(search: SearchState) -> Iterator[int]:
    yield from search.levels()
    if search.clustered:
        search.shrink_separators()
    remove_d_sep_links(search)


def remove_d_sep_links(search: SearchState) -> None:
    """Find the edges that only a distant set can remove. Stored separators must be minimal."""
    search.scheduler.task.name = "Looking for distant separators"
    heads = np.zeros((search.skeleton.size,) * 2, bool)
    fresh = search.skeleton.separated_pairs()
    fresh = fresh[search.active[fresh].all(axis=1)]
    while len(fresh):
        for first in range(0, len(fresh), _PAIRS_AT_ONCE):
            _augment(search, fresh[first : first + _PAIRS_AT_ONCE], heads)
        # Each removal adds a separator, so candidates that failed before are tried again.
        removed = [pair for pair in _candidates(search, heads) if _try_hierarchies(search, *pair)]
        fresh = np.array(removed, np.int32).reshape(-1, 2)


def _augment(search: SearchState, pairs: Indices, heads: NDArray[np.bool_]) -> None:
    """A node that destroys a minimal separation is no ancestor of any node in it."""
    size = search.skeleton.size
    sets = search.skeleton.separators(pairs)
    groups = np.column_stack([pairs, sets])
    adjacent = np.vstack([search.skeleton.matrix(), np.zeros(size, np.int8)])  # For PADDING.
    beside = adjacent[groups].any(axis=1)
    rows, places = np.nonzero(groups != PADDING)
    beside[rows, groups[rows, places]] = False
    rows, nodes = np.nonzero(beside)
    batch = Batch.one_each(pairs[rows, 0], pairs[rows, 1], np.column_stack([sets[rows], nodes]))
    # Thousands of these tests are run, and each false arrowhead invites a long search.
    level = search.scheduler.alpha / size
    destroys = search.scheduler.p_values(batch, level) < level
    for members in groups[rows[destroys]].T:
        heads[members[members != PADDING], nodes[destroys][members != PADDING]] = True


def _candidates(search: SearchState, heads: NDArray[np.bool_]) -> Iterator[Pair]:
    """Edges in a pattern u <-> x <-> y <-> v, where u may cause y and v may cause x."""
    mark = {True: ARROW, False: CIRCLE}
    links = [
        [(b, mark[bool(heads[b, a])], mark[bool(heads[a, b])]) for b in row]
        for a, row in enumerate(search.skeleton.neighbours())
    ]
    spouses = [{b for b, near, far in row if near == far == ARROW} for row in links]
    above = cache(lambda node: possible_ancestors(links, [node]))
    adjacent = search.skeleton.matrix()
    for x, y in search.skeleton.pairs.tolist():
        if y in spouses[x]:
            us, vs = (spouses[x] - {y}) & above(y), (spouses[y] - {x}) & above(x)
            if any(u != v and not adjacent[u, v] for u in us for v in vs):
                yield x, y


def _try_hierarchies(search: SearchState, x: int, y: int) -> bool:
    neighbours = search.skeleton.neighbours()
    pool = sorted({*neighbours[x], *neighbours[y]} - {x, y})
    separator = cache(search.skeleton.separator)

    def hierarchy(base: tuple[int, ...]) -> tuple[int, ...]:
        members = [x, y, *base]
        for i, node in enumerate(members):
            for other in members[:i]:
                members += [z for z in separator(node, other) or () if z not in members]
        return tuple(sorted(members[2:]))

    for size in range(1, len(pool) + 1):
        if search.max_order is not None and size > search.max_order:
            raise OutOfBudget("max_order")
        bases = combinations(pool, size)
        while sets := list(dict.fromkeys(map(hierarchy, islice(bases, _SETS_AT_ONCE)))):
            each = Batch.of((x, y, given) for given in sets)
            question = Batch(each.pairs[:1], np.array([0, len(sets)]), each.sets)
            p_values = np.nan_to_num(search.scheduler.p_values(question, search.scheduler.alpha))
            if p_values.max() > search.scheduler.alpha:
                return search.remove(x, y, sets[p_values.argmax()])
    return False
