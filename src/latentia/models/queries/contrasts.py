"""The difference that one intervention makes against another."""

from typing import Any

import numpy as np

from latentia.models.inference.dispatch import SolverOptions
from latentia.models.inference.problem import Evidence, Kernels, Solution
from latentia.models.interventions import Actions
from latentia.models.network import BayesianNetwork
from latentia.models.queries import query
from latentia.models.queries.deferred import Later
from latentia.models.queries.result import ContrastAnswer, Undetermined
from latentia.runtime.errors import InputError
from latentia.runtime.names import Names, as_names


def contrast(
    model: BayesianNetwork,
    target: Names,
    do: Actions,
    versus: Actions,
    given: Evidence | str,
    interval: Any,
    settings: SolverOptions,
) -> ContrastAnswer | Undetermined:
    targets = as_names(target)
    if not do:
        raise InputError('A contrast needs an intervention, as in do={"X": 1}, versus={"X": 0}.')
    model, given = model.with_conditions(targets, given)
    arms = [query.pose(model, targets, given, action, settings.method) for action in (do, versus)]
    node, *others = (model.kernels[name].node for name in arms[0].asked)
    if others or node.shape:
        raise InputError("A contrast takes one target that is no array. Ask about each in turn.")
    settings = settings._replace(paired=True)
    own: list[Solution] = []

    def solve(kernels: Kernels, settings: SolverOptions) -> Solution:
        solutions = [arm.solve(kernels, settings) for arm in arms]
        own.extend(solutions[len(own) :])
        return _difference(*solutions)

    first, second = (query.describe(model, arm) for arm in arms)
    notes = Later(lambda: tuple(dict.fromkeys([*first["notes"](), *second["notes"]()])))
    used = list(dict.fromkeys([*arms[0].used, *arms[1].used]))
    question = first | {"notes": notes}
    found = query.work(model, solve, used, question, interval, settings, query.with_mean([node]))
    if found.doubt.reason:
        return Undetermined(**found.fields, reason=found.doubt.reason)
    fields: dict[str, Any] = found.fields | {
        "versus": second["do"],
        "rests_on_prior": found.doubt.rests_on_prior,
    }
    values, error, count = found.solution.values, found.solution.error, len(node.states)
    if node.continuous:
        change = node.scale * float(values[0])
        limits = found.limits(lambda ends: tuple((node.scale * ends[:, 0]).tolist()))
        return ContrastAnswer(
            **fields,
            estimate=change,
            mean=change,
            arms=(float(node.natural(own[0].values[0])), float(node.natural(own[1].values[0]))),
            error=None if error is None else node.scale * float(error[0]),
            interval=limits,
            mean_interval=limits,
        )
    states = query.numeric_states([node])
    chances = [query.by_state([node], arm.values.tolist()) for arm in own]
    return ContrastAnswer(
        **fields,
        estimate=query.by_state([node], values.tolist()),
        mean=None if states is None else float(values @ states),
        arms=(chances[0], chances[1]),
        error=None if error is None else query.by_state([node], error.tolist()),
        interval=found.limits(lambda ends: query.ranges([node], *ends[:, :count].clip(-1, 1))),
        mean_interval=found.limits(lambda ends: tuple(ends[:, count:].ravel().tolist()) or None),
    )


def _difference(first: Solution, second: Solution) -> Solution:
    """Both were drawn with the same random numbers, so most of their errors cancel."""
    gaps = [solution.gap for solution in (first, second) if solution.gap]
    gap = max(gaps, key=lambda gap: gap.leeway)._replace(bounds=None) if gaps else None
    values = first.values - second.values
    draws = [s.effective_draws for s in (first, second) if s.effective_draws is not None]
    if not draws:
        return Solution("exact", values, gap=gap)
    a, b = (0.0 if s.strays is None else s.strays for s in (first, second))
    strays = np.asarray(a - b)
    return Solution(
        "sampling", values, None, np.linalg.norm(strays, axis=0), min(draws), gap, strays
    )
