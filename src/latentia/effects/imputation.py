"""Missing covariate cells: multiple imputation by chained equations, and Rubin's rules."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from latentia.data.design import standardised
from latentia.data.table import Table
from latentia.effects.basis import joined, level_terms, scores_if_skewed
from latentia.effects.regression import contrast
from latentia.effects.result import Contrast
from latentia.effects.ridge import Logistic, choose_penalties, fit_amounts
from latentia.runtime.arrays import Floats
from latentia.runtime.progress import Task

IMPUTATIONS = 10
BURN_IN_SWEEPS = 3


def completions(table: Table, seed: int) -> Iterator[Table]:
    """Copies of a table in canonical order, with each gap drawn given the rest of its row."""
    rng = np.random.default_rng([seed, 2])
    gaps = {j: np.isnan(table.values[:, j]) for j in np.flatnonzero(table.missing)}
    values = np.array(table.values, order="F")
    for j, gap in gaps.items():
        values[gap, j] = rng.choice(values[~gap, j], gap.sum())
    blocks = [_block(column, levels) for column, levels in zip(values.T, table.levels, strict=True)]
    with Task("Filling in missing cells", total=IMPUTATIONS) as task:
        for number in range(IMPUTATIONS):
            for _ in range(1 if len(gaps) == 1 else 2 if number else BURN_IN_SWEEPS + 2):
                for j, gap in gaps.items():
                    others = [np.ones((table.rows, 1)), *blocks[:j], *blocks[j + 1 :]]
                    draw = _draw_levels if table.levels[j] else _draw_amounts
                    values[gap, j] = draw(joined(others, table.rows), values[~gap, j], gap, rng)
                    blocks[j] = _block(values[:, j], table.levels[j])
            yield replace(table, values=values.copy())
            task.advance()


def _block(column: Floats, levels: Sequence[object]) -> Floats:
    if levels:
        return level_terms(column)
    scores = scores_if_skewed(column)
    return standardised(np.column_stack([column] if scores is None else [column, scores]))


def _unexplained(design: Floats, target: Floats) -> float:
    return float(np.var(target - design @ np.linalg.lstsq(design, target)[0]) / np.var(target))


def _draw_amounts(
    design: Floats, seen: Floats, gap: NDArray[np.bool_], rng: np.random.Generator
) -> Floats:
    """On the column's own scale, or on that of its ranks if the others predict those better."""
    scores = scores_if_skewed(seen)
    if scores is None or _unexplained(design[~gap], seen) < _unexplained(design[~gap], scores):
        return _draw_around_a_line(design, seen, gap, rng)
    return np.interp(_draw_around_a_line(design, scores, gap, rng), np.sort(scores), np.sort(seen))


def _draw_around_a_line(
    design: Floats, seen: Floats, gap: NDArray[np.bool_], rng: np.random.Generator
) -> Floats:
    # Fitting to a bootstrap sample carries the doubt about the model into the draws.
    rows, known, mean = rng.integers(len(seen), size=len(seen)), design[~gap], seen.mean()
    penalties = choose_penalties(known, seen - mean, 1)
    weights = fit_amounts(known[rows], seen[rows] - mean, penalties)
    return design[gap] @ weights + rng.choice(seen - known @ weights, gap.sum())


def _draw_levels(
    design: Floats, seen: Floats, gap: NDArray[np.bool_], rng: np.random.Generator
) -> Floats:
    # Levels are numbered as they first occur, so that their labels do not sway the draws.
    codes, first_seen, classes = np.unique(seen, return_index=True, return_inverse=True)
    order = np.argsort(first_seen)
    if len(codes) == 1:
        return np.full(gap.sum(), codes[0])
    model = Logistic(design[~gap], classes, design.shape[1])
    chances = model.chances(design[gap], model.refit(rng.integers(len(seen), size=len(seen))))
    steps = chances[:, order].cumsum(axis=1)[:, :-1]
    return codes[order][(rng.random((gap.sum(), 1)) > steps).sum(axis=1)]


def pooled(runs: Sequence[Sequence[Contrast]], rows: int) -> tuple[Contrast, ...]:
    """The contrasts that every run has, with the spread between runs added to their variance."""
    by_label = [{found.label: found for found in run} for run in runs]
    merged = []
    for label in (label for label in by_label[0] if all(label in run for run in by_label)):
        estimates = np.array([run[label].estimate for run in by_label])
        between = estimates.var(ddof=1) * (1 + 1 / len(runs))
        total = np.mean([run[label].standard_error ** 2 for run in by_label]) + between
        freedom = 1 / ((between / total) ** 2 / (len(runs) - 1) + 1 / rows)
        merged.append(contrast(label, estimates.mean(), total, freedom))
    return tuple(merged)
