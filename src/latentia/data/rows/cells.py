"""Any column of a source as labels, numbers or times, whether or not it could be a variable."""

import re
import warnings
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from latentia.data.literals import GAP_SIGNS, is_date
from latentia.data.schema.infer import Findings, check_finite, gather_numbers
from latentia.data.schema.numeric_columns import are_days
from latentia.data.source import Source
from latentia.data.table import Table
from latentia.runtime.arrays import Floats, Positions
from latentia.runtime.errors import InputError, unknown_name

_GAPS = GAP_SIGNS | {"", "NA", "N/A", "NaN", "nan", "NULL", "null", ".", "?"}
# 1999Q4, 1999-Q4, 1999 q4, Q4 1999, Q41999; and Stata's 1999m12 and 1999w52.
_PART_OF_YEAR = re.compile(
    r"(?P<year>\d{4})[-_ :]?(?P<unit>[qmw])(?P<part>\d\d?)|q(?P<quarter>[1-4])[-_ /]?(?P<of>\d{4})",
    re.IGNORECASE,
)
_SMALL_CELLS, _FEW_COLUMNS = 500_000, 16
_PARTS = {"q": 4, "m": 12, "w": 53}


class Cells:
    """The columns of a source, and the labels of its rows, by name."""

    def __init__(self, source: Source | Table) -> None:
        if isinstance(source, Table):
            from latentia.data.io.export import to_frame

            cells = to_frame(source) if any(source.levels) else source.values
            source = Source(source.names, cells, source.left_out)
        self.source, self.rows = source, len(source.cells)
        self.names = (*source.names, *source.index)
        self._raw: dict[str, Any] = {}
        self._dated: dict[str, bool] = {}
        self._labels: dict[str, tuple[Positions, Any]] = {}

    @cached_property
    def _positions(self) -> dict[str, int]:
        return dict(zip(self.source.names, range(len(self.source.names)), strict=True))

    def require(self, name: str) -> None:
        if name not in self._positions and name not in self.source.index:
            if why := self.source.left_out.get(name):
                raise InputError(f"Column {name!r} was left out ({why}), so it cannot be used.")
            raise unknown_name("column", name, self.names)
        if (count := self.source.names.count(name)) > 1:
            raise InputError(f"{count} columns are called {name!r}. Give each its own name.")

    def place(self, row: int | np.integer) -> str:
        return self.source.place(int(row))

    def raw(self, name: str) -> Any:
        """A plain array where NumPy has the column's type, and else a pandas Series."""
        if name not in self._raw:
            cells, at = self.source.cells, self._positions.get(name)
            if isinstance(cells, np.ndarray):
                return cells[:, at]
            if at is None:
                series = self.source.index[name]
            else:
                series = cells[self._keys[at]] if cells.columns.is_unique else cells.iloc[:, at]
            plain = isinstance(series.dtype, np.dtype) and series.dtype.kind in "fiubM"
            self._raw[name] = series.to_numpy() if plain else series
        return self._raw[name]

    @cached_property
    def _keys(self) -> list[Any]:
        return list(self.source.cells.columns.tolist())

    @cached_property
    def kinds(self) -> dict[str, str]:
        """NumPy's letter for each column's kind of value."""
        source = self.source
        if isinstance(source.cells, np.ndarray):
            return dict.fromkeys(source.names, source.cells.dtype.kind)
        dtypes = (*source.cells.dtypes.tolist(), *(each.dtype for each in source.index.values()))
        return {name: dtype.kind for name, dtype in zip(self.names, dtypes, strict=True)}

    def block(self, names: list[str], rows: slice) -> Floats:
        """Some rows of columns of numbers."""
        cells, at = self.source.cells, [self._positions[name] for name in names]
        if isinstance(cells, np.ndarray):
            return np.asarray(cells[rows][:, at], np.float64)
        if self._numeric is not None:
            return self._numeric[rows][:, at]
        if len(at) <= _FEW_COLUMNS and all(isinstance(self.raw(n), np.ndarray) for n in names):
            columns = np.array([self.raw(name)[rows] for name in names], np.float64)
            return columns.reshape(len(names), len(range(self.rows)[rows])).T
        return cells.iloc[rows].iloc[:, at].to_numpy(np.float64, na_value=np.nan)

    @cached_property
    def _numeric(self) -> Floats | None:
        """A small frame of numbers alone, which is far quicker to take apart as an array."""
        cells, kinds = self.source.cells, self.kinds
        small = not isinstance(cells, np.ndarray) and cells.size <= _SMALL_CELLS
        if not (small and all(kinds[name] in "fiu" for name in self.source.names)):
            return None
        return cells.to_numpy(np.float64, na_value=np.nan)

    def plain_numbers(self, name: str) -> Floats:
        """A column of numbers or truth values, unchecked."""
        if name in self._positions and self._numeric is not None:
            return self._numeric[:, self._positions[name]]
        if isinstance(raw := self.raw(name), np.ndarray):
            return raw.astype(np.float64, copy=False)
        return raw.to_numpy(np.float64, na_value=np.nan)

    def numbers(self, name: str) -> Floats:
        """With NaN for a gap. Text that is no number is an error."""
        raw = self.raw(name)
        if isinstance(raw, np.ndarray) and raw.dtype.kind == "M":
            return (raw - np.datetime64(0, "D")) / np.timedelta64(1, "D")
        if isinstance(raw, np.ndarray):
            values = raw.astype(np.float64)[:, None]
        else:
            found, alone = Findings(), replace(self.source, names=(name,), cells=raw.to_frame())
            values, _ = gather_numbers(alone, [0], {name: "continuous"}, found)
            found.raise_any()
        check_finite(self.source, [name], values)
        return values[:, 0]

    def labels(self, name: str) -> tuple[Positions, Any]:
        """Each row's position among the distinct values, or -1 for a gap; and those values.

        Numbers and dates come in rising order.
        """
        if name not in self._labels:
            self._labels[name] = self._factorised(name)
        return self._labels[name]

    def _factorised(self, name: str) -> tuple[Positions, Any]:
        import pandas as pd

        if (kind := self.kinds[name]) in "fiu" and (found := _counted(self.plain_numbers(name))):
            return found
        raw = self.raw(name)
        try:
            codes, distinct = pd.factorize(raw, sort=kind != "O")
        except (TypeError, NotImplementedError):
            raise InputError(f"Column {name!r} holds lists. Give each row one value.") from None
        if kind != "O":
            return codes, distinct
        texts = distinct.tolist()
        if all(isinstance(v, str) and v == v.strip() and v not in _GAPS for v in texts):
            return codes, np.array(texts, object)
        values = [v.strip() if isinstance(v, str) else v for v in distinct.tolist()]
        cleaned = [None if isinstance(v, str) and v in _GAPS else v for v in values]
        merged, distinct = pd.factorize(pd.Series(cleaned, dtype=object))
        return np.append(merged, -1)[codes], distinct

    def holds_dates(self, name: str) -> bool:
        """Whether its first filled cell is a date or a part of a year."""
        if name not in self._dated:
            self._dated[name] = self._starts_with_dates(name, self.kinds[name])
        return self._dated[name]

    def _starts_with_dates(self, name: str, kind: str) -> bool:
        if kind in "mMb":
            return kind == "M"
        if kind in "fiu":
            head = self.plain_numbers(name)[:20]
            return bool((head > 1e7).any()) and are_days(np.sort(head[~np.isnan(head)]))
        cells = (str(cell).strip() for cell in islice(self.raw(name).array, 20))
        first = next((text for text in cells if text not in _GAPS | {"None", "NaT"}), "")
        return is_date(first) or bool(_PART_OF_YEAR.fullmatch(first))

    def times(self, name: str) -> Floats:
        """Numbers that rise with time; for dates, days. NaN marks a gap."""
        import pandas as pd

        kind, dates = self.kinds[name], self.holds_dates(name)
        if kind in "mM" or (kind != "O" and not dates):
            return self.numbers(name)
        codes, distinct = self.labels(name)
        dtype = self.raw(name).dtype
        if dates:
            times = self._read_dates(name, distinct)
        elif isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
            return np.where(codes < 0, np.nan, self.raw(name).cat.codes)
        else:
            try:
                return self.numbers(name)
            except InputError:
                times = np.array(pd.to_numeric(pd.Series(distinct), errors="coerce"), np.float64)
        for at in np.flatnonzero(np.isnan(times))[:1]:
            raise InputError(
                f"Column {name!r} has {str(distinct[at])[:60]!r} in "
                f"{self.place(np.argmax(codes == at))}, which is no time. Give numbers, or dates "
                "such as 2024-01-31."
            )
        return np.append(times, np.nan)[codes]

    def _read_dates(self, name: str, distinct: Any) -> Floats:
        import pandas as pd

        numeric = self.kinds[name] != "O"
        texts = [f"{value:.0f}" if numeric else str(value) for value in distinct.tolist()]
        if _PART_OF_YEAR.fullmatch(texts[0]):
            return np.array([_part_of_year(text) for text in texts])
        readings = []
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            for day_first in (False, True)[: 1 if texts[0][:4].isdigit() else 2]:
                read = pd.to_datetime(texts, errors="coerce", dayfirst=day_first, utc=True)
                readings.append(((read - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)).values)
        # 01/02 may be either way round. The reading that fits more cells, or more evenly, wins.
        return min(readings, key=lambda days: (np.isnan(days).sum(), _unevenness(days)))


def _counted(values: Floats) -> tuple[Positions, Floats] | None:
    """The labels of whole numbers that lie close together, without sorting or hashing."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if not (high - low <= 4 * len(values) and abs(low) < 2**52):
        return None
    shifted = np.fmax(values - (low - 1), 0)
    if ((steps := shifted.astype(np.intp)) != shifted).any():
        return None
    occurs = np.bincount(steps) > 0
    occurs[0] = False
    return (occurs.cumsum() - 1)[steps], np.flatnonzero(occurs) + (low - 1)


def _part_of_year(text: str) -> float:
    if not (parts := _PART_OF_YEAR.fullmatch(text)):
        return np.nan
    if parts["quarter"]:
        return 4 * int(parts["of"]) + int(parts["quarter"])
    return _PARTS[parts["unit"].lower()] * int(parts["year"]) + int(parts["part"])


def _unevenness(times: Floats) -> float:
    steps = np.diff(np.sort(times[~np.isnan(times)]))
    return float(steps.std() / steps.mean()) if steps.any() else np.inf
