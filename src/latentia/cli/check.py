"""`latentia check`."""

from typing import Annotated

from typer import Option

from latentia.cli import options as o
from latentia.cli.output import show


def check(
    table: o.TableFile,
    graph: Annotated[str, o.graph_option("Your graph, or a saved search.")],
    kind: o.GraphKind = None,
    test: o.Test = "auto",
    alpha: Annotated[float, Option(help="The chance of any false alarm.")] = 0.05,
    group: o.Group = None,
    time: o.Time = None,
    weights: o.SamplingWeights = None,
    types: o.Types = None,
    encoding: o.Encoding = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
    plot: o.Plot = None,
    report: o.Report = None,
    export: o.Export = None,
) -> None:
    """Test whether a table contradicts your graph."""
    import latentia as lt

    declared = o.assignments("--types", types) or None
    checked = lt.check(
        o.graph_from(graph, kind),
        table,
        test,
        alpha,
        group=o.column_or_none(group),
        time=o.column_or_none(time),
        weights=weights,
        types=declared,
        seed=seed,
        encoding=encoding,
    )
    show(checked, as_json, plot, report, export=export)
