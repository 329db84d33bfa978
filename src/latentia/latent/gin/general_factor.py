"""Factors of factors, for data that cannot tell directions."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from latentia.latent.draft import Draft
from latentia.latent.measurement.efa import SALIENT, factor_clusters
from latentia.latent.measurement.model import Measurement, merit, price
from latentia.latent.measurement.refine import SAME_FACTOR
from latentia.latent.sem.fit import fit_linear, lay_out
from latentia.latent.sem.model import LinearModel
from latentia.latent.sem.standard_errors import Estimates
from latentia.runtime.arrays import Floats


@dataclass(frozen=True, eq=False)
class _Higher:
    """A drawing of what lies above the first latents, with its fit."""

    draft: Draft
    model: LinearModel


def _general_factor(measurement: Measurement, first: Draft) -> _Higher | None:
    """One factor over three or more latents, if it accounts for their correlations and is none of
    them. `first` holds the clusters alone."""
    if len(first.hidden) < 3 or first.blocks:
        return None
    return _if_sound(measurement, first, [first.hidden])


def general_loadings(measurement: Measurement, first: Draft) -> dict[int, float]:
    """Each latent's correlation with a general factor, if there is one over them all."""
    if (higher := _general_factor(measurement, first)) is None or higher.draft.covaried:
        return {}
    estimates, top = Estimates(higher.model), higher.draft.hidden[-1]
    return {node: estimates.correlation(top, node) for node in first.hidden}


def best_hierarchy(measurement: Measurement, first: Draft, by_ranks: Draft) -> Draft:
    """Higher factors where they fit, else the tree that rank tests gave, else free correlations."""
    options = [_general_factor(measurement, first)]
    correlation = _latent_correlations(measurement)
    most = min(len(correlation) // 3, int((np.linalg.eigvalsh(correlation) > 1).sum()) + 1)
    for count in range(2, most + 1):
        groups = factor_clusters(correlation, range(len(correlation)), count)
        children = [[first.hidden[i] for i in group.members] for group in groups]
        options.append(_if_sound(measurement, first, children) if children else None)
    best = max(filter(None, options), key=lambda higher: merit(higher.model), default=None)
    tree = measurement.indicators.likelihood_fit(by_ranks.layout())
    # A chain through one latent always saves a parameter on a factor that is not quite that latent.
    bar = merit(best.model) + 1.5 * price(tree) if best else merit(measurement.model) - 0.01
    if merit(tree) >= bar and not _has_copy(tree, by_ranks, first, measurement.conditions.alpha):
        return by_ranks
    if best:
        return best.draft
    flat = deepcopy(first)
    flat.join_all(flat.hidden)
    flat.notes.append("No higher latent accounts for the correlations of these.")
    return flat


def _latent_correlations(measurement: Measurement) -> Floats:
    size = measurement.model.size
    values, vectors = np.linalg.eigh(measurement.estimates.correlations[size:, size:])
    return (vectors * values.clip(0.01)) @ vectors.T


def _if_sound(
    measurement: Measurement, first: Draft, groups: Sequence[Sequence[int]]
) -> _Higher | None:
    """A factor over each group, less its members that hardly load. Those left correlate freely."""
    draft, correlation = deepcopy(first), _latent_correlations(measurement)
    tops = list(first.hidden)
    for group in groups:
        at = [node - first.measured for node in group]
        star = lay_out((len(correlation), i) for i in at)
        if len(at) > 2:
            loadings = Estimates(fit_linear(correlation, measurement.model.rows, star)).weights[0]
            group = [node for node, w in zip(group, loadings, strict=True) if abs(w) >= SALIENT / 2]
        if len(group) < (3 if len(groups) == 1 else 2):
            return None
        tops = [node for node in tops if node not in group]
        tops.append(draft.add_hidden())
        draft.join(tops[-1:], group, decided=False)
    draft.join_all(tops)
    model = measurement.indicators.likelihood_fit(draft.layout())
    alpha = measurement.conditions.alpha
    if merit(model) < merit(measurement.model) - 0.01 or _has_copy(model, draft, first, alpha):
        return None
    return _Higher(draft, model)


def _has_copy(model: LinearModel, draft: Draft, first: Draft, alpha: float) -> bool:
    """Whether some higher latent can hardly be told from a neighbour."""
    estimates, higher = Estimates(model), set(draft.hidden) - set(first.hidden)
    pairs = [pair for pair in draft.edges if higher.intersection(pair)]
    if not (close := [pair for pair in pairs if abs(estimates.correlation(*pair)) > SAME_FACTOR]):
        return False
    margins = -ndtri(alpha) * estimates.normal_errors(estimates.correlation_gradients(close))
    sizes = np.abs([estimates.correlation(*pair) for pair in close])
    return bool((sizes > np.minimum(1 - margins, 0.99)).any())
