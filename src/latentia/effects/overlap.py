"""Whether treated and untreated rows are alike enough to be compared."""

from collections.abc import Sequence

import numpy as np

from latentia.effects.result import Estimand, Overlap
from latentia.effects.study import Study, UnsupportedError
from latentia.runtime.arrays import Floats
from latentia.runtime.wording import listed

# A row has next to no counterparts in an arm if its chance of that arm is below RARE, and below
# RARE_SHARE of the arm's overall share, since a rare treatment is no fault in itself.
RARE = 0.01
RARE_SHARE = 0.1
MAX_POOR_SHARE = 0.1
BINS = 20

_ASKED = {"ate": "The average effect (ate)", "att": "The effect on the treated (att)"}


class Support:
    """The fitted chances of each arm, read as evidence of overlap."""

    def __init__(self, study: Study, covariates: Sequence[str], chances: Floats) -> None:
        self.study, self.covariates, self.chances = study, covariates, chances
        self.floors = np.minimum(RARE, RARE_SHARE * np.bincount(study.arm) / study.rows)

    def tamed(self, chances: Floats) -> Floats:
        """Chances that may be divided by. In the effect on the treated, only the control's is."""
        floors = self.floors.copy()
        if self.study.settings.estimand == "att":
            floors[1:] = 1e-12
        return np.maximum(chances, floors)

    def poor_share(self, arm: int, estimand: Estimand) -> float:
        lacking = self.chances < self.floors
        if estimand == "att":
            return float(lacking[self.study.arm == arm, 0].mean())
        return float((lacking[:, 0] | lacking[:, arm]).mean())

    def comparable_arms(self) -> tuple[list[int], tuple[str, ...]]:
        """The arms that can be set against the control, and why the others cannot."""
        estimand = self.study.settings.estimand
        arms = range(1, len(self.study.arms))
        good = [arm for arm in arms if self.poor_share(arm, estimand) <= MAX_POOR_SHARE]
        refusals = tuple(self._refusal(arm) for arm in arms if arm not in good)
        if not good:
            raise UnsupportedError(refusals[0])
        return good, refusals

    def _refusal(self, arm: int) -> str:
        study, estimand = self.study, self.study.settings.estimand
        if estimand == "ate" and self.poor_share(arm, "att") <= MAX_POOR_SHARE:
            way_on = (
                'They do support the effect on the treated: use estimand="att" (--estimand att).'
            )
        else:
            way_on = "Keep only the kinds of case that occur in both groups, and ask again."
        return (
            f"{_ASKED[estimand]} of {study.treatment} = {study.arms[arm]} against {study.arms[0]} "
            f"cannot be estimated, for poor overlap. Given {listed(self.covariates)}, "
            f"{self.poor_share(arm, estimand):.0%} of the {'treated ' * (estimand == 'att')}rows "
            f"have a chance below {self.floors[[0, arm]].max():.1%} of being in one of the two "
            f"groups, so the data hold nothing to compare them with. {way_on}"
        )

    def summary(self, arm: int) -> Overlap:
        study, edges = self.study, np.linspace(0, 1, BINS + 1)
        counts = {
            str(study.arms[each]): tuple(
                np.histogram(self.chances[study.arm == each, arm], edges)[0].tolist()
            )
            for each in (0, arm)
        }
        poor = self.poor_share(arm, study.settings.estimand)
        return Overlap(str(study.arms[arm]), tuple(edges.tolist()), counts, poor)
