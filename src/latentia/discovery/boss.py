"""Order search: the DAG with the best BIC, found by moving one node at a time in a causal order.

This is the best order score search (BOSS; Andrews, Ramsey, Sanchez-Romero, Camchong and Kummerfeld
2023). As in FLOP (Wienöbst, Henckel and Weichwald 2025), a family is refitted from its previous
parents, on an updated Cholesky factor. It assumes that no common cause is hidden, and it ends in a
local optimum.
"""

import math
import time
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TYPE_CHECKING

import numpy as np

from latentia.discovery.boss_moves import Search, new_search, run
from latentia.evidence.scores import Flags, Score
from latentia.evidence.scores_gaussian import GaussianScore, gaussian_score
from latentia.runtime.executor import stop_if_abandoned
from latentia.runtime.progress import Task

if TYPE_CHECKING:
    from latentia.discovery.constraints import Constraints
    from latentia.evidence.sample import Sample

# A Gaussian search on so few columns ends within milliseconds, and needs no watching.
BRIEF_COLUMNS = 32
WATCH_SECONDS = 0.1


def best_dag(
    sample: "Sample",
    constraints: "Constraints",
    *,
    penalty: float = 2.0,
    deadline: float | None = None,
) -> tuple[list[set[int]], bool]:
    """Each node's parents, as positions in `sample.names`, and whether the search converged.

    At `deadline` (on the clock of `time.monotonic`) or on Ctrl-C it returns the best DAG so far,
    which obeys the constraints like any other.
    """
    moments = sample.moments
    score = gaussian_score(moments.correlation, moments.starts, moments.rows, penalty)
    search = _start(constraints, len(sample.names), tolerance=1e-8 * score.rows)
    converged = _finish(search, score, math.inf if deadline is None else deadline)
    parents: list[set[int]] = [set() for _ in sample.names]
    for child, parent in np.argwhere(search.parents).tolist():
        parents[child].add(parent)
    return parents, converged


def _start(constraints: "Constraints", count: int, tolerance: float) -> Search:
    def matrix(edges: set[tuple[int, int]]) -> Flags:
        flags = np.zeros((count, count), np.bool_)
        for cause, effect in edges:
            flags[effect, cause] = True
        return flags

    required, tier = matrix(constraints.required), constraints.tier
    fixed = required | matrix(constraints.forbidden) | np.eye(count, dtype=np.bool_)
    follows = required | ((tier[:, None] > tier) & (tier >= 0))
    return new_search(required, fixed, follows, tolerance)


def _finish(search: Search, score: Score, deadline: float) -> bool:
    """Run the search on a thread of its own, so that this one can report and hear Ctrl-C."""
    if time.monotonic() >= deadline:
        return False
    if isinstance(score, GaussianScore) and len(score.correlation) <= BRIEF_COLUMNS:
        run(search, score)
        return True
    # A search that is stopped already does nothing, but is compiled here, where Ctrl-C is heard.
    run(search._replace(stop=np.ones(1, np.bool_)), score)
    with Task("Order search, moves tried") as task, ThreadPoolExecutor(1) as pool:
        try:
            running = pool.submit(run, search, score)
            while not running.done() and (left := deadline - time.monotonic()) > 0:
                wait([running], min(WATCH_SECONDS, left))
                task.advance(int(search.moves[0]) - task.done)
                stop_if_abandoned()
            return running.done() and running.exception() is None
        except KeyboardInterrupt:
            stop_if_abandoned()
            return False
        finally:
            search.stop[0] = True
