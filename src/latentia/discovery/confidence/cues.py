"""Regularities of real tables: how causes tend to differ from their effects.

They are no theorems. They weigh a mark that tests have placed, and never place one. None changes
with a column's name, units or position.
"""

import numpy as np

from latentia.evidence.sample import Sample
from latentia.runtime.arrays import Floats

CUES = ("relatedness", "links", "values", "unevenness", "variety")
# In a wider table a column's mean correlation says little, and costs much.
MAX_COLUMNS_RELATED = 1000
# Smaller correlations count alike.
_FAINT = 0.03
_FEW_VALUES, _MANY_VALUES = 20, 200


def column_cues(sample: Sample, degrees: Floats, shapes: bool = True) -> Floats:
    """A row of `CUES` for each column. Only differences between two rows mean anything."""
    cues = np.zeros((len(sample.names), len(CUES)))
    if 2 < len(cues) <= MAX_COLUMNS_RELATED:
        strengths = np.sqrt(np.minimum(sample.moments.associations(), 1))
        np.fill_diagonal(strengths, 0)
        cues[:, 0] = np.log(strengths + _FAINT).sum(axis=1) / (len(cues) - 2)
    cues[:, 1] = np.log(np.maximum(degrees, 1))
    if shapes and sample.table is not None:
        cues[:, 2:] = [_shape(column[~np.isnan(column)]) for column in sample.table.values.T]
    return cues


def _shape(column: Floats) -> tuple[float, float, float]:
    """Causes are often set by design or by nature: few values, evenly spread, as in age or sex."""
    shares = np.unique(column, return_counts=True)[1] / max(len(column), 1)
    if len(shares) < 2:
        return np.log(_FEW_VALUES), 0, 0
    entropy = -float(shares @ np.log(shares))
    return (
        np.log(np.clip(len(shares), _FEW_VALUES, _MANY_VALUES)),
        np.sqrt(max(np.log(len(shares)) - entropy, 0) + 1e-4),
        min(entropy, 2),
    )
