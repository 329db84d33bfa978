"""Numbers such as -99 and 999 that stand for "no answer"."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from latentia.runtime.arrays import Floats

_NINES = [10.0**digits - 1 for digits in range(2, 10)] + [99.9, 999.9, 9999.9, 99.99, 999.99]
# Surveys tell "refused" from "don't know" by neighbouring codes.
_OTHERS = [float(d * n) for d in "78" for n in range(2, 7)] + [97, 98, 996, 997, 998, 9997, 9998]
_SHORT = [-1.0, -7.0, -8.0, -9.0, 8.0, 9.0]
_CODES = np.array([*(sign * code for code in _NINES + _OTHERS for sign in (1, -1)), *_SHORT])
# Fewer equal values than this can fall together by chance.
MIN_HEAP = 5
_SAMPLED_ROWS = 128


@dataclass(frozen=True)
class MissingCodes:
    """Codes that are not `certain` could also be measurements, such as an age of 99."""

    values: tuple[float, ...]
    certain: bool


def may_hold_codes(values: Floats) -> NDArray[np.bool_]:
    """The columns that have a code at an end of their range, or among a few of their rows."""
    if not len(values):
        return np.zeros(values.shape[1], bool)
    suspect = np.isin([np.fmin.reduce(values), np.fmax.reduce(values)], _CODES).any(axis=0)
    sample = values[:: max(1, len(values) // _SAMPLED_ROWS)]
    return suspect | ((sample == -99) | (sample == -999) | (sample == 999)).any(axis=0)


def missing_codes(column: Floats) -> MissingCodes | None:
    """The codes that stand apart from the column's other values, if any do."""
    distinct, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    is_code = np.isin(distinct, _CODES)
    # Among prices such as 19 and 49, 99 is a price.
    others = distinct[~is_code]
    if len(others) < 2 or np.mean(others % 10 >= 9) > 0.5:
        return None
    found = [
        _heaped(distinct, counts, is_code),
        _apart(distinct, counts, is_code),
        _apart(distinct[::-1], counts[::-1], is_code[::-1]),
    ]
    for certain in (True, False):
        values = {v for each in found if each and each.certain == certain for v in each.values}
        if values:
            return MissingCodes(tuple(sorted(values)), certain)
    return None


def _heaped(
    distinct: Floats, counts: NDArray[np.intp], is_code: NDArray[np.bool_]
) -> MissingCodes | None:
    """Long codes that are far commoner than any other value of a column with decimals."""
    others = distinct[~is_code]
    if np.mean(others != np.floor(others)) < 0.5:
        return None
    usual = np.quantile(counts[~is_code], 0.95)
    heaped = np.isin(np.abs(distinct), _NINES) & (counts >= MIN_HEAP * usual)
    # A heap that ends a range without a gap is a ceiling, as with incomes cut off at 99,999.
    heaped &= (distinct < 0) | (distinct > others[-1] + np.ptp(others) / 10)
    return MissingCodes(tuple(distinct[heaped].tolist()), True) if heaped.any() else None


def _apart(
    distinct: Floats, counts: NDArray[np.intp], is_code: NDArray[np.bool_]
) -> MissingCodes | None:
    """The codes at the start of `distinct`, if a gap parts them from the other values."""
    for count in range(min(int(is_code.argmin()), len(distinct) - 2), 0, -1):
        codes, rest, cells = distinct[:count], distinct[count:], counts[:count].sum()
        measured = rest[: len(rest) - int(is_code[::-1].argmin())] if rest[-1] ** 2 > 100 else rest
        gap, span = abs(rest[0] - codes[-1]), np.ptp(measured)
        # A tail thins out. Codes are a heap beyond a gap wider than as many values nearby take up.
        nearby = min(int(np.searchsorted(counts[count:].cumsum(), 2 * cells)), len(measured) - 1)
        heap = cells >= MIN_HEAP and gap > max(abs(rest[nearby] - rest[0]), 2)
        nines = np.isin(np.abs(codes), _NINES).any()
        far = gap > 5 * span and (nines or cells >= MIN_HEAP)
        only_negative = codes[0] <= -9 and codes[-1] < 0 <= rest[0]
        if abs(codes[-1]) < 10:
            certain = only_negative and gap > 2
        elif codes[0] < 0 or codes[0] > 100:
            certain = far or (nines and (gap > span or heap or only_negative))
        else:
            certain = far or (nines and gap > span and cells >= MIN_HEAP)
        # A 9 below the other values, as in years of schooling, is no code.
        nine = codes[0] == -9 or (codes[0] == 9 and rest[0] < 9)
        if certain or (heap and (nines or nine)):
            return MissingCodes(tuple(codes.tolist()), bool(certain))
    return None
