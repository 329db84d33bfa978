"""Ordered answers, as coarse views of normal responses."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar
from scipy.stats import multivariate_normal, norm

import latentia as lt
from latentia.stats.polychoric import response_correlations
from tests.latent import cases
from tests.rates import at_least


def responses(seed, rows, rho):
    return np.random.default_rng(seed).multivariate_normal([0, 0], [[1, rho], [rho, 1]], rows)


@pytest.mark.parametrize("rho", [-0.9, 0.1, 0.6, 0.97])
def test_a_polychoric_correlation_maximises_the_likelihood_of_its_table(rho):
    x, y = responses(0, 3000, rho).T
    codes = np.column_stack([np.digitize(x, [-1, 0.2, 1]), np.digitize(y, [-0.3, 0.9])])
    counts = pd.crosstab(*codes.T).to_numpy()
    h, k = (norm.ppf(np.append(0, counts.sum(a).cumsum()) / 3000).clip(-8, 8) for a in (1, 0))
    corners = np.stack(np.meshgrid(h, k, indexing="ij"), axis=-1)

    def loss(r):
        below = multivariate_normal(cov=[[1, r], [r, 1]], abseps=1e-9).cdf(corners)
        return -(counts * np.log(np.diff(np.diff(below), axis=0).clip(1e-15))).sum()

    best = minimize_scalar(loss, bounds=(-0.99, 0.99)).x
    found = response_correlations(codes.astype(float), np.array([True, True]))
    assert found.correlation[0, 1] == pytest.approx(best, abs=1e-3)


@pytest.mark.parametrize("cuts", [([0.8], [-0.5]), ([-1, 0, 1.5], [0.5, 1]), ([0.3, 1.2], None)])
def test_the_sampling_error_of_a_correlation_covers_the_truth_with_gaps(cuts):
    def z(seed):
        values = responses(seed, 600, 0.5)
        for column, own in zip(values.T, cuts, strict=True):
            column[:] = column if own is None else np.digitize(column, own)
        values[:60, 0] = values[-60:, 1] = np.nan
        found = response_correlations(values, np.array([own is not None for own in cuts]))
        return (found.correlation[0, 1] - 0.5) / found.variance[0, 1] ** 0.5

    deviates = np.array([z(seed) for seed in range(400)])
    assert at_least(0.94, np.abs(deviates) < 1.96)
    assert at_least(0.3, np.abs(deviates) > 1)


@pytest.mark.parametrize("cuts", [cases.FIVE_POINTS, [0]], ids=["five points", "yes or no"])
def test_easy_and_hard_items_of_one_factor_give_one_latent(cuts):
    tables = (cases.skewed_items(seed, (0.5, 0.9, 1.3)[seed % 3], cuts) for seed in range(18))
    results = [lt.find_latents(table) for table in tables]
    assert at_least(0.95, ([*map(len, found.latents.values())] == [10] for found in results))
    assert "polychoric" in str(results[0])


def test_loadings_are_those_of_the_responses_and_their_intervals_hold():
    given = {"F": [f"q{i}" for i in range(10)]}
    tables = (cases.skewed_items(seed, 1.0) for seed in range(20))
    frames = [lt.find_latents(table, clusters=given).to_frame() for table in tables]
    loadings = pd.concat(frames)
    assert loadings["estimate"].mean() == pytest.approx(0.8, abs=0.01)
    assert at_least(0.9, (loadings["low"] < 0.8) & (loadings["high"] > 0.8))
    assert loadings["error"].mean() < 1.3 * loadings["estimate"].std()


def test_only_the_order_of_the_answers_counts():
    data = cases.coarsened(cases.scales(0, 600, 2, 4), 0)
    words = pd.CategoricalDtype(["never", "seldom", "at times", "often", "always"], ordered=True)
    worded = data.apply(lambda codes: pd.Categorical.from_codes(codes, dtype=words))
    first, second = lt.find_latents(data), lt.find_latents(worded)
    pd.testing.assert_frame_equal(first.to_frame(), second.to_frame(), atol=1e-4)


@pytest.mark.parametrize("coarse", [False, True])
def test_scores_and_reliabilities_agree_with_the_true_factor(coarse):
    rng = np.random.default_rng(0)
    factor, loadings = rng.normal(size=6000), np.array([0.8, 0.7, -0.7, 0.6, 0.5])
    noise = rng.normal(size=(6000, 5)) * np.sqrt(1 - loadings**2)
    data = pd.DataFrame(np.outer(factor, loadings) + noise, np.arange(6000) + 7).add_prefix("q")
    data = cases.coarsened(data, 0, [-0.5, 0.7]) if coarse else data
    found = lt.find_latents(data)
    scores, figures = found.scores(errors=True), found.reliabilities().loc["L1"]
    keyed = (data - data.mean()) / data.std() * np.sign(loadings)
    assert list(scores.index) == list(data.index)
    assert np.corrcoef(scores["L1"], factor)[0, 1] ** 2 == pytest.approx(figures.scores, abs=0.03)
    assert np.corrcoef(keyed.sum(axis=1), factor)[0, 1] ** 2 == pytest.approx(
        figures.omega, abs=0.04
    )
    assert figures.alpha == pytest.approx(1.25 * (1 - 5 / keyed.sum(axis=1).var()))
    assert at_least(0.94, (scores["L1"] - factor).abs() < 1.96 * scores["L1 error"])


def test_the_command_writes_scores_loadings_and_reliabilities(command, tmp_path):
    cases.coarsened(cases.scales(0, 600, 2, 4), 0).to_csv(table := tmp_path / "t.csv", index=False)
    files = {name: tmp_path / f"{name}.csv" for name in ("scores", "loadings", "reliabilities")}
    options = (part for name, path in files.items() for part in (f"--{name}", path))
    assert "omega" in command("latents", table, *options).out
    assert [len(pd.read_csv(path)) for path in files.values()] == [600, 8, 2]
