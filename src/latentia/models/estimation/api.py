"""Fitting a kernel to each node of a DAG."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from latentia.data.api import Data
from latentia.data.source import Types
from latentia.data.table import State
from latentia.graph.graph import Graph, GraphLike
from latentia.graph.text import edge_text
from latentia.models.estimation import summary
from latentia.models.estimation.reading import read_rows
from latentia.models.estimation.training_data import TrainingData
from latentia.models.fit_record import Record
from latentia.models.inference.problem import Kernels
from latentia.models.kernels.base import Fitter, Kernel, Parametric
from latentia.models.kernels.cpt import TableKernel, Tables
from latentia.models.kernels.linear_gaussian import Gaussian
from latentia.models.kernels.logistic import Logistic
from latentia.models.model import Model
from latentia.runtime.calls import describe_call
from latentia.runtime.decoding import with_encoding
from latentia.runtime.errors import InputError, check_choice, check_count
from latentia.runtime.names import ByName
from latentia.runtime.progress import Task
from latentia.runtime.wording import listed

if TYPE_CHECKING:
    from latentia.models.estimation.incomplete import Completion


def fit(
    graph: GraphLike,
    data: Data,
    *,
    kernels: ByName[str | Fitter] | None = None,
    prior: str | float = "mle",
    equivalent_rows: float = 5.0,
    types: Types = None,
    states: ByName[int | Sequence[State]] | None = None,
    arrays: ByName[ArrayLike] | None = None,
    weights: str | ArrayLike | None = None,
    experiments: str | ByName[ArrayLike] | None = None,
    starts: int | None = None,
    max_iterations: int = 1000,
    resamples: int = 0,
    seed: int = 0,
    encoding: str | None = None,
) -> Model:
    """Fit a causal model: one kernel, P(node | parents), for each node of a DAG.

    A discrete node gets a table if its parents are discrete and a logistic regression if not, and a
    number gets a linear-Gaussian kernel. Hidden nodes, written `(H)`, and missing cells are fitted
    by EM.

    Args:
        graph: A DAG, or its text.
        data: A pandas or polars frame, an Arrow table, a dict of columns, a 2-D array or a path.
        kernels: "table", "logistic", "gaussian", "linear" or a `Fitter`, by node.
        prior: For tables: "mle", "bdeu", "laplace", "jeffreys" or a pseudo-count.
        equivalent_rows: The weight of the BDeu prior.
        types: "continuous", "ordinal" or "categorical", by column, where the inferred type is
            wrong.
        states: A column's states, or the number of a hidden node's.
        arrays: The rows of array-valued nodes.
        weights: A column or array that says how many cases each row stands for. A Series is matched
            by its index.
        experiments: A column that names the nodes set in each row, or a row mask by node.
        starts: The number of random starts of EM.
        max_iterations: The limit for each start.
        resamples: Keep this many bootstrap fits, for intervals where there is no posterior.
        seed: The seed of everything random.
        encoding: That of a text file, such as "cp1250", where it is guessed wrongly.

    Returns:
        A model to query, intervene on, sample and save.

    Examples:
        >>> model = lt.fit("X --> Y", lt.simulate("X --> Y", 5000, weights=0.8).data)
        >>> round(model.query("Y", do={"X": 1}).mean, 1)
        0.8
    """
    call = describe_call(fit, locals())
    data = with_encoding(data, encoding)
    for option, value, least in (
        ("starts", 1 if starts is None else starts, 1),
        ("max_iterations", max_iterations, 1),
        ("resamples", resamples, 0),
        ("seed", seed, 0),
    ):
        check_count(option, value, least)
    dag = _as_dag(Graph.of(graph))
    rows, notes = read_rows(dag, data, types, states or {}, arrays or {}, weights, experiments)
    fitters = _fitters(dag, rows, kernels or {}, Tables(prior, equivalent_rows))
    fitted = _fit_complete(fitters, rows, seed)
    record = Record(
        rows=len(rows),
        log_likelihood=_log_likelihood(fitted, rows),
        parameters=None,
        rank=None,
        fitted=dag.nodes,
        assumptions=tuple(summary.assumptions(rows, dag.hidden)),
        call=call,
    )
    flat: int | None = 0
    if rows.incomplete:
        from latentia.models.estimation.incomplete import complete

        found = complete(fitters, rows.grouped(), dag.hidden, starts, max_iterations, seed)
        fitted |= found.kernels
        record, flat = _with_search(record, found), found.rank.flat if found.rank else None
    record = _with_counts(record, fitted, flat)
    others = _resampled(fitted, fitters, rows, dag.hidden, resamples, max_iterations, seed)
    record = replace(
        record, notes=(*notes, *summary.notes(record, fitted)), resamples=tuple(others)
    )
    return Model([fitted[node] for node in dag.nodes], hidden=dag.hidden, record=record)


def _as_dag(graph: Graph) -> Graph:
    unsure = [edge_text(edge) for edge in graph.edges if edge[1] != "-->"]
    if graph.kind in ("cpdag", "mpdag") and unsure:
        raise InputError(
            f"Fitting needs a DAG, but {listed(unsure, most=4)} has no direction. Direct it, or "
            "take one DAG of the class with graph.member() (--member). All of them give the same "
            "answers about what is seen, but not about interventions."
        )
    if graph.kind in ("mag", "pag") or unsure:
        example = f", here {listed(unsure, most=4)}" if unsure else ""
        raise InputError(
            f"Fitting needs a DAG, but this {graph.kind.upper()} allows hidden causes{example}. "
            "Write a DAG that names each one, as in (H) --> A; H --> B. For the effect of one "
            "node on another, lt.effect takes this graph as it is."
        )
    if graph.selected:
        raise InputError(
            f"The rows were selected by {listed(sorted(graph.selected))}, so kernels fitted to "
            "them would not be those of the population. Remove that node to describe the sample."
        )
    if not graph.measured:
        raise InputError('The graph has no measured node. Write one as in "A --> B".')
    return graph.replace(kind="dag")


def _fitters(
    graph: Graph, rows: TrainingData, chosen: Mapping[Any, Any], tables: Tables
) -> dict[str, Fitter]:
    named: dict[str, Fitter] = {
        "table": tables,
        "logistic": Logistic(),
        "gaussian": Gaussian(),
        "linear": Gaussian(separate=False),
    }
    chosen = {graph.nodes[graph.index(node)]: choice for node, choice in chosen.items()}
    fitters = {}
    for node, variable in rows.variables.items():
        members = [rows.variables[member] for member in rows.members(node)]
        usual = "table" if all(member.discrete for member in members) else "logistic"
        choice = chosen.get(node, usual if variable.discrete else "gaussian")
        if hasattr(choice, "fit"):
            fitters[node] = choice
            continue
        check_choice("kernel", choice, named)
        if any(member.shape for member in members):
            kernel = "VAE" if variable.shape else "Network"
            raise InputError(
                f"The kernel of {node!r} involves arrays, so it must be a neural one. Pass "
                f"kernels={{{node!r}: latentia.neural.{kernel}()}}."
            )
        fitters[node] = named[choice]
    return fitters


def _fit_complete(
    fitters: Mapping[str, Fitter], rows: TrainingData, seed: int
) -> dict[str, Kernel]:
    """The kernels that need no EM."""
    for node, counts in rows.counts.items():
        if not counts.any():
            cause = (
                "an experiment set it in every row"
                if node in rows.set_in
                else "it affects nothing that was measured"
            )
            raise InputError(
                f"No row tells anything of the kernel of {node!r}, since {cause}. Remove the node, "
                "or add rows in which it is observed."
            )
    fitted, later = {}, set(rows.incomplete)
    with Task("Fitting kernels", len(fitters) - len(later)) as task:
        for node in fitters:
            if node not in later:
                fitted[node] = fitters[node].fit(rows.family(node), seed)
                task.advance()
    return fitted


def _log_likelihood(kernels: Kernels, rows: TrainingData) -> float | None:
    total: Any = 0.0
    for node, kernel in kernels.items():
        if isinstance(kernel, TableKernel) and kernel.counts is not None:
            counts = kernel.counts.ravel()
            total += counts[counts > 0] @ kernel.logs[counts > 0]
        elif isinstance(kernel, Parametric):
            family = rows.family(node)
            total += family.row_weights() @ kernel.log_prob(family.values, family.parent_values)
        else:
            return None
    return float(total)


def _with_search(record: Record, found: "Completion") -> Record:
    parts = record.log_likelihood, found.log_likelihood
    return replace(
        record,
        log_likelihood=None if parts[0] is None or parts[1] is None else parts[0] + parts[1],
        em=found.search,
        rivals=found.rivals,
        probes=found.rank.probes if found.rank else (),
    )


def _with_counts(record: Record, kernels: Kernels, flat: int | None) -> Record:
    counts = [k.free_parameters for k in kernels.values() if isinstance(k, Parametric)]
    if len(counts) < len(kernels):
        return record
    return replace(
        record, parameters=sum(counts), rank=None if flat is None else sum(counts) - flat
    )


def _resampled(
    kernels: Kernels,
    fitters: Mapping[str, Fitter],
    rows: TrainingData,
    hidden: frozenset[str],
    count: int,
    limit: int,
    seed: int,
) -> Iterator[Kernels]:
    """Fits to randomly weighted rows: the Bayesian bootstrap, which loses no rare state."""
    if not count:
        return
    from latentia.models.estimation.incomplete import complete_again

    rng, grouped = np.random.default_rng([seed, 1]), rows.grouped()
    parametric = {node: k for node, k in kernels.items() if isinstance(k, Parametric)}
    start = {node: parametric[node] for node in rows.incomplete}
    with Task("Resampling", count) as task:
        for _ in range(count):
            sample = replace(grouped, weights=rng.gamma(grouped.row_weights()).clip(1e-100))
            other: dict[str, Kernel] = {}
            for node in kernels.keys() - start.keys():
                family = sample.family(node)
                other[node] = (
                    parametric[node].refitted(family)
                    if node in parametric
                    else fitters[node].fit(family, seed)
                )
            if start:
                other |= complete_again(start, sample, hidden, limit, rng)
            yield {node: other[node] for node in kernels}
            task.advance()
