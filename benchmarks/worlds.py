"""Simulated worlds, from those that suit a search to those that resemble real tables."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

import latentia as lt
from latentia.simulation.api import Simulation


def _sparse(rng: Generator, **design: Any) -> dict[str, Any]:
    columns = int(rng.choice([6, 10, 20, 30]))
    shape = {"graph": columns, "degree": rng.uniform(1.5, min(3.5, columns / 2.5))}
    return shape | {"hidden": int(rng.integers(columns // 5 + 1)), "max_parents": 5} | design


def _dense(rng: Generator, **design: Any) -> dict[str, Any]:
    shape = {"graph": int(rng.integers(5, 14)), "density": rng.uniform(0.25, 0.6)}
    return shape | {"hidden": int(rng.integers(3)), "weights": (0.1, 0.6)} | design


def _confounded(rng: Generator) -> dict[str, Any]:
    """A few columns, with a hidden cause in place of one link in three."""
    shape = {"degree": rng.uniform(1.4, 2), "seed": int(rng.integers(2**31))}
    dag = lt.simulate(int(rng.integers(4, 9)), 0, **shape).graph
    edges = [(a, "<->" if rng.random() < 1 / 3 else "-->", b) for a, _, b in dag.edges]
    return {"graph": lt.Graph(edges, nodes=dag.nodes), "weights": (0.5, 1.0)}


# Each draws the options of `lt.simulate`.
WORLDS: dict[str, Callable[[Generator], dict[str, Any]]] = {
    "small": lambda rng: {
        "graph": int(rng.integers(3, 7)),
        "degree": rng.uniform(1.2, 2),
        "hidden": int(rng.integers(3)),
        "kind": str(rng.choice(["linear", "linear", "mixed", "categorical"])),
    },
    "sparse": _sparse,
    "confounded": _confounded,
    "skewed": lambda rng: _sparse(rng, noise="mixed"),
    "categorical": lambda rng: _sparse(rng, kind="categorical"),
    "mixed": lambda rng: _sparse(rng, kind="mixed"),
    "bent": lambda rng: _sparse(rng, kind="nonlinear"),
    "coarse": lambda rng: _sparse(rng, graph=int(rng.integers(6, 14)), coarse=rng.uniform(0.3, 1)),
    "dense": _dense,
    "weak": lambda rng: _dense(rng, density=rng.uniform(0.4, 0.9), weights=(0, 0.4)),
    "dense and mixed": lambda rng: _dense(rng, kind="mixed", coarse=0.3),
}


def world(name: str, seed: int) -> Simulation:
    rng = np.random.default_rng([seed, list(WORLDS).index(name)])
    return lt.simulate(
        rows=int(rng.choice([500, 1000, 2000, 5000])), seed=seed, **WORLDS[name](rng)
    )


def acting_levels(columns: int, rows: int, levels: int, seed: int) -> tuple[pd.DataFrame, lt.Graph]:
    """Ordered columns that act by their own values, and are no views of anything finer."""
    plan, rng = lt.simulate(columns, 0, degree=3, seed=seed), np.random.default_rng(seed)
    data = pd.DataFrame()
    for node in plan.model.order:
        pull = rng.normal(size=rows)
        for parent in plan.graph.parents(node):
            pull += plan.weights[parent, node] * data[parent].to_numpy() / data[parent].std()
        shares = rng.dirichlet([4] * levels).cumsum()[:-1]
        data[node] = np.digitize(pull, np.quantile(pull, shares))
    return data, plan.graph


def dense_ten(seed: int) -> Simulation:
    """Ten nodes, of which two are hidden, with many weak edges."""
    rng = np.random.default_rng([seed, 99])
    full = lt.simulate(10, 0, density=rng.uniform(0.25, 0.6), seed=seed).graph
    hidden = rng.choice(full.nodes, 2, replace=False).tolist()
    return lt.simulate(full.replace(hidden=hidden), 2000, weights=(0.1, 0.6), seed=seed)
