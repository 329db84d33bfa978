"""Designs that the table shows though nobody declared them."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from latentia.data.table import Table
from latentia.effects.assemble import Context
from latentia.effects.designs.declared import arms_of, finding_of
from latentia.effects.designs.found_proxies import proxies_among
from latentia.effects.estimators.by_design.adoption import adoption_periods
from latentia.effects.estimators.by_design.local_polynomial import LEAST_ROWS, LEAST_VALUES
from latentia.effects.fit import EstimationOptions
from latentia.effects.identification.finding import Finding
from latentia.effects.question import Question
from latentia.effects.strategy import Backdoor, Proximal
from latentia.effects.studies import Cutoff, Proxies
from latentia.graph.graph import Graph
from latentia.runtime.arrays import Floats, Positions
from latentia.runtime.wording import figure, listed

# A rule decides the treatment if its exceptions are at most this share of the smaller arm. A
# steep but smooth propensity leaves more.
EXCEPTIONS = 0.01
# Arms that a threshold parts differ by more standard deviations than this, heavy tails aside.
_APART = 0.25
_GLANCE = 200


def with_found_designs(
    question: Question, context: Context, finding: Finding, x: str, y: str
) -> Finding:
    table = context.source
    if not isinstance(table, Table) or question.planned or question.follow_up:
        return finding
    arm = arms_of(table, x, y, EstimationOptions(control=question.control))
    by_rule = arm is not None and not table.structure.serial and y not in question.earlier
    if arm is not None and by_rule:
        held = [name for name in table.names if name in question.earlier]
        deciding = {n for n in table.names if not question.search.knowledge.precedes(x, n)}
        if context.stated:
            held = [name for each in finding.strategies[:1] for name in each.given]
            deciding = set(held)
        deciding -= {x, y, *table.structure.columns.values()}
        if rule := _threshold(table, arm, deciding):
            found = _at_the_cutoff(rule, [name for name in held if name != rule.column], x, y)
            return replace(found, assumptions=finding.assumptions * context.stated)
    if finding.verdict == "assumed" and not question.needs_arms:
        given = tuple(sorted(finding.strategies[0].given, key=table.index))
        if names := proxies_among(table, x, y, given):
            return _by_proxies(finding, given, names, x, y)
    if finding.verdict in ("assumed", "ambiguous", "confounded"):
        hints = list(_shapes(table, arm, context.graph, finding, x, y))
        if arm is not None and by_rule and (rule := _unused_threshold(question, table, arm)):
            hints = [
                f"{x} is decided by whether {rule.column} reaches {figure(rule.value)}, so the "
                f"arms differ in all that goes with it. Pass design={rule.as_code()}."
            ]
        return replace(finding, would_settle=(*finding.would_settle, *hints))
    return finding


def _threshold(table: Table, arm: Positions, among: Collection[str]) -> Cutoff | None:
    """The column and value that part the arms with the fewest exceptions, if these are few."""
    known = arm >= 0
    smaller = np.bincount(arm[known], minlength=2).min()
    if smaller < LEAST_ROWS:
        return None
    contrast = np.where(known, np.where(arm == 1, 1 / (arm == 1).sum(), -1 / (arm == 0).sum()), 0)
    head = table.values[:: max(table.rows // 1000, 1)]
    with np.errstate(over="ignore", invalid="ignore"):
        close = np.abs(contrast @ table.values) < _APART * head.std(axis=0)
    found = []
    for at in np.flatnonzero(~close):
        name, few = table.names[at], 0 < len(table.levels[at]) < 2 * LEAST_VALUES
        if name in among and not few and table.types[at] != "categorical":
            values = table.numbers(name)
            rows = known & ~np.isnan(values)
            exceptions, value = _best_cut(values[rows], arm[rows])
            if exceptions <= EXCEPTIONS * np.bincount(arm[rows], minlength=2).min():
                found.append((exceptions, name, value))
    return Cutoff(*min(found)[1:]) if found else None


def _unused_threshold(question: Question, table: Table, arm: Positions) -> Cutoff | None:
    """Among the columns that the question leaves out. A few rows show which to read whole."""
    step = max(table.rows // _GLANCE, 1)
    glance = question.unused_numbers(table.names, step)
    if glance is None or glance.rows != len(arm[::step]) or (arm[::step] < 0).all():
        return None
    known = arm[::step] >= 0
    apart = (
        name
        for name, values in zip(glance.names, glance.values[known].T, strict=True)
        if _best_cut(values, arm[::step][known])[0] <= 3 * EXCEPTIONS * known.sum()
    )
    whole = question.unused_numbers(set(question.present) - set(apart), 1)
    return _threshold(whole, arm, whole.names) if whole else None


def _best_cut(values: Floats, arm: Positions) -> tuple[float, float]:
    distinct, codes = np.unique(values, return_inverse=True)
    if len(distinct) < 2 * LEAST_VALUES:
        return np.inf, 0.0
    untreated, treated = (np.bincount(codes, arm == a).cumsum() for a in (0, 1))
    rising = treated + untreated[-1] - untreated
    exceptions = np.minimum(rising, len(values) - rising)[:-1]
    at = int(exceptions.argmin())
    if min(at + 1, len(distinct) - at - 1) < LEAST_VALUES:
        return np.inf, 0.0
    return float(exceptions[at]), _roundest(distinct[at], distinct[at + 1])


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits that lies above `low`, up to `high`."""
    candidates = (round((low + high) / 2, digits) for digits in range(-12, 16))
    return float(next((each for each in candidates if low < each <= high), high)) + 0.0


def _at_the_cutoff(rule: Cutoff, given: list[str], x: str, y: str) -> Finding:
    finding = finding_of(rule, tuple(given), x, y)
    return replace(
        finding,
        reason=f"{x} is decided by whether {rule.column} reaches {figure(rule.value)}, so the arms "
        f"can be compared only there. {finding.reason}",
        notes=(f"This is the answer of design={rule.as_code()}.",),
    )


def _by_proxies(
    finding: Finding, every: tuple[str, ...], names: tuple[str, ...], x: str, y: str
) -> Finding:
    """Covariances cannot tell measures of a confounder from confounders that share one cause and
    act in proportion to it. So the interval holds both answers."""
    named = listed(names)
    return replace(
        finding,
        reason=f"{named} behave as noisy measures of one hidden cause of {x} and {y}. Adjusting "
        "for them would leave some of its bias, so they are proxies. The data cannot exclude that "
        "they are causes themselves, so the interval holds the adjusted estimate too.",
        strategies=(Proximal(tuple(name for name in every if name not in names), names),),
        design="proxies",
        rival=Backdoor(every),
        would_settle=(
            f"If {named} only measure the cause, pass design={Proxies(names).as_code()}. If they "
            f"act themselves, pass adjust={list(every)!r}.",
        ),
        assumptions=(
            f"No further unmeasured cause drives both {x} and {y}.",
            *finding.assumptions[1:],
        ),
    )


def _shapes(
    table: Table, arm: Positions | None, graph: Graph, finding: Finding, x: str, y: str
) -> Iterator[str]:
    structure, given = table.structure, table.column(x)
    if (groups := structure.groups) is not None and structure.times is not None:
        known = ~np.isnan(given)
        any_of = np.empty(structure.unit_count)
        any_of[groups[known]] = given[known]
        rows = ", ".join(f"{role}={structure.columns[role]!r}" for role in ("group", "time"))
        if (given != any_of[groups])[known].any():
            if arm is not None and adoption_periods(structure, arm) is not None:
                yield (
                    f"Groups take up {x} and keep it. If they would otherwise have moved alike, "
                    f"pass design=lt.Rollout(), {rows}."
                )
            else:
                yield (
                    f"{x} changes within groups. If its hidden causes do not, pass "
                    f"design=lt.Panel(), {rows}."
                )
    if finding.verdict == "assumed" and arm is not None and x in graph.nodes:
        causes = set(graph.neighbours(x)) - {y}
        if not causes:
            yield f"Nothing measured predicts {x}. If it was randomised, pass design=lt.Trial()."
