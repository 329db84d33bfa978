"""The propensity score and the outcome regression, by our ridge fits or the user's models."""

from functools import cached_property
from inspect import signature
from typing import Any

import numpy as np

from latentia.effects.estimators.covariates import Covariates
from latentia.effects.estimators.cross_fitting import cross_fitted
from latentia.effects.frame import Frame
from latentia.runtime.arrays import Flags, Floats
from latentia.runtime.errors import InputError
from latentia.runtime.extras import require
from latentia.runtime.memory import require_memory
from latentia.stats.design_matrix import KEPT_CELLS, DesignMatrix
from latentia.stats.linalg import centred
from latentia.stats.ridge import UNPENALISED, RidgeLogistic, choose_penalties, fit_ridge


class Nuisance:
    """Each method fits on the rows `train` and predicts the others.

    Our own models learn from as many rows as fit in memory. Their error enters the estimate only
    as a product of two, which stays far below that of the rows' own noise.
    """

    def __init__(self, frame: Frame, covariates: Covariates) -> None:
        self.frame, self.covariates, self.design = frame, covariates, covariates.design
        self._arm = frame.arm
        self._used, self._weights = self._thinned()
        self._learning = self.design.take(self._used)

    def _thinned(self) -> tuple[Flags, Floats]:
        """Every so many rows of each large arm, and how many rows each of those stands for."""
        sizes = np.bincount(self._arm)
        room = KEPT_CELLS // (self.design.dense_width + len(sizes))
        steps = -(-sizes // (room // len(sizes))) if self.frame.rows > room else np.ones_like(sizes)
        used = np.zeros(self.frame.rows, bool)
        for arm, step in enumerate(steps):
            used[np.flatnonzero(self._arm == arm)[::step]] = True
        weights = steps[self._arm[used]].astype(np.float64)
        own = self.frame.learning_weights(self.frame.treatments)[used]
        return used, own * weights / weights.mean()

    def _held_out(self, train: Flags) -> DesignMatrix:
        return self.design.take(~train, keep=False)

    def _sampling_weights(self, rows: Flags) -> Floats | None:
        """Of these among the rows that are learned from."""
        weights = self.frame.structure.weights
        return None if weights is None else weights[self._used][rows]

    def _ridge(
        self, design: DesignMatrix, targets: Floats, rows: Flags, penalties: Floats
    ) -> Floats:
        return fit_ridge(design.take(rows), targets[rows], penalties, self._sampling_weights(rows))

    def _penalties(
        self, design: DesignMatrix, targets: Floats, rows: Flags, penalties: Floats
    ) -> Floats:
        design, weights = design.take(rows), self._sampling_weights(rows)
        return choose_penalties(design, targets[rows], penalties, weights, self._redundancy)

    @cached_property
    def _redundancy(self) -> float:
        return self.frame.redundancy(self.frame.responses[:, :1])

    @cached_property
    def _features(self) -> Floats:
        straight, levels = self.covariates.straight, self.design.indicators
        if levels is None:
            return straight
        require_memory(
            24 * levels.shape[0] * levels.shape[1], "Your model's input", "Merge levels."
        )
        return np.hstack([straight, levels.toarray()])

    def propensities(self, train: Flags) -> Floats:
        """The probability of each arm."""
        if (model := self.frame.options.treatment_model) is None:
            fit = self._logistic.refit(train[self._used])
            return self._logistic.probabilities(self._held_out(train), fit)
        if not hasattr(model, "predict_proba"):
            raise InputError(
                f"{self.frame.treatment!r} has levels, so treatment_model must be a classifier "
                f"with predict_proba, unlike {type(model).__name__}."
            )
        fitted = self._fitted(model, self._arm[train], train)
        return np.asarray(fitted.predict_proba(self._features[~train]))

    def residuals(self, arm: int, response: int) -> tuple[Floats, Floats]:
        """What the covariates leave of one column of the treatment, and of one response."""
        frame = self.frame
        if not frame.arms:
            doses, responses = partialled_out(frame, self.covariates)
            return doses[:, 0], responses[:, response]

        def predict(train: Flags) -> Floats:
            chances = self.propensities(train)[:, [0, arm + 1]] + 1e-12
            chances /= chances.sum(axis=1, keepdims=True)
            means = self.outcomes(train)[:, [0, arm + 1], response]
            return np.column_stack([chances[:, 1], (chances * means).sum(axis=1)])

        chance, mean = next(cross_fitted(frame, predict, frame.arm)).T
        return (frame.arm == arm + 1) - chance, frame.responses[:, response] - mean

    def in_sample(self) -> Floats:
        """The probability of each arm, from a fit to all rows."""
        return self._logistic.probabilities(self.design, self._logistic.refit(slice(None)))

    @cached_property
    def _logistic(self) -> RidgeLogistic:
        penalties = self.covariates.penalties
        return RidgeLogistic(self._learning, self._arm[self._used], penalties, self._weights)

    def outcomes(self, train: Flags) -> Floats:
        """The mean of each response under each arm, indexed (row, arm, response).

        Each arm's own fit is shrunk towards one with the same slopes in all arms.
        """
        frame, design = self.frame, self._learning
        arms = [train & (self._arm == arm) for arm in range(len(frame.arms))]
        if (model := frame.options.outcome_model) is not None:
            targets, stand_ins = frame.responses, frame.stand_ins
            if stand_ins and not frame.options.follow_up:
                # A classifier can learn only from outcomes that were seen.
                seen = np.hstack([stand_ins.seen, stand_ins.values[:, stand_ins.asked :]])
                targets = seen - frame.outcome_centres
                arms = [rows & (stand_ins.inverse > 0) for rows in arms]
            means = [self._by_model(model, targets, rows, ~train) for rows in arms]
            return np.stack(means, axis=1)
        pooled, penalties, arm_penalties = self._outcome_plan
        responses, learning = frame.responses[self._used], train[self._used]
        shared = self._ridge(pooled, responses, learning, penalties)[-design.width :]
        left = responses - design.times(shared)
        slopes = [
            shared + self._ridge(design, left, rows[self._used], own)
            for rows, own in zip(arms, arm_penalties, strict=True)
        ]
        return self._held_out(train).times(np.hstack(slopes)).reshape(-1, len(arms), left.shape[1])

    @cached_property
    def _outcome_plan(self) -> tuple[Any, Floats, list[Floats]]:
        design, responses = self._learning, self.frame.responses[self._used]
        pooled = design.after(self.frame.treatments[self._used], keep=False)
        free = np.full(pooled.width - design.width, UNPENALISED)
        every, penalties = np.ones(design.rows, bool), np.append(free, self.covariates.penalties)
        penalties = self._penalties(pooled, responses, every, penalties)
        slopes = fit_ridge(pooled, responses, penalties, self._sampling_weights(every))
        left = responses - pooled.times(slopes)
        own = np.append(UNPENALISED, np.full(design.width - 1, np.nan))
        groups = (self._arm[self._used] == arm for arm in range(len(self.frame.arms)))
        return pooled, penalties, [self._penalties(design, left, g, own) for g in groups]

    def means(self, model: Any, targets: Floats, train: Flags) -> Floats:
        if model is not None:
            return self._by_model(model, targets, train, ~train)
        learning = self._learning, targets[self._used], train[self._used]
        penalties = self._penalties(*learning, self.covariates.penalties)
        return self._held_out(train).times(self._ridge(*learning, penalties))

    def _fitted(self, model: Any, target: Any, train: Flags) -> Any:
        model, weights = _fresh(model), self.frame.structure.weights
        if weights is None:
            return model.fit(self._features[train], target)
        if "sample_weight" not in signature(model.fit).parameters:
            raise InputError(
                f"With `weights`, a model must take sample_weight in its fit, unlike "
                f"{type(model).__name__}. Choose one that does, or leave the model out."
            )
        return model.fit(self._features[train], target, sample_weight=weights[train])

    def _by_model(self, model: Any, targets: Floats, train: Flags, test: Flags) -> Floats:
        columns = []
        for target in targets[train].T:
            if not hasattr(model, "predict_proba"):
                fitted = self._fitted(model, target, train)
                columns.append(fitted.predict(self._features[test]))
                continue
            values, classes = np.unique(target, return_inverse=True)
            if len(values) > 2:
                raise InputError(
                    f"{type(model).__name__} is a classifier, but is asked to predict a number. "
                    "Pass a regressor."
                )
            if len(values) == 1:
                columns.append(np.full(test.sum(), values[0]))
                continue
            fitted = self._fitted(model, classes, train)
            columns.append(fitted.predict_proba(self._features[test]) @ values)
        return np.stack(columns, axis=1)


def partialled_out(frame: Frame, covariates: Covariates) -> tuple[Floats, Floats]:
    """What the covariates leave of a continuous treatment and of the responses."""
    nuisance, options = Nuisance(frame, covariates), frame.options

    def predict(train: Flags) -> Floats:
        doses = nuisance.means(options.treatment_model, frame.treatments, train)
        return np.hstack([doses, nuisance.means(options.outcome_model, frame.responses, train)])

    predicted = np.mean(list(cross_fitted(frame, predict, frame.arm)), axis=0)
    return centred(frame.treatments - predicted[:, :1]), centred(frame.responses - predicted[:, 1:])


def _fresh(model: Any) -> Any:
    if not (hasattr(model, "fit") and hasattr(model, "get_params")) or isinstance(model, type):
        raise InputError(
            f"A model must be an instance of a scikit-learn estimator, unlike {model!r}."
        )
    return require("sklearn.base", extra="ml", purpose="Using your own models").clone(model)
