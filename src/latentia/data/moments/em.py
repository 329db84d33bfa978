"""The covariance of a matrix with missing cells, by EM (Dempster, Laird and Rubin 1977)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from latentia.runtime.arrays import Flags, Floats, Positions
from latentia.runtime.compiled import compiled
from latentia.runtime.executor import stop_if_abandoned
from latentia.runtime.progress import Task
from latentia.stats.linalg import rows_with_scatter, standardised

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
    values = np.ascontiguousarray(standardised(matrix))
    rows, columns = values.shape
    order, whole = _Patterns.of(values)
    brief = whole.condensed()
    # With too few rows the likelihood has no maximum, and a prior of one row gives it one.
    ridge = np.eye(columns) * (RIDGE if rows > 2 * columns else 1 / rows)
    covariance, volume, centre, mean = np.eye(columns), np.inf, np.zeros(columns), np.zeros(columns)
    with Task("Estimating the covariance around the gaps") as task:
        for _ in range(MAX_ROUNDS):
            stop_if_abandoned()
            precision: Any = np.linalg.inv(covariance + ridge)
            centre += mean
            brief.values -= np.outer(brief.ones, mean)
            doubt, mean = brief.expect(precision), brief.ones @ brief.values / rows
            scatter = brief.values.T @ brief.values + doubt
            previous, covariance = covariance, scatter / rows - np.outer(mean, mean)
            # The determinant keeps falling while an exact relation is still coming to light.
            previous_volume, volume = volume, np.linalg.slogdet(covariance + ridge)[1]
            if np.abs(covariance - previous).max() < 1e-5 and abs(volume - previous_volume) < 1e-2:
                break
            task.advance()
    whole.values -= centre
    doubt = whole.expect(precision)
    values[order] = whole.values
    values -= mean
    # Beside an exact relation, rounding in the inverses would leave it no covariance.
    root = rows_with_scatter((doubt + doubt.T) / 2)
    return values, root.T @ root


@dataclass
class _Patterns:
    """Rows sorted by their gaps. Those of pattern g begin at `starts[g]`, and stand for `sizes[g]`.

    `ones` is the column of the intercept.
    """

    values: Floats
    ones: Floats
    gaps: Flags
    starts: Positions
    sizes: Positions

    @classmethod
    def of(cls, values: Floats) -> tuple[Positions, "_Patterns"]:
        gaps = np.isnan(values)
        keys = np.ascontiguousarray(np.packbits(gaps, axis=1))
        order = np.argsort(keys.view(f"V{keys.shape[1]}")[:, 0], kind="stable")
        changes = (keys[order[1:]] != keys[order[:-1]]).any(axis=1)
        starts = np.flatnonzero(np.concatenate([[True], changes, [True]]))
        filled = np.where(gaps, 0.0, values)[order]
        patterns = np.ascontiguousarray(gaps[order[starts[:-1]]])
        return order, cls(filled, np.ones(len(values)), patterns, starts, np.diff(starts))

    def condensed(self) -> "_Patterns":
        """Fewer rows with the same products in each pattern, which is all that a round needs."""
        counts = np.minimum(self.sizes, 1 + (~self.gaps).sum(axis=1))
        starts = np.append(0, counts.cumsum())
        kept = np.arange(starts[-1]) + np.repeat(self.starts[:-1] - starts[:-1], counts)
        values, ones = self.values[kept], self.ones[kept]
        for at in np.flatnonzero(counts < self.sizes):
            old, new = (slice(*each[at : at + 2]) for each in (self.starts, starts))
            seen = ~self.gaps[at]
            rows = np.column_stack([self.ones[old], self.values[old, seen]])
            root: Any = np.linalg.qr(rows, mode="r")
            ones[new], values[new, seen] = root[:, 0], root[:, 1:]
        return _Patterns(values, ones, self.gaps, starts, self.sizes)

    def expect(self, precision: Floats) -> Floats:
        """Put each gap's conditional mean in its place, and give the sum of their covariances."""
        doubt = np.zeros(precision.shape)
        _expect_gaps(self.values, self.gaps, self.starts, self.sizes, precision, doubt)
        return doubt


@compiled
def _expect_gaps(
    values: Floats,
    patterns: Flags,
    starts: Positions,
    sizes: Positions,
    precision: Floats,
    doubt: Floats,
) -> None:
    columns = values.shape[1]
    block, pull, gaps = np.empty((columns, columns)), np.empty(columns), np.empty(columns, np.intp)
    for pattern in range(len(patterns)):
        count = 0
        for column in range(columns):
            gaps[count] = column
            count += patterns[pattern, column]
        for i in range(count):
            for j in range(count):
                block[i, j] = precision[gaps[i], gaps[j]]
        # Gauss-Jordan inversion in place; the block is positive definite.
        for pivot in range(count):
            scale = 1.0 / block[pivot, pivot]
            block[pivot, pivot] = 1.0
            for j in range(count):
                block[pivot, j] = pull[j] = block[pivot, j] * scale
            for i in range(count):
                if i != pivot:
                    line, factor = block[i], block[i, pivot]
                    line[pivot] = 0.0
                    for j in range(count):
                        line[j] -= factor * pull[j]
        for i in range(count):
            for j in range(count):
                doubt[gaps[i], gaps[j]] += sizes[pattern] * block[i, j]
        for row in range(starts[pattern], starts[pattern + 1]):
            cells = values[row]
            for i in range(count):
                cells[gaps[i]] = 0.0
            for i in range(count):
                line, total = precision[gaps[i]], 0.0
                for column in range(columns):
                    total += line[column] * cells[column]
                pull[i] = total
            for i in range(count):
                line, total = block[i], 0.0
                for j in range(count):
                    total += line[j] * pull[j]
                cells[gaps[i]] = -total
