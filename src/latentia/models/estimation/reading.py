"""From a user's data to the rows of a graph's nodes."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from latentia.data.alignment import aligned
from latentia.data.api import as_table, column_names, opened
from latentia.data.rows.api import Role, RowOptions, known_types, with_structure
from latentia.data.rows.search import Scope
from latentia.data.rows.set_nodes import nodes_set
from latentia.data.source import Types
from latentia.data.table import Table
from latentia.graph.graph import Graph
from latentia.graph.text import quoted
from latentia.models.estimation.training_data import MISSING_STATE, Flags, TrainingData
from latentia.models.kernels.variable import Values, Variable
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError, LimitError, check_count, unknown_name
from latentia.runtime.wording import rounded_outward

MAX_HIDDEN_STATES = 1000


def read_rows(
    graph: Graph,
    data: Any,
    types: Types,
    states: Mapping[Any, Any],
    arrays: Mapping[Any, Any],
    weights: Any,
    experiments: Any,
    group: Role,
) -> tuple[TrainingData, dict[str, tuple[Variable, Values]], tuple[str, ...]]:
    """The rows, the table's other columns if there are gaps, and notes on the reading.

    The options are those of `fit`.
    """
    weights = aligned(weights, data, "weights")
    if isinstance(experiments, Mapping):
        experiments = {n: aligned(marks, data, "experiments") for n, marks in experiments.items()}
    arrays = {str(node): aligned(cells, data, "arrays") for node, cells in arrays.items()}
    data, shaped = _without_arrays(data, graph, arrays)
    listed_states = {graph.nodes[graph.index(node)]: value for node, value in states.items()}
    declared = dict.fromkeys(graph.nodes, types) if isinstance(types, str) else types or {}
    declared = dict.fromkeys(listed_states, "categorical") | {
        str(n): t for n, t in declared.items()
    }
    plain = [node for node in graph.measured if node not in shaped]
    options = (weights, "continuous"), (experiments, "categorical")
    extra = {name: kind for name, kind in options if isinstance(name, str)}
    data = with_groups(data, group, plain, extra, declared) if plain else data
    table = _table(
        data,
        plain,
        extra,
        {n: t for n, t in declared.items() if n not in graph.hidden and n not in shaped},
    )
    count = table.rows if table else len(next(iter(shaped.values())))
    if not count:
        raise InputError("The table has 0 rows, and fitting needs at least 1. Check the data.")
    read = {node: _array(node, array, count) for node, array in shaped.items()}
    read |= {node: _column(table, node, listed_states.get(node)) for node in plain if table}
    for node in sorted(graph.hidden):
        numeric = all(
            c in read and read[c][0].continuous
            for c in graph.children(node)
            if c not in graph.hidden
        )
        read[node] = _hidden(node, listed_states.get(node), declared.get(node), numeric, count)
    order = graph.topological_order()
    rows = TrainingData(
        {node: read[node][0] for node in order},
        {node: graph.parents(node) for node in order},
        {node: read[node][1] for node in order},
        _weights(table.column(weights) if table and isinstance(weights, str) else weights, count),
        _experiments(graph, table, experiments, count),
        groups=None if table is None or group is False else table.structure.groups,
    )
    gapped = table is not None and any(table.missing[table.index(node)] for node in plain)
    others = _other_columns(data, {*graph.nodes, *extra}, declared) if gapped else {}
    if rows.weights is not None and not rows.weights.all():
        kept = rows.weights > 0
        rows = rows.take(kept, rows.weights[kept])
        others = {name: (variable, values[kept]) for name, (variable, values) in others.items()}
    return rows, others, table.notes if table else ()


def with_groups(
    data: Any, group: Role, nodes: Sequence[str], busy: Collection[str], types: Types
) -> Any:
    """`data` with the groups that the user names, or that a column outside the graph shows."""
    if group is None and set(column_names(data := opened(data))) <= {*nodes, *busy}:
        return data

    def scopes(names: tuple[str, ...]) -> list[Scope]:
        used, declared = [name for name in names if name in nodes], known_types(types, names)
        return [Scope(used, used, withheld=busy, fixed=used, declared=declared, asked=used)]

    return data if group is False else with_structure(data, RowOptions(group, False), scopes)


def _other_columns(
    data: Any, taken: set[str], types: dict[str, str]
) -> dict[str, tuple[Variable, Values]]:
    """Those that are variables. The user did not ask for them, so none is a cause for refusal."""
    names, table = [name for name in column_names(data) if name not in taken], None
    try:
        declared = {name: kind for name, kind in types.items() if name in names}
        table = as_table(data, columns=names, types=declared) if names else None
    except InputError as error:
        table = getattr(error, "rest", None)
    if table is None:
        return {}
    found = {}
    for name in table.names:
        with suppress(InputError):
            found[name] = _column(table, name, None)
    return found


def _without_arrays(
    data: Any, graph: Graph, arrays: Mapping[str, Any]
) -> tuple[Any, dict[str, Any]]:
    """Take the columns whose cells are arrays out of a dict or pandas frame."""
    graph.indices(arrays)
    if not isinstance(data, Mapping) and not hasattr(data, "iloc"):
        return data, dict(arrays)
    dtypes = data.dtypes.items() if hasattr(data, "dtypes") else ((name, object) for name in data)
    found = [
        name
        for name, dtype in dtypes
        if dtype == np.dtype(object) and str(name) in graph.measured and _holds_arrays(data[name])
    ]
    arrays = {str(name): list(data[name]) for name in found} | dict(arrays)
    if isinstance(data, Mapping):
        return {name: column for name, column in data.items() if name not in found}, arrays
    return data.drop(columns=found) if found else data, arrays


def _holds_arrays(column: Any) -> bool:
    return np.iterable(column) and isinstance(next(iter(column), None), np.ndarray | list)


def _table(
    data: Any, nodes: list[str], extra: dict[str, str], types: dict[str, str]
) -> Table | None:
    if not nodes and not extra:
        return None
    try:
        return as_table(data, columns=[*nodes, *extra], types=types | extra)
    except InputError:
        names = column_names(data)
        for node in nodes:
            if node not in names:
                raise InputError(
                    f"{unknown_name('column', node, names)} If that node was not measured, mark "
                    f"it as hidden in the graph: ({quoted(node)})."
                ) from None
        raise


def _column(table: Table, node: str, states: Any) -> tuple[Variable, Values]:
    at, values = table.index(node), table.column(node)
    gaps = int(table.missing[at])
    if gaps == table.rows:
        raise InputError(
            f"Column {node!r} is empty. Remove it from the graph, or mark it as hidden: "
            f"({quoted(node)})."
        )
    if table.types[at] == "continuous":
        return _number(node, values[~np.isnan(values)] if gaps else values), values
    levels, ordered = table.levels[at], table.types[at] == "ordinal"
    codes = (np.nan_to_num(values, nan=MISSING_STATE) if gaps else values).astype(np.int32)
    if states is None:
        return Variable(node, levels, ordered=ordered), codes
    if isinstance(states, str) or not np.iterable(states):
        raise InputError(
            f"List the states of the column {node!r}, as in states={{{node!r}: [...]}}."
        )
    own = tuple(state.item() if isinstance(state, np.generic) else state for state in states)
    variable = Variable(node, own, ordered=ordered)
    return variable, np.array([*map(variable.encode, levels), MISSING_STATE])[codes]


def _number(node: str, values: Floats) -> Variable:
    low, high = float(values.min()), float(values.max())
    if low == high:
        raise InputError(
            f"Column {node!r} is constant ({low:g}), so it has no distribution to fit. Remove it "
            "from the graph."
        )
    scaled = (values - low) / (high - low)
    centre, scale = low + (high - low) * scaled.mean(), (high - low) * scaled.std()
    return Variable(node, centre=float(centre), scale=float(scale), seen=rounded_outward(low, high))


def _array(node: str, cells: Any, rows: int) -> tuple[Variable, Values]:
    try:
        values = np.asarray(cells)
        sound = values.ndim > 1 and values.dtype.kind in "biuf" and np.isfinite(values).all()
    except ValueError:
        sound = False
    if not sound or len(values) != rows:
        raise InputError(
            f"{node!r} needs one array for each of the {rows:,} rows, all of one shape and "
            "holding only finite numbers."
        )
    return Variable(node, shape=values.shape[1:]), values


def _hidden(
    node: str, states: Any, kind: str | None, numeric: bool, rows: int
) -> tuple[Variable, Values]:
    if states is None and (kind == "continuous" or (numeric and kind is None)):
        return Variable(node), np.full(rows, np.nan)
    if states is None:
        raise InputError(
            f"Say how many states the hidden node {node!r} has, as in states={{{node!r}: 2}} "
            f"(--states {node}=2). The data cannot tell, and answers can depend on it."
        )
    check_count(f"The number of states of the hidden node {node!r}", states, least=2)
    if states > MAX_HIDDEN_STATES:
        raise LimitError(
            f"A hidden node has at most {MAX_HIDDEN_STATES:,} states, unlike {node!r}."
        )
    return Variable(node, tuple(range(states))), np.full(rows, MISSING_STATE)


def _weights(weights: Any, rows: int) -> Floats | None:
    if weights is None:
        return None
    values = np.asarray(weights)
    usable = values.shape == (rows,) and values.dtype.kind in "biuf" and np.isfinite(values).all()
    if not usable or values.min() < 0 or not values.any():
        raise InputError(
            f"`weights` needs a number of 0 or more for each of the {rows:,} rows, not all 0."
        )
    return values.astype(np.float64)


def _experiments(
    graph: Graph, table: Table | None, experiments: Any, rows: int
) -> dict[str, Flags]:
    if isinstance(experiments, str) and table:
        flags: dict[str, Flags] = {}
        for code, level in enumerate(map(str, table.levels[table.index(experiments)])):
            for name in nodes_set(level, graph.nodes):
                graph.index(name)
                flags[name] = flags.get(name, False) | (table.column(experiments) == code)
        return flags
    if experiments is not None and not isinstance(experiments, Mapping):
        raise InputError(
            "`experiments` is a column's name, or maps nodes to the rows they were set in."
        )
    flags = {str(node): np.asarray(marks) for node, marks in (experiments or {}).items()}
    for node, marks in flags.items():
        graph.index(node)
        if marks.shape != (rows,) or not np.isin(marks, (0, 1)).all():
            raise InputError(
                f"experiments[{node!r}] needs True or False for each of the {rows:,} rows."
            )
    return {node: marks.astype(bool) for node, marks in flags.items()}
