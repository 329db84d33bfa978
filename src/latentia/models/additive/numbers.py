"""The best additive kernel for a number: its domain, mean, spread and noise, by held-out fit."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import log_expit

from latentia.models.additive.base import RankKernel
from latentia.models.additive.counts import CountKernel, count_logs, fit_dispersion
from latentia.models.additive.location_scale import (
    Domain,
    LocationScaleKernel,
    Residuals,
    location,
    precision_of,
    tamed_log_mean,
)
from latentia.models.additive.penalised import Response, Smoothed
from latentia.models.additive.piles import PiledKernel
from latentia.models.additive.screening import normality
from latentia.models.additive.stepwise import Stepwise, gain
from latentia.models.kernels.base import Family
from latentia.runtime.arrays import Floats

# A spread or a shape of its own is tried where a test gives less than this.
_WORTH_TRYING = 0.02
# A limit counts where the values come within this many standard deviations of it. One far from
# them, as 0 is from heights, would only be an accident of the units.
_NEAR_LIMIT = 1.0
# A pile has this many rows, so that its value is nobody's own, and this many times its neighbours'.
_LEAST_PILE, _PILE_HEIGHT = 10, 3
_LEAST_REST = 15
# Rounding adds a twelfth to a variance, which is nothing beside a standard deviation of this.
_WIDEST_WHOLE = 100
# In nats: what a form must gain on a plainer one. Akaike's price for two parameters.
MARGIN = 2.0


class Contender(NamedTuple):
    """A kernel, and the log-likelihood of each row had it been left out."""

    kernel: RankKernel
    logs: Floats


def best_number(family: Family, kinds: tuple[str, ...] = ()) -> Contender:
    """The best kernel of these `kinds` of domain; by default, of all that the values allow."""
    values = family.values
    whole = bool((values == np.rint(values)).all() and values.std() < _WIDEST_WHOLE)
    return _NumberSearch(family, whole, kinds).best(*natural_limits(values))


def natural_limits(values: Floats) -> tuple[float | None, float | None]:
    """0 for amounts, and 1 or 100 for shares, where the values come near them."""
    low, high, near = values.min(), values.max(), _NEAR_LIMIT * values.std()
    tops = [top for top in (1.0, 100.0) if low >= 0 and 0 <= top - high < near / 4]
    return 0.0 if 0 <= low < near or tops else None, tops[0] if tops else None


class _NumberSearch:
    """`sides` are the ends at which a pile is still looked for."""

    def __init__(
        self, family: Family, whole: bool, kinds: tuple[str, ...], sides: tuple[int, ...] = (-1, 1)
    ) -> None:
        self.family, self.whole, self.kinds, self.sides = family, whole, kinds, sides
        self.values, self.cases = family.values, family.row_weights()

    @cached_property
    def plain(self) -> Stepwise:
        return Stepwise(self.family) if self.forms.menu.has_long_tail else self.forms

    @cached_property
    def forms(self) -> Stepwise:
        """For a predictor in an exponent."""
        return Stepwise(self.family, tamed=True)

    def best(self, low: float | None, high: float | None) -> Contender:
        sides = [side for side in self.sides if self._has_pile(side, low, high)]
        piles = [self._piled(side, low, high) for side in sides[:1]]
        # A probability and a density cannot be compared, so only whole numbers leave a choice.
        if piles and not self.whole:
            return piles[0]
        found = []
        if "count" in self.kinds or (self.whole and low == 0 and not self.kinds):
            found.append(self._count())
        found += self._located(low, high) + piles
        best = found[0]
        for other in found[1:]:
            best = other if gain(other.logs, best.logs, self.cases) > MARGIN else best
        return best

    def _allows(self, kind: str) -> bool:
        return not self.kinds or kind in self.kinds

    def _has_pile(self, side: int, low: float | None, high: float | None) -> bool:
        distinct, counts = np.unique(self.values, return_counts=True)
        (end, *_), (count, *near) = distinct[::-side][:1], counts[::-side][:4]
        if len(self.values) - count < _LEAST_REST or len(distinct) < 4 or "count" in self.kinds:
            return False
        # A logarithm cannot hold even one value at a natural limit.
        if end == (low if side < 0 else high) and end in (0, 1, 100):
            return not self.whole or side < 0 or count > _PILE_HEIGHT * np.mean(near)
        return bool(count >= max(_LEAST_PILE, _PILE_HEIGHT * max(near)))

    def _piled(self, side: int, low: float | None, high: float | None) -> Contender:
        end = float(self.values.min() if side < 0 else self.values.max())
        piled = self.values == end
        response = Response("binary", piled * 1.0, self.cases)
        odds = (
            self.forms.grown(response) if piled.sum() >= _LEAST_PILE else self.forms.flat(response)
        )
        limit = end - side * self.whole
        sides = (1,) if side < 0 else ()
        search = _NumberSearch(self.family.take(~piled), self.whole, self.kinds, sides)
        rest = search.best(*((limit, high) if side < 0 else (low, limit)))
        logs = log_expit(np.where(piled, odds.held_out, -odds.held_out))
        logs[~piled] += rest.logs
        node, parents = self.family.node, self.family.parents
        return Contender(PiledKernel(node, parents, end, side, odds.predictor, rest.kernel), logs)

    def _count(self) -> Contender:
        response = Response("count", self.values, self.cases)
        pilot = self.forms.additive(response)
        dispersion, _ = fit_dispersion(self.values, np.exp(pilot.fitted), self.cases)
        if dispersion:
            response = replace(response, dispersion=dispersion)
            pilot = self.forms.additive(response)
        mean = self.forms.with_interactions(pilot, response)
        means = np.exp(tamed_log_mean(mean.predictor, mean.held_out).clip(min=-40))
        dispersion, error = fit_dispersion(self.values, means, self.cases)
        kernel = CountKernel(
            self.family.node, self.family.parents, mean.predictor, dispersion, error
        )
        return Contender(kernel, count_logs(self.values, means, dispersion))

    def _domains(self, low: float | None, high: float | None) -> list[Domain]:
        least, most = self.values.min(), self.values.max()
        kinds = {
            "real": True,
            "positive": least > 0 and self.family.node.centre > 0 and most > 2 * least,
            "bounded": low is not None and high is not None and low < least <= most < high,
        }
        wanted = [kind for kind, suits in kinds.items() if suits and self._allows(kind)]
        fallback = ["real"] * (not wanted and "count" not in self.kinds)
        return [Domain(kind, low, high, self.whole) for kind in wanted + fallback]  # type: ignore[arg-type]

    def _located(self, low: float | None, high: float | None) -> list[Contender]:
        return [self._location_scale(domain) for domain in self._domains(low, high)]

    def _location_scale(self, domain: Domain) -> Contender:
        response = domain.response(self.family.node, self.values, self.cases)
        forms = self.plain if domain.kind == "real" else self.forms
        mean = forms.grown(response)
        residuals = Residuals(domain, response, mean)
        spread = self._spread(residuals)
        if spread.predictor.terms:
            weighted = replace(response, precision=precision_of(np.exp(spread.fitted)))
            mean = forms.grown(weighted)
            residuals = Residuals(domain, response, mean)
            terms, start = spread.predictor.terms, spread.predictor
            spread = residuals.spread(self.forms.regressors, terms, start, tuned=False)
        found = self._candidate(domain, mean, residuals, spread, normal=True)
        standard = residuals.centred * np.exp(-spread.fitted)
        if (
            normality(standard - np.average(standard, weights=self.cases), self.cases)
            < _WORTH_TRYING
        ):
            shaped = self._candidate(domain, mean, residuals, spread, normal=False)
            found = shaped if gain(shaped.logs, found.logs, self.cases) > 0 else found
        return found

    def _spread(self, residuals: Residuals) -> Smoothed:
        regressors, menu = self.forms.regressors, self.forms.menu
        even = residuals.spread(regressors, (), None)
        if self.forms.screened(residuals.centred, residuals.cases).spread > _WORTH_TRYING:
            return even
        sizes = residuals.sizes()
        terms = [*menu.shrunk_lines(), *menu.curves(fine=False)]
        moving = self.forms.ungrouped(terms, sizes, even.predictor)
        new, old = (-sizes.losses(each.held_out) / moving.scale for each in (moving, even))
        if not (useful := moving.useful_terms()) or gain(new, old, residuals.cases) < MARGIN:
            return even
        return residuals.spread(regressors, useful, moving.predictor, tuned=False)

    def _candidate(
        self, domain: Domain, mean: Smoothed, residuals: Residuals, spread: Smoothed, normal: bool
    ) -> Contender:
        shape, predictor = residuals.shape(spread, normal=normal)
        node, parents = self.family.node, self.family.parents
        kernel = LocationScaleKernel(node, parents, domain, mean.predictor, predictor, shape)
        shift = predictor.coefficients[0] - spread.predictor.coefficients[0]
        held_out = spread.held_out + shift
        spreads = np.exp(
            held_out.clip(*predictor.span) if predictor.terms else held_out.mean(keepdims=True)
        )
        logs = kernel.log_density(
            self.values, location(domain, shape, mean.held_out, spreads), spreads
        )
        # The shape alone was not held out, so each of its knots pays Akaike's price.
        return Contender(kernel, logs - (len(shape.scores) - 2) / self.cases.sum())
