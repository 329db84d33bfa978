"""The rows, graph and experiment from which causal bounds are computed."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from latentia.bounds.districts import Districts
from latentia.bounds.estimands import Comparand, position
from latentia.bounds.frequencies import CountedRows
from latentia.bounds.response_types import Fact
from latentia.data.api import as_table
from latentia.data.reference_level import without_unknown_levels
from latentia.data.source import Types
from latentia.data.table import State, Table
from latentia.graph.graph import Graph
from latentia.runtime.errors import InputError
from latentia.runtime.wording import counted, listed
from latentia.stats.binomial import share_interval


@dataclass(frozen=True)
class BoundsInput:
    """A table's complete rows over a diagram's nodes."""

    graph: Graph
    diagram: Districts
    rows: CountedRows
    states: Mapping[str, tuple[State, ...]]
    left_out: Mapping[str, str]
    assumptions: tuple[str, ...]
    notes: tuple[str, ...]

    @classmethod
    def read(
        cls, data: Any, graph: Graph, needed: tuple[str, ...], counts: str | None, types: Types
    ) -> "BoundsInput":
        """`needed` must be discrete. Other nodes that are continuous count as hidden."""
        diagram = Districts.of(graph, needed)
        if counts in diagram.parents:
            raise InputError(f"Column {counts!r} cannot hold both the counts and a variable.")
        columns = [*diagram.parents, *([counts] if counts else [])]
        table = as_table(data, columns=columns, types=types)
        for name in set(needed) - set(types if isinstance(types, Mapping) else ()):
            table = without_unknown_levels(table, name)
        states = {name: table.levels[table.index(name)] for name in diagram.parents}
        continuous = [name for name, levels in states.items() if not levels]
        rows, gaps = _complete(table, [n for n in states if n not in continuous], counts)
        for name in needed:
            _check_discrete(name, states[name], rows)
        if continuous:
            reduced = Districts.of(graph.replace(hidden=[*graph.hidden, *continuous]), needed)
            diagram = Districts(reduced.parents, reduced.groups, faithful=False)
        left_out = dict.fromkeys(continuous, "it is continuous, so it is treated as hidden")
        return cls(graph, diagram, rows, states, left_out, gaps, table.notes)


def _check_discrete(name: str, states: tuple[State, ...], rows: CountedRows) -> None:
    if not states:
        raise InputError(
            f"Column {name!r} is continuous, and bounds need a few states. Cut it into bands, or "
            "declare it categorical in `types` if its values are codes."
        )
    if np.count_nonzero(rows.count((name,))) < 2:
        raise InputError(
            f"Column {name!r} has a single state in the rows used, so there is nothing to "
            "compare. Use rows in which it varies."
        )


def _complete(
    table: Table, names: list[str], counts: str | None
) -> tuple[CountedRows, tuple[str, ...]]:
    """The rows without a gap, and what is assumed in leaving the others out."""
    weights = np.ones(table.rows) if counts is None else _weights(table, counts)
    gaps = np.isnan(table.select(names).values)
    kept = ~gaps.any(axis=1)
    if names and not weights[kept].sum():
        raise InputError(f"No row has a value for each of {listed(names)}. Check the table.")
    codes = {name: table.column(name)[kept].astype(np.intp) for name in names}
    rows = CountedRows(codes, {n: len(table.levels[table.index(n)]) for n in names}, weights[kept])
    if kept.all():
        return rows, ()
    gapped = listed(np.array(names)[gaps.any(axis=0)], last="or")
    lost = counted(int(weights[~kept].sum()), "row")
    return rows, (f"Gaps in {gapped} arose at random: {lost} with one were left out.",)


def _weights(table: Table, counts: str) -> Any:
    weights = table.numbers(counts)
    worded = any(isinstance(level, str) for level in table.levels[table.index(counts)])
    wrong = np.flatnonzero(~(weights >= 0) | (weights != np.round(weights)))
    if worded or len(wrong):
        found = "text" if worded else f"{weights[wrong[0]]:g} in row {wrong[0] + 1}"
        raise InputError(
            f"Column {counts!r} must hold whole numbers of cases, 0 or more, but has {found}. "
            "Correct it; shares and survey weights do not tell the sampling error."
        )
    return weights


def experiment_facts(
    experiment: Any, contrast: Comparand, counts: str | None, risk: float
) -> tuple[list[Fact], list[Fact]]:
    """What an experiment says of the event under each treatment: as found, and with its error.

    `experiment` is a table of randomised rows, or exact probabilities by state of the treatment.
    """
    treatment, outcome = contrast.treatment, contrast.outcome
    if isinstance(experiment, Mapping) and all(isinstance(p, Real) for p in experiment.values()):
        facts = []
        for arm, share in experiment.items():
            if not 0 <= share <= 1:
                raise InputError(
                    f"`experiment` gives {arm!r} the value {share}, not a probability."
                )
            world = contrast.under(position(treatment, arm, contrast.arms))
            facts.append(Fact((world,), share, share))
        return facts, facts
    columns = [treatment, outcome]
    table = as_table(
        experiment,
        columns=columns + ([counts] if counts else []),
        types=dict.fromkeys(columns, "categorical"),
    )
    cells = _complete(table, columns, counts)[0].count((treatment, outcome))
    arms, results = table.levels[:2]
    is_event = [position(outcome, state, contrast.results) == contrast.event for state in results]
    found, plausible = [], []
    for arm, hits, trials in zip(arms, cells @ is_event, cells.sum(axis=1), strict=True):
        if trials:
            event = (contrast.under(position(treatment, arm, contrast.arms)),)
            found.append(Fact(event, hits / trials, hits / trials))
            plausible.append(
                Fact(event, *map(float, share_interval(hits, trials, risk / len(arms))))
            )
    return found, plausible
