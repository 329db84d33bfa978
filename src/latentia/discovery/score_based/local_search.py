"""The course of the order search: a first order, a descent, and kicks out of local optima.

In a descent each node in turn goes to its best place. Among equally good places it takes any,
since that walks the equivalence class and often opens the way to a gain. A wrong order shows as
extra edges, which close triangles. So a kick throws a node of a triangle to one end of the order,
descends from there, and is undone if the result is worse.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from latentia.discovery.score_based.moves import (
    Dag,
    OrderSearch,
    adopt,
    reorder,
    settle,
    try_out,
    walk,
)
from latentia.evidence.scores.base import Flags, Integers, Score, embedded
from latentia.runtime.compiled import compiled

# The turns that a node gets in the first descent, and again after each gain beside it.
TURNS = 3
# After the last gain each node is offered a kick to either end, and a few nodes several.
FEWEST_KICKS = 40
# Kicks may add this share to the work of the first descent, if that is more than the spare steps.
KICK_SHARE = 0.6
BEST_PLACE = -1

_LEDGER = np.dtype(
    [
        ("node", np.int64),  # The last to move.
        ("kicks", np.int64),
        ("kicks_left", np.int64),
        ("step_limit", np.int64),
        ("record", np.float64),  # The lowest score of the present descent,
        ("best", np.float64),  # and of all finished ones.
    ]
)


class Schedule(NamedTuple):
    best: Dag
    # follows[a, b] if a must come after b, and for each node how many such b lack a place.
    follows: Flags
    waiting: Integers
    turns: Integers
    tolerance: float
    ledger: NDArray[Any]


def new_plan(dag: Dag, follows: Flags, tolerance: float, spare_steps: int) -> Schedule:
    """Without `spare_steps` the search ends with its first descent."""
    return Schedule(
        best=Dag._make(map(np.zeros_like, dag)),
        follows=follows,
        waiting=follows.sum(axis=1),
        turns=np.full(len(follows), TURNS),
        tolerance=tolerance,
        ledger=np.array([(-1, 0, 0, spare_steps, np.inf, np.inf)], _LEDGER),
    )


def _kernel(version: int) -> Callable[[OrderSearch, Schedule, Score], int]:
    # Numba's cache misses edits to the other files, but is keyed by what a kernel closes over.
    def run(search: OrderSearch, plan: Schedule, score: Score) -> int:
        dag, count = search.dag, len(plan.turns)
        for place in range(count):
            for v in range(count):
                stale = place == 0 or dag.wanted[v, dag.order[place - 1]]
                if stale and dag.position[v] > place and not search.stop[0]:
                    adopt(search, v, settle(search, score, v, try_out(search, v), place))
            if search.stop[0]:
                break
            _fill(search, plan, place)
        while not search.stop[0]:
            v, goal = _next_move(search, plan)
            if v < 0:
                break
            if goal == BEST_PLACE:
                first, last = _reach(dag, plan.follows, v)
                for end in (first, last):
                    walk(search, score, v, end, np.bool_(False))
                goal = _best_place(search, plan.tolerance, first, last)
            if goal != dag.position[v] and not search.stop[0]:
                walk(search, score, v, goal, np.bool_(True))
                reorder(dag, v, goal)
                _grant_turns(search, plan)
        if _total(dag) > plan.ledger[0]["best"] + plan.tolerance:
            _copy(plan.best, dag)
        return version

    return compiled(run)


_HERE = Path(__file__)
_SOURCES = [*_HERE.parents[2].glob("evidence/scores/*.py"), _HERE.with_name("moves.py")]
run = _kernel(sum(crc32(path.read_bytes()) for path in _SOURCES))


@embedded
def _fill(search: OrderSearch, plan: Schedule, place: int) -> None:
    """Give `place` to the node that the earlier ones explain best, among those free to have it."""
    dag, alone = search.dag, search.totals
    chosen, most = -1, -np.inf
    for v in range(len(alone)):
        alone[v] = alone[v] if place else dag.values[v]
        gain = alone[v] - dag.values[v]
        if dag.position[v] > place and not plan.waiting[v] and gain > most + plan.tolerance:
            chosen, most = v, gain
    dag.order[place], dag.position[chosen] = chosen, place
    for v in range(len(alone)):
        plan.waiting[v] -= plan.follows[v, chosen]


@embedded
def _next_move(search: OrderSearch, plan: Schedule) -> tuple[int, int]:
    """The node to move and its goal, which is a place for a kick; the node is -1 at the end."""
    ledger, count = plan.ledger[0], len(plan.turns)
    for _ in range(count):
        ledger["node"] = v = ledger["node"] + 1 if ledger["node"] + 1 < count else 0
        if plan.turns[v]:
            plan.turns[v] -= 1
            return v, BEST_PLACE
    _close_descent(search, plan)
    while ledger["kicks_left"] and search.steps[0] < ledger["step_limit"]:
        lap, v = divmod(ledger["kicks"], count)
        ledger["kicks"] += 1
        ledger["kicks_left"] -= 1
        if _in_triangle(search.dag.parents, v):
            first, last = _reach(search.dag, plan.follows, v)
            ledger["node"], ledger["record"] = v, np.inf
            return v, last if lap % 2 else first
    return -1, BEST_PLACE


@embedded
def _close_descent(search: OrderSearch, plan: Schedule) -> None:
    """Keep the DAG if it is as good as the best so far, and else go back to that one."""
    ledger, total = plan.ledger[0], _total(search.dag)
    if ledger["best"] == np.inf:
        steps = search.steps[0]
        spare = ledger["step_limit"]
        ledger["step_limit"] = steps + max(spare, int(KICK_SHARE * steps)) if spare else 0
    if total < ledger["best"] - plan.tolerance:
        ledger["best"], ledger["kicks_left"] = total, max(2 * len(plan.turns), FEWEST_KICKS)
    if total <= ledger["best"] + plan.tolerance:
        _copy(search.dag, plan.best)
    else:
        _copy(plan.best, search.dag)


@embedded
def _grant_turns(search: OrderSearch, plan: Schedule) -> None:
    """After a gain or a kick, the members of the families that changed may move again."""
    ledger, total = plan.ledger[0], _total(search.dag)
    gained = total < ledger["record"] - plan.tolerance
    ledger["record"] = total if gained else ledger["record"]
    for v in range(len(plan.turns)):
        if gained and search.touched[v]:
            plan.turns[v] = 1 if ledger["kicks"] else TURNS
        search.touched[v] = False


@embedded
def _reach(dag: Dag, follows: Flags, v: int) -> tuple[int, int]:
    """The first and last place that the knowledge lets v move to."""
    first = last = dag.position[v]
    while first > 0 and not follows[v, dag.order[first - 1]]:
        first -= 1
    while last < len(follows) - 1 and not follows[dag.order[last + 1], v]:
        last += 1
    return first, last


@embedded
def _best_place(search: OrderSearch, tolerance: float, first: int, last: int) -> int:
    """One of the places with the lowest total, drawn as if at random."""
    totals, least = search.totals, np.inf
    for place in range(first, last + 1):
        least = totals[place] if totals[place] < least else least
    best, highest = -1, -1
    for place in range(first, last + 1):
        lot = (search.tokens[0, place] * (2 * search.steps[0] + 1) >> 32) & 0xFFFFFFFF
        if totals[place] <= least + tolerance and lot > highest:
            best, highest = place, lot
    return best


@embedded
def _in_triangle(parents: Flags, v: int) -> bool:
    for u in range(len(parents)):
        if parents[v, u] or parents[u, v]:
            for w in range(len(parents)):
                if parents[u, w] and (parents[v, w] or parents[w, v]):
                    return True
    return False


@embedded
def _total(dag: Dag) -> float:
    total = 0.0
    for v in range(len(dag.values)):
        total += dag.values[v]
    return total


@embedded
def _copy(source: Dag, target: Dag) -> None:
    for v in range(len(source.order)):
        target.order[v], target.position[v] = source.order[v], source.position[v]
        target.values[v] = source.values[v]
        if target.keys[v] != source.keys[v]:
            target.keys[v] = source.keys[v]
            for u in range(len(source.order)):
                target.parents[v, u] = source.parents[v, u]
                target.wanted[v, u] = source.wanted[v, u]
