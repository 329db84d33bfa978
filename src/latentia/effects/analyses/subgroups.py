"""The effect within each subgroup, with intervals that hold together and a test of equality.

Each subgroup gets the whole analysis anew, so no model carries one's effect over to another.
"""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import pairwise
from math import floor, log10

import numpy as np

from latentia.data.table import Table
from latentia.effects.analyses.simultaneous import correlations, equality_p_value, joint_level
from latentia.effects.cases import MIN_ROWS_PER_ARM
from latentia.effects.comparison import Compared, RawComparison
from latentia.effects.estimation import Completed, Estimation
from latentia.effects.fit import UnsupportedError
from latentia.effects.outcomes.horizon import settled_horizon
from latentia.effects.record import ByLevel, Subgroup
from latentia.effects.strategy import Strategy
from latentia.runtime.arrays import Flags, Floats, Positions
from latentia.runtime.errors import LimitError
from latentia.runtime.executor import Executor
from latentia.runtime.progress import Task
from latentia.runtime.wording import counted

MAX_SUBGROUPS = 60


@dataclass(frozen=True, eq=False)
class Split:
    """Each row of the table as a position in `levels`, or -1. `labels` say what those mean."""

    column: str
    levels: tuple[str, ...]
    labels: tuple[str, ...]
    codes: Positions

    @classmethod
    def of(cls, table: Table, name: str, cuts: Sequence[float] | None = None) -> "Split":
        """By a column's levels; a number is cut into thirds, unless `cuts` are given."""
        values, levels = table.column(name), table.levels[table.index(name)]
        if not levels:
            return cls.of_numbers(name, values, cuts)
        codes = np.nan_to_num(values, nan=-1).astype(np.intp)
        return cls(name, tuple(map(str, levels)), tuple(f"{name} = {v}" for v in levels), codes)

    @classmethod
    def of_numbers(cls, name: str, values: Floats, cuts: Sequence[float] | None = None) -> "Split":
        known = values[~np.isnan(values)]
        cuts = np.quantile(known, [1 / 3, 2 / 3]).tolist() if cuts is None else cuts
        # Round cuts read well, and are no row's own value.
        digits = 1 - floor(log10(np.ptp(np.quantile(known, [0.25, 0.75])) or known.std() or 1))
        rounded = np.ceil(cuts) if (known == known.round()).all() and digits >= 0 else cuts
        edges = sorted({round(float(cut), digits) + 0.0 for cut in rounded})
        edges = [cut for cut in edges if known.min() < cut <= known.max()]
        if not edges:
            edges = [float(known[known > known.min()].min(initial=known.max()))]
        texts = [f"{cut:.12g}" for cut in edges]
        inner = (f"{low} <= {name} < {high}" for low, high in pairwise(texts))
        labels = f"{name} < {texts[0]}", *inner, f"{name} >= {texts[-1]}"
        codes = np.where(np.isnan(values), -1, np.searchsorted(edges, values, side="right"))
        return cls(name, labels, labels, codes)


@dataclass(frozen=True)
class Subgroups:
    """`p_values` test, for each column, that its subgroups have one effect."""

    found: ByLevel[Subgroup]
    p_values: dict[str, float]
    notes: tuple[str, ...]


def subgroups(
    estimation: Estimation,
    rows: Completed,
    label: str,
    splits: Sequence[Split],
    doubt: float,
    executor: Executor,
) -> Subgroups:
    """Of the contrast with this label."""
    cells = [
        (split, int(code))
        for split in splits
        for code in np.unique(split.codes[rows.origin])
        if code >= 0
    ]
    if len(cells) > MAX_SUBGROUPS:
        raise LimitError(
            f"`by` makes {len(cells):,} subgroups, and the limit is {MAX_SUBGROUPS}. Merge levels."
        )
    masks = [split.codes[rows.origin] == code for split, code in cells]
    compared, shared, refusals = _estimates(estimation, rows, label, masks, executor)
    scale, level, found = estimation.options.scale, joint_level(shared), ByLevel[Subgroup]()
    for at, (split, code) in enumerate(cells):
        entry = Subgroup(split.labels[code], split.column, int(masks[at].sum()), refusals.get(at))
        if at in compared:
            each = replace(compared[at], doubt=doubt)
            own = each.on(scale, label)
            entry = replace(
                entry,
                estimate=own.estimate,
                interval=own.interval,
                standard_error=own.standard_error,
                p_value=own.p_value,
                simultaneous=each.on(scale, label, level).interval,
            )
        found[(split.labels if splits[1:] else split.levels)[code]] = entry
    p_values, columns = {}, np.array([cells[at][0].column for at in compared])
    values, errors = np.array([each.linear(scale) for each in compared.values()]).reshape(-1, 2).T
    freedom = np.array([each.difference.freedom for each in compared.values()])
    for split in splits if compared else ():
        own = (columns == split.column) & np.isfinite(values) & np.isfinite(errors) & (errors > 0)
        if own.sum() > 1:
            tested = values[own], errors[own], shared[np.ix_(own, own)], freedom[own]
            p_values[split.column] = equality_p_value(*tested)
    notes = [*_unplaced(splits, rows.origin)]
    if not np.isfinite(values).all():
        notes.append("A subgroup whose ratio is zero or infinite is left out of the test.")
    return Subgroups(found, p_values, tuple(notes))


def _unplaced(splits: Sequence[Split], origin: Positions) -> Iterator[str]:
    for split in splits:
        if count := int(np.count_nonzero(split.codes[origin] < 0)):
            yield f"{split.column} is missing in {counted(count, 'row')}, which no subgroup holds."


def _estimates(
    estimation: Estimation, rows: Completed, label: str, masks: Sequence[Flags], executor: Executor
) -> tuple[dict[int, Compared], Floats, dict[int, str]]:
    """The subgroups that can be estimated, their correlations, and why the others cannot."""
    source, runs, refusals = estimation.source, list[dict[int, Compared]](), dict[int, str]()
    assert isinstance(source, Table)
    totals: dict[int, Floats] = {}
    shared = estimation, rows.strategy, label
    for table in rows:
        runs.append({})
        parts = ((table.take(mask), rows.origin[mask]) for mask in masks)
        with Task("Estimating subgroups", len(masks)) as task:
            for at, found in enumerate(executor.map(_estimate_or_refusal, shared, parts)):
                if isinstance(found, str):
                    refusals.setdefault(at, found)
                else:
                    runs[-1][at], origin, own = found
                    if at not in totals:
                        influence = np.zeros(source.rows)
                        influence[origin] = own
                        totals[at] = source.structure.totals(influence)
                task.advance()
    kept = [at for at in range(len(masks)) if at not in refusals]
    compared = {at: Compared.pooled([run[at] for run in runs]) for at in kept}
    return compared, correlations([totals[at] for at in kept]), refusals


def _estimate_or_refusal(
    shared: tuple[Estimation, Strategy, str], part: tuple[Table, Positions]
) -> tuple[Compared, Positions, Floats] | str:
    """An estimate comes with its rows, and their influence values."""
    try:
        comparand, origin = _within(*shared, *part)
        return comparand.inferred(), origin, comparand.influence(shared[0].options.scale)
    except UnsupportedError as error:
        return str(error)


def _within(
    estimation: Estimation, strategy: Strategy, label: str, table: Table, origin: Positions
) -> tuple[RawComparison, Positions]:
    (x, y), bare = estimation.pair, estimation.bare
    if bare.arms:
        if not (kept := _in_arms_of_some_size(estimation, table, label)).all():
            table, origin = table.take(kept), origin[kept]
        estimation = copy(estimation)
        estimation.cases = copy(estimation.cases)
        estimation.cases.options = replace(estimation.options, control=bare.arms[0])
    if follow_up := estimation.options.follow_up:
        arms = (table.column(x) * bool(bare.arms)).astype(np.intp)
        times, status = table.column(y), table.column(follow_up.event)
        settled_horizon(follow_up, times, status, arms, estimation.cases.horizon)
    given = tuple(name for name in strategy.given if np.ptp(table.column(name)))
    prepared = estimation.prepared(table, origin, replace(strategy, given=given))
    if label not in (fit := prepared.fit()).estimates:
        raise UnsupportedError(f"These rows cannot support an estimate for {label}.")
    return RawComparison.of(prepared.frame, fit, *prepared.frame.position(label)), prepared.origin


def _in_arms_of_some_size(estimation: Estimation, table: Table, label: str) -> Flags:
    (x, y), bare = estimation.pair, estimation.bare
    levels, codes = table.levels[table.index(x)], table.column(x).astype(np.intp)
    sizes = np.bincount(codes[~np.isnan(table.column(y))], minlength=len(levels))
    for level in (bare.arms[0], bare.arms[bare.position(label)[0] + 1]):
        if (size := sizes[levels.index(level)]) < MIN_ROWS_PER_ARM:
            raise UnsupportedError(
                f"It has {counted(size, 'row') if size else 'no row'} with {x} = {level}, and a "
                f"comparison needs {MIN_ROWS_PER_ARM} in each arm."
            )
    return (sizes >= MIN_ROWS_PER_ARM)[codes]
