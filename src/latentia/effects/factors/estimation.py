"""Linear regression on the covariances that factors would have if they were measured exactly."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from latentia.data.table import Table
from latentia.effects.comparison import Compared, inference
from latentia.effects.diagnostics.sensitivity import sensitivity
from latentia.effects.estimation import Estimated, Estimation
from latentia.effects.estimators.by_design.checks import STRONG
from latentia.effects.estimators.regression import LINEARITY_LEVEL
from latentia.effects.fit import EstimationOptions, Exposure, UnsupportedError
from latentia.effects.frame import Frame
from latentia.effects.record import Contrast, Scale
from latentia.effects.strategy import Backdoor, InstrumentalVariable, Strategy
from latentia.latent.structural.moments import FactorMoments
from latentia.latent.structural.scale_model import ScaleModel
from latentia.runtime.arrays import Flags, Floats
from latentia.runtime.errors import InputError
from latentia.runtime.wording import counted, listed
from latentia.stats.design_matrix import DesignMatrix
from latentia.stats.influence import LinearEstimate, Ratio
from latentia.stats.intervals import infer
from latentia.stats.levels import MAX_DENSE_LEVELS, indicators
from latentia.stats.ols import Projection
from latentia.stats.splines import SmoothTerms

# With less of its variance left by the covariates, a factor is within its own error of being fixed.
_LEAST_LEFT = 0.02


class FactorEstimation(Estimation):
    """`answers` holds the items of `model`, in the rows of `source`."""

    def __init__(
        self,
        model: ScaleModel,
        answers: Table,
        declared: Collection[str],
        source: Table,
        treatment: str,
        outcome: str,
        options: EstimationOptions,
        auxiliaries: Sequence[str] = (),
    ) -> None:
        self._factors = {factor.name: factor for factor in model.refitted()}
        self._answers, self._declared, self._table = answers, declared, source
        self._models = {np.ones(source.rows, bool).tobytes(): model}
        # A factor's column was made with the outcome's help, so it cannot tell who lacks that.
        measured = [name for name in auxiliaries if name not in self._factors]
        own_models = options.outcome_model is not None or options.treatment_model is not None
        is_linear = options.scale == "difference" and options.estimator in ("auto", "regression")
        if options.estimand == "att" or own_models or not is_linear:
            raise InputError(
                "With factors the effect is the slope of a linear model. Leave out `estimand`, "
                "`scale`, `estimator` and your own models."
            )
        super().__init__(source, treatment, outcome, options, measured)

    def naive(self, label: str | None = None, scale: Scale = "difference") -> Contrast:
        if self._factors.keys().isdisjoint(self.pair):
            return super().naive(label, scale)
        contrasts = self.estimate(Backdoor(())).contrasts
        return next((each for each in contrasts if each.label == label), contrasts[0])

    def _estimate(self, strategy: Strategy) -> Estimated:
        names = list(dict.fromkeys([*self.pair, *strategy.columns]))
        if not (factors := [name for name in names if name in self._factors]):
            return super()._estimate(strategy)
        by_one = isinstance(strategy, InstrumentalVariable) and len(strategy.instruments) == 1
        if not (by_one or isinstance(strategy, Backdoor)):
            raise UnsupportedError(
                "With factors, an effect needs an adjustment or a single instrument."
            )
        rows, lacking = self._complete(names)
        if (key := rows.tobytes()) not in self._models:
            given = list(self._factors.values())
            self._models[key] = ScaleModel(self._answers.take(rows), given, self._declared)
        frame = self.cases.frame(self._table.select(names).take(rows))
        regression = _Regression(frame, self._models[key], strategy)
        estimates, exposure, method = regression.fit()
        assumptions = [
            f"The items of {listed(factors)} bear on other columns only through their factors.",
            f"The effect of {self.pair[0]} is linear, and the same for everyone.",
        ]
        if self._models[key].indicators.ordinal:
            assumptions.append("The responses behind ordered answers are about normal.")
        notes = [f"The fit allows for curves in {listed(regression.bent)}."] * bool(regression.bent)
        if lacking:
            lost = counted(int(self.cases.used.sum() - rows.sum()), "row")
            notes.append(f"Dropped {lost} for lack of {listed(lacking, most=6)}.")
            assumptions.append(f"Whether a row lacks these has nothing to do with {self.pair[1]}.")
        return Estimated(
            method=f"{method}, corrected for the errors of measurement in {listed(factors)}",
            estimates={label: Compared(inference(frame, e)) for label, e in estimates.items()},
            curve={},
            beside={},
            points={},
            sensitivity=sensitivity(frame, exposure),
            overlap=None,
            weighting=None,
            rows=frame.rows,
            unseen=0,
            assumptions=(*assumptions, *regression.assumptions),
            notes=tuple(notes),
            objections=(),
            population="late" if by_one else None,
            checks=(),
            profile=None,
        )

    def _complete(self, names: Sequence[str]) -> tuple[Flags, list[str]]:
        """The rows with these columns and some answer for each factor, and what others lack."""
        rows, lacking = self.cases.used, list[str]()
        for name in names:
            cells = self._table.select([name])
            if name in self._factors:
                cells = self._answers.select(self._factors[name].loadings)
            if (self.cases.used & (gaps := np.isnan(cells.values).all(axis=1))).any():
                rows, lacking = rows & ~gaps, [*lacking, name]
        return rows, lacking


class _Regression:
    """One strategy's variables as blends of the factors and of the columns of a design."""

    def __init__(self, frame: Frame, model: ScaleModel, strategy: Strategy) -> None:
        self.frame, self.strategy, self.assumptions = frame, strategy, list[str]()
        self.factors = [factor.name for factor in model.factors]
        curves = dict(self._curves())
        self.bent = list(curves)
        blocks = {
            frame.treatment: frame.treatments,
            frame.outcome: frame.responses,
            **{name: self._terms(name, curves.get(name)) for name in strategy.columns},
        }
        measured = {name: block for name, block in blocks.items() if name not in self.factors}
        owners = [*self.factors, *(name for name, block in measured.items() for _ in block.T)]
        frame.regress(frame.treatments, self._projection(strategy.given), frame.responses)
        self.moments = FactorMoments(model, frame.join(list(measured.values())))
        self.blends = {name: np.eye(len(owners))[:, [name == o for o in owners]] for name in blocks}

    def _projection(self, names: Sequence[str]) -> Projection:
        frame = self.frame
        return frame.projection(
            DesignMatrix.of(frame.join([frame.intercept, frame.straight(names)]))
        )

    def _terms(self, name: str, curves: Floats | None) -> Floats:
        column = self.frame.column(name)
        if not self.frame.levels(name):
            return self.frame.join([self.frame.block(name), *([] if curves is None else [curves])])
        levels, sizes = np.unique(column, return_counts=True)
        if len(levels) > MAX_DENSE_LEVELS:
            raise UnsupportedError(
                f"Beside a factor, a covariate can have {MAX_DENSE_LEVELS} levels, but {name!r} "
                f"has {len(levels):,}. Merge levels, or name it as the `group` only."
            )
        return indicators(column, np.delete(levels, sizes.argmax())).T.astype(np.float64)

    def _curves(self) -> Iterator[tuple[str, Floats]]:
        """For the measured covariates with which the treatment or the outcome clearly bends."""
        frame, given = self.frame, self.strategy.given
        both = frame.join([frame.treatments, frame.responses])
        for name in given:
            if name not in self.factors and not frame.levels(name) and np.ptp(frame.column(name)):
                curves = SmoothTerms(frame.block(name)[:, 0]).of(slice(None))
                if curves.size and frame.room(len(given) + curves.shape[1]) >= 0:
                    fit = frame.regress(curves, self._projection(given), both)
                    if fit.rejects_zero(slice(None), 2 * LINEARITY_LEVEL):
                        yield name, curves

    def _label(self, arm: int, response: int) -> str:
        frame, change = self.frame, None
        if frame.treatment in self.factors:
            change = f"one more standard deviation of {frame.treatment}"
        unit = f", in standard deviations of {frame.outcome}" * (frame.outcome in self.factors)
        return frame.label(arm, response, change) + unit

    def fit(self) -> tuple[dict[str, LinearEstimate | Ratio], Exposure, str]:
        frame, strategy, moments = self.frame, self.strategy, self.moments
        arms, responses = self.blends[frame.treatment], self.blends[frame.outcome]
        held = np.hstack([arms[:, :0], *(self.blends[name] for name in strategy.given)])
        if isinstance(strategy, InstrumentalVariable):
            return self._by_instrument(strategy.instruments[0], held)
        estimates = {}
        for arm, cause in enumerate(arms.T):
            others = np.hstack([held, np.delete(arms, arm, axis=1)])
            left = moments.residual(cause, others)
            least = _LEAST_LEFT if set(self.factors) & {frame.treatment, *strategy.given} else 1e-8
            if left @ moments.covariance @ left < least * (cause @ moments.covariance @ cause):
                raise UnsupportedError(
                    f"There is no overlap: {listed(strategy.given)} can all but tell "
                    f"{frame.treatment!r}, so their effects cannot be told apart. Adjust for less."
                )
            for response, effect in enumerate(responses.T):
                estimates[self._label(arm, response)] = moments.slope(cause, effect, others)
        columns = frame.treatments[:, 0], frame.responses[:, 0]
        first = next(iter(estimates.values()))
        exposure = Exposure((frame.treatment, frame.outcome), columns, strategy.given, first)
        return dict(estimates), exposure, "least squares"

    def _by_instrument(
        self, name: str, held: Floats
    ) -> tuple[dict[str, LinearEstimate | Ratio], Exposure, str]:
        frame, moments, instruments = self.frame, self.moments, self.blends[name]
        (x, y), arms = (frame.treatment, frame.outcome), self.blends[frame.treatment]
        if arms.shape[1] > 1 or instruments.shape[1] > 1:
            raise UnsupportedError(
                f"Beside a factor, {name} and {x} can have two levels at most. Merge levels."
            )
        stage = moments.slope(instruments[:, 0], arms[:, 0], held)
        strength = stage.value**2 / infer(stage, frame.structure).variance
        if strength < STRONG:
            raise UnsupportedError(
                f"The instrument {name} is too weak in these data: its F statistic is "
                f"{strength:.1f}, and at least {STRONG:.0f} is needed."
            )
        reduced = [moments.slope(instruments[:, 0], each, held) for each in self.blends[y].T]
        self.assumptions.append(
            f"{name} affects {y} only through {x}, and shares no hidden cause with {y}."
        )
        columns = self._terms(name, None)[:, 0], frame.responses[:, 0]
        columns = columns[0] - columns[0].mean(), columns[1]
        return (
            {self._label(0, response): Ratio(each, stage) for response, each in enumerate(reduced)},
            Exposure((name, y), columns, self.strategy.given, reduced[0]),
            f"two-stage least squares with the instrument {name} (F = {strength:,.0f})",
        )
