"""What the neural kernels share: reading their parents, and training on a family's rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from latentia.models.kernels.base import Columns, Family, Kernel
from latentia.models.kernels.variable import Values
from latentia.neural import features
from latentia.neural.arrangement import arrangement
from latentia.neural.layers import Array, Tree, all_finite
from latentia.neural.settings import Training
from latentia.runtime.errors import InputError, LimitError
from latentia.runtime.progress import Task

# The most numbers in a family's inputs, which are held as one matrix.
MAX_INPUT_CELLS = 2**29
MAX_REPEATED_ROWS = 100_000
# Rows pass through a network in chunks of about this many numbers per layer.
CHUNK_CELLS = 2**20


@dataclass(frozen=True, eq=False, repr=False)
class NeuralKernel(Kernel):
    """A trained network. It reads the parents at `order`, each with its entry of `scales`.

    `absent` lists the (parent, state) pairs that no row had, whose weights were never trained.
    """

    order: tuple[int, ...]
    scales: tuple[Array, ...]
    absent: tuple[tuple[int, int], ...]
    weights: Tree
    history: str

    def __post_init__(self) -> None:
        # One trial row shows whether the arrays in a stored model fit each other.
        parents = [p.repeated(0 if p.discrete else p.centre, 1) for p in self.parents]
        try:
            drawn = self.sample(parents, 1, np.random.default_rng(0))
            self.unseen(parents, 1)
            sound = all_finite([self.weights, self.log_prob(drawn, parents)])
        except (ValueError, TypeError, LookupError):
            sound = False
        if not sound:
            raise InputError(f"The network of {self.node.name!r} is damaged. Fit the model again.")

    @property
    def has_unseen(self) -> bool:
        return bool(self.absent)

    def unseen(self, parents: Columns, rows: int) -> NDArray[np.bool_]:
        found = np.zeros(rows, bool)
        for parent, state in self.absent:
            found |= parents[parent] == state
        return found

    def by_chunks(
        self,
        compute: Callable[..., Array],
        parents: Columns,
        rows: int,
        *others: Values,
        copies: int = 1,
    ) -> Array:
        """`compute(inputs, *others)` on a few rows at a time, each of which it repeats `copies`
        times."""
        variables = [self.parents[j] for j in self.order]
        widest = max(features.input_width([self.node, *variables]), 256)
        size = max(CHUNK_CELLS // (widest * copies), 1)
        parts = []
        with Task(f"Running the network of {self.node.name!r}, rows", total=rows) as task:
            for start in range(0, max(rows, 1), size):
                chunk, count = slice(start, start + size), min(size, rows - start)
                columns = [parents[j][chunk] for j in self.order]
                given = features.inputs(variables, self.scales, columns, count)
                parts.append(compute(given, *(other[chunk] for other in others)))
                task.advance(count)
        return np.concatenate(parts, dtype=np.float64)


class FamilyCourse:
    """A family's rows as a course: `loss(weights, (inputs, targets, row weights), (rows, noise))`.

    Each row of a batch comes with `noise` standard normal numbers.
    """

    def __init__(
        self, family: Family, targets: Array, loss: Callable[..., Array], noise: int = 0
    ) -> None:
        self.width = features.input_width(family.parents)
        if len(targets) * self.width > MAX_INPUT_CELLS:
            raise LimitError(
                f"The parents of {family.node.name!r} make {len(targets) * self.width:,} inputs "
                f"in all; the limit is {MAX_INPUT_CELLS:,}. Use fewer rows, states or cells."
            )
        rows, order = arrangement(
            [*family.parents, family.node], [*family.parent_values, family.values]
        )
        self.order = tuple(j for j in order if j < len(family.parents))
        rows, shares = _cases(family, rows)
        variables = [family.parents[j] for j in self.order]
        columns = [family.parent_values[j][rows] for j in self.order]
        self.scales = features.scalings(variables, columns)
        given = features.inputs(variables, self.scales, columns, len(rows))
        self.absent = tuple(
            (j, int(state))
            for j, parent in enumerate(family.parents)
            if parent.discrete
            for state in np.setdiff1d(np.arange(len(parent.states)), family.parent_values[j])
        )
        self.subject = f"the network of {family.node.name!r}"
        self.loss, self.noise = loss, noise
        self.cases = shares
        self.constants = given, targets[rows], shares / shares.mean()

    def batches(self, rows: NDArray[np.intp], rng: np.random.Generator) -> Tree:
        return rows, rng.standard_normal((*rows.shape, self.noise), np.float32)

    exam = batches

    def trained(
        self, start: Tree, settings: Training, rng: np.random.Generator
    ) -> tuple[Any, Any, Any, Tree, str]:
        """The fields of a NeuralKernel after its node and parents."""
        from latentia.neural.training import train

        weights, history = train(self, start, len(self.constants[0]), settings, rng)
        return self.order, self.scales, self.absent, weights, str(history)


def _cases(family: Family, rows: NDArray[np.intp]) -> tuple[NDArray[np.intp], Array]:
    """The rows and their weights, with each row of a table of counts repeated by its count.

    Holding out such a row whole would test the network on a combination that it never saw.
    """
    weights = family.row_weights()[rows]
    if not all(variable.discrete for variable in (family.node, *family.parents)):
        return rows, weights
    copies = np.rint(weights * min(MAX_REPEATED_ROWS / weights.sum(), 1)).clip(1).astype(np.intp)
    return np.repeat(rows, copies), np.repeat(weights / copies, copies)
