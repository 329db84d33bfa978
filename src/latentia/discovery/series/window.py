"""From series, or the graph of a process, to the window that a search runs on."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Literal

import numpy as np

from latentia.data.audit.columns import audit_columns
from latentia.data.rows.steps import MIN_WINDOWS, Steps
from latentia.discovery.options import Options
from latentia.discovery.score_based.boss import best_dag
from latentia.discovery.skeleton.background import Constraints
from latentia.evidence.independence.batch import Batch
from latentia.evidence.independence.oracle import Oracle
from latentia.evidence.independence.registry import choose_test
from latentia.evidence.preparation import prepare
from latentia.evidence.sample import WIDE, Sample
from latentia.graph.knowledge import Knowledge, Pair
from latentia.graph.lags import copies, longest_lag, series_of, split, unrolled, window_nodes
from latentia.runtime.errors import InputError, LimitError, check_count
from latentia.runtime.wording import counted

Lags = int | Literal["auto"]

# "auto" looks back a year of months at most, and less where the window would be wider than this.
MOST_AUTO_LAGS = 12
MOST_AUTO_NODES = 600
# The steps beyond the window in which a hidden series is looked for.
FURTHER_STEPS = 2


def check_lags(lags: object) -> None:
    if isinstance(lags, str | bool) and lags != "auto":
        raise InputError(f'lags is a number of steps or "auto", but is {lags!r}.')
    if lags != "auto":
        check_count("lags", lags)


def window_of_series(steps: Steps, lags: Lags, options: Options) -> tuple[Sample, Options]:
    for name in steps.table.names:
        if split(name)[1]:
            raise InputError(
                f"Column {name!r} is named like a lag, and would be mistaken for one. Leave it "
                "out, as `lags` makes its own, or rename it."
            )
    # Before there are lags, so that an error names only real columns.
    audit_columns(steps.table)
    named = steps.table.names
    steps = steps.levelled()
    # A smooth series is nearly fixed by its own past, so near relations count only within a step.
    within = prepare(steps.table, test=options.test).aside.columns
    steps = steps.without({name: why.reason for name, why in within.items()})
    if lags == "auto":
        asked = longest_lag(options.knowledge.names if options.knowledge else ())
        lags, note = _chosen_lags(steps, options)
        lags = max(lags, asked)
        steps = replace(steps, table=replace(steps.table, notes=(*steps.table.notes, note)))
    sample = _sample(steps, lags, options.test)
    if options.algorithm.weighs_marks:
        sample.wider = _wider(steps, series_of(sample.source.names), lags, options.test)
    knowledge = _over_window(options.knowledge, [*named, *steps.table.structure.taken], lags)
    knowledge = knowledge and knowledge.restricted_to(sample.names)
    return sample, replace(options, lags=lags, knowledge=knowledge)


def window_of_process(process: Oracle, lags: Lags, options: Options) -> tuple[Oracle, Options]:
    """The oracle of the process, unrolled far enough for a path to pass each series twice."""
    if lags == "auto":
        raise InputError('lags="auto" chooses from data. Give an Oracle a number of lags.')
    graph = process.graph
    depth = lags + 2 * len(series_of(graph.nodes)) * longest_lag(graph.nodes)
    oracle = Oracle(unrolled(graph, depth, lags))
    knowledge = _over_window(options.knowledge, series_of(oracle.names), lags)
    return oracle, replace(options, lags=lags, knowledge=knowledge)


def _sample(steps: Steps, lags: int, test: str) -> Sample:
    """A series of which one node is redundant goes whole, or its copies would not match."""
    while True:
        steps.ends(lags)
        nodes = window_nodes(steps.table.names, lags)
        if len(nodes) > WIDE:
            raise LimitError(
                f"The window has {len(nodes):,} nodes, past the limit of {WIDE:,}. Use fewer lags, "
                "or choose `columns`."
            )
        window = steps.window({node: split(node) for node in nodes})
        sample = prepare(window, test=test, claims=_claims, exact_only=True)
        if not (aside := sample.aside.columns):
            return sample
        first = min(aside, key=lambda node: split(node)[::-1])
        steps = steps.without({split(first)[0]: aside[first].reason})


def _wider(steps: Steps, series: Sequence[str], lags: int, test: str) -> Sample | None:
    """The window with as many further steps as leave it half of its rows."""
    for reach in range(lags + FURTHER_STEPS, lags, -1):
        if 2 * steps.count_windows(reach) >= steps.count_windows(lags):
            nodes = {node: split(node) for node in window_nodes(series, reach)}
            # What only the wider window cannot bear is no reason to refuse the search.
            with suppress(InputError):
                return prepare(steps.window(nodes), test=test, claims=None)
    return None


def _claims(nodes: Sequence[str]) -> dict[str, float]:
    """Of nodes that fix each other the latest goes, since it can be no cause of the others."""
    return {node: split(node)[1] for node in nodes}


def _chosen_lags(steps: Steps, options: Options) -> tuple[int, str]:
    """The longest lag of a clear parent, in the order search over the widest window that the rows
    bear: one that keeps half of them, with five for each node."""
    width, windows = len(steps.table.names), steps.count_windows(1)

    def borne(lags: int) -> bool:
        nodes = width * (lags + 1)
        needed = max(windows / 2, 5 * nodes, MIN_WINDOWS)
        return nodes <= MOST_AUTO_NODES and steps.count_windows(lags) >= needed

    widest = max(filter(borne, range(2, MOST_AUTO_LAGS + 1)), default=1)
    sample = _sample(steps, widest, options.test)
    parents = best_dag(sample, Constraints.of(sample.names, stationary=True))[0]
    links = [(a, b, sorted(own - {a})) for b, own in enumerate(parents) for a in sorted(own)]
    p_values = choose_test(sample).p_values(Batch.of(links)) if links else np.empty(0)
    # One chance link among all that were open would lengthen the window, hence Bonferroni's bound.
    clear = p_values < options.alpha / (width * width * widest)
    lags = max(
        longest_lag(sample.names[a] for (a, _, _), ok in zip(links, clear, strict=True) if ok), 1
    )
    if lags == widest:
        return lags, (
            f"The window was chosen from the data. Links reach {counted(lags, 'step')} back, the "
            "most that was tried, so longer ones may be missed."
        )
    # A tail is shown by a cause of the cause, which lies a step further back.
    return lags + 1, (
        f"The window was chosen from the data: up to {counted(widest, 'step')} back, no link "
        f"is clear beyond {counted(lags, 'step')}. One more was added, which helps to tell causes."
    )


def _over_window(knowledge: Knowledge | None, series: list[str], lags: int) -> Knowledge | None:
    """Each statement with its copies. To forbid a pair of plain names forbids it at every lag."""
    if knowledge is None:
        return None
    for name in knowledge.names:
        if split(name)[1] > lags:
            raise InputError(
                f"The knowledge names {name}, which lies outside the window. Raise lags."
            )
        if split(name)[1] and name in knowledge.tier_of:
            raise InputError(f"Tiers order the series within one step, so they cannot hold {name}.")
    knowledge.check_names(window_nodes(series, lags))
    for a, b in knowledge.required:
        if split(a)[1] < split(b)[1]:
            raise InputError(f"The required edge {a} --> {b} points back in time. Turn it round.")

    def at_every_lag(a: str, b: str) -> list[Pair]:
        plain = not (split(a)[1] or split(b)[1])
        return [(cause, b) for cause in (window_nodes([a], lags) if plain else [a])]

    forbidden = (pair for stated in knowledge.forbidden for pair in at_every_lag(*stated))
    return Knowledge(
        knowledge.over(series).tiers,
        [copy for pair in knowledge.required for copy in copies(*pair, lags)],
        [copy for pair in forbidden for copy in copies(*pair, lags)],
    )
