"""Studies whose rows are grouped, dated, weighted, censored or incomplete, with a known effect."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit

import latentia as lt

_POINTS, _WEIGHTS = np.polynomial.hermite_e.hermegauss(60)


def normal_mean(function: Callable[[np.ndarray], np.ndarray]) -> float:
    return float(function(_POINTS) @ _WEIGHTS / _WEIGHTS.sum())


@dataclass(frozen=True)
class RowStudy:
    """`draw(rng)` gives the columns x, y and z, and those that `declared` names."""

    draw: Callable[[np.random.Generator], dict[str, Any]]
    truth: float
    declared: dict[str, Any] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=lambda: {"before": ["z"]})

    def data(self, seed: int) -> pd.DataFrame:
        return pd.DataFrame(self.draw(np.random.default_rng(seed)))

    def answer(self, seed: int, declare: bool = True, **more: Any) -> Any:
        options = self.options | (self.declared if declare else {}) | more
        return lt.effect(self.data(seed), "x", "y", workers=1, **options)

    def covers(self, answer: Any) -> bool:
        return answer.interval[0] <= self.truth <= answer.interval[1]


def autoregression(rng, slope, *shape):
    """Of unit variance along the last axis; with slope 1, a random walk."""
    noise = rng.normal(size=shape)
    if slope < 1:
        noise[..., 1:] *= np.sqrt(1 - slope**2)
    return lfilter([1], [1, -slope], noise)


def villages(rng, sizes=(50,) * 40, luck=0.5, binary=False, treated=None):
    village = np.repeat(np.arange(len(sizes)), sizes)
    x = (rng.permutation(len(sizes)) < (treated or len(sizes) // 2))[village] * 1
    z = rng.normal(size=len(x))
    y = 0.5 * z + luck * rng.normal(size=len(sizes))[village] + rng.normal(size=len(x))
    return {"village": village + 1, "x": x, "z": z, "y": (y > 1.5) * 1 if binary else y + 0.5 * x}


UNEVEN = (8, 12, 15, 20, 25, 30, 40, 60, 80, 120, 200, 400)


def visits(rng, kind="dose", people=200, times=10):
    """Each person has a lasting level of the treatment, and an unrelated one of the outcome."""
    person = np.repeat(np.arange(people), times)

    def lasting():
        return rng.normal(size=people)[person]

    def noise():
        return autoregression(rng, 0.5, people, times).ravel()

    z = lasting() + 0.5 * noise()
    x = 0.5 * z + lasting() + 0.5 * noise()
    if kind == "fixed":
        z = lasting()
        x = (rng.random(people)[person] < expit(z)) * 1
    x = (x + noise() > 0) * 1 if kind == "switching" else x
    y = 0.5 * x + z + lasting() + 0.5 * noise()
    visit = np.tile(np.arange(times), people) + 1
    return {"person": 1000 + 7 * person, "visit": visit, "x": x, "z": z, "y": y}


def confounded_people(rng):
    data = visits(rng)
    hidden = np.repeat(rng.normal(size=200), 10)
    return data | {"x": data["x"] + hidden, "y": data["y"] + 1.5 * hidden}


def trending_panel(rng):
    data = visits(rng)
    trend = data["visit"] / 3
    return data | {"x": data["x"] + trend, "y": data["y"] + 1.5 * trend}


def series(rng, periods=500, slope=0.9, binary=False, trend=0.0, noise=0.0):
    z, x, y = autoregression(rng, slope, 3, periods) + trend * np.linspace(0, 1, periods)
    x = (x + 0.5 * z > 0) * 1 if binary else x + 0.5 * z
    y = 0.5 * x + z + y + noise * rng.normal(size=periods)
    return {"date": pd.date_range("2015-01-01", periods=periods), "x": x, "z": z, "y": y}


def interrupted(rng):
    data = series(rng, 200, 0.6)
    x = (np.arange(200) >= 120) * 1
    return data | {"x": x, "y": data["y"] + 0.5 * (x - data["x"])}


def weekly_surveys(rng):
    week = np.repeat(np.arange(150), 12)
    x, y = autoregression(rng, 0.6, 2, 150)[:, week] + rng.normal(size=(2, len(week)))
    z, dates = rng.normal(size=len(week)), pd.date_range("2015-01-01", periods=150, freq="W")
    return {"date": dates[week], "x": x, "z": z, "y": 0.5 * x + z + y}


def missing_outcomes(rng, kind="confounded", rows=1000):
    """The effect grows with z, and rows with a high z tend to lack the outcome."""
    z = rng.normal(size=rows)
    x = (rng.random(rows) < (0.5 if kind == "trial" else expit(0.5 * z))) * 1
    x = 0.5 * z + rng.normal(size=rows) if kind == "dose" else x
    y = x * (1 + z) + z + rng.normal(size=rows)
    y = (rng.random(rows) < expit(x * (1 + z) - 1)) * 1.0 if kind == "binary" else y
    return {"x": x, "z": z, "y": np.where(rng.random(rows) < expit(1.2 * z - 0.5), np.nan, y)}


def missing_in_villages(rng):
    data = villages(rng)
    y = data["y"] + data["x"] * data["z"]
    return data | {"y": np.where(rng.random(len(y)) < expit(data["z"] - 0.5), np.nan, y)}


def censored(rng, rows=1000, trial=False, competing=0.0, frailty=0.0, yearly=False):
    """Treated rows, and those at high risk, drop out sooner."""
    z, clinic = rng.normal(size=rows), np.arange(rows) // 20
    x = (rng.random(rows) < (0.5 if trial else expit(0.6 * z))) * 1
    x = rng.permutation(rows // 20)[clinic] % 2 if frailty else x
    rate = 0.1 * np.exp(0.6 * z + frailty * rng.normal(size=rows)[clinic] - 0.5 * x * (not frailty))
    event, other = rng.exponential(1 / rate), rng.exponential(1 / max(competing, 1e-12), rows)
    dropout = np.minimum(rng.exponential(1 / (0.05 * np.exp(1.2 * x + 0.5 * z * (not trial)))), 9)
    if yearly:
        event, dropout = np.ceil(event), np.ceil(dropout)
    y = np.minimum.reduce([event, other, dropout])
    status = np.select([y == event, y == other], [1, 2])
    return {"x": x, "z": z, "y": y, "status": status} | ({"clinic": clinic} if frailty else {})


def risk(x: int, horizon: float = 5, competing: float = 0.0) -> float:
    def given(z):
        rate = 0.1 * np.exp(0.6 * z - 0.5 * x)
        return rate / (rate + competing) * -np.expm1(-(rate + competing) * horizon)

    return normal_mean(given)


def sampled(rng, dose=False, by_outcome=False, population=12_000):
    """The effect grows with a column that nobody recorded, and that decides who is sampled."""
    z, hidden = rng.normal(size=(2, population))
    x = 0.5 * z + rng.normal(size=population) if dose else (rng.random(population) < expit(z)) * 1
    y = x * (1 + hidden) + z + rng.normal(size=population)
    chance = 0.02 + 0.2 * expit(y - 1 if by_outcome else 2 * hidden)
    rows = rng.random(population) < chance
    return {"x": x[rows], "z": z[rows], "y": y[rows], "weight": 1 / chance[rows]}


def survey(rng):
    """Two units in each of 30 strata, whose effects differ and whose weights follow them."""
    stratum, unit = np.repeat(np.arange(30), 60), np.repeat(np.arange(60), 30)
    z = rng.normal(size=1800)
    x = (rng.random(1800) < expit(0.5 * z + rng.normal(size=60)[unit])) * 1
    effects, weights = np.linspace(-1, 3, 30), np.linspace(4, 1, 30)
    effect = effects - np.average(effects, weights=weights) + 1
    y = x * (effect[stratum] + 0.5 * rng.normal(size=60)[unit]) + z + rng.normal(size=1800)
    return {
        "x": x,
        "z": z,
        "y": y,
        "weight": weights[stratum],
        "stratum": stratum,
        "unit": unit % 2,
    }


def encouraged_villages(rng):
    data = villages(rng)
    hidden = rng.normal(size=2000)
    x = data["x"] + hidden + 0.3 * rng.normal(size=40)[data["village"] - 1]
    return data | {"z": data["x"], "x": x, "y": data["y"] + 0.5 * (x - data["x"]) + hidden}


def mediated_visits(rng):
    person = np.repeat(np.arange(100), 10)
    hidden, a, b, c = rng.normal(size=(4, 100))[:, person] + 0.5 * rng.normal(size=(4, 1000))
    z = hidden + a + b
    return {"person": person, "x": hidden + a, "z": z, "y": 0.5 * z + hidden + c}


_VILLAGE, _PERSON, _DATE = {"group": "village"}, {"group": "person"}, {"time": "date"}
_EVENT, _WEIGHT, _TRIAL = {"event": "status", "horizon": 5}, {"weights": "weight"}, {"before": []}

MAIN = {
    "a trial of 40 villages": RowStudy(villages, 0.5, _VILLAGE),
    "a trial of 12 uneven villages": RowStudy(partial(villages, sizes=UNEVEN), 0.5, _VILLAGE),
    "200 people seen 10 times": RowStudy(visits, 0.5, _PERSON | {"time": "visit"}),
    "500 days, autocorrelation 0.9": RowStudy(series, 0.5, _DATE),
    "outcomes missing by a covariate": RowStudy(missing_outcomes, 1.0),
    "unequal censoring": RowStudy(censored, risk(1) - risk(0), _EVENT),
    "unequal sampling weights": RowStudy(sampled, 1.0, _WEIGHT),
}

OTHERS = {
    "40 villages, no covariate": RowStudy(villages, 0.5, _VILLAGE, _TRIAL),
    "40 villages, a rare outcome": RowStudy(partial(villages, binary=True), 0, _VILLAGE),
    "12 uneven villages, no covariate": RowStudy(
        partial(villages, sizes=UNEVEN), 0.5, _VILLAGE, _TRIAL
    ),
    "12 uneven villages, little in common": RowStudy(
        partial(villages, sizes=UNEVEN, luck=0.2), 0.5, _VILLAGE
    ),
    "12 uneven villages, a rare outcome": RowStudy(
        partial(villages, sizes=UNEVEN, binary=True), 0, _VILLAGE
    ),
    "3 of 30 villages treated": RowStudy(
        partial(villages, sizes=(30,) * 30, treated=3), 0.5, _VILLAGE
    ),
    "villages, an instrument": RowStudy(
        encouraged_villages, 0.5, _VILLAGE, {"graph": "z --> x --> y; x <-> y"}
    ),
    "people with a fixed treatment": RowStudy(partial(visits, kind="fixed"), 0.5, _PERSON),
    "people who switch": RowStudy(partial(visits, kind="switching"), 0.5, _PERSON),
    "people, compared within": RowStudy(
        confounded_people, 0.5, _PERSON, {"before": ["z", "person"]}
    ),
    "people, with a shared trend": RowStudy(trending_panel, 0.5, _PERSON | {"time": "visit"}),
    "people, a front door": RowStudy(
        mediated_visits, 0.5, _PERSON, {"graph": "x --> z --> y; x <-> y"}
    ),
    "100 days, autocorrelation 0.9": RowStudy(partial(series, periods=100), 0.5, _DATE),
    "300 days, autocorrelation 0.9": RowStudy(partial(series, periods=300), 0.5, _DATE),
    "2,000 days, autocorrelation 0.9": RowStudy(partial(series, periods=2000), 0.5, _DATE),
    "1,000 days, a treatment in spells": RowStudy(
        partial(series, periods=1000, binary=True), 0.5, _DATE
    ),
    "series with trends": RowStudy(partial(series, periods=200, slope=0.3, trend=4), 0.5, _DATE),
    "random walks": RowStudy(partial(series, periods=200, slope=1), 0.5, _DATE),
    "random walks under noise": RowStudy(partial(series, slope=1, noise=4), 0.5, _DATE),
    "an interrupted series": RowStudy(interrupted, 0.5, _DATE),
    "12 rows a week": RowStudy(weekly_surveys, 0.5, _DATE),
    "missing outcomes in a trial": RowStudy(partial(missing_outcomes, kind="trial"), 1.0),
    "missing outcomes, a dose": RowStudy(partial(missing_outcomes, kind="dose"), 1.0),
    "missing binary outcomes": RowStudy(
        partial(missing_outcomes, kind="binary"), normal_mean(expit) - expit(-1)
    ),
    "missing outcomes in villages": RowStudy(missing_in_villages, 0.5, _VILLAGE),
    "censoring in a trial of 200": RowStudy(
        partial(censored, rows=200, trial=True), risk(1) - risk(0), _EVENT, _TRIAL
    ),
    "censoring, in whole years": RowStudy(
        partial(censored, yearly=True), risk(1) - risk(0), _EVENT
    ),
    "competing events": RowStudy(
        partial(censored, competing=0.1), risk(1, 5, 0.1) - risk(0, 5, 0.1), _EVENT
    ),
    "censoring in 50 clinics": RowStudy(
        partial(censored, frailty=0.6), 0, _EVENT | {"group": "clinic"}
    ),
    "weights, a dose": RowStudy(partial(sampled, dose=True), 1.0, _WEIGHT),
    "sampling by the outcome": RowStudy(partial(sampled, by_outcome=True), 1.0, _WEIGHT),
    "a stratified survey": RowStudy(survey, 1.0, _WEIGHT | {"strata": "stratum", "group": "unit"}),
}
