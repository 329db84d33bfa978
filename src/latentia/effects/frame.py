"""One question's columns as the numbers that estimators work on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from latentia.data.covariance import Covariance
from latentia.data.reference_level import reference_level
from latentia.data.structure import RowStructure
from latentia.data.table import State, Table
from latentia.effects.fit import EstimationOptions, Exposure, UnsupportedError
from latentia.runtime.arrays import Floats, Positions
from latentia.runtime.errors import unknown_name
from latentia.runtime.wording import counted, listed
from latentia.stats.design_matrix import DesignMatrix
from latentia.stats.influence import LinearEstimate
from latentia.stats.levels import indicators, level_contrasts
from latentia.stats.linalg import centred, joined, standardised
from latentia.stats.ols import Projection, Regression

# Splines and interactions enter only while each column has this many rows.
ROWS_PER_TERM = 10
MAX_TERMS = 600


@dataclass(eq=False)
class Frame:
    """Complete rows, or a covariance matrix, with a treatment and an outcome among the columns.

    Its matrices are centred.
    """

    source: Table | Covariance
    treatment: str
    outcome: str
    options: EstimationOptions
    _straight: dict[str, Floats] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return self.source.rows

    @property
    def structure(self) -> RowStructure:
        return self.source.structure if isinstance(self.source, Table) else RowStructure()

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
        return self._occurring(self.treatment, self.options.control)

    def _occurring(self, name: str, first: State | None = None) -> tuple[State, ...]:
        if not (isinstance(self.source, Table) and (levels := self.levels(name))):
            return ()
        present = [levels[int(code)] for code in np.unique(self.source.column(name))]
        first = reference_level(present) if first is None else first
        chosen = [level for level in present if level == first or str(level) == str(first)]
        if not chosen:
            raise unknown_name(f"{name} level", first, present)
        return (chosen[0], *(level for level in present if level != chosen[0]))

    def _indicators(self, name: str, levels: Sequence[State]) -> Floats:
        assert isinstance(self.source, Table)
        codes = [self.levels(name).index(level) for level in levels]
        return indicators(self.source.column(name), codes).T.astype(np.float64)

    @cached_property
    def arm(self) -> Positions:
        """Each row's position in `arms`; 0 if there are none."""
        if not self.arms:
            return np.zeros(self.rows, np.intp)
        return self._indicators(self.treatment, self.arms).argmax(axis=1)

    @cached_property
    def treatments(self) -> Floats:
        """The treatment, or an indicator for each arm but the control."""
        if self.arms:
            return centred(self._indicators(self.treatment, self.arms[1:]))
        return self.numbers(self.treatment)

    @cached_property
    def outcome_levels(self) -> tuple[State, ...]:
        """The levels whose probabilities are the responses; none if the outcome is a number."""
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

    def label(self, arm: int, response: int, change: str | None = None) -> str:
        """What a contrast compares; `change` replaces the usual words for the treatment."""
        if change is None and self.arms:
            change = f"{self.treatment} = {self.arms[arm + 1]} against {self.arms[0]}"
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
                block = level_contrasts(self.source.column(name))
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
        return min(self.rows // ROWS_PER_TERM, MAX_TERMS) - used

    @cached_property
    def intercept(self) -> Floats:
        """A column of ones; none for a covariance matrix, whose stand-in rows need none."""
        return np.ones((len(self.responses), int(isinstance(self.source, Table))))

    def regress(self, focus: Floats, controls: Projection | None, responses: Floats) -> Regression:
        controls = controls or Projection(DesignMatrix.of(self.intercept))
        needed = focus.shape[1] + controls.rank + 3
        if self.rows < needed:
            raise UnsupportedError(
                f"Estimating the effect of {self.treatment!r} on {self.outcome!r} needs at least "
                f"{needed:,} rows, but there are {self.rows:,}. Add cases, or adjust for fewer "
                "columns."
            )
        covariance_of = 0 if isinstance(self.source, Table) else self.rows
        return Regression(focus, controls, responses, covariance_of)

    def coefficients(self, fit: Regression) -> dict[str, LinearEstimate]:
        """The coefficient of each treatment column for each response, by its label."""
        return {
            self.label(arm, response): fit.estimate(unit, response)
            for arm, unit in enumerate(np.eye(self.treatments.shape[1]))
            for response in range(self.responses.shape[1])
        }

    def exposure(
        self, estimates: Mapping[str, LinearEstimate], covariates: tuple[str, ...]
    ) -> Exposure:
        """The first of the estimates from an adjustment, as a hidden cause could bias it."""
        label = next(iter(estimates))
        arm = next(a for a in range(self.treatments.shape[1]) if self.label(a, 0) == label)
        columns = self.treatments[:, arm], self.responses[:, 0]
        return Exposure((self.treatment, self.outcome), columns, covariates, estimates[label])

    def require_variation(self, left: Floats, names: Sequence[str]) -> None:
        """Refuse covariates that fix the treatment. `left` is what they leave of `treatments`."""
        left = left / np.linalg.norm(self.treatments, axis=0)
        if np.linalg.eigvalsh(left.T @ left)[0] < 1e-8:
            raise UnsupportedError(
                f"There is no overlap: in all {counted(self.rows, 'row')}, {listed(names)} can "
                f"tell {self.treatment!r} exactly, so their effects cannot be told apart. Add "
                "cases in which they differ."
            )
