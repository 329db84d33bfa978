"""Regressors that take little memory, however many rows or levels there are."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from latentia.runtime.arrays import Floats, Positions, Rows
from latentia.runtime.executor import stop_if_abandoned
from latentia.stats.levels import level_sums

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Up to this many cells (80 MB) are kept. A larger matrix is built anew, a block at a time.
KEPT_CELLS = 10_000_000
BLOCK_CELLS = 1_000_000
# Blocks fit the cache, though building one takes many calls, which so many rows repay.
_CACHED_CELLS, _BUILT_ROWS = 50_000, 4_096


class DesignMatrix:
    """Dense columns, which `build` gives for any rows, followed by sparse `indicators`.

    Unless it is to `keep` them, it stores no more than one block of them.
    """

    def __init__(
        self,
        rows: int,
        build: Callable[[Rows], Floats],
        indicators: "csr_array | None" = None,
        keep: bool = True,
    ) -> None:
        self.rows, self.indicators = rows, indicators
        self.dense_width = build(slice(0, 1)).shape[1]
        self.width = self.dense_width + (0 if indicators is None else indicators.shape[1])
        self._build, self._kept, self._quick = build, None, False
        if rows * self.dense_width <= (KEPT_CELLS if keep else BLOCK_CELLS):
            # Row by row, as folds and blocks read it.
            self._kept = np.ascontiguousarray(self.whole())

    @classmethod
    def of(cls, matrix: Floats, indicators: "csr_array | None" = None) -> "DesignMatrix":
        design = cls(len(matrix), matrix.__getitem__, indicators, keep=False)
        design._kept = matrix
        return design

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.width

    @property
    def _at_hand(self) -> bool:
        return self._quick or self._kept is not None

    def whole(self) -> Floats:
        """All rows of the dense columns, without the temporaries that one `build` would need."""
        if self._kept is not None or self.rows * self.dense_width <= BLOCK_CELLS:
            return self.dense(slice(None))
        matrix = np.empty((self.rows, self.dense_width))
        for rows, block in self._blocks(self.dense_width):
            matrix[rows] = block
        return matrix

    def _derived(
        self,
        rows: int,
        build: Callable[[Rows], Floats],
        indicators: "csr_array | None",
        keep: bool = True,
    ) -> "DesignMatrix":
        """What is quick to make from kept cells is not kept a second time."""
        design = DesignMatrix(rows, build, indicators, keep and not self._at_hand)
        design._quick = self._at_hand
        return design

    def dense(self, rows: Rows) -> Floats:
        return self._build(rows) if self._kept is None else self._kept[rows]

    def take(self, rows: Rows, keep: bool = True) -> "DesignMatrix":
        if isinstance(rows, np.ndarray) and rows.dtype == bool and rows.all():
            return self
        indicators = None if self.indicators is None else self.indicators[rows]
        at = np.arange(self.rows)[rows]
        return self._derived(len(at), lambda some: self.dense(at[some]), indicators, keep)

    def after(self, columns: Floats, keep: bool = True) -> "DesignMatrix":
        """These columns, and then its own."""

        def build(rows: Rows) -> Floats:
            return np.concatenate([columns[rows], self.dense(rows)], axis=1)

        return (DesignMatrix if keep else self._derived)(self.rows, build, self.indicators)

    def scaled(self, factors: Floats | None) -> "DesignMatrix":
        """Each row times its factor."""
        if factors is None:
            return self
        levels = self.indicators
        return self._derived(
            self.rows,
            lambda rows: self.dense(rows) * factors[rows, None],
            None if levels is None else levels.multiply(factors[:, None]).tocsr(),
        )

    def combined(self, mixing: "csr_array") -> "DesignMatrix":
        """mixing @ X, where each row of `mixing` draws on a few rows."""

        def build(rows: Rows) -> Floats:
            part = mixing[rows]
            needed = np.unique(part.indices)
            return part[:, needed] @ self.dense(needed)

        levels = self.indicators
        return DesignMatrix(self.rows, build, None if levels is None else mixing @ levels)

    def _blocks(self, width: int, least: int = 1) -> Iterator[tuple[slice, Floats]]:
        step = BLOCK_CELLS // max(width, 1)
        if self.indicators is None:
            worthwhile = 4 * width if self._at_hand else _BUILT_ROWS
            step = min(step, max(_CACHED_CELLS // max(width, 1), worthwhile))
        step = max(step, least)
        for start in range(0, self.rows, step):
            stop_if_abandoned()
            yield slice(start, start + step), self.dense(slice(start, start + step))

    def gram(self, weights: Floats | None = None) -> Floats:
        """X' diag(weights) X."""
        return self.normal_equations(np.empty((self.rows, 0)), weights)[0]

    def normal_equations(self, targets: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
        """X' diag(weights) X and X' diag(weights) targets, in one pass."""
        gram, dense = np.zeros((self.width, self.width)), slice(self.dense_width)
        moments, sparse = np.zeros((self.width, *targets.shape[1:])), slice(self.dense_width, None)
        for rows, block in self._blocks(self.dense_width):
            weighted = block if weights is None else block * weights[rows, None]
            gram[dense, dense] += block.T @ weighted
            moments[dense] += weighted.T @ targets[rows]
            if self.indicators is not None:
                gram[sparse, dense] += self.indicators[rows].T @ weighted
        if (levels := self.indicators) is not None:
            scaled = levels if weights is None else levels.multiply(weights[:, None])
            gram[dense, sparse] = gram[sparse, dense].T
            gram[sparse, sparse] = (levels.T @ scaled).toarray()
            moments[sparse] = scaled.T @ targets
        return gram, moments

    def times(self, coefficients: Floats) -> Floats:
        """X @ coefficients."""
        product = np.empty((self.rows, *coefficients.shape[1:]))
        for rows, fitted in self._fitted(coefficients):
            product[rows] = fitted
        return product

    def squared_errors(self, fits: Floats, targets: Floats, weights: Floats | None) -> Floats:
        """The weighted sum of squares of targets - X @ fit, for each of `fits`, in one pass."""
        stacked, errors = np.column_stack(list(fits)), np.zeros(len(fits))
        for rows, fitted in self._fitted(stacked):
            left = fitted.reshape(len(fitted), len(fits), -1) - targets[rows].reshape(
                len(fitted), 1, -1
            )
            weighted = left if weights is None else left * weights[rows, None, None]
            errors += np.einsum("ijk,ijk->j", left, weighted)
        return errors

    def subtract_from(self, values: Floats, coefficients: Floats) -> None:
        """values -= X @ coefficients."""
        for rows, fitted in self._fitted(coefficients):
            values[rows] -= fitted

    def _fitted(self, coefficients: Floats) -> Iterator[tuple[slice, Floats]]:
        for rows, block in self._blocks(self.dense_width):
            fitted = block @ coefficients[: self.dense_width]
            if self.indicators is not None:
                fitted += self.indicators[rows] @ coefficients[self.dense_width :]
            yield rows, fitted

    def transposed_times(self, values: Floats) -> Floats:
        """X' @ values."""
        dense = sum(block.T @ values[rows] for rows, block in self._blocks(self.dense_width))
        parts = [dense] if self.indicators is None else [dense, self.indicators.T @ values]
        return np.concatenate(parts)

    def level_sums(self, codes: Positions, weights: Floats) -> Floats:
        """The weighted sum of the rows of each level."""
        count = int(codes.max()) + 1
        sums = np.zeros((count, self.width))
        # Each block passes over all the sums, so it must not be much shorter than they are.
        for rows, block in self._blocks(self.dense_width, least=count):
            part = level_sums(codes[rows], block * weights[rows, None], count)
            sums[:, : self.dense_width] += part
        if self.indicators is not None:
            cells = self.indicators.tocoo()
            at = codes[cells.row], self.dense_width + cells.col
            np.add.at(sums, at, cells.data * weights[cells.row])
        return sums

    def leverage(self, inverse: Floats) -> Floats:
        """x' inverse x for each row x."""
        split, parts = self.dense_width, []
        for rows, block in self._blocks(self.width):
            own = (block @ inverse[:split, :split] * block).sum(axis=1)
            if self.indicators is not None:
                levels = self.indicators[rows]
                own += 2 * (levels @ inverse[split:, :split] * block).sum(axis=1)
                own += levels.multiply(levels @ inverse[split:, split:]).sum(axis=1)
            parts.append(own)
        return np.concatenate(parts)
