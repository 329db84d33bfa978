"""Global minima of programmes: HiGHS for the linear ones, SCIP for those with products."""

import math
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from latentia.optimize.program import Deadline, Linear, Optimum, Programme
from latentia.runtime.arrays import Floats
from latentia.runtime.executor import stop_if_abandoned
from latentia.runtime.extras import require
from latentia.runtime.progress import Task

GAP = 1e-5
_SCIP_SETTINGS = {
    "limits/absgap": GAP,
    "lp/threads": 1,
    "parallel/maxnthreads": 1,
    # SCIP's own handler prints to standard output.
    "misc/catchctrlc": False,
    # Tighter tolerances than these make the LP solver complain on standard error.
    "constraints/nonlinear/tightenlpfeastol": False,
    "propagating/obbt/dualfeastol": 1e-7,
    # These cost up to two thirds of the time on small networks, and gained nothing.
    "heuristics/multistart/freq": -1,
    "heuristics/mpec/freq": -1,
    "heuristics/nlpdiving/freq": -1,
    "separating/aggregation/freq": -1,
    "separating/gomory/freq": -1,
    "separating/zerohalf/freq": -1,
}
_HIGHS_OPTIMAL, _HIGHS_INFEASIBLE = 0, 2


def minimise(
    programme: Programme, objective: Linear, deadline: Deadline, start: Floats | None = None
) -> Optimum:
    """The global minimum, or at the deadline a bound below it and the best point so far.

    `start` is a feasible point, if one is known.
    """
    if not programme.products:
        return minimise_linear(programme, objective, deadline)
    scip = require("pyscipopt", extra="credal", purpose="Certifying these bounds")
    if not deadline.left:
        return Optimum(-math.inf)
    model, variables = _scip_model(scip, programme, objective)
    if start is not None:
        known = model.createSol()
        for variable, value in zip(variables, start, strict=True):
            known[variable] = value
        model.addSol(known)
    model.setParams(_SCIP_SETTINGS | {"limits/time": deadline.left})
    _optimise(scip, model)
    if model.getStatus() == "infeasible":
        return Optimum(math.inf)
    bound = model.getDualbound()
    best = model.getBestSol() if model.getNSols() else None
    point = None if best is None else np.array([best[variable] for variable in variables])
    return Optimum(-math.inf if model.isInfinity(abs(bound)) else bound, point)


def minimise_linear(programme: Programme, objective: Linear, deadline: Deadline) -> Optimum:
    """The minimum with the products left out, which lies at or below the true one."""
    from scipy.optimize import milp

    stop_if_abandoned()
    if not deadline.left:
        return Optimum(-math.inf)
    _, lower, upper = zip(*programme.rows, strict=True) if programme.rows else ((), (), ())
    # Without integers `milp` solves a plain LP; unlike `linprog`, it takes two-sided rows.
    solve = partial(
        milp,
        programme.costs(objective),
        constraints=[(programme.matrix(), lower, upper)] if programme.rows else [],
        bounds=(programme.lower, programme.upper),
    )
    found = solve(options={"time_limit": deadline.left})
    if found.status == _HIGHS_INFEASIBLE:
        # Before SciPy 1.17, presolving takes very narrow rows for contradictory ones.
        found = solve(options={"time_limit": deadline.left, "presolve": False})
    if found.status == _HIGHS_OPTIMAL:
        return Optimum(found.fun, found.x)
    return Optimum(math.inf if found.status == _HIGHS_INFEASIBLE else -math.inf)


def _scip_model(scip: ModuleType, programme: Programme, objective: Linear) -> tuple[Any, list[Any]]:
    def finite(side: float) -> float | None:
        return side if math.isfinite(side) else None

    def expression(columns: Any, weights: Any) -> Any:
        return scip.Expr(dict(zip(map(terms.__getitem__, columns), weights.tolist(), strict=True)))

    model = scip.Model()
    model.hideOutput()
    sides = zip(programme.lower, programme.upper, strict=True)
    variables = [model.addVar(lb=lower, ub=finite(upper)) for lower, upper in sides]
    terms = [scip.scip.Term(variable) for variable in variables]
    matrix = programme.matrix()
    for row, (_, lower, upper) in enumerate(programme.rows):
        span = slice(matrix.indptr[row], matrix.indptr[row + 1])
        form = expression(matrix.indices[span], matrix.data[span])
        model.addCons(scip.ExprCons(form, lhs=finite(lower), rhs=finite(upper)))
    for z, x, y in programme.products:
        model.addCons(variables[x] * variables[y] - variables[z] == 0)
    costs = programme.costs(objective)
    model.setObjective(expression(np.flatnonzero(costs), costs[costs != 0]))
    return model, variables


def _optimise(scip: ModuleType, model: Any) -> None:
    """Solve, while callbacks give Python the chance to show progress and to notice Ctrl-C."""
    stopped: list[BaseException] = []

    def on_event(model: Any, event: Any) -> None:
        try:
            stop_if_abandoned()
            task.advance(model.getNNodes() - task.done)
        except BaseException as error:  # It cannot pass through SCIP's C frames.
            stopped.append(error)
        if stopped and model.getStage() != scip.SCIP_STAGE.INITSOLVE:
            model.interruptSolve()

    kinds = scip.SCIP_EVENTTYPE
    events = [kinds.PRESOLVEROUND, kinds.NODEFOCUSED, kinds.LPEVENT, kinds.ROWADDEDSEPA]
    model.attachEventHandlerCallback(on_event, events)
    with Task("Branching") as task, _on_ctrl_c(lambda: stopped.append(KeyboardInterrupt())):
        model.optimize()
    if stopped:
        raise stopped[0]


@contextmanager
def _on_ctrl_c(action: Callable[[], None]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGINT, lambda number, frame: action())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
