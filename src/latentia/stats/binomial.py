"""Exact confidence intervals for shares of rows."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, ndtri

from latentia.runtime.arrays import Floats

# From here the normal interval is the same to a thousandth of its width. Before SciPy 1.17, the
# beta quantile of far larger counts is wrong.
_NORMAL_FROM = 1e7


def share_interval(hits: ArrayLike, trials: ArrayLike, risk: float) -> tuple[Floats, Floats]:
    """Clopper and Pearson's interval: each end fails with probability at most `risk / 2`.

    With no trials it is [0, 1].
    """
    hits = np.asarray(hits, np.float64)
    misses = np.asarray(trials) - hits
    lower = np.where(hits > 0, betaincinv(hits, misses + 1, risk / 2), 0.0)
    upper = np.where(misses > 0, 1 - betaincinv(misses, hits + 1, risk / 2), 1.0)
    share = hits / np.maximum(hits + misses, 1)
    margin = -ndtri(risk / 2) * np.sqrt(share * (1 - share) / np.maximum(hits + misses, 1))
    plenty = np.minimum(hits, misses) > _NORMAL_FROM
    return np.where(plenty, share - margin, lower), np.where(plenty, share + margin, upper)
