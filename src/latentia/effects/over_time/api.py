"""From series to the verdict on a change, and its effect at each later step."""

from collections.abc import Callable, Mapping
from inspect import signature
from itertools import combinations
from typing import Any

from latentia.data.rows.api import RowOptions
from latentia.data.rows.steps import Steps, read_steps
from latentia.discovery.api import discover
from latentia.discovery.results.discovery import Discovery
from latentia.discovery.series.window import check_lags
from latentia.effects.over_time.projections import project
from latentia.effects.over_time.result import EffectOverTime, StepEffect
from latentia.effects.record import Verdict
from latentia.graph.knowledge import Knowledge, checked_knowledge
from latentia.graph.lags import series_of, split
from latentia.runtime.errors import InputError, LimitError
from latentia.runtime.names import as_names
from latentia.runtime.progress import Task
from latentia.runtime.wording import counted, listed
from latentia.stats.intervals import Inference

# The default horizon is this many windows ahead, as far as half of the windows reach.
WINDOWS_AHEAD = 4
MAX_HORIZON = 500
# Each column of unknown order doubles the regressions.
MAX_UNORDERED = 6

_USED = {
    *("data", "treatment", "outcome", "before", "knowledge", "lags", "horizon", "group", "time"),
    *("test", "alpha", "workers", "seed", "columns", "exclude", "types", "encoding"),
}


def over_time(effect: Callable[..., Any], asked: Mapping[str, Any], call: str) -> EffectOverTime:
    """`asked` holds the arguments of `effect`."""
    for name, parameter in signature(effect).parameters.items():
        value, default = asked[name], parameter.default
        if name not in _USED and not (type(value) is type(default) and value == default):
            raise InputError(f"lags cannot be combined with {name}. Leave one of them out.")
    check_lags(asked["lags"])
    pair = (*as_names(asked["treatment"]), *as_names(asked["outcome"]))
    if len(set(pair)) != 2 or len(as_names(asked["treatment"])) != 1 or len(pair) != 2:
        raise InputError("With lags, name one treatment and one other column as the outcome.")
    before = None if asked["before"] is None else as_names(asked["before"])
    columns = asked["columns"] and [
        *dict.fromkeys([*as_names(asked["columns"]), *pair, *(before or ())])
    ]
    rows = RowOptions(asked["group"], asked["time"])
    steps = read_steps(asked["data"], rows, columns, asked["exclude"], asked["types"])
    for name in (*pair, *(before or ())):
        steps.table.index(name)
    change = _change(steps, *pair)
    known = _ordered(checked_knowledge(asked["knowledge"]), pair[0], before)
    search = discover(
        steps, test=asked["test"], alpha=asked["alpha"], knowledge=known, workers=asked["workers"],
        seed=asked["seed"], lags=asked["lags"],
    )  # fmt: skip
    for name in set(pair) & search.left_out.keys():
        raise InputError(f"{name} cannot be used: {search.left_out[name]}. Choose another column.")
    return _answer(
        steps, search, pair, change, _horizon(asked["horizon"], steps, search.lags), call
    )


def _change(steps: Steps, treatment: str, outcome: str) -> str:
    table = steps.table
    for name in (treatment, outcome):
        at = table.index(name)
        levels = table.levels[at]
        if levels[2:] and (table.types[at] == "categorical" or isinstance(levels[0], str)):
            raise InputError(
                f"With lags, {name} must be a number or have two levels, but has {len(levels)}. "
                "Make a column that is 1 for the level in question."
            )
    levels = table.levels[table.index(treatment)]
    if levels and isinstance(levels[0], str):
        return f"{treatment} = {levels[-1]} against {levels[0]}"
    return f"one more unit of {treatment}"


def _ordered(known: Knowledge, treatment: str, before: tuple[str, ...] | None) -> Knowledge:
    if before is None:
        return known
    if known.tiers:
        raise InputError("With lags, `before` and tiers both order one step. Give one of them.")
    return Knowledge([before, [treatment], ["*"]], known.required, known.forbidden)


def _horizon(horizon: Any, steps: Steps, lags: int) -> int:
    if horizon is None:
        enough = steps.count_windows(lags) / 2
        return max(
            k for k in range(WINDOWS_AHEAD * lags + 1) if steps.count_windows(lags + k) >= enough
        )
    if horizon not in range(MAX_HORIZON + 1):
        raise InputError(
            f"With lags, horizon is a whole number up to {MAX_HORIZON}, but is {horizon!r}."
        )
    return int(horizon)


def _same_step(search: Discovery, treatment: str) -> tuple[list[str], list[str]]:
    """The columns that come before the treatment within a step, and those that may."""
    graph, known = search.graph, search.knowledge or Knowledge()
    earlier, unordered = [], []
    for other in series_of(graph.nodes):
        glyph = graph.edge(other, treatment)
        if known.precedes(other, treatment) or (glyph and glyph[2] == ">"):
            earlier.append(other)
        elif glyph == "o-o":
            unordered.append(other)
    return earlier, unordered


def _answer(
    steps: Steps, search: Discovery, pair: tuple[str, ...], change: str, horizon: int, call: str
) -> EffectOverTime:
    (treatment, outcome), lags = pair, search.lags
    earlier, unordered = _same_step(search, treatment)
    held = [*earlier, *(node for node in search.graph.nodes if split(node)[1])]
    verdict, reason = _verdict(search, treatment, outcome, unordered)
    unordered = [] if verdict == "confounded" else unordered
    if len(unordered) > MAX_UNORDERED:
        raise LimitError(f"{reason} They are too many to try every order.")
    choices = [c for size in range(len(unordered) + 1) for c in combinations(unordered, size)]
    effects = []
    with Task("Estimating effects", horizon + 1) as task:
        for ahead in range(horizon + 1) if verdict != "confounded" else ():
            fits = [
                None
                if not ahead and outcome in (*earlier, *more)
                else project(steps, treatment, outcome, [*held, *more], lags, ahead)
                for more in choices
            ]
            effects.append(_step(ahead, fits))
            task.advance()
    levels = steps.table.levels[steps.table.index(outcome)]
    notes = (
        f"Held fixed: every series up to {counted(lags, 'step')} back"
        + f", and {listed(earlier)} at the same step" * bool(earlier)
        + f". The later values of {treatment} run their own course.",
        *(
            f"The outcome is the chance of {outcome} = {v}."
            for v in levels[1:]
            if isinstance(v, str)
        ),
        *(
            f"{name} was left out: {why}."
            for name, why in search.left_out.items()
            if name in steps.table.names
        ),
        *search.notes,
    )
    assumptions = (
        f"Nothing unmeasured, and nothing from before the window, drives both {treatment} and "
        f"{outcome}. A season or a slow drift can.",
        "Effects are linear, and the same throughout.",
    )
    return EffectOverTime(
        treatment, outcome, change, verdict, reason, tuple(effects), tuple(held), assumptions,
        notes, search, call,
    )  # fmt: skip


def _verdict(
    search: Discovery, treatment: str, outcome: str, unordered: list[str]
) -> tuple[Verdict, str]:
    for a, glyph, b in search.graph.favoured().edges:
        if (
            glyph == "<->"
            and set(series_of([a, b])) == {treatment, outcome}
            and search.stands_for_itself(a, b)
        ):
            return "confounded", (
                f"The data point to a hidden cause of both ({a} <-> {b}). Measure it, or vary "
                f"{treatment} at random."
            )
    if unordered:
        return "ambiguous", (
            f"Within one step, the data cannot say whether {treatment} comes before or after "
            f"{listed(unordered)}. Name the columns that come first in `before` (--before)."
        )
    return "assumed", (
        f"The past was held fixed, and {treatment} has its place within a step. That no hidden "
        "series drives both is assumed, and the data cannot prove it."
    )


def _step(ahead: int, fits: list[Inference | None]) -> StepEffect:
    """None stands for an outcome that is settled before the treatment, and so cannot respond."""
    values = tuple(fit.value if fit else 0.0 for fit in fits)
    ends = [end for fit in fits for end in (fit.interval if fit else (0.0, 0.0))]
    if len(fits) > 1:
        return StepEffect(ahead, None, (min(ends), max(ends)), None, values)
    return StepEffect(
        ahead, values[0], (ends[0], ends[1]), fits[0].variance ** 0.5 if fits[0] else 0.0
    )
