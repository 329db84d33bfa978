import numpy as np
import pytest

from latentia.data.api import as_table
from latentia.evidence.independence.kernel import hsic
from latentia.latent.constraints.sample import SampledConditions
from latentia.latent.indicators import read_indicators
from tests.latent import cases


def gin_p(data, y, z):
    conditions = SampledConditions(read_indicators(as_table(data)), 0.01, "hsic", "bonferroni")
    y, z = (conditions.columns(map(conditions.names.index, side.split())) for side in (y, z))
    return conditions.noise_p(y, z, z)


@pytest.mark.parametrize("noise", ["peaked", "uniform"])
def test_a_true_condition_is_rejected_at_the_stated_rate(noise):
    data = cases.draw(cases.measured("", A=3), 400 * 600, 0, noise, weights=1.0)
    p_values = [
        gin_p(data[start : start + 400], "a1 a2", "a3") for start in range(0, len(data), 400)
    ]
    assert 0.03 <= np.mean(np.less(p_values, 0.05)) <= 0.07


def test_the_condition_fails_against_the_causal_direction():
    for seed in range(10):
        data = cases.draw(cases.GIN_CASES["A"], 1000, seed, weights=1.0)
        assert gin_p(data, "b1 a1", "b2") < 1e-3 < gin_p(data, "a1 b1", "a2")


def test_feature_slopes_are_the_features_mean_derivatives():
    # By Stein's lemma, for a Gaussian column they are its covariances with the features.
    column = np.random.default_rng(0).normal(size=200_000)
    expected = hsic.fourier_features(column) @ column / len(column)
    assert hsic.feature_slopes(column) == pytest.approx(expected, abs=0.01)
