import math

import numpy as np
import pytest
from scipy import stats

from latentia.evidence.independence.kernel import hsic
from latentia.evidence.independence.kernel.chi_square_mixture import power_sums, three_moment_p
from latentia.runtime.errors import LimitError


def feature_hsic(x, y):
    return hsic.p_value(hsic.embed(x), hsic.embed(y))


BOTH = pytest.mark.parametrize("test", [feature_hsic, hsic.exact_hsic])


def test_three_moments_match_a_simulated_mixture():
    weights = np.array([2, 1, 0.5])
    p = three_moment_p(15, *power_sums(np.diag(weights)))
    draws = np.random.default_rng(0).chisquare(1, (400_000, 3)) @ weights
    assert p == pytest.approx(0.01132, abs=1e-5)
    assert p == pytest.approx((draws > 15).mean(), rel=0.07)


@pytest.mark.parametrize("statistic", [0.0, 3.0, 900.0])
def test_equal_weights_give_the_chi_square_even_far_in_the_tail(statistic):
    sums = power_sums(2 * np.eye(4))
    expected = pytest.approx(stats.chi2.sf(statistic / 2, 4), rel=1e-9, abs=0)
    assert three_moment_p(statistic, *sums) == expected


@BOTH
@pytest.mark.parametrize("noise", ["standard_normal", "standard_exponential"])
def test_true_nulls_are_rejected_at_the_stated_rate(test, noise):
    draw = getattr(np.random.default_rng(1), noise)
    rejected = np.mean([test(draw(100), draw(100)) < 0.05 for _ in range(1000)])
    assert 0.03 <= rejected <= 0.07


@BOTH
def test_dependence_without_correlation_is_found(test):
    x, noise = np.random.default_rng(2).normal(size=(2, 20, 200))
    assert all(test(a, a**2 + e) < 0.01 for a, e in zip(x, noise, strict=True))


def test_both_statistics_follow_the_definition():
    x, noise = np.random.default_rng(3).normal(size=(2, 300))
    y = x**2 + noise
    centring = np.eye(300) - 1 / 300
    grams = [np.exp(-2 * np.subtract.outer(u, u) ** 2) for u in map(stats.zscore, (x, y))]
    defined = np.trace(centring @ grams[0] @ centring @ grams[1]) / 300
    exact = hsic.statistic(hsic.embed(x, exact=True), hsic.embed(y, exact=True))
    assert exact == pytest.approx(defined)
    assert hsic.statistic(hsic.embed(x), hsic.embed(y)) == pytest.approx(defined, rel=0.05)


@BOTH
def test_units_signs_sides_and_row_order_change_nothing(test):
    x, y = np.random.default_rng(4).exponential(size=(2, 200))
    assert test(1e3 - 7 * y[::-1], 1e-9 * x[::-1]) == pytest.approx(test(x, y), rel=1e-6)


@BOTH
def test_a_constant_column_is_no_evidence(test):
    assert math.isnan(test(np.full(50, 0.1), np.arange(50)))


def test_the_exact_test_refuses_too_many_rows():
    column = np.arange(hsic.MAX_EXACT_ROWS + 1)
    with pytest.raises(LimitError, match="feature HSIC"):
        hsic.exact_hsic(column, column)
