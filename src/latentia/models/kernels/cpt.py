"""Probability tables: the kernel of a discrete node with discrete parents."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, prod
from typing import Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from latentia.models.kernels.base import Columns, Family, Kernel, Parametric, check_array
from latentia.models.kernels.variable import (
    Values,
    check_table_size,
    combination,
    sizes,
    spelled_out,
)
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError, check_choice
from latentia.runtime.wording import listed

MAX_PRINTED_ROWS = 40
# EM leaves traces of a count in rows that no case supports.
NO_COUNT = 1e-6

_PSEUDO_COUNTS = {"mle": 0.0, "jeffreys": 0.5, "laplace": 1.0, "k2": 1.0, "dirichlet": 1.0}


@dataclass(frozen=True, eq=False, repr=False)
class TableKernel(Parametric):
    """`probabilities` has an axis for each parent and then one for the node.

    A fitted table keeps its `counts`, in the same shape, and the `pseudo_count` of its prior.
    """

    kind = "table"

    probabilities: Floats
    counts: Floats | None = None
    pseudo_count: float = 0.0

    def __post_init__(self) -> None:
        shape = sizes([*self.parents, self.node])
        check_array(self, "probabilities", shape)
        if self.counts is not None:
            check_array(self, "counts", shape)
        if 0 in shape or self.probabilities.min() < 0 or abs(self._rows.sum(1) - 1).max() > 1e-9:
            raise InputError(f"Each row of {self.heading()} must be probabilities that sum to 1.")

    @property
    def _rows(self) -> Floats:
        return self.probabilities.reshape(-1, len(self.node.states))

    @cached_property
    def logs(self) -> Floats:
        """The log of every cell, flat."""
        with np.errstate(divide="ignore"):
            return np.log(self.probabilities, dtype=np.float64).ravel()

    @cached_property
    def is_positive(self) -> bool:
        return bool(self.probabilities.all())

    def sample(self, parents: Columns, rows: int, rng: Generator) -> Values:
        at = combination(self.parents, parents, rows)
        return quantile(self._rows[at], rng.random(rows))

    def log_prob(self, values: Values, parents: Columns) -> Floats:
        return self.logs[combination([*self.parents, self.node], [*parents, values], len(values))]

    @cached_property
    def _empty(self) -> NDArray[np.bool_]:
        if self.counts is None:
            return np.zeros(len(self._rows), bool)
        return np.ravel(self.counts.sum(axis=-1) < NO_COUNT)

    @cached_property
    def has_unseen(self) -> bool:
        return bool(self._empty.any())

    @property
    def has_prior(self) -> bool:
        return self.pseudo_count > 0

    @cached_property
    def unseen_cells(self) -> NDArray[np.bool_]:
        """Which of the `logs` lie in rows without a count."""
        return np.repeat(self._empty, len(self.node.states))

    def unseen(self, parents: Columns, rows: int) -> NDArray[np.bool_]:
        return self._empty[combination(self.parents, parents, rows)]

    @property
    def free_parameters(self) -> int:
        return self._rows.size - len(self._rows)

    def parameters(self) -> Floats:
        # Square roots, unlike logs, stay finite where EM drives a cell to zero.
        return np.sqrt(self.probabilities).ravel()

    def with_parameters(self, vector: Floats) -> Self:
        squares = vector.reshape(self.probabilities.shape) ** 2
        return replace(self, probabilities=shares(squares))

    def refitted(self, family: Family) -> Self:
        counts = _counts(family)
        return replace(self, probabilities=shares(counts + self.pseudo_count), counts=counts)

    def randomised(self, rng: Generator) -> Self:
        probabilities = shares(rng.gamma(2, size=self.probabilities.shape))
        return replace(self, probabilities=probabilities, counts=None)

    def redrawn(self, rng: Generator) -> Self:
        if self.counts is None:
            return self
        # Without a prior, one case spread over the row keeps a count of 0 from meaning "never".
        prior = self.pseudo_count or 1 / len(self.node.states)
        return replace(self, probabilities=shares(rng.gamma(self.counts + prior)))

    def __str__(self) -> str:
        counted = self.counts is not None
        totals = np.ravel(self.counts.sum(axis=-1)) if self.counts is not None else ()
        lines = [[self.heading(), *map(str, self.node.states), *["rows"] * counted]]
        for j, row in enumerate(self._rows[:MAX_PRINTED_ROWS]):
            blank = self._empty[j] and not self.pseudo_count
            cells = ["?" if blank else f"{p:.4f}" for p in row]
            total = [f"{totals[j]:,.0f}"] if counted else []
            lines.append([f"  {spelled_out(self.parents, j)}", *cells, *total])
        more = len(self._rows) - MAX_PRINTED_ROWS
        return aligned(lines) + (f"\n  ... and {more:,} more rows" if more > 0 else "")


@dataclass(frozen=True)
class Tables:
    """Fit a probability table.

    `prior` is "mle" (none), a pseudo-count for every cell, "laplace" (1), "jeffreys" (1/2), or
    "bdeu", which spreads `equivalent_rows` evenly over the table.
    """

    prior: str | float = "mle"
    equivalent_rows: float = 5.0

    def __post_init__(self) -> None:
        if isinstance(self.prior, str):
            check_choice("prior", self.prior, [*_PSEUDO_COUNTS, "bdeu"])
        elif not 0 <= self.prior < inf:
            raise InputError(f"A prior's pseudo-count must be 0 or more, but is {self.prior!r}.")
        if not 0 < self.equivalent_rows < inf:
            raise InputError(f"equivalent_rows must be above 0, but is {self.equivalent_rows!r}.")

    def fit(self, family: Family, seed: int) -> Kernel:
        node, members = family.node, [*family.parents, family.node]
        if others := [repr(member.name) for member in members if not member.discrete]:
            raise InputError(
                f"A table for {node.name!r} needs discrete nodes, unlike {listed(others)}. "
                'Declare them "categorical" in `types`, or choose another kernel.'
            )
        cells = prod(sizes(members))
        way_on = f'Give it fewer parents, or use kernels={{{node.name!r}: "logistic"}}.'
        check_table_size(node.name, cells, way_on)
        counts, pseudo_count = _counts(family), self._pseudo_count(cells)
        return TableKernel(
            node, family.parents, shares(counts + pseudo_count), counts, pseudo_count
        )

    def _pseudo_count(self, cells: int) -> float:
        if self.prior == "bdeu":
            return self.equivalent_rows / cells
        return _PSEUDO_COUNTS[self.prior] if isinstance(self.prior, str) else float(self.prior)


def _counts(family: Family) -> Floats:
    members = [*family.parents, family.node]
    cells = combination(members, [*family.parent_values, family.values], len(family.values))
    size = prod(sizes(members))
    if family.weights is None:
        # NumPy's vectorised sort beats bincount, which stalls on runs of one cell.
        cells.sort()
        counts = np.diff(cells.searchsorted(np.arange(size + 1, dtype=cells.dtype)))
    else:
        counts = np.bincount(cells, family.weights, size)
    return counts.astype(np.float64).reshape(sizes(members))


def shares(weights: Floats) -> Floats:
    """Each row over its sum; a row of zeros becomes uniform."""
    totals = weights.sum(axis=-1, keepdims=True)
    uniform = np.full(weights.shape, 1 / weights.shape[-1])
    return np.divide(weights, totals, out=uniform, where=totals > 0)


def quantile(probabilities: Floats, levels: Floats) -> Values:
    """For each row of probabilities, the state whose share of [0, 1) holds that row's level."""
    return (levels[:, None] >= probabilities.cumsum(axis=1)[:, :-1]).sum(axis=1)


def aligned(lines: Sequence[Sequence[str]], figures: int | None = None) -> str:
    """Cells in columns, flush left but for the `figures` after the first: by default, all."""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    right = range(1, len(widths) if figures is None else 1 + figures)
    pads = [str.rjust if at in right else str.ljust for at in range(len(widths))]
    return "\n".join(
        "  ".join(pad(cell, n) for pad, cell, n in zip(pads, line, widths, strict=True)).rstrip()
        for line in lines
    )
