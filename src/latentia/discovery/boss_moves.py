"""The compiled order search. `boss.py` sets it up and watches over it.

Numba optimises a function again for each level of calls above it, so the calls that lead to the
score are kept to three: `run`, `_walk` and `_settle`.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from latentia.evidence import scores
from latentia.evidence.batch import Floats
from latentia.evidence.scores import Appeals, Flags, Score, appraise, embedded
from latentia.runtime.compiled import compiled

Integers = NDArray[np.int64]

# A larger memo costs more in fresh pages than it saves.
MEMO_SLOTS = 1 << 14
MEMO_BYTES = 32 << 20
# Moves among equally good places go on for so many rounds after the last gain, as they often open
# the way to another. On 20 columns of degree 4 they lift skeleton F1 from .96 to .98.
IDLE_ROUNDS = 4


class Search(NamedTuple):
    """An order of the nodes and a DAG that follows it. Matrices are indexed [child, parent]."""

    order: Integers
    position: Integers
    parents: Flags
    # The nodes that would improve each family, were they early enough in the order.
    wanted: Flags
    # Each family's local score and key. A key is the XOR of the child's and the parents' tokens.
    values: Floats
    keys: Integers
    tokens: Integers
    # Knowledge: parents that may be neither added nor dropped, and nodes that must come earlier.
    fixed: Flags
    follows: Flags
    # Differences of score up to this are rounding, as between equivalent DAGs.
    tolerance: float
    # Appraisals, each in the slot that the low bits of its key name, until another takes it.
    memo_keys: Integers
    memo_values: Floats
    memo_appeals: Appeals
    # Scratch: the parents being tried, and a number for each node or position.
    trial: Flags
    totals: Floats
    waiting: Integers
    # Shared with the watching thread: it reads the moves tried so far, and may set `stop`.
    moves: Integers
    stop: Flags


def new_search(required: Flags, fixed: Flags, follows: Flags, tolerance: float) -> Search:
    count = len(required)
    slots = 1 << (
        max(2, min(16 * count**2, MEMO_SLOTS, MEMO_BYTES // (4 * count))).bit_length() - 1
    )
    tokens = np.random.PCG64(0).random_raw((2, count)).view(np.int64)
    keys = np.bitwise_xor.reduce(np.broadcast_to(tokens[1], required.shape), 1, where=required)
    return Search(
        order=np.arange(count),
        position=np.full(count, count),
        parents=required.copy(),
        wanted=np.zeros((count, count), np.bool_),
        values=np.zeros(count),
        keys=tokens[0] ^ keys,
        tokens=tokens,
        fixed=fixed,
        follows=follows,
        tolerance=tolerance,
        memo_keys=np.zeros(slots, np.int64),
        memo_values=np.empty(slots),
        memo_appeals=np.empty((slots, count), np.float32),
        trial=np.zeros(count, np.bool_),
        totals=np.zeros(count),
        waiting=follows.sum(axis=1),
        moves=np.zeros(1, np.int64),
        stop=np.zeros(1, np.bool_),
    )


def _kernel(scores_version: int) -> Callable[[Search, Score], int]:
    # Numba's cache misses edits to the scores' files, but it is keyed by what a kernel closes over.
    def run(search: Search, score: Score) -> int:
        """Place the nodes one by one, then move them in turn until that gains nothing."""
        count = len(search.order)
        for place in range(count):
            for v in range(count):
                if _is_stale(search, v, place) and not search.stop[0]:
                    _keep(search, v, _settle(search, score, v, _try(search, v), place))
            if search.stop[0]:
                break
            _fill(search, place)
        idle, change, record = 0, 0.0, 0.0
        while idle < IDLE_ROUNDS * count and not search.stop[0]:
            v = search.moves[0] % count
            first, last = _reach(search, v)
            for end in (first, last):
                _walk(search, score, v, end, np.bool_(False))
            best = _best_place(search, first, last)
            if best != search.position[v] and not search.stop[0]:
                _walk(search, score, v, best, np.bool_(True))
                _reorder(search, v, best)
                change += search.totals[best]
            idle += 1
            if change < record - search.tolerance:
                idle, record = 0, change
            search.moves[0] += 1
        return scores_version

    return compiled(run)


run = _kernel(
    sum(crc32(path.read_bytes()) for path in Path(scores.__file__).parent.glob("scores*.py"))
)


@embedded
def _is_stale(search: Search, v: int, place: int) -> bool:
    """Whether v is yet to be placed, and its family may change now that `place` is next."""
    return place == 0 or (search.position[v] > place and search.wanted[v, search.order[place - 1]])


@embedded
def _fill(search: Search, place: int) -> None:
    """Give `place` to the node that the earlier ones explain best, among those free to have it."""
    chosen, most, alone = -1, -np.inf, search.totals
    for v in range(len(alone)):
        if place == 0:
            alone[v] = search.values[v]
        gain = alone[v] - search.values[v]
        if search.position[v] > place and not search.waiting[v] and gain > most + search.tolerance:
            chosen, most = v, gain
    search.order[place], search.position[chosen] = chosen, place
    for v in range(len(alone)):
        search.waiting[v] -= search.follows[v, chosen]


@embedded
def _reach(search: Search, v: int) -> tuple[int, int]:
    """The first and last place that the knowledge lets v move to."""
    order = search.order
    first = last = search.position[v]
    while first > 0 and not search.follows[v, order[first - 1]]:
        first -= 1
    while last < len(order) - 1 and not search.follows[order[last + 1], v]:
        last += 1
    return first, last


@embedded
def _best_place(search: Search, first: int, last: int) -> int:
    """One of the places with the lowest total, drawn as if at random."""
    totals, least = search.totals, np.inf
    for place in range(first, last + 1):
        least = totals[place] if totals[place] < least else least
    best, highest = -1, -1
    for place in range(first, last + 1):
        lot = (search.tokens[0, place] * (2 * search.moves[0] + 1) >> 32) & 0xFFFFFFFF
        if totals[place] <= least + search.tolerance and lot > highest:
            best, highest = place, lot
    return best


@embedded
def _reorder(search: Search, v: int, end: int) -> None:
    order, here = search.order, search.position[v]
    step = 1 if end > here else -1
    for place in range(here, end, step):
        order[place] = order[place + step]
        search.position[order[place]] = place
    order[end], search.position[v] = v, end


@embedded
def _walk(search: Search, score: Score, v: int, end: int, keep: np.bool_) -> None:
    """Set `totals` to the change of score were v at each place on its way to `end`.

    With `keep`, the families become what they are with v at `end`.
    """
    here, totals = search.position[v], search.totals
    step = 1 if end > here else -1
    # First v's own family, which gains or loses the nodes that it passes.
    slot = np.int64(0)
    key = _try(search, v)
    for place in range(here, end + step, step):
        if search.stop[0] and not keep:
            break
        w = search.order[place]
        if w == v or (search.memo_appeals[slot, w] > 0 if step > 0 else search.trial[w]):
            key = _toggle(search, key, w) if search.trial[w] else key
            slot = _settle(search, score, v, key, 0 if w == v else place + (step > 0))
            key = search.memo_keys[slot]
        totals[place] = search.memo_values[slot] - search.values[v]
    totals[here] = 0.0
    if keep:
        _keep(search, v, slot)
    # Then their families, which lose or gain v.
    search.position[v], change = end, 0.0
    for place in range(here + step, end + step, step):
        if search.stop[0] and not keep:
            break
        w = search.order[place]
        if search.parents[w, v] if step > 0 else search.wanted[w, v]:
            key = _try(search, w)
            key = _toggle(search, key, v) if step > 0 else key
            slot = _settle(search, score, w, key, place + (step < 0))
            change += search.memo_values[slot] - search.values[w]
            if keep:
                _keep(search, w, slot)
        totals[place] += change
    search.position[v] = here


@embedded
def _settle(search: Search, score: Score, child: int, key: int, limit: int) -> int:
    """Add and drop trial parents from before place `limit`, best first, while that helps.

    Returns the slot of the memo that holds the appraisal of the parents that result.
    """
    before, changed = np.inf, -1
    while True:
        slot = key & (len(search.memo_keys) - 1)
        appeals = search.memo_appeals[slot]
        if search.memo_keys[slot] != key:
            search.memo_keys[slot] = key
            search.memo_values[slot] = appraise(score, child, search.trial, appeals)
            for u in range(len(appeals)):
                appeals[u] *= not search.fixed[child, u]
        if changed >= 0 and not search.memo_values[slot] < before:
            # Rounding misled the appeal: take the change back, and make no other.
            key, changed, limit = _toggle(search, key, changed), -1, 0
            continue
        before, changed = search.memo_values[slot], _favourite(appeals, search.position, limit)
        if changed < 0 or search.stop[0]:
            return slot
        key = _toggle(search, key, changed)


@embedded
def _favourite(appeals: Appeals, position: Integers, limit: int) -> int:
    """The node before place `limit` with the most appeal, or -1 if none has any."""
    best, most = -1, np.float32(0)
    for u in range(len(appeals)):
        if appeals[u] > most and position[u] < limit:
            best, most = u, appeals[u]
    return best


@embedded
def _try(search: Search, child: int) -> int:
    """Start a trial from the child's present parents; returns its key."""
    trial, parents = search.trial, search.parents[child]
    for u in range(len(trial)):
        trial[u] = parents[u]
    return search.keys[child]


@embedded
def _toggle(search: Search, key: int, parent: int) -> int:
    search.trial[parent] = not search.trial[parent]
    return key ^ search.tokens[1, parent]


@embedded
def _keep(search: Search, child: int, slot: int) -> None:
    """Make the trial parents, appraised in `slot`, the child's own."""
    search.keys[child], search.values[child] = search.memo_keys[slot], search.memo_values[slot]
    for u in range(len(search.trial)):
        search.parents[child, u] = search.trial[u]
        search.wanted[child, u] = search.memo_appeals[slot, u] > 0
