"""How much each arrow carries, by cutting it (after Janzing and others 2013)."""

from typing import Any

import numpy as np

from latentia.models.attribution.results import ArrowStrengths
from latentia.models.inference.dispatch import SolverOptions
from latentia.models.inference.likelihood_weighting import check_cells, own_stream
from latentia.models.inference.problem import Kernels, Solution, needed
from latentia.models.interventions import variable
from latentia.models.kernels.base import Columns, Kernel, state_logs
from latentia.models.kernels.variable import Values
from latentia.models.network import BayesianNetwork
from latentia.models.queries import query
from latentia.models.queries.result import Undetermined
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError
from latentia.runtime.names import Names, as_names
from latentia.runtime.progress import Task
from latentia.runtime.wording import listed

DRAWS, _DRAWS_FOR_INTERVAL, _POSTERIOR_DRAWS = 50_000, 2000, 100
_GROUPS = 10


def strengths(
    model: BayesianNetwork, targets: Names | None, interval: Any, settings: SolverOptions
) -> ArrowStrengths | Undetermined:
    children = [variable(model.kernels, name).name for name in as_names(targets)] or [*model.order]
    children = list(dict.fromkeys(children))
    order = needed(model.kernels, children)
    if shaped := [node for node in order if model.kernels[node].node.shape]:
        raise InputError(
            f"{shaped[0]!r} holds arrays, which have no one variance. Name the nodes to ask about, "
            "among those that it does not affect."
        )
    arrows = [(parent.name, child) for child in children for parent in model.kernels[child].parents]

    def solve(kernels: Kernels, options: SolverOptions) -> Solution:
        draws = _DRAWS_FOR_INTERVAL if options.paired else options.draws or DRAWS
        draws = _GROUPS * max(draws // _GROUPS, 2)
        check_cells(kernels, order, draws)
        values: dict[str, Values] = {}
        found = {}
        with Task("Cutting arrows, nodes", len(order)) as task:
            for node in order:
                parents = [values[parent.name] for parent in kernels[node].parents]
                values[node] = kernels[node].sample(parents, draws, own_stream(options.seed, node))
                if node in children:
                    found[node] = _carried(kernels[node], parents, values[node], options.seed)
                task.advance()
        groups = np.reshape([row for child in children for row in found[child]], (-1, _GROUPS))
        return Solution(
            "sampling", groups.mean(axis=1), error=groups.std(axis=1, ddof=1) / _GROUPS**0.5
        )

    question = query.describe(model, query.Posed(tuple(children), {}, {}, order, solve))
    guessed = [c for c in children if model.kernels[c].has_unseen and model.kernels[c].parents[1:]]
    note = (
        f"Cutting an arrow into {listed(guessed)} can give parents' states that no row has, so "
        "those strengths are in part a guess."
    )
    question["notes"] = question["notes"].then(lambda notes: (*notes, *[note] * bool(guessed)))
    found = query.work(
        model,
        solve,
        order,
        question,
        interval if arrows else False,
        settings,
        count=_POSTERIOR_DRAWS,
    )
    if found.doubt.reason:
        return Undetermined(**found.fields, reason=found.doubt.reason)
    values, error = found.solution.values, found.solution.error
    assert error is not None
    ranked = np.argsort(-values, kind="stable")
    return ArrowStrengths(
        **found.fields,
        graph=model.graph,
        contributions={arrows[i]: float(values[i]) for i in ranked},
        error={arrows[i]: float(error[i]) for i in ranked},
        interval=found.limits(
            lambda ends: {arrows[i]: tuple(ends[:, i].clip(0).tolist()) for i in ranked}
        ),
    )


def _carried(kernel: Kernel, parents: Columns, values: Values, seed: int) -> list[Floats]:
    """For each parent, the strength in each group of draws."""

    def outcome(columns: Columns) -> Floats:
        """A number with the same noise each time, or the chance of each state."""
        if kernel.node.discrete:
            return np.exp(state_logs(kernel, columns, len(values)))
        return kernel.sample(columns, len(values), own_stream(seed, kernel.node.name))[:, None]

    whole = outcome(parents)
    variance = 1 - (whole.mean(axis=0) ** 2).sum() if kernel.node.discrete else values.var()
    found = []
    for at, column in enumerate(parents):
        cut = outcome([*parents[:at], np.roll(column, 1), *parents[at + 1 :]])
        squares = ((cut - whole) ** 2).sum(axis=1).reshape(_GROUPS, -1).mean(axis=1)
        found.append(squares / 2 / max(variance, 1e-300))
    return found
