"""From a table to an effect."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast, get_args

from latentia.data.table import State
from latentia.discovery.results.discovery import Discovery
from latentia.effects.assemble import Context, answer
from latentia.effects.fit import EstimationOptions, UnsupportedError
from latentia.effects.identification.finding import Finding
from latentia.effects.identification.search import SearchOptions
from latentia.effects.question import Question, with_learned_graph, with_search, with_stated_graph
from latentia.effects.result import Effect, EffectTable, Estimand
from latentia.evidence.independence.registry import TESTS
from latentia.graph.graph import Graph
from latentia.graph.knowledge import Knowledge, checked_knowledge
from latentia.runtime.calls import describe_call
from latentia.runtime.decoding import with_encoding
from latentia.runtime.errors import InputError, check_choice, check_count, check_share
from latentia.runtime.executor import Workers
from latentia.runtime.names import Names, as_names
from latentia.runtime.progress import Task


def effect(
    data: Any,
    treatment: Names,
    outcome: Names,
    before: Names | None = None,
    knowledge: Knowledge | None = None,
    graph: Any = None,
    estimand: str = "ate",
    *,
    control: State | None = None,
    outcome_model: Any = None,
    treatment_model: Any = None,
    test: str = "auto",
    alpha: float = 0.01,
    resamples: int = 0,
    workers: Workers = None,
    seed: int = 0,
    columns: Names | None = None,
    exclude: Names | None = None,
    types: Any = None,
    encoding: str | None = None,
) -> Any:
    """What `treatment` does to `outcome`: an `Effect`, with a verdict on how far to trust it.

    A list of treatments or of outcomes gives an `EffectTable` of all pairs, from one search.

    Args:
        data: A frame, Arrow table, 2-D array, path or `Covariance`.
        before: The columns settled before the treatment, which in turn precedes the outcome.
            Other columns are left out unless `knowledge` names them.
        graph: Your own graph or its text, which is trusted and checked against the data. A
            `Discovery`, a PAG or a CPDAG counts as learned, and has to hold up like our own.
        estimand: "ate" for the average effect, or "att" for the effect on the treated.
        control: The treatment's level that the others are compared with.
        outcome_model, treatment_model: scikit-learn estimators to use in place of splines.
        test, alpha: The search's independence test and its level, as in `discover`.
        resamples: Repeat search and verdict on this many halves of the rows, for `stability`.
        workers: A number of threads, or a `distributed.Client`. The answer does not depend on it.
        columns, exclude, types: Choose columns, and declare their types.
    """
    call = describe_call(effect, locals())
    data = with_encoding(data, encoding)
    check_choice("estimand", estimand, get_args(Estimand))
    check_choice("test", test, TESTS)
    check_share("alpha", alpha)
    check_count("resamples", resamples)
    check_count("seed", seed)
    question = Question(
        data, as_names(treatment), as_names(outcome), columns, exclude, types, control
    )
    plan = SearchOptions(checked_knowledge(knowledge), test, alpha, seed)
    if graph is None:
        context, findings = with_search(question, plan, before, resamples, workers)
    elif before is not None or knowledge or resamples:
        raise InputError(
            "`before`, `knowledge` and `resamples` guide a search, and with `graph` none is run. "
            "Put what you know in the graph, or leave the graph out."
        )
    elif isinstance(graph, Discovery):
        context, findings = with_learned_graph(question, plan, graph)
    elif (drawn := Graph.of(graph)).kind in ("pag", "cpdag"):
        context, findings = with_learned_graph(question, plan, drawn)
    else:
        context, findings = with_stated_graph(question, plan, drawn)
    options = EstimationOptions(
        cast(Estimand, estimand), control, outcome_model, treatment_model, seed
    )
    if _is_one(treatment) and _is_one(outcome):
        return replace(answer(context, findings[0], *question.pairs[0], options), call=call)
    return _table(context, findings, question, options, call)


def _is_one(names: Names) -> bool:
    return isinstance(names, str) or not hasattr(names, "__iter__")


def _table(
    context: Context,
    findings: Sequence[Finding],
    question: Question,
    options: EstimationOptions,
    call: str,
) -> EffectTable:
    effects: list[Effect] = []
    refused = []
    with Task("Estimating effects", len(findings)) as task:
        for finding, (x, y) in zip(findings, question.pairs, strict=True):
            try:
                effects.append(replace(answer(context, finding, x, y, options), call=call))
            except UnsupportedError as error:
                refused.append((x, y, str(error)))
            task.advance()
    return EffectTable(tuple(effects), tuple(refused), context.graph, call)
