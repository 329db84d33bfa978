"""Each method, from its source to a result that holds all but what the call itself adds."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from latentia.data.covariance import Covariance
from latentia.data.table import Table
from latentia.evidence.independence.function import TestFunction
from latentia.evidence.independence.oracle import Oracle
from latentia.evidence.independence.registry import choose_test
from latentia.evidence.preparation import prepare
from latentia.latent.build import Assembly
from latentia.latent.constraints.base import ExactConditions
from latentia.latent.constraints.sample import SampledConditions
from latentia.latent.draft import Draft
from latentia.latent.gin import search
from latentia.latent.indicators import Indicators, as_indicators, check_width, read_indicators
from latentia.latent.measurement.bends import bent_columns
from latentia.latent.polytree.recover import NoPolytree
from latentia.latent.polytree.select import LINEAR_TESTS, MAX_POLYTREE_COLUMNS, find_polytree
from latentia.latent.result import HiddenCauses
from latentia.latent.sem.model import LinearModel
from latentia.runtime.wording import counted, listed

Source = Oracle | Table | Covariance

_FAR_RELATIVES = (
    "Too few rows can also cause this, as distant relatives then look independent. lt.discover "
    "allows graphs with loops."
)
_GAPS = (
    "Some cells are missing. Correlations come from all rows by EM, and tests count them as "
    "{:,} rows. This assumes that cells are missing by chance."
)
_PAIRWISE = (
    "Some cells are missing. Each correlation comes from the rows in which both columns are "
    "filled. This assumes that cells are missing by chance."
)


def run_gin(
    source: Source, plan: search.GinOptions, declared: Collection[str], row_labels: Any
) -> HiddenCauses:
    if isinstance(source, Oracle):
        check_width(len(source.names))
        exact = ExactConditions(source, plan.alpha)
        assembly = Assembly(search.search(exact, plan, {}), source.names, source.graph.measured, ())
        return replace(assembly.structure(plan.method), trace=tuple(exact.trace))
    conditions = conditions_of(read_indicators(source, declared), plan)
    draft = search.search(conditions, plan, conditions.indicators.sample.left_out)
    return fitted(conditions, draft, plan.method, row_labels)[0]


def conditions_of(indicators: Indicators, plan: search.GinOptions) -> SampledConditions:
    conditions = SampledConditions(indicators, plan.alpha, plan.test, plan.combine)
    if not plan.classic and (bent := bent_columns(conditions)):
        return SampledConditions(
            replace(indicators, ranked=bent), plan.alpha, plan.test, plan.combine
        )
    return conditions


def fitted(
    conditions: SampledConditions, draft: Draft, method: str, row_labels: Any
) -> tuple[HiddenCauses, LinearModel | None]:
    indicators = conditions.indicators
    sample, model = indicators.sample, None
    draft.notes += _reading(indicators, draft)
    assembly = Assembly(draft, sample.names, sample.source.names, sample.left_out)
    found = assembly.structure(method)
    if draft.hidden:
        model = indicators.final_fit(draft.layout())
        found = assembly.with_numbers(found, model, indicators, row_labels)
    types = {**sample.types, **{sample.names[c]: "ordinal" for c in indicators.scales}}
    correlations = partial(_correlations, indicators)
    trace = tuple(conditions.trace)
    return replace(
        found, types=types, left_out=sample.left_out, trace=trace, _correlations=correlations
    ), model


def _reading(indicators: Indicators, draft: Draft) -> Iterator[str]:
    """How the columns were read, where that bears on the numbers."""
    placed = {b for _, b in draft.edges} or set(range(draft.measured))

    def named(columns: Iterable[int]) -> str:
        return listed(sorted(indicators.names[column] for column in columns), most=4)

    if ordinal := placed & indicators.ordinal:
        yield (
            f"Ordered answers ({named(ordinal)}) were read as coarse views of normal responses, by "
            "polychoric correlations. Loadings are those of the responses."
        )
    if ordinal and (bound := int(indicators.unknown[np.ix_([*ordinal], [*ordinal])].sum()) // 2):
        yield (
            f"In {counted(bound, 'pair')} of items, next to no row has answers that disagree. The "
            "data set no limit to those correlations, so the fit leaves them out."
        )
    if bent := placed & indicators.ranked:
        yield f"Skewed columns ({named(bent)}) were read by their ranks, as their relations bend."
    if indicators.sample.has_gaps:
        yield _PAIRWISE if ordinal else _GAPS.format(indicators.rows)
    if draft.cross_loadings or draft.shared_noise:
        yield "The impurities were chosen on these rows, so new rows would fit a little worse."


def _correlations(indicators: Indicators) -> Any:
    import pandas as pd

    matrix = indicators.responses.correlation if indicators.ordinal else indicators.pearson
    shown = list(indicators.sample.source.names)
    return pd.DataFrame(matrix, indicators.names, indicators.names).loc[shown, shown]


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
    test = choose_test(sample, choice, seed)
    indicators = as_indicators(sample, test.name in LINEAR_TESTS) if not callable(choice) else None
    try:
        draft, model = find_polytree(test, alpha, trace, sample.moments.associations(), indicators)
    except NoPolytree as refusal:
        found = HiddenCauses(None, "polytree", str(refusal), notes=(_FAR_RELATIVES,))
    else:
        assembly = Assembly(draft, sample.names, sample.source.names, sample.left_out)
        found = assembly.structure("polytree")
        if model and indicators:
            found = assembly.with_numbers(found, model, indicators, row_labels)
    notes = (*found.notes, f"Independence was judged by the {test.name} test.", *test.notes)
    return replace(
        found, types=sample.types, left_out=sample.left_out, notes=notes, trace=tuple(trace)
    )
