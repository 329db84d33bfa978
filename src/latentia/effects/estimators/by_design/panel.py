"""Fixed effects: each group against itself, less what all share at one time."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from latentia.data.table import Table
from latentia.effects.estimators.by_design import checks
from latentia.effects.estimators.by_design.adoption import adoption_periods
from latentia.effects.estimators.covariates import Covariates
from latentia.effects.fit import Fit, UnsupportedError
from latentia.effects.frame import Frame
from latentia.effects.record import DesignCheck, Profile
from latentia.effects.strategy import FixedEffects
from latentia.runtime.arrays import Floats
from latentia.stats.influence import LinearEstimate

# With fewer groups in which the treatment changes, their own luck decides the interval.
LEAST_CHANGING = 5


def fixed_effects(frame: Frame, strategy: FixedEffects) -> Fit:
    x, y, structure = frame.treatment, frame.outcome, frame.structure
    group, groups = structure.columns["group"], structure.groups
    assert groups is not None
    given, any_of = frame.column(x), np.empty(structure.unit_count)
    any_of[groups] = given
    changing = int(np.count_nonzero(np.bincount(groups, given != any_of[groups])))
    if not changing:
        raise UnsupportedError(
            f"{x!r} never changes within a group of {group!r}, so a panel has nothing to compare. "
            "Leave out `design`, to compare the groups with each other."
        )
    fit = frame.regress(
        frame.treatments, Covariates(frame, strategy.given, "straight").projection, frame.responses
    )
    frame.require_variation(fit.focus, strategy.given)
    estimates = frame.coefficients(fit)
    enough = DesignCheck(
        "change within groups",
        changing >= LEAST_CHANGING,
        f"{x} changes within {changing:,} of {structure.unit_count:,} groups"
        + ("." if changing >= LEAST_CHANGING else f", and it takes {LEAST_CHANGING}."),
    )
    timing = _timing(frame, strategy) if structure.times is not None else {}
    points = (
        checks.point(at, timing[at], structure, label)
        for at, label in ((-1, "a period before"), (0, "the same period"))
        if at in timing
    )
    return Fit(
        "least squares",
        estimates,
        (frame.exposure(estimates, strategy.given),),
        checks=(enough, *_in_time(frame, timing)),
        profile=Profile("The effect in time", f"When {y} is seen", y, tuple(points), null=True)
        if timing
        else None,
        assumptions=(
            f"The hidden causes of {x} and {y} stay the same within each {group}, and earlier "
            f"values of {y} do not drive {x}.",
            f"The effect is for the groups whose {x} changes, weighted by how much it does.",
        ),
    )


def _timing(frame: Frame, strategy: FixedEffects) -> dict[int, LinearEstimate]:
    """The effect of next period's treatment (-1), of this one's (0), and of the time since
    a lasting adoption (1)."""
    structure, table = frame.structure, frame.source
    assert structure.groups is not None and isinstance(table, Table)
    order = np.argsort(structure.groups * (structure.periods.max() + 1) + structure.periods)
    joined = np.diff(structure.groups[order]) == 0
    rows, following = order[:-1][joined], order[1:][joined]
    own = frame.treatments[:, 0]
    terms: dict[int, Floats] = {-1: own[following], 0: own[rows]}
    if len(frame.arms) == 2 and (starts := adoption_periods(structure, frame.arm)) is not None:
        terms[1] = np.maximum(structure.periods - starts[structure.groups], 0)[rows]
    if len(rows) < 2 or np.bincount(structure.groups[rows]).max() < 2:
        return {}
    earlier = replace(frame, source=table.take(rows), stand_ins=None, _straight={})
    controls = Covariates(earlier, strategy.given, "straight").projection
    focus = np.column_stack(list(terms.values()))
    try:
        fit = earlier.regress(focus, controls, frame.responses[rows, :1])
    except UnsupportedError:
        return {}
    varies = np.square(fit.focus).sum(axis=0) > 1e-9 * np.square(focus).sum(axis=0)
    found = {}
    for at, unit in zip(np.array(list(terms))[varies], np.eye(len(terms))[varies], strict=True):
        part, influence = fit.estimate(unit, 0), np.zeros(frame.rows)
        influence[rows] = part.influence
        found[int(at)] = LinearEstimate(part.value, influence, part.freedom)
    return found


def _in_time(frame: Frame, timing: dict[int, LinearEstimate]) -> Iterator[DesignCheck]:
    x, y = frame.treatment, frame.outcome
    if -1 in timing:
        yield checks.tested(
            "lead",
            checks.any_differs([timing[-1]], frame.structure),
            f"Next period's {x} has no effect on {y} now",
            f"{y} moves before {x} does, so something that changes drives both",
        )
    if 1 in timing:
        yield checks.tested(
            "steady effect",
            checks.any_differs([timing[1]], frame.structure),
            "The effect does not change with the time since adoption",
            "The effect changes with the time since adoption, which biases fixed effects; "
            "design=lt.Rollout() (--rollout) allows for that",
        )
