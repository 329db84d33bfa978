"""The rows that a model is fitted to, and which kernel learns from which row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from latentia.models.kernels.base import Family
from latentia.models.kernels.variable import Values, Variable
from latentia.runtime.arrays import Floats, Positions
from latentia.runtime.errors import InputError

Flags = NDArray[np.bool_]

MISSING_STATE = -1
# With this, one group has nearly all the weight, and a mean can stray no further.
_LEAST_SHAPE = 0.05


@dataclass(frozen=True, eq=False)
class TrainingData:
    """A column for every node, parents first; a gap is MISSING_STATE or NaN."""

    variables: Mapping[str, Variable]
    parents: Mapping[str, tuple[str, ...]]
    columns: Mapping[str, Values]
    weights: Floats | None
    # For nodes that were set by an experiment: in which rows.
    set_in: Mapping[str, Flags]
    # Nodes whose gaps are all to be filled, even where nothing reads them.
    wanted: frozenset[str] = frozenset()
    # Each row's group, where only different groups are independent.
    groups: Positions | None = None

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def row_weights(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    def members(self, node: str) -> tuple[str, ...]:
        return *self.parents[node], node

    @cached_property
    def gaps(self) -> dict[str, Flags]:
        found = {}
        for node, column in self.columns.items():
            if self.variables[node].shape:
                found[node] = np.zeros(len(column), bool)
            else:
                found[node] = column < 0 if self.variables[node].discrete else np.isnan(column)
        return found

    @cached_property
    def _roles(self) -> tuple[dict[str, Flags], dict[str, Flags]]:
        read = {node: np.zeros(len(self), bool) for node in self.columns}
        for node in self.wanted:
            read[node] |= ~self.set_in[node] if node in self.set_in else True
        counts, unknown = {}, {}
        for node in reversed(list(self.columns)):
            unknown[node] = self.gaps[node] & read[node]
            counts[node] = ~self.gaps[node] | read[node]
            if node in self.set_in:
                if (unknown[node] & self.set_in[node]).any():
                    raise InputError(
                        f"{node!r} is empty in a row where an experiment set it. Fill in the "
                        "value that it was set to."
                    )
                counts[node] &= ~self.set_in[node]
            for parent in self.parents[node]:
                read[parent] |= counts[node]
        return counts, unknown

    @property
    def counts(self) -> dict[str, Flags]:
        """The rows whose likelihood holds the node's kernel.

        It drops out where an experiment set the node, and where neither the node nor anything
        that it affects was recorded.
        """
        return self._roles[0]

    @property
    def unknown(self) -> dict[str, Flags]:
        """The gaps that the likelihood sums over."""
        return self._roles[1]

    @cached_property
    def open_nodes(self) -> list[str]:
        return [node for node in self.columns if self.unknown[node].any()]

    @cached_property
    def incomplete(self) -> list[str]:
        """The nodes whose kernels need EM."""
        opened = set(self.open_nodes)
        return [
            node
            for node in self.columns
            if any(
                (self.unknown[m] & self.counts[node]).any()
                for m in self.members(node)
                if m in opened
            )
        ]

    def complete(self, node: str) -> Flags:
        """The rows that count for the node and record its whole family."""
        return self.counts[node] & ~np.any([self.gaps[m] for m in self.members(node)], axis=0)

    def family(
        self, node: str, columns: Mapping[str, Values] | None = None, at: Flags | None = None
    ) -> Family:
        """The rows `at`, by default all that count for the node, with `columns` for our own."""
        chosen = self.counts[node] if at is None else at
        taken = slice(None) if chosen.all() else chosen
        source = {**self.columns, **columns} if columns else self.columns
        return Family(
            self.variables[node],
            tuple(self.variables[parent] for parent in self.parents[node]),
            source[node][taken],
            [source[parent][taken] for parent in self.parents[node]],
            None if self.weights is None else self.weights[taken],
        )

    def take(self, at: Values, weights: Floats | None) -> "TrainingData":
        return replace(
            self,
            columns={node: column[at] for node, column in self.columns.items()},
            weights=weights,
            set_in={node: flags[at] for node, flags in self.set_in.items()},
            groups=None if self.groups is None else self.groups[at],
        )

    def grouped(self) -> "TrainingData":
        """Equal rows merged into one with their weight, in an order that the rows alone decide."""
        columns = [column.reshape(len(self), -1) for column in self.columns.values()]
        columns += [] if self.groups is None else [self.groups]
        first, group = distinct([*columns, *self.set_in.values()])
        return self.take(first, np.bincount(group, self.weights).astype(np.float64))

    def reweighted(self, rng: np.random.Generator) -> "TrainingData":
        """A sample of the Bayesian bootstrap, of whole groups if there are any."""
        if self.groups is None:
            return replace(self, weights=rng.gamma(self.row_weights()).clip(1e-100))
        # Weights of this shape spread a mean as widely as Student's t would, however few groups.
        count = int(self.groups.max()) + 1
        shape = ((count - 1) * (ndtri(0.975) / stdtrit(count - 1, 0.975)) ** 2 - 1) / count
        shares = rng.gamma(max(shape, _LEAST_SHAPE), size=count).clip(1e-12)
        shares = (shares / shares.mean()).clip(1e-4)
        return replace(self, weights=self.row_weights() * shares[self.groups])

    def filled(self, rng: np.random.Generator) -> dict[str, Values]:
        """The open columns with arbitrary but likely values in their gaps."""
        columns = {}
        for node in self.open_nodes:
            gaps, states = self.gaps[node], len(self.variables[node].states)
            columns[node] = column = self.columns[node].copy()
            if not gaps.all():
                column[gaps] = rng.choice(column[~gaps], gaps.sum())
            else:
                column[:] = (
                    rng.integers(states, size=len(self)) if states else rng.normal(size=len(self))
                )
        return columns


def distinct(columns: Sequence[Values]) -> tuple[Values, Values]:
    """The first row of each group of equal rows, and each row's group. NaN equals NaN."""
    matrix = np.nan_to_num(np.column_stack(columns).astype(np.float64), nan=np.inf)
    order = np.lexsort(matrix.T)
    ordered = matrix[order]
    starts = np.append(True, (ordered[1:] != ordered[:-1]).any(axis=1))
    group = np.empty(len(order), np.intp)
    group[order] = starts.cumsum() - 1
    return order[starts], group
