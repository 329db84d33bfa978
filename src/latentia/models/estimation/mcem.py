"""Monte Carlo EM, for gaps that are neither all discrete nor all linear-Gaussian.

Each incomplete row carries a few completions. Metropolis steps keep them at their posterior
while the kernels are refitted to them (Wei and Tanner 1990).
"""

import numpy as np
from numpy.random import Generator

from latentia.models.estimation.em import Fit
from latentia.models.estimation.training_data import TrainingData
from latentia.models.kernels.variable import Values
from latentia.runtime.arrays import Floats
from latentia.runtime.progress import Task

# One completion a row gets close cheaply; many then shrink the noise of the last steps.
ROUGH_STEPS, FINE_STEPS = 100, 15
_FINE_ROWS = 50_000
_MOST_COMPLETIONS = 100


def monte_carlo_em(start: Fit, rows: TrainingData, rng: Generator) -> Fit:
    """`start` is fitted to the complete rows of each family; what it never saw stays unseen."""
    weights, gapped = rows.row_weights(), np.any(list(rows.unknown.values()), axis=0)
    # Rows that were merged part again, since each needs its own completions.
    cases = np.ceil(weights * min(1, _FINE_ROWS / weights[gapped].sum()))
    copies = np.where(gapped, cases, 1).astype(int)
    more = int(np.clip(_FINE_ROWS // copies[gapped].sum(), 2, _MOST_COMPLETIONS))
    kernels, columns = start, rows.filled(rng)
    with Task("Monte Carlo EM, iterations", ROUGH_STEPS + FINE_STEPS) as task:
        for steps in (ROUGH_STEPS, FINE_STEPS):
            at = np.repeat(np.arange(len(rows)), copies)
            rows = rows.take(at, (rows.row_weights() / copies)[at])
            columns = {**rows.columns, **{node: columns[node][at] for node in rows.open_nodes}}
            for _ in range(steps):
                for node in rows.open_nodes:
                    _move(kernels, rows, columns, node, rng)
                kernels = _refitted(start, kernels, rows, columns)
                task.advance()
            copies = np.where(np.any(list(rows.unknown.values()), axis=0), more, 1)
    return kernels


def _refitted(start: Fit, kernels: Fit, rows: TrainingData, columns: dict[str, Values]) -> Fit:
    fitted = {}
    for node, kernel in kernels.items():
        family = rows.family(node, columns)
        if start[node].has_unseen:
            seen = ~start[node].unseen(family.parent_values, len(family.values))
            family = family._replace(weights=family.row_weights() * seen)
        fitted[node] = kernel.refitted(family)
    return fitted


def _move(
    kernels: Fit, rows: TrainingData, columns: dict[str, Values], node: str, rng: Generator
) -> None:
    """Propose new values for a node's gaps from its own kernel, then near the present ones."""
    at = np.flatnonzero(rows.unknown[node])
    children = [child for child in kernels if node in rows.parents[child]]

    def likelihood(values: Values, of: list[str]) -> Floats:
        logs = np.zeros(len(at))
        for child in of:
            live = rows.counts[child][at]
            *parents, own = (
                values[live] if m == node else columns[m][at[live]] for m in rows.members(child)
            )
            logs[live] += kernels[child].log_prob(own, parents)
        return logs

    def offer(proposed: Values, judges: list[str]) -> None:
        present = likelihood(columns[node][at], judges)
        taken = likelihood(proposed, judges) >= present - rng.standard_exponential(len(at))
        columns[node][at[taken]] = proposed[taken]

    parents = [columns[parent][at] for parent in rows.parents[node]]
    offer(kernels[node].sample(parents, len(at), rng), children)
    if rows.variables[node].continuous:
        # Strides of many sizes suit children that pin the value down loosely or tightly.
        strides = rows.variables[node].scale * 10 ** rng.uniform(-2, 0, len(at))
        offer(columns[node][at] + strides * rng.standard_normal(len(at)), [node, *children])
