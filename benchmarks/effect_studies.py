"""Small studies whose assumptions hold and whose effect is known, one for each estimator."""

from collections.abc import Callable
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
    "instrument": Study(_instrument, 0.5, {"graph": "A --> X --> Y; X <-> Y; X <-- B --> Y"}),
    "front door": Study(_front_door, 1.0, {"graph": "X --> M --> Y; X <-> Y"}),
}
