"""A long table is worked through in blocks of rows, which changes no answer."""

import numpy as np
import pandas as pd
import pytest

import latentia as lt
from latentia.data.api import as_table
from latentia.data.moments.correlation import moments_of
from latentia.data.moments.encoding import encode
from latentia.effects import frame
from latentia.effects.designs import search
from latentia.stats import design_matrix


def in_small_blocks(monkeypatch, cells):
    for module in (design_matrix, frame, search):
        monkeypatch.setattr(module, "BLOCK_CELLS", cells)


def table(rows=1_500):
    rng = np.random.default_rng(0)
    age, region = rng.normal(size=rows), rng.integers(4, size=rows)
    income = np.exp(rng.normal(size=rows))
    dose = age + np.log(income) + (region == 2) + rng.normal(size=rows)
    return pd.DataFrame(
        {
            "age": age,
            "income": income,
            "region": np.array(list("nesw"))[region],
            "dose": dose,
            "treated": dose + 2 * rng.normal(size=rows) > 0,
            "y": dose * (1 + age / 2) + dose**2 / 4 + 3 * (age > 1) + rng.normal(size=rows),
            "clinic": rng.integers(60, size=rows),
            "weight": rng.uniform(1, 3, rows),
        }
    )


@pytest.mark.parametrize(
    "options",
    [
        {"treatment": "dose", "doses": [-1, 1]},
        {"treatment": "dose", "group": "clinic", "weights": "weight"},
        {"treatment": "treated"},
    ],
)
def test_blocks_of_rows_give_the_answer_of_the_whole(monkeypatch, options):
    def ask():
        return lt.effect(table(), outcome="y", before=["age", "income", "region"], **options)

    def figures(answer):
        parts = (*answer.contrasts, *answer.curve, *answer.doses)
        return [answer.sensitivity.robustness_value, *(end for p in parts for end in p.interval)]

    whole = ask()
    in_small_blocks(monkeypatch, 5_000)
    blocked = ask()
    assert figures(blocked) == pytest.approx(figures(whole), rel=1e-7)
    assert str(blocked) == str(whole)
    assert blocked.search.to_dict() == whole.search.to_dict()
    assert blocked.search.explain("age", "income") == whole.search.explain("age", "income")


@pytest.mark.parametrize("unit", [1, 1e-170, 1e170])
def test_curves_summed_in_blocks_have_the_correlations_of_the_whole_design(unit):
    data = table(20_000).sort_values("region")
    whole = np.corrcoef(encode(as_table(data), curved=True).matrix.T)
    moments = moments_of(as_table(data.assign(age=(data.age + 1e4) * unit)), curved=True)
    assert moments.correlation == pytest.approx(whole, abs=1e-9)
