"""`latentia simulate`."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from latentia.cli import options as o
from latentia.cli.output import show
from latentia.runtime.errors import InputError


def _file(text: str, *flags: str) -> Any:
    return Option(*flags, metavar="FILE", help=text)


def simulate(
    nodes: Annotated[int | None, Option(help="Columns of a random graph.  [default: 10]")] = None,
    graph: Annotated[str | None, o.graph_option("Put a random model on this graph.")] = None,
    model: Annotated[Path | None, _file("Draw from this model, BIF or file of equations.")] = None,
    rows: Annotated[int, Option(help="Rows to draw.")] = 1000,
    kind: Annotated[str, Option(help="linear, nonlinear, categorical or mixed.")] = "linear",
    noise: Annotated[
        str, Option(help="gaussian, uniform, laplace, exponential, gumbel, peaked or mixed.")
    ] = "gaussian",
    weights: Annotated[
        tuple[float, float], Option(metavar="LOW HIGH", help="The range of the edges' sizes.")
    ] = (0.3, 1.0),
    levels: Annotated[
        tuple[int, int], Option(metavar="LOW HIGH", help="The range of the number of states.")
    ] = (2, 4),
    coarse: Annotated[float, Option(help="The share of numbers recorded only as levels.")] = 0.0,
    degree: Annotated[float, Option(help="The mean number of neighbours.")] = 2.0,
    density: Annotated[float | None, Option(help="Or the share of pairs with an edge.")] = None,
    max_parents: Annotated[int | None, Option(help="The most parents of a node.")] = None,
    hidden: Annotated[int, Option(help="Hidden common causes to add.")] = 0,
    selected: Annotated[int, Option(help="Selection nodes to add.")] = 0,
    lags: Annotated[int, Option(help="Make series, with edges of up to so many steps.")] = 0,
    groups: Annotated[int, Option(help="Share the rows among so many series.")] = 1,
    experiments: Annotated[
        list[str] | None, Option(metavar="A,B+C", help="Set these nodes, each in a share of rows.")
    ] = None,
    soft: Annotated[
        list[str] | None,
        Option(metavar="LABEL=A+B", help="A condition that only pushes its targets."),
    ] = None,
    do: o.Do = None,
    output: Annotated[
        Path | None, _file("The CSV file to write.  [default: print it]", "--output", "-o")
    ] = None,
    save_graph: Annotated[Path | None, _file("Write the true graph.")] = None,
    save_model: Annotated[Path | None, _file("Write the true model.")] = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Draw a table whose true graph is known."""
    import latentia as lt
    from latentia.data.io.export import csv_text, write_csv
    from latentia.formats.models import read_causal_model

    if sum(source is not None for source in (nodes, graph, model)) > 1:
        raise InputError("Give only one of --nodes, --graph and --model.")
    if do and not model:
        raise InputError("--do intervenes on a model. Add --model, which --save-model writes.")
    if model and (lags or groups != 1 or experiments or soft):
        raise InputError("Series and experiments are drawn from a new model. Leave out --model.")
    if as_json and not output:
        raise InputError("--json prints the truth in place of the rows. Add --output for those.")
    if model:
        result: Any = read_causal_model(model)
        result = truth = result.intervene(o.node_values("--do", do, result.graph.nodes))
        data = truth.sample(rows, seed)[list(truth.graph.measured)]
    else:
        result = lt.simulate(
            o.graph_from(graph) if graph else 10 if nodes is None else nodes,
            rows,
            kind=kind,
            noise=noise,
            weights=weights,
            levels=levels,
            coarse=coarse,
            degree=degree,
            density=density,
            max_parents=max_parents,
            hidden=hidden,
            selected=selected,
            lags=lags,
            groups=groups,
            experiments=o.names(experiments),
            soft=o.conditions(soft),
            seed=seed,
        )
        truth, data = result.model, result.data
    if save_model:
        truth.save(save_model)
    if save_graph:
        lt.write_graph(result.graph, save_graph)
    if output:
        write_csv(data, output)
        show(result, as_json)
    else:
        sys.stdout.write(csv_text(data))
