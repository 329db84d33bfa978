"""What a column that is not plainly numeric holds: levels, numbers written as text, or neither."""

import datetime
import re
import unicodedata
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from latentia.data.literals import (
    GAP_SIGNS,
    GAP_WORDS,
    TRUTH,
    AmbiguousNumber,
    is_date,
    plain_numbers,
    read_numbers,
    tidy,
)
from latentia.data.schema.numeric_columns import (
    MAX_ORDINAL_LEVELS,
    MIN_IDENTIFIER_ROWS,
    Column,
    NotAVariable,
)
from latentia.data.source import Source
from latentia.data.table import State
from latentia.runtime.errors import InputError
from latentia.runtime.wording import counted, listed

_TIMES = (datetime.date, datetime.time, datetime.timedelta, pd.Period, np.datetime64)
# "3+", ">5", "1-2", "5 or more": a band among a few numbers is a level, not a slip.
_BAND = re.compile(r"[<>≤≥]=?\s*\d+|\d+\s*(\+|[-–]\s*\d+|[ _]?(or |and )?(more|less|over|plus))")


def read_cells(
    source: Source, name: str, series: pd.Series, declared: Any, notes: list[str]
) -> Column | NDArray[np.float64]:
    """A discrete column, or the numbers that the cells spell. Remarks are added to `notes`."""
    if series.dtype.kind in "mM":
        return _read_times(series, declared)
    if (plain := _plain_column(series, source.decimal)) is not None:
        return plain
    cells = _Cells(source, name, series)
    if declared != "continuous" and cells.declared_levels:
        if declared is None and not series.dtype.ordered:
            cells.check_is_variable()
        return cells.as_levels(declared or ("ordinal" if series.dtype.ordered else "categorical"))
    if (numbers := cells.as_numbers(declared)) is not None:
        return numbers
    if declared is None:
        cells.check_is_variable()
        cells.check_spellings()
    column = cells.as_levels(declared or "categorical")
    if declared == "ordinal" and len(column.levels) > 2:
        raise InputError(
            f"Column {name!r} is declared ordinal, but text does not tell the order of "
            f"{listed(map(repr, column.levels), most=4)}. Number the levels, or pass an ordered "
            "pandas Categorical, or declare the column categorical."
        )
    notes.extend(_level_notes(name, column.levels))
    return column


def _plain_column(series: pd.Series, decimal: str | None) -> NDArray[np.float64] | None:
    """Text that is plainly numbers. Most columns of words show in their first cell."""
    if isinstance(series.dtype, pd.CategoricalDtype) or not len(series):
        return None
    if isinstance(first := series.array[0], str) and not plain_numbers([first], decimal):
        return None
    if pd.api.types.infer_dtype(series) != "string":
        return None
    numbers = np.array(plain_numbers(series.fillna("").tolist(), decimal) or [])
    return None if np.isnan(numbers).all() else numbers


def _read_times(series: pd.Series, declared: Any) -> NDArray[np.float64]:
    """Days, counted from 1970 for dates."""
    if declared is None:
        raise NotAVariable("dates" if series.dtype.kind == "M" else "lengths of time")
    if series.dtype.kind == "M":
        series = pd.to_datetime(series, utc=True) - pd.Timestamp(0, tz="UTC")
    return (series / pd.Timedelta(days=1)).to_numpy(np.float64, na_value=np.nan)


class _Cells:
    """A column as its distinct values and, for each row, a code into them (-1 for a gap)."""

    def __init__(self, source: Source, name: str, series: pd.Series) -> None:
        self.source, self.name = source, name
        self.declared_levels = isinstance(series.dtype, pd.CategoricalDtype)
        try:
            codes, distinct = (
                (series.array.codes, series.dtype.categories)
                if self.declared_levels
                else pd.factorize(series)
            )
        except (TypeError, NotImplementedError) as error:
            raise NotAVariable("lists or other nested values") from error
        self.codes = np.asarray(codes, np.intp)
        self.values = [self._tidy(value) for value in distinct.tolist()]
        self.filled = [i for i, value in enumerate(self.values) if value is not None]
        if source.from_text and "**" not in self.values:
            self._blank([i for i in self.filled if self.values[i] in GAP_SIGNS])
        words = {i: str(self.values[i]).lower() for i in self.filled}
        self.gap_words = {i for i, word in words.items() if word in GAP_WORDS}
        if source.from_text and {*words.values()} - GAP_WORDS == TRUTH.keys():
            self.values = [TRUTH.get(words.get(i, "")) for i in range(len(self.values))]
            self._blank(self.gap_words)
            self.gap_words = set()

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    def _tidy(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, bytes):
            value = value.decode(errors="backslashreplace")
        if isinstance(value, str):
            return (tidy(value) if self.source.from_text else value) if value.strip() else None
        if isinstance(value, Decimal):
            value = float(value)
        if isinstance(value, float) and value != value:
            return None
        return value if isinstance(value, (Real, *_TIMES)) else str(value)

    def _blank(self, gaps: Any) -> None:
        self.filled = [i for i in self.filled if i not in gaps]

    def _spread(self, at: list[int], numbers: Any) -> NDArray[np.float64]:
        """For each row the number of its value, given for the values `at`."""
        lookup = np.full(len(self.values) + 1, np.nan)
        lookup[at] = numbers
        return lookup.take(self.codes)

    def _first(self, among: list[int]) -> str:
        row = int(np.argmax(np.isin(self.codes, among)))
        return f"{str(self.values[self.codes[row]])[:60]!r} in {self.source.place(row)}"

    def as_levels(self, kind: Any) -> Column:
        states = _as_states([self.values[i] for i in self.filled])
        levels = list(dict.fromkeys(states))
        if not self.declared_levels:
            levels.sort(key=lambda level: (isinstance(level, str), level))
        position = {level: i for i, level in enumerate(levels)}
        return Column(self._spread(self.filled, [position[s] for s in states]), kind, tuple(levels))

    def as_numbers(self, declared: Any) -> NDArray[np.float64] | None:
        """The numbers that the cells spell, or None if they are words."""
        rest = [i for i in self.filled if i not in self.gap_words]
        if declared != "continuous":
            if not rest and len(self.gap_words) > 1:
                return None
            if rest and all(isinstance(self.values[i], bool) for i in rest):
                return None
        numbers = self._parse(rest)
        strays = [i for i in rest if i not in numbers]
        if not strays:
            return self._spread(list(numbers), list(numbers.values()))
        if declared == "continuous" or (declared is None and self._are_slips(strays, [*numbers])):
            others = int(self.counts[strays].sum()) - 1
            raise InputError(
                f"Column {self.name!r} should hold numbers, but has {self._first(strays)}"
                + (f" and text in {counted(others, 'more cell')}" if others else "")
                + ". Correct that, leave a cell empty if its value is unknown, or declare the "
                "column categorical in `types`."
            )
        return None

    def _parse(self, at: list[int]) -> dict[int, float]:
        """The number in each of these values that holds one."""
        numbers = {i: float(self.values[i]) for i in at if isinstance(self.values[i], Real)}
        texts = {i: self.values[i] for i in at if isinstance(self.values[i], str)}
        try:
            spelled = read_numbers(list(texts.values()), self.source.decimal)
        except AmbiguousNumber as error:
            doubtful = [i for i, text in texts.items() if text == error.args[0]]
            raise InputError(
                f"Column {self.name!r} has {self._first(doubtful)}, and nothing tells whether "
                "that mark sets off decimals or thousands. Save the numbers without thousands "
                "marks, and with decimal points in a comma-separated file."
            ) from error
        return numbers | {i: x for i, x in zip(texts, spelled, strict=True) if x is not None}

    def _are_slips(self, strays: list[int], numbers: list[int]) -> bool:
        """Whether text stands among numbers by mistake, rather than beside them as levels."""
        if not numbers:
            return False
        if len(numbers) > MAX_ORDINAL_LEVELS:
            return len(numbers) > len(strays) or self.counts[numbers].sum() > len(self.codes) / 2
        odd = [i for i in strays if not _BAND.fullmatch(str(self.values[i]))]
        share = self.counts[strays].sum() / self.counts[self.filled].sum()
        rare = share < 0.05 or (share < 0.2 and self.counts[strays].sum() == 1)
        wordless = not any(letter.isalpha() for i in odd for letter in str(self.values[i]))
        return bool(odd) and (rare or (wordless and share < 0.5))

    def check_is_variable(self) -> None:
        values = [self.values[i] for i in self.filled if i not in self.gap_words]
        if not values:
            return
        dates = [v for v in values if isinstance(v, _TIMES) or is_date(str(v))]
        if len(dates) > len(values) / 2:
            raise NotAVariable(f"dates or times, such as {str(dates[0])!r}")
        if len(values) < MIN_IDENTIFIER_ROWS:
            return
        distinct, cells = len(values), self.counts[self.filled].sum()
        words = sum(str(value).count(" ") + 1 for value in values) / distinct
        if distinct == cells or distinct > max(20, cells / 2):
            raise NotAVariable("free text" if words > 3 else "identifiers")
        if distinct > 20 and words > 8:
            raise NotAVariable("free text")

    def check_spellings(self) -> None:
        """Refuse "Yes" or "yes." beside "yes", though not the genotypes "Aa" and "aa"."""
        first: dict[str, int] = {}
        for i in self.filled:
            text = str(self.values[i])
            word = " ".join(unicodedata.normalize("NFKC", text).split()).removesuffix(".")
            other = first.setdefault(word.casefold() if len(word) > 2 else word, i)
            if str(self.values[other]) != text:
                raise InputError(
                    f"Column {self.name!r} has {self._first([other])} and {self._first([i])}. "
                    "Spell them alike, or declare the column categorical in `types` if they are "
                    "different levels."
                )


def _as_states(values: list[Any]) -> list[State]:
    if all(isinstance(value, float) and value.is_integer() for value in values):
        return [int(value) for value in values]
    return [value if isinstance(value, str | int | float) else str(value) for value in values]


def _level_notes(name: str, levels: tuple[State, ...]) -> list[str]:
    doubtful = [level for level in levels if str(level).lower() in GAP_WORDS | {"?"}]
    if not doubtful:
        return []
    return [
        f"In column {name!r}, {listed(map(repr, doubtful))} counts as a level like any other. "
        "If it marks a missing value, leave those cells empty."
    ]
