"""Tetrad's covariance files: the number of rows, the names, then the lower triangle."""

import re
from collections.abc import Sequence
from itertools import islice

import numpy as np

from latentia.data.covariance import Covariance
from latentia.data.literals import read_number, tidy
from latentia.runtime.errors import InputError
from latentia.runtime.wording import counted


def read_triangle(lines: Sequence[str]) -> Covariance | None:
    """The matrix in these lines, or None if they are not such a file."""
    # "/covariance" opens the older form, and "//" a comment.
    records = ((at, line) for at, line in enumerate(lines, 1) if line.strip()[:1] not in ("", "/"))
    head = list(islice(records, 3))
    if len(head) < 3 or not (rows := re.fullmatch(r"\s*(\d{1,15})[\s,;]*", head[0][1])):
        return None
    separator = next((mark for mark in "\t;," if mark in head[1][1].strip()), None)
    names = _fields(head[1][1], separator)
    is_triangle = len(_fields(head[2][1], separator)) == 1
    if len(names) < 2:
        return None
    body = [head[2], *islice(records, len(names))]
    if len(body) != len(names) and not is_triangle:
        return None  # A table under a title such as "2024".
    if len(body) != len(names):
        raise InputError(
            f"This covariance file names {counted(len(names), 'column')}, so it needs as many "
            "lines of numbers, one for each. Check the names and the last lines."
        )
    matrix = np.zeros((len(names), len(names)))
    for i, (at, line) in enumerate(body):
        count = i + 1 if is_triangle else len(names)
        matrix[i, :count] = _numbers(_fields(line, separator), count, at)
    if is_triangle:
        matrix += np.tril(matrix, -1).T
    return Covariance(matrix, int(rows[1]), names)


def _fields(line: str, separator: str | None) -> list[str]:
    return [tidy(field).strip('"') for field in line.split(separator) if field.strip()]


def _numbers(fields: list[str], count: int, at: int) -> list[float]:
    read = [read_number(field.replace(",", "."), ".") for field in fields]
    numbers = [number[0] for number in read if number and np.isfinite(number[0])]
    if not len(numbers) == len(fields) == count:
        raise InputError(
            f"Line {at} of this covariance file should hold {counted(count, 'number')}, but "
            f"holds {' '.join(fields)[:60]!r}. Correct it."
        )
    return numbers
