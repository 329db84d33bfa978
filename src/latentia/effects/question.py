"""The three ways to a finding: by a search, from a learned graph, or from the user's own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from latentia.data.api import as_data, column_names
from latentia.data.audit.columns import MIN_ROWS, audit_columns
from latentia.data.covariance import Covariance
from latentia.data.reference_level import without_unknown_levels
from latentia.data.schema.infer import ColumnProblems, exclusion
from latentia.data.source import declared_types
from latentia.data.table import State, Table
from latentia.discovery.results.discovery import Discovery
from latentia.effects.assemble import Context
from latentia.effects.identification.contradicted import in_the_light_of
from latentia.effects.identification.finding import Finding
from latentia.effects.identification.given_graph import from_stated_graph
from latentia.effects.identification.search import Searched, SearchOptions
from latentia.effects.identification.temporal_knowledge import with_time_order
from latentia.effects.identification.verdict import Pair, judge, search_and_judge, verdict_shares
from latentia.evidence.checking import Independence, check
from latentia.evidence.claims import claims_of
from latentia.evidence.sample import Sample, prepare
from latentia.graph.graph import Graph
from latentia.graph.identification.adjustment import require_known_kind
from latentia.runtime.errors import InputError, LimitError, unknown_name
from latentia.runtime.executor import Workers, open_executor
from latentia.runtime.names import Names, as_names
from latentia.runtime.wording import listed
from latentia.stats.levels import MAX_DENSE_LEVELS

MAX_PAIRS = 10_000
CHECK_LEVEL = 0.01


@dataclass(frozen=True, eq=False)
class Question:
    """The data, what is asked of them, and the choice of columns."""

    data: Any
    treatments: tuple[str, ...]
    outcomes: tuple[str, ...]
    columns: Names | None
    exclude: Names | None
    types: Any
    control: State | None

    def __post_init__(self) -> None:
        if len(self.treatments) * len(self.outcomes) > MAX_PAIRS:
            raise LimitError(f"One call answers up to {MAX_PAIRS:,} pairs. Ask about fewer.")
        if not self.pairs:
            raise InputError("Name a treatment and an outcome, which are two different columns.")
        for name in (*self.asked, *as_names(self.columns)):
            self.require_column(name)
        for name in set(self.asked) & set(as_names(self.exclude)):
            raise InputError(f"{name!r} is asked about, so it cannot be excluded.")

    @cached_property
    def pairs(self) -> list[Pair]:
        both = ((x, y) for x in self.treatments for y in self.outcomes if x != y)
        return list(dict.fromkeys(both))

    @property
    def asked(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.treatments, *self.outcomes]))

    @cached_property
    def present(self) -> dict[str, None]:
        return dict.fromkeys(column_names(self.data))

    def require_column(self, name: str) -> None:
        if name not in self.present:
            raise unknown_name("column", name, self.present)

    @cached_property
    def withheld(self) -> dict[str, str]:
        """The columns that `columns` and `exclude` take away."""
        chosen = {*self.asked, *(self.present if self.columns is None else as_names(self.columns))}
        unchosen = dict.fromkeys(
            (name for name in self.present if name not in chosen), "not chosen"
        )
        return unchosen | dict.fromkeys(as_names(self.exclude), "excluded")

    def read(self, used: Sequence[str]) -> Table | Covariance:
        """Only these columns are typed and audited, so the others may hold anything."""
        try:
            source = as_data(self.data, columns=used, exclude=self.exclude, types=self.types)
        except ColumnProblems as error:
            if error.rest is not None and error.rest.rows >= MIN_ROWS:
                audit_columns(error.rest, self.asked, error.problems)
            raise
        declared = declared_types(
            self.types, [*self.present, *source.names, *getattr(source, "left_out", ())]
        )
        for name in self.asked:
            if isinstance(source, Table) and name not in declared:
                source = without_unknown_levels(
                    source, name, self.control if name in self.treatments else None
                )
        return source

    def split(self, wanted: Sequence[str], reason: str) -> tuple[list[str], dict[str, str]]:
        """The wanted columns in the table's order, and why each other one is left out."""
        kept = set(wanted)
        used = [name for name in self.present if name in kept]
        return used, {n: self.withheld.get(n, reason) for n in self.present if n not in kept}


def with_search(
    question: Question, plan: SearchOptions, before: Names | None, resamples: int, workers: Workers
) -> tuple[Context, list[Finding]]:
    for name in (*as_names(before), *plan.knowledge.names):
        question.require_column(name)
    wanted = list(question.present)
    plan = replace(
        plan, knowledge=plan.knowledge.over([n for n in wanted if n not in question.withheld])
    )
    if before is not None:
        known = with_time_order(
            plan.knowledge, as_names(before), question.treatments, question.outcomes
        )
        plan, wanted = replace(plan, knowledge=known), list(known.names)
    used, left_out = question.split(
        [name for name in wanted if name not in question.withheld], "not named in `before`"
    )
    plan = replace(plan, knowledge=plan.knowledge.restricted_to(used))
    source = question.read(used)
    # A column with very many levels is too wide to test. If it came first, it is adjusted for.
    early = (n for n in used if all(plan.knowledge.precedes(n, x) for x in question.treatments))
    wide = [
        n
        for n in early
        if isinstance(source, Table) and len(source.levels[source.index(n)]) > MAX_DENSE_LEVELS
    ]
    if wide:
        assert isinstance(source, Table)
        for name in wide:
            audit_columns(source.select([name]))
        plan = replace(plan, knowledge=plan.knowledge.restricted_to(set(used) - set(wide)))
    tested = source.select(name for name in used if name not in wide) if wide else source
    sample = prepare(
        tested, test=plan.test, claims=partial(claims_of, plan.knowledge, question.asked)
    )
    plan = _with_set_aside(plan, sample, question, wide)
    if resamples and sample.table is None:
        raise InputError("A covariance matrix has no rows to resample. Give the table itself.")
    with open_executor(workers) as executor:
        searched, findings = search_and_judge(sample, plan, question.pairs, executor)
        if resamples:
            shares = verdict_shares(sample, plan, question.pairs, resamples, executor)
            findings = [replace(f, stability=s) for f, s in zip(findings, shares, strict=True)]
    return _context(searched, source, left_out), findings


def _with_set_aside(
    plan: SearchOptions, sample: Sample, question: Question, wide: list[str]
) -> SearchOptions:
    """An earlier column that fixes a treatment or an outcome must be adjusted for all the same."""
    untested = list(wide)
    for name, why in sample.aside.columns.items():
        treatments = set(why.fixed_by) & set(question.treatments)
        earlier = all(plan.knowledge.precedes(name, x) for x in question.treatments)
        if earlier and set(why.fixed_by) & set(question.asked):
            untested.append(name)
        elif treatments and name not in plan.knowledge.tier_of:
            group = sorted([name, *why.fixed_by])
            raise InputError(
                f"{listed(map(repr, group))} follow from one another, so the treatment never "
                "changes by itself, and there is no overlap. If one of them only restates the "
                f"treatment or is changed by it, leave it out, as with {exclusion([name])}."
            )
    return replace(plan, untested=tuple(untested))


def with_learned_graph(
    question: Question, plan: SearchOptions, learned: Discovery | Graph
) -> tuple[Context, list[Finding]]:
    graph = Graph.of(learned)
    graph.require_legal()
    _require_nodes(question, graph)
    for name in set(graph.nodes) - set(graph.measured) | set(graph.nodes) & set(question.withheld):
        raise InputError(f"A learned graph is tested on all its nodes, so {name!r} is needed.")
    used, left_out = question.split(graph.nodes, "not in the graph")
    if isinstance(learned, Discovery) and learned.test in ("kci", "rcot") and plan.test == "auto":
        plan = replace(plan, test=learned.test)
    source = question.read(used)
    sample = prepare(source, test=plan.test, claims=None).whole()
    searched = Searched.of(learned, sample, plan)
    return _context(searched, source, left_out), [judge(searched, x, y) for x, y in question.pairs]


def _context(searched: Searched, source: Table | Covariance, left_out: dict[str, str]) -> Context:
    sample, found = searched.sample, searched.found
    notes = [*sample.notes]
    if found and not found.complete:
        notes.append("The search was cut short, so its graph may have too many edges.")
    pruned = dict.fromkeys(
        found.not_examined if found else (),
        "not examined, as it seems to cause none of the columns asked about",
    )
    left_out = {**sample.left_out, **left_out, **pruned}
    return Context(source, searched.graph, False, left_out, tuple(notes), search=found)


def with_stated_graph(
    question: Question, plan: SearchOptions, graph: Graph
) -> tuple[Context, list[Finding]]:
    graph.require_legal()
    graph = graph.replace(hidden=graph.hidden | set(graph.measured) & set(question.withheld))
    _require_nodes(question, graph)
    used, left_out = question.split(graph.measured, "not a measured node of the graph")
    source = question.read(used)
    for x, y in question.pairs:
        require_known_kind(graph, x, y)
    findings = [from_stated_graph(graph, x, y) for x, y in question.pairs]
    notes = list(source.notes)
    if isinstance(source, Table):
        strategies = (strategy for finding in findings for strategy in finding.strategies)
        needed = [*question.asked, *(n for r in strategies for n in r.columns)]
        audit_columns(source.select(dict.fromkeys(needed)), question.asked)
    try:
        checked = check(graph, source, plan.test, CHECK_LEVEL, seed=plan.seed)
    except InputError as error:
        violations: tuple[Independence, ...] = ()
        notes.append(f"The graph could not be checked against the data. {error}")
    else:
        violations = checked.violations
        notes += [] if violations else [checked.headline]
    findings = [
        in_the_light_of(violations, finding, graph, x, y)
        for finding, (x, y) in zip(findings, question.pairs, strict=True)
    ]
    return Context(source, graph, True, left_out, tuple(notes), violations), findings


def _require_nodes(question: Question, graph: Graph) -> None:
    for name in question.asked:
        if graph.nodes[graph.index(name)] not in graph.measured:
            raise InputError(f"{name!r} is asked about, but the graph marks it as not measured.")
    for name in (name for name in graph.measured if name not in question.present):
        cause = unknown_name("column", name, question.present)
        raise InputError(
            f"The graph has a node that the table lacks. {cause} If it was not measured, mark it "
            f"as hidden: ({name}) in our text, or [latent] in dagitty."
        )
