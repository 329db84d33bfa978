"""Random structural models with curves, counts and skew, written without Latentia's own code."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

KINDS = ("nonlinear", "count", "skewed")

_CURVES: tuple[Callable[[np.ndarray], np.ndarray], ...] = (
    lambda x: x,
    lambda x: 1.5 * np.tanh(1.5 * x),
    lambda x: 0.6 * (x * x - 1),
    lambda x: 1.4 * np.sin(2 * x),
    lambda x: 1.5 * abs(x) - 1.2,
    lambda x: np.logaddexp(0, 3 * x) / 2 - 0.7,
)
_PILOT_ROWS = 20_000


@dataclass
class World:
    """Each node is a function of its parents and one standard normal number."""

    parents: dict[str, list[str]]
    equations: dict[str, Callable[[list[np.ndarray], np.ndarray], np.ndarray]]

    @property
    def graph(self) -> str:
        arrows = [f"{p} --> {node}" for node, own in self.parents.items() for p in own]
        return "; ".join([*self.parents, *arrows])

    def ancestors(self, node: str) -> list[str]:
        found = {a for parent in self.parents[node] for a in (parent, *self.ancestors(parent))}
        return [name for name in self.parents if name in found]

    def sample(
        self,
        rows: int,
        rng: np.random.Generator,
        do: Mapping[str, float] | None = None,
        pushed: Mapping[str, float] | None = None,
    ) -> pd.DataFrame:
        """`pushed` adds to the noise of some nodes."""
        values: dict[str, np.ndarray] = {}
        for node, equation in self.equations.items():
            noise = rng.standard_normal(rows) + (pushed or {}).get(node, 0)
            if node in (do or {}):
                values[node] = np.full(rows, float(do[node]))
            else:
                values[node] = equation([values[p] for p in self.parents[node]], noise)
        return pd.DataFrame(values)


def random_world(kind: str, nodes: int, rng: np.random.Generator) -> World:
    """Each node after the first has up to three parents. `kind` is one of KINDS, or "additive" for
    curves and interactions with even, normal noise."""
    world, pilot = World({}, {}), {}
    for at in range(nodes):
        count = min(at, rng.choice(4, p=[0.1, 0.35, 0.35, 0.2]) or int(at == nodes - 1))
        name, parents = f"x{at}", [f"x{p}" for p in sorted(rng.choice(at, count, replace=False))]
        inputs = [pilot[parent] for parent in parents]
        equation = _equation(kind, _signal(inputs, rng), rng)
        world.parents[name], world.equations[name] = parents, equation
        pilot[name] = equation(inputs, rng.standard_normal(_PILOT_ROWS))
    return world


def _signal(pilot: list[np.ndarray], rng: np.random.Generator) -> Callable:
    """A function of the parents with mean 0 and variance 1: a sum of curves, at times with a
    product, or a curve of a sum."""
    if not pilot:
        return lambda parents: 0.0
    scales = [(column.mean(), column.std()) for column in pilot]
    weights = rng.uniform(0.5, 1, len(pilot)) * rng.choice([-1, 1], len(pilot))
    curves, form = rng.integers(len(_CURVES), size=len(pilot)), rng.choice(3, p=[0.6, 0.25, 0.15])

    def raw(parents: list[np.ndarray]) -> np.ndarray:
        # Tails are drawn in, or curves of curves would explode.
        xs = [4 * np.tanh((x - m) / s / 4) for x, (m, s) in zip(parents, scales, strict=True)]
        if form == 2:
            return np.tanh(sum(w * x for w, x in zip(weights, xs, strict=True)))
        total = sum(w * _CURVES[k](x) for w, k, x in zip(weights, curves, xs, strict=True))
        return total + 0.6 * xs[0] * xs[-1] if form == 1 and len(xs) > 1 else total

    centre, spread = raw(pilot).mean(), raw(pilot).std()
    return lambda parents: (raw(parents) - centre) / spread


def _equation(kind: str, signal: Callable, rng: np.random.Generator) -> Callable:
    size, level, pick = rng.uniform(0.4, 1), rng.uniform(0, 2.5), rng.integers(4)

    def log_mean(parents: list[np.ndarray]) -> np.ndarray:
        return level + 0.6 * np.clip(signal(parents), -4, 4)

    def share(noise: np.ndarray) -> np.ndarray:
        return stats.norm.cdf(noise).clip(1e-12, 1 - 1e-12)

    def plain(parents: list[np.ndarray], noise: np.ndarray) -> np.ndarray:
        return signal(parents) + size * noise

    def uneven(parents: list[np.ndarray], noise: np.ndarray) -> np.ndarray:
        return signal(parents) + size * np.exp(0.4 * np.tanh(signal(parents))) * noise

    def poisson(parents: list[np.ndarray], noise: np.ndarray) -> np.ndarray:
        return _count(share(noise), np.exp(log_mean(parents)), 0.0)

    def overdispersed(parents: list[np.ndarray], noise: np.ndarray) -> np.ndarray:
        return _count(share(noise), np.exp(log_mean(parents)), size / 2)

    def lognormal(parents: list[np.ndarray], noise: np.ndarray) -> np.ndarray:
        return np.exp(log_mean(parents) + size * noise)

    def gamma(parents: list[np.ndarray], noise: np.ndarray) -> np.ndarray:
        return np.exp(log_mean(parents)) * -np.log1p(-share(noise))

    def lopsided(parents: list[np.ndarray], noise: np.ndarray) -> np.ndarray:
        return signal(parents) - size * np.log1p(-share(noise))

    def often_zero(parents: list[np.ndarray], noise: np.ndarray) -> np.ndarray:
        return np.maximum(np.exp(0.6 * signal(parents) + size * noise) - 0.7, 0)

    return {
        "additive": [plain] * 4,
        "nonlinear": [plain, plain, plain, uneven],
        "count": [plain, poisson, poisson, overdispersed],
        "skewed": [lognormal, gamma, lopsided, often_zero],
    }[kind][pick]


def _count(shares: np.ndarray, means: np.ndarray, dispersion: float) -> np.ndarray:
    """Quantiles of the Poisson or the negative binomial. SciPy takes a hundred times longer."""
    counts, at = np.zeros(len(shares)), np.arange(len(shares))
    means = np.broadcast_to(means, len(shares))
    chance = (1 + dispersion * means) ** (-1 / dispersion) if dispersion else np.exp(-means)
    left, ratio, k = shares - chance, means / (1 + dispersion * means), 0
    while (more := left > 1e-13).any():
        at, ratio, k = at[more], ratio[more], k + 1
        chance = chance[more] * ratio * (1 + dispersion * (k - 1)) / k
        counts[at], left = k, left[more] - chance
    return counts
