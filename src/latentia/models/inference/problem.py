"""Which kernels a question needs, and what every way of solving it returns."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from latentia.models.equations.conditions import COMPARISON
from latentia.models.kernels.base import Kernel
from latentia.models.kernels.variable import Values
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError
from latentia.runtime.names import ByName
from latentia.runtime.wording import listed

# A doubt that can move a probability by less than this goes unmentioned.
NEGLIGIBLE = 0.001

Kernels = Mapping[str, Kernel]
Evidence = ByName[object] | None
# Stored values by node: evidence, and the values that interventions fix.
Known = Mapping[str, Any]


class Part(NamedTuple):
    """Nodes whose kernels are linked by unknown values, parents first, and those unknowns."""

    nodes: tuple[str, ...]
    unknown: tuple[str, ...]
    targets: tuple[str, ...] = ()


class Gap(NamedTuple):
    """How far an answer rests on values of a kernel's parents that the data never showed."""

    kernel: Kernel
    case: str
    leeway: float
    # For probabilities: bounds that hold whatever the unseen rows are.
    bounds: tuple[Floats, Floats] | None = None


class Solution(NamedTuple):
    """Probabilities over the targets' grid, or their means and spread in standard units."""

    method: str
    values: Values
    # A covariance matrix; for an array node, the variance of each element.
    variance: Floats | None = None
    error: Floats | None = None
    effective_draws: float | None = None
    gap: Gap | None = None
    # Of a paired solution: what each batch of draws adds to the error of the values.
    strays: Floats | None = None


def needed(kernels: Kernels, nodes: Iterable[str], fixed: Collection[str] = ()) -> list[str]:
    """`nodes` and their ancestors, parents first, stopping short of `fixed` ones."""
    order: list[str] = []
    visited = set(fixed)
    for start in nodes:
        if start in visited:
            continue
        visited.add(start)
        stack = [(start, iter(kernels[start].parents))]
        while stack:
            for parent in stack[-1][1]:
                if (name := parent.name) not in visited:
                    visited.add(name)
                    stack.append((name, iter(kernels[name].parents)))
                    break
            else:
                order.append(stack.pop()[0])
    return order


def split(
    kernels: Kernels, targets: tuple[str, ...], given: Collection[str], fixed: Collection[str]
) -> tuple[Part, list[Part]]:
    """The part that the answer depends on, and the others, which can only rule evidence out."""
    order = needed(kernels, [*targets, *given], fixed)
    unknown = {node for node in order if node not in given}
    linked: dict[str, list[str]] = {node: [] for node in order}
    for node in order:
        for parent in kernels[node].parents:
            if parent.name in unknown:
                linked[node].append(parent.name)
                linked[parent.name].append(node)
    label: dict[str, int] = {}
    for number, starts in enumerate([targets, *([node] for node in order)]):
        stack = list(starts)
        while stack:
            if (node := stack.pop()) not in label:
                label[node] = number
                stack += linked[node]
    groups: dict[int, list[str]] = {0: []}
    for node in order:
        groups.setdefault(label[node], []).append(node)
    main, *others = (
        Part(tuple(nodes), tuple(filter(unknown.__contains__, nodes))) for nodes in groups.values()
    )
    return main._replace(targets=targets), others


def described(kernels: Kernels, known: Known, nodes: Iterable[str]) -> str:
    """Values as "A = a and B = 1.5"."""
    variables = (kernels[node].node for node in nodes)
    return listed(
        stated(v.name, "the given array" if v.shape else v.decode(known[v.name])) for v in variables
    )


def stated(name: str, value: object) -> str:
    """ "A = a"; or a condition such as "B < 2", which is its own name, if it holds."""
    return name if value is True and COMPARISON.search(name) else f"{name} = {value}"


def impossible(kernels: Kernels, known: Known, part: Part) -> InputError:
    """The error for evidence that the kernels of `part` rule out."""
    members = {v.name for node in part.nodes for v in (kernels[node].node, *kernels[node].parents)}
    counted = any(getattr(kernels[node], "counts", None) is not None for node in part.nodes)
    way_on = ', or fit with prior="bdeu" if it is merely absent from the data' if counted else ""
    return InputError(
        f"The evidence {described(kernels, known, (n for n in known if n in members))} is "
        f"impossible in this model: it has probability 0. Change the evidence{way_on}."
    )


def unseen_case(kernel: Kernel, states: Mapping[str, Any]) -> str:
    """The discrete parents' values, for a message."""
    return ", ".join(f"{p.name} = {p.states[states[p.name]]}" for p in kernel.parents if p.discrete)


def weighted_gap(
    kernels: Kernels, unseen: Mapping[str, Values], weights: Floats, columns: Mapping[str, Values]
) -> Gap | None:
    """The gap of an answer that is a weighted mean of cases, of which `unseen` flags some."""
    reliance = {node: weights * flags for node, flags in unseen.items()}
    total = float(weights[np.any(list(unseen.values()), axis=0)].sum()) if unseen else 0
    if total < NEGLIGIBLE:
        return None
    node = max(reliance, key=lambda node: reliance[node].sum())
    heaviest, kernel = reliance[node].argmax(), kernels[node]
    states = {p.name: columns[p.name][heaviest] for p in kernel.parents if p.discrete}
    return Gap(kernel, unseen_case(kernel, states), total)
