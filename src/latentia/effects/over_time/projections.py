"""Local projections (Jordà 2005): each later outcome, regressed on the treatment and the past."""

from collections.abc import Sequence

import numpy as np

from latentia.data.rows.steps import MIN_WINDOWS, Steps
from latentia.graph.lags import split
from latentia.runtime.arrays import Floats, Positions
from latentia.runtime.errors import InputError
from latentia.runtime.wording import counted
from latentia.stats.influence import LinearEstimate
from latentia.stats.intervals import Inference, infer
from latentia.stats.levels import renumbered
from latentia.stats.sampling import Sampling

# Fewer series make a poor variance between them, so they are then taken end to end, as one.
MIN_GROUPS = 30
# With less than this share of its variance left, the treatment follows from what is held fixed.
_NO_VARIATION = 1e-9


def project(
    steps: Steps, treatment: str, outcome: str, held: Sequence[str], lags: int, ahead: int
) -> Inference:
    """`held` are nodes of the window that ends at the treatment's step."""
    table, rows = steps.table, np.flatnonzero(steps.behind >= lags + ahead) - ahead
    columns = [table.numbers(outcome)[rows + ahead], table.numbers(treatment)[rows]]
    columns += [column for node in held for column in _columns(steps, node, rows)]
    block = np.column_stack(columns)
    complete = ~np.isnan(block).any(axis=1)
    block, rows = block[complete], rows[complete]
    if len(rows) < block.shape[1] + MIN_WINDOWS:
        raise InputError(
            f"The effect after {counted(ahead, 'step')} has {counted(len(rows), 'whole window')} "
            f"for {counted(block.shape[1] - 1, 'term')}, which is too few. Use a shorter horizon, "
            "fewer lags or fewer columns."
        )
    block = np.column_stack([steps.freed(column, rows) for column in block.T])
    pair, others = block[:, :2], block[:, 2:] / np.maximum(block[:, 2:].std(axis=0), 1e-300)
    slopes, _, rank, _ = np.linalg.lstsq(others, pair, rcond=1e-10)
    later, change = (pair - others @ slopes).T
    if (spread := change @ change) <= _NO_VARIATION * (pair[:, 1] @ pair[:, 1]):
        raise InputError(
            f"{treatment} follows from the past and the time, so no change in it stands alone. "
            "Its effect needs a series in which it also varies by chance."
        )
    slope, freedom = change @ later / spread, len(rows) - int(rank) - steps.terms_freed - 1
    influence = change * (later - slope * change) / spread * np.sqrt(len(rows) / max(freedom, 1))
    groups = renumbered(steps.groups[rows])
    many = groups.max() + 1 >= MIN_GROUPS
    sampling = Sampling(groups) if many else Sampling(times=np.arange(len(rows), dtype=np.float64))
    return infer(LinearEstimate(slope, influence, freedom=freedom), sampling)


def _columns(steps: Steps, node: str, rows: Positions) -> list[Floats]:
    table, (series, lag) = steps.table, split(node)
    column, levels = table.column(series)[rows - lag], table.levels[table.index(series)]
    if not levels:
        return [column]
    return [np.where(np.isnan(column), np.nan, column == code) for code in range(1, len(levels))]
