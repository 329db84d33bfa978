"""Proportional hazards on a grid of times (Cox 1972), with a baseline for each stratum."""

from dataclasses import dataclass

import numpy as np

from latentia.runtime.arrays import Flags, Floats, Positions
from latentia.stats.design_matrix import KEPT_CELLS, DesignMatrix
from latentia.stats.logistic import MAX_NEWTON_STEPS
from latentia.stats.ridge import TOLERANCE, penalty_choices

# No row's risk may be more than e to this power times another's, which keeps sums finite.
_LARGEST_SCORE = 30.0


@dataclass(frozen=True, eq=False)
class Spells:
    """Each row is at risk in the steps 0 to `last` of `steps`, and has `ended` there or not."""

    last: Positions
    ended: Flags
    strata: Positions
    weights: Floats
    steps: int

    def take(self, rows: Positions) -> "Spells":
        parts = self.last[rows], self.ended[rows], self.strata[rows], self.weights[rows]
        return Spells(*parts, self.steps)

    @property
    def cells(self) -> Positions:
        return self.strata * self.steps + self.last

    def at_risk(self, sums: Floats) -> Floats:
        """From sums over each of the `cells`, those over its risk set, indexed (stratum, step)."""
        missing = -len(sums) % self.steps
        sums = np.pad(sums, [(0, missing), *[(0, 0)] * (sums.ndim - 1)])
        return sums.reshape(-1, self.steps, *sums.shape[1:])[:, ::-1].cumsum(axis=1)[:, ::-1]

    def totals(self, values: Floats) -> Floats:
        size = (self.strata.max() + 1) * self.steps
        return np.bincount(self.cells, self.weights * values, size).astype(np.float64)


@dataclass(frozen=True, eq=False)
class Hazard:
    """`baseline` is indexed (stratum, step), and `risks` are the rows' multiples of it."""

    baseline: Floats
    risks: Floats
    strata: Positions

    def at(self, step: int) -> Floats:
        """Each row's chance that a spell which has lasted to this step ends in it."""
        if not self.baseline[:, step].any():
            return np.zeros(len(self.risks))
        return -np.expm1(-self.baseline[self.strata, step] * self.risks)


def fit_hazard(spells: Spells, design: DesignMatrix | None, penalties: Floats | None) -> Hazard:
    """Without a design it is Kaplan and Meier's. Akaike's criterion chooses the NaN penalties."""
    strata, risks = spells.strata, np.ones(len(spells.last))
    exposed = np.flatnonzero(spells.last >= 0)
    if design is not None and penalties is not None and spells.ended.any():
        learning = exposed[:: -(-design.rows * design.dense_width // KEPT_CELLS)]
        slopes = _best_slopes(spells.take(learning), design.take(learning), penalties)
        risks = _risks(design, slopes)
    spells = spells.take(exposed)
    endings = spells.totals(spells.ended.astype(np.float64)).reshape(-1, spells.steps)
    rows = spells.at_risk(spells.totals(np.ones(len(exposed)))) + 1e-300
    mean_risks = (spells.at_risk(spells.totals(risks[exposed])) + 1e-300) / rows
    baseline = -np.log1p(-np.minimum(endings / rows, 1 - 1e-12)) / mean_risks
    return Hazard(np.pad(baseline, [(0, strata.max() + 1 - len(baseline)), (0, 0)]), risks, strata)


def _risks(design: DesignMatrix, slopes: Floats) -> Floats:
    return np.exp(np.clip(design.times(slopes), -_LARGEST_SCORE / 2, _LARGEST_SCORE / 2))


def _best_slopes(spells: Spells, design: DesignMatrix, penalties: Floats) -> Floats:
    best = slopes = np.zeros(design.width)
    least = np.inf
    for choice in penalty_choices(penalties):
        slopes, likelihood, hessian = _newton(spells, design, choice, slopes)
        akaike = -likelihood - float(np.linalg.inv(hessian).diagonal() @ choice)
        if akaike > least + 1:
            break
        if akaike < least:
            least, best = akaike, slopes
    return best


def _newton(
    spells: Spells, design: DesignMatrix, penalties: Floats, slopes: Floats
) -> tuple[Floats, float, Floats]:
    """The maximum of Breslow's penalised likelihood, its value unpenalised, and its Hessian."""
    ended, weights, cells = spells.ended.astype(np.float64), spells.weights, spells.cells
    endings = spells.totals(ended).reshape(-1, spells.steps)

    def at(point: Floats) -> tuple[Floats, Floats, float, float]:
        risks = _risks(design, point)
        totals = spells.at_risk(spells.totals(risks)) + 1e-300
        likelihood = float((weights * ended) @ np.log(risks) - (endings * np.log(totals)).sum())
        return risks, totals, likelihood, float(penalties @ np.square(point) / 2 - likelihood)

    risks, totals, likelihood, loss = at(slopes)
    for _ in range(MAX_NEWTON_STEPS):
        expected = weights * risks * (endings / totals).cumsum(axis=1).ravel()[cells]
        means = spells.at_risk(design.level_sums(cells, weights * risks)) / totals[..., None]
        spread = (means * np.sqrt(endings)[..., None]).reshape(-1, design.width)
        hessian = design.gram(expected) - spread.T @ spread + np.diag(penalties)
        gradient = design.transposed_times(weights * ended - expected) - penalties * slopes
        step = np.linalg.solve(hessian, gradient)
        while (trial := at(slopes + step))[3] > loss and np.abs(step).max() > 1e-12:
            step /= 2
        gain, slopes, (risks, totals, likelihood, loss) = loss - trial[3], slopes + step, trial
        if gain < TOLERANCE:
            break
    return slopes, likelihood, hessian
