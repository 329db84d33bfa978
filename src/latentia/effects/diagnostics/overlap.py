"""Whether treated and untreated rows are alike enough to be compared."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from latentia.effects.fit import Fit, UnsupportedError
from latentia.effects.frame import Frame
from latentia.effects.record import Estimand, Overlap
from latentia.runtime.arrays import Floats
from latentia.runtime.wording import listed
from latentia.stats.influence import LinearEstimate

# A row has next to no counterparts in an arm if its propensity for it is below RARE, and below
# RARE_SHARE of the arm's overall share, since a rare treatment is no fault in itself.
RARE = 0.01
RARE_SHARE = 0.1
MAX_POOR_SHARE = 0.1
BINS = 20

_ASKED = {"ate": "The average effect (ate)", "att": "The effect on the treated (att)"}


class Positivity:
    """The propensity scores, read as evidence of overlap."""

    def __init__(self, frame: Frame, covariates: Sequence[str], propensities: Floats) -> None:
        self.frame, self.covariates, self.propensities = frame, covariates, propensities
        self.floors = np.minimum(RARE, RARE_SHARE * np.bincount(frame.arm, frame.shares))

    def truncated(self, propensities: Floats) -> Floats:
        """Scores that may be divided by. In the effect on the treated, only the control's is."""
        floors = self.floors.copy()
        if self.frame.options.estimand == "att":
            floors[1:] = 1e-12
        return np.maximum(propensities, floors)

    def poor_share(self, arm: int, estimand: Estimand) -> float:
        lacking = self.propensities < self.floors
        shares, treated = self.frame.shares, self.frame.arm == arm
        if estimand == "att":
            return float(np.average(lacking[treated, 0], weights=shares[treated]))
        return float(shares @ (lacking[:, 0] | lacking[:, arm]))

    def judged(self, fit: Fit) -> Fit:
        """Without the arms that cannot be set against the control, and with the reasons."""
        frame, estimand = self.frame, self.frame.options.estimand
        arms = list(range(1, len(frame.arms)))
        poor = [arm for arm in arms if self.poor_share(arm, estimand) > MAX_POOR_SHARE]
        refusals = tuple(map(self._refusal, poor))
        if frame.options.planned:
            fit, poor = replace(fit, objections=refusals), []
        elif poor == arms:
            raise UnsupportedError(refusals[0])
        elif poor:
            lost = {frame.label(arm - 1, r) for arm in poor for r in range(frame.contrasted)}
            kept = {label: each for label, each in fit.estimates.items() if label not in lost}
            linear = {k: each for k, each in kept.items() if isinstance(each, LinearEstimate)}
            exposures = (frame.exposure(linear, tuple(self.covariates)),)
            fit = replace(fit, estimates=kept, exposures=exposures, notes=(*fit.notes, *refusals))
        first = next(arm for arm in arms if arm not in poor)
        return replace(fit, overlap=self.summary(first), propensities=self.propensities)

    def _refusal(self, arm: int) -> str:
        frame, estimand = self.frame, self.frame.options.estimand
        if estimand == "ate" and self.poor_share(arm, "att") <= MAX_POOR_SHARE:
            way_on = (
                'They do support the effect on the treated: use estimand="att" (--estimand att).'
            )
        else:
            way_on = "Keep only the kinds of case that occur in both groups, and ask again."
        fault = "rests on the model alone" if frame.options.planned else "cannot be estimated"
        return (
            f"{_ASKED[estimand]} of {frame.treatment} = {frame.arms[arm]} against {frame.arms[0]} "
            f"{fault}, for poor overlap. Given {listed(self.covariates)}, "
            f"{self.poor_share(arm, estimand):.0%} of the {'treated ' * (estimand == 'att')}rows "
            f"have a chance below {self.floors[[0, arm]].max():.1%} of being in one of the two "
            f"groups, so the data hold nothing to compare them with. {way_on}"
        )

    def summary(self, arm: int) -> Overlap:
        frame, edges = self.frame, np.linspace(0, 1, BINS + 1)
        counts = {
            str(frame.arms[each]): tuple(
                np.histogram(self.propensities[frame.arm == each, arm], edges)[0].tolist()
            )
            for each in (0, arm)
        }
        poor = self.poor_share(arm, frame.options.estimand)
        return Overlap(str(frame.arms[arm]), tuple(edges.tolist()), counts, poor)
