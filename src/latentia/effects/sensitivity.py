"""How strong a hidden common cause would have to be: Cinelli and Hazlett's robustness value."""

from collections.abc import Sequence

import numpy as np

from latentia.effects.result import Contrast, Sensitivity
from latentia.effects.study import Study
from latentia.runtime.arrays import Floats


def sensitivity(
    study: Study,
    found: Contrast,
    between: tuple[str, str],
    columns: tuple[Floats, Floats],
    covariates: Sequence[str],
) -> Sensitivity:
    """For `found`, the effect of the first of two `columns` on the second, given `covariates`.

    The bias formula is exact for least squares, and a guide for other estimators.
    """
    blocks = [study.block(name) for name in covariates]
    scales = [float(np.linalg.norm(column)) for column in columns]
    unit = [column[:, None] / scale for column, scale in zip(columns, scales, strict=True)]
    design = study.join([*blocks, *unit])
    gram = design.T @ design
    widths = [block.shape[1] for block in blocks]
    cause_left, cause_shares = _explained(gram[:-1, :-1], widths)
    effect_left, effect_shares = _explained(gram, widths)
    per_unit = np.sqrt(cause_left / effect_left) * scales[0] / scales[1]
    nearest = max(found.interval[0], -found.interval[1], 0.0)
    strongest = shares = None
    if covariates:
        at = int(np.argmax(cause_shares * effect_shares / (1 - cause_shares)))
        strongest, shares = covariates[at], (float(cause_shares[at]), float(effect_shares[at]))
    values = (_robustness(abs(size) * per_unit) for size in (found.estimate, nearest))
    return Sensitivity(between, next(values), next(values), strongest, shares)


def _robustness(f: float) -> float:
    """The equal share of both variances whose bias is `f`, the estimate's partial Cohen's f."""
    return float(2 * f / (np.sqrt(f * f + 4) + f))


def _explained(gram: Floats, widths: Sequence[int]) -> tuple[float, Floats]:
    """What the other columns leave of the last, and the partial R² of each leading block."""
    ridge = 1e-10 * gram.diagonal()[:-1] + 1e-300
    inverse = np.linalg.inv(gram[:-1, :-1] + np.diag(ridge))
    slopes = inverse @ gram[:-1, -1]
    left = max(float(gram[-1, -1] - slopes @ gram[:-1, -1]), 1e-14)
    ends = np.cumsum(widths, dtype=int)
    spans = [slice(end - width, end) for end, width in zip(ends, widths, strict=True)]
    gains = np.array([slopes[at] @ np.linalg.solve(inverse[at, at], slopes[at]) for at in spans])
    return left, gains / (gains + left)
