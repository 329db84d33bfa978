"""Fitting polychoric correlations by diagonally weighted least squares.

The statistic is scaled and shifted to the mean and variance of a chi-square (Asparouhov and Muthén
2010). Together these are the estimator that lavaan and Mplus call WLSMV.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from latentia.latent.sem.fit import descend, start
from latentia.latent.sem.fit_indices import ModelFit
from latentia.latent.sem.model import LinearModel, PathDiagram, Positions
from latentia.runtime.arrays import Floats
from latentia.stats.polychoric import ResponseCorrelations

# The statistic's mean and variance are averages over rows. They use as many rows as this many
# multiplications allow (a tenth of a second) and this many cells hold, but at least so many.
_WORK, _CELLS, _LEAST_ROWS = 2e9, 1e7, 100


@dataclass(frozen=True, eq=False)
class WeightedModel(LinearModel):
    """`weights` has each correlation's precision per row. `row_order` is a canonical one."""

    responses: ResponseCorrelations
    weights: Floats
    row_order: Positions

    @cached_property
    def loss(self) -> float:
        return float(np.vdot(self.misfit, self.implied - self.observed))

    @cached_property
    def chi_square(self) -> float:
        return self.rows * self.loss

    @cached_property
    def misfit(self) -> Floats:
        return self.weights * (self.implied - self.observed) / 2

    @cached_property
    def slope(self) -> Floats:
        return 2 * self._jacobian.T @ (2 * self.misfit[self._cells] / self._counts)

    @cached_property
    def _cells(self) -> tuple[Positions, Positions]:
        """The pairs of columns, and then each column with itself."""
        first, second = np.triu_indices(self.size, 1)
        return np.append(first, range(self.size)), np.append(second, range(self.size))

    @cached_property
    def _counts(self) -> Floats:
        return 1.0 + np.equal(*self._cells)

    @cached_property
    def _jacobian(self) -> Any:
        """How each cell changes with each parameter. Most parameters touch few cells."""
        basis = sparse.csc_array(self.basis[: self.size])
        u, v = (basis[:, axis] for axis in self.layout.axes)
        # Every entry of a parameter's u with every entry of its v.
        of_u, of_v = np.diff(u.indptr), np.diff(v.indptr)
        counts = of_u * of_v
        parameter = np.repeat(np.arange(len(counts)), counts)
        within = np.arange(counts.sum()) - (counts.cumsum() - counts)[parameter]
        at_u, at_v = np.divmod(within, of_v[parameter])
        at_u, at_v = at_u + u.indptr[parameter], at_v + v.indptr[parameter]
        number = np.empty((self.size, self.size), np.intp)
        number[self._cells] = number.T[self._cells] = np.arange(len(self._counts))
        cells = number[u.indices[at_u], v.indices[at_v]]
        values = u.data[at_u] * v.data[at_v] * self._counts[cells]
        return sparse.csr_array((values, (cells, parameter)), (len(self._counts), len(counts)))

    @cached_property
    def curvature(self) -> Floats:
        weighted = self._jacobian * (2 * self.weights[self._cells] / self._counts)[:, None]
        return (self._jacobian.T @ weighted).toarray()

    @cached_property
    def pairs(self) -> tuple[Positions, Positions]:
        return self._cells[0][: -self.size], self._cells[1][: -self.size]

    @cached_property
    def pull(self) -> Any:
        """How each correlation (a row) pulls on the parameters: `solve` of it is their change."""
        return sparse.csr_array(
            self._jacobian[: -self.size] * 2 * self.weights[self.pairs][:, None]
        )

    @property
    def df(self) -> int:
        return max(0, super().df - int((self.weights[self.pairs] == 0).sum()))

    @property
    def srmr(self) -> float:
        residuals = (self.observed - self.implied)[self._cells][self.weights[self._cells] > 0]
        return float(np.sqrt(np.square(residuals).mean()))

    def some_rows(self, most: float) -> Positions:
        return self.row_order[: int(max(most, _LEAST_ROWS))]

    @cached_property
    def fit(self) -> ModelFit:
        count = len(self.pairs[0])
        rows = self.some_rows(min(_CELLS / count, max(_WORK / count**2, (_WORK / count) ** 0.5)))
        roots = np.sqrt(self.weights[self.pairs])[:, None]
        parts = self.responses.influence(*self.pairs, rows)
        pulls = self.pull.T @ parts * self.rows
        moves = self.solve(pulls)
        parts *= roots * self.rows
        own, explained = np.einsum("pr,pr->r", parts, parts), (pulls * moves).sum(axis=0) / 2
        if count > len(rows):
            products = parts.T @ parts
            left = products - pulls.T @ moves / 2
        else:
            residuals = parts - roots * (self._jacobian[: -self.size] @ moves)
            products, left = parts @ parts.T, residuals @ residuals.T
        # Each weight is the inverse of its correlation's variance, so `own` has the mean `used`.
        used = int(np.count_nonzero(roots))
        mean = used - explained.mean()
        statistic = self._adjusted(self.chi_square, self.df, mean, own - explained, left)
        unrelated = self.rows * float(np.square(self.observed[self.pairs] * roots[:, 0]).sum())
        baseline = self._adjusted(unrelated, used, used, own, products) - used
        return self._indices(statistic, baseline, self.rows - 1, "WLSMV")

    def _adjusted(self, statistic: float, df: int, mean: float, own: Floats, gram: Floats) -> float:
        """Of the rows' parts in the weighted residuals, `own` has the squared lengths, and `gram`
        the products, over either rows or pairs."""
        statistic *= (self.rows - 1) / self.rows
        rows, alone = len(own), own @ own
        mutual = (np.vdot(gram, gram) - alone) / (rows * (rows - 1))
        half_variance = (alone / rows + (self.rows - 1) * mutual) / self.rows
        if not df or half_variance < 1e-12:
            return statistic
        return max(0.0, float(df + (statistic - mean) * np.sqrt(df / half_variance)))


def fit_weighted(
    responses: ResponseCorrelations,
    layout: PathDiagram,
    row_order: Positions,
    smooth: Floats,
    unknown: NDArray[np.bool_],
) -> WeightedModel:
    """Nodes past the matrix's size are hidden. `smooth` is a positive definite likeness of the
    correlations, to start from. The `unknown` ones are not fitted."""
    measured = np.array([node for node in layout.nodes if node < len(smooth)])
    responses, blur = responses.select(measured), np.zeros(len(measured))
    # A correlation near 1 is never known so well that it alone should decide the fit.
    weights = 1 / np.maximum(responses.rows * responses.variance, 1e-4)
    weights[unknown[np.ix_(measured, measured)]] = 0
    # The free noise variances meet the diagonal exactly, unless one would have to be negative.
    np.fill_diagonal(weights, 0.0)
    np.fill_diagonal(weights, weights.sum(axis=0).clip(1))
    parameters = start(layout, smooth[np.ix_(measured, measured)], blur)
    return descend(
        WeightedModel(
            layout,
            responses.correlation,
            responses.rows,
            parameters,
            blur,
            responses,
            weights,
            row_order,
        )
    )
