"""Users' data as named columns of cells, before anything is decided about what they mean."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from latentia.data.literals import IDENTIFIER_NAME
from latentia.data.structure import RowStructure
from latentia.runtime.arrays import Positions
from latentia.runtime.errors import InputError, check_choice, unknown_name
from latentia.runtime.names import ByName, Names, as_names

# Each column's type by its name, or one type for all columns.
Types = ByName[str] | str | None

ROW_LABELS = "row labels"
_LABEL_NAMES = ("", "rownames", "Unnamed: 0")
COLUMN_TYPES = ("continuous", "ordinal", "categorical")


class DataFrame(Protocol):
    """A frame of pandas, polars or Dask, or an Arrow table."""

    @property
    def columns(self) -> object: ...


@dataclass(frozen=True, eq=False)
class Source:
    """`cells` is a 2-D array of numbers or a pandas frame; either is addressed by position."""

    names: tuple[str, ...]
    cells: Any
    left_out: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    # Where each row stands in its file, and what the file calls such a place.
    places: Sequence[int] | None = None
    place_word: str = "row"
    # The decimal mark of numbers written as text; None where the source does not tell.
    decimal: str | None = "."
    # Whether cells were typed or saved as text, so that "*" is a gap and "TRUE" a truth value.
    from_text: bool = False
    # What Stata and SPSS say of a column: a label for each code, and whether codes have an order.
    labels: Mapping[str, Mapping[Any, str]] = field(default_factory=dict)
    ordinal: frozenset[str] = frozenset()
    nominal: frozenset[str] = frozenset()
    # What labels the rows of a frame: no columns, though they may name groups or times.
    index: Mapping[str, Any] = field(default_factory=dict)
    structure: RowStructure = field(default_factory=RowStructure)

    def take(self, rows: Positions) -> "Source":
        """These rows. A label that made a column of numbers a column of objects leaves no trace."""
        cells = self.cells
        places = np.arange(1, len(cells) + 1) if self.places is None else np.asarray(self.places)
        return replace(
            self,
            cells=cells[rows]
            if isinstance(cells, np.ndarray)
            else cells.iloc[rows].infer_objects(),
            places=places[rows].tolist(),
            index={name: labels.iloc[rows] for name, labels in self.index.items()},
            structure=self.structure.take(rows),
        )

    def place(self, row: int) -> str:
        """Where a user finds a row: "line 7" of a text file, else "row 6", counting from 1."""
        return f"{self.place_word} {row + 1 if self.places is None else self.places[row]}"


def from_memory(data: Any) -> Source:
    """A frame of any library, a dict of columns or a 2-D array as a source."""
    if isinstance(data, np.ndarray | list | tuple) and not _holds_records(data):
        return _from_array(data)
    frame, left_out = _with_named_index(_as_pandas(data))
    names = tuple(map(str, frame.columns.tolist()))
    if len(frame) == len(names) and frame.index.dtype.kind == "O":
        refuse_matrix(names, [*map(str, frame.index)])
    if len(names) > 1 and names[0] in _LABEL_NAMES and are_row_labels(names[0], frame.iloc[:, 0]):
        label = names[0] or "column 1"
        return Source(
            names[1:], frame.iloc[:, 1:], {label: ROW_LABELS}, index={label: frame.iloc[:, 0]}
        )
    levels = {str(name): at for at, name in enumerate(frame.index.names) if str(name) in left_out}
    if frame.index.names == [None] and "index" not in names and _is_dated(frame.index):
        levels["index"] = 0
    index = {name: frame.index.get_level_values(at).to_series() for name, at in levels.items()}
    return Source(names, frame, left_out, index=index)


def _is_dated(index: Any) -> bool:
    return index.dtype.kind == "M" or str(index.dtype).startswith("period")


def _with_named_index(frame: Any) -> tuple[Any, dict[str, str]]:
    """A named index is a column, unless it only tells the rows apart or dates them."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    left_out = {}
    for name in dict.fromkeys(named):
        level = frame.index.get_level_values(name)
        distinct = level.dtype.kind != "f" and level.nunique() > len(level) / 2
        if distinct or level.dtype.kind in "mM" or IDENTIFIER_NAME.fullmatch(str(name)):
            left_out[str(name)] = "it labels the rows; reset_index() makes it a column"
        else:
            frame = frame.copy(deep=False)
            frame[name] = level
    return frame, left_out


def are_row_labels(name: str, cells: Any) -> bool:
    """Whether a first column is what R or pandas put there to label the rows."""
    return name in _LABEL_NAMES and len({*cells} - {""}) == len(cells) > 0


def refuse_matrix(names: Sequence[str], row_labels: Sequence[str]) -> None:
    """Refuse a table whose rows are labelled with the names of its columns."""
    if len(row_labels) > 1 and [*names[: len(row_labels)]] == [*row_labels]:
        raise InputError(
            "The rows carry the names of the columns, so this is a correlation or covariance "
            "matrix, not a table of cases. Pass it as lt.Covariance(matrix, rows=...), or as a "
            "file with the number of rows, then the names, then the lower triangle."
        )


def _holds_records(data: Any) -> bool:
    if isinstance(data, np.ndarray):
        return data.dtype.names is not None
    return bool(data) and isinstance(data[0], Mapping)


def _from_array(data: Any) -> Source:
    cells = np.asanyarray(data, None if isinstance(data, np.ndarray) else object)
    if cells.ndim != 2:
        raise InputError(
            "A table has a row for each case and a column for each variable, with all rows "
            f"equally long, but this array has the shape {cells.shape}."
        )
    names = tuple([f"X{i}" for i in range(1, cells.shape[1] + 1)])
    if cells.dtype.kind not in "fiu":
        import pandas as pd

        return Source(names, pd.DataFrame(cells).infer_objects())
    if hasattr(cells, "mask"):
        cells = np.ma.filled(cells.astype(np.float64), np.nan)
    return Source(names, np.asarray(cells))


def _as_pandas(data: Any) -> Any:
    import pandas as pd

    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, Mapping | np.ndarray | list | tuple):
        try:
            return pd.DataFrame(dict(data) if isinstance(data, Mapping) else data)
        except ValueError as error:
            raise InputError(
                f"These columns do not make a table ({error}). Give each the same number of cells."
            ) from error
    import narwhals as nw

    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        raise InputError(
            f"This {type(data).__name__} is not a table. Pass a pandas or polars frame, an Arrow "
            "table, a dict of columns, a 2-D array or the path of a file."
        )
    if frame.implementation.is_polars():
        return _from_polars(frame)
    if frame.implementation.is_pyarrow():
        # As Python objects, dates would end with the year 9999.
        return frame.to_native().to_pandas(date_as_object=False)
    return frame.to_pandas()


def _from_polars(frame: Any) -> Any:
    """Column by column, since polars' own conversion needs pyarrow, which is an extra."""
    import narwhals as nw
    import pandas as pd

    columns = {}
    for column in frame.iter_columns():
        cells = column.to_numpy()
        if isinstance(column.dtype, nw.Enum):
            cells = pd.Categorical(cells, column.dtype.categories, ordered=True)
        columns[column.name] = cells
    return pd.DataFrame(columns)


def is_dask_frame(data: Any) -> bool:
    module = sys.modules.get("dask.dataframe")
    return module is not None and isinstance(data, module.DataFrame)


def choose_columns(
    names: Sequence[str], columns: Names | None, exclude: Names | None, gone: Mapping[str, str]
) -> tuple[list[int], dict[str, str]]:
    """The positions of the columns in use, and the excluded ones with that reason.

    `gone` are the columns that the source has left out already; excluding them is harmless.
    """
    position = dict(zip(names, range(len(names)), strict=True))
    if columns is None and exclude is None and names and len(position) == len(names):
        return list(range(len(names))), {}
    wanted = names if columns is None else tuple(dict.fromkeys(as_names(columns)))
    unwanted = dict.fromkeys(name for name in as_names(exclude) if name not in gone)
    for name in (*wanted, *unwanted):
        if name in gone and name not in position:
            raise InputError(f"Column {name!r} was left out ({gone[name]}), so it cannot be used.")
        if name not in position:
            raise unknown_name("column", name, names)
    used = [name for name in wanted if name not in unwanted]
    if not used:
        raise InputError("The table has no column to use. Check it, and `columns` and `exclude`.")
    times = Counter(names)
    for name in used:
        if times[name] > 1:
            raise InputError(f"{times[name]} columns are called {name!r}. Give each its own name.")
    return [position[name] for name in used], dict.fromkeys(unwanted, "excluded")


def declared_types(types: Types, names: Sequence[str]) -> dict[str, str]:
    """The `types` option, checked, as a type for each declared name."""
    if types is None:
        return {}
    if isinstance(types, str):
        types = dict.fromkeys(names, types)
    if not isinstance(types, Mapping):
        raise InputError('types maps columns to types, as in types={"region": "categorical"}.')
    declared, known = {str(name): kind for name, kind in types.items()}, set(names)
    for name, kind in declared.items():
        if name not in known:
            raise unknown_name("column", name, names)
        check_choice("column type", kind, COLUMN_TYPES)
    return declared
