"""Each method, from its source to a result that holds all but what the call itself adds."""

from dataclasses import replace
from typing import Any

from latentia.data.covariance import Covariance
from latentia.data.table import Table
from latentia.evidence.independence.function import TestFunction
from latentia.evidence.independence.oracle import Oracle
from latentia.evidence.independence.registry import choose_test
from latentia.evidence.preparation import prepare
from latentia.latent.build import Assembly
from latentia.latent.constraints.base import ExactConditions
from latentia.latent.constraints.sample import SampledConditions
from latentia.latent.gin import search
from latentia.latent.indicators import Indicators, check_width, read_indicators
from latentia.latent.polytree.recover import NoPolytree
from latentia.latent.polytree.select import MAX_POLYTREE_COLUMNS, find_polytree
from latentia.latent.result import HiddenCauses
from latentia.latent.sem.fit import fit_linear

Source = Oracle | Table | Covariance

_FAR_RELATIVES = (
    "Too few rows can also cause this, as distant relatives then look independent. lt.discover "
    "allows graphs with loops."
)
_GAPS = (
    "Some cells are missing. Correlations come from all rows by EM, and tests count them as "
    "{:,} rows. This assumes that cells are missing by chance."
)


def run_gin(source: Source, plan: search.GinOptions, row_labels: Any) -> HiddenCauses:
    if isinstance(source, Oracle):
        check_width(len(source.names))
        exact = ExactConditions(source, plan.alpha)
        assembly = Assembly(search.search(exact, plan, {}), source.names, source.graph.measured, ())
        return replace(assembly.structure(plan.method), trace=tuple(exact.trace))
    indicators = read_indicators(source)
    sample = indicators.sample
    conditions = SampledConditions(indicators, plan.alpha, plan.test, plan.combine)
    draft = search.search(conditions, plan, sample.left_out)
    if sample.has_gaps:
        draft.notes.append(_GAPS.format(indicators.rows))
    assembly = Assembly(draft, sample.names, sample.source.names, sample.left_out)
    found = assembly.structure(plan.method)
    if draft.hidden:
        model = fit_linear(indicators.correlation, indicators.rows, draft.edges, draft.markers)
        found = assembly.with_numbers(found, model, indicators.values, row_labels)
    trace = tuple(conditions.trace)
    return replace(found, types=sample.types, left_out=sample.left_out, trace=trace)


def run_polytree(
    source: Source, alpha: float, choice: str | TestFunction, seed: int, row_labels: Any
) -> HiddenCauses:
    check_width(len(source.names), MAX_POLYTREE_COLUMNS)
    trace: list[str] = []
    if isinstance(source, Oracle):
        try:
            draft, _ = find_polytree(source, alpha, trace)
        except NoPolytree as refusal:
            return HiddenCauses(None, "polytree", str(refusal), trace=tuple(trace))
        found = Assembly(draft, source.names, source.graph.measured, ()).structure("polytree")
        return replace(found, trace=tuple(trace))
    sample = prepare(source, test=choice)
    test, indicators = choose_test(sample, choice, seed), Indicators(sample)
    linear = indicators if test.name in ("fisher_z", "rank") and indicators.enough_rows else None
    try:
        draft, model = find_polytree(test, alpha, trace, sample.moments.associations(), linear)
    except NoPolytree as refusal:
        found = HiddenCauses(None, "polytree", str(refusal), notes=(_FAR_RELATIVES,))
    else:
        assembly = Assembly(draft, sample.names, sample.source.names, sample.left_out)
        found = assembly.structure("polytree")
        if model:
            found = assembly.with_numbers(found, model, indicators.values, row_labels)
    notes = (*found.notes, f"Independence was judged by the {test.name} test.", *test.notes)
    return replace(
        found, types=sample.types, left_out=sample.left_out, notes=notes, trace=tuple(trace)
    )
