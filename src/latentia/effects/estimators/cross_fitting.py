"""Predictions for each row from models that never saw it (Chernozhukov et al. 2018)."""

from collections.abc import Callable, Iterator

import numpy as np

from latentia.data.structure import RowStructure
from latentia.effects.frame import Frame
from latentia.runtime.arrays import Flags, Floats, Positions
from latentia.runtime.progress import Task

FOLDS = 5
# Small tables are split several times over, so that the luck of one split matters little.
MAX_SPLITS = 5
ROWS_OVER_ALL_SPLITS = 8_000
# The smallest get more still, which keeps the seed's part under a tenth of a standard error.
SMALL_SPLITS, SMALL_ROWS_OVER_ALL_SPLITS = 20, 5_000


def cross_fitted(
    frame: Frame, predict: Callable[[Flags], Floats], classes: Positions
) -> Iterator[Floats]:
    """For each split, every row's value from `predict(training rows)`, which skips those rows.

    The frame's rows are in canonical order, and folds are balanced over the `classes`.
    """
    rng, structure = np.random.default_rng([frame.options.seed, 1]), frame.structure
    # A group that is adjusted for can be predicted only from its own rows.
    if structure.columns.get("group") in frame.source.names:
        structure = RowStructure()
    count = min(FOLDS, structure.unit_count or FOLDS)
    splits = int(np.clip(ROWS_OVER_ALL_SPLITS // frame.rows, 1, MAX_SPLITS))
    splits = max(splits, min(SMALL_ROWS_OVER_ALL_SPLITS // frame.rows, SMALL_SPLITS))
    with Task("Cross-fitting", total=splits * count) as task:
        for _ in range(splits):
            folds, values = structure.folds(count, classes, rng), None
            for fold in range(count):
                part = predict(folds != fold)
                values = np.empty((frame.rows, *part.shape[1:])) if values is None else values
                values[folds == fold] = part
                task.advance()
            assert values is not None
            yield values
