"""From users' tables and arrays to an understudy's cases, for training and as evidence."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from latentia.data.alignment import aligned
from latentia.data.api import as_table, column_names
from latentia.data.source import Types, choose_columns
from latentia.data.table import Table
from latentia.graph.graph import Graph
from latentia.models.estimation.reading import read_rows
from latentia.models.kernels.variable import Values, Variable
from latentia.neural.npy import read_array
from latentia.neural.understudy.answering import Cases, filled
from latentia.runtime.errors import InputError, LimitError, unknown_name
from latentia.runtime.names import Names
from latentia.runtime.wording import counted, listed

MAX_STATES = 2000
MAX_ARRAY_CELLS = 128 * 128


@dataclass(frozen=True)
class TrainingRows:
    graph: Graph | None
    variables: tuple[Variable, ...]
    cases: Cases
    left_out: Mapping[str, str]
    notes: tuple[str, ...]

    @property
    def types(self) -> dict[str, str]:
        def kind(v: Variable) -> str:
            discrete = "ordinal" if v.ordered else "categorical"
            return discrete if v.discrete else "array" if v.shape else "continuous"

        return {variable.name: kind(variable) for variable in self.variables}

    @property
    def assumptions(self) -> tuple[str, ...]:
        gaps = {name: n for name, column in self.cases.items() if (n := (~filled(column)).sum())}
        sentence = (
            f"The {counted(sum(gaps.values()), 'empty cell')} in {listed(gaps)} are missing "
            "completely at random. If not, fit tables by EM with lt.fit."
        )
        return (sentence,) if gaps else ()


def read_training_rows(
    data: Any,
    graph: Any,
    arrays: Mapping[Any, Any] | None,
    columns: Names | None,
    exclude: Names | None,
    types: Types,
) -> TrainingRows:
    """The graph's measured nodes, or all columns. `columns` and `exclude` narrow either."""
    graph = None if graph is None else Graph.of(graph)
    shaped = {name: _filled_in(cells) for name, cells in _named_arrays(arrays, data).items()}
    names = tuple(map(str, data)) if isinstance(data, Mapping) else column_names(data)
    names = (*names, *(name for name in shaped if name not in names))
    at, left_out = choose_columns(names, columns, exclude, {})
    nodes = [names[i] for i in at]
    if graph is not None:
        graph.require_legal()
        graph.indices(shaped)
        left_out |= {n: "not measured in the graph" for n in nodes if n not in graph.measured}
        nodes = [node for node in graph.measured if node in nodes or node not in names]
    cells = {name: shaped[name][0] for name in shaped if name in nodes}
    # No edges, since the reading of the nodes is all that is needed here.
    rows, _, notes = read_rows(Graph(nodes=nodes), data, types, {}, cells, None, None, False)
    cases = {}
    for node in nodes:
        cases[node] = rows.columns[node].astype(np.float64)
        cases[node][shaped[node][1] if node in shaped else rows.gaps[node]] = np.nan
    variables = tuple(rows.variables[node] for node in nodes)
    _check_variables(variables, cases)
    return TrainingRows(graph, variables, cases, left_out, notes)


def _check_variables(variables: Sequence[Variable], cases: Cases) -> None:
    states = sum(len(variable.states) for variable in variables)
    if not states:
        raise InputError(
            "An understudy answers about discrete nodes, but here there is none. Cut a column "
            "into categories or declare it in `types`, or use lt.fit."
        )
    if states > MAX_STATES:
        widest = max(variables, key=lambda variable: len(variable.states))
        raise LimitError(
            f"The nodes have {states:,} states in all ({len(widest.states):,} in {widest.name!r}); "
            f"the limit is {MAX_STATES:,}. Merge states or leave nodes out."
        )
    for name, column in cases.items():
        if not 0 < column[0].size <= MAX_ARRAY_CELLS:
            raise LimitError(
                f"The arrays of {name!r} have {column[0].size:,} cells, but must have from 1 to "
                f"{MAX_ARRAY_CELLS:,}. Shrink them, or pass an embedding."
            )
        if not filled(column).any():
            raise InputError(f"{name!r} is empty in every row. Leave it out.")


def _named_arrays(arrays: Mapping[Any, Any] | None, table: object) -> dict[str, Any]:
    if arrays is not None and not isinstance(arrays, Mapping):
        raise InputError('arrays maps nodes to their rows, as in arrays={"note": embeddings}.')
    return {
        str(name): read_array(cells)
        if isinstance(cells, str | os.PathLike)
        else aligned(cells, table, "arrays")
        for name, cells in (arrays or {}).items()
    }


def _filled_in(cells: Any) -> tuple[Any, Any]:
    """The arrays with zeros for those that are wholly NaN, and which rows these are."""
    if not isinstance(cells, np.ndarray) or cells.dtype.kind != "f" or cells.ndim < 2:
        return cells, []
    absent = np.isnan(cells).all(axis=tuple(range(1, cells.ndim)), keepdims=True)
    return np.where(absent, 0, cells), absent.ravel()


def read_evidence(
    evidence: Any,
    arrays: Mapping[Any, Any] | None,
    known: Mapping[str, Variable],
    unused: Sequence[str],
) -> tuple[Cases, int, tuple[str, ...]]:
    """The cases in a table of evidence, their number, and notes on how the table was read."""
    import pandas as pd

    shaped = _named_arrays(arrays, evidence)
    if isinstance(evidence, list | tuple) and all(isinstance(row, Mapping) for row in evidence):
        evidence = pd.DataFrame(list(evidence), index=range(len(evidence)))
    counts, names = {}, () if evidence is None else column_names(evidence)
    if isinstance(evidence, pd.DataFrame):
        counts["the table"] = len(evidence)
        columns = ((str(name), cells) for name, cells in evidence.items())
        shaped |= {n: cells for n, cells in columns if n in known and known[n].shape}
    for name in (*names, *shaped):
        if name not in known and name not in unused:
            raise InputError(
                f"{unknown_name('node', name, known)} If it is not evidence, name it in `exclude`."
            )
    cases = {n: _encoded_rows(known[n], cells) for n, cells in shaped.items() if n not in unused}
    counts |= {repr(name): len(column) for name, column in cases.items()}
    notes: tuple[str, ...] = ()
    if plain := [name for name in names if name not in unused and name not in shaped]:
        types = {n: "categorical" if known[n].discrete else "continuous" for n in plain}
        table = as_table(evidence, columns=plain, types=types)
        cases |= {name: _encoded_column(known[name], table) for name in plain}
        counts["the table"], notes = table.rows, table.notes
    return cases, _common_count(counts), notes


def _common_count(counts: Mapping[str, int]) -> int:
    if not counts:
        raise InputError(
            "There is no evidence. Pass a table with a column for a node, or `arrays`."
        )
    if len(set(counts.values())) > 1:
        sizes = listed(f"{what} has {counted(count, 'row')}" for what, count in counts.items())
        raise InputError(f"The evidence does not line up: {sizes}. Give one array for each row.")
    return next(iter(counts.values()))


def _encoded_column(variable: Variable, table: Table) -> Values:
    stored, levels = table.column(variable.name), table.levels[table.index(variable.name)]
    if variable.shape:
        raise InputError(f"{variable.name!r} holds arrays. Pass them in `arrays`, not as a column.")
    if not variable.discrete:
        return stored
    codes = np.full(len(stored), np.nan)
    for code, row in zip(*np.unique(stored, return_index=True), strict=True):
        if not np.isnan(code):
            codes[stored == code] = _encoded(variable, levels[int(code)], row)
    return codes


def _encoded_rows(variable: Variable, cells: Any) -> Values:
    if not variable.shape or not np.iterable(cells):
        raise InputError(
            f"`arrays` takes the rows of array-valued nodes, unlike {variable.name!r}."
        )
    import pandas as pd

    absent = np.full(variable.shape, np.nan)
    rows = [
        absent if np.all(pd.isna(cell)) else _encoded(variable, cell, row)
        for row, cell in enumerate(cells)
    ]
    return np.reshape(rows, (len(rows), *variable.shape))


def _encoded(variable: Variable, value: Any, row: int) -> Any:
    try:
        return variable.encode(value)
    except InputError as error:
        raise InputError(f"Row {row + 1} of the evidence: {error}") from None
