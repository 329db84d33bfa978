"""Order search: the DAG with the best BIC, found by moving one node at a time in a causal order.

This is the best order score search (BOSS; Andrews, Ramsey, Sanchez-Romero, Camchong and Kummerfeld
2023). As in FLOP (Wienöbst, Henckel and Weichwald 2025), a family is refitted from its previous
parents, on an updated Cholesky factor. It assumes that no common cause is hidden, and it ends in a
local optimum.
"""

import math
import time
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np

from latentia.data.moments.correlation import Moments
from latentia.data.table import Table
from latentia.discovery.score_based.local_search import Schedule, new_plan, run
from latentia.discovery.score_based.missing import ImputedCodes
from latentia.discovery.score_based.moves import OrderSearch, new_search
from latentia.discovery.skeleton.background import NO_TIER, Constraints
from latentia.evidence.sample import Sample
from latentia.evidence.scores.base import PENALTY, Score
from latentia.evidence.scores.gaussian import GaussianScore, gaussian_score
from latentia.evidence.scores.multinomial import multinomial_score
from latentia.runtime.compiled import soonest
from latentia.runtime.executor import stop_if_abandoned
from latentia.runtime.progress import Task

Parents = list[set[int]]

# A Gaussian search on so few columns ends within milliseconds, and needs no watching.
BRIEF_COLUMNS = 32
# And on so few it takes under half a second without the compiler.
INTERPRETED_COLUMNS = 16
WATCH_SECONDS = 0.1
# Differences of score up to this, per row, are rounding, as between equivalent DAGs.
TOLERANCE = 1e-8
# With a quarter of the cells of alarm missing, later rounds change little.
GAP_ROUNDS = 4


def best_dag(
    sample: Sample,
    constraints: Constraints,
    deadline: float | None = None,
) -> tuple[Parents, bool]:
    """Each node's parents, as positions in `sample.names`, and whether the search converged.

    At `deadline` (on the clock of `time.monotonic`) or on Ctrl-C it returns the best DAG so far,
    which obeys the constraints like any other.
    """
    until = math.inf if deadline is None else deadline
    if not sample.all_discrete:
        return _search(_of_moments(sample.moments), constraints, until)
    assert sample.table
    if not sample.has_gaps:
        return _search(multinomial_score(sample.table.values.T, PENALTY), constraints, until)
    return _search_around_gaps(sample.table, constraints, until)


def quick_dag(moments: Moments) -> Parents:
    """A first local optimum, without knowledge."""
    free = Constraints(np.full(len(moments.starts) - 1, NO_TIER))
    parents, converged = _search(_of_moments(moments), free, math.inf, kicks=False)
    if not converged:
        raise KeyboardInterrupt
    return parents


def _of_moments(moments: Moments) -> GaussianScore:
    return gaussian_score(
        moments.correlation, moments.starts, moments.rows, PENALTY, moments.pair_rows
    )


def _search_around_gaps(
    table: Table, constraints: Constraints, deadline: float
) -> tuple[Parents, bool]:
    completion = ImputedCodes(table)
    parents, converged = _search(
        multinomial_score(completion.codes, PENALTY), constraints, deadline
    )
    try:
        for _ in range(GAP_ROUNDS if converged else 0):
            completion.redraw(parents)
            score = multinomial_score(completion.codes, PENALTY)
            found, converged = _search(score, constraints, deadline)
            if not converged:
                break
            parents = found
    except KeyboardInterrupt:
        stop_if_abandoned()
        converged = False
    return parents, converged


def _search(
    score: Score, constraints: Constraints, deadline: float, kicks: bool = True
) -> tuple[Parents, bool]:
    count = len(constraints.tier)
    required, fixed = np.zeros((count, count), np.bool_), np.eye(count, dtype=np.bool_)
    for cause, effect in constraints.required:
        required[effect, cause] = True
    for cause, effect in constraints.required | constraints.forbidden:
        fixed[effect, cause] = True
    if constraints.stationarity:
        # The past is only given: its own causes lie outside the window.
        fixed[constraints.stationarity.lag > 0] = True
    follows = required | constraints.follows()
    search = new_search(required, fixed)
    plan = new_plan(
        search.dag, follows, TOLERANCE * score.rows, _spare_steps(score, count) if kicks else 0
    )
    converged = _finish(search, plan, score, deadline)
    parents: Parents = [set() for _ in range(count)]
    for child, parent in np.argwhere(search.dag.parents).tolist():
        parents[child].add(parent)
    return parents, converged


def _spare_steps(score: Score, count: int) -> int:
    """The parent sets that even a quick search may try in order to leave local optima."""
    steps = min(1_000 * count, 60_000)
    # Only counting takes longer with more rows.
    return steps if isinstance(score, GaussianScore) else min(steps, math.ceil(2e8 / score.rows))


def _finish(search: OrderSearch, plan: Schedule, score: Score, deadline: float) -> bool:
    """Run the search on a thread of its own, so that this one can report and hear Ctrl-C."""
    if time.monotonic() >= deadline:
        return False
    if isinstance(score, GaussianScore) and len(score.correlation) <= BRIEF_COLUMNS:
        if len(score.correlation) <= INTERPRETED_COLUMNS:
            soonest(run, search, plan, score)
        else:
            run(search, plan, score)
        return True
    # A search that is stopped already does nothing, but is compiled here, where Ctrl-C is heard.
    run(search._replace(stop=np.ones(1, np.bool_)), plan, score)
    with Task("Order search, parent sets tried") as task, ThreadPoolExecutor(1) as pool:
        try:
            running = pool.submit(run, search, plan, score)
            while not running.done() and (left := deadline - time.monotonic()) > 0:
                wait([running], min(WATCH_SECONDS, left))
                task.advance(int(search.steps[0]) - task.done)
                stop_if_abandoned()
            if not running.done():
                return False
            running.result()
            return True
        except KeyboardInterrupt:
            stop_if_abandoned()
            return False
        finally:
            search.stop[0] = True
