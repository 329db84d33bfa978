"""Tables on their way out: as pandas frames, and as CSV files that are safe to open."""

from typing import Any

import numpy as np
import pandas as pd

from latentia.data.literals import shield
from latentia.data.table import Table
from latentia.runtime.files import PathLike, write_text


def to_frame(table: Table) -> pd.DataFrame:
    """The table in the user's own values. Discrete columns are Categoricals of their levels."""
    columns: dict[str, Any] = {}
    for name, kind, levels in zip(table.names, table.types, table.levels, strict=True):
        columns[name] = values = table.column(name)
        if kind != "continuous":
            codes = np.nan_to_num(values, nan=-1).astype(np.intp)
            columns[name] = pd.Categorical.from_codes(codes, levels, ordered=kind == "ordinal")
    return pd.DataFrame(columns)


def csv_text(data: Table | pd.DataFrame) -> str:
    """A table or frame as CSV. Text that a spreadsheet would run gets an apostrophe in front.

    `read_table` takes that apostrophe off again.
    """
    frame = to_frame(data) if isinstance(data, Table) else data.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind == "O":
            codes, distinct = pd.factorize(frame.iloc[:, position])
            cells = [shield(cell) if isinstance(cell, str) else cell for cell in distinct.tolist()]
            frame.isetitem(position, np.array([*cells, None], object)[codes])
    header = [shield(str(name)) for name in frame.columns]
    return str(frame.to_csv(index=False, header=header, lineterminator="\n"))


def write_csv(data: Table | pd.DataFrame, path: PathLike) -> None:
    """Write `csv_text(data)` to a UTF-8 file, whole or not at all."""
    write_text(path, csv_text(data), data=True)
