"""Tables that the tests of this package share."""

import numpy as np
import pandas as pd

from latentia.data.api import as_table


def base(rows=2000, seed=0):
    """A --> C <-- B, C --> D --> E."""
    a, b, c, d, e = np.random.default_rng(seed).normal(size=(5, rows))
    c += 0.8 * (a + b)
    d += 0.8 * c
    e += 0.8 * d
    return pd.DataFrame({"A": a, "B": b, "C": c, "D": d, "E": e})


def discrete_base(rows=3000, seed=0):
    frame = base(rows, seed)
    words = np.array(["lo", "mid", "hi"])
    return frame.apply(lambda column: words[np.digitize(column, [-0.6, 0.6])])


def continuous(rows=40, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "Größe": rng.normal(170, 9, rows).round(1),
            "income": rng.normal(900, 1500, rows).round(2),
            "blood pressure": rng.normal(size=rows).round(3),
        }
    )


def categorical(rows=40, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "town": rng.choice(["Zürich", "São Paulo", "New York"], rows),
            "smokes": rng.choice(["yes", "no"], rows),
            "grade": rng.choice(["very low", "a,b", ">5"], rows),
        }
    )


def mixed(rows=40, seed=0):
    frame = continuous(rows, seed).join(categorical(rows, seed + 1).iloc[:, :2])
    frame["children"] = np.random.default_rng(seed).integers(0, 4, rows)
    frame.loc[[3, 7], "income"] = np.nan
    frame.loc[5, "town"] = None
    return frame


def assert_same(found, expected):
    found, expected = as_table(found), as_table(expected)
    assert (found.names, found.types) == (expected.names, expected.types)
    assert found.levels == expected.levels
    np.testing.assert_array_equal(found.values, expected.values)
