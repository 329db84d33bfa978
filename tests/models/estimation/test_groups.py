import numpy as np
import pandas as pd
import pytest
from pytest import approx

import latentia as lt
from tests.rates import at_least, at_most


def villages(seed, count=30, size=20):
    """Whole villages get a dose, whose effect is 1, and share their luck."""
    rng, village = np.random.default_rng(seed), np.arange(count).repeat(size)
    dose, luck = rng.standard_normal((2, count))[:, village]
    health = dose + luck + rng.standard_normal(count * size)
    return pd.DataFrame({"village": [f"v{k}" for k in village], "dose": dose, "health": health})


def ends(data, **options):
    model = lt.fit("dose --> health", data, kernels="gaussian", **options)
    return model.contrast("health", {"dose": 1}, {"dose": 0}).interval


def test_intervals_hold_where_nobody_named_the_groups():
    assert at_least(0.93, (low < 1 < high for low, high in (ends(villages(s)) for s in range(12))))
    assert np.ptp(ends(villages(0))) > 2 * np.ptp(ends(villages(0), group=False))
    assert "30 groups by village" in str(lt.fit("dose --> health", villages(0), kernels="gaussian"))


@pytest.mark.parametrize("helped", [False, True])
def test_groups_count_beside_empty_cells(helped):
    data, rng = villages(0), np.random.default_rng(1)
    if helped:
        data["proxy"] = data.health + 0.3 * rng.standard_normal(len(data))
    else:
        data["dose"] = data.dose.mask(rng.random(len(data)) < 0.1)
    data["health"] = data.health.mask(rng.random(len(data)) < 0.2)
    assert np.ptp(ends(data, resamples=15)) > 1.5 * np.ptp(ends(data, group=False, resamples=15))


def test_the_luck_of_other_groups_is_no_change_of_mechanism():
    pairs = ((villages(seed), villages(100 + seed)) for seed in range(10))
    found = (
        lt.explain_change("dose --> health", *two, "health", kernels="gaussian") for two in pairs
    )
    assert at_most(0.05, (each.changed for each in found))


def test_the_union_premium_has_its_error_by_man(reference):
    table = pd.read_csv(reference / "studies/wagepan.csv")[["nr", "year", "union", "lwage"]]
    found = lt.fit("union --> lwage", table).contrast("lwage", {"union": 1}, {"union": 0})
    assert found.estimate == approx(0.18, abs=0.01)
    assert np.ptp(found.interval) / 3.92 == approx(0.03, rel=0.3)
