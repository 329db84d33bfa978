"""Arms compared by regression: each row's predicted outcome under each arm, averaged."""

from dataclasses import replace

import numpy as np

from latentia.effects.dependent_rows import ROWS_PER_CELL
from latentia.effects.diagnostics.overlap import Positivity
from latentia.effects.estimators.covariates import Covariates, unpenalised_terms
from latentia.effects.estimators.nuisance import Nuisance
from latentia.effects.estimators.regression import MAX_MODIFIERS
from latentia.effects.estimators.selection import telling
from latentia.effects.fit import Fit
from latentia.effects.frame import MAX_OWN_COST, Frame
from latentia.effects.strategy import Backdoor
from latentia.runtime.arrays import Floats
from latentia.runtime.wording import listed
from latentia.stats.influence import LinearEstimate, OutcomeSum
from latentia.stats.levels import MAX_DENSE_LEVELS
from latentia.stats.splines import products


def standardisation(frame: Frame, strategy: Backdoor) -> Fit:
    """With no covariates, the difference of means. Otherwise as in Lin (2013).

    It serves where too few rows, groups or spells are treated to learn a propensity score from.
    """
    covariates = Covariates(frame, strategy.given, terms := unpenalised_terms(frame))
    modifiers = _modifiers(frame, covariates, strategy) if terms == "flexible" else []
    if terms == "sparing":
        modifiers = telling_modifiers(frame, covariates)
    model = _ArmModel(frame, covariates, frame.structure.centred(frame.straight(modifiers)))
    held = [*strategy.given, *[frame.structure.columns.get("group", "")] * frame.structure.within]
    if held:
        frame.require_variation(model.fit.focus[:, : len(frame.arms) - 1], strategy.given)
    estimates = {
        frame.label(arm - 1, response): model.difference(arm, response)
        for arm in range(1, len(frame.arms))
        for response in range(frame.contrasted)
    }
    exposures = (frame.exposure(estimates, strategy.given),)
    if not (held or frame.structure.differences):
        return Fit("the difference of means", estimates, exposures, mean=model.mean)
    fixed = [name for name in held if name not in modifiers]
    fit = Fit(
        "linear regression" if terms == "straight" else "regression adjustment",
        estimates,
        exposures,
        mean=model.mean,
        assumptions=(f"The effect does not vary with {listed(fixed, last='or')}.",) * bool(fixed),
        notes=tuple(covariates.notes),
    )
    return overlap_in_sample(frame, covariates, fit)


def overlap_in_sample(frame: Frame, covariates: Covariates, fit: Fit) -> Fit:
    """A regression needs overlap as much as weights do, though it does not show the lack of it."""
    structure = frame.structure
    if structure.within or structure.times is not None or not covariates.names:
        return fit
    if frame.redundancy(frame.treatments) > MAX_OWN_COST:
        return fit
    return Positivity(frame, covariates.names, Nuisance(frame, covariates).in_sample()).judged(fit)


def telling_modifiers(frame: Frame, covariates: Covariates) -> list[str]:
    """The covariates whose slopes seem to differ between the arms."""
    projection = frame.projection(covariates.design.after(frame.treatments))
    blocks = {
        name: projection.residuals(products(frame.block(name), frame.treatments))
        for name in covariates.names
        if len(frame.levels(name)) <= MAX_DENSE_LEVELS and _occurs_in_every_arm(frame, name)
    }
    room = min(frame.room(0) // 2, int(np.bincount(frame.arm).min()) // 10)
    left = projection.residuals(frame.responses[:, : frame.asked])
    return telling(blocks, left / (np.abs(left).max() or 1), room, frame.rows - projection.rank)


def _occurs_in_every_arm(frame: Frame, name: str) -> bool:
    """A level that an arm all but lacks can have no effect of its own there."""
    if not frame.levels(name):
        return True
    codes = np.unique(frame.column(name), return_inverse=True)[1]
    cells = np.bincount(
        codes * len(frame.arms) + frame.arm, None, (codes.max() + 1) * len(frame.arms)
    )
    return bool(cells.min() >= ROWS_PER_CELL)


def _modifiers(frame: Frame, covariates: Covariates, strategy: Backdoor) -> list[str]:
    """The covariates of which the rows can bear a slope in each arm."""
    structure = frame.structure
    if structure.within or structure.differences:
        return []
    names = [
        name
        for name in strategy.given
        if name != structure.columns.get("time")
        and len(frame.levels(name)) <= MAX_DENSE_LEVELS
        and frame.cost(name) <= MAX_OWN_COST
    ]
    width = sum(frame.coded(name).shape[1] for name in names)
    room = min(frame.room(covariates.design.dense_width), np.bincount(frame.arm).min() // 10)
    return names if width <= MAX_MODIFIERS and width * (len(frame.arms) - 1) <= room else []


class _ArmModel:
    def __init__(self, frame: Frame, covariates: Covariates, modifiers: Floats) -> None:
        self.frame, self._terms = frame, np.hstack([frame.intercept, modifiers])
        self._focus = self._under(np.eye(len(frame.arms))[frame.arm, 1:])
        self.fit = frame.regress(self._focus, covariates.projection, frame.responses)

    def _under(self, arms: Floats) -> Floats:
        """The focus columns, if the rows had these indicators."""
        return products(self._terms, np.broadcast_to(arms, (self.frame.rows, arms.shape[-1])))

    def _averaged(
        self, steps: Floats, own: Floats, target: Floats, response: int
    ) -> LinearEstimate:
        """The mean over the `target` rows of their `own` value plus what their `steps` add."""
        added = self.fit.estimate(target @ steps, response)
        values = own + steps @ self.fit.coefficients[:, response]
        value = float(target @ values)
        return LinearEstimate(
            value, added.influence + target * (values - value), added.freedom, added.sums
        )

    def difference(self, arm: int, response: int) -> LinearEstimate:
        steps = self._under(np.eye(len(self.frame.arms))[arm, 1:])
        return self._averaged(steps, np.zeros(len(steps)), self.frame.target(arm), response)

    def mean(self, arm: int, response: int, among: int) -> LinearEstimate:
        steps = self._under(np.eye(len(self.frame.arms))[arm, 1:]) - self._focus
        own = self.frame.outcome_values[:, response]
        found = self._averaged(steps, own, target := self.frame.target(among), response)
        # The other arms' outcomes enter twice, and cancel but for rounding.
        weights = found.sums[0].weights + target
        weights[np.abs(weights) < 1e-9 * np.abs(weights).max()] = 0
        return replace(found, sums=(OutcomeSum(weights, own, found.sums[0].residuals),))
