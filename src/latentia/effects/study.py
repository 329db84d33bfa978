"""One question's columns as the numbers that estimators work on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from latentia.data.covariance import Covariance
from latentia.data.design import standardised
from latentia.data.table import State, Table
from latentia.effects.basis import centred, curves, interactions, joined, level_terms
from latentia.effects.regression import Regression
from latentia.effects.result import Contrast, Estimand, Overlap, Sensitivity
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError, unknown_name
from latentia.runtime.wording import counted, listed

MAX_INTERACTIONS = 120
# Curves and interactions enter only while each column has this many rows, and memory allows.
ROWS_PER_TERM = 10
MAX_DESIGN_CELLS = 100_000_000

_UNTREATED = {"0", "no", "n", "false", "none", "never", "control", "ctrl", "placebo", "untreated"}
_UNTREATED |= {"unexposed", "absent", "off", "baseline", "standard", "usual care"}


class UnsupportedError(InputError):
    """The rows cannot support the estimate that was asked for."""


@dataclass(frozen=True)
class Settings:
    """The options of `effect` that bear on estimation."""

    estimand: Estimand = "ate"
    control: State | None = None
    outcome_model: Any = None
    treatment_model: Any = None
    seed: int = 0


@dataclass(frozen=True)
class Estimate:
    """What an estimator found. The fields are those of `Effect`."""

    method: str
    contrasts: tuple[Contrast, ...]
    curve: tuple[Contrast, ...] = ()
    sensitivity: Sensitivity | None = None
    overlap: Overlap | None = None
    rows: int = 0
    assumptions: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(eq=False)
class Study:
    """Complete rows, or a covariance matrix, with a treatment and an outcome among the columns.

    All matrices are centred, so regressions on them need no intercept.
    """

    source: Table | Covariance
    treatment: str
    outcome: str
    settings: Settings
    _straight: dict[str, Floats] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return self.source.rows

    def levels(self, name: str) -> tuple[State, ...]:
        source = self.source
        return source.levels[source.index(name)] if isinstance(source, Table) else ()

    def numbers(self, name: str) -> Floats:
        """A column in its own units, as a matrix."""
        if isinstance(self.source, Table):
            return centred(self.source.numbers(name)[:, None])
        at = self.source.index(name)
        return self._root[:, [at]] * np.sqrt(self.source.matrix[at, at])

    @cached_property
    def _root(self) -> Floats:
        """Stand-in rows with just the correlations of the matrix."""
        assert isinstance(self.source, Covariance)
        values, vectors = np.linalg.eigh(self.source.correlation())
        return (vectors * np.sqrt(np.maximum(values, 0) * (self.rows - 1))).T

    @cached_property
    def arms(self) -> tuple[State, ...]:
        """The treatment's levels that occur, the control first; none if it is continuous."""
        return self._occurring(self.treatment, self.settings.control)

    def _occurring(self, name: str, first: State | None = None) -> tuple[State, ...]:
        if not (isinstance(self.source, Table) and (levels := self.levels(name))):
            return ()
        present = [levels[int(code)] for code in np.unique(self.source.column(name))]
        if first is None:
            named = (level for level in present if str(level).casefold() in _UNTREATED)
            first = next(named, present[0])
        chosen = [level for level in present if level == first or str(level) == str(first)]
        if not chosen:
            raise unknown_name(f"{name} level", first, present)
        return (chosen[0], *(level for level in present if level != chosen[0]))

    def _indicators(self, name: str, levels: Sequence[State]) -> Floats:
        assert isinstance(self.source, Table)
        codes = [self.levels(name).index(level) for level in levels]
        return (self.source.column(name)[:, None] == codes).astype(np.float64)

    @cached_property
    def arm(self) -> NDArray[np.intp]:
        """Each row's position in `arms`."""
        return self._indicators(self.treatment, self.arms).argmax(axis=1)

    @cached_property
    def doses(self) -> Floats:
        """The treatment, or an indicator for each arm but the control."""
        if self.arms:
            return centred(self._indicators(self.treatment, self.arms[1:]))
        return self.numbers(self.treatment)

    @cached_property
    def outcome_levels(self) -> tuple[State, ...]:
        """The levels whose chances are the responses; none if the outcome is an amount."""
        levels = self._occurring(self.outcome)
        if len(levels) <= 2:
            return levels[1:]
        assert isinstance(self.source, Table)
        ordered = self.source.types[self.source.index(self.outcome)] == "ordinal"
        return () if ordered and not isinstance(levels[0], str) else levels

    @cached_property
    def responses(self) -> Floats:
        if self.outcome_levels:
            return centred(self._indicators(self.outcome, self.outcome_levels))
        return self.numbers(self.outcome)

    def label(self, dose: int, response: int, change: str | None = None) -> str:
        """What a contrast compares; `change` replaces the usual words for the treatment."""
        if change is None and self.arms:
            change = f"{self.treatment} = {self.arms[dose + 1]} against {self.arms[0]}"
        change = change or f"one more unit of {self.treatment}"
        if not self.outcome_levels:
            return change
        return f"{change}, on the chance that {self.outcome} = {self.outcome_levels[response]}"

    def block(self, name: str) -> Floats:
        """A column free of units, or contrasts of its levels."""
        if name not in self._straight:
            if not isinstance(self.source, Table):
                block = self._root[:, [self.source.index(name)]]
            elif self.levels(name):
                block = level_terms(self.source.column(name))
            else:
                block = standardised(self.source.column(name)[:, None])
            self._straight[name] = block
        return self._straight[name]

    def join(self, blocks: Sequence[Floats]) -> Floats:
        return joined(blocks, len(self.responses))

    def straight(self, names: Sequence[str]) -> Floats:
        return self.join([self.block(name) for name in names])

    def room(self, used: int) -> int:
        """How many more regressors the rows can bear."""
        if not isinstance(self.source, Table):
            return 0
        return min(self.rows // ROWS_PER_TERM, MAX_DESIGN_CELLS // self.rows) - used

    def flexible(self, names: Sequence[str]) -> Floats:
        """Spline bends of these columns, then their interactions, as far as there is room."""
        blocks = [self.block(name) for name in names]
        room = self.room(sum(block.shape[1] for block in blocks))
        smooth = [name for name in names if not self.levels(name)]
        bends = [curves(self.block(name)[:, 0]) for name in smooth if len(smooth) <= room]
        if sum(bend.shape[1] for bend in bends) > room:
            bends = []
        room = min(room - sum(bend.shape[1] for bend in bends), MAX_INTERACTIONS)
        if isinstance(self.source, Table) and len(names) > 2 and not smooth:
            cells = np.unique(self.source.select(names).values, axis=0, return_inverse=True)[1]
            if cells.max() < room:
                return level_terms(cells.ravel())
        return self.join([*bends, interactions(blocks, len(self.responses), room)])

    def controls(self, names: Sequence[str]) -> Floats:
        return self.join([self.straight(names), self.flexible(names)])

    def regress(self, focus: Floats, controls: Floats, responses: Floats) -> Regression:
        needed = focus.shape[1] + controls.shape[1] + 3
        if self.rows < needed:
            raise UnsupportedError(
                f"Estimating the effect of {self.treatment!r} on {self.outcome!r} needs at least "
                f"{needed:,} rows, but there are {self.rows:,}. Add cases, or adjust for fewer "
                "columns."
            )
        return Regression(focus, controls, responses, self.rows)

    def require_variation(self, fit: Regression, names: Sequence[str]) -> None:
        """Refuse a regression on `doses` in which the covariates fix the treatment."""
        left = fit.focus[:, : self.doses.shape[1]] / np.linalg.norm(self.doses, axis=0)
        if np.linalg.eigvalsh(left.T @ left)[0] < 1e-8:
            raise UnsupportedError(
                f"There is no overlap: in all {counted(self.rows, 'row')}, {listed(names)} can "
                f"tell {self.treatment!r} exactly, so their effects cannot be told apart. Add "
                "cases in which they differ."
            )
