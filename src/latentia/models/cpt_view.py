"""A causal model's probability tables, as far as bounds can rely on them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from latentia.models.kernels.cpt import NO_COUNT, TableKernel
from latentia.models.kernels.fixed import Fixed
from latentia.models.model import Model
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError


class NodeTable(NamedTuple):
    """Arrays with an axis for each parent, then one for the node. A stated table has no counts."""

    parents: tuple[str, ...]
    probabilities: Floats
    counts: Floats | None

    @property
    def unseen(self) -> np.ndarray:
        """For each row, whether no case in the data had these states of the parents."""
        if self.counts is None:
            return np.zeros((*self.probabilities.shape[:-1], 1), bool)
        return self.counts.sum(axis=-1, keepdims=True) < NO_COUNT


def require_model(model: object) -> None:
    if not isinstance(model, Model):
        raise InputError(
            f"Expected a model from lt.fit or lt.read_model, but got {type(model).__name__}."
        )


def node_tables(model: Model, nodes: Iterable[str]) -> dict[str, NodeTable]:
    tables = {}
    for node in nodes:
        kernel = model.kernels[node]
        if model.record and node in model.hidden:
            raise InputError(
                f"{node!r} was never measured, so the fitted tables are one of many that fit, and "
                "bounds from them would be too narrow. Use lt.causal_bounds with the table and "
                "the graph."
            )
        if isinstance(kernel, TableKernel):
            parents = tuple(parent.name for parent in kernel.parents)
            tables[node] = NodeTable(parents, kernel.probabilities, kernel.counts)
        elif isinstance(kernel, Fixed) and kernel.node.discrete:
            tables[node] = NodeTable((), np.eye(len(kernel.node.states))[kernel.value], None)
        else:
            raise InputError(
                f"Bounds need a probability table for {node!r}, whose kernel is {kernel.kind!r}. "
                "Fit the model with categorical columns and table kernels."
            )
    return tables


def has_filled_gaps(model: Model) -> bool:
    """Whether the counts hold cases that EM filled in, and so overstate what was seen."""
    return bool(model.record and model.record.em)
