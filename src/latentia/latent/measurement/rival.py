"""How much better a cluster's neighbourhood is explained with its latents than without any.

Both sides get the best graph that BIC can find, so a latent is not blamed for the small direct
links that real items have, and gets no credit for what direct links alone would explain.
"""

from collections.abc import Collection
from itertools import combinations, product

import numpy as np

from latentia.latent.indicators import Indicators
from latentia.latent.measurement.best_dag import best_edges
from latentia.latent.measurement.pure_clusters import Cluster
from latentia.latent.measurement.surrogates import best_members
from latentia.latent.sem.fit import descend, fit_linear, lay_out, regressions
from latentia.latent.sem.model import LinearModel, Pair
from latentia.latent.sem.standard_errors import Estimates
from latentia.runtime.arrays import Floats

# The exact search doubles in cost with each column.
MOST_MEMBERS, MOST_COLUMNS = 6, 10


def advantage(
    indicators: Indicators, cluster: Cluster, impure: Collection[int], rows: int
) -> float:
    """The BIC of the best DAG over the measured columns, less that of the best in which the
    cluster has its latents, as if there were `rows` rows."""
    members = _strongest(indicators.correlation, cluster.members)
    if cluster.latents > 1:
        markers = best_members(indicators.correlation, members, cluster.latents)
        members.sort(key=lambda member: member not in markers)
    columns = _with_neighbours(indicators.correlation, members)
    observed, blur = indicators.correlation[np.ix_(columns, columns)], indicators.blur[columns]
    loose = [at for at, member in enumerate(members) if member in impure]
    hidden = min(
        _with_latents(observed, blur, rows, len(members), cluster.latents, start)
        for start in ([[], loose] if 0 < len(loose) < len(members) else [[]])
    )
    return _without_latents(observed, blur, rows) - hidden


def _strongest(correlation: Floats, members: tuple[int, ...]) -> list[int]:
    strength = np.square(correlation[np.ix_(members, members)]).sum(axis=0).round(9)
    return [members[i] for i in np.argsort(-strength, kind="stable")[:MOST_MEMBERS]]


def _with_neighbours(correlation: Floats, members: list[int]) -> list[int]:
    """Keep adding the column that explains most of what the chosen ones leave of the members."""
    columns, left = list(members), correlation
    while len(columns) < min(MOST_COLUMNS, len(correlation)):
        shared = left[members]
        explained = (shared * np.linalg.solve(shared[:, members], shared)).sum(axis=0)
        merit = explained / left.diagonal().clip(1e-9)
        merit[columns] = -1
        columns.append(new := int(merit.round(9).argmax()))
        left = left - np.outer(left[new], left[new]) / left[new, new]
    return columns


def _without_latents(observed: Floats, blur: Floats, rows: int) -> float:
    """Ordinal columns may act on each other as they are recorded, or by their responses."""
    size, price = len(observed), np.log(rows)
    edges = best_edges(observed, rows, price)
    layout = lay_out(edges, also=range(size))
    sharp = np.zeros(size)
    best = LinearModel(layout, observed, rows, regressions(layout, observed, sharp), sharp).bic
    if not blur.any():
        return best
    values, vectors = np.linalg.eigh(observed - np.diag(blur))
    responses = (vectors * values.clip(0.01)) @ vectors.T
    # The blur hides most where little else is left of a column.
    clarity = np.mean(np.linalg.inv(observed).diagonal() / np.linalg.inv(responses).diagonal())
    offers = {tuple(best_edges(responses, rows * share, price)) for share in (clarity**2, clarity)}
    for offer in offers:
        layout = lay_out(offer, also=range(size))
        best = min(best, pruned_bic(fit_linear(observed, rows, layout, blur)))
    return best


def _with_latents(
    observed: Floats, blur: Floats, rows: int, members: int, latents: int, loose: list[int]
) -> float:
    """The members come first. One step of structural EM (Friedman 1997) from the model in which
    they have to do with the other columns through the latents alone, unless they are `loose`."""
    size = len(observed)
    hidden, others = range(size, size + latents), range(members, size)
    layout = lay_out(
        [
            *product(hidden, range(members)),
            *product(others, [*hidden, *loose]),
            *combinations(others, 2),
        ],
        combinations(hidden, 2),
        dict(zip(hidden, range(latents), strict=True)),
    )
    model = fit_linear(observed, rows, layout, blur)
    gain = model.covariance[:, :size] @ model.precision
    completed = model.covariance + gain @ (observed - model.implied) @ gain.T
    # Completed data understate the edges that the first model lacks, so edges start at half price.
    loadings = list(product(hidden, range(members)))
    edges = best_edges(completed, rows, np.log(rows) / 2, loadings)
    layout = lay_out(edges, also=range(len(completed)))
    blurred = completed + np.diag(np.pad(blur, (0, latents)))
    better = descend(LinearModel(layout, observed, rows, regressions(layout, blurred, blur), blur))
    return pruned_bic(better, loadings)


def pruned_bic(model: LinearModel, kept: Collection[Pair] = ()) -> float:
    """With the edges that do not earn their price taken out, by Wald's approximation."""
    bic, price = model.bic, np.log(model.rows)
    if not model.layout.edges:
        return bic
    weights, gradients = Estimates(model).weights
    optional = ~np.isnan(weights) & [edge not in kept for edge in model.layout.edges]
    weights, gradients = weights[optional], gradients[optional]
    covariance = 2 * gradients @ model.solve(gradients.T) / model.rows
    for _ in weights:
        variances = covariance.diagonal()
        costs = np.where(variances > 1e-12, weights**2 / variances.clip(1e-12), np.inf)
        if costs[weakest := int(costs.argmin())] >= price:
            break
        bic -= price - costs[weakest]
        share = covariance[weakest] / variances[weakest]
        weights = weights - share * weights[weakest]
        covariance = covariance - np.outer(share, covariance[weakest])
    return float(bic)
