"""Fitting a kernel to each node of a DAG."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from latentia.data.api import Data
from latentia.data.rows.api import Role
from latentia.data.source import Types
from latentia.data.table import State
from latentia.graph.graph import Graph, GraphLike
from latentia.graph.text import edge_text
from latentia.models.estimation import summary
from latentia.models.estimation.fitters import KernelChoices, choose_fitters
from latentia.models.estimation.reading import read_rows
from latentia.models.estimation.resampling import resampled
from latentia.models.estimation.training_data import TrainingData
from latentia.models.fit_record import EmRun, Record
from latentia.models.inference.problem import Kernels
from latentia.models.kernels.base import Fitter, Kernel, Parametric, Refittable
from latentia.models.kernels.cpt import TableKernel, Tables
from latentia.models.kernels.variable import Values, Variable
from latentia.models.model import Model
from latentia.runtime.calls import describe_call
from latentia.runtime.decoding import with_encoding
from latentia.runtime.errors import InputError, check_count
from latentia.runtime.names import ByName
from latentia.runtime.progress import Task
from latentia.runtime.wording import listed

if TYPE_CHECKING:
    from latentia.models.estimation.incomplete import Completion


def fit(
    graph: GraphLike,
    data: Data,
    *,
    kernels: KernelChoices = None,
    prior: str | float = "mle",
    equivalent_rows: float = 5.0,
    types: Types = None,
    states: ByName[int | Sequence[State]] | None = None,
    arrays: ByName[ArrayLike] | None = None,
    group: Role = None,
    weights: str | ArrayLike | None = None,
    experiments: str | ByName[ArrayLike] | None = None,
    starts: int | None = None,
    max_iterations: int = 1000,
    resamples: int | None = None,
    seed: int = 0,
    encoding: str | None = None,
) -> Model:
    """Fit a causal model: one kernel, P(node | parents), for each node of a DAG.

    A discrete node with discrete parents gets a table. For any other, the rows choose: a straight
    line where one holds, and otherwise curves, interactions, and a family and noise that suit the
    values. Hidden nodes, written `(H)`, and missing cells are fitted by EM, with the help of any
    other column that explains those cells.

    Args:
        graph: A DAG, or its text.
        data: A pandas or polars frame, an Arrow table, a dict of columns, a 2-D array or a path.
        kernels: By node: "auto", "table", "logistic", "ordinal", "gaussian", "linear", "real",
            "positive", "bounded", "count", a scikit-learn estimator or a `Fitter`. "gaussian" or
            "linear" alone gives straight lines throughout.
        prior: For tables: "mle", "bdeu", "laplace", "jeffreys" or a pseudo-count.
        equivalent_rows: The weight of the BDeu prior.
        types: "continuous", "ordinal" or "categorical", by column, where the inferred type is
            wrong.
        states: A column's states, or the number of a hidden node's.
        arrays: The rows of array-valued nodes.
        group: The column of clinics or people within which rows are alike, which widens the
            intervals. By default one is looked for outside the graph; False says there is none.
        weights: A column or array that says how many cases each row stands for. A Series is matched
            by its index.
        experiments: A column that names the nodes set in each row, or a row mask by node.
        starts: The number of random starts of EM.
        max_iterations: The limit for each start.
        resamples: Keep this many bootstrap fits of every kernel, for intervals. By default a few
            are made where there is no posterior.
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
        ("resamples", resamples or 0, 0),
        ("seed", seed, 0),
    ):
        check_count(option, value, least)
    dag = as_dag(Graph.of(graph))
    rows, columns, notes = read_rows(
        dag, data, types, states or {}, arrays or {}, weights, experiments, group
    )
    fitters = choose_fitters(dag, rows, kernels, Tables(prior, equivalent_rows))
    wide, remarks = _widened(rows, columns, dag.hidden)
    helpers = [node for node in wide.variables if node not in rows.variables]
    record = Record(
        rows=len(rows),
        log_likelihood=None,
        parameters=None,
        rank=None,
        fitted=dag.nodes,
        assumptions=tuple(summary.assumptions(rows, dag.hidden, helpers)),
        call=call,
        histograms=summary.histograms(rows, dag.hidden),
        auxiliaries=tuple(helpers),
    )
    if helpers:
        fitted, record = _by_imputation(
            record, rows, wide, fitters, resamples, max_iterations, seed
        )
    else:
        fitted = _fit_complete(fitters, rows, rows.incomplete, seed)
        record = replace(record, log_likelihood=_log_likelihood(fitted, rows))
        flat: int | None = 0
        if rows.incomplete:
            from latentia.models.estimation.incomplete import complete

            found = complete(fitters, rows.grouped(), dag.hidden, starts, max_iterations, seed)
            fitted |= found.kernels
            record, flat = _with_search(record, found), found.rank.flat if found.rank else None
        others = resampled(fitted, fitters, rows, dag.hidden, resamples, max_iterations, seed)
        record = _with_counts(replace(record, resamples=tuple(others)), fitted, flat)
    record = replace(record, notes=(*notes, *remarks, *summary.notes(record, fitted)))
    return Model([fitted[node] for node in dag.nodes], hidden=dag.hidden, record=record)


def _widened(
    rows: TrainingData, columns: Mapping[str, tuple[Variable, Values]], hidden: frozenset[str]
) -> tuple[TrainingData, tuple[str, ...]]:
    """The rows with the other columns that explain their gaps; or a note on why they cannot."""
    if not columns:
        return rows, ()
    from latentia.models.estimation.auxiliaries import with_auxiliaries

    wide = with_auxiliaries(rows, columns, hidden)
    if not (names := [node for node in wide.variables if node not in rows.variables]):
        return rows, ()
    shaped = any(wide.variables[m].shape for node in wide.incomplete for m in wide.members(node))
    if not hidden and not shaped and all(wide.complete(node).any() for node in wide.incomplete):
        return wide, ()
    cause = (
        "hidden nodes"
        if hidden
        else "arrays"
        if shaped
        else "columns that are never filled together"
    )
    return rows, (
        f"{listed(names)} would help to explain the empty cells, but cannot be used beside "
        f"{cause}. Answers may be biased by which cells are empty, unless the graph holds them.",
    )


def _by_imputation(
    record: Record,
    rows: TrainingData,
    wide: TrainingData,
    fitters: Mapping[str, Fitter],
    count: int | None,
    limit: int,
    seed: int,
) -> tuple[dict[str, Kernel], Record]:
    from latentia.models.estimation.imputation import impute

    filled, fits = impute(rows, wide, fitters, count, limit, seed)
    fitted = _fit_complete(fitters, rows, filled, seed)
    more = resampled(fitted, fitters, rows, frozenset(), count, limit, seed)
    others = tuple({**(a or {}), **(b or {})} for a, b in zip_longest(fits, more))
    return fitted | filled, replace(record, em=EmRun(0, converged=None), resamples=others)


def as_dag(graph: Graph) -> Graph:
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


def _fit_complete(
    fitters: Mapping[str, Fitter], rows: TrainingData, later: Collection[str], seed: int
) -> dict[str, Kernel]:
    """The kernels but those for `later`, whose families have gaps."""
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
    fitted = {}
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
        elif isinstance(kernel, Refittable):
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
