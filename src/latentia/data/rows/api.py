"""From the options that name groups, times, weights and strata, and the table, to its structure."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from latentia.data.api import loaded, opened
from latentia.data.rows.cells import Cells
from latentia.data.rows.declared import ROW_ORDER, structure_of, usable_rows
from latentia.data.rows.search import Scope, StructureSearch
from latentia.data.source import Source, Types, declared_types
from latentia.data.structure import RowStructure
from latentia.data.table import Table
from latentia.runtime.errors import InputError
from latentia.runtime.names import Name, Names, as_names
from latentia.runtime.wording import counted, figure

# A column's name; None to look for one; False to take it that there is none.
Role = Name | Literal[False] | None

# From the names of the columns, the scopes in which to look, each if the one before shows nothing.
Scopes = Callable[[tuple[str, ...]], Sequence[Scope]]

_TAKEN = {
    "group": "it names the groups",
    "time": "it gives the time",
    "weights": "it holds the weights",
    "strata": "it names the strata",
}


@dataclass(frozen=True)
class RowOptions:
    """The columns that the user names as saying what a row is."""

    group: Role = None
    time: Role = None
    weights: Name | None = None
    strata: Name | None = None

    def __post_init__(self) -> None:
        seen: dict[str, str] = {}
        for role, name in vars(self).items():
            if name is True or not (name is None or isinstance(name, str | int | np.integer)):
                raise InputError(
                    f"`{role}` takes the name of one column. Put the values in a column of the "
                    "table, and pass its name."
                )
        for role, name in self.named.items():
            # Groups are sampled within strata, so one column cannot be both.
            if (other := seen.setdefault(name, role)) != role:
                raise InputError(f"{name!r} is named as both `{other}` and `{role}`. Keep one.")

    def require_none(self, what: str) -> None:
        for role in self.named:
            raise InputError(f"`{role}` is for a table's rows, and not for {what}. Leave it out.")

    @property
    def named(self) -> dict[str, str]:
        given = vars(self).items()
        return {role: str(name) for role, name in given if name is not None and name is not False}


def searched_columns(
    columns: Names | None, exclude: Names | None, types: Types, asked: Names | None = None
) -> Scopes:
    """The scope of a search, which relates all chosen columns. Those `asked` stay variables."""

    def scopes(names: tuple[str, ...]) -> list[Scope]:
        chosen = set(names if columns is None else as_names(columns)) - set(as_names(exclude))
        used, kept = [name for name in names if name in chosen], as_names(asked)
        return [Scope(used, used, fixed=kept, declared=known_types(types, names), asked=kept)]

    return scopes


def known_types(types: Types, names: tuple[str, ...]) -> Mapping[str, str]:
    """The declared types. An unknown name is left for the reading of the table to refuse."""
    return declared_types(
        types, [*names, *map(str, types)] if isinstance(types, Mapping) else names
    )


def with_structure(data: Any, options: RowOptions, scopes: Scopes, rows: bool = False) -> Any:
    """`data`, opened, with what its rows are. What is streamed is not looked into.

    If `rows` are needed, or an option names a column, a long file is loaded all the same.
    """
    if isinstance(data, Source | Table) and data.structure.settled and not options.named:
        return data
    source = loaded(data) if rows or options.named else opened(data)
    if isinstance(source, str | os.PathLike):
        source = loaded(source, only_if_short=True)
    if not isinstance(source, Source | Table):
        options.require_none("a covariance matrix, which has none")
        return source
    cells = Cells(source)
    if not cells.rows or len(set(source.names)) < len(source.names):
        for name in options.named.values():
            cells.require(name)
        if not (cells.rows and options.named):
            return source
    return _settled(source, cells, options, scopes(source.names))


def _settled(
    source: Source | Table, cells: Cells, options: RowOptions, scopes: Sequence[Scope]
) -> Any:
    columns, scope = options.named, scopes[0]
    for name in columns.values():
        cells.require(name)
    needed = None
    if scope.pair and columns:
        needed = np.all([cells.labels(name)[0] >= 0 for name in scope.targets], axis=0)
    kept = np.flatnonzero(usable_rows(cells, columns, needed))
    searches = (StructureSearch(cells, each, kept, columns.values()) for each in scopes)
    found = next(filter(None, (_found(search, options) for search in searches)), {})
    if not (columns or found):
        return replace(source, structure=RowStructure(settled=True))
    columns = {role: (columns | found)[role] for role in _TAKEN if role in columns | found}
    structure = structure_of(cells, columns, kept)
    taken = {
        name: _TAKEN[role]
        for role, name in columns.items()
        if name in source.names and not _stays(cells, role, name, scope)
    }
    structure = replace(structure, found=tuple(found), taken=taken, settled=True)
    notes = (*source.notes, *_notes(structure, len(kept), cells.rows - len(kept)))
    if len(kept) < cells.rows:
        source = replace(source, structure=RowStructure()).take(kept)
    return replace(source, structure=structure, notes=notes)


def _found(search: StructureSearch, options: RowOptions) -> dict[str, str]:
    columns, found = options.named, {}
    if options.group is None:
        found = search.group(columns.get("time"), options.time is False)
    if options.time is None and "time" not in found:
        if group := (columns | found).get("group"):
            time = search.period(group)
        else:
            time = None if "strata" in columns else search.series()
        found |= {"time": time} if time else {}
    return found


def _stays(cells: Cells, role: str, name: str, scope: Scope) -> bool:
    """Whether a column is a variable too. Time is held fixed anyway."""
    if name in scope.fixed or name not in scope.held or role == "time":
        return name in scope.fixed
    if role != "group":
        return True
    # Where whole groups are treated alike, nothing is left to compare within them.
    groups, given = cells.labels(name)[0], cells.labels(scope.targets[0])[0]
    known = (groups >= 0) & (given >= 0)
    any_of = np.zeros(groups.max() + 1, np.intp)
    any_of[groups[known]] = given[known]
    return bool((any_of[groups] != given)[known].any())


def _notes(structure: RowStructure, rows: int, dropped: int) -> Iterator[str]:
    columns = structure.columns

    def unasked(role: str, seen: str, otherwise: str) -> str:
        said = f" Nobody said so, but {seen}. If {otherwise}, pass {role}=False (--{role} '')."
        return said if role in structure.found else ""

    if group := columns.get("group"):
        yield (
            f"The rows are read as {counted(structure.unit_count, 'group')} by {group}, and only "
            "different groups count as independent."
            + unasked(
                "group", f"{group} repeats and marks rows that belong together", "it does not"
            )
        )
    if (time := columns.get("time")) and group:
        what = "What all groups share at one time" if structure.has_shared_periods else "The trend"
        yield f"{what}, by {time}, is held fixed." + unasked(
            "time", "the columns move with it", "it is no time"
        )
    elif time:
        along = "in " + time if time == ROW_ORDER else f"over {time}"
        yield (
            f"The rows are read as a series of {counted(structure.unit_count, 'period')} {along}, "
            "and a straight trend is held fixed."
            + unasked("time", "each row is like the one before it", "that order is not time")
        )
    if name := columns.get("weights"):
        weights = structure.weights
        worth = rows if weights is None else rows**2 / float(weights @ weights)
        yield (
            f"The rows stand for a population by the weights in {name}, and tell about as much as "
            f"{figure(worth)} of equal weight."
        )
    if name := columns.get("strata"):
        assert structure.strata is not None
        count = counted(int(structure.strata.max()) + 1, "stratum", "strata")
        yield f"Sampling was within {count} by {name}."
    if dropped:
        yield f"Dropped {counted(dropped, 'row')} with no weight or no place among the others."
