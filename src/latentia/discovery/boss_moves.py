"""The compiled order search. `boss.py` sets it up and watches over it."""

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

MEMO_BYTES = 32 << 20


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
    slots = 1 << (max(2, min(16 * count**2, MEMO_BYTES // (4 * count))).bit_length() - 1)
    tokens = np.random.PCG64(0).random_raw((2, count)).view(np.int64)
    return Search(
        order=np.arange(count),
        position=np.full(count, count),
        parents=required.copy(),
        wanted=np.zeros((count, count), np.bool_),
        values=np.zeros(count),
        keys=np.zeros(count, np.int64),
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
        _place_all(search, score)
        _descend(search, score)
        return scores_version

    return compiled(run)


run = _kernel(
    sum(crc32(path.read_bytes()) for path in Path(scores.__file__).parent.glob("scores*.py"))
)


@embedded
def _place_all(search: Search, score: Score) -> None:
    """The first order: each place goes to the node that those before it explain best."""
    count, alone = len(search.order), search.totals
    for v in range(count):
        if search.stop[0]:
            return
        key = search.tokens[0, v]
        for u in range(count):
            key ^= search.tokens[1, u] * search.parents[v, u]
        search.keys[v] = key
        _keep(search, v, _look_up(search, score, v, _try(search, v)))
        alone[v] = search.values[v]
    for place in range(count):
        chosen, most = -1, -np.inf
        for v in range(count):
            gain = alone[v] - search.values[v]
            free = search.position[v] == count and search.waiting[v] == 0
            if free and gain > most + search.tolerance:
                chosen, most = v, gain
        search.order[place], search.position[chosen] = chosen, place
        for v in range(count):
            search.waiting[v] -= search.follows[v, chosen]
            if search.position[v] == count and search.wanted[v, chosen] and not search.stop[0]:
                _keep(search, v, _settle(search, score, v, _try(search, v), count))
        search.moves[0] += 1


@embedded
def _descend(search: Search, score: Score) -> None:
    """Move the nodes in turn until a full round of them has gained nothing."""
    count = len(search.order)
    v = idle = 0
    while idle < count and not search.stop[0]:
        idle = 0 if _move(search, score, v) else idle + 1
        v = (v + 1) % count
        search.moves[0] += 1


@embedded
def _move(search: Search, score: Score, v: int) -> bool:
    """Put v in its best place; says whether that lowered the score."""
    order, totals = search.order, search.totals
    here = first = last = search.position[v]
    while first > 0 and not search.follows[v, order[first - 1]]:
        first -= 1
    while last < len(order) - 1 and not search.follows[order[last + 1], v]:
        last += 1
    totals[here] = 0.0
    for end in (first, last):
        _slide(search, score, v, end)
        _let_pass(search, score, v, end, np.bool_(False))
    best = here
    for place in range(first, last + 1):
        if totals[place] < totals[best] - search.tolerance:
            best = place
    if best == here or search.stop[0]:
        return False
    _keep(search, v, _slide(search, score, v, best))
    _let_pass(search, score, v, best, np.bool_(True))
    step = 1 if best > here else -1
    for place in range(here, best, step):
        order[place] = order[place + step]
        search.position[order[place]] = place
    order[best], search.position[v] = v, best
    return True


@embedded
def _slide(search: Search, score: Score, v: int, end: int) -> int:
    """Carry v's family to `end`, and set `totals` to its change of score at each place."""
    here = search.position[v]
    step = 1 if end > here else -1
    slot = _look_up(search, score, v, _try(search, v))
    for place in range(here + step, end + step, step):
        passed, key = search.order[place], search.memo_keys[slot]
        if step > 0 and search.memo_appeals[slot, passed] > 0:
            slot = _settle(search, score, v, key, place + 1)
        elif step < 0 and search.trial[passed]:
            slot = _settle(search, score, v, _toggle(search, key, passed), place)
        search.totals[place] = search.memo_values[slot] - search.values[v]
    return slot


@embedded
def _let_pass(search: Search, score: Score, v: int, end: int, keep: np.bool_) -> None:
    """Add to `totals` what the nodes that v passes on its way to `end` gain or lose by it."""
    here = search.position[v]
    step = 1 if end > here else -1
    search.position[v] = end
    change = 0.0
    for place in range(here + step, end + step, step):
        w = search.order[place]
        if search.parents[w, v] if step > 0 else search.wanted[w, v]:
            key = _try(search, w)
            key = _toggle(search, key, v) if step > 0 else key
            slot = _settle(search, score, w, key, place + (step < 0))
            change += search.memo_values[slot] - search.values[w]
            if keep:
                _keep(search, w, slot)
        search.totals[place] += change
        if search.stop[0] and not keep:
            break
    search.position[v] = here


@embedded
def _settle(search: Search, score: Score, child: int, key: int, limit: int) -> int:
    """Add and drop trial parents from before position `limit`, best first, while that helps."""
    slot = _look_up(search, score, child, key)
    while not search.stop[0]:
        best, most, appeals = -1, np.float32(0), search.memo_appeals[slot]
        for u in range(len(appeals)):
            appeal = appeals[u] if search.position[u] < limit else np.float32(0)
            if appeal > most:
                best, most = u, appeal
        if best < 0:
            break
        before, key = search.memo_values[slot], _toggle(search, key, best)
        slot = _look_up(search, score, child, key)
        if not search.memo_values[slot] < before:  # Rounding misled the appeal.
            return _look_up(search, score, child, _toggle(search, key, best))
    return slot


@embedded
def _look_up(search: Search, score: Score, child: int, key: int) -> int:
    """The slot of the memo that holds the appraisal of the trial parents."""
    slot = key & (len(search.memo_keys) - 1)
    if search.memo_keys[slot] != key:
        appeals, fixed = search.memo_appeals[slot], search.fixed[child]
        search.memo_keys[slot] = key
        search.memo_values[slot] = appraise(score, child, search.trial, appeals)
        for u in range(len(appeals)):
            appeals[u] = np.float32(0) if fixed[u] else appeals[u]
    return slot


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
