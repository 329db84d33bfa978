"""Difference in differences, cohort by cohort (Callaway and Sant'Anna 2021).

Each cohort's change since the period before it adopted is set against that of the groups still
untreated. Treated groups never serve as controls, so the effect may change with time.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from latentia.effects.estimators.by_design import checks
from latentia.effects.estimators.by_design.adoption import first_treated
from latentia.effects.fit import Fit, UnsupportedError
from latentia.effects.frame import ROWS_PER_TERM, Frame
from latentia.effects.record import DesignCheck, Point, Profile
from latentia.effects.strategy import DifferenceInDifferences
from latentia.runtime.arrays import Floats, Positions
from latentia.runtime.errors import LimitError
from latentia.runtime.executor import stop_if_abandoned
from latentia.runtime.wording import counted, listed
from latentia.stats.influence import LinearEstimate
from latentia.stats.sampling import LARGEST_LEVERAGE

MAX_PERIODS, MAX_CELLS = 1_000, 20_000_000
# Fewer treated groups show too little of their own spread, so it is taken from the controls, after
# Conley and Taber (2011).
FEW_TREATED = 6
LEAST_CONTROLS = 2
# So many periods before adoption are tested, and so many on each side are drawn.
LEADS, SHOWN = 8, 24


@dataclass
class _Sums:
    """For one time since adoption, and each group: its `weight` as a treated one, the weighted
    `gap` that it shows as such, and its weighted `noise` as a control."""

    weight: Floats
    gap: Floats
    noise: Floats


class _EventStudy:
    def __init__(self, frame: Frame, names: list[str], response: int) -> None:
        structure = frame.structure
        assert structure.groups is not None
        self.rows, self._frame = structure.groups, frame
        self.starts, self._cells = first_treated(structure, frame.arm), _cells(frame)
        self._sizes = np.bincount(self.rows, frame.shares) / np.bincount(self.rows)
        self._outcome = np.append(frame.responses[:, response], np.nan)[self._cells]
        self._terms = frame.join([frame.intercept, frame.straight(names)])
        adopting = self.starts[np.isfinite(self.starts) & (self.starts > 0)]
        self.few, cohorts = len(adopting) < FEW_TREATED, np.unique(adopting)
        self._by_cohort = self.few or len(cohorts) * self._cells.size <= MAX_CELLS / 10
        self.unadjusted = False
        # Keyed by time since adoption and, where there is room, by cohort too.
        self.sums: dict[tuple[int, int], _Sums] = defaultdict(
            lambda: _Sums(*np.zeros((3, len(self.starts))))
        )
        for start in cohorts:
            stop_if_abandoned()
            for period in set(range(self._cells.shape[0])) - {int(start) - 1}:
                self._compare(int(start), period)

    def _compare(self, start: int, period: int) -> None:
        change = self._outcome[period] - self._outcome[start - 1]
        known = ~np.isnan(change)
        treated = np.flatnonzero(known & (self.starts == start))
        controls = np.flatnonzero(known & (self.starts > max(start, period)))
        if not len(treated) or len(controls) < LEAST_CONTROLS:
            return
        adjusts = len(controls) >= ROWS_PER_TERM * (self._terms.shape[1] - 1)
        self.unadjusted |= not adjusts and period >= start
        base = self._cells[min(period, start - 1)]
        own, other = (self._terms[base[at], : None if adjusts else 1] for at in (treated, controls))
        weights, weighted = self._sizes[treated], other * self._sizes[controls, None]
        solver = weighted @ np.linalg.pinv(other.T @ weighted, hermitian=True)
        slopes = change[controls] @ solver
        leverage = np.minimum(np.einsum("ij,ij->i", solver, other), LARGEST_LEVERAGE)
        noise = (change[controls] - other @ slopes) / np.sqrt(1 - leverage)
        sums = self.sums[period - start, start * self._by_cohort]
        sums.weight[treated] += weights
        sums.gap[treated] += weights * (change[treated] - own @ slopes)
        sums.noise[controls] += solver @ (weights @ own) * noise

    def mean(self, counts: Callable[[int], float]) -> LinearEstimate | None:
        """Over all treated cells, each as much as its time since adoption `counts`."""
        cohorts: dict[int, Floats] = {}
        for (since, cohort), sums in self.sums.items():
            if factor := counts(since):
                parts = factor * np.array([sums.weight, sums.gap, sums.noise])
                cohorts[cohort] = cohorts.get(cohort, 0) + parts
        if not cohorts:
            return None
        weight, gap, noise = np.sum(list(cohorts.values()), axis=0)
        value, shares = gap.sum() / weight.sum(), np.abs(weight) / np.abs(weight).sum()
        if np.count_nonzero(weight) < FEW_TREATED:
            own = np.zeros(len(weight))
            for mine, _, theirs in cohorts.values():
                one = np.linalg.norm(theirs) * np.count_nonzero(theirs) ** 0.5
                own += (mine != 0) * one / max(np.count_nonzero(mine), 1)
            # A group can be treated and a control, so the two parts add as independent errors.
            totals, freedom = np.hypot(own, noise), _effective(noise != 0) - 1
        else:
            own = (gap - value * weight) / np.sqrt(1 - np.minimum(shares, LARGEST_LEVERAGE))
            spreads = np.array([own @ own, noise @ noise]) + 1e-300
            spreads /= spreads.sum()
            sizes = np.maximum([_effective(shares) - 1, _effective(noise != 0) - 1], 1)
            totals, freedom = own - noise, 1 / (spreads**2 / sizes).sum()
        influence = (totals / weight.sum() / np.bincount(self.rows))[self.rows]
        return LinearEstimate(float(value), influence, max(float(freedom), 1))

    def size(self, since: int) -> float:
        return sum(sums.weight.sum() for key, sums in self.sums.items() if key[0] == since)

    def at(self, since: int) -> LinearEstimate:
        found = self.mean(lambda other: other == since)
        assert found
        return found


def _effective(weights: Floats) -> float:
    return float(weights.sum() ** 2 / max(np.square(weights, dtype=float).sum(), 1e-300))


def _cells(frame: Frame) -> Positions:
    """The row of each period and group; -1 where there is none."""
    structure = frame.structure
    periods = int(structure.periods.max()) + 1
    if periods > MAX_PERIODS or periods * structure.unit_count > MAX_CELLS:
        raise LimitError(
            f"A rollout has up to {MAX_PERIODS:,} periods, and {MAX_CELLS:,} pairs of a group and "
            f"a period. Round {structure.columns['time']!r} to longer periods, such as months."
        )
    cells = np.full((periods, structure.unit_count), -1)
    cells[structure.periods, structure.groups] = np.arange(frame.rows)
    return cells


def difference_in_differences(frame: Frame, strategy: DifferenceInDifferences) -> Fit:
    x, y, structure = frame.treatment, frame.outcome, frame.structure
    names = [name for name in strategy.given if name not in structure.columns.values()]
    studies = [_EventStudy(frame, names, response) for response in range(frame.contrasted)]
    means = [study.mean(lambda since: since >= 0) for study in studies]
    estimates = {frame.label(0, at): mean for at, mean in enumerate(means) if mean}
    if not estimates:
        raise UnsupportedError(
            f"A rollout needs a group that is seen before and after it takes up {x!r}, while "
            f"{LEAST_CONTROLS} others stay untreated. Add earlier periods, or untreated groups."
        )
    study = studies[0]
    times = sorted({since for since, _ in study.sums if abs(since) <= SHOWN})
    points = [checks.point(since, study.at(since), structure) for since in times]
    points = sorted([*points, Point(-1, 0.0, (0.0, 0.0))], key=lambda each: each.at)
    return Fit(
        "difference in differences, each cohort against those not yet treated",
        estimates,
        population="att",
        checks=(_trend_before(study, frame, [s for s in times if -LEADS - 1 <= s < 0]),),
        profile=Profile(
            "The event study", "Periods since adoption", y, tuple(points), divide=-0.5, null=True
        ),
        assumptions=(
            f"Without {x}, {y} would have changed alike in the groups that took it up and in the "
            "others, and none reacted ahead of time.",
            *[f"{y} is as noisy in the few treated groups as in the others."] * int(study.few),
        ),
        notes=tuple(_notes(study, names)),
    )


def _trend_before(study: _EventStudy, frame: Frame, leads: list[int]) -> DesignCheck:
    """A drift is the usual fault, so half of the level goes to the test that is best for one."""
    sizes = {lead: study.size(lead) for lead in leads}
    sizes[-1] = max(sizes.values(), default=1)
    middle = np.average(list(sizes), weights=list(sizes.values()))
    drift = study.mean(lambda since: (since in leads) * (middle - since))
    if drift is None:
        said = "With one period before adoption, the trends before it cannot be compared."
        return DesignCheck("trend before adoption", None, said)
    tests = [drift], [study.at(since) for since in leads]
    return checks.tested(
        "trend before adoption",
        min(*(2 * checks.any_differs(each, frame.structure) for each in tests), 1.0),
        f"Before adoption, {frame.outcome} changed alike in both sets of groups",
        f"{frame.outcome} was already drifting apart before adoption",
    )


def _notes(study: _EventStudy, names: list[str]) -> Iterator[str]:
    used = np.sum([sums.weight for (since, _), sums in study.sums.items() if since >= 0], axis=0)
    if unused := np.count_nonzero(np.isfinite(study.starts) & (used == 0)):
        yield (
            f"The effect leaves out {counted(int(unused), 'treated group')} with no period before "
            "adoption, or no untreated groups to compare with."
        )
    if study.unadjusted:
        yield f"Where the untreated groups were too few, {listed(names)} was not adjusted for."
