"""No output holds a row. Every cell here is a marker that can be searched for."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import latentia as lt
from latentia.neural import Training

ROWS = 120


def marked():
    rng = np.random.default_rng(0)
    a = rng.normal(size=ROWS)
    return pd.DataFrame(
        {
            "a": a.round(3) + 0.000731977,
            "x": (a + rng.normal(size=ROWS) > 0) * 1,
            "y": (a + rng.normal(size=ROWS) > 0) * 1,
            "z": (a + rng.normal(size=ROWS)).round(3) + 0.000731977,
            "name": [f"SECRET{i}" for i in range(ROWS)],
        }
    )


FORMS = {
    "frame": lambda frame: frame,
    "dict of lists": lambda frame: frame.to_dict("list"),
    "dict of tuples": lambda frame: {name: tuple(cells) for name, cells in frame.items()},
    "dict of dicts": lambda frame: frame.to_dict(),
    "records": lambda frame: frame.to_dict("records"),
    "polars": lambda frame: pl.DataFrame(frame.to_dict("list")),
    "arrow": pa.Table.from_pandas,
}
PER_ROW = [1.000731977 + i for i in range(ROWS)]
SET = [i % 7 == 0 for i in range(ROWS)]
CALLS = {
    "discover": lambda data: lt.discover(data, exclude="name"),
    "rounds": lambda data: next(lt.rounds(data, exclude="name")),
    "effect": lambda data: lt.effect(data, "x", "y", before="a"),
    "effects": lambda data: lt.effect(data, ["x", "z"], "y", exclude="name"),
    "check": lambda data: lt.check("x <-- a --> y", data),
    "find_latents": lambda data: lt.find_latents(data, exclude="name"),
    "fit": lambda data: lt.fit("a --> z; x", data, weights=PER_ROW, experiments={"x": SET}),
    "explain_change": lambda data: lt.explain_change("a --> z", data, data, "z"),
    "check of kernels": lambda data: lt.fit("a --> z", data, kernels={"z": "real"}).check(data),
    "bounds": lambda data: lt.causal_bounds(data, "x", "y", experiment=data),
    "understudy": lambda data: lt.understudy(
        data, exclude="name", training=Training(steps=5, hidden=(4,))
    ),
}


def outputs(result, folder):
    yield from (str(result), json.dumps(result.to_dict()), lt.report(result).html)
    if hasattr(result, "save"):
        result.save(folder / "saved.json")
        yield (folder / "saved.json").read_text("utf-8")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("call", CALLS)
def test_no_cell_reaches_an_output(call, form, tmp_path):
    if call == "understudy" and form not in ("frame", "dict of lists"):
        return pytest.skip("Training is slow, and the forms are read as for `fit`.")
    for text in outputs(CALLS[call](FORMS[form](marked())), tmp_path):
        for marker in ("SECRET", "731977", "268023", "True, False, False"):
            assert marker not in text
    return None


def test_a_list_of_rows_stays_out_of_the_call():
    rows = marked()[["a", "z"]].to_numpy().tolist()
    assert lt.discover(rows, alpha=0.05).call == "lt.discover(data, alpha=0.05)"


def test_a_stored_range_lies_strictly_outside_the_values():
    low, high = lt.fit("a --> z", marked()).variables["a"].seen
    assert marked().a.min() - 0.2 < low < marked().a.min() < marked().a.max() < high
