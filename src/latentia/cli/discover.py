"""`latentia discover`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from latentia.cli import options as o
from latentia.cli.output import show
from latentia.runtime.errors import InputError, check_choice

INTERRUPTED = 130


def discover(
    table: o.TableFile,
    method: Annotated[
        str,
        Option(help="auto, icd, fci, rfci, fci+ (allow hidden causes); pc, snap, boss, lingam."),
    ] = "auto",
    test: o.Test = "auto",
    alpha: o.Alpha = 0.01,
    knowledge: o.KnowledgeFile = None,
    targets: Annotated[
        list[str] | None, Option(metavar="A,B", help="Examine only what may cause these.")
    ] = None,
    context: Annotated[
        list[str] | None, Option(metavar="A,B", help="Columns for site, batch or condition.")
    ] = None,
    latents: o.FindFactors = False,
    factor: o.Factors = None,
    group: o.Group = None,
    time: o.Time = None,
    weights: o.SamplingWeights = None,
    lags: o.Lags = "0",
    experiments: Annotated[
        str | None, Option(metavar="COLUMN", help="The column that names what was set in each row.")
    ] = None,
    soft: Annotated[
        list[str] | None,
        Option(
            metavar="LABEL[=A+B]", help="A condition that sets nothing outright, and its targets."
        ),
    ] = None,
    next_experiments: Annotated[
        bool, Option("--next-experiments", help="Also rank the columns to set next.")
    ] = False,
    columns: o.Columns = None,
    exclude: o.Exclude = None,
    types: o.Types = None,
    encoding: o.Encoding = None,
    selection_bias: Annotated[
        bool, Option("--selection-bias", help="Allow that the columns affect which rows are there.")
    ] = False,
    colliders: Annotated[
        str, Option(help="auto, majority, max_p, conservative or standard.")
    ] = "auto",
    clusters: Annotated[bool, Option("--clusters", help="Save kci or rcot tests.")] = False,
    prefilter: Annotated[int, Option(help="Prune for the targets up to this order first.")] = 0,
    max_order: Annotated[int | None, Option(help="Give no more columns than this.")] = None,
    max_tests: Annotated[
        float | None, Option(help="Stop after so many tests; inf for never.")
    ] = None,
    time_limit: Annotated[float | None, Option(help="Stop after so many seconds.")] = None,
    resamples: Annotated[int, Option(help="Repeat on so many halves, to show stability.")] = 0,
    explain: Annotated[
        list[str] | None, Option(metavar="A,B", help="Say why this pair is or is not linked.")
    ] = None,
    workers: o.Workers = None,
    cluster: o.Cluster = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
    save: Annotated[
        Path | None,
        Option(metavar="FILE", help="Save the result, for --graph."),
    ] = None,
    plot: o.Plot = None,
    view: Annotated[
        str | None, Option("--show", help="With --lags, what --plot draws: window or summary.")
    ] = None,
    report: o.Report = None,
    export: o.Export = None,
) -> None:
    """Learn a causal graph from a table."""
    import latentia as lt

    if view is not None:
        check_choice("--show", view, ("window", "summary"))
        if not plot or lags == "0":
            raise InputError("--show chooses the picture of series. Add --lags and --plot.")
    pairs = [o.pair("--explain", value) for value in explain or ()]
    with o.workers_from(workers, cluster) as pool:
        found = lt.discover(
            table,
            method=method,
            test=test,
            alpha=alpha,
            knowledge=o.knowledge_from(knowledge, table, encoding),
            targets=o.names(targets),
            selection_bias=selection_bias,
            max_order=max_order,
            resamples=resamples,
            workers=pool,
            seed=seed,
            group=o.column_or_none(group),
            time=o.column_or_none(time),
            weights=weights,
            lags=o.lags_from(lags),
            experiments=experiments,
            soft=o.conditions(soft),
            columns=o.names(columns),
            exclude=o.names(exclude),
            types=o.assignments("--types", types) or None,
            context=o.names(context),
            latents=o.latents_from(latents, factor),
            colliders=colliders,
            clusters=clusters,
            prefilter=prefilter,
            max_tests=max_tests,
            time_limit=time_limit,
            encoding=encoding,
        )
    explanations = [found.explain(a, b) for a, b in pairs]
    files: dict[Path | None, Callable[[Path], object]] = {save: found.save}
    files[plot] = lambda path: lt.plot(found, path, show=view)
    ranking = found.next_experiments() if next_experiments else None
    more = {"next_experiments": ranking} if ranking else None
    show(found, as_json, None, report, files, export, more=more)
    if explanations and not as_json:
        print("", *explanations, sep="\n")
    if found.stopped == "interrupt":
        raise Exit(INTERRUPTED)
