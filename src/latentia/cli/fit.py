"""`latentia fit`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from latentia.cli import options as o
from latentia.cli.output import show


def fit(
    table: o.TableFile,
    graph: Annotated[
        Path, Option(metavar="FILE", help="The DAG: dagitty, Tetrad, DOT, BIF or text.")
    ],
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Save the model, as .json or .bif."),
    ] = None,
    member: Annotated[
        bool, Option("--member", help="Take one DAG of a graph that has undirected edges.")
    ] = False,
    kernels: Annotated[
        list[str] | None,
        Option(metavar="NODE=KIND", help="table, logistic, gaussian or linear."),
    ] = None,
    prior: Annotated[
        str, Option(help="For tables: mle, bdeu, laplace, jeffreys or a pseudo-count.")
    ] = "mle",
    equivalent_rows: Annotated[float, Option(help="The weight of the bdeu prior.")] = 5.0,
    types: o.Types = None,
    states: Annotated[
        list[str] | None,
        Option(metavar="H=2,A=x|y", help="How many states a hidden node has, or a column's list."),
    ] = None,
    weights: Annotated[
        str | None, Option(metavar="COLUMN", help="How many cases each row stands for.")
    ] = None,
    experiments: Annotated[
        str | None, Option(metavar="COLUMN", help="Names the nodes that were set in each row.")
    ] = None,
    starts: Annotated[int | None, Option(help="Random starts of EM.")] = None,
    max_iterations: Annotated[int, Option(help="The limit for each start of EM.")] = 1000,
    resamples: Annotated[int, Option(help="Bootstrap fits to keep, for intervals after EM.")] = 0,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Fit a causal model: a table or an equation for each node of your graph."""
    import latentia as lt

    dag = lt.read_graph(graph)
    model = lt.fit(
        dag.member() if member else dag,
        table,
        kernels=o.assignments("--kernels", kernels) or None,
        prior=float(prior) if prior.replace(".", "", 1).isdecimal() else prior,
        equivalent_rows=equivalent_rows,
        types=o.assignments("--types", types) or None,
        states={
            node: int(text) if text.isdecimal() else text.split("|")
            for node, text in o.assignments("--states", states).items()
        }
        or None,
        weights=weights,
        experiments=experiments,
        starts=starts,
        max_iterations=max_iterations,
        resamples=resamples,
        seed=seed,
    )
    if output:
        model.save(output)
    show(model, as_json)
