"""Data with a known truth."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from operator import index
from typing import Any, SupportsIndex

import numpy as np
import pandas as pd

from latentia.graph.graph import Graph, GraphLike
from latentia.graph.lags import longest_lag, series_of, split
from latentia.graph.text import edge_text
from latentia.models.inference import likelihood_weighting
from latentia.models.kernels.variable import Values
from latentia.models.model import Model
from latentia.models.queries.result import Distribution
from latentia.runtime.calls import describe_call
from latentia.runtime.errors import InputError, LimitError, check_count
from latentia.runtime.names import Name, Names
from latentia.runtime.results import Document, Result
from latentia.runtime.wording import counted, listed, wrapped
from latentia.simulation import experiments as trials
from latentia.simulation.graphs import random_dag
from latentia.simulation.mechanisms import Levels, Weights, edge_weights, random_model
from latentia.simulation.series import BURN_IN, Dynamics, one_step, random_process, stable_weights

MAX_SELECTION_NODES = 10
_PILOT_ROWS = 2000
_EFFECT_DRAWS = 200_000


@dataclass(frozen=True, repr=False, eq=False)
class Simulation(Result):
    """Rows of the measured nodes in `data`, and the `graph`, `model` and `weights` behind them."""

    graph: Graph
    kind: str
    rows: int
    call: str
    model: Model = field(repr=False)
    weights: Mapping[tuple[str, str], float] = field(repr=False)
    data: pd.DataFrame = field(repr=False, default_factory=pd.DataFrame)
    # For each coarse column, the values at which its levels change.
    cuts: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    # For series: the longest lag, and how many run side by side. `model` is then of one step.
    lags: int = 0
    groups: int = 1
    # The targets of each condition that sets them, and of each that only pushes them.
    experiments: trials.Targets = field(default_factory=dict)
    soft: trials.Targets = field(default_factory=dict)

    def sample(self, rows: int, seed: int = 0, hidden: bool = False) -> pd.DataFrame:
        """More rows, selected in the same way. `hidden` keeps the unmeasured nodes too."""
        check_count("rows", rows)
        check_count("seed", seed)
        rng = np.random.default_rng([seed, 2])
        names = self.graph.nodes if hidden else self.graph.measured
        names = tuple(series_of(names)) if self.lags else names
        values = self._selected(rows, rng) if self.graph.selected else self._drawn(rows, rng)
        frame = likelihood_weighting.as_frame([self.model.variables[n] for n in names], values)
        for name, cuts in self.cuts.items():
            frame[name] = np.digitize(frame[name], cuts)
        if self.experiments or self.soft:
            frame[trials.COLUMN] = trials.labels(rows, self.experiments, self.soft)
        if self.groups > 1:
            group, time = np.divmod(np.arange(rows), -(-rows // self.groups) or 1)
            frame = frame.assign(group=group + 1, time=time + 1)
        return frame

    def _coarsened(self, share: float, levels: Levels, rng: np.random.Generator) -> "Simulation":
        """The levels have uneven shares, as those of real scales do."""
        numbers = [name for name in self.graph.measured if self.model.variables[name].continuous]
        numbers = series_of(numbers) if self.lags else numbers
        pilot, cuts = self._drawn(_PILOT_ROWS, rng), {}
        for name in rng.permutation(numbers)[: round(share * len(numbers))].tolist():
            shares = rng.dirichlet([3] * rng.integers(np.min(levels), np.max(levels) + 1))
            cuts[name] = tuple(np.quantile(pilot[name], shares.cumsum()[:-1]).tolist())
        return replace(self, cuts=cuts)

    def _drawn(self, rows: int, rng: np.random.Generator) -> dict[str, Values]:
        if self.lags:
            return self._run(rows, rng)
        if self.experiments or self.soft:
            return trials.draw(self.model, rows, self.experiments, self.soft, rng)
        return likelihood_weighting.draw(self.model.kernels, self.model.order, rows, rng)

    def _run(self, rows: int, rng: np.random.Generator) -> dict[str, Values]:
        """One group after another. A kernel's noise is what it gives with its parents at zero."""
        dynamics, kernels = Dynamics(self.graph, self.weights), self.model.kernels
        steps = BURN_IN + -(-rows // self.groups)
        likelihood_weighting.check_cells(kernels, dynamics.series, count := steps * self.groups)
        noise = [
            kernels[name].sample([np.zeros(count)] * len(kernels[name].parents), count, rng)
            for name in dynamics.series
        ]
        values = dynamics.run(np.column_stack(noise).reshape(steps, self.groups, -1))[BURN_IN:]
        return {
            n: column.ravel()[:rows] for n, column in zip(dynamics.series, values.T, strict=True)
        }

    def _selected(self, rows: int, rng: np.random.Generator) -> dict[str, Values]:
        """Rows where each selection node is above its median, or in its second state."""
        pilot = self._drawn(_PILOT_ROWS, np.random.default_rng(0))
        cuts = {
            node: 0.5 if self.kind == "categorical" else np.median(pilot[node])
            for node in self.graph.selected
        }
        parts: list[dict[str, Values]] = []
        kept = 0
        while kept < rows or not parts:
            if len(parts) > 4 * 2**MAX_SELECTION_NODES:
                raise LimitError("Selection keeps almost no rows. Use fewer selection nodes.")
            batch = self._drawn(max(rows, 1000), rng)
            passed = np.all([batch[node] > cut for node, cut in cuts.items()], axis=0)
            parts.append({node: column[passed] for node, column in batch.items()})
            kept += passed.sum()
        return {node: column[:rows] for node, column in likelihood_weighting.joined(parts).items()}

    def effect(self, treatment: Any, outcome: Any) -> float:
        """The true total effect in the population, before any selection.

        For numbers it is E[outcome | do(1)] - E[outcome | do(0)]. For categories it is how much
        the outcome's last state gains in probability when the treatment goes from its first state
        to its last. It is exact, but for a nonlinear or mixed model, where it is a mean of 200,000
        draws. It is in the model's units, which a coarse column does not show. For series,
        `effect("x[-3]", "y")` is that of a change at one step alone, three steps later.
        """
        if self.lags:
            self.graph.indices(series_of([str(treatment), str(outcome)]))
            return Dynamics(self.graph, self.weights).response(str(treatment), str(outcome))
        self.graph.indices([treatment, outcome])
        treatment, outcome = str(treatment), str(outcome)
        if outcome not in self.graph.descendants(treatment):
            return 0.0
        if self.kind == "linear":
            return self._path_sum(treatment, outcome)
        ends = self.model.variables[treatment].states or (0.0, 1.0)
        low, high = (
            self.model.query(outcome, do={treatment: value}, draws=_EFFECT_DRAWS)
            for value in (ends[0], ends[-1])
        )
        if self.model.variables[outcome].continuous:
            return float(high.mean - low.mean)
        last = self.model.variables[outcome].states[-1]
        assert isinstance(high, Distribution) and isinstance(low, Distribution)
        return float(high[last] - low[last])

    def _path_sum(self, treatment: str, outcome: str) -> float:
        effects = {treatment: 1.0}
        for node in self.model.order[self.model.order.index(treatment) + 1 :]:
            parents = (parent.name for parent in self.model.kernels[node].parents)
            effects[node] = sum(self.weights[p, node] * effects.get(p, 0.0) for p in parents)
        return effects[outcome]

    def to_dict(self) -> Document:
        return {**super().to_dict(), "weights": [[*edge, w] for edge, w in self.weights.items()]}

    def __str__(self) -> str:
        graph = self.graph
        columns = counted(len(graph.measured), "column")
        if self.lags:
            columns = f"{len(series_of(graph.measured)):,} series"
            columns += f" in {self.groups:,} groups" * (self.groups > 1)
        lines = [
            f"{counted(self.rows, 'row')} of {columns}, from a "
            f"{self.kind} model with {counted(len(graph.edges), 'edge')}.",
            f"True graph: {listed(map(edge_text, graph.edges), most=30)}.",
        ]
        for role, nodes in (("Hidden", graph.hidden), ("Selected by", graph.selected)):
            lines += [f"{role}: {listed(sorted(nodes))}."] * bool(nodes)
        return "\n".join(wrapped(line) for line in lines)


def simulate(
    graph: GraphLike | int = 10,
    rows: int = 1000,
    *,
    kind: str = "linear",
    noise: str = "gaussian",
    weights: Weights = (0.3, 1.0),
    levels: Levels = (2, 4),
    coarse: float = 0.0,
    degree: float = 2.0,
    density: float | None = None,
    max_parents: int | None = None,
    hidden: int = 0,
    selected: int = 0,
    lags: int = 0,
    groups: int = 1,
    experiments: Names | None = None,
    soft: Mapping[Name, Names] | None = None,
    seed: int = 0,
) -> Simulation:
    """Draw rows from a random causal model.

    Args:
        graph: A DAG or its text, in which `A <-> B` stands for a hidden parent of both. Or the
            number of measured nodes of a random DAG.
        rows: How many rows to draw.
        kind: "linear", "nonlinear", "categorical", or "mixed" for numbers and categories.
        noise: "gaussian", "uniform", "laplace", "exponential", "gumbel", "peaked", or "mixed" for a
            non-Gaussian one by node. It has unit variance.
        weights: The range of the edges' sizes, whose signs are random; one weight for all; or
            `{(parent, child): weight}` for some.
        levels: The number of states of a categorical node or a coarse column, or their range.
        coarse: The share of the numeric columns that are recorded only as ordered levels.
        degree: The mean number of neighbours in a random DAG.
        density: In place of `degree`, the share of its pairs that an edge joins.
        max_parents: The most parents of one of its nodes.
        hidden: How many hidden common causes it gets.
        selected: How many selection nodes it gets.
        lags: Make its nodes series, each with its own last step as a cause, and give its edges lags
            up to this. In a graph of your own, write a lag as in `x[-1] --> y`.
        groups: Share the rows among this many series, told apart by columns `group` and `time`.
        experiments: Conditions such as "b" or "b+d", which set those nodes at random. Each gets an
            equal share of the rows, as does "none", and the column `experiment` tells them apart.
        soft: Further conditions by label, each with the targets that it only pushes.
        seed: The seed of everything random.

    Returns:
        The rows in `data`, with the true `graph` and `model`.

    Examples:
        >>> truth = lt.simulate("A --> B --> C", 100, weights=0.5)
        >>> truth.data.shape, truth.effect("A", "C")
        ((100, 3), 0.25)
    """
    call = describe_call(simulate, locals(), rowless=True)
    check_count("seed", seed)
    check_count("lags", lags)
    check_count("groups", groups, least=1)
    for option, share in (("coarse", coarse), ("density", density or 0)):
        if not (isinstance(share, Real) and 0 <= share <= 1):
            raise InputError(f"{option} is a share from 0 to 1, but is {share!r}.")
    if isinstance(graph, SupportsIndex):
        graph = random_dag(
            index(graph),
            degree if density is None else density * (index(graph) - 1),
            max_parents=max_parents,
            hidden=hidden,
            selected=selected,
            seed=seed,
        )
        graph = random_process(graph, lags, np.random.default_rng([seed, 3])) if lags else graph
    elif hidden or selected or lags or max_parents is not None or density is not None:
        raise InputError(
            "hidden, selected, density and max_parents shape a random graph, and so does lags. In "
            "a graph of your own, write a hidden node as (H), a selection node as [S] and a lag as "
            "x[-1]."
        )
    graph = Graph.of(graph)
    over_time = longest_lag(graph.nodes) > 0
    _check_series(graph, over_time, kind, groups)
    dag = _as_dag(one_step(graph) if over_time else graph)
    rng = np.random.default_rng([seed, 1])
    chosen = edge_weights(dag, weights, rng)
    if over_time:
        chosen = stable_weights(dag, chosen, isinstance(weights, tuple | list), rng)
    model = random_model(dag, chosen, kind, noise, levels, rng)
    lags = max(longest_lag(dag.nodes), 1) if over_time else 0
    truth = Simulation(dag, kind, rows, call, model, chosen, lags=lags, groups=groups)
    if coarse:
        truth = truth._coarsened(coarse, levels, rng)
    if over_time and (experiments or soft):
        raise InputError(
            "Experiments cannot be simulated on series. Leave out the one or the lags."
        )
    hard, pushed = trials.planned(dag, experiments, soft)
    truth = replace(truth, experiments=hard, soft=pushed)
    return replace(truth, data=truth.sample(rows, seed))


def _check_series(graph: Graph, over_time: bool, kind: str, groups: int) -> None:
    if groups > 1 and not over_time:
        raise InputError("groups counts series. Add lags, or a lagged edge such as x[-1] --> x.")
    if over_time and kind != "linear":
        raise InputError(f"Series are linear, not {kind}. For columns of levels, use `coarse`.")
    if over_time and any(
        glyph == "<->" and split(a)[1] != split(b)[1] for a, glyph, b in graph.edges
    ):
        raise InputError("Write a hidden cause across steps as a series: (h[-1]) --> x; (h) --> y.")
    for name in {"group", "time"}.intersection(series_of(graph.nodes) if groups > 1 else ()):
        raise InputError(f"With groups, the table gets its own column {name!r}. Rename that node.")


def _as_dag(graph: Graph) -> Graph:
    if graph.kind not in ("dag", "admg"):
        raise InputError(
            f"Simulation needs a DAG or ADMG, not a {graph.kind.upper()}. Take one DAG of a "
            "class with graph.member()."
        )
    if len(graph.selected) > MAX_SELECTION_NODES:
        raise LimitError(
            f"Each selection node halves the rows, so the limit is {MAX_SELECTION_NODES} of them."
        )
    if not graph.measured:
        raise InputError('The graph has no measured node. Write one as in "A --> B".')
    if graph.kind == "dag":
        return graph
    causes = {f"H({a},{b})": (a, b) for a, glyph, b in graph.edges if glyph == "<->"}
    edges = [edge for edge in graph.edges if edge[1] == "-->"]
    edges += [(cause, "-->", node) for cause, pair in causes.items() for node in pair]
    return graph.replace(kind="dag", edges=edges, hidden=[*graph.hidden, *causes])
