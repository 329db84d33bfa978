"""Missing outcomes: a prediction, plus the error of each seen row over its chance of being seen.

Such a stand-in has the outcome's mean if either of the two models is right (Robins, Rotnitzky and
Zhao 1994), and the error of their fits enters an estimate only as a product.
"""

from collections.abc import Sequence

import numpy as np

from latentia.effects.diagnostics.overlap import MAX_POOR_SHARE, RARE, RARE_SHARE
from latentia.effects.estimators.cross_fitting import cross_fitted
from latentia.effects.fit import UnsupportedError
from latentia.effects.frame import Frame
from latentia.effects.outcomes.predictors import Predictors
from latentia.effects.stand_ins import StandIns
from latentia.runtime.arrays import Flags, Floats
from latentia.runtime.wording import listed
from latentia.stats.design_matrix import KEPT_CELLS
from latentia.stats.ridge import RidgeLogistic, choose_penalties, fit_ridge

WORST, BEST = "the worst case", "the best case"


def for_missing_outcomes(frame: Frame, names: Sequence[str], extremes: bool) -> StandIns:
    """`names` are the columns beside the treatment on which being seen may depend.

    With `extremes`, a bounded outcome is also filled in as tells most against, and for, each arm.
    """
    outcomes = frame.outcome_values
    seen = ~np.isnan(outcomes[:, 0])
    known = np.where(seen[:, None], outcomes, 0)
    predicted = _predictions(frame, Predictors(frame, names, ~seen), known, seen)
    chances, means = predicted[:, 0], predicted[:, 1:]
    floor = min(RARE, RARE_SHARE * seen.mean())
    columns = listed([frame.treatment, *names])
    if (poor := frame.shares @ (chances < floor)) > MAX_POOR_SHARE:
        raise UnsupportedError(
            f"Given {columns}, {poor:.0%} of the rows have a chance below {floor:.1%} of having "
            f"{frame.outcome!r}, so no rows can speak for them. Keep only the kinds of case in "
            "which it was recorded, and ask again."
        )
    inverse = seen / np.maximum(chances, floor)
    values = means + inverse[:, None] * (known - means)
    beside: tuple[str, ...] = ()
    if extremes and frame.arms and frame.levels(frame.outcome):
        low, high = outcomes[seen, 0].min(), outcomes[seen, 0].max()
        cases = (np.where(frame.arm == 0, *ends) for ends in ((high, low), (low, high)))
        values = np.column_stack([values, *(np.where(seen, known[:, 0], case) for case in cases)])
        beside = WORST, BEST
    assumption = f"Whether {frame.outcome} is missing depends only on {columns}."
    method = "weighted for missing outcomes"
    return StandIns(values, known, inverse, beside, method=method, assumptions=(assumption,))


def _predictions(frame: Frame, predictors: Predictors, known: Floats, seen: Flags) -> Floats:
    """The chance of being seen, and then the mean of each response."""
    design, learning = predictors.design, np.zeros(frame.rows, bool)
    step = -(-design.rows * design.dense_width // KEPT_CELLS)
    for kind in (seen, ~seen):
        learning[np.flatnonzero(kind)[::step]] = True
    taught, shown = design.take(learning), seen[learning]
    weights = frame.learning_weights(seen[:, None].astype(np.float64))[learning]
    rarer = int(min(shown.sum(), (~shown).sum()))
    logistic = RidgeLogistic(taught, shown.astype(np.intp), predictors.penalties(rarer), weights)
    centre = known[seen].mean(axis=0)
    targets = known[learning] - centre
    own = None if frame.structure.weights is None else frame.structure.weights[learning]

    def weights_of(rows: Flags) -> Floats | None:
        return None if own is None else own[rows]

    penalties = choose_penalties(
        taught.take(shown),
        targets[shown],
        predictors.penalties(int(shown.sum())),
        weights_of(shown),
        frame.redundancy(np.where(seen[:, None], known - centre, 0)),
    )

    def predict(train: Flags) -> Floats:
        rows, rest = train[learning] & shown, design.take(~train)
        chances = logistic.probabilities(rest, logistic.refit(train[learning]))[:, 1:]
        slopes = fit_ridge(taught.take(rows), targets[rows], penalties, weights_of(rows))
        return np.hstack([chances, centre + rest.times(slopes)])

    return np.mean(list(cross_fitted(frame, predict, 2 * frame.arm + seen)), axis=0)
