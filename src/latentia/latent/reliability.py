"""How well its items measure a latent."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from scipy.special import ndtr

from latentia.latent.indicators import Indicators
from latentia.latent.record import Reliability
from latentia.latent.sem.standard_errors import Estimates
from latentia.runtime.arrays import Floats

_POINTS, _WEIGHTS = np.polynomial.hermite_e.hermegauss(41)
_WEIGHTS /= _WEIGHTS.sum()


def reliabilities(
    indicators: Indicators, estimates: Estimates, items: Mapping[int, Sequence[int]]
) -> Iterator[tuple[int, Reliability]]:
    """For each latent, of the sum of its items, standardised and with reversed ones turned."""
    model = estimates.model
    columns = list(model.layout.nodes[: model.size])
    # As in the searches, what the coarseness hides counts as further noise.
    shown = indicators.responses.efficiency[columns] if indicators.ordinal else np.ones(model.size)
    seen = estimates.correlations[: model.size, : model.size] + np.diag(1 / shown - 1)
    reach = estimates.correlations[: model.size, model.size :]
    of_scores = (reach * np.linalg.lstsq(seen, reach)[0]).sum(axis=0)
    for latent, own in items.items():
        loadings = np.array([estimates.correlation(latent, item) for item in own]).clip(-1, 1)
        keys, count = np.where(loadings < 0, -1.0, 1.0), len(own)
        variance = float(keys @ indicators.pearson[np.ix_(own, own)] @ keys)
        expected = keys @ np.array(
            [_expected(indicators, *each) for each in zip(own, loadings, strict=True)]
        )
        yield (
            latent,
            Reliability(
                items=count,
                omega=min(
                    1.0, float(np.square(expected - expected @ _WEIGHTS) @ _WEIGHTS) / variance
                ),
                alpha=count / (count - 1) * (1 - count / variance),
                variance_extracted=float(np.square(loadings).mean()),
                scores=min(1.0, float(of_scores[model.layout.position[latent] - model.size])),
            ),
        )


def _expected(indicators: Indicators, item: int, loading: float) -> Floats:
    """The standardised item's mean at each value of its latent, up to a constant."""
    if item not in indicators.ordinal or not len(cuts := indicators.responses.thresholds(item)):
        return loading * _POINTS
    assert indicators.values is not None
    cells = indicators.values[:, item]
    above = ndtr((loading * _POINTS - cuts[:, None]) / np.sqrt(max(1 - loading**2, 1e-4)))
    return np.diff(np.unique(cells[~np.isnan(cells)])) @ above
