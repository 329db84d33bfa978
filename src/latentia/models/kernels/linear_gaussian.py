"""Linear-Gaussian kernels: a number whose parents are numbers, states or both."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from math import log, pi, prod
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from latentia.models.kernels import design_matrix
from latentia.models.kernels.base import (
    Affine,
    Columns,
    Family,
    Kernel,
    Mechanism,
    Parametric,
    check_array,
)
from latentia.models.kernels.cpt import MAX_PRINTED_ROWS, NO_COUNT
from latentia.models.kernels.variable import Values, Variable, combination, sizes, spelled_out
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError
from latentia.runtime.wording import figure

# In standard units. It keeps the density of an exact relation finite.
LEAST_SPREAD = 1e-7
ROWS_PER_COEFFICIENT = 10
MAX_REGRESSIONS = 4096


@dataclass(frozen=True, eq=False, repr=False)
class GaussianKernel(Mechanism, Parametric):
    """node = coefficients · terms + spread · N(0, 1), in standard units.

    If `separate`, each combination of the discrete parents has its own regression on the
    continuous ones. Otherwise there is one regression, which discrete parents shift.
    """

    kind = "gaussian"

    coefficients: Floats  # (regressions, terms)
    spreads: Floats  # (regressions,)
    separate: bool = False
    # Of a fitted kernel: each regression's rows, and the inverse of its terms' products.
    counts: Floats | None = None
    leverage: Floats | None = None
    absent: design_matrix.Absent = ()

    def __post_init__(self) -> None:
        count, width = prod(sizes(self._switches)), len(design_matrix.owners(self._regressors))
        check_array(self, "coefficients", (count, width))
        check_array(self, "spreads", (count,))
        if self.counts is not None:
            check_array(self, "counts", (count,))
            check_array(self, "leverage", (count, width, width))
        if not self.node.continuous or self.spreads.min() <= 0:
            raise InputError(f"{self.node.name!r} must be a number with a spread above 0.")

    @cached_property
    def _switches(self) -> list[Variable]:
        return [parent for parent in self.parents if self.separate and parent.discrete]

    @cached_property
    def _regressors(self) -> list[Variable]:
        return [parent for parent in self.parents if not (self.separate and parent.discrete)]

    def _design(self, parents: Columns, rows: int) -> tuple[Values, Floats]:
        return _design(self.parents, parents, rows, self.separate)

    def _moments(self, parents: Columns, rows: int) -> tuple[Floats, Floats]:
        which, matrix = self._design(parents, rows)
        if len(self.spreads) == 1:
            return matrix @ self.coefficients[0], self.spreads
        return (matrix * self.coefficients[which]).sum(axis=1), self.spreads[which]

    def residuals(self, values: Values, parents: Columns) -> Floats:
        """In standard deviations of the noise."""
        mean, spread = self._moments(parents, len(values))
        return np.asarray((self.node.standard(values) - mean) / spread)

    def noise(self, rows: int, rng: Generator) -> Values:
        return rng.standard_normal(rows)

    def apply(self, noise: Values, parents: Columns) -> Values:
        mean, spread = self._moments(parents, len(noise))
        return self.node.natural(mean + spread * noise)

    def abduct(self, values: Values, parents: Columns, rng: Generator) -> Values:
        return self.residuals(values, parents)

    def log_prob(self, values: Values, parents: Columns) -> Floats:
        mean, spread = self._moments(parents, len(values))
        noise = (self.node.standard(values) - mean) / spread
        return -(noise**2 + log(2 * pi)) / 2 - np.log(spread * self.node.scale)

    @property
    def assumption(self) -> str | None:
        if self.counts is None:
            return None
        return (
            f"{self.node.name} keeps its noise, as a number of standard deviations, in both worlds."
        )

    @property
    def is_affine(self) -> bool:
        return True

    def moments(self, parents: Columns, rows: int) -> tuple[Floats, Floats]:
        mean, spread = self._moments(parents, rows)
        return mean, np.broadcast_to(spread**2, rows)

    def affine(self, parents: Columns, rows: int) -> Affine:
        centred = [
            column if parent.discrete else parent.repeated(parent.centre, rows)
            for parent, column in zip(self.parents, parents, strict=True)
        ]
        which, matrix = self._design(centred, rows)
        chosen = self.coefficients[which]
        slopes = chosen[:, design_matrix.numeric_terms(self._regressors)]
        return Affine((matrix * chosen).sum(axis=1), slopes, self.spreads[which])

    @cached_property
    def has_unseen(self) -> bool:
        return self.counts is not None and (any(self.absent) or self.counts.min() < NO_COUNT)

    def unseen(self, parents: Columns, rows: int) -> NDArray[np.bool_]:
        found = design_matrix.holds_absent(self.absent, parents, rows)
        if self.separate and self.counts is not None:
            found |= self.counts[_switched(self.parents, parents, rows)] < NO_COUNT
        return found

    @property
    def free_parameters(self) -> int:
        return self.coefficients.size + self.spreads.size

    def parameters(self) -> Floats:
        return np.append(self.coefficients, np.log(self.spreads))

    def with_parameters(self, vector: Floats) -> Self:
        coefficients, logs = np.split(vector, [self.coefficients.size])
        spreads = np.exp(logs.clip(log(LEAST_SPREAD), 20))
        return replace(self, coefficients=coefficients.reshape(len(logs), -1), spreads=spreads)

    def refitted(self, family: Family) -> Self:
        return replace(self, **_least_squares(family, self.separate))

    def randomised(self, rng: Generator) -> Self:
        shape = self.coefficients.shape
        magnitudes = rng.uniform(0.3, 1, shape) / np.sqrt(max(1, shape[1] - 1))
        return replace(
            self,
            coefficients=magnitudes * rng.choice([-1, 1], shape),
            spreads=rng.uniform(0.7, 1, self.spreads.shape),
            counts=None,
            leverage=None,
        )

    def redrawn(self, rng: Generator) -> Self:
        if self.counts is None or self.leverage is None:
            return self
        freedom = np.maximum(self.counts - self.coefficients.shape[1], 1)
        spreads = self.spreads * np.sqrt(np.maximum(self.counts, 1) / rng.chisquare(freedom))
        errors = (self._roots @ rng.standard_normal((*self.coefficients.shape, 1)))[..., 0]
        coefficients = self.coefficients + spreads[:, None] * errors
        return replace(self, coefficients=coefficients, spreads=spreads)

    @cached_property
    def _roots(self) -> Floats:
        assert self.leverage is not None
        return design_matrix.square_root(self.leverage)

    def equations(self) -> list[dict[str, float]]:
        """Each regression's coefficients in the user's units, by label; "" is the constant."""
        found = [
            design_matrix.natural_terms(self._regressors, row * self.node.scale)
            for row in self.coefficients
        ]
        return [labelled | {"": labelled[""] + self.node.centre} for labelled in found]

    def __str__(self) -> str:
        lines = []
        for j, labelled in enumerate(self.equations()[:MAX_PRINTED_ROWS]):
            noise = f"normal(0, {figure(self.spreads[j] * self.node.scale, 4)})"
            empty = self.counts is not None and self.counts[j] < NO_COUNT
            formula = "?" if empty else f"{design_matrix.written(labelled)} + {noise}"
            case = f"  if {spelled_out(self._switches, j)}" if self._switches else ""
            lines.append(design_matrix.in_lines(f"{self.node.name} = {formula}{case}"))
        more = len(self.spreads) - MAX_PRINTED_ROWS
        return "\n".join(lines) + (f"\n... and {more:,} more cases" if more > 0 else "")


@dataclass(frozen=True)
class Gaussian:
    """Fit a linear-Gaussian kernel by least squares, with the maximum-likelihood variance.

    `separate` asks for one regression for each combination of discrete parents. By default that
    is done where every combination that occurs has ten rows for each coefficient.
    """

    separate: bool | None = None

    def fit(self, family: Family, seed: int) -> Kernel:
        if not family.node.continuous:
            raise InputError(
                f"A Gaussian kernel needs a number, but {family.node.name!r} has states. "
                'Declare it "continuous" in `types`, or choose another kernel.'
            )
        separate = any(parent.discrete for parent in family.parents) and self._separates(family)
        if not separate:
            design_matrix.check_size(family, len(design_matrix.owners(family.parents)))
            design_matrix.check_distinct(family)
        fitted = _least_squares(family, separate)
        return GaussianKernel(family.node, family.parents, separate=separate, **fitted)

    def _separates(self, family: Family) -> bool:
        if self.separate is None:
            with suppress(InputError):
                _check_separable(family, ROWS_PER_COEFFICIENT)
                return True
        elif self.separate:
            _check_separable(family, 1)
        return bool(self.separate)


def _check_separable(family: Family, rows_per_coefficient: int) -> None:
    switches = [parent for parent in family.parents if parent.discrete]
    way_on = f'Use kernels={{{family.node.name!r}: "linear"}} for a single regression.'
    if prod(sizes(switches)) > MAX_REGRESSIONS:
        raise InputError(
            f"{family.node.name!r} would have more than {MAX_REGRESSIONS:,} regressions. {way_on}"
        )
    which, matrix = _design(family.parents, family.parent_values, len(family.values), True)
    counts = np.bincount(which)
    poor = (counts > 0) & (counts <= rows_per_coefficient * matrix.shape[1])
    if not poor.any():
        sizes_of = np.linalg.eigvalsh(_products(which, matrix, None, len(counts)))
        poor = (counts > 0) & (sizes_of[:, 0] < design_matrix.SINGULAR * sizes_of[:, -1])
    if poor.any():
        raise InputError(
            f"Too few rows, or too little variation, to regress {family.node.name!r} on its "
            f"parents where {spelled_out(switches, poor.argmax())}. {way_on}"
        )


def _products(which: Values, matrix: Floats, weights: Floats | None, count: int) -> Floats:
    """X'WX for the rows of each regression."""
    weighted = matrix if weights is None else matrix * weights[:, None]
    if count == 1:
        return (weighted.T @ matrix)[None]
    products = np.empty((count, matrix.shape[1], matrix.shape[1]))
    for i, j in zip(*np.triu_indices(matrix.shape[1]), strict=True):
        sums = np.bincount(which, weighted[:, i] * matrix[:, j], count)
        products[:, i, j] = products[:, j, i] = sums
    return products


def _switched(parents: tuple[Variable, ...], columns: Columns, rows: int) -> Values:
    at = [i for i, parent in enumerate(parents) if parent.discrete]
    return combination([parents[i] for i in at], [columns[i] for i in at], rows)


def _design(
    parents: tuple[Variable, ...], columns: Columns, rows: int, separate: bool
) -> tuple[Values, Floats]:
    """Which regression each row follows, and its terms."""
    if not separate:
        return np.zeros(rows, np.intp), design_matrix.terms(parents, columns, rows)
    at = [i for i, parent in enumerate(parents) if parent.continuous]
    matrix = design_matrix.terms([parents[i] for i in at], [columns[i] for i in at], rows)
    return _switched(parents, columns, rows), matrix


def _least_squares(family: Family, separate: bool) -> dict[str, Any]:
    """The fields of a fitted kernel."""
    which, matrix = _design(family.parents, family.parent_values, len(family.values), separate)
    joint = np.vstack([matrix.T, family.node.standard(family.values)]).T
    regressors = [p for p in family.parents if p.continuous or not separate]
    numbers = [*design_matrix.numeric_terms(regressors), matrix.shape[1]]
    count = prod(len(p.states) for p in family.parents if p.discrete and separate)
    products = _products(which, joint, family.weights, count)
    if family.doubt is not None:
        weights = family.row_weights()
        for j in range(count):
            rows = which == j if separate else slice(None)
            doubt = np.tensordot(weights[rows], family.doubt[rows], 1)
            products[j][np.ix_(numbers, numbers)] += doubt
    counts, crossed = products[:, 0, 0], products[:, :-1, -1]
    leverage = np.linalg.pinv(products[:, :-1, :-1], design_matrix.SINGULAR / 100, hermitian=True)
    coefficients = (leverage @ crossed[..., None])[..., 0]
    squares = products[:, -1, -1] - (coefficients * crossed).sum(axis=1)
    variances = np.divide(squares, counts, out=np.ones(count), where=counts > 0)
    return {
        "coefficients": coefficients,
        "spreads": np.sqrt(np.maximum(variances, LEAST_SPREAD**2)),
        "counts": counts.copy(),
        "leverage": leverage,
        "absent": design_matrix.absent_states(family),
    }
