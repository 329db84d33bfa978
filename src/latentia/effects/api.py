"""From a table to an effect."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypedDict, Unpack, get_args, overload

from latentia.data.api import Data, column_names, opened
from latentia.data.rows.api import Role, RowOptions, known_types
from latentia.data.source import Types
from latentia.data.table import State, Table
from latentia.discovery.results.discovery import Discovery
from latentia.discovery.series.window import Lags
from latentia.effects.analyses.requests import Doses, Requests
from latentia.effects.assemble import Context, answer
from latentia.effects.designs.registered import as_planned
from latentia.effects.designs.registry import identify
from latentia.effects.estimators.registry import NAMED
from latentia.effects.fit import EstimationOptions, Learner, UnsupportedError
from latentia.effects.identification.finding import Finding
from latentia.effects.identification.search import SearchOptions
from latentia.effects.identification.verdict import Pair
from latentia.effects.over_time.api import over_time
from latentia.effects.over_time.result import EffectOverTime
from latentia.effects.question import EventOptions, Question
from latentia.effects.record import Estimand, Scale
from latentia.effects.result import Effect, EffectTable
from latentia.effects.studies import Design, Rollout
from latentia.evidence.independence.registry import TESTS
from latentia.graph.graph import Graph, GraphLike
from latentia.graph.knowledge import Knowledge, checked_knowledge
from latentia.latent.result import HiddenCauses, Latents
from latentia.runtime.calls import describe_call
from latentia.runtime.decoding import with_encoding
from latentia.runtime.errors import InputError, check_choice, check_count, check_share
from latentia.runtime.executor import Executor, Workers, open_executor
from latentia.runtime.names import Name, Names, as_names
from latentia.runtime.progress import Task


class _Options(TypedDict, total=False):
    design: Design | None
    scale: Scale
    by: Names | None
    through: Names | None
    doses: Doses
    adjust: Names | None
    estimator: str
    group: Role
    time: Role
    weights: Name | None
    strata: Name | None
    event: Role
    horizon: float | None
    cause: State | None
    censored: State | None
    control: State | None
    latents: Latents
    outcome_model: Learner | None
    treatment_model: Learner | None
    test: str
    alpha: float
    resamples: int
    workers: Workers
    seed: int
    columns: Names | None
    exclude: Names | None
    types: Types
    encoding: str | None


@overload
def effect(
    data: Data, treatment: Name, outcome: Name, before: Names | None = ...,
    knowledge: Knowledge | None = ..., graph: GraphLike | None = ..., estimand: Estimand = ...,
    *, lags: Lags, **options: Unpack[_Options],
) -> EffectOverTime: ...  # fmt: skip
@overload
def effect(  # type: ignore[overload-overlap]  # Text is iterable, yet it is one name.
    data: Data, treatment: Name, outcome: Name, before: Names | None = ...,
    knowledge: Knowledge | None = ..., graph: GraphLike | None = ..., estimand: Estimand = ...,
    **options: Unpack[_Options],
) -> Effect: ...  # fmt: skip
@overload
def effect(
    data: Data, treatment: Names, outcome: Names, before: Names | None = ...,
    knowledge: Knowledge | None = ..., graph: GraphLike | None = ..., estimand: Estimand = ...,
    **options: Unpack[_Options],
) -> EffectTable: ...  # fmt: skip
def effect(
    data: Data,
    treatment: Names,
    outcome: Names,
    before: Names | None = None,
    knowledge: Knowledge | None = None,
    graph: GraphLike | None = None,
    estimand: Estimand = "ate",
    *,
    design: Design | None = None,
    scale: Scale = "difference",
    by: Names | None = None,
    through: Names | None = None,
    doses: Doses = None,
    adjust: Names | None = None,
    estimator: str = "auto",
    group: Role = None,
    time: Role = None,
    weights: Name | None = None,
    strata: Name | None = None,
    event: Role = None,
    horizon: float | None = None,
    lags: Lags = 0,
    cause: State | None = None,
    censored: State | None = None,
    control: State | None = None,
    latents: Latents = False,
    outcome_model: Learner | None = None,
    treatment_model: Learner | None = None,
    test: str = "auto",
    alpha: float = 0.01,
    resamples: int = 0,
    workers: Workers = None,
    seed: int = 0,
    columns: Names | None = None,
    exclude: Names | None = None,
    types: Types = None,
    encoding: str | None = None,
) -> Effect | EffectTable | EffectOverTime:
    """What `treatment` does to `outcome`, with a verdict on how far to trust it.

    Args:
        data: A frame, an Arrow table, a dict of columns, a 2-D array, a path or a `Covariance`.
        treatment: The possible cause, or several.
        outcome: What it may affect, or several.
        before: The columns settled before the treatment, which in turn precedes the outcome. Other
            columns are left out unless `knowledge` names them.
        knowledge: Tiers of time, and required or forbidden edges.
        graph: Your own graph or its text, which is trusted and checked against the data. A
            `Discovery`, a PAG or a CPDAG counts as learned, and has to hold up like our own.
        estimand: "ate" for the average treatment effect, or "att" for the effect on the treated.
        design: How the study gets past hidden causes: `Trial()`, `Instrument(names)`, `Panel()`,
            `Rollout()`, `Cutoff(column, value)` or `Proxies(names)`. `before` are its covariates.
        scale: "difference", "ratio" (of risks or of means) or "odds_ratio".
        by: The earlier columns in whose subgroups the effect is wanted too, or "auto" to find them.
        through: The mediators, at which the effect is split into a direct and an indirect one.
        doses: The values of a continuous treatment at which the mean outcome is wanted, or "auto".
        adjust: Adjust for exactly these columns, as planned. `objections` says what speaks against.
        estimator: "auto", or as planned: "regression", "logistic", "ipw" or "aipw".
        group: The column of clinics, people or sampling units, whose rows share their luck. By
            default one is looked for; False says that there is none.
        time: The column of dates or periods, of one series or of each group. Likewise.
        weights: The column of sampling weights. Their scale does not matter.
        strata: The column of the strata within which rows or groups were sampled.
        event: The column that is 1 where the outcome, a time, ended in the event, 0 where it was
            censored, and anything else for a competing event. False says that there is none.
        horizon: The time at which risks are compared. By default, one that enough rows reach.
        lags: Read the rows as steps in time, and hold this many past ones fixed; "auto" chooses.
            The answer is then an `EffectOverTime`, for each step up to `horizon`.
        cause: The value of `event` that is asked about, if it is not 1.
        censored: The value of `event` that marks censored rows, if it is not 0.
        control: The treatment's level that the others are compared with.
        latents: Factors, which can then be the treatment, the outcome or covariates: True to find
            them, a result of `find_latents`, or each one's items, as in `discover`.
        outcome_model: A scikit-learn estimator for the outcome regression, in place of splines.
        treatment_model: The same for the propensity score.
        test: The independence test, as in `discover`.
        alpha: Its level.
        resamples: Repeat search and verdict on this many halves of the rows, for `stability`.
        workers: A number of threads, or a `distributed.Client`, for tests, resamples, subgroups and
            the pairs of a table. The answer does not depend on it.
        seed: The seed of everything random.
        columns: Use only these columns.
        exclude: Leave these columns out.
        types: "continuous", "ordinal" or "categorical", by column, where the inferred type is
            wrong.
        encoding: That of a text file, such as "cp1250", where it is guessed wrongly.

    Returns:
        An `Effect`. A list of treatments or of outcomes gives an `EffectTable` of all pairs, from
        one search.

    Examples:
        >>> data = lt.simulate("age --> dose --> cure; age --> cure", 5000, weights=0.8).data
        >>> answer = lt.effect(data, "dose", "cure", before="age")
        >>> answer.verdict, round(answer.estimate, 1), answer.adjustment
        ('assumed', 0.8, ('age',))
    """
    call = describe_call(effect, locals())
    data = with_encoding(data, encoding)
    if lags:
        return over_time(effect, locals(), call)
    check_choice("estimand", estimand, get_args(Estimand))
    check_choice("scale", scale, get_args(Scale))
    check_choice("estimator", estimator, ["auto", *NAMED])
    check_choice("test", test, TESTS)
    check_share("alpha", alpha)
    check_count("resamples", resamples)
    check_count("seed", seed)
    search = SearchOptions(checked_knowledge(knowledge), test, alpha, seed)
    drawn = graph if graph is None or isinstance(graph, Discovery) else Graph.of(graph)
    asked = as_names(treatment), as_names(outcome)
    rows, events = (
        RowOptions(group, time, weights, strata),
        EventOptions(event, horizon, cause, censored),
    )
    requests, data = Requests.of(by, through, doses), opened(data)
    planned = None if adjust is None else tuple(dict.fromkeys(as_names(adjust)))
    beside = (*(planned or ()), *requests.by)
    if graph is None and (before is not None or planned is not None):
        before = tuple(dict.fromkeys([*as_names(before), *beside]))
    if requests.doses is not None:
        types = {**dict.fromkeys(asked[0], "continuous"), **known_types(types, column_names(data))}
    own_models = outcome_model is not None or treatment_model is not None
    latents = latents or _latents_behind(graph, (*asked[0], *asked[1]))
    question = _asking(latents)(
        data, *asked, columns, exclude, types, control, search, before, drawn, resamples, workers,
        rows, events, beside, requests.through, bool(requests), design,
        planned is not None or estimator != "auto",
        bool(requests or latents) or own_models or scale != "difference",
    )  # fmt: skip
    context, findings = identify(question)
    context = question.corrected(context) if latents else context
    context = _with_requests(context, question, requests)
    options = EstimationOptions(
        estimand, control, outcome_model, treatment_model, seed, question.follow_up, horizon, scale,
        estimator, planned, isinstance(design, Rollout),
    )  # fmt: skip
    # Each estimate at work holds its own copy of the rows, so they get threads only on request.
    with open_executor(1 if workers is None else workers) as executor:
        if not question.pairs[1:]:
            context = replace(context, requests=replace(context.requests, executor=executor))
        if _is_one(treatment) and _is_one(outcome):
            return _answer(context, findings[0], question.pairs[0], options, call)
        return _table(context, findings, question.pairs, options, call, executor)


def _latents_behind(graph: object, asked: Sequence[str]) -> Latents:
    """The factors that come with a graph."""
    if isinstance(graph, HiddenCauses) and not graph.latents.keys().isdisjoint(asked):
        return graph
    return graph.factors if isinstance(graph, Discovery) else False


def _asking(latents: Latents) -> Callable[..., Any]:
    """The kind of question. Most need nothing of factors, which are slow to load."""
    if not latents:
        return Question
    from latentia.effects.factors.question import FactorQuestion

    return partial(FactorQuestion, latents=latents)


def _with_requests(context: Context, question: Question, requests: Requests) -> Context:
    """With the columns that the verdict did not need."""
    source, wanted = context.source, (*question.beside, *question.mediators)
    more = [name for name in dict.fromkeys(wanted) if name not in source.names]
    if not isinstance(source, Table):
        if requests or more:
            raise InputError(
                "`by`, `through` and `doses` need rows, which a covariance matrix lacks, and "
                "`adjust` must name columns that the graph has."
            )
        return context
    if more:
        source = source.joined(question.read_beside(more))
    if requests.through and not context.stated:
        known, used = question.search.knowledge, {*question.asked, *wanted, *question.earlier}
        between = (n for n in known.names if any(known.precedes(n, m) for m in requests.through))
        requests = replace(requests, others=question.read_others(used), between=tuple(between))
    left_out = {name: why for name, why in context.left_out.items() if name not in more}
    return replace(
        context, source=source, left_out=left_out, requests=requests, index=question.index
    )


def _answer(
    context: Context, finding: Finding, pair: Pair, options: EstimationOptions, call: str
) -> Effect:
    found = (as_planned if options.planned else answer)(context, finding, *pair, options)
    return replace(found, call=call)


def _is_one(names: Names) -> bool:
    return isinstance(names, str) or not hasattr(names, "__iter__")


def _table(
    context: Context,
    findings: Sequence[Finding],
    pairs: Sequence[Pair],
    options: EstimationOptions,
    call: str,
    executor: Executor,
) -> EffectTable:
    effects: list[Effect] = []
    refused = []
    # No estimate reads the search, which would travel back with each answer.
    shared = replace(context, search=None), options, call
    answers = executor.map(_answer_or_refusal, shared, zip(findings, pairs, strict=True))
    with Task("Estimating effects", len(findings)) as task:
        for pair, found in zip(pairs, answers, strict=True):
            if isinstance(found, str):
                refused.append((*pair, found))
            else:
                effects.append(replace(found, graph=context.graph, search=context.search))
            task.advance()
    return EffectTable(tuple(effects), tuple(refused), context.graph, call)


def _answer_or_refusal(
    shared: tuple[Context, EstimationOptions, str], asked: tuple[Finding, Pair]
) -> Effect | str:
    context, options, call = shared
    try:
        return _answer(context, *asked, options, call)
    except UnsupportedError as error:
        return str(error)
