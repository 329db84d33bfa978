"""Any scikit-learn estimator as a kernel."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Protocol, Self

import numpy as np
from numpy.random import Generator

from latentia.models.additive.terms import state_scores
from latentia.models.kernels import design_matrix
from latentia.models.kernels.base import Columns, Family, Kernel
from latentia.models.kernels.cpt import quantile
from latentia.models.kernels.variable import Values, Variable
from latentia.models.learners.calibrated import Calibrated, calibrated
from latentia.models.learners.portable import LEAST_LEAF, HoldsRows, Portable, export
from latentia.runtime.arrays import Flags, Floats
from latentia.runtime.errors import InputError

_FOLDS = 5
_LEAST_ROWS = 4 * _FOLDS


class ScikitEstimator(Protocol):
    def get_params(self, deep: bool = True) -> dict[str, object]: ...


@dataclass(frozen=True, eq=False, repr=False)
class _Learned(Kernel):
    """`live` is the fitted estimator. A kernel that was loaded has its `portable` twin instead."""

    label: str = field(default="", kw_only=True)
    absent: design_matrix.Absent = field(default=(), kw_only=True)
    portable: Portable | None = field(default=None, kw_only=True)
    live: Any = field(default=None, kw_only=True)

    def _outputs(self, parents: Columns) -> Floats:
        inputs = features(self.parents, parents)
        if self.portable:
            return self.portable(inputs)
        if self.node.discrete:
            return np.asarray(self.live.predict_proba(inputs), np.float64)
        return np.asarray(self.live.predict(inputs), np.float64).reshape(-1, 1)

    def refit(self, family: Family) -> Self:
        """With the estimator fitted to other rows."""
        return replace(self, live=_fitted(self.live, family))

    @property
    def has_unseen(self) -> bool:
        return any(self.absent)

    def unseen(self, parents: Columns, rows: int) -> Flags:
        return design_matrix.holds_absent(self.absent, parents, rows)

    @property
    def caveat(self) -> str:
        return (
            f"{self.heading()} comes from a {self.label}. An interval does not allow for its bias."
        )

    def stored(self) -> dict[str, Any]:
        kept = {f.name: getattr(self, f.name) for f in fields(self)[2:] if f.name != "live"}
        return kept | {"portable": self.portable or self._exported()}

    def _exported(self) -> Portable:
        rng, subject = np.random.default_rng(0), f"The {self.label} of {self.node.name!r}"
        trials = [
            rng.integers(len(p.states), size=500)
            if p.discrete
            else rng.uniform(min(p.seen, default=-1), max(p.seen, default=1), (500, *p.shape))
            for p in self.parents
        ]
        try:
            twin = export(self.live, features(self.parents, trials), self._outputs(trials))
        except HoldsRows:
            raise InputError(
                f"{subject} has leaves of fewer than {LEAST_LEAF} rows, so a saved file would hold "
                "your data. Fit it with min_samples_leaf=5."
            ) from None
        if twin is None:
            raise InputError(
                f"{subject} cannot be saved, as a file holds neither pickled objects nor rows. "
                "Linear models, trees, forests, gradient boosting and MLPs can, also after scalers "
                "and PolynomialFeatures. Use one of those, or fit again when you need the model."
            )
        return twin


@dataclass(frozen=True, eq=False, repr=False)
class ScikitRegressor(_Learned, Calibrated):
    kind = "scikit-regressor"

    def predictions(self, parents: Columns, rows: int) -> Sequence[Floats]:
        return [self._outputs(parents)[:, 0] if rows else np.empty(0)]

    def __str__(self) -> str:
        return f"{self.heading()} follows the prediction of a {self.label}:\n{self.calibration()}"


@dataclass(frozen=True, eq=False, repr=False)
class ScikitClassifier(_Learned):
    """`classes` are the states that the estimator knows. `floor` is spread evenly over them, since
    a tree's probability of 0 would make evidence impossible."""

    kind = "scikit-classifier"

    classes: tuple[int, ...]
    floor: float

    def refit(self, family: Family) -> Self:
        live = _fitted(self.live, family)
        return replace(self, live=live, classes=tuple(live.classes_.tolist()))

    def state_logs(self, parents: Columns, rows: int) -> Floats:
        logs = np.full((rows, len(self.node.states)), -np.inf)
        if rows:
            chances = (1 - self.floor) * self._outputs(parents) + self.floor / len(self.classes)
            logs[:, self.classes] = np.log(chances)
        return logs

    def sample(self, parents: Columns, rows: int, rng: Generator) -> Values:
        return quantile(np.exp(self.state_logs(parents, rows)), rng.random(rows))

    def log_prob(self, values: Values, parents: Columns) -> Floats:
        return self.state_logs(parents, len(values))[np.arange(len(values)), values]

    def __str__(self) -> str:
        return f"{self.heading()} comes from a {self.label}."


@dataclass(frozen=True)
class Scikit:
    """Fits a copy of the estimator, and for a number the noise that it leaves in held-out rows."""

    estimator: ScikitEstimator

    def fit(self, family: Family, seed: int) -> Kernel:
        from sklearn.base import clone

        estimator, label = clone(self.estimator), _label(self.estimator)
        _check(estimator, label, family)
        unseeded = [
            k for k, v in estimator.get_params().items() if k.endswith("random_state") and v is None
        ]
        estimator.set_params(**dict.fromkeys(unseeded, seed))
        family = family.take(np.lexsort([*family.parent_values, family.values]))
        common: dict[str, Any] = {"label": label, "absent": design_matrix.absent_states(family)}
        if not family.node.discrete:
            inner, read = calibrated(family, [_held_out(estimator, family, seed)], ["prediction"])
            live = _fitted(estimator, family)
            return ScikitRegressor(family.node, family.parents, inner, read, live=live, **common)
        if not hasattr(estimator, "predict_proba"):
            from sklearn.calibration import CalibratedClassifierCV

            estimator = CalibratedClassifierCV(estimator)
        live, floor = _fitted(estimator, family), 1 / (1 + float(family.row_weights().sum()))
        classes = tuple(live.classes_.tolist())
        return ScikitClassifier(family.node, family.parents, classes, floor, live=live, **common)


def is_estimator(choice: object) -> bool:
    return hasattr(choice, "get_params") and hasattr(choice, "fit")


def features(parents: Sequence[Variable], columns: Columns) -> Floats:
    """Numbers in their own units, ordered states as numbers, and an indicator for each other state
    but the first."""
    blocks = []
    for parent, column in zip(parents, columns, strict=True):
        if parent.ordered:
            blocks.append(state_scores(parent)[column])
        elif parent.discrete:
            blocks.append(column[:, None] == np.arange(1, len(parent.states)))
        else:
            blocks.append(np.reshape(column, (len(column), -1)))
    return np.column_stack(blocks).astype(np.float64)


def _label(estimator: Any) -> str:
    steps = getattr(estimator, "steps", None)
    return f"pipeline to {_label(steps[-1][1])}" if steps else type(estimator).__name__


def _check(estimator: Any, label: str, family: Family) -> None:
    from sklearn.base import is_classifier, is_regressor

    name, discrete = family.node.name, family.node.discrete
    if family.node.shape or not family.parents:
        cause = "holds arrays" if family.node.shape else "has no parents"
        raise InputError(f"{name!r} {cause}, so a {label} cannot predict it. Leave its kernel out.")
    if not (is_classifier if discrete else is_regressor)(estimator):
        has, wanted = ("has states", "classifier") if discrete else ("is a number", "regressor")
        raise InputError(f"{name!r} {has}, so it needs a {wanted}, which a {label} is not.")
    if len(family.values) < _LEAST_ROWS:
        raise InputError(
            f"A {label} for {name!r} needs at least {_LEAST_ROWS} rows, but has "
            f"{len(family.values)}. Add rows, or leave its kernel out."
        )


def _fitted(estimator: Any, family: Family) -> Any:
    from sklearn.base import clone

    options = {}
    if family.weights is not None:
        steps = getattr(estimator, "steps", None)
        options[f"{steps[-1][0]}__sample_weight" if steps else "sample_weight"] = family.weights
    inputs = features(family.parents, family.parent_values)
    try:
        return clone(estimator).fit(inputs, family.values, **options)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The {_label(estimator)} of {family.node.name!r} could not be fitted: "
            f"{str(error).rstrip('.')}. Change its settings, or choose another kernel."
        ) from error


def _held_out(estimator: Any, family: Family, seed: int) -> Floats:
    """Each row's prediction by a fit that did not see it."""
    folds = np.random.default_rng(seed).permutation(len(family.values)) % _FOLDS
    inputs, predictions = features(family.parents, family.parent_values), np.empty(len(folds))
    # The fit to all rows gives any warning once.
    with warnings.catch_warnings(action="ignore"):
        for fold in range(_FOLDS):
            fit = _fitted(estimator, family.take(folds != fold))
            predictions[folds == fold] = np.ravel(fit.predict(inputs[folds == fold]))
    return predictions
