"""Studies with known ratios, subgroup effects, mediation, dose curves and effects of rows."""

from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit

BEFORE = ["a", "b", "g"]
POPULATION = 2_000_000


def baseline(rng, rows: int, clinics: int = 0) -> pd.DataFrame:
    """With `clinics`, each has its own luck, and treats all of its rows alike."""
    a, b, luck, coin = *rng.normal(size=(3, rows)), rng.random(rows)
    data = pd.DataFrame({"a": a, "b": b, "g": rng.choice([*"uvw"], rows, p=[0.4, 0.35, 0.25])})
    if not clinics:
        return data.assign(x=(coin < expit(0.6 * a - 0.4 * b + 0.4 * (data.g == "v"))) * 1, luck=0)
    clinic = np.arange(rows) % clinics
    return data.assign(x=clinic % 2, luck=0.4 * luck[clinic], clinic=clinic)


def mediator(data: pd.DataFrame, x, noise):
    return 0.8 * x + 0.5 * data.a + data.luck + noise


def score(data: pd.DataFrame, x, m):
    """The treatment interacts with the mediator and with the subgroup."""
    own = x * (0.2 + 0.5 * (data.g == "w") + 0.25 * m)
    return own + 0.4 * m + 0.5 * data.a + 0.3 * (data.b**2 - 1) + data.luck


def mediated(rng, rows: int = 1000, risk: bool = False, clinics: int = 0) -> pd.DataFrame:
    data = baseline(rng, rows, clinics)
    m = mediator(data, data.x, rng.normal(size=rows))
    own = score(data, data.x, m)
    y = (rng.random(rows) < expit(own - 1.5)) * 1 if risk else own + rng.normal(size=rows)
    return data.assign(m=m, y=y).drop(columns="luck")


@cache
def true_effects(scale: str, risk: bool, clinics: bool = False) -> dict[str, float]:
    """By brute force: the total, its direct and indirect parts, and that in each subgroup."""
    rng = np.random.default_rng(0)
    data = baseline(rng, POPULATION, POPULATION * clinics)
    noise = rng.normal(size=POPULATION)
    under = {}
    for x, behind in ((0, 0), (1, 0), (1, 1)):
        own = score(data, x, mediator(data, behind, noise))
        under[x, behind] = expit(own - 1.5) if risk else own

    def compared(a, b, rows=slice(None)):
        a, b = under[a][rows].mean(), under[b][rows].mean()
        if scale == "odds_ratio":
            a, b = a / (1 - a), b / (1 - b)
        return a - b if scale == "difference" else a / b

    return {
        "total": compared((1, 1), (0, 0)),
        "direct": compared((1, 0), (0, 0)),
        "indirect": compared((1, 1), (1, 0)),
        **{level: compared((1, 1), (0, 0), data.g == level) for level in "uvw"},
    }


# The mean outcome at each dose, and its slope.
CURVES: dict[str, tuple[Callable, Callable]] = {
    "a line": (lambda x: 0.5 * x, lambda x: 0.5 + 0 * x),
    "a parabola": (lambda x: 0.5 * x + 0.3 * x * x, lambda x: 0.5 + 0.6 * x),
    "a plateau": (lambda x: 2 * np.tanh(x), lambda x: 2 / np.cosh(x) ** 2),
    "a wave": (lambda x: x + np.sin(1.5 * x), lambda x: 1 + 1.5 * np.cos(1.5 * x)),
    "a threshold": (lambda x: np.logaddexp(0, 4 * x - 2) / 2, lambda x: 2 * expit(4 * x - 2)),
}


def dosed(rng, curve: str, rows: int = 1000, twist: float = 0.0) -> pd.DataFrame:
    """With a `twist`, the curve's own shape depends on a covariate, which no outcome model has."""
    data = baseline(rng, rows)[BEFORE]
    x = 0.4 * data.a + 0.3 * (data.g == "v") + rng.uniform(-1, 1, rows) + rng.normal(size=rows) / 2
    y = CURVES[curve][0](x) + data.a + 0.3 * (data.b**2 - 1) + 0.3 * x * data.b
    return data.assign(x=x, y=y + twist * data.a * x * x + rng.normal(size=rows))


# Each row's effect, from ten uniform columns between -2 and 2.
ROW_EFFECTS: dict[str, Callable] = {
    "the same for all": lambda z: np.ones(len(z)),
    "a line": lambda z: 1 + 0.5 * z[:, 0] - 0.3 * z[:, 5],
    "a step": lambda z: 0.5 + 1.5 * (z[:, 1] > 0.5),
    "a curve": lambda z: 1 + np.sin(1.5 * z[:, 0]) + 0.3 * z[:, 2] ** 2,
    "two steps together": lambda z: 2 * expit(5 * z[:, 0]) * expit(5 * z[:, 1]),
}


def nonlinear(rng, effect: str, rows: int = 2000) -> tuple[pd.DataFrame, np.ndarray]:
    """Treatment and outcome follow the same curves, steps and products."""
    z = rng.uniform(-2, 2, (rows, 10))
    shared = np.sin(1.5 * z[:, 0]) + 0.4 * z[:, 1] * z[:, 2] + (z[:, 3] > 0.5) + 0.4 * z[:, 4] ** 2
    x, effects = (rng.random(rows) < expit(0.7 * (shared - 0.9))) * 1, ROW_EFFECTS[effect](z)
    y = x * effects + shared + np.abs(z[:, 5]) + 0.5 * z[:, 6] + rng.normal(size=rows)
    return pd.DataFrame(z).add_prefix("z").assign(x=x, y=y), effects


def small(rng, kind: str, rows: int = 200) -> pd.DataFrame:
    """Seven covariates, some of them rare or skewed, and a true line. The effect is 0.42."""
    a, b, c = rng.normal(size=(3, rows))
    data = pd.DataFrame({"a": a, "b": np.exp(b / 2), "c": c, "g": rng.choice([*"uvw"], rows)})
    data[[*"def"]] = (rng.random((rows, 3)) < [0.5, 0.15, 0.07]) * 1
    pull = 0.5 * a + 0.8 * (data.g == "u") + 0.5 * data.e - 0.7
    x = (
        (pull + rng.normal(size=rows)) / 2
        if kind == "dose"
        else (rng.random(rows) < expit(pull)) * 1
    )
    y = 0.42 * x + 0.5 * a + 0.4 * data.b + 0.5 * (data.g == "u") - data.f + rng.normal(size=rows)
    gaps = rng.random(rows) < 0.15
    data = data.assign(x=x, y=y.mask(gaps & (kind == "missing outcomes")))
    return data.assign(a=data.a.mask(gaps & (kind == "missing covariates")))
