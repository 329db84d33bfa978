"""`find_latents`: how many hidden variables there are, where they sit, and what they cause."""

from dataclasses import replace
from typing import Any

from latentia.data.intake import as_data
from latentia.data.source import Types, choose_columns
from latentia.evidence.choice import check_test, choose_test
from latentia.evidence.function import TestFunction
from latentia.evidence.oracle import Oracle
from latentia.evidence.sample import Sample, prepare
from latentia.latent import gin, sampled
from latentia.latent.assembly import Assembly
from latentia.latent.conditions import ExactConditions
from latentia.latent.indicators import Indicators, check_width, read_indicators
from latentia.latent.linear import fit_linear
from latentia.latent.measurement import GivenClusters
from latentia.latent.polytree import NoPolytree
from latentia.latent.polytree_choice import MAX_POLYTREE_COLUMNS, find_polytree
from latentia.latent.result import HiddenCauses
from latentia.runtime.calls import describe_call
from latentia.runtime.errors import InputError, check_choice, check_count, check_share
from latentia.runtime.names import Names

_MEASUREMENT = (
    "Relations are linear with independent noises, and measured columns cause nothing.",
    "Directions between latents need noise that is not Gaussian.",
)
_ASSUMPTIONS = {
    "gin": (*_MEASUREMENT, "Each latent has at least two indicators of its own."),
    "hierarchy": (
        *_MEASUREMENT,
        "A cluster has one latent parent; a latent has two pure children and three neighbours.",
    ),
    "polytree": (
        "The causal graph has no loop even with its directions ignored, no dependences cancel, "
        "and the rows were not selected on any variable.",
    ),
}
_LOWER_BOUND = (
    "The number of hidden variables is a lower bound: this is the polytree with the fewest that "
    "has these independences. One with a single child, for example, leaves no trace in them."
)
_GAPS = (
    "Some cells are missing. Correlations come from all rows by EM, and tests count them as "
    "{:,} rows. This assumes that cells are missing by chance."
)


def find_latents(
    data: Any,
    method: str = "gin",
    *,
    alpha: float = 0.01,
    test: str | TestFunction = "auto",
    clusters: str | GivenClusters = "auto",
    factors: int | None = None,
    max_latents: int | None = None,
    procedure: str = "recommended",
    combine: str | None = None,
    verbose: bool = False,
    columns: Names | None = None,
    exclude: Names | None = None,
    types: Types = None,
    seed: int = 0,
) -> HiddenCauses:
    """Find the hidden variables behind a table, a `Covariance` or an `Oracle`.

    method: "gin" clusters the columns under latents and orders those (Xie et al. 2020);
        "hierarchy" also finds latents whose children are latents (after Xie et al. 2024);
        "polytree" finds hidden nodes anywhere in a graph without loops, linear or not (the
        problem of Sepehr and Materassi 2019).
    test: "hsic" (the default), "exact_hsic" or "kci"; for a polytree, any test of `discover`.
    clusters: "strict" uses rank tests and "factors" factor analysis; "auto" uses the strict model
        where it fits. Or give your own, as {"speed": ["x7", "x8", "x9"], ...} or a list of lists.
    factors: the number of factors, in place of parallel analysis.
    max_latents: the most latent parents of one cluster; 2 by default, and 1 in a hierarchy.
    procedure: "classic" runs GIN as Tetrad's manual describes it.
    combine: "bonferroni" or "fisher", for the p-values of one GIN question. The default is
        Fisher's method in the classic procedure only.
    verbose: keep the steps of the search in the result's `trace`.
    """
    call = describe_call(find_latents, locals())
    check_choice("method", method, _ASSUMPTIONS)
    check_share("alpha", alpha)
    check_count("seed", seed)
    if method == "polytree":
        check_test(test)
        _refuse_unused(
            'method="polytree"',
            clusters=not isinstance(clusters, str) or clusters != "auto",
            factors=factors is not None,
            max_latents=max_latents is not None,
            procedure=procedure != "recommended",
            combine=combine is not None,
        )
    else:
        plan = _plan(method, clusters, factors, max_latents, procedure, seed)
        test = "hsic" if test == "auto" else test
        combine = combine or ("fisher" if plan.classic else "bonferroni")
        check_choice("test", test, sampled.TESTS)
        check_choice("combine", combine, sampled.COMBINATIONS)
    if isinstance(data, Oracle):
        oracle = _narrowed(data, columns, exclude)
        exact = _exact_polytree(oracle, alpha) if method == "polytree" else None
        found = exact or _exact_clusters(oracle, alpha, plan)
    else:
        source = as_data(data, columns=columns, exclude=exclude, types=types)
        index = _row_labels(data, source.rows)
        if method == "polytree":
            check_width(len(source.names), MAX_POLYTREE_COLUMNS)
            found = _polytree(prepare(source, test=test), alpha, test, seed, index)
        else:
            conditions = sampled.SampledConditions(
                read_indicators(source), alpha, str(test), str(combine)
            )
            found = _clusters(conditions, plan, index)
        found = replace(found, rows=source.rows, notes=(*found.notes, *source.notes))
    return replace(
        found, assumptions=_ASSUMPTIONS[method], trace=found.trace if verbose else (), call=call
    )


def _plan(
    method: str,
    clusters: str | GivenClusters,
    factors: int | None,
    max_latents: int | None,
    procedure: str,
    seed: int,
) -> gin.Plan:
    check_choice("procedure", procedure, gin.PROCEDURES)
    if named := isinstance(clusters, str):
        check_choice("clusters", clusters, gin.CLUSTERINGS)
    if factors is not None:
        check_count("factors", factors, least=1)
        _refuse_unused("these clusters", factors=not named or clusters == "strict")
        clusters = "factors"
    if max_latents is not None:
        check_count("max_latents", max_latents, least=1)
    if hierarchy := method == "hierarchy":
        _refuse_unused(
            'method="hierarchy", which allows one latent parent a cluster',
            max_latents=max_latents not in (None, 1),
            procedure=procedure == "classic",
        )
    most = max_latents or (1 if hierarchy else 2)
    return gin.Plan(method, procedure == "classic", clusters, factors, most, seed)


def _refuse_unused(setting: str, **given: bool) -> None:
    for option in filter(given.get, given):
        raise InputError(f"The option {option} does not go with {setting}. Leave it out.")


def _narrowed(oracle: Oracle, columns: Names | None, exclude: Names | None) -> Oracle:
    kept, _ = choose_columns(oracle.names, columns, exclude, {})
    return Oracle(oracle.graph, hidden=set(oracle.names) - {oracle.names[i] for i in kept})


def _row_labels(data: Any, rows: int) -> Any:
    """A pandas frame's index, so that scores join back onto it."""
    return data.index if hasattr(data, "iloc") and len(data) == rows else None


def _exact_clusters(oracle: Oracle, alpha: float, plan: gin.Plan) -> HiddenCauses:
    check_width(len(oracle.names))
    conditions = ExactConditions(oracle, alpha)
    draft = gin.search(conditions, plan, {})
    found = Assembly(draft, oracle.names, oracle.graph.measured, ()).structure(plan.method)
    return replace(found, trace=tuple(conditions.trace))


def _clusters(conditions: sampled.SampledConditions, plan: gin.Plan, index: Any) -> HiddenCauses:
    indicators = conditions.indicators
    sample = indicators.sample
    draft = gin.search(conditions, plan, sample.left_out)
    if sample.has_gaps:
        draft.notes.append(_GAPS.format(indicators.rows))
    assembly = Assembly(draft, sample.names, sample.source.names, sample.left_out)
    found = assembly.structure(plan.method)
    if draft.hidden:
        model = fit_linear(indicators.correlation, indicators.rows, draft.edges, draft.markers)
        found = assembly.with_numbers(found, model, indicators.values, index)
    return replace(
        found, types=sample.types, left_out=sample.left_out, trace=tuple(conditions.trace)
    )


def _exact_polytree(oracle: Oracle, alpha: float) -> HiddenCauses:
    check_width(len(oracle.names), MAX_POLYTREE_COLUMNS)
    trace: list[str] = []
    try:
        draft, _ = find_polytree(oracle, alpha, trace)
    except NoPolytree as refusal:
        return HiddenCauses(None, "polytree", str(refusal), trace=tuple(trace))
    found = Assembly(draft, oracle.names, oracle.graph.measured, ()).structure("polytree")
    return replace(found, notes=(_LOWER_BOUND,), trace=tuple(trace))


def _polytree(
    sample: Sample, alpha: float, choice: str | TestFunction, seed: int, index: Any
) -> HiddenCauses:
    test = choose_test(sample, choice, seed)
    indicators = Indicators(sample)
    is_linear = test.name in ("fisher_z", "rank") and indicators.enough_rows
    trace: list[str] = []
    try:
        strength = sample.moments.associations()
        draft, model = find_polytree(
            test, alpha, trace, strength, indicators if is_linear else None
        )
    except NoPolytree as refusal:
        found = HiddenCauses(None, "polytree", str(refusal), notes=(_FAR_RELATIVES,))
    else:
        assembly = Assembly(draft, sample.names, sample.source.names, sample.left_out)
        found = replace(assembly.structure("polytree"), notes=(_LOWER_BOUND,))
        if model:
            found = assembly.with_numbers(found, model, indicators.values, index)
    notes = (*found.notes, f"Independence was judged by the {test.name} test.", *test.notes)
    return replace(
        found, types=sample.types, left_out=sample.left_out, notes=notes, trace=tuple(trace)
    )


_FAR_RELATIVES = (
    "Too few rows can also cause this, as distant relatives then look independent. lt.discover "
    "allows graphs with loops."
)
