"""Counterfactuals by abduction, action and prediction, as one query on a twin network."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from latentia.models.equations.shift import Shift
from latentia.models.inference.dispatch import Solver, SolverOptions
from latentia.models.inference.problem import Evidence, Kernels, Known, Solution, needed
from latentia.models.interventions import Actions, variable
from latentia.models.kernels.base import Kernel, Mechanism
from latentia.models.kernels.cpt import TableKernel
from latentia.models.kernels.fixed import Fixed
from latentia.models.kernels.variable import Variable
from latentia.models.network import BayesianNetwork
from latentia.models.queries import query
from latentia.models.queries.couplings import COUPLINGS
from latentia.models.queries.result import Distribution, Estimate, Undetermined
from latentia.models.queries.twin_network import twin, with_shared_noise
from latentia.runtime.errors import InputError, check_choice
from latentia.runtime.names import Names, as_names
from latentia.runtime.wording import listed

Choice = str | Mapping[Any, str] | None


def counterfactual(
    model: BayesianNetwork,
    targets: Names,
    given: Evidence | str,
    do: Actions,
    mechanism: Choice,
    interval: Any,
    settings: SolverOptions,
) -> Distribution | Estimate | Undetermined:
    targets = as_names(targets)
    model, given = model.with_conditions(targets, given)
    asked, evidence = query.read_targets(model, targets), model.encode(given)
    changes = model.changes(do)
    worlds = _Worlds(model.kernels, asked, evidence, changes, choices(model.kernels, mechanism))

    def solve(kernels: Kernels, settings: SolverOptions) -> Solution:
        joined, wanted = worlds.joined(kernels), worlds.targets
        fixed = query.fixed_values(joined, [*wanted, *evidence])
        solver = Solver(joined, wanted, tuple(evidence), tuple(fixed), settings.method)
        return solver.solve(joined, {**evidence, **fixed}, settings)

    used = needed(model.kernels, [*needed({**model.kernels, **changes}, asked), *evidence])
    posed = query.Posed(asked, evidence, changes, used, solve)
    question = query.describe(model, posed)
    question["assumptions"] += worlds.assumptions()
    question["counterfactual"] = True
    return query.answer(model, posed, question, interval, settings)


def choices(kernels: Kernels, mechanism: Choice) -> dict[str, str]:
    by_node = mechanism if isinstance(mechanism, Mapping) else dict.fromkeys(kernels, mechanism)
    chosen = {variable(kernels, node).name: name for node, name in by_node.items() if name}
    for name in chosen.values():
        check_choice("mechanism", name, COUPLINGS)
    return chosen


class _Worlds:
    """The real world, and copies of the nodes that the action can change on the way to a target."""

    def __init__(
        self,
        kernels: Kernels,
        asked: tuple[str, ...],
        evidence: Known,
        changes: Kernels,
        choices: Mapping[str, str],
    ) -> None:
        self._kernels, self._changes, self._choices = kernels, changes, choices
        self._mark = "'"
        while any(name.endswith(self._mark) for name in kernels):
            self._mark += "'"
        after = {**kernels, **changes}
        self._copies: dict[str, Variable] = {}
        for node in needed(after, asked):
            if node in changes or any(p.name in self._copies for p in after[node].parents):
                self._copies[node] = self._copy(after[node].node)
        # A target that was seen and is out of the action's reach stays as it was.
        self._kept = [
            Fixed(self._copy(kernels[node].node), (), evidence[node])
            for node in asked
            if node in evidence and node not in self._copies
        ]
        self.targets = tuple(n + self._mark * (n in self._copies or n in evidence) for n in asked)
        # Noise matters only where the real node bears on the question as well as its copy.
        unchanged = [
            p.name for n in self._copies for p in after[n].parents if p.name not in self._copies
        ]
        unchanged += [
            n
            for n in self._copies
            if n in changes and isinstance(changes[n], Shift) and not self._keeps_kernel(n)
        ]
        real = set(
            needed(kernels, [*evidence, *unchanged, *(n for n in asked if n not in self._copies)])
        )
        self._shared = [
            node
            for node in self._copies
            if node in real and self._keeps_kernel(node) and not is_noiseless(kernels[node])
        ]
        require_mechanisms(kernels, self._shared, choices)

    def _copy(self, original: Variable) -> Variable:
        return replace(original, name=original.name + self._mark)

    def _keeps_kernel(self, node: str) -> bool:
        """Whether the node's own kernel acts anew in the other world."""
        change = self._changes.get(node)
        moved = any(parent.name in self._copies for parent in self._kernels[node].parents)
        return change is None or (isinstance(change, Shift) and moved)

    def _mechanism(self, kernel: Kernel) -> Mechanism:
        return as_mechanism(kernel, self._choices)

    def assumptions(self) -> tuple[str, ...]:
        sentences = (self._mechanism(self._kernels[node]).assumption for node in self._shared)
        return tuple(filter(None, sentences))

    def joined(self, kernels: Kernels) -> Kernels:
        """The twin network for these kernels of the real world."""
        added: list[Kernel] = list(self._kept)
        for node, copy in self._copies.items():
            change = self._changes.get(node)
            if not isinstance(change, Shift):
                added += self._again(change or kernels[node], copy)
                continue
            natural = kernels[node].node
            if self._keeps_kernel(node):
                natural = replace(copy, name=f"{copy.name} unshifted{self._mark * 2}")
                added += self._again(kernels[node], natural)
            read = (
                natural if p.name == node else self._copies.get(p.name, p)
                for p in change.rule.parents
            )
            added.append(replace(change.rule, node=copy, parents=tuple(read)))
        return {**kernels, **{kernel.node.name: kernel for kernel in added}}

    def _again(self, kernel: Kernel, copy: Variable) -> list[Kernel]:
        """The kernels by which `copy` follows this kernel in the other world."""
        parents = tuple(self._copies.get(parent.name, parent) for parent in kernel.parents)
        if kernel.node.name not in self._shared:
            return [replace(kernel, node=copy, parents=parents)]
        if (mechanism := self._mechanism(kernel)).has_density:
            return [twin(kernel, mechanism, copy, parents)]
        noise = Variable(f"{copy.name} noise{self._mark * 2}")
        return with_shared_noise(mechanism, noise, copy, parents)


def require_mechanisms(kernels: Kernels, nodes: Iterable[str], chosen: Mapping[str, str]) -> None:
    lacking = [
        repr(node)
        for node in nodes
        if not isinstance(kernels[node], Mechanism)
        and not (node in chosen and kernels[node].node.discrete)
    ]
    if lacking:
        raise InputError(
            f"The probabilities of {listed(lacking)} do not fix a counterfactual: mechanisms "
            'with the same table give different answers. State one, with mechanism="monotone" '
            'or "gumbel" or as equations in Model.parse; or get bounds over all mechanisms '
            "from latentia.credal.counterfactual_bounds."
        )


def as_mechanism(kernel: Kernel, chosen: Mapping[str, str]) -> Mechanism:
    if isinstance(kernel, Mechanism):
        return kernel
    coupling = COUPLINGS[chosen.get(kernel.node.name, "monotone")]
    return coupling(kernel.node, kernel.parents, kernel)


def is_noiseless(kernel: Kernel) -> bool:
    if isinstance(kernel, TableKernel):
        return bool(np.isin(kernel.probabilities, (0, 1)).all())
    return isinstance(kernel, Mechanism) and kernel.noise_size == 0
