"""Interventions: each replaces the kernel of one node and leaves the others alone."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from latentia.models.equations.shift import Shift
from latentia.models.equations.system import policies
from latentia.models.inference.problem import Kernels
from latentia.models.kernels.base import Kernel
from latentia.models.kernels.cpt import TableKernel
from latentia.models.kernels.fixed import Fixed
from latentia.models.kernels.variable import Variable, check_table_size, grid, sizes
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError, unknown_name
from latentia.runtime.names import ByName

# Equations as text, or for each node a value, {state: probability}, a function or a kernel.
Actions = str | ByName[object] | None


def variable(kernels: Kernels, name: Any) -> Variable:
    if str(name) not in kernels:
        raise unknown_name("node", name, kernels)
    return kernels[str(name)].node


def replacements(kernels: Kernels, do: Actions) -> dict[str, Kernel]:
    """The kernel of each node that `do` names."""
    if do is None:
        return {}
    if isinstance(do, str):
        rules = policies(do, {name: kernel.node for name, kernel in kernels.items()})
        return {node: _shifted(kernels[node], rule) for node, rule in rules.items()}
    if not isinstance(do, Mapping):
        raise InputError('`do` maps nodes to their new values, as in do={"X": 1}.')
    return {str(n): _kernel(kernels, variable(kernels, n), action) for n, action in do.items()}


def _shifted(own: Kernel, rule: Kernel) -> Kernel:
    """A rule that names its own node reads the value that the node would otherwise have had."""
    return Shift.of(own, rule) if rule.node in rule.parents else rule


def applied(kernels: Kernels, changes: Kernels) -> Kernels:
    """The kernels after the changes, each shift moving the node's kernel among these."""
    if not changes:
        return kernels
    shifts = {
        node: replace(change, own=kernels[node])
        for node, change in changes.items()
        if isinstance(change, Shift)
        and change.own is not kernels[node]
        and change.moves(kernels[node])
    }
    return {**kernels, **changes, **shifts}


def summary(kernel: Kernel) -> Any:
    """An intervention as an answer shows it."""
    if isinstance(kernel, Fixed):
        return kernel.node.decode(kernel.value)
    if isinstance(kernel, TableKernel) and not kernel.parents:
        return dict(zip(kernel.node.states, kernel.probabilities.tolist(), strict=True))
    return getattr(kernel, "formula", f"a new {kernel.heading()}")


def _kernel(kernels: Kernels, node: Variable, action: Any) -> Kernel:
    if isinstance(action, Kernel):
        check_fits(kernels, node, action)
        return action
    if callable(action):
        return _tabulated(kernels, node, action)
    if isinstance(action, Mapping):
        return TableKernel(node, (), _distribution(node, action))
    return Fixed(node, (), node.encode(action))


def check_fits(kernels: Kernels, node: Variable, kernel: Kernel) -> None:
    """A kernel from elsewhere, such as another model, must mean the same by each node."""
    pairs = [(node, kernel.node), *((variable(kernels, p.name), p) for p in kernel.parents)]
    for ours, theirs in pairs:
        if (ours.name, ours.states, ours.shape) != (theirs.name, theirs.states, theirs.shape):
            raise InputError(
                f"The kernel of {node.name!r} has another name, type or states for "
                f"{ours.name!r} than the model has. Fit it with the same `states`."
            )
    if len({parent.name for parent in kernel.parents}) < len(kernel.parents):
        raise InputError(f"{kernel.heading()} names a parent twice. Name each once.")


def _distribution(node: Variable, action: Any) -> Floats:
    if not node.discrete:
        raise InputError(
            f"{node.name!r} has no states. Give a number its distribution or policy as an "
            f'equation, as in do="{node.name} = normal(0, 1)".'
        )
    probabilities = np.zeros(len(node.states))
    for state, p in action.items() if isinstance(action, Mapping) else [(action, 1.0)]:
        probabilities[node.encode(state)] += p if isinstance(p, int | float | np.number) else np.nan
    if not (probabilities.min() >= 0 and abs(probabilities.sum() - 1) < 1e-6):
        raise InputError(
            f"The probabilities {action} of {node.name!r} must be numbers that sum to 1."
        )
    return probabilities / probabilities.sum()


def _tabulated(kernels: Kernels, node: Variable, policy: Callable[..., Any]) -> Kernel:
    """A function's parameters name its parents. It returns a state or {state: probability}."""
    parents = tuple(variable(kernels, name) for name in inspect.signature(policy).parameters)
    if not all(member.discrete for member in (*parents, node)):
        raise InputError(
            f"A function can set {node.name!r} only from and to states. With numbers, write the "
            f'policy as an equation, as in do="{node.name} = 1 if age > 60 else 0".'
        )
    shape = sizes([*parents, node])
    check_table_size(node.name, prod(shape), "Let the policy read fewer nodes.")
    cases = zip(*grid(parents), strict=True) if parents else [()]
    rows = [_distribution(node, policy(*map(Variable.decode, parents, case))) for case in cases]
    return TableKernel(node, parents, np.reshape(rows, shape))
