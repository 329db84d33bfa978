"""Who gains, where nobody said: found on one half of the rows, and judged on the other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from latentia.data.table import Table
from latentia.effects.analyses.effect_learner import EffectLearner, PartialledOut
from latentia.effects.analyses.subgroups import Split, Subgroups, subgroups
from latentia.effects.comparison import LEVEL
from latentia.effects.diagnostics.balance import MAX_LISTED_LEVELS
from latentia.effects.estimation import Completed, Estimation, Prepared
from latentia.effects.estimators.covariates import Covariates
from latentia.effects.estimators.nuisance import Nuisance
from latentia.effects.fit import UnsupportedError
from latentia.effects.frame import Frame
from latentia.effects.record import ByLevel
from latentia.effects.strategy import Backdoor
from latentia.runtime.arrays import Floats, Positions
from latentia.runtime.executor import Executor
from latentia.runtime.wording import counted, listed

PREDICTED = "predicted effect"
MAX_CANDIDATES = 3
# Each half must have room for two subgroups with two arms.
MIN_ROWS = 80
# More rows would sharpen the predictions little, and each costs a product of all terms.
MAX_LEARNING_ROWS = 100_000


@dataclass(frozen=True, eq=False)
class Modifiers:
    """The `confirmed` columns with their `subgroups`, and each row's `predicted` effect."""

    confirmed: tuple[str, ...]
    subgroups: Subgroups
    predicted: Floats


def modifiers(
    estimation: Estimation,
    strategy: Backdoor,
    label: str,
    offered: Sequence[str],
    doubt: float,
    executor: Executor,
) -> Modifiers:
    """Among the covariates, and the further columns that are `offered`."""
    source = estimation.source
    assert isinstance(source, Table)
    names = list(dict.fromkeys([*strategy.given, *offered]))
    rows = estimation.completed(replace(strategy, given=estimation.in_table_order(names)))
    table = next(iter(rows))
    whole = estimation.prepared(table, rows.origin, rows.strategy)
    frame, structure = whole.frame, whole.frame.structure
    if structure.within or structure.differences or frame.rows < MIN_ROWS or not names:
        raise UnsupportedError(
            f'by="auto" needs {MIN_ROWS} rows and some covariates, and cannot work on changes '
            "within groups or series. Name the columns in `by`."
        )
    names = [n for n in frame.source.names if n in names and n != structure.columns.get("group")]
    rng = np.random.default_rng([estimation.options.seed, 3])
    first, second = map(np.sort, table.structure.halves(np.arange(table.rows), rng))
    half = estimation.prepared(table.take(first), rows.origin[first], rows.strategy)
    place = np.empty(source.rows, np.intp)
    place[whole.origin] = np.arange(frame.rows)
    learner = EffectLearner(frame, names, _residuals(half, label, place[half.origin]))
    candidates = [n for n in learner.ranked() if len(frame.levels(n)) <= MAX_LISTED_LEVELS]
    splits = [Split.of(source, name, learner.cuts(name)) for name in candidates[:MAX_CANDIDATES]]
    if candidates[1:]:
        splits.append(Split.of_numbers(PREDICTED, _placed(learner.predicted(), whole, source)))
    final = EffectLearner(frame, names, _residuals(whole, label, np.arange(frame.rows)))
    held_out = replace(rows, table=rows.table.take(second), origin=rows.origin[second])
    confirmed, found = _confirmed(estimation, held_out, label, splits, doubt, executor)
    return Modifiers(confirmed, found, _placed(final.predicted(), whole, source))


def _placed(values: Floats, prepared: Prepared, source: Table) -> Floats:
    placed = np.full(source.rows, np.nan)
    placed[prepared.origin] = values
    return placed


def _confirmed(
    estimation: Estimation,
    rows: Completed,
    label: str,
    splits: Sequence[Split],
    doubt: float,
    executor: Executor,
) -> tuple[tuple[str, ...], Subgroups]:
    """Bonferroni's correction is for the candidates, since the other half chose them."""
    little = "That is no proof that it is the same for all."
    if not splits:
        note = f"On half of the rows, the effect seemed to vary with no column. {little}"
        return (), Subgroups(ByLevel(), {}, (note,))
    tried = subgroups(estimation, rows, label, splits, doubt, executor)
    p_values = {name: min(p * len(splits), 1.0) for name, p in tried.p_values.items()}
    confirmed = tuple(name for name, p in p_values.items() if p < LEVEL)
    kept = ByLevel({s.label: s for s in tried.found.values() if s.column in confirmed})
    note = (
        f"On half of the rows, the effect seemed to vary with {listed(s.column for s in splits)}. "
        f"The other {counted(rows.table.rows, 'row')} confirm "
        + (f"{listed(confirmed)}, and give the subgroups." if confirmed else f"nothing. {little}")
    )
    return confirmed, Subgroups(kept, p_values, (note,))


def _residuals(prepared: Prepared, label: str, places: Positions) -> PartialledOut:
    """Of the rows in the two arms that are compared, at their `places` in the whole frame."""
    frame = prepared.frame
    arm, response = _position(frame, label)
    nuisance = Nuisance(frame, Covariates(frame, prepared.strategy.given))
    treatment, outcome = nuisance.residuals(arm, response)
    used = np.flatnonzero((frame.arm == 0) | (frame.arm == arm + 1))
    used = used[:: -(-len(used) // MAX_LEARNING_ROWS)]
    root = np.sqrt(frame.shares[used] * frame.rows)
    treatment, outcome = treatment[used] * root, outcome[used] * root
    redundancy = frame.redundancy(frame.treatments, frame.responses[:, :1])
    return PartialledOut(places[used], treatment, outcome, redundancy)


def _position(frame: Frame, label: str) -> tuple[int, int]:
    try:
        return frame.position(label)
    except StopIteration:
        raise UnsupportedError(
            f'by="auto" splits the rows, and one half has none for {label}. Name the columns in '
            "`by`."
        ) from None
