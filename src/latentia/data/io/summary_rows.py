"""Rows that sum up other rows, such as totals and means. They are no cases."""

import re
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from latentia.data.literals import SUMMARY_LABEL, decimal_mark, is_value, read_number
from latentia.data.source import Source
from latentia.runtime.arrays import Flags, Floats
from latentia.runtime.wording import listed

# Labels are looked for, and figures checked, in the first few columns that can hold them.
_LABEL_COLUMNS, _NUMBER_COLUMNS = 3, 8
# A block of statistics above or below a table has at most this many rows.
_MOST_STATISTICS = 12
# With fewer rows in a part, one of them can equal the sum of the others by chance.
_FEWEST_SUMMED = 5
_GLANCE = 200
# The share of a column's subtotals that are expected to add up, and the odds that settle it.
_AGREEING, _ODDS = 0.9, 1e3
_TOTAL = re.compile(r"\b(sub-?)?totals?\b", re.IGNORECASE)


def without_summary_rows(source: Source) -> Source:
    """The source less such rows, with a note on where they were."""
    cells = source.cells
    if len(cells) <= _FEWEST_SUMMED:
        return source
    labelled = _labelled(cells)
    numbers = _numbers(source, whole=bool(labelled.any()))
    if np.isinf(numbers).any():  # It would pass for any statistic.
        numbers = np.where(np.isinf(numbers), np.nan, numbers)
    dropped = _at_the_ends(cells, labelled, numbers)
    if numbers.shape[1]:
        dropped |= _subtotals(numbers, labelled & ~dropped, dropped)
        dropped |= _unlabelled(numbers, dropped)
    if not dropped.any():
        return source
    where = listed((source.place(row) for row in np.flatnonzero(dropped).tolist()), most=6)
    note = f"Totals or other statistics of the rows are left out: {where}."
    return replace(source.take(np.flatnonzero(~dropped)), notes=(*source.notes, note))


def _label_columns(cells: Any) -> list[Any]:
    if isinstance(cells, np.ndarray):
        return []
    text = [j for j, dtype in enumerate(cells.dtypes.tolist()[:50]) if dtype.kind == "O"]
    # Numbers with decimal commas are text too. A label stands in the first column, or among words.
    text = [j for j in text if j == text[0] or not is_value(str(cells.iat[len(cells) // 2, j]))]
    index = [cells.index] if cells.index.dtype.kind == "O" and cells.index.nlevels == 1 else []
    return [*index, *(cells.iloc[:, j] for j in text[:_LABEL_COLUMNS])]


def _labelled(cells: Any) -> Flags:
    """The rows with a label such as Total, Mean or "North total"."""
    found = np.zeros(len(cells), bool)
    for column in _label_columns(cells):
        try:
            distinct = column.unique()
        except (TypeError, NotImplementedError):  # Cells that hold lists.
            continue
        texts = (text for text in distinct.tolist() if isinstance(text, str) and len(text) < 80)
        labels = [t for t in texts if SUMMARY_LABEL.fullmatch(t.strip()) or _TOTAL.search(t)]
        if labels:
            found |= np.asarray(column.isin(labels))
    return found


def _at_the_ends(cells: Any, labelled: Flags, numbers: Floats) -> Flags:
    """Labelled rows above or below all cases. A word that cases share, such as All, is a level."""
    found = np.zeros(len(cells), bool)
    if not labelled.any() or labelled.all():
        return found
    first, last = labelled.argmin(), len(labelled) - labelled[::-1].argmin()
    for column in _label_columns(cells):
        for row in [*range(first), *range(last, len(labelled))][: 2 * _MOST_STATISTICS]:
            label = column.array[row]
            if isinstance(label, str) and SUMMARY_LABEL.fullmatch(label.strip()):
                alone = (column == label).sum() == 1
                found[row] |= alone and _bears_out(label, numbers[row], numbers[first:last])
    return found


def _bears_out(label: str, row: Floats, cases: Floats) -> bool:
    """SE is also Sweden, SD South Dakota and Max a name, so these labels need their figures."""
    statistics: dict[str, Any] = {
        "sd": _sd,
        "se": _se,
        "min": np.fmin.reduce,
        "max": np.fmax.reduce,
        "n": _count,
    }
    if (name := label.strip().lower()) not in statistics:
        return True
    with np.errstate(all="ignore"):
        figures = statistics[name](cases)
    # Formulas for the spread differ a little.
    slack = 0.1 * figures * (name in ("sd", "se")) + 0.51 * _unit(row)
    return bool(2 * (np.abs(row - figures) <= slack).sum() >= np.isfinite(row).sum() > 0)


def _numbers(source: Source, whole: bool) -> Floats:
    """Some columns of numbers, with NaN for any text in them."""
    cells = source.cells
    if isinstance(cells, np.ndarray):
        return np.asarray(cells[:, :_NUMBER_COLUMNS], np.float64)
    columns = []
    for j in range(min(cells.shape[1], 50)):
        column = cells.iloc[:, j]
        if column.dtype.kind in "fiu":
            columns.append(column.to_numpy(np.float64, na_value=np.nan))
        elif column.dtype.kind == "O" and (source.from_text or whole):
            columns += _spelled(column, source.decimal)
        if len(columns) == _NUMBER_COLUMNS:
            break
    return np.array(columns).reshape(len(columns), len(cells)).T


def _spelled(column: Any, decimal: str | None) -> list[Floats]:
    """The column as numbers, if most of its first cells are."""
    import pandas as pd

    head = [str(cell).strip() for cell in column.iloc[:20].dropna()]
    decimal = decimal or decimal_mark(head) or "."
    if sum(read_number(cell, decimal) is not None for cell in head) <= len(head) / 2:
        return []
    texts = column.astype(str).str.replace(f"[^0-9eE+{decimal}-]", "", regex=True)
    return [pd.to_numeric(texts.str.replace(",", "."), errors="coerce").to_numpy(np.float64)]


def _subtotals(numbers: Floats, labelled: Flags, dropped: Flags) -> Flags:
    """Labelled rows among the cases that hold the sums or means of the part above or below them.

    A case with the answer "n" or "total knee" is labelled too, and its ratings are often near a
    mean. So the figures must agree far more often than those of cases do.
    """
    rows = np.flatnonzero(labelled)
    if not 0 < len(rows) <= len(numbers) / 2:
        return np.zeros(len(numbers), bool)
    edges = [-1, *rows.tolist(), len(numbers)]
    parts = [numbers[a + 1 : b][~dropped[a + 1 : b]] for a, b in pairwise(edges)]
    cases = numbers[~labelled & ~dropped]
    cases = cases[:: max(1, len(cases) // _GLANCE)]
    for side in (parts[:-1], parts[1:]):
        checked = [
            [_log_odds(numbers[row], part, cases, statistic) for statistic in (_sum, _mean)]
            for row, part in zip(rows[:200], side, strict=False)
            if len(part) > 1
        ]
        # Each column may hold sums, means, or neither.
        by_column = np.sum(checked, axis=0) if checked else np.zeros(2)
        if np.sum(np.logaddexp(np.logaddexp(*by_column), 0) - np.log(3)) > np.log(_ODDS):
            return labelled
    return np.zeros(len(numbers), bool)


def _log_odds(row: Floats, part: Floats, cases: Floats, statistic: Any) -> Floats:
    """For each figure, that it is this statistic of the part rather than one more case."""
    near, anywhere = (_matches(row, part, statistic, each).sum(axis=0) for each in (part, cases))
    chance = np.clip(np.maximum(near / len(part), (anywhere + 1) / (len(cases) + 2)), 0, _AGREEING)
    odds = np.where(
        _matches(row, part, statistic), _AGREEING / chance, (1 - _AGREEING) / (1 - chance)
    )
    return np.where(np.isnan(row), 0, np.log(odds))


def _unlabelled(numbers: Floats, dropped: Flags) -> Flags:
    """Rows that only their figures give away: sums of parts, and statistics at either end."""
    found, rows = np.zeros(len(numbers), bool), np.flatnonzero(~dropped)
    numbers = numbers[rows] if dropped.any() else numbers
    sums = _running_sums(numbers)
    found[rows[sums]] = True
    rows = np.delete(rows, sums)
    numbers = np.delete(numbers, sums, axis=0) if sums else numbers
    for order in (slice(None), slice(None, None, -1)):
        if _may_close(numbers[order]) and (count := _closing_statistics(numbers[order])):
            found[rows[order][-count:]] = True
    return found


def _running_sums(numbers: Floats) -> list[int]:
    """Rows that equal the sum of the rows since the last such row."""
    # The last of the most varied columns, as the first may be a counter that nobody sums.
    lead = np.nan_to_num(max(numbers.T[::-1], key=lambda column: len(np.unique(column[:50]))))
    before, found, start = np.cumsum(lead) - lead, list[int](), 0
    while len(found) < 200 and (first := start + _FEWEST_SUMMED) < len(lead):
        near = np.abs(before[first:] - before[start] - lead[first:]) <= 1e-3 * np.abs(lead[first:])
        candidates = (first + np.flatnonzero(near & (lead[first:] != 0)))[:20].tolist()
        row = next((r for r in candidates if _is_statistic(numbers[r], numbers[start:r], _sum)), 0)
        if not row:
            break
        found.append(row)
        start = row + 1
    # One such row amid the cases is chance: a table with subtotals has several.
    return found if found[1:] or start > len(lead) - _MOST_STATISTICS else []


def _may_close(numbers: Floats) -> bool:
    """Whether the last row is anywhere near a statistic. One pass clears nearly all tables."""
    row, head = numbers[-1], numbers[:-3][:_GLANCE]
    unseen = ~(head == row).any(axis=0)
    if len(numbers) <= _GLANCE or not unseen.any():
        return bool(unseen.any())
    with np.errstate(all="ignore"):
        origin = np.nan_to_num(np.fmax.reduce(head))
        shifted = np.subtract(numbers[:-1].T, origin[:, None], order="C")
        filled = np.isfinite(shifted)
        shifted[~filled] = 0
        # Over the cases above the last three rows, the last two and the last one.
        count, first, second = (
            np.cumsum([powers[:, :-2].sum(axis=1), powers[:, -2], powers[:, -1]], axis=0)
            for powers in (filled, shifted, np.square(shifted))
        )
        mean, sd = origin + first / count, np.sqrt((second - first**2 / count) / (count - 1))
        slack = _unit(row) + 1e-9 * (np.abs(row) + sd * count)
        rounding = (_unit(head[:20]).min(axis=0) % 1) * np.sqrt(len(numbers))
        near = np.abs([mean * count - row, mean - row, sd - row]) <= slack
        near[0] |= np.abs(mean * count - row) <= slack + rounding
    return bool(
        ((near.sum(axis=2) >= np.isfinite(row).sum() / 2) & (near & unseen).any(axis=2)).any()
    )


def _closing_statistics(numbers: Floats) -> int:
    """How many of the last rows, up to three, are statistics of all rows above them."""
    for count in (3, 2, 1):
        cases = numbers[:-count]
        if len(cases) >= _FEWEST_SUMMED and all(
            _is_statistic(row, cases, _sum, _mean, _sd) for row in numbers[-count:]
        ):
            return count
    return 0


def _is_statistic(row: Floats, cases: Floats, *statistics: Any) -> bool:
    """Whether most of the row's figures are one statistic, to more digits than chance gives."""
    needed = max(1, (np.isfinite(row).sum() + 1) // 2)
    for statistic in statistics:
        agree = _matches(row, cases, statistic)
        # A figure that cases have too, such as a mean rounded to 0, shows nothing.
        if (
            agree.sum() >= needed
            and (agree := agree & ~(cases == row).any(axis=0)).any()
            and _surprise(row[agree], cases[:, agree]) > 1e5
        ):
            return True
    return False


def _matches(row: Floats, cases: Floats, statistic: Any, figures: Floats | None = None) -> Flags:
    """Whether the row's figures, or other `figures`, are the statistic to the row's digits.

    Sheets sum unrounded cells, so a sum may be off by the rounding of all its terms.
    """
    with np.errstate(all="ignore"):
        slack = _unit(row) * 0.51 + 1e-14 * np.abs(row)
        if statistic is _sum:
            slack = slack + (_unit(cases[:20]).min(axis=0) % 1) * np.sqrt(len(cases))
        return np.abs(statistic(cases) - (row if figures is None else figures)) <= slack


def _unit(figures: Floats) -> Floats:
    """The last decimal place that each figure shows."""
    scaled = np.multiply.outer(10.0 ** np.arange(10), figures)
    return 10.0 ** -(np.abs(np.rint(scaled) - scaled) > 1e-14 * np.abs(scaled)).sum(axis=0)


def _surprise(figures: Floats, cases: Floats) -> float:
    """The rough odds against one more case hitting these figures."""
    low, high = np.fmin.reduce(cases), np.fmax.reduce(cases)
    beyond = np.maximum(figures - high, low - figures) / np.maximum(high - low, 1e-300)
    places = (high - low) / np.maximum(_unit(figures), _unit(cases[:20]).min(axis=0))
    odds = np.maximum(places / 4, 1) * (1 + np.clip(beyond, 0, 10)) ** 5
    return float(np.prod(np.where(high > low, odds, 1.0)))


def _count(cases: Floats) -> Floats:
    return np.isfinite(cases).sum(axis=0)


def _sum(cases: Floats) -> Floats:
    return np.nansum(cases, axis=0)


def _mean(cases: Floats) -> Floats:
    return _sum(cases) / _count(cases)


def _sd(cases: Floats) -> Floats:
    return np.sqrt(_sum(np.square(cases - _mean(cases))) / (_count(cases) - 1))


def _se(cases: Floats) -> Floats:
    return _sd(cases) / np.sqrt(_count(cases))
