"""A test of whether a node follows its parents in the same way in two tables."""

import numpy as np
from numpy.random import Generator
from scipy.special import chdtrc

from latentia.models.additive.selection import thinned, without_grouping
from latentia.models.additive.stepwise import Stepwise
from latentia.models.attribution.residuals import standing
from latentia.models.kernels.base import Family, Kernel, state_logs
from latentia.models.kernels.variable import Variable
from latentia.runtime.arrays import Flags, Floats, Positions
from latentia.stats.levels import level_sums
from latentia.stats.linalg import scaled_whitener

_MOST_ROWS = 200_000
_TABLE = Variable("table", (False, True))
_UNIT = Variable("unit")


def change_p_value(
    pooled: Kernel, family: Family, is_new: Flags, units: Positions, rng: Generator
) -> float:
    """From the residuals of one kernel for both tables: do they differ by table, at the same values
    of the parents?

    The table's mark is freed of all that the parents tell of it. A shift in the parents is then not
    taken for a change in the node, even where the pooled kernel is a little off. Only rows of
    different `units` are taken to be independent.
    """
    marked = thinned(
        family._replace(
            parents=(*family.parents, _TABLE, _UNIT),
            parent_values=[*family.parent_values, is_new * 1, units],
        ),
        _MOST_ROWS,
    )
    *columns, marks, units = marked.parent_values
    family = family._replace(values=marked.values, parent_values=columns)
    if len(marks) < 4 or marks.min() == marks.max():
        return 1.0
    forms = Stepwise(without_grouping(family))
    lines = forms.regressors.matrix(forms.lines)
    smooth = forms.regressors.matrix([*forms.lines, *forms.menu.curves()])
    smooth = scaled_whitener(smooth @ smooth.T).T @ smooth
    shifts = forms.regressors.matrix([*forms.lines, *forms.menu.curves(fine=False)]) * marks
    shifts -= (shifts @ smooth.T) @ smooth
    if pooled.node.discrete:
        seen = np.eye(len(pooled.node.states))[family.values]
        groups = [(seen - np.exp(state_logs(pooled, columns, len(marks)))).T[1:]]
    else:
        scores, misses = standing(pooled, family, rng)
        groups = [scores[None], misses[None], abs(scores)[None]]
    p_values = [
        _robust_p_value(shifts[:width], group - (group @ smooth.T) @ smooth, units)
        for group in groups
        for width in {1, len(lines), len(shifts)}
    ]
    return min(1.0, min(p_values) * len(p_values))


def _robust_p_value(shifts: Floats, residuals: Floats, units: Positions) -> float:
    """That the products have mean 0, by their own variance."""
    products = (shifts[:, None] * residuals).reshape(-1, shifts.shape[1])
    products = level_sums(units, products.T, units.max() + 1).T
    products = products[np.square(products).sum(axis=1) > 1e-18 * products.shape[1]]
    if not len(products):
        return 1.0
    totals = products.sum(axis=1) @ scaled_whitener(products @ products.T)
    return float(chdtrc(len(totals), totals @ totals))
