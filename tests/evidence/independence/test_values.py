"""The tests' p-values against closed forms, SciPy and plain regressions."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import latentia as lt
from latentia.data.api import as_table
from latentia.data.canonical_order import canonical_rows
from latentia.data.moments.em import em_covariance
from latentia.evidence.checking import holm
from latentia.evidence.independence import chi_square
from latentia.evidence.independence.batch import Batch
from latentia.evidence.independence.registry import choose_test
from latentia.evidence.preparation import prepare


def p_value(data, test, x, y, given=(), **options):
    bound = choose_test(prepare(data, test=test, **options), test)
    at = bound.names.index
    return bound.p_value(at(x), at(y), [at(z) for z in given])


def residuals(block, given):
    design = np.column_stack([np.ones(len(block)), given])
    return block - design @ np.linalg.lstsq(design, block)[0]


def fisher_by_regression(frame, x, y, given):
    frame = frame[[x, y, *given]].dropna()
    r = np.corrcoef(residuals(frame[[x, y]].to_numpy(), frame[list(given)]).T)[0, 1]
    return 2 * stats.norm.sf(np.sqrt(len(frame) - len(given) - 3) * abs(np.arctanh(r)))


def test_fisher_z_of_a_known_partial_correlation():
    known = lt.Covariance([[1, 0.2, 0], [0.2, 1, 0], [0, 0, 1]], 100, ["x", "y", "z"])
    assert p_value(known, "fisher_z", "x", "y", ["z"]) == pytest.approx(0.046993, abs=1e-6)


def test_fisher_z_equals_the_normal_tail_at_every_strength():
    rows = 403
    for r in np.linspace(0, 0.6, 601):
        sample = prepare(lt.Covariance([[1, r], [r, 1]], rows))
        expected = 2 * stats.norm.sf(20 * np.arctanh(r))
        assert choose_test(sample).p_value(0, 1) == pytest.approx(expected, rel=1e-11)


def test_a_batch_with_shared_members_equals_separate_regressions():
    frame = lt.simulate(7, 80, degree=2, seed=3).data
    bound = choose_test(prepare(frame, test="fisher_z"), "fisher_z")
    sets = [*permutations(range(2, 7), 3), (2, 3), (2,), (), (2, 3, 4)]
    each = Batch.of((0, 1, given) for given in sets)
    found = bound.p_values(Batch(each.pairs[:1], np.array([0, len(sets)]), each.sets))
    x, y = bound.names[:2]
    expected = [fisher_by_regression(frame, x, y, [bound.names[z] for z in s]) for s in sets]
    assert found == pytest.approx(expected, rel=1e-8)


def test_many_gaps_mean_test_wise_deletion():
    frame = lt.simulate(4, 200, seed=1).data
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.3)
    expected = fisher_by_regression(frame, "X1", "X2", ["X3"])
    assert p_value(frame, "fisher_z", "X1", "X2", ["X3"]) == pytest.approx(expected, rel=1e-8)


def test_em_equals_the_closed_form_for_one_gapped_column():
    """Anderson (1957): regress y on x in the complete rows, and take x's variance from all."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=400)
    y = np.where(x > 0.5, np.nan, x + rng.normal(size=400))
    seen = ~np.isnan(y)
    slope = np.polyfit(x[seen], y[seen], 1)[0]
    explained = slope**2 * x.var()
    expected = np.sqrt(explained / (explained + residuals(y[seen], x[seen]).var()))
    found = em_covariance(np.column_stack([x, y]))
    assert found[0, 1] / np.sqrt(found[0, 0] * found[1, 1]) == pytest.approx(expected, abs=1e-4)


def test_count_statistics_of_a_known_table():
    cells = [(0, 0)] * 30 + [(0, 1)] * 10 + [(1, 0)] * 10 + [(1, 1)] * 30
    frame = pd.DataFrame(cells, columns=["x", "y"])
    assert p_value(frame, "g2", "x", "y") == pytest.approx(4.764e-6, rel=1e-3)
    assert p_value(frame, "chi2", "x", "y") == pytest.approx(stats.chi2.sf(19.75, 1))


@pytest.mark.parametrize("levels", [2, 12], ids=["by bit sets", "by rows"])
def test_g2_equals_scipy_summed_over_strata(levels):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.integers(0, [3, 3, levels, levels], (3000, 4)), columns=list("xyuv"))
    frame = frame.mask(rng.random(frame.shape) < 0.05)
    assert (9 * levels**2 > chi_square.MAX_CELLS_BY_BITS) == (levels == 12)
    parts = [
        stats.chi2_contingency(pd.crosstab(part.x, part.y), False, "log-likelihood")
        for _, part in frame.dropna().groupby(["u", "v"])
    ]
    expected = stats.chi2.sf(sum(p.statistic for p in parts), sum(p.dof for p in parts))
    assert p_value(frame, "g2", "x", "y", "uv", types="categorical") == pytest.approx(expected)


def test_the_sparse_correction_uses_the_exact_permutation_variance():
    x, y = np.array([0, 0, 0, 1, 1, 2, 2]), np.array([0, 0, 1, 1, 1, 1, 1])

    def corrected(y):
        observed = np.histogram2d(x, y, (3, 2))[0]
        return stats.chi2_contingency(observed, False).statistic * 6 / 7

    null = np.array([corrected(np.array(other)) for other in set(permutations(y))])
    scale = 2 * null.mean() / null.var()
    bound = chi_square.CountTest(as_table({"x": x, "y": y}, types="categorical"), "chi2")
    assert null.mean() == pytest.approx(2)
    assert bound.p_value(0, 1) == pytest.approx(stats.chi2.sf(corrected(y) * scale, 2 * scale))


def test_the_mixed_test_is_the_likelihood_ratio_of_canonical_correlations():
    rng = np.random.default_rng(2)
    frame = pd.DataFrame({"g": rng.choice(list("abcd"), 300), "h": rng.choice(list("uvw"), 300)})
    frame["z"] = rng.normal(size=300)
    frame["y"] = frame.z + 0.2 * (frame.g == "b") + rng.normal(size=300)
    given = np.column_stack([frame.z, pd.get_dummies(frame.h).iloc[:, 1:]]).astype(float)
    g = residuals(pd.get_dummies(frame.g).to_numpy(float)[:, :3], given)
    y = residuals(frame.y.to_numpy(), given)
    statistic = -(300 - 1 - 3 - 2.5) * np.log(residuals(y, g).var() / y.var())
    assert p_value(frame, "mixed", "g", "y", "zh") == pytest.approx(stats.chi2.sf(statistic, 3))


def test_ranks_ignore_increasing_transforms():
    frame = lt.simulate(3, 200, seed=4).data
    bent = frame.assign(X1=np.exp(frame.X1), X2=frame.X2**3)
    assert p_value(bent, "rank", "X1", "X2", ["X3"]) == pytest.approx(
        p_value(frame, "rank", "X1", "X2", ["X3"])
    )


def test_a_test_without_degrees_of_freedom_is_not_an_independence():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(10, 30))).add_prefix("c")
    assert np.isnan(p_value(frame, "fisher_z", "c0", "c1", [f"c{i}" for i in range(2, 9)]))


@pytest.mark.parametrize("kind", ["linear", "categorical"])
def test_the_canonical_row_order_ignores_arrangement_names_and_units(kind):
    frame = lt.simulate(6, 200, kind=kind, seed=5).data
    other = frame.sample(frac=1, random_state=1).iloc[:, ::-1].add_prefix("new ")
    changed = other * -3 + 1 if kind == "linear" else other
    one = frame.iloc[canonical_rows(as_table(frame))]
    two = other.iloc[canonical_rows(as_table(changed)), ::-1]
    assert (one.to_numpy() == two.to_numpy()).all()


def test_holm_matches_a_worked_example():
    adjusted = holm(np.array([0.04, np.nan, 0.01, 0.03]))
    assert adjusted == pytest.approx([0.06, np.nan, 0.03, 0.06], nan_ok=True)


def test_em_gives_the_same_for_each_row_repeated():
    """Repeats fill the patterns of gaps, whose rows are then condensed."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(60, 5)) @ rng.normal(size=(5, 5)) + rng.normal(size=(60, 5))
    values[rng.random(values.shape) < 0.2] = np.nan
    assert em_covariance(np.tile(values, (9, 1))) == pytest.approx(em_covariance(values), abs=1e-8)
