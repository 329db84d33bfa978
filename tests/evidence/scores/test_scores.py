import math

import numpy as np
import pandas as pd
import pytest
from numba import njit
from scipy.special import xlogy
from scipy.stats import chi2

from latentia.evidence.scores.base import appraise
from latentia.evidence.scores.gaussian import gaussian_score
from latentia.evidence.scores.multinomial import multinomial_score

ROWS = 700
WIDTHS = [1, 3, 1, 2, 1, 1]
STARTS = np.cumsum([0, *WIDTHS])
LEVELS = [2, 3, 4, 2, 3, 5]


@njit
def _compiled_appraise(score, child, parents, appeals):
    return appraise(score, child, parents, appeals)


def appraisal(score, child, parents):
    appeals = np.zeros(6, np.float32)
    # The Gaussian score runs as plain Python, where an index out of range is an error.
    call = _compiled_appraise if hasattr(score, "bits") else appraise
    with np.errstate(all="ignore"):  # As in compiled code.
        return call(score, child, np.isin(range(6), list(parents)), appeals), appeals


def correlation():
    random = np.random.default_rng(0)
    mixing = np.eye(9) + 0.3 * random.normal(size=(9, 9)) * (random.random((9, 9)) < 0.3)
    return np.corrcoef(mixing @ random.normal(size=(9, ROWS)))


def codes():
    random = np.random.default_rng(0)
    columns = [np.zeros(ROWS, int)]
    for levels in LEVELS:
        fresh = random.integers(levels, size=ROWS)
        columns.append(np.where(random.random(ROWS) < 0.4, columns[-1] % levels, fresh))
    return np.array(columns[1:])


@pytest.fixture(params=["gaussian", "multinomial"])
def score(request):
    if request.param == "gaussian":
        return gaussian_score(correlation(), STARTS, ROWS, 2.0)
    return multinomial_score(codes(), 2.0)


def families(count=40):
    """Runs of the same child, as a search asks for them."""
    random = np.random.default_rng(1)
    for i in range(count):
        child = i // 4 % 6
        yield child, set(np.flatnonzero(random.random(6) < 0.4).tolist()) - {child}


def test_appeals_rank_the_changes_of_one_parent_as_refitting_does(score):
    for child, parents in families():
        value, appeals = appraisal(score, child, parents)
        others = [u for u in range(6) if u != child]
        gains = np.array([value - appraisal(score, child, parents ^ {u})[0] for u in others])
        expected = gains if hasattr(score, "bits") else 1 - np.exp(-gains / ROWS)
        assert appeals[others] == pytest.approx(expected, rel=1e-5, abs=1e-7)


def test_turning_a_covered_edge_keeps_the_score(score):
    for a, parents in families():
        b = (a + 1) % 6
        shared = parents - {b}
        forward = appraisal(score, a, shared)[0] + appraisal(score, b, shared | {a})[0]
        backward = appraisal(score, b, shared)[0] + appraisal(score, a, shared | {b})[0]
        assert forward == pytest.approx(backward, abs=1e-6)


def test_the_gaussian_score_is_a_log_determinant_and_a_chi_square_quantile_for_each_edge():
    rows, matrix = 10**6, correlation()
    score = gaussian_score(matrix, STARTS, rows, 2.0)

    def log_det(nodes):
        at = [c for v in nodes for c in range(STARTS[v], STARTS[v + 1])]
        return np.linalg.slogdet(matrix[np.ix_(at, at)])[1]

    tail = chi2.sf(2 * math.log(rows), 1)
    for child, parents in families():
        price = sum(chi2.isf(tail, WIDTHS[child] * WIDTHS[u]) for u in parents)
        expected = rows * (log_det(parents | {child}) - log_det(parents)) + price
        assert appraisal(score, child, parents)[0] == pytest.approx(expected, abs=0.02)


def test_a_copied_column_has_a_finite_score_and_its_second_copy_adds_nothing():
    copies = [0, 0, 0, 1, 2, 3]
    score = gaussian_score(correlation()[np.ix_(copies, copies)], np.arange(7), ROWS, 2.0)
    value, appeals = appraisal(score, 3, {0})
    assert appeals[1] <= 0
    assert appraisal(score, 3, {0, 1, 2})[0] > value
    assert -math.inf < appraisal(score, 0, {1, 2})[0] < -20 * ROWS


def exact_regret(cells):
    """By the recurrence of Kontkanen and Myllymäki (2007)."""
    k = np.arange(ROWS + 1)
    ways = np.array([math.log(math.comb(ROWS, i)) for i in k.tolist()])
    regret, ratio = 0.0, np.exp(ways + xlogy(k, k / ROWS) + xlogy(ROWS - k, 1 - k / ROWS)).sum()
    for size in range(1, cells):
        regret, ratio = regret + math.log(ratio), 1 + ROWS / size / ratio
    return regret


def test_the_multinomial_score_is_the_likelihood_and_the_regret_of_its_table():
    score, frame = multinomial_score(codes(), 2.0), pd.DataFrame(codes().T).assign(all=0)

    def cost(nodes):
        counts = frame.value_counts(["all", *nodes]).to_numpy()
        return 2 * (exact_regret(math.prod(LEVELS[v] for v in nodes)) - xlogy(counts, counts).sum())

    for child, parents in families():
        expected = cost(parents | {child}) - cost(parents) + len(parents) * math.log(ROWS)
        assert appraisal(score, child, parents)[0] == pytest.approx(expected, abs=0.5)
