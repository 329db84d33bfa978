"""A table in which each factor stands in the place of its items.

Scores would leave a link wherever a factor is all that joins two columns, as they hold only part of
it. These columns are made to have the factors' own covariances, with each other and with all other
columns: the moment reconstruction of Freedman et al. (2004). Searches can then read the table like
any other, once their tests allow for what the factors' errors add to the sampling error.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.special import chdtri

from latentia.data.moments.encoding import encode, with_normal_scores
from latentia.data.table import Table
from latentia.evidence.skew import prefers_ranks
from latentia.latent.measurement.refine import SAME_FACTOR
from latentia.latent.sem.fit_indices import POOR_RMSEA
from latentia.latent.structural.scale_model import ScaleModel, items_of
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError
from latentia.runtime.wording import listed
from latentia.stats.levels import MAX_DENSE_LEVELS
from latentia.stats.linalg import standardised, whitener

# A correlation that the factors miss by less is not worth a word, by the usual rule of thumb.
_NOTABLE_LINK, _LINK_LEVEL = 0.1, 0.01
# Where the other columns seem to explain a factor fully, it keeps this share of what they leave of
# its scores.
_LEAST_LEFT = 0.02
# Items leave of a rounded total less than this share, and of their own factor far more.
_LEFT_OF_TOTAL, _SPARE_ROWS = 0.02, 10


def with_factors(table: Table, model: ScaleModel, used: Collection[str] | None = None) -> Table:
    """`table` holds the items that `model` was fitted to. A factor takes the place of its first.
    Notes speak only of the factors that are `used`."""
    for role in {"time", "weights"}.intersection(table.structure.columns):
        way_on = "Pass time=False (--time '')" if role == "time" else "Leave out `weights`"
        raise InputError(
            f"Factors cannot yet be fitted to rows with {role} ({table.structure.columns[role]!r})."
            f" {way_on} if the rows can do without, or use scores, which carry error."
        )
    others = _other_columns(table, model)
    design = _design(others)
    if others.names and prefers_ranks(others):
        design = np.hstack([design, _design(with_normal_scores(others))])
    basis = design @ whitener(design.T @ design) if design.size else design
    scores, rows = model.scores, table.rows
    explained = basis @ (basis.T @ scores)
    errors = scores.T @ scores / rows - model.correlation
    columns = explained + _shrunk(scores - explained, errors)
    names = [factor.name for factor in model.factors]
    order = {name: at for at, name in enumerate(table.names)}
    order |= {f.name: min(map(table.index, f.loadings)) for f in model.factors}
    joint = table.select(name for name in table.names if name not in model.indicators.names)
    for name, column in zip(names, columns.T, strict=True):
        joint = joint.with_column(name, column)
    return replace(
        joint.select(sorted(joint.names, key=order.__getitem__)),
        errors={
            a: dict(zip(names, row, strict=True))
            for a, row in zip(names, errors.tolist(), strict=True)
        },
        notes=(*table.notes, *_doubts(table, model, names if used is None else used)),
    )


def totals(table: Table, model: ScaleModel) -> dict[str, str]:
    """The other columns that are sums or means of items, each with the reason to leave it out.
    They share the items' noise, and would pass for the factor's closest relative."""
    numeric = (n for n, kind in zip(table.names, table.types, strict=True) if kind != "categorical")
    items = np.column_stack([table.numbers(name) for name in model.indicators.names])
    found = {}
    for name in (name for name in numeric if name not in model.indicators.names):
        cells = np.column_stack([items, table.numbers(name)])
        cells = cells[~np.isnan(cells).any(axis=1)]
        if (spare := len(cells) - cells.shape[1]) >= _SPARE_ROWS and np.ptp(cells[:, -1]):
            cells = standardised(cells)
            gram = cells.T @ cells
            weights = np.linalg.lstsq(gram[:-1, :-1], gram[:-1, -1])[0]
            if gram[-1, -1] - weights @ gram[:-1, -1] < _LEFT_OF_TOTAL * spare:
                parts = (
                    n
                    for n, w in zip(model.indicators.names, weights, strict=True)
                    if abs(w) > abs(weights).max() / 5
                )
                found[name] = f"it is a score made of the items {listed(sorted(parts), most=4)}"
    return found


def _other_columns(table: Table, model: ScaleModel) -> Table:
    narrow = (
        n
        for n, levels in zip(table.names, table.levels, strict=True)
        if len(levels) <= MAX_DENSE_LEVELS
    )
    return table.select(name for name in narrow if name not in model.indicators.names)


def _design(table: Table) -> Floats:
    """With the mean in a gap, what is orthogonal to a column is so in the rows that fill it."""
    if not table.names:
        return np.empty((table.rows, 0))
    return np.nan_to_num(standardised(np.asarray(encode(table).matrix, np.float64)))


def _shrunk(left: Floats, errors: Floats) -> Floats:
    """The nearest columns whose covariance is less by `errors`."""
    values, vectors = np.linalg.eigh(left.T @ left / len(left))
    white = vectors / np.sqrt(values.clip(1e-9))
    shares, axes = np.linalg.eigh(white.T @ errors @ white)
    kept = np.sqrt((1 - shares).clip(_LEAST_LEFT))
    return left @ white @ (axes * kept) @ axes.T @ np.linalg.inv(white)


def direct_links(table: Table, model: ScaleModel) -> dict[str, tuple[str, float]]:
    """The items that have more to do with some other column than their factors account for, each
    with that column and the correlation that is left."""
    left = model.views - model.scores @ model.loadings.T
    spread, others = left.std(axis=0).clip(1e-9), _other_columns(table, model)
    level = _LINK_LEVEL / max(len(spread) * len(others.names), 1)
    links: dict[str, tuple[str, float]] = {}
    for name in others.names:
        block = _design(others.select([name]))
        basis = block @ whitener(block.T @ block)
        squares = np.square(basis.T @ left).sum(axis=0)
        sizes = np.sqrt((squares - basis.shape[1] * spread**2).clip(0) / table.rows)
        is_clear = squares / spread**2 > chdtri(basis.shape[1], level)
        for at in np.flatnonzero(is_clear & (sizes > _NOTABLE_LINK)):
            item = model.indicators.names[at]
            if sizes[at] > links.get(item, ("", 0.0))[1]:
                links[item] = name, float(sizes[at])
    return links


def _doubts(table: Table, model: ScaleModel, used: Collection[str]) -> Iterator[str]:
    items, links = (
        items_of([f for f in model.factors if f.name in used]),
        direct_links(table, model),
    )
    if pairs := [f"{item} with {links[item][0]}" for item in items if item in links]:
        yield (
            f"Some items have more to do with another column than their factors account for: "
            f"{listed(pairs, most=6)}. A link between that column and the factor may be the item's."
        )
    for (i, a), (j, b) in combinations(enumerate(f.name for f in model.factors), 2):
        if a in used and b in used and abs(r := model.correlation[i, j]) > SAME_FACTOR:
            yield f"{a} and {b} are correlated {r:.2f}, and may be one factor."
    if (fit := model.model.fit).exceeds(POOR_RMSEA, 0.01):
        yield f"The factors fit their items poorly (RMSEA {fit.rmsea:.2f}), so links may be biased."
