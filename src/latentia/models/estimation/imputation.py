"""Multiple imputation, for gaps that columns outside the graph help to explain.

A wider model, in which those columns are parents, fills the gaps. The graph's own kernels are then
fitted to the filled rows, so they keep their meaning.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from latentia.models.additive.selection import Additive
from latentia.models.estimation.fitters import BUILT_IN
from latentia.models.estimation.incomplete import complete, completed_again
from latentia.models.estimation.mcem import FINE_ROWS, Completions
from latentia.models.estimation.resampling import AFTER_EM, fitted_to_half
from latentia.models.estimation.training_data import TrainingData
from latentia.models.inference.problem import Kernels
from latentia.models.kernels.base import Fitter, Kernel, Refittable
from latentia.models.kernels.cpt import Tables
from latentia.models.kernels.variable import sizes
from latentia.runtime.progress import Task

# A table in the wider model needs this many rows for each of its cells.
_ROWS_PER_CELL = 10


class Imputed(NamedTuple):
    """The kernels whose families have filled gaps, and their fits to other fillings."""

    kernels: dict[str, Kernel]
    resamples: tuple[Kernels, ...]


def impute(
    own: TrainingData,
    wide: TrainingData,
    fitters: Mapping[str, Fitter],
    count: int | None,
    limit: int,
    seed: int,
) -> Imputed:
    """`wide` has the other columns too, and its `wanted` nodes are those that they help."""
    rng, wide = np.random.default_rng([seed, 2]), wide.grouped()
    plain = replace(wide, wanted=frozenset())
    choices = {node: _filler(wide, node) for node in wide.variables}
    model: dict[str, Kernel] = {
        node: choices[node].fit(plain.family(node), seed)
        for node in wide.incomplete
        if node not in plain.incomplete
    }
    others: Iterator[tuple[object, Kernels]] | None = None
    if plain.incomplete:
        found = complete(choices, plain, frozenset(), 1, limit, seed).kernels
        model, others = {**model, **found}, completed_again(found, plain, frozenset(), limit, rng)
    chain, sweeps = Completions.drawn(model, wide, rng), 8 if plain.incomplete else 1
    nodes = [node for node in wide.incomplete if node in own.variables]
    nodes = [node for node in nodes if not set(own.members(node)).isdisjoint(wide.open_nodes)]

    def filled(chain: Completions) -> TrainingData:
        """The graph's own nodes, with the gaps filled."""
        columns = {node: chain.columns[node] for node in own.variables}
        return replace(
            chain.rows,
            variables=own.variables,
            parents=own.parents,
            columns=columns,
            wanted=frozenset(),
        )

    many = chain.copy()
    many.multiply(FINE_ROWS // 4)
    many.move(model, sweeps)
    kernels = {}
    for node in nodes:
        # A learner would take the copies of a row for a pattern.
        built_in = isinstance(fitters[node], BUILT_IN)
        kernels[node] = fitters[node].fit(filled(many if built_in else chain).family(node), seed)
    resamples = []
    with Task("Imputing", count := AFTER_EM if count is None else count) as task:
        for _ in range(count):
            drawn = {node: kernel.redrawn(rng) for node, kernel in model.items()}
            chain.move({**drawn, **(next(others)[1] if others else {})}, sweeps)
            rows = filled(chain)
            sample = rows if rows.groups is None else rows.reweighted(rng)
            again: dict[str, Kernel] = {}
            for node, kernel in kernels.items():
                if isinstance(kernel, Refittable):
                    kernel = kernel.refitted(sample.family(node))
                elif not kernel.has_posterior or rows.groups is not None:
                    kernel = fitted_to_half(kernel, fitters[node], rows, rng, seed)
                kernel = kernel.redrawn(rng) if rows.groups is None else kernel
                again[node] = kernel.without_posterior()
            resamples.append(again)
            task.advance()
    return Imputed(kernels, tuple(resamples))


def _filler(rows: TrainingData, node: str) -> Fitter:
    cells = np.prod(sizes([rows.variables[member] for member in rows.members(node)]), dtype=float)
    roomy = 0 < cells <= rows.row_weights().sum() / _ROWS_PER_CELL
    return Tables("jeffreys") if roomy else Additive()
