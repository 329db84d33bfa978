"""Cross-fitted predictions of treatment and outcome, by our ridge fits or the user's models."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from latentia.effects.basis import centred
from latentia.effects.ridge import Logistic, choose_penalties, fit_amounts
from latentia.effects.study import Study
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError
from latentia.runtime.extras import require
from latentia.runtime.progress import Task

FOLDS = 5
# Small tables are split several times over, so that the luck of one split matters little.
MAX_SPLITS = 5
ROWS_OVER_ALL_SPLITS = 8_000

Mask = NDArray[np.bool_]


def cross_fitted(study: Study, predict: Callable[[Mask], Floats]) -> Iterator[Floats]:
    """For each split, every row's value from `predict(training rows)`, which skips those rows.

    The study's rows are in canonical order, and folds are balanced over the arms.
    """
    rng = np.random.default_rng([study.settings.seed, 1])
    splits = int(np.clip(ROWS_OVER_ALL_SPLITS // study.rows, 1, MAX_SPLITS))
    with Task("Cross-fitting", total=splits * FOLDS) as task:
        for _ in range(splits):
            order = rng.permutation(study.rows)
            if study.arms:
                first_seen = np.unique(study.arm, return_index=True)[1]
                order = order[np.argsort(first_seen[study.arm[order]], kind="stable")]
            folds = np.argsort(order) % FOLDS
            parts = []
            for fold in range(FOLDS):
                parts.append(predict(folds != fold))
                task.advance()
            yield np.concatenate(parts)[np.argsort(np.argsort(folds, kind="stable"))]


class Learners:
    """Each method fits on the rows `train` and predicts the others."""

    def __init__(self, study: Study, covariates: Sequence[str]) -> None:
        self.study = study
        self.features = study.straight(covariates)
        self.design = study.join([np.ones((study.rows, 1)), study.controls(covariates)])
        self.firm = 1 + self.features.shape[1]

    def chances(self, train: Mask) -> Floats:
        """The chance of each arm."""
        if (model := self.study.settings.treatment_model) is None:
            return self._logistic.chances(self.design[~train], self._logistic.refit(train))
        if not hasattr(model, "predict_proba"):
            raise InputError(
                f"{self.study.treatment!r} has levels, so treatment_model must be a classifier "
                f"with predict_proba, unlike {type(model).__name__}."
            )
        fitted = _fresh(model).fit(self.features[train], self.study.arm[train])
        return np.asarray(fitted.predict_proba(self.features[~train]))

    @cached_property
    def _logistic(self) -> Logistic:
        return Logistic(self.design, self.study.arm, self.firm)

    def outcomes(self, train: Mask) -> Floats:
        """The mean of each response under each arm, indexed (row, arm, response).

        Each arm's own fit is shrunk towards one with the same slopes in all arms.
        """
        study, design = self.study, self.design
        arms = [train & (study.arm == arm) for arm in range(len(study.arms))]
        if (model := study.settings.outcome_model) is not None:
            means = [self._by_model(model, study.responses, rows, ~train) for rows in arms]
            return np.stack(means, axis=1)
        pooled, penalties, arm_penalties = self._outcome_plan
        shared = fit_amounts(pooled[train], study.responses[train], penalties)
        left = study.responses - design @ shared[: design.shape[1]]
        weights = [
            shared[: design.shape[1]] + fit_amounts(design[rows], left[rows], own)
            for rows, own in zip(arms, arm_penalties, strict=True)
        ]
        return np.stack([design[~train] @ each for each in weights], axis=1)

    @cached_property
    def _outcome_plan(self) -> tuple[Floats, Floats, list[Floats]]:
        study, design = self.study, self.design
        groups = [study.arm == arm for arm in range(len(study.arms))]
        # Within the arms, the treatment's own effect does not sway the choice of penalty.
        within, responses = design.copy(), study.responses.copy()
        for rows in groups:
            within[rows, 1:], responses[rows] = centred(design[rows, 1:]), centred(responses[rows])
        penalties = choose_penalties(within, responses, self.firm)
        pooled = study.join([design, study.doses])
        penalties = np.append(penalties, np.full(study.doses.shape[1], penalties[0]))
        left = study.responses - pooled @ fit_amounts(pooled, study.responses, penalties)
        return pooled, penalties, [choose_penalties(design[rows], left[rows], 1) for rows in groups]

    def amounts(self, model: Any, targets: Floats, train: Mask) -> Floats:
        if model is not None:
            return self._by_model(model, targets, train, ~train)
        design, targets = self.design[train], targets[train]
        penalties = choose_penalties(design, targets, self.firm)
        return self.design[~train] @ fit_amounts(design, targets, penalties)

    def _by_model(self, model: Any, targets: Floats, train: Mask, test: Mask) -> Floats:
        columns = []
        for target in targets[train].T:
            if not hasattr(model, "predict_proba"):
                fitted = _fresh(model).fit(self.features[train], target)
                columns.append(fitted.predict(self.features[test]))
                continue
            values, classes = np.unique(target, return_inverse=True)
            if len(values) > 2:
                raise InputError(
                    f"{type(model).__name__} is a classifier, but is asked to predict an amount. "
                    "Pass a regressor."
                )
            if len(values) == 1:
                columns.append(np.full(test.sum(), values[0]))
                continue
            fitted = _fresh(model).fit(self.features[train], classes)
            columns.append(fitted.predict_proba(self.features[test]) @ values)
        return np.stack(columns, axis=1)


def partialled_out(study: Study, covariates: Sequence[str]) -> tuple[Floats, Floats]:
    """What the covariates leave of a continuous treatment and of the responses."""
    learners, settings = Learners(study, covariates), study.settings

    def predict(train: Mask) -> Floats:
        doses = learners.amounts(settings.treatment_model, study.doses, train)
        return np.hstack([doses, learners.amounts(settings.outcome_model, study.responses, train)])

    predicted = np.mean(list(cross_fitted(study, predict)), axis=0)
    return centred(study.doses - predicted[:, :1]), centred(study.responses - predicted[:, 1:])


def _fresh(model: Any) -> Any:
    if not (hasattr(model, "fit") and hasattr(model, "get_params")) or isinstance(model, type):
        raise InputError(
            f"A model must be an instance of a scikit-learn estimator, unlike {model!r}."
        )
    return require("sklearn.base", extra="ml", purpose="Using your own models").clone(model)
