"""One question's columns as the numbers that estimators work on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product

import numpy as np

from latentia.data.covariance import Covariance
from latentia.data.reference_level import reference_level
from latentia.data.structure import RowStructure
from latentia.data.table import State, Table
from latentia.effects.fit import EstimationOptions, Exposure, UnsupportedError
from latentia.effects.stand_ins import StandIns
from latentia.runtime.arrays import Floats, Positions
from latentia.runtime.errors import unknown_name
from latentia.runtime.wording import counted, listed
from latentia.stats.bands import Bands
from latentia.stats.coding import Coded, Contrasts, Standardised
from latentia.stats.design_matrix import BLOCK_CELLS, DesignMatrix
from latentia.stats.influence import LinearEstimate
from latentia.stats.levels import MAX_DENSE_LEVELS, indicators, level_contrasts
from latentia.stats.linalg import centred, joined, standardised
from latentia.stats.ols import Projection, Regression

# Splines and interactions enter only while each column has this many rows.
ROWS_PER_TERM = 10
MAX_TERMS = 600
# A column that costs more varies by group or over time, and not from row to row.
MAX_OWN_COST = 1.5
# With fewer rows, cross-fitted weights lose power to a regression, and move with the seed.
SMALL_STUDY = 500


@dataclass(eq=False)
class Frame:
    """Complete rows, or a covariance matrix, with a treatment and an outcome among the columns.

    Its matrices are centred. Only the outcome may have gaps, and `stand_ins` then take its place.
    """

    source: Table | Covariance
    treatment: str
    outcome: str
    options: EstimationOptions
    stand_ins: StandIns | None = None
    _straight: dict[str, Coded] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return self.source.rows

    @property
    def structure(self) -> RowStructure:
        return self.source.structure if isinstance(self.source, Table) else RowStructure()

    @cached_property
    def small(self) -> bool:
        """Whether the rows are few, or fairly few and too few in one arm to model who is in it."""
        if not isinstance(self.source, Table) or self.rows >= 2 * SMALL_STUDY:
            return False
        terms = sum(max(len(levels) - 1, 1) for levels in self.source.levels) - 2
        return bool(self.rows < SMALL_STUDY or np.bincount(self.arm).min() < ROWS_PER_TERM * terms)

    @property
    def is_risk(self) -> bool:
        return bool(self.outcome_levels or self.options.follow_up)

    @cached_property
    def shares(self) -> Floats:
        """Each row's share of the population."""
        return self.structure.shares(self.rows)

    def target(self, arm: int) -> Floats:
        """Each row's share of those for whom the effect of this arm is wanted."""
        if self.options.estimand != "att":
            return self.shares
        shares = self.shares * (self.arm == arm)
        return shares / shares.sum()

    @cached_property
    def _bands(self) -> Bands:
        return Bands.of(replace(self.structure, weights=None), self.rows)

    def redundancy(self, first: Floats, second: Floats | None = None) -> float:
        """How many of these rows tell as much as an independent one of how two blocks relate."""
        if not self.structure.dependent:
            return 1.0
        own = self._bands.shares(centred(first))
        other = own if second is None else self._bands.shares(centred(second))
        return max(float(self.rows * own @ (other / self._bands.dimensions)), 1.0)

    @cached_property
    def _exposed(self) -> Floats:
        """The most that the treatment or the outcome makes each band count."""
        both = (self._bands.shares(each) for each in (self.treatments, self.responses[:, :1]))
        return self.rows * np.array(list(both)) / self._bands.dimensions

    def cost(self, name: str) -> float:
        """How many rows a term in this column takes up, where an independent row's takes one."""
        structure = self.structure
        if (
            not structure.dependent
            or structure.differences
            or len(self.levels(name)) > MAX_DENSE_LEVELS
        ):
            return 1.0
        return max(float((self._exposed @ self._bands.shares(self.block(name))).max()), 1.0)

    def learning_weights(self, targets: Floats) -> Floats:
        """Weights under which a likelihood for these targets is about as sharp as it should be."""
        return self.shares / (self.shares @ self.shares) / self.redundancy(targets)

    def column(self, name: str) -> Floats:
        assert isinstance(self.source, Table)
        return self.source.column(name)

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
        codes = np.unique(self.source.column(name))
        present = [levels[int(code)] for code in codes[~np.isnan(codes)]]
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
    def outcome_values(self) -> Floats:
        """The responses in their own units, with NaN where nothing stands in for a gap."""
        if self.stand_ins:
            return self.stand_ins.values
        if not isinstance(self.source, Table):
            return self.numbers(self.outcome)
        if not self.outcome_levels:
            return self.source.numbers(self.outcome)[:, None]
        gaps = np.isnan(self.column(self.outcome))[:, None]
        return np.where(gaps, np.nan, self._indicators(self.outcome, self.outcome_levels))

    @cached_property
    def outcome_centres(self) -> Floats:
        return self.outcome_values.mean(axis=0) * isinstance(self.source, Table)

    @cached_property
    def responses(self) -> Floats:
        return self.outcome_values - self.outcome_centres

    @property
    def asked(self) -> int:
        """The first so many responses are those of the answer's contrasts."""
        return self.stand_ins.asked if self.stand_ins else self.responses.shape[1]

    @property
    def contrasted(self) -> int:
        """The first so many responses are compared between the arms."""
        return self.asked + (len(self.stand_ins.beside) if self.stand_ins else 0)

    def comparison(self, arm: int) -> str:
        if self.arms:
            return f"{self.treatment} = {self.arms[arm + 1]} against {self.arms[0]}"
        return f"one more unit of {self.treatment}"

    def label(self, arm: int, response: int, change: str | None = None) -> str:
        """What a contrast compares; `change` replaces the usual words for the treatment."""
        change = change or self.comparison(arm)
        if self.stand_ins and response >= self.asked:
            return f"{change}, on {self.stand_ins.beside[response - self.asked]}"
        if self.stand_ins and self.stand_ins.phrase:
            return f"{change}, on {self.stand_ins.phrase}"
        if not self.outcome_levels:
            return change
        return f"{change}, on the chance that {self.outcome} = {self.outcome_levels[response]}"

    def position(self, label: str) -> tuple[int, int]:
        """The treatment's column and the response that have this label."""
        both = product(range(self.treatments.shape[1]), range(self.asked))
        return next(each for each in both if self.label(*each) == label)

    def block(self, name: str) -> Floats:
        """A column free of units, or contrasts of its levels."""
        return self.coded(name)[:]

    def coded(self, name: str) -> Coded:
        """The rows of `block`. A large table gets no second copy."""
        if name not in self._straight:
            self._straight[name] = self._coding(name)
        return self._straight[name]

    def _coding(self, name: str) -> Coded:
        source, at = self.source, self.source.index(name)
        if not isinstance(source, Table):
            return self._root[:, [at]]
        column, levels = source.column(name), source.levels[at]
        if self.rows * max(len(source.names), len(levels)) > BLOCK_CELLS and not source.missing[at]:
            return Contrasts(column) if levels else Standardised(column)
        return level_contrasts(column) if levels else standardised(column[:, None])

    def join(self, blocks: Sequence[Floats]) -> Floats:
        return joined(blocks, len(self.treatments))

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
        return np.ones((len(self.treatments), int(isinstance(self.source, Table))))

    def projection(self, controls: DesignMatrix) -> Projection:
        return Projection(controls, self.structure)

    def regress(
        self, focus: Floats | DesignMatrix, controls: Projection | None, responses: Floats
    ) -> Regression:
        controls = controls or self.projection(DesignMatrix.of(self.intercept))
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
            for response in range(self.contrasted)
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
        if self.structure.within:
            names = [*names, self.structure.columns["group"]]
        if np.linalg.eigvalsh(left.T @ left)[0] < 1e-8 * 1e-4**self.structure.differences:
            raise UnsupportedError(
                f"There is no overlap: in all {counted(self.rows, 'row')}, {listed(names)} can "
                f"tell {self.treatment!r} exactly, so their effects cannot be told apart. Add "
                "cases in which they differ."
            )
