"""The conditions of an experiment: what each did, and in which rows."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from latentia.data.api import as_table, loaded
from latentia.data.rows.cells import Cells
from latentia.data.rows.set_nodes import nodes_set
from latentia.data.source import Source, Types
from latentia.data.table import Table
from latentia.discovery.results.record import Condition
from latentia.runtime.arrays import Positions
from latentia.runtime.errors import InputError, unknown_name
from latentia.runtime.names import Name, Names, as_names
from latentia.runtime.wording import counted

# Conditions that set no node outright: their labels, or each with its targets if those are known.
Soft = Names | Mapping[Name, Names | None] | None

# A test in fewer rows has next to no power.
MIN_ROWS = 20
BASELINE = -1


@dataclass(frozen=True, eq=False)
class Trials:
    """`codes` has each row's place in `conditions`, or BASELINE where nothing was done."""

    table: Table
    codes: Positions
    conditions: tuple[Condition, ...]


def conditions_of(
    labels: Iterable[str], nodes: Collection[str], soft: Soft
) -> list[Condition | None]:
    """One for each label; None where it stands for no experiment."""
    labels = list(labels)
    given = soft if isinstance(soft, Mapping) else dict.fromkeys(as_names(soft))
    aims = {str(label): aim if aim is None else as_names(aim) for label, aim in given.items()}
    for label in aims.keys() - set(labels):
        raise unknown_name("condition", label, labels)

    def condition(label: str) -> Condition | None:
        targets = aims[label] if label in aims else tuple(nodes_set(label, nodes))
        for name in targets or ():
            if name not in nodes:
                way_on = " If it sets no column outright, name it in `soft` (--soft)."
                raise InputError(
                    f"The condition {label!r} has an unknown target. "
                    f"{unknown_name('column', name, nodes)}{way_on * (label not in aims)}"
                )
        return None if targets == () else Condition(label, label not in aims, targets)

    return [condition(label) for label in labels]


def read_trials(
    data: Any, column: Name, soft: Soft, columns: Names | None, exclude: Names | None, types: Types
) -> Trials:
    source = loaded(data)
    if not isinstance(source, Source | Table):
        raise InputError("Experiments need the rows of a table, which a covariance matrix lacks.")
    cells, column = Cells(source), str(column)
    cells.require(column)
    codes, distinct = cells.labels(column)
    labels = [
        f"{v:.0f}" if isinstance(v, float) and v.is_integer() else str(v) for v in distinct.tolist()
    ]
    parsed = conditions_of(labels, [name for name in source.names if name != column], soft)
    counts = np.bincount(codes + 1, minlength=len(labels) + 1)[1:].tolist()
    kept = sorted((each.label, at) for at, each in enumerate(parsed) if each)
    places = np.full(len(labels) + 1, BASELINE)
    places[[at for _, at in kept]] = range(len(kept))
    conditions = tuple(replace(each, rows=counts[at]) for _, at in kept if (each := parsed[at]))
    _check_sizes(column, conditions, cells.rows)
    taken = {**source.structure.taken, column: "it names the conditions"}
    source = replace(source, structure=replace(source.structure, taken=taken))
    table = as_table(source, columns=columns, exclude=exclude, types=types)
    return Trials(table, places[codes], conditions)


def _check_sizes(column: str, conditions: tuple[Condition, ...], rows: int) -> None:
    if not conditions:
        raise InputError(f"Column {column!r} names no experiment. Leave `experiments` out.")
    for each in conditions:
        if (each.rows or 0) < MIN_ROWS:
            raise InputError(
                f"The condition {each.label!r} has {counted(each.rows or 0, 'row')}, and needs "
                f"{MIN_ROWS}. Drop those rows, or add more."
            )
    if (left := rows - sum(each.rows or 0 for each in conditions)) < MIN_ROWS:
        raise InputError(
            f"Experiments are compared with the rows in which nothing was done, but {column!r} "
            f'has {left} of the {MIN_ROWS} needed. Leave their cell empty, or write "none".'
        )
