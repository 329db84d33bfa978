"""A design that the user declares. It gives `supported`, unless one of its checks fails."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from latentia.data.audit.columns import audit_columns
from latentia.data.table import Table
from latentia.effects.assemble import Context
from latentia.effects.designs.trial import trial_checks
from latentia.effects.estimators.by_design.adoption import switched_off
from latentia.effects.fit import EstimationOptions
from latentia.effects.frame import Frame
from latentia.effects.identification.finding import Finding
from latentia.effects.question import Question
from latentia.effects.strategy import (
    Backdoor,
    DifferenceInDifferences,
    Discontinuity,
    FixedEffects,
    InstrumentalVariable,
    Proximal,
    Strategy,
)
from latentia.effects.studies import Cutoff, Design, Instrument, Panel, Proxies, Rollout, Trial
from latentia.graph.edges import Edge
from latentia.graph.graph import Graph
from latentia.runtime.errors import InputError
from latentia.runtime.names import as_names
from latentia.runtime.wording import figure, listed


def with_design(question: Question) -> tuple[Context, list[Finding]]:
    design = question.design
    assert design
    for name in (*design.columns, *as_names(question.before)):
        question.require_column(name)
    for name in design.columns:
        if name in question.asked or name in question.withheld:
            why = question.withheld.get(name, "it is asked about")
            raise InputError(f"{name!r} cannot serve in {design.as_code()}: {why}. Choose another.")
    for name in set(as_names(question.before)) & set(question.asked):
        raise InputError(f"{name!r} is asked about, so it cannot be in `before`.")
    wanted = [n for n in (*question.earlier, *question.asked) if n not in question.withheld]
    used, left_out = question.split([*wanted, *design.columns], "not named in `before`")
    source = question.read(used)
    if not isinstance(source, Table):
        raise InputError("A design needs rows, which a covariance matrix lacks. Give the table.")
    audit_columns(source.select([*question.asked, *design.columns]), question.asked)
    _require_fitting(design, source, question)
    given = tuple(n for n in source.names if n in question.earlier and n not in design.columns)
    if isinstance(design, Panel | Rollout):
        given = tuple(name for name in given if name not in source.structure.columns.values())
    findings = [finding_of(design, given, x, y) for x, y in question.pairs]
    if isinstance(design, Trial):
        findings = [
            replace(finding, checks=trial_checks(source, *pair, given))
            for finding, pair in zip(findings, question.pairs, strict=True)
        ]
    graph = drawn(design, given, question.treatments, question.outcomes)
    return Context(source, graph, False, {**source.left_out, **left_out}, source.notes), findings


def finding_of(design: Design, given: tuple[str, ...], x: str, y: str) -> Finding:
    strategy: Strategy
    match design:
        case Instrument(names):
            strategy = InstrumentalVariable(given, names)
            reason = f"Only the part of {x} that follows {listed(names)} is used"
        case Proxies(names):
            strategy = Proximal(given, names)
            reason = f"{listed(names)} measure the hidden cause, which is held fixed through them"
        case Cutoff(column, value):
            strategy = Discontinuity(given, str(column), float(value))
            reason = f"Rows just below and just above {column} = {figure(value)} are compared"
        case Panel():
            strategy, reason = FixedEffects(given), "Each group is compared with itself"
        case Rollout():
            strategy = DifferenceInDifferences(given)
            reason = f"The change in {y} on taking up {x} is compared with that in untreated groups"
        case _:
            strategy, reason = Backdoor(given), f"You stated that {x} was assigned at random"
    equal = f"Every row or group had the same chance of each level of {x}, given any covariates."
    return Finding(
        "supported",
        f"{reason}.",
        (strategy,),
        design=type(design).__name__.lower(),
        assumptions=(equal,) * isinstance(design, Trial),
    )


def drawn(
    design: Design, given: tuple[str, ...], treatments: tuple[str, ...], outcomes: tuple[str, ...]
) -> Graph:
    """What the design allows."""

    def edges(x: str, y: str) -> Iterator[Edge]:
        yield x, "-->", y
        yield from ((name, "-->", y) for name in given)
        if not isinstance(design, Trial):
            yield from ((name, "-->", x) for name in given)
        if isinstance(design, Proxies):
            yield from ((hidden, "-->", name) for name in (*design.columns, x, y))
        elif isinstance(design, Cutoff):
            yield from ((design.columns[0], "-->", end) for end in (x, y))
        elif not isinstance(design, Trial):
            yield x, "<->", y
            yield from ((name, "-->", x) for name in design.columns)

    hidden = "hidden cause"
    while hidden in (*given, *treatments, *outcomes, *design.columns):
        hidden += "'"
    for name in set(treatments) & set(outcomes):
        raise InputError(f"With a design, {name!r} cannot be both a treatment and an outcome.")
    every = {edge for x in treatments for y in outcomes for edge in edges(x, y)}
    return Graph(sorted(every), hidden=[hidden] * isinstance(design, Proxies))


def _require_fitting(design: Design, table: Table, question: Question) -> None:
    structure, code = table.structure, design.as_code()
    if isinstance(design, Panel | Rollout) and structure.groups is None:
        raise InputError(f"{code} follows each group over time. Name their column as `group`.")
    if isinstance(design, Rollout):
        if structure.times is None:
            raise InputError(f"{code} needs the column of periods. Name it as `time` (--time).")
        for x, y in question.pairs:
            _require_lasting(table, x, y, question)
    for name in design.columns if isinstance(design, Cutoff | Proxies) else ():
        levels = table.levels[table.index(name)]
        if table.types[table.index(name)] == "categorical" and len(levels) > 2:
            raise InputError(f"{code} needs numbers, but {name!r} has categories. Choose another.")
    if isinstance(design, Cutoff | Proxies) and structure.serial:
        raise InputError(
            f"{code} is for rows or groups that are independent, and these are one series over "
            f"{structure.columns['time']!r}. If they are not, pass time=False (--time '')."
        )


def arms_of(table: Table, x: str, y: str, options: EstimationOptions) -> np.ndarray | None:
    """For a treatment of two levels, 0 for the control, 1 for the other and -1 for a gap."""
    frame = Frame(table, x, y, options)
    return np.where(np.isnan(table.column(x)), -1, frame.arm) if len(frame.arms) == 2 else None


def _require_lasting(table: Table, x: str, y: str, question: Question) -> None:
    arm = arms_of(table, x, y, EstimationOptions(control=question.control))
    if arm is None:
        raise InputError(
            f"In a rollout a group has the treatment or has not, but {x!r} does not have two "
            "levels. Recode it, or use design=lt.Panel() (--panel)."
        )
    for row in np.flatnonzero(switched_off(table.structure, arm))[:1]:
        raise InputError(
            f"{x!r} switches off again in {question.where(int(row))}, and in a rollout a group "
            "keeps the treatment. Drop a group's rows from then on, or use design=lt.Panel() "
            "(--panel). If the levels are the wrong way round, name the untreated one as `control`."
        )
