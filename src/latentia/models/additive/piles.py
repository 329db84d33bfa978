"""The kernel of a number that piles up at an end, as earnings do at 0 and a top code does."""

from dataclasses import dataclass, replace
from math import inf
from typing import Self

import numpy as np
from scipy.special import expit, log_expit, ndtr, ndtri

from latentia.models.additive.base import LARGEST_SCORE, RankKernel, regressors_of
from latentia.models.additive.penalised import Response, regress
from latentia.models.additive.predictor import Predictor
from latentia.models.kernels import design_matrix
from latentia.models.kernels.base import Columns, Family
from latentia.models.kernels.variable import Values
from latentia.runtime.arrays import Floats


@dataclass(frozen=True, eq=False, repr=False)
class PiledKernel(RankKernel):
    """The node is at the `end` with the log-odds `odds`, and otherwise follows `rest`.

    `side` is -1 if that end is the least value, and 1 if it is the greatest.
    """

    kind = "piled"

    end: float
    side: int
    odds: Predictor
    rest: RankKernel

    def _odds(self, parents: Columns, rows: int) -> Floats:
        return self.odds.at(self.inputs(parents), rows).clip(-30, 30)

    def apply(self, noise: Values, parents: Columns) -> Values:
        # Shares are counted from the far end, where the tail needs their digits.
        within = ndtr(self.side * noise) / expit(-self._odds(parents, len(noise)))
        scores = self.side * ndtri(within.clip(1e-300, 1)).clip(max=LARGEST_SCORE)
        return np.where(within >= 1, self.end, self.rest.apply(scores, parents))

    def scores(self, values: Values, parents: Columns) -> tuple[Floats, Floats]:
        elsewhere = expit(-self._odds(parents, len(values)))
        piled = self.side * (values - self.end) >= 0
        low, high = (
            self.side * ndtri(elsewhere * np.where(piled, 1, ndtr(self.side * score))).clip(-38)
            for score in self.rest.scores(values, parents)
        )
        if self.side < 0:
            return np.where(piled, -inf, low), high
        return low, np.where(piled, inf, high)

    def log_prob(self, values: Values, parents: Columns) -> Floats:
        odds = self._odds(parents, len(values))
        logs = log_expit(-odds) + self.rest.log_prob(values, parents)
        beyond = np.where(values == self.end, log_expit(odds), -inf)
        return np.where(self.side * (values - self.end) >= 0, beyond, logs)

    @property
    def is_whole(self) -> bool:
        return self.rest.is_whole

    def moments(self, parents: Columns, rows: int) -> tuple[Floats, Floats]:
        chance, (mean, variance) = (
            expit(self._odds(parents, rows)),
            self.rest.moments(parents, rows),
        )
        gap = self.node.standard(self.end) - mean
        return mean + chance * gap, (1 - chance) * (variance + chance * gap**2)

    def refitted(self, family: Family) -> Self:
        piled = self.side * (family.values - self.end) >= 0
        response = Response("binary", piled.astype(float), family.row_weights())
        odds = regress(regressors_of(family), self.odds.terms, response, self.odds, tuned=False)
        return replace(self, odds=odds.predictor, rest=self.rest.refitted(family.take(~piled)))

    def __str__(self) -> str:
        odds = f"log-odds({self.node.name} = {self.end:g}) = {self.odds.written(self.parents)}"
        return f"{design_matrix.in_lines(odds)}\nOtherwise {self.rest}"
