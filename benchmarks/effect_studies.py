"""Small studies whose assumptions hold and whose effect is known, one for each estimator."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import expit

import latentia as lt

BEFORE = {"before": ["A", "B", "G"]}

# Gauss-Hermite quadrature, for means over a standard normal.
_POINTS, _WEIGHTS = np.polynomial.hermite_e.hermegauss(40)


def _mean(values: np.ndarray) -> float:
    return float(values @ _WEIGHTS / _WEIGHTS.sum())


@dataclass(frozen=True)
class Study:
    """`rest(rng, noise, a, b, g)` adds columns to two normal covariates and one of three levels."""

    rest: Callable[..., dict[str, np.ndarray]]
    truth: float
    options: dict[str, Any] = field(default_factory=BEFORE.copy)

    def data(self, seed: int, rows: int) -> dict[str, np.ndarray]:
        rng = np.random.default_rng(seed)
        a, b, g = rng.normal(size=rows), rng.normal(size=rows), rng.integers(0, 3, rows)
        return {"A": a, "B": b, "G": g} | self.rest(rng, lambda: rng.normal(size=rows), a, b, g)

    def answer(self, seed: int, rows: int) -> Any:
        return lt.effect(self.data(seed, rows), "X", "Y", workers=1, **self.options)

    def intervals(self, seeds: Iterable[int], rows: int) -> list[tuple[float, float]]:
        """Those of the runs that give one. An arm of under five rows, for one, is refused."""
        found = []
        for seed in seeds:
            with suppress(lt.InputError):
                found.append(self.answer(seed, rows).interval)
        return list(filter(None, found))


def _unequal_variances(rng, noise, a, b, g):
    x = a + 0.5 * b + (g == 1) + noise()
    return {"X": x, "Y": 0.5 * x + a + b + 2 * (g == 1) + noise() * (1 + 0.5 * abs(x))}


def _curved_confounding(rng, noise, a, b, g):
    x = a * a + 0.5 * b + noise()
    return {"X": x, "Y": 0.5 * x + a * a + np.sin(2 * b) + b + noise()}


def _skewed_confounder(rng, noise, a, b, g):
    x = a + noise()
    return {"X": x, "Y": 0.5 * x + 3 * a + noise(), "A": np.exp(10 + 1.2 * a)}


def _curved_effect(rng, noise, a, b, g):
    x = a + noise()
    return {"X": x, "Y": 0.5 * x + 0.3 * x * x + a + noise()}


def _binary_treatment(rng, noise, a, b, g):
    x = rng.random(len(a)) < expit(0.8 * a - 0.5 * b + 0.5 * (g == 1))
    return {"X": x, "Y": x * (1 + a) + a + b * b - b + (g == 1) + noise()}


def _few_treated(rng, noise, a, b, g):
    x = rng.random(len(a)) < expit(a - 1)
    return {"X": x, "Y": x * (1 + a) + a + b + noise()}


def _binary_outcome(rng, noise, a, b, g):
    x = rng.random(len(a)) < expit(a)
    return {"X": x, "Y": rng.random(len(a)) < expit(a + x)}


def _three_arms(rng, noise, a, b, g):
    x = np.argmax(np.c_[0 * a, 0.7 * a, -0.7 * b] + rng.gumbel(size=(len(a), 3)), axis=1)
    return {"X": x, "Y": 2.0 * (x == 1) - (x == 2) + a + b + noise()}


def _gaps(rng, noise, a, b, g):
    x = a + 0.5 * b + noise()
    y = 0.5 * x + a + b + noise()
    return {"X": x, "Y": y, "A": np.where(rng.random(len(a)) < 0.6 * expit(y - 2), np.nan, a)}


def _skewed_with_gaps(rng, noise, a, b, g):
    x = rng.random(len(a)) < expit(a)
    income = np.where(rng.random(len(a)) < 0.25, np.nan, np.exp(a))
    return {"X": x, "Y": 2 * x + 2 * a + noise(), "A": income}


def _instrument(rng, noise, a, b, g):
    hidden = noise()
    x = 0.4 * a + b + hidden + noise()
    return {"X": x, "Y": 0.5 * x + b + hidden + noise()}


def _front_door(rng, noise, a, b, g):
    hidden = noise()
    x = hidden + noise() > 0
    m = rng.random(len(a)) < 0.2 + 0.5 * x
    return {"X": x, "M": m, "Y": 2 * m + m * hidden + hidden + noise()}


def _threshold(rng, noise, a, b, g):
    x = rng.random(len(a)) < expit(2 * (a > 0.4) - 1)
    return {"X": x, "Y": x + 3 * (a > 0.4) + b + noise()}


def _threshold_and_dose(rng, noise, a, b, g):
    age = np.round(50 + 12 * a)
    x = 2 * (age >= 65) + (b > -0.5) + noise()
    return {"X": x, "Y": 0.5 * x + 3 * (age >= 65) + 2 * (b > -0.5) + noise(), "A": age}


def _coded_regions(rng, noise, a, b, g):
    region = rng.integers(0, 40, len(a))
    level = rng.normal(size=40)[region]
    x = level + noise()
    return {"X": x, "Y": 2 * level + noise(), "A": region + 1}


def _steep_tail(rng, noise, a, b, g):
    x = (a + noise()) / 2**0.5
    return {"X": x, "Y": x**3 + a + noise()}


def _logarithmic_dose(rng, noise, a, b, g):
    x = np.exp((a + noise()) / 2**0.5)
    return {"X": x, "Y": np.log(x) + a + noise()}


def _small_arm(outcome, share=0.04, pull=0.0):
    """No effect, in a treated arm of about 40 rows in 1,000."""

    def rest(rng, noise, a, b, g):
        x = rng.random(len(a)) < expit(np.log(share / (1 - share)) + pull * a)
        return {"X": x, "Y": outcome(rng, a)}

    return rest


def _rare_event(rng, a):
    return rng.random(len(a)) < expit(0.3 * a - 3.5)


def _mostly_zero(rng, a):
    return _rare_event(rng, a) * rng.lognormal(7, 0.7, len(a))


def _skewed_cost(rng, a):
    return rng.lognormal(0.3 * a, 1)


def _rare_instrument(rng, noise, a, b, g):
    offered, hidden = rng.random(len(a)) < 0.05, noise()
    x = offered & (hidden + noise() > -1)
    return {"A": offered, "X": x, "Y": _rare_event(rng, hidden)}


def _rare_front_door(rng, noise, a, b, g):
    hidden = noise()
    x = hidden + noise() > 2.5
    m = rng.random(len(a)) < 0.03
    return {"X": x, "M": m, "Y": 2 * m + hidden + noise()}


TRIAL = {"before": []}
SMALL_ARMS = {
    "rare event, trial": Study(_small_arm(_rare_event), 0, TRIAL),
    "rare event, ate": Study(_small_arm(_rare_event, pull=0.4), 0),
    "rare event, att": Study(_small_arm(_rare_event, pull=0.4), 0, BEFORE | {"estimand": "att"}),
    "common event, 12 treated": Study(_small_arm(lambda rng, a: a > -1, 0.012), 0, TRIAL),
    "mostly zero, trial": Study(_small_arm(_mostly_zero), 0, TRIAL),
    "mostly zero, ate": Study(_small_arm(_mostly_zero, pull=0.4), 0),
    "rare count, trial": Study(
        _small_arm(lambda rng, a: rng.poisson(0.05, len(a)) * 1.0), 0, TRIAL
    ),
    "skewed cost, trial": Study(_small_arm(_skewed_cost), 0, TRIAL),
    "skewed cost, ate": Study(_small_arm(_skewed_cost, pull=0.4), 0),
    "normal, 12 treated": Study(_small_arm(lambda rng, a: a, 0.012), 0, TRIAL),
    "rare event, instrument": Study(_rare_instrument, 0, {"graph": "A --> X --> Y; X <-> Y"}),
    "rare mediator, front door": Study(_rare_front_door, 0, {"graph": "X --> M --> Y; X <-> Y"}),
}

STUDIES = {
    "unequal variances": Study(_unequal_variances, 0.5),
    "curved confounding": Study(_curved_confounding, 0.5),
    "skewed confounder": Study(_skewed_confounder, 0.5),
    "curved effect, mean slope": Study(_curved_effect, 0.5),
    "binary treatment, ate": Study(_binary_treatment, 1.0),
    "binary treatment, att": Study(
        _few_treated,
        1 + _mean(_POINTS * expit(_POINTS - 1)) / _mean(expit(_POINTS - 1)),
        BEFORE | {"estimand": "att"},
    ),
    "binary outcome": Study(_binary_outcome, _mean(expit(_POINTS + 1) - expit(_POINTS))),
    "three arms": Study(_three_arms, 2.0),
    "confounder missing by outcome": Study(_gaps, 0.5),
    "skewed confounder with gaps": Study(_skewed_with_gaps, 2.0),
    "confounder with a threshold": Study(_threshold, 1.0),
    "two thresholds, continuous dose": Study(_threshold_and_dose, 0.5),
    "regions coded 1 to 40": Study(_coded_regions, 0.0),
    "steep tail, mean slope": Study(_steep_tail, 3.0),
    "logarithmic dose, mean slope": Study(_logarithmic_dose, float(np.exp(0.5))),
    "skewed cost, even arms": Study(_small_arm(_skewed_cost, 0.5, 0.5), 0),
    "instrument": Study(_instrument, 0.5, {"graph": "A --> X --> Y; X <-> Y; X <-- B --> Y"}),
    "front door": Study(_front_door, 1.0, {"graph": "X --> M --> Y; X <-> Y"}),
}
