"""Which parameters data of this kind could determine, however many rows there were.

The rank of the Jacobian of the observed distribution, at an arbitrary point, counts the
directions in which the data feel the parameters (Goodman 1974). The other directions are flat.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from latentia.models.estimation.e_step import Expectation, exact_expectation
from latentia.models.estimation.em import Fit, flattened, unflattened
from latentia.models.estimation.training_data import MISSING_STATE, TrainingData, distinct
from latentia.runtime.arrays import Floats
from latentia.runtime.progress import Task

MAX_PARAMETERS = 1000
PROBE_DISTANCE = 1e-4

_STEP = 1e-4
# Differences are good to about 1e-10, and directions that are not flat score above 1e-5.
_FLAT = 1e-8


class Rank(NamedTuple):
    """The number of flat directions, and two sets of kernels a small step apart along them."""

    flat: int
    probes: tuple[Fit, ...] = ()


def rank_test(forms: Fit, rows: TrainingData, rng: Generator) -> Rank | None:
    """None if there are too many parameters to test."""
    if all(rows.complete(node).any() for node in forms):
        return Rank(0)
    free = sum(kernel.free_parameters for kernel in forms.values())
    if free > MAX_PARAMETERS:
        return None
    generic = {node: kernel.randomised(rng) for node, kernel in forms.items()}
    step = exact_expectation(generic, _arbitrary_rows(generic, rows, rng))
    assert step
    _, sizes, directions = np.linalg.svd(_jacobian(step, generic), full_matrices=False)
    felt = directions[sizes > _FLAT * sizes[0]]
    if len(felt) >= free:
        return Rank(0)
    # A quantity that changes along any flat direction changes along a random one.
    way = rng.standard_normal(felt.shape[1])
    way -= felt.T @ (felt @ way)
    way *= PROBE_DISTANCE / 2 / abs(way).max()
    centre = flattened(generic)
    return Rank(
        free - len(felt), (unflattened(generic, centre - way), unflattened(generic, centre + way))
    )


def _arbitrary_rows(kernels: Fit, rows: TrainingData, rng: Generator) -> TrainingData:
    """Random values in the patterns of gaps and experiments that the data have."""
    lengths = [len(kernel.parameters()) for kernel in kernels.values()]
    count = max(300, 4 * sum(lengths), 20 * max(lengths))
    patterns, _ = distinct([*rows.gaps.values(), *rows.set_in.values()])
    gaps = np.sum([flags[patterns] for flags in rows.gaps.values()], axis=0)
    # Every pattern appears, and the fullest ones, which tell the most, appear most often.
    at = [patterns, rng.choice(patterns, count), rng.choice(patterns[gaps == gaps.min()], count)]
    taken = rows.take(np.concatenate(at), None)
    columns = dict(taken.columns)
    for node, variable in rows.variables.items():
        if variable.discrete:
            states = rng.integers(len(variable.states), size=len(taken))
            columns[node] = np.where(taken.gaps[node], MISSING_STATE, states)
        elif variable.continuous:
            numbers = variable.natural(rng.standard_normal(len(taken)))
            columns[node] = np.where(taken.gaps[node], np.nan, numbers)
    return replace(taken, columns=columns)


def _jacobian(step: Expectation, kernels: Fit) -> Floats:
    """The slope of each row's log-likelihood in each parameter, by a five-point stencil."""
    slopes = []
    with Task("Testing identification", len(flattened(kernels))) as task:
        for node, kernel in kernels.items():
            vector = kernel.parameters()
            for unit in np.eye(len(vector)):
                a, b, c, d = (
                    step.row_logs(
                        {**kernels, node: kernel.with_parameters(vector + k * _STEP * unit)}
                    )
                    for k in (-2, -1, 1, 2)
                )
                slopes.append((a - d + 8 * (c - b)) / (12 * _STEP))
                task.advance()
    return np.array(slopes).T
