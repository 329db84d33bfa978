"""Rows in which some nodes were set, or pushed."""

from collections.abc import Mapping

import numpy as np
from numpy.random import Generator

from latentia.data.rows.set_nodes import nodes_set
from latentia.graph.graph import Graph
from latentia.models.inference import likelihood_weighting
from latentia.models.kernels.variable import Values
from latentia.models.model import Model
from latentia.runtime.errors import InputError, unknown_name
from latentia.runtime.names import Name, Names, as_names

COLUMN = "experiment"
NO_EXPERIMENT = "none"
_PILOT_ROWS = 2000

# For each condition's label, its targets.
Targets = Mapping[str, tuple[str, ...]]


def planned(
    graph: Graph, experiments: Names | None, soft: Mapping[Name, Names] | None
) -> tuple[Targets, Targets]:
    """The conditions that set their targets, and those that only push them."""
    if not (soft is None or isinstance(soft, Mapping)):
        raise InputError('soft gives each condition its targets, as in {"drug": "b"}.')
    hard = {label: tuple(nodes_set(label, graph.nodes)) for label in as_names(experiments)}
    pushed = {str(label): as_names(targets) for label, targets in (soft or {}).items()}
    for label, targets in (*hard.items(), *pushed.items()):
        if not targets or label == NO_EXPERIMENT or (label in hard and label in pushed):
            raise InputError(f"The condition {label!r} needs a target, and a label of its own.")
        for name in set(targets) - set(graph.measured):
            raise unknown_name("measured node", name, graph.measured)
    if (hard or pushed) and (graph.selected or COLUMN in graph.nodes):
        raise InputError(
            f"Experiments need a graph without selection, or a node called {COLUMN!r}."
        )
    return hard, pushed


def labels(rows: int, hard: Targets, soft: Targets) -> np.ndarray:
    """Equal runs of rows, the undisturbed ones first."""
    names = np.array([NO_EXPERIMENT, *hard, *soft])
    return names[np.arange(rows) * len(names) // max(rows, 1)]


def draw(
    model: Model, rows: int, hard: Targets, soft: Targets, rng: Generator
) -> dict[str, Values]:
    """A number that is set gets its usual spread, around a mean that is higher by as much; one that
    is pushed rises by that spread. A category is set at random, or pushed to its last state in half
    of the rows."""
    likelihood_weighting.check_cells(model.kernels, model.order, rows)
    pilot = likelihood_weighting.draw(model.kernels, model.order, _PILOT_ROWS, rng)
    label, values = labels(rows, hard, soft), dict[str, Values]()
    for node in model.order:
        kernel, usual = model.kernels[node], pilot[node]
        value = kernel.sample([values[parent.name] for parent in kernel.parents], rows, rng).copy()
        is_set, is_pushed = (
            np.isin(label, [name for name, targets in plan.items() if node in targets])
            for plan in (hard, soft)
        )
        if count := len(kernel.node.states):
            value[is_set] = rng.integers(count, size=is_set.sum())
            value[is_pushed & (rng.random(rows) < 0.5)] = count - 1
        else:
            value[is_set] = rng.normal(usual.mean() + usual.std(), usual.std(), is_set.sum())
            value[is_pushed] += usual.std()
        values[node] = value
    return values
