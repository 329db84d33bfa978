"""Table one, and how alike the arms are before and after the estimator weights the rows.

A regression weights rows too: its estimate is a weighted sum of their outcomes (Chattopadhyay and
Zubizarreta 2023). Those weights balance its own terms exactly, and some may be negative.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from latentia.data.table import Table
from latentia.effects.fit import Fit
from latentia.effects.frame import Frame
from latentia.effects.record import Covariate
from latentia.runtime.arrays import Floats, Positions
from latentia.stats.influence import LinearEstimate

# A column with more levels labels groups, and its levels would name the user's cases.
MAX_LISTED_LEVELS = 20


@dataclass(frozen=True, eq=False)
class Weighting:
    """For the rows at `origin` in the table: each one's `arm` among the `levels`, its share of the
    `target` population, its `propensity` for the first treated arm, and its `signed` weight in the
    comparison of each treated arm."""

    origin: Positions
    levels: tuple[str, ...]
    arm: Positions
    target: Floats
    signed: Mapping[int, Floats]
    propensity: Floats | None
    balancing: bool

    @classmethod
    def of(cls, frame: Frame, fit: Fit, origin: Positions) -> Self | None:
        if not (fit.mean and frame.arms) or frame.structure.differences:
            return None
        found = ((a, fit.estimates.get(frame.label(a - 1, 0))) for a in range(1, len(frame.arms)))
        signed = {arm: e.sums[0].weights for arm, e in found if isinstance(e, LinearEstimate)}
        first, levels = next(iter(signed)), tuple(map(str, frame.arms))
        scores = None if fit.propensities is None else fit.propensities[:, first]
        return cls(origin, levels, frame.arm, frame.target(first), signed, scores, fit.balancing)

    @classmethod
    def averaged(cls, runs: Sequence[Self]) -> Self:
        """Over imputations, which all have the same rows."""
        first = runs[0]
        arms = (arm for arm in first.signed if all(arm in run.signed for run in runs))
        signed = {arm: np.mean([run.signed[arm] for run in runs], axis=0) for arm in arms}
        known = [run.propensity for run in runs if run.propensity is not None]
        scores = np.mean(known, axis=0) if known else None
        return replace(first, signed=signed, propensity=scores)

    @property
    def weights(self) -> Floats:
        """How many rows of the target population each row stands for in its arm."""
        own = np.where(self.arm == 0, -next(iter(self.signed.values())), np.nan)
        for arm, signed in self.signed.items():
            own = np.where(self.arm == arm, signed, own)
        return own * np.count_nonzero(self.target)

    def effective_rows(self) -> dict[str, float]:
        """Kish's: so many rows of equal weight would be as precise."""
        if not self.balancing:
            return {}
        weights = self.weights
        by_arm = {self.levels[arm]: weights[self.arm == arm] for arm in (0, *self.signed)}
        return {level: float(own.sum() ** 2 / (own @ own)) for level, own in by_arm.items()}


def covariates(
    table: Table, names: Sequence[str], weighting: Weighting, on_treated: bool
) -> Iterator[Covariate]:
    """From the cells that were filled in. Of several arms, the largest difference counts."""
    sampled = table.structure.shares(table.rows)[weighting.origin]
    arms, count = weighting.arm, len(weighting.levels)
    for name, level, values in _terms(table, names, weighting.origin):
        filled = ~np.isnan(values)
        shares, values = sampled * filled, np.where(filled, values, 0)
        sizes, rows = np.bincount(arms, shares, count), np.bincount(arms, filled, count)
        if not sizes.all():
            continue
        means = np.bincount(arms, shares * values, count) / sizes
        variances = np.bincount(arms, shares * np.square(values - means[arms]), count) / sizes
        variances *= 1 if level is not None else rows / np.maximum(rows - 1, 1)
        before, after = [], []
        for arm, signed in weighting.signed.items():
            both = (variances[arm] + variances[0]) / 2
            spread = (variances[arm] if on_treated and variances[arm] else both) ** 0.5 or np.inf
            # A gap stands at its arm's weighted mean, so it sways nothing.
            reach = np.abs(signed) * filled
            usual = np.bincount(arms, reach * values, count) / (np.bincount(arms, reach) + 1e-300)
            before.append(float((means[arm] - means[0]) / spread))
            gap = float(signed @ np.where(filled, values, usual[arms]) / spread)
            after.append(round(gap, 10) + 0.0)
        yield Covariate(
            name,
            level,
            dict(zip(weighting.levels, means.tolist(), strict=True)),
            dict(zip(weighting.levels, np.sqrt(variances).tolist(), strict=True)),
            int((~filled).sum()),
            max(before, key=abs),
            max(after, key=abs) if weighting.balancing else None,
        )


def _terms(
    table: Table, names: Sequence[str], rows: Positions
) -> Iterator[tuple[str, str | None, Floats]]:
    """A number as it is; otherwise an indicator of each level, or of the second of two."""
    for name in names:
        values, levels = table.column(name)[rows], table.levels[table.index(name)]
        if not levels:
            yield name, None, values
        elif len(levels) <= MAX_LISTED_LEVELS and name != table.structure.columns.get("group"):
            for code in range(len(levels) == 2, len(levels)):
                if (marks := values == code).any():
                    yield name, str(levels[code]), np.where(np.isnan(values), np.nan, marks)
