"""Regression discontinuity: the jump in the outcome at a cutoff, over that in the treatment."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from latentia.data.table import Table
from latentia.effects.estimators.by_design import checks
from latentia.effects.estimators.by_design.binning import binned_means
from latentia.effects.estimators.by_design.local_polynomial import (
    LEAST_ROWS,
    LEAST_VALUES,
    Side,
    bandwidths,
)
from latentia.effects.fit import Fit, UnsupportedError
from latentia.effects.frame import ROWS_PER_TERM, Frame
from latentia.effects.record import DesignCheck, Profile
from latentia.effects.strategy import Discontinuity
from latentia.runtime.arrays import Floats
from latentia.runtime.wording import counted, figure, listed
from latentia.stats.influence import LinearEstimate, OutcomeSum, Ratio

# The density is compared in so many bins a side, over about one standard deviation. Past the rows
# given here the window narrows, so that the curvature of a normal density never counts as a heap.
_DENSITY_BINS, _DENSITY_ROWS = 15, 2_000


class _Window:
    """The rows near the cutoff. Distances are in standard deviations of the running column."""

    def __init__(self, frame: Frame, strategy: Discontinuity) -> None:
        assert isinstance(frame.source, Table)
        self.frame, self.running = frame, frame.source.numbers(strategy.running)
        self.above, given = self.running >= strategy.cutoff, frame.treatments[:, 0]
        beyond = self.running > strategy.cutoff
        # A rule may say "over" or "from"; where rows lie on the cutoff, their treatment tells.
        if beyond.any() and abs(given[beyond].sum()) > abs(given[self.above].sum()):
            self.above = beyond
        self.rows = ~self.above, self.above
        for rows, where in zip(self.rows, ("below", "above"), strict=True):
            _require_rows(self.running[rows], where, strategy)
        self.unit = float(self.running.std())
        distance = np.abs(self.running - strategy.cutoff) / self.unit
        below, above = (Side(distance[rows], frame.shares[rows]) for rows in self.rows)
        self.sides, self.distance = (below, above), distance
        self.sharp = not any(np.ptp(given[rows]) for rows in self.rows)
        self.choose_bandwidths(frame.responses[:, 0])

    def choose_bandwidths(self, outcome: Floats) -> None:
        self.bandwidth, pilot = bandwidths(self.sides, (outcome[self.rows[0]], outcome[self.above]))
        self._weights = np.empty(len(outcome))
        for sign, side, rows in zip((-1, 1), self.sides, self.rows, strict=True):
            self._weights[rows] = sign * side.limit_weights(self.bandwidth, pilot)
        self._pilots = [side.solver(2, pilot) for side in self.sides]

    def jump(self, values: Floats, unit: float = 1.0) -> LinearEstimate:
        noise = np.empty(len(values))
        squares: Any = self._weights**2
        for side, rows, pilot in zip(self.sides, self.rows, self._pilots, strict=True):
            noise[rows] = side.residuals(values[rows], pilot)
        if (groups := self.frame.structure.groups) is not None:
            squares = np.bincount(groups, squares)
        freedom = squares.sum() ** 2 / (squares @ squares)
        weights = self._weights / unit
        part = OutcomeSum(weights, values, noise)
        return LinearEstimate(float(weights @ values), weights * noise, freedom, (part,))

    def adjusted(self, columns: Floats, covariates: Floats) -> Floats:
        """Less what the covariates explain near the cutoff (Calonico and others 2019)."""
        root = np.sqrt(self.frame.shares * np.maximum(1 - self.distance / self.bandwidth, 0))
        lines = [rows * self.distance**power for rows in self.rows for power in (0, 1)]
        terms = np.column_stack([*lines, covariates]) * root[:, None]
        return columns - covariates @ np.linalg.lstsq(terms, columns * root[:, None])[0][4:]

    @property
    def near(self) -> int:
        return int(np.count_nonzero(self.distance < self.bandwidth))


def _require_rows(running: Floats, where: str, strategy: Discontinuity) -> None:
    name, cutoff, values = strategy.running, figure(strategy.cutoff), len(np.unique(running))
    if len(running) < LEAST_ROWS or values < LEAST_VALUES:
        found = f"{counted(len(running), 'row')} with {counted(values, 'value')}"
        raise UnsupportedError(
            f"{name!r} has {found if values else 'no rows'} {where} the cutoff {cutoff}, and each "
            f"side needs {LEAST_ROWS} rows with {LEAST_VALUES} values. Check the cutoff's value "
            "and unit, or add cases."
        )


def discontinuity(frame: Frame, strategy: Discontinuity) -> Fit:
    x, y, running = frame.treatment, frame.outcome, strategy.running
    checks.require_one_contrast(frame, "A cutoff")
    window, notes = _Window(frame, strategy), list[str]()
    names = [n for n in strategy.given if n not in frame.structure.columns.values()]
    both, covariates = frame.join([frame.responses, frame.treatments]), frame.straight(names)
    if names and window.near >= ROWS_PER_TERM * covariates.shape[1]:
        window.choose_bandwidths(window.adjusted(both[:, :1], covariates)[:, 0])
        both = window.adjusted(both, covariates)
    elif names:
        notes.append(f"Too few rows lie near the cutoff to adjust for {listed(names)}.")
    stage = window.jump(both[:, -1])
    estimates: dict[str, LinearEstimate | Ratio] = {
        frame.label(0, at): window.jump(outcome, stage.value)
        if window.sharp
        else Ratio(window.jump(outcome), stage)
        for at, outcome in enumerate(both.T[:-1])
    }
    found = [_heaping(window, strategy), *_covariate_jumps(window, names)]
    if not window.sharp:
        found.insert(
            0, checks.strength(checks.deviate(stage, frame.structure) ** 2, "The jump in " + x)
        )
    cutoff = figure(strategy.cutoff)
    return Fit(
        f"a {'sharp' if window.sharp else 'fuzzy'} discontinuity: bias-corrected local lines "
        f"through the {window.near:,} rows with {running} within "
        f"{figure(window.bandwidth * window.unit)} of {cutoff}",
        estimates,
        population="cutoff",
        checks=tuple(found),
        profile=_profile(window, strategy),
        assumptions=(
            f"Nothing else that acts on {y} changes where {running} passes {cutoff}.",
            f"The effect is for those with {running} at {cutoff}"
            + ("." if window.sharp else f" whose {x} follows the rule, and nobody defies it."),
        ),
        notes=tuple(notes),
    )


def _heaping(window: _Window, strategy: Discontinuity) -> DesignCheck:
    """Whether the rows' density jumps, by local parabolas through a histogram (McCrary 2008)."""
    frame, below, above = window.frame, *(window.running[rows] for rows in window.rows)
    distinct = np.unique(window.running)
    reach = window.unit * min(1, (frame.rows / _DENSITY_ROWS) ** (-1 / 7))
    reach = min(reach, strategy.cutoff - distinct[0], distinct[-1] - strategy.cutoff)
    edge, width = strategy.cutoff, reach / _DENSITY_BINS
    if len(distinct) < frame.rows / 2:
        # On a scale of steps, every bin must hold as many of them.
        step = float(np.median(np.diff(distinct)))
        edge, width = (below.max() + above.min()) / 2, step * max(round(width / step), 1)
    count = max(int(reach / width + 1e-9), LEAST_VALUES - 1)
    weights = np.append(
        Side(np.arange(0.5, count, dtype=np.float64), np.ones(count)).solver(2, count)[0], 0
    )
    bins = np.minimum(np.abs(window.running - edge) // width, count).astype(np.intp)
    terms = weights[bins] * np.where(window.above, 1, -1)
    jump = LinearEstimate(
        float(frame.shares @ terms), frame.shares * frame.structure.centred(terms)
    )
    return checks.tested(
        "heaping",
        checks.any_differs([jump], frame.structure),
        "Rows are as dense just below the cutoff as just above",
        f"Rows heap up on one side of the cutoff, as if {strategy.running} had been steered",
    )


def _covariate_jumps(window: _Window, names: list[str]) -> Iterator[DesignCheck]:
    frame = window.frame
    p_values = {
        name: checks.any_differs([window.jump(c) for c in frame.block(name).T], frame.structure)
        for name in names
        if np.ptp(frame.column(name)[window.distance < window.bandwidth])
    }
    if p_values:
        worst = min(p_values, key=p_values.__getitem__)
        yield checks.tested(
            "covariate jumps",
            min(p_values[worst] * len(p_values), 1.0),
            "No covariate jumps at the cutoff",
            f"{worst} jumps at the cutoff too, so the two sides differ in more than the treatment",
        )


def _profile(window: _Window, strategy: Discontinuity) -> Profile:
    frame, outcome = window.frame, window.frame.outcome_values[:, 0]
    shown, lines = window.distance < 3 * window.bandwidth, []
    for sign, side, rows in zip((-1, 1), window.sides, window.rows, strict=True):
        level, slope = side.solver(1, window.bandwidth) @ outcome[rows]
        ends = (
            (strategy.cutoff + sign * at * window.unit, level + slope * at)
            for at in (0, window.bandwidth)
        )
        lines.append(tuple((float(at), float(value)) for at, value in ends))
    points = (
        point
        for rows in window.rows
        for point in binned_means(window.running, outcome, frame.structure, rows & shown)
    )
    title = "The jump at the cutoff, unadjusted"
    return Profile(
        title, strategy.running, frame.outcome, tuple(points), tuple(lines), strategy.cutoff
    )
