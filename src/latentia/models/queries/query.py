"""From a user's question to its answer."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from math import prod
from typing import Any, NamedTuple

import numpy as np

from latentia.models import interventions
from latentia.models.equations.shift import Shift
from latentia.models.inference.discrete import Enumeration, is_enumerable
from latentia.models.inference.dispatch import Solver, SolverOptions
from latentia.models.inference.problem import Evidence, Kernels, Known, Part, Solution, needed
from latentia.models.interventions import Actions
from latentia.models.kernels.fixed import Fixed
from latentia.models.kernels.variable import Variable, sizes
from latentia.models.network import BayesianNetwork
from latentia.models.queries import intervals, support, uncertainty
from latentia.models.queries.deferred import Later
from latentia.models.queries.result import Distribution, Estimate, Explanation, Undetermined
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError, LimitError
from latentia.runtime.names import Names, as_names
from latentia.runtime.wording import listed

MAX_JOINT_STATES = 1_000_000


class Posed(NamedTuple):
    """A question made ready to solve. `used` are the nodes whose kernels it rests on."""

    asked: tuple[str, ...]
    evidence: Known
    changes: Kernels
    used: Sequence[str]
    solve: intervals.Solve


def query(
    model: BayesianNetwork,
    targets: Names,
    given: Evidence | str,
    do: Actions,
    interval: Any,
    settings: SolverOptions,
) -> Any:
    targets = as_names(targets)
    model, given = model.with_conditions(targets, given)
    posed = pose(model, targets, given, do, settings.method)
    return answer(model, posed, describe(model, posed), interval, settings)


def pose(
    model: BayesianNetwork, targets: Names, given: Evidence, do: Actions, method: str
) -> Posed:
    asked, evidence = read_targets(model, targets), model.encode(given)
    for node in asked:
        if node in evidence:
            raise InputError(f"{node!r} is both asked about and given. Name it only once.")
    changes = model.changes(do)
    kernels = interventions.applied(model.kernels, changes)
    fixed = fixed_values({**model.held, **changes}, [*asked, *evidence])
    form = asked, tuple(evidence), tuple(fixed), method
    # Fixing values changes no plan, unless the plan reads the fixed node's own kernel.
    if changes.keys() <= fixed.keys():
        solver = model.remembered(form, lambda: Solver(kernels, *form, model.shared_plan))
    else:
        solver = Solver(kernels, *form)
    known = {**evidence, **fixed}

    def solve(others: Kernels, settings: SolverOptions) -> Solution:
        return solver.solve(interventions.applied(others, changes), known, settings)

    replaced = {node for node, change in changes.items() if not isinstance(change, Shift)}
    used = [node for node in solver.part.nodes if node not in replaced]
    return Posed(asked, evidence, changes, used, solve)


def read_targets(model: BayesianNetwork, targets: Names) -> tuple[str, ...]:
    names = tuple(dict.fromkeys(as_names(targets)))
    variables = [interventions.variable(model.kernels, name) for name in names]
    if not names:
        raise InputError("Name at least one node to ask about.")
    if len(names) > 1 and not (
        all(v.discrete for v in variables) or all(v.continuous for v in variables)
    ):
        raise InputError(
            f"A joint query takes only discrete nodes or only numbers, unlike {listed(names)}. "
            "Ask about one, given the other."
        )
    if prod(sizes(variables)) > MAX_JOINT_STATES:
        raise LimitError(
            f"{listed(names)} have {prod(sizes(variables)):,} joint states, past the limit of "
            f"{MAX_JOINT_STATES:,}. Ask about fewer nodes, or for the most probable explanation."
        )
    return names


def fixed_values(kernels: Kernels, named: Sequence[str]) -> dict[str, Any]:
    """The values of the held nodes, where the question names them in no other role."""
    return {n: k.value for n, k in kernels.items() if type(k) is Fixed and n not in named}


def describe(model: BayesianNetwork, posed: Posed) -> dict[str, Any]:
    """The fields that every answer has. Its notes are yet to be worked out."""
    kernels, evidence = model.kernels, posed.evidence
    return {
        "targets": posed.asked,
        "given": {node: kernels[node].node.decode(value) for node, value in evidence.items()},
        "do": {node: interventions.summary(kernel) for node, kernel in posed.changes.items()},
        "notes": Later(lambda: tuple(dict.fromkeys(_notes(model, posed)))),
        "assumptions": model.record.assumptions if model.record and model.record.em else (),
    }


def _notes(model: BayesianNetwork, posed: Posed) -> Iterator[str]:
    asked, evidence, changes, used, _ = posed
    yield from (caveat for node in used if (caveat := model.caveats.get(node)))
    if model.record:
        known = {**evidence, **fixed_values({**model.held, **changes}, ())}
        read = {*used, *(parent.name for node in used for parent in model.kernels[node].parents)}
        yield from support.on_values(model, {n: v for n, v in known.items() if n in read})
        yield from support.on_states(model, known, used)
        yield from support.on_actions(model, changes, asked)
        yield from _notes_on_em(model, asked, evidence, changes)


def _notes_on_em(
    model: BayesianNetwork, asked: tuple[str, ...], evidence: Known, changes: Kernels
) -> Iterator[str]:
    search = model.record.em if model.record else None
    if search and search.converged is False:
        yield "EM stopped at its limit of iterations, still improving."
    named = [n for n in (*asked, *evidence) if n in model.hidden and model.kernels[n].node.discrete]
    if named:
        yield (
            f"The states of {listed(named)} are numbered from the most common one, and have no "
            "meaning beyond that."
        )
    confounders: frozenset[str] = frozenset()
    if changes and model.hidden:
        bypassing = needed(model.kernels, asked, changes)
        confounders = model.hidden.intersection(bypassing, needed(model.kernels, changes))
    if confounders:
        yield (
            f"The hidden {listed(sorted(confounders))} bears on both the action and its outcome. "
            "Unless the graph alone identifies the effect, any answer rests on what is assumed "
            "of that node and on the form of the kernels."
        )
    if search and search.boundary and (named or confounders):
        yield "Some estimates lie at 0 or 1, a sign that the data say little of the hidden nodes."


class Worked(NamedTuple):
    """A solution, whether the data determine it, and its interval, which is computed on demand."""

    solution: Solution
    doubt: uncertainty.Doubt
    ends: Later[intervals.Ends]
    fields: dict[str, Any]

    def limits(self, change: Callable[[Floats], Any]) -> Any:
        """The interval in the user's terms."""
        if self.fields.get("level") is None:
            return None
        return self.ends.then(lambda ends: None if ends.values is None else change(ends.values))


def work(
    model: BayesianNetwork,
    solve: intervals.Solve,
    used: Sequence[str],
    question: dict[str, Any],
    interval: Any,
    settings: SolverOptions,
    extend: Callable[[Solution], Solution] = lambda solution: solution,
    count: int | None = None,
) -> Worked:
    """Solve, and test whether the data determine the solution.

    `extend` adds values that follow from the solution's, and need an interval too. `count`
    limits the posterior draws, for a question that is dear to solve.
    """
    level = intervals.read_level(model, interval)
    if interval and (reason := intervals.obstacle(model, used)):
        raise InputError(reason)
    solution = solve(model.kernels, settings)
    doubt = uncertainty.examine(model, lambda kernels: solve(kernels, settings), solution)

    def ends() -> intervals.Ends:
        if level is None or doubt.reason:
            return intervals.Ends()
        return intervals.interval(
            model,
            lambda *given: extend(solve(*given)),
            used,
            extend(solution),
            level,
            settings,
            count,
        )

    later = Later(ends)
    notes = question["notes"].then(lambda own: (*doubt.notes, *own, *later().notes))
    fields = {**question, "method": solution.method, "notes": notes}
    if not doubt.reason:
        fields |= {"level": level, "effective_draws": solution.effective_draws}
    return Worked(solution, doubt, later, fields)


def answer(
    model: BayesianNetwork,
    posed: Posed,
    question: dict[str, Any],
    interval: Any,
    settings: SolverOptions,
) -> Distribution | Estimate | Undetermined:
    """The solution in the user's terms."""
    targets = [posed.changes.get(node, model.kernels[node]).node for node in posed.asked]
    found = work(model, posed.solve, posed.used, question, interval, settings, with_mean(targets))
    solution, doubt = found.solution, found.doubt
    if doubt.reason:
        possible = None if doubt.bounds is None else ranges(targets, *doubt.bounds)
        return Undetermined(**found.fields, reason=doubt.reason, possible=possible)
    if not targets[0].discrete:
        return _estimate(targets, found)
    count = len(solution.values)
    return Distribution(
        **found.fields,
        probabilities=by_state(targets, solution.values.tolist()),
        error=None if solution.error is None else by_state(targets, solution.error.tolist()),
        interval=found.limits(lambda ends: ranges(targets, *ends[:, :count].clip(0, 1))),
        mean_interval=found.limits(lambda ends: tuple(ends[:, count:].ravel().tolist()) or None),
        rests_on_prior=doubt.rests_on_prior,
    )


def numeric_states(targets: Sequence[Variable]) -> Floats | None:
    """The states of a single target, if they are numbers."""
    states = targets[0].states
    if len(targets) > 1 or not states or any(isinstance(state, str) for state in states):
        return None
    return np.array(states, np.float64)


def with_mean(targets: Sequence[Variable]) -> Callable[[Solution], Solution]:
    """Adds the mean to the probabilities of states that are numbers."""

    def extended(solution: Solution) -> Solution:
        if (states := numeric_states(targets)) is None:
            return solution
        mean, error = solution.values @ states, solution.error
        if solution.strays is not None:
            error = np.linalg.norm(
                np.column_stack([solution.strays, solution.strays @ states]), axis=0
            )
        elif error is not None and solution.effective_draws:
            variance = solution.values @ (states - mean) ** 2 / solution.effective_draws
            error = np.append(error, np.sqrt(variance))
        return solution._replace(values=np.append(solution.values, mean), error=error)

    return extended


def by_state(targets: Sequence[Variable], values: Any) -> dict[Any, Any]:
    keys = targets[0].states if len(targets) == 1 else product(*(v.states for v in targets))
    return dict(zip(keys, values, strict=True))


def ranges(targets: Sequence[Variable], low: Floats, high: Floats) -> dict[Any, Any]:
    return by_state(targets, zip(low.tolist(), high.tolist(), strict=True))


def _estimate(targets: Sequence[Variable], found: Worked) -> Estimate:
    centre, scale = np.array([[v.centre, v.scale] for v in targets]).T
    solution = found.solution
    variance, shape = np.asarray(solution.variance), targets[0].shape

    def shaped(values: Floats) -> Any:
        if shape:
            return values.reshape(shape)
        return values if len(targets) > 1 else float(values[0])

    return Estimate(
        **found.fields,
        mean=shaped(centre + scale * solution.values),
        sd=shaped(scale * np.sqrt(variance if shape else variance.diagonal())),
        covariance=variance * np.outer(scale, scale) if len(targets) > 1 else None,
        error=None if solution.error is None else shaped(scale * solution.error),
        interval=found.limits(lambda ends: tuple(shaped(centre + scale * end) for end in ends)),
    )


def most_probable(model: BayesianNetwork, given: Evidence | str, do: Actions) -> Any:
    model, given = model.with_conditions((), given)
    evidence, changes = model.encode(given), model.changes(do)
    kernels = {**model.kernels, **changes}
    fixed = fixed_values({**model.held, **changes}, list(evidence))
    nodes = tuple(needed(kernels, kernels, fixed))
    unknown = tuple(node for node in kernels if node not in evidence and node not in fixed)
    if not unknown:
        raise InputError("Every node is given or fixed, so nothing is left to explain.")

    def solve(others: Kernels, settings: object = None) -> Solution:
        return enumeration.best(interventions.applied(others, changes), {**evidence, **fixed})

    question = describe(model, Posed(unknown, evidence, changes, nodes, solve))
    question |= {"targets": (), "notes": question["notes"]()}
    if all(kernels[node].node.continuous and kernels[node].is_affine for node in unknown):
        means = query(model, unknown, given, do, False, SolverOptions("exact"))
        if not means.determined:
            return means
        world = dict(zip(unknown, np.ravel(means.mean).tolist(), strict=True))
        return Explanation(**question, world=world, probability=None)
    if not is_enumerable(kernels, Part(nodes, unknown)):
        raise InputError(
            "A most probable explanation needs the open nodes to be all discrete or all "
            "linear-Gaussian. Give the other nodes' values, query some nodes jointly, or fit "
            'straight lines with kernels="gaussian".'
        )
    enumeration = Enumeration(kernels, Part(nodes, unknown))
    solution = solve(model.kernels)
    found = uncertainty.examine(model, solve, solution)
    question["notes"] = (*found.notes, *question["notes"])
    if found.reason:
        return Undetermined(**question, reason=found.reason)
    *codes, probability = solution.values.tolist()
    world = {n: kernels[n].node.decode(int(k)) for n, k in zip(unknown, codes, strict=True)}
    return Explanation(**question, world=world, probability=probability)
