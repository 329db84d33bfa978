"""No graph is given, so one is learned, with any time order that the user states."""

from dataclasses import replace
from functools import partial

from latentia.data.audit.columns import audit_columns
from latentia.data.covariance import Covariance
from latentia.data.schema.infer import exclusion
from latentia.data.table import Table
from latentia.discovery.live_provenance import MAX_COLUMNS_LISTED
from latentia.discovery.results.discovery import Discovery
from latentia.discovery.results.provenance import Provenance
from latentia.effects.assemble import Context
from latentia.effects.identification.finding import Finding
from latentia.effects.identification.search import Searched, SearchOptions
from latentia.effects.identification.temporal_knowledge import with_time_order
from latentia.effects.identification.verdict import search_and_judge, verdict_shares
from latentia.effects.question import Question
from latentia.evidence.claims import claims_of
from latentia.evidence.preparation import prepare
from latentia.evidence.sample import Sample
from latentia.runtime.errors import InputError
from latentia.runtime.executor import open_executor
from latentia.runtime.names import as_names
from latentia.runtime.wording import listed
from latentia.stats.design_matrix import BLOCK_CELLS
from latentia.stats.levels import MAX_DENSE_LEVELS


def with_search(question: Question) -> tuple[Context, list[Finding]]:
    plan, before, resamples = question.search, question.before, question.resamples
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
    wide = [n for n in early if isinstance(source, Table) and _is_wide(source, n)]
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
    with open_executor(question.workers) as executor:
        searched, findings = search_and_judge(sample, plan, question.pairs, executor)
        if resamples:
            shares = verdict_shares(sample, plan, question.pairs, resamples, executor)
            findings = [replace(f, stability=s) for f, s in zip(findings, shares, strict=True)]
    if searched.found and sample.rows * len(sample.names) > BLOCK_CELLS:
        searched = replace(searched, found=_without_rows(searched.found))
    return context_of(searched, source, left_out), findings


def _without_rows(found: Discovery) -> Discovery:
    """With its evidence written out, which frees the search's copies of a large table."""
    if len(found.graph.nodes) > MAX_COLUMNS_LISTED:
        return found
    live = found._provenance
    return replace(found, _provenance=Provenance(live.edges, live.separators))


def _is_wide(table: Table, name: str) -> bool:
    """Groups are the units of every test, so no test can be about them."""
    many = len(table.levels[table.index(name)]) > MAX_DENSE_LEVELS
    return many or name == table.structure.columns.get("group")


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


def context_of(searched: Searched, source: Table | Covariance, left_out: dict[str, str]) -> Context:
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
