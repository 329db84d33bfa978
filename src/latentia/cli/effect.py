"""`latentia effect`."""

from typing import Annotated, Any, cast

from typer import Option

from latentia.cli import options as o
from latentia.cli.output import show


def effect(
    table: o.TableFile,
    treatment: Annotated[list[str], Option(metavar="X", help="The possible cause, or several.")],
    outcome: Annotated[list[str], Option(metavar="Y", help="What it may affect, or several.")],
    before: Annotated[
        list[str] | None,
        Option(metavar="A,B", help='The columns settled before the treatment; "" for none.'),
    ] = None,
    knowledge: o.KnowledgeFile = None,
    graph: Annotated[str | None, o.graph_option("Your own graph, or a saved search.")] = None,
    kind: o.GraphKind = None,
    estimand: Annotated[
        str, Option(help="ate (the average effect) or att (that on the treated).")
    ] = "ate",
    control: Annotated[
        str | None, Option(metavar="LEVEL", help="The treatment level to compare others with.")
    ] = None,
    group: o.Group = None,
    time: o.Time = None,
    weights: o.SamplingWeights = None,
    strata: Annotated[str | None, Option(metavar="COLUMN", help="The strata of a survey.")] = None,
    event: Annotated[
        str | None,
        Option(
            metavar="COLUMN", help='1 where the outcome, a time, ended in the event; "" for none.'
        ),
    ] = None,
    horizon: Annotated[float | None, Option(help="The time at which to compare risks.")] = None,
    cause: Annotated[
        str | None, Option(metavar="VALUE", help="The event that is asked about.  [default: 1]")
    ] = None,
    censored: Annotated[
        str | None, Option(metavar="VALUE", help="What marks censored rows.  [default: 0]")
    ] = None,
    test: o.Test = "auto",
    alpha: o.Alpha = 0.01,
    resamples: Annotated[int, Option(help="Repeat on so many halves, to show stability.")] = 0,
    columns: o.Columns = None,
    exclude: o.Exclude = None,
    types: o.Types = None,
    encoding: o.Encoding = None,
    workers: o.Workers = None,
    cluster: o.Cluster = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
    plot: o.Plot = None,
    report: o.Report = None,
) -> None:
    """Estimate what one column does to another, and say how far to trust it."""
    import latentia as lt

    with o.workers_from(workers, cluster) as pool:
        answer = lt.effect(
            table,
            o.one_or_many(treatment),
            o.one_or_many(outcome),
            before=o.names(before),
            knowledge=o.knowledge_from(knowledge, table, encoding),
            graph=o.graph_from(graph, kind, learned=True),
            estimand=cast(Any, estimand),
            group=o.column_or_none(group),
            time=o.column_or_none(time),
            weights=weights,
            strata=strata,
            event=o.column_or_none(event),
            horizon=horizon,
            cause=cause,
            censored=censored,
            control=control,
            test=test,
            alpha=alpha,
            resamples=resamples,
            workers=pool,
            seed=seed,
            encoding=encoding,
            columns=o.names(columns),
            exclude=o.names(exclude),
            types=o.assignments("--types", types) or None,
        )
    show(answer, as_json, plot, report)
