"""Several estimates at once: intervals that hold together, and a test that they are equal."""

from collections.abc import Sequence

import numpy as np
from scipy.special import fdtrc, ndtr

from latentia.effects.comparison import LEVEL
from latentia.runtime.arrays import Floats
from latentia.stats.linalg import RANK_TOLERANCE

# The critical value then errs by under half a percent.
_DRAWS = 40_000


def correlations(totals: Sequence[Floats]) -> Floats:
    """Of estimates, from the uncorrelated parts of their errors."""
    products = np.array([[a @ b for b in totals] for a in totals]).reshape(2 * [len(totals)])
    scale = np.sqrt(np.maximum(products.diagonal(), 1e-300))
    shared = products / scale / scale[:, None]
    np.fill_diagonal(shared, 1)
    return shared


def joint_level(shared: Floats) -> float:
    """The level for each interval at which any of them misses in 5% of studies."""
    if len(shared) < 2:
        return LEVEL
    values, vectors = np.linalg.eigh(shared)
    root = vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T
    draws = np.random.default_rng(0).standard_normal((_DRAWS, len(shared))) @ root
    return min(float(2 * ndtr(-np.quantile(np.abs(draws).max(axis=1), 1 - LEVEL))), LEVEL)


def equality_p_value(values: Floats, errors: Floats, shared: Floats, freedom: Floats) -> float:
    """Welch's (1951) test, on Wald's statistic for estimates that may be correlated."""
    count, unit = len(values), errors.max()
    steps, errors = np.diff(np.eye(count), axis=0), errors / unit
    gaps, covariance = steps @ values / unit, steps @ (shared * np.outer(errors, errors)) @ steps.T
    statistic = gaps @ np.linalg.lstsq(covariance, gaps, rcond=RANK_TOLERANCE)[0] / (count - 1)
    precision = errors**-2
    doubt = np.square(1 - precision / precision.sum()) @ (1 / np.clip(freedom, 1, 1e9))
    doubt /= count**2 - 1
    return float(fdtrc(count - 1, 1 / (3 * doubt), statistic / (1 + 2 * (count - 2) * doubt)))
