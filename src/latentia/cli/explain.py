"""`latentia explain`, `explain-change`, `strengths` and `check-kernels`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from latentia.cli import options as o
from latentia.cli.fit import Kernels, kernel_choices
from latentia.cli.output import show
from latentia.cli.query import Interval, ModelFile, NoInterval, interval_from, node_names
from latentia.runtime.decoding import with_encoding
from latentia.runtime.errors import InputError

if TYPE_CHECKING:
    from latentia.models.model import Model

Node = Annotated[str, Argument(metavar="NODE", help="The node to explain.")]
Draws = Annotated[int | None, Option(help="The number of simulated cases.")]
Alpha = Annotated[float, Option(help="The chance of any false alarm.")]


def explain(
    model: ModelFile,
    node: Node,
    given: Annotated[
        list[str] | None, Option(metavar="A=VALUE", help="The case's values, by node.")
    ] = None,
    rows: Annotated[Path | None, Option(metavar="TABLE", help="A table that has the case.")] = None,
    row: Annotated[
        int | None, Option(help="Its place in that table, from 1.  [default: the only row]")
    ] = None,
    mechanism: Annotated[str | None, Option(help="For tables: monotone or gumbel.")] = None,
    interval: Interval = None,
    no_interval: NoInterval = False,
    draws: Draws = None,
    encoding: o.Encoding = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
    plot: o.Plot = None,
    report: o.Report = None,
) -> None:
    """Find the root causes of an unusual value in one case."""
    if bool(given) == bool(rows):
        raise InputError("Give the case once: as --given A=1,B=2, or as --rows TABLE --row 17.")
    if given:
        o.refuse_options(explain, locals(), ["row", "encoding"], "applies only to --rows")
    loaded = _causal_model(model)
    if rows:
        case = _row_of(loaded, with_encoding(rows, encoding), row)
    else:
        case = o.node_values("--given", given, loaded.variables)
        loaded.encode(case)
    level = interval_from(interval, no_interval)
    found = loaded.explain(case, node, mechanism=mechanism, interval=level, draws=draws, seed=seed)
    show(found, as_json, plot if found.determined else None, report)


def explain_change(
    old: Annotated[Path, Argument(metavar="OLD", help="The earlier table.")],
    new: Annotated[Path, Argument(metavar="NEW", help="The later table.")],
    node: Node,
    graph: Annotated[str, o.graph_option("The DAG, which holds for both tables.")],
    state: Annotated[
        str | None, Option(help="Of a discrete node.  [default: the one that rose most]")
    ] = None,
    alpha: Alpha = 0.05,
    group: o.Group = None,
    kernels: Kernels = None,
    types: o.Types = None,
    interval: Interval = None,
    no_interval: NoInterval = False,
    draws: Draws = None,
    encoding: o.Encoding = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
    plot: o.Plot = None,
    report: o.Report = None,
) -> None:
    """Find the mechanisms that moved a node's mean between two tables."""
    import latentia as lt

    found = lt.explain_change(
        o.graph_from(graph),
        old,
        new,
        node,
        state=state,
        alpha=alpha,
        group=o.column_or_none(group),
        kernels=kernel_choices(kernels) or None,
        types=o.assignments("--types", types) or None,
        interval=interval_from(interval, no_interval),
        draws=draws,
        seed=seed,
        encoding=encoding,
    )
    show(found, as_json, plot, report)


def strengths(
    model: ModelFile,
    nodes: Annotated[
        list[str] | None, Argument(metavar="NODE...", help="Only the arrows into these nodes.")
    ] = None,
    interval: Interval = None,
    no_interval: NoInterval = False,
    draws: Draws = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
    plot: o.Plot = None,
    report: o.Report = None,
) -> None:
    """Measure how much each arrow of a model carries."""
    loaded, level = _causal_model(model), interval_from(interval, no_interval)
    asked = node_names(nodes, loaded.variables)
    found = loaded.strengths(asked, interval=level, draws=draws, seed=seed)
    show(found, as_json, plot if found.determined else None, report)


def check_kernels(
    model: ModelFile,
    table: o.TableFile,
    alpha: Alpha = 0.05,
    encoding: o.Encoding = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
    plot: o.Plot = None,
    report: o.Report = None,
) -> None:
    """Test whether each kernel of a model fits a table's rows."""
    checked = _causal_model(model).check(with_encoding(table, encoding), alpha=alpha, seed=seed)
    show(checked, as_json, plot, report)


def _causal_model(path: Path) -> "Model":
    import latentia as lt

    if not isinstance(loaded := lt.read_model(path), lt.Model):
        raise InputError(f"{path} is an understudy, which has no kernels. Fit a causal model.")
    return loaded


def _row_of(model: "Model", table: Any, place: int | None) -> dict[str, Any]:
    from latentia.models.queries.cases import read_cases

    cases = read_cases(model.measured, table)
    if not 1 <= (place := int(cases.rows == 1) if place is None else place) <= cases.rows:
        raise InputError(f"Pick a row of the table, from --row 1 to --row {cases.rows}.")
    return cases.row(place - 1, model.measured)
