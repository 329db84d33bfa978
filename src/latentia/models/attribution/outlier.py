"""The root causes of one row's value: its gap from the expected, shared among the nodes' noises.

After Budhathoki, Minorics, Bloebaum and Janzing (2022), but in the target's own units.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from latentia.models.attribution import shapley
from latentia.models.attribution.residuals import surprise
from latentia.models.attribution.results import RootCauses, with_causes
from latentia.models.inference.dispatch import SolverOptions
from latentia.models.inference.likelihood_weighting import LEAST_EFFECTIVE_DRAWS, own_stream
from latentia.models.inference.problem import Kernels, Known, Solution, needed
from latentia.models.interventions import variable
from latentia.models.kernels.base import Kernel, Mechanism
from latentia.models.kernels.fixed import Fixed
from latentia.models.kernels.variable import Values
from latentia.models.network import BayesianNetwork
from latentia.models.queries import counterfactuals, query, support
from latentia.models.queries.cases import CaseColumns, completions, read_row
from latentia.models.queries.result import Undetermined
from latentia.runtime.errors import InputError, LimitError, closest_name
from latentia.runtime.names import Name
from latentia.runtime.wording import listed

SAMPLES, _SAMPLES_FOR_INTERVAL, _POSTERIOR_DRAWS = 1600, 160, 100
_COMPLETIONS = 50_000


def explain(
    model: BayesianNetwork,
    row: Any,
    target: Name,
    mechanism: counterfactuals.Choice,
    interval: Any,
    settings: SolverOptions,
) -> RootCauses | Undetermined:
    node = variable(model.kernels, target)
    known, order = model.encode(read_row(model.measured, row)), needed(model.kernels, [node.name])
    _check(model, row, known, order)
    chosen = shapley.couplings(model.variables) | counterfactuals.choices(model.kernels, mechanism)
    state = None if shapley.is_graded(node) else known[node.name]
    measure = shapley.measure(node, state)
    players = [name for name in order if type(model.kernels[name]) is not Fixed] or order
    blank = [name for name in order if name not in known]
    used = needed(model.kernels, [*order, *known]) if blank else order

    def solve(kernels: Kernels, options: SolverOptions) -> Solution:
        count = _SAMPLES_FOR_INTERVAL if options.paired else options.draws or SAMPLES
        orders = shapley.Orders(
            players, shapley.affordable(count, len(players), len(order)), options.seed
        )
        real = _real_world(kernels, used, known, blank, orders.samples, options.seed)
        ends = _runs(kernels, order, chosen, real, orders, options.seed)[node.name]
        return orders.shares(measure(ends))

    question = query.describe(model, query.Posed((node.name,), {}, {}, used, solve))
    question["assumptions"] += _assumptions(model.kernels, players, chosen)
    own = question["notes"]
    question["notes"] = own.then(lambda notes: (*_notes(model, known, order, blank), *notes))
    found = query.work(model, solve, used, question, interval, settings, count=_POSTERIOR_DRAWS)
    if found.doubt.reason:
        return Undetermined(**found.fields, reason=found.doubt.reason)
    solution, value = found.solution, float(measure(np.asarray(known[node.name])))
    assert solution.error is not None and solution.variance is not None
    shares, expected = node.scale * solution.values[:-1], float(solution.values[-1])
    ranked = np.argsort(-shares * (1 if value >= expected else -1), kind="stable")
    return RootCauses(
        **found.fields,
        graph=with_causes(model.graph, node.name),
        contributions={players[i]: float(shares[i]) for i in ranked},
        error={players[i]: float(node.scale * solution.error[i]) for i in ranked},
        interval=found.limits(
            lambda ends: {players[i]: tuple((node.scale * ends[:, i]).tolist()) for i in ranked}
        ),
        value=float(node.natural(value)),
        expected=float(node.natural(expected)),
        sd=float(node.scale * np.sqrt(solution.variance[0])),
        state=None if state is None else node.decode(state),
        noises=_noises(model.kernels, players, known),
    )


def _check(model: BayesianNetwork, row: Any, known: Known, order: Sequence[str]) -> None:
    if shaped := [repr(node) for node in order if model.kernels[node].node.shape]:
        raise InputError(
            f"{listed(shaped)} holds arrays, whose noise has no one share. Explain another node."
        )
    if order[-1] not in known:
        raise InputError(
            f"The row has no value of {order[-1]!r}, so there is nothing to explain. Add it."
        )
    others = [str(name) for name in getattr(row, "keys", tuple)() if str(name) not in model.kernels]
    for node in order:
        if (
            isinstance(row, dict)
            and node not in map(str, row)
            and (slip := closest_name(node, others))
        ):
            raise InputError(
                f"The row has {slip!r} but no {node!r}. Rename it, or set {node!r} to None."
            )
        kernel = model.kernels[node]
        if kernel.node.continuous and not isinstance(kernel, Mechanism | Fixed):
            raise InputError(
                f"The kernel of {node!r} has no noise of its own to blame. Explain the model as it "
                "was fitted, or give that node a Mechanism."
            )


def _real_world(
    kernels: Kernels,
    used: Sequence[str],
    known: Known,
    blank: Sequence[str],
    samples: int,
    seed: int,
) -> dict[str, Values]:
    """The row for each sample, with its blanks drawn given the rest."""
    if not blank:
        return {node: np.full(samples, value) for node, value in known.items() if node in used}
    case = CaseColumns({node: np.array([value]) for node, value in known.items()}, 1)
    values, (weights,) = completions(kernels, used, case, min(_COMPLETIONS, 40 * samples), seed)
    if not weights @ weights < 1 / min(LEAST_EFFECTIVE_DRAWS, samples / 80):
        raise LimitError(
            f"The row is so unusual that its blanks in {listed(blank)} cannot be inferred. Fill "
            "them in, or explain a node that they do not affect."
        )
    spots = (np.random.default_rng(seed).permutation(samples) + 0.5) / samples
    picked = np.searchsorted(weights.cumsum(), spots).clip(max=len(weights) - 1)
    return {node: column[picked] for node, column in values.items()}


def _runs(
    kernels: Kernels,
    order: Sequence[str],
    chosen: Mapping[str, str],
    real: Mapping[str, Values],
    orders: shapley.Orders,
    seed: int,
) -> dict[str, Values]:
    """The nodes in each run, in which the switched ones have the row's own noise."""
    values: dict[str, Values] = {}
    for node in order:
        if type(kernel := kernels[node]) is Fixed:
            values[node] = orders.for_runs(real[node])
            continue
        mechanism, switched = counterfactuals.as_mechanism(kernel, chosen), orders.switched(node)
        actual = [real[parent.name] for parent in kernel.parents]
        parents = [values[parent.name] for parent in kernel.parents]
        noise = orders.noise(mechanism)
        noise[switched] = orders.for_runs(
            mechanism.abduct(real[node], actual, own_stream(seed + 3, node))
        )[switched]
        # With its own noise and parents a node has its own value, even one that the kernel denies.
        for column, own in zip(parents, actual, strict=True):
            switched = switched & (column == orders.for_runs(own))
        values[node] = np.where(
            switched, orders.for_runs(real[node]), mechanism.apply(noise, parents)
        )
    return values


def _noises(kernels: Kernels, players: Sequence[str], known: Known) -> dict[str, float]:
    def is_recorded(kernel: Kernel) -> bool:
        return all(member.name in known for member in (kernel.node, *kernel.parents))

    return {
        node: surprise(kernel, known[node], [known[parent.name] for parent in kernel.parents])
        for node in players
        if is_recorded(kernel := kernels[node])
    }


def _assumptions(
    kernels: Kernels, players: Sequence[str], chosen: Mapping[str, str]
) -> tuple[str, ...]:
    coupled = [n for n in players if kernels[n].parents and not isinstance(kernels[n], Mechanism)]
    sentences = (counterfactuals.as_mechanism(kernels[node], chosen).assumption for node in coupled)
    return (
        "The graph is right, and the mechanisms in this row are the model's, whatever their noise.",
        *filter(None, sentences),
    )


def _notes(
    model: BayesianNetwork, known: Known, order: Sequence[str], blank: Sequence[str]
) -> Iterator[str]:
    if blank:
        yield f"The row has no value of {listed(blank)}, so that is inferred from its other cells."
    for node in order:
        kernel = model.kernels[node]
        parents = [np.array([known.get(parent.name, 0)]) for parent in kernel.parents]
        if (
            kernel.has_unseen
            and all(p.name in known for p in kernel.parents)
            and kernel.unseen(parents, 1)[0]
        ):
            yield f"No fitted row has these states of {node}'s parents, so its part is a guess."
    if outside := support.outside(
        model, {node: known[node] for node in order[:-1] if node in known}
    ):
        yield (
            f"The row has {listed(outside)} outside the range of the data, so what that does to "
            "later nodes rests on the form of the kernels, and they may be blamed for its error."
        )
