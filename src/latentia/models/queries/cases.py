"""A table or a row as the values of a model's nodes, and draws of what it leaves blank."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from latentia.data.api import as_table, column_names, opened
from latentia.models.inference.likelihood_weighting import own_stream
from latentia.models.inference.problem import Kernels
from latentia.models.kernels.variable import Values, Variable
from latentia.runtime.arrays import Flags, Floats
from latentia.runtime.errors import InputError
from latentia.runtime.wording import listed

BLANK_STATE = -1


class CaseColumns(NamedTuple):
    """Stored values by node, with NaN or BLANK_STATE for a blank."""

    columns: Mapping[str, Values]
    rows: int

    def blank(self, node: str) -> Flags:
        if (column := self.columns.get(node)) is None:
            return np.ones(self.rows, bool)
        return np.isnan(column) if column.dtype.kind == "f" else column == BLANK_STATE

    def complete(self, nodes: Sequence[str]) -> Flags:
        return ~np.any([self.blank(node) for node in nodes], axis=0)

    def take(self, at: Values) -> "CaseColumns":
        return CaseColumns({node: column[at] for node, column in self.columns.items()}, len(at))

    def row(self, at: int, variables: Mapping[str, Variable]) -> dict[str, Any]:
        """The filled cells of one row, as the user wrote them."""
        filled = (node for node in self.columns if not self.blank(node)[at])
        return {node: variables[node].decode(self.columns[node][at].item()) for node in filled}


def is_table(given: Any) -> bool:
    """Whether this holds many cases, and is not one case or a condition."""
    if given is None or isinstance(given, str | Mapping):
        return False
    return not (hasattr(given, "items") and getattr(given, "ndim", 2) == 1)


def read_cases(variables: Mapping[str, Variable], data: Any) -> CaseColumns:
    """The columns that are among these nodes. Any others are ignored."""
    data = opened(data)
    names = [n for n in column_names(data) if n in variables and not variables[n].shape]
    if not names:
        raise InputError(
            f"The table has no column for any of the model's nodes, {listed(variables)}. Name its "
            "columns as the nodes are named."
        )
    types = {n: "categorical" if variables[n].discrete else "continuous" for n in names}
    table = as_table(data, columns=names, types=types)
    if not table.rows:
        raise InputError("The table has 0 rows. Check the data.")
    columns = {}
    for name in names:
        columns[name] = column = table.column(name)
        if variables[name].discrete:
            places = np.nan_to_num(column, nan=BLANK_STATE).astype(np.intp)
            levels, used = table.levels[table.index(name)], set(np.unique(places).tolist())
            codes = [variables[name].encode(s) if k in used else 0 for k, s in enumerate(levels)]
            columns[name] = np.array([*codes, BLANK_STATE])[places]
    return CaseColumns(columns, table.rows)


def read_row(variables: Mapping[str, Variable], row: Any) -> dict[str, Any]:
    """The filled cells of one row that are among these nodes, as the user wrote them."""
    import pandas as pd

    if is_table(row):
        cases = read_cases(variables, row)
        if cases.rows != 1:
            raise InputError(f"One row is needed, but the table has {cases.rows:,}. Pick one.")
        return cases.row(0, variables)
    if not hasattr(row, "items"):
        raise InputError(
            'A row maps nodes to their values, as in {"X": 1, "Y": 7} or data.iloc[0].'
        )
    cells = ((str(name), value) for name, value in row.items() if str(name) in variables)
    return {name: value for name, value in cells if np.ndim(value) or not pd.isna(value)}


def completions(
    kernels: Kernels, order: Sequence[str], cases: CaseColumns, draws: int, seed: int
) -> tuple[dict[str, Values], Floats]:
    """Each case `draws` times over with its blanks drawn, and (cases, draws) weights by how well a
    draw explains the rest. A case's weights sum to 1, or are NaN if no draw explains it."""
    size, drawn = cases.rows * draws, set()
    values: dict[str, Values] = {}
    logs = np.zeros(size)
    for node in order:
        kernel, blank = kernels[node], cases.blank(node).repeat(draws)
        parents = [values[parent.name] for parent in kernel.parents]
        seen = cases.columns[node].repeat(draws) if node in cases.columns else 0
        if blank.any():
            seen = np.where(blank, kernel.sample(parents, size, own_stream(seed + 1, node)), seen)
            drawn.add(node)
        values[node] = np.asarray(seen)
        if not blank.all() and any(parent.name in drawn for parent in kernel.parents):
            open_rows = ~cases.complete([parent.name for parent in kernel.parents]).repeat(draws)
            at = ~blank & open_rows
            logs[at] += kernel.log_prob(values[node][at], [column[at] for column in parents])
    by_case = logs.reshape(cases.rows, draws)
    with np.errstate(invalid="ignore"):
        weights = np.exp(by_case - by_case.max(axis=1, keepdims=True))
    return values, weights / weights.sum(axis=1, keepdims=True)
