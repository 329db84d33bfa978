"""Simulated studies with a hidden cause and a design that gets past it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

import latentia as lt

PROXIES = ["q1", "q2", "q3", "q4"]
PANEL = {"group": "unit", "time": "period"}


@dataclass(frozen=True)
class Study:
    """The effect of "x" on "y" is `truth`."""

    data: pd.DataFrame
    truth: float
    options: dict[str, Any] = field(default_factory=dict)

    def ask(self, **more: Any) -> Any:
        return lt.effect(self.data, "x", "y", **self.options | more)


def trial(rng: Generator, steered: float = 0, dropout: float = 0) -> Study:
    age, noise = rng.normal(size=(2, 400))
    x = (rng.normal(size=400) + steered * age > 0).astype(int)
    y = np.where(rng.random(400) < dropout * x, np.nan, 0.5 * x + age + noise)
    return Study(
        pd.DataFrame({"age": age, "x": x, "y": y}), 0.5, {"design": lt.Trial(), "before": ["age"]}
    )


def instrument(rng: Generator, push: float = 1, count: int = 1, leak: float = 0) -> Study:
    """The last instrument acts on the outcome by `leak`."""
    hidden, age, own, noise = rng.normal(size=(4, 1000))
    z = rng.normal(size=(count, 1000))
    x = push * z.sum(axis=0) + hidden + 0.5 * age + 0.5 * own
    y = 0.5 * x + hidden + age + leak * z[-1] + 0.5 * noise * (1 + np.abs(z[0]))
    names = [f"z{at}" for at in range(count)]
    data = pd.DataFrame({**dict(zip(names, z, strict=True)), "age": age, "x": x, "y": y})
    return Study(data, 0.5, {"design": lt.Instrument(names), "before": ["age"]})


def encouragement(rng: Generator, leak: float = 0) -> Study:
    """Compliers gain 1, and those who take the treatment anyway gain 3."""
    z, kind = rng.integers(2, size=1000), rng.choice(3, 1000, p=[0.4, 0.4, 0.2])
    x = (kind == 2) | ((kind == 1) & (z == 1))
    y = x * (2 * kind - 1) + kind + leak * z * (kind == 0) + rng.normal(size=1000)
    return Study(pd.DataFrame({"z": z, "x": x * 1, "y": y}), 1, {"design": lt.Instrument("z")})


def judges(rng: Generator, leniency: float = 0.4) -> Study:
    judge, (hidden, own, noise) = rng.integers(100, size=3000), rng.normal(size=(3, 3000))
    x = (leniency * rng.normal(size=100)[judge] + hidden + 0.3 * own > 0).astype(int)
    data = pd.DataFrame({"judge": [f"J{j}" for j in judge], "x": x, "y": hidden + 0.5 * noise})
    return Study(data, 0, {"design": lt.Instrument("judge")})


def long_table(**columns: np.ndarray) -> pd.DataFrame:
    unit, period = np.indices(columns["y"].shape)
    cells = {"unit": unit, "period": period + 2000, **columns}
    return pd.DataFrame({name: values.ravel() for name, values in cells.items()})


def _drifting(rng: Generator, shape: tuple[int, int]) -> np.ndarray:
    return rng.normal(size=shape) + 0.3 * rng.normal(size=shape).cumsum(axis=1)


def panel(rng: Generator, units: int = 100, periods: int = 6, feedback: float = 0) -> Study:
    level, year = rng.normal(size=(units, 1)), rng.normal(size=periods)
    noise = _drifting(rng, (units, periods))
    x = level + year + rng.normal(size=noise.shape) + feedback * np.roll(noise, 1, axis=1)
    return Study(
        long_table(x=x, y=0.5 * x + 2 * level + year + noise), 0.5, {"design": lt.Panel(), **PANEL}
    )


def rollout(rng: Generator, treated: int = 40, drift: float = 0) -> Study:
    """The effect grows with each period since adoption."""
    starts = np.append(rng.choice([3, 5, 7], treated), [99] * 30)[:, None]
    since = np.arange(10) - starts
    gain = np.where(since >= 0, 0.5 * (since + 1), 0)
    y = gain + (starts < 99) * (2 + drift * np.arange(10)) + rng.normal(size=10)
    data = long_table(x=(since >= 0) * 1, y=y + _drifting(rng, y.shape))
    return Study(data, gain[since >= 0].mean(), {"design": lt.Rollout(), **PANEL})


def cutoff(rng: Generator, obeying: float = 1, steered: float = 0, step: float = 0) -> Study:
    score, (age, noise) = rng.normal(52, 10, 2000), rng.normal(size=(2, 2000))
    moved = (score > 47) & (score < 50) & (rng.random(2000) < steered)
    score = np.where(moved, score + 3, score)
    score = np.round(score / step) * step if step else score
    x = np.where(rng.random(2000) < obeying, score >= 50, noise > 0).astype(int)
    u = (score - 50) / 10
    y = x * (0.5 + 0.3 * u) + np.sin(1.5 * u) + 0.3 * u * np.abs(u) + 0.5 * age + 0.5 * noise
    data = pd.DataFrame({"score": score, "age": age, "x": x, "y": y})
    return Study(data, 0.5, {"design": lt.Cutoff("score", 50), "before": ["age"]})


def proxies(rng: Generator, acting: str = "", binary: bool = False) -> Study:
    """The measures may be the confounders themselves, `acting` "alike" or "unevenly"."""
    hidden, age, own, noise = rng.normal(size=(4, 2000))
    q = hidden + rng.normal(size=(4, 2000))
    weights = {"alike": np.full((2, 4), 0.25), "unevenly": rng.uniform(0, 0.5, (2, 4))}
    on_x, on_y = weights[acting] @ q if acting else (hidden, hidden)
    x = on_x + 0.5 * age + own
    x = (x > 0).astype(int) if binary else x
    data = pd.DataFrame({**dict(zip(PROXIES, q, strict=True)), "age": age, "x": x})
    options = {"design": lt.Proxies(PROXIES), "before": ["age"]}
    return Study(data.assign(y=0.5 * x + on_y + age + noise), 0.5, options)


def undeclared(draw: Callable[[Generator], Study], rng: Generator) -> Study:
    study = draw(rng)
    before = [*study.options["before"], *study.options["design"].columns]
    return Study(study.data, study.truth, {"before": before})


SOUND: dict[str, Callable[[Generator], Study]] = {
    "Trial": trial,
    "Instrument": instrument,
    "A weak instrument": partial(instrument, push=0.1),
    "Three instruments": partial(instrument, push=0.3, count=3),
    "An encouragement": encouragement,
    "100 judges": judges,
    "100 judges who differ little": partial(judges, leniency=0.2),
    "Panel": panel,
    "Rollout, with a growing effect": rollout,
    "Rollout in one group": partial(rollout, treated=1),
    "Cutoff": cutoff,
    "A fuzzy cutoff": partial(cutoff, obeying=0.7),
    "A cutoff in whole numbers": partial(cutoff, step=1),
    "Proxies": proxies,
    "Proxies, with two arms": partial(proxies, binary=True),
}
UNDECLARED: dict[str, Callable[[Generator], Study]] = {
    "A cutoff": partial(undeclared, cutoff),
    "Four proxies": partial(undeclared, proxies),
    "Four confounders that act alike": partial(undeclared, partial(proxies, acting="alike")),
    "Four that act unevenly": partial(undeclared, partial(proxies, acting="unevenly")),
}
BROKEN: dict[str, Callable[[Generator], Study]] = {
    "A trial that was steered": partial(trial, steered=0.4),
    "Dropout in one arm": partial(trial, dropout=0.25),
    "An invalid second instrument": partial(instrument, push=0.7, count=2, leak=0.5),
    "An encouragement that acts by itself": partial(encouragement, leak=-2),
    "A panel whose outcome drives the treatment": partial(panel, feedback=0.5),
    "A trend before adoption": partial(rollout, drift=0.35),
    "Heaping at the cutoff": partial(cutoff, steered=0.6),
}
