"""`latentia latents`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from latentia.cli import options
from latentia.cli.output import show


def latents(
    table: options.TableFile,
    method: Annotated[str, Option(help="gin, hierarchy or polytree.")] = "gin",
    alpha: options.Alpha = 0.01,
    test: Annotated[
        str, Option(help="hsic, exact_hsic or kci; for a polytree, any test of `discover`.")
    ] = "auto",
    clusters: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=A,B,C",
            help="One of your own clusters (repeat for each), or auto, strict or factors.",
        ),
    ] = None,
    factors: Annotated[
        int | None, Option(help="Use factor analysis with this many factors.")
    ] = None,
    max_latents: Annotated[
        int | None, Option(help="The most latent parents of one cluster.  [default: 2]")
    ] = None,
    procedure: Annotated[str, Option(help="recommended, or classic GIN.")] = "recommended",
    combine: Annotated[str | None, Option(help="Combine p-values by bonferroni or fisher.")] = None,
    verbose: Annotated[bool, Option("--verbose", help="Show the steps of the search.")] = False,
    columns: options.Columns = None,
    exclude: options.Exclude = None,
    types: options.Types = None,
    encoding: options.Encoding = None,
    seed: options.Seed = 0,
    scores: Annotated[
        Path | None, Option(metavar="FILE", help="Write each row's latent scores as CSV.")
    ] = None,
    loadings: Annotated[
        Path | None, Option(metavar="FILE", help="Write the loadings and their intervals as CSV.")
    ] = None,
    reliabilities: Annotated[
        Path | None, Option(metavar="FILE", help="Write each latent's reliabilities as CSV.")
    ] = None,
    as_json: options.Json = False,
    plot: options.Plot = None,
    report: options.Report = None,
) -> None:
    """Find the hidden variables behind the columns, and how they cause each other."""
    from latentia.data.io.export import write_csv
    from latentia.latent.api import find_latents

    found = find_latents(
        table,
        method,
        alpha=alpha,
        test=test,
        clusters=_read_clusters(clusters or ["auto"]),
        factors=factors,
        max_latents=max_latents,
        procedure=procedure,
        combine=combine,
        verbose=verbose,
        columns=options.names(columns),
        exclude=options.names(exclude),
        types=options.assignments("--types", types) or None,
        seed=seed,
        encoding=encoding,
    )
    files = {
        scores: lambda path: write_csv(found.scores(), path),
        loadings: lambda path: write_csv(found.to_frame(), path),
        reliabilities: lambda path: write_csv(found.reliabilities().reset_index(), path),
    }
    show(found, as_json, plot, report, files)


def _read_clusters(values: list[str]) -> str | dict[str, list[str]] | list[list[str]]:
    if len(values) == 1 and not {*values[0]} & {*"=,"}:
        return values[0]
    if not any("=" in value for value in values):
        return [options.names([value]) or [] for value in values]
    return options.named_groups("--clusters", values)
