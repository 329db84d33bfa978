"""Cross-fitted augmented inverse probability weighting (Chernozhukov et al. 2018)."""

from collections.abc import Sequence

import numpy as np

from latentia.effects.learners import Learners, Mask, cross_fitted
from latentia.effects.overlap import Support
from latentia.effects.regression import contrast
from latentia.effects.study import Estimate, Study
from latentia.runtime.arrays import Floats


def doubly_robust(study: Study, covariates: Sequence[str]) -> Estimate:
    """Each arm against the control. It is right if either of its two models is."""
    learners = Learners(study, covariates)

    def predict(train: Mask) -> Floats:
        return np.concatenate([learners.chances(train)[:, :, None], learners.outcomes(train)], 2)

    splits = list(cross_fitted(study, predict))
    support = Support(study, covariates, np.mean([split[:, :, 0] for split in splits], axis=0))
    arms, notes = support.comparable_arms()
    contrasts = []
    for arm in arms:
        found = [_difference(study, arm, support.tamed(s[:, :, 0]), s[:, :, 1:]) for s in splits]
        contrasts += [
            contrast(study.label(arm - 1, response), *figures)
            for response, figures in enumerate(np.mean(found, axis=0).T)
        ]
    return Estimate(
        "cross-fitted doubly robust weighting (AIPW)",
        tuple(contrasts),
        overlap=support.summary(arms[0]),
        notes=notes,
    )


def _difference(study: Study, arm: int, chances: Floats, means: Floats) -> list[Floats]:
    """The estimate, its variance and the variance's degrees of freedom, for each response."""
    on_treated = study.settings.estimand == "att"
    target = (study.arm == arm) if on_treated else np.ones(study.rows)
    target = target[:, None] / target.sum()
    gaps = means[:, arm] - means[:, 0]
    estimate = (target * gaps).sum(axis=0)
    influence = target * (gaps - estimate)
    for each, sign in ((arm, 1), (0, -1)):
        weights = (study.arm == each) * (chances[:, arm] if on_treated else 1) / chances[:, each]
        weights = weights[:, None] / weights.sum()
        residuals = study.responses - means[:, each]
        correction = (weights * residuals).sum(axis=0)
        estimate = estimate + sign * correction
        # A row of weight w pulls the correction towards itself, hiding that share of its error.
        influence += sign * weights * (residuals - correction) / np.maximum(1 - weights, 0.1)
    squares = np.square(influence)
    variance = squares.sum(axis=0)
    # Satterthwaite's: where a few heavy weights make up the variance, it is itself in doubt.
    doubt = study.rows * (squares / np.maximum(variance, 1e-300)).var(axis=0)
    fewest = np.bincount(study.arm)[[0, arm]].min() - 1
    return [estimate, variance, 2 / np.maximum(doubt, 2 / fewest)]
