"""From a user's question to its answer."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from typing import Any

import numpy as np

from latentia.models import interventions
from latentia.models.inference.discrete import Enumeration, is_enumerable
from latentia.models.inference.dispatch import Solver, SolverOptions
from latentia.models.inference.problem import Evidence, Kernels, Known, Part, Solution, needed
from latentia.models.interventions import Actions
from latentia.models.kernels.fixed import Fixed
from latentia.models.kernels.variable import Variable, sizes
from latentia.models.network import BayesianNetwork
from latentia.models.queries import uncertainty
from latentia.models.queries.result import Distribution, Estimate, Explanation, Undetermined
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError, LimitError
from latentia.runtime.names import Names, as_names
from latentia.runtime.wording import figure, listed

MAX_JOINT_STATES = 1_000_000


def query(
    model: BayesianNetwork,
    targets: Names,
    given: Evidence,
    do: Actions,
    level: Any,
    settings: SolverOptions,
) -> Any:
    asked, evidence = read_targets(model, targets), model.encode(given)
    for node in asked:
        if node in evidence:
            raise InputError(f"{node!r} is both asked about and given. Name it only once.")
    changes = model.changes(do)
    kernels = {**model.kernels, **changes}
    fixed = fixed_values({**model.held, **changes}, [*asked, *evidence])
    form = asked, tuple(evidence), tuple(fixed), settings.method
    # Fixing values changes no plan, unless the plan reads the fixed node's own kernel.
    if changes.keys() <= fixed.keys():
        solver = model.remembered(form, lambda: Solver(kernels, *form))
    else:
        solver = Solver(kernels, *form)
    known = {**evidence, **fixed}

    def solve(others: Kernels) -> Solution:
        return solver.solve({**others, **changes} if changes else others, known, settings)

    question = describe(model, asked, evidence, changes, solver.part.nodes)
    return answer(model, changes, solve, question, solver.part.nodes, level, settings.seed)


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


def describe(
    model: BayesianNetwork,
    asked: tuple[str, ...],
    evidence: Known,
    changes: Kernels,
    used: Sequence[str],
) -> dict[str, Any]:
    """The fields that every answer has. `used` are the nodes whose kernels it rests on."""
    kernels = model.kernels
    notes = [caveat for node in used if (caveat := model.caveats.get(node))]
    if model.record:
        held = fixed_values({**model.held, **changes}, ())
        for node, value in (*evidence.items(), *held.items()):
            seen = kernels[node].node.seen
            if seen and not seen[0] <= value <= seen[1]:
                notes.append(
                    f"The data have {node} only from about {figure(seen[0])} to {figure(seen[1])}, "
                    f"so at {figure(value)} this answer rests on the form of the kernels alone."
                )
        notes += _notes_on_em(model, asked, evidence, changes)
    return {
        "targets": asked,
        "given": {node: kernels[node].node.decode(value) for node, value in evidence.items()},
        "do": {node: interventions.summary(kernel) for node, kernel in changes.items()},
        "notes": tuple(dict.fromkeys(notes)),
        "assumptions": model.record.assumptions if model.record and model.record.em else (),
    }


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


def answer(
    model: BayesianNetwork,
    changes: Kernels,
    solve: uncertainty.Solve,
    question: dict[str, Any],
    used: Sequence[str],
    level: Any,
    seed: int,
) -> Distribution | Estimate | Undetermined:
    """Solve, test whether the data determine the solution, and put it in the user's terms."""
    solution = solve(model.kernels)
    found = uncertainty.examine(model, solve, solution)
    targets = [changes.get(node, model.kernels[node]).node for node in question["targets"]]
    fields = {**question, "method": solution.method, "notes": (*found.notes, *question["notes"])}
    if found.reason:
        possible = None if found.bounds is None else _ranges(targets, *found.bounds)
        return Undetermined(**fields, reason=found.reason, possible=possible)
    ends = None
    if level:
        fields["level"] = level = 0.95 if level is True else level
        ends = uncertainty.interval(model, solve, used, solution, level, seed)
    fields["effective_draws"] = solution.effective_draws
    if not targets[0].discrete:
        return _estimate(targets, solution, ends, fields)
    return Distribution(
        **fields,
        probabilities=_by_state(targets, solution.values.tolist()),
        error=None if solution.error is None else _by_state(targets, solution.error.tolist()),
        interval=None if ends is None else _ranges(targets, *ends),
        rests_on_prior=found.rests_on_prior,
    )


def _by_state(targets: Sequence[Variable], values: Any) -> dict[Any, Any]:
    keys = targets[0].states if len(targets) == 1 else product(*(v.states for v in targets))
    return dict(zip(keys, values, strict=True))


def _ranges(targets: Sequence[Variable], low: Floats, high: Floats) -> dict[Any, Any]:
    return _by_state(targets, zip(low.tolist(), high.tolist(), strict=True))


def _estimate(
    targets: Sequence[Variable], solution: Solution, ends: Floats | None, fields: dict[str, Any]
) -> Estimate:
    centre, scale = np.array([[v.centre, v.scale] for v in targets]).T
    variance, shape = np.asarray(solution.variance), targets[0].shape

    def shaped(values: Floats) -> Any:
        if shape:
            return values.reshape(shape)
        return values if len(targets) > 1 else float(values[0])

    return Estimate(
        **fields,
        mean=shaped(centre + scale * solution.values),
        sd=shaped(scale * np.sqrt(variance if shape else variance.diagonal())),
        covariance=variance * np.outer(scale, scale) if len(targets) > 1 else None,
        error=None if solution.error is None else shaped(scale * solution.error),
        interval=None
        if ends is None
        else (shaped(centre + scale * ends[0]), shaped(centre + scale * ends[1])),
    )


def most_probable(model: BayesianNetwork, given: Evidence, do: Actions) -> Any:
    evidence, changes = model.encode(given), model.changes(do)
    kernels = {**model.kernels, **changes}
    fixed = fixed_values({**model.held, **changes}, list(evidence))
    nodes = tuple(needed(kernels, kernels, fixed))
    unknown = tuple(node for node in kernels if node not in evidence and node not in fixed)
    if not unknown:
        raise InputError("Every node is given or fixed, so nothing is left to explain.")
    question = describe(model, unknown, evidence, changes, nodes)
    question["targets"] = ()
    if all(kernels[node].node.continuous for node in unknown):
        means = query(model, unknown, given, do, None, SolverOptions("exact"))
        if not means.determined:
            return means
        world = dict(zip(unknown, np.ravel(means.mean).tolist(), strict=True))
        return Explanation(**question, world=world, probability=None)
    if not is_enumerable(kernels, Part(nodes, unknown)):
        raise InputError(
            "A most probable explanation needs the open nodes to be all discrete or all "
            "linear-Gaussian. Give the other nodes' values, or query some nodes jointly."
        )
    enumeration = Enumeration(kernels, Part(nodes, unknown))

    def solve(others: Kernels) -> Solution:
        return enumeration.best({**others, **changes}, {**evidence, **fixed})

    solution = solve(model.kernels)
    found = uncertainty.examine(model, solve, solution)
    question["notes"] = (*found.notes, *question["notes"])
    if found.reason:
        return Undetermined(**question, reason=found.reason)
    *codes, probability = solution.values.tolist()
    world = {n: kernels[n].node.decode(int(k)) for n, k in zip(unknown, codes, strict=True)}
    return Explanation(**question, world=world, probability=probability)
