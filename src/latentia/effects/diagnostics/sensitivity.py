"""How strong a hidden common cause would have to be: Cinelli and Hazlett's robustness value."""

from collections.abc import Sequence

import numpy as np

from latentia.data.table import Table
from latentia.effects.fit import Exposure
from latentia.effects.frame import Frame
from latentia.effects.record import Sensitivity
from latentia.runtime.arrays import Floats
from latentia.stats.design_matrix import DesignMatrix
from latentia.stats.intervals import infer
from latentia.stats.levels import MAX_DENSE_LEVELS, sparse_indicators


def sensitivity(frame: Frame, exposure: Exposure) -> Sensitivity:
    """The bias formula is exact for least squares, and a guide for other estimators."""
    found, columns = infer(exposure.estimate, frame.structure), exposure.columns
    covariates = sorted(exposure.covariates, key=lambda n: len(frame.levels(n)) > MAX_DENSE_LEVELS)
    scales = [float(np.linalg.norm(column)) for column in columns]
    unit = [column[:, None] / scale for column, scale in zip(columns, scales, strict=True)]
    gram, widths = _gram(frame, covariates, unit)
    cause_left, cause_shares = _explained(gram[:-1, :-1], widths)
    effect_left, effect_shares = _explained(gram, widths)
    per_unit = np.sqrt(cause_left / effect_left) * scales[0] / scales[1]
    nearest = max(found.interval[0], -found.interval[1], 0.0)
    strongest = shares = None
    if covariates:
        at = int(np.argmax(cause_shares * effect_shares / (1 - cause_shares)))
        strongest, shares = covariates[at], (float(cause_shares[at]), float(effect_shares[at]))
    values = (_robustness(abs(size) * per_unit) for size in (found.value, nearest))
    return Sensitivity(exposure.between, next(values), next(values), strongest, shares)


def _gram(frame: Frame, covariates: Sequence[str], last: list[Floats]) -> tuple[Floats, list[int]]:
    """The centred products of the main effects and of `last`, and the width of each block."""
    from scipy.sparse import hstack

    dense = [frame.coded(n) for n in covariates if len(frame.levels(n)) <= MAX_DENSE_LEVELS]
    table = frame.source
    sparse = [
        sparse_indicators(table.column(n))[:, 1:]
        for n in covariates[len(dense) :]
        if isinstance(table, Table)
    ]
    design = DesignMatrix(
        len(last[0]),
        lambda rows: np.hstack([block[rows] for block in (frame.intercept, *last, *dense)]),
        hstack(sparse, "csr") if sparse else None,
        keep=False,
    )
    gram = frame.projection(design).gram
    if frame.intercept.size:
        gram = gram[1:, 1:] - np.outer(gram[0, 1:], gram[0, 1:]) / (gram[0, 0] or 1.0)
    return np.roll(gram, -len(last), axis=(0, 1)), [block.shape[1] for block in (*dense, *sparse)]


def _robustness(f: float) -> float:
    """The equal share of both variances whose bias is `f`, the estimate's partial Cohen's f."""
    return float(2 * f / (np.sqrt(f * f + 4) + f))


def _explained(gram: Floats, widths: Sequence[int]) -> tuple[float, Floats]:
    """What the other columns leave of the last, and the partial R² of each leading block."""
    ridge = np.where(gram.diagonal()[:-1] > 1e-20, 1e-10 * gram.diagonal()[:-1], 1.0)
    inverse = np.linalg.inv(gram[:-1, :-1] + np.diag(ridge))
    slopes = inverse @ gram[:-1, -1]
    left = max(float(gram[-1, -1] - slopes @ gram[:-1, -1]), 1e-14)
    ends = np.cumsum(widths, dtype=int)
    spans = [slice(end - width, end) for end, width in zip(ends, widths, strict=True)]
    gains = np.array([slopes[at] @ np.linalg.solve(inverse[at, at], slopes[at]) for at in spans])
    return left, gains / (gains + left)
