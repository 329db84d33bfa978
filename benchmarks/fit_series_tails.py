"""Fit the weights of `discovery/series/tails.py`, on seeds below 1,000, and print them."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import latentia as lt
from latentia.data.rows.api import RowOptions
from latentia.data.rows.steps import read_steps
from latentia.discovery.confidence.model import chances
from latentia.discovery.options import Budget, Options
from latentia.discovery.run import Run, resolved
from latentia.discovery.series.window import window_of_series
from latentia.graph.lags import lagged, split, unrolled
from latentia.runtime.executor import Executor


def with_further_links(graph: lt.Graph, lags: int, rng: np.random.Generator) -> lt.Graph:
    """Some effects are answered by feedback, and some are spread over two lags."""
    edges = list(graph.edges)
    for a, _, b in graph.edges:
        if a not in graph.hidden and (source := split(a)[0]) != b:
            lag, lot = int(rng.integers(1, lags + 1)), rng.random()
            edges += [(lagged(b, lag), "-->", source)] * (lot < 0.15)
            edges += [(lagged(source, lag), "-->", b)] * (lot > 0.9)
    return graph.replace(edges=edges)


def world(seed: int) -> tuple[pd.DataFrame, lt.Graph, int]:
    """Some are dense or weak, some have a season, and some are measured with noise."""
    rng = np.random.default_rng([seed, 9])
    size, lags, rows = (
        int(rng.integers(3, 9)),
        int(rng.integers(1, 4)),
        int(200 * 20 ** rng.random()),
    )
    design = {"hidden": int(rng.integers(size // 2 + 1)), "degree": rng.uniform(1, 3)}
    graph = lt.simulate(size, 0, lags=lags, seed=seed, **design).graph
    truth = lt.simulate(
        with_further_links(graph, lags, rng), rows, seed=seed,
        weights=(0.3, 1.0) if rng.random() < 0.5 else (0.05, 0.7),
    )  # fmt: skip
    data = truth.data / truth.data.std()
    if rng.random() < 0.15:
        data += rng.normal(size=size) * np.sin(
            np.arange(rows)[:, None] / rng.uniform(1, 9) + rng.normal(size=size)
        )
    if rng.random() < 0.15:
        data += rng.normal(0, 0.4, data.shape)
    return data, unrolled(truth.graph, lags), lags


def examples(seed: int) -> pd.DataFrame:
    data, truth, lags = world(seed)
    sample, options = window_of_series(
        read_steps(data, RowOptions(), None, None, None), lags, Options()
    )
    if seed % 6 == 0:  # As for series that are too short for it.
        sample.wider = None
    run, serial = Run(sample, resolved(options, sample)), Executor()
    run.advance(Budget(), serial)
    marks, names = run.orient(serial).marks, sample.names
    past = run.past(marks)
    frame = pd.DataFrame(past.signs(chances(run.features(marks, run.order_graph()))))
    return frame.assign(right=[truth.edge(names[a], names[b]) == "-->" for a, b in past.arrows])


if __name__ == "__main__":
    with lt.progress(None):
        table = pd.concat(frame for frame in map(examples, range(900)) if len(frame))
    right = table.pop("right").astype(bool)
    fit = LogisticRegression(max_iter=1000).fit(table, right)
    weights = zip(["constant", *table], [*fit.intercept_, *fit.coef_[0]], strict=True)
    print({name: round(float(weight), 2) for name, weight in weights})
    chance = fit.predict_proba(table)[:, 1]
    print(right.groupby(np.floor(chance * 10) / 10).agg(["size", "mean"]))
