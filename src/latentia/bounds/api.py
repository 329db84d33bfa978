"""Bounds on what a treatment does, where hidden causes keep the data from giving one number."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from latentia.bounds.estimands import ESTIMANDS, Comparand
from latentia.bounds.frequencies import measure
from latentia.bounds.inputs import BoundsInput, experiment_facts
from latentia.bounds.response_types import Extremes, Fact, ResponseProgramme
from latentia.bounds.result import CausalBounds
from latentia.data.api import Data
from latentia.data.reference_level import require_clear_control
from latentia.data.source import Types
from latentia.data.table import State, Table
from latentia.graph.graph import Graph
from latentia.optimize.program import TIME_LIMIT, Deadline, Interval
from latentia.runtime.calls import describe_call
from latentia.runtime.decoding import with_encoding
from latentia.runtime.errors import InputError, check_choice, check_share
from latentia.runtime.names import Name

_MANSKI_ESTIMANDS = ("ate", "att", "risk")
# Part of the risk goes to Manski's interval, which is the narrower one where the graph adds little.
_MANSKI_SHARE = 0.1
_BISECTIONS = 12


def causal_bounds(
    data: Data,
    treatment: Name,
    outcome: Name,
    *,
    instrument: Name | None = None,
    graph: Graph | str | None = None,
    estimand: str = "ate",
    treated: State | None = None,
    control: State | None = None,
    event: State | None = None,
    experiment: Data | None = None,
    monotone: bool = False,
    counts: Name | None = None,
    types: Types = None,
    level: float = 0.95,
    time_limit: float = TIME_LIMIT,
    encoding: str | None = None,
) -> CausalBounds:
    """Bound the effect of a discrete treatment on the probability of one state of the outcome.

    With no more arguments nothing is assumed of hidden causes (Manski 1990).

    Args:
        data: A pandas or polars frame, an Arrow table, a dict of columns, a 2-D array or a path.
        treatment: The cause.
        outcome: The effect.
        instrument: An instrumental variable, for the bounds of Balke and Pearl (1997).
        graph: A DAG or ADMG, for the bounds of its response types.
        estimand: "ate", "att", "risk" (of the event, were everyone treated), or the probability of
            necessity, sufficiency or both: "pn", "ps", "pns" (Tian and Pearl 2000).
        treated: The treatment's state of interest.
        control: The state to compare it with.
        event: The outcome's state to count.
        experiment: Randomised rows from the same population, or the event's exact probability under
            each state of the treatment.
        monotone: Assume that the treatment never prevents the event.
        counts: A column that says how many cases each row stands for.
        types: "continuous", "ordinal" or "categorical", by column, where the inferred type is
            wrong.
        level: The confidence of the interval.
        time_limit: The seconds after which outer bounds must do.
        encoding: That of a text file, such as "cp1250", where it is guessed wrongly.

    Returns:
        The bounds, and an interval that adds sampling error.

    Examples:
        >>> data = {"X": [0, 0, 1, 1], "Y": [0, 1, 0, 1], "n": [400, 100, 200, 300]}
        >>> bounds = lt.causal_bounds(data, "X", "Y", counts="n")
        >>> round(bounds.lower, 2), round(bounds.upper, 2)
        (-0.3, 0.7)
    """
    call = describe_call(causal_bounds, locals())
    data = with_encoding(data, encoding)
    check_choice("estimand", estimand, ESTIMANDS)
    check_share("level", level)
    deadline, risk = Deadline.after(time_limit), 1 - level
    x, y = str(treatment), str(outcome)
    z, counts = (None if name is None else str(name) for name in (instrument, counts))
    drawn, method, assumed = _design(x, y, z, graph)
    study = BoundsInput.read(data, drawn, (x, y) if z is None else (x, y, z), counts, types)
    contrast = Comparand.choose(
        x, y, study.states[x], study.states[y], treated=treated, control=control, event=event
    )
    if treated is None and control is None and (monotone or estimand != "ate"):
        require_clear_control(x, study.states[x], False, "This bound")
    cells = study.rows.count((x, y))
    if estimand == "att" and not cells[contrast.treated].sum():
        raise _nobody(contrast, estimand)

    found: list[Fact] = []
    plausible: list[Fact] = []
    if experiment is not None:
        risk /= 2
        found, plausible = experiment_facts(experiment, contrast, counts, risk)
        assumed.append("The experiment drew on the same population as the table.")
    if monotone:
        never = Fact(contrast.prevention(), 0.0, 0.0)
        found, plausible = [*found, never], [*plausible, never]
        assumed.append(f"The treatment never prevents {y} = {contrast.results[contrast.event]}.")

    notes: list[str] = []
    if graph is None and z is None and estimand in _MANSKI_ESTIMANDS and not found:
        ends, interval = contrast.manski(cells, estimand, risk)
        bounds, method = Extremes(*ends, attained=True), "Manski bounds"
    else:
        bounds, interval, notes = _by_response_types(
            study, contrast, estimand, (found, plausible), risk, deadline, assumed
        )
    return CausalBounds(
        estimand=estimand,
        question=contrast.question(estimand),
        lower=bounds.lower,
        upper=bounds.upper,
        sharp=bounds.attained and study.diagram.faithful,
        method=method,
        interval=interval,
        level=level,
        rows=int(cells.sum()),
        graph=drawn,
        left_out=study.left_out,
        assumptions=(*assumed, *study.assumptions),
        notes=(*study.notes, *notes),
        call=call,
    )


def effect_bounds(
    table: Table,
    treatment: str,
    outcome: str,
    *,
    instrument: str | None = None,
    graph: Graph | None = None,
    **options: Any,
) -> CausalBounds | None:
    """Bounds to go with an effect that is not identified; None where they do not apply.

    A graph or instrument that cannot be used gives way to Manski's bounds, which always hold,
    and a note says why. `options` are those of `causal_bounds`.
    """
    try:
        plain = causal_bounds(table, treatment, outcome, **options)
    except InputError:
        return None
    if instrument is None and graph is None:
        return plain
    try:
        return causal_bounds(
            table, treatment, outcome, instrument=instrument, graph=graph, **options
        )
    except InputError as error:
        unused = "instrument" if graph is None else "graph"
        return replace(plain, notes=(*plain.notes, f"The bounds ignore the {unused}. {error}"))


def _design(
    x: str, y: str, z: str | None, graph: Graph | str | None
) -> tuple[Graph, str, list[str]]:
    """The graph to use, the name of the method, and what it assumes."""
    if x == y or z in (x, y):
        raise InputError(f"Column {x if x in (y, z) else y!r} has two roles. Name it only once.")
    if graph is not None and z is not None:
        raise InputError(f"Give either `instrument` or `graph`; a graph can hold {z} --> {x}.")
    if graph is not None:
        graph = Graph.of(graph)
        for name in {x, y} & graph.hidden:
            raise InputError(f"The graph marks {name!r} as hidden, but bounds need its column.")
        return graph, "response types", ["The graph is right, and shows every hidden common cause."]
    edges = [(x, "-->", y), (x, "<->", y)]
    if z is None:
        consistency = f"Setting {x} to the state that a case has anyway leaves its {y} as it is."
        return Graph(edges), "response types", [consistency]
    valid = (
        f"{z} is an instrument: it acts on {y} only through {x}, and shares no cause with either."
    )
    return Graph([(z, "-->", x), *edges]), "Balke-Pearl bounds", [valid]


def _by_response_types(
    study: BoundsInput,
    contrast: Comparand,
    estimand: str,
    facts: tuple[list[Fact], list[Fact]],
    risk: float,
    deadline: Deadline,
    assumed: list[str],
) -> tuple[Extremes, Interval, list[str]]:
    """The bounds at the observed shares, and over all shares that sampling error allows."""
    spared = _MANSKI_SHARE * risk if estimand in _MANSKI_ESTIMANDS else 0.0
    observed, plausible = measure(study.diagram, study.rows, risk - spared)
    quantity = contrast.quantity(estimand)

    def widened(part: float) -> ResponseProgramme:
        shares = [a.towards(b, part) for a, b in zip(observed, plausible, strict=True)]
        known = [a.towards(b, part) for a, b in zip(*facts, strict=True)]
        return ResponseProgramme(study.diagram, study.rows.sizes, shares, quantity, known)

    programme, widest, notes = widened(0.0), widened(1.0), []
    if widest.is_contradicted(deadline):
        raise InputError(
            "The data contradict these assumptions, by more than sampling error explains: "
            f"{' '.join(assumed)} Drop or correct one of them."
        )
    if programme.is_contradicted(deadline):
        programme = widened(_least_widening(widened, deadline.share(0.4)))
        notes.append(
            "The observed shares fit the assumptions only within sampling error, so the bounds "
            "are those of the nearest shares that do. Rely on the interval with sampling error."
        )
    bounds, interval = programme.bounds(deadline.share(0.5)), widest.bounds(deadline)
    if bounds is None or interval is None:
        raise _nobody(contrast, estimand)
    sharp = bounds.attained and not notes
    if not deadline.left:
        notes.append("The time limit was reached; a larger time_limit may narrow the bounds.")
    ends, limits = bounds[:2], interval[:2]
    if spared:
        cells = study.rows.count((contrast.treatment, contrast.outcome))
        manski, manski_limits = contrast.manski(cells, estimand, spared)
        ends = ends if sharp else tuple(np.clip(ends, *manski).tolist())
        limits = tuple(np.clip(limits, *manski_limits).tolist())
    return Extremes(*ends, sharp), (min(ends[0], limits[0]), max(ends[1], limits[1])), notes


def _least_widening(widened: Callable[[float], ResponseProgramme], deadline: Deadline) -> float:
    """The smallest part of the sampling error with which some model fits."""
    too_little, enough = 0.0, 1.0
    for _ in range(_BISECTIONS):
        middle = (too_little + enough) / 2
        if widened(middle).is_contradicted(deadline):
            too_little = middle
        elif deadline.left:
            enough = middle
    return enough


def _nobody(contrast: Comparand, estimand: str) -> InputError:
    return InputError(
        f"{contrast.question(estimand)} is undefined: no case in the table is of that kind, or "
        "none can be under the assumptions. Choose another estimand, or other states."
    )
