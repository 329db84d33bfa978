"""`latentia effect`."""

from pathlib import Path
from typing import Annotated, Any, cast

from typer import Option

from latentia.cli import options as o
from latentia.cli import output
from latentia.runtime.errors import InputError, check_choice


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
    trial: Annotated[bool, Option("--trial", help="The treatment was randomised.")] = False,
    instrument: Annotated[
        list[str] | None, Option(metavar="A,B", help="Columns that act only through the treatment.")
    ] = None,
    panel: Annotated[bool, Option("--panel", help="Compare each --group with itself.")] = False,
    rollout: Annotated[
        bool, Option("--rollout", help="Each --group takes up the treatment at some --time.")
    ] = False,
    cutoff: Annotated[
        str | None, Option(metavar="COLUMN=VALUE", help="The threshold that decides the treatment.")
    ] = None,
    proxies: Annotated[
        list[str] | None, Option(metavar="A,B", help="Noisy measures of the hidden cause.")
    ] = None,
    scale: Annotated[str, Option(help="difference, ratio or odds_ratio.")] = "difference",
    by: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="The columns of subgroups, or auto to find them."),
    ] = None,
    through: Annotated[list[str] | None, Option(metavar="A,B", help="The mediators.")] = None,
    doses: Annotated[
        str | None, Option(metavar="1,2,5", help="Where to draw the curve of a dose, or auto.")
    ] = None,
    adjust: Annotated[
        list[str] | None, Option(metavar="A,B", help='Adjust for exactly these; "" for none.')
    ] = None,
    estimator: Annotated[str, Option(help="auto, regression, logistic, ipw or aipw.")] = "auto",
    latents: o.FindFactors = False,
    factor: o.Factors = None,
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
    horizon: Annotated[
        float | None, Option(help="The time at which to compare risks; with --lags, the last step.")
    ] = None,
    lags: o.Lags = "0",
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
    export: o.Export = None,
    show: Annotated[
        str | None,
        Option(
            metavar="WHAT",
            help="What --plot and --export show: forest, balance, overlap, curve, survival, "
            "design or sensitivity; --export also takes arms and table_one.",
        ),
    ] = None,
    by_row: Annotated[
        Path | None,
        Option(metavar="FILE", help="A CSV file for each row's propensity, weight and effect."),
    ] = None,
) -> None:
    """Estimate what one column does to another, and say how far to trust it."""
    import latentia as lt
    from latentia.data.io.export import write_csv

    _check_show(show, plot, export)
    with o.workers_from(workers, cluster) as pool:
        answer: Any = lt.effect(
            table,
            o.one_or_many(treatment),
            o.one_or_many(outcome),
            before=o.names(before),
            knowledge=o.knowledge_from(knowledge, table, encoding),
            graph=o.graph_from(graph, kind, learned=True),
            estimand=cast(Any, estimand),
            design=_design(trial, instrument, panel, rollout, cutoff, proxies),
            scale=cast(Any, scale),
            by="auto" if by == ["auto"] else o.names(by),
            through=o.names(through),
            doses=_doses(doses),
            adjust=o.names(adjust),
            estimator=estimator,
            group=o.column_or_none(group),
            time=o.column_or_none(time),
            weights=weights,
            strata=strata,
            event=o.column_or_none(event),
            horizon=horizon,
            lags=o.lags_from(lags),
            cause=cause,
            censored=censored,
            control=control,
            latents=o.latents_from(latents, factor),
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

    def write_rows(path: Path) -> None:
        if not hasattr(answer, "by_row"):
            raise InputError("--by-row is for one treatment and one outcome. Ask about one pair.")
        rows = answer.by_row()
        write_csv(rows.set_axis(rows.index + 1).rename_axis("row").reset_index(), path)

    output.show(answer, as_json, plot, report, {by_row: write_rows}, export, show)


def _check_show(show: str | None, plot: Path | None, export: Path | None) -> None:
    if show is None:
        return
    from latentia.display.effect_charts import CHARTS
    from latentia.effects.paper.tables import TABLES

    if not (plot or export):
        raise InputError("--show says what --plot or --export shows. Add one, or leave it out.")
    check_choice("picture" if plot else "table", show, CHARTS if plot else TABLES)


def _design(
    trial: bool,
    instrument: list[str] | None,
    panel: bool,
    rollout: bool,
    cutoff: str | None,
    proxies: list[str] | None,
) -> Any:
    import latentia as lt

    designs = [
        kind()
        for kind, given in ((lt.Trial, trial), (lt.Panel, panel), (lt.Rollout, rollout))
        if given
    ]
    named = (lt.Instrument, instrument), (lt.Proxies, proxies)
    chosen: list[Any] = [*designs, *(kind(o.names(given) or ()) for kind, given in named if given)]
    if cutoff is not None:
        column, _, value = cutoff.rpartition("=")
        try:
            number = float(value if column else "")
        except ValueError:
            raise InputError(
                f"--cutoff takes a column and a number, as in score=50, but got {cutoff!r}."
            ) from None
        chosen.append(lt.Cutoff(column.strip(), number))
    if chosen[1:]:
        options = " and ".join(f"--{type(each).__name__.lower()}" for each in chosen)
        raise InputError(f"A study has one design, but {options} were given. Keep one.")
    return next(iter(chosen), None)


def _doses(text: str | None) -> Any:
    if text in (None, "auto"):
        return text
    try:
        return [float(dose) for dose in o.names([text]) or ()]
    except ValueError:
        raise InputError(
            f"--doses takes numbers, as in 1,2,5, or auto, but got {text!r}."
        ) from None
