"""Monte Carlo EM, for gaps that are neither all discrete nor all linear-Gaussian.

Each incomplete row carries a few completions. Metropolis steps keep them at their posterior
while the kernels are refitted to them (Wei and Tanner 1990).
"""

from collections.abc import Iterator, Mapping
from copy import copy
from math import ceil, log

import numpy as np
from numpy.random import Generator

from latentia.models.additive.base import RankKernel
from latentia.models.additive.numbers import natural_limits
from latentia.models.estimation.e_step import gaussian_completion
from latentia.models.estimation.training_data import TrainingData
from latentia.models.inference.problem import Kernels
from latentia.models.kernels.base import Family, Refittable
from latentia.models.kernels.variable import Values
from latentia.runtime.arrays import Floats
from latentia.runtime.progress import Task

Refits = Mapping[str, Refittable]

# One completion a row gets close cheaply; many then shrink the noise of the last steps.
ROUGH_STEPS, FINE_STEPS = 100, 15
FINE_ROWS = 50_000
# After this many sweeps, the gaps of a node that its children pin to a tenth are in place.
SETTLING_SWEEPS = 25
_MOST_COMPLETIONS = 100


class Completions:
    """The rows with a value in each gap, as the state of a Markov chain."""

    def __init__(self, rows: TrainingData, rng: Generator) -> None:
        self.rows, self.rng = rows, rng
        self.columns = {**rows.columns, **rows.filled(rng)}
        weights, gapped = rows.row_weights(), self._gapped
        # Rows that were merged part again, since each needs its own completions.
        cases = np.ceil(weights * min(1, FINE_ROWS / weights[gapped].sum()))
        self._repeat(np.where(gapped, cases, 1).astype(int))

    @classmethod
    def drawn(cls, kernels: Kernels, rows: TrainingData, rng: Generator) -> "Completions":
        """With the gaps at their posterior under these kernels."""
        chain = cls(rows, rng)
        if (exact := gaussian_completion(kernels, chain.rows, rng)) is None:
            chain.move(kernels, SETTLING_SWEEPS)
        else:
            chain.columns |= exact
        return chain

    @property
    def _gapped(self) -> Values:
        return np.asarray(np.any(list(self.rows.unknown.values()), axis=0))

    def _repeat(self, copies: Values) -> None:
        at = np.repeat(np.arange(len(self.rows)), copies)
        self.rows = self.rows.take(at, (self.rows.row_weights() / copies)[at])
        opened = {node: self.columns[node][at] for node in self.rows.open_nodes}
        self.columns = {**self.rows.columns, **opened}

    def multiply(self, rows: int = FINE_ROWS) -> None:
        """Give each incomplete row more completions, to about this many in all."""
        more = int(np.clip(rows // self._gapped.sum(), 2, _MOST_COMPLETIONS))
        self._repeat(np.where(self._gapped, more, 1))

    def steps_to_forget(self, share: float, most: int) -> int:
        """The steps after which only this share of the start is left.

        EM forgets at the rate of the missing information. Where gaps cluster, that is well above
        their share of the rows.
        """
        rows, weights = self.rows, self.rows.row_weights()
        gaps = (np.any([rows.unknown[m] for m in rows.members(n)], axis=0) for n in rows.incomplete)
        rate = 1 - (1 - max(weights[each].sum() for each in gaps) / weights.sum()) ** 3
        return min(ceil(log(share) / log(np.clip(rate, 1e-9, 0.999))), most)

    def family(self, node: str) -> Family:
        return self.rows.family(node, self.columns)

    def move(self, kernels: Kernels, sweeps: int = 1) -> None:
        for _ in range(sweeps):
            for node in self.rows.open_nodes:
                self._move(kernels, node)

    def snap(self) -> None:
        """Move the numbers that lines have filled in to values that their columns can have, so that
        a column shows its limits, its piles and whether it is whole."""
        for node in self.rows.open_nodes:
            if not self.rows.variables[node].continuous:
                continue
            gaps, column = self.rows.gaps[node], self.columns[node]
            seen, filled = np.sort(column[~gaps]), column[gaps]
            moved = seen[np.searchsorted((seen[1:] + seen[:-1]) / 2, filled)]
            for outside, ordered, limit in zip(
                (filled < seen[0], filled > seen[-1]),
                (seen, seen[::-1]),
                natural_limits(seen),
                strict=True,
            ):
                edge = ordered[: 1 + len(seen) // 20]
                if limit is not None or (len(edge) > 4 and edge[0] == edge[len(edge) // 2]):
                    moved[outside] = self.rng.choice(edge, outside.sum())
                else:  # Gaps that depend on other cells may well lie beyond all that was seen.
                    moved[outside] = filled[outside]
            column[gaps] = np.rint(moved) if (seen == np.rint(seen)).all() else moved

    def copy(self) -> "Completions":
        other = copy(self)
        other.columns = {node: column.copy() for node, column in self.columns.items()}
        return other

    def by_groups(self) -> "Completions":
        """The same completions in a bootstrap sample of the groups."""
        other = copy(self)
        other.rows = self.rows.reweighted(self.rng)
        return other

    def refitted(self, kernels: Refits, start: Refits) -> Refits:
        """What `start` never saw stays unseen."""
        fitted = {}
        for node, kernel in kernels.items():
            family = self.family(node)
            if start[node].has_unseen:
                family = family.take(~start[node].unseen(family.parent_values, len(family.values)))
            fitted[node] = kernel.refitted(family)
        return fitted

    def climb(self, start: Refits, steps: int, task: Task, sweeps: int = 1) -> Refits:
        kernels = start
        for _ in range(steps):
            self.move(kernels, sweeps)
            kernels = self.refitted(kernels, start)
            task.advance()
        return kernels

    def _move(self, kernels: Kernels, node: str) -> None:
        """Propose new values for a node's gaps from its own kernel, then near the present ones."""
        rows, columns, rng, kernel = self.rows, self.columns, self.rng, kernels[node]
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
        offer(kernel.sample(parents, len(at), rng), children)
        if not rows.variables[node].continuous:
            return
        # Strides of many sizes suit children that pin the value down loosely or tightly.
        strides, pushes = 10 ** rng.uniform(-2, 0, len(at)), rng.standard_normal(len(at))
        if isinstance(kernel, RankKernel):
            # A step in the noise that keeps it normal gives only values that the node can have.
            noise = kernel.abduct(columns[node][at], parents, rng)
            offer(
                kernel.apply(np.sqrt(1 - strides**2) * noise + strides * pushes, parents), children
            )
        else:
            offer(
                columns[node][at] + rows.variables[node].scale * strides * pushes, [node, *children]
            )


def monte_carlo_em(start: Refits, rows: TrainingData, rng: Generator) -> tuple[Refits, Completions]:
    """The kernels, and one completion of each row. `start` is fitted to the complete rows."""
    chain = Completions(rows, rng)
    with Task("Monte Carlo EM, iterations", ROUGH_STEPS + FINE_STEPS) as task:
        rough = chain.climb(start, ROUGH_STEPS, task)
        (many := chain.copy()).multiply()
        return many.climb(rough, FINE_STEPS, task), chain


def posterior_draws(start: Refits, rows: TrainingData, rng: Generator) -> Iterator[Refits]:
    """Kernels drawn in turn with the gaps: Tanner and Wong's (1987) data augmentation."""
    chain, kernels = Completions.drawn(start, rows, rng), start
    apart = chain.steps_to_forget(0.3, most=3)
    while True:
        for _ in range(apart):
            chain.move(kernels, 2)
            kernels = {n: k.redrawn(rng) for n, k in chain.refitted(kernels, start).items()}
        yield kernels if rows.groups is None else chain.by_groups().refitted(kernels, start)
