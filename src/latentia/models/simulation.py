"""Data with a known truth."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from latentia.graph.graph import Graph
from latentia.models.comparison import as_graph
from latentia.models.random_graphs import random_dag
from latentia.runtime.errors import check_choice
from latentia.runtime.results import Result

_NOISES: dict[str, Any] = {
    "gaussian": lambda rng, n: rng.standard_normal(n),
    "uniform": lambda rng, n: -(3**0.5) + 2 * 3**0.5 * rng.random(n),
    "laplace": lambda rng, n: 0.5**0.5 * rng.laplace(size=n),
    "exponential": lambda rng, n: rng.standard_exponential(n) - 1,
    "gumbel": lambda rng, n: (rng.gumbel(size=n) - np.euler_gamma) * 6**0.5 / np.pi,
}
_CURVES: list[Any] = [
    lambda x: 2 * np.tanh(x),
    lambda x: 2 * np.sin(x),
    lambda x: 1.5 * np.abs(x),
    lambda x: 3 * np.exp(-(x**2) / 2),
]


@dataclass(frozen=True, repr=False, eq=False)
class Simulation(Result):
    graph: Graph
    kind: str
    weights: Mapping[tuple[str, str], float] = field(repr=False)
    data: pd.DataFrame = field(repr=False)
    _parts: Any = None

    def __str__(self) -> str:
        return f"{len(self.data)} rows from {self.graph}"

    def _draw(self, rows: int, rng: Any, do: Any = None) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for node, (parents, noise, shape) in self._parts.items():
            if self.kind == "categorical":
                steps = shape.cumsum(-1)[tuple(values[p] for p in parents)][..., :-1]
                values[node] = (rng.random(rows)[:, None] >= steps).sum(-1)
            else:
                values[node] = noise(rng, rows)
                for p, curve in zip(parents, shape, strict=True):
                    values[node] += self.weights[p, node] * (
                        curve(values[p]) if curve else values[p]
                    )
            if do and node in do:
                values[node] = np.full(rows, do[node])
        return values

    def sample(self, rows: int, seed: int = 0, hidden: bool = False) -> pd.DataFrame:
        graph, rng = self.graph, np.random.default_rng([seed, 2])
        names = graph.nodes if hidden else graph.measured
        if not graph.selected:
            values = self._draw(rows, rng)
        else:
            pilot = self._draw(2000, np.random.default_rng(0))
            cut = {
                s: 0.5 if self.kind == "categorical" else np.median(pilot[s])
                for s in graph.selected
            }
            parts, have = [], 0
            while have < rows:
                batch = self._draw(max(rows, 1000), rng)
                keep = np.all([batch[s] > cut[s] for s in cut], axis=0)
                parts.append({n: batch[n][keep] for n in names})
                have += keep.sum()
            values = {n: np.concatenate([part[n] for part in parts])[:rows] for n in names}
        if self.kind == "categorical":
            return pd.DataFrame(
                {
                    n: pd.Categorical.from_codes(
                        values[n], list("abcdefghijklmnopqrstuvwxyz")[: self._parts[n][2].shape[-1]]
                    )
                    for n in names
                }
            )
        return pd.DataFrame(np.array([values[n] for n in names]).T, columns=list(names), copy=False)

    def effect(self, treatment: str, outcome: str) -> float:
        discrete = self.kind == "categorical"
        top = self._parts[treatment][2].shape[-1] - 1 if discrete else 1.0
        rows = 1 if self.kind == "linear" else 200_000
        high, low = (
            self._draw(rows, np.random.default_rng(0), {treatment: v})[outcome]
            for v in (top, top * 0)
        )
        if discrete:
            last = self._parts[outcome][2].shape[-1] - 1
            return float((high == last).mean() - (low == last).mean())
        return float((high - low).mean())


def simulate(
    graph: Any = 10,
    rows: int = 1000,
    *,
    kind: str = "linear",
    noise: str = "gaussian",
    weights: Any = (0.3, 1.0),
    levels: Any = (2, 4),
    degree: float = 2.0,
    max_parents: int | None = None,
    hidden: int = 0,
    selected: int = 0,
    seed: int = 0,
) -> Simulation:
    check_choice("kind", kind, ("linear", "nonlinear", "categorical"))
    check_choice("noise", noise, [*_NOISES, "mixed"])
    if hasattr(graph, "__index__"):
        graph = random_dag(
            graph, degree, max_parents=max_parents, hidden=hidden, selected=selected, seed=seed
        )
    graph = as_graph(graph)
    if graph.kind == "admg":
        pairs = [(a, b) for a, glyph, b in graph.edges if glyph == "<->"]
        roots = [f"H({a},{b})" for a, b in pairs]
        edges = [e for e in graph.edges if e[1] == "-->"]
        edges += [(h, "-->", n) for h, pair in zip(roots, pairs, strict=True) for n in pair]
        graph = graph.replace(kind="dag", edges=edges, hidden=[*graph.hidden, *roots])
    rng = np.random.default_rng([seed, 1])
    low, high = weights if isinstance(weights, tuple | list) else (0.3, 1.0)
    drawn = rng.uniform(low, high, len(graph.edges)) * rng.choice([-1, 1], len(graph.edges))
    chosen = {(a, b): float(w) for (a, _, b), w in zip(graph.edges, drawn, strict=True)}
    if isinstance(weights, Mapping):
        chosen |= weights
    elif not isinstance(weights, tuple | list):
        chosen = dict.fromkeys(chosen, float(weights))
    fewest, most = levels if isinstance(levels, tuple | list) else (levels, levels)
    parts: dict[str, Any] = {}
    for node in graph.topological_order():
        parents = graph.parents(node)
        if kind == "categorical":
            size = 2 if node in graph.selected else int(rng.integers(fewest, most + 1))
            logits = rng.normal(0, 0.3, size)
            for p in parents:
                count = parts[p][2].shape[-1]
                favoured = np.eye(size)[rng.permutation(max(size, count))[:count] % size]
                if (favoured == favoured[0]).all():
                    favoured[0] = np.roll(favoured[0], 1)
                logits = logits[..., None, :] + 2.5 * abs(chosen[p, node]) * (
                    favoured - favoured.mean(0)
                )
            odds = np.exp(logits)
            parts[node] = parents, None, odds / odds.sum(-1, keepdims=True)
        else:
            family = list(_NOISES)[rng.integers(1, len(_NOISES))] if noise == "mixed" else noise
            curves = [_CURVES[rng.integers(4)] if kind == "nonlinear" else None for _ in parents]
            parts[node] = parents, _NOISES[family], curves
    truth = Simulation(graph, kind, chosen, pd.DataFrame(), parts)
    return Simulation(graph, kind, chosen, truth.sample(rows, seed), parts)
