"""Fits the weights of the confidence model, and writes them into the source.

It uses the "fitting" tables of time_order.toml and the simulated seeds below 1,000.
`benchmarks.arrows` reports on other tables and seeds.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import latentia as lt
from benchmarks.real_tables import ordered_tables
from benchmarks.worlds import WORLDS, world
from latentia.discovery.confidence import weights as stored
from latentia.discovery.confidence.cues import CUES
from latentia.discovery.confidence.features import Features
from latentia.discovery.confidence.model import chance
from latentia.discovery.options import Budget, Options
from latentia.discovery.run import Run, resolved
from latentia.discovery.scales import with_scales_as_numbers
from latentia.evidence.preparation import prepare
from latentia.runtime.executor import Executor

TERMS = {
    "trust": [
        "misfit",
        "curves",
        "weak edges",
        "absent edges",
        "irregular",
        "mixed",
        "irregular and mixed",
    ],
    "faithful": [
        *(
            "misfit",
            "curves",
            "weak edges",
            "weakest edge",
            "weakness",
            "hidden cause",
            "agreement",
        ),
        *("collider evidence", "all evidence", "colliders", "colliders at a hidden cause"),
        *("chains", "failed witnesses", "degree", "degree behind"),
    ],
    "unfaithful": [*CUES],
    "tail": ["strength", "chain evidence", "no chain"],
    "edge": ["misfit", "irregular", "strength", "marginal", "triangles", "hidden cause"],
}
GRAPHS = {"small": 800, "sparse": 400, "confounded": 1000, "dense": 250, "weak": 250}
# Real arrowheads are few, and they are what the model is for.
# Hidden causes are far more common in practice than in the other worlds.
WEIGHT = {"real": 6.0, "confounded": 5.0}


@dataclass
class Case:
    """`truth` is a MAG, or else each column's tier."""

    group: str
    names: tuple[str, ...]
    features: Features
    truth: lt.Graph | dict[str, int]

    def rows(self, ends: list[tuple[int, int]], mark: str, values: dict) -> pd.DataFrame:
        right = [self._holds(self.names[a], self.names[b], mark) for a, b in ends]
        frame = pd.DataFrame({**values, "right": np.array(right, float)}).dropna()
        weight, real = WEIGHT.get(self.group, 1.0), self.group == "real"
        return frame.assign(**self.features.table, constant=1.0, weight=weight, real=real)

    def _holds(self, a: str, b: str, mark: str) -> float:
        if isinstance(self.truth, lt.Graph):
            glyph = self.truth.edge(a, b)
            return glyph is not None and glyph.endswith(mark)
        judged = mark == ">" and self.truth[a] != self.truth[b]
        return self.truth[a] < self.truth[b] if judged else np.nan


def cases() -> Iterator[Case]:
    def case(group: str, data: pd.DataFrame, truth: lt.Graph | dict[str, int]) -> Case:
        sample = with_scales_as_numbers(prepare(data))
        run, serial = Run(sample, resolved(Options(), sample)), Executor()
        run.advance(Budget(), serial)
        features = run.features(run.orient(serial).marks, run.order_graph())
        return Case(group, sample.names, features, truth)

    for table in ordered_tables("fitting"):
        yield case("real", table.data, table.tier)
    for name in WORLDS:
        for seed in range(GRAPHS.get(name, 100)):
            study = world(name, seed)
            yield case(name, study.data, study.graph.to_mag())


def fit_mixture(heads: pd.DataFrame) -> dict[str, dict[str, float]]:
    parts = {part: ["constant", *TERMS[part]] for part in ("trust", "faithful", "unfaithful")}
    designs = [heads[terms].to_numpy() for terms in parts.values()]
    cuts = np.cumsum([len(terms) for terms in parts.values()])
    right, weight = heads.right.to_numpy(), heads.weight.to_numpy()

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        """The deviance, with a standard normal prior on each weight."""
        t, f, u = (expit(x @ w) for x, w in zip(designs, np.split(values, cuts[:-1]), strict=True))
        p = np.clip(t * f + (1 - t) * u, 1e-9, 1 - 1e-9)
        slope = weight * (p - right) / (p * (1 - p))
        inner = (f - u) * t * (1 - t), t * f * (1 - f), (1 - t) * u * (1 - u)
        gradient = np.concatenate([(slope * d) @ x for x, d in zip(designs, inner, strict=True)])
        return values @ values / 2 - weight @ np.log(np.where(right, p, 1 - p)), gradient + values

    start = np.zeros(cuts[-1])
    start[: cuts[0]] = list(fit_logistic(heads.assign(right=~heads.real), "trust").values())
    start[cuts[0]] = 2
    best = minimize(loss, start, jac=True, method="BFGS").x
    return {
        part: dict(zip(terms, values.round(2).tolist(), strict=True))
        for (part, terms), values in zip(parts.items(), np.split(best, cuts[:-1]), strict=True)
    }


def fit_logistic(rows: pd.DataFrame, part: str) -> dict[str, float]:
    terms = ["constant", *TERMS[part]]
    model = LogisticRegression(fit_intercept=False, solver="newton-cholesky")
    model.fit(rows[terms], rows.right, sample_weight=rows.weight)
    return dict(zip(terms, model.coef_[0].round(2).tolist(), strict=True))


def fit(every: list[Case]) -> dict[str, dict[str, float]]:
    heads = [c.rows(c.features.heads, ">", c.features.arrowheads(c.features.cues())) for c in every]
    weights, tails = fit_mixture(pd.concat(heads)), []
    for case in every:
        features = case.features
        trust = chance(weights["trust"], features.table)
        rows = case.rows(features.tails, "-", features.of_tails())
        # A tail's chance is that given the arrowhead at the other end.
        head_holds = case.rows([end[::-1] for end in features.tails], ">", {}).right
        rows.weight *= trust
        tails.append(rows[head_holds.reindex(rows.index) == 1])
    edges = pd.concat(c.rows(c.features.pairs, "", c.features.edges()) for c in every)
    return weights | {
        "tail": fit_logistic(pd.concat(tails), "tail"),
        "edge": fit_logistic(edges, "edge"),
    }


if __name__ == "__main__":
    with lt.progress(None):
        fitted = fit(list(cases()))
    Path(stored.__file__).write_text(
        '"""Written by `python -m benchmarks.fit_confidence`; format it with ruff."""\n\n'
        f"WEIGHTS: dict[str, dict[str, float]] = {fitted!r}\n"
    )
