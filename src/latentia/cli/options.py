"""Options that several commands share, and the reading of their values."""

import csv
import inspect
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from latentia.runtime.decoding import with_encoding
from latentia.runtime.errors import InputError
from latentia.runtime.extras import require

_EDGE = re.compile(r"->|<-|\s(---?|o-o|--o|o--)\s|[{;]")


def _plot_target(path: Path | None) -> Path | None:
    if path:
        from latentia.display.plot import check_target

        check_target(path)
    return path


def _report_target(path: Path | None) -> Path | None:
    if path:
        from latentia.display.report import check_target

        check_target(path)
    return path


def _export_target(path: Path | None) -> Path | None:
    if path:
        from latentia.display.export import check_target

        check_target(path)
    return path


TableFile = Annotated[Path, Argument(metavar="TABLE", help="A CSV, Excel, Parquet... file.")]
Columns = Annotated[
    list[str] | None, Option("--columns", metavar="A,B", help="Use only these columns.")
]
Exclude = Annotated[
    list[str] | None, Option("--exclude", metavar="A,B", help="Leave these columns out.")
]
Types = Annotated[
    list[str] | None,
    Option("--types", metavar="A=TYPE", help="Declare continuous, ordinal or categorical columns."),
]
FindFactors = Annotated[
    bool, Option("--latents", help="Find factors, and use them in the place of their items.")
]
Factors = Annotated[
    list[str] | None,
    Option("--factor", metavar="NAME=A,B,C", help="One of your own factors; repeat for each."),
]
Group = Annotated[
    str | None,
    Option(
        metavar="COLUMN", help='Clinics, people or sampling units; "" for none.  [default: detect]'
    ),
]
Time = Annotated[
    str | None, Option(metavar="COLUMN", help='Dates or periods; "" for none.  [default: detect]')
]
SamplingWeights = Annotated[str | None, Option(metavar="COLUMN", help="Sampling weights.")]
Encoding = Annotated[
    str | None,
    Option(metavar="NAME", help="That of a text table, such as cp1250.  [default: detect]"),
]
GraphKind = Annotated[
    str | None, Option("--kind", help="Read the graph as a dag, admg, cpdag, mpdag, mag or pag.")
]
Alpha = Annotated[float, Option(help="The level of each independence test.")]
Test = Annotated[str, Option(help="auto, fisher_z, rank, chi2, g2, mixed, kci or rcot.")]
Lags = Annotated[
    str, Option(metavar="N", help="Read rows as steps in time, and look N back; or auto.")
]
Seed = Annotated[int, Option(help="The seed of everything random.")]
Json = Annotated[bool, Option("--json", help="Print JSON instead of sentences.")]
Plot = Annotated[
    Path | None,
    Option(metavar="FILE", callback=_plot_target, help="Draw to a .svg, .pdf or .png file."),
]
Report = Annotated[
    Path | None,
    Option(metavar="FILE", callback=_report_target, help="Write a one-file HTML report."),
]
Export = Annotated[
    Path | None,
    Option(metavar="FILE", callback=_export_target, help="Write a table as .csv, .md or .tex."),
]
Workers = Annotated[int | None, Option(help="Threads to use.  [default: one per core]")]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="Spread the work over this Dask scheduler.")
]
KnowledgeFile = Annotated[
    Path | None, Option("--knowledge", metavar="FILE", help="Tiers, required and forbidden edges.")
]
Do = Annotated[list[str] | None, Option(metavar="A=VALUE", help="What is set by intervention.")]
Arrays = Annotated[
    list[str] | None,
    Option(metavar="NODE=FILE", help="A .npy file with an image or embedding for each row."),
]


@contextmanager
def workers_from(workers: int | None, cluster: str | None) -> Iterator[Any]:
    """The library's `workers` option: a number of threads, or a client of the cluster."""
    if cluster is None:
        yield workers
        return
    if workers is not None:
        raise InputError("--workers counts local threads, so it cannot be used with --cluster.")
    distributed = require("distributed", extra="cluster", purpose="Running on a cluster")
    try:
        client = distributed.Client(cluster, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {cluster}. Check the address.") from error
    with client:
        yield client


def names(values: list[str] | None) -> list[str] | None:
    """The names in a repeatable, comma-separated option. One with a comma goes in double quotes."""
    if values is None:
        return None
    rows = csv.reader(values, skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()]


def named_groups(option: str, values: list[str]) -> dict[str, list[str]]:
    named = {}
    for name, equals, members in (value.partition("=") for value in values):
        if not equals or not name.strip() or name.strip() in named:
            raise InputError(
                f"Give each cluster its own name, as in {option} speed=x7,x8,x9; "
                f"got {name + equals + members!r}."
            )
        named[name.strip()] = names([members]) or []
    return named


def latents_from(find: bool, factors: list[str] | None) -> bool | dict[str, list[str]]:
    return named_groups("--factor", factors) if factors else find


def column_or_none(value: str | None) -> Any:
    """An empty name says that there is no such column, so that none is looked for."""
    return False if value == "" else value


def lags_from(value: str) -> Any:
    return int(value) if value.isdecimal() else value


def one_or_many(values: list[str]) -> Any:
    """A lone name by itself, since a list asks for a table of answers."""
    found = names(values) or []
    return found[0] if len(found) == 1 else found


def pair(option: str, value: str) -> tuple[str, str]:
    both = names([value]) or []
    if len(both) != 2:
        raise InputError(f"{option} takes two names, as in A,B, but got {value!r}.")
    return both[0], both[1]


def graph_option(meaning: str) -> Any:
    return Option(metavar="GRAPH", help=f"{meaning} A file, or text such as 'A --> B'.")


def graph_from(option: str | None, kind: Any = None, *, learned: bool = False) -> Any:
    """The graph in a file or in the option's own text. A `learned` one keeps its evidence."""
    from latentia.formats.graphs import parse_graph, read_graph, read_graph_or_discovery

    if option is None:
        if kind:
            raise InputError("--kind says how to read --graph. Add one, or leave it out.")
        return None
    if not os.path.exists(option) and _EDGE.search(option):  # noqa: PTH110
        return parse_graph(option, kind)
    return (read_graph_or_discovery if learned else read_graph)(option, kind=kind)


def knowledge_from(path: Path | None, table: Path, encoding: str | None) -> Any:
    """The knowledge in a file. Its wildcards stand for the table's columns."""
    if path is None:
        return None
    from latentia.data.api import column_names
    from latentia.formats.knowledge import read_knowledge

    return read_knowledge(path, columns=column_names(with_encoding(table, encoding)))


def assignments(option: str, values: list[str] | None) -> dict[str, str]:
    """The NAME=VALUE items of a repeatable, comma-separated option."""
    pairs = {}
    for item in names(values) or ():
        name, _, value = item.rpartition("=")
        if not name:
            raise InputError(f"{option} takes NAME=VALUE, but got {item!r}.")
        pairs[name.strip()] = value.strip()
    return pairs


def conditions(values: list[str] | None) -> Any:
    """LABEL=A+B items, with each label's targets; None for a label alone."""
    parts = (item.partition("=") for item in names(values) or ())
    return {
        label.strip(): [name.strip() for name in targets.split("+") if name.strip()]
        if sign
        else None
        for label, sign, targets in parts
    } or None


def node_values(option: str, items: list[str] | None, nodes: Collection[str]) -> dict[str, str]:
    """NODE=VALUE items. States such as >=5 hold "=" too, so the split comes after a known node."""
    found: dict[str, str] = {}
    for item in names(items) or ():
        ends = [i for i, sign in enumerate(item) if sign == "=" and item[:i].strip() in nodes]
        pair = (
            {item[: ends[0]].strip(): item[ends[0] + 1 :].strip()}
            if ends
            else assignments(option, [f'"{item}"'])
        )
        for node in pair.keys() & found.keys():
            raise InputError(f"{option} names {node!r} twice. Keep one value.")
        found |= pair
    return found


def refuse_options(
    command: Callable[..., None], options: dict[str, Any], unfit: Iterable[str], why: str
) -> None:
    """Refuse any of these options that was changed from its default, rather than ignore it."""
    parameters = inspect.signature(command).parameters
    for name in unfit:
        if options[name] != parameters[name].default:
            raise InputError(f"--{name.replace('_', '-')} {why}. Leave it out.")
