"""Missing covariate cells: multiple imputation by chained equations."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from latentia.data.table import Table
from latentia.runtime.arrays import Flags, Floats, Positions
from latentia.runtime.progress import Task
from latentia.stats.design_matrix import DesignMatrix
from latentia.stats.levels import MAX_DENSE_LEVELS, level_contrasts, sparse_indicators
from latentia.stats.linalg import joined, standardised
from latentia.stats.ranks import scores_if_skewed
from latentia.stats.ridge import (
    LIGHT_PENALTY,
    UNPENALISED,
    RidgeLogistic,
    choose_penalties,
    fit_ridge,
)

Resampler = Callable[[], Positions]

# With 10, the interval is within 2% of its width under endless imputations (Rubin 1987).
IMPUTATIONS = 10
# A small table can afford more, which keeps the seed's part under a tenth of a standard error.
MOST_IMPUTATIONS, ROWS_OVER_ALL_IMPUTATIONS = 40, 8_000
BURN_IN_SWEEPS = 3


def imputation_count(rows: int) -> int:
    return int(np.clip(ROWS_OVER_ALL_IMPUTATIONS // rows, IMPUTATIONS, MOST_IMPUTATIONS))


def imputations(table: Table, wanted: Sequence[str], seed: int) -> Iterator[Table]:
    """Copies of a table in canonical order, each missing cell drawn given the rest of its row.

    Gaps outside the `wanted` columns are filled only along the way.
    """
    from scipy.sparse import hstack

    rng = np.random.default_rng([seed, 2])
    gaps = {j: np.isnan(table.values[:, j]) for j in np.flatnonzero(table.missing).tolist()}
    values = np.array(table.values, order="F")
    for j, gap in gaps.items():
        values[gap, j] = rng.choice(values[~gap, j], gap.sum())
    many = [j for j, levels in enumerate(table.levels) if len(levels) > MAX_DENSE_LEVELS]
    indicators = hstack([sparse_indicators(values[:, j]) for j in many], "csr") if many else None
    blocks = {
        j: _block(values[:, j], table.levels[j]) for j in range(len(table.names)) if j not in many
    }
    if (weights := table.structure.weights) is not None:
        # Whatever decided the sampling may tell of the missing cell too.
        blocks[-1] = standardised(np.log(weights)[:, None])
    kept = [name in wanted for name in table.names]
    with Task("Filling in missing cells", total=imputation_count(table.rows)) as task:
        for number in range(imputation_count(table.rows)):
            for _ in range(1 if len(gaps) == 1 else 2 if number else BURN_IN_SWEEPS + 2):
                for j, gap in gaps.items():
                    others = [np.ones((table.rows, 1)), *(b for k, b in blocks.items() if k != j)]
                    design = DesignMatrix.of(joined(others, table.rows), indicators)
                    draw = _draw_levels if table.levels[j] else _draw_numbers
                    resampled = partial(
                        table.structure.take(~gap).bootstrap, int((~gap).sum()), rng
                    )
                    values[gap, j] = draw(design, values[~gap, j], gap, resampled, rng)
                    blocks[j] = _block(values[:, j], table.levels[j])
            yield replace(table, values=np.where(kept, values, table.values))
            task.advance()


def _block(column: Floats, levels: Sequence[object]) -> Floats:
    if levels:
        return level_contrasts(column)
    scores = scores_if_skewed(column)
    return standardised(np.column_stack([column] if scores is None else [column, scores]))


def _penalties(design: DesignMatrix, weight: float) -> Floats:
    return np.append(UNPENALISED, np.full(design.width - 1, weight))


def _draw_numbers(
    design: DesignMatrix, seen: Floats, gap: Flags, resampled: Resampler, rng: np.random.Generator
) -> Floats:
    """On the column's own scale, or on that of its ranks if the others predict those better."""
    scores, known = scores_if_skewed(seen), design.take(~gap)
    if scores is not None:
        both = standardised(np.column_stack([seen, scores]))
        own, ranked = np.var(
            both - known.times(fit_ridge(known, both, _penalties(design, UNPENALISED))), axis=0
        )
        if ranked <= own:
            draws = _draw_around_a_line(known, scores, design.take(gap), resampled, rng)
            return np.interp(draws, np.sort(scores), np.sort(seen))
    return _draw_around_a_line(known, seen, design.take(gap), resampled, rng)


def _draw_around_a_line(
    known: DesignMatrix,
    seen: Floats,
    unknown: DesignMatrix,
    resampled: Resampler,
    rng: np.random.Generator,
) -> Floats:
    # Fitting to a bootstrap sample carries the doubt about the model into the draws.
    rows, mean = resampled(), seen.mean()
    penalties = choose_penalties(known, seen - mean, _penalties(known, np.nan))
    slopes = fit_ridge(known.take(rows), seen[rows] - mean, penalties)
    return unknown.times(slopes) + rng.choice(seen - known.times(slopes), unknown.rows)


def _draw_levels(
    design: DesignMatrix, seen: Floats, gap: Flags, resampled: Resampler, rng: np.random.Generator
) -> Floats:
    # Levels are numbered as they first occur, so that their labels do not sway the draws.
    codes, first_seen, classes = np.unique(seen, return_index=True, return_inverse=True)
    order = np.argsort(first_seen)
    if len(codes) == 1:
        return np.full(gap.sum(), codes[0])
    model = RidgeLogistic(design.take(~gap), classes, _penalties(design, LIGHT_PENALTY))
    fit = model.refit(resampled())
    steps = model.probabilities(design.take(gap), fit)[:, order].cumsum(axis=1)[:, :-1]
    return codes[order][(rng.random((gap.sum(), 1)) > steps).sum(axis=1)]
