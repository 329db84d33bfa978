"""The feature HSIC of GIN's noise blend, allowing for the blend's weights being estimated.

An error in the weights leaks a little of the latents into the noise. The leak shrinks with the
rows, but only as fast as the test's power grows, so it never stops mattering: the plain test
rejects too often under peaked noise, and too seldom under flat noise. We add the leak's
first-order term to the null law. This correction is our own.
"""

from dataclasses import dataclass

import numpy as np

from latentia.evidence.independence.kernel import hsic
from latentia.evidence.independence.kernel.chi_square_mixture import three_moment_p
from latentia.runtime.arrays import Floats


@dataclass(frozen=True, eq=False)
class Target:
    """The features of a blend that the noise should be independent of."""

    features: Floats
    covariance: Floats
    with_columns: Floats

    @classmethod
    def of(cls, values: Floats, blend: Floats) -> "Target":
        features = hsic.fourier_features(values @ blend)
        return cls(features, features @ features.T / len(values), features @ values / len(values))


class ResidualTest:
    """`noise` has variance 1. Its weights err along the blends `leaks`, each by the noise's chance
    covariance with the matching one of `instruments`, which are uncorrelated and of variance 1."""

    def __init__(self, noise: Floats, leaks: Floats, instruments: Floats) -> None:
        self._leaks, self._instruments = leaks, instruments
        self._features = features = hsic.fourier_features(noise)
        slopes = hsic.feature_slopes(noise)
        mixed = np.outer(features @ noise / len(noise), slopes)
        own = features @ features.T / len(noise)
        self._terms = np.array([own, -mixed, -mixed.T, np.outer(slopes, slopes)])

    def p_value(self, target: Target) -> float:
        leaked = target.with_columns @ self._leaks
        mixed = target.with_columns @ self._instruments @ leaked.T
        terms = np.array([target.covariance, mixed, mixed.T, leaked @ leaked.T])
        # The null covariance is the sum of the Kronecker products of the two sides' terms.
        sides = zip(_traces(self._terms), _traces(terms), strict=True)
        sums = (float(np.vdot(a, b)) for a, b in sides)
        cross = self._features @ target.features.T
        return three_moment_p(float(np.vdot(cross, cross)) / self._features.shape[1], *sums)


def _traces(terms: Floats) -> tuple[Floats, Floats, Floats]:
    """The trace of every product of one, two and three of the terms."""
    pairs = terms[:, None] @ terms
    return (
        np.einsum("aii->a", terms),
        np.einsum("abii->ab", pairs),
        np.einsum("abij,cji->abc", pairs, terms),
    )
