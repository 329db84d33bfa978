"""From a table to a causal graph."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from typing import Any

from latentia.data.api import Data, column_names
from latentia.data.rows.api import Role, RowOptions, searched_columns, with_structure
from latentia.data.rows.steps import Steps, read_steps
from latentia.data.source import Types
from latentia.discovery.build import result_of
from latentia.discovery.context_variables import read_with_context
from latentia.discovery.experiments.conditions import Soft, conditions_of, read_trials
from latentia.discovery.experiments.responses import OracleResponses, TableResponses
from latentia.discovery.options import Budget, Options
from latentia.discovery.results.discovery import Discovery
from latentia.discovery.run import Run, resolved
from latentia.discovery.scales import with_scales_as_numbers
from latentia.discovery.series.window import Lags, check_lags, window_of_process, window_of_series
from latentia.discovery.subsampling import stability
from latentia.evidence.claims import claims_of
from latentia.evidence.independence.batch import IndependenceTest
from latentia.evidence.independence.function import FunctionTest, TestFunction
from latentia.evidence.independence.oracle import Oracle
from latentia.evidence.preparation import prepare
from latentia.evidence.sample import Sample
from latentia.graph.knowledge import Knowledge, checked_knowledge
from latentia.latent.result import Latents
from latentia.runtime.calls import describe_call
from latentia.runtime.decoding import with_encoding
from latentia.runtime.errors import InputError, check_count, unknown_name
from latentia.runtime.executor import Executor, Workers, open_executor
from latentia.runtime.names import Name, Names, as_names


def discover(
    data: Data | Oracle | Sample | Steps,
    method: str = "auto",
    test: str | TestFunction = "auto",
    alpha: float = 0.01,
    knowledge: Knowledge | None = None,
    targets: Names | None = None,
    selection_bias: bool = False,
    max_order: int | None = None,
    resamples: int = 0,
    workers: Workers = None,
    seed: int = 0,
    *,
    group: Role = None,
    time: Role = None,
    weights: Name | None = None,
    lags: Lags = 0,
    experiments: Names | None = None,
    soft: Soft = None,
    columns: Names | None = None,
    exclude: Names | None = None,
    types: Types = None,
    context: Names | None = None,
    latents: Latents = False,
    colliders: str = "auto",
    clusters: bool = False,
    prefilter: int = 0,
    max_tests: float | None = None,
    time_limit: float | None = None,
    encoding: str | None = None,
) -> Discovery:
    """Learn what the data can say about the causal graph over their columns.

    A search that reaches a limit, or Ctrl-C, gives its last finished round, marked incomplete.

    Args:
        data: A frame, an Arrow table, a dict of columns, a 2-D array, a path, a `Covariance` or an
            `Oracle`.
        method: auto, icd, fci, rfci or fci+, which allow hidden causes and give a PAG; or pc, snap
            or boss, which assume none and give a CPDAG; or lingam, which also assumes linear
            relations and directs edges by noise that is not Gaussian.
        test: auto, fisher_z, rank, chi2, g2, mixed, kci, rcot, or a function `(x, y, given) -> p`.
            With a function, `data` only supplies the names, and may be a list of them.
        alpha: A p-value above this is read as independence.
        knowledge: Tiers of time, and required or forbidden edges.
        targets: Examine only the columns that may cause these.
        selection_bias: Allow that rows were selected by something that the columns affect.
        max_order: Stop at this size of conditioning set.
        resamples: Repeat the search on this many random halves of the rows, for `stability`.
        workers: A number of threads, or a `distributed.Client`. The answer does not depend on it.
        seed: The seed of everything random.
        group: The column of clinics, people or sampling units, whose rows share their luck. By
            default one is looked for; False says that there is none.
        time: The column of dates or periods, of one series or of each group. Likewise.
        weights: The column of sampling weights. Their scale does not matter.
        lags: Read the rows as steps in time, and look this many back; "auto" chooses. The nodes are
            then `x`, `x[-1]` and so on, and each `group` is a series of its own.
        experiments: The column that names the nodes set in each row, as in "b" or "b+d"; empty or
            "none" where nothing was. For an `Oracle`, a list of such labels.
        soft: The labels in that column of conditions that set nothing outright, such as drugs. A
            dict gives each its targets, or None where those are to be found.
        columns: Use only these columns.
        exclude: Leave these columns out.
        types: "continuous", "ordinal" or "categorical", by column, where the inferred type is
            wrong.
        context: Columns such as site or condition, which may act on any other and have no cause.
        latents: True to find factors, and search over them and the remaining columns. Or give a
            result of `find_latents`, or each factor's items, as `{"speed": ["x7", "x8", "x9"]}`.
        colliders: How an unshielded triple is decided: auto, majority, max_p, conservative or
            standard.
        clusters: With kci, rcot or a function, save tests by trying likely separators first.
        prefilter: With `targets`, prune up to this order before the search proper.
        max_tests: Stop after this many tests; `math.inf` lifts the default limit.
        time_limit: Stop after this many seconds.
        encoding: That of a text file, such as "cp1250", where it is guessed wrongly.

    Returns:
        The graph, with the evidence for each edge.

    Examples:
        >>> data = lt.simulate("A --> C <-- B", 5000, weights=0.8).data
        >>> lt.discover(data).graph.edge("A", "C")
        'o->'
    """
    call = describe_call(discover, locals())
    data = with_encoding(data, encoding)
    check_count("resamples", resamples)
    checked_knowledge(knowledge)
    check_lags(lags)
    budget = Budget(max_order, max_tests, time_limit)
    options = Options(
        method, test, alpha, knowledge, as_names(targets), selection_bias, seed,
        as_names(context), colliders, clusters, prefilter, lags=int(lags == "auto" or lags),
        experiments=experiments is not None,
    )  # fmt: skip
    has_rows = not (callable(test) or isinstance(data, IndependenceTest))
    if resamples and not has_rows:
        raise InputError("Resampling needs a table's rows and one of the built-in tests.")
    rows = RowOptions(group, time, weights)
    if not has_rows:
        rows.require_none("an Oracle or your own test")
    if lags and latents:
        raise InputError("lags cannot be combined with latents. Leave one of them out.")
    if experiments is not None:
        for other in (*rows.named, *["latents"] * bool(latents), *["resamples"] * bool(resamples)):
            raise InputError(f"experiments cannot be combined with {other}. Leave one of them out.")
        with _executor(workers, has_rows) as executor:
            run = _experiments(data, experiments, soft, options, columns, exclude, types)
            return _finish(run, budget, executor, call)
    if soft:
        raise InputError("soft names conditions in the column of `experiments`. Name that too.")
    if lags:
        data, options = _window(data, lags, options, rows, columns, exclude, types)
    elif has_rows and not isinstance(data, Sample):
        scopes = searched_columns(columns, exclude, types, (*options.targets, *options.context))
        data = with_structure(data, rows, scopes, rows=bool(latents))
    if latents:
        from latentia.discovery.factors import read_with_factors

        data, options = read_with_factors(data, latents, options, columns, exclude, types)
        columns = exclude = types = None
    with _executor(workers, has_rows) as executor:
        run = _start(
            data,
            options,
            columns,
            exclude,
            types,
            keep_rows=resamples > 0 or options.algorithm.directs is not None,
        )
        found = _finish(run, budget, executor, call)
        if resamples and run.sample and run.stopped != "interrupt":
            shares = stability(run.sample, run.options, budget, found.graph, resamples, executor)
            found = replace(found, resamples=resamples, stability=shares)
    return found


def rounds(
    data: Data | Oracle,
    test: str | TestFunction = "auto",
    alpha: float = 0.01,
    knowledge: Knowledge | None = None,
    targets: Names | None = None,
    selection_bias: bool = False,
    workers: Workers = None,
    seed: int = 0,
    *,
    group: Role = None,
    time: Role = None,
    weights: Name | None = None,
    columns: Names | None = None,
    exclude: Names | None = None,
    types: Types = None,
    context: Names | None = None,
    encoding: str | None = None,
) -> Iterator[Discovery]:
    """ICD's graph after each round of tests.

    Args:
        data: A frame, an Arrow table, a dict of columns, a 2-D array, a path, a `Covariance` or an
            `Oracle`.
        test: auto, fisher_z, rank, chi2, g2, mixed, kci, rcot, or a function `(x, y, given) -> p`.
            With a function, `data` only supplies the names, and may be a list of them.
        alpha: A p-value above this is read as independence.
        knowledge: Tiers of time, and required or forbidden edges.
        targets: Examine only the columns that may cause these.
        selection_bias: Allow that rows were selected by something that the columns affect.
        workers: A number of threads, or a `distributed.Client`. The answer does not depend on it.
        seed: The seed of everything random.
        group: The column of clinics, people or sampling units, whose rows share their luck. By
            default one is looked for; False says that there is none.
        time: The column of dates or periods, of one series or of each group. Likewise.
        weights: The column of sampling weights. Their scale does not matter.
        columns: Use only these columns.
        exclude: Leave these columns out.
        types: "continuous", "ordinal" or "categorical", by column, where the inferred type is
            wrong.
        context: Columns such as site or condition, which may act on any other and have no cause.
        encoding: That of a text file, such as "cp1250", where it is guessed wrongly.

    Yields:
        A `Discovery` with its `guarantee`. The last one is `complete`.

    Examples:
        >>> data = lt.simulate("A --> B --> C", 2000).data
        >>> [len(found.graph.edges) for found in lt.rounds(data)]
        [3, 2]
    """
    arguments = {name: value for name, value in locals().items() if name != "data"}
    found = discover(data, "icd", max_order=0, **arguments)
    yield found
    while not found.complete and found.stopped == "max_order":
        found = found.resume(max_order=found.order + 1, workers=workers)
        yield found


def _window(
    data: Any, lags: Lags, options: Options, rows: RowOptions, *chosen: Any
) -> tuple[Oracle | Sample, Options]:
    if isinstance(data, Oracle):
        return window_of_process(data, lags, options)
    if callable(options.test) or isinstance(data, IndependenceTest | Sample):
        raise InputError("lags needs a table and one of the built-in tests, or an Oracle.")
    return window_of_series(read_steps(data, rows, *chosen), lags, options)


def _experiments(data: Any, experiments: Names, soft: Soft, options: Options, *chosen: Any) -> Run:
    labels = as_names(experiments)
    if isinstance(data, Oracle):
        conditions = [each for each in conditions_of(labels, data.names, soft) if each]
        if not conditions or options.test != "auto" or any(chosen):
            raise InputError(
                "Give an Oracle at least one experiment, and no test, columns or types."
            )
        return Run(data, resolved(options, None), OracleResponses(data, conditions))
    if callable(options.test) or isinstance(data, IndependenceTest | Sample) or len(labels) != 1:
        raise InputError("experiments names one column of a table, and needs a built-in test.")
    trials = read_trials(data, labels[0], soft, *chosen)
    claims = partial(claims_of, options.knowledge or Knowledge(), ())
    audited = prepare(trials.table, test=options.test, claims=claims).whole()
    responses = TableResponses(trials, audited, options.test, options.seed)
    return Run(responses.sample, resolved(options, responses.sample), responses)


def _start(
    data: Any, options: Options, columns: Any, exclude: Any, types: Any, keep_rows: bool
) -> Run:
    if isinstance(data, IndependenceTest):
        if options.test != "auto" or columns or exclude or types:
            raise InputError("An Oracle is its own test, and takes no test, columns or types.")
        return Run(data, resolved(options, None))
    if callable(options.test):
        names = _chosen_names(data, columns, exclude)
        return Run(FunctionTest(names, options.test), resolved(options, None))
    if options.context:
        data, context = read_with_context(data, options.context, columns, exclude, types)
        merged = set(options.context) - set(context)
        if knowledge := options.knowledge:
            tiers = [[name for name in tier if name not in merged] for tier in knowledge.tiers]
            knowledge = Knowledge(tiers, knowledge.required, knowledge.forbidden)
        options = replace(options, context=context, knowledge=knowledge)
        columns = exclude = types = None
    asked = (*options.targets, *options.context)
    claims = partial(claims_of, options.knowledge or Knowledge(), asked)
    sample = prepare(
        data,
        columns=columns,
        exclude=exclude,
        types=types,
        test=options.test,
        keep_rows=keep_rows,
        claims=claims,
    )
    if options.reads_scales and sample is not data:
        sample = with_scales_as_numbers(sample, options.context)
    return Run(sample, resolved(options, sample))


def _chosen_names(data: Any, columns: Any, exclude: Any) -> tuple[str, ...]:
    only_names = isinstance(data, list | tuple) and all(isinstance(n, str | int) for n in data)
    names = as_names(data if only_names else column_names(data))
    for name in (*as_names(columns), *as_names(exclude)):
        if name not in names:
            raise unknown_name("column", name, names)
    if len(set(names)) < len(names):
        raise InputError(f"Two columns are called {max(names, key=names.count)!r}. Rename one.")
    return tuple(sorted(set(as_names(columns) or names) - set(as_names(exclude))))


def _executor(workers: Workers, built_in_test: bool) -> AbstractContextManager[Executor]:
    """A user's function may not be safe on threads, so it gets them only on request."""
    return open_executor(1 if workers is None and not built_in_test else workers)


def _finish(run: Run, budget: Budget, executor: Executor, call: str) -> Discovery:
    run.advance(budget, executor)
    found = result_of(run, executor, call)
    if run.finished or not run.options.algorithm.anytime:
        return found
    return replace(found, _resume=partial(_resumed, run, call))


def _resumed(
    run: Run, call: str, max_order: Any, max_tests: Any, time_limit: Any, workers: Workers
) -> Discovery:
    limits = {"max_order": max_order, "max_tests": max_tests, "time_limit": time_limit}
    stated = ", ".join(f"{name}={value}" for name, value in limits.items() if value is not None)
    with _executor(workers, run.sample is not None) as executor:
        return _finish(run.copy(), Budget(**limits), executor, f"{call}.resume({stated})")
