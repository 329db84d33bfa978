"""Covariates as regressors: main effects, splines, interactions and jumps."""

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from latentia.data.table import Table
from latentia.effects.estimators import jumps
from latentia.effects.estimators.selection import telling
from latentia.effects.frame import MAX_OWN_COST, Frame
from latentia.runtime.arrays import Floats, Rows
from latentia.runtime.errors import LimitError
from latentia.runtime.wording import figure, listed
from latentia.stats.design_matrix import KEPT_CELLS, DesignMatrix
from latentia.stats.levels import MAX_DENSE_LEVELS, level_contrasts, sparse_indicators
from latentia.stats.linalg import centred, joined, standardised
from latentia.stats.ols import Projection
from latentia.stats.ridge import LIGHT_PENALTY, UNPENALISED
from latentia.stats.splines import SmoothTerms, interaction_count, interactions, line

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_INTERACTIONS, MAX_CROSSED = 120, 16
MAX_JUMPS = 12
# Each fit solves a system with a row for every level.
MAX_LEVELS = 5_000

# All that the rows have room for; only those that they speak for; or main effects alone.
Terms = Literal["flexible", "sparing", "straight"]


def unpenalised_terms(frame: Frame) -> Terms:
    """Those of a least squares fit, where each term costs precision."""
    if frame.options.estimator == "regression":
        return "straight"
    return "sparing" if frame.small and not frame.structure.dependent else "flexible"


class Covariates:
    """The design matrix of some columns, led by an intercept."""

    def __init__(self, frame: Frame, names: Sequence[str], terms: Terms = "flexible") -> None:
        self.frame, self.names, self.notes = frame, tuple(names), list[str]()
        self._many_levels = [n for n in names if len(frame.levels(n)) > MAX_DENSE_LEVELS]
        self._names = [name for name in names if name not in self._many_levels]
        self._straight = [frame.coded(name) for name in self._names]
        self._steps: list[tuple[str, float]] = []
        self._smooth: dict[str, SmoothTerms] = {}
        self._cells: list[Floats] = []
        self._crossed: list[str] = []
        if terms == "sparing":
            self._choose_telling_terms()
        elif terms == "flexible" and isinstance(frame.source, Table):
            self._choose_flexible_terms(frame.source)
        self.design = self._design()
        # Tests for jumps take rows to be independent, and a column cannot cause its own residual.
        self._jumping = [name for name in self._smooth if frame.cost(name) <= MAX_OWN_COST]
        asked = {frame.treatment, frame.outcome} & set(names)
        if self._jumping and not asked and not frame.structure.differences:
            self._follow_jumps()

    @cached_property
    def projection(self) -> Projection:
        return self.frame.projection(self.design)

    @property
    def straight(self) -> Floats:
        """The main effects of the columns that have few levels or none."""
        return self.straight_in(slice(None))

    def straight_in(self, rows: Rows) -> Floats:
        return joined([block[rows] for block in self._straight], len(self.frame.intercept[rows]))

    @property
    def straight_width(self) -> int:
        return sum(block.shape[1] for block in self._straight)

    @property
    def penalties(self) -> Floats:
        """For a ridge fit: main effects are as good as free, and the data choose for the rest."""
        penalties = np.full(self.design.width, LIGHT_PENALTY)
        main = 1 + self.straight_width + len(self._steps)
        penalties[0], penalties[main : self.design.dense_width] = UNPENALISED, np.nan
        return penalties

    def _choose_telling_terms(self) -> None:
        frame, numeric = self.frame, [n for n in self._names if not self.frame.levels(n)]
        smooth = {name: SmoothTerms(frame.block(name)[:, 0]) for name in numeric}
        targets = standardised(frame.join([frame.treatments, frame.responses[:, : frame.asked]]))
        arms, every = frame.treatments.shape[1], slice(None)
        pairs = list(combinations(self._names, 2)) if len(self._names) <= MAX_CROSSED else []
        curves = {(name,): terms.of(every) for name, terms in smooth.items()}
        crossed = {pair: interactions([frame.block(name) for name in pair]) for pair in pairs}
        for family in (curves, crossed):
            projection = frame.projection(self._design())
            left = projection.residuals(targets)
            left[:, arms:] -= left[:, :arms] @ np.linalg.lstsq(left[:, :arms], left[:, arms:])[0]
            blocks: Any = {key: projection.residuals(block) for key, block in family.items()}
            room, freedom = frame.room(projection.rank - 1), frame.rows - projection.rank - arms
            for key in telling(blocks, left, max(room, frame.room(0) // 2), freedom):
                if len(key) == 1:
                    self._smooth[key[0]] = smooth[key[0]]
                else:
                    self._cells.append(crossed[key])

    def _choose_flexible_terms(self, table: Table) -> None:
        frame, names = self.frame, self._names
        room = frame.room(self.straight_width)
        numeric = [name for name in names if not frame.levels(name)]
        # A curve in time would take the slow part of every series for a trend.
        trend = frame.structure.columns.get("time") if frame.structure.serial else None
        costs = {name: frame.cost(name) for name in names if name != trend}
        if len(numeric) <= room:
            smooth = {n: SmoothTerms(frame.coded(n)) for n in numeric if n != trend}
            own = {name: terms for name, terms in smooth.items() if costs[name] <= MAX_OWN_COST}
            for chosen in (smooth, own):
                if (width := sum(t.width * costs[name] for name, t in chosen.items())) <= room:
                    self._smooth, room = chosen, room - int(width)
                    break
        room = min(int(room / max(costs.values(), default=1)), MAX_INTERACTIONS)
        if len(names) > 2 and not numeric:
            cells = np.unique(table.select(names).values, axis=0, return_inverse=True)[1]
            if cells.max() < min(room, KEPT_CELLS // frame.rows):
                self._cells = [level_contrasts(cells.ravel())]
                return
        crossed = [name for name in names if name != frame.structure.columns.get("time")]
        if 0 < interaction_count([frame.coded(name) for name in crossed]) <= room:
            self._crossed = crossed

    def _dense(self, rows: Rows) -> Floats:
        straight = [block[rows] for block in self._straight]
        crossed = [straight[self._names.index(name)] for name in self._crossed]
        blocks: list[Any] = [
            self.frame.intercept[rows],
            *straight,
            *(self.frame.coded(name)[rows] > cut for name, cut in self._steps),
            *(terms.of(rows) for terms in self._smooth.values()),
            *(cells[rows] for cells in self._cells),
            *([interactions(crossed)] if crossed else []),
        ]
        return joined(blocks, len(blocks[0]))

    def _design(self) -> DesignMatrix:
        return DesignMatrix(len(self.frame.intercept), self._dense, self._indicators())

    def _indicators(self) -> "csr_array | None":
        if not (self._many_levels and isinstance(table := self.frame.source, Table)):
            return None
        from scipy.sparse import hstack

        indicators = hstack([sparse_indicators(table.column(n)) for n in self._many_levels], "csr")
        if indicators.shape[1] > MAX_LEVELS:
            raise LimitError(
                f"Adjusting for {listed(self._many_levels)} takes {indicators.shape[1]:,} levels, "
                f"and the limit is {MAX_LEVELS:,}. Merge levels, or leave a column out."
            )
        return indicators

    def _follow_jumps(self) -> None:
        """What a spline misses of a threshold or of coded categories would go on confounding."""
        frame = self.frame
        table = frame.source
        assert isinstance(table, Table)
        rows = slice(None, None, -(-frame.rows * self.design.dense_width // KEPT_CELLS))
        targets = standardised(
            np.hstack([frame.treatments, frame.responses[:, : frame.asked]])[rows]
        )
        arms = frame.treatments.shape[1]
        for _ in range(min(MAX_JUMPS, frame.room(self.design.dense_width) + 2)):
            left = self._projection_in(rows).residuals(targets)
            own, outcome = left[:, :arms], left[:, arms:]
            outcome -= own @ np.linalg.lstsq(own, outcome)[0]
            if coded := next(
                (n for n in self._jumping if self._is_coded(n, rows, left, targets[:, 0])), None
            ):
                self._many_levels.append(coded)
                del self._smooth[coded]
                self._jumping.remove(coded)
                self.notes.append(
                    f"Each value of {coded} acts in its own way, so it counts as a category."
                )
            elif not self._add_step(rows, left):
                break
            self.design = self._design()
            self.__dict__.pop("projection", None)
        for name, cut in self._steps:
            above = table.column(name)[frame.block(name)[:, 0] > cut].min()
            if name in self._smooth:
                self.notes.append(
                    f"The adjustment allows for a jump where {name} reaches {figure(above)}."
                )

    def _projection_in(self, rows: slice) -> Projection:
        if rows.step > 1:
            return Projection(self.design.take(rows))
        return self.projection if self.frame.structure.plain else Projection(self.design)

    def _add_step(self, rows: slice, residuals: Floats) -> bool:
        found = {}
        for name in self._jumping:
            values, smooth = self.frame.coded(name)[rows][:, 0], self._smooth[name]
            steps = [values > cut for stepped, cut in self._steps if stepped == name]
            terms = np.column_stack([line(values), smooth.of(rows), *steps])
            found[name] = jumps.sharpest_jump(values, terms, residuals)
        best = max(found, key=lambda each: found[each][0], default=None)
        if best is None or found[best][0] < jumps.CLEAR_JUMP:
            return False
        self._steps.append((best, found[best][1]))
        return True

    def _is_coded(self, name: str, rows: slice, residuals: Floats, treatment: Floats) -> bool:
        assert isinstance(self.frame.source, Table)
        values = self.frame.source.column(name)[rows]
        if (values != np.floor(values)).any():
            return False
        if (
            not 2
            < len(np.unique(values))
            <= min(len(values) / jumps.MIN_ROWS_PER_VALUE, MAX_LEVELS / 2)
        ):
            return False
        shares, p_values = jumps.share_between_values(
            values, np.column_stack([residuals, treatment])
        )
        # A number that describes whole groups, such as a school's size, would fix their treatment.
        return bool(p_values[:-1].min() < jumps.LEVELS_ALPHA and shares[-1] < 0.8)


def terms_of(frame: Frame, names: Sequence[str]) -> Floats:
    """The columns that follow any function of these variables, centred."""
    design = Covariates(frame, names).design
    dense = design.dense(slice(None))[:, frame.intercept.shape[1] :]
    if design.indicators is not None:
        dense = np.hstack([dense, design.indicators.toarray()])
    return centred(dense) if frame.intercept.size else dense
