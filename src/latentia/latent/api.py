"""`find_latents`: how many hidden variables there are, where they sit, and what they cause."""

from dataclasses import replace
from typing import Any

from latentia.data.api import Data, as_data
from latentia.data.source import Types, choose_columns
from latentia.evidence.independence.function import TestFunction
from latentia.evidence.independence.oracle import Oracle
from latentia.evidence.independence.registry import check_test
from latentia.latent.constraints import sample
from latentia.latent.gin import search
from latentia.latent.measurement.given import GivenClusters
from latentia.latent.result import HiddenCauses
from latentia.latent.runs import Source, run_gin, run_polytree
from latentia.runtime.calls import describe_call
from latentia.runtime.decoding import with_encoding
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


def find_latents(
    data: Data | Oracle,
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
    encoding: str | None = None,
) -> HiddenCauses:
    """Find the hidden variables behind the columns, and how they cause each other.

    Ordered and yes-or-no answers are read as coarse views of normal responses. A latent is reported
    only where it explains the data better than direct links among the columns do.

    Args:
        data: A frame, an Arrow table, a dict of columns, a 2-D array, a path, a `Covariance` or an
            `Oracle`.
        method: "gin" clusters the columns under latents and orders those (Xie et al. 2020).
            "hierarchy" also finds latents whose children are latents (after Xie et al. 2024).
            "polytree" finds hidden nodes anywhere in a graph without loops, linear or not (the
            problem of Sepehr and Materassi 2019).
        alpha: The level of the tests.
        test: "hsic" (the default), "exact_hsic" or "kci"; for a polytree, any test of `discover`.
        clusters: "strict" uses rank tests and "factors" factor analysis; "auto" uses the strict
            model where it fits. Or give your own, as `{"speed": ["x7", "x8", "x9"]}` or a list of
            lists.
        factors: The number of factors, in place of parallel analysis.
        max_latents: The most latent parents of one cluster; 2 by default, and 1 in a hierarchy.
        procedure: "classic" runs GIN as Tetrad's manual describes it.
        combine: "bonferroni" or "fisher", for the p-values of one GIN question. The default is
            Fisher's method in the classic procedure only.
        verbose: Keep the steps of the search in the result's `trace`.
        columns: Use only these columns.
        exclude: Leave these columns out.
        types: "continuous", "ordinal" or "categorical", by column, where the inferred type is
            wrong.
        seed: The seed of everything random.
        encoding: That of a text file, such as "cp1250", where it is guessed wrongly.

    Returns:
        The latents with their indicators, their graph, and the fit of the model.

    Examples:
        >>> data = lt.simulate("(F) --> a; F --> b; F --> c; F --> d", 2000, weights=0.9).data
        >>> lt.find_latents(data).latents
        {'L1': ('a', 'b', 'c', 'd')}
    """
    call = describe_call(find_latents, locals())
    data = with_encoding(data, encoding)
    check_choice("method", method, _ASSUMPTIONS)
    check_share("alpha", alpha)
    check_count("seed", seed)
    plan = None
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
        plan = _plan(method, alpha, test, clusters, factors, max_latents, procedure, combine, seed)
    source = _read(data, columns, exclude, types)
    labels = _row_labels(data, source)
    if plan is None:
        found = run_polytree(source, alpha, test, seed, labels)
    else:
        found = run_gin(source, plan, _declared(types, source), labels)
    if not isinstance(source, Oracle):
        found = replace(found, rows=source.rows, notes=(*found.notes, *source.notes))
    trace = found.trace if verbose else ()
    return replace(found, assumptions=_ASSUMPTIONS[method], trace=trace, call=call)


def _plan(
    method: str,
    alpha: float,
    test: str | TestFunction,
    clusters: str | GivenClusters,
    factors: int | None,
    max_latents: int | None,
    procedure: str,
    combine: str | None,
    seed: int,
) -> search.GinOptions:
    check_choice("procedure", procedure, search.PROCEDURES)
    classic = procedure == "classic"
    _refuse_unused(f'method="{method}" when it is a function', test=callable(test))
    check_choice("test", test := "hsic" if test == "auto" else str(test), sample.TESTS)
    combine = combine or ("fisher" if classic else "bonferroni")
    check_choice("combine", combine, sample.COMBINATIONS)
    if named := isinstance(clusters, str):
        check_choice("clusters", clusters, search.CLUSTERINGS)
    if factors is not None:
        check_count("factors", factors, least=1)
        _refuse_unused("these clusters", factors=not named or clusters == "strict")
        clusters = "factors"
    if max_latents is None:
        max_latents = 1 if method == "hierarchy" else 2
    check_count("max_latents", max_latents, least=1)
    if method == "hierarchy":
        _refuse_unused(
            'method="hierarchy", which allows one latent parent a cluster',
            max_latents=max_latents > 1,
            procedure=classic,
        )
    return search.GinOptions(
        method, alpha, test, combine, classic, clusters, factors, max_latents, seed
    )


def _refuse_unused(setting: str, **given: bool) -> None:
    for option in filter(given.get, given):
        raise InputError(f"The option {option} does not go with {setting}. Leave it out.")


def _read(data: Any, columns: Names | None, exclude: Names | None, types: Types) -> Source:
    if not isinstance(data, Oracle):
        return as_data(data, columns=columns, exclude=exclude, types=types)
    kept, _ = choose_columns(data.names, columns, exclude, {})
    return Oracle(data.graph, hidden=set(data.names) - {data.names[i] for i in kept})


def _declared(types: Types, source: Source) -> tuple[str, ...]:
    return source.names if isinstance(types, str) else tuple(map(str, types or ()))


def _row_labels(data: Any, source: Source) -> Any:
    """A pandas frame's index, so that scores join back onto it."""
    same_rows = (
        hasattr(data, "iloc") and not isinstance(source, Oracle) and len(data) == source.rows
    )
    return data.index if same_rows else None
