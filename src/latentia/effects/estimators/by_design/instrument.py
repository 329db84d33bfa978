"""Instrumental variables, with an interval that holds however weak or many they are.

One column's effect on the outcome is divided by its effect on the treatment. Several are first made
into one: each row's treatment as the other rows predict it (after Kolesár 2013). A row's own
treatment holds the hidden cause, and with 100 judges a plain first stage would pass that on.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import eigh
from scipy.special import ndtr

from latentia.data.table import Table
from latentia.effects.estimators.by_design import checks
from latentia.effects.estimators.by_design.binning import binned_means
from latentia.effects.estimators.covariates import Covariates
from latentia.effects.fit import Exposure, Fit, UnsupportedError
from latentia.effects.frame import Frame
from latentia.effects.record import DesignCheck, Profile
from latentia.effects.strategy import InstrumentalVariable
from latentia.runtime.arrays import Floats
from latentia.runtime.wording import listed
from latentia.stats.design_matrix import DesignMatrix
from latentia.stats.influence import Ratio
from latentia.stats.intervals import infer
from latentia.stats.levels import MAX_DENSE_LEVELS, sparse_indicators
from latentia.stats.ols import Projection

# Past this many instruments, a Wald test of their agreement rejects too often.
FEW = 10
_OUTCOME_BINS = 4
# A first stage whose F is below this is zero.
_ROUNDING = 1e-16


class _FirstStage:
    """The instruments, apart from the covariates."""

    def __init__(self, frame: Frame, strategy: InstrumentalVariable) -> None:
        from scipy.sparse import hstack

        covariates = Covariates(frame, strategy.given)
        self.frame, self.controls, design = frame, covariates.projection, covariates.design
        wide = [n for n in strategy.instruments if len(frame.levels(n)) > MAX_DENSE_LEVELS]
        self.block = frame.straight([n for n in strategy.instruments if n not in wide])
        levels = [sparse_indicators(frame.column(name)) for name in wide]
        levels += [] if design.indicators is None else [design.indicators]
        both = DesignMatrix(
            design.rows,
            lambda rows: np.hstack([self.block[rows], design.dense(rows)]),
            hstack(levels, "csr") if levels else None,
        )
        self.full, self.wide = frame.projection(both), bool(wide)
        self.count = self.full.rank - self.controls.rank
        rows = isinstance(frame.source, Table) and not frame.structure.differences
        self.jackknifed = rows and (self.count > 1 or self.wide)

    def index(self) -> Floats:
        """The one column that stands for all instruments."""
        if not self.jackknifed:
            first = self.frame.regress(self.block, self.controls, self.frame.treatments)
            return self.block @ first.coefficients
        scale = self.controls.root_weights
        return (self.by_others(self.frame.treatments) / (1 if scale is None else scale))[:, None]

    def by_others(self, column: Floats) -> Floats:
        """What the instruments predict of a column, from all rows but those of the same unit."""
        left = self.controls.residuals(column)[:, 0]
        fitted = left - self.full.residuals(column)[:, 0]
        return fitted - self._own(self.full, left) + self._own(self.controls, left)

    def _own(self, projection: Projection, values: Floats) -> Floats:
        if (units := self.frame.structure.units) is None:
            return projection.leverage * values
        design, root = projection.controls, projection.root
        slopes = design.level_sums(units, values) @ root @ root.T
        own = np.einsum("ij,ij->i", design.dense(slice(None)), slopes[units, : design.dense_width])
        if design.indicators is not None:
            cells = design.indicators.tocoo()
            terms = cells.data * slopes[units[cells.row], design.dense_width + cells.col]
            own += np.bincount(cells.row, terms, len(own))
        return own


def instrumental_variables(frame: Frame, strategy: InstrumentalVariable) -> Fit:
    x, y, named = frame.treatment, frame.outcome, listed(strategy.instruments)
    checks.require_one_contrast(frame, "An instrument")
    first = _FirstStage(frame, strategy)
    if first.count < 1:
        raise UnsupportedError(
            f"The instrument {named} does not vary once the covariates are held fixed. Leave out "
            "those that restate it."
        )
    index, both = first.index(), frame.join([frame.responses, frame.treatments])
    fit = frame.regress(index, first.controls, both)
    *reduced, stage = (fit.estimate(np.ones(1), at) for at in range(both.shape[1]))
    shared = np.zeros(both.shape[1])
    if first.jackknifed:
        # Rows predict each other, so their errors meet twice (Chao and others 2012).
        noise = first.full.residuals(both)
        shared = noise[:, -1] @ noise / (frame.rows - first.full.rank)
        shared *= first.count**0.5 / np.square(fit.focus).sum()
    variance = infer(stage, frame.structure).variance + shared[-1] ** 2
    if stage.value**2 <= _ROUNDING * variance:
        raise UnsupportedError(
            f"The instrument {named} does not move {x!r} at all, as if the two were crossed by "
            "design. Name a column that changes the treatment."
        )
    power = max(stage.value, 0) ** 2 / variance if variance else np.inf
    method = "jackknifed instrumental variables" if first.jackknifed else "two-stage least squares"
    return Fit(
        f"{method} with the instrument{'s' * bool(strategy.instruments[1:])} {named}",
        {
            frame.label(0, at): Ratio(each, stage, (shared[at], shared[-1]))
            for at, each in enumerate(reduced)
        },
        (Exposure((named, y), (index[:, 0], frame.responses[:, 0]), strategy.given, reduced[0]),),
        population="late",
        checks=(checks.strength(power, "The first stage"), *_validity(first, index, named)),
        profile=_first_stage_profile(frame, first, index, named),
        assumptions=(
            f"{named} affects {y} only through {x}, and shares no hidden cause with {y}.",
            f"The effect is for the compliers, whose {x} follows {named}. Nobody's goes the "
            "opposite way.",
        ),
        notes=(f"As the instrument, {named} makes no groups: its rows count as independent.",)
        * ("instrument" in frame.structure.columns),
    )


def _validity(first: _FirstStage, index: Floats, named: str) -> Iterator[DesignCheck]:
    frame = first.frame
    if not isinstance(frame.source, Table) or frame.structure.differences:
        return
    if first.count > 1:
        yield checks.tested(
            "over-identification",
            _agreement(first),
            "The instruments agree on the effect",
            f"The instruments disagree: one has another link to {frame.outcome}, or they move "
            "people in whom the effect differs",
        )
    elif frame.arms and not frame.stand_ins:
        yield checks.tested(
            "instrumental inequality",
            _inequality(first, index),
            f"Each outcome's share moves with {named} as it must for an instrument",
            f"Some outcomes move with {named} in a way that no instrument allows",
        )


def _agreement(first: _FirstStage) -> float:
    """Whether some one effect leaves nothing of the outcome that the instruments predict."""
    frame = first.frame
    pair = frame.join([frame.responses[:, :1], frame.treatments])
    left, noise = first.controls.residuals(pair), first.full.residuals(pair)
    explained, whole = left.T @ (left - noise), left.T @ left
    rest = pair @ eigh(explained, whole + 1e-12 * np.diag(whole.diagonal()))[1][:, :1]
    if first.count <= FEW and not first.wide:
        fit = frame.regress(first.block, first.controls, rest)
        slopes = [fit.estimate(unit, 0) for unit in np.eye(first.block.shape[1])]
        return checks.jointly_zero(slopes, frame.structure, fitted=1)
    terms = first.by_others(rest) * first.controls.residuals(rest)[:, 0]
    return float(ndtr(-terms.sum() / (2 * frame.structure.covariance(terms, terms)) ** 0.5))


def _inequality(first: _FirstStage, index: Floats) -> float:
    """Compliers add to the treated and leave the untreated at every outcome (Kitagawa 2015)."""
    frame = first.frame
    outcome = frame.outcome_values[:, 0]
    cuts = np.unique(np.quantile(outcome, np.linspace(0, 1, _OUTCOME_BINS + 1)[:-1]))
    cells = 2 * np.searchsorted(cuts, outcome) + frame.arm
    signed = np.column_stack([(cells == c) * (c % 2 - 0.5) for c in np.unique(cells)])
    fit = frame.regress(index, first.controls, signed)
    moves = [fit.estimate(np.ones(1), at) for at in range(signed.shape[1])]
    return checks.any_differs(moves, frame.structure, sides=1)


def _first_stage_profile(
    frame: Frame, first: _FirstStage, index: Floats, named: str
) -> Profile | None:
    if not isinstance(frame.source, Table):
        return None
    given = frame.arm if frame.arms else frame.source.numbers(frame.treatment)
    across, at = f"{frame.treatment} as the instruments predict it", index[:, 0] + given.mean()
    if first.count == 1 and named in frame.source.names:
        across, at = named, frame.source.numbers(named)
    measure = f"Share with {frame.treatment} = {frame.arms[1]}" if frame.arms else frame.treatment
    points = binned_means(at, given.astype(np.float64), frame.structure)
    return Profile("The first stage, unadjusted", across, measure, points)
