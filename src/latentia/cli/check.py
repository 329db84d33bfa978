"""`latentia check`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from latentia.cli import options as o
from latentia.cli.output import show


def check(
    table: o.TableFile,
    graph: Annotated[
        Path,
        Option(metavar="FILE", help="The graph: dagitty, Tetrad, DOT, text or a saved search."),
    ],
    test: o.Test = "auto",
    alpha: Annotated[float, Option(help="The chance of any false alarm.")] = 0.05,
    types: o.Types = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
    plot: o.Plot = None,
    report: o.Report = None,
) -> None:
    """Test whether a table contradicts your graph."""
    import latentia as lt

    declared = o.assignments("--types", types) or None
    checked = lt.check(lt.read_graph(graph), table, test, alpha, types=declared, seed=seed)
    show(checked, as_json, plot, report)
