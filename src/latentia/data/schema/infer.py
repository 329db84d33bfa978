"""From a source's cells to a typed table."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from latentia.data.schema.category_codes import MIN_ROWS_PER_CODE, labels_categories
from latentia.data.schema.missing_codes import may_hold_codes, missing_codes
from latentia.data.schema.numeric_columns import (
    Column,
    NotAVariable,
    plainly_continuous,
    type_numbers,
)
from latentia.data.source import Source
from latentia.data.table import Table
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError
from latentia.runtime.wording import counted, listed

MOST_PROBLEMS = 30


class ColumnProblems(InputError):
    """All that is wrong with a table's columns. `rest` holds the other columns, if it has any."""

    def __init__(self, problems: Sequence[str], rest: Table | None = None) -> None:
        shown = [*problems[:MOST_PROBLEMS], *["... and more."] * (len(problems) > MOST_PROBLEMS)]
        lines = "".join(f"\n  - {problem}" for problem in shown)
        super().__init__(
            f"The table has {len(problems)} problems:{lines}" if problems[1:] else problems[0]
        )
        self.problems, self.rest = tuple(problems), rest

    def __reduce__(self) -> tuple[Any, ...]:
        return ColumnProblems, (self.problems,)


@dataclass
class Findings:
    """What reading the columns brings up. `refused` says what a non-variable holds."""

    notes: list[str] = field(default_factory=list)
    refused: dict[str, str] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)

    @contextmanager
    def about(self, name: str) -> Iterator[None]:
        """Keep an error on this column for later, so that one message can give them all."""
        try:
            yield
        except NotAVariable as error:
            self.refused[name] = str(error)
        except InputError as error:
            self.faults[name] = str(error)

    def raise_any(self, table: Table | None = None) -> None:
        order = table.names if table else self.refused
        refused = {name: self.refused[name] for name in order if name in self.refused}
        problems = [
            *([_not_variables(refused)] if refused else []),
            *self.faults.values(),
        ]
        if problems:
            sound = [n for n in table.names if n not in self.refused | self.faults] if table else []
            raise ColumnProblems(problems, table.select(sound) if table and sound else None)


def build_table(source: Source, at: list[int], declared: Mapping[str, str]) -> Table:
    """The columns at these positions, each with its declared or inferred type."""
    names = source.names if _is_all(source, at) else tuple(source.names[i] for i in at)
    found = Findings(list(source.notes))
    values, discrete = gather_numbers(source, at, declared, found)
    check_finite(source, names, values)
    coded = may_hold_codes(values)
    doubtful = coded | ~plainly_continuous(values)
    if declared or source.labels:
        doubtful |= [name in declared or name in source.labels for name in names]
    types: list[Any] = ["continuous"] * len(at)
    levels: list[Any] = [()] * len(at)
    stored = values
    for j in np.flatnonzero(doubtful).tolist():
        name, cells = names[j], values[:, j]
        with found.about(name):
            if j not in discrete:
                free = name not in declared
                numbers = _blank_codes(source, name, cells, found) if coded[j] and free else cells
                column = _type_column(source, name, numbers, declared, found.notes)
                if free and not column.levels and _is_category(source, name, values, j, found):
                    column = type_numbers(name, numbers, "categorical")
                if column.values is not cells:
                    # `values` may be the caller's memory.
                    stored = values.copy(order="F") if stored is values else stored
                    stored[:, j] = column.values
            column = discrete.get(j) or column
            types[j], levels[j] = column.type, column.levels
    notes = tuple(found.notes)
    table = Table(names, (*types,), (*levels,), stored, source.left_out, notes, source.structure)
    found.raise_any(table)
    return table


def _blank_codes(source: Source, name: str, cells: Floats, found: Findings) -> Floats:
    if not (codes := missing_codes(cells)):
        return cells
    is_code = np.isin(cells, codes.values)
    shown = f"{listed(f'{code:.10g}' for code in codes.values)} ({counted(is_code.sum(), 'cell')})"
    if not codes.certain:
        raise InputError(
            f"Column {name!r} has {shown}, first in {source.place(int(is_code.argmax()))}, apart "
            'from its other values. If that means "unknown", leave those cells empty. If it is a '
            "value, declare the column's type in `types`."
        )
    found.notes.append(
        f"In column {name!r}, {shown} is read as missing, as it stands apart from all other "
        "values. To keep it, declare the column's type in `types`."
    )
    return np.where(is_code, np.nan, cells)


def _is_category(source: Source, name: str, values: Floats, at: int, found: Findings) -> bool:
    """Whether numbers that look like an amount are only labels."""
    filled = values[~np.isnan(values[:, at]), at]
    repeated = MIN_ROWS_PER_CODE * len(np.unique(filled)) <= len(filled)
    if name in source.nominal and repeated and (filled == np.floor(filled)).all():
        why = "the file marks it nominal"
    elif repeated and labels_categories(_independent_rows(source, values, at), at):
        why = "other columns jump from each of its values to the next"
    else:
        return False
    found.notes.append(
        f"Column {name!r} is read as categories, since {why}. If it is an amount, declare it "
        "continuous in `types`."
    )
    return True


def _independent_rows(source: Source, values: Floats, at: int) -> Floats:
    """One row a group, if the column is a trait of the groups: their luck makes jumps too."""
    if (groups := source.structure.groups) is None:
        return values
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    trait = np.array_equal(values[first, at][group], values[:, at], equal_nan=True)
    names_them = len(np.unique(values[first, at])) == len(first)
    return values[first] if trait and not names_them else values


def _type_column(
    source: Source,
    name: str,
    cells: NDArray[np.float64],
    declared: Mapping[str, str],
    notes: list[str],
) -> Column:
    kind, labels = declared.get(name), source.labels.get(name)
    if not labels or kind == "continuous":
        column = type_numbers(name, cells, kind)
        unordered = not kind and column.levels and name in source.nominal
        return replace(column, type="categorical") if unordered else column
    codes = np.unique(cells[~np.isnan(cells)]).tolist()
    named = [labels[code] for code in codes if code in labels]
    if len(set(named)) == len(codes):
        kind = kind or ("ordinal" if name in source.ordinal and len(codes) > 2 else "categorical")
        return replace(type_numbers(name, cells, kind), levels=tuple(named))
    if named:
        shown = listed((f"{c:g} = {labels[c]!r}" for c in codes if c in labels), most=4)
        notes.append(
            f"Column {name!r} is read as numbers, its labelled ones too ({shown}). If a label "
            "marks a missing value, declare it missing in the file."
        )
    return type_numbers(name, cells, kind)


def _is_all(source: Source, at: list[int]) -> bool:
    return at == list(range(len(source.names)))


def gather_numbers(
    source: Source,
    at: list[int],
    declared: Mapping[str, str],
    found: Findings,
) -> tuple[NDArray[np.float64], dict[int, Column]]:
    """These columns as one matrix, and those among them that hold positions in levels."""
    cells = source.cells
    if isinstance(cells, np.ndarray):
        return np.asarray(cells if _is_all(source, at) else cells[:, at], np.float64), {}
    cells = cells if _is_all(source, at) else cells.iloc[:, at]
    dtypes = cells.dtypes.tolist()
    if all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in set(dtypes)):
        return cells.to_numpy(np.float64), {}
    from latentia.data.schema.text_columns import read_cells

    values, discrete = np.empty(cells.shape, order="F"), {}
    for j, (_, series) in enumerate(cells.items()):
        name = source.names[at[j]]
        read: Any = np.nan
        with found.about(name):
            if dtypes[j].kind not in "fiu":
                read = read_cells(source, name, series, declared.get(name), found.notes)
            elif isinstance(dtypes[j], np.dtype):
                read = series.to_numpy()
            else:
                read = series.to_numpy(np.float64, na_value=np.nan)
        if isinstance(read, Column):
            values[:, j] = read.values
            discrete[j] = replace(read, values=values[:, j])
        else:
            values[:, j] = read
    return values, discrete


def check_finite(source: Source, names: Sequence[str], values: NDArray[np.float64]) -> None:
    # One pass of BLAS clears every column that has neither a gap nor an infinity.
    with np.errstate(all="ignore"):
        doubtful = np.flatnonzero(~np.isfinite(np.ones(len(values)) @ values))
    if len(doubtful) and (infinite := np.isinf(values)).any():
        row, j = np.argwhere(infinite)[0]
        raise InputError(
            f"Column {names[j]!r} has an infinite value in {source.place(row)}. Correct it, or "
            "leave the cell empty if its value is unknown."
        )


def _not_variables(refused: Mapping[str, str]) -> str:
    holds = [f"{name!r} holds {what}" for name, what in refused.items()]
    them = "it" if len(refused) == 1 else "them"
    return (
        f"Not every column is a variable: {listed(holds, most=30)}. Leave {them} out with "
        f"{exclusion(list(refused))}, or declare a type in `types` to use one all the same."
    )


def exclusion(names: Sequence[str]) -> str:
    """The option that leaves these columns out, for Python and for the command line."""
    import shlex

    if len(names) > 30:
        return "`exclude`"
    items = ('"' + name.replace('"', '""') + '"' if {*name} & {*',"'} else name for name in names)
    return f"exclude={list(names)!r} (--exclude {shlex.quote(','.join(items))})"
