"""Exact E steps: the rows that each kernel would see, weighted by their posterior."""

from collections.abc import Mapping
from math import log, pi, prod
from typing import Protocol

import numpy as np

from latentia.models.estimation.training_data import TrainingData, distinct
from latentia.models.inference.problem import Kernels
from latentia.models.inference.variable_elimination import UNKNOWN, EliminationPlan
from latentia.models.kernels.base import Family
from latentia.models.kernels.cpt import TableKernel
from latentia.models.kernels.design_matrix import square_root
from latentia.models.kernels.linear_gaussian import GaussianKernel
from latentia.models.kernels.variable import Values, grid, sizes
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import LimitError

MAX_EXPANDED_CELLS = 50_000_000


class Expectation(Protocol):
    """Both methods cover the kernels of `rows.incomplete`."""

    def row_logs(self, kernels: Kernels) -> Floats:
        """The log-likelihood of what each row records."""

    def expect(self, kernels: Kernels) -> tuple[float, dict[str, Family]]:
        """The log-likelihood, and the weighted rows to refit each kernel to."""


def exact_expectation(kernels: Kernels, rows: TrainingData) -> Expectation | None:
    if all(rows.variables[node].discrete for node in rows.open_nodes):
        return _States(kernels, rows)
    if all(isinstance(kernels[node], GaussianKernel) for node in rows.incomplete):
        return _Numbers(rows)
    return None


def gaussian_completion(
    kernels: Kernels, rows: TrainingData, rng: np.random.Generator
) -> dict[str, Values] | None:
    """The open columns with an exact draw in each gap, if all of them are linear-Gaussian."""
    if not all(isinstance(kernels[node], GaussianKernel) for node in rows.incomplete):
        return None
    return _Numbers(rows).drawn(kernels, rng)


def _check_size(cells: int, what: str) -> None:
    if cells > MAX_EXPANDED_CELLS:
        raise LimitError(
            f"EM would hold {cells:,} numbers for {what}, past the limit of "
            f"{MAX_EXPANDED_CELLS:,}. Use fewer rows, or drop the emptiest columns."
        )


class _States:
    """Where every unknown is discrete: one elimination plan, run forth and back for each row.

    A table's factor has a switch as its first variable, which turns the table into ones in rows
    where it does not count. Any other kernel's factor has the row itself as its first variable.
    """

    def __init__(self, kernels: Kernels, rows: TrainingData) -> None:
        self._weights = rows.row_weights()
        self._families: dict[str, Family] = {}
        self._cells: dict[str, tuple[Values, int]] = {}
        places: dict[str, int] = {}
        variables: list[tuple[str, int, Values]] = []
        scopes = []
        for node in rows.incomplete:
            if isinstance(kernels[node], TableKernel):
                members = list(rows.members(node))
                *parents, values = grid([rows.variables[member] for member in members])
                self._families[node] = Family(
                    kernels[node].node, kernels[node].parents, values, parents
                )
                variables.append(("", 2, ~rows.counts[node]))
            else:
                members = [member for member in rows.members(node) if member in rows.open_nodes]
                self._expand(rows, node, members)
                variables.append(("", len(rows), np.arange(len(rows))))
            first = len(variables) - 1
            for member in members:
                if places.setdefault(member, len(variables)) == len(variables):
                    states = np.where(rows.unknown[member], UNKNOWN, rows.columns[member].clip(0))
                    variables.append((member, len(rows.variables[member].states), states))
            scopes.append((first, *(places[member] for member in members)))
        names, lengths, columns = zip(*variables, strict=True)
        self._evidence = np.ascontiguousarray(np.column_stack(columns), np.int64)
        known = np.flatnonzero(self._evidence.min(axis=0) >= 0).tolist()
        try:
            self._plan = EliminationPlan(names, lengths, scopes, known)
        except LimitError as error:
            raise LimitError(f"{error} EM needs fewer edges, or fewer columns with gaps.") from None

    def _expand(self, rows: TrainingData, node: str, members: list[str]) -> None:
        """Repeat each row of the node's family for every way to fill its gaps."""
        variables = [rows.variables[member] for member in members]
        _check_size(len(rows) * prod(sizes(variables)), f"the parents of {node!r}")
        cases = dict(zip(members, grid(variables), strict=True))
        agrees = rows.counts[node][:, None]
        for member, states in cases.items():
            agrees = agrees & (
                rows.unknown[member][:, None] | (rows.columns[member][:, None] == states)
            )
        row, case = np.nonzero(agrees)
        *parents, values = (
            cases[m][case] if m in cases else rows.columns[m][row] for m in rows.members(node)
        )
        *inputs, output = (rows.variables[member] for member in rows.members(node))
        self._families[node] = Family(output, tuple(inputs), values, parents)
        self._cells[node] = np.flatnonzero(agrees), agrees.size

    def _factors(self, kernels: Kernels) -> list[Floats]:
        factors = []
        for node, family in self._families.items():
            kernel = kernels[node]
            if isinstance(kernel, TableKernel):
                factors.append(np.append(kernel.logs, np.zeros(len(kernel.logs))))
            else:
                cells, size = self._cells[node]
                factors.append(np.zeros(size))
                factors[-1][cells] = kernel.log_prob(family.values, family.parent_values)
        return factors

    def row_logs(self, kernels: Kernels) -> Floats:
        return self._plan.totals(self._factors(kernels), self._evidence)

    def expect(self, kernels: Kernels) -> tuple[float, dict[str, Family]]:
        totals, flows = self._plan.posteriors(self._factors(kernels), self._evidence, self._weights)
        families = {
            node: family._replace(
                weights=flow[self._cells[node][0]]
                if node in self._cells
                else flow[: len(family.values)]
            )
            for (node, family), flow in zip(self._families.items(), flows, strict=True)
        }
        return float(totals @ self._weights), families


class _Numbers:
    """Where every unknown is linear-Gaussian: its posterior is normal in each row.

    A row's unknowns take the first few slots of a vector. One more slot absorbs what is written
    for values that the row does record. Rows of one pattern share their covariance.
    """

    def __init__(self, rows: TrainingData) -> None:
        self._rows = rows
        unknown = np.array([rows.unknown[node] for node in rows.open_nodes])
        self._used = unknown.sum(axis=0)
        self._spare = int(self._used.max())
        _check_size(len(rows) * (self._spare + 1) ** 2, "the covariances of the gaps")
        slots = np.where(unknown, unknown.cumsum(axis=0) - 1, self._spare)
        self._slots = dict(zip(rows.open_nodes, slots, strict=True))
        states = [c for node, c in rows.columns.items() if rows.variables[node].discrete]
        self._first, self._pattern = distinct([*unknown, *rows.counts.values(), *states])
        self._start = {
            node: np.where(rows.gaps[node], v.centre if v.continuous else 0, rows.columns[node])
            for node, v in rows.variables.items()
            if not v.shape
        }

    def _numeric(self, node: str) -> list[str]:
        return [m for m in self._rows.members(node) if self._rows.variables[m].continuous]

    def _posterior(self, kernels: Kernels) -> tuple[Floats, Floats]:
        """Each row's mean and each pattern's covariance, by slot and in standard units."""
        rows, first, size = self._rows, self._first, self._spare + 1
        every, patterns = np.arange(len(rows)), np.arange(len(first))
        precision, pull = np.zeros((len(first), size, size)), np.zeros((len(rows), size))
        for node in rows.incomplete:
            parents = [self._start[parent][first] for parent in rows.parents[node]]
            intercept, slopes, spread = kernels[node].affine(parents, len(first))
            scale = rows.counts[node][first] / spread
            loadings = np.column_stack([-slopes, np.ones(len(first))]).T * scale
            members = dict(zip(self._numeric(node), loadings, strict=True))
            miss = -(intercept * scale)[self._pattern]
            for member, loading in members.items():
                miss += loading[self._pattern] * rows.variables[member].standard(
                    self._start[member]
                )
            opened = [
                (self._slots[m], loading) for m, loading in members.items() if m in self._slots
            ]
            for slot, loading in opened:
                pull[every, slot] -= loading[self._pattern] * miss
                for other_slot, other in opened:
                    precision[patterns, slot[first], other_slot[first]] += loading * other
        live = np.arange(size) < self._used[first, None]
        pairs = live[:, :, None] & live[:, None, :]
        covariance = np.linalg.inv(np.where(pairs, precision, np.eye(size)))
        return np.einsum("rij,rj->ri", (covariance * pairs)[self._pattern], pull), covariance

    def _completed(self, kernels: Kernels) -> tuple[Floats, Mapping[str, Values], Floats]:
        """Each row's log-likelihood, the columns with means in their gaps, and the covariances."""
        rows, (means, covariance) = self._rows, self._posterior(kernels)
        columns = dict(self._start)
        logs = (self._used * log(2 * pi) + np.linalg.slogdet(covariance)[1][self._pattern]) / 2
        for node, slot in self._slots.items():
            scale = rows.variables[node].scale
            columns[node] = columns[node] + scale * means[np.arange(len(rows)), slot]
            logs += rows.unknown[node] * log(scale)
        for node in rows.incomplete:
            parents = [columns[parent] for parent in rows.parents[node]]
            logs += rows.counts[node] * kernels[node].log_prob(columns[node], parents)
        covariance[:, -1, -1] = 0
        return logs, columns, covariance

    def drawn(self, kernels: Kernels, rng: np.random.Generator) -> dict[str, Values]:
        rows, (means, covariance) = self._rows, self._posterior(kernels)
        roots = square_root(covariance)[self._pattern]
        values = means + np.einsum("rij,rj->ri", roots, rng.standard_normal(means.shape))
        return {
            node: np.where(
                rows.unknown[node],
                rows.variables[node].natural(values[np.arange(len(rows)), slot]),
                self._start[node],
            )
            for node, slot in self._slots.items()
        }

    def row_logs(self, kernels: Kernels) -> Floats:
        return self._completed(kernels)[0]

    def expect(self, kernels: Kernels) -> tuple[float, dict[str, Family]]:
        rows, (logs, columns, covariance) = self._rows, self._completed(kernels)
        spare, patterns = np.full(len(rows), self._spare), np.arange(len(self._first))
        families = {}
        for node in rows.incomplete:
            at = np.column_stack(
                [self._slots.get(m, spare)[self._first] for m in self._numeric(node)]
            )
            doubt = covariance[patterns[:, None, None], at[:, :, None], at[:, None, :]]
            families[node] = rows.family(node, columns)._replace(
                doubt=doubt[self._pattern[rows.counts[node]]]
            )
        return float(logs @ rows.row_weights()), families
