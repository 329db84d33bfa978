"""The measurement model of known factors, fitted to their items alone.

Other columns have no say in it, so a factor means the same whatever it is related to. This is the
first step of Rosseel and Loh's (2024) "structural after measurement".
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.special import chdtrc

from latentia.data.structure import RowStructure
from latentia.data.table import Table
from latentia.latent.constraints.sample import SampledConditions
from latentia.latent.indicators import Indicators, read_indicators
from latentia.latent.measurement.bends import bent_columns
from latentia.latent.record import MeasuredFactor
from latentia.latent.reliability import reliabilities
from latentia.latent.sem.fit import lay_out
from latentia.latent.sem.least_squares import fit_weighted
from latentia.latent.sem.standard_errors import Estimates
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError
from latentia.runtime.wording import listed

# Factors so alike leave a regression on both next to nothing to go by.
_LEAST_EIGENVALUE = 0.01
# That of `find_latents` by default.
_LEVEL = 0.01


def items_of(factors: Sequence[MeasuredFactor]) -> list[str]:
    return [item for factor in factors for item in factor.loadings]


def _require_related(indicators: Indicators, factor: MeasuredFactor) -> None:
    """Bartlett's test of sphericity."""
    at = [indicators.names.index(item) for item in factor.loadings]
    volume = np.linalg.slogdet(indicators.pearson[np.ix_(at, at)])[1]
    if chdtrc(len(at) * (len(at) - 1) / 2, -indicators.sample.moments.rows * volume) > _LEVEL:
        raise InputError(
            f"The items of {factor.name} ({listed(factor.loadings)}) are not significantly "
            "correlated, so they measure no one thing. Choose others, or add rows."
        )


class ScaleModel:
    """`declared` names the columns whose type the user gave. Matrices have a row for each of
    `indicators.names`, and a column for each factor."""

    def __init__(
        self, table: Table, factors: Sequence[MeasuredFactor], declared: Collection[str]
    ) -> None:
        items = replace(table.select(items_of(factors)), structure=RowStructure(), left_out={})
        indicators = read_indicators(items, declared)
        for item, reason in indicators.sample.left_out.items():
            raise InputError(f"{item!r} cannot serve as an item: {reason}. Leave it out.")
        for factor in factors:
            _require_related(indicators, factor)
        bent = bent_columns(SampledConditions(indicators, _LEVEL, "hsic", "bonferroni"))
        self.indicators = indicators = replace(indicators, ranked=bent) if bent else indicators
        self.factors, self._at = factors, {name: at for at, name in enumerate(indicators.names)}
        self.nodes = range(len(self._at), len(self._at) + len(factors))
        layout = lay_out(
            [
                (node, self._at[item])
                for node, factor in zip(self.nodes, factors, strict=True)
                for item in (*factor.loadings, *factor.cross_loadings)
            ],
            [
                *combinations(self.nodes, 2),
                *((self._at[a], self._at[b]) for each in factors for a, b in each.shared_noise),
            ],
        )
        self.model = fit_weighted(
            indicators.responses,
            layout,
            indicators.row_order,
            indicators.correlation,
            indicators.unknown,
        )
        self.estimates = Estimates(self.model)
        self._keep_signs()
        self._require_distinct()

    def _keep_signs(self) -> None:
        """In a scale of as many reversed items as plain ones, a refit could turn the factor."""
        estimates = self.estimates
        for node, factor in zip(self.nodes, self.factors, strict=True):
            along = (
                estimates.model.covariance[node, self._at[i]] * w
                for i, w in factor.loadings.items()
            )
            if agreement := sum(along):
                estimates.scale[node] = np.copysign(estimates.scale[node], agreement)

    def _require_distinct(self) -> None:
        for factor, loadings in zip(self.factors, self.loadings.T, strict=True):
            if np.isnan(loadings).any():
                raise InputError(
                    f"The items of {factor.name} ({listed(factor.loadings)}) do not show how well "
                    "they measure it. Give it three or more that are correlated."
                )
        values, vectors = np.linalg.eigh(self.correlation)
        if values[0] < _LEAST_EIGENVALUE:
            alike = (
                f.name for f, w in zip(self.factors, vectors[:, 0], strict=True) if w * w > 0.1
            )
            raise InputError(
                f"The items cannot tell {listed(alike)} apart. Join their items in one factor."
            )

    @cached_property
    def loadings(self) -> Floats:
        matrix, (causes, items) = np.zeros((len(self._at), len(self.nodes))), self.model.layout.ends
        matrix[items, causes - len(self._at)] = self.estimates.weights[0]
        return matrix

    @property
    def correlation(self) -> Floats:
        """Of the factors."""
        return self.estimates.correlations[len(self._at) :, len(self._at) :]

    @cached_property
    def views(self) -> Floats:
        """Each cell, scaled to have its response's covariance with all else (by Stein's identity),
        and 0 in a gap."""
        scores = np.nan_to_num(self.indicators.responses.scores)
        return scores / np.square(scores).mean(axis=0)

    @cached_property
    def scores(self) -> Floats:
        """The factors plus the least noise that a sum of the items allows, as Bartlett's are."""
        weights = np.linalg.solve(self.views.T @ self.views, self.loadings)
        return self.views @ weights @ np.linalg.inv(self.loadings.T @ weights)

    def refitted(self) -> tuple[MeasuredFactor, ...]:
        """The factors with this model's figures."""
        pairs = list(zip(self.nodes, self.factors, strict=True))
        own = {node: [self._at[item] for item in factor.loadings] for node, factor in pairs}
        figures = dict(reliabilities(self.indicators, self.estimates, own))

        def loadings(node: int, items: Collection[str]) -> dict[str, float]:
            return {i: float(self.loadings[self._at[i], node - len(self._at)]) for i in items}

        return tuple(
            replace(
                factor,
                loadings=loadings(node, factor.loadings),
                cross_loadings=loadings(node, factor.cross_loadings),
                omega=figures[node].omega,
            )
            for node, factor in pairs
        )
