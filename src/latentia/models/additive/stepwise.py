"""Growing one predictor: lines, then curves, then interactions, as far as held-out rows agree.

Held-out fit is that of leaving out each row in turn, which a penalised regression gives without
refitting. It needs no folds, and so does not depend on the order of the rows or on a seed.
"""

from itertools import combinations

import numpy as np
from scipy.special import chdtrc

from latentia.models.additive.base import regressors_of
from latentia.models.additive.penalised import Response, Smoothed, regress
from latentia.models.additive.predictor import Predictor
from latentia.models.additive.screening import Misfit, misfit
from latentia.models.additive.terms import AdditiveTerm, Menu
from latentia.models.kernels.base import Family
from latentia.runtime.arrays import Floats

# Terms are tried where a score test gives less than this. Trying costs only time, since held-out
# fit decides, so it is far laxer than the test that a kernel must fail to be searched at all.
_WORTH_TRYING, _INTERACTION_WORTH_TRYING = 0.5, 0.02
_MOST_PAIRED, _MOST_INTERACTIONS, _WIDEST_INTERACTION = 8, 6, 100
# In nats. One far row should not decide between two forms.
LARGEST_GAIN = 10.0


def gain(new: Floats, old: Floats, cases: Floats) -> float:
    """The sum of the differences between two forms' log-likelihoods of the rows."""
    with np.errstate(invalid="ignore"):
        return float(cases @ np.nan_to_num(new - old).clip(-LARGEST_GAIN, LARGEST_GAIN))


class Stepwise:
    """The forms that one family's parents allow, for any response in its rows."""

    def __init__(self, family: Family, free_last: bool = False, tamed: bool = False) -> None:
        self.menu = Menu(family, free_last, tamed)
        self.regressors = regressors_of(family, self.menu)
        self.lines = self.menu.lines()

    def screened(self, residuals: Floats, weights: Floats) -> Misfit:
        terms = self.regressors.matrix(self.lines)
        starts = np.cumsum([1, *(term.width for term in self.lines)])
        numeric = [
            at for at, t in zip(starts, self.lines, strict=False) if t.margins[0].kind == "line"
        ]
        return misfit(terms, numeric, residuals, weights)

    def additive(self, response: Response) -> Smoothed:
        """Lines, or curves if they predict better."""
        straight = regress(self.regressors, self.lines, response)
        if not (curves := self.menu.curves()):
            return straight
        slope, information = response.slopes(straight.fitted)
        weights = response.cases * information / np.average(information, weights=response.cases)
        if self.screened(slope / information, weights).mean > _WORTH_TRYING:
            return straight
        return self._better(straight, [*self.lines, *curves], response)

    def with_interactions(self, fit: Smoothed, response: Response) -> Smoothed:
        """The fit with those interactions that predict better."""
        for offers in self._offers(fit):
            if added := self._promising(fit, response, offers):
                terms = dict.fromkeys([*fit.predictor.terms, *self.menu.curves(), *added])
                fit = self._better(fit, list(terms), response)
        return fit

    def grown(self, response: Response) -> Smoothed:
        return self.with_interactions(self.additive(response), response)

    def flat(self, response: Response) -> Smoothed:
        return self.ungrouped([], response, None)

    def ungrouped(
        self, terms: list[AdditiveTerm], response: Response, start: Predictor | None
    ) -> Smoothed:
        return regress(self.regressors.ungrouped(), terms, response, start)

    def _better(self, fit: Smoothed, terms: list[AdditiveTerm], response: Response) -> Smoothed:
        rich = regress(self.regressors, terms, response, fit.predictor, guarded=True)
        if len(useful := rich.useful_terms()) < len(terms):
            rich = regress(self.regressors, useful, response, rich.predictor, tuned=False)
        new, old = (-response.losses(each.held_out) / rich.scale for each in (rich, fit))
        return rich if gain(new, old, response.cases) > 0 else fit

    def _offers(self, fit: Smoothed) -> list[list[list[AdditiveTerm]]]:
        """Rounds of offers, each a group of terms: first a curve in the sum, then pairs."""
        menu, slopes = self.menu, np.zeros(len(self.menu.parents))
        sizes = dict.fromkeys(menu.dense, 0.0)
        for term, coefficients in fit.predictor.parts():
            at, part = term.margins[0].parent, coefficients @ self.regressors.matrix([term])[1:]
            sizes[at] += float(part.var())
            if menu.parents[at].continuous:
                slopes[at] += np.mean((part - part.mean()) * menu.inputs[at])
        strongest = sorted(sorted(sizes, key=lambda at: -sizes[at])[:_MOST_PAIRED])
        pairs = [menu.interaction(a, b) for a, b in combinations(strongest, 2)]
        pairs = [[term for term in pair if term.width <= _WIDEST_INTERACTION] for pair in pairs]
        summable = np.count_nonzero(slopes) > 1 and not menu.has_long_tail
        index = menu.index_curve(slopes) if summable else []
        return [[index] * bool(index), list(filter(None, pairs))]

    def _promising(
        self, fit: Smoothed, response: Response, offers: list[list[AdditiveTerm]]
    ) -> list[AdditiveTerm]:
        """The terms of the offers that pass a score test, of their first bend or of all."""
        if not offers:
            return []
        slope, information = response.slopes(fit.fitted)
        roots = np.sqrt(information * response.cases)
        residuals, terms = slope / information * roots, fit.predictor.terms
        own = self.regressors.matrix(terms) * roots
        ridge = np.repeat([1e-6, *fit.predictor.penalties], [1, *(term.width for term in terms)])
        gram = own @ own.T
        inverse = np.linalg.inv(gram + np.diag(ridge + 1e-10 * gram.diagonal()))
        found = []
        for offer in offers:
            new = self.regressors.matrix(offer)[1:] * roots
            crossed, whole = new @ own.T, new @ new.T
            left = whole - crossed @ inverse @ crossed.T
            left += np.diag(1e-6 * whole.diagonal() + 1e-9)
            try:
                steps = np.linalg.solve(np.linalg.cholesky(left), new @ residuals) ** 2 / fit.scale
            except np.linalg.LinAlgError:  # The terms span the offer, but for rounding.
                continue
            first = offer[0].width
            p = min(chdtrc(first, steps[:first].sum()), chdtrc(len(steps), steps.sum()))
            if p < _INTERACTION_WORTH_TRYING / np.sqrt(len(offers)):
                found.append((p, -steps.sum(), offer))
        found.sort(key=lambda entry: entry[:2])
        return [term for *_, offer in found[:_MOST_INTERACTIONS] for term in offer]
