"""Each discovered edge has the partial correlation of its ends."""

import numpy as np
import pandas as pd
import pytest

import latentia as lt


def strengths(found):
    return {frozenset((row.a, row.b)): row for row in found.to_frame().itertuples()}


def test_it_is_the_correlation_given_the_other_causes_and_is_shown():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 2000))
    data = pd.DataFrame({"a": a, "b": b, "c": a - 2 * b + noise})
    found = lt.discover(data, "pc", alpha=1e-4)
    inverse = np.linalg.inv(data.cov())
    for at, name in enumerate("ab"):
        partial = -inverse[at, 2] / np.sqrt(inverse[at, at] * inverse[2, 2])
        assert strengths(found)[frozenset((name, "c"))].strength == pytest.approx(partial, abs=1e-3)
    text = next(each.strength_text for each in found.evidence if "b" in each.edge)
    assert f"b --> c   (r = {text})" in str(found) and text.startswith("-0.")
    assert text[1:] in lt.plot(found).svg and f"r = {text}" in lt.report(found).html


@pytest.mark.parametrize("kind", ["ordinal", "categorical"])
def test_ordered_levels_have_a_sign_and_categories_have_none(kind):
    rng = np.random.default_rng(0)
    level = rng.choice(3, 2000, p=[0.2, 0.5, 0.3])
    data = pd.DataFrame({"level": level, "y": rng.normal(size=2000) - level})
    (edge,) = lt.discover(data, "pc", types={"level": kind}).evidence
    expected = data.level.corr(data.y)
    assert edge.signed == (kind == "ordinal")
    assert edge.strength == pytest.approx(expected if edge.signed else -expected, abs=0.01)


def test_a_pruned_wide_table_has_strengths_and_an_oracle_none():
    values = np.random.default_rng(0).normal(size=(100, 2100))
    values[:, 0] -= 3 * values[:, 1]
    found = lt.discover(values, "pc", targets=["X1"], alpha=1e-6)
    assert strengths(found)[frozenset(("X1", "X2"))].strength < -0.85
    assert lt.discover(lt.Oracle("a --> b")).evidence[0].strength is None
