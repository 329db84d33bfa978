"""Predictions for each row from models that never saw it (Chernozhukov et al. 2018)."""

from collections.abc import Callable, Iterator

import numpy as np

from latentia.effects.frame import Frame
from latentia.runtime.arrays import Flags, Floats
from latentia.runtime.progress import Task

FOLDS = 5
# Small tables are split several times over, so that the luck of one split matters little.
MAX_SPLITS = 5
ROWS_OVER_ALL_SPLITS = 8_000


def cross_fitted(frame: Frame, predict: Callable[[Flags], Floats]) -> Iterator[Floats]:
    """For each split, every row's value from `predict(training rows)`, which skips those rows.

    The frame's rows are in canonical order, and folds are balanced over the arms.
    """
    rng = np.random.default_rng([frame.options.seed, 1])
    splits = int(np.clip(ROWS_OVER_ALL_SPLITS // frame.rows, 1, MAX_SPLITS))
    with Task("Cross-fitting", total=splits * FOLDS) as task:
        for _ in range(splits):
            folds = frame.structure.folds(FOLDS, frame.arm, rng)
            parts = []
            for fold in range(FOLDS):
                parts.append(predict(folds != fold))
                task.advance()
            yield np.concatenate(parts)[np.argsort(np.argsort(folds, kind="stable"))]
