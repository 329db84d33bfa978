"""What a column of numbers is: a measurement, a few levels, or no variable at all."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from latentia.data.literals import IDENTIFIER_NAME
from latentia.data.table import ColumnType, State

MAX_ORDINAL_LEVELS = 10
# Fewer cells than this may all differ, or count upwards, by chance.
MIN_IDENTIFIER_ROWS = 8

_DATE_NAME = re.compile(r"(?i:(.*[\W_])?(date|datum|datetime|timestamp)([\W_].*)?)|.*[a-z]Date")


@dataclass(frozen=True)
class Column:
    """One column as a table stores it."""

    values: NDArray[np.float64]
    type: ColumnType = "continuous"
    levels: tuple[State, ...] = ()


class NotAVariable(Exception):
    """A column holds something else, such as "dates"; the argument says what."""


def spread_rows(values: NDArray[Any]) -> NDArray[Any]:
    """A few rows from all over a table: enough to clear most columns of a suspicion."""
    return values[:: max(1, len(values) // 16)][:16]


def plainly_continuous(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Columns that a few rows show to be continuous, so that no one need read them whole."""
    rows = np.sort(spread_rows(values), axis=0)
    has_fraction = (rows > np.floor(rows)).any(axis=0)
    return has_fraction & ((rows[1:] > rows[:-1]).sum(axis=0) >= 2)


def type_numbers(name: str, values: NDArray[np.float64], declared: Any = None) -> Column:
    """The column that these finite numbers (NaN for a gap) make, as declared or as they look."""
    if declared == "continuous":
        return Column(values)
    ordered = np.sort(values)
    ordered = ordered[: np.searchsorted(ordered, np.inf)]
    distinct = np.append(ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]])
    whole = bool((distinct == np.floor(distinct)).all())
    kind = declared or infer_type(name, distinct, len(ordered), whole)
    if kind == "continuous":
        return Column(values)
    levels = tuple(map(int, distinct.tolist()) if whole else distinct.tolist())
    return Column(_positions(values, distinct, whole, len(ordered) < len(values)), kind, levels)


def infer_type(name: str, distinct: NDArray[np.float64], filled: int, whole: bool) -> ColumnType:
    """The type of a column with these sorted, distinct values in `filled` cells."""
    count = len(distinct)
    if (count == 2 and (whole or filled > 2)) or (count == 1 and whole):
        return "categorical"
    if not whole or not count:
        return "continuous"
    if are_days(distinct) or (distinct[0] > 10_000 and _DATE_NAME.fullmatch(name)):
        raise NotAVariable(f"dates, such as {distinct[0]:.0f}")
    if count <= MAX_ORDINAL_LEVELS and filled >= 2 * count:
        return "ordinal"
    if count >= MIN_IDENTIFIER_ROWS and (
        IDENTIFIER_NAME.fullmatch(name) or _are_serial(distinct, filled)
    ):
        raise NotAVariable("identifiers or a counter")
    return "continuous"


def _are_serial(distinct: NDArray[np.float64], filled: int) -> bool:
    """Whether whole numbers avoid repeating in a way that measurements would not."""
    count, span = len(distinct), distinct[-1] - distinct[0] + 1
    if count == filled and np.ptp(np.diff(distinct)) == 0:
        return True
    # Even the widest spread over the span gives this many repeats: the birthday problem.
    expected_repeats = filled + span * np.expm1(-filled / span)
    return bool(filled - count < min(0.1 * (expected_repeats - 14), 0.05 * filled))


def are_days(distinct: NDArray[np.float64]) -> bool:
    """Whether all numbers read as YYYYMMDD."""
    if not 19000101 <= distinct[0] <= distinct[-1] <= 21001231:
        return False
    month, day = distinct // 100 % 100, distinct % 100
    return bool(((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all())


def _positions(
    values: NDArray[np.float64], distinct: NDArray[np.float64], whole: bool, gapped: bool
) -> NDArray[np.float64]:
    if whole and len(distinct) and distinct[-1] - distinct[0] == len(distinct) - 1:
        return values - distinct[0] if distinct[0] else values
    positions = np.searchsorted(distinct, values).astype(np.float64)
    return np.where(np.isnan(values), np.nan, positions) if gapped else positions
