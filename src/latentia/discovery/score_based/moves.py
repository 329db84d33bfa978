"""One move of the order search: a node takes another place, and the families follow.

Numba optimises a function anew for each level of calls above it, so only `walk` and `settle` stand
between the search's kernel and the score. All of it must also run as plain Python.
"""

from typing import NamedTuple

import numpy as np

from latentia.evidence.scores.base import (
    Appeals,
    Flags,
    Integers,
    Score,
    appraise,
    called,
    embedded,
    whole,
)
from latentia.runtime.arrays import Floats

# A larger memo costs more in fresh pages than it saves.
MEMO_SLOTS = 1 << 14
MEMO_BYTES = 32 << 20
_INFINITY_BITS = 0x7F800000


class Dag(NamedTuple):
    """An order of the nodes and a DAG that follows it. Matrices are indexed [child, parent]."""

    order: Integers
    position: Integers
    parents: Flags
    # The nodes that would improve each family, were they early enough in the order.
    wanted: Flags
    # Each family's local score and key. A key is the XOR of the child's and the parents' tokens.
    values: Floats
    keys: Integers


class OrderSearch(NamedTuple):
    dag: Dag
    tokens: Integers
    # The parents that may be neither added nor dropped.
    fixed: Flags
    # Appraisals, each in the slot that the low bits of its key name, until another takes it.
    memo_keys: Integers
    memo_values: Floats
    memo_appeals: Appeals
    # The parents being tried, the change of score at each place, and changed families' members.
    trial: Flags
    totals: Floats
    touched: Flags
    # Shared with the watching thread, which reads the parent sets tried and may set `stop`.
    steps: Integers
    stop: Flags


def new_search(required: Flags, fixed: Flags) -> OrderSearch:
    """A search in which no node has a place yet, and each has its required parents alone."""
    count = len(required)
    slots = 1 << (min(16 * count**2, MEMO_SLOTS, MEMO_BYTES // (4 * count)).bit_length() - 1)
    tokens = np.random.PCG64(0).random_raw((2, count)).view(np.int64)
    keys = np.bitwise_xor.reduce(np.broadcast_to(tokens[1], required.shape), 1, where=required)
    return OrderSearch(
        dag=Dag(
            order=np.arange(count),
            position=np.full(count, count),
            parents=required.copy(),
            wanted=np.zeros((count, count), np.bool_),
            values=np.zeros(count),
            keys=tokens[0] ^ keys,
        ),
        tokens=tokens,
        fixed=fixed,
        memo_keys=np.zeros(slots, np.int64),
        memo_values=np.empty(slots),
        memo_appeals=np.empty((slots, count), np.float32),
        trial=np.zeros(count, np.bool_),
        totals=np.zeros(count),
        touched=np.zeros(count, np.bool_),
        steps=np.zeros(1, np.int64),
        stop=np.zeros(1, np.bool_),
    )


@called
def walk(search: OrderSearch, score: Score, v: int, end: int, keep: np.bool_) -> None:
    """Set `totals` to the change of score were v at each place on its way to `end`.

    With `keep`, the families become what they are with v at `end`.
    """
    dag, totals, here = search.dag, search.totals, search.dag.position[v]
    step = 1 if end > here else -1
    # First v's own family, which gains or loses the nodes that it passes.
    slot, key = whole(0), try_out(search, v)
    for place in range(here, end + step, step):
        if search.stop[0] and not keep:
            break
        w = dag.order[place]
        if w == v or (search.memo_appeals[slot, w] > 0 if step > 0 else search.trial[w]):
            key = _toggle(search, key, w) if search.trial[w] else key
            slot = settle(search, score, v, key, 0 if w == v else place + (step > 0))
            key = search.memo_keys[slot]
        totals[place] = search.memo_values[slot] - dag.values[v]
    totals[here] = 0.0
    if keep:
        adopt(search, v, slot)
    # Then their families, which lose or gain v.
    dag.position[v], change = end, 0.0
    for place in range(here + step, end + step, step):
        if search.stop[0] and not keep:
            break
        w = dag.order[place]
        if dag.parents[w, v] if step > 0 else dag.wanted[w, v]:
            key = try_out(search, w)
            key = _toggle(search, key, v) if step > 0 else key
            slot = settle(search, score, w, key, place + (step < 0))
            change += search.memo_values[slot] - dag.values[w]
            if keep:
                adopt(search, w, slot)
        totals[place] += change
    dag.position[v] = here


@embedded
def settle(search: OrderSearch, score: Score, child: int, key: int, limit: int) -> int:
    """Add and drop trial parents from before place `limit`, best first, while that helps.

    Returns the slot of the memo that holds the appraisal of the parents that result.
    """
    before, changed = np.inf, -1
    while True:
        search.steps[0] += 1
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
        before, changed = search.memo_values[slot], _favourite(appeals, search.dag.position, limit)
        if changed < 0 or search.stop[0]:
            return slot
        key = _toggle(search, key, changed)


@embedded
def _favourite(appeals: Appeals, position: Integers, limit: int) -> int:
    """The node before place `limit` with the most appeal, or -1 if none has any."""
    # Positive floats sort as their bits do, and a maximum of whole numbers vectorises.
    bits, most = appeals.view(np.int32), whole(0)
    for u in range(len(bits)):
        lot = whole(bits[u]) << 32 | (len(bits) - u)
        most = max(most, lot if position[u] < limit else 0)
    return len(bits) - (most & 0xFFFFFFFF) if 0 < most >> 32 <= _INFINITY_BITS else -1


@embedded
def try_out(search: OrderSearch, child: int) -> int:
    """Start a trial from the child's present parents; returns its key."""
    trial, parents = search.trial, search.dag.parents[child]
    for u in range(len(trial)):
        trial[u] = parents[u]
    return search.dag.keys[child]


@embedded
def _toggle(search: OrderSearch, key: int, parent: int) -> int:
    search.trial[parent] = not search.trial[parent]
    return key ^ search.tokens[1, parent]


@embedded
def adopt(search: OrderSearch, child: int, slot: int) -> None:
    """Make the trial parents, appraised in `slot`, the child's own."""
    dag, changed = search.dag, search.dag.keys[child] != search.memo_keys[slot]
    dag.keys[child], dag.values[child] = search.memo_keys[slot], search.memo_values[slot]
    search.touched[child] |= changed
    for u in range(len(search.trial)):
        search.touched[u] |= changed & (search.trial[u] | dag.parents[child, u])
        dag.parents[child, u] = search.trial[u]
        dag.wanted[child, u] = search.memo_appeals[slot, u] > 0


@embedded
def reorder(dag: Dag, v: int, end: int) -> None:
    here = dag.position[v]
    step = 1 if end > here else -1
    for place in range(here, end, step):
        dag.order[place] = dag.order[place + step]
        dag.position[dag.order[place]] = place
    dag.order[end], dag.position[v] = v, end
