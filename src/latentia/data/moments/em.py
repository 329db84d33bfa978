"""The covariance of a matrix with missing cells, by EM (Dempster, Laird and Rubin 1977)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from latentia.runtime.arrays import Floats
from latentia.runtime.compiled import compiled
from latentia.runtime.executor import stop_if_abandoned
from latentia.runtime.progress import Task
from latentia.stats.linalg import standardised

MAX_ROUNDS = 200
# Keeps the precision matrix finite, yet lies below what the audit takes for an exact relation.
RIDGE = 1e-11


def em_covariance(matrix: Floats) -> Floats:
    """The covariance of the standardised columns. It is consistent if cells are missing at random
    in Gaussian data, or completely at random in any data."""
    completed, doubt = em_completion(matrix)
    return (completed.T @ completed + doubt) / len(completed)


def em_completion(matrix: Floats) -> tuple[Floats, Floats]:
    """The standardised columns with each gap's expected value, and the scatter that those lack."""
    completed = np.ascontiguousarray(standardised(matrix))
    rows, columns = completed.shape
    gap_rows, gap_columns = np.nonzero(np.isnan(completed))
    gap_starts = np.searchsorted(gap_rows, np.arange(rows + 1))
    completed[gap_rows, gap_columns] = 0.0
    # With too few rows the likelihood has no maximum, and a prior of one row gives it one.
    ridge = np.eye(columns) * (RIDGE if rows > 2 * columns else 1 / rows)
    covariance, volume = np.eye(columns), np.inf
    with Task("Estimating the covariance around the gaps") as task:
        for _ in range(MAX_ROUNDS):
            stop_if_abandoned()
            doubt = np.zeros((columns, columns))
            precision: Any = np.linalg.inv(covariance + ridge)
            _expect_gaps(completed, gap_starts, np.ascontiguousarray(gap_columns), precision, doubt)
            completed -= completed.mean(axis=0)
            previous, covariance = covariance, (completed.T @ completed + doubt) / rows
            # The determinant keeps falling while an exact relation is still coming to light.
            previous_volume, volume = volume, np.linalg.slogdet(covariance + ridge)[1]
            if np.abs(covariance - previous).max() < 1e-5 and abs(volume - previous_volume) < 1e-2:
                break
            task.advance()
    return completed, doubt


@compiled
def _expect_gaps(
    completed: Floats,
    starts: NDArray[np.intp],
    gaps: NDArray[np.intp],
    precision: Floats,
    doubt: Floats,
) -> None:
    """Put each gap's conditional mean in `completed`, and add its covariance to `doubt`."""
    columns = completed.shape[1]
    block = np.empty((columns, columns))
    pull = np.empty(columns)
    for row in range(len(completed)):
        first, count = starts[row], starts[row + 1] - starts[row]
        for i in range(count):
            completed[row, gaps[first + i]] = 0.0
        for i in range(count):
            total = 0.0
            for column in range(columns):
                total += precision[gaps[first + i], column] * completed[row, column]
            pull[i] = total
            for j in range(count):
                block[i, j] = precision[gaps[first + i], gaps[first + j]]
        # Gauss-Jordan inversion in place; the block is positive definite.
        for pivot in range(count):
            scale = 1.0 / block[pivot, pivot]
            block[pivot, pivot] = 1.0
            for j in range(count):
                block[pivot, j] *= scale
            for i in range(count):
                if i != pivot:
                    factor = block[i, pivot]
                    block[i, pivot] = 0.0
                    for j in range(count):
                        block[i, j] -= factor * block[pivot, j]
        for i in range(count):
            for j in range(count):
                completed[row, gaps[first + i]] -= block[i, j] * pull[j]
                doubt[gaps[first + i], gaps[first + j]] += block[i, j]
